"""Calls of the objects of NumPy, SciPy and pandas, which have no name of their own in a module."""

import sys
from typing import Any

import numpy as np

from ..core.machine import Machine
from ..core.memory import settled
from ..core.values import Known, Unsupported, Value
from ..operations.arrays import elementwise
from ..operations.attributes import get_attribute
from ..operations.containers import dict_entries
from ..operations.folding import call_method, fold, package_of
from ..operations.registry import FUNCTIONS, stands_for
from ..operations.sequences import items_of
from .distributions import FAMILIES, Family, evaluate, normal_in_space
from .ufuncs import as_numpy_float

Keywords = dict[str, Value]

PANDAS_METHODS = ("to_numpy", "sum", "mean", "std", "var", "min", "max", "tolist")
FORMULAS = ("pdf", "logpdf", "pmf", "logpmf", "cdf", "logcdf", "sf", "logsf", "ppf", "isf")
MOMENTS = ("mean", "std", "var", "median")


class _Frozen:
    """A distribution to which the function has given its parameters."""

    def __init__(self, source: Any, /, *given: Any, **named: Any) -> None:
        self.source, self.given, self.named = source, given, named


def _add_method(name: str) -> None:
    def method(self: _Frozen, *x: Any, **more: Any) -> Any:
        return getattr(self.source, name)(*x, *self.given, **self.named, **more)

    setattr(_Frozen, name, method)


for _name in (*FORMULAS, *MOMENTS):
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
    name = m.outside.step(getattr, known, "__name__", "").value
    owner = m.outside.step(getattr, known, "__self__", None)
    made = type(owner.value).__name__
    if isinstance(owner.value, np.ufunc) and f"ufunc.{name}" in FUNCTIONS:
        folded = fold(m, function, *given, **named)
        return folded or m.call(FUNCTIONS[f"ufunc.{name}"], owner, *given, **named)
    if package_of(type(owner.value)) == "pandas" and name in PANDAS_METHODS:
        return fold(m, call_method, owner, Known(name), *given, **named)
    if name == "rvs":
        raise Unsupported("it draws with SciPy's rvs; draw with a method of rng instead")
    if name not in (*FORMULAS, *MOMENTS):
        return None
    if made == "multivariate_normal_frozen":
        given = [*given, *(get_attribute(m, owner, part) for part in ("mean", "cov"))]
    elif made.startswith("rv_") and made.endswith("frozen"):
        source, first, more = (get_attribute(m, owner, part) for part in ("dist", "args", "kwds"))
        method = get_attribute(m, source, name)
        return m.call(method, *given, *items_of(m, first), **dict_entries(m, more), **named)
    elif not _distribution_name(owner.value):
        return None
    elif result := fold(m, function, *given, **named):
        return result
    if made.startswith("multivariate_normal") and name.endswith("pdf"):
        return m.call(normal_in_space, Known(name == "logpdf"), *given, **named)
    family = FAMILIES.get(_distribution_name(owner.value) or "")
    return family and _evaluate(m, family, name, given, named)


def _evaluate(
    m: Machine, family: Family, name: str, given: list[Value], named: Keywords
) -> Value | None:
    order = ("x", *family.shapes, "loc", *(() if family.is_discrete else ("scale",)))
    bound = {"loc": Known(0.0), "scale": Known(1.0)} | dict(zip(order, given, strict=False)) | named
    is_fitting = name in FORMULAS and not name.endswith("pdf" if family.is_discrete else "pmf")
    if not is_fitting or bound.keys() != {*order, "scale"} or len(given) > len(order):
        return None
    if name in ("ppf", "isf") and getattr(family, name) is None:
        return None

    def work(*values: Value) -> Value:
        return m.call(evaluate, Known(family), Known(name), *(as_numpy_float(m, v) for v in values))

    return settled(
        m, elementwise(m, work, *(bound[key] for key in ("x", "loc", "scale", *family.shapes)))
    )
