"""epidemic.c for numba."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[np.float64]


def simulate(
    rng: Generator,
    samples: int,
    population: float,
    first_cases: float,
    beta: float,
    gamma: float,
    final_size: Array,
) -> tuple[Array, Array]:
    sums, squares = np.zeros(3), np.zeros(3)
    for _ in range(samples):
        infected = peak = int(first_cases)
        susceptible, t = int(population) - infected, 0.0
        while infected > 0:
            infection = beta * susceptible * infected / population
            total = infection + gamma * infected
            t += rng.standard_exponential() / total
            if rng.random() * total < infection:
                susceptible -= 1
                infected += 1
                peak = max(peak, infected)
            else:
                infected -= 1
        cases = population - susceptible
        if cases < 500:
            final_size[int(cases / 10)] += 1
        for i, value in enumerate((cases, float(peak), t)):
            sums[i] += value
            squares[i] += value * value
    return sums, squares
