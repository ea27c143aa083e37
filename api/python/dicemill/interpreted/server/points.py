"""Serves a function's points, or tries it once to learn its outputs."""

import io
import json
import os
import pickle
import struct
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from . import rebuild, report, stream
from .evaluator import Batch, Evaluator, PointFailed
from .names import with_own_names
from .outputs import Outputs

HEAD = struct.Struct("<4q")
FAILED_POINT = struct.Struct("<q")
OUTPUTS_FILE = "outputs.json"
LONGEST_IMPORT_SECONDS = 5


def names_in(variable: str) -> list[str]:
    return [with_own_names(name) for name in os.environ[variable].split(",") if name]


def read_batch(request: bytes, parameter_names: list[str]) -> Batch:
    count, axes, parameter_count, _outputs = HEAD.unpack_from(request)
    ends = np.cumsum([parameter_count, count * axes, count])
    parameters, points, seeds, excused = np.split(np.frombuffer(request, offset=HEAD.size), ends)
    return Batch(
        points.reshape(count, axes),
        seeds.view(np.int64),
        excused.view(np.int64) != 0,
        dict(zip(parameter_names, parameters.tolist(), strict=True)),
    )


def load(file: Path, names: list[str], are_stated: bool, histograms: list[str] | None) -> Evaluator:
    call, generators = rebuild.load(file.read_bytes())
    outputs = Outputs(names, are_stated, call.takes_x)
    return Evaluator(call, outputs, generators, histograms or list(call.histograms))


def text_of(failure: PointFailed, evaluator: Evaluator, batch: Batch) -> str:
    point = evaluator.call.describe_point(batch.points[failure.index], batch.parameters)
    if evaluator.call.is_opaque and isinstance(
        failure.error, TypeError | AttributeError | IndexError
    ):
        report.add_note(failure.error, report.WRAPPER_ADVICE)
    return report.failure_text(failure.error, point)


def serve(function_file: Path) -> None:
    outputs = json.loads(function_file.with_name(OUTPUTS_FILE).read_text())
    parameter_names = names_in("DICEMILL_PARAMETERS")
    evaluator = None
    try:
        histograms = names_in("DICEMILL_HISTOGRAMS")
        evaluator = load(function_file, outputs["names"], outputs["are_stated"], histograms)
    except Exception as error:
        not_loaded = report.failure_text(error, None).encode()

    def answer_to(request: bytes) -> bytes:
        if evaluator is None:
            return FAILED_POINT.pack(0) + not_loaded
        batch = read_batch(request, parameter_names)
        try:
            values, tallies = evaluator.evaluate(batch)
        except PointFailed as failure:
            return FAILED_POINT.pack(failure.index) + text_of(failure, evaluator, batch).encode()
        return b"".join((FAILED_POINT.pack(-1), values.tobytes(), tallies.tobytes()))

    # A vectorized function's random numbers and rounding depend on which points share a call.
    wants_groups = evaluator is not None and evaluator.call.vectorized
    stream.serve(b"points3\n" if wants_groups else b"points2\n", answer_to)


def seconds_to_evaluate(evaluator: Evaluator, batch: Batch) -> float:
    started = time.perf_counter()
    evaluator.evaluate(batch)
    return time.perf_counter() - started


def trial_of(function_file: Path, batch: Batch) -> dict[str, Any]:
    try:
        evaluator = load(function_file, [], False, None)
    except Exception as error:
        return {"failure": report.failure_text(error, None)}
    modules = len(sys.modules)
    try:
        with redirect_stdout(printed := io.TextIOWrapper(io.BytesIO(), write_through=True)):
            seconds = seconds_to_evaluate(evaluator, batch)
            if len(sys.modules) > modules and seconds < LONGEST_IMPORT_SECONDS:
                seconds = seconds_to_evaluate(evaluator, batch)  # the first had imports to do
    except PointFailed as failure:
        return {"failure": text_of(failure, evaluator, batch)}
    return {"outputs": evaluator.outputs.names, "seconds": seconds, "prints": printed.tell() > 0}


def try_once(function_file: Path) -> None:
    """Reads a Batch from standard input, and answers on standard output."""
    batch = pickle.load(sys.stdin.buffer)
    with open(os.dup(1), "w") as answer:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        before = set(sys.modules)
        trial = trial_of(function_file, batch)
        json.dump({**trial, "modules": sorted(sys.modules.keys() - before)}, answer)
    os._exit(0)
