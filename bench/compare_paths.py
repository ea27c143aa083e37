"""Compares `brownian` inputs with plain Monte Carlo, and with QMCPy.

The models are in paths/, and peers/time_paths.py measures one figure.
"""

from compare_studies import Method, accuracy_table
from page import OURS, Page, cell, if_whole, ratio
from task_peers import INSTALL, OUR_PYTHON, PYTHON, package_version
from turns import ROOT, Entrant

SCRIPT = str(ROOT / "bench" / "peers" / "time_paths.py")
# As in peers/study_problems.py.
ACCURACIES = (1e-4, 1e-5)
SEEDS_BY_SAMPLES = {2**12: 64, 2**16: 32, 2**20: 12}
JOBS = {"asian": "Asian call", "barrier": "Barrier call", "heston": "Heston's Asian call"}
METHODS = [
    Method("QMCPy", "net", "one Sobol' net"),
    Method("QMCPy", "lattice", "one lattice"),
    Method("QMCPy", "replicates", "16 Sobol' nets"),
]


def compare_with_plain(page: Page) -> list[list[str]]:
    """Prints its table, and returns the rows of its targets."""
    script = [*OUR_PYTHON, SCRIPT, "gain"]
    entrants = [
        Entrant(f"{job}, {samples}", [*script, job, str(samples), str(seeds)])
        for job in JOBS
        for samples, seeds in SEEDS_BY_SAMPLES.items()
        if job == "asian" or samples < 2**20
    ]
    outcome = page.measure(entrants, turns=1)

    def gains(job: str, samples: int) -> str:
        true, stated = (outcome.get(f"{job}, {samples}", key) for key in ("gain", "stated gain"))
        return cell(true) + (f" ({cell(stated)})" if stated else "")

    page.table(
        ["Plain's error over ours (by our error bars)", *(f"{n:,}" for n in SEEDS_BY_SAMPLES)],
        [[title, *(gains(job, n) for n in SEEDS_BY_SAMPLES)] for job, title in JOBS.items()],
    )
    return [
        page.target(
            f"Asian call, {n:,} samples: plain's error over ours",
            outcome.get(f"asian, {n}", "gain"),
            least=50,
        )
        for n in SEEDS_BY_SAMPLES
    ]


def compare_with_qmcpy(page: Page, is_installed: bool) -> list[list[str]]:
    """Prints its table, and returns the rows of its targets."""
    entrants = [Entrant(OURS, [*OUR_PYTHON, SCRIPT, "time", "dicemill"])]
    if is_installed:
        entrants += [
            Entrant(each.name, [PYTHON, "-B", SCRIPT, "time", each.key]) for each in METHODS
        ]
    outcome = page.measure(entrants, turns=1)
    accuracy_table(page, "The Asian call, relative error", outcome, ACCURACIES)

    def target(accuracy: float) -> list[str]:
        figure = f"seconds for {accuracy:g}"
        best = min(if_whole([outcome.get(each.name, figure) for each in METHODS]), default=None)
        label = f"Asian call to {accuracy:g}: our seconds over QMCPy's best"
        return page.target(label, ratio(outcome.get(OURS, figure), best), most=0.2)

    return [target(accuracy) for accuracy in ACCURACIES]


def compare_paths(page: Page) -> None:
    page.text("## Paths")
    page.text("Options on paths of 252 steps, on one thread. One turn; † is extrapolated.")
    version = package_version("qmcpy")
    rows = compare_with_plain(page) + compare_with_qmcpy(page, bool(version))
    page.targets(*rows)
    page.text(
        f"- {OURS}: `dicemill.run(..., threads=1, samples=N)`, with its own choice of method and "
        "the model already compiled; starting Python is not timed.\n"
        f"- QMCPy {version or f'(skipped, since it is not installed; `{INSTALL}`)'}: its "
        "`FinancialOption` with principal components, on one thread; starting Python and setting "
        "up the option are not timed."
    )
