"""Runs the programs of a comparison: each in namespaces of its own, and all of them in turns."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "build" / "bin"
VENV = ROOT / "build" / "peers-venv"
PATIENCE_SECONDS = 300

Figures = dict[str, float]


@dataclass(frozen=True)
class Entrant:
    """A program to compare. Its command prints one JSON object of figures as its last line."""

    name: str
    command: Sequence[str]


@dataclass(frozen=True)
class Outcome:
    # Each entrant's medians, by its name. One that failed has none.
    medians: dict[str, Figures]
    failures: dict[str, str]

    def get(self, name: str, figure: str) -> float | None:
        return self.medians.get(name, {}).get(figure)


class RunError(Exception):
    pass


def isolated(command: Sequence[str]) -> list[str]:
    """The command with loopback as its only network. Whatever it starts ends with it."""
    words = ["unshare", "--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
    # Peers advertise the host's name, which would resolve to an address that is not there.
    script = "ip link set lo up && hostname localhost && "
    if os.geteuid() != 0:
        words += ["--map-current-user", "--keep-caps"]
        script += "setpriv --ambient-caps=-all --inh-caps=-all "
    # The shell stays, to reap orphans as process 1.
    return [*words, "sh", "-c", script + '"$@"; exit $?', "sh", *command]


@contextmanager
def started(command: Sequence[str], stderr: int) -> Iterator[subprocess.Popen[str]]:
    """Runs it isolated, with a folder for temporary files and caches that is then removed."""
    with tempfile.TemporaryDirectory(prefix="compare-") as folder:
        path = [str(VENV / "bin"), os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"]
        own = {"TMPDIR": folder, "XDG_CACHE_HOME": folder, "PATH": os.pathsep.join(path)}
        with subprocess.Popen(
            isolated(["timeout", "--verbose", "--kill-after=5", str(PATIENCE_SECONDS), *command]),
            cwd=folder,
            env=os.environ | own,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        ) as process:
            try:
                yield process
            finally:
                process.kill()


def output_of(command: Sequence[str]) -> str:
    with started(command, stderr=subprocess.PIPE) as process:
        out, err = process.communicate()
    if process.returncode != 0:
        said = " ".join((err.strip() or out.strip()).splitlines()[-5:])
        raise RunError(f"exit status {process.returncode}: {said}")
    return out


def figures_of(command: Sequence[str]) -> Figures:
    last_line = output_of(command).strip().rpartition("\n")[2]
    try:
        return {key: float(value) for key, value in json.loads(last_line).items()}
    except (ValueError, TypeError, AttributeError):
        raise RunError(f"its last line holds no figures: {last_line!r}") from None


def take_turns(entrants: Sequence[Entrant], turns: int) -> Outcome:
    """Runs each in turn, so that a change in the machine's speed affects all of them alike."""
    seen: dict[str, dict[str, list[float]]] = {each.name: defaultdict(list) for each in entrants}
    failures = {}
    for turn in range(1, turns + 1):
        for entrant in entrants:
            if entrant.name in failures:
                continue
            try:
                figures = figures_of(entrant.command)
            except RunError as error:
                failures[entrant.name] = str(error)
                del seen[entrant.name]
                continue
            print(f"turn {turn} of {turns}, {entrant.name}: {json.dumps(figures)}", file=sys.stderr)
            for key, value in figures.items():
                seen[entrant.name][key].append(value)
    medians = {
        name: {key: statistics.median(values) for key, values in own.items()}
        for name, own in seen.items()
    }
    return Outcome(medians, failures)
