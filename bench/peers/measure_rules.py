"""Finds RMS relative errors at a fixed number of samples. Prints JSON.

usage: measure_rules.py smooth|dear dicemill PROGRAM
       measure_rules.py smooth qmcpy RULE
       measure_rules.py dear scipy SAMPLES
"""

import json
import math
import statistics
import subprocess
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from rule_problems import DEAR, SMOOTH, Formula

SMOOTH_SAMPLES, SMOOTH_SEEDS, PEER_SEEDS, PEER_REPLICATES = 2**20, 16, 4, 16
DEAR_SAMPLES, DEAR_SEEDS = 300, 100
# What a double can hold.
LEAST_ERROR = 1e-16


def error_of(means: Sequence[float], exact: float | None) -> float:
    """Without an exact value, from their spread: every method here is unbiased."""
    if exact is None:
        return statistics.stdev(means) / abs(statistics.fmean(means))
    squares = statistics.fmean((mean - exact) ** 2 for mean in means)
    return max(math.sqrt(squares) / abs(exact), LEAST_ERROR)


def by_dicemill(program: str, formula: Formula, samples: int, seeds: int) -> float:
    command = [program, "integrate", formula.in_c(), f"--dim={formula.dimensions}", "--json"]
    command += ["--local", "--device=cpu", "--threads=1", f"--samples={samples}"]
    runs = (subprocess.check_output([*command, f"--seed={seed + 1}"]) for seed in range(seeds))
    return error_of([json.loads(run)["outputs"]["value"]["mean"] for run in runs], formula.exact)


def by_scipy(formula: Formula, samples: int) -> float:
    from scipy.stats import qmc

    nets = (qmc.Sobol(formula.dimensions, seed=seed) for seed in range(4 * DEAR_SEEDS))
    return error_of([float(formula.at(net.random(samples)).mean()) for net in nets], None)


def by_qmcpy(rule: str) -> dict[str, float]:
    """A rule is a net's order of interlacing, or a lattice's transform."""
    import qmcpy  # type: ignore[import-not-found]

    def sequence(dimensions: int, **options: int) -> Any:
        if rule.isdigit():
            return qmcpy.DigitalNetB2(dimensions, alpha=int(rule), **options)
        return qmcpy.Lattice(dimensions, **options)

    def means(formula: Formula, points: Any) -> Any:
        integrand = qmcpy.CustomFun(qmcpy.Uniform(sequence(formula.dimensions)), formula.at)
        transform = "FALSE" if rule.isdigit() else rule
        own = points[..., : formula.dimensions]
        return integrand.f(own, periodization_transform=transform).mean(-1)

    # A rule's first axes are the rule in fewer dimensions.
    most = max(formula.dimensions for formula in SMOOTH.values())
    whole = sequence(most, seed=1, replications=PEER_SEEDS)(SMOOTH_SAMPLES)
    parts = sequence(most, seed=2, replications=PEER_REPLICATES)(SMOOTH_SAMPLES // PEER_REPLICATES)
    figures = {}
    for name, formula in SMOOTH.items():
        figures[f"{name}, whole"] = error_of(means(formula, whole).tolist(), formula.exact)
        each = error_of(means(formula, parts).tolist(), formula.exact)
        figures[name] = max(each / math.sqrt(PEER_REPLICATES), LEAST_ERROR)
    return figures


def for_each(problems: dict[str, Formula], error: Callable[[Formula], float]) -> dict[str, float]:
    return {name: error(formula) for name, formula in problems.items()}


def main() -> None:
    warnings.simplefilter("ignore")  # SciPy would rather have a power of two
    match sys.argv[1:]:
        case ["smooth", "dicemill", path]:
            figures = for_each(SMOOTH, lambda f: by_dicemill(path, f, SMOOTH_SAMPLES, SMOOTH_SEEDS))
        case ["dear", "dicemill", path]:
            figures = for_each(DEAR, lambda f: by_dicemill(path, f, DEAR_SAMPLES, DEAR_SEEDS))
        case ["smooth", "qmcpy", rule]:
            figures = by_qmcpy(rule)
        case ["dear", "scipy", samples]:
            figures = for_each(DEAR, lambda f: by_scipy(f, int(samples)))
        case _:
            sys.exit(__doc__)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
