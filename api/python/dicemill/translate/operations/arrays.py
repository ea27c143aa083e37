"""NumPy's arrays: conversion, broadcasting and indexing."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..core.machine import Machine
from ..core.memory import (
    ZERO,
    Index,
    Shape,
    allocate,
    before_writing,
    copied,
    is_array,
    known_array,
    offset_of,
    read,
    settled,
    tuple_parts,
    write,
)
from ..core.scalars import as_float, constant, describe, integer, is_number, kind_of, number
from ..core.values import (
    Array,
    Buffer,
    Kind,
    Known,
    Lazy,
    Number,
    Unsupported,
    Value,
    is_form,
    is_none,
    whole,
)
from .arithmetic import arithmetic, extreme, is_true, narrowed, select, to_integer
from .folding import known, succeeded
from .registry import FUNCTIONS
from .sequences import ONE, checked_index, count_between, item_at, items_of, length_of, slice_parts

AnyArray = Array | Lazy


def converted(m: Machine, value: Value, kind: Kind, bits: int = 64) -> Number:
    """As an element of an array of that kind."""
    if kind == Kind.BOOL:
        return replace(is_true(m, value), numpy=True)
    if kind == Kind.INT:
        return replace(narrowed(m, to_integer(m, value), bits), numpy=True)
    return replace(as_float(m, value, True), kind=kind)


def as_array(m: Machine, value: Value) -> AnyArray:
    """A single number becomes an array with no axes."""
    if isinstance(value, (Array, Lazy)):
        return value
    if is_number(value):
        return Lazy((), lambda _: replace(number(m, value), numpy=True))
    if (data := known(m, value)) is not None:
        if not is_array(data):
            data = succeeded(m.outside.step(np.array, data))
        return known_array(m, data)
    content = m.content(value)
    if is_form(content, "list", "tuple"):
        return stacked(m, content.parts)
    if is_form(content, "stored") and str(content.detail).startswith(("number", "array")):
        return copied(m, content.parts[0])
    if is_form(content, "stored") and set(content.detail[1:]) == {"number"}:
        return copied(m, transposed(stacked(m, content.parts)))
    if not is_form(content, "range"):
        raise Unsupported(f"it uses {describe(m, value)} as an array")
    return copied(m, Lazy((length_of(m, value),), lambda index: item_at(m, value, index[0])))


def stacked(m: Machine, entries: Sequence[Value]) -> Array:
    rows = [settled(m, as_array(m, entry)) if not is_number(entry) else entry for entry in entries]
    if len({len(row.shape) if is_array(row) else 0 for row in rows}) != 1:
        raise Unsupported("the rows of an array differ in shape")
    kind = max(row.buffer.kind if is_array(row) else kind_of(m, row) for row in rows)
    shape = rows[0].shape if is_array(rows[0]) else ()
    sized = (row.buffer if is_array(row) else number(m, row) for row in rows)
    bits = max(each.bits for each in sized if each.kind == kind) if kind == Kind.INT else 64
    result = allocate(m, (whole(len(rows)), *shape), kind, bits)
    for i, row in enumerate(rows):
        for a, b in zip(shape, row.shape if shape else (), strict=True):
            same_length(m, a, b)
        for index in m.each(shape):
            cell = read(m, row, index) if shape else row
            write(m, result, (whole(i), *index), converted(m, cell, kind).code)
    return result


def same_length(m: Machine, a: Number, b: Number) -> Number:
    if a.low > b.high or b.low > a.high:
        raise Unsupported("the shapes of two arrays do not match")
    if a.code != b.code:
        m.check(f"{a.code} != {b.code}", "ValueError: the shapes of two arrays do not match")
    return a if a.high - a.low <= b.high - b.low else b


def common_shape(m: Machine, shapes: Sequence[Shape]) -> Shape:
    result = [ONE] * max(map(len, shapes))
    for shape in shapes:
        for axis, length in enumerate(shape, len(result) - len(shape)):
            if length.constant != 1:
                is_first = result[axis].constant == 1
                result[axis] = length if is_first else same_length(m, result[axis], length)
    return tuple(result)


def broadcast(m: Machine, value: Value, shape: Shape) -> Callable[[Index], Value]:
    """How to get the value's element for an index into `shape`."""
    if is_number(value):
        return lambda _: value
    array = as_array(m, value)
    repeats = [length.constant == 1 for length in array.shape]
    if sum(not r for r in repeats) < sum(length.constant != 1 for length in shape):
        array = settled(m, array)

    def element(index: Index) -> Number:
        own = ((ZERO,) * len(repeats) + index)[len(index) :]
        return read(m, array, tuple(ZERO if r else i for r, i in zip(repeats, own, strict=True)))

    return element


def elementwise(m: Machine, work: Callable[..., Value], *values: Value) -> Number | Lazy:
    """Applies `work` to numbers, with NumPy's meaning."""
    operands = [value if is_number(value) else as_array(m, value) for value in values]
    shape = common_shape(m, [() if is_number(each) else each.shape for each in operands])
    getters = [broadcast(m, each, shape) for each in operands]

    def formula(index: Index) -> Number:
        given = [get(index) for get in getters]
        if not shape:
            given = [replace(v, numpy=True) if type(v) is Number else v for v in given]
        return replace(number(m, work(*given)), numpy=True)

    return Lazy(shape, formula) if shape else formula(())


def slice_of(m: Machine, parts: Sequence[Value], length: Number) -> tuple[Number, int, Number]:
    """Its first index, its step, and its length."""
    step = 1 if is_none(parts[2]) else int(constant(m, parts[2], "the step of a slice"))
    if step == 0:
        raise Unsupported("the step of a slice is 0")
    least, most = (ZERO, length) if step > 0 else (whole(-1), arithmetic(m, "-", length, ONE))
    ends = [least, most] if step > 0 else [most, least]
    for i, part in enumerate(parts[:2]):
        if not is_none(part):
            at = integer(m, part)
            if at.low < 0:
                at = select(m, arithmetic(m, "<", at, ZERO), arithmetic(m, "+", at, length), at)
            ends[i] = extreme(m, False, extreme(m, True, at, least), most)
    count = count_between(m, ends[0], ends[1], step)
    return ends[0], step, replace(count, high=min(count.high, length.high))


def _is_ellipsis(key: Value) -> bool:
    return type(key) is Known and key.value is ...


def _view(m: Machine, array: Array, keys: Sequence[Value]) -> Array:
    spare = len(array.shape) - sum(not (is_none(key) or _is_ellipsis(key)) for key in keys)
    if spare < 0:
        raise Unsupported("an array has too many indices")
    starts: list[Number] = []
    axes: list[tuple[Number, int]] = []
    for key in keys:
        axis = len(starts)
        if is_none(key):
            axes.append((ONE, 0))
        elif _is_ellipsis(key):
            axes += list(zip(array.shape, array.strides, strict=True))[axis : axis + spare]
            starts += [ZERO] * spare
        elif (parts := slice_parts(m, key)) is not None:
            start, step, count = slice_of(m, parts, array.shape[axis])
            starts.append(start)
            axes.append((count, step * array.strides[axis]))
        elif kind_of(m, key) == Kind.BOOL:
            raise Unsupported("it indexes an array with one bool; convert that with int()")
        else:
            starts.append(checked_index(m, key, array.shape[axis], "array"))
    axes += list(zip(array.shape, array.strides, strict=True))[len(starts) :]
    shape, strides = tuple(axis[0] for axis in axes), tuple(axis[1] for axis in axes)
    return Array(array.buffer, offset_of(m, array, starts), shape, strides)


def transposed(array: Array) -> Array:
    return replace(array, shape=array.shape[::-1], strides=array.strides[::-1])


def _keys_of(m: Machine, key: Value) -> tuple[Value, ...]:
    parts = tuple_parts(m, key)
    ends = slice_parts(m, parts[1]) if parts and len(parts) == 2 else None
    if parts and ends and all(map(is_none, ends)) and _is_list_of_indices(m, parts[0]):
        return parts[:1]  # as in `a[mask, :]`
    return (key,) if parts is None else parts


def _is_list_of_indices(m: Machine, key: Value) -> bool:
    is_basic = is_number(key) or is_none(key) or _is_ellipsis(key)
    return not is_basic and slice_parts(m, key) is None


def _selection(
    m: Machine, array: Array, keys: Sequence[Value]
) -> tuple[Shape, Callable[[Index], Index]]:
    """For arrays as the first indices: the result's shape, and where each element comes from."""
    lists: list[Value] = []
    for key in keys:
        if not is_number(key) and not _is_list_of_indices(m, key):
            raise Unsupported("it mixes slices and arrays in one index")
        key = key if is_number(key) else settled(m, as_array(m, key))
        if is_number(key) or key.buffer.kind != Kind.BOOL:
            # An assignment to the array must not change its own indices.
            is_own = not is_number(key) and key.buffer is array.buffer
            lists.append(copied(m, key) if is_own else key)
            continue
        for a, b in zip(key.shape, array.shape[len(lists) :], strict=False):
            same_length(m, a, b)
        lists += items_of(m, m.call(FUNCTIONS["numpy.nonzero"], key))
    shape = common_shape(m, [() if is_number(each) else each.shape for each in lists])
    getters = [broadcast(m, each, shape) for each in lists]

    def source(index: Index) -> Index:
        pairs = zip(getters, array.shape[: len(getters)], strict=True)
        first = (checked_index(m, get(index[: len(shape)]), n, "array") for get, n in pairs)
        return (*first, *index[len(shape) :])

    return (*shape, *array.shape[len(lists) :]), source


def get_element(m: Machine, value: Value, key: Value) -> Value:
    array, keys = settled(m, as_array(m, value)), _keys_of(m, key)
    if (
        len(keys) == len(array.shape) == 2
        and slice_parts(m, keys[0])
        and _is_list_of_indices(m, keys[1])
        and len(as_array(m, keys[1]).shape) == 1
    ):
        return transposed(get_element(m, transposed(_view(m, array, keys[:1])), keys[1]))
    if any(_is_list_of_indices(m, each) for each in keys):
        shape, source = _selection(m, array, keys)
        return copied(m, Lazy(shape, lambda index: read(m, array, source(index))))
    view = _view(m, array, keys)
    return view if view.shape else read(m, view, ())


def assign(
    m: Machine, target: Array, shape: Shape, place: Callable[[Index], Index], value: Value
) -> None:
    """The target is new, or has passed `before_writing`."""
    if not is_number(value):
        value = settled(m, as_array(m, value))
        if value.buffer is target.buffer:
            value = copied(m, value)
        if len(value.shape) > len(shape):
            raise Unsupported("it assigns an array to a part with fewer axes")
        for a, b in zip(shape[::-1], value.shape[::-1], strict=False):
            if b.constant != 1:
                same_length(m, a, b)
    get, buffer = broadcast(m, value, shape), target.buffer
    for index in m.each(shape):
        write(m, target, place(index), converted(m, get(index), buffer.kind, buffer.bits).code)


def set_element(m: Machine, owner: Value, key: Value, value: Value) -> None:
    array, keys = as_array(m, owner), _keys_of(m, key)
    assert isinstance(array, Array)
    before_writing(m, array)
    if any(_is_list_of_indices(m, each) for each in keys):
        assign(m, array, *_selection(m, array, keys), value)
    else:
        view = _view(m, array, keys)
        assign(m, view, view.shape, lambda index: index, value)


def update(m: Machine, owner: Value, work: Callable[[Value, Value], Value], value: Value) -> None:
    """As `owner += value`."""
    array = as_array(m, owner)
    assert isinstance(array, Array)
    before_writing(m, array)
    if not is_number(value):
        value = settled(m, as_array(m, value))
        value = copied(m, value) if value.buffer is array.buffer else value
    result = as_array(m, elementwise(m, work, array, value))
    for a, b in zip(array.shape, result.shape, strict=True):
        same_length(m, a, b)
    for index in m.each(array.shape):
        cell = read(m, result, index)
        _require_fit(array.buffer, cell)
        write(m, array, index, narrowed(m, cell, array.buffer.bits).code)


def _require_fit(buffer: Buffer, cell: Number) -> None:
    if cell.kind > buffer.kind:
        raise Unsupported("NumPy cannot store this result in an array of integers or bools")
