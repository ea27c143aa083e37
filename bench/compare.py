"""Runs Dicemill and its peers side by side, and prints the results as Markdown.

Exit status: 0 if every target that could be measured is met, 1 if one is missed, 2 if a run failed.
"""

import argparse
import os
import platform
import re
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from compare_models import compare_models, model_names
from compare_paths import compare_paths
from compare_python import compare_python
from compare_rules import compare_rules
from compare_studies import compare_studies
from page import FAILED, OURS, Page, cell, if_whole, ratio
from task_peers import (
    DASK,
    FLOOR,
    INSTALL,
    OUR_PYTHON,
    SCRIPT,
    SPIN,
    Peer,
    future_peers,
    install_python_peers,
    package_version,
    program_peers,
    task_peers,
    version_from,
)
from turns import PROGRAMS, Entrant, RunError, output_of

# As in peers/workload.hpp.
NOOP_BATCH_SIZES = [1, 256, 2048, 16384]
SCATTER_SIZES = [100, 400, 500, 600, 800, 1024]


def over_best_peer(page: Page, ours: str, rates: dict[str, float], peers: list[Peer]) -> list[str]:
    """The row of the target that our rate is twice the best of the peers' rates."""
    names = [peer.entrant.name for peer in peers if peer.entrant.name in rates]
    best = max(names, key=rates.__getitem__, default="none")
    what = f"{ours}: its rate over the best peer's ({best})"
    return page.target(what, ratio(rates.get(ours), rates.get(best)), least=2)


def describe_peers(page: Page, ours: str, peers: list[Peer]) -> None:
    notes = [f"- {OURS}: {ours}."]
    for peer in peers:
        notes.append(
            f"- {peer.entrant.name} {peer.version}: {peer.settings}."
            if peer.version
            else f"- {peer.entrant.name}: skipped, since it is not installed (`{peer.how_to_get}`)."
        )
    page.text("\n".join(notes))


def compare_tasks(page: Page) -> None:
    page.text("## Tasks")
    peers = task_peers()
    ours = Entrant(OURS, [str(PROGRAMS / "bench_tasks")])
    outcome = page.measure([ours, *(peer.entrant for peer in peers if peer.version)])
    rates = {
        name: [figures[f"batches_of_{size}"] for size in NOOP_BATCH_SIZES]
        for name, figures in outcome.medians.items()
    }
    best = {name: max(values) for name, values in rates.items()}
    page.table(
        ["No-op tasks/s, in batches of", *map(cell, NOOP_BATCH_SIZES), "Our best over its best"],
        [
            [name, *map(cell, values), cell(ratio(best.get(OURS), best[name]))]
            for name, values in rates.items()
        ],
    )
    keys = trip, efficiency = "microseconds", "efficiency"
    page.table(
        ["", "One task's round trip, µs", "Efficiency on 1 ms tasks"],
        [[name, *(cell(outcome.get(name, key)) for key in keys)] for name in outcome.medians],
    )

    def over_floor(key: str) -> float | None:
        return ratio(outcome.get(OURS, key), outcome.get(FLOOR, key))

    page.targets(
        over_best_peer(page, OURS, best, peers),
        page.target("Round trip over the floor's", over_floor(trip), most=2),
        page.target("Efficiency over the floor's", over_floor(efficiency), least=0.95),
    )
    describe_peers(
        page,
        "`TaskFarm` with its defaults, a broker and two sandboxed workers of one thread, with "
        "CURVE over TCP; one `submit` for each batch",
        peers,
    )


def compare_executor(page: Page) -> None:
    page.text("## A future for each Python call")
    peers = future_peers()
    python = [*OUR_PYTHON, SCRIPT]
    ours = [
        Entrant("`Executor` on a farm", [*python, "futures-farm", str(PROGRAMS / "dicemill")]),
        Entrant("`Executor` with no farm", [*python, "futures-local"]),
    ]
    outcome = page.measure([*ours, *(peer.entrant for peer in peers if peer.version)])
    keys = rate, _, _ = "tasks_per_second", "microseconds", "efficiency"
    page.table(
        ["", "No-op tasks/s", "One task's round trip, µs", "Efficiency on 1 ms tasks"],
        [[name, *(cell(outcome.get(name, key)) for key in keys)] for name in outcome.medians],
    )
    over_dask = ratio(outcome.get(ours[0].name, rate), outcome.get(DASK, rate))
    page.targets(page.target(f"{ours[0].name}: its rate over Dask's", over_dask, least=10))
    describe_peers(
        page,
        "`Executor.map` with its defaults, so with no chunks, on a broker and two sandboxed "
        "workers of one thread with CURVE over TCP, and on two threads of this machine",
        peers,
    )


def compare_programs(page: Page) -> None:
    page.text("## A program for each task")
    peers = program_peers()
    ours = [
        Entrant(name, [sys.executable, SCRIPT, kind, SPIN, str(PROGRAMS / "dicemill")])
        for name, kind in [("`map` on a farm", "map-farm"), ("`map --local`", "map-local")]
    ]
    outcome = page.measure([*ours, *(peer.entrant for peer in peers if peer.version)])
    rates = {name: figures["tasks_per_second"] for name, figures in outcome.medians.items()}
    page.table(
        ["", "Runs of `true` a second", "Efficiency on 1 ms programs"],
        [[name, cell(rate), cell(outcome.get(name, "efficiency"))] for name, rate in rates.items()],
    )
    page.targets(*(over_best_peer(page, each.name, rates, peers) for each in ours))
    describe_peers(
        page,
        "`dicemill map` with its defaults, on a broker and two sandboxed workers of one thread "
        "with CURVE over TCP, and with `--local --threads=2`",
        peers,
    )


def compare_scatter(page: Page) -> None:
    page.text("18 KB of distinct data to each connection, acknowledged; µs for each connection.")
    programs = {OURS: "bench_scale", FLOOR: "bench_floor"}
    outcome = page.measure(
        [
            Entrant(f"{name}, {size}", [str(PROGRAMS / program), "scatter", str(size)])
            for size in SCATTER_SIZES
            for name, program in programs.items()
        ]
    )
    ours, floor = (
        [outcome.get(f"{name}, {size}", "microseconds_per_worker") for size in SCATTER_SIZES]
        for name in programs
    )
    ratios = list(map(ratio, ours, floor))
    copies = [outcome.get(f"{OURS}, {n}", "copies_of_shared_data_sent") for n in SCATTER_SIZES]
    rows = {OURS: ours, FLOOR: floor, "Ratio": ratios}
    rows["Copies that leave our client, of data that are the same for all"] = copies
    page.table(
        ["Connections", *(f"{size:,}" for size in SCATTER_SIZES)],
        [[name, *map(cell, values)] for name, values in rows.items()],
    )

    spread = ratio(max(if_whole(ours), default=None), min(if_whole(ours), default=None))
    page.targets(
        page.target("Our slowest size over our quickest", spread, most=1.25),
        page.target("Ours over the floor, at worst", max(if_whole(ratios), default=None), most=2),
        page.target("Copies of shared data", max(if_whole(copies), default=None), most=1.1),
    )


def measure_many_workers(page: Page) -> None:
    page.text("A broker with many workers; one run of each.")
    program = str(PROGRAMS / "bench_scale")
    idle = Entrant("4,096 idle connections", [program, "idle", "4096"])
    job = Entrant("200 worker processes", [program, "processes", "200"])
    outcome = page.measure([idle, job], turns=1)
    page.targets(
        *(
            page.target(f"{idle.name}: {what}", outcome.get(idle.name, key), most=most)
            for what, key, most in [
                ("the broker's MB", "megabytes", 400),
                ("its share of a core", "share_of_a_core", 0.1),
                ("seconds until all are back after its restart", "seconds_to_rejoin", 15),
            ]
        )
    )
    if run := outcome.medians.get(job.name):  # it fails if the bits differ
        page.text(
            f"{job.name}, of which {run['processes_that_computed']:.0f} computed, gave the bits "
            f"of a local run, in {run['seconds']:.1f} s against its {run['local_seconds']:.1f} s."
        )


def compare_scale(page: Page) -> None:
    page.text("## Scale")
    compare_scatter(page)
    measure_many_workers(page)
    page.quote("scale", "simulate")


def compare_samples(page: Page) -> None:
    page.text("## Samples")
    vegas = package_version("vegas")
    page.text(
        f"- GSL {version_from('gsl-config', '--version')}: its default generator, mt19937.\n"
        "- Cuba: its Mersenne Twister, on one core; skipped unless `libcuba.so` is on "
        "`LD_LIBRARY_PATH`.\n"
        + (
            f"- Lepage's vegas {vegas}: batch mode with numpy {package_version('numpy')}, one "
            "thread, a million samples an iteration."
            if vegas
            else f"- Lepage's vegas: skipped, since it is not installed (`{INSTALL}`)."
        )
    )
    page.quote("speed", "gaussian", "asian", "farm")


def compare_opencl(page: Page) -> None:
    page.text("## OpenCL")
    page.quote("opencl")


def describe_machine(turns: int, dicemill: Path) -> str:
    cpu = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.*)", cpu, re.MULTILINE)
    vectors = [name for flag, name in [("avx2", "AVX2"), ("avx512f", "AVX-512")] if flag in cpu]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    hardware = [model[1] if model else platform.machine(), *vectors]
    hardware += [f"{len(os.sched_getaffinity(0))} cores", f"{memory / 2**30:.0f} GiB"]
    return (
        f"{', '.join(hardware)}; {platform.freedesktop_os_release()['PRETTY_NAME']}, Linux "
        f"{platform.release()}; load at the start {os.getloadavg()[0]:.1f}. "
        f"{OURS} {version_from(str(dicemill), '--version')}. "
        f"Medians of {turns} turns, each in a network namespace with only loopback."
    )


def main() -> int:
    parts: dict[str, Callable[[Page], None]] = {
        "tasks": compare_tasks,
        "executor": compare_executor,
        "programs": compare_programs,
        "scale": compare_scale,
        "samples": compare_samples,
        "models": lambda page: compare_models(page, models, dicemill),
        "python": compare_python,
        "studies": compare_studies,
        "paths": compare_paths,
        "rules": lambda page: compare_rules(page, dicemill, options.earlier),
        "opencl": compare_opencl,
    }
    parser = argparse.ArgumentParser(prog="bench/run compare", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; default: all"
    )
    parser.add_argument("--install", action="store_true", help="first install the Python peers")
    parser.add_argument(
        "--turns",
        type=int,
        default=3,
        metavar="N",
        help="for tasks, executor, programs, scale, models and python; default: 3",
    )
    parser.add_argument(
        "--model",
        action="append",
        choices=model_names(),
        help="for models: one to run; may be repeated; default: all",
    )
    parser.add_argument(
        "--dicemill",
        type=Path,
        default=PROGRAMS / "dicemill",
        metavar="PROGRAM",
        help="for models and rules: another build to measure",
    )
    parser.add_argument(
        "--earlier",
        type=lambda path: Path(path).resolve(),
        metavar="PROGRAM",
        help="for rules: an earlier build to compare with",
    )
    options = parser.parse_args()
    models = list(dict.fromkeys(options.model or model_names()))
    dicemill = options.dicemill.resolve()
    if not dicemill.is_file():
        parser.error(f"there is no program {dicemill}")
    if options.turns < 1:
        parser.error("--turns must be at least 1")
    for part in options.parts:
        if part not in parts:
            parser.error(f"there is no part {part!r}: choose from {', '.join(parts)}")
    try:
        output_of(["true"])
    except RunError as error:
        parser.exit(FAILED, f"No namespaces can be made ({error}). Run this as root.\n")
    if options.install:
        try:
            install_python_peers()
        except subprocess.CalledProcessError:
            parser.exit(FAILED, "That failed. Without --install, missing peers are skipped.\n")

    page = Page(options.turns)
    page.text(f"# {OURS} beside its peers")
    page.text(describe_machine(options.turns, dicemill))
    for part in dict.fromkeys(options.parts or parts):
        parts[part](page)
    return page.status


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # to clean up as for Ctrl-C
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
