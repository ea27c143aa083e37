"""Tells cheaply whether a function has changed since it was pickled."""

import functools
import operator
import sys
from collections.abc import Callable
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

# Data is followed this deep, and no further than these many entries of a container or an array.
DEPTH = 3
MOST_ENTRIES = 64
MOST_ELEMENTS = 1024
SCALARS = frozenset((type(None), bool, int, float, complex, str, bytes))


@functools.lru_cache(1024)
def names_in(code: CodeType) -> tuple[str, ...]:
    inner = (names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return tuple({*code.co_names, *(name for names in inner for name in names)})


class Snapshot:
    """The objects that a function can reach, through code that travels by value."""

    def __init__(self, function: object, is_own: Callable[[str], bool]) -> None:
        # Compared by identity, and by equality.
        self.objects: list[object] = []
        self.values: list[object] = []
        self.is_own = is_own
        self.seen: set[int] = set()
        if isinstance(function, MethodType):  # each look-up makes a new one
            self.add(function.__self__, DEPTH)
            function = function.__func__
        self.add(function, DEPTH)

    def matches(self, other: "Snapshot") -> bool:
        return (
            len(self.objects) == len(other.objects)
            and all(map(operator.is_, self.objects, other.objects))
            and self.values == other.values
        )

    def is_users(self, module: Any) -> bool:
        return module == "__main__" or module not in sys.modules or self.is_own(module)

    def add(self, thing: Any, depth: int) -> None:
        self.objects.append(thing)
        if type(thing) in SCALARS or id(thing) in self.seen:
            return
        self.seen.add(id(thing))
        if isinstance(thing, FunctionType):
            self.add_function(thing)
        elif isinstance(thing, np.ndarray):
            self.values.append(thing.flat[:: thing.size // MOST_ELEMENTS + 1].tobytes())
        elif depth > 0:
            for part in self.parts_of(thing):
                self.add(part, depth - 1)

    def parts_of(self, thing: Any) -> list[Any]:
        if isinstance(thing, dict | list | tuple | set):
            self.values.append(len(thing))
            if len(thing) > MOST_ENTRIES:
                return []
            return [*thing, *thing.values()] if isinstance(thing, dict) else list(thing)
        if isinstance(thing, functools.partial):
            return [thing.func, *thing.args, *thing.keywords.values()]
        if isinstance(thing, MethodType):
            return [thing.__func__, thing.__self__]
        if isinstance(thing, ModuleType):
            return []
        if isinstance(thing, type):
            is_followed = self.is_users(thing.__module__)
            return [*vars(thing).values(), *thing.__bases__] if is_followed else []
        return [type(thing), *getattr(thing, "__dict__", {}).values()]

    def add_function(self, function: FunctionType) -> None:
        parts: list[Any] = [function.__code__, function.__defaults__, function.__kwdefaults__]
        for cell in function.__closure__ or ():
            try:
                parts.append(cell.cell_contents)
            except ValueError:  # it has no value yet
                parts.append(None)
        if self.is_users(function.__globals__.get("__name__")):
            names = names_in(function.__code__)
            parts += [function.__globals__[name] for name in names if name in function.__globals__]
            for module in [each for each in parts if isinstance(each, ModuleType)]:
                if self.is_users(module.__name__):
                    parts += [vars(module)[name] for name in names if name in vars(module)]
        for part in parts:
            self.add(part, DEPTH)
