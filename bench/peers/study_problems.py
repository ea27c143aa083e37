"""The problems of `bench/run compare studies`, as Dicemill is given them, and their answers.

study_peers.py states them for the peers, and study_references.py computes the answers.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

LEVEL = 0.999


@dataclass(frozen=True)
class Problem:
    # In C.
    expression: str
    # As in a job file.
    inputs: dict[str, str]
    # Further keys of the job.
    settings: dict[str, str]
    reference: Sequence[float]
    relative: bool = True
    accuracies: Sequence[float] = (1e-3, 1e-4)

    def squared_error(self, answer: Sequence[float]) -> float:
        """The mean over the answer's parts."""
        pairs = zip(answer, self.reference, strict=True)
        errors = [(got - true) / (true if self.relative else 1) for got, true in pairs]
        return math.fsum(error**2 for error in errors) / len(errors)


FLOOD = Problem(
    "pow(flow / (strickler * 300 * sqrt((upstream - downstream) / 5000)), 0.6)",
    {
        "flow": "{ gumbel = { location = 1013, scale = 558 }, truncate = [0, inf] }",
        "strickler": "{ normal = { mean = 30, sd = 7.5 }, truncate = [0, inf] }",
        "downstream": "{ uniform = [49, 51] }",
        "upstream": "{ uniform = [54, 56] }",
    },
    {
        "statistics.value": f"{{ quantiles = [{LEVEL}] }}",
        "targets": f'["value.quantile({LEVEL})"]',
    },
    reference=[7.634965668],
)

SHAFT_MARGIN = (
    "strength - 32 / (3.141592653589793 * diameter * diameter * diameter)"
    " * sqrt(load * load * span * span / 16 + torque * torque)"
)
SHAFT = Problem(
    f"{SHAFT_MARGIN} < 0",
    {
        "strength": "{ uniform = [86, 96] }",
        "diameter": "{ normal = { mean = 39, sd = 0.1 } }",
        "load": "{ gumbel = { mean = 1500, sd = 350 } }",
        "span": "{ normal = { mean = 400, sd = 0.1 } }",
        "torque": "{ normal = { mean = 250000, sd = 35000 } }",
    },
    {},
    reference=[9.32341e-6],
)

# The borehole's other inputs are the radius of the well, rw, and that of its influence, r.
BOREHOLE_NORMAL = (0.1, 0.0161812)
BOREHOLE_LOGNORMAL = (7.71, 1.0056)
BOREHOLE_UNIFORMS = {
    "tu": (63070, 115600),
    "hu": (990, 1110),
    "tl": (63.1, 116),
    "hl": (700, 820),
    "length": (1120, 1680),
    "kw": (9855, 12045),
}
BOREHOLE_FIRST_ORDER = [0.6637066, 1.8e-6, 0, 0.0948796, 5.6e-6, 0.0948796, 0.0906487, 0.0219376]
BOREHOLE_TOTAL = [0.694129, 2.9e-6, 0, 0.10612, 8.5e-6, 0.10612, 0.1027882, 0.0251288]
BOREHOLE = Problem(
    "6.283185307179586 * tu * (hu - hl)"
    " / (log(r / rw) * (1 + tu / tl) + 2 * length * tu / (rw * rw * kw))",
    {
        "rw": "{{ normal = {{ mean = {}, sd = {} }} }}".format(*BOREHOLE_NORMAL),
        "r": "{{ lognormal = {{ mu = {}, sigma = {} }} }}".format(*BOREHOLE_LOGNORMAL),
        **{name: f"{{ uniform = {list(ends)} }}" for name, ends in BOREHOLE_UNIFORMS.items()},
    },
    {"statistics.value": "{ sensitivity = true }"},
    reference=[*BOREHOLE_FIRST_ORDER, *BOREHOLE_TOTAL],
    relative=False,
)

# Of `bench/run compare paths`. Its job is paths/asian.toml.
ASIAN = Problem("", {}, {}, reference=[5.781824408], accuracies=(1e-4, 1e-5))

PROBLEMS = {"quantile": FLOOD, "failure": SHAFT, "indices": BOREHOLE}
