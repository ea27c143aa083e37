"""Sums, products and extremes of arrays, along any axis."""

import math
from collections.abc import Callable
from dataclasses import replace

from ..core.c_code import Block
from ..core.machine import Machine
from ..core.memory import Index, Shape, copied, read
from ..core.scalars import as_float, constant, is_number
from ..core.values import (
    NONE,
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
from ..operations.arithmetic import arithmetic, is_true
from ..operations.arrays import as_array, elementwise, same_length
from ..operations.attributes import get_attribute
from ..operations.folding import refuse_pandas
from ..operations.registry import FUNCTIONS, native
from ..operations.sequences import ONE
from .array_shapes import axis_of, in_memory, size_of
from .ufuncs import maximum, minimum

NO = Known(False)


def _bounds(how: str, cell: Number, count: float) -> tuple[float, float]:
    """On the result so far."""
    if how in ("max", "min"):
        return cell.low, cell.high
    if how == "sum":
        slack = 1 if cell.kind <= Kind.INT else 2
        return min(cell.low, 0) * count * slack, max(cell.high, 0) * count * slack
    return (0 if cell.low >= 0 else -math.inf), (1 if 0 <= cell.low <= cell.high <= 1 else math.inf)


def _combine(m: Machine, how: str, total: Number, cell: Number) -> Number:
    if how in ("max", "min"):
        best: Number = (maximum if how == "max" else minimum)(m, total, cell)
        return best
    if cell.kind == Kind.BOOL and how in ("any", "all"):
        return arithmetic(m, "|" if how == "any" else "&", total, cell)
    return arithmetic(m, "+" if how == "sum" else "*", total, replace(cell, bits=64))


def accumulate(m: Machine, how: str, shape: Shape, element: Callable[[Index], Number]) -> Number:
    """Its kind, and so its first value, show only once an element has been computed."""
    if how in ("max", "min") and any(length.low == 0 for length in shape):
        m.check(f"{size_of(m, shape).code} == 0", f"ValueError: an empty array has no {how}imum")
    name, start = m.variable(Kind.FLOAT), Block(m.path.block)
    m.path.block.items.append(start)
    count, kind, bits, low, high = (
        math.prod(n.high for n in shape),
        Kind.FLOAT,
        64,
        math.inf,
        -math.inf,
    )
    for index in m.each(shape):
        cell = is_true(m, element(index)) if how in ("any", "all") else element(index)
        kind = max(cell.kind, Kind.INT) if how in ("sum", "prod") else cell.kind
        bits = cell.bits if how in ("max", "min") else 64
        least, most = _bounds(how, cell, max(count, 1))
        low, high = max(min(low, least), kind.limits[0]), min(max(high, most), kind.limits[1])
        # Before the first element, an extreme is outside the elements' bounds.
        wide = kind.limits if how != "sum" or low == high else (low, high)
        m.emit(f"{name} = {_combine(m, how, Number(name, kind, *wide, True), cell).code};")
    m.variables[name] = kind
    first = {"sum": "0", "prod": "1", "any": "0", "all": "1"}.get(how)
    ends = (
        ("-INFINITY", "INFINITY")
        if kind >= Kind.MIXED
        else [whole(int(e)).code for e in kind.limits]
    )
    start.items.append(f"{name} = {first or ends[how == 'min']};")
    if low > high or how in ("any", "all"):
        low, high = kind.limits
    return m.compute(kind, name, low, high, True, bits=bits)


def reduce(m: Machine, how: str, a: Value, axis: Value = NONE, keepdims: Value = NO) -> Value:
    array = as_array(m, a)
    count = len(array.shape)
    stated = range(count) if is_none(axis) else constant(m, axis, "an axis")
    axes = sorted(
        axis_of(m, Known(i), count) for i in ([stated] if isinstance(stated, int) else stated)
    )
    kept = [i for i in range(count) if i not in axes]

    def total(outer: Index) -> Number:
        def element(inner: Index) -> Number:
            places = dict(zip(kept + axes, outer + inner, strict=True))
            cell = read(m, array, tuple(places[i] for i in range(count)))
            return as_float(m, cell, True) if how == "mean" and cell.kind == Kind.INT else cell

        cell = accumulate(m, "sum" if how == "mean" else how, inner_shape, element)
        if how != "mean":
            return cell
        return arithmetic(m, "/", cell, size_of(m, inner_shape))

    inner_shape = tuple(array.shape[i] for i in axes)
    if constant(m, keepdims, "keepdims"):
        shape = tuple(ONE if i in axes else array.shape[i] for i in range(count))
        return copied(m, Lazy(shape, lambda index: total(tuple(index[i] for i in kept))))
    return copied(m, Lazy(tuple(array.shape[i] for i in kept), total)) if kept else total(())


def _register(how: str, *names: str) -> None:
    def work(
        m: Machine, a: Value, axis: Value = NONE, *, keepdims: Value = NO, initial: Value = None
    ) -> Value:
        if initial is not None:
            if not is_none(axis) or how not in ("max", "min"):
                raise Unsupported("`initial` compiles only for the extremes of a whole array")
            a = m.call(FUNCTIONS["numpy.append"], in_memory(m, a), initial)
        if is_form(m.content(a), "object") and keepdims is NO:
            return m.call(get_attribute(m, a, how), axis)
        return reduce(m, how, a, axis, keepdims)

    native(f"numpy.{how}", f"array.{how}", *names, streams=True)(work)


for _how in ("sum", "prod", "mean", "any", "all"):
    _register(_how)
_register("max", "numpy.amax")
_register("min", "numpy.amin")


@native("numpy.count_nonzero", streams=True)
def _count_nonzero(m: Machine, a: Value, axis: Value = NONE) -> Value:
    return reduce(m, "sum", elementwise(m, lambda cell: is_true(m, cell), a), axis)


@native("numpy.matmul")
def _matmul(m: Machine, a: Value, b: Value) -> Value:
    refuse_pandas(a, b)
    return _dot(m, a, b)


@native("numpy.dot", "array.dot")
def _dot(m: Machine, a: Value, b: Value) -> Value:
    if is_number(a) or is_number(b):
        return FUNCTIONS["numpy.multiply"](m, a, b)
    left, right = in_memory(m, a), in_memory(m, b)
    if (
        max(len(left.shape), len(right.shape)) > 2
        or left.buffer.kind == right.buffer.kind == Kind.BOOL
    ):
        raise Unsupported("it multiplies matrices of bools, or arrays of over two axes")
    inner, rows = same_length(m, left.shape[-1], right.shape[0]), len(left.shape) - 1

    def entry(index: Index) -> Number:
        def term(k: Index) -> Number:
            return arithmetic(
                m, "*", read(m, left, index[:rows] + k), read(m, right, k + index[rows:])
            )

        return accumulate(m, "sum", (inner,), term)

    shape = left.shape[:-1] + right.shape[1:]
    return copied(m, Lazy(shape, entry)) if shape else entry(())
