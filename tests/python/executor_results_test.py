"""What an Executor loads from workers that it does not trust."""

import collections
import datetime
import enum
import io
import os
import pickle
import subprocess
import uuid
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import dicemill
import numpy as np
import pandas as pd
import pytest
from dicemill.interpreted import untrusted
from dicemill.interpreted.server.answers import make_array, pickled
from scipy.optimize import OptimizeResult, minimize, root_scalar


class Colour(enum.Enum):
    RED = 1


class Pair(NamedTuple):
    left: int
    right: Colour


@dataclass
class Case:
    pair: Pair


class Writer(io.FileIO):
    pass


class Calls:
    def __init__(self, *reduced: Any) -> None:
        self.reduced = reduced

    def __reduce__(self) -> Any:
        return self.reduced


def loads(data: bytes) -> Any:
    return untrusted.loads(data, lambda module: module == __name__)


def sent_back(thing: Any) -> Any:
    back = loads(pickled(thing, is_trusted=False))
    assert type(back) is type(thing)
    return back


def test_data_and_the_users_own_classes_come_back() -> None:
    for thing in (
        {"a": [1, 2.5, None, (b"b", {3})]},
        [1j, range(3), Decimal("1.5"), Fraction(1, 3), Path("a"), uuid.uuid4()],
        [datetime.datetime.now().astimezone(), SimpleNamespace(a=np.float32(1))],
        [collections.Counter("aab"), collections.defaultdict(list, a=[1]), collections.deque([1])],
        OptimizeResult(fun=np.float64(2), success=np.True_, message=np.str_("")),
        Case(Pair(1, Colour.RED)),
    ):
        assert repr(sent_back(thing)) == repr(thing)


def test_a_bounded_minimum_and_a_root_come_back() -> None:
    best = minimize(lambda x: (x[0] - 1) ** 4, [0.0], bounds=[(0, 2)])
    assert sent_back(best).hess_inv.todense() == best.hess_inv.todense()
    root = root_scalar(lambda x: x - 1, bracket=[0, 3])
    if isinstance(root, dict):  # an older SciPy's is none
        assert sent_back(root).root == 1


def test_arrays_and_tables_come_back() -> None:
    grid = np.arange(12.0).reshape(3, 4)
    records = np.array([(1, [2, 3])], [("a", ">i2"), ("b", "f4", 2)])
    objects = np.array([[[1], None]], object)
    for array in grid.T, grid[::2, 1:], grid[:0], np.array(2), records, objects:
        back = sent_back(array)
        np.testing.assert_array_equal(back, array, strict=True)
        assert back.flags.writeable

    when = pd.to_datetime(["2020-01-01", "2021-05-06"])
    frame = pd.DataFrame({"n": [1, 2], "s": ["a", None], "o": [[1], 2], "t": when})
    for table in frame, frame.set_index(["n", "t"]), frame.describe(), frame[[]], frame[:0]:
        pd.testing.assert_frame_equal(sent_back(table), table, check_index_type=True)
    pd.testing.assert_series_equal(sent_back(frame.set_index("t").s), frame.set_index("t").s)


@pytest.mark.parametrize(
    "data",
    [
        pickle.dumps(Calls(os.mkdir, ("made",))),
        pickle.dumps(Calls(eval, ("open('made', 'w')",))),
        pickle.dumps(Calls(Path.touch, (Path("made"),))),
        pickle.dumps(Calls(subprocess.Popen, (["touch", "made"],))),
        pickle.dumps(Calls(np.memmap, ("made", "u1", "w+", 0, 1))),
        pickle.dumps(Calls(Writer, ("made", "w"))),
        f"c{__name__}\nio.FileIO\n(Vmade\nVw\ntR.".encode(),
        b"(Vmade\nios\nmkdir\n.",
        # These set the state of an array, a class and a shared object.
        pickle.dumps(Calls(make_array, ("u1", (1,), b"1"), (1, (1,), "O", False, b"1"))),
        f"c{__name__}\nCase\n(N}}V__init__\nNstb.".encode(),
        pickle.dumps(Calls(Colour, (1,), {"_value_": 2})),
    ],
    ids=lambda data: str(len(data)),
)
def test_anything_else_is_refused(data: bytes) -> None:
    with pytest.raises(dicemill.Error, match="trust_workers"):
        loads(data)
    assert not os.listdir()


def test_bytes_never_become_pointers() -> None:
    for kind in "O", [("field", "O")]:
        with pytest.raises(pickle.UnpicklingError, match="pointers"):
            loads(pickle.dumps(Calls(make_array, (kind, (1,), bytes(8)))))
