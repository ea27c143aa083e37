"""Serves an Executor's tasks."""

import functools
import io
import pickle
import struct
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import cloudpickle

from . import rebuild, report, stream

# A task is the size of its function, the function, and its arguments. Each of the two is a pickle,
# or else FILE and the name of a file in the runtime.
SIZE = struct.Struct("<q")
FILE = b"@"
# An answer is one of these, and a pickle.
RESULT, EXCEPTION = b"r", b"e"
LARGEST_ANSWER = 128 << 20
KEPT_FUNCTIONS = 16
SIMPLE = frozenset((type(None), bool, int, float, complex, str, bytes))


def call_for_each(function: Callable[..., Any], chunk: Iterable[tuple[Any, ...]]) -> list[Any]:
    return [function(*arguments) for arguments in chunk]


class AnswerPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Names the submitter's own classes. A copy of one would overwrite the original's methods."""

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, type):
            for number, known in rebuild.classes.items():
                if known is thing:
                    return rebuild.known_class, (number,)
        return super().reducer_override(thing)


def pickled(thing: Any) -> bytes:
    if type(thing) in SIMPLE:
        data = pickle.dumps(thing)
    else:
        file = io.BytesIO()
        AnswerPickler(file).dump(thing)
        data = file.getvalue()
    if len(data) >= LARGEST_ANSWER:
        raise ValueError(
            f"the task's result takes {len(data) >> 20} MiB, and the limit is "
            f"{LARGEST_ANSWER >> 20} MiB; return less from each task"
        )
    return data


def missing_module(error: BaseException | None) -> str | None:
    """A library may have turned the failed import into an error of its own."""
    for _ in range(8):
        if error is None or isinstance(error, ModuleNotFoundError):
            return error and error.name  # type: ignore[return-value]
        error = error.__cause__ or error.__context__
    return None


def exception_answer(error: BaseException) -> bytes:
    try:
        whole = pickled(error)
    except Exception:  # it is made again from its description
        whole = b""
    parts = whole, report.describe(error), report.traceback_text(error), missing_module(error)
    return EXCEPTION + pickle.dumps(parts)


def serve(runtime: Path) -> None:
    def load(part: bytes) -> Any:
        if part.startswith(FILE):
            part = (runtime / part[1:].decode()).read_bytes()
        return rebuild.load(part)[0]

    load_function = functools.lru_cache(KEPT_FUNCTIONS)(load)

    def answer_to(task: bytes) -> bytes:
        try:
            split = SIZE.size + SIZE.unpack_from(task)[0]
            function = load_function(task[SIZE.size : split])
            args, kwargs = load(task[split:])
            return RESULT + pickled(function(*args, **kwargs))
        except BaseException as error:
            return exception_answer(error)

    stream.serve(b"tasks 1\n", answer_to)
