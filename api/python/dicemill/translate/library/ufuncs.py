"""NumPy's other elementwise functions."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.machine import Machine
from ..core.scalars import as_float, as_kind, kind_of, number
from ..core.values import Kind, Known, Number, Value, is_none, whole
from ..operations.arithmetic import absolute, arithmetic, extreme, is_true, negation, select, unary
from ..operations.arrays import converted, elementwise
from ..operations.folding import fold, refuse_pandas
from ..operations.registry import FUNCTIONS, native
from .math_functions import ufunc

SIGNS = {
    **{"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "true_divide": "/"},
    **{"floor_divide": "//", "remainder": "%", "power": "**", "less": "<", "less_equal": "<="},
    **{"greater": ">", "greater_equal": ">=", "equal": "==", "not_equal": "!="},
    **{"bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^"},
}


def as_numpy_float(m: Machine, value: Value) -> Value:
    return fold(m, np.float64, value) or as_float(m, value, True)


def ufunc_in_python(*names: str) -> Callable[[Callable[..., Any]], Any]:
    """Marks a function of single floats, which get NumPy's meaning. It then maps over arrays."""

    def register(function: Callable[..., Any]) -> Any:
        @ufunc(*names)
        def work(m: Machine, *values: Value) -> Value:
            return as_float(m, m.call(function, *(as_numpy_float(m, value) for value in values)))

        return FUNCTIONS[names[0]]

    return register


def _register_sign(name: str, sign: str) -> None:
    ufunc(f"numpy.{name}")(lambda m, a, b: arithmetic(m, sign, a, b))


def _register_logical(name: str, sign: str) -> None:
    ufunc(f"numpy.logical_{name}")(
        lambda m, a, b: arithmetic(m, sign, is_true(m, a), is_true(m, b))
    )


for _name, _sign in SIGNS.items():
    _register_sign(_name, _sign)
for _name, _sign in (("and", "&"), ("or", "|"), ("xor", "^")):
    _register_logical(_name, _sign)
ufunc("numpy.logical_not")(lambda m, a: negation(m, is_true(m, a)))
ufunc("numpy.negative")(lambda m, a: unary(m, "-", a))
ufunc("numpy.invert")(lambda m, a: unary(m, "~", a))
ufunc("numpy.absolute")(absolute)
ufunc("numpy.conjugate")(number)
native("array.conjugate", "array.conj")(lambda m, a: a)
ufunc("numpy.square")(lambda m, a: arithmetic(m, "*", a, a))
ufunc("numpy.float_power")(lambda m, a, b: arithmetic(m, "**", as_numpy_float(m, a), b))
ufunc("numpy.radians", "numpy.deg2rad")(lambda m, a: arithmetic(m, "*", a, Known(math.pi / 180)))
ufunc("numpy.degrees", "numpy.rad2deg")(lambda m, a: arithmetic(m, "*", a, Known(180 / math.pi)))


def promoted(m: Machine, *values: Value) -> list[Value]:
    kind = max(kind_of(m, value) for value in values)
    return [replace(as_kind(m, value, kind), kind=kind) for value in values]


def _numpy_extreme(m: Machine, is_max: bool, a: Value, b: Value, keeps_nan: bool = True) -> Number:
    a, b = promoted(m, a, b)
    # `extreme` keeps a NaN in its first place, and drops one in its second.
    if (a.low == a.high) == keeps_nan:
        a, b = b, a
    result = extreme(m, is_max, a, b)
    doubtful = b if keeps_nan else a
    if a.kind <= Kind.INT or doubtful.low == doubtful.high:
        return result
    result = select(m, arithmetic(m, "!=", doubtful, doubtful), b, result)
    if keeps_nan and is_max:
        return replace(result, low=max(a.low, b.low))
    return replace(result, high=min(a.high, b.high)) if keeps_nan else result


@ufunc("numpy.maximum")
def maximum(m: Machine, a: Value, b: Value) -> Number:
    return _numpy_extreme(m, True, a, b)


@ufunc("numpy.minimum")
def minimum(m: Machine, a: Value, b: Value) -> Number:
    return _numpy_extreme(m, False, a, b)


ufunc("numpy.fmax")(lambda m, a, b: _numpy_extreme(m, True, a, b, keeps_nan=False))
ufunc("numpy.fmin")(lambda m, a, b: _numpy_extreme(m, False, a, b, keeps_nan=False))


@native("numpy.clip", "array.clip", streams=True)
def _clip(m: Machine, a: Value, a_min: Value = None, a_max: Value = None, **named: Value) -> Value:
    refuse_pandas(a)
    a = elementwise(m, lambda cell: cell, a)  # a new array, even with no limits
    for work, limit in ((maximum, named.pop("min", a_min)), (minimum, named.pop("max", a_max))):
        if limit is not None and not is_none(limit):
            a = FUNCTIONS[f"numpy.{work.__name__}"](m, a, limit, **named)
    return a


@native("numpy.where", streams=True)
def _where(m: Machine, condition: Value, *choices: Value) -> Value:
    if not choices:
        return m.call(FUNCTIONS["numpy.nonzero"], condition)

    def choose(test: Value, yes: Value, no: Value) -> Number:
        return select(m, is_true(m, test), *promoted(m, yes, no))

    return elementwise(m, choose, condition, *choices)


@ufunc("numpy.sign")
def _sign_of(m: Machine, value: Value) -> Number:
    a = number(m, value)
    code = f"{a.code} > 0 ? 1 : {a.code} < 0 ? -1 : {a.code} == 0 ? 0 : {a.code}"
    return m.compute(a.kind, code, -1, 1)


def _register_type(name: str, kind: Kind, bits: int = 64) -> None:
    ufunc(f"numpy.{name}")(lambda m, value: converted(m, value, kind, bits))


_register_type("float64", Kind.FLOAT)
_register_type("bool", Kind.BOOL)
_register_type("bool_", Kind.BOOL)
for _bits in (8, 16, 32, 64):
    _register_type(f"int{_bits}", Kind.INT, _bits)


@native("numpy.round", "numpy.around", "array.round", streams=True)
def _round(m: Machine, a: Value, decimals: Value = whole(0)) -> Value:  # noqa: B008
    return elementwise(m, lambda x: m.call(FUNCTIONS["number.round"], x, decimals, Known(False)), a)


@ufunc_in_python("numpy.heaviside")
def _heaviside(x: Any, at_zero: Any) -> Any:
    return 1.0 if x > 0 else 0.0 if x < 0 else at_zero if x == 0 else x


@ufunc_in_python("numpy.logaddexp")
def _logaddexp(a: Any, b: Any) -> Any:
    return np.maximum(a, b) + np.log1p(np.exp(np.where(a == b, 0.0, -abs(a - b))))


@ufunc_in_python("numpy.sinc")
def _sinc(x: Any) -> Any:
    angle = np.pi * np.where(x == 0, 1e-20, x)
    return np.sin(angle) / angle


@ufunc_in_python("numpy.nan_to_num")
def _nan_to_num(x: Any) -> Any:
    return np.where(x != x, 0.0, np.clip(x, -1.7976931348623157e308, 1.7976931348623157e308))
