"""Raises a function's exception again in the process that submitted it."""

import json
import linecache
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from .server import report

FRAME_WITHOUT_SOURCE = re.compile(
    r'^  File "(?P<file>.*)", line (?P<line>\d{1,9}), in .*\n(?!    )', re.M
)


class RemoteTraceback(Exception):
    """The cause of an exception that was raised in another process. Its text is the traceback."""

    def __init__(self, text: str) -> None:
        super().__init__(FRAME_WITHOUT_SOURCE.sub(with_source, text))


def with_source(frame: re.Match[str]) -> str:
    """The other process may not have had the file, or the notebook's cell."""
    if not frame["file"].endswith(".py") and frame["file"] not in linecache.cache:
        return frame[0]
    line = linecache.getline(frame["file"], int(frame["line"])).strip()
    return f"{frame[0]}    {line}\n" if line else frame[0]


def exception_types(base: type[Exception] = Exception) -> Iterator[type[Exception]]:
    yield base
    for kind in type.__subclasses__(base):
        yield from exception_types(kind)


def rebuilt(description: dict[str, Any]) -> Exception:
    """Of its own type or the nearest that this process has. Nothing is imported or unpickled."""
    known = {(kind.__module__, kind.__qualname__): kind for kind in exception_types()}
    arguments = description["args"]
    for module, name in description["types"]:
        with suppress(Exception):  # a type may need more than the description has
            kind = known[module, name]
            # Its own __init__ may take other arguments than those that it has stored.
            error = kind.__new__(kind, *arguments)
            error.args = tuple(arguments)
            for attribute, value in description["attributes"].items():
                setattr(error, attribute, value)
            if str(error) or not any(arguments):  # a UnicodeError's text needs its own __init__
                return error
    name = description["types"][0][1] if description["types"] else "BaseException"
    return RuntimeError(f"the function raised {name}({', '.join(map(repr, arguments))})")


def original_error(error: Exception) -> Exception:
    """The function's own exception, if that is what has ended a run. Otherwise `error` itself.

    It has the function's arguments as `point`, and the traceback as its cause.
    """
    text, mark, details = str(error).rpartition(report.MARK)
    try:
        description = json.JSONDecoder().raw_decode(details if mark else "")[0]
        original = rebuilt(description)
        point = description["point"]
        if isinstance(original, StopIteration):  # it would quietly end a loop of the caller's
            original = RuntimeError(f"the function raised {original!r}")
    except (ValueError, KeyError, TypeError):
        return error
    if point is not None:
        vars(original).setdefault("point", point)
        where = f"at the point {report.point_text(point)}"
        if original.args == (str(original),):
            original.args = (f"{original} ({where})",)
        elif not original.args:
            original.args = (where,)
    original.__cause__ = RemoteTraceback(text)
    return original
