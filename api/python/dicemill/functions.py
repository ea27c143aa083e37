"""Makes a job's model from a Python function: machine code if it can be, and else a program."""

import re
import reprlib
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from . import _core
from .errors import InputError
from .interpreted.server.names import c_name
from .keywords import boolean_parameters, table_of_input
from .loading import load_function
from .renaming import as_named
from .signature import Function, Signature, arguments_of

# Each reason for not compiling is told once.
_told: set[str] = set()
# Only one job file at a time can have its folder's modules imported.
_importing = threading.RLock()
# A translation is a file in the cache, named by its hash.
_COMPILER_REFUSAL = re.compile(r"(?:.*/[0-9a-f]{64}:\d+: |clang failed on the model:\n)(.+)")
_NO_ROOM = re.compile(r"(.*:\d+: this list or array has over \d+ entries)")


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
    # The parameters that the job cannot hold.
    constants: Mapping[str, Any] = field(default_factory=dict)
    # Of a function that runs as Python. Its job can run as long as this lasts.
    program: object = None
    _has_translated: bool = False
    # Why the translation is of no use, though it was made.
    _setback: str = ""

    def __call__(self, job: _core.Job, stated: _core.JobFunction) -> None:
        if self.function is not None:
            signature = self._signature(job, stated)
            self._mention_unused(self.function, signature)
            return self._make(job, self.function, signature)
        with _importing:
            self._make(job, load_function(stated), self._signature(job, stated))

    def gives_up_compiling(self, error: Exception) -> bool:
        """Whether only the translation is at fault. If so, the next job runs as Python."""
        if not self._has_translated or self._setback:
            return False
        if refusal := _COMPILER_REFUSAL.match(str(error)):
            self._setback = f"the C compiler refuses its translation ({refusal[1]})"
        elif (full := _NO_ROOM.match(str(error))) and not self.is_kept:
            # A run file would hold the compiled job by now.
            self._setback = f"compiled code has too little room for it ({full[1]})"
        return bool(self._setback)

    def _make(self, job: _core.Job, function: Function, signature: Signature) -> None:
        if self.keywords.get("vectorized") or not self._compile(job, function, signature):
            self._serve(job, function, signature)

    def _mention_unused(self, function: Function, signature: Signature) -> None:
        """A misspelt name would otherwise leave the function with its default, or a global."""
        arguments = arguments_of(function, signature)
        for name, value in signature.constants.items():
            if not any((each.name, each.kind) == (name, "constant") for each in arguments):
                raise InputError(
                    f"parameters.{name} is not a finite number ({reprlib.repr(value)}), and no "
                    "argument of the function takes it; add one of that name, or drop it"
                )
        derived = str(self.keywords.get("derived"))
        used = {*re.findall(r"\w+", derived), *(each.name for each in arguments)}
        for name in (*signature.inputs, *signature.parameters):
            if name not in used and f"`{name}`" not in derived:
                self.tell(f"the function has no argument {name!r}, so it does not get that", False)

    def _signature(self, job: _core.Job, stated: _core.JobFunction) -> Signature:
        inputs, integers = as_named(job.inputs), as_named(stated.integers)
        kinds: dict[str, type] = dict.fromkeys(integers, int)
        kinds |= dict.fromkeys(boolean_parameters(self.keywords), bool)
        tables = as_named({**job.tables, **self.tables})
        for name in inputs:
            tables.pop(table_of_input(name), None)
        as_array = (job.dimensions,) if job.dimensions else None
        return Signature(
            coordinates=() if stated.has_scalar_x else as_array,
            inputs=inputs,
            whole_inputs=frozenset(inputs.keys() & integers),
            parameters={
                name: kinds.get(name, float)(value)
                for name, value in as_named(job.parameters).items()
            },
            swept=frozenset(as_named(job.sweep)),
            constants=self.constants,
            tables=tables,
            histograms=as_named(job.histograms),
            outputs=tuple(as_named(job.outputs)) if stated.names_outputs else (),
        )

    def _compile(self, job: _core.Job, function: Function, signature: Signature) -> bool:
        from .translate import Untranslatable, start_of, translate

        try:
            if self._setback:
                raise Untranslatable(*start_of(function), self._setback)
            made = translate(function, signature)
        except Untranslatable as obstacle:
            place = f"{obstacle.file}:{obstacle.line}"
            text = f"{place}: {obstacle.reason}; so the function runs as Python, which is slower"
            if text not in _told:
                self.tell(text, True)
                _told.add(text)  # not if the user has made that an error
            return False
        job.use_source(made.source, [*map(c_name, made.outputs)], made.tables, made.parameters)
        self._has_translated = True
        return True

    def _serve(self, job: _core.Job, function: Function, signature: Signature) -> None:
        from .interpreted.program import TRIAL_POINTS, prepare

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
        if program.prints:
            self.tell("what the function prints is dropped; to see it, call it yourself", False)
        job.use_server(
            program.command,
            program.files,
            program.needs,
            program.folder,
            [*map(c_name, program.outputs)],
            program.default_samples,
        )
