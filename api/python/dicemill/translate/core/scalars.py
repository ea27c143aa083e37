"""How a number reaches C: as a literal, or as a parameter that can change with no new compile."""

import enum
import math
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from .machine import Machine
from .values import (
    EXACT,
    Array,
    Choice,
    Kind,
    Known,
    Lazy,
    NoneAsNumber,
    Number,
    Record,
    Ref,
    Unsupported,
    Value,
    c_literal,
    is_none,
    whole,
)

MOST_PARAMETERS = 1000
KINDS = {"b": Kind.BOOL, "i": Kind.INT, "f": Kind.FLOAT}


def kind_of_dtype(dtype: np.dtype[Any]) -> tuple[Kind, int]:
    """With the bits of an integer."""
    if dtype.kind not in KINDS or (dtype.kind == "f" and dtype.itemsize != 8):
        raise Unsupported(f"it computes with {dtype}; use float64, a signed integer or bool")
    return KINDS[dtype.kind], 8 * dtype.itemsize if dtype.kind == "i" else 64


def is_number(value: Value) -> bool:
    if type(value) is Known:
        # A flag stays a label, since its operators are not those of an int.
        kinds = (int, float, np.integer, np.floating, np.bool_)
        return isinstance(value.value, kinds) and not isinstance(value.value, enum.Flag)
    return type(value) is Number


def describe(m: Machine, value: Value) -> str:
    """Its type, for a message."""
    value = m.content(value) if type(value) is Ref else value
    if type(value) is Known:
        return "None" if value.value is None else f"a {type(value.value).__name__}"
    if type(value) is Record and value.form == "stored":
        return "a list"
    if type(value) is Record:
        return f"a {value.detail[0].__name__ if value.form == 'object' else value.form}"
    if type(value) is Choice:
        return " or ".join(describe(m, option) for option in value.options)
    return "an array" if type(value) in (Array, Lazy) else "a number"


def kind_of(m: Machine, value: Value) -> Kind:
    if not is_number(m.content(value)):
        raise (NoneAsNumber if is_none(value) else Unsupported)(
            f"it uses {describe(m, value)} as a number"
        )
    if type(value) is Number:
        return value.kind
    if isinstance(value.value, np.generic):
        return kind_of_dtype(value.value.dtype)[0]
    if isinstance(value.value, int):
        return Kind.BOOL if isinstance(value.value, bool) else Kind.INT
    return Kind.FLOAT


def rough_bounds(value: float) -> tuple[float, float] | None:
    """Enough to show that most checks cannot fail, and true of most values that replace it."""
    if 1e-30 <= abs(value) <= 1e30:
        return (1e-30, 1e30) if value > 0 else (-1e30, -1e-30)
    if value == 0:
        return 0.0, 1e30
    return (-sys.float_info.max, sys.float_info.max) if abs(value) <= sys.float_info.max else None


def _double(m: Machine, known: Known, kind: Kind) -> Number:
    is_numpy = isinstance(known.value, np.generic)
    if known.node is not None and (
        known.node in m.parameters or len(m.parameters) < MOST_PARAMETERS
    ):
        bounds = m.outside.rely(known, rough_bounds)
        if bounds is not None:
            name = m.parameters.setdefault(known.node, f"captured_{len(m.parameters)}")
            return Number(f"s->param.{name}", kind, bounds[0], bounds[1], is_numpy)
    value = float(m.outside.pin(known))
    low, high = (-math.inf, math.inf) if value != value else (value, value)
    return Number(c_literal(value), kind, low, high, is_numpy)


def number(m: Machine, value: Value) -> Number:
    kind = kind_of(m, value)
    if type(value) is Number:
        return value
    if kind == Kind.FLOAT:
        return _double(m, value, kind)
    is_numpy = isinstance(value.value, np.generic)
    bits = kind_of_dtype(value.value.dtype)[1] if is_numpy else 64
    return whole(int(m.outside.pin(value)), kind, is_numpy, bits)


def real(m: Machine, value: Value) -> Number:
    """The same as a double. What was an integer becomes MIXED."""
    if kind_of(m, value) >= Kind.MIXED:
        return number(m, value)
    if type(value) is Known:
        return _double(m, value, Kind.MIXED)
    low, high = float(value.low), float(value.high)
    if value.constant is not None:
        return Number(c_literal(low), Kind.MIXED, low, high, value.numpy)
    # AVX2 converts only 32-bit integers by vectors.
    cast = "(double)(int)" if max(-low, high) < 2**31 else "(double)"
    return m.compute(Kind.MIXED, cast + value.code, low, high, value.numpy)


def as_float(m: Machine, value: Value, numpy: bool | None = False) -> Number:
    return replace(real(m, value), kind=Kind.FLOAT, numpy=numpy)


def as_kind(m: Machine, value: Value, kind: Kind) -> Number:
    """For a variable of that kind, which is no narrower than the value's."""
    return real(m, value) if kind >= Kind.MIXED else number(m, value)


def integer(m: Machine, value: Value) -> Number:
    """For an index or a count."""
    if kind_of(m, value) > Kind.INT:
        raise Unsupported("an index or a count may be a float here; convert it with int()")
    given = number(m, value)
    return Number(given.code, Kind.INT, given.low, given.high, offsets=given.offsets)


def constant(m: Machine, value: Value, what: str) -> Any:
    """The Python value of something that must be the same for every sample."""
    if type(value) is Number and value.constant is not None:
        return bool(value.constant) if value.kind == Kind.BOOL else value.constant
    if type(value) is Record and value.form == "tuple":
        return tuple(constant(m, part, what) for part in value.parts)
    if type(value) is not Known:
        raise Unsupported(f"{what} must be the same for every sample")
    return m.outside.pin(value)


def require_exact(m: Machine, value: Number) -> None:
    """Before the last digits matter of what may be an integer, though C holds it in a double."""
    if value.kind == Kind.MIXED and max(-value.low, value.high) >= EXACT:
        m.check(
            f"fabs({value.code}) >= {float(EXACT)!r}",
            "OverflowError: this number may be an integer too large for compiled code",
        )


def either_numpy(*numbers: Number) -> bool | None:
    """Whether an operation on them is NumPy's."""
    flags = {each.numpy for each in numbers}
    return True if True in flags else None if None in flags else False


def common_numpy(*flags: bool | None) -> bool | None:
    """For a variable that may hold any of them."""
    return flags[0] if len(set(flags)) == 1 else None
