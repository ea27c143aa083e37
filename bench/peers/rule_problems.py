"""The problems of `bench/run compare rules`. Their formulas read the same in C and in numpy."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Formula:
    """A function of x[0], x[1], ... in the unit cube."""

    dimensions: int
    expression: str
    # Names that the expression uses, each of which may use those before it.
    steps: dict[str, str] = field(default_factory=dict)
    exact: float | None = None

    def in_c(self) -> str:
        steps = "".join(f"const double {name} = {value}; " for name, value in self.steps.items())
        return f"({{ {steps}{self.expression}; }})"

    def at(self, points: Any) -> Any:
        """For an array whose last axis is the coordinates."""
        import numpy as np

        names = vars(np) | {"x": np.moveaxis(points, -1, 0), "M_PI": np.pi}
        for name, value in self.steps.items():
            names[name] = eval(value, names)
        return eval(self.expression, names)


def on_ranges(ranges: dict[str, Sequence[float]], expression: str, **steps: str) -> Formula:
    scaled = {
        name: f"{low} + {high - low} * x[{axis}]"
        for axis, (name, (low, high)) in enumerate(ranges.items())
    }
    return Formula(len(ranges), expression, scaled | steps)


SMOOTH = {
    entry["name"]: Formula(entry["dimensions"], entry["expression"], exact=entry["exact"])
    for entry in json.loads(Path(__file__).with_name("smooth.json").read_text())
}

# The engineering models, with the ranges of Surjanovic and Bingham's library of test functions.
DEAR = {
    "borehole": on_ranges(
        {
            "rw": (0.05, 0.15),
            "r": (100, 50000),
            "tu": (63070, 115600),
            "hu": (990, 1110),
            "tl": (63.1, 116),
            "hl": (700, 820),
            "length": (1120, 1680),
            "kw": (9855, 12045),
        },
        "2 * M_PI * tu * (hu - hl) / (log(r / rw) * (1 + tu / tl) + flow)",
        flow="2 * length * tu / (rw * rw * kw)",
    ),
    "OTL circuit": on_ranges(
        {
            "b1": (50, 150),
            "b2": (25, 70),
            "rf": (0.5, 3),
            "c1": (1.2, 2.5),
            "c2": (0.25, 1.2),
            "beta": (50, 300),
        },
        "((12 * b2 / (b1 + b2) + 0.74) * gain + 11.35 * rf + 0.74 * rf * gain / c1) / (gain + rf)",
        gain="beta * (c2 + 9)",
    ),
    "piston": on_ranges(
        {
            "mass": (30, 60),
            "area": (0.005, 0.02),
            "v0": (0.002, 0.01),
            "k": (1000, 5000),
            "p0": (90000, 110000),
            "ta": (290, 296),
            "t0": (340, 360),
        },
        "2 * M_PI * sqrt(mass / (k + area * area * gas / (volume * volume)))",
        gas="p0 * v0 * ta / t0",
        force="p0 * area + 19.62 * mass - k * v0 / area",
        volume="area / (2 * k) * (sqrt(force * force + 4 * k * gas) - force)",
    ),
    "wing weight": on_ranges(
        {
            "sw": (150, 200),
            "fuel": (220, 300),
            "aspect": (6, 10),
            "sweep": (-10, 10),
            "q": (16, 45),
            "taper": (0.5, 1),
            "tc": (0.08, 0.18),
            "nz": (2.5, 6),
            "gross": (1700, 2500),
            "paint": (0.025, 0.08),
        },
        "0.036 * pow(sw, 0.758) * pow(fuel, 0.0035) * pow(aspect / (c * c), 0.6) * pow(q, 0.006)"
        " * pow(taper, 0.04) * pow(100 * tc / c, -0.3) * pow(nz * gross, 0.49) + sw * paint",
        c="cos(sweep * M_PI / 180)",
    ),
}
