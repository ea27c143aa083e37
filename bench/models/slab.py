"""examples/slab.c for numba."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[np.float64]


def scattering_cosine(g: float, u: float) -> float:
    if g == 0:
        return 2 * u - 1
    t = (1 - g * g) / (1 - g + 2 * g * u)
    return (1 + g * g - t * t) / (2 * g)


def simulate(
    rng: Generator, samples: int, albedo: float, anisotropy: float, thickness: float, depth: Array
) -> tuple[Array, Array]:
    counts = np.zeros(3)
    for _ in range(samples):
        z, mu = 0.0, 1.0
        while True:
            z += mu * rng.standard_exponential()
            if z < 0:
                counts[0] += 1
                break
            if z > thickness:
                counts[1] += 1
                break
            if rng.random() > albedo:
                counts[2] += 1
                if z < 2:
                    depth[int(z * 10)] += 1
                break
            c = scattering_cosine(anisotropy, rng.random())
            sines = np.sqrt(max(0.0, (1 - mu * mu) * (1 - c * c)))
            mu = mu * c + sines * np.cos(2 * np.pi * rng.random())
    return counts, counts  # 0 and 1 are their own squares
