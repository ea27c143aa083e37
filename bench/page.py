"""Prints a comparison's tables and targets as Markdown."""

import subprocess
from collections.abc import Sequence

from turns import PROGRAMS, Entrant, Outcome, started, take_turns

OURS = "Dicemill"
MET, MISSED, FAILED = 0, 1, 2


def cell(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def ratio(top: float | None, bottom: float | None) -> float | None:
    return top / bottom if top is not None and bottom else None


def if_whole(values: Sequence[float | None]) -> list[float]:
    """The values, or none if one is missing."""
    return [] if None in values else [value for value in values if value is not None]


class Page:
    """Prints the results, and keeps the exit status."""

    def __init__(self, turns: int) -> None:
        self.turns = turns
        self.status = MET

    def text(self, paragraph: str) -> None:
        print(paragraph, end="\n\n", flush=True)

    def table(self, head: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        lines = [head, ["---"] * len(head), *rows]
        self.text("\n".join(f"| {' | '.join(line)} |" for line in lines))

    def target(
        self, what: str, value: float | None, least: float = 0, most: float = 0
    ) -> list[str]:
        """A row for `targets`."""
        wanted = f"at most {most:g}" if most else f"at least {least:g}"
        if value is None:
            return [what, "not measured", wanted]
        if value <= most if most else value >= least:
            return [what, cell(value), wanted]
        self.status = max(self.status, MISSED)
        return [what, cell(value), f"{wanted}: **MISSED**"]

    def targets(self, *rows: Sequence[str]) -> None:
        self.table(["", "Measured", "Target"], rows)

    def failure(self, name: str, why: str) -> None:
        self.text(f"**FAILED:** {name}: {why}")
        self.status = FAILED

    def measure(self, entrants: Sequence[Entrant], turns: int = 0) -> Outcome:
        outcome = take_turns(entrants, turns or self.turns)
        for name, why in outcome.failures.items():
            self.failure(name, why)
        return outcome

    def quote(self, name: str, *arguments: str) -> None:
        """Runs a benchmark that takes its own turns, and prints its own figures and targets."""
        command = " ".join(["bench/run", name, *arguments])
        print(f"```\n$ {command}", flush=True)
        with started([str(PROGRAMS / f"bench_{name}"), *arguments], subprocess.STDOUT) as process:
            for line in process.stdout or []:
                if not line.startswith("{"):  # the same figures, for programs
                    print(line, end="", flush=True)
            status = process.wait()
        self.text("```")
        if status in (MET, MISSED):
            self.status = max(self.status, status)
        else:
            self.failure(f"`{command}`", f"exit status {status}")
