"""Making arrays, and changing their shapes."""

from dataclasses import replace

import numpy as np

from ..core.machine import Machine
from ..core.memory import ZERO, Shape, allocate, copied, layout, read, settled, write
from ..core.scalars import constant, integer, is_number, kind_of, kind_of_dtype, number
from ..core.values import (
    NONE,
    Array,
    Kind,
    Known,
    Lazy,
    Number,
    Record,
    Unsupported,
    Value,
    is_none,
    tuple_of,
)
from ..operations.arithmetic import arithmetic, extreme
from ..operations.arrays import (
    as_array,
    assign,
    converted,
    elementwise,
    get_element,
    same_length,
    set_element,
    transposed,
)
from ..operations.containers import new_list
from ..operations.registry import native
from ..operations.sequences import ONE, items_of

Type = tuple[Kind, int]
FIRST, LAST = Known(0), Known(-1)


def in_memory(m: Machine, value: Value) -> Array:
    array: Array = settled(m, as_array(m, value))
    return array


def type_of(m: Machine, value: Value) -> Type:
    if is_number(value):
        return kind_of(m, value), getattr(value, "bits", 64)
    buffer = in_memory(m, value).buffer
    return buffer.kind, buffer.bits


def stated_type(m: Machine, dtype: Value, otherwise: Type) -> Type:
    return otherwise if is_none(dtype) else kind_of_dtype(np.dtype(constant(m, dtype, "a dtype")))


def stated_shape(m: Machine, shape: Value) -> Shape:
    lengths = []
    for each in [shape] if is_number(shape) else items_of(m, shape):
        length = integer(m, each)
        if length.low < 0:
            m.check(f"{length.code} < 0", "ValueError: negative dimensions are not allowed")
            length = replace(length, low=0, high=max(length.high, 1))
        lengths.append(length)
    return tuple(lengths)


def axis_of(m: Machine, axis: Value, count: int) -> int:
    found: int = constant(m, axis, "an axis")
    if not -count <= found < count:
        raise Unsupported(f"an array has no axis {found}")
    return found % count


def size_of(m: Machine, shape: Shape) -> Number:
    size = ONE
    for length in shape:
        size = arithmetic(m, "*", size, length)
    return size


def _filled(m: Machine, shape: Shape, made: Type, value: Value) -> Array:
    result = allocate(m, shape, *made)
    if value is not None:
        assign(m, result, shape, lambda index: index, value)
    return result


def _register_filled(name: str, value: Value) -> None:
    def new(m: Machine, shape: Value, dtype: Value = NONE) -> Array:
        return _filled(m, stated_shape(m, shape), stated_type(m, dtype, (Kind.FLOAT, 64)), value)

    def like(m: Machine, a: Value, dtype: Value = NONE) -> Value:
        return _full_like(m, a, value, dtype)

    native(f"numpy.{name}")(new)
    native(f"numpy.{name}_like")(like)


_register_filled("zeros", ZERO)
_register_filled("ones", ONE)
_register_filled("empty", None)


@native("numpy.full")
def _full(m: Machine, shape: Value, fill_value: Value, dtype: Value = NONE) -> Array:
    made = stated_type(m, dtype, type_of(m, fill_value))
    return _filled(m, stated_shape(m, shape), made, fill_value)


@native("numpy.full_like")
def _full_like(m: Machine, a: Value, fill_value: Value, dtype: Value = NONE) -> Value:
    made = stated_type(m, dtype, type_of(m, a))
    if made[0] == Kind.MIXED and fill_value not in (None, ZERO, ONE):
        raise Unsupported("it fills an array that holds integers on some paths only")
    if is_number(a):
        return converted(m, fill_value or ZERO, *made)
    return _filled(m, as_array(m, a).shape, made, fill_value)


@native("numpy.array", "numpy.copy", "array.copy", "array.astype", streams=True)
def _array(m: Machine, a: Value, dtype: Value = NONE) -> Value:
    if not is_none(dtype):
        made = stated_type(m, dtype, (Kind.FLOAT, 64))
        return settled(m, elementwise(m, lambda cell: converted(m, cell, *made), a))
    array = as_array(m, a)
    if not array.shape:
        return read(m, array, ())
    is_new = type(array) is Array and array is not a and array.buffer.is_writable
    return array if is_new else copied(m, array)


@native("numpy.asarray")
def _asarray(m: Machine, a: Value, dtype: Value = NONE) -> Value:
    is_kept = type(a) is Array and stated_type(m, dtype, type_of(m, a)) == type_of(m, a)
    return a if is_kept else _array(m, a, dtype)


@native("numpy.ascontiguousarray")
def _contiguous(m: Machine, a: Value, dtype: Value = NONE) -> Value:
    return (_asarray if type(a) is Array and _is_packed(a) else _array)(m, a, dtype)


@native("numpy.atleast_1d")
def _atleast_1d(m: Machine, a: Value) -> Value:
    return _asarray(m, tuple_of([a]) if is_number(a) else a)


@native("array.fill")
def _fill(m: Machine, a: Value, value: Value) -> Value:
    set_element(m, a, Known(...), value)
    return NONE


@native("array.tolist")
def _tolist(m: Machine, a: Value) -> Value:
    if is_number(a):
        return replace(number(m, a), numpy=False, bits=64)
    array = in_memory(m, a)
    if len(array.shape) > 1:
        return new_list(m, [_tolist(m, row) for row in items_of(m, array)])
    column = copied(m, array)
    column.buffer.numpy, column.buffer.bits = False, 64
    return m.new(Record("stored", (column,), "number"))


native("property.shape", "numpy.shape")(lambda m, a: tuple_of(as_array(m, a).shape))
native("property.ndim", "numpy.ndim")(lambda m, a: Known(len(as_array(m, a).shape)))
native("property.size", "numpy.size")(lambda m, a: size_of(m, as_array(m, a).shape))
native("property.real")(lambda m, a: a)


@native("property.imag")
def _imag(m: Machine, a: Value) -> Value:
    zero = _full_like(m, a, ZERO)
    return replace(zero, numpy=a.numpy) if type(a) is Number else zero


@native("property.dtype", "numpy.result_type")
def _dtype(m: Machine, *values: Value) -> Known:
    kind, bits = max(type_of(m, value) for value in values)
    return Known(
        np.dtype("bool" if kind == Kind.BOOL else f"int{bits}" if kind == Kind.INT else "float64")
    )


@native("property.T", "numpy.transpose", "array.transpose")
def _transpose(m: Machine, a: Value) -> Array:
    return transposed(in_memory(m, a))


@native("numpy.moveaxis")
def _moveaxis(m: Machine, a: Value, source: Value, destination: Value) -> Array:
    array = in_memory(m, a)
    order = list(range(len(array.shape)))
    order.insert(
        axis_of(m, destination, len(order)), order.pop(axis_of(m, source, len(array.shape)))
    )
    shape, strides = (tuple(each[i] for i in order) for each in (array.shape, array.strides))
    return Array(array.buffer, array.offset, shape, strides)  # type: ignore[arg-type]


@native("numpy.diagonal", "array.diagonal")
def _diagonal(m: Machine, a: Value) -> Array:
    array = in_memory(m, a)
    rows, columns = array.shape
    return replace(array, shape=(extreme(m, False, rows, columns),), strides=(sum(array.strides),))


def _is_packed(array: Array) -> bool:
    pairs = zip(array.shape, array.strides, layout(array.shape)[0], strict=True)
    is_fixed = all(length.constant is not None for length in array.shape[1:])
    return is_fixed and all(length.constant == 1 or a == b for length, a, b in pairs)


@native("numpy.reshape", "array.reshape")
def _reshape(m: Machine, a: Value, *shape: Value) -> Array:
    array = in_memory(m, a)
    given = [integer(m, each) for each in (shape if is_number(shape[0]) else items_of(m, shape[0]))]
    step = array.strides[0] if len(array.shape) == 1 else 1
    if len(array.shape) > 1 and not _is_packed(array):
        # NumPy gives a view in some of these cases, so neither may change from now on.
        source, array = array, copied(m, array)
        m.path.entangled |= {source.buffer, array.buffer}
    size, others = size_of(m, array.shape), size_of(m, tuple(n for n in given if n.constant != -1))
    lengths = tuple(arithmetic(m, "//", size, others) if n.constant == -1 else n for n in given)
    is_fixed = all(n.constant is not None for n in (*array.shape[1:], *lengths[1:]))
    if not is_fixed or min(n.low for n in lengths) < 0:
        raise Unsupported("it reshapes an array whose later axes differ between samples")
    same_length(m, size, size_of(m, lengths))
    return Array(array.buffer, array.offset, lengths, tuple(step * n for n in layout(lengths)[0]))


@native("property.flat")
def _flat(m: Machine, a: Value) -> Array:
    array = in_memory(m, a)
    flat: Array = array if len(array.shape) == 1 else _reshape(m, array, LAST)
    return flat


@native("numpy.ravel", "array.ravel")
def _ravel(m: Machine, a: Value) -> Value:
    return _flat(m, _contiguous(m, in_memory(m, a)))


native("array.flatten")(lambda m, a: copied(m, _ravel(m, a)))


@native("numpy.squeeze", "array.squeeze")
def _squeeze(m: Machine, a: Value) -> Value:
    if is_number(a):
        return a
    shape = as_array(m, a).shape
    if any(length.constant is None for length in shape):
        raise Unsupported("it squeezes an array whose length differs between samples")
    return get_element(
        m, a, tuple_of(ZERO if n.constant == 1 else Known(slice(None)) for n in shape)
    )


@native("numpy.concatenate")
def _concatenate(m: Machine, arrays: Value, axis: Value = FIRST) -> Array:
    parts = [in_memory(m, each) for each in items_of(m, arrays)]
    at = axis_of(m, axis, len(parts[0].shape))
    starts = [ZERO]
    for part in parts:
        starts.append(arithmetic(m, "+", starts[-1], part.shape[at]))
        for i, pair in enumerate(zip(part.shape, parts[0].shape, strict=True)):
            if i != at:
                same_length(m, *pair)
    shape = (*parts[0].shape[:at], starts[-1], *parts[0].shape[at + 1 :])
    result = allocate(m, shape, *max(type_of(m, part) for part in parts))
    for part, start in zip(parts, starts, strict=False):
        for index in m.each(part.shape):
            place = (*index[:at], arithmetic(m, "+", index[at], start), *index[at + 1 :])
            write(m, result, place, read(m, part, index).code)
    return result


@native(streams=True)
def tabulate(m: Machine, length: Value, function: Value) -> Value:
    """For the library: an array of `function(i)`."""
    return copied(
        m,
        Lazy(
            stated_shape(m, length),
            lambda index: replace(number(m, m.call(function, *index)), numpy=True),
        ),
    )


@native()
def prefix(m: Machine, a: Value, length: Value) -> Array:
    """For the library: the start of a new array, of a length that is known to fit."""
    array, count = in_memory(m, a), integer(m, length)
    count = replace(count, low=max(count.low, 0), high=min(count.high, array.shape[0].high))
    return replace(array, shape=(count,))
