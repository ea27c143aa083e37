"""Calls of the objects of NumPy, SciPy and pandas, which have no name of their own in a module."""

import numpy as np

from ..core.machine import Machine
from ..core.values import Known, Value
from ..operations.folding import call_method, fold, package_of
from ..operations.registry import FUNCTIONS, stands_for

PANDAS_METHODS = ("to_numpy", "sum", "mean", "std", "var", "min", "max", "tolist")


@stands_for("foreign.call")
def _call(m: Machine, known: Known, given: list[Value], named: dict[str, Value]) -> Value | None:
    """None if it does not compile."""
    function, name = known.value, getattr(known.value, "__name__", "")
    owner = m.outside.step(getattr, known, "__self__", None)
    if isinstance(owner.value, np.ufunc) and f"ufunc.{name}" in FUNCTIONS:
        folded = fold(m, function, *given, **named)
        return folded or m.call(FUNCTIONS[f"ufunc.{name}"], owner, *given, **named)
    if package_of(type(owner.value)) == "pandas" and name in PANDAS_METHODS:
        return fold(m, call_method, owner, Known(name), *given, **named)
    return None
