"""Lists whose length, or an index into which, only C knows.

A list whose entries are alike can be "stored". It is then a Record with a column for each number or
array in an entry, and its detail is the entries' pattern.
"""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .machine import Machine
from .memory import (
    ZERO,
    check_room,
    copied,
    copy_into,
    is_array,
    known_array,
    layout,
    read,
    room_for,
    row_of,
    tuple_class,
    tuple_parts,
    write,
)
from .scalars import as_kind, common_numpy, is_number, kind_of
from .values import (
    NONE,
    Array,
    Choice,
    Kind,
    Known,
    Number,
    Record,
    Ref,
    Restart,
    Unsupported,
    Value,
    common_kind,
    is_form,
    is_none,
    whole,
)

MIXED_FORMS = "a list whose length or index varies must hold entries of one form"


@dataclass(frozen=True)
class Name:
    """As a written site: a string or a member of an Enum that some stored list holds."""

    value: Any


@dataclass(frozen=True)
class MayBeNone:
    """As a written site: a place in the entries of stored lists that holds a number or None."""

    # For each tuple or object on the way there: its length, and the index into it.
    place: tuple[tuple[int, int], ...]


def _optional_number(m: Machine, entry: Value) -> list[Value] | None:
    """Whether it is a number, and that number. None if it may be something else."""
    options = entry.options if type(entry) is Choice else (entry,)
    numbers = [i for i, option in enumerate(options) if not is_none(option)]
    if not numbers:
        return [ZERO, ZERO]
    if len(numbers) > 1 or not is_number(options[numbers[0]]):
        return None
    if type(entry) is not Choice:
        return [whole(1), entry]
    return [m.compute(Kind.INT, f"{entry.index.code} == {numbers[0]}", 0, 1), options[numbers[0]]]


def is_name(value: Value) -> bool:
    if type(value) is Choice:
        return all(map(is_name, value.options))
    return type(value) is Known and isinstance(value.value, (str, enum.Enum))


def _names(m: Machine) -> list[Name]:
    """A name is stored as its place among these."""
    return sorted((site for site in m.written_sites if type(site) is Name), key=repr)


def _place_of_name(m: Machine, value: Value) -> Number:
    names = _names(m)
    given = [Name(each.value) for each in (value.options if type(value) is Choice else [value])]
    if not {*given} <= {*names}:
        raise Restart(frozenset(given))
    places = [names.index(name) for name in given]
    if type(value) is not Choice:
        return whole(places[0])
    code = "".join(f"{value.index.code} == {i} ? {place} : " for i, place in enumerate(places))
    return m.compute(Kind.INT, code + "0", min(places), max(places))


def flattened(
    m: Machine, entry: Value, place: tuple[tuple[int, int], ...] = ()
) -> tuple[Any, list[Value]]:
    """An entry's pattern, and its numbers and arrays."""
    may_be_none = MayBeNone(place) in m.written_sites
    if is_number(entry) and not may_be_none:
        return "number", [entry]
    if cells := _optional_number(m, entry):
        if not may_be_none:
            raise Restart(frozenset({MayBeNone(place)}))
        return "optional", cells
    if is_array(entry):
        array = known_array(m, entry) if type(entry) is Known else entry
        if all(length.constant is not None for length in array.shape):
            return f"array {[length.constant for length in array.shape]}", [array]
    if is_name(entry):
        return "name", [_place_of_name(m, entry)]
    content, parts = m.content(entry), tuple_parts(m, entry)
    if type(entry) is Ref and is_form(content, "object", "dict", "list"):
        # The list holds a copy, so neither may change from now on.
        m.path.entangled |= {entry.id}
        parts = content.parts
    if not parts:
        raise Unsupported(
            "a list whose length or index varies can hold only numbers, strings and arrays, and "
            "tuples or objects of those"
        )
    inner = [flattened(m, part, (*place, (len(parts), i))) for i, part in enumerate(parts)]
    form = (content.form, content.detail) if type(entry) is Ref else ("tuple", tuple_class(entry))
    pattern = (form, *(each[0] for each in inner))
    return pattern, [leaf for each in inner for leaf in each[1]]


def entry_of(m: Machine, content: Record, at: Number) -> Value:
    columns = iter(content.parts)

    def part(pattern: Any) -> Value:
        if isinstance(pattern, tuple):
            record = Record(pattern[0][0], tuple(map(part, pattern[1:])), pattern[0][1])
            if record.form == "tuple":
                return record
            ref = m.new(record)
            m.path.entangled |= {ref.id}
            return ref
        column = next(columns)
        if pattern == "optional":
            index = Number(read(m, column, (at,)).code, Kind.INT, 0, 1)
            return Choice(index, (NONE, read(m, next(columns), (at,))))
        if pattern == "name":
            options = tuple(Known(name.value) for name in _names(m))
            if len(options) == 1:
                return options[0]
            place = read(m, column, (at,))
            return Choice(Number(place.code, Kind.INT, 0, len(options) - 1), options)
        if pattern == "number":
            return read(m, column, (at,))
        row = copied(m, row_of(m, column, at))
        m.path.entangled |= {row.buffer}
        return row

    return part(content.detail)


def _put(m: Machine, column: Array, at: Number, cell: Value) -> None:
    if type(cell) is Array:
        copy_into(m, row_of(m, column, at), cell)
        # Python's list would show later changes to it.
        m.path.entangled |= {cell.buffer}
    else:
        write(m, column, (at,), as_kind(m, cell, column.buffer.kind).code)


def _traits(m: Machine, cell: Value) -> tuple[Kind, bool | None]:
    if type(cell) is Array:
        return cell.buffer.kind, cell.buffer.numpy
    return kind_of(m, cell), cell.numpy if type(cell) is Number else isinstance(
        cell.value, np.generic
    )


def _column(m: Machine, cells: Sequence[Value], length: Number) -> Array:
    """A new one that could hold these."""
    kinds, flags = zip(*(_traits(m, cell) for cell in cells), strict=True)
    shape = (length, *getattr(cells[0], "shape", ()))
    strides, size = layout(shape)
    return Array(m.buffer(common_kind(*kinds), size, common_numpy(*flags)), ZERO, shape, strides)


def stored(m: Machine, content: Record, like: Record | None = None) -> Record:
    """The same list in memory. An empty one needs another to be `like`."""
    if content.form == "stored":
        return content
    if not content.parts:
        assert like is not None
        empty = (_column(m, [replace(c, shape=c.shape[1:])], ZERO) for c in like.parts)
        return Record("stored", tuple(empty), like.detail)
    is_repeat = all(entry is content.parts[0] for entry in content.parts)
    rows = [flattened(m, entry) for entry in content.parts[: 1 if is_repeat else None]]
    if any(pattern != rows[0][0] for pattern, _ in rows):
        raise Unsupported(MIXED_FORMS)
    length, columns = whole(len(content.parts)), []
    for cells in zip(*(leaves for _, leaves in rows), strict=True):
        columns.append(_column(m, cells, length))
        indices = m.each((length,)) if is_repeat else ((whole(i),) for i in range(len(cells)))
        for i, index in enumerate(indices):
            _put(m, columns[-1], index[0], cells[0 if is_repeat else i])
    return Record("stored", tuple(columns), rows[0][0])


def with_length(content: Record, length: Number) -> Record:
    return replace(
        content, parts=tuple(replace(c, shape=(length, *c.shape[1:])) for c in content.parts)
    )


def with_entry(m: Machine, content: Record, at: Number, entry: Value, length: Number) -> Record:
    """Writes an entry of a stored list, which then has this length."""
    pattern, cells = flattened(m, entry)
    if pattern != content.detail:
        raise Unsupported(MIXED_FORMS)
    if length is not content.parts[0].shape[0]:
        check_room(m, length, room_for(length))
    columns = []
    for column, cell in zip(content.parts, cells, strict=True):
        wider = _column(m, [replace(column, shape=column.shape[1:]), cell], column.shape[0])
        if _traits(m, wider) != _traits(m, column):
            wider.buffer.size = column.buffer.size
            copy_into(m, wider, column)
            column = wider
        column.buffer.size = max(column.buffer.size, room_for(length) * column.strides[0])
        _put(m, column, at, cell)
        columns.append(column)
    return with_length(Record("stored", tuple(columns), pattern), length)
