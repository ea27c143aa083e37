"""Finds the CPU time and the model calls that one method needs for each accuracy. Prints JSON.

usage: time_study.py quantile|failure|indices dicemill PROGRAM
       time_study.py quantile|failure|indices METHOD

It doubles the size of the study, with several seeds at each size, until the true error is below
the tightest accuracy or its time is spent. Each size's figures go to stderr.
"""

import json
import math
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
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


def result_of(command: Sequence[str], samples: int, seed: int) -> Any:
    """Of one of our runs, on one thread."""
    options = ["--local", "--device=cpu", "--threads=1", "--json"]
    options += [f"--samples={samples}", f"--seed={seed}"]
    run = subprocess.run([*command, *options], capture_output=True, text=True)
    # A budget too small for an error bar ends with status 3, and its answer counts.
    if run.returncode not in (0, 3):
        sys.exit(f"dicemill failed: {run.stderr.strip() or run.stdout}")
    return json.loads(run.stdout)


def dicemill(problem: Problem, program: str) -> Solve:
    keys = {f"inputs.{name}": shape for name, shape in problem.inputs.items()} | problem.settings
    command = [program, "integrate", problem.expression]
    command += [f"--set={key}={value}" for key, value in keys.items()]

    def solve(size: int, seed: int) -> tuple[Sequence[float], int]:
        result = result_of(command, size, seed)
        match result.get("statistics", {}).get("value"):
            case {"quantiles": [quantile]}:
                parts = [quantile]
            case {"first_order": first, "total": total}:
                parts = [indices[name] for indices in (first, total) for name in problem.inputs]
            case _:
                parts = [result["outputs"]["value"]]
        return [part["mean"] for part in parts], result["samples"]

    return solve


def cpu_time() -> float:
    """Of this process, and of its children that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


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
        case [study, "dicemill", program] if study in PROBLEMS:
            method = Method(partial(dicemill, PROBLEMS[study], program), 2**13, 18)
        case [study, name] if (study, name) in PEERS:
            method = PEERS[study, name]
        case _:
            sys.exit(__doc__)
    print(json.dumps(figures_for(PROBLEMS[study], method)))


if __name__ == "__main__":
    main()
