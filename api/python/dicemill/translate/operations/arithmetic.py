"""Operators on single numbers, with Python's meaning, and a check wherever Python would raise."""

import math
import operator
from collections.abc import Callable
from dataclasses import replace

from ..core.loop_variables import common_number
from ..core.machine import Machine
from ..core.scalars import as_kind, either_numpy, kind_of, number, real, require_exact
from ..core.values import (
    LARGEST,
    Kind,
    Known,
    Number,
    Raised,
    Unsupported,
    Value,
    common_kind,
    whole,
)
from .registry import FUNCTIONS

COMPARISONS: dict[str, Callable[[Value, Value], Value]] = {
    **{"<": operator.lt, "<=": operator.le, "==": operator.eq},
    **{">": operator.gt, ">=": operator.ge, "!=": operator.ne},
}
BASIC: dict[str, Callable[[Value, Value], Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}
OVERFLOW = "OverflowError: the integer does not fit in {} bits; compute it as a float"
ZERO_DIVISION = "ZeroDivisionError: division by zero"

# CPython's way, which keeps a == (a // b) * b + a % b as nearly as it can.
FLOAT_MODULO = """\
static double float_modulo(double a, double b) {
  double rest = fmod(a, b);
  return rest == 0 ? copysign(0.0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}"""
FLOAT_QUOTIENT = """\
static double float_quotient(double a, double b) {
  double rest = fmod(a, b);
  double quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
  double below = floor(quotient);
  return b == 0 ? a / b : quotient == 0 ? copysign(0.0, a / b) : below + (quotient - below > 0.5);
}"""


def _corners(function: Callable[[Value, Value], Value], a: Number, b: Number) -> list[float]:
    ends = [function(x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
    return [-math.inf, math.inf] if any(end != end for end in ends) else [min(ends), max(ends)]


def _product_bounds(a: Number, b: Number) -> list[float]:
    low, high = _corners(lambda x, y: x * y if x and y else 0, a, b)
    return [max(low, 0) if a.code == b.code else low, high]


def may_be_zero(a: Number) -> bool:
    return a.low <= 0 <= a.high


def boolean(m: Machine, condition: str, numpy: bool | None = False) -> Number:
    return m.compute(Kind.BOOL, condition, numpy=numpy)


def is_true(m: Machine, value: Value) -> Number:
    given = number(m, value)
    if given.kind == Kind.BOOL:
        return replace(given, numpy=False)
    if given.kind == Kind.INT and (given.constant == 0 or not may_be_zero(given)):
        return whole(int(given.constant != 0), Kind.BOOL)
    return boolean(m, f"{given.code} != 0")


def negation(m: Machine, truth: Number) -> Number:
    return m.compute(Kind.BOOL, f"!{truth.code}", 1 - truth.high, 1 - truth.low, truth.numpy)


def select(m: Machine, truth: Number, yes: Value, no: Value) -> Number:
    kind = common_kind(kind_of(m, yes), kind_of(m, no))
    if truth.constant is not None:
        return number(m, yes if truth.constant else no)
    a, b = as_kind(m, yes, kind), as_kind(m, no, kind)
    both = common_number([a, b], kind)
    code = f"{truth.code} ? {a.code} : {b.code}"
    return m.compute(kind, code, both.low, both.high, both.numpy, bits=both.bits)


def extreme(m: Machine, is_max: bool, a: Value, b: Value) -> Number:
    """As Python's max and min, which keep `a` unless `b` beats it."""
    a, b = (v if kind_of(m, v) == Kind.FLOAT else number(m, v) for v in (a, b))
    found = select(m, arithmetic(m, ">" if is_max else "<", b, a), b, a)
    a, b = number(m, a), number(m, b)
    if found.constant is not None:
        return found
    # Where `b` is NaN, the result is `a`, whatever the bounds of `b`.
    is_sure = b.kind <= Kind.INT or b.low == b.high
    if is_max:
        return replace(found, low=max(a.low, b.low) if is_sure else a.low)
    return replace(found, high=min(a.high, b.high) if is_sure else a.high)


def _simple_exponent(value: float) -> float | None:
    """One that the math library computes without a logarithm, if it sees it."""
    return float(value) if value == 0.5 or (abs(value) <= 16 and value % 1 == 0) else None


def arithmetic(m: Machine, sign: str, left: Value, right: Value) -> Number:
    if max(kind_of(m, left), kind_of(m, right)) <= Kind.INT and sign != "/":
        return _of_integers(m, sign, number(m, left), number(m, right))
    a = real(m, left)
    is_simple = sign == "**" and type(right) is Known
    if is_simple and m.outside.rely(right, _simple_exponent) is not None:
        right = Known(right.value)
    b = real(m, right)
    kind, numpy = max(a.kind, b.kind), either_numpy(a, b)
    if sign in COMPARISONS:
        for given, held in ((left, a), (right, b)):
            # Python compares an int with a float exactly.
            if type(given) is Number and given.kind == Kind.INT and not numpy:
                require_exact(m, held)
        return boolean(m, f"{a.code} {sign} {b.code}", numpy)
    if sign in BASIC:
        low, high = _product_bounds(a, b) if sign == "*" else _corners(BASIC[sign], a, b)
        return m.compute(kind, f"{a.code} {sign} {b.code}", low, high, numpy)
    if sign == "**":
        return power(m, a, b, kind, numpy)
    if sign not in ("/", "//", "%"):
        raise Unsupported(f"it applies {sign} to a float")
    if not numpy and may_be_zero(b):
        m.check(f"{b.code} == 0", ZERO_DIVISION)
    if sign == "/":
        bounds = _corners(operator.truediv, a, b) if not may_be_zero(b) else Kind.FLOAT.limits
        return m.compute(Kind.FLOAT, f"{a.code} / {b.code}", bounds[0], bounds[1], numpy)
    if kind == Kind.MIXED:
        require_exact(m, a)
        require_exact(m, b)
    if sign == "//":
        m.definitions["float_quotient"] = FLOAT_QUOTIENT
        return m.compute(kind, f"float_quotient({a.code}, {b.code})", numpy=numpy)
    m.definitions["float_modulo"] = FLOAT_MODULO
    is_one = b.low == b.high == 1
    code = f"{a.code} - floor({a.code})" if is_one else f"float_modulo({a.code}, {b.code})"
    return m.compute(kind, code, min(b.low, 0), max(b.high, 0), numpy)


def power(m: Machine, a: Number, b: Number, kind: Kind, numpy: bool | None) -> Number:
    exponent = b.low if b.low == b.high else math.nan
    if not numpy and may_be_zero(a) and b.low < 0:
        m.check(
            f"{a.code} == 0 && {b.code} < 0 && isfinite({b.code})",
            "ZeroDivisionError: 0 to a negative power",
        )
    if not numpy and a.low < 0 and b.kind == Kind.FLOAT and exponent % 1 != 0:
        m.check(
            f"{a.code} < 0 && floor({b.code}) < {b.code} && isfinite({a.code})",
            "ValueError: a negative number to a fractional power is not a real number",
        )
    size = max(-a.low, a.high)
    is_small = 0 <= exponent <= 1 or (b.low >= 0 and b.high * math.log2(max(size, 1)) < 1000)
    high = math.inf
    if is_small and (size <= 1 or math.isfinite(b.high)):
        high = max(size, 1) ** b.high * 1.001
    low = 0 if a.low >= 0 or exponent % 2 == 0 else -high
    result = m.compute(kind, f"pow({a.code}, {b.code})", low, high, numpy)
    if not numpy and not is_small:
        m.check(
            f"isinf({result.code}) && isfinite({a.code}) && isfinite({b.code})",
            "OverflowError: the power is too large for a float",
        )
    return result


def _of_integers(m: Machine, sign: str, a: Number, b: Number) -> Number:
    numpy = either_numpy(a, b)
    if sign in COMPARISONS:
        return _compare_integers(m, sign, a, b, numpy)
    if a.kind == b.kind == Kind.BOOL:
        if numpy and sign in "+*":
            sign = "|" if sign == "+" else "&"
        if sign in "&|^":
            ends = _corners({"&": operator.and_, "|": operator.or_, "^": operator.xor}[sign], a, b)
            return m.compute(Kind.BOOL, f"{a.code} {sign} {b.code}", ends[0], ends[1], numpy)
        if numpy is not False and sign != "*":
            raise Unsupported(f"{sign} of two bools differs between NumPy and Python; use int()")
    sized = [n.bits for n in (a, b) if n.numpy is not False and n.kind == Kind.INT]
    bits = max(sized, default=64) if numpy else min(sized, default=64)
    if sign in BASIC:
        result = _ring(m, sign, a, b)
    elif sign in ("//", "%") and numpy and may_be_zero(b):
        # NumPy gives 0, which code like `np.where(n > 0, total // n, 0)` counts on.
        is_zero = _compare_integers(m, "==", b, whole(0), numpy)
        safe = replace(select(m, is_zero, whole(1), b), kind=Kind.INT)
        result = select(m, is_zero, whole(0), _divide(m, sign, a, safe))
    elif sign in ("//", "%"):
        result = _divide(m, sign, a, b)
    elif sign == "**":
        result = _whole_power(m, a, b, numpy)
    else:
        result = _bitwise(m, sign, a, b)
    return replace(narrowed(m, result, bits), numpy=numpy)


def narrowed(m: Machine, value: Number, bits: int) -> Number:
    """NumPy's short integers would wrap around."""
    if bits == 64 or value.kind != Kind.INT:
        return value
    low, high = -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
    if value.low < low or value.high > high:
        m.check(f"{value.code} < {low}L || {value.code} > {high}", OVERFLOW.format(bits))
    return replace(value, bits=bits)


def _compare_integers(m: Machine, sign: str, a: Number, b: Number, numpy: bool | None) -> Number:
    low, high = _corners(COMPARISONS[sign], a, b)
    if (
        sign in ("==", "!=")
        and a.low <= b.high
        and b.low <= a.high
        and a.low + b.low < a.high + b.high
    ):
        low, high = 0, 1
    return m.compute(Kind.BOOL, f"{a.code} {sign} {b.code}", low, high, numpy)


def _ring(m: Machine, sign: str, a: Number, b: Number) -> Number:
    neutral = int(sign == "*")
    if b.constant == neutral or (a.constant == neutral and sign != "-"):
        return replace(a if b.constant == neutral else b, kind=Kind.INT)
    low, high = _product_bounds(a, b) if sign == "*" else _corners(BASIC[sign], a, b)
    if low > LARGEST or high < -LARGEST:
        raise Raised(OVERFLOW.format(64))
    term = b if sign != "-" else replace(b, code=f"-{b.code}", low=-b.high, high=-b.low, offsets={})
    if max(-low, high) > LARGEST:
        above, below = (
            f"{a.code} > {LARGEST}L - {term.code}",
            f"{a.code} < -{LARGEST}L - {term.code}",
        )
        is_bad = above if term.low >= 0 else below if term.high <= 0 else None
        if sign == "*":
            # The rounded product decides all but the nearest cases.
            is_bad = (
                f"fabs((double){a.code} * {b.code}) > 9.2e18 && "
                f"labs({a.code}) > {LARGEST}L / labs({b.code} + ({b.code} == 0))"
            )
        m.check(is_bad or f"{term.code} > 0 ? {above} : {below}", OVERFLOW.format(64))
    offsets = {
        name: (least + other.low, most + other.high)
        for one, other in ((a, term), (term, a))
        for name, (least, most) in one.offsets.items()
        if sign != "*"
    }
    cast = "(long)" if Kind.BOOL in (a.kind, b.kind) else ""
    return m.compute(Kind.INT, f"{cast}{a.code} {sign} {b.code}", low, high, offsets=offsets)


def _divide(m: Machine, sign: str, a: Number, b: Number) -> Number:
    if b.constant == 0:
        raise Raised(ZERO_DIVISION)
    if a.constant is not None and b.constant is not None:
        return whole(a.constant // b.constant if sign == "//" else a.constant % b.constant)
    if may_be_zero(b):
        m.check(f"{b.code} == 0", ZERO_DIVISION)
    size = max(-a.low, a.high)
    if sign == "%":
        low, high = min(b.low + 1, 0), max(b.high - 1, 0)
    else:
        low, high = (-size, size) if may_be_zero(b) else _corners(operator.floordiv, a, b)
    if b.constant is not None and b.constant > 0 and b.constant.bit_count() == 1:
        code = f"& {b.constant - 1}" if sign == "%" else f">> {b.constant.bit_length() - 1}"
        return m.compute(Kind.INT, f"(long){a.code} {code}", low, high)
    # Vectors can divide only 32-bit integers.
    cast = "(int)" if max(size, -b.low, b.high) < 2**31 else ""
    x, y = cast + a.code, cast + b.code
    if a.low >= 0 and b.low >= 0:
        return m.compute(Kind.INT, f"{x} {sign[0]} {y}", max(low, 0), high)
    is_off = f"({x} % {y} != 0) & (({x} < 0) != ({y} < 0))"
    code = f"{x} % {y} + ({is_off} ? {y} : 0)" if sign == "%" else f"{x} / {y} - ({is_off})"
    return m.compute(Kind.INT, code, low, high)


def _whole_power(m: Machine, a: Number, b: Number, numpy: bool | None) -> Number:
    if b.low < 0 and numpy:
        m.check(f"{b.code} < 0", "ValueError: NumPy's integers have no negative powers")
    elif b.high < 0:
        return power(m, real(m, a), real(m, b), Kind.FLOAT, False)
    if a.constant == -1:
        kind = Kind.INT if b.low >= 0 or numpy else Kind.MIXED
        return m.compute(kind, f"{b.code} & 1 ? -1 : 1", -1, 1)
    if b.constant is not None and 0 <= b.constant <= 8:
        result = whole(1)
        for _ in range(b.constant):
            result = _ring(m, "*", result, a)
        return result
    if numpy:
        b = replace(b, low=max(b.low, 0), high=max(b.high, 1))
    plain = (replace(n, kind=Kind.INT, numpy=False, bits=64) for n in (a, b))
    return number(m, m.call(FUNCTIONS["int.power"], *plain))


def _bitwise(m: Machine, sign: str, a: Number, b: Number) -> Number:
    if sign not in ("&", "|", "^", "<<", ">>"):
        raise Unsupported(f"it applies {sign} to two numbers")
    if sign in ("<<", ">>"):
        if b.low < 0:
            m.check(f"{b.code} < 0", "ValueError: negative shift count")
        count = extreme(m, False, extreme(m, True, b, whole(0)), whole(63))
        if sign == ">>":
            ends = _corners(operator.rshift, a, count)
            return m.compute(Kind.INT, f"(long){a.code} >> {count.code}", ends[0], ends[1])
        low, high = _corners(operator.lshift, a, count)
        if max(-low, high) > LARGEST:
            m.check(f"labs((long){a.code}) > {LARGEST}L >> {count.code}", OVERFLOW.format(64))
        code = f"(long)((unsigned long){a.code} << {count.code})"
        return m.compute(Kind.INT, code, min(low, LARGEST - 1), max(high, 1 - LARGEST))
    code = f"(long){a.code} {sign} {b.code}"
    if sign == "&" and max(a.low, b.low) >= 0:
        return m.compute(Kind.INT, code, 0, min(n.high for n in (a, b) if n.low >= 0))
    size = 2 ** int(max(-a.low, a.high, -b.low, b.high)).bit_length()
    result = m.compute(Kind.INT, code, 0 if min(a.low, b.low) >= 0 else -size, size - 1)
    if size > LARGEST and result.low < 0:
        m.check(f"{result.code} < -{LARGEST}L", OVERFLOW.format(64))
    return result


def unary(m: Machine, sign: str, value: Value) -> Number:
    a = number(m, value)
    if a.kind == Kind.BOOL and a.numpy is not False:
        if sign == "~" and a.numpy:
            return negation(m, a)
        raise Unsupported(f"{sign} of a bool differs between NumPy and Python; use int() or not")
    if sign == "+":
        return replace(a, kind=max(a.kind, Kind.INT))
    if a.kind <= Kind.INT:
        return arithmetic(m, "-", whole(0 if sign == "-" else -1), a)
    if sign == "~":
        raise Unsupported("it applies ~ to a float")
    return m.compute(a.kind, f"-{a.code}", -a.high, -a.low, a.numpy)


def absolute(m: Machine, value: Value) -> Number:
    a = number(m, value)
    if a.kind == Kind.BOOL:
        return a if a.numpy else replace(a, kind=Kind.INT)
    code = f"{'labs' if a.kind == Kind.INT else 'fabs'}({a.code})"
    result = m.compute(a.kind, code, max(a.low, -a.high, 0), max(-a.low, a.high), a.numpy)
    return narrowed(m, result, a.bits)


def to_integer(m: Machine, value: Value, rounding: str = "trunc") -> Number:
    """As int(), or after another C function that rounds."""
    a = number(m, value)
    if a.kind <= Kind.INT:
        return replace(a, kind=Kind.INT, numpy=False, bits=64)
    require_exact(m, a)
    m.check(
        f"!(fabs({a.code}) < {2.0**63!r})",
        "ValueError: NaN, an infinity or a float past 2**63 cannot become an integer",
    )
    round_off: Callable[[float], int] = round if rounding == "rint" else getattr(math, rounding)
    low, high = (round_off(min(max(end, -(2.0**63)), 2.0**63)) for end in (a.low, a.high))
    cast = "(int)" if max(-low, high) < 2**31 else "(long)"
    code = cast + (a.code if rounding == "trunc" else f"{rounding}({a.code})")
    return m.compute(Kind.INT, code, min(low, LARGEST - 1), max(high, 1 - LARGEST))
