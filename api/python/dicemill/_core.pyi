"""The compiled module. Its source is in api/python."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Path: TypeAlias = str | PathLike[str]
_ModelMaker: TypeAlias = Callable[[Job, JobFunction], None]
# Gets a line of text, the share that is done, and the seconds so far.
_Show: TypeAlias = Callable[[str, float | None, float], None]

version: str

def set_default_clang(program: str, /) -> None: ...

# jobs.cpp

class Job:
    name: str
    dimensions: int
    outputs: list[str]
    log_outputs: list[str]
    is_compiled: bool
    inputs: dict[str, tuple[int, ...]]
    tables: dict[str, NDArray[np.float64]]
    parameters: dict[str, float]
    sweep: dict[str, list[float]]
    histograms: dict[str, int]
    timeout: float
    has_budget: bool
    has_command: bool
    def example_points(self, count: int, /) -> list[float]: ...
    def use_source(
        self,
        source: str,
        outputs: Sequence[str],
        more_tables: dict[str, NDArray[Any]],
        more_parameters: dict[str, float],
        /,
    ) -> None: ...
    def use_server(
        self,
        command: Sequence[str],
        files: Sequence[str],
        needs: Sequence[str],
        folder: _Path,
        outputs: Sequence[str],
        default_samples: int,
        /,
    ) -> None: ...

class JobFunction:
    file: Path
    name: str
    place: str
    integers: list[str]
    has_scalar_x: bool
    names_outputs: bool

class Goal:
    def __init__(self, keywords: dict[str, Any], /) -> None: ...

def job_keywords() -> list[str]: ...
def suggestion(word: str, known: Sequence[str], /) -> str: ...
def read_job(
    job_file: _Path,
    keywords: dict[str, Any],
    tables: dict[str, NDArray[Any]],
    make_model: _ModelMaker,
    /,
) -> Job: ...
def answer_with_model(make_model: _ModelMaker, /) -> None: ...

# results.cpp

class JobResult:
    job: Job
    def estimates(self) -> list[dict[str, tuple[float, float]]]: ...
    def json(self) -> str: ...
    def table(self) -> str: ...

def readable(mean: float, error: float, /) -> str: ...

# farm.cpp

def token_text(farm: str | None, /) -> str: ...

class Farm:
    def __init__(
        self, token: str, threads: int, device: str, cpu_level: str, program: _Path, /
    ) -> None: ...
    def run(self, job: Job, run_file: _Path, reuse: _Path, show: _Show, /) -> JobResult: ...
    def resume(self, run_file: _Path, changes: Goal, show: _Show, /) -> JobResult: ...
    def submit(self, job: Job, files: list[str], reuse: _Path, /) -> str: ...
    def jobs(self, only_mine: bool, /) -> list[dict[str, Any]]: ...
    def fetch(self, job_id: str, wait: bool, run_file: _Path, show: _Show, /) -> JobResult: ...
    def cancel(self, job: str, /) -> None: ...
    def samples(
        self, run: JobResult | _Path, count: int, unweighted: str, point: int, /
    ) -> tuple[list[str], bytearray]: ...

# tasks.cpp

class TemporaryFolder:
    @property
    def path(self) -> Path: ...
    def remove(self) -> None: ...

class Tasks:
    def __init__(
        self,
        farm: Farm,
        command: list[str],
        files: list[str],
        needs: list[str],
        folder: _Path,
        name: str,
        retries: int,
        timeout_seconds: float,
        /,
    ) -> None: ...
    def submit(self, tasks: list[bytes], /) -> int: ...
    def take(self, milliseconds: int, wake: int, /) -> list[tuple[int, int, bytes, str]]: ...
    def slots(self) -> int: ...
