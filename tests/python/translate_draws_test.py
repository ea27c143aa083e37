"""Each method of a compiled `rng` must draw from the same distribution as NumPy's."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats
from translate_host import compile_all, flat

COUNT = 4000
COVARIANCE = [[2.0, 0.9], [0.9, 1.0]]
CALLS: list[tuple[Any, ...]] = [
    *[("random",), ("standard_normal",), ("standard_exponential",), ("standard_cauchy",)],
    *[("uniform", -1, 3), ("normal", 1, 2), ("lognormal", 1, 0.5), ("exponential", 3)],
    *[("weibull", 1.5), ("rayleigh", 2), ("pareto", 3), ("power", 3), ("gumbel", 1, 2)],
    *[("logistic", 1, 2), ("laplace", 1, 2), ("triangular", 0, 1, 4), ("wald", 2, 3)],
    *[("gamma", 0.3, 2), ("gamma", 4), ("beta", 0.4, 2), ("beta", 2, 3), ("chisquare", 3)],
    *[("standard_t", 3), ("f", 3, 5), ("noncentral_chisquare", 3, 2), ("geometric", 0.2)],
    *[("poisson", 3), ("poisson", 70), ("binomial", 1, 0.3), ("binomial", 20, 0.7)],
    *[("binomial", 500, 0.4), ("negative_binomial", 3, 0.4), ("hypergeometric", 7, 9, 6)],
    *[("integers", -3, 4), ("integers", 2**40), ("permutation", 4), ("dirichlet", (1, 2, 0.5))],
    *[("multinomial", 9, (0.2, 0.5, 0.3)), ("choice", 4, 2, False, (0.1, 0.2, 0.3, 0.4))],
    *[("choice", (1.5, 7, 9), None, True, (0.1, 0.6, 0.3)), ("normal", (0, 5), 1, (2, 2))],
    *[("binomial", 5.7, 0.5), ("integers", 2.5), ("multinomial", 4, (0.2, 0.8), 2)],
    ("dirichlet", (1, 2), 2),
]
FROZEN = [
    *(stats.norm(1, 2), stats.lognorm(0.5, scale=2), stats.halfnorm(), stats.uniform(1, 2)),
    *(stats.expon(scale=2), stats.weibull_min(1.5), stats.gumbel_r(), stats.logistic()),
    *(stats.laplace(), stats.cauchy(), stats.gamma(2.5), stats.invgamma(3), stats.chi2(df=3)),
    *(stats.beta(2, 0.7), stats.t(4.5), stats.poisson(3, 1), stats.binom(9, 0.3)),
]


def drawing(name: str, *arguments: Any) -> Callable[..., Any]:
    return lambda rng: getattr(rng, name)(*arguments)


def drawing_from(frozen: Any) -> Callable[..., Any]:
    return lambda rng: frozen.rvs(random_state=rng)


def correlated(rng: Any) -> Any:
    a, b = rng.multivariate_normal([1, 2], COVARIANCE)
    return a, b, a - b


def fully_correlated(rng: Any) -> Any:
    spread = rng.uniform(1, 2)
    a, b, c = rng.multivariate_normal(
        [0, 0, 0], [[spread**2, spread, 0], [spread, 1, 0], [0, 0, 1]]
    )
    return a, b, c, abs(a - spread * b) < 1e-6


def assert_alike(got: Any, wanted: Any, what: object) -> None:
    for ours, theirs in zip(np.transpose(got), np.transpose(wanted), strict=True):
        assert stats.ks_2samp(ours, theirs, method="asymp").pvalue > 1e-4, what


def test_methods_draw_as_numpys_do() -> None:
    functions = [correlated, fully_correlated, *(drawing(*call) for call in CALLS)]
    rng, models = np.random.default_rng(1), compile_all(functions)
    for call, function, model in zip([(), (), *CALLS], functions, models, strict=True):
        wanted = [flat(function(rng)) for _ in range(COUNT)]
        assert_alike([model() for _ in range(COUNT)], wanted, call)


def test_rvs_draws_as_scipys_does() -> None:
    for frozen, model in zip(FROZEN, compile_all([*map(drawing_from, FROZEN)]), strict=True):
        wanted = frozen.rvs((COUNT, 1), random_state=1)
        assert_alike([model() for _ in range(COUNT)], wanted, frozen.dist.name)
