"""`run`, `integrate` and `resume`."""

from __future__ import annotations

import math
import os
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from . import _core
from .errors import Error, InputError, NotCompiledWarning, RunWarning, warn
from .farms import Place, calling, place_of
from .functions import ModelMaker
from .keywords import (
    CommonKeywords,
    GoalKeywords,
    PlaceKeywords,
    ResumeKeywords,
    RunKeywords,
    check_known,
    check_types,
    job_settings,
    plain,
    without_constants,
)
from .progress import showing_progress
from .renaming import with_c_keys, with_c_names
from .result import Result, result_of
from .signature import Function

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from typing_extensions import Unpack

# The first argument says what the model is.
_JOB_KEYWORDS = set(_core.job_keywords()) - {"model", "source", "expression", "program"}
_KEYWORDS = _JOB_KEYWORDS | RunKeywords.__optional_keys__

_T = TypeVar("_T")

SECOND_CTRL_C_SECONDS = 3
_last_ctrl_c = -math.inf


def run(model: Function | str | os.PathLike[str], /, **keywords: Unpack[RunKeywords]) -> Result:
    """Estimates the means of a model's outputs, to a target error.

    The model is a Python function, or the path of a job file, which the keywords then change. A
    function gets its inputs, parameters and tables by name, and `x` and `rng` if it asks for them.
    It returns a number, a tuple or a dict. It is compiled if it can be, and else runs as Python.

    >>> def beam(strength, load):
    ...     return {"margin": strength - load, "fail": strength < load}
    >>> result = run(beam, inputs={"strength": scipy.stats.norm(300, 20),
    ...                            "load": {"gumbel": {"mean": 150, "sd": 35}}})
    >>> result["fail"].mean

    Args:
        inputs: Random inputs: SciPy's frozen distributions, or dicts as in a job file.
        parameters: Numbers, which can change with no new compile. A function also takes any object.
        tables: Arrays of up to three axes, or the paths of CSV or .npy files.
        correlations, rank_correlations: Such as `{("strength", "load"): 0.3}`, or a matrix.
        bounds, dimensions: The range of each coordinate of `x`, or how many there are on (0, 1).
        outputs: Names for the entries of a returned tuple.
        log_outputs: The outputs that the model gives as logarithms.
        statistics: Such as `{"margin": {"sd": True, "quantiles": [0.01], "sensitivity": True}}`.
        histograms: Such as `{"depth": {"range": (0, 2), "bins": 20}}`, for `dicemill.tally`.
        derived: C expressions in the outputs' means, such as `{"ratio": "back / forward"}`.
        sweep: For each swept parameter, its values.
        rel_error, abs_error: The target. With no target, budget or time limit, rel_error is 1e-3.
        samples, time_limit: The budget, and seconds or a text such as "10m".
        seed, method, targets, looks, command, timeout, channels, name: As in a job file.
        farm: A submit token or "@FILE". By default DICEMILL_FARM, or else this machine.
        local, threads, device, cpu_level: Run on this machine, and what to use of it.
        run_file: Keep the run in this new file, for `resume` and `dicemill report`.
        vectorized: The function takes arrays, with a column for each point.
        packages, files, retries: For a function that runs as Python: more to ship to a farm, and
            how often to try again if its process dies.
        progress: Whether to show a bar. By default, in a terminal or a notebook.

    Returns:
        The estimates. After Ctrl-C, those so far, with the status "interrupted".

    Raises:
        InputError: The job cannot be used as it is.
        Error: The model or the farm has failed.
    """
    return Start.of("run", model, keywords).run()


def integrate(
    integrand: Function | str,
    /,
    bounds: ArrayLike | None = None,
    **keywords: Unpack[CommonKeywords],
) -> Result:
    """Integrates a Python function, or a C expression in x[0], x[1], ...

    `bounds` has a (low, high) for each coordinate, and either end may be infinite. The function
    takes the coordinates as one array, or one argument each. With `dimensions`, a single pair
    serves them all, and is (0, 1) by default. The other keywords are those of `run`.

    >>> integrate(lambda x, y: np.exp(-x * y), [(0, 1), (0, 2)], rel_error=1e-6).mean
    """
    check_known("integrate", keywords, _KEYWORDS)
    given = {"name": "integral", **keywords, "bounds": bounds}
    if callable(integrand):
        return Start(given, function=integrand).run()
    if not isinstance(integrand, str):
        raise TypeError(
            f"integrate() takes a function or a C expression, not {type(integrand).__name__}"
        )
    return Start(given, expression=integrand).run()


def resume(run_file: str | os.PathLike[str], /, **keywords: Unpack[ResumeKeywords]) -> Result:
    """Goes on with a run that was kept in a file, or just reads its result if it has ended.

    It takes a tighter `rel_error` or `abs_error`, more `samples`, a `time_limit` for this call, and
    the keywords of `run` that say where to run. The function is not needed: the run has its model.
    """
    check_known("resume", keywords, ResumeKeywords.__optional_keys__)
    check_types(keywords)
    if run_file is None:
        raise InputError("the run was not kept, so it cannot go on; start it with `run_file`")
    if isinstance(run_file, Result):
        raise TypeError("resume() takes the path of a run file; give it `result.run_file`")
    place = place_of(**_among(keywords, PlaceKeywords.__optional_keys__))
    goal = _core.Goal(plain(_among(keywords, GoalKeywords.__optional_keys__)))
    with calling(place) as farm, showing_progress(keywords.get("progress")) as show:
        ended = farm.resume(Path(run_file), goal, show)
    return _finish(ended, place)


def _among(keywords: Mapping[str, Any], names: set[str] | frozenset[str]) -> dict[str, Any]:
    return {name: value for name, value in keywords.items() if name in names}


@dataclass
class Start:
    """A new job, as a caller has described it."""

    keywords: Mapping[str, Any]
    job_file: Path | None = None
    function: Function | None = None
    expression: str | None = None

    @classmethod
    def of(cls, caller: str, model: object, keywords: Mapping[str, Any]) -> Start:
        check_known(caller, keywords, _KEYWORDS)
        if callable(model):
            return cls(keywords, function=model)
        if not isinstance(model, str | os.PathLike):
            kind = type(model).__name__
            raise TypeError(f"{caller}() takes a function or a job file's path, not {kind}")
        return cls(keywords, job_file=Path(model))

    def hand_over(
        self, call: Callable[[_core.Farm, _core.Job], _T], is_kept: bool
    ) -> tuple[_T, Place, object]:
        """Also returns where the job went, and what must be kept for its function to run again."""
        keywords, function = self.keywords, self.function
        check_types(keywords)
        place = place_of(**_among(keywords, PlaceKeywords.__optional_keys__))
        constants: dict[str, Any] = {}
        if function is not None:
            keywords, constants = without_constants(keywords)
        settings, tables = job_settings(_among(keywords, _JOB_KEYWORDS))
        if self.expression is not None:
            settings["expression"] = self.expression
        if function is not None:
            settings, tables = with_c_names(settings), with_c_keys(tables)
            settings["source"] = ...
            name = getattr(function, "__name__", "")
            settings.setdefault("name", name if name.isidentifier() else "function")
        maker = ModelMaker(_tell, function, tables, keywords, bool(place.token), is_kept, constants)
        while True:
            job = _core.read_job(self.job_file or "", settings, tables, maker)
            try:
                with calling(place) as farm:
                    return call(farm, job), place, maker.program
            except Error as error:
                if not maker.gives_up_compiling(error):
                    raise

    def run(self) -> Result:
        run_file, reuse = (self.keywords.get(name) or "" for name in ("run_file", "reuse"))

        def run_job(farm: _core.Farm, job: _core.Job) -> _core.JobResult:
            with showing_progress(self.keywords.get("progress")) as show:
                return farm.run(job, run_file, reuse, show)

        return _finish(*self.hand_over(run_job, is_kept=bool(run_file)))


def _tell(text: str, is_why_not_compiled: bool) -> None:
    warn(text, NotCompiledWarning if is_why_not_compiled else RunWarning)


def _finish(ended: _core.JobResult, place: Place, keeps: object = None) -> Result:
    global _last_ctrl_c
    result = result_of(ended, place, keeps)
    if result.status == "interrupted" and threading.current_thread() == threading.main_thread():
        # Or a loop over runs could never be stopped.
        earlier, _last_ctrl_c = _last_ctrl_c, time.monotonic()
        if _last_ctrl_c - earlier < SECOND_CTRL_C_SECONDS:
            raise KeyboardInterrupt
    for text in result.warnings:
        warn(text, RunWarning)
    if result.status == "interrupted" and not result.run_file:
        warn(
            "the run was interrupted, and the result has the estimates so far; to stop a loop over "
            "runs, interrupt it twice",
            RunWarning,
        )
    return result
