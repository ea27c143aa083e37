"""How a function gets its arguments from a batch of points."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import repeat
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
MOST_NUMBERS_TOLD = 256


@dataclass(frozen=True)
class Feed:
    """Where one argument comes from."""

    name: str
    kind: Literal["point", "parameter", "constant", "table", "rng"]
    # Its place and shape among a point's numbers.
    start: int = 0
    shape: tuple[int, ...] = ()
    # The type of a parameter or a whole input, a constant, or a table's array.
    value: Any = None

    def from_points(self, points: Array, axis: int = 0) -> Array:
        """A copy that the function may change, whose given axis runs over the points."""
        numbers = points[:, self.start : self.start + math.prod(self.shape)]
        shaped = np.moveaxis(numbers.reshape(len(points), *self.shape), 0, axis)
        return shaped.astype(self.value or float, order="C")

    def constant(self, parameters: Mapping[str, float], rng: np.random.Generator | None) -> Any:
        if self.kind != "parameter":
            return rng if self.kind == "rng" else self.value
        number = parameters[self.name]
        return typed if (typed := self.value(number)) == number else number


@dataclass(frozen=True)
class Call:
    """A function, and all else that a server needs to call it."""

    function: Callable[..., Any]
    feeds: list[Feed]
    # The last of the feeds are passed by these names, and the rest by position.
    keywords: list[str]
    vectorized: bool
    takes_x: bool
    # It has only starred arguments, as a decorator's wrapper has.
    is_opaque: bool
    histograms: dict[str, int]

    def by_position(self) -> Callable[..., Any]:
        function, names = self.function, self.keywords
        split = len(self.feeds) - len(names)
        if not names:
            return function
        return lambda *all: function(*all[:split], **dict(zip(names, all[split:], strict=True)))

    def for_each_point(
        self, points: Array, parameters: Mapping[str, float], rng: np.random.Generator
    ) -> Iterable[tuple[Any, ...]]:
        columns: list[Iterable[Any]] = []
        for feed in self.feeds:
            if feed.kind == "point":
                values = feed.from_points(points)
                columns.append(values if feed.shape else values.tolist())
            else:
                columns.append(repeat(feed.constant(parameters, rng), len(points)))
        return zip(*columns, strict=True) if columns else repeat((), len(points))

    def for_all_points(
        self, points: Array, parameters: Mapping[str, float], rng: np.random.Generator
    ) -> list[Any]:
        return [
            feed.from_points(points, -1) if feed.kind == "point" else feed.constant(parameters, rng)
            for feed in self.feeds
        ]

    def describe_point(self, point: Array, parameters: Mapping[str, float]) -> dict[str, Any]:
        """The arguments, as far as a message has room for them."""
        told: dict[str, Any] = {}
        room = MOST_NUMBERS_TOLD
        for feed in self.feeds:
            if feed.kind in ("point", "parameter") and math.prod(feed.shape) <= room:
                room -= math.prod(feed.shape)
                if feed.kind == "point":
                    told[feed.name] = feed.from_points(point[np.newaxis])[0].tolist()
                else:
                    told[feed.name] = feed.constant(parameters, None)
        return told
