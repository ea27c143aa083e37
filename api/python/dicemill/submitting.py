"""`submit`, `jobs`, `fetch` and `cancel`: jobs that a farm's sampler service keeps going."""

from __future__ import annotations

import datetime
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import _core
from .errors import InputError, RunWarning, warn
from .farms import calling, place_of
from .keywords import Path, RunKeywords, check_types
from .progress import showing_progress
from .result import Result, result_of
from .running import Start
from .signature import Function

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class SubmittedJob:
    """One job, as `jobs` lists it. A list of them makes a data frame."""

    id: str
    name: str
    person: str
    # "waiting", "running", "finished", "failed" or "cancelled".
    state: str
    # Why it waits, how long it has run with no result, or the first line of why it failed.
    reason: str
    # How a finished run ended, such as "converged".
    status: str
    submitted: datetime.datetime
    fetched: bool
    seconds_left: float | None
    # The first estimate as text, and the mean and error of the first few.
    summary: str
    estimates: dict[str, tuple[float, float]]


def submit(model: Function | Path, /, **keywords: Unpack[RunKeywords]) -> str:
    """Hands a job to a farm, and returns its id once the farm has stored it. Python may then end.

    The model and the keywords are those of `run`. With a job file that has a sampler command,
    `files` are further files that the command needs.

    >>> job_id = submit(beam, inputs=inputs, rel_error=1e-5, farm="@submit.token")
    >>> result = fetch(job_id, wait=True, farm="@submit.token")
    """
    if keywords.get("run_file"):
        raise InputError("`run_file` is for the result; give it to `fetch`")

    def submit_job(farm: _core.Farm, job: _core.Job) -> str:
        files = keywords.get("files", ()) if job.has_command else ()
        return farm.submit(job, [os.fspath(each) for each in files], keywords.get("reuse") or "")

    return Start.of("submit", model, keywords).hand_over(submit_job, is_kept=True)[0]


def jobs(*, mine: bool = False, farm: Path | None = None) -> list[SubmittedJob]:
    """The jobs that were submitted to a farm, the oldest first: everybody's, or only your own."""
    with calling(place_of(farm)) as open_farm:
        listed = open_farm.jobs(bool(mine))
    for fields in listed:
        fields["submitted"] = datetime.datetime.fromtimestamp(fields["submitted"]).astimezone()
    return [SubmittedJob(**fields) for fields in listed]


def fetch(
    job: str | SubmittedJob,
    /,
    *,
    wait: bool = False,
    run_file: Path | None = None,
    farm: Path | None = None,
    progress: bool | None = None,
) -> Result:
    """Returns a submitted job's result, and saves its run file, by default as NAME-1.run.

    Raises:
        Error: The job has failed or, without `wait`, has not ended.
    """
    check_types({"run_file": run_file})
    place = place_of(farm)
    with calling(place) as open_farm, showing_progress(progress) as show:
        ended = open_farm.fetch(_id_of(job), bool(wait), run_file or "", show)
    result = result_of(ended, place)
    for text in result.warnings:
        warn(text, RunWarning)
    return result


def cancel(job: str | SubmittedJob, /, *, farm: Path | None = None) -> None:
    """Ends a submitted job. `fetch` then gives its estimates so far."""
    with calling(place_of(farm)) as open_farm:
        open_farm.cancel(_id_of(job))


def _id_of(job: object) -> str:
    return job.id if isinstance(job, SubmittedJob) else str(job)
