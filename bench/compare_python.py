"""Compares compiled Python functions with the same models in C, with numba and with vegas."""

import json
import math

from compare_models import FOLDER
from page import Page, cell, ratio
from task_peers import INSTALL, PYTHON, package_version
from turns import ROOT, Entrant

PEERS = ROOT / "bench" / "peers"
OURS = ["env", f"PYTHONPATH={ROOT}/build/python", f"{ROOT}/build/venv/bin/python"]
BRANCHY = ["slab", "heston", "epidemic", "reinsurance"]
# As in examples/gaussian.toml.
GAUSSIAN = 0.0012852906501197281
SMALL_REL_ERROR = "1e-3"


def ours(name: str, *arguments: object) -> Entrant:
    return Entrant(name, [*OURS, str(PEERS / "time_python.py"), *map(str, arguments)])


def peer(name: str, script: str, *arguments: object) -> list[Entrant]:
    """Empty if the package of that name is not installed."""
    command = [PYTHON, "-B", str(PEERS / script), *map(str, arguments)]
    return [Entrant(name, command)] if package_version(name) else []


def compare_rates(page: Page) -> list[list[str]]:
    rows, targets = [], []
    jobs = [ROOT / "examples" / "gaussian.toml", *(FOLDER / f"{name}.toml" for name in BRANCHY)]
    for job in jobs:
        name = job.stem
        numba = peer("numba", "time_model.py", job, "numba") if name in BRANCHY else []
        outcome = page.measure([ours(name, "rate", job), *numba])
        rates = [outcome.get(*key) for key in [(name, "rate"), (name, "rate_in_c")]]
        rates.append(outcome.get("numba", "rate"))
        rows.append([name, *(cell(ratio(rate, 1000)) for rate in rates)])
        targets.append(page.target(f"{name}: over C", ratio(rates[0], rates[1]), least=0.9))
        if name in BRANCHY:
            targets.append(page.target(f"{name}: over numba", ratio(rates[0], rates[2]), least=2))
    page.table(["Thousands of samples/s", "Python function", "C model", "numba"], rows)
    return targets


def compare_with_vegas(page: Page) -> list[list[str]]:
    vegas = page.measure(peer("vegas", "lepage.py"))
    error = vegas.get("vegas", "error") or 1e-4 * GAUSSIAN
    large = page.measure([ours("target", "target", error, GAUSSIAN)])

    def exact(a: float) -> float:
        return sum((-a) ** k / (math.factorial(k) * (k + 1) ** 2) for k in range(30))

    calls = json.dumps([(a, exact(a)) for a in (1 + i / 100 for i in range(41))])
    small = page.measure(
        [
            ours("first", "first"),
            ours("again", "again", SMALL_REL_ERROR, calls),
            *peer("vegas", "lepage_small.py", "exponential", SMALL_REL_ERROR, calls),
        ]
    )
    soon, late = large.get("target", "seconds"), vegas.get("vegas", "seconds")
    again, its_again = small.get("again", "seconds"), small.get("vegas", "seconds")
    page.table(
        ["Milliseconds", "Python function", "vegas"],
        [
            [what, *(cell(ratio(seconds, 1e-3)) for seconds in pair)]
            for what, *pair in [
                (f"The 8-D Gaussian to a relative error of {error / GAUSSIAN:.1e}", soon, late),
                ("A small integral with a new parameter", again, its_again),
                (
                    "The same with `looks=4096`, and with vegas's defaults",
                    small.get("again", "seconds_with_few_looks"),
                    small.get("vegas", "seconds_by_default"),
                ),
            ]
        ],
    )
    return [
        page.target("The Gaussian: vegas's time over ours", ratio(late, soon), least=20),
        page.target("Seconds of a first call", small.get("first", "seconds"), most=1),
        page.target("A repeated call: our time over vegas's", ratio(again, its_again), most=0.5),
    ]


def compare_python(page: Page) -> None:
    page.text("## Python functions")
    page.targets(*compare_rates(page), *compare_with_vegas(page))
    page.text(
        "\n".join(
            f"- {name} {package_version(name) or f'is not installed (`{INSTALL}`)'}."
            for name in ("numba", "vegas")
        )
    )
