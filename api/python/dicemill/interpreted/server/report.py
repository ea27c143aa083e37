"""Describes an exception in plain data, from which the submitter raises it again."""

import json
import sys
import traceback
from contextlib import suppress
from typing import Any

from . import place

# Starts the last line of a failure's text. The rest of that line is JSON.
MARK = "\nexception: "
LONGEST_TEXT = 8000
FILES_ADVICE = (
    "A farm's worker has only the files that travel. Name yours in `files`, and open them by "
    "relative names; or name your package in `packages`, for the data beside its code."
)
PACKAGES_ADVICE = "A farm's worker has only the packages that travel. Name this one in `packages`."
WRAPPER_ADVICE = (
    "The function has only starred arguments, so it gets the coordinates one by one, and no `rng`. "
    "If it is a decorator's wrapper, put @functools.wraps on that, or name the arguments, as in "
    "`lambda x: f(x)`."
)


def shortened(text: str) -> str:
    half = LONGEST_TEXT // 2
    return text if len(text) <= LONGEST_TEXT else f"{text[:half]}\n...\n{text[-half:]}"


def add_note(error: BaseException, note: str) -> None:
    vars(error)["__notes__"] = [*getattr(error, "__notes__", ()), note]


def advise(error: BaseException, kinds: tuple[type[BaseException], ...], advice: str) -> None:
    """Adds a note to an error that the function may not have met on the user's machine."""
    if place.is_on_farm and isinstance(error, kinds):
        add_note(error, advice)


def advise_on_files(error: BaseException) -> None:
    advise(error, (FileNotFoundError, PermissionError), FILES_ADVICE)


def traceback_text(error: BaseException) -> str:
    """Without the server's own frames."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") == __package__:
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames)
    if sys.version_info < (3, 11):  # which prints no notes
        lines += [f"{note}\n" for note in getattr(error, "__notes__", ())]
    return shortened("".join(lines).rstrip())


def is_plain(value: object) -> bool:
    if type(value) is list:  # such as a command, or the notes
        words = all(type(each) is str for each in value)
        return words and sum(len(each) + 1 for each in value) <= LONGEST_TEXT // 8
    if type(value) is str:
        return len(value) <= LONGEST_TEXT // 8
    return value is None or type(value) in (bool, int, float)


def without_numpy(value: Any) -> Any:
    is_scalar = type(value).__module__ == "numpy" and getattr(value, "shape", None) == ()
    return value.item() if is_scalar else value


def describe(error: BaseException) -> dict[str, Any]:
    text = ""
    with suppress(Exception):
        text = str(error)
    arguments = tuple(map(without_numpy, error.args))
    has_plain_arguments = len(arguments) <= 8 and all(map(is_plain, arguments))
    attributes = [(name, without_numpy(value)) for name, value in vars(error).items()]
    attributes = [(name, value) for name, value in attributes if is_plain(value)]
    if isinstance(error, OSError) and isinstance(error.filename, str):
        attributes.append(("filename", error.filename))
    return {
        "types": [[kind.__module__, kind.__qualname__] for kind in type(error).__mro__[:-2]],
        "args": arguments if has_plain_arguments else [shortened(text)],
        "is_plain": has_plain_arguments,
        "attributes": dict(attributes[:8]),
    }


def failure_text(error: BaseException, point: dict[str, Any] | None) -> str:
    """With no point, it was raised while the function was loaded."""
    advise_on_files(error)
    advise(error, (ModuleNotFoundError,), PACKAGES_ADVICE)
    doing = "when it was loaded" if point is None else "for " + point_text(point)
    details = json.dumps({**describe(error), "point": point})
    text = f"the function raised an exception {doing}:\n{traceback_text(error)}{MARK}{details}"
    return text.encode(errors="backslashreplace").decode()


def point_text(point: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in point.items()) or "no arguments"
