"""The methods of `rng`: each distribution with `size`, and those that choose or shuffle."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.machine import Machine
from ..core.memory import Index, settled
from ..core.scalars import as_float, is_number, number
from ..core.values import NONE, Lazy, Number, Unsupported, Value, is_none
from ..operations.arrays import as_array, broadcast, common_shape, same_length
from ..operations.registry import native, stands_for
from . import samplers
from .array_algorithms import vector
from .array_shapes import stated_shape
from .builtin_functions import is_constant, refuse
from .collections_in_python import count_leading
from .linear_algebra import lower_root
from .samplers import below, unit
from .ufuncs import as_numpy_float


@native()
def draws(m: Machine, sampler: Value, size: Value, *given: Value) -> Value:
    """For the library: calls the sampler for each element, with the arguments broadcast."""
    return settled(m, _draws(m, functools.partial(m.call, sampler), size, given))


def _draws(m: Machine, draw: Callable[..., Value], size: Value, given: Iterable[Value]) -> Value:
    operands = [value if is_number(value) else as_array(m, value) for value in given]
    shape = common_shape(m, [(), *(each.shape for each in operands if not is_number(each))])
    if not is_none(size):
        wanted = stated_shape(m, size)
        for a, b in zip(wanted, common_shape(m, [wanted, shape]), strict=True):
            same_length(m, a, b)
        shape = wanted
    getters = [broadcast(m, each, shape) for each in operands]

    def formula(index: Index) -> Number:
        drawn = number(m, draw(*(get(index) for get in getters)))
        return replace(drawn, numpy=bool(shape))

    return Lazy(shape, formula) if shape else formula(())


def _argument(m: Machine, value: Value, wanted: type) -> Value:
    """NumPy drops the fraction of a count."""
    return m.call(int, value) if wanted is int else as_numpy_float(m, value)


def _register(sampler: Callable[..., Any]) -> None:
    names = sampler.__code__.co_varnames[: sampler.__code__.co_argcount]

    def method(m: Machine, rng: Value, *given: Value, **named: Value) -> Value:
        bound = dict(zip((*names, "size"), given, strict=False)) | named
        size = bound.pop("size", NONE)
        if len(given) > len(names) + 1 or not bound.keys() <= set(names):
            raise Unsupported(f"it calls rng.{sampler.__name__} with arguments that do not compile")

        def one(*values: Value) -> Value:
            arguments = {
                name: _argument(m, value, sampler.__annotations__[name])
                for name, value in zip(bound, values, strict=True)
            }
            drawn = m.call(sampler, **arguments)
            return as_float(m, drawn) if sampler in samplers.REAL else drawn

        return _draws(m, one, size, bound.values())

    native(f"rng.{sampler.__name__}", streams=True)(method)


for _sampler in (*samplers.REAL, *samplers.WHOLE):
    _register(_sampler)


@stands_for("rng.integers")
def _integers(
    rng: Any,
    low: Any,
    high: Any = None,
    size: Any = None,
    dtype: Any = np.int64,
    endpoint: bool = False,
) -> Any:
    if high is None:
        low, high = 0, low
    drawn = draws(lambda a, b: int(a) + below(int(b) - int(a) + int(endpoint)), size, low, high)
    return np.asarray(drawn, dtype)


def _weights(p: Any, count: int) -> Any:
    chances = np.asarray(p, np.float64)
    if chances.ndim != 1 or len(chances) != count:
        raise ValueError("a and p must have the same size")
    if np.any(chances < 0) or not abs(np.sum(chances) - 1) <= 1.5e-8:
        raise ValueError("the probabilities must not be negative, and must sum to 1")
    return chances


def _weighted_index(sums: Any) -> Any:
    """An entry that has no weight is never chosen."""
    point = unit() * sums[-1]
    if is_constant(len(sums)) and len(sums) <= 8:
        return int(np.sum(sums[:-1] <= point))
    return min(count_leading(sums, lambda total: total <= point), len(sums) - 1)


def _distinct_indices(count: int, size: int, p: Any) -> Any:
    if size > count:
        raise ValueError("cannot take a larger sample than the population without replacement")
    order = np.arange(count).copy()
    chances = None if p is None else _weights(p, count).copy()
    for i in range(size):
        if chances is None:
            j = i + below(count - i)
            order[i], order[j] = order[j], order[i]
        else:
            if not np.sum(chances) > 0:
                raise ValueError("fewer non-zero entries in p than size")
            order[i] = _weighted_index(np.cumsum(chances))
            chances[order[i]] = 0
    return order[:size]


@stands_for("rng.choice")
def _choice(rng: Any, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
    is_count = isinstance(a, (int, np.integer))
    count = a if is_count else len(a)
    if size is not None and not replace:
        at = _distinct_indices(count, size, p)
    elif p is None:
        at = draws(lambda: below(count), size)
    else:
        sums = np.cumsum(_weights(p, count))
        at = draws(lambda: _weighted_index(sums), size)
    if is_count:
        return at
    if size is None and is_constant(a) and isinstance(a[0], str):
        return a[at]
    return np.array(np.asarray(a)[at])


@stands_for("rng.shuffle")
def _shuffle(rng: Any, x: Any) -> None:
    if isinstance(x, np.ndarray) and x.ndim > 1:
        x[:] = x[_distinct_indices(len(x), len(x), None)]
        return
    for i in range(1, len(x)):
        j = below(i + 1)
        x[i], x[j] = x[j], x[i]


@stands_for("rng.permutation")
def _permutation(rng: Any, x: Any) -> Any:
    result = np.array(np.arange(x) if isinstance(x, (int, np.integer)) else x)
    _shuffle(rng, result)
    return result


def _rows(draw: Any, result: Any) -> Any:
    for i in range(len(result)):
        result[i] = draw()
    return result


@stands_for("rng.multinomial")
def _multinomial(rng: Any, n: int, pvals: Any, size: int | None = None) -> Any:
    if size is not None:
        return _rows(lambda: _multinomial(rng, n, pvals), np.empty((size, len(pvals)), np.int64))
    chances = np.asarray(vector(pvals), np.float64)
    if np.sum(chances[:-1]) > 1 + 1e-12 or np.any(chances < 0):
        raise ValueError("pvals must not be negative, and must sum to at most 1")
    counts, rest = np.zeros(len(chances), np.int64), np.float64(1)
    for i in range(len(chances) - 1):
        counts[i] = rng.binomial(n, min(chances[i] / rest, 1.0) if rest > 0 else 0.0)
        n, rest = n - counts[i], rest - chances[i]
    counts[-1] = n
    return counts


@stands_for("rng.dirichlet")
def _dirichlet(rng: Any, alpha: Any, size: int | None = None) -> Any:
    if size is not None:
        return _rows(lambda: _dirichlet(rng, alpha), np.empty((size, len(alpha))))
    if np.any(np.less(alpha, 0)):
        raise ValueError("alpha < 0")
    logarithms = draws(samplers.log_of_gamma, None, np.asarray(alpha, np.float64))
    parts = np.exp(logarithms - np.max(logarithms))
    return parts / np.sum(parts)


@stands_for("rng.multivariate_normal")
def _multivariate_normal(
    rng: Any, mean: Any, cov: Any, size: Any = None, *, method: str = "svd"
) -> Any:
    if is_constant(cov):
        # This works for a singular matrix too.
        variances, axes = np.linalg.eigh(np.asarray(cov, np.float64))
        if variances[0] < -1e-8 * variances[-1]:
            refuse("the covariance matrix is not positive semidefinite")
        root = axes * np.sqrt(np.maximum(variances, 0))
    else:
        root = lower_root(cov, may_be_singular=True)
    shape = len(mean) if size is None else (size, len(mean))
    return np.asarray(mean) + rng.standard_normal(shape) @ root.T
