"""Attributes of real objects, of arrays, and of objects that the function makes."""

import inspect
import types
from typing import Any

import numpy as np

from ..core.machine import Machine
from ..core.memory import is_array
from ..core.outside import Failure
from ..core.scalars import describe, is_number
from ..core.values import NONE, Known, Record, Ref, Unsupported, Value, is_form
from .containers import is_dict, own, sequence_type
from .folding import fold, package_of
from .registry import FUNCTIONS

# Their modules hold only constants and functions, and their properties only read.
TRUSTED = ("builtins", "math", "cmath", "numpy", "scipy", "pandas", "enum")
ARRAY_PROPERTIES = ("T", "shape", "size", "ndim", "dtype", "real", "imag", "flat")


def class_member(owner: type, name: str) -> Any:
    return next((vars(each)[name] for each in owner.__mro__ if name in vars(each)), None)


def _own_getter(owner: Any, name: str) -> Any:
    """That of a property, if a user wrote it: it may give another value each time."""
    member = class_member(type(owner), name)
    is_users = isinstance(member, property) and package_of(member.fget) not in TRUSTED
    return member.fget if is_users else None


def _is_users_hook(hook: Any) -> bool:
    """Not a `cached_property`, or our own late imports, which give the same value each time."""
    steady = (*TRUSTED, "functools", "dicemill")
    return isinstance(hook, types.FunctionType) and package_of(hook) not in steady


def _own_fallback(owner: Any, name: str) -> Any:
    """A user's `__getattr__`, if that is what gives the attribute."""
    hook = class_member(type(owner), "__getattr__")
    is_used = _is_users_hook(hook) and inspect.getattr_static(owner, name, hook) is hook
    return hook if is_used else None


def _getattr(owner: Any, name: str) -> Any:
    """Runs none of the user's code, since reading once would then not stand for every sample."""
    hooks = [
        class_member(type(owner), "__getattribute__"),
        class_member(type(inspect.getattr_static(owner, name, None)), "__get__"),
        _own_fallback(owner, name),
    ]
    if isinstance(owner, types.ModuleType) and name not in vars(owner):
        hooks.append(vars(owner).get("__getattr__"))
    if _own_getter(owner, name) is not None or any(map(_is_users_hook, hooks)):
        raise AttributeError(name)
    return getattr(owner, name)


def method_family(m: Machine, owner: Value) -> str | None:
    """How the names of its methods start in the registry."""
    if is_array(owner):
        return "array"
    if is_number(owner):
        return "number"
    if is_form(owner, "rng"):
        return "rng"
    if type(owner) is Known and isinstance(owner.value, str):
        return "str"
    return "dict" if is_dict(m, owner) else "list" if sequence_type(m, owner) else None


def is_method(m: Machine, owner: Value, name: str) -> bool:
    family = method_family(m, owner)
    if family in ("array", "number"):
        return any(callable(getattr(each, name, None)) for each in (np.ndarray, float, int))
    if family in ("list", "dict"):
        made = type(owner.value) if type(owner) is Known else getattr(owner, "detail", None)
        plain = dict if family == "dict" else sequence_type(m, owner)
        # A named tuple's field may be called `count`.
        is_field = name in getattr(made, "_fields", ())
        return hasattr(plain, name) and not is_field
    return family is not None


def get_attribute(m: Machine, owner: Value, name: str) -> Value:
    if is_method(m, owner, name):
        return Record("bound", (Record("method", (), name), owner))
    if name in ARRAY_PROPERTIES and (is_array(owner) or is_number(owner)):
        if type(owner) is Known and name != "flat":
            return fold(m, getattr, owner, Known(name))
        return m.call(FUNCTIONS[f"property.{name}"], owner)
    if type(owner) is Known:
        return _of_known(m, owner, name)
    content = m.content(owner)
    if is_form(content, "object"):
        made, names = content.detail
        if name in names:
            return content.parts[names.index(name)]
        return _of_class(m, owner, made, name)
    if is_form(content, "tuple") and content.detail is not None:
        if name in content.detail._fields:
            return content.parts[content.detail._fields.index(name)]
        return _of_class(m, owner, content.detail, name)
    raise Unsupported(f"it reads the attribute {name!r} of {describe(m, owner)}")


def _of_known(m: Machine, owner: Known, name: str) -> Value:
    is_module = isinstance(owner.value, types.ModuleType)
    if is_module and owner.value.__name__.partition(".")[0] in TRUSTED:
        owner = Known(owner.value)
    if _own_getter(owner.value, name) is not None:
        return m.call(m.outside.step(_own_getter, owner, name), owner)
    if _own_fallback(owner.value, name) is not None:
        return m.call(m.outside.step(_own_fallback, owner, name), owner, Known(name))
    found = m.outside.step(_getattr, owner, name)
    if type(found.value) is Failure:
        raise Unsupported(f"it reads the attribute {name!r} of {describe(m, owner)}")
    return found


def member_of(m: Machine, made: type, name: str) -> Known:
    return m.outside.step(class_member, m.outside.hold(made), name)


def _of_class(m: Machine, owner: Value, made: type, name: str) -> Value:
    if name == "__class__":
        return m.outside.hold(made)
    member = member_of(m, made, name)
    if isinstance(member.value, types.FunctionType):
        return Record("bound", (member, owner))
    if isinstance(member.value, property):
        return m.call(m.outside.step(getattr, member, "fget"), owner)
    is_plain = isinstance(member.value, (staticmethod, classmethod))
    if member.value is None or (hasattr(member.value, "__get__") and not is_plain):
        raise Unsupported(f"it reads the attribute {name!r} of {describe(m, owner)}")
    return m.outside.step(getattr, m.outside.hold(made), name)


def put_attribute(m: Machine, owner: Ref, name: str, value: Value) -> Value:
    content = own(m, owner)
    made, names = content.detail
    member = member_of(m, made, name).value
    if hasattr(member, "__set__") and not isinstance(member, types.MemberDescriptorType):
        raise Unsupported(f"it sets the property {name!r}")
    entries = dict(zip(names, content.parts, strict=True)) | {name: value}
    m.change(owner, Record("object", tuple(entries.values()), (made, tuple(entries))))
    return NONE


def set_attribute(m: Machine, owner: Value, name: str, value: Value) -> Value:
    content = own(m, owner)
    setter = content.form == "object" and member_of(m, content.detail[0], "__setattr__").value
    if setter not in (object.__setattr__, types.SimpleNamespace.__setattr__):
        raise Unsupported(f"it sets the attribute {name!r} of {describe(m, owner)}")
    return put_attribute(m, owner, name, value)


def users_class(m: Machine, value: Value) -> type | None:
    """None for a number, an array, and the like."""
    content = m.content(value)
    made = type(content.value) if type(content) is Known else None
    if is_form(content, "object", "tuple"):
        made = content.detail[0] if content.form == "object" else content.detail
    return None if package_of(made) in TRUSTED else made


def special_method(m: Machine, owner: Value, name: str) -> Value | None:
    """Such as `__add__`, if the value's class defines it in Python."""
    made = users_class(m, owner)
    member = made and member_of(m, made, name)
    return member if member and isinstance(member.value, types.FunctionType) else None
