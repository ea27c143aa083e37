"""Serves an Executor's tasks."""

import functools
import pickle
import struct
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from . import rebuild, report, stream
from .answers import pickled

# A task is its function, its arguments and their large arrays, each after its size. A negative size
# comes before the name of a file in the runtime, which holds that part.
SIZE = struct.Struct("<q")
# An answer is one of these, and a pickle.
RESULT, EXCEPTION = b"r", b"e"
KEPT_FUNCTIONS = 16


def call_for_each(function: Callable[..., Any], chunk: Iterable[tuple[Any, ...]]) -> list[Any]:
    return [function(*arguments) for arguments in chunk]


def missing_module(error: BaseException | None) -> str | None:
    """A library may have turned the failed import into an error of its own."""
    for _ in range(8):
        if error is None or isinstance(error, ModuleNotFoundError):
            return error and error.name  # type: ignore[return-value]
        error = error.__cause__ or error.__context__
    return None


def exception_answer(error: BaseException, is_trusted: bool) -> bytes:
    report.advise_on_files(error)
    try:
        whole = pickled(error, is_trusted)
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


def serve(runtime: Path, is_trusted: bool) -> None:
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
            return RESULT + pickled(function(*args, **kwargs), is_trusted)
        except BaseException as error:
            return exception_answer(error, is_trusted)

    stream.serve(b"tasks 1\n", answer_to)
