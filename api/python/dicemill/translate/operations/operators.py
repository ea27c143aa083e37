"""Python's operators on values of any type."""

import enum
import operator
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.machine import Machine
from ..core.memory import ZERO, is_array, read, settled
from ..core.outside import NUMBERS
from ..core.scalars import describe, is_number
from ..core.values import (
    Choice,
    Kind,
    Known,
    NoneAsNumber,
    Number,
    Ref,
    Unsupported,
    Unusable,
    Value,
    is_form,
    is_none,
    whole,
)
from .arithmetic import BASIC, COMPARISONS, arithmetic, is_true, negation, unary
from .arrays import as_array, elementwise, update
from .attributes import get_attribute, special_method, users_class
from .containers import combine, extend, is_dict, sequence_type
from .folding import fold, known, package_of, refuse_pandas
from .registry import FUNCTIONS, native
from .sequences import as_sequence, length_of

BINARY: dict[str, Callable[[Any, Any], Any]] = {
    **BASIC,
    **COMPARISONS,
    **{"/": operator.truediv, "//": operator.floordiv, "%": operator.mod, "**": operator.pow},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor, "@": operator.matmul},
    **{"<<": operator.lshift, ">>": operator.rshift},
}
UNARY: dict[str, Callable[[Any], Any]] = {
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
}
COMPUTED = (*NUMBERS, np.ndarray, list, tuple, range, slice, str, types.MethodType)
MIRRORED = {"<": "gt", "<=": "ge", ">": "lt", ">=": "le", "==": "eq", "!=": "ne"}
ANNOTATION = Unusable("it computes with a type")


def is_annotation(value: Value) -> bool:
    """Such as the `list` of `list[float]`, which a nested `def` evaluates and never uses."""
    if type(value) is not Known:
        return value is ANNOTATION
    made = type(value.value)
    return made in (type, types.GenericAlias) or package_of(made) == "typing"


def _is_complex(value: Value) -> bool:
    is_numeric = type(value) is Known and isinstance(value.value, (complex, np.ndarray))
    return is_numeric and np.iscomplexobj(value.value)


def _as_complex(m: Machine, value: Value) -> Value:
    """Real complex numbers as the library's class. Any other value as it is."""
    if not _is_complex(value):
        return value
    parts = (get_attribute(m, value, name) for name in ("real", "imag"))
    return m.call(FUNCTIONS["complex.from_parts"], *parts)


def _overloaded(m: Machine, sign: str, a: Value, b: Value) -> Value | None:
    name = BINARY[sign].__name__.rstrip("_")
    tries = [(f"__{name}__", a, b), (f"__{MIRRORED.get(sign, 'r' + name)}__", b, a)]
    left, right = users_class(m, a), users_class(m, b)
    if left and right and left in right.__mro__[1:]:
        # A subclass goes first: in a comparison always, and else if it has a method of its own.
        mirrored = tries[1][0]
        if sign in MIRRORED or getattr(right, mirrored, None) is not getattr(left, mirrored, None):
            tries.reverse()
    for special, owner, other in tries:
        if method := special_method(m, owner, special):
            return _implemented(m.call(method, owner, settled(m, other)))
    if sign == "!=" and (equal := _overloaded(m, "==", a, b)) is not None:
        return negation(m, truth(m, equal))
    return None


def _implemented(result: Value) -> Value:
    options = result.options if type(result) is Choice else [result]
    if any(type(each) is Known and each.value is NotImplemented for each in options):
        raise Unsupported("an operator's method returns NotImplemented")
    return result


def binary(m: Machine, sign: str, a: Value, b: Value) -> Value:
    if type(a) is Number and is_number(b) or type(b) is Number and is_number(a):
        return arithmetic(m, sign, a, b)
    if (result := _overloaded(m, sign, a, b)) is not None:
        return result
    has_array = is_array(a) or is_array(b)
    has_sequence = sequence_type(m, a) or sequence_type(m, b)
    has_numpy = any(getattr(v, "numpy", False) is not False for v in (a, b))
    if sign in ("+", "*") and has_sequence and not has_array:
        return combine(m, sign, a, b)
    if (is_none(a) or is_none(b)) and sign not in ("==", "!="):
        raise NoneAsNumber("it uses None as a number")
    if (result := fold(m, BINARY[sign], a, b)) is not None:
        return result
    refuse_pandas(a, b)
    if _is_complex(a) or _is_complex(b):
        return binary(m, sign, _as_complex(m, a), _as_complex(m, b))
    if sign == "@":
        return m.call(FUNCTIONS["numpy.matmul"], a, b)
    is_plain = any(type(v) is Known and isinstance(v.value, (str, type(None))) for v in (a, b))
    if sign in ("==", "!=") and is_plain and not has_array:
        if is_form(a, "text") or is_form(b, "text"):
            raise Unsupported("it compares a string that differs between samples")
        return Known(sign == "!=")
    if has_array or (has_sequence and has_numpy):
        return elementwise(m, lambda x, y: arithmetic(m, sign, x, y), a, b)
    if sign in COMPARISONS and has_sequence and sequence_type(m, a) is sequence_type(m, b):
        return binary(m, sign, m.call(FUNCTIONS["list.compare"], a, b), Known(0))
    raise Unsupported(f"it applies {sign} to {describe(m, a)} and {describe(m, b)}")


def in_place(m: Machine, sign: str, a: Value, b: Value) -> Value:
    if is_array(a) and sign != "@":
        refuse_pandas(b)
        update(m, a, lambda x, y: arithmetic(m, sign, x, y), b)
    elif sequence_type(m, a) is list and sign == "+" and not is_array(b):
        extend(m, a, b)
    elif method := special_method(m, a, f"__i{BINARY[sign].__name__.rstrip('_')}__"):
        return _implemented(m.call(method, a, b))
    elif sequence_type(m, a) is list or is_array(a) or is_dict(m, a):
        raise Unsupported(f"it applies {sign}= to {describe(m, a)}")
    else:
        return binary(m, sign, a, b)
    return a


def prefix(m: Machine, sign: str, value: Value) -> Value:
    if method := special_method(m, value, f"__{UNARY[sign].__name__}__"):
        return m.call(method, value)
    if (result := fold(m, UNARY[sign], value)) is not None:
        return result
    if is_array(value):
        return elementwise(m, lambda x: unary(m, sign, x), value)
    return unary(m, sign, value)


def truth(m: Machine, value: Value) -> Number:
    if type(value) is Number:
        return is_true(m, value)
    if method := special_method(m, value, "__bool__") or special_method(m, value, "__len__"):
        return truth(m, m.call(method, value))
    if type(value) is Known and not (is_array(value) and value.value.size != 1):
        return whole(int(m.outside.rely(value, bool)), Kind.BOOL)
    if is_array(value):
        array = as_array(m, value)
        if any(length.constant != 1 for length in array.shape):
            raise Unsupported("it asks whether a whole array is true; use any() or all()")
        return is_true(m, read(m, array, (ZERO,) * len(array.shape)))
    if is_form(m.content(value), "closure", "bound", "object", "rng", "partial"):
        return whole(1, Kind.BOOL)
    return is_true(m, length_of(m, value))


def identical(m: Machine, a: Value, b: Value) -> Value:
    if is_none(a) or is_none(b):
        return Known(is_none(a) and is_none(b))
    if type(a) is Ref and type(b) is Ref and not {a.id, b.id} & m.path.entangled:
        return Known(a == b)
    is_flag = type(b) is Known and type(b.value) is bool
    is_computed = (is_array(a) and is_array(b)) or (is_number(a) and is_number(b) and not is_flag)
    if (
        type(a) is Known
        and type(b) is Known
        and (isinstance(b.value, enum.Enum) or not is_computed)
    ):
        return m.outside.step(operator.is_, a, b)
    if is_flag and type(a) is Number and a.kind == Kind.BOOL and a.numpy is not None:
        return Known(False) if a.numpy else arithmetic(m, "==", a, b)
    for one, other in ((a, b), (b, a)):
        # Nothing that the function computes is `...`, a function, or an object from outside.
        if type(one) is Known and type(other) is not Known and not isinstance(one.value, COMPUTED):
            return Known(False)
    raise Unsupported(f"it asks whether {describe(m, a)} is {describe(m, b)}; use ==")


def contains(m: Machine, item: Value, container: Value) -> Value:
    if method := special_method(m, container, "__contains__"):
        return m.call(method, container, item)
    if not is_dict(m, container) and (result := fold(m, operator.contains, container, item)):
        return result
    if is_dict(m, container) and known(m, item) is not None:
        container = as_sequence(m, container)
        return fold(m, operator.contains, container, item)
    refuse_pandas(container)
    return m.call(FUNCTIONS["list.contains"], container, item)


def _register(sign: str, name: str) -> None:
    native(f"operator.{name}")(lambda m, a, b: binary(m, sign, a, b))


for _sign, _function in BINARY.items():
    _register(_sign, _function.__name__)
