"""What compiled code cannot do as Python does must be refused, or fail with its line."""
# mypy: ignore-errors

import enum
import functools
import logging
import math
import os
import random
import time
from collections import namedtuple
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from dicemill.signature import Signature
from dicemill.translate import Untranslatable, translate
from dicemill.translate.core import bytecode
from dicemill.translate.operations.registry import FUNCTIONS
from scipy import stats
from translate_host import compile_all, load_all

FOUR = Signature(coordinates=(4,))
SHARED, SEEN, SHORT, calls = np.zeros(3), [], np.ones(4, np.float32), 0
UNSIGNED, GENERATOR = np.ones(4, np.uint8), np.random.default_rng(1)


@dataclass
class Box:
    value: float


class FromOne(list):
    def __getitem__(self, index):
        return super().__getitem__(index - 1)


class Doubled(namedtuple("Doubled", "value")):
    def __new__(cls, value):
        return super().__new__(cls, 2 * value)


class Floor:
    def __set__(self, owner, value):
        vars(owner)["value"] = max(value, 0.5)


class Floored(Box):
    value = Floor()


class Noise:
    def __get__(self, owner, kind):
        return random.random()


class Counting:
    noise, count = Noise(), 0

    def __getattr__(self, name):
        self.count += 1
        return self.count


@functools.lru_cache
def cached(size):
    return np.arange(size * 1.0), [size]


def changes_a_cached_array(x):
    cached(3)[0][1:] += x[0]


COUNTING, FILE, LOG = Counting(), Path("data.txt"), logging.getLogger(__name__)
Fault = enum.IntFlag("Fault", "HOT WET")
Stage = enum.IntEnum("Stage", "WELL SICK")
RANKS, RETURNS = FromOne([1.0, 2.0]), pd.DataFrame(np.eye(4))


def changes_what_it_has_reshaped(x):
    square = np.outer(x, x)
    view = square[::2].reshape(2, 2, 2)
    square[0, 0] = 5
    return view


def counts_calls(x):
    global calls
    calls += 1


def writes_to_a_global_array(x):
    SHARED[1:][0] += x[0]


def catches(x):
    try:
        return math.log(x[0] - 0.5)
    except ValueError:
        return 0


def changes_an_entry_of_a_growing_list(x):
    boxes = []
    while len(boxes) < 1 / x[0]:
        boxes.append(Box(1))
    boxes[-1].value = 2
    return boxes[-1].value


def changes_what_it_has_appended(x):
    box, boxes = Box(1), []
    while len(boxes) < 1 / x[0]:
        boxes.append(box)
    box.value = 2
    return boxes[0].value


def recurses(x):
    return 1 if x[0] > 1 else 1 + recurses(2 * x)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (counts_calls, "changes a global"),
        (writes_to_a_global_array, "outlives the sample"),
        (catches, "`try`"),
        (changes_an_entry_of_a_growing_list, "change a copy"),
        (changes_what_it_has_appended, "change a copy"),
        (changes_what_it_has_reshaped, "change a copy"),
        (recurses, "recursive"),
        (changes_a_cached_array, "in a cache"),
        (lambda x: cached(3)[1].append(x[0]), "in a cache"),
        (lambda x: COUNTING.noise * x[0], "'noise'"),
        (lambda x: ~(Fault.HOT if x[0] < 0.5 else Fault.WET), "__invert__"),
        (lambda x: len(FILE.read_text()), "it calls pathlib.*read_text"),
        (lambda x: LOG.warning("hot"), "it calls logging.*warning"),
        (lambda x: len(os.path.join("a", "b")), "it calls posixpath.join"),
        (lambda x: RANKS[int(2 * x[0])], "redefines __getitem__"),
        (lambda x: Doubled(x[0]), "makes a"),
        (lambda x: Floored(x[0]).value, "property"),
        (lambda x: max(Stage.WELL, int(3 * x[0])).name == "WELL", "'name'"),
        (lambda x: isinstance(max(Stage.WELL, int(3 * x[0])), Stage), "class of a number"),
        (lambda x: 1 if Box(x[0]) == Floored else 0, "NotImplemented"),
        (lambda x: (RETURNS @ x).std(), "pandas"),
        (lambda x: np.maximum(RETURNS[0], x[0]).std(), "pandas"),
        (lambda x: int(4 * x[0]) in RETURNS[0], "pandas"),
        (lambda x: np.vectorize(lambda v: max(0, v - 0.5))(x), "type of the first"),
        (lambda x: np.divide.accumulate((9 * x).astype(int)), "only floats"),
        (lambda x: np.linalg.norm(x.reshape(2, 2), 1, (0, 1)), "default norm"),
        (lambda x: stats.multivariate_normal.pdf(x, 0.5), "as many entries"),
        (lambda x: SEEN.append(x[0]), "keep state"),
        (lambda x: SHORT[0] * x[0], "float32"),
        (lambda x: (UNSIGNED - int(3 * x[0]))[0], "uint8"),
        (lambda x: np.radians(np.int8(9 * x[0])), "short floats"),
        (lambda x: x[0] * time.time(), "time.time"),
        (lambda x: x[0] * random.random(), "generator of its own"),
        (lambda x: x[0] * GENERATOR.random(), "generator of its own"),
        (lambda x: x[0] * np.random.rand(), "generator of its own"),
        (lambda x: print(x) or 1, "print"),
        (lambda x: np.exp(x, out=x), "do not compile"),
        (lambda x: np.hypot(x, x, x), "does not compile"),
        (lambda x: np.repeat(x, [1, 2, 1, 0]).sum(), "one count"),
        (lambda x: np.full_like(max(0, x[0] - 0.5), x[1]), "on some paths"),
    ],
)
def test_refusal_names_the_file_and_the_reason(function, reason):
    with pytest.raises(Untranslatable, match=reason) as refusal:
        translate(function, FOUR)
    assert refusal.value.file == __file__
    assert 0 <= refusal.value.line - function.__code__.co_firstlineno <= 5


def test_a_getattr_that_keeps_state_is_neither_compiled_nor_called():
    counting = Counting()
    with pytest.raises(Untranslatable, match="keep state"):
        translate(lambda x: counting.next * x[0], FOUR)
    assert counting.count == 0


def long_list(x):
    entries = []
    while len(entries) < 1e5 * x[0]:
        entries.append(x[1])
    return sum(entries)


def test_limits_of_compiled_code_fail_with_the_line():
    cases = {
        (lambda x: int(x[0] * 2**62) * 8): "OverflowError",
        (lambda x: 3 ** int(x[0] * 100)): "OverflowError",
        (lambda x: 1 << int(x[0] * 200)): "OverflowError",
        (lambda x: int(x[0] * 1e30)): r"past 2**63",
        (lambda x: np.int8(200 * x[0]) * np.int8(2)): "8 bits",
        (lambda x: float(x[0] - 1) ** 0.5): "not a real number",
        (lambda x: np.array([np.int8(200 * x[0])]) * 2): "8 bits",
        (lambda x: int(2 * x[0]) + 2**53 == 2.0**53): "too large",
        long_list: "entries",
    }
    for (function, text), model in zip(cases.items(), compile_all(list(cases)), strict=True):
        failure = model([0.5] * 4)
        assert text in failure
        line = function.__code__.co_firstlineno + 3 * (function is long_list)
        assert failure.startswith(f"{__file__}:{line}: ")


def test_unknown_python_is_refused(monkeypatch):
    monkeypatch.setattr(bytecode, "IS_KNOWN_VERSION", False)
    with pytest.raises(Untranslatable, match="CPython 3.10 to"):
        translate(lambda x: x[0], FOUR)


def test_unknown_instruction_is_refused(monkeypatch):
    monkeypatch.delitem(bytecode.FIXED, "UNARY_NEGATIVE")
    with pytest.raises(Untranslatable, match="UNARY_NEGATIVE"):
        translate(lambda x: -x[0], FOUR)


def test_fault_of_the_translator_is_a_refusal(monkeypatch):
    monkeypatch.setitem(FUNCTIONS, "builtins.iter", None)
    with pytest.raises(Untranslatable, match="TypeError"):
        translate(lambda x: sum(v for v in x), FOUR)


def test_captured_values_are_read_afresh_and_need_no_new_source():
    scope = {"a": 2.0, "data": np.arange(20.0), "n": 2}
    function = eval(
        "lambda x: sum(a * float(data[i]) for i in range(n)) / (a * float(x[0]))", scope
    )
    made = [translate(function, FOUR)]
    for change in ({"a": 3.0}, {"data": np.arange(20.0) + 1}, {"n": 3}, {"a": 0.0}):
        scope |= change
        made.append(translate(function, FOUR))
    assert made[0].source == made[1].source
    *values, failure = (model([0.5] * 4) for model in load_all(made))
    assert np.ravel(values).tolist() == [2, 2, 6, 12]
    assert "ZeroDivisionError" in failure
