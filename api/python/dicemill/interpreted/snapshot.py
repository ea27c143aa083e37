"""Tells cheaply that a function has not changed since it was pickled, if it can be sure."""

import functools
import operator
import sys
from collections.abc import Callable, Iterable
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

# With more than this, pickling again is hardly slower.
MOST_OBJECTS = 256
MOST_ARRAY_BYTES = 1 << 16
UNCHANGING = frozenset(
    (type(None), bool, int, float, complex, str, bytes, range, CodeType, np.float64, np.ufunc)
)


class Unsure(Exception):
    pass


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
        self.is_whole = True
        try:
            self.add(function)
        except Unsure:
            self.is_whole = False

    def matches(self, other: "Snapshot") -> bool:
        return (
            self.is_whole
            and other.is_whole
            and len(self.objects) == len(other.objects)
            and all(map(operator.is_, self.objects, other.objects))
            and self.values == other.values
        )

    def is_users(self, module: Any) -> bool:
        return module == "__main__" or module not in sys.modules or self.is_own(module)

    def add(self, thing: Any) -> None:
        self.objects.append(thing)
        if len(self.objects) > MOST_OBJECTS:
            raise Unsure
        if type(thing) not in UNCHANGING and id(thing) not in self.seen:
            self.seen.add(id(thing))
            for part in self.parts_of(thing):
                self.add(part)
            self.values.append(len(self.objects))

    def parts_of(self, thing: Any) -> Iterable[Any]:
        kind = type(thing)
        if kind is FunctionType:
            return self.parts_of_function(thing)
        if kind in (list, tuple, set, frozenset):
            return thing  # type: ignore[no-any-return]
        if kind is dict:
            return (part for pair in thing.items() for part in pair)
        if kind is np.ndarray and thing.nbytes <= MOST_ARRAY_BYTES and not thing.dtype.hasobject:
            self.values.append((thing.shape, thing.dtype, thing.tobytes()))
            return ()
        if kind is functools.partial:
            return thing.func, thing.args, thing.keywords
        if kind is MethodType:
            return thing.__func__, thing.__self__
        if kind is BuiltinFunctionType:
            return (thing.__self__,)
        if isinstance(thing, type) and not self.is_users(thing.__module__):
            return ()
        if kind is ModuleType:
            if not self.is_users(thing.__name__):
                return ()
            return [value for name, value in vars(thing).items() if not name.startswith("__")]
        raise Unsure

    def parts_of_function(self, function: FunctionType) -> list[Any]:
        parts: list[Any] = [function.__code__, function.__defaults__, function.__kwdefaults__]
        try:
            parts += [cell.cell_contents for cell in function.__closure__ or ()]
        except ValueError:  # one has no value yet
            raise Unsure from None
        if self.is_users(function.__globals__.get("__name__")):
            names = names_in(function.__code__)
            parts += [function.__globals__[name] for name in names if name in function.__globals__]
            parts += vars(function).values()
        return parts
