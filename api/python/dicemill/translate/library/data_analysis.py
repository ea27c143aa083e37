"""NumPy's functions that count, fit and smooth data, and SciPy's interpolants."""

from typing import Any

import numpy as np

from ..operations.registry import stands_for
from .array_algorithms import for_each, vector
from .array_shapes import tabulate
from .builtin_functions import is_whole, missing, refuse
from .collections_in_python import count_leading


@stands_for("numpy.unique")
def _unique(ar: Any, *, return_counts: bool = False) -> Any:
    cells = np.sort(np.ravel(ar))
    is_first = np.ones(len(cells), np.bool_).copy()
    is_first[1:] = (cells[1:] != cells[:-1]) & (cells[:-1] == cells[:-1])
    starts = np.flatnonzero(is_first)
    if return_counts:
        return cells[starts], np.diff(np.append(starts, len(cells)))
    return cells[starts]


@stands_for("numpy.bincount")
def _bincount(x: Any, weights: Any = None, minlength: int = 0) -> Any:
    cells = vector(x)
    if np.any(cells < 0) or (weights is not None and len(weights) != len(cells)):
        raise ValueError("bincount takes no negative numbers, and as many weights as numbers")
    length = max(np.max(cells, initial=-1) + 1, minlength)
    counts = np.zeros(length, np.int64 if weights is None else np.float64)
    for i, cell in enumerate(cells):
        counts[cell] += 1 if weights is None else weights[i]
    return counts


@stands_for("numpy.histogram")
def _histogram(a: Any, bins: Any = 10, range: Any = None) -> Any:
    cells = np.ravel(a)
    if np.ndim(bins):
        edges = vector(bins)
    else:
        if range is None:
            range = (np.min(cells), np.max(cells)) if len(cells) else (0.0, 1.0)
        low, high = range
        if not -np.inf < low <= high < np.inf:
            raise ValueError("the histogram's range must be finite, and must not fall")
        margin = 0.5 * (low == high)
        edges = np.linspace(low - margin, high + margin, bins + 1)
    counts = np.zeros(len(edges) - 1, np.int64)
    for cell in cells:
        if edges[0] <= cell <= edges[-1]:
            counts[np.searchsorted(edges[1:-1], cell, "right")] += 1
    return counts, edges


@stands_for("numpy.cov")
def _cov(m: Any, y: Any = None, *, rowvar: bool = True, ddof: int = 1) -> Any:
    if y is None and np.ndim(m) == 1:
        return np.var(m, ddof=ddof)
    rows = np.asarray(m, np.float64) if y is None else np.array([vector(m), vector(y)], np.float64)
    if y is None and not rowvar:
        rows = rows.T
    offsets = rows - rows.mean(1, keepdims=True)
    return offsets @ offsets.T / max(rows.shape[1] - ddof, 0)


@stands_for("numpy.corrcoef")
def _corrcoef(x: Any, y: Any = None, rowvar: bool = True) -> Any:
    matrix = _cov(x, y, rowvar=rowvar)
    spreads = np.sqrt(np.diag(matrix))
    return np.clip(matrix / spreads[:, None] / spreads, -1, 1)


@stands_for("numpy.polyfit")
def _polyfit(x: Any, y: Any, deg: int) -> Any:
    return _least_squares(np.float_power(vector(x), np.arange(deg, -1, -1)[:, None]), y)


@stands_for("numpy.linalg.lstsq")
def _lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    if rcond is not None or np.shape(a)[0] < np.shape(a)[1]:
        refuse("lstsq compiles only with no rcond, and with no more unknowns than equations")
    rest = missing("of the results of lstsq, only the first compiles")
    return _least_squares(np.transpose(a), b), rest, rest, rest


def _least_squares(terms: Any, y: Any) -> Any:
    """The modified Gram-Schmidt method, with the data as a last row."""
    count = len(terms)
    rows, upper = np.empty((count + 1, len(y))), np.zeros((count, count + 1))
    rows[:count], rows[count] = terms, vector(y)
    for k in range(count):
        upper[k, k] = np.linalg.norm(rows[k])
        if not upper[k, k] > 1e-11 * np.linalg.norm(terms[k]):
            raise np.linalg.LinAlgError("the data do not determine all of the fit's terms")
        rows[k] /= upper[k, k]
        for j in range(k + 1, count + 1):
            upper[k, j] = rows[k] @ rows[j]
            rows[j] -= upper[k, j] * rows[k]
    return np.linalg.solve(upper[:, :count], upper[:, count])


@stands_for("numpy.convolve")
def _convolve(a: Any, v: Any, mode: str = "full") -> Any:
    first, second = vector(a), vector(v)
    full = np.zeros(len(first) + len(second) - 1, np.result_type(first, second))
    for i in range(len(second)):
        full[i : i + len(first)] += second[i] * first
    spare = min(len(first), len(second)) - 1
    start, cut = {"full": (0, 0), "same": (spare // 2, spare), "valid": (spare, 2 * spare)}[mode]
    return full[start : start + len(full) - cut]


@stands_for("numpy.gradient")
def _gradient(f: Any, spacing: Any = 1.0) -> Any:
    cells = np.asarray(vector(f), np.float64)
    steps = np.diff(spacing) if np.ndim(spacing) else np.full(len(cells) - 1, spacing)
    slopes = np.diff(cells) / steps
    inner = (slopes[:-1] * steps[1:] + slopes[1:] * steps[:-1]) / (steps[:-1] + steps[1:])
    return np.concatenate(([slopes[0]], inner, [slopes[-1]]))


@stands_for("numpy.nansum")
def _nansum(a: Any, axis: int | None = None) -> Any:
    return np.sum(np.where(np.isnan(a), 0, a), axis)


@stands_for("numpy.nanmean")
def _nanmean(a: Any, axis: int | None = None) -> Any:
    return _nansum(a, axis) / np.sum(~np.isnan(a), axis)


@stands_for("numpy.nanmax")
def _nanmax(a: Any) -> Any:
    return np.fmax.reduce(np.ravel(a))


@stands_for("numpy.nanmin")
def _nanmin(a: Any) -> Any:
    return np.fmin.reduce(np.ravel(a))


@stands_for("numpy.partition")
def _partition(a: Any, kth: int) -> Any:
    """NumPy leaves open the order on either side."""
    if not -len(vector(a)) <= kth < len(a):
        raise ValueError("kth is out of bounds")
    return np.sort(a)


@stands_for("numpy.tile")
def _tile(a: Any, reps: Any) -> Any:
    cells = vector(np.atleast_1d(a))
    if np.ndim(reps) == 0:
        return tabulate(reps * len(cells), lambda i: cells[i % len(cells)])
    if len(reps) != 2:
        refuse("tile compiles only for results of one or two axes")
    return np.full((reps[0], reps[1] * len(cells)), _tile(cells, reps[1]))


@stands_for("numpy.repeat", "array.repeat")
def _repeat(a: Any, repeats: int) -> Any:
    if np.ndim(repeats):
        refuse("repeat compiles only with one count for all elements")
    cells = np.ravel(np.atleast_1d(a))
    return tabulate(repeats * len(cells), lambda i: cells[i // repeats])


@stands_for("numpy.delete")
def _delete(arr: Any, obj: int, axis: int | None = None) -> Any:
    if not is_whole(obj) or axis:
        refuse("delete compiles only for one place on the first axis")
    rows = np.ravel(arr) if axis is None else np.asarray(arr)
    at = range(len(rows))[obj]
    return rows[tabulate(len(rows) - 1, lambda i: i + int(i >= at))]


@stands_for("numpy.meshgrid")
def _meshgrid(x: Any, y: Any, *, indexing: str = "xy") -> Any:
    shape = (len(vector(x)), len(vector(y)))
    first, second = np.full(shape, vector(x)[:, None]), np.full(shape, vector(y))
    return (first.T, second.T) if indexing == "xy" else (first, second)


def _register_triangle(name: str, keeps: Any) -> None:
    @stands_for(f"numpy.{name}")
    def triangle(m: Any, k: int = 0) -> Any:
        rows, columns = np.shape(m)
        is_kept = keeps(np.arange(columns) - np.arange(rows)[:, None], k)
        return np.where(is_kept, m, np.zeros_like(m))


_register_triangle("triu", np.greater_equal)
_register_triangle("tril", np.less_equal)


def _piece(knots: Any, x: Any) -> int:
    """The first and the last go on for ever."""
    return count_leading(knots[1:-1], lambda knot: knot <= x)


def on_line(line: Any, x: Any) -> Any:
    """Calls an `interp1d`."""
    if line._kind != "linear" or np.ndim(line.y) != 1:
        refuse("interp1d compiles only if it is linear, and of one curve")
    knots, values = line.x, line.y

    def at(point: Any) -> Any:
        if not line._extrapolate and (point < knots[0] or point > knots[-1]):
            if line.bounds_error:
                raise ValueError("a value is outside the interpolation's range")
            fill = line._fill_value_below if point < knots[0] else line._fill_value_above
            return np.ravel(fill).astype(np.float64)[0]
        i = _piece(knots, point)
        return values[i] + (values[i + 1] - values[i]) / (knots[i + 1] - knots[i]) * (
            point - knots[i]
        )

    return for_each(at, x)


def on_spline(spline: Any, x: Any) -> Any:
    """Calls a `CubicSpline`, or one of its kin."""
    knots, coefficients = spline.x, spline.c
    if np.ndim(coefficients) != 2 or spline.extrapolate == "periodic" or knots[0] > knots[-1]:
        refuse("a spline compiles only if it is of one curve, and is not periodic")

    def at(point: Any) -> Any:
        i = _piece(knots, point)
        value = np.polyval(coefficients[:, i], point - knots[i])
        return value if spline.extrapolate or knots[0] <= point <= knots[-1] else np.nan

    return for_each(at, x)
