"""The task farms that we are compared with: where they are, their versions and their settings."""

import shutil
import subprocess
import sys
from dataclasses import dataclass

from turns import PROGRAMS, ROOT, VENV, Entrant

CASES = ["noop", "roundtrip", "spin"]
PYTHON = str(VENV / "bin" / "python")
INSTALL = "bench/run compare --install"

FLOOR = "libzmq floor"
MPI = "Open MPI"
HYPERQUEUE = "HyperQueue"


@dataclass(frozen=True)
class Peer:
    entrant: Entrant
    # Empty if it is not installed.
    version: str
    settings: str
    how_to_get: str = ""


def install_python_peers() -> None:
    requirements = str(ROOT / "bench" / "peers" / "requirements.txt")
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    for command in [sys.executable, "-m", "venv", str(VENV)], [*pip, "-r", requirements]:
        subprocess.run(command, stdout=sys.stderr, check=True)


def version_from(*command: str) -> str:
    """The last word of the first line that it prints; empty if it is not there, or fails."""
    if not shutil.which(command[0]):
        return ""
    run = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return run.stdout.partition("\n")[0].rpartition(" ")[2] if run.returncode == 0 else ""


def package_version(name: str) -> str:
    return version_from(PYTHON, "-c", f"import importlib.metadata as m; print(m.version({name!r}))")


def floor() -> Peer:
    return Peer(
        Entrant(FLOOR, [[str(PROGRAMS / "bench_floor"), case] for case in CASES]),
        version_from("pkg-config", "--modversion", "libzmq") or "(version unknown)",
        "a bare ROUTER/DEALER broker with CURVE over TCP; one frame for each task",
    )


def open_mpi(name: str, transport: str, cases: list[str], in_words: str) -> Peer:
    program = PROGRAMS / "bench_mpi"
    # Three ranks poll on what may be two cores, so one that finds nothing must give way.
    options = "-np 3 --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 --mca pml ob1"
    options += f" --mca btl self,{transport}"
    on_loopback = "--allow-run-as-root --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo"
    mpirun = ["mpirun", *options.split(), *on_loopback.split(), str(program)]
    return Peer(
        Entrant(name, [[*mpirun, case] for case in cases]),
        version_from("mpirun", "--version") if program.exists() else "",
        f"{in_words}, not encrypted, with no broker; one message for each task; `{options}`",
        "apt install libopenmpi-dev openmpi-bin",
    )


def task_peers() -> list[Peer]:
    script = str(ROOT / "bench" / "peers" / "peer_tasks.py")
    spin = str(PROGRAMS / "spin_task")
    return [
        floor(),
        open_mpi(MPI, "tcp", CASES, "a master and two workers over TCP"),
        open_mpi(f"{MPI}, shared memory", "vader", CASES[:2], "the same within one host only"),
        Peer(
            Entrant("Dask distributed", [[PYTHON, script, "dask"]]),
            package_version("distributed"),
            "`LocalCluster` of two processes of one thread over TCP, not encrypted, no dashboard, "
            "`worker-saturation: inf`; Python functions through `map` and `gather`",
            INSTALL,
        ),
        Peer(
            Entrant(HYPERQUEUE, [[PYTHON, script, "hyperqueue", spin]]),
            package_version("hyperqueue"),
            "its Python package's `LocalCluster` with two workers of one core; one job, "
            "in which each task is a program with no output files",
            INSTALL,
        ),
        Peer(
            Entrant("GNU parallel", [[sys.executable, script, "parallel", spin]]),
            version_from("parallel", "--version"),
            "`--plain --jobs=2 --ungroup --quote` with no network; each task is a program",
            "apt install parallel",
        ),
    ]
