"""Compares errors at a fixed number of samples: on smooth integrands, and with a few hundred calls.

The problems are in peers/rule_problems.py, and peers/measure_rules.py measures one method.
"""

import sys
from pathlib import Path
from statistics import geometric_mean

from page import OURS, Page, if_whole, ratio
from task_peers import INSTALL, PYTHON, package_version
from turns import ROOT, Entrant, Figures, Outcome

SCRIPT = str(ROOT / "bench" / "peers" / "measure_rules.py")
EARLIER = "the earlier build"
# Nets by their order of interlacing, and lattices by their transform.
QMCPY_RULES = ("1", "2", "3", "BAKER", "C0", "C1", "C1SIN", "C2SIN", "C3SIN")
SCIPY_SAMPLES = (256, 300)


def our_entrants(kind: str, dicemill: Path, earlier: Path | None) -> list[Entrant]:
    return [
        Entrant(name, [sys.executable, "-B", SCRIPT, kind, "dicemill", str(program)])
        for name, program in {OURS: dicemill, EARLIER: earlier}.items()
        if program
    ]


def error_table(page: Page, title: str, columns: dict[str, Figures]) -> None:
    rows = [[name, *(f"{each[name]:.1e}" for each in columns.values())] for name in columns[OURS]]
    page.table([title, *columns], rows)


def our_columns(outcome: Outcome) -> dict[str, Figures]:
    return {name: outcome.medians[name] for name in (OURS, EARLIER) if name in outcome.medians}


def compare_smooth(page: Page, entrants: list[Entrant]) -> list[list[str]]:
    outcome = page.measure(entrants, turns=1)
    columns = our_columns(outcome)
    if OURS not in columns:
        return []
    names = list(columns[OURS])
    peers = []
    if all(rule in outcome.medians for rule in QMCPY_RULES):
        for design, suffix in {"16 replicates": "", "one, with no error bar": ", whole"}.items():
            rules = [{n: outcome.medians[rule][n + suffix] for n in names} for rule in QMCPY_RULES]
            best = min(rules, key=lambda rule: geometric_mean(rule.values()))
            peers += [f"QMCPy's best rule ({design})", f"its best for each ({design})"]
            columns[peers[-2]] = best
            columns[peers[-1]] = {name: min(rule[name] for rule in rules) for name in names}
    means = {name: geometric_mean(column.values()) for name, column in columns.items()}
    with_means = {
        name: column | {"geometric mean": means[name]} for name, column in columns.items()
    }
    error_table(page, "2^20 samples", with_means)
    return [
        page.target("x·y·z: our absolute error", columns[OURS]["product_3d"] / 8, most=5e-11),
        page.target(f"Smooth: {EARLIER} over ours", ratio(means.get(EARLIER), means[OURS]), 30),
        *(page.target(f"Smooth: ours over {p}", means[OURS] / means[p], most=1) for p in peers),
    ]


def compare_dear(page: Page, entrants: list[Entrant]) -> list[list[str]]:
    outcome = page.measure(entrants, turns=1)
    if OURS not in outcome.medians:
        return []
    error_table(page, "300 calls", outcome.medians)
    rows = []
    for name, ours in outcome.medians[OURS].items():
        peers = if_whole([outcome.get(f"SciPy, {samples}", name) for samples in SCIPY_SAMPLES])
        earlier, best = outcome.get(EARLIER, name), min(peers, default=None)
        rows.append(page.target(f"{name}: {EARLIER} over ours", ratio(earlier, ours), least=4))
        rows.append(page.target(f"{name}: ours over SciPy's best", ratio(ours, best), most=1))
    return rows


def compare_rules(page: Page, dicemill: Path, earlier: Path | None) -> None:
    page.text("## Errors for a number of samples")
    page.text("RMS relative errors, with our search and training among our samples.")
    smooth, dear = (our_entrants(kind, dicemill, earlier) for kind in ("smooth", "dear"))
    if version := package_version("qmcpy"):
        peer = [PYTHON, "-B", SCRIPT]
        smooth += [Entrant(rule, [*peer, "smooth", "qmcpy", rule]) for rule in QMCPY_RULES]
        dear += [Entrant(f"SciPy, {n}", [*peer, "dear", "scipy", str(n)]) for n in SCIPY_SAMPLES]
    page.targets(*compare_smooth(page, smooth), *compare_dear(page, dear))
    page.text(f"- QMCPy {version or f'and SciPy were skipped; `{INSTALL}` installs them'}.")
