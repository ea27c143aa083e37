"""One draw from each distribution, named and with defaults as in `numpy.random.Generator`.

Real arguments arrive as NumPy's floats. Each method is exact, but for the rounding of doubles.
"""

import math
from typing import Any

import numpy as np

from ..core.machine import Machine
from ..core.scalars import real
from ..core.values import Kind, Number, Value
from ..operations.registry import native
from .builtin_functions import is_constant
from .math_functions import log_gamma


@native()
def unit(m: Machine) -> Number:
    return m.compute(Kind.FLOAT, "uniform(s)", 1e-17, math.nextafter(1, 0), True)


@native()
def gaussian(m: Machine) -> Number:
    return m.compute(Kind.FLOAT, "normal(s)", -9, 9, True)


@native()
def _truncated(m: Machine, value: Value) -> Number:
    """As int(), for a number that is sure to be from 0 to 2**62."""
    x = real(m, value)
    high = max(int(min(x.high, 2.0**62)), 1)
    return m.compute(Kind.INT, f"({'int' if high < 2**31 else 'long'}){x.code}", 0, high)


def _require(is_fine: Any, complaint: str) -> None:
    if not is_fine:
        raise ValueError(complaint)


def random() -> Any:
    return unit()


def standard_normal() -> Any:
    return gaussian()


def standard_exponential() -> Any:
    return -np.log(unit())


def uniform(low: Any = 0.0, high: Any = 1.0) -> Any:
    _require(high >= low, "high - low < 0")
    return low + (high - low) * unit()


def normal(loc: Any = 0.0, scale: Any = 1.0) -> Any:
    _require(not scale < 0, "scale < 0")
    return loc + scale * gaussian()


def lognormal(mean: Any = 0.0, sigma: Any = 1.0) -> Any:
    return np.exp(normal(mean, sigma))


def exponential(scale: Any = 1.0) -> Any:
    _require(not scale < 0, "scale < 0")
    return -scale * np.log(unit())


def weibull(a: Any) -> Any:
    _require(not a < 0, "a < 0")
    return 0.0 if a == 0 else standard_exponential() ** (1 / a)


def rayleigh(scale: Any = 1.0) -> Any:
    _require(not scale < 0, "scale < 0")
    return scale * np.sqrt(2 * standard_exponential())


def pareto(a: Any) -> Any:
    _require(not a <= 0, "a <= 0")
    return np.expm1(standard_exponential() / a)


def power(a: Any) -> Any:
    _require(not a <= 0, "a <= 0")
    return unit() ** (1 / a)


def gumbel(loc: Any = 0.0, scale: Any = 1.0) -> Any:
    _require(not scale < 0, "scale < 0")
    return loc - scale * np.log(standard_exponential())


def logistic(loc: Any = 0.0, scale: Any = 1.0) -> Any:
    _require(not scale < 0, "scale < 0")
    u = unit()
    return loc + scale * np.log(u / (1 - u))


def laplace(loc: Any = 0.0, scale: Any = 1.0) -> Any:
    _require(not scale < 0, "scale < 0")
    u = unit()
    return loc + scale * np.copysign(np.log(2 * min(u, 1 - u)), u - 0.5)


def standard_cauchy() -> Any:
    return np.tan(np.pi * (unit() - 0.5))


def triangular(left: Any, mode: Any, right: Any) -> Any:
    _require(left <= mode <= right and left < right, "left, mode and right must rise")
    u, width = unit(), right - left
    if u * width <= mode - left:
        return left + np.sqrt(u * width * (mode - left))
    return right - np.sqrt((1 - u) * width * (right - mode))


def wald(mean: Any, scale: Any) -> Any:
    _require(not (mean <= 0 or scale <= 0), "mean <= 0 or scale <= 0")
    y = mean * gaussian() ** 2 / (2 * scale)
    ratio = 1 + y + np.sqrt(y * (y + 2))
    return mean / ratio if unit() * (ratio + 1) <= ratio else mean * ratio


def _gamma_from_one(shape: Any) -> Any:
    """Marsaglia and Tsang's method."""
    d = shape - 1 / 3
    c = 1 / np.sqrt(9 * d)
    while True:
        x = gaussian()
        v = (1 + c * x) ** 3
        if not (v <= 0 or np.log(unit()) >= 0.5 * x * x + d * (1 - v + np.log(v))):
            return d * v


def standard_gamma(shape: Any) -> Any:
    _require(not shape < 0, "shape < 0")
    result = _gamma_from_one(shape + 1 if shape < 1 else shape)
    return result * np.exp(np.log(unit()) / shape) if shape < 1 else result


def log_of_gamma(shape: Any) -> Any:
    """A small shape's draws can be too small for a double."""
    result = np.log(_gamma_from_one(shape + 1 if shape < 1 else shape))
    return result + np.log(unit()) / shape if shape < 1 else result


def gamma(shape: Any, scale: Any = 1.0) -> Any:
    _require(not scale < 0, "scale < 0")
    return scale * standard_gamma(shape)


def beta(a: Any, b: Any) -> Any:
    _require(not (a <= 0 or b <= 0), "a <= 0 or b <= 0")
    if is_constant((a, b)) and a >= 1 and b >= 1:
        x = _gamma_from_one(a)
        return x / (x + _gamma_from_one(b))
    return 1 / (1 + np.exp(log_of_gamma(b) - log_of_gamma(a)))


def chisquare(df: Any) -> Any:
    _require(not df <= 0, "df <= 0")
    return 2 * standard_gamma(df / 2)


def standard_t(df: Any) -> Any:
    return gaussian() / np.sqrt(chisquare(df) / df)


def f(dfnum: Any, dfden: Any) -> Any:
    return chisquare(dfnum) / dfnum / (chisquare(dfden) / dfden)


def noncentral_chisquare(df: Any, nonc: Any) -> Any:
    _require(not df <= 0, "df <= 0")
    return chisquare(df + 2 * poisson(nonc / 2))


def geometric(p: Any) -> Any:
    _require(0 < p <= 1, "p <= 0, p > 1 or p is NaN")
    return int(np.log(unit()) / np.log1p(-p)) + 1


def poisson(lam: Any = 1.0) -> Any:
    _require(0 <= lam < 1e15, "lam < 0, lam is NaN, or lam is too large")
    count = _poisson_by_search(lam) if lam < 30 else _poisson_by_rejection(lam)
    if not is_constant(lam):
        return count
    # The chance of more is under 1e-30. The bound tells how long an array of that many can be.
    return min(count, 2 ** math.ceil(math.log2(lam + 12 * math.sqrt(lam) + 40)))


def _poisson_by_search(lam: Any) -> int:
    count, chance = 0, np.exp(-lam)
    rest = unit() - chance
    # Rounding may leave a little of the draw that no term can use up.
    while (rest > 0) & (chance > 1e-17):
        count += 1
        chance *= lam / count
        rest -= chance
    return count


def _poisson_by_rejection(lam: Any) -> Any:
    """Hörmann's transformed rejection."""
    b = 0.931 + 2.53 * np.sqrt(lam)
    a, height = -0.059 + 0.02483 * b, 1.1239 + 1.1328 / (b - 3.4)
    while True:
        u = unit() - 0.5
        margin = 0.5 - abs(u)
        k = np.floor((2 * a / margin + b) * u + lam + 0.43)
        hat = np.log(unit() * height / (a / (margin * margin) + b))
        if (k >= 0) & (hat <= k * np.log(lam) - lam - log_gamma(k + 1)):
            return _truncated(k)


def binomial(n: int, p: Any) -> Any:
    _require(n >= 0 and 0 <= p <= 1, "n < 0, p < 0, p > 1 or p is NaN")
    if is_constant(n) and n <= 1:
        return int(unit() < p) * n
    rarer = min(p, 1 - p)
    is_small = (is_constant(n) and n < 60) or n * rarer < 30
    count = _binomial_by_search(n, rarer) if is_small else _binomial_by_rejection(n, rarer)
    count = min(count, n)
    return max(n - count if p > 0.5 else count, 0)


def _binomial_by_search(n: int, p: Any) -> int:
    count, chance, odds = 0, np.exp(n * np.log1p(-p)), p / (1 - p)
    rest = unit() - chance
    while (rest > 0) & ((chance > 1e-17) | (count < n * p)):
        count += 1
        chance *= odds * (float(n) + 1 - count) / count
        rest -= chance
    return count


def _binomial_by_rejection(n: int, p: Any) -> Any:
    """Hörmann's transformed rejection."""
    spread = np.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * spread
    a, height = -0.0873 + 0.0248 * b + 0.01 * p, (2.83 + 5.1 / b) * spread
    mode = np.floor((n + 1.0) * p)
    at_mode, log_odds = log_gamma(mode + 1) + log_gamma(n - mode + 1), np.log(p / (1 - p))
    while True:
        u = unit() - 0.5
        margin = 0.5 - abs(u)
        k = np.floor((2 * a / margin + b) * u + n * p + 0.5)
        hat = np.log(unit() * height / (a / (margin * margin) + b))
        chance = at_mode - log_gamma(k + 1) - log_gamma(n - k + 1) + (k - mode) * log_odds
        if (k >= 0) & (k <= n) & (hat <= chance):
            return _truncated(k)


def negative_binomial(n: Any, p: Any) -> Any:
    _require(n > 0 and 0 < p <= 1, "n <= 0, p <= 0, p > 1 or one is NaN")
    return poisson(standard_gamma(n) * (1 - p) / p)


def hypergeometric(ngood: int, nbad: int, nsample: int) -> Any:
    _require(min(ngood, nbad, nsample) >= 0 and nsample <= ngood + nbad, "the counts do not fit")
    count = 0
    for taken in range(nsample):
        count += int(unit() * (ngood + nbad - taken) < ngood - count)
    return count


def below(count: int) -> Any:
    """A whole number from 0 to count - 1."""
    _require(count > 0, "low >= high, or there is nothing to choose from")
    if count <= 2**26:
        return _truncated(unit() * min(count, 2**26))
    # One draw has too few bits to be fair to so many.
    while True:
        bits = _truncated(unit() * 2**31) * 2**32 + _truncated(unit() * 2**32)
        if bits - bits % count <= 2**63 - 1 - (count - 1):
            return bits % count


REAL = (
    *(random, standard_normal, standard_exponential, uniform, normal, lognormal, exponential),
    *(weibull, rayleigh, pareto, power, gumbel, logistic, laplace, standard_cauchy, triangular),
    *(wald, standard_gamma, gamma, beta, chisquare, standard_t, f, noncentral_chisquare),
)
WHOLE = (geometric, poisson, binomial, negative_binomial, hypergeometric)
