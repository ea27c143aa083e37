"""polymer.c for numba."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[np.float64]

DIRECTIONS = ((1, 0), (0, 1), (-1, 0), (0, -1))


def occupied(chain: NDArray[np.int32], length: int, x: int, y: int) -> bool:
    i = length - 1
    while i >= 0 and (chain[i, 0] != x or chain[i, 1] != y):
        i -= 1
    return i >= 0


def simulate(
    rng: Generator, samples: int, steps: float, connective_constant: float, trapped_at: Array
) -> tuple[Array, Array]:
    sums, squares = np.zeros(3), np.zeros(3)
    chain, free = np.zeros((128, 2), np.int32), np.zeros((4, 2), np.int32)
    for _ in range(samples):
        weight, trapped, x, y = 1.0, 0.0, 0, 0
        for n in range(1, int(steps) + 1):
            count = 0
            for dx, dy in DIRECTIONS:
                if not occupied(chain, n, x + dx, y + dy):
                    free[count, 0], free[count, 1] = x + dx, y + dy
                    count += 1
            if count == 0:
                weight, trapped = 0.0, 1.0
                if n < 60:
                    trapped_at[n // 2] += 1
                break
            pick = int(rng.random() * count)
            x, y = free[pick, 0], free[pick, 1]
            chain[n, 0], chain[n, 1] = x, y
            weight *= count / connective_constant
        for i, value in enumerate((weight, weight * (x * x + y * y), trapped)):
            sums[i] += value
            squares[i] += value * value
    return sums, squares
