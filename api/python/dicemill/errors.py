"""What Dicemill raises and warns of."""

import os
import re
import sys
import warnings

from .interpreted.server.names import with_own_names

# The library's messages name the command's flags. Those inside a quoted command stay.
_FLAG = re.compile(
    r"`[^`]*`|--(rel-error|abs-error|samples|time-limit|method|device|reuse|run-file|local)\b"
)
# A function that runs as Python is a program that serves.
_SERVER = re.compile(r"(program \d+ \()?`\S+ -m dicemill\.interpreted\.server [\w-]+`(?(1)\))")
_OWN_RANDOM_NUMBERS = "the argument `rng` (in a vectorized function, give each draw a `size`)"
_EXAMPLE = re.compile(r"(?<=; write it like )\{.*\}")


def in_python_terms(message: str) -> str:
    """Rewords the first line of one of the library's messages, for a caller who gave keywords."""
    first, newline, rest = with_own_names(message).partition("\n")
    first = _FLAG.sub(lambda flag: f"`{flag[1].replace('-', '_')}`" if flag[1] else flag[0], first)
    first, is_function = _SERVER.subn("the function", first)
    if is_function:
        first = first.replace("its own seed (`seeds[i]`)", _OWN_RANDOM_NUMBERS)
    if not re.match(r".*?:\d+: ", first):  # not about a line of a file
        first = re.sub(r"(must be|not) a table\b", r"\1 a dict", first)
        first = first.replace("true or false", "True or False")
        first = _EXAMPLE.sub(lambda example: _as_dict(example[0]), first)
    return first + newline + rest


def _as_dict(table: str) -> str:
    text = re.sub(r"(\w+) = ", r'"\1": ', table).replace("{ ", "{").replace(" }", "}")
    return text.replace("true", "True")


class Error(RuntimeError):
    """A run has failed. The message names the cause and the next step."""

    @classmethod
    def from_core(cls, message: str) -> "Error":
        return cls(in_python_terms(message))


class InputError(Error, ValueError):
    """The job, its model or a file that it names cannot be used as it is."""


class RunWarning(UserWarning):
    """A result may mislead, or has missed its target. `Result.warnings` keeps these."""


class NotCompiledWarning(UserWarning):
    """A function runs as Python, which is far slower than machine code."""


def warn(message: str, category: type[Warning]) -> None:
    """Blames the line that called into this package."""
    package = os.path.dirname(__file__) + os.sep
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
