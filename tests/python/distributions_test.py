"""SciPy's distributions as inputs, against SciPy's own quantiles."""

from typing import Any

import dicemill
import numpy as np
import pytest
from dicemill.distributions import _CONTINUOUS
from scipy import stats


class Mine(stats.rv_continuous):
    def _cdf(self, x: float) -> float:
        return x * x


class Rough(Mine):
    def _cdf(self, x: float) -> float:
        return np.round(x, 3)


SHAPES = {
    "beta": (2, 0.7),
    "chi2": (3,),
    "erlang": (3,),
    "gamma": (0.6,),
    "genpareto": (0.2,),
    "lognorm": (0.4,),
    "lomax": (3,),
    "pareto": (2.5,),
    "powerlaw": (1.7,),
    "t": (4,),
    "triang": (0.3,),
    "truncexpon": (2,),
    "truncnorm": (-1, 2.5),
    "weibull_min": (1.5,),
}
CASES = [
    *(
        getattr(stats, name)(*SHAPES.get(name, ()), loc=-3, scale=2)
        for name in _CONTINUOUS
        if name not in ("loguniform", "reciprocal")
    ),
    stats.loguniform(0.1, 30, scale=2),
    stats.lognorm(s=0.3, scale=5),
    stats.expon(0, 4),
    stats.gamma(2, 1e4, 0.5),
    stats.genpareto(-0.3, 1),
    stats.truncnorm(a=7, b=np.inf),
    stats.laplace_asymmetric(2, loc=1),
    stats.skewnorm(3),
    stats.genextreme(0.2, 5, 2),
    stats.f(4, 9),
    stats.dweibull(2),
    stats.semicircular(),
    stats.loguniform(1, 2, loc=1),
    stats.rv_histogram(([2, 0, 1, 1], [0, 1, 2, 3, 5]), density=False)(),
    Mine(a=0, b=1, name="uniform")(),
    stats.bernoulli(0.3),
    stats.poisson(4),
    stats.poisson(mu=4, loc=2),
    stats.binom(20, 0.3),
    stats.geom(0.2),
    stats.geom(0.01),
    stats.poisson(0),
    stats.t(np.inf),
    stats.randint(-2, 5),
    stats.skellam(2, 3),
    stats.rv_discrete(values=([1, 5, 7], [0.2, 0.3, 0.5]))(loc=1),
]


def test_each_has_scipys_quantiles() -> None:
    inputs = {f"v{i}": each for i, each in enumerate(CASES)}
    result = dicemill.integrate("s->in.v0", inputs=inputs, method="sobol", samples=1000)
    # On each axis, Sobol points put one sample into each of so many equally likely intervals.
    count = 2**15
    samples, starts = result.samples(count), np.arange(count) / count
    for name, frozen in inputs.items():
        values = np.sort(samples[name])
        assert (frozen.cdf(values) >= starts - 1e-9).all(), frozen.dist.name
        assert (frozen.cdf(values - 1e-11) <= starts + 1 / count + 1e-9).all(), frozen.dist.name


@pytest.mark.parametrize("frozen", [stats.weibull_min(1.5, 10, 2), stats.logistic(0, 0.6)])
def test_a_tail_is_right_far_out(frozen: Any) -> None:
    result = dicemill.integrate("s->in.v > 30", inputs={"v": frozen}, rel_error=1e-2)
    assert result.mean == pytest.approx(frozen.sf(30), rel=0.05, abs=0)


def test_a_table_has_ten_digits_and_is_kept_in_a_run_file() -> None:
    mixture = stats.Mixture([stats.Normal(), stats.Normal(mu=4, sigma=2)], weights=[0.75, 0.25])
    job: Any = {"inputs": {"v": mixture}, "samples": 1000, "method": "sobol"}
    dicemill.run(lambda v: v, run_file="a.run", **job)
    values = dicemill.resume("a.run", samples=2000).samples(1000)["v"]
    scores = dicemill.run(lambda v: v, **job | {"inputs": {"v": stats.norm()}, "samples": 2000})
    assert mixture.cdf(values) == pytest.approx(
        stats.norm.cdf(scores.samples(1000)["v"]), abs=1e-10
    )


@pytest.mark.skipif(not hasattr(stats, "Binomial"), reason="this SciPy is too old")
def test_a_newer_discrete_one_stays_discrete() -> None:
    inputs = {"v": stats.Binomial(n=3, p=0.5)}
    samples = dicemill.integrate("s->in.v", inputs=inputs, samples=1000).samples(1000)
    assert set(samples["v"]) == {0, 1, 2, 3}


def test_one_can_be_truncated_and_repeated() -> None:
    inputs = {"v": {"scipy": stats.expon(loc=1), "count": 2, "truncate": (0, 2)}}
    samples = dicemill.integrate("s->in.v[0]", inputs=inputs, samples=1000).samples(1000)
    assert 1 < samples["v[1]"].min() < 1.01 and 1.99 < samples["v[1]"].max() < 2


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (Rough(a=0, b=1)(), "too rough"),
        ({"scipy": stats.laplace(), "truncate": (0, 1)}, "use scipy.stats.truncate"),
        ({"quantile": {"table": "falling", "smooth": True}}, "both columns of 'falling' to rise"),
        ({"quantile": {"table": "row", "smooth": True}}, "add rows"),
        ({"quantile": {"table": "falling", "column": 2, "smooth": True}}, "needs column 3"),
        (stats.multivariate_normal([0, 0]), "join them by `correlations`"),
        (stats.zipf(2), "has over 50000 values"),
        (stats.norm, "is not frozen"),
        (stats.rv_histogram, "call it with its parameters"),
        (stats.norm([0, 1]), "has arrays"),
        (stats.norm(0, -1), "does not allow"),
        ({"normal": {"mean": 0, "sd": 1}, "shift": 1}, "shift is only for"),
    ],
)
def test_the_others_are_refused(given: Any, message: str) -> None:
    tables = {"falling": [[0, 2, 1], [1, 1, 1]], "row": [[0, 0, 1]]}
    with pytest.raises(dicemill.InputError, match=message):
        dicemill.integrate("1", inputs={"v": given}, tables=tables)
