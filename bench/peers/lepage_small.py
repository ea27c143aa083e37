"""Lepage's vegas on a small integral of small.cpp, called again and again as in a fit.

usage: lepage_small.py NAME REL-ERROR CALLS

CALLS is a JSON list of pairs: a value of the parameter `a`, and the exact integral for that value.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

# Before numpy loads its linear algebra.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import vegas  # type: ignore[import-not-found]
from numpy.typing import NDArray

# Each has its dimensions, and a function of `a` and of a batch of points with a row for each axis.
INTEGRANDS: dict[str, tuple[int, Callable[[float, NDArray[np.float64]], Any]]] = {
    "exponential": (2, lambda a, x: np.exp(-a * x[0] * x[1])),
    "product": (3, lambda a, x: np.sin(a * x[0]) * np.cos(x[1]) * np.exp(x[2])),
    "peak": (4, lambda a, x: np.exp(-25 * a * ((x - 0.5) ** 2).sum(axis=0))),
}
# From 32 to 131,072, in steps of a fifth.
EVALUATIONS = [round(2 ** (step / 4)) for step in range(20, 69)]


def measure(name: str, rel_error: float, calls: list[list[float]]) -> dict[str, float]:
    dimensions, function = INTEGRANDS[name]

    def new_integrator(**settings: object) -> Any:
        return vegas.Integrator(dimensions * [[0, 1]], **settings)

    def median_seconds(integrator: Any) -> float | None:
        """None if more than a tenth of the calls miss the target or are wrong."""
        times = []
        misses = 0
        for a, exact in calls:
            start = time.perf_counter()
            result = integrator(vegas.rbatchintegrand(partial(function, a)))
            times.append(time.perf_counter() - start)
            allowed = rel_error * exact
            misses += not (result.sdev <= allowed and abs(result.mean - exact) <= 4 * allowed)
            if misses > len(calls) / 10:
                return None
        return statistics.median(times)

    def fewest_evaluations(grid: Any, adapt: bool) -> tuple[float, int] | None:
        """The seconds and the evaluations of the smallest call that reaches the target."""
        for evaluations in EVALUATIONS:
            integrator = vegas.Integrator(grid, nitn=1, neval=evaluations, adapt=adapt)
            if seconds := median_seconds(integrator):
                return seconds, evaluations
        return None

    # A fit trains the grid once, so that is not timed. A smooth integrand may do better untrained.
    trained = new_integrator()
    trained(vegas.rbatchintegrand(partial(function, calls[0][0])), nitn=10, neval=10_000)
    ways = [(trained.map, False), (trained.map, True), (new_integrator().map, False)]
    found = [best for grid, adapt in ways if (best := fewest_evaluations(grid, adapt))]
    if not found:
        sys.exit(f"vegas does not reach {rel_error:g} with {EVALUATIONS[-1]} evaluations")
    seconds, evaluations = min(found)
    figures = {"seconds": seconds, "evaluations": evaluations}
    if usual := median_seconds(new_integrator(nitn=10, neval=1000)):
        figures["seconds_by_default"] = usual
    return figures


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in INTEGRANDS:
        sys.exit(__doc__)
    print(json.dumps(measure(sys.argv[1], float(sys.argv[2]), json.loads(sys.argv[3]))))
