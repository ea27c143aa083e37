"""States SciPy's frozen distributions as inputs: as one of Dicemill's own, or as a table."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from .errors import InputError
from .quantiles import Continuous, quantile_table

Input = dict[str, Any]

MOST_VALUES = 50_000
# Values this unlikely add up to less than the tails of 1e-33 that a table leaves out too.
NEGLIGIBLE = 1e-40


def _gamma(shape: float, loc: float, scale: float) -> Input:
    return {"gamma": {"shape": shape, "scale": scale}, "shift": loc}


def _weibull(shape: float, loc: float, scale: float) -> Input:
    return {"weibull": {"shape": shape, "scale": scale}, "shift": loc}


def _student(df: float, loc: float, scale: float) -> Input:
    if df == math.inf:
        return _normal(loc, scale)
    return {"student": {"df": df, "location": loc, "scale": scale}}


def _beta(a: float, b: float, loc: float, scale: float) -> Input:
    return {"beta": {"alpha": a, "beta": b, "low": loc, "high": loc + scale}}


def _normal(loc: float, scale: float) -> Input:
    return {"normal": {"mean": loc, "sd": scale}}


def _exponential(loc: float, scale: float) -> Input:
    return {"exponential": {"mean": scale}, "shift": loc}


def _pareto(b: float, loc: float, scale: float) -> Input:
    return {"pareto": {"shape": b, "scale": scale}, "shift": loc}


def _loguniform(a: float, b: float, loc: float, scale: float) -> Input | None:
    return {"loguniform": [a * scale, b * scale]} if loc == 0 else None


def _generalised_pareto(c: float, loc: float, scale: float) -> Input:
    if c == 0:
        return _exponential(loc, scale)
    return (
        _pareto(1 / c, loc - scale / c, scale / c) if c > 0 else _beta(1, -1 / c, loc, -scale / c)
    )


# By SciPy's name. Each takes the shapes, the location and the scale.
_CONTINUOUS: dict[str, Callable[..., Input | None]] = {
    "arcsine": lambda loc, scale: _beta(0.5, 0.5, loc, scale),
    "beta": _beta,
    "cauchy": lambda loc, scale: _student(1, loc, scale),
    "chi2": lambda df, loc, scale: _gamma(df / 2, loc, 2 * scale),
    "erlang": _gamma,
    "expon": _exponential,
    "gamma": _gamma,
    "genpareto": _generalised_pareto,
    "gumbel_r": lambda loc, scale: {"gumbel": {"location": loc, "scale": scale}},
    "halfcauchy": lambda loc, scale: {**_student(1, loc, scale), "truncate": [loc, math.inf]},
    "halfnorm": lambda loc, scale: {**_normal(loc, scale), "truncate": [loc, math.inf]},
    "lognorm": lambda s, loc, scale: {
        "lognormal": {"mu": math.log(scale), "sigma": s},
        "shift": loc,
    },
    "loguniform": _loguniform,
    "lomax": lambda c, loc, scale: _pareto(c, loc - scale, scale),
    "norm": _normal,
    "pareto": _pareto,
    "powerlaw": lambda a, loc, scale: _beta(a, 1, loc, scale),
    "rayleigh": lambda loc, scale: _weibull(2, loc, scale * math.sqrt(2)),
    "reciprocal": _loguniform,
    "t": _student,
    "triang": lambda c, loc, scale: {
        "triangular": {"low": loc, "mode": loc + c * scale, "high": loc + scale}
    },
    "truncexpon": lambda b, loc, scale: {
        **_exponential(loc, scale),
        "truncate": [loc, loc + b * scale],
    },
    "truncnorm": lambda a, b, loc, scale: {
        **_normal(loc, scale),
        "truncate": [loc + a * scale, loc + b * scale],
    },
    "uniform": lambda loc, scale: {"uniform": [loc, loc + scale]},
    "weibull_min": _weibull,
}


def is_from_scipy(value: object) -> bool:
    kinds = (value if isinstance(value, type) else type(value)).__mro__
    return any(kind.__module__.startswith("scipy.stats") for kind in kinds)


def input_from_scipy(name: str, frozen: Any) -> Input:
    """A `quantile` input has its rows in place of a table's name."""
    import scipy.stats

    if isinstance(frozen, type):
        raise InputError(
            f"inputs.{name} is the class {frozen.__name__}; call it with its parameters"
        )
    if type(frozen) is getattr(scipy.stats, "Normal", None):
        frozen = scipy.stats.norm(_one(name, frozen.mu), _one(name, frozen.sigma))
    elif hasattr(frozen, "xk") or isinstance(frozen, scipy.stats.rv_histogram):
        frozen = frozen()
    elif hasattr(frozen, "iccdf"):  # SciPy's newer classes
        if any(kind.__name__ == "DiscreteDistribution" for kind in type(frozen).__mro__):
            return _listed(name, frozen)
        law = Continuous(frozen.cdf, frozen.ccdf, frozen.icdf, frozen.iccdf, frozen.pdf)
        return _tabulated(name, law, frozen.support())
    family = getattr(frozen, "dist", None)
    if family is None:
        if isinstance(frozen, scipy.stats.rv_continuous | scipy.stats.rv_discrete):
            raise InputError(
                f"inputs.{name} is not frozen; call it with its parameters, as in norm(0, 1)"
            )
        raise InputError(
            f"inputs.{name} is SciPy's {type(frozen).__name__}, which is no distribution of one "
            "number; give each variable an input of its own, and join them by `correlations`"
        )

    shapes = family.shapes.replace(",", " ").split() if family.shapes else []
    given: dict[str, Any] = dict.fromkeys(shapes) | {"loc": 0, "scale": 1}
    given |= dict(zip(given, frozen.args, strict=False)) | frozen.kwds
    numbers = [_one(name, number) for number in given.values()]
    if np.isnan(frozen.support()).any():
        raise InputError(f"inputs.{name} has parameters that SciPy's {family.name} does not allow")
    # A user's own subclass may have any name.
    is_scipys = type(family) is type(getattr(scipy.stats, family.name, None))
    if isinstance(family, scipy.stats.rv_discrete):
        if is_scipys and family.name in ("bernoulli", "poisson") and given["loc"] == 0 < numbers[0]:
            return {family.name: numbers[0]}
        if hasattr(family, "xk"):
            return _discrete(family.xk + given["loc"], family.pk)
        return _listed(name, frozen)
    restate = _CONTINUOUS.get(family.name) if is_scipys else None
    if restate and (stated := restate(*numbers)):
        return stated
    law = Continuous(frozen.cdf, frozen.sf, frozen.ppf, frozen.isf, frozen.pdf)
    return _tabulated(name, law, frozen.support())


def _one(name: str, parameter: Any) -> float:
    if np.ndim(parameter) > 0:
        raise InputError(
            f"inputs.{name} has arrays as parameters; give each element an input of its own, or "
            'write {"scipy": distribution, "count": n} for n alike'
        )
    return float(parameter)


def _tabulated(name: str, law: Continuous, support: tuple[Any, Any]) -> Input:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of places far out, which are then left out
        rows = quantile_table(law, (_one(name, support[0]), _one(name, support[1])))
    if rows is None:
        raise _refusal(name, "has a distribution function that is too rough to tabulate")
    return {"quantile": rows}


def _listed(name: str, frozen: Any) -> Input:
    """All values whose probability is not 0 as a double or, if too many, is not negligible."""
    low, high = (_one(name, end) for end in frozen.support())
    first = low if high - low < MOST_VALUES else max(low, frozen.median() - MOST_VALUES // 2)
    values = first + np.arange(min(high - first + 1, MOST_VALUES))
    weights = frozen.pmf(values)
    at_cut = max(weights[0] * (values[0] > low), weights[-1] * (values[-1] < high))
    if at_cut > NEGLIGIBLE:
        raise _refusal(name, f"has over {MOST_VALUES} values")
    kept = weights > (NEGLIGIBLE if at_cut else 0)
    return _discrete(values[kept], weights[kept])


def _discrete(values: Any, weights: Any) -> Input:
    is_whole = (values == np.floor(values)).all() and np.abs(values).max() < 2**53
    return {"discrete": {"values": values.astype(int) if is_whole else values, "weights": weights}}


def _refusal(name: str, cause: str) -> InputError:
    return InputError(
        f'inputs.{name} {cause}; make it {{"uniform": [0, 1]}}, and apply its inverse distribution '
        "function (ppf) in the model"
    )
