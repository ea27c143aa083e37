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

# A task is its function, its arguments and their large arrays, each after its size. A negative size
# comes before the name of a file in the runtime, which holds that part.
SIZE = struct.Struct("<q")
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


def parts_of(task: bytes) -> list[bytes | str]:
    parts: list[bytes | str] = []
    end = 0
    while end < len(task):
        (size,) = SIZE.unpack_from(task, end)
        start, end = end + SIZE.size, end + SIZE.size + abs(size)
        parts.append(task[start:end] if size >= 0 else task[start:end].decode())
    return parts


def serve(runtime: Path) -> None:
    def read(part: bytes | str) -> bytes:
        return (runtime / part).read_bytes() if isinstance(part, str) else part

    @functools.lru_cache(KEPT_FUNCTIONS)
    def load_function(part: bytes | str) -> Any:
        return rebuild.load(read(part))[0]

    def answer_to(task: bytes) -> bytes:
        try:
            first, arguments, *arrays = parts_of(task)
            function = load_function(first)
            buffers = [bytearray(read(array)) for array in arrays]
            args, kwargs = rebuild.load(read(arguments), buffers)[0]
            return RESULT + pickled(function(*args, **kwargs))
        except BaseException as error:
            return exception_answer(error)

    stream.serve(b"tasks 1\n", answer_to)
