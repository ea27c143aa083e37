"""Finds the CPU time and the model calls that one method needs for each accuracy. Prints JSON.

usage: time_study.py quantile|failure|indices dicemill|METHOD

It doubles the size of the study, with several seeds at each size, until the true error is below
the tightest accuracy or its time is spent. Each size's figures go to stderr.
"""

import json
import math
import os
import resource
import statistics
import sys
import time
import tomllib
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import study_peers as peers
from study_peers import Solve
from study_problems import PROBLEMS, Problem

SEEDS = 8


@dataclass(frozen=True)
class Method:
    prepare: Callable[[], Solve]
    first_size: int
    # For all sizes and seeds.
    cpu_seconds: float
    # On independent points the error falls as the root of the calls, so no rate need be fitted.
    independent: bool = False


@dataclass(frozen=True)
class Step:
    calls: float
    seconds: float
    error: float


def after_form(simulation: Callable[..., object], cpu_seconds: float) -> Method:
    return Method(partial(peers.after_form, simulation), 1024, cpu_seconds, independent=True)


PEERS = {
    ("quantile", "sobol"): Method(peers.quantile_on_sobol_points, 2**13, 14),
    ("failure", "importance"): after_form(peers.importance_sampling, 3),
    ("failure", "controlled"): after_form(peers.controlled_importance_sampling, 3),
    ("failure", "lines"): after_form(peers.line_sampling, 9),
    ("indices", "sobol"): Method(peers.indices_on_sobol_points, 256, 8),
    ("indices", "salib"): Method(peers.indices_by_salib, 256, 8),
    ("indices", "chaos"): Method(peers.indices_by_chaos, 32, 6),
}


def result_of(call: Callable[..., Any], samples: int, seed: int) -> Any:
    """Of one of our runs, on one thread."""
    # A budget too small for an error bar gives a warning, and its answer counts.
    with warnings.catch_warnings(action="ignore"):
        return call(samples=samples, seed=seed, local=True, device="cpu", threads=1).to_dict()


def ours(problem: Problem) -> Solve:
    import dicemill

    keys = {f"inputs.{name}": shape for name, shape in problem.inputs.items()} | problem.settings
    keywords = tomllib.loads("\n".join(f"{key} = {value}" for key, value in keys.items()))
    call = partial(dicemill.integrate, problem.expression, **keywords)

    def solve(size: int, seed: int) -> tuple[Sequence[float], int]:
        result = result_of(call, size, seed)
        match result.get("statistics", {}).get("value"):
            case {"quantiles": [quantile]}:
                parts = [quantile]
            case {"first_order": first, "total": total}:
                parts = [indices[name] for indices in (first, total) for name in problem.inputs]
            case _:
                parts = [result["outputs"]["value"]]
        return [part["mean"] for part in parts], result["samples"]

    return solve


def family_of(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for each in lists for child in each.read_text().split()]
    return [pid, *(member for child in children for member in family_of(child))]


def cpu_time() -> float:
    """Of this process and all that it has started, such as the one that runs our model."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    # This is how Linux numbers the clock of a process.
    running = sum(time.clock_gettime(~pid << 3 | 2) for pid in family_of(os.getpid()))
    return running + ended.ru_utime + ended.ru_stime


def take_step(problem: Problem, solve: Solve, size: int) -> Step:
    start = cpu_time()
    # Each size has its own seeds, so that the steps' errors are independent.
    runs = [solve(size, size + i) for i in range(SEEDS)]
    seconds = (cpu_time() - start) / SEEDS
    error = math.sqrt(statistics.fmean(problem.squared_error(answer) for answer, _ in runs))
    return Step(statistics.fmean(calls for _, calls in runs), seconds, error)


def climb(problem: Problem, method: Method) -> list[Step]:
    solve, size = method.prepare(), method.first_size
    solve(size, 0)  # compiles our model, and warms a peer up
    steps: list[Step] = []
    deadline = cpu_time() + method.cpu_seconds
    while True:
        steps.append(step := take_step(problem, solve, size))
        print(step, file=sys.stderr)
        reached = step.error < 0.7 * min(problem.accuracies)
        if len(steps) >= 4 and (reached or cpu_time() + 2 * step.seconds * SEEDS > deadline):
            return steps
        size *= 2


def calls_for(steps: Sequence[Step], accuracy: float, independent: bool) -> float:
    """From a power law through the steps nearest to that accuracy, which smooths their noise."""
    last_miss = max((i for i, step in enumerate(steps) if step.error > accuracy), default=0)
    if independent:
        near = steps
    elif last_miss == len(steps) - 1:
        near = steps[-5:]
    else:
        near = steps[max(last_miss - 1, 0) : last_miss + 3]
    sizes = [math.log(step.calls) for step in near]
    errors = [math.log(step.error) for step in near]
    order = 0.5 if independent else max(-statistics.linear_regression(sizes, errors).slope, 0.5)
    excess = statistics.fmean(errors) - math.log(accuracy)
    return max(math.exp(statistics.fmean(sizes) + excess / order), steps[0].calls)


def seconds_for(steps: Sequence[Step], calls: float) -> float:
    """On the line between the two steps around it, or beyond them from the first to the last."""
    pairs = zip(steps, steps[1:], strict=False)
    low, high = next((pair for pair in pairs if pair[1].calls >= calls), (steps[0], steps[-1]))
    per_call = (high.seconds - low.seconds) / (high.calls - low.calls)
    return low.seconds + (calls - low.calls) * per_call


def figures_for(problem: Problem, method: Method) -> dict[str, float]:
    steps = climb(problem, method)
    figures = {"most calls": steps[-1].calls, "last error": steps[-1].error}
    for accuracy in problem.accuracies:
        calls = figures[f"calls for {accuracy:g}"] = calls_for(steps, accuracy, method.independent)
        figures[f"seconds for {accuracy:g}"] = seconds_for(steps, calls)
    return figures


def main() -> None:
    match sys.argv[1:]:
        case [study, "dicemill"] if study in PROBLEMS:
            method = Method(partial(ours, PROBLEMS[study]), 2**12, 18)
        case [study, name] if (study, name) in PEERS:
            method = PEERS[study, name]
        case _:
            sys.exit(__doc__)
    print(json.dumps(figures_for(PROBLEMS[study], method)))


if __name__ == "__main__":
    main()
