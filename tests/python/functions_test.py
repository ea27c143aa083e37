"""A Python function as the model: from a call, from a job file, and from the command."""

import dataclasses
import enum
import json
import math
import subprocess
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import dicemill
import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:.*did not vary")

MODELS = """
import zlib
from helpers import SPAN

print("loading")

def beam(load, steps, depth):
    total = 0.0
    for _ in range(steps):
        total += load * SPAN
    return {"sag": total / depth, "half": steps // 2}

def slow(load, steps, depth):
    zlib.crc32(repr(load).encode())
    return {"sag": load * SPAN * steps / depth, "is_real": type(depth) is float}
"""
JOB = """
[model]
source = "beam.py:{}"
[inputs]
load = {{ uniform = [0, 2] }}
[parameters]
steps = 3
depth = 2.0
[sampler]
samples = 2000
"""


def write_job(function: str) -> str:
    Path("job").mkdir(exist_ok=True)
    Path("job/beam.py").write_text(MODELS)
    Path("job/helpers.py").write_text("SPAN = 4\n")
    Path("job/beam.toml").write_text(JOB.format(function))
    return "job/beam.toml"


def command(*arguments: str) -> Any:
    ended = subprocess.run(
        [sys.executable, "-m", "dicemill", *arguments, "--json"], stdout=subprocess.PIPE
    )
    return json.loads(ended.stdout)


@pytest.fixture(autouse=True)
def own_state(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


def test_a_function_gets_its_arguments_in_their_types() -> None:
    def model(x: float, flaw: Any, count: int, is_on: bool, order: Any, values: Any) -> Any:
        return x * count * is_on, flaw[1], values[order[count - 1]]

    result = dicemill.run(
        model,
        bounds=(0, 2),
        inputs={"flaw": {"uniform": (1, 3), "count": 2}},
        parameters={"count": np.int64(2), "is_on": True},
        tables={"order": [2, 0], "values": np.array([0.5, 1.5, 2.5])},
        outputs=["a", "b", "c"],
    )
    assert result.compiled
    assert [result[name].mean for name in "abc"] == pytest.approx([4, 4, 1], rel=5e-3)


@pytest.mark.parametrize("vectorized", [False, True])
def test_discrete_inputs_are_ints_and_starred_arguments_get_the_rest(vectorized: bool) -> None:
    prices = np.array([1.0, 3.0])

    def model(pick: int, *x: float, **rest: Any) -> Any:
        return prices[pick] * x[1] * rest["scale"] * prices[rest["coin"]]

    inputs = {"pick": {"discrete": [0, 1]}, "coin": {"bernoulli": 0.25}}
    job: Any = {"inputs": inputs, "parameters": {"scale": 2}, "vectorized": vectorized}
    result = dicemill.integrate(model, [(0, 1), (0, 2)], samples=5000, **job)
    assert result.compiled != vectorized and float(result) == pytest.approx(12, rel=0.02)


@pytest.mark.parametrize("vectorized", [False, True])
def test_parameters_that_are_no_finite_numbers_are_constants(vectorized: bool) -> None:
    side = enum.IntEnum("side", "LONG SHORT")

    def model(
        x: Any, kind: str, cap: float, floor: Any, shape: Any, *, held: Any, **more: Any
    ) -> Any:
        sign = 1 if kind == "call" and floor is None and held is side.LONG else -1
        return sign * np.minimum(shape(x), cap) * more["rates"][1] * more["fees"]["a"] * more["n"]

    given = {"kind": "call", "cap": math.inf, "floor": None, "shape": np.square, "held": side.LONG}
    given |= {"rates": np.array([1.0, 3.0]), "fees": {"a": 2}, "n": 2}
    job: Any = {"samples": 500, "vectorized": vectorized, "threads": 1}
    for change, exact in [({}, 4), ({"kind": "put"}, -4)][: 2 - vectorized]:
        result = dicemill.integrate(model, (0, 1), parameters=given | change, **job)
        assert result.compiled != vectorized and result.mean == pytest.approx(exact, rel=0.02)


def test_a_constant_needs_an_argument() -> None:
    with pytest.raises(dicemill.InputError, match="parameters.knid is not a finite number"):
        dicemill.integrate(lambda x, kind="put": x, (0, 1), parameters={"knid": "call"})


@pytest.mark.parametrize("vectorized", [False, True])
def test_records_and_nested_dicts_name_their_outputs(vectorized: bool) -> None:
    @dataclasses.dataclass
    class Beam:
        sag: Any
        parts: Any

    def model(x: Any) -> Any:
        spread = SimpleNamespace(sd=2 * x)
        spread.ends = (4 * x, 6 * x)
        return {"beam": Beam(x, spread), 7: 8 * x, "by year": {2030: 10 * x}}

    result = dicemill.integrate(model, (0, 1), samples=500, vectorized=vectorized, threads=1)
    exact = {"beam.sag": 0.5, "beam.parts.sd": 1, "beam.parts.ends[0]": 2, "beam.parts.ends[1]": 3}
    exact |= {"7": 4, "by year.2030": 5}
    assert {name: result[name].mean for name in result} == pytest.approx(exact, rel=0.01)
    assert result.compiled != vectorized and result[7] == result["7"] and not result.statistics


@pytest.mark.parametrize("vectorized", [False, True])
def test_any_text_is_a_name(vectorized: bool) -> None:
    stress, micro = "max stress (MPa)", "\N{MICRO SIGN}"

    def model(λ: Any, *, μ: float, **rest: Any) -> Any:
        dicemill.tally("λ / m", λ)
        return {stress: μ * λ + rest["d.o.f"] * rest["double"], "lambda [m]": (λ, λ * rest["ρ"][1])}

    result = dicemill.run(
        model,
        inputs={"λ": {"uniform": (0, 2)}, "d.o.f": {"empirical": [1.0, 3.0]}},
        correlations={"d.o.f": {"λ": 0.3}},
        parameters={"double": 2},
        tables={"ρ": [0, 5]},
        sweep={micro: [1, 3]},
        statistics={"lambda [m]": {"sd": True}},
        histograms={"λ / m": {"range": (0, 1), "bins": 1}},
        derived={"½ of it": f"`{stress}` / `double` + 0 * `lambda [m]`[1]"},
        targets=[stress, "lambda [m][0].sd"],
        **{"rel_error": 0.01, "looks": 0, "vectorized": vectorized, "threads": 1},
    )
    assert result.compiled != vectorized and list(result.sweep) == [micro]
    assert result[stress].mean == pytest.approx([5, 7], rel=0.05)
    assert result.to_pandas().loc[(3, "½ of it"), "mean"] == pytest.approx(3.5, rel=0.05)
    point = result.points[0]
    assert point["lambda [m]"].mean == pytest.approx([1, 5], rel=0.05)
    assert point.statistics["lambda [m][0]"]["sd"].mean == pytest.approx(3**-0.5, rel=0.05)
    assert point["λ / m"].mean == pytest.approx([0.5], rel=0.1)
    assert {"λ", "d.o.f", stress} < {*point.samples(2, unweighted=stress).dtype.names}
    assert f"\n{stress}  " in repr(result) and "named__" not in f"{result}{result.to_dict()}"


def test_a_mistake_is_told_with_the_users_names() -> None:
    with pytest.raises(dicemill.InputError, match="statistics.σ names no output.*'a b'"):
        dicemill.integrate(lambda x: {"a b": x}, (0, 1), statistics={"σ": {"sd": True}})


@pytest.mark.filterwarnings("ignore::dicemill.NotCompiledWarning")
def test_a_wrapper_that_hides_the_arguments_is_named() -> None:
    with pytest.raises(TypeError) as caught:
        dicemill.integrate(lambda *given: (lambda x: x[0])(*given), [(0, 1)] * 2, threads=1)
    assert "functools.wraps" in caught.value.__notes__[0]


def test_a_function_with_no_signature_takes_the_coordinates() -> None:
    result = dicemill.integrate(math.log, (1, math.e), samples=5000)
    assert result.compiled and result.mean == pytest.approx(1, rel=1e-3)


def test_a_default_does_not_keep_the_coordinates_from_x() -> None:
    result = dicemill.integrate(lambda x=0.0, scale=2: scale * x, (0, 2), samples=500)
    assert result.mean == pytest.approx(4, rel=0.01)


def test_a_name_that_the_function_does_not_take_is_mentioned() -> None:
    job: Any = {"parameters": {"scael": 2, "unit": 3}, "derived": {"scaled": "unit * value"}}
    with pytest.warns(dicemill.RunWarning, match="no argument 'scael'") as caught:
        dicemill.integrate(lambda x, scale=1: scale * x, (0, 1), **job)
    assert len(caught) == 1


def test_one_that_does_not_compile_runs_as_python_and_says_why_once() -> None:
    def model(x: Any) -> float:
        return float(json.loads(f"[{x[0]}]")[0])

    line = model.__code__.co_firstlineno + 1
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        results = [dicemill.integrate(model, [(0, 1)], samples=500) for _ in range(2)]
    (told,) = (each for each in caught if each.category is dicemill.NotCompiledWarning)
    assert f"functions_test.py:{line}" in str(told.message)
    assert not results[1].compiled and results[1].mean == pytest.approx(0.5, abs=0.01)
    samples = results[0].samples(10)
    assert samples["value"].tolist() == samples["x[0]"].tolist()


def test_its_exception_comes_back() -> None:
    def model(x: Any) -> Any:
        if (x > 0.99).any():
            raise FloatingPointError("too far")
        return x[0]

    with pytest.raises(FloatingPointError, match="too far"):
        dicemill.integrate(model, [(0, 1)], vectorized=True)


def test_a_run_file_resumes_without_the_function() -> None:
    scale = 2.0
    first = dicemill.integrate(
        lambda x: scale * math.sqrt(x), (0, 1), samples=2000, run_file="a.run"
    )
    assert first.compiled
    resumed = command("resume", "a.run", "--samples=8000")["outputs"]["value"]
    assert resumed["error"] < first.error and resumed["mean"] == pytest.approx(4 / 3, rel=1e-3)


@pytest.mark.filterwarnings("ignore::dicemill.NotCompiledWarning")
@pytest.mark.parametrize("function", ["beam", "slow"])
def test_a_job_file_names_a_function(function: str) -> None:
    result = dicemill.run(write_job(function))
    assert result.compiled == (function == "beam")
    assert result["sag"].mean == pytest.approx(6, rel=1e-2)
    assert result["half" if result.compiled else "is_real"].mean == pytest.approx(1)
    printed = command("run", "job/beam.toml", "--run-file=a.run")
    assert printed["outputs"] == result.to_dict()["outputs"]

    Path("job/beam.py").unlink()
    assert command("resume", "a.run", "--samples=5000")["samples"] > printed["samples"]
    assert dicemill.resume("a.run", samples=20_000).sample_count > 5000


def test_each_job_file_gets_the_modules_beside_it() -> None:
    job = Path(write_job("beam"))
    first = dicemill.run(job)["sag"].mean
    Path("job").rename("other")
    Path("other/helpers.py").write_text("SPAN = 16\n")
    assert dicemill.run("other" / Path(job.name))["sag"].mean == pytest.approx(4 * first)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("beam.py:baem", "beam.toml:3: model.source: job/beam.py has no function 'baem'; did you"),
        ("beam.py", "names no function; write it like 'beam.py:model'"),
        ("bean.py:beam", "job/bean.py: No such file"),
        ("broken.py:beam", 'broken.py", line 1'),
    ],
)
def test_a_wrong_source_is_named(source: str, message: str) -> None:
    job = Path(write_job(""))
    job.write_text(job.read_text().replace("beam.py:", source))
    Path("job/broken.py").write_text("1 / 0\n")
    with pytest.raises(dicemill.InputError) as caught:
        dicemill.run(job)
    assert message in str(caught.value) and message in command("run", str(job))["error"]


def test_the_command_says_when_it_has_no_python(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("DICEMILL_PYTHON", "/bin/false")
    assert "DICEMILL_PYTHON" in command("run", write_job("beam"))["error"]
