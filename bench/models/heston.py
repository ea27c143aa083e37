"""heston.c for numba."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[np.float64]


def simulate(rng: Generator, samples: int, steps: float) -> tuple[Array, Array]:
    sums, squares = np.zeros(2), np.zeros(2)
    dt = 1 / steps
    for _ in range(samples):
        log_price, variance, total, knocked_out = np.log(100.0), 0.04, 0.0, False
        for _ in range(int(steps)):
            a = rng.standard_normal()
            b = -0.7 * a + np.sqrt(1 - 0.49) * rng.standard_normal()
            v = max(variance, 0.0)
            root = np.sqrt(v * dt)
            log_price += (0.03 - v / 2) * dt + root * a
            variance += 1.5 * (0.04 - v) * dt + 0.3 * root * b
            price = np.exp(log_price)
            total += price
            if price > 130:
                knocked_out = True
        asian = np.exp(-0.03) * max(total / steps - 100, 0.0)
        barrier = 0.0 if knocked_out else np.exp(-0.03) * max(np.exp(log_price) - 100, 0.0)
        for i, value in enumerate((asian, barrier)):
            sums[i] += value
            squares[i] += value * value
    return sums, squares
