"""The functions of `math` and NumPy that the model's math library has."""

import functools
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.machine import Machine
from ..core.scalars import as_float, kind_of, number, real
from ..core.values import Kind, Number, Unsupported, Value, c_literal, is_form
from ..operations.arithmetic import arithmetic, boolean, power, to_integer
from ..operations.arrays import elementwise
from ..operations.attributes import get_attribute
from ..operations.folding import refuse_pandas
from ..operations.registry import FUNCTIONS, native

INF, MOST, TINY = math.inf, sys.float_info.max, 5e-324
BELOW_ONE = math.nextafter(1, 0)
DOMAIN = "ValueError: math domain error"
ALWAYS_IN_DOUBLES = ("numpy.divide", "numpy.true_divide", "numpy.float_power", "numpy.float64")
RANGE = "OverflowError: math range error"


@dataclass(frozen=True)
class Rule:
    # Its name in NumPy or SciPy.
    ufunc: str
    # Outside these, `math` raises a ValueError.
    domain: tuple[float, float] = (-INF, INF)
    values: tuple[float, float] = (-INF, INF)
    # Between this and infinity, `math` raises an OverflowError.
    overflow: float = INF
    rises: bool = True


RULES = {
    "sqrt": Rule("numpy.sqrt", (0, INF), (0, INF)),
    "cbrt": Rule("numpy.cbrt"),
    "exp": Rule("numpy.exp", values=(0, INF), overflow=709.782712893384),
    "exp2": Rule("numpy.exp2", values=(0, INF), overflow=math.nextafter(1024, 0)),
    "expm1": Rule("numpy.expm1", values=(-1, INF), overflow=709.782712893384),
    "log": Rule("numpy.log", (TINY, INF)),
    "log2": Rule("numpy.log2", (TINY, INF)),
    "log10": Rule("numpy.log10", (TINY, INF)),
    "log1p": Rule("numpy.log1p", (-BELOW_ONE, INF)),
    "sin": Rule("numpy.sin", (-MOST, MOST), (-1.001, 1.001), rises=False),
    "cos": Rule("numpy.cos", (-MOST, MOST), (-1.001, 1.001), rises=False),
    "tan": Rule("numpy.tan", (-MOST, MOST), (-1e19, 1e19), rises=False),
    "asin": Rule("numpy.arcsin", (-1, 1), (-2, 2)),
    "acos": Rule("numpy.arccos", (-1, 1), (0, 4), rises=False),
    "atan": Rule("numpy.arctan", values=(-2, 2)),
    "sinh": Rule("numpy.sinh", overflow=710.4758600739439),
    "cosh": Rule("numpy.cosh", values=(0.99, INF), overflow=710.4758600739439, rises=False),
    "tanh": Rule("numpy.tanh", values=(-1.001, 1.001)),
    "asinh": Rule("numpy.arcsinh"),
    "acosh": Rule("numpy.arccosh", (1, INF), (0, INF)),
    "atanh": Rule("numpy.arctanh", (-BELOW_ONE, BELOW_ONE)),
    "erf": Rule("scipy.special.erf", values=(-1.001, 1.001)),
    "erfc": Rule("scipy.special.erfc", values=(0, 2.001), rises=False),
    "lgamma": Rule("scipy.special.gammaln", rises=False),
    "tgamma": Rule("scipy.special.gamma", rises=False),
    "normal_quantile": Rule("scipy.special.ndtri", rises=False),
    "fabs": Rule("numpy.fabs", values=(0, INF), rises=False),
}


def _bounds(name: str, x: Number) -> tuple[float, float]:
    rule, function = RULES[name], getattr(math, name, None)
    ends = list(rule.values)
    for i, at in enumerate((x.low, x.high)):
        is_safe = rule.domain[0] <= at <= rule.domain[1] and at < rule.overflow and name != "sinh"
        if rule.rises and function and is_safe and math.isfinite(end := function(at)):
            # Ours may differ from this machine's in the last digits.
            margin = abs(end) * 1e-9 + 1e-320
            ends[i] = max(end + margin if i else end - margin, rule.values[0])
    return ends[0], ends[1]


def apply(m: Machine, name: str, value: Value, is_numpy: bool) -> Number:
    x, rule = real(m, value), RULES[name]
    if not is_numpy:
        outside = [f"{x.code} < {c_literal(rule.domain[0])}"] * (x.low < rule.domain[0])
        outside += [f"{x.code} > {c_literal(rule.domain[1])}"] * (x.high > rule.domain[1])
        if outside:
            m.check(" || ".join(outside), DOMAIN)
        size = f"fabs({x.code})" if name.endswith("h") else x.code
        if max(x.high, -x.low if name.endswith("h") else 0) > rule.overflow:
            m.check(f"{size} > {rule.overflow!r} && isfinite({x.code})", RANGE)
    result = m.compute(Kind.FLOAT, f"{name}({x.code})", *_bounds(name, x), is_numpy)
    if name.endswith("gamma") and not is_numpy:
        is_bad = f"!isfinite({result.code}) && {x.code} < INFINITY"
        m.check(is_bad + (f" && {x.code} > -INFINITY" if name == "lgamma" else ""), DOMAIN)
    return result


def _is_short(value: Value) -> bool:
    if type(value) is not Number:
        return isinstance(value.value, (bool, np.bool_, np.int8, np.int16))
    return value.bits < 32 or value.kind == Kind.BOOL


def ufunc(*names: str) -> Callable[[Callable[..., Value]], Callable[..., Value]]:
    """Registers a native function of numbers as one that maps over arrays too."""

    def register(work: Callable[..., Value]) -> Callable[..., Value]:
        def one(m: Machine, *cells: Value) -> Value:
            result = work(m, *cells)
            is_short = all(map(_is_short, cells)) and names[0] not in ALWAYS_IN_DOUBLES
            if is_short and kind_of(m, result) == Kind.FLOAT:
                raise Unsupported("NumPy would compute this with short floats; use float() first")
            return result

        def mapped(m: Machine, *values: Value) -> Value:
            refuse_pandas(*values)
            if is_form(m.content(values[0]), "object"):
                # NumPy, too, leaves an object's `exp` to its method of that name.
                return m.call(get_attribute(m, values[0], names[0].split(".")[-1]), *values[1:])
            return elementwise(m, functools.partial(one, m), *values)

        native(*names, streams=True)(mapped)
        return work

    return register


def _register(name: str) -> None:
    ufunc(RULES[name].ufunc)(lambda m, x: apply(m, name, x, True))
    native("math.gamma" if name == "tgamma" else f"math.{name}")(
        lambda m, x: apply(m, name, x, False)
    )


def _register_rounding(name: str) -> None:
    def rounded(m: Machine, value: Value) -> Number:
        x = real(m, value)
        return m.compute(x.kind, f"{name}({x.code})", x.low - 1, x.high + 1)

    ufunc(f"numpy.{name}")(rounded)
    native(f"math.{name}")(lambda m, x: to_integer(m, x, name))


def _register_test(name: str) -> None:
    test = ufunc(f"numpy.{name}")(lambda m, x: boolean(m, f"{name}({real(m, x).code}) != 0"))
    native(f"math.{name}")(test)


def _register_pair(name: str, in_numpy: str, low: float, high: float) -> None:
    def work(m: Machine, a: Value, b: Value) -> Number:
        return m.compute(Kind.FLOAT, f"{name}({real(m, a).code}, {real(m, b).code})", low, high)

    native(f"math.{name}")(ufunc(f"numpy.{in_numpy}")(work))


for _name in RULES:
    _register(_name)
for _name in ("floor", "ceil", "trunc", "rint"):
    _register_rounding(_name)
for _name in ("isnan", "isinf", "isfinite"):
    _register_test(_name)
_register_pair("atan2", "arctan2", -4, 4)
_register_pair("copysign", "copysign", -INF, INF)
_register_pair("nextafter", "nextafter", -INF, INF)


# For the library, which cannot count on SciPy.
log_gamma: Any = FUNCTIONS["scipy.special.gammaln"]
gamma: Any = FUNCTIONS["scipy.special.gamma"]
erf: Any = FUNCTIONS["scipy.special.erf"]
erfc: Any = FUNCTIONS["scipy.special.erfc"]
normal_quantile: Any = FUNCTIONS["scipy.special.ndtri"]


@native("math.log")
def _log(m: Machine, x: Value, base: Value = None) -> Number:
    result = apply(m, "log", x, False)
    return result if base is None else arithmetic(m, "/", result, apply(m, "log", base, False))


@native("math.pow")
def _pow(m: Machine, a: Value, b: Value) -> Number:
    if kind_of(m, b) <= Kind.INT:
        return power(m, as_float(m, a), real(m, number(m, b)), Kind.FLOAT, False)
    return arithmetic(
        m,
        "**",
        as_float(m, a),
        replace(b, numpy=False) if type(b) is Number else m.outside.step(float, b),
    )


@native("math.hypot")
def _hypot(m: Machine, first: Value, *others: Value) -> Number:
    result = apply(m, "fabs", first, False)
    for other in others:
        result = m.compute(Kind.FLOAT, f"hypot({result.code}, {real(m, other).code})", 0)
    return result


ufunc("numpy.hypot")(lambda m, a, b: _hypot(m, a, b))


def _register_rest(name: str) -> None:
    def rest(m: Machine, a: Value, b: Value) -> Number:
        x, y = real(m, a).code, real(m, b).code
        m.check(f"({y} == 0 && !isnan({x})) || (isinf({x}) && !isnan({y}))", DOMAIN)
        return m.compute(Kind.FLOAT, f"{name}({x}, {y})")

    native(f"math.{name}")(rest)


_register_rest("fmod")
_register_rest("remainder")


@ufunc("numpy.fmod")
def _fmod(m: Machine, a: Value, b: Value) -> Number:
    if max(kind_of(m, a), kind_of(m, b)) <= Kind.INT:
        raise Unsupported("fmod compiles only for floats")
    x, y = real(m, a), real(m, b)
    return m.compute(max(x.kind, y.kind), f"fmod({x.code}, {y.code})")


@native("math.fma")
def fma(m: Machine, a: Value, b: Value, c: Value) -> Number:
    return m.compute(Kind.FLOAT, f"fma({', '.join(real(m, each).code for each in (a, b, c))})")
