"""The parts of a result."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from . import _core


class Estimate(NamedTuple):
    """A mean and its standard error. Either is NaN if it is not known.

    They are floats, or arrays with an axis for each swept parameter and then one for the elements
    of an array output.
    """

    mean: Any
    error: Any

    def __float__(self) -> float:
        return float(self.mean)

    def __format__(self, spec: str) -> str:
        return (
            self._text(lambda mean, error: f"{mean:{spec}} ± {error:{spec}}")
            if spec
            else repr(self)
        )

    # A tuple's own would join or repeat it.
    def __add__(self, other: Any) -> NoReturn:
        raise TypeError("compute with an estimate's `mean`; `derived` gives a formula's error too")

    def __mul__(self, other: Any) -> NoReturn:
        self.__add__(other)

    def __rmul__(self, other: Any) -> NoReturn:
        self.__add__(other)

    def __repr__(self) -> str:
        return self._text(_core.readable)

    def _text(self, of_one: Callable[[float, float], str]) -> str:
        if np.ndim(self.mean) == 0:
            return of_one(self.mean, self.error)
        texts = np.vectorize(of_one, otypes=[object])(self.mean, self.error)
        return np.array2string(texts, separator=", ", formatter={"all": str})


@dataclass(frozen=True, eq=False)
class Histogram:
    """The integral of the weight tallied in each bin, not divided by the bin's width."""

    # An array for each axis.
    edges: tuple[NDArray[np.float64], ...]
    # With an axis for each swept parameter, and then the histogram's own.
    mean: NDArray[np.float64]
    error: NDArray[np.float64]
    outside: Estimate


@dataclass(frozen=True)
class Difference:
    """How one estimate changes between two neighbouring points of a sweep."""

    name: str
    parameter: str
    # The values of all swept parameters, at either point.
    start: dict[str, float]
    end: dict[str, float]
    difference: Estimate
    slope: Estimate


def estimate_in(stated: dict[str, Any]) -> Estimate:
    """From the library's JSON, in which null is what is not known."""
    return Estimate(*(math.nan if stated[key] is None else stated[key] for key in Estimate._fields))


def stacked(estimates: list[Estimate], shape: tuple[int, ...]) -> Estimate:
    """One for each point of a sweep of this shape, or just one."""
    if not shape:
        return estimates[0]
    means, errors = (np.array(each, dtype=float) for each in zip(*estimates, strict=True))
    return Estimate(
        means.reshape(shape + means.shape[1:]), errors.reshape(shape + errors.shape[1:])
    )
