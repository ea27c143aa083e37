"""Everything that a translation takes from outside the function, recorded so that it can be redone.

A step reads a global, a closure's cell, an attribute or an item, or applies a pure function to what
earlier steps gave. A fact is something that the C relies on, such as an array's shape. If the
steps give the same facts for a later function, the same C serves it, with new parameters.
"""

import enum
import functools
import sys
import types
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .values import Known, Unsupported

Probe = Callable[[Any], Any]

NAMED_MODULES = (
    *("builtins", "math", "cmath", "numpy", "numpy.linalg", "scipy.special", "scipy.linalg"),
    *("operator", "itertools", "functools", "bisect", "heapq", "collections", "statistics"),
    *("copy", "dataclasses", "scipy.integrate", "dicemill.interpreted.server.tallies"),
)
NUMBERS = (int, float, complex, np.number, np.bool_)
CONSTANTS = (str, type(None), type(...), enum.Enum, frozenset, range, slice, np.dtype)
BY_IDENTITY = (type, types.ModuleType, types.BuiltinFunctionType, np.ufunc)
HARMLESS = ("__new__", "__init__", "__repr__", "__str__", "__format__", "__getnewargs__")
# A named tuple may be a vector, with operators of its own.
TUPLE_OPERATORS = ("__add__", "__mul__", "__rmul__", "__lt__", "__le__", "__gt__", "__ge__")


def name_of(thing: Any) -> str | None:
    """Such as "numpy.exp", for a function or class of a module that the translator knows."""
    name = getattr(thing, "__name__", None) if callable(thing) else None
    if isinstance(name, str):
        for module in NAMED_MODULES:
            if module in sys.modules and vars(sys.modules[module]).get(name) is thing:
                return f"{module}.{name}"
    return None


@functools.lru_cache(maxsize=256)
def require_plain(made: type) -> None:
    """A subclass of a list, say, is read as a list, and so may not redefine how that is read."""
    for base in {list, tuple, dict, int, float, str}.intersection(made.__mro__):
        allowed = (*HARMLESS, *(TUPLE_OPERATORS if base is tuple else ()))
        for name in dir(base):
            member = getattr(made, name, None)
            is_new = isinstance(member, types.FunctionType) and name not in allowed
            if is_new and member.__module__ not in ("enum", "collections"):
                raise Unsupported(f"it uses a {made.__name__}, which redefines {name}")


@dataclass(frozen=True)
class Failure:
    """What a step gives in place of a value if it raises."""

    error: type[Exception]
    text: str = field(compare=False)


def outline(value: Any) -> Any:
    """The fact that every step has: all but the numbers in a value."""
    if isinstance(value, range):
        return repr(value)  # all empty ranges are equal
    if isinstance(value, (*CONSTANTS, Failure)):
        return type(value), value
    if isinstance(value, NUMBERS):
        return type(value)
    if isinstance(value, np.ndarray):
        return type(value), value.shape, value.dtype
    if isinstance(value, (list, tuple)):
        return type(value), len(value)
    if isinstance(value, (dict, set)):
        return type(value), tuple(value), tuple(map(type, value))
    if isinstance(value, BY_IDENTITY) or name_of(value):
        return id(value), value
    if isinstance(value, types.FunctionType):
        code = value.__code__
        return code, code.co_filename, code.co_firstlineno, code.co_linetable
    return type(value)


def exactly(value: Any) -> Any:
    """A probe that tells any two values apart, also 0.0 from -0.0."""
    if isinstance(value, np.ndarray):
        return value.tobytes()
    return repr(value) if isinstance(value, (float, complex, np.inexact)) else value


@dataclass(frozen=True)
class Node:
    index: int


@dataclass
class Step:
    function: Callable[..., Any]
    # Each is a Node or a literal. The last ones have the `names`.
    arguments: tuple[Any, ...]
    names: tuple[str, ...] = ()
    facts: dict[Probe, Any] = field(default_factory=dict)

    def run(self, values: list[Any]) -> Any:
        given = [values[a.index] if type(a) is Node else a for a in self.arguments]
        split = len(given) - len(self.names)
        try:
            return self.function(
                *given[:split], **dict(zip(self.names, given[split:], strict=True))
            )
        except Exception as error:
            return Failure(type(error), str(error))


def _key(argument: Any) -> Hashable:
    return argument if type(argument) in (Node, str) else id(argument)


class Outside:
    def __init__(self, roots: list[Any]) -> None:
        self.roots = [Known(root, index) for index, root in enumerate(roots)]
        self.values = list(roots)
        self.steps = [Step(id, (), facts={outline: outline(root)}) for root in roots]
        self._nodes: dict[Hashable, int] = {}

    def step(
        self, function: Callable[..., Any], *arguments: Any, names: tuple[str, ...] = ()
    ) -> Known:
        """Calls `function`. An argument that is not a Known is a literal."""
        given = tuple(
            a if type(a) is not Known else a.value if a.node is None else Node(a.node)
            for a in arguments
        )
        step = Step(function, given, names)
        if not any(type(a) is Node for a in given):
            return Known(step.run(self.values))
        key = (id(function), names, *map(_key, given))
        if key not in self._nodes:
            self._nodes[key] = len(self.steps)
            self.values.append(step.run(self.values))
            step.facts[outline] = outline(self.values[-1])
            self.steps.append(step)
        found = Known(self.values[self._nodes[key]], self._nodes[key])
        require_plain(found.value.__class__)
        return found

    def hold(self, thing: Any) -> Known:
        """Makes a root of a class, say, so that what is read from it is recorded too."""
        if id(thing) not in self._nodes:
            self._nodes[id(thing)] = len(self.steps)
            self.values.append(thing)
            self.steps.append(Step(lambda: thing, ()))
        return Known(thing, self._nodes[id(thing)])

    def rely(self, known: Known, probe: Probe) -> Any:
        """Returns `probe(value)`, and holds the translation to it."""
        if known.node is None:
            return probe(known.value)
        facts = self.steps[known.node].facts
        if probe not in facts:
            facts[probe] = probe(known.value)
        return facts[probe]

    def pin(self, known: Known) -> Any:
        """Returns the value, which from now on is part of the C."""
        if known.node is not None and isinstance(known.value, tuple):
            self.rely(known, repr)
        elif isinstance(known.value, (*NUMBERS, np.ndarray)):
            self.rely(known, exactly)
        return known.value


def replay(steps: list[Step], roots: list[Any]) -> list[Any] | None:
    """What the steps give for other roots. None if a fact no longer holds."""
    values = list(roots)
    with np.errstate(all="ignore"):
        for index, step in enumerate(steps):
            if index >= len(roots):
                values.append(step.run(values))
            try:
                if any(probe(values[index]) != fact for probe, fact in step.facts.items()):
                    return None
            except Exception:
                return None
    return values
