"""Turns what a function returns into named numbers."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .names import name_of_key

Array = NDArray[np.float64]
REALS = frozenset((float, int, bool, np.float64, np.bool_))


def real_array(value: Any, what: str) -> Array:
    array = np.asarray(value)
    if array.dtype.kind == "c":
        raise TypeError(
            f"{what} is complex; return its real and imaginary parts as two outputs, or look for a "
            "power of a negative number"
        )
    if array.dtype.kind == "O" and any(each is None for each in array.flat):
        raise TypeError(f"{what} is None; let every path through the function return a number")
    if array.dtype.kind not in "biuf" and not all(
        hasattr(each, "__float__") and not isinstance(each, str | bytes) for each in array.flat
    ):
        raise TypeError(f"{what} is of the type {type(value).__name__}; return real numbers")
    numbers = array.astype(float)
    mask = getattr(value, "_mask", None) if isinstance(value, np.ndarray) else None
    return numbers if mask is None else np.where(mask, np.nan, numbers)


def rows_of(value: Any, what: str, count: int | None) -> tuple[Array, bool]:
    """A row for each output and a column for each point, and whether it is a single output."""
    if isinstance(value, tuple | list) and any(np.ndim(each) for each in value):
        return np.concatenate([rows_of(each, what, count)[0] for each in value]), False
    array = real_array(value, what)
    if count is None:
        return array.reshape(-1, 1), array.ndim == 0
    if array.shape[-1:] != (count,):
        raise ValueError(
            f"{what} has the shape {array.shape} for {count} points; a vectorized function gets "
            "and returns a column for each point, so sum over axis 0"
        )
    return array.reshape(-1, count), array.ndim == 1


def names_of(name: str, rows: Array, is_single: bool) -> list[str]:
    return [name] if is_single else [f"{name}[{i}]" for i in range(len(rows))]


def is_record(made: Any) -> bool:
    """Whether the fields of this class are outputs. One that converts itself is a number."""
    converts = hasattr(made, "__float__") or hasattr(made, "__array__")
    return (dataclasses.is_dataclass(made) or issubclass(made, SimpleNamespace)) and not converts


def entries_of(value: Any) -> Mapping[Any, Any] | None:
    """None if its parts have no names."""
    if isinstance(value, Mapping):
        return value
    if not is_record(type(value)):
        return None
    if isinstance(value, SimpleNamespace):
        return vars(value)
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def leaves_of(entries: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in entries.items():
        name, inner = prefix + name_of_key(key), entries_of(value)
        yield from [(name, value)] if inner is None else leaves_of(inner, f"{name}.")


class Outputs:
    """A job's outputs. Unless it has stated their names, they are those of the first result."""

    def __init__(self, names: Sequence[str], are_stated: bool, takes_x: bool) -> None:
        self.names = list(names)
        self.are_stated = are_stated
        self.takes_x = takes_x
        self.takes_number = self.names == ["value"] or (are_stated and len(names) == 1)
        self.takes_tuple = are_stated or self.names == [f"value[{i}]" for i in range(len(names))]

    def of_point(self, result: Any) -> Sequence[float]:
        """As `of_points`, but quick for the usual results."""
        kind = type(result)
        if kind in REALS and self.takes_number:
            return (float(result),)
        if kind is dict and list(result) == self.names:
            values = result.values()
        elif kind is tuple and self.takes_tuple and len(result) == len(self.names) > 0:
            values = result
        else:
            values = (None,)
        if self.names and REALS.issuperset(map(type, values)):
            return list(map(float, values))
        numbers: list[float] = self.of_points(result, None)[:, 0].tolist()
        return numbers

    def of_points(self, result: Any, count: int | None) -> Array:
        """A row for each output. `count` is None unless the function is vectorized."""
        found = self.named_rows(result, count)
        if not found:
            raise ValueError("the function's result is empty; return at least one number")
        if not self.names:
            self.names = list(found)
        if self.are_stated and entries_of(result) is None and len(found) == len(self.names):
            return np.array(list(found.values()))
        if found.keys() == set(self.names) or (self.are_stated and found.keys() > set(self.names)):
            return np.array([found[name] for name in self.names])
        raise ValueError(
            f"the function returned the outputs {listed(list(found))}, but "
            f"{'the job has' if self.are_stated else 'at first it gave'} {listed(self.names)}; "
            "return the same outputs at every point"
        )

    def named_rows(self, result: Any, count: int | None) -> dict[str, Array]:
        if (entries := entries_of(result)) is None:
            rows, is_single = rows_of(result, "the function's result", count)
            is_single |= self.takes_x and len(rows) == 1 and isinstance(result, np.ndarray)
            return dict(zip(names_of("value", rows, is_single), rows, strict=True))
        found: dict[str, Array] = {}
        for key, value in leaves_of(entries):
            rows, is_single = rows_of(value, f"the output {key!r}", count)
            for name, row in zip(names_of(key, rows, is_single), rows, strict=True):
                if found.setdefault(name, row) is not row:
                    raise ValueError(f"the function returns two outputs named {name!r}; rename one")
        return found


def listed(names: list[str]) -> str:
    return str(names) if len(names) <= 8 else f"[{names[0]!r}, ..., {names[-1]!r}] ({len(names)})"
