"""Lepage's vegas on the integrand of examples/gaussian.c, in batch mode, on one thread."""

import json
import os
import sys
import time

# Before numpy loads its linear algebra.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import vegas  # type: ignore[import-not-found]
from numpy.typing import NDArray

SHARPNESS = np.array([4.0, 3.2, 4.8, 2.4, 5.6, 3.6, 4.4, 4.0])
CENTRE = np.array([0.30, 0.62, 0.45, 0.71, 0.38, 0.55, 0.27, 0.66])
EXACT = 0.0012852906501197281
SAMPLES_PER_ITERATION = 1_000_000


def main() -> None:
    samples = 0

    def gaussian(x: NDArray[np.float64]) -> NDArray[np.float64]:
        nonlocal samples
        samples += len(x)
        offsets = x - CENTRE
        offsets *= offsets
        values: NDArray[np.float64] = np.exp(offsets @ -(SHARPNESS**2))
        return values

    integrand = vegas.lbatchintegrand(gaussian)
    integrator = vegas.Integrator(8 * [[0, 1]])
    integrator(integrand, nitn=5, neval=SAMPLES_PER_ITERATION // 10)

    samples = 0
    start = time.perf_counter()
    result = integrator(integrand, nitn=8, neval=SAMPLES_PER_ITERATION)
    seconds = time.perf_counter() - start
    if not abs(result.mean - EXACT) < 6 * result.sdev:
        sys.exit(f"vegas found {result}, but the integral is {EXACT}")
    figures = {"samples": samples, "seconds": seconds, "mean": result.mean, "error": result.sdev}
    print(json.dumps({"samples_per_second": samples / seconds, **figures}))


if __name__ == "__main__":
    main()
