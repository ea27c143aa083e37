"""The standard forms of SciPy's commonest distributions. `foreign` adds `loc` and `scale`.

Each function takes a point inside the support, and then the shapes, which are positive.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .builtin_functions import refuse
from .math_functions import log_gamma, normal_quantile
from .random_numbers import draws
from .special_functions import (
    LOG_ROOT_TAU,
    betainc,
    betaln,
    expit,
    gammainc,
    gammaincc,
    log_ndtr,
    logit,
    ndtr,
    xlog1py,
    xlogy,
)

Formula = Callable[..., Any] | None
POSITIVE = (0.0, math.inf)


@dataclass(frozen=True)
class Family:
    # Of a discrete distribution, this is its `logpmf`.
    logpdf: Formula
    cdf: Formula
    sf: Formula
    ppf: Formula = None
    isf: Formula = None
    # Without these, it is the logarithm of the above.
    logcdf: Formula = None
    logsf: Formula = None
    shapes: tuple[str, ...] = ()
    support: tuple[float, float] = (-math.inf, math.inf)
    is_discrete: bool = False


def _student_logpdf(z: Any, df: Any) -> Any:
    if df == np.inf:
        return -z * z / 2 - LOG_ROOT_TAU
    return -(df + 1) / 2 * np.log1p(z * z / df) - betaln(df / 2, 0.5) - np.log(df) / 2


def _student_tail(z: Any, df: Any) -> Any:
    if df > 1e7:
        # The usual form loses its digits. This normal approximation is off by O(1/df^2).
        size = abs(z) if df == np.inf else np.sqrt((df - 0.5) * np.log1p(z * z / df))
        return ndtr(-np.copysign(size, z))
    # Near 0, the digits of z would be lost in the usual form.
    is_near = abs(z) < 1
    a, b = (np.float64(0.5), df / 2) if is_near else (df / 2, np.float64(0.5))
    part = betainc(a, b, (z * z if is_near else df) / (df + z * z)) / 2
    half = 0.5 - part if is_near else part
    return np.where(z > 0, half, 1 - half)


def _binomial_logpmf(k: Any, n: Any, p: Any) -> Any:
    ways = log_gamma(n + 1) - log_gamma(k + 1) - log_gamma(n - k + 1)
    return np.where(k > n, -np.inf, ways + xlogy(k, p) + xlog1py(n - k, -p))


FAMILIES = {
    "norm": Family(
        lambda z: -z * z / 2 - LOG_ROOT_TAU,
        lambda z: ndtr(z),
        lambda z: ndtr(-z),
        lambda q: normal_quantile(q),
        lambda q: -normal_quantile(q),
        lambda z: log_ndtr(z),
        lambda z: log_ndtr(-z),
    ),
    "lognorm": Family(
        lambda z, s: np.where(
            z > 0, -((np.log(z) / s) ** 2) / 2 - np.log(s * z) - LOG_ROOT_TAU, -np.inf
        ),
        lambda z, s: ndtr(np.log(z) / s),
        lambda z, s: ndtr(-np.log(z) / s),
        lambda q, s: np.exp(s * normal_quantile(q)),
        lambda q, s: np.exp(-s * normal_quantile(q)),
        lambda z, s: log_ndtr(np.log(z) / s),
        lambda z, s: log_ndtr(-np.log(z) / s),
        shapes=("s",),
        support=POSITIVE,
    ),
    "halfnorm": Family(
        lambda z: math.log(2) - z * z / 2 - LOG_ROOT_TAU,
        lambda z: np.float64(math.erf(z * math.sqrt(0.5))),
        lambda z: 2 * ndtr(-z),
        support=POSITIVE,
    ),
    "uniform": Family(
        lambda z: 0 * z,
        lambda z: z,
        lambda z: 1 - z,
        lambda q: q,
        lambda q: 1 - q,
        support=(0.0, 1.0),
    ),
    "expon": Family(
        lambda z: -z,
        lambda z: -np.expm1(-z),
        lambda z: np.exp(-z),
        lambda q: -np.log1p(-q),
        lambda q: -np.log(q),
        logsf=lambda z: -z,
        support=POSITIVE,
    ),
    "weibull_min": Family(
        lambda z, c: np.log(c) + xlogy(c - 1, z) - z**c,
        lambda z, c: -np.expm1(-(z**c)),
        lambda z, c: np.exp(-(z**c)),
        lambda q, c: (-np.log1p(-q)) ** (1 / c),
        lambda q, c: (-np.log(q)) ** (1 / c),
        logsf=lambda z, c: -(z**c),
        shapes=("c",),
        support=POSITIVE,
    ),
    "gumbel_r": Family(
        lambda z: -z - np.exp(-z),
        lambda z: np.exp(-np.exp(-z)),
        lambda z: -np.expm1(-np.exp(-z)),
        lambda q: -np.log(-np.log(q)),
        lambda q: -np.log(-np.log1p(-q)),
        lambda z: -np.exp(-z),
    ),
    "logistic": Family(
        lambda z: -abs(z) - 2 * np.log1p(np.exp(-abs(z))),
        lambda z: expit(z),
        lambda z: expit(-z),
        lambda q: logit(q),
        lambda q: -logit(q),
        lambda z: -np.logaddexp(0.0, -z),
        lambda z: -np.logaddexp(0.0, z),
    ),
    "laplace": Family(
        lambda z: -abs(z) - math.log(2),
        lambda z: np.where(z > 0, 1 - np.exp(-z) / 2, np.exp(z) / 2),
        lambda z: np.where(z < 0, 1 - np.exp(z) / 2, np.exp(-z) / 2),
    ),
    "cauchy": Family(
        lambda z: -np.log1p(z * z) - math.log(math.pi),
        lambda z: np.arctan2(1, -z) / math.pi,
        lambda z: np.arctan2(1, z) / math.pi,
    ),
    "gamma": Family(
        lambda z, a: xlogy(a - 1, z) - z - log_gamma(a),
        lambda z, a: gammainc(a, z),
        lambda z, a: gammaincc(a, z),
        shapes=("a",),
        support=POSITIVE,
    ),
    "invgamma": Family(
        lambda z, a: np.where(z > 0, -(a + 1) * np.log(z) - 1 / z - log_gamma(a), -np.inf),
        lambda z, a: gammaincc(a, 1 / z),
        lambda z, a: gammainc(a, 1 / z),
        shapes=("a",),
        support=POSITIVE,
    ),
    "chi2": Family(
        lambda z, df: xlogy(df / 2 - 1, z / 2) - z / 2 - log_gamma(df / 2) - math.log(2),
        lambda z, df: gammainc(df / 2, z / 2),
        lambda z, df: gammaincc(df / 2, z / 2),
        shapes=("df",),
        support=POSITIVE,
    ),
    "beta": Family(
        lambda z, a, b: xlogy(a - 1, z) + xlog1py(b - 1, -z) - betaln(a, b),
        lambda z, a, b: betainc(a, b, z),
        lambda z, a, b: betainc(b, a, 1 - z),
        shapes=("a", "b"),
        support=(0.0, 1.0),
    ),
    "t": Family(
        _student_logpdf,
        lambda z, df: _student_tail(-z, df),
        _student_tail,
        shapes=("df",),
    ),
    "poisson": Family(
        lambda k, mu: xlogy(k, mu) - mu - log_gamma(k + 1),
        lambda k, mu: gammaincc(k + 1, mu),
        lambda k, mu: gammainc(k + 1, mu),
        shapes=("mu",),
        support=POSITIVE,
        is_discrete=True,
    ),
    "binom": Family(
        _binomial_logpmf,
        lambda k, n, p: np.float64(1) if k >= n else betainc(n - k, k + 1, 1 - p),
        lambda k, n, p: np.float64(0) if k >= n else betainc(k + 1, n - k, p),
        shapes=("n", "p"),
        support=POSITIVE,
        is_discrete=True,
    ),
}


# One draw from each standard form.
DRAWS: dict[str, Callable[..., Any]] = {
    "norm": lambda rng: rng.standard_normal(),
    "lognorm": lambda rng, s: rng.lognormal(0, s),
    "halfnorm": lambda rng: abs(rng.standard_normal()),
    "uniform": lambda rng: rng.random(),
    "expon": lambda rng: rng.standard_exponential(),
    "weibull_min": lambda rng, c: rng.weibull(c),
    "gumbel_r": lambda rng: rng.gumbel(),
    "logistic": lambda rng: rng.logistic(),
    "laplace": lambda rng: rng.laplace(),
    "cauchy": lambda rng: rng.standard_cauchy(),
    "gamma": lambda rng, a: rng.standard_gamma(a),
    "invgamma": lambda rng, a: np.divide(1, rng.standard_gamma(a)),
    "chi2": lambda rng, df: rng.chisquare(df),
    "beta": lambda rng, a, b: rng.beta(a, b),
    "t": lambda rng, df: rng.standard_t(df),
    "poisson": lambda rng, mu: rng.poisson(mu),
    "binom": lambda rng, n, p: rng.binomial(n, p),
}


def draw(standard: Any, rng: Any, size: Any, *parameters: Any) -> Any:
    """As `rvs`."""

    def one(loc: Any, scale: Any, *shapes: Any) -> Any:
        if not scale >= 0:
            raise ValueError("the scale must not be negative")
        return loc + scale * standard(rng, *shapes)

    return draws(one, size, *parameters)


def _is_valid(family: Family, scale: Any, shapes: Any) -> Any:
    is_valid = scale > 0
    for name, shape in zip(family.shapes, shapes, strict=True):
        is_valid &= shape >= 0 if family.is_discrete else shape > 0
        is_valid &= shape <= 1 if name == "p" else shape == np.floor(shape) if name == "n" else True
    return is_valid


def _quantile(family: Any, method: str, q: Any, *shapes: Any) -> Any:
    """With no formula, it bisects the logarithm. Any such family on the whole line is symmetric."""
    if getattr(family, method):
        return getattr(family, method)(q, *shapes)
    is_upper, tail = (q > 0.5) == (method == "ppf"), np.minimum(q, 1 - q)
    start, end = family.support
    low, step = np.float64(-746), np.float64(746 if end == 1 else 1456)
    for _ in range(66):
        step /= 2
        z = np.exp(low + step)
        if family.sf(z, *shapes) > tail if is_upper or start < 0 else family.cdf(z, *shapes) < tail:
            low += step
    found = np.exp(low) if start == 0 or is_upper else -np.exp(low)
    return np.where(tail > 0, found, np.where(tail == 0, np.where(is_upper, end, start), np.nan))


def evaluate(family: Any, method: str, x: Any, loc: Any, scale: Any, *shapes: Any) -> Any:
    """As SciPy's method of that name."""
    low, high = family.support
    z, is_log = (x - loc) / scale, method.startswith("log")
    none, whole = (-np.inf, 0.0) if is_log else (0.0, 1.0)
    if method in ("ppf", "isf"):
        value = np.where(
            (x < 0) | (x > 1), np.nan, loc + scale * _quantile(family, method, x, *shapes)
        )
    elif method.endswith(("pdf", "pmf")):
        logarithm = family.logpdf(z, *shapes)
        value = logarithm - np.log(scale) if is_log else np.exp(logarithm) / scale
        if family.is_discrete:
            value = np.where(np.floor(z) < z, none, value)
        if low == 0:
            value = np.where((z < low) | (z > high), none, value)
    else:
        z = np.floor(z) if family.is_discrete else z
        formula = getattr(family, method)
        value = formula(z, *shapes) if formula else np.log(getattr(family, method[3:])(z, *shapes))
        if low == 0:
            before, after = (none, whole) if method.endswith("cdf") else (whole, none)
            value = np.where(z < low, before, np.where(z > high, after, value))
    return np.where(_is_valid(family, scale, shapes), value, np.nan)


def normal_in_space(is_log: bool, x: Any, mean: Any = None, cov: Any = 1.0) -> Any:
    """As `multivariate_normal.pdf` at one point, or at each row."""
    size = np.size(mean) if mean is not None else len(cov) if np.ndim(cov) else 1
    if size != np.shape(x)[-1]:
        refuse("multivariate_normal compiles only for points with as many entries as its mean")
    matrix = np.asarray(cov) if np.ndim(cov) == 2 else np.eye(size) * cov
    lower = np.linalg.cholesky(matrix)
    z = (np.asarray(x) - (0.0 if mean is None else np.asarray(mean))) @ np.linalg.inv(lower).T
    constant = np.sum(np.log(np.diag(lower))) + size * LOG_ROOT_TAU
    logarithm = -np.sum(z * z, axis=-1) / 2 - constant
    return logarithm if is_log else np.exp(logarithm)
