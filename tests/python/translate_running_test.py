"""Translated functions as the models of real runs."""

import dataclasses
import math
import subprocess
import sys
from pathlib import Path
from typing import Any

import dicemill
import dicemill.translate
import numpy as np
import pytest
from dicemill.installation import PROGRAM
from dicemill.signature import Signature

RATES = np.linspace(1, 2, 20)


def walk(rng: Any) -> Any:
    steps, stops = [0.0], 0
    while abs(steps[-1]) < 2 and len(steps) < 20:
        steps.append(steps[-1] + rng.normal() * math.sqrt(RATES[len(steps)]))
        stops += rng.poisson(0.5) // 2
    return {"length": len(steps), "end": steps[-1] % 1.5, "stops": stops}


def test_opencl_gives_the_same_bits() -> None:
    on_cpu, on_opencl = (
        dicemill.run(walk, rel_error=0.05, method="plain", device=device)
        for device in ("cpu", "opencl")
    )
    assert on_cpu.compiled
    assert on_cpu.to_dict()["outputs"] == on_opencl.to_dict()["outputs"]


def test_a_loop_with_checks_gets_lanes() -> None:
    source = dicemill.translate.translate(lambda rng: rng.poisson(3) / rng.gamma(2), Signature())
    Path("model.c").write_text(source.source)
    Path("job.toml").write_text('[model]\nsource = "model.c"\n')
    assert b"across" in subprocess.check_output([PROGRAM, "explain", "job.toml"])


def test_a_failure_names_the_line_typed_at_the_prompt() -> None:
    typed = "import dicemill\n\ndicemill.integrate(lambda x: [1, 2][int(3 * x)], (0, 1))\n"
    ended = subprocess.run([sys.executable, "-i"], input=typed, capture_output=True, text=True)
    assert ":1: IndexError: list index out of range" in ended.stderr


def test_c_that_does_not_compile_runs_as_python(monkeypatch: pytest.MonkeyPatch) -> None:
    right = dicemill.translate.translate

    def wrong(*arguments: Any) -> Any:
        return dataclasses.replace(right(*arguments), source="void model(Sample *s) { v1 = 0; }")

    monkeypatch.setattr(dicemill.translate, "translate", wrong)
    with pytest.warns(dicemill.NotCompiledWarning, match="refuses its translation.*v1"):
        result = dicemill.integrate(lambda x: 2 * x, (0, 1), rel_error=0.05, looks=64, threads=1)
    assert not result.compiled
    assert result.mean == pytest.approx(1, rel=0.2)


@pytest.mark.filterwarnings("ignore:.*only 128 samples")
def test_an_array_that_outgrows_its_room_runs_as_python() -> None:
    def spread(count: int, rng: Any) -> Any:
        return rng.normal(size=count).std()

    with pytest.warns(dicemill.NotCompiledWarning, match="too little room.*running_test.py"):
        result = dicemill.run(spread, sweep={"count": [17_000]}, samples=128, threads=1)
    assert not result.compiled
    assert result.points[0].mean == pytest.approx(1, rel=0.01)
