"""Arrays in C: making, reading and writing them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .machine import Machine, no_raising
from .scalars import (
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
    Restart,
    Unsupported,
    Value,
    c_literal,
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
    if type(cells) is not np.ndarray:
        raise Unsupported("it computes with a subclass of ndarray")
    if cells.size == 0:
        return m.buffer(kind, 0, True, bits)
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


def row_of(m: Machine, array: Array, at: Number) -> Array:
    return Array(array.buffer, offset_of(m, array, (at,)), array.shape[1:], array.strides[1:])
