"""Compares the time and the model calls that uncertainty studies need for the same true error.

The problems are in peers/study_problems.py, and peers/time_study.py measures one method.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from page import OURS, Page, cell, if_whole, ratio
from task_peers import INSTALL, OUR_PYTHON, PYTHON, package_version
from turns import ROOT, Entrant, Outcome

SCRIPT = str(ROOT / "bench" / "peers" / "time_study.py")
# As in peers/study_problems.py.
ACCURACIES = (1e-3, 1e-4)


@dataclass(frozen=True)
class Method:
    package: str
    # The script's name for it.
    key: str
    in_words: str
    in_target: bool = True

    @property
    def name(self) -> str:
        return f"{self.package}, {self.in_words}" + ("" if self.in_target else " (no target)")


@dataclass(frozen=True)
class Study:
    key: str
    title: str
    methods: list[Method]
    calls_are_a_target: bool = False


STUDIES = [
    Study(
        "quantile",
        "A flood's 99.9% quantile, relative error",
        [Method("OpenTURNS", "sobol", "Sobol' points")],
    ),
    Study(
        "failure",
        "A shaft's failure probability of 9.3e-6, relative error",
        [
            Method("OpenTURNS", "importance", "FORM and importance sampling"),
            Method("OpenTURNS", "controlled", "FORM and controlled importance sampling"),
            Method("OpenTURNS", "lines", "FORM and line sampling"),
        ],
    ),
    Study(
        "indices",
        "The borehole's 16 indices, absolute error",
        [
            Method("OpenTURNS", "sobol", "Sobol' points"),
            Method("SALib", "salib", "Sobol' points"),
            Method("OpenTURNS", "chaos", "polynomial chaos", in_target=False),
        ],
        calls_are_a_target=True,
    ),
]


def cells(outcome: Outcome, name: str, accuracy: float) -> list[str]:
    """Its milliseconds and its calls, marked if they lie beyond the largest size that ran."""
    figures = outcome.medians[name]
    seconds, calls = (figures[f"{what} for {accuracy:g}"] for what in ("seconds", "calls"))
    mark = " †" if calls > figures["most calls"] else ""
    return [cell(float(f"{value:.2g}")) + mark for value in (1000 * seconds, calls)]


def accuracy_table(page: Page, title: str, outcome: Outcome, accuracies: Sequence[float]) -> None:
    page.table(
        [title, *(f"{a:g}: {what}" for a in accuracies for what in ("ms", "calls"))],
        [
            [name, *(text for accuracy in accuracies for text in cells(outcome, name, accuracy))]
            for name in outcome.medians
        ],
    )


def compare_study(page: Page, study: Study, installed: set[str]) -> list[list[str]]:
    """Prints its table, and returns the rows of its targets."""
    entrants = [Entrant(OURS, [*OUR_PYTHON, SCRIPT, study.key, "dicemill"])]
    entrants += [
        Entrant(method.name, [PYTHON, "-B", SCRIPT, study.key, method.key])
        for method in study.methods
        if method.package in installed
    ]
    outcome = page.measure(entrants, turns=1)
    accuracy_table(page, study.title, outcome, ACCURACIES)

    def target(what: str, accuracy: float, most: float) -> list[str]:
        figure = f"{what} for {accuracy:g}"
        peers = [outcome.get(method.name, figure) for method in study.methods if method.in_target]
        # A peer that is missing might have been the best.
        share = ratio(outcome.get(OURS, figure), min(if_whole(peers), default=None))
        label = f"{study.key.capitalize()} to {accuracy:g}: our {what} over the best peer's"
        return page.target(label, share, most=most)

    limits = {"seconds": 0.1} | ({"calls": 1} if study.calls_are_a_target else {})
    return [target(what, a, most) for what, most in limits.items() for a in ACCURACIES]


def compare_studies(page: Page) -> None:
    page.text("## Uncertainty studies")
    page.text(
        "The CPU time and the calls for the same true error, on one thread. One turn, with eight "
        "seeds at each size; † is extrapolated."
    )
    versions = {name: package_version(name) for name in ("OpenTURNS", "SALib")}
    installed = {name for name, version in versions.items() if version}
    rows = [row for study in STUDIES for row in compare_study(page, study, installed)]
    page.targets(*rows)

    openturns, salib = (
        f"{name} {version or f'(skipped, since it is not installed; `{INSTALL}`)'}"
        for name, version in versions.items()
    )
    page.text(
        f"- {OURS}: `dicemill.integrate(..., threads=1, samples=N)`, with its own choice of "
        "method and the model already compiled; starting Python is not timed.\n"
        f"- {openturns}: a `SymbolicFunction` on one thread; starting Python and setting up the "
        "problem are not timed.\n"
        f"- {salib}: a numpy model, no second-order indices and two bootstrap resamples; "
        "starting Python is not timed."
    )
