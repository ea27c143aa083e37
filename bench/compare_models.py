"""Compares the models in bench/models, which have loops and branches, with plain C and numba.

A model is NAME.toml, its C file, and a numba twin NAME.py, which peers/time_model.py describes.
"""

import math
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from page import OURS, Page, cell, if_whole, ratio
from task_peers import INSTALL, PYTHON, package_version, version_from
from turns import ROOT, Entrant, Figures

FOLDER = ROOT / "bench" / "models"
SCRIPT = str(ROOT / "bench" / "peers" / "time_model.py")
# Each peer's Python, and its arguments to the script.
PEERS = {
    "gcc": (sys.executable, "c", "gcc"),
    "clang": (sys.executable, "c", "clang"),
    "numba": (PYTHON, "numba"),
}
OWN_TARGETS = {"slab": 2.5, "heston": 1.8}


@dataclass(frozen=True)
class Result:
    """Of one model. What was not measured is None."""

    # By peer or CPU level.
    rates: dict[str, float | None]
    # By CPU level.
    over_fastest_peer: dict[str, float | None]
    compile_seconds: float | None


def model_names() -> list[str]:
    return sorted(file.stem for file in FOLDER.glob("*.toml"))


def cpu_levels() -> dict[str, list[str]]:
    """The options of `dicemill run` for each level that this CPU has."""
    flags = Path("/proc/cpuinfo").read_text().split()
    known = [("AVX2", "avx2", "x86-64-v3"), ("AVX-512", "avx512vl", "x86-64-v4")]
    levels = {name: [f"--cpu-level={level}"] for name, flag, level in known if flag in flags}
    return levels or {"this CPU": []}


def disagreements(ours: Figures, peer: Figures) -> list[str]:
    found = []
    for name in (key.removeprefix("mean of ") for key in ours if key.startswith("mean of ")):
        mean, error = ours[f"mean of {name}"], ours[f"error of {name}"]
        its_mean = peer[f"mean of {name}"]
        # A peer keeps no squares for its bins, so there we scale our own error.
        scaled_error = error * math.sqrt(ours["samples"] / peer["samples"])
        error = math.hypot(error, peer.get(f"error of {name}", scaled_error))
        # A constant output has no error, but its sum is rounded.
        if not math.isclose(mean, its_mean, rel_tol=1e-7, abs_tol=5 * error):
            found.append(f"{name}: {its_mean:.6g} against {mean:.6g}, with an error of {error:.2g}")
    return found


def measure(page: Page, model: str, dicemill: Path, peers: Sequence[str]) -> Result:
    levels = cpu_levels()
    ours = {name: (sys.executable, "dicemill", str(dicemill), *levels[name]) for name in levels}
    commands = ours | {name: PEERS[name] for name in peers}
    job = str(FOLDER / f"{model}.toml")
    outcome = page.measure(
        [
            Entrant(f"{model}, {name}", [python, "-B", SCRIPT, job, *arguments])
            for name, (python, *arguments) in commands.items()
        ]
    )
    figures = {name.removeprefix(f"{model}, "): own for name, own in outcome.medians.items()}
    our_figures = {level: figures[level] for level in levels if level in figures}
    for peer in [name for name in peers if name in figures]:
        for level, own in our_figures.items():
            if found := disagreements(own, figures[peer]):
                page.failure(f"{model}, {peer}", f"it disagrees with {level} on {'; '.join(found)}")
                del figures[peer]
                break

    rates = {name: figures.get(name, {}).get("rate") for name in [*PEERS, *levels]}
    # A peer that is missing might have been the fastest.
    fastest = max(if_whole([rates[name] for name in PEERS]), default=None)
    return Result(
        rates,
        {level: ratio(rates[level], fastest) for level in levels},
        max((own["compile_seconds"] for own in our_figures.values()), default=None),
    )


def speed_targets(page: Page, level: str, results: dict[str, Result]) -> list[list[str]]:
    ratios = {model: result.over_fastest_peer[level] for model, result in results.items()}
    values = if_whole(list(ratios.values()))
    mean = statistics.geometric_mean(values) if values else None
    return [
        *(
            page.target(f"{level}: {model} over its fastest peer", ratios[model], least=least)
            for model, least in OWN_TARGETS.items()
            if model in ratios
        ),
        page.target(f"{level}: the geometric mean of {len(ratios)} ratios", mean, least=2),
        page.target(f"{level}: the lowest ratio", min(values, default=None), least=1),
    ]


def compare_models(page: Page, models: Sequence[str], dicemill: Path) -> None:
    page.text("## Models with loops and branches")
    versions = {
        "gcc": version_from("gcc", "-dumpfullversion"),
        "clang": version_from("clang", "-dumpversion"),
        "numba": package_version("numba"),
    }
    peers = [name for name in PEERS if versions[name]]
    levels = list(cpu_levels())
    results = {model: measure(page, model, dicemill, peers) for model in models}

    head = ["Thousands of samples/s", *PEERS, *(f"{OURS}, {level}" for level in levels)]
    page.table(
        [*head, *(f"{level} over the fastest peer" for level in levels), "Compile, s"],
        [
            [
                model,
                *(cell(ratio(rate, 1000)) for rate in result.rates.values()),
                *map(cell, result.over_fastest_peer.values()),
                cell(result.compile_seconds),
            ]
            for model, result in results.items()
        ],
    )
    slowest = max(if_whole([result.compile_seconds for result in results.values()]), default=None)
    page.targets(
        *(row for level in levels for row in speed_targets(page, level, results)),
        page.target("Seconds of the slowest compile", slowest, most=1.5),
    )

    gcc, clang, numba = (
        f"{name} {version or '(skipped, since it is not installed)'}"
        for name, version in versions.items()
    )
    page.text(
        f"- {OURS}: `run --method=plain --threads=1`, a long run less a short one. The compile is "
        "a whole run of a few samples from an empty cache, the longest of the levels.\n"
        f"- {gcc} and {clang}: the same C file with xoshiro256++, polar normals and libm; "
        "`-O3 -march=native -fno-math-errno -ffp-contract=fast` whatever our level.\n"
        f"- {numba}: `njit` with `error_model='numpy'` and no `fastmath`, on a `Generator` with "
        f"SFC64; `{INSTALL}` installs it."
    )
