"""A sampler that traces where a job's first output, which falls with x[1], crosses a level."""

import json
from typing import Any

COLUMNS = 4

job = json.loads(input())
output = job["outputs"][0]
level = job["parameters"]["level"]
(left, right), (bottom, top) = job["bounds"]
xs = [left + (right - left) * (i + 0.5) / COLUMNS for i in range(COLUMNS)]


def measure(ys: list[float], samples: int) -> list[Any]:
    """One round: the output's mean and error at one height in each column."""
    points = [{"x": [x, y], "samples": samples} for x, y in zip(xs, ys, strict=True)]
    print(json.dumps({"points": points}), flush=True)
    return [result[output] for result in json.loads(input())["results"]]


# Bisect every column at once.
ys = [(bottom + top) / 2] * COLUMNS
step = (top - bottom) / 4
for _ in range(9):
    found = measure(ys, 20_000)
    ys = [y + (step if at["mean"] > level else -step) for y, at in zip(ys, found, strict=True)]
    step /= 2

# One Newton step, on fresh samples, turns the output's error into the crossing's.
reach = (top - bottom) / 100
below = measure([y - reach for y in ys], 400_000)
above = measure([y + reach for y in ys], 400_000)
crossings = {}
for x, y, at, low, high in zip(xs, ys, measure(ys, 400_000), below, above, strict=True):
    slope = (high["mean"] - low["mean"]) / (2 * reach)
    crossings[f"crossing at {x:g}"] = {
        "mean": y + (level - at["mean"]) / slope,
        "error": at["error"] / abs(slope),
    }
print(json.dumps({"result": crossings}), flush=True)
