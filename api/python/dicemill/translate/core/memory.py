"""Arrays in C: making, reading and writing them, and lists whose length only C knows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .machine import Machine, no_raising
from .scalars import (
    as_kind,
    common_numpy,
    is_number,
    kind_of,
    kind_of_dtype,
)
from .values import (
    EXACT,
    Array,
    Buffer,
    Kind,
    Known,
    Lazy,
    Number,
    Record,
    Restart,
    Unsupported,
    Value,
    c_literal,
    common_kind,
    is_form,
    whole,
)

ZERO = whole(0)
# A length that may exceed the first of these gets room for the second, and a check.
LONGEST_BOUNDED, UNBOUNDED_ROOM = 65_536, 16_384
# A constant array of no more elements than this may be written into the source.
LONGEST_LITERAL = 1024

Index = tuple[Number, ...]
Shape = tuple[Number, ...]


def room_for(length: Number) -> int:
    is_bounded = length.constant is not None or length.high <= LONGEST_BOUNDED
    return int(length.high) if is_bounded else UNBOUNDED_ROOM


def check_room(m: Machine, length: Number, room: int) -> None:
    if length.high > room:
        m.check(
            f"{length.code} > {room}",
            f"this list or array has over {room} entries, which is all that compiled code has "
            "room for when it cannot tell the length; keep running totals instead",
        )


def layout(shape: Shape) -> tuple[tuple[int, ...], int]:
    """The strides and the size of a new array."""
    rooms = [room_for(length) for length in shape]
    return tuple(math.prod(rooms[i + 1 :]) for i in range(len(rooms))), math.prod(rooms)


def allocate(m: Machine, shape: Shape, kind: Kind, bits: int = 64) -> Array:
    for length in shape:
        check_room(m, length, room_for(length))
    strides, size = layout(shape)
    return Array(m.buffer(kind, size, True, bits), ZERO, shape, strides)


def _address(array: Array, index: Sequence[Number]) -> tuple[str, int | None]:
    fixed, terms = 0, []
    for each, stride in zip((array.offset, *index), (1, *array.strides), strict=False):
        if each.constant is not None:
            fixed += each.constant * stride
        else:
            terms.append(each.code if stride == 1 else f"{each.code} * {stride}")
    if not terms:
        return str(fixed), fixed
    return " + ".join(terms + [str(fixed)] * (fixed != 0)), None


def offset_of(m: Machine, array: Array, index: Sequence[Number]) -> Number:
    code, fixed = _address(array, index)
    return m.compute(Kind.INT, code) if fixed is None else whole(fixed)


def read(m: Machine, array: Array | Lazy, index: Index) -> Number:
    if isinstance(array, Lazy):
        element: Number = no_raising(lambda: array.formula(index))
        return element
    buffer = array.buffer
    code = buffer.element.format(_address(array, index)[0])
    return m.compute(buffer.kind, code, buffer.low, buffer.high, buffer.numpy, bits=buffer.bits)


def write(m: Machine, array: Array, index: Index, code: str) -> None:
    m.emit(f"{array.buffer.element.format(_address(array, index)[0])} = {code};")


def before_writing(m: Machine, array: Array) -> None:
    buffer = array.buffer
    if buffer.sites:
        raise Restart(buffer.sites)
    if not buffer.is_writable:
        raise Unsupported("it changes an array that outlives the sample; change a copy instead")
    if buffer.kind == Kind.MIXED:
        raise Unsupported("it changes an array that holds integers on some paths only")
    if any(type(value) is Lazy for frame in m.path.frames[:-1] for value in frame):
        raise Unsupported("it changes an array in the middle of an expression of arrays")
    m.before_writing(buffer)


def copy_into(m: Machine, target: Array, source: Array | Lazy) -> None:
    for index in m.each(source.shape):
        write(m, target, index, read(m, source, index).code)


def copied(m: Machine, source: Array | Lazy) -> Array:
    """A new array. Its kind shows only once an element has been computed."""
    target = allocate(m, source.shape, Kind.FLOAT)
    for index in m.each(source.shape):
        element = read(m, source, index)
        write(m, target, index, element.code)
        set_kind(target.buffer, element.kind, element.bits)
    return target


def set_kind(buffer: Buffer, kind: Kind, bits: int) -> None:
    buffer.kind, buffer.bits = kind, bits
    buffer.low, buffer.high = kind.limits
    if bits < 64:
        buffer.low, buffer.high = -(2 ** (bits - 1)), 2 ** (bits - 1) - 1


def settled(m: Machine, value: Value) -> Value:
    """The value, in memory if it is a lazy array."""
    return copied(m, value) if type(value) is Lazy else value


def cell_bounds(array: Any) -> tuple[float, float] | None:
    """As `rough_bounds` gives for a number. None if no table can hold the array."""
    low, high = float(array.min()), float(array.max())
    if array.dtype.kind != "f":
        return (int(low), int(high)) if max(-low, high) < EXACT else None
    if not max(-low, high) <= 1e300:
        return None
    return 1e-300 if low >= 1e-300 else 0.0 if low >= 0 else -1e300, 1e300


def _constant_buffer(m: Machine, known: Known) -> Buffer:
    cells = known.value
    kind, bits = kind_of_dtype(cells.dtype)
    if type(cells) is not np.ndarray or cells.size == 0:
        raise Unsupported("it computes with an empty array, or with a subclass of ndarray")
    bounds = m.outside.rely(known, cell_bounds)
    is_short = cells.size <= LONGEST_LITERAL
    if bounds is not None and not (is_short and (known.node is None or kind != Kind.FLOAT)):
        name = f"captured_table_{len(m.tables)}"
        m.tables[name] = known
        element = ("" if kind == Kind.FLOAT else f"({kind.c_type})") + f"table(s, {name}, {{}})"
    elif is_short:
        name = m.name("c")
        literals = [
            c_literal(cell) if kind == Kind.FLOAT else whole(int(cell)).code
            for cell in m.outside.pin(known).flat
        ]
        m.definitions[name] = f"static const {kind.c_type} {name}[] = {{{', '.join(literals)}}};"
        element = name + "[{}]"
    else:
        raise Unsupported("it uses a large array with NaN, infinite or huge entries")
    low, high = bounds or kind.limits
    return Buffer(element, kind, cells.size, low, high, True, bits, False, known.sites)


def known_array(m: Machine, known: Known) -> Array:
    """A view of a real array, as a table or a constant."""
    key = (id(known.value), known.node)
    if key not in m.buffers_of_known:
        m.buffers_of_known[key] = _constant_buffer(m, known), known
    buffer = replace(m.buffers_of_known[key][0], sites=known.sites)
    buffer = m.buffers_of_known.setdefault((key, known.sites), (buffer, known))[0]
    shape = tuple(whole(length) for length in known.value.shape)
    return Array(buffer, ZERO, shape, layout(shape)[0])


def is_array(value: Value) -> bool:
    if type(value) is Known:
        return isinstance(value.value, np.ndarray)
    return type(value) in (Array, Lazy)


def tuple_parts(m: Machine, value: Value) -> tuple[Value, ...] | None:
    if type(value) is Known and isinstance(value.value, tuple):
        return tuple(m.outside.step(tuple.__getitem__, value, i) for i in range(len(value.value)))
    return value.parts if is_form(value, "tuple") else None


def tuple_class(value: Value) -> type | None:
    """That of a named tuple."""
    found = type(value.value) if type(value) is Known else value.detail
    return None if found is tuple else found


# A list whose entries are alike can be "stored". It is then a Record with a column for each number
# or array in an entry, and its detail is the entries' pattern.

MIXED_FORMS = "a list whose length or index varies must hold entries of one form"


def flattened(m: Machine, entry: Value) -> tuple[Any, list[Value]]:
    """An entry's pattern, and its numbers and arrays."""
    if is_number(entry):
        return "number", [entry]
    if is_array(entry):
        array = known_array(m, entry) if type(entry) is Known else entry
        if all(length.constant is not None for length in array.shape):
            return f"array {[length.constant for length in array.shape]}", [array]
    parts = tuple_parts(m, entry)
    if not parts:
        raise Unsupported(
            "a list whose length or index varies can hold only numbers, arrays and tuples"
        )
    inner = [flattened(m, part) for part in parts]
    pattern = (tuple_class(entry), *(each[0] for each in inner))
    return pattern, [leaf for each in inner for leaf in each[1]]


def entry_of(m: Machine, content: Record, at: Number) -> Value:
    columns = iter(content.parts)

    def part(pattern: Any) -> Value:
        if isinstance(pattern, tuple):
            return Record("tuple", tuple(map(part, pattern[1:])), pattern[0])
        column = next(columns)
        if pattern == "number":
            return read(m, column, (at,))
        row = copied(m, row_of(m, column, at))
        m.path.entangled |= {row.buffer}
        return row

    return part(content.detail)


def row_of(m: Machine, array: Array, at: Number) -> Array:
    return Array(array.buffer, offset_of(m, array, (at,)), array.shape[1:], array.strides[1:])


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
