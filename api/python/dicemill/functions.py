"""Makes a job's model from a Python function: machine code if it can be, and else a program."""

import linecache
import sys
import traceback
import types
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from . import _core
from .errors import InputError
from .keywords import boolean_parameters
from .signature import Function, Signature

# Each reason for not compiling is told once.
_told: set[str] = set()


@dataclass
class ModelMaker:
    """The library calls this while it reads a job whose model is a function."""

    # Gets what the user should know, and whether it is why the function was not compiled.
    tell: Callable[[str, bool], None]
    # None if the job file names it.
    function: Function | None = None
    # The caller's own arrays, whose types and shapes the job does not keep.
    tables: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    keywords: Mapping[str, Any] = field(default_factory=dict)
    is_remote: bool = False
    # The job will have a run file.
    is_kept: bool = False
    # Of a function that runs as Python. Its job can run as long as this lasts.
    program: object = None

    def __call__(self, job: _core.Job, stated: _core.JobFunction) -> None:
        function = load_function(stated) if self.function is None else self.function
        signature = self._signature(job, stated)
        if self.keywords.get("vectorized") or not self._compile(job, function, signature):
            self._serve(job, function, signature)

    def _signature(self, job: _core.Job, stated: _core.JobFunction) -> Signature:
        kinds: dict[str, type] = dict.fromkeys(stated.integers, int)
        kinds |= dict.fromkeys(boolean_parameters(self.keywords), bool)
        return Signature(
            coordinates=()
            if stated.has_scalar_x
            else (job.dimensions,)
            if job.dimensions
            else None,
            inputs=job.inputs,
            parameters={
                name: kinds.get(name, float)(value) for name, value in job.parameters.items()
            },
            swept=frozenset(job.sweep),
            tables={**job.tables, **self.tables},
            histograms=job.histograms,
            outputs=tuple(job.outputs) if stated.names_outputs else (),
        )

    def _compile(self, job: _core.Job, function: Function, signature: Signature) -> bool:
        from .translate import Untranslatable, translate

        try:
            made = translate(function, signature)
        except Untranslatable as obstacle:
            place = f"{obstacle.file}:{obstacle.line}"
            text = f"{place}: {obstacle.reason}; so the function runs as Python, which is slower"
            if text not in _told:
                self.tell(text, True)
                _told.add(text)  # not if the user has made that an error
            return False
        job.use_source(made.source, made.outputs, made.tables, made.parameters)
        return True

    def _serve(self, job: _core.Job, function: Function, signature: Signature) -> None:
        from .interpreted import TRIAL_POINTS, prepare

        program = self.program = prepare(
            function,
            signature,
            job.example_points(TRIAL_POINTS),
            vectorized=bool(self.keywords.get("vectorized")),
            is_remote=self.is_remote,
            is_kept=self.is_kept,
            packages=self.keywords.get("packages") or (),
            files=self.keywords.get("files") or (),
            timeout=job.timeout,
        )
        if program.advice and not job.has_budget:
            self.tell(program.advice, False)
        job.use_server(
            program.command,
            program.files,
            program.needs,
            program.folder,
            program.outputs,
            program.default_samples,
        )


def load_function(stated: _core.JobFunction) -> Function:
    """Runs the file afresh, so that an edit counts. It can import the modules beside it."""
    file = stated.file.absolute()
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    # No module has this name, so the function travels by value and hides none of the user's.
    module = types.ModuleType("__dicemill_job__")
    module.__file__ = str(file)
    linecache.checkcache(str(file))
    sys.modules[module.__name__] = module  # for its dataclasses
    try:
        exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        frames = error.__traceback__ and error.__traceback__.tb_next
        details = "".join(traceback.format_exception(type(error), error, frames)).rstrip()
        raise InputError(
            f"{stated.place} names {stated.file}, which fails as it loads:\n{details}"
        ) from None
    finally:
        sys.modules.pop(module.__name__, None)

    function: Function | None = getattr(module, stated.name, None)
    if not callable(function):
        known = [name for name, each in vars(module).items() if callable(each) and name[0] != "_"]
        advice = _core.suggestion(stated.name, known) if known else "define it there"
        raise InputError(f"{stated.place}: {stated.file} has no function {stated.name!r}; {advice}")
    return function
