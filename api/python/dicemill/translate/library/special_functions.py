"""Functions of `scipy.special` that can be built from the model's math library."""

import math
from typing import Any

import numpy as np

from ..operations.registry import stands_for
from .builtin_functions import refuse
from .math_functions import erf, erfc, gamma, log_gamma, normal_quantile
from .ufuncs import ufunc_in_python

LOG_ROOT_TAU = math.log(2 * math.pi) / 2


@ufunc_in_python("scipy.special.ndtr")
def ndtr(x: Any) -> Any:
    return erfc(-x * math.sqrt(0.5)) / 2


@ufunc_in_python("scipy.special.log_ndtr")
def log_ndtr(x: Any) -> Any:
    if x < -30:
        r = 1 / (x * x)
        series = r * (-1 + r * (3 + r * (-15 + r * (105 + r * (-945 + r * 10395)))))
        return -x * x / 2 - np.log(-x) - LOG_ROOT_TAU + np.log1p(series)
    tail = ndtr(-abs(x))
    return np.log(tail) if x < 0 else np.log1p(-tail)


@ufunc_in_python("scipy.special.erfcinv")
def _erfcinv(y: Any) -> Any:
    return -normal_quantile(y / 2) * math.sqrt(0.5)


@ufunc_in_python("scipy.special.erfinv")
def _erfinv(y: Any) -> Any:
    x = np.copysign(_erfcinv(1 - abs(y)), y)
    # A step of Newton's method brings back the digits that 1 - y has lost.
    return x - (erf(x) - y) * np.exp(x * x) * (math.sqrt(math.pi) / 2) if abs(y) < 0.5 else x


@ufunc_in_python("scipy.special.expit")
def expit(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


@ufunc_in_python("scipy.special.log_expit")
def _log_expit(x: Any) -> Any:
    return -np.logaddexp(0.0, -x)


@ufunc_in_python("scipy.special.logit")
def logit(p: Any) -> Any:
    return 2 * np.arctanh(2 * p - 1) if 0.3 < p < 0.7 else np.log(p / (1 - p))


@ufunc_in_python("scipy.special.xlogy")
def xlogy(x: Any, y: Any) -> Any:
    return np.where((x == 0) & (y == y), 0.0, x * np.log(y))


@ufunc_in_python("scipy.special.xlog1py")
def xlog1py(x: Any, y: Any) -> Any:
    return np.where((x == 0) & (y == y), 0.0, x * np.log1p(y))


@ufunc_in_python("scipy.special.loggamma")
def _loggamma(x: Any) -> Any:
    return np.where(x < 0, np.nan, log_gamma(x))


def _is_pole(x: Any) -> Any:
    return (x <= 0) & (x == np.floor(x))


def _off_poles(a: Any, b: Any) -> tuple[Any, Any, Any]:
    """Arguments with the same beta, up to the factor that comes last, which may be 0 or inf."""
    if _is_pole(b) and not _is_pole(a):
        a, b = b, a
    if not _is_pole(a):
        return (a, b, 1.0) if not _is_pole(a + b) else (np.float64(1), np.float64(1), 0.0)
    has_limit = b == np.floor(b) and a + b < 1
    sign = -1.0 if has_limit and b % 2 == 1 else 1.0
    if has_limit and b > 0:
        return 1 - a - b, b, sign
    return np.float64(1), np.float64(1), sign * np.inf


@ufunc_in_python("scipy.special.betaln")
def _any_betaln(a: Any, b: Any) -> Any:
    a, b, factor = _off_poles(a, b)
    return betaln(a, b) + np.log(abs(factor))


def betaln(a: Any, b: Any) -> Any:
    """Away from the poles of the gamma function."""
    large, small = np.maximum(a, b), np.minimum(a, b)
    if large > 1e5 * np.maximum(abs(small), 1) ** 1.5:
        # The two large terms would cancel.
        series = small * (1 - small) / large * (0.5 + (1 - 2 * small) / (12 * large))
        return log_gamma(small) - small * np.log(large) + series
    return log_gamma(a) + log_gamma(b) - log_gamma(a + b)


@ufunc_in_python("scipy.special.beta")
def _beta(a: Any, b: Any) -> Any:
    a, b, factor = _off_poles(a, b)
    return factor * (
        np.exp(betaln(a, b)) if a > 0 and b > 0 else gamma(a) * gamma(b) / gamma(a + b)
    )


@ufunc_in_python("scipy.special.factorial")
def _factorial(n: Any) -> Any:
    return np.where(n < 0, 0.0, _rounded_if(n == np.floor(n), gamma(n + 1)))


@ufunc_in_python("scipy.special.comb")
def _comb(n: Any, k: Any) -> Any:
    ways = np.exp(log_gamma(n + 1) - log_gamma(k + 1) - log_gamma(n - k + 1))
    return np.where(
        (k < 0) | (k > n), 0.0, _rounded_if((n == np.floor(n)) & (k == np.floor(k)), ways)
    )


def _rounded_if(is_whole: Any, value: Any) -> Any:
    return np.where(is_whole, np.rint(value), value)


@stands_for("scipy.special.logsumexp")
def _logsumexp(a: Any, axis: int | None = None, b: Any = None) -> Any:
    a = np.asarray(a, np.float64)
    if b is not None and axis is not None:
        refuse("logsumexp compiles with an axis or with weights, but not with both")
    if b is not None:
        a = np.where(np.equal(b, 0), -np.inf, a)
    top = np.max(a, axis, keepdims=True)
    top = np.where(np.isfinite(top), top, 0.0)
    return np.log(np.sum(np.exp(a - top) * (1.0 if b is None else np.asarray(b)), axis)) + np.max(
        top, axis
    )


@stands_for("scipy.special.softmax")
def _softmax(x: Any, axis: int | None = None) -> Any:
    parts = np.exp(np.subtract(x, np.max(x, axis, keepdims=True)))
    return parts / np.sum(parts, axis, keepdims=True)


def _continued_fraction(start: Any, term: Any) -> Any:
    """1 / (start + a1 / (b1 + a2 / ...)), where `term(k)` gives ak and bk. Lentz's method."""
    d: Any
    value, c, d, k = start, start, np.float64(0), np.float64(0)
    while True:
        k += 1
        a, b = term(k)
        d, c = b + a * d, b + a / c
        d, c = 1 / np.where(d == 0, 1e-300, d), np.where(c == 0, 1e-300, c)
        value *= c * d
        if not abs(c * d - 1) > 1e-15:
            return 1 / value


def _incomplete_gamma(a: Any, x: Any, is_upper: bool) -> Any:
    if not (a >= 0 and x >= 0 and a + x > 0):
        return np.float64(np.nan)
    if x == np.inf or a == 0:
        return np.float64(not is_upper)
    front = np.exp(a * np.log(x) - x - log_gamma(a))
    if x > a + 1:
        upper = front * _continued_fraction(x + 1 - a, lambda k: (k * (a - k), x + 1 - a + 2 * k))
        return upper if is_upper else 1 - upper
    total = term = 1 / a
    divisor = a
    while term > 1e-17 * total:
        divisor += 1
        term *= x / divisor
        total += term
    return 1 - front * total if is_upper else front * total


@ufunc_in_python("scipy.special.gammainc")
def gammainc(a: Any, x: Any) -> Any:
    return _incomplete_gamma(a, x, False)


@ufunc_in_python("scipy.special.gammaincc")
def gammaincc(a: Any, x: Any) -> Any:
    return _incomplete_gamma(a, x, True)


@ufunc_in_python("scipy.special.betainc")
def betainc(a: Any, b: Any, x: Any) -> Any:
    if not (a >= 0 and b >= 0 and a + b > 0 and 0 <= x <= 1):
        return np.float64(np.nan)
    if a == 0 or b == 0:
        return np.float64(x > 0 if a == 0 else x == 1)
    front = np.exp(a * np.log(x) + b * np.log1p(-x) - betaln(a, b))
    is_mirrored = x > (a + 1) / (a + b + 2)
    if is_mirrored:
        a, b, x = b, a, 1 - x

    def term(k: Any) -> Any:
        n = np.floor(k / 2)
        above = n * (b - n) if k == 2 * n else -(a + n) * (a + b + n)
        return above * x / ((a + k - 1) * (a + k)), 1.0

    part = front / a * _continued_fraction(np.float64(1), term)
    return 1 - part if is_mirrored else part
