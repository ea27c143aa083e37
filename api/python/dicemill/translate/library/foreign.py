"""Calls of the objects of NumPy, SciPy and pandas, which have no name of their own in a module."""

import sys
from typing import Any

import numpy as np

from ..core.machine import Machine
from ..core.memory import settled
from ..core.values import NONE, RNG, Known, Unsupported, Value
from ..operations.arrays import elementwise
from ..operations.attributes import get_attribute
from ..operations.containers import dict_entries
from ..operations.folding import call_method, fold, package_of
from ..operations.registry import FUNCTIONS, stands_for
from ..operations.sequences import items_of
from .builtin_functions import refuse
from .data_analysis import on_line, on_spline
from .distributions import DRAWS, FAMILIES, Family, draw, evaluate, normal_in_space
from .ufuncs import as_numpy_float

Keywords = dict[str, Value]

PANDAS_METHODS = ("to_numpy", "sum", "mean", "std", "var", "min", "max", "tolist")
FORMULAS = ("pdf", "logpdf", "pmf", "logpmf", "cdf", "logcdf", "sf", "logsf", "ppf", "isf")
METHODS = (*FORMULAS, "mean", "std", "var", "median", "rvs")
INTERPOLANTS = {
    "interp1d": on_line,
    **dict.fromkeys(("CubicSpline", "PchipInterpolator", "CubicHermiteSpline", "PPoly"), on_spline),
}


class _Frozen:
    """A distribution to which the function has given its parameters."""

    def __init__(self, source: Any, /, *given: Any, **named: Any) -> None:
        self.source, self.given, self.named = source, given, named


def _add_method(name: str) -> None:
    def method(self: _Frozen, *x: Any, **more: Any) -> Any:
        if name == "rvs" and x:
            refuse("rvs compiles only with keywords, such as size=3")
        return getattr(self.source, name)(*x, *self.given, **self.named, **more)

    setattr(_Frozen, name, method)


for _name in METHODS:
    _add_method(_name)


def _distribution_name(thing: Any) -> str | None:
    name = type(thing).__name__.removesuffix("_gen")
    listed = getattr(sys.modules.get("scipy.stats"), name, None)
    return name if listed is not None and type(listed) is type(thing) else None


@stands_for("foreign.call")
def _call(m: Machine, known: Known, given: list[Value], named: Keywords) -> Value | None:
    """None if it does not compile."""
    function = known.value
    if _distribution_name(function):
        return m.call(_Frozen, known, *given, **named)
    if isinstance(function, np.poly1d):
        return m.call(np.polyval, m.outside.step(getattr, known, "coeffs"), *given, **named)
    if package_of(type(function)) == "scipy" and type(function).__name__ in INTERPOLANTS:
        return m.call(INTERPOLANTS[type(function).__name__], known, *given, **named)
    name = m.outside.step(getattr, known, "__name__", "").value
    owner = m.outside.step(getattr, known, "__self__", None)
    made = type(owner.value).__name__
    if isinstance(owner.value, np.ufunc) and f"ufunc.{name}" in FUNCTIONS:
        folded = fold(m, function, *given, **named)
        return folded or m.call(FUNCTIONS[f"ufunc.{name}"], owner, *given, **named)
    if package_of(type(owner.value)) == "pandas" and name in PANDAS_METHODS:
        return fold(m, call_method, owner, Known(name), *given, **named)
    if name == "rvs" and named.get("random_state") is not RNG:
        raise Unsupported("it draws with SciPy's own generator; pass random_state=rng")
    if name not in METHODS:
        return None
    if made == "multivariate_normal_frozen":
        given = [*given, *(get_attribute(m, owner, part) for part in ("mean", "cov"))]
    elif made.startswith("rv_") and made.endswith("frozen"):
        source, first, more = (get_attribute(m, owner, part) for part in ("dist", "args", "kwds"))
        method = get_attribute(m, source, name)
        if name == "rvs" and given:
            return None
        return m.call(method, *given, *items_of(m, first), **dict_entries(m, more), **named)
    elif not _distribution_name(owner.value):
        return None
    elif result := fold(m, function, *given, **named):
        return result
    if made.startswith("multivariate_normal") and name.endswith("pdf"):
        return m.call(normal_in_space, Known(name == "logpdf"), *given, **named)
    family = FAMILIES.get(_distribution_name(owner.value) or "")
    if family and name == "rvs":
        return _draw(m, _distribution_name(owner.value) or "", given, named)
    return family and _evaluate(m, family, name, given, named)


def _bound(
    family: Family, first: tuple[str, ...], given: list[Value], named: Keywords
) -> list[Value] | None:
    """The `first` arguments, then `loc`, `scale` and the shapes. None if they do not fit."""
    order = (*first, *family.shapes, "loc", *(() if family.is_discrete else ("scale",)))
    bound = {"loc": Known(0), "scale": Known(1)} | dict(zip(order, given, strict=False)) | named
    if bound.keys() != {*order, "scale"} or len(given) > len(order):
        return None
    return [bound[key] for key in (*first, "loc", "scale", *family.shapes)]


def _draw(m: Machine, name: str, given: list[Value], named: Keywords) -> Value | None:
    stated = {key: value for key, value in named.items() if key not in ("size", "random_state")}
    values = _bound(FAMILIES[name], (), given, stated)
    return values and m.call(draw, Known(DRAWS[name]), RNG, named.get("size", NONE), *values)


def _evaluate(
    m: Machine, family: Family, name: str, given: list[Value], named: Keywords
) -> Value | None:
    values = _bound(family, ("x",), given, named)
    is_fitting = name in FORMULAS and not name.endswith("pdf" if family.is_discrete else "pmf")
    if not is_fitting or values is None:
        return None
    if name in ("ppf", "isf") and family.is_discrete:
        return None

    def work(*values: Value) -> Value:
        return m.call(evaluate, Known(family), Known(name), *(as_numpy_float(m, v) for v in values))

    return settled(m, elementwise(m, work, *values))
