"""Prints the answers in study_problems.py, by quadrature. Needs numpy.

Each is computed with two sizes of rule, to show how many digits hold.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from study_problems import BOREHOLE_LOGNORMAL, BOREHOLE_NORMAL, BOREHOLE_UNIFORMS, LEVEL

Array = NDArray[np.float64]
# Nodes, and weights that sum to 1.
Rule = tuple[Array, Array]


def uniform(size: int, low: float, high: float) -> Rule:
    nodes, weights = np.polynomial.legendre.leggauss(size)
    return low + (high - low) * (nodes + 1) / 2, weights / 2


def normal(size: int, mean: float, sd: float) -> Rule:
    nodes, weights = np.polynomial.hermite_e.hermegauss(size)
    return mean + sd * nodes, weights / weights.sum()


def grid(rules: Sequence[Rule]) -> tuple[Sequence[Array], Array]:
    """Each input along an axis of its own, and the weights of all combinations."""
    nodes = np.meshgrid(*(nodes for nodes, _ in rules), indexing="ij", sparse=True)
    weights = np.meshgrid(*(weights for _, weights in rules), indexing="ij", sparse=True)
    return nodes, np.asarray(math.prod(weights))


def gumbel_tail(x: Array | float, location: float, scale: float) -> Array:
    return np.asarray(-np.expm1(-np.exp((location - x) / scale)))


def flood_quantile(size: int) -> float:
    """Given the other inputs, the chance of a flow that exceeds a height has a closed form."""
    nodes, weights = uniform(50 * size, 0, 105)
    weights = weights * np.exp(-(((nodes - 30) / 7.5) ** 2) / 2)
    rules = [(nodes, weights / weights.sum()), uniform(size, 49, 51), uniform(size, 54, 56)]
    (strickler, downstream, upstream), weights = grid(rules)
    conveyance = strickler * 300 * np.sqrt((upstream - downstream) / 5000)
    low, high = 1.0, 20.0
    for _ in range(50):
        height = (low + high) / 2
        tail = gumbel_tail(conveyance * height ** (1 / 0.6), 1013, 558) / gumbel_tail(0, 1013, 558)
        low, high = (height, high) if (weights * tail).sum() > 1 - LEVEL else (low, height)
    return low


def shaft_failure(size: int) -> float:
    """Likewise for the load that breaks the shaft."""
    normals = [normal(size, *shape) for shape in [(39, 0.1), (400, 0.1), (250000, 35000)]]
    (strength, diameter, span, torque), weights = grid([uniform(size, 86, 96), *normals])
    moment = strength * math.pi * diameter**3 / 32
    load = 4 / span * np.sqrt(np.maximum(moment**2 - torque**2, 0))
    scale = 350 * math.sqrt(6) / math.pi
    return float((weights * gumbel_tail(load, 1500 - np.euler_gamma * scale, scale)).sum())


def borehole(inputs: Sequence[Array]) -> Array:
    rw, r, tu, hu, tl, hl, length, kw = inputs
    resistance = np.log(r / rw) * (1 + tu / tl) + 2 * length * tu / (rw * rw * kw)
    return np.asarray(2 * math.pi * tu * (hu - hl) / resistance)


def borehole_indices(size: int) -> list[float]:
    logarithms, weights = normal(size, *BOREHOLE_LOGNORMAL)
    rules = [normal(size, *BOREHOLE_NORMAL), (np.exp(logarithms), weights)]
    inputs, weights = grid(rules + [uniform(size, *ends) for ends in BOREHOLE_UNIFORMS.values()])
    flow = borehole(inputs)
    weighted = weights * (flow - (weights * flow).sum())
    variance = (weighted**2 / weights).sum()

    def share_left(*averaged: int) -> float:
        return float((weighted.sum(averaged) ** 2 / weights.sum(averaged)).sum() / variance)

    axes = range(len(inputs))
    first = [share_left(*(other for other in axes if other != axis)) for axis in axes]
    return first + [1 - share_left(axis) for axis in axes]


def asian_call(size: int, steps: int = 252) -> float:
    """By Carverhill and Clewlow's recursion, with the trapezoid rule on this many nodes.

    The logarithm of the sum of the last k prices over the one before them is a step's log return,
    plus log(1 + exp(that for k - 1)).
    """
    rate, drift, sd = 0.05, (0.05 - 0.2**2 / 2) / steps, 0.2 / math.sqrt(steps)
    nodes, spacing = np.linspace(-0.5, 7.5, size, retstep=True)
    centres = np.log1p(np.exp(nodes)) + drift

    def shares_around(centre: Array | float) -> Array:
        scores = np.subtract.outer(nodes, centre) / sd
        return np.asarray(np.exp(-(scores**2) / 2) * spacing / (sd * math.sqrt(2 * math.pi)))

    shares, transition = shares_around(drift), shares_around(centres)
    for _ in range(steps - 2):
        shares = transition @ shares
    # The last step has the payoff's kink, so it is taken exactly.
    below = np.vectorize(lambda score: math.erfc(-score / math.sqrt(2)) / 2)
    scores = (centres - math.log(steps)) / sd
    calls = np.exp(centres + sd**2 / 2) / steps * below(scores + sd) - below(scores)
    return float(100 * math.exp(-rate) * shares @ calls)


if __name__ == "__main__":
    for size in 12, 20:
        print(f"quantile {flood_quantile(size):.10g}, failure {shaft_failure(size):.10g}")
    for size in 6, 7:
        print("indices", [round(index, 7) for index in borehole_indices(size)])
    for size in 1000, 1500:
        print(f"asian {asian_call(size):.10g}")
