"""Reads what a model's peers need from its job file."""

import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Axis:
    # "linear" or "log", with the range's two ends as `edges`; or "edges", with all of them.
    scale: str
    bins: int
    edges: list[float]


@dataclass(frozen=True)
class Job:
    file: Path
    source: Path
    outputs: list[str]
    parameters: dict[str, float]
    tables: dict[str, list[list[float]]]
    histograms: dict[str, list[Axis]]


def read_table(file: Path) -> list[list[float]]:
    """Its rows of numbers. Titles, headers and comments are skipped."""
    rows = []
    for line in file.read_text(encoding="utf-8-sig").splitlines():
        with suppress(ValueError):
            rows.append([float(cell) for cell in re.findall(r'[^,;"\s]+', line.partition("#")[0])])
    return [row for row in rows if row]


def axes_of(histogram: dict[str, Any]) -> list[Axis]:
    lists = histogram.get("edges") or histogram["range"]
    if not isinstance(lists[0], list):
        lists = [lists]
    if "edges" in histogram:
        return [Axis("edges", len(edges) - 1, edges) for edges in lists]
    scales, counts = (
        value if isinstance(value, list) else [value] * len(lists)
        for value in (histogram.get("scale", "linear"), histogram["bins"])
    )
    return [Axis(scale, int(n), ends) for scale, n, ends in zip(scales, counts, lists, strict=True)]


def read_job(file: Path) -> Job:
    job = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    return Job(
        file,
        file.parent / job["model"]["source"],
        job["model"].get("outputs", ["value"]),
        {name: float(value) for name, value in job.get("parameters", {}).items()},
        {name: read_table(file.parent / path) for name, path in job.get("tables", {}).items()},
        {name: axes_of(histogram) for name, histogram in job.get("histograms", {}).items()},
    )
