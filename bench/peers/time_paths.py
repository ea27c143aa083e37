"""Measures one figure of `bench/run compare paths`. Prints JSON.

usage: time_paths.py gain asian|barrier|heston SAMPLES SEEDS
       time_paths.py time dicemill|net|lattice|replicates

`gain` sets the spread of our answers over seeds against plain Monte Carlo's error. `time` finds the
CPU time for the Asian call's true error, in the way of time_study.py.
"""

import json
import math
import statistics
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from study_peers import BLOCK, Solve
from study_problems import ASIAN
from time_study import Method, figures_for, result_of

JOBS = Path(__file__).resolve().parents[1] / "paths"
STEPS = 252
REPLICATES = 16


def run_job(job: str, samples: int, seed: int, **keywords: Any) -> Any:
    import dicemill

    return result_of(partial(dicemill.run, JOBS / f"{job}.toml", **keywords), samples, seed)


def gain(job: str, samples: int, seeds: int) -> dict[str, float]:
    # A plain run's own error bar would be uncertain by an eighth.
    study = run_job(job, 2**16, 0, method="sobol", statistics={"value": {"sd": True}})
    plain = study["statistics"]["value"]["sd"]["mean"] / math.sqrt(samples)
    values = [run_job(job, samples, 1 + i)["outputs"]["value"] for i in range(seeds)]
    spread = statistics.stdev(value["mean"] for value in values)
    stated = statistics.median(value["error"] or math.inf for value in values)
    return {"gain": plain / spread, "stated gain": plain / stated}


def ours() -> Solve:
    def solve(size: int, seed: int) -> tuple[Sequence[float], int]:
        result = run_job("asian", size, seed)
        return [result["outputs"]["value"]["mean"]], result["samples"]

    return solve


def qmcpy(sequence: str, replicates: int = 1) -> Solve:
    import qmcpy as qp  # type: ignore[import-not-found]

    sampler = getattr(qp, sequence)
    option = qp.FinancialOption(
        sampler(STEPS),
        option="ASIAN",
        volatility=0.2,
        start_price=100,
        strike_price=100,
        interest_rate=0.05,
        decomp_type="PCA",
        asian_mean_quadrature_rule="RIGHT",
    )
    periodization = "BAKER" if sequence == "Lattice" else "NONE"

    def solve(size: int, seed: int) -> tuple[Sequence[float], int]:
        points = sampler(STEPS, replications=replicates, seed=seed, order="GRAY")
        # In blocks, which stay in the CPU's caches. Only Gray code order allows those.
        block = BLOCK // replicates
        means = [
            option.f(
                points(n_min=at, n_max=at + block, warn=False),
                periodization_transform=periodization,
            ).mean()
            for at in range(0, size // replicates, block)
        ]
        return [statistics.fmean(means)], size

    return solve


PEERS = {
    "net": partial(qmcpy, "DigitalNetB2"),
    "lattice": partial(qmcpy, "Lattice"),
    "replicates": partial(qmcpy, "DigitalNetB2", REPLICATES),
}


def main() -> None:
    match sys.argv[1:]:
        case ["gain", job, samples, seeds]:
            figures = gain(job, int(samples), int(seeds))
        case ["time", "dicemill"]:
            figures = figures_for(ASIAN, Method(ours, 2**12, 60))
        case ["time", name] if name in PEERS:
            figures = figures_for(ASIAN, Method(PEERS[name], BLOCK, 60))
        case _:
            sys.exit(__doc__)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
