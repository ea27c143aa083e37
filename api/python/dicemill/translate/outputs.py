"""Names what the function returns, and stores it in the sample."""

import dataclasses
import math
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from ..interpreted.server.names import c_name, name_of_key, stem_of
from ..interpreted.server.outputs import is_record
from .core.machine import Machine
from .core.memory import is_array, layout, read, write
from .core.scalars import describe, is_number, real
from .core.values import (
    NONE,
    Array,
    Buffer,
    Choice,
    Kind,
    Known,
    Raised,
    Unsupported,
    Value,
    is_none,
    whole,
)
from .operations.arrays import as_array
from .operations.attributes import get_attribute, users_class
from .operations.choices import for_each_option
from .operations.containers import dict_entries, is_dict, sequence_type
from .operations.sequences import items_of

MOST_OUTPUTS = 4096


class OutputWriter:
    def __init__(self, m: Machine, takes_x: bool) -> None:
        self.m, self.takes_x = m, takes_x
        self.names = list(m.signature.outputs)

    def store(self, result: Value) -> Value:
        m, stated = self.m, self.m.signature.outputs
        m.push(_not_none(result))
        entries = _entries(m, result)
        groups: list[tuple[list[str], list[Value]]] = []
        for key, value in [("value", result)] if entries is None else _leaves(m, entries):
            if stem_of(key) != key:
                raise Unsupported(f"its output {key!r} is named as an element; return an array")
            parts = self._parts(value)
            count = sum(map(_size, parts))
            is_single = count == 1 and not sequence_type(m, value)
            is_single &= not is_array(value) or (self.takes_x and value is result)
            groups.append(([key] if is_single else [f"{key}[{i}]" for i in range(count)], parts))
        if stated and entries is None and len(groups[0][0]) == len(stated):
            groups = [(list(stated), groups[0][1])]
        found = [name for names, _ in groups for name in names]
        if len({*found}) < len(found):
            raise Unsupported("two of its outputs have one name")
        self.names = self.names or found
        is_right = {*found} >= {*stated} if stated else {*found} == {*self.names}
        if not is_right or not 0 < len(found) <= MOST_OUTPUTS:
            raise Unsupported("its outputs differ between paths, or from those of the job")
        for names, parts in groups:
            for part in parts:
                self._store_part(part, names[: _size(part)])
                names = names[_size(part) :]
        m.stack.pop()
        return NONE

    def _parts(self, value: Value) -> list[Value]:
        """Numbers and arrays, in order."""
        m = self.m
        if type(value) is Choice:
            value = for_each_option(m, _not_none, [value])
        if is_number(value):
            return [value]
        if sequence_type(m, value):
            return [part for entry in items_of(m, value) for part in self._parts(entry)]
        if not is_array(value):
            raise Unsupported(f"it returns {describe(m, value)}")
        array = as_array(m, value)
        if any(length.constant is None for length in array.shape):
            raise Unsupported("it returns an array whose length differs between samples")
        return [array]

    def _store_part(self, part: Value, names: list[str]) -> None:
        m = self.m
        if not is_array(part):
            if names[0] in self.names:
                m.emit(f"s->out.{c_name(names[0])} = {real(m, part).code};")
            return
        stem = stem_of(names[0])
        start = int(names[0][len(stem) + 1 : -1] or 0)
        strides = layout(part.shape)[0]
        if names == [f"{stem}[{start + i}]" for i in range(len(names))] and {*names} <= {
            *self.names
        }:
            buffer = Buffer(
                f"s->out.{c_name(stem)}[{{}}]", Kind.FLOAT, len(names), -math.inf, math.inf
            )
            target = Array(buffer, whole(start), part.shape, strides)
            for index in m.each(part.shape):
                write(m, target, index, read(m, part, index).code)
            return
        for i, name in enumerate(names):
            pairs = zip(strides, part.shape, strict=True)
            index = tuple(whole(i // stride % int(length.high)) for stride, length in pairs)
            self._store_part(read(m, part, index), [name])


def _entries(m: Machine, value: Value) -> dict[Any, Value] | None:
    """None if its parts have no names."""
    if is_dict(m, value):
        return dict_entries(m, value)
    made: Any = users_class(m, value)
    if made is None or not is_record(made):
        return None
    if not issubclass(made, SimpleNamespace):
        return {each.name: get_attribute(m, value, each.name) for each in dataclasses.fields(made)}
    if type(value) is Known:
        return dict_entries(m, m.outside.step(vars, value))
    return dict(zip(m.content(value).detail[1], m.content(value).parts, strict=True))


def _leaves(m: Machine, entries: dict[Any, Value], prefix: str = "") -> Iterator[tuple[str, Value]]:
    for key, value in entries.items():
        name, inner = prefix + name_of_key(key), _entries(m, value)
        yield from [(name, value)] if inner is None else _leaves(m, inner, f"{name}.")


def _not_none(value: Value) -> Value:
    if is_none(value):
        raise Raised("TypeError: the function returns None; return a number on every path")
    return value


def _size(part: Value) -> int:
    return math.prod(int(length.high) for length in part.shape) if is_array(part) else 1
