"""Draws a result with Matplotlib."""

from itertools import product

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from numpy.typing import NDArray

from .errors import InputError
from .estimates import Estimate, Histogram
from .interpreted.server.names import stem_of
from .result import Result

# Python computes a sample far more slowly than machine code does.
COMPILED_SAMPLES, OTHER_SAMPLES = 20_000, 1_000


def plot(result: Result, name: str | None, ax: Axes | None) -> Axes:
    if name is None:
        name = next(iter(result.histograms), stem_of(result.names[0]))
    found = result[name]
    if isinstance(found, Histogram) and len(found.edges) > 1 and found.mean.ndim > 2:
        raise InputError(f"{name} has too many axes to draw; plot a slice of result[{name!r}].mean")
    if ax is None:
        _, ax = pyplot.subplots()
    if isinstance(found, Histogram):
        _histogram(ax, result, name, found)
    elif np.ndim(found.mean) > len(result.sweep):
        _curves(ax, np.arange(found.mean.shape[-1]), found, _labels(result.sweep))
        ax.set(xlabel="element", ylabel=name)
    elif result.sweep:
        *others, last = result.sweep
        _curves(
            ax, result.sweep[last], found, _labels({each: result.sweep[each] for each in others})
        )
        ax.set(xlabel=last, ylabel=name)
    elif name in result._outputs:
        _distribution(ax, result, name, found)
    else:
        ax.errorbar([name], found.mean, found.error, fmt="o", capsize=3)
    if ax.get_legend_handles_labels()[0]:
        ax.legend()
    return ax


def _labels(sweep: dict[str, NDArray[np.float64]]) -> list[str]:
    settings = [[f"{name} = {value:g}" for value in values] for name, values in sweep.items()]
    return [", ".join(each) for each in product(*settings)]


def _curves(ax: Axes, places: NDArray[np.float64], found: Estimate, labels: list[str]) -> None:
    means, errors = (np.reshape(each, (len(labels), -1)) for each in found)
    for mean, error, label in zip(means, errors, labels, strict=True):
        ax.errorbar(places, mean, error, fmt="o-", markersize=3, capsize=3, label=label)


def _scale(edges: NDArray[np.float64]) -> str:
    is_log = (
        len(edges) > 2 and edges[0] > 0 and np.allclose(edges[1:] / edges[:-1], edges[1] / edges[0])
    )
    return "log" if is_log else "linear"


def _histogram(ax: Axes, result: Result, name: str, found: Histogram) -> None:
    edges = found.edges[0]
    ax.set(xscale=_scale(edges))
    if len(found.edges) == 2:
        mesh = ax.pcolormesh(edges, found.edges[1], found.mean.T)
        ax.figure.colorbar(mesh, ax=ax, label="weight in the bin")
        ax.set(title=name, yscale=_scale(found.edges[1]))
        return
    labels = _labels(result.sweep)
    means, errors = (each.reshape(len(labels), -1) for each in (found.mean, found.error))
    for mean, error, label in zip(means, errors, labels, strict=True):
        line = ax.stairs(mean, edges, label=label)
        ax.stairs(
            mean + np.nan_to_num(error),
            edges,
            baseline=mean - np.nan_to_num(error),
            fill=True,
            alpha=0.3,
            color=line.get_edgecolor(),
        )
    ax.set(xlabel=name, ylabel="weight in the bin")


def _distribution(ax: Axes, result: Result, name: str, found: Estimate) -> None:
    samples = result.samples(COMPILED_SAMPLES if result.compiled else OTHER_SAMPLES)
    values = samples[f"out.{name}" if f"out.{name}" in (samples.dtype.names or ()) else name]
    counts = np.isfinite(values) & (samples["weight"] > 0)
    weights = samples["weight"][counts] / len(samples)
    ax.hist(values[counts], bins=50, weights=weights)
    ax.set(xlabel=name, ylabel="weight in the bin", title=f"{name}: {found}")
