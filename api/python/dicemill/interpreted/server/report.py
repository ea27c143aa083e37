"""Describes an exception in plain data, from which the submitter raises it again."""

import json
import traceback
from typing import Any

# Starts the last line of a failure's text. The rest of that line is JSON.
MARK = "\nexception: "
LONGEST_TEXT = 8000


def shortened(text: str) -> str:
    half = LONGEST_TEXT // 2
    return text if len(text) <= LONGEST_TEXT else f"{text[:half]}\n...\n{text[-half:]}"


def traceback_text(error: BaseException) -> str:
    """Without the server's own frames."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") == __package__:
        frames = frames.tb_next
    return shortened("".join(traceback.format_exception(type(error), error, frames)).rstrip())


def is_plain(value: object) -> bool:
    if type(value) is str:
        return len(value) <= LONGEST_TEXT // 8
    return value is None or type(value) in (bool, int, float)


def without_numpy(value: Any) -> Any:
    is_scalar = type(value).__module__ == "numpy" and getattr(value, "shape", None) == ()
    return value.item() if is_scalar else value


def describe(error: BaseException) -> dict[str, Any]:
    summary = traceback.format_exception_only(type(error), error)[-1].strip()
    arguments = tuple(map(without_numpy, error.args))
    has_plain_arguments = len(arguments) <= 8 and all(map(is_plain, arguments))
    attributes = [(name, without_numpy(value)) for name, value in vars(error).items()]
    attributes = [(name, value) for name, value in attributes if is_plain(value)]
    if isinstance(error, OSError) and isinstance(error.filename, str):
        attributes.append(("filename", error.filename))
    return {
        "types": [[kind.__module__, kind.__qualname__] for kind in type(error).__mro__[:-2]],
        "args": arguments if has_plain_arguments else [shortened(summary.partition(": ")[2])],
        "is_plain": has_plain_arguments,
        "attributes": dict(attributes[:8]),
    }


def failure_text(error: BaseException, point: dict[str, Any] | None) -> str:
    """With no point, it was raised while the function was loaded."""
    doing = "when it was loaded" if point is None else "for " + point_text(point)
    details = json.dumps({**describe(error), "point": point})
    text = f"the function raised an exception {doing}:\n{traceback_text(error)}{MARK}{details}"
    return text.encode(errors="backslashreplace").decode()


def point_text(point: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in point.items()) or "no arguments"
