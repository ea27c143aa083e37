"""What depends on no sample is computed by Python itself, while translating."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.machine import Machine
from ..core.memory import copied, known_array
from ..core.outside import CONSTANTS, NUMBERS, Failure
from ..core.values import Kind, Known, Number, Raised, Record, Ref, Unsupported, Value

LONGEST_LIST = 4096
DATA = (*NUMBERS, *CONSTANTS, np.ndarray, list, tuple, set, type)
RUN_TIME_ERRORS = (ArithmeticError, LookupError, ValueError)

PURE_MODULES = ("math", "cmath", "numpy.linalg", "scipy.special", "scipy.linalg", "statistics")
PURE_BUILTINS = "abs bool complex divmod float int len max min pow round sorted str sum"
PURE_NUMPY = """
    all allclose amax amin angle any append arange argmax argmin argsort around array array_equal
    asarray ascontiguousarray atleast_1d atleast_2d average bincount block bool bool_ broadcast_to
    clip column_stack complex128 concatenate convolve copy corrcoef count_nonzero cov cross cumprod
    cumsum delete diag diff digitize dot einsum eye finfo flatnonzero flip float64 full full_like
    geomspace gradient hstack i0 identity iinfo imag inner insert int32 int64 interp isclose isin
    isscalar kron linspace logspace max mean median meshgrid min nan_to_num nanmax nanmean nanmin
    nansum ndim nonzero ones ones_like outer percentile polyfit polyval prod ptp quantile ravel real
    repeat reshape roll round searchsorted shape sinc size sort squeeze stack std sum take tile
    trace transpose trapezoid trapz tril tril_indices triu triu_indices unique vander var vstack
    where
"""
PURE = {f"builtins.{name}" for name in PURE_BUILTINS.split()}
PURE |= {f"numpy.{name}" for name in PURE_NUMPY.split()}


def is_pure(name: str, function: Any) -> bool:
    if isinstance(function, type) and name not in PURE:
        return False
    return name in PURE or name.rpartition(".")[0] in PURE_MODULES or isinstance(function, np.ufunc)


def package_of(thing: Any) -> str:
    return str(getattr(thing, "__module__", "")).partition(".")[0]


def is_pandas(value: Value) -> bool:
    return type(value) is Known and package_of(type(value.value)) == "pandas"


def refuse_pandas(*values: Value) -> None:
    """Where the result would be pandas data, which has labels, skips NaN and has its own `std`."""
    if any(map(is_pandas, values)):
        raise Unsupported("it computes with pandas data; take .to_numpy() of that first")


def _as_tuple(*parts: Any) -> tuple[Any, ...]:
    return parts


def _as_list(*parts: Any) -> list[Any]:
    return list(parts)


def _as_range(start: int, step: int, length: int) -> range:
    return range(start, start + step * length, step)


MAKERS: dict[str, Callable[..., Any]] = {
    "tuple": _as_tuple,
    "list": _as_list,
    "slice": slice,
    "range": _as_range,
}


def known(m: Machine, value: Value) -> Known | None:
    """The value as real data, if it is the same for every sample."""
    if type(value) is Known:
        return value if isinstance(value.value, DATA) or is_pandas(value) else None
    if type(value) is Number and value.constant is not None and value.numpy is not None:
        if value.kind == Kind.BOOL:
            return Known((np.bool_ if value.numpy else bool)(value.constant))
        return Known((np.dtype(f"int{value.bits}").type if value.numpy else int)(value.constant))
    content = m.content(value) if type(value) is Ref else value
    if type(content) is not Record or content.form not in MAKERS:
        return None
    parts = []
    for part in content.parts:
        parts.append(known(m, part))
        if parts[-1] is None:
            return None
    return m.outside.step(MAKERS[content.form], *parts)


def read_only(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value


def _call_gently(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """No argument can be changed, and so a writable result is a new array."""
    return function(*map(read_only, arguments), **{k: read_only(v) for k, v in keywords.items()})


def call_method(owner: Any, name: str, /, *arguments: Any, **keywords: Any) -> Any:
    return getattr(owner, name)(*arguments, **keywords)


def succeeded(result: Known) -> Known:
    if type(result.value) is not Failure:
        return result
    error, text = result.value.error, result.value.text
    if issubclass(error, RUN_TIME_ERRORS) and "read-only" not in text:
        raise Raised(f"{error.__name__}: {text}")
    raise Unsupported(f"it would raise {error.__name__}: {text}")


def entries_of(m: Machine, sequence: Known) -> list[Value]:
    get = type(sequence.value).__getitem__
    return [m.outside.step(get, sequence, i) for i in range(len(sequence.value))]


def _holds_list(entries: Any) -> bool:
    return any(
        isinstance(each, list) or (isinstance(each, tuple) and _holds_list(each))
        for each in entries
    )


def fold(m: Machine, function: Callable[..., Any], /, *arguments: Value, **keywords: Value) -> Any:
    """The result of a pure function. None if an argument depends on the sample."""
    given = []
    for value in (*arguments, *keywords.values()):
        if (found := known(m, value)) is None:
            return None
        given.append(found)
    result = succeeded(m.outside.step(_call_gently, function, *given, names=tuple(keywords)))
    entries = result.value if function is sorted else [result.value]
    if function in (max, min, sorted, sum) and _holds_list(entries):
        return None  # the result must be the very object that was given, and not a copy
    if type(result.value) is list and len(result.value) <= LONGEST_LIST:
        return m.new(Record("list", tuple(entries_of(m, result))))
    if not isinstance(result.value, np.ndarray):
        return result
    if result.value.ndim == 0:
        return m.outside.step(call_method, result, "__getitem__", ())
    if not result.value.flags.writeable:
        return Known(result.value, result.node, frozenset().union(*(k.sites for k in given)))
    if m.site in m.written_sites:
        return copied(m, known_array(m, result))
    return Known(result.value, result.node, frozenset({m.site}))
