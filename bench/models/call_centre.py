"""call_centre.c for numba."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[np.float64]


def simulate(
    rng: Generator,
    samples: int,
    agents: float,
    calls_per_minute: float,
    minutes_open: float,
    median_call: float,
    sigma: float,
    patience: float,
    waits: Array,
) -> tuple[Array, Array]:
    sums, squares = np.zeros(2), np.zeros(2)
    free_at = np.empty(int(agents))
    for _ in range(samples):
        free_at[:] = 0
        t, total_wait, answered, abandoned = 0.0, 0.0, 0, 0.0
        while (t := t + rng.exponential(1 / calls_per_minute)) < minutes_open:
            agent = 0
            for i in range(1, len(free_at)):
                if free_at[i] < free_at[agent]:
                    agent = i
            wait = max(free_at[agent] - t, 0.0)
            if wait > 0 and wait > rng.exponential(patience):
                abandoned += 1
                continue
            free_at[agent] = t + wait + median_call * np.exp(sigma * rng.standard_normal())
            answered += 1
            total_wait += wait
            if wait < 15:
                waits[int(wait * 2)] += 1
        for i, value in enumerate((total_wait / max(answered, 1), abandoned)):
            sums[i] += value
            squares[i] += value * value
    return sums, squares
