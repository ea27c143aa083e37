"""Times one model of bench/models on one thread, and prints one JSON object.

usage: time_model.py JOB.toml dicemill PROGRAM [OPTION...]
       time_model.py JOB.toml c COMPILER
       time_model.py JOB.toml numba

It writes into the current folder, and expects an empty cache of models.

The numba twin of NAME.toml is NAME.py, all of whose functions are compiled here with `njit`. Its
`simulate(rng, samples, ...)` also takes, by name, each parameter as a float, each table as a 2-D
array, and each histogram as an array of zeros to add to. It returns the outputs' sums and the sums
of their squares. `rng` is a numpy Generator.
"""

import ctypes
import inspect
import json
import math
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import plain_model
from model_job import Job, read_job

SECONDS = 1
FEW_SAMPLES = 64

Figures = dict[str, float]
# Takes so many samples. Gives "samples", "seconds", and each "mean of NAME" and "error of NAME".
# A histogram's mean is that of the total weight in its bins.
Run = Callable[[int], Figures]


def long_run(run: Run, start_seconds: float = 0) -> Figures:
    """A run that computes for about SECONDS. The trials that size it are the warm-up."""
    samples = FEW_SAMPLES
    while True:
        figures = run(samples)
        seconds = figures["seconds"] - start_seconds
        if seconds > 0.7 * SECONDS:
            return figures
        samples = 4 * samples if seconds < SECONDS / 10 else math.ceil(samples * SECONDS / seconds)


def run_dicemill(job: Job, program: str, options: list[str], samples: int) -> Figures:
    command = [program, "run", str(job.file), "--local", "--device=cpu", "--threads=1", *options]
    command += ["--method=plain", "--rel-error=1e-30", "--abs-error=1e-300", "--json"]
    start = time.perf_counter()
    run = subprocess.run([*command, f"--samples={samples}"], capture_output=True, text=True)
    figures = {"seconds": time.perf_counter() - start}
    # The target is out of reach, so a good run ends with status 3, at its budget.
    if run.returncode != 3 or (result := json.loads(run.stdout))["status"] != "sample_limit":
        sys.exit(f"dicemill did not spend its budget: {run.stderr.strip() or run.stdout}")
    figures["samples"] = result["samples"]
    for name in job.outputs:
        figures[f"mean of {name}"] = result["outputs"][name]["mean"]
        figures[f"error of {name}"] = result["outputs"][name]["error"] or 0
    for name, histogram in result["histograms"].items():
        figures[f"mean of {name}'s bins"] = sum(histogram["mean"])
        # An upper bound, since the bins' correlations are unknown.
        figures[f"error of {name}'s bins"] = sum(error or 0 for error in histogram["error"])
    return figures


def time_dicemill(job: Job, program: str, options: list[str]) -> Figures:
    run = partial(run_dicemill, job, program, options)
    cold = run(FEW_SAMPLES)
    long = long_run(run, start_seconds=run(FEW_SAMPLES)["seconds"])
    # The difference leaves out the start, and the first small rounds.
    short = run(math.ceil(long["samples"] / 8))
    if long["seconds"] < 2 * short["seconds"]:
        sys.exit("the machine is too busy: an eighth of the samples took over half of the time")
    rate = (long["samples"] - short["samples"]) / (long["seconds"] - short["seconds"])
    return {"rate": rate, "compile_seconds": cold["seconds"], **long}


def peer_figures(
    job: Job,
    samples: int,
    seconds: float,
    sums: Iterable[float],
    squares: Iterable[float],
    tallied: dict[str, float],
) -> Figures:
    figures = {"rate": samples / seconds, "seconds": seconds, "samples": samples}
    for name, total, square in zip(job.outputs, sums, squares, strict=True):
        mean = figures[f"mean of {name}"] = total / samples
        figures[f"error of {name}"] = math.sqrt(max(square / samples - mean**2, 0) / samples)
    return figures | {f"mean of {name}'s bins": total / samples for name, total in tallied.items()}


def plain_c(job: Job, compiler: str) -> Run:
    library = Path("model.so").resolve()
    plain_model.build(job, compiler, library)
    peer_run = ctypes.CDLL(str(library)).peer_run
    counts = plain_model.bin_counts(job)
    parameters = (ctypes.c_double * len(job.parameters))(*job.parameters.values())
    sums, squares = ((ctypes.c_double * len(job.outputs))() for _ in range(2))
    bins = (ctypes.c_double * sum(counts.values()))()

    def run(samples: int) -> Figures:
        start = time.perf_counter()
        peer_run(ctypes.c_long(samples), parameters, sums, squares, bins)
        seconds = time.perf_counter() - start
        weights = iter(bins)
        tallied = {name: sum(next(weights) for _ in range(n)) for name, n in counts.items()}
        return peer_figures(job, samples, seconds, sums, squares, tallied)

    return run


def numba_twin(job: Job) -> Run:
    import numpy as np
    from numba import njit  # type: ignore[import-not-found]

    file = job.file.with_suffix(".py")
    twin: dict[str, Any] = {"__name__": "twin"}
    exec(compile(file.read_bytes(), file, "exec"), twin)
    for name, value in twin.items():
        if inspect.isfunction(value) and value.__module__ == "twin":
            twin[name] = njit(value, error_model="numpy")  # as in C, no check before a division

    # SFC64 is a little faster than the default, and np.random's legacy functions are far slower.
    rng = np.random.Generator(np.random.SFC64(1))
    tables = {name: np.array(rows) for name, rows in job.tables.items()}

    def run(samples: int) -> Figures:
        bins = {name: np.zeros([a.bins for a in axes]) for name, axes in job.histograms.items()}
        start = time.perf_counter()
        sums, squares = twin["simulate"](rng, samples, **job.parameters, **tables, **bins)
        seconds = time.perf_counter() - start
        tallied = {name: float(weights.sum()) for name, weights in bins.items()}
        return peer_figures(job, samples, seconds, sums, squares, tallied)

    run(1)  # compiles it
    return run


def main() -> None:
    match sys.argv[1:]:
        case [file, "dicemill", program, *options]:
            figures = time_dicemill(read_job(Path(file)), program, options)
        case [file, "c", compiler]:
            figures = long_run(plain_c(read_job(Path(file)), compiler))
        case [file, "numba"]:
            figures = long_run(numba_twin(read_job(Path(file))))
        case _:
            sys.exit(__doc__)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
