"""`run`, `integrate` and `resume`, and what they give back. Most models here are C."""

import json
import math
import os
import pickle
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

import dicemill
import numpy as np
import pytest
from dicemill.installation import PROGRAM
from dicemill.keywords import plain

EXAMPLES = Path(__file__).parents[2] / "examples"

STUDY = """
void model(Sample *s) {
    double y = s->param.a * s->in.load + s->param.b;
    s->out.y = y;
    for (int i = 0; i < 2; i++) s->out.power[i] = pow(s->in.load, i + 1);
    tally(s, spread, s->in.load, 1.0);
}
"""


@pytest.fixture
def study() -> str:
    Path("study.c").write_text(STUDY)
    Path("study.toml").write_text(
        '[model]\nsource = "study.c"\noutputs = ["y", "power[2]"]\n'
        "[parameters]\na = 1\nb = 0\n[inputs]\nload = { uniform = [0, 2] }\n"
        "[histograms]\nspread = { edges = [0, 0.5, 1.5] }\n"
    )
    return "study.toml"


def is_near(estimate: Any, exact: Any) -> bool:
    return bool(np.all(np.abs(estimate.mean - np.array(exact)) <= 5 * estimate.error + 1e-12))


def command(*arguments: object) -> Any:
    printed = subprocess.check_output([PROGRAM, *map(str, arguments), "--json"])
    return json.loads(printed)


def test_an_integral_meets_its_target_and_leaves_no_file() -> None:
    result = dicemill.integrate("exp(-x[0] * x[0])", [(-np.inf, np.inf)], rel_error=1e-5)
    assert (result.status, result.compiled, result.run_file) == ("converged", True, None)
    assert is_near(result, math.sqrt(math.pi)) and result.error < 1.8e-5
    assert "±" in repr(result) and os.listdir() == []


@pytest.mark.skipif(not shutil.which("clang"), reason="the system has no clang")
def test_the_wheels_compiler_gives_the_bits_of_the_systems() -> None:
    ours = dicemill.run(EXAMPLES / "slab.toml", rel_error=0.05, seed=2).to_dict()
    theirs = command("run", EXAMPLES / "slab.toml", "--rel-error=0.05", "--seed=2")
    assert (ours["outputs"], ours["histograms"]) == (theirs["outputs"], theirs["histograms"])


def test_the_wheels_compiler_makes_lanes_and_code_for_opencl() -> None:
    from dicemill.installation import compiler

    environment = os.environ | {"DICEMILL_CLANG": compiler()}
    explained = subprocess.check_output(
        [PROGRAM, "explain", EXAMPLES / "slab.toml"], env=environment
    )
    assert b"across" in explained
    on_cpu, on_opencl = (
        dicemill.run(EXAMPLES / "slab.toml", rel_error=0.05, method="plain", device=device)
        for device in ("cpu", "opencl")
    )
    assert on_cpu["reflected"] == on_opencl["reflected"]


@pytest.mark.skipif("avx2" not in Path("/proc/cpuinfo").read_text(), reason="this CPU lacks AVX2")
def test_the_wheels_compiler_keeps_masked_stores_out_of_a_lap(tmp_path: Path) -> None:
    """AVX2's masked stores are slow on some CPUs."""
    from dicemill.installation import compiler

    environment = os.environ | {"DICEMILL_CLANG": compiler(), "XDG_CACHE_HOME": str(tmp_path)}
    explain = [PROGRAM, "explain", EXAMPLES / "slab.toml", "--cpu-level", "x86-64-v3"]
    subprocess.check_output(explain, env=environment)
    cached = (tmp_path / "dicemill" / "models").iterdir()
    objects = [file for file in cached if file.read_bytes().startswith(b"\x7fELF")]
    code = subprocess.check_output(["objdump", "--disassemble=dm_lap", *objects], text=True)
    assert "%ymm" in code
    assert not re.search(r"maskmov.*\)$", code, re.MULTILINE)


def test_keywords_change_a_job_file(study: str) -> None:
    result = dicemill.run(
        study,
        parameters={"b": np.float32(3)},
        statistics={"y": {"sd": True, "quantiles": np.array([0.25]), "sensitivity": True}},
        derived={"twice": "2 * y"},
        rel_error=None,
    )
    assert is_near(result["y"], 4) and is_near(result["twice"], 8)
    assert is_near(result["power"], [1, 4 / 3]) and is_near(result["power[1]"], 4 / 3)
    assert is_near(result["spread"], [0.25, 0.5]) and is_near(result["spread"].outside, 0.25)
    assert result["spread"].edges[0].tolist() == [0, 0.5, 1.5]
    statistics = result.statistics["y"]
    assert is_near(statistics["sd"], 3**-0.5) and is_near(statistics["total"]["load"], 1)
    assert statistics["quantiles"][0.25] == result["y.quantile(0.25)"]
    assert is_near(statistics["quantiles"][0.25], 3.5)
    assert result.to_pandas().loc["y"].tolist() == list(result["y"])
    assert "power" in result and "pow" not in result
    with pytest.raises(KeyError, match="did you mean 'spread'"):
        result["spraed"]
    with pytest.raises(ValueError, match="several outputs"):
        _ = result.mean

    assert result.plot().get_xlabel() == "spread"
    assert np.array_equal(result.plot("power").lines[0].get_ydata(), result["power"].mean)
    bars: Any = result.plot("y").patches
    assert sum(bar.get_height() for bar in bars) == pytest.approx(1, abs=0.01)


def test_a_sweep_has_an_axis_for_each_parameter(study: str) -> None:
    result = dicemill.run(study, sweep={"a": np.array([1.0, 2, 4]), "b": range(2)}, samples=4096)
    assert is_near(result["y"], [[1, 2], [2, 3], [4, 5]])
    assert result["power"].mean.shape == result["spread"].mean.shape == (3, 2, 2)
    assert result.points[3].parameters == {"a": 2, "b": 1}
    assert repr(result.points[3]).startswith("== a = 2, b = 1")
    assert result.to_pandas().loc[(4, 0, "y"), "mean"] == result["y"].mean[2, 0]
    step = next(each for each in result.differences if each.start == {"a": 2, "b": 0})
    assert (step.name, step.parameter, step.end) == ("y", "a", {"a": 4, "b": 0})
    assert is_near(step.difference, 2) and is_near(step.slope, 1)
    samples = result.samples(10, point=5)
    assert samples["y"].tolist() == (4 * samples["load"] + 1).tolist()
    assert np.array_equal(samples, result.points[5].samples(10))
    assert len(result.plot("y").containers) == 3
    assert result._repr_html_().count("<tr>") == 7


def test_samples_are_the_same_with_a_run_file_and_without() -> None:
    job: Any = {"dimensions": 2, "method": "vegas", "samples": 2e5}
    peak = "exp(-200 * (pow(x[0] - 0.3, 2) + pow(x[1] - 0.6, 2)))"
    result, kept = (
        dicemill.integrate(peak, **job),
        dicemill.integrate(peak, run_file="a.run", **job),
    )
    samples = result.samples(1e4)
    assert samples.dtype.names == ("x[0]", "x[1]", "value", "weight")
    assert np.ptp(samples["weight"]) > 1 and np.array_equal(samples, kept.samples(1e4))
    assert np.mean(samples["value"] * samples["weight"]) == pytest.approx(math.pi / 200, rel=0.05)
    assert result.samples(1000, unweighted="value")["x[0]"].mean() == pytest.approx(0.3, abs=0.01)
    assert np.array_equal(pickle.loads(pickle.dumps(kept)).samples(1e4), samples)
    with pytest.raises(dicemill.Error, match="needs a run file"):
        pickle.loads(pickle.dumps(result)).samples()


def test_samples_come_from_the_model_as_it_was_run(study: str) -> None:
    result = dicemill.run(study, samples=1000)
    Path("study.c").write_text(STUDY.replace("= y;", "= -1;"))
    assert (result.samples(10)["y"] > 0).all()


def test_a_missed_target_warns_and_a_run_file_goes_on() -> None:
    with pytest.warns(dicemill.RunWarning, match="target was not reached") as caught:
        first = dicemill.integrate("uniform(s)", rel_error=1e-3, samples=1000, run_file="a.run")
    assert (first.status, first.run_file, caught[0].filename) == (
        "sample_limit",
        Path("a.run"),
        __file__,
    )
    with pytest.raises(dicemill.InputError, match="`rel_error` 0.1 is looser"):
        dicemill.resume("a.run", rel_error=0.1)
    later = dicemill.resume("a.run", samples=1e8)
    assert later.status == "converged" and is_near(later, 0.5)


def test_arrays_are_tables_and_logarithms_are_kept() -> None:
    cube = np.arange(24).reshape(4, 3, 2).T
    result = dicemill.integrate(
        "table(s, cube, 1, 2, 3) - 2000 + 0 * s->in.pick",
        tables={"cube": cube, "seen": [1, 2]},
        inputs={"pick": {"empirical": "seen"}},
        log_outputs="value",
        samples=1000,
    )
    assert result["log_value"].mean == pytest.approx(cube[1, 2, 3] - 2000)
    assert math.isnan(result.mean)


def test_numbers_come_as_files_and_data_frames_hold_them() -> None:
    import pandas

    result = dicemill.run(
        lambda seen, k, big, wide: k * seen + big[1] + wide[1],
        inputs={"seen": {"empirical": pandas.Series([1, 3])}},
        parameters=pandas.Series({"k": 0.5}),
        tables={"big": np.array([0, 10], ">i4"), "wide": np.array([0, 100], np.longdouble)},
        samples=1000,
    )
    assert result.compiled and is_near(result, 111)
    assert plain(np.timedelta64(2 * 10**9, "ns")) == 2


def test_an_estimate_formats_and_is_not_joined_like_a_tuple() -> None:
    result = dicemill.integrate("uniform(s)", samples=1e4)
    assert f"{dict(result)['value']:.1f}" == "0.5 ± 0.0"
    assert f"{dicemill.Estimate(np.ones(2), np.zeros(2)):.0f}" == "[1 ± 0, 1 ± 0]"
    with pytest.raises(TypeError, match="`mean`"):
        2 * result["value"]


def test_correlations_can_be_a_matrix() -> None:
    import pandas

    inputs = dict.fromkeys("abc", {"normal": {"mean": 0, "sd": 1}})
    frame = pandas.DataFrame([[1, 0.5], [0.5, 1]], index=["c", "a"], columns=["c", "a"])
    for matrix in (frame, [[1, 0, 0.5], [0, 1, 0], [0.5, 0, 1]]):
        job: Any = {"inputs": inputs, "correlations": matrix, "samples": 1e4}
        assert is_near(dicemill.integrate("s->in.a * s->in.c", **job), 0.5)


def test_a_notebook_shows_text_as_text() -> None:
    result = dicemill.integrate("uniform(s)", samples=1000)
    result.warnings.append("<script>")
    assert "&lt;script&gt;" in result._repr_html_()


@pytest.mark.parametrize(
    ("keywords", "kind", "message"),
    [
        ({"rel_eror": 1}, TypeError, "did you mean 'rel_error'"),
        ({"rel_error": -1}, ValueError, "^rel_error must be positive"),
        ({"samples": 0.5}, ValueError, "not a count"),
        ({"bounds": [(1, 0)]}, ValueError, r"bounds\[0\] is reversed"),
        ({"method": "sobel"}, ValueError, "did you mean 'sobol'"),
        ({"inputs": {"a": 3}}, ValueError, 'must be a dict.*{"normal": {"mean": 0, "sd": 1}}'),
        ({"inputs": {"a": {"normel": {}}}}, ValueError, "did you mean 'normal'"),
        ({"inputs": ["a"]}, ValueError, "inputs must be a dict"),
        ({"parameters": {"a": np.nan}}, ValueError, "parameters.a.*not a finite number"),
        ({"parameters": {"a": np.ones(3)}}, ValueError, "in `tables`"),
        ({"parameters": {"a": 1j}}, TypeError, "parameters.a cannot be of the type complex"),
        ({"parameters": {"a": None}}, TypeError, "parameters.a cannot be"),
        ({"sweep": {"a": {1, 2}}}, TypeError, "sweep.a cannot be of the type set"),
        ({"tables": {"t": [1, np.nan]}}, ValueError, "tables.t holds NaN"),
        ({"tables": {"t": [1j]}}, ValueError, "real numbers"),
        ({"tables": {"t": np.ones((0, 2))}}, ValueError, "none empty"),
        ({"inputs": {"a": {}}, "correlations": np.eye(2)}, ValueError, r"for each of \['a'\]"),
        ({"inputs": {"a": {}}, "correlations": [[4]]}, ValueError, "is it a covariance"),
        ({"tables": {"t": [[1, 2], [3]]}}, ValueError, "tables.t has rows of different lengths"),
        ({"correlations": [("a", "b", 0.5)]}, ValueError, "must be a matrix, or a dict"),
        ({"run_file": True}, TypeError, "`run_file` must be a file's path"),
        ({"vectorized": "no"}, TypeError, "`vectorized` must be True or False"),
        ({"farm": 3}, TypeError, "`farm` must be a string"),
        ({"threads": 1.5}, ValueError, "`threads` must be 1 or more"),
        ({"threads": 0}, ValueError, "`threads` must be 1 or more"),
        ({"device": "gpu"}, ValueError, "cpu or opencl"),
        ({"farm": "@missing.token"}, ValueError, "missing.token"),
    ],
)
def test_a_mistake_is_named(keywords: Any, kind: type[Exception], message: str) -> None:
    with pytest.raises(kind, match=message):
        dicemill.integrate("1", **keywords)


def test_a_job_file_takes_no_new_parameter(study: str) -> None:
    with pytest.raises(dicemill.InputError, match="^parameters.c: the job file has no 'c'"):
        dicemill.run(study, parameters={"c": 1})
