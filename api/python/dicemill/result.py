"""What a run gives back."""

import json
import math
import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from .errors import Error, InputError, in_python_terms
from .estimates import Difference, Estimate, Histogram, estimate_in, stacked
from .farms import Place, calling
from .interpreted.server.names import c_name, name_of_key, stem_of
from .renaming import as_named, parts_of_statistic, table_as_named

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Origin:
    """What it takes to draw more of a run's samples."""

    run: _core.JobResult | Path | None
    place: Place
    point: int | None = None
    # Holds the folder of a function that runs as Python.
    keeps: object = None

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickle holds no token, and no compiled object.
        return Origin, (self.run if isinstance(self.run, Path) else None, Place(), self.point)


class Result:
    """The estimates of a run, and how it ended. Print it to see them all.

    `result["name"]` is the `Estimate` of an output, an array of outputs, a derived value or a
    statistic such as `"loss.quantile(0.99)"`, or else a `Histogram`. In a sweep, these hold arrays
    with an axis for each swept parameter.

    Attributes:
        status: "converged", "completed", "inconclusive", "divergent", "sample_limit", "time_limit"
            or "interrupted". In a sweep, the worst of its points.
        compiled: Whether the model ran as machine code, and not as Python or as your own program.
        warnings: Why the result may mislead, or has missed its target.
        sample_count, seconds, method, seed: What the run spent, and how it chose its samples.
        sweep: The values of each swept parameter.
        parameters: At one of the `points` of a sweep, the values of the swept parameters.
        run_file: Where the run is kept, if it is.
    """

    def __init__(
        self,
        report: dict[str, Any],
        estimates: list[dict[str, tuple[float, float]]],
        *,
        outputs: list[str],
        sweep: dict[str, NDArray[np.float64]],
        compiled: bool,
        text: str,
        origin: Origin,
    ) -> None:
        self.status: str = report["status"]
        self.compiled = compiled
        self.warnings: list[str] = [in_python_terms(each) for each in report["warnings"]]
        self.sample_count: int = report["samples"]
        self.seconds: float = report["seconds"]
        self.method: str = report["method"]
        self.seed: int = report["seed"]
        self.sweep = sweep
        self.parameters: dict[str, float] = report.get("parameters", {})
        self.run_file = report["run_file"] and Path(report["run_file"])
        self._report = report
        self._point_reports: list[dict[str, Any]] = report.get("points", [report])
        self._estimates = estimates
        self._outputs = outputs
        self._text = text
        self._origin = origin
        self._shape = tuple(len(values) for values in sweep.values())

    @property
    def mean(self) -> Any:
        """Of the model's one output. If it has several, use `result["name"].mean`."""
        return self._only_output().mean

    @property
    def error(self) -> Any:
        """The standard error of `mean`. NaN if it is not known."""
        return self._only_output().error

    @cached_property
    def names(self) -> list[str]:
        """Those of all estimates: outputs, statistics and derived values."""
        found = (name for point in self._estimates for name in point)
        return list(dict.fromkeys([*self._outputs, *found]))

    @cached_property
    def points(self) -> list["Result"]:
        """A result for each point of a sweep. The last swept parameter changes fastest."""
        if not self.sweep:
            return [self]
        texts = re.split(r"\n(?=== )", self._text)
        return [
            Result(
                report,
                [self._estimates[i]],
                outputs=self._outputs,
                sweep={},
                compiled=self.compiled,
                text=texts[i],
                origin=replace(self._origin, point=i),
            )
            for i, report in enumerate(self._point_reports)
        ]

    @cached_property
    def statistics(self) -> dict[str, dict[str, Any]]:
        """By output: `sd`, `quantiles[p]`, `shortfall[p]`, `first_order[input]`, `total[input]`."""
        found: dict[str, dict[str, Any]] = {}
        for name in self.names:
            parts = parts_of_statistic(name)
            if parts and name not in self._outputs and parts[0] in self._outputs:
                output, kind, argument = parts
                of_output = found.setdefault(output, {})
                if argument is None:
                    of_output[kind] = self[name]
                else:
                    key = float(argument) if kind in ("quantile", "shortfall") else argument
                    of_output.setdefault(kind.replace("quantile", "quantiles"), {})[key] = self[
                        name
                    ]
        return found

    @cached_property
    def histograms(self) -> dict[str, Histogram]:
        """By name. Empty if the run ended before it had an estimate."""
        return {name: self._histogram(name) for name in self._point_reports[0]["histograms"]}

    @cached_property
    def differences(self) -> list[Difference]:
        """Between neighbouring points of a sweep. The noise that those share cancels."""
        return [
            Difference(
                name,
                step["parameter"],
                self._point_reports[step["points"][0]]["parameters"],
                self._point_reports[step["points"][1]]["parameters"],
                estimate_in(change["difference"]),
                estimate_in(change["slope"]),
            )
            for step in self._report.get("differences", [])
            for name, change in step["outputs"].items()
        ]

    def __getitem__(self, key: object) -> Any:
        name = name_of_key(key)
        if name in self.names:
            return stacked([self._at(i, name) for i in range(len(self._estimates))], self._shape)
        if elements := [
            each for each in self.names if re.fullmatch(rf"{re.escape(name)}\[\d+\]", each)
        ]:
            points = range(len(self._estimates))
            rows = [
                stacked([self._at(i, each) for each in elements], (len(elements),)) for i in points
            ]
            return stacked(rows, self._shape)
        if name in self.histograms:
            return self.histograms[name]
        raise KeyError(f"the result has no {name!r}; {_core.suggestion(name, list(self))}")

    def __iter__(self) -> Iterator[str]:
        return iter([*self.names, *self.histograms])

    def keys(self) -> list[str]:
        """The names of all estimates and histograms."""
        return list(self)

    def __float__(self) -> float:
        return float(self.mean)

    def __contains__(self, key: object) -> bool:
        return any(name_of_key(key) in (each, stem_of(each)) for each in self)

    def __repr__(self) -> str:
        return "\n".join([self._text.rstrip("\n"), *(f"warning: {each}" for each in self.warnings)])

    def _repr_html_(self) -> str:
        from .views import as_html

        return as_html(self)

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        copy: dict[str, Any] = json.loads(json.dumps(self._report))
        return copy

    def to_pandas(self) -> "pandas.DataFrame":
        """The columns `mean` and `error`, indexed by any swept parameters and then by name."""
        from .views import as_frame

        return as_frame(self)

    def plot(self, name: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draws one estimate or histogram with Matplotlib, and returns the axes.

        In a sweep, an estimate is drawn against the last swept parameter. Otherwise a single output
        is drawn as the distribution of its samples. By default it takes the first histogram or
        output.
        """
        from .plots import plot

        return plot(self, name, ax)

    def samples(
        self, count: float = 10_000, *, unweighted: str | None = None, point: int | None = None
    ) -> NDArray[np.void]:
        """Draws new samples the way that the run did at its end, as a structured array.

        It has a field for each coordinate, input and output, and `weight`: the mean of weight times
        output estimates that output. With `unweighted`, the samples are instead equally likely
        events, drawn in proportion to that output. In a sweep, `point` indexes `points`.
        """
        run, place = self._origin.run, self._origin.place
        if run is None:
            raise Error("a result that was pickled needs a run file for samples; give `run_file`")
        if self.sweep and point is None:
            raise InputError(f"the run is a sweep; give `point`, from 0 to {len(self.points) - 1}")
        if not -len(self.points) <= operator.index(point or 0) < len(self.points):
            raise InputError(f"`point` must be from 0 to {len(self.points) - 1}, not {point}")
        if not isinstance(unweighted, str | None):
            raise TypeError(f"`unweighted` names an output, such as {self._outputs[0]!r}")
        if not 0 <= count < 2**63 or count != int(count):
            raise InputError(f"`count` must be a whole number above 0, not {count}")
        index = self.points[point or 0]._origin.point or 0
        with calling(place) as farm:
            output = c_name(unweighted) if unweighted else ""
            columns, cells = farm.samples(run, int(count), output, index)
        return np.frombuffer(cells, dtype=[(column, np.float64) for column in as_named(columns)])

    def _only_output(self) -> Estimate:
        names = list(dict.fromkeys(map(stem_of, self._outputs)))
        if len(names) > 1:
            raise InputError(
                f"the model has several outputs ({', '.join(names)}); choose one, as in "
                f"result[{names[0]!r}].mean"
            )
        estimate: Estimate = self[names[0]]
        return estimate

    def _at(self, point: int, name: str) -> Estimate:
        if name in self._estimates[point]:
            return Estimate(*self._estimates[point][name])
        # Of a log output, the library lists the logarithm, and reports the mean besides.
        reported = self._point_reports[point]["outputs"].get(name)
        return estimate_in(reported) if reported else Estimate(math.nan, math.nan)

    def _histogram(self, name: str) -> Histogram:
        first = self._point_reports[0]["histograms"][name]
        nothing = [None] * len(first["mean"])
        unknown = {"mean": nothing, "error": nothing, "outside": {"mean": None, "error": None}}
        stated = [point["histograms"].get(name, unknown) for point in self._point_reports]
        shape = (*self._shape, *first["shape"])
        return Histogram(
            tuple(np.array(edges) for edges in first["edges"]),
            np.array([each["mean"] for each in stated], dtype=float).reshape(shape),
            np.array([each["error"] for each in stated], dtype=float).reshape(shape),
            stacked([estimate_in(each["outside"]) for each in stated], self._shape),
        )


def result_of(run: _core.JobResult, place: Place, keeps: object = None) -> Result:
    report = json.loads(run.json())
    kept = report["run_file"] and Path(report["run_file"]).absolute()
    return Result(
        as_named(report) | {"run_file": report["run_file"]},
        as_named(run.estimates()),
        outputs=as_named(run.job.outputs),
        sweep={name: np.array(values) for name, values in as_named(run.job.sweep).items()},
        compiled=run.job.is_compiled,
        text=table_as_named(run.table()),
        origin=Origin(kept or run, place, keeps=keeps),
    )
