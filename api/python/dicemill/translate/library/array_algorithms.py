"""NumPy's functions that are simplest to write in Python."""

import math
from typing import Any

import numpy as np

from ..operations.registry import stands_for
from .array_shapes import prefix, tabulate
from .builtin_functions import is_constant, is_mixed, is_whole, refuse
from .collections_in_python import count_leading, sort_in_place


def vector(a: Any) -> Any:
    if np.ndim(a) != 1:
        refuse("this NumPy function compiles only for arrays of one axis")
    return np.asarray(a)


@stands_for("numpy.arange")
def _arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    if stop is None:
        start, stop = 0, start
    if is_whole(start) and is_whole(stop) and is_whole(step):
        return np.asarray(
            tabulate(len(range(start, stop, step)), lambda i: start + i * step), dtype
        )
    if dtype is not None:
        refuse("it gives arange both floats and a dtype")
    count = max(math.ceil((stop - start) / step), 0)
    return tabulate(count, lambda i: start + i * (float(start) + step - start))


@stands_for("numpy.linspace")
def _linspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True) -> Any:
    step = (stop - start) / max(num - 1 if endpoint else num, 1)
    result = tabulate(num, lambda i: start + i * step)
    if endpoint and num > 1:
        result[-1] = stop
    return result


@stands_for("numpy.stack")
def _stack(arrays: Any, axis: int = 0) -> Any:
    return np.moveaxis(np.array(arrays), 0, axis)


@stands_for("numpy.hstack")
def _hstack(arrays: Any) -> Any:
    parts = [np.atleast_1d(each) for each in arrays]
    return np.concatenate(parts, axis=min(parts[0].ndim - 1, 1))


@stands_for("numpy.vstack")
def _vstack(arrays: Any) -> Any:
    return np.concatenate([a if np.ndim(a) > 1 else np.reshape(a, (1, -1)) for a in arrays])


@stands_for("numpy.column_stack")
def _column_stack(arrays: Any) -> Any:
    return np.concatenate([a if np.ndim(a) > 1 else np.reshape(a, (-1, 1)) for a in arrays], 1)


@stands_for("numpy.append")
def _append(arr: Any, values: Any) -> Any:
    return np.concatenate((np.ravel(np.atleast_1d(arr)), np.ravel(np.atleast_1d(values))))


@stands_for("numpy.insert")
def _insert(arr: Any, obj: int, values: Any) -> Any:
    a = vector(arr)
    if not -len(a) <= obj <= len(a):
        raise IndexError("index out of range for insert")
    return np.concatenate((a[:obj], np.atleast_1d(values).astype(a.dtype), a[obj:]))


@stands_for("numpy.flip")
def _flip(m: Any, axis: int | None = None) -> Any:
    rows = vector(m) if axis is None else np.moveaxis(m, axis, 0)
    return np.moveaxis(rows[::-1], 0, axis or 0)


@stands_for("numpy.fromiter")
def _fromiter(entries: Any, dtype: Any) -> Any:
    return np.array(list(entries), dtype)


@stands_for("numpy.isin")
def _isin(element: Any, test_elements: Any) -> Any:
    members = np.ravel(test_elements)
    return for_each(lambda x: np.any(members == x), element)


@stands_for("numpy.array_equal")
def _array_equal(a1: Any, a2: Any) -> bool:
    return np.shape(a1) == np.shape(a2) and bool(np.all(np.equal(a1, a2)))


@stands_for("ufunc.at")
def _at(function: Any, a: Any, indices: Any, b: Any) -> None:
    if isinstance(indices, tuple) or np.asarray(indices).dtype == np.bool_:
        refuse("`at` compiles only for one array of integers as the indices")
    places = vector(indices).copy()
    for place, value in zip(places, np.full(len(places), b), strict=True):
        vector(a)[place] = function(a[place], value)


@stands_for("numpy.roll")
def _roll(a: Any, shift: int, axis: int | None = None) -> Any:
    rows = vector(a) if axis is None else np.moveaxis(a, axis, 0)
    result = np.empty_like(rows)
    for i in range(len(rows)):
        result[(i + shift) % len(rows)] = rows[i]
    return np.moveaxis(result, 0, axis or 0)


@stands_for("numpy.diff")
def _diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None) -> Any:
    rows = np.moveaxis(a if prepend is None else np.append(prepend, vector(a)), axis, 0)
    for _ in range(n):
        rows = rows[1:] != rows[:-1] if rows.dtype == np.bool_ else rows[1:] - rows[:-1]
    return np.moveaxis(rows, 0, axis)


@stands_for("ufunc.accumulate")
def _accumulate(function: Any, a: Any, axis: int = 0) -> Any:
    result = np.array(a)
    if (function is np.add or function is np.multiply) and result.dtype != np.float64:
        result = result.astype(np.int64)
    rows = np.moveaxis(result, axis, 0)
    if len(rows) > 0:
        last = rows[0]
        for i in range(1, len(rows)):
            last = function(last, rows[i])
            if np.result_type(last, rows) != rows.dtype:
                refuse("this function accumulates only floats; convert the array first")
            rows[i] = last
    return result


@stands_for("ufunc.reduce")
def _reduce(function: Any, a: Any, axis: int = 0) -> Any:
    rows = np.moveaxis(_accumulate(function, a, axis), axis, 0)
    if function.identity is not None and len(rows) == 0:
        return np.full(rows.shape[1:], function.identity, rows.dtype)
    return rows[-1]


@stands_for("ufunc.outer")
def _outer_with(function: Any, a: Any, b: Any) -> Any:
    return function(vector(a)[:, None], vector(b))


@stands_for("numpy.cumsum", "array.cumsum")
def _cumsum(a: Any, axis: int | None = None) -> Any:
    return _accumulate(np.add, np.ravel(a) if axis is None else a, axis or 0)


@stands_for("numpy.cumprod", "array.cumprod")
def _cumprod(a: Any, axis: int | None = None) -> Any:
    return _accumulate(np.multiply, np.ravel(a) if axis is None else a, axis or 0)


@stands_for("numpy.var", "array.var")
def _var(a: Any, axis: int | None = None, *, ddof: int = 0) -> Any:
    a = np.asarray(a)
    count = a.size if axis is None else a.shape[axis]
    return np.sum((a - np.mean(a, axis, keepdims=True)) ** 2, axis) / max(count - ddof, 0)


@stands_for("numpy.std", "array.std")
def _std(a: Any, axis: int | None = None, *, ddof: int = 0) -> Any:
    return np.sqrt(_var(a, axis, ddof=ddof))


@stands_for("numpy.average")
def _average(a: Any, *, weights: Any = None) -> Any:
    if weights is None:
        return np.mean(a)
    return np.float64(float(np.dot(vector(a), vector(weights))) / float(np.sum(weights)))


@stands_for("numpy.ptp")
def _ptp(a: Any, axis: int | None = None) -> Any:
    return np.max(a, axis) - np.min(a, axis)


def _along(function: Any, a: Any, axis: int | None) -> Any:
    """Applies a function that makes a number of a vector."""
    if axis is None:
        return function(np.ravel(a))
    rows = np.moveaxis(a, axis, -1)
    if rows.ndim == 1:
        return function(rows)
    return tabulate(len(rows), lambda i: function(vector(rows[i])))


def _place_of_best(cells: Any, beats: Any) -> Any:
    at, best = 0, cells[0]
    for i in range(1, len(cells)):
        # The first NaN wins.
        if beats(cells[i], best) | ((cells[i] != cells[i]) & (best == best)):
            at, best = i, cells[i]
    return np.int64(at)


@stands_for("numpy.argmax", "array.argmax")
def _argmax(a: Any, axis: int | None = None) -> Any:
    return _along(lambda cells: _place_of_best(cells, np.greater), a, axis)


@stands_for("numpy.argmin", "array.argmin")
def _argmin(a: Any, axis: int | None = None) -> Any:
    return _along(lambda cells: _place_of_best(cells, np.less), a, axis)


@stands_for("numpy.flatnonzero")
def _flatnonzero(a: Any) -> Any:
    cells = np.ravel(a)
    places, count = np.empty(len(cells), np.int64), 0
    for i, cell in enumerate(cells):
        if cell:
            places[count] = i
            count += 1
    return prefix(places, count)


@stands_for("numpy.nonzero", "array.nonzero")
def _nonzero(a: Any) -> Any:
    places = _flatnonzero(a)
    result: Any = ()
    for length in np.shape(a)[:0:-1]:
        result, places = (places % length, *result), places // length
    return (places, *result)


def _precedes(a: Any, b: Any) -> Any:
    """NaN comes last."""
    return (a < b) | ((b != b) & (a == a))


@stands_for("array.sort")
def _sort_in_place(a: Any, axis: int = -1, kind: Any = None) -> None:
    if a.ndim == 1:
        sort_in_place(a, _precedes)
    else:
        for row in np.moveaxis(a, axis, -1):
            _sort_in_place(row)


@stands_for("numpy.sort")
def _sort(a: Any, axis: int = -1, kind: Any = None) -> Any:
    result = np.array(a)
    _sort_in_place(result, axis)
    return result


@stands_for("numpy.argsort", "array.argsort")
def _argsort(a: Any, kind: Any = None) -> Any:
    cells = vector(a)
    order = tabulate(len(cells), lambda i: i)
    sort_in_place(
        order,
        lambda i, j: _precedes(cells[i], cells[j]) | (~_precedes(cells[j], cells[i]) & (i < j)),
    )
    return order


@stands_for("numpy.quantile")
def _quantile(a: Any, q: Any, axis: int | None = None) -> Any:
    return _along(lambda cells: _quantile_of(np.sort(cells).astype(np.float64), q), a, axis)


def _quantile_of(cells: Any, q: Any) -> Any:
    if np.any(np.less(q, 0)) or np.any(np.greater(q, 1)):
        raise ValueError("quantiles must be in the range [0, 1]")
    place = np.multiply(q, len(cells) - 1)
    below = np.floor(place).astype(np.int64)
    low, high, share = cells[below], cells[np.minimum(below + 1, len(cells) - 1)], place - below
    # From the nearer end, as in NumPy: beside an infinity, that decides between it and NaN.
    found = np.where(share < 0.5, low + (high - low) * share, high - (high - low) * (1 - share))
    return np.where(cells[-1] != cells[-1], np.nan, found)


@stands_for("numpy.percentile")
def _percentile(a: Any, q: Any, axis: int | None = None) -> Any:
    return _quantile(a, np.divide(q, 100), axis)


@stands_for("numpy.median")
def _median(a: Any, axis: int | None = None) -> Any:
    return _along(lambda cells: _median_of(np.sort(cells)), a, axis)


def _median_of(cells: Any) -> Any:
    if len(cells) == 0 or cells[-1] != cells[-1]:
        return np.float64(np.nan)
    low, high = np.float64(cells[(len(cells) - 1) // 2]), cells[len(cells) // 2]
    return low if len(cells) % 2 else (low + high) / 2


@stands_for("function.vectorized")
def _vectorized(function: Any, x: Any, *more: Any) -> Any:
    def one(*given: Any) -> Any:
        result = function(*[v.item() if isinstance(v, np.generic) else v for v in given])
        if np.ndim(x) and is_mixed(result):
            refuse("np.vectorize gives all results the type of the first; return only floats")
        return result

    return for_each(one, x, *more)


def for_each(function: Any, x: Any, *more: Any) -> Any:
    """Applies a function of one number to a number, or to each element of an array."""
    if any([np.ndim(each) for each in more]):  # noqa: C419
        refuse("only the first argument of this function can be an array")
    if np.ndim(x) == 0:
        return np.asarray(function(x, *more))
    cells = np.ravel(x)
    return tabulate(len(cells), lambda i: function(cells[i], *more)).reshape(np.shape(x))


@stands_for("numpy.searchsorted", "array.searchsorted")
def _searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    cells = vector(a)
    if side == "left":
        return for_each(lambda x: count_leading(cells, lambda cell: _precedes(cell, x)), v)
    return for_each(lambda x: count_leading(cells, lambda cell: ~_precedes(x, cell)), v)


@stands_for("numpy.digitize")
def _digitize(x: Any, bins: Any, right: bool = False) -> Any:
    if bins[0] > bins[-1]:
        refuse("digitize compiles only for bins that are known to rise")
    return _searchsorted(bins, x, "left" if right else "right")


@stands_for("numpy.interp")
def _interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    knots, values = np.asarray(vector(xp), np.float64), np.asarray(vector(fp), np.float64)
    if len(knots) != len(values):
        raise ValueError("fp and xp are not of the same length")
    is_finite = is_constant(values) and np.all(np.isfinite(values))

    def at(point: Any) -> Any:
        j = max(min(count_leading(knots, lambda knot: knot <= point), len(knots) - 1), 1)
        slope = (values[j] - values[j - 1]) / (knots[j] - knots[j - 1])
        value = slope * (point - knots[j - 1]) + values[j - 1]
        if not is_finite:
            # As NumPy does, it tries from the other end.
            value = np.where(value != value, slope * (point - knots[j]) + values[j], value)
            is_level = (values[j] == values[j - 1]) & (point == point)
            value = np.where(is_level | (point == knots[j - 1]), values[j - 1], value)
        value = np.where(point >= knots[j], values[j], value)
        value = np.where(point < knots[0], values[0] if left is None else left, value)
        return np.where(point > knots[-1], values[-1] if right is None else right, value)

    return for_each(at, x)


@stands_for("numpy.trapezoid", "numpy.trapz", "scipy.integrate.trapezoid")
def _trapezoid(y: Any, x: Any = None, dx: Any = 1.0) -> Any:
    y = vector(y)
    return np.sum((dx if x is None else np.diff(x)) * (y[1:] + y[:-1]) / 2.0)


@stands_for("scipy.integrate.cumulative_trapezoid")
def _cumulative_trapezoid(y: Any, x: Any = None, dx: Any = 1.0, *, initial: Any = None) -> Any:
    y = vector(y)
    areas = np.cumsum((dx if x is None else np.diff(vector(x))) * (y[1:] + y[:-1]) / 2.0)
    if initial is not None and initial != 0:
        raise ValueError("`initial` must be None or 0")
    return areas if initial is None else np.append(0.0, areas)


@stands_for("numpy.polyval")
def _polyval(p: Any, x: Any) -> Any:
    x = np.asarray(x)
    result = np.zeros_like(x)
    for coefficient in np.asarray(p):
        result = result * x + coefficient
    return result


@stands_for("numpy.isclose")
def _isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    is_near = np.abs(np.subtract(a, b)) <= atol + rtol * np.abs(b)
    return is_near & np.isfinite(b) | np.equal(a, b)


@stands_for("numpy.allclose")
def _allclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> bool:
    return bool(np.all(_isclose(a, b, rtol, atol)))


@stands_for("numpy.select")
def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in zip(condlist[::-1], choicelist[::-1], strict=True):
        default = np.where(condition, choice, default)
    return default
