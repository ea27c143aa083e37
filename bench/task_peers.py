"""The task farms that we are compared with: where they are, their versions and their settings."""

import shutil
import subprocess
import sys
from dataclasses import dataclass

from turns import PROGRAMS, ROOT, VENV, Entrant

PYTHON = str(VENV / "bin" / "python")
# With this build's own package.
OUR_PYTHON = ["env", f"PYTHONPATH={VENV.parent}/python", f"{VENV.parent}/venv/bin/python", "-B"]
INSTALL = "bench/run compare --install"
SCRIPT = str(ROOT / "bench" / "peers" / "peer_tasks.py")
SPIN = str(PROGRAMS / "spin_task")
FLOOR = "libzmq floor"
DASK = "Dask distributed"
DASK_SETTINGS = (
    "`LocalCluster` of two processes of one thread over TCP, not encrypted, no dashboard, "
    "`worker-saturation: inf`"
)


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
        Entrant(FLOOR, [str(PROGRAMS / "bench_floor"), "tasks"]),
        version_from("pkg-config", "--modversion", "libzmq") or "(version unknown)",
        "a bare ROUTER/DEALER broker with CURVE over TCP; one frame for each batch",
    )


def open_mpi(name: str, transport: str, in_words: str) -> Peer:
    program = PROGRAMS / "bench_mpi"
    # Three ranks poll on what may be two cores, so an idle one must yield its core.
    options = "-np 3 --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 --mca pml ob1"
    options += f" --mca btl self,{transport}"
    on_loopback = "--allow-run-as-root --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo"
    mpirun = ["mpirun", *options.split(), *on_loopback.split(), str(program)]
    return Peer(
        Entrant(name, mpirun),
        version_from("mpirun", "--version") if program.exists() else "",
        f"{in_words}, not encrypted, with no broker; one message for each batch; `{options}`",
        "apt install libopenmpi-dev openmpi-bin",
    )


def task_peers() -> list[Peer]:
    """Those whose tasks are calls in a process that keeps running."""
    return [
        floor(),
        open_mpi("Open MPI", "tcp", "a master and two workers over TCP"),
        open_mpi("Open MPI, shared memory", "vader", "the same within one host only"),
        Peer(
            Entrant(DASK, [PYTHON, SCRIPT, "dask"]),
            package_version("distributed"),
            f"{DASK_SETTINGS}; one Dask task for each batch, through `map` and `gather`",
            INSTALL,
        ),
    ]


def future_peers() -> list[Peer]:
    """Those that give each Python call a future."""
    return [
        Peer(
            Entrant(DASK, [PYTHON, SCRIPT, "futures-dask"]),
            package_version("distributed"),
            f"{DASK_SETTINGS}; one Dask task for each call, through `map` and `gather`",
            INSTALL,
        ),
        Peer(
            Entrant("`ProcessPoolExecutor`", [sys.executable, SCRIPT, "futures-pool"]),
            version_from(sys.executable, "--version"),
            "two processes, over pipes within one host",
        ),
    ]


def program_peers() -> list[Peer]:
    """Those that start a program for each task."""
    return [
        Peer(
            Entrant("HyperQueue", [PYTHON, SCRIPT, "hyperqueue", SPIN]),
            package_version("hyperqueue"),
            "its Python package's `LocalCluster` with two workers of one core; one job of tasks "
            "with no output files, timed from when the server has it",
            INSTALL,
        ),
        Peer(
            Entrant("GNU parallel", [sys.executable, SCRIPT, "parallel", SPIN]),
            version_from("parallel", "--version"),
            "`--plain --jobs=2 --ungroup --quote` with no network",
            "apt install parallel",
        ),
    ]
