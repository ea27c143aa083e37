"""Python's built-in functions on numbers, and `dicemill.tally`."""

import dataclasses
import math
import numbers
from typing import Any

import numpy as np

from ...interpreted.server.names import c_name
from ..core.machine import Machine
from ..core.memory import ZERO, is_array, read, tuple_parts
from ..core.scalars import as_float, constant, describe, is_number, kind_of, number, real
from ..core.values import (
    NONE,
    Kind,
    Known,
    Number,
    Record,
    Unsupported,
    Unusable,
    Value,
    is_form,
    tuple_of,
)
from ..operations.arithmetic import absolute, extreme, to_integer
from ..operations.arrays import as_array, broadcast, common_shape, elementwise
from ..operations.attributes import TRUSTED, get_attribute, special_method
from ..operations.containers import dict_entries, is_dict, sequence_type
from ..operations.folding import known, package_of
from ..operations.operators import binary, truth
from ..operations.registry import FUNCTIONS, native, stands_for
from ..operations.sequences import items_of, length_of
from .math_functions import fma

ONE = Known(1.0)


@native()
def is_constant(m: Machine, value: Value) -> Known:
    """For the library: whether the value is the same for every sample."""
    return Known(known(m, value) is not None)


@native()
def is_numpys(m: Machine, value: Value) -> Known:
    flag = number(m, value).numpy
    if flag is None:
        raise Unsupported("this differs between NumPy's numbers and Python's; use float()")
    return Known(flag)


@native()
def is_whole(m: Machine, value: Value) -> Known:
    return Known(kind_of(m, value) <= Kind.INT)


@native()
def is_mixed(m: Machine, value: Value) -> Known:
    return Known(kind_of(m, value) == Kind.MIXED)


@native("builtins.len")
def _len(m: Machine, value: Value) -> Value:
    if method := special_method(m, value, "__len__"):
        return m.call(method, value)
    return Known(len(dict_entries(m, value))) if is_dict(m, value) else length_of(m, value)


@native("builtins.abs", streams=True)
def _abs(m: Machine, value: Value) -> Value:
    if method := special_method(m, value, "__abs__"):
        return m.call(method, value)
    return (
        elementwise(m, lambda x: absolute(m, x), value) if is_array(value) else absolute(m, value)
    )


@native("builtins.float")
def _float(m: Machine, value: Value) -> Number:
    return as_float(m, value)


@native("builtins.int")
def _int(m: Machine, value: Value) -> Number:
    return to_integer(m, value)


native("builtins.bool")(truth)


@native("array.item")
def _item(m: Machine, value: Value) -> Number:
    array = as_array(m, value)
    if any(length.constant != 1 for length in array.shape):
        raise Unsupported("it takes item() of an array of several elements")
    cell = read(m, array, (ZERO,) * len(array.shape))
    return Number(cell.code, cell.kind, cell.low, cell.high)


@native("builtins.round")
def _round(m: Machine, number: Value, ndigits: Value = NONE) -> Value:
    if type(ndigits) is Known and ndigits.value is None:
        return to_integer(m, number, "rint")
    return m.call(_round_to_digits, number, ndigits, Known(not is_numpys(m, number).value))


@stands_for("number.round")
def _round_to_digits(x: Any, digits: int, is_exact: bool) -> Any:
    """NumPy rounds x * 10**digits as it comes out, and Python as if it had every digit."""
    if is_whole(x) and digits >= 0:
        return x
    if is_whole(x) or abs(digits) > 22:
        refuse("it rounds an integer, or to over 22 digits")
    scale = 10.0 ** abs(digits)
    scaled = x * scale if digits >= 0 else x / scale
    nearest = np.rint(scaled)
    if is_exact:
        lost = fma(x, scale, -scaled) if digits >= 0 else fma(-scaled, scale, x)
        if abs(scaled - nearest) == 0.5 and lost != 0:
            nearest = scaled + math.copysign(0.5, lost)
        if abs(scaled) >= 2.0**52:
            return x
    result = nearest / scale if digits >= 0 else nearest * scale
    return float(result) if is_exact else result


@native()
def refuse(m: Machine, reason: Value) -> Value:
    """For the library: the function must run as Python if it can get here."""
    raise Unsupported(reason.value)


@native()
def missing(m: Machine, reason: Value) -> Value:
    """For the library: a part of a result, which the function must not use."""
    return Unusable(reason.value)


@native("builtins.divmod")
def _divmod(m: Machine, a: Value, b: Value) -> Record:
    return tuple_of((binary(m, "//", a, b), binary(m, "%", a, b)))


native("builtins.pow")(lambda m, a, b: binary(m, "**", a, b))
native("builtins.getattr")(lambda m, a, name: get_attribute(m, a, constant(m, name, "a name")))
native("builtins.slice")(
    lambda m, *ends: Record("slice", (*[NONE] * (len(ends) == 1), *ends, NONE)[:3])
)


def _register_extreme(name: str) -> None:
    def work(m: Machine, *values: Value, **named: Value) -> Value:
        if len(values) == 1 or named or not all(map(is_number, values)):
            entries = values[0] if len(values) == 1 else tuple_of(values)
            return m.call(FUNCTIONS["list.extreme"], entries, Known(name == "max"), **named)
        result = values[0]
        for value in values[1:]:
            result = extreme(m, name == "max", result, value)
        return result

    native(f"builtins.{name}")(work)


_register_extreme("max")
_register_extreme("min")


def _examples(m: Machine, value: Value) -> list[Any]:
    """A real object of each type that the value may have."""
    if type(value) is Known:
        return [value.value]
    if type(value) is Number:
        kinds: list[list[Any]] = [[True], [1], [1, 1.0], [1.0]]
        plain = kinds[value.kind]
        in_numpy = [np.array(each)[()] for each in plain]
        return in_numpy if value.numpy else plain if value.numpy is False else [*plain, *in_numpy]
    if is_form(m.content(value), "cursor", "generator", "range"):
        return [range(0) if is_form(value, "range") else iter(())]
    if is_array(value) or is_dict(m, value):
        return [np.empty(1) if is_array(value) else {}]
    if (made := sequence_type(m, value)) is None or getattr(value, "detail", None):
        raise Unsupported(f"it asks for the type of {describe(m, value)}")
    return [made()]


def _is_users_number(made: Any) -> bool:
    """Such as an IntEnum, whose members are plain numbers once they are in a C variable."""
    is_numeric = isinstance(made, type) and issubclass(made, (int, float))
    return is_numeric and package_of(made) not in TRUSTED


@native("builtins.isinstance")
def _isinstance(m: Machine, value: Value, classes: Value) -> Known:
    wanted, content = constant(m, classes, "a class"), m.content(value)
    if is_form(content, "object"):
        made = content.detail[0]
        return Known(
            issubclass(made, wanted) or issubclass(getattr(made, "imitates", made), wanted)
        )
    listed = wanted if isinstance(wanted, tuple) else getattr(wanted, "__args__", [wanted])
    if type(value) is Number and any(map(_is_users_number, listed)):
        raise Unsupported("it asks for the class of a number that differs between samples")
    answers = {isinstance(each, wanted) for each in _examples(m, value)}
    if len(answers) > 1:
        raise Unsupported("it asks for the type of a number whose type differs between paths")
    return Known(answers.pop())


@stands_for("numpy.isscalar")
def _isscalar(value: Any) -> bool:
    return isinstance(value, (numbers.Number, np.generic, str))


@native("functools.partial")
def _partial(m: Machine, function: Value, /, *first: Value, **named: Value) -> Record:
    return Record(
        "partial", (function, tuple_of(first), Record("dict", tuple(named.values()), tuple(named)))
    )


@native("dataclasses.replace")
def _replace(m: Machine, source: Value, /, **changes: Value) -> Value:
    made = type(source.value) if type(source) is Known else m.content(source).detail[0]
    kept = (each.name for each in dataclasses.fields(made) if each.init)
    return m.call(Known(made), **{name: get_attribute(m, source, name) for name in kept} | changes)


@native("numpy.vectorize")
def _vectorize(m: Machine, pyfunc: Value) -> Value:
    return _partial(m, Known(FUNCTIONS["function.vectorized"]), pyfunc)


@native("numpy.errstate")
def _errstate(m: Machine, **actions: Value) -> Record:
    if any(constant(m, each, "an action") not in ("ignore", "warn") for each in actions.values()):
        raise Unsupported("it asks NumPy to raise on floating-point errors")
    return Record("manager")


@native("dicemill.interpreted.server.tallies.tally")
def _tally(m: Machine, name: Value, position: Value, weight: Value = ONE) -> Value:
    histogram = constant(m, name, "a histogram's name")
    axes = m.signature.histograms.get(histogram)
    is_wrapped = axes != 1 or tuple_parts(m, position) is not None
    values = [*(items_of(m, position) if is_wrapped else [position]), weight]
    if axes != len(values) - 1:
        raise Unsupported(f"the job has no histogram {histogram!r} with these axes")
    values = [value if is_number(value) else as_array(m, value) for value in values]
    shape = common_shape(m, [() if is_number(value) else value.shape for value in values])
    getters = [broadcast(m, value, shape) for value in values]
    for index in m.each(shape):
        codes = ", ".join(real(m, get(index)).code for get in getters)
        m.emit(f"tally(s, {c_name(histogram)}, {codes});")
    return NONE


@stands_for("int.power")
def _whole_power(base: int, exponent: int) -> Any:
    if exponent < 0:
        return float(base) ** exponent
    result = 1
    while True:
        if exponent & 1:
            result *= base
        exponent >>= 1
        if exponent <= 0:
            return result
        base *= base


@stands_for("math.factorial")
def _factorial(n: int) -> Any:
    if n < 0:
        raise ValueError("factorial() of a negative number")
    result = large_integer(1)
    for i in range(2, n + 1):
        result *= i
    if result == math.inf:
        raise OverflowError("the factorial is too large for a float")
    return result


@stands_for("math.comb")
def _comb(n: int, k: int) -> Any:
    if n < 0 or k < 0:
        raise ValueError("comb() of a negative number")
    result = large_integer(k <= n)
    for i in range(min(k, n - k)):
        result = large_integer(result * (n - i) / (i + 1))
    if result == math.inf:
        raise OverflowError("comb() is too large for a float")
    return result


@native()
def large_integer(m: Machine, value: Value) -> Number:
    """For the library: an integer that may need more than 64 bits, and so is held in a double."""
    given = real(m, value)
    return m.compute(Kind.MIXED, f"rint({given.code})", 0)


@stands_for("math.gcd")
def _gcd(a: int, b: int) -> int:
    while b:
        a, b = b, a % b
    return abs(a)


@stands_for("math.radians")
def _radians(x: float) -> float:
    return float(x) * (math.pi / 180)


@stands_for("math.degrees")
def _degrees(x: float) -> float:
    return float(x) * (180 / math.pi)


@stands_for("math.isclose")
def _isclose(a: float, b: float, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    is_near = abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol)
    return bool(a == b or (is_near and math.isfinite(a) and math.isfinite(b)))


@stands_for("math.dist")
def _dist(p: Any, q: Any) -> float:
    return math.hypot(*[a - b for a, b in zip(p, q, strict=True)])


@stands_for("math.modf")
def _modf(x: float) -> tuple[float, float]:
    part = float(np.trunc(float(x)))
    return math.copysign(0.0 if math.isinf(x) else x - part, x), part


@stands_for("number.is_integer")
def _is_integer(x: float) -> bool:
    return bool(math.isfinite(x) and np.floor(x) == x)
