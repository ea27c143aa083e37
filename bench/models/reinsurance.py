"""reinsurance.c for numba."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[np.float64]

# Events per year, dispersion, smallest loss, Pareto's alpha.
PERILS = ((1.8, 4.0, 5.0, 1.4), (3.5, 2.5, 2.0, 1.9), (0.2, 20.0, 15.0, 1.1))
# Attachment, limit, reinstatements.
TOWER = ((20.0, 30.0, 2), (50.0, 50.0, 1), (100.0, 150.0, 1))


def simulate(
    rng: Generator, samples: int, exposure: float, capital: float, annual_loss: Array
) -> tuple[Array, Array]:
    sums, squares = np.zeros(3), np.zeros(3)
    used = np.empty(len(TOWER))
    for _ in range(samples):
        used[:] = 0
        net = 0.0
        for events_per_year, dispersion, smallest_loss, pareto_alpha in PERILS:
            activity = rng.standard_gamma(dispersion) / dispersion
            for _ in range(rng.poisson(events_per_year * activity)):
                loss = min(smallest_loss * rng.random() ** (-1 / pareto_alpha), exposure)
                net += loss
                if loss <= TOWER[0][0]:
                    continue
                for layer, (attachment, limit, reinstatements) in enumerate(TOWER):
                    cover_left = limit * (1 + reinstatements) - used[layer]
                    paid = min(max(loss - attachment, 0.0), limit, cover_left)
                    used[layer] += paid
                    net -= paid
        if 1 <= net < 1000:
            annual_loss[min(int(np.log10(net) * 10), 29)] += 1
        for i, value in enumerate((net, used[0] + used[1] + used[2], 1.0 * (net > capital))):
            sums[i] += value
            squares[i] += value * value
    return sums, squares
