"""Times compiled Python functions on one thread, and prints one JSON object.

usage: time_python.py rate JOB.toml          the function of that name, and the job's own C model
       time_python.py target ERROR EXACT     the 8-D Gaussian, to this absolute error
       time_python.py first                  an import and a first call; empty the cache before
       time_python.py again REL-ERROR CALLS  as lepage_small.py's "exponential"; also with few looks
"""

import json
import math
import statistics
import sys
import time
import tomllib
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

Figures = dict[str, float]
SECONDS = 0.1
ONE_THREAD: dict[str, Any] = {"local": True, "device": "cpu", "threads": 1, "progress": False}


def timed(call: Callable[..., Any], **keywords: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call(**ONE_THREAD, **keywords)
    seconds = time.perf_counter() - start
    if not result.compiled:
        sys.exit("the function was not compiled")
    return seconds, result


def rates(file: Path) -> Figures:
    import dicemill
    import python_models

    warnings.simplefilter("ignore", dicemill.RunWarning)  # each run ends at its budget
    job = tomllib.loads(file.read_text())
    keywords = {key: job[key] for key in ("parameters", "histograms") if key in job}
    keywords |= {key: value for key, value in job["model"].items() if key != "source"}
    plain: dict[str, Any] = {"method": "plain", "rel_error": 1e-30}
    in_c = partial(dicemill.run, file, **plain)
    in_python = partial(dicemill.run, getattr(python_models, file.stem), **plain, **keywords)
    samples = 1024
    for call in (in_c, in_python):
        timed(call, samples=samples)  # compiles it
    while timed(in_c, samples=samples)[0] < SECONDS:
        samples *= 2
    turns = [[timed(call, samples=samples) for call in (in_c, in_python)] for _ in range(5)]
    (_, wanted), (_, got) = turns[0]
    for name in job["model"].get("outputs", ["value"]):
        a, b = got[name], wanted[name]
        if not abs(a.mean - b.mean) <= 5 * math.hypot(a.error, b.error):
            sys.exit(f"{name} is {a.mean} in Python, and {b.mean} in C")
    c, python = (statistics.median(turn[i][0] for turn in turns) for i in range(2))
    return {"rate": samples / python, "rate_in_c": samples / c}


def to_target(error: float, exact: float) -> Figures:
    import dicemill
    from python_models import gaussian

    call = partial(dicemill.integrate, gaussian, dimensions=8, abs_error=error)
    runs = [timed(call, seed=seed) for seed in range(6)][1:]  # the first compiles
    if not all(r.error <= error and abs(r.mean - exact) <= 5 * error for _, r in runs):
        sys.exit("an answer is wrong, or has missed its target")
    return {"seconds": statistics.median(seconds for seconds, _ in runs)}


def exponential(a: float, rel_error: float, **more: Any) -> tuple[float, Any]:
    import dicemill

    call = partial(dicemill.integrate, lambda x, y: math.exp(-a * x * y), [(0, 1), (0, 1)])
    return timed(call, rel_error=rel_error, **more)


def first_call() -> Figures:
    start = time.perf_counter()
    exponential(1.0, 1e-3)
    return {"seconds": time.perf_counter() - start}


def repeated_calls(rel_error: float, calls: list[list[float]]) -> Figures:
    def median_seconds(**more: Any) -> float:
        runs = [(*exponential(a, rel_error, **more), exact) for a, exact in calls]
        if not all(abs(result.mean - exact) <= 4 * rel_error * exact for _, result, exact in runs):
            sys.exit("an answer is wrong")
        return statistics.median(run[0] for run in runs)

    return {"seconds": median_seconds(), "seconds_with_few_looks": median_seconds(looks=4096)}


def main() -> None:
    match sys.argv[1:]:
        case ["rate", file]:
            figures = rates(Path(file))
        case ["target", error, exact]:
            figures = to_target(float(error), float(exact))
        case ["first"]:
            figures = first_call()
        case ["again", rel_error, calls]:
            figures = repeated_calls(float(rel_error), json.loads(calls))
        case _:
            sys.exit(__doc__)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
