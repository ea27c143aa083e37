"""Runs translated functions at chosen points, many to one compile, and shows each failure."""

import ctypes
import inspect
import itertools
import math
import re
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from dicemill.signature import Signature
from dicemill.translate import Translation, translate
from numpy.typing import NDArray

Array = NDArray[np.float64]
PORTABLE = Path(__file__).parents[2] / "kernels" / "portable"
HEADER = """
#include <math.h>
#include <stdlib.h>
#include "philox.h"
#include "math/normal.h"
static dm_u64 drawn;
static const char *failure;
#define uniform(s) dm_open_unit(dm_philox(1, 0, drawn++).low)
#define normal(s) normal_quantile(uniform(s))
#define fail_sample(s, text) (failure = text)
#define table(s, name, i) s->table.name[i]
static double normal_quantile(double p) { return dm_normal_quantile(p); }
double draw_at(dm_u64 place) { return dm_open_unit(dm_philox(1, 0, place).low); }
dm_u64 draws_made(void) { return drawn; }
"""
# Reading outside an array, or overflowing an integer, stops the test.
FLAGS = ["-shared", "-fPIC", "-w", "-ffp-contract=off", "-fsanitize-trap=all"]
FLAGS += ["-fsanitize=bounds,signed-integer-overflow,integer-divide-by-zero,float-cast-overflow"]


def _declared(names: Sequence[str]) -> str:
    lengths = {name.partition("[")[0]: name for name in names}
    return "".join(
        f"double {re.sub(r'[0-9]+]', lambda n: f'{n[0][:-1]} + 1]', name)};"
        for name in lengths.values()
    )


def _source(number: int, each: Translation, dimensions: int) -> str:
    own = re.sub(
        r"\b(Sample|model|c\d+|float_modulo|float_quotient)\b", rf"\1_{number}", each.source
    )
    tables = "".join(f"double {name}[{len(cells)}];" for name, cells in each.tables.items())
    return f"""
typedef struct {{
  double x[{dimensions}];
  struct {{ {_declared(each.outputs)} }} out;
  struct {{ {_declared(list(each.parameters))} }} param;
  struct {{ {tables} }} table;
}} Sample_{number};
{own}
const char *run_{number}(Sample_{number} *s) {{ failure = 0; model_{number}(s); return failure; }}
"""


class SameDraws:
    """An `rng` for CPython, which gets the draws that the model is about to get."""

    def __init__(self, library: ctypes.CDLL) -> None:
        library.draw_at.restype = ctypes.c_double
        self.draws = map(library.draw_at, itertools.count(library.draws_made()))

    def _each(self, size: Any, transform: Callable[[float], Any]) -> Any:
        if size is None:
            return transform(next(self.draws))
        return np.reshape([self._each(None, transform) for _ in range(np.prod(size))], size)

    def random(self, size: Any = None) -> Any:
        return self._each(size, float)

    def normal(self, loc: float = 0, scale: float = 1, size: Any = None) -> Any:
        return self._each(size, statistics.NormalDist(loc, scale).inv_cdf)

    def exponential(self, scale: float = 1, size: Any = None) -> Any:
        return self._each(size, lambda u: -scale * math.log(u))

    def integers(self, high: int, size: Any = None) -> Any:
        return self._each(size, lambda u: np.int64(u * high))


class Model:
    """Gives its outputs at a point, or the message with which it fails there."""

    def __init__(
        self, library: ctypes.CDLL, number: int, translation: Translation, dimensions: int
    ) -> None:
        self.library, run = library, library[f"run_{number}"]
        run.restype = ctypes.c_char_p
        self.run, self.translation, self.dimensions = run, translation, dimensions
        self.count = len(translation.outputs)
        parts = [np.zeros(dimensions + self.count), list(translation.parameters.values())]
        self.sample = np.concatenate([*parts, *translation.tables.values()])
        self.address = ctypes.c_void_p(self.sample.ctypes.data)

    def __call__(self, x: Sequence[float] | Array = ()) -> Array | str:
        self.sample[: len(x)] = x
        failure: bytes | None = self.run(self.address)
        return failure.decode() if failure else self.sample[self.dimensions :][: self.count].copy()


def compile_all(functions: Sequence[Callable[..., Any]], dimensions: int = 4) -> list[Model]:
    translations = [translate(each, Signature(coordinates=(dimensions,))) for each in functions]
    return load_all(translations, dimensions)


def load_all(translations: Sequence[Translation], dimensions: int = 4) -> list[Model]:
    text = HEADER + "".join(_source(i, each, dimensions) for i, each in enumerate(translations))
    with tempfile.TemporaryDirectory() as folder:
        file = f"{folder}/models.so"
        command = ["clang", *FLAGS, "-iquote", str(PORTABLE), "-x", "c", "-", "-o", file, "-lm"]
        subprocess.run(command, input=text.encode(), check=True)
        library = ctypes.CDLL(file)
    return [Model(library, i, each, dimensions) for i, each in enumerate(translations)]


def flat(result: Any) -> list[float]:
    if isinstance(result, dict):
        result = list(result.values())
    if isinstance(result, (list, tuple)):
        return [number for part in result for number in flat(part)]
    numbers: list[float] = np.ravel(result).astype(float).tolist()
    return numbers


def assert_agrees(function: Callable[..., Any], model: Model, x: Array) -> None:
    """Where Python raises, the model must fail and name the line."""
    more = [SameDraws(model.library)] * ("rng" in inspect.signature(function).parameters)
    got, where = model(x), f"{function.__code__.co_filename} at {x.tolist()}"
    try:
        with np.errstate(all="ignore"):
            wanted = flat(function(x.copy(), *more))
    except Exception as error:
        assert isinstance(got, str), f"{where}, Python raises {error!r}, but C gives {got}"
        trace, lines = error.__traceback__, []
        while trace is not None:
            lines.append(f"{trace.tb_frame.f_code.co_filename}:{trace.tb_lineno}: ")
            trace = trace.tb_next
        assert got.startswith(tuple(lines)), f"{where}, {got!r} is not at {lines}: {error!r}"
        return
    assert not isinstance(got, str), f"{where}, Python gives {wanted}, but C fails: {got}"
    np.testing.assert_allclose(got, wanted, rtol=1e-9, atol=1e-12, err_msg=f"{where}")
