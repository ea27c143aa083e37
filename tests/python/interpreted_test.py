"""Functions that run as Python, on this machine."""

import ctypes
import importlib
import math
import os
import random
import select
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dicemill
import numpy as np
import pytest
from dicemill.interpreted.failures import original_error
from dicemill.interpreted.program import TRIAL_POINTS, prepare
from dicemill.interpreted.server.outputs import Outputs
from dicemill.interpreted.server.report import failure_text
from dicemill.signature import Signature

pytestmark = [
    pytest.mark.filterwarnings("ignore::dicemill.NotCompiledWarning"),
    pytest.mark.filterwarnings("ignore::dicemill.RunWarning"),
]
NORMAL = {"normal": {"mean": 0, "sd": 1}}


def as_python() -> None:
    """No function that calls this can be compiled."""
    os.getpid()


def assert_near(estimate: Any, exact: Any) -> None:
    assert np.all(np.abs(estimate.mean - exact) <= 5 * estimate.error + 1e-12), estimate


def test_arguments_arrive_with_their_types_and_the_caller_sees_no_call(
    capfd: pytest.CaptureFixture[str],
    monkeypatch: pytest.MonkeyPatch,
    recwarn: pytest.WarningsRecorder,
) -> None:
    monkeypatch.setenv("SETTING", "7")
    Path("beside.txt").write_text("3")
    calls: list[None] = []

    def model(
        x: Any, load: float, path: Any, grid: Any, spare: int = 5, *, n: int, on: bool
    ) -> Any:
        calls.append(print("noise", file=sys.stderr) or print("more noise"))
        kinds = [type(load), type(n), type(on), x.shape, path.shape, grid.flags.writeable, spare]
        return {
            "kinds": kinds == [float, int, bool, (2,), (2, 3), False, 5],
            "place": int(os.environ["SETTING"]) * int(Path("beside.txt").read_text()),
            "threads": int(os.environ["OPENBLAS_NUM_THREADS"]),
            "row": [x[1], load + grid[1, 0] * n, path[1].sum() ** 2],
        }

    result = dicemill.run(
        model,
        bounds=[(0, 1), (2, 3)],
        inputs={"load": NORMAL, "path": {"brownian": {"steps": 3}, "count": 2}},
        parameters={"on": True, "n": 2},
        tables={"grid": np.array([[1.0, 2], [3, 4]])},
        samples=1024,
        method="sobol",
    )
    assert any("prints is dropped" in str(each.message) for each in recwarn)
    assert not result.compiled and not calls and "noise" not in "".join(capfd.readouterr())
    exact = {"kinds": 1, "place": 21, "threads": 1, "row[0]": 2.5, "row[1]": 6, "row[2]": 3}
    assert result.names == list(exact)
    for name, value in exact.items():
        assert_near(result[name], value)


def test_every_generator_gives_fresh_numbers_and_the_same_bits_on_any_pool() -> None:
    captured, legacy = np.random.default_rng(1), np.random.RandomState(2)
    philox = np.random.Generator(np.random.Philox(3))

    def model(rng: np.random.Generator) -> Any:
        as_python()
        own = rng.random()
        # These are first used well into a batch.
        is_rare = own < 0.05
        return (
            own * captured.random(),
            rng.spawn(1)[0].random() if is_rare else 0,
            np.random.standard_normal() ** 2 if is_rare else 0,
            random.gauss(0, 1) ** 2 if is_rare else 0,
            legacy.random_sample() * philox.random() if is_rare else 0,
        )

    one, three = (dicemill.run(model, samples=8192, threads=threads) for threads in (1, 3))
    for name, exact in zip(one.names, [0.25, 0.025, 0.05, 0.05, 0.0125], strict=True):
        assert one[name] == three[name]
        assert_near(one[name], exact)


def test_a_vectorized_function_that_draws_gives_the_same_bits_on_any_pool() -> None:
    def model(x: Any, rng: np.random.Generator) -> Any:
        drawn = rng.gamma(2, size=x.shape[1])
        dicemill.tally("drawn", drawn)
        return x[0] * drawn + np.random.standard_normal(x.shape[1])

    job: dict[str, Any] = {"samples": 100_003, "histograms": {"drawn": {"edges": [0, 1]}}}
    one, three = (
        dicemill.integrate(model, [(0, 1)], vectorized=True, threads=threads, **job)
        for threads in (1, 3)
    )
    assert one["value"] == three["value"] and one["drawn"].mean == three["drawn"].mean
    assert_near(one, 1)
    assert_near(one["drawn"], 1 - 2 / math.e)


@pytest.mark.parametrize("vectorized", [False, True])
def test_tallies_statistics_and_failures_at_extreme_points(vectorized: bool) -> None:
    def model(a: Any, b: Any) -> Any:
        as_python()
        dicemill.tally("plane", (a, b), 2.0)
        dicemill.tally("line", a)
        if np.any(np.abs(a) > 6):
            Path("failed").touch()
            raise OverflowError
        return {"sum": 3 + a + b, "draws_the_search_out": np.exp(a)}

    assert model(0.0, 0.0)["sum"] == 3
    result = dicemill.run(
        model,
        inputs={"a": NORMAL, "b": NORMAL},
        histograms={"line": {"edges": [-1, 0, 1]}, "plane": {"edges": [[-9, 0, 1], [0, 1, 9]]}},
        statistics={"sum": {"sd": True, "quantiles": [0.5]}},
        rel_error=2e-2,
        vectorized=vectorized,
    )
    assert result.status == "converged" and Path("failed").exists()
    assert_near(result["sum"], 3)
    assert_near(result.statistics["sum"]["sd"], math.sqrt(2))
    near = math.erf(math.sqrt(0.5)) / 2
    line, plane = result.histograms["line"], result.histograms["plane"]
    assert np.allclose([*line.mean, line.outside.mean], [near, near, 1 - 2 * near], atol=0.03)
    assert np.allclose(plane.mean, 2 * np.outer([0.5, near], [near, 0.5 - near]), atol=0.04)


def test_an_exception_comes_back_with_its_type_its_traceback_and_the_point() -> None:
    class Diverged(ArithmeticError):
        def __init__(self, steps: int, size: float) -> None:
            super().__init__(f"after {steps} steps of {size}")
            self.steps = steps

    def model(x: Any, depth: float) -> float:
        as_python()
        if x[0] > 0.99:
            raise Diverged(12, 0.5)
        return depth

    with pytest.raises(Diverged, match="after 12 steps of 0.5") as raised:
        dicemill.integrate(model, [(0, 1)], parameters={"depth": 1.5})
    error: Any = raised.value
    assert error.steps == 12 and error.point["x"][0] > 0.99 and error.point["depth"] == 1.5
    assert __file__ in str(error.__cause__) and "raise Diverged(12, 0.5)" in str(error.__cause__)


@pytest.mark.parametrize(
    ("error", "kind", "text"),
    [
        (subprocess.CalledProcessError(2, ["solver", "-v"]), subprocess.CalledProcessError, "'-v'"),
        (UnicodeDecodeError("utf-8", b"\xff", 0, 1, "bad"), UnicodeError, "byte 0xff"),
        (StopIteration(), RuntimeError, "raised StopIteration.*a = 0.5"),
    ],
)
def test_an_unusual_exception_keeps_its_message(error: Exception, kind: Any, text: str) -> None:
    with pytest.raises(kind, match=text):
        raise original_error(dicemill.Error(failure_text(error, {"a": 0.5})))


def test_a_function_that_fails_only_with_several_points_is_not_vectorized() -> None:
    with pytest.raises(ValueError, match="truth value of an array"):
        dicemill.integrate(lambda x: x[0] if x[0] > 0.5 else -x[0], [(0, 1)], vectorized=True)


def test_a_crash_or_something_that_cannot_travel_is_an_error() -> None:
    with pytest.raises(dicemill.Error, match="signal 9"):
        dicemill.integrate(lambda x: os.kill(os.getpid(), 9), [(0, 1)])
    lock = threading.Lock()
    with pytest.raises(TypeError, match="cannot be sent"):
        dicemill.integrate(lambda x: lock.locked(), [(0, 1)])


def test_a_later_crash_names_its_point() -> None:
    def model(x: Any) -> float:
        return float(len(ctypes.string_at(0)) if x[0] > 0.999 else x[0])

    with pytest.raises(dicemill.Error, match=r"point \(0\.999.*the function ended with signal 11"):
        dicemill.integrate(model, [(0, 1)], samples=4096, threads=2)


def test_a_program_that_the_function_starts_ends_with_the_run() -> None:
    os.mkfifo("held")
    held = os.open("held", os.O_RDONLY | os.O_NONBLOCK)

    def model(x: Any) -> float:
        with open("held", "w") as output:
            return float(subprocess.Popen(["sleep", "600"], stdout=output).pid > 0)

    assert dicemill.integrate(model, [(0, 1)], samples=16, threads=1).mean == 1
    assert select.select([held], [], [], 120)[0] and os.read(held, 1) == b""
    os.close(held)


def test_a_slow_function_is_called_no_more_than_its_budget() -> None:
    def model(x: Any) -> float:
        with open("calls", "a") as calls:
            calls.write(".")
        return float(x[0] + x[1] + threading.Event().wait(0.02))

    result = dicemill.integrate(model, [(0, 1)] * 2, samples=64, threads=2)
    assert_near(result, 1)
    assert len(Path("calls").read_text()) <= 64 + 30


@pytest.mark.parametrize(
    ("first", "later", "count", "complaint"),
    [
        (1.0, None, None, "is None"),
        (1.0, 1j, None, "is complex"),
        (1.0, "1.5", None, "of the type str"),
        ({"a": 1}, {"a": np.complex128(1)}, None, "the output 'a' is complex"),
        ({"a": 1}, {"b": 1}, None, r"returned the outputs \['b'\], but at first it gave \['a'\]"),
        ({"a": 1}, {"a": 1, "b": 1}, None, "the same outputs at every point"),
        ((1, 2), (1, 2, 3), None, "the same outputs at every point"),
        ({1: 1}, {1: 1, "1": 2}, None, "two outputs named '1'"),
        ((1, 2), (), None, "is empty"),
        (np.ones(3), 1.0, 3, "sum over axis 0"),
        (np.ones((2, 3)), np.ones((3, 2)), 3, r"the shape \(3, 2\) for 3 points"),
    ],
)
def test_bad_results_are_named(first: Any, later: Any, count: int | None, complaint: str) -> None:
    outputs = Outputs([], are_stated=False, takes_x=True)
    outputs.of_points(first, count)
    with pytest.raises((TypeError, ValueError), match=complaint):
        outputs.of_point(later) if count is None else outputs.of_points(later, count)


def test_outputs_are_matched_by_name() -> None:
    outputs = Outputs(["a", "b[0]", "b[1]"], are_stated=False, takes_x=False)
    assert outputs.of_point({"b": np.array([2, 3]), "a": True}) == [1, 2, 3]
    assert Outputs(["b"], are_stated=True, takes_x=False).of_point({"a": 1, "b": 2}) == [2]
    assert Outputs(["a", "b"], are_stated=True, takes_x=False).of_point(np.arange(2)) == [0, 1]


def outputs_of(function: Callable[..., Any]) -> list[str]:
    return prepare(function, Signature(), np.zeros((TRIAL_POINTS, 0))).outputs


@pytest.mark.parametrize("holding", ["None", "threading.Lock()"])
def test_a_module_of_the_users_travels_as_it_is_now(
    holding: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    Path("physics.py").write_text(
        f"import functools, threading\nheld = {holding}\nname = 'old'\nmore = ''\n"
        "@functools.lru_cache\ndef repeat(n): return repeat(n - 1) + 'i' if n else ''\n"
        "def label(): return name + more + repeat(2)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    physics: Any = importlib.import_module("physics")
    physics.name = "new"

    def model() -> Any:
        physics.more = "er"
        return {physics.label(): 1}

    try:
        assert outputs_of(model) == ["newerii"]
    finally:
        del sys.modules["physics"]


def test_a_later_process_resumes_a_stored_run(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("XDG_STATE_HOME", os.getcwd())
    Path("helper.py").write_text("def square(x): return x * x")
    Path("first.py").write_text(
        "import dicemill\n"
        "def model(x):\n"
        "    import helper, os\n"
        "    os.getpid()\n"
        "    return helper.square(x[0])\n"
        "dicemill.integrate(model, [(0, 1)], samples=512, run_file='kept.run')\n"
    )
    subprocess.run([sys.executable, "-W", "ignore", "first.py"], check=True)
    result = dicemill.resume("kept.run", samples=2048)
    assert_near(result, 1 / 3)
    assert result.to_dict()["samples"] > 512

    Path("helper.py").write_text("def square(x): return x")
    with pytest.raises(dicemill.InputError, match="helper.py has changed"):
        dicemill.resume("kept.run", samples=4096)
