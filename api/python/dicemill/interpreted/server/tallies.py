"""`dicemill.tally`, and the record of its calls that a server sends on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

MOST_AXES = 3
# A tally is its point, its histogram, its position and its weight.
WIDTH = MOST_AXES + 3
NUMBERS = (float, int, bool, np.float64)


class Recorder:
    """Holds the tallies of the points that are being computed."""

    def __init__(self, histograms: dict[str, int], order: Sequence[str]) -> None:
        self.histograms = {name: (order.index(name), axes) for name, axes in histograms.items()}
        # The point, or for a vectorized function the array of points, that is being computed.
        self.points: Any = 0
        self.numbers: list[float] = []
        self.arrays: list[NDArray[np.float64]] = []

    def add(self, name: str, position: Any, weight: Any) -> None:
        if name not in self.histograms:
            raise ValueError(f"the job has no histogram {name!r}; add it to `histograms`")
        index, axes = self.histograms[name]
        if axes == 1:
            if type(self.points) is int and type(position) in NUMBERS and type(weight) in NUMBERS:
                self.numbers += (self.points, index, position, 0, 0, weight)
                return
            is_wrapped = isinstance(position, tuple)
            position = position if is_wrapped else (position,)
        if not hasattr(position, "__len__") or len(position) != axes:
            raise ValueError(f"the histogram {name!r} takes a position for each of its {axes} axes")
        values = [
            np.asarray(each).astype(float, casting="same_kind") for each in (*position, weight)
        ]
        shape = np.broadcast_shapes(*(each.shape for each in values))
        if type(self.points) is not int and shape[-1:] not in ((), self.points.shape):
            raise ValueError(
                f"a vectorized function must tally a column for each of its {len(self.points)} "
                f"points, not the shape {shape}; give a weight of 0 to those that add nothing"
            )
        columns = (self.points, index, *values[:-1], *[0] * (MOST_AXES - axes), values[-1])
        self.arrays.append(np.stack(np.broadcast_arrays(*columns), axis=-1).reshape(-1, WIDTH))

    def take(self) -> NDArray[np.float64]:
        tallies = np.concatenate([np.array(self.numbers, float).reshape(-1, WIDTH), *self.arrays])
        self.numbers, self.arrays = [], []
        return tallies


recorder: Recorder | None = None


def tally(name: str, position: ArrayLike, weight: ArrayLike = 1.0) -> None:
    """Adds `weight` to the histogram `name`, in the bin that holds `position`.

    For a histogram of several axes, `position` is a tuple. Outside a run, as when you call your
    function yourself, this does nothing.
    """
    if recorder is not None:
        recorder.add(name, position, weight)
