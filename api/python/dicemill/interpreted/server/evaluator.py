"""Computes a function on a batch of points."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import tallies
from .call import Array, Call
from .outputs import Outputs
from .randomness import Randomness

# Enough to hide the cost of a call, and few enough that the function's arrays stay in the cache.
MOST_COLUMNS = 4096
# Below this, seeding every generator for each point would slow the function by some per cent.
CHEAP_SECONDS = 1e-3


@dataclass(frozen=True)
class Batch:
    points: Array
    seeds: NDArray[np.int64]
    # Where a failure only skips the point.
    are_excused: NDArray[np.bool_]
    parameters: Mapping[str, float]


class PointFailed(Exception):
    def __init__(self, index: int, error: BaseException) -> None:
        self.index = index
        self.error = error


class Evaluator:
    def __init__(
        self, call: Call, outputs: Outputs, generators: Iterable[Any], histograms: Sequence[str]
    ) -> None:
        self.call = call
        self.function = call.by_position()
        self.outputs = outputs
        self.randomness = Randomness(generators, any(feed.kind == "rng" for feed in call.feeds))
        self.recorder = tallies.recorder = tallies.Recorder(call.histograms, histograms)
        self.is_cheap = False
        for feed in call.feeds:
            if feed.kind == "table":
                feed.value.flags.writeable = False

    def evaluate(self, batch: Batch) -> tuple[Array, Array]:
        """The outputs, point after point, and the tallies. A skipped point's outputs are NaN."""
        count = len(batch.seeds)
        if self.call.vectorized:
            starts = range(0, count, MOST_COLUMNS)
            parts = [self.columns(batch, at, min(at + MOST_COLUMNS, count))[0] for at in starts]
            return joined([part for some in parts for part in some])

        started = time.perf_counter()
        if self.is_cheap and count > 4:
            while True:
                self.randomness.watch(int(batch.seeds[0]))
                try:
                    result = self.each_point(batch, self.randomness.used)
                except PointFailed:
                    if not self.randomness.finds_new_use():
                        raise
                else:
                    if not self.randomness.finds_new_use():
                        break
        else:
            result = self.each_point(batch, self.randomness.all_seeders())
        self.is_cheap = time.perf_counter() - started < CHEAP_SECONDS * count
        return result

    def each_point(
        self, batch: Batch, seeders: Sequence[Callable[[int], None]]
    ) -> tuple[Array, Array]:
        function, outputs, recorder = self.function, self.outputs, self.recorder
        takes_number = outputs.takes_number
        seeds = batch.seeds.tolist()
        values: list[float] = []
        skipped = []
        recorder.take()
        each = self.call.for_each_point(batch.points, batch.parameters, self.randomness.rng)
        for index, arguments in enumerate(each):
            recorder.points = index
            for seed in seeders:
                seed(seeds[index])
            try:
                result = function(*arguments)
                if takes_number and isinstance(result, float):
                    values.append(result)
                else:
                    values += outputs.of_point(result)
            except BaseException as error:
                if not batch.are_excused[index]:
                    raise PointFailed(index, error) from None
                values += [math.nan] * len(outputs.names)
                skipped.append(index)
        tallied = recorder.take()
        if skipped:
            tallied = tallied[~np.isin(tallied[:, 0], skipped)]
        return np.array(values, float), tallied

    def columns(self, batch: Batch, begin: int, end: int) -> tuple[list[tuple[Array, Array]], bool]:
        """One call of a vectorized function. If it fails, halving finds the points at fault.

        Returns each part's outputs and tallies, and whether a point was skipped.
        """
        for seed in self.randomness.all_seeders():
            seed(int(batch.seeds[begin]))
        self.recorder.points = np.arange(begin, end)
        points = batch.points[begin:end]
        try:
            arguments = self.call.for_all_points(points, batch.parameters, self.randomness.rng)
            rows = self.outputs.of_points(self.function(*arguments), end - begin)
            return [(rows.T.ravel(), self.recorder.take())], False
        except BaseException as caught:
            error = caught
        nothing = self.recorder.take()[:0]
        needed = begin + np.flatnonzero(~batch.are_excused[begin:end])
        if end - begin == 1:
            if len(needed):
                raise PointFailed(begin, error)
            return [(np.full(len(self.outputs.names), np.nan), nothing)], True

        middle = (begin + end) // 2
        first, skips_in_first = self.columns(batch, begin, middle)
        second, skips_in_second = self.columns(batch, middle, end)
        has_skipped = skips_in_first or skips_in_second
        if len(needed) and not has_skipped and not isinstance(error, MemoryError):
            raise PointFailed(int(needed[0]), error)  # it fails only with several points at once
        return first + second, has_skipped


def joined(parts: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
