"""The functions that compiled code can call, by names such as "numpy.sum" or "list.append"."""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

FUNCTIONS: dict[str, Callable[..., Any]] = {}
# Those that write C. They take the Machine and values. All others are translated like a user's.
NATIVE: set[Callable[..., Any]] = set()
# Those of them that read each element of their arguments at most once, and so take lazy arrays.
STREAMING: set[Callable[..., Any]] = set()


def stands_for(*names: str) -> Callable[[F], F]:
    """Marks Python code that is translated in place of a function that cannot be."""

    def register(function: F) -> F:
        FUNCTIONS.update(dict.fromkeys(names, function))
        return function

    return register


def native(*names: str, streams: bool = False) -> Callable[[Callable[..., Any]], Any]:
    def register(function: Callable[..., Any]) -> Any:
        NATIVE.add(function)
        if streams:
            STREAMING.add(function)
        return stands_for(*names)(function)

    return register
