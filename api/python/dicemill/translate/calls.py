"""Calling a value: a user's function is translated in place, and a known one is looked up."""

import functools
import inspect
import types
from typing import Any

import numpy as np

from .core.machine import Machine
from .core.memory import settled
from .core.outside import name_of, require_plain
from .core.scalars import constant, describe
from .core.values import (
    NONE,
    RNG,
    UNBOUND,
    Array,
    Choice,
    Known,
    Record,
    Ref,
    Restart,
    Unsupported,
    Value,
    is_form,
    tuple_of,
)
from .interpreter import run_function
from .operations.attributes import TRUSTED, member_of, method_family, put_attribute, special_method
from .operations.choices import for_each_option
from .operations.containers import dict_entries, new_dict
from .operations.folding import call_method, fold, is_pure, package_of
from .operations.registry import FUNCTIONS, NATIVE, STREAMING
from .operations.sequences import items_of

Keywords = dict[str, Value]

PURE_METHODS = """
    all any argmax argmin argsort astype clip conjugate copy count cumprod cumsum diagonal dot
    flatten index is_integer item max mean min prod ravel reshape round searchsorted squeeze std sum
    tolist trace transpose var
""".split()  # noqa: SIM905
GENERATORS = ("random", "numpy.random", "secrets")


def call(m: Machine, function: Value, arguments: list[Value], keywords: Keywords) -> Value:
    # On the stack, they survive the merges of paths that the call may bring.
    m.push(tuple_of([function, *arguments, *keywords.values()]))
    result = for_each_option(m, lambda each: _call(m, each, arguments, keywords), [function])
    m.stack.pop()
    return result


def _call(m: Machine, function: Value, arguments: list[Value], keywords: Keywords) -> Value:
    if is_form(function, "bound"):
        return call(m, function.parts[0], [*function.parts[1:], *arguments], keywords)
    if is_form(function, "partial"):
        inner, first, named = function.parts
        return call(m, inner, [*first.parts, *arguments], dict_entries(m, named) | keywords)
    if is_form(function, "method"):
        return _call_method(m, function.detail, arguments, keywords)
    if is_form(function, "closure"):
        return _call_python(m, function, arguments, keywords)
    if is_form(function, "manager"):
        return NONE
    if type(function) is Known:
        return _call_known(m, function, arguments, keywords)
    if method := special_method(m, function, "__call__"):
        return call(m, method, [function, *arguments], keywords)
    raise Unsupported(f"it calls {describe(m, function)}")


def _call_listed(
    m: Machine, function: Any, name: str, given: list[Value], named: Keywords
) -> Value:
    if function not in NATIVE:
        return _call_python(m, closure_of(m, Known(function)), given, named)
    if function not in STREAMING:
        given = [settled(m, value) for value in given]
    try:
        inspect.signature(function).bind(m, *given, **named)
    except TypeError:
        raise Unsupported(f"it calls {name} with arguments that do not compile") from None

    def run(*values: Value) -> Value:
        return function(
            m, *values[: len(given)], **dict(zip(named, values[len(given) :], strict=True))
        )

    if name == "list.append":
        return for_each_option(m, lambda owner: function(m, owner, given[1]), given[:1])
    return for_each_option(m, run, [*given, *named.values()])


def _call_method(m: Machine, name: str, arguments: list[Value], keywords: Keywords) -> Value:
    family = method_family(m, arguments[0])
    is_foldable = family == "str" or (family in ("array", "number") and name in PURE_METHODS)
    if is_foldable and (
        result := fold(m, call_method, arguments[0], Known(name), *arguments[1:], **keywords)
    ):
        return result
    full = f"{family}.{name}"
    if family == "number" and full not in FUNCTIONS:
        full = f"array.{name}"
    if full not in FUNCTIONS:
        raise Unsupported(f"it calls the method {name!r} of {describe(m, arguments[0])}")
    return _call_listed(m, FUNCTIONS[full], full, arguments, keywords)


def _call_known(m: Machine, known: Known, arguments: list[Value], keywords: Keywords) -> Value:
    function, name = known.value, name_of(known.value)

    def part(attribute: str) -> Known:
        return m.outside.step(getattr, known, attribute)

    if name is not None:
        if is_pure(name, function) and (result := fold(m, function, *arguments, **keywords)):
            return result
        if name in FUNCTIONS:
            return _call_listed(m, FUNCTIONS[name], name, arguments, keywords)
    if isinstance(function, type) and issubclass(function, BaseException):
        texts = [str(each.value) for each in arguments[:1] if type(each) is Known]
        texts += [each.detail for each in arguments[:1] if is_form(each, "text")]
        return Record("exception", (), ": ".join([function.__name__, *texts]))
    owner = getattr(function, "__self__", None)
    _refuse_other_generators(function, owner)
    if isinstance(function, functools.partial):
        first, named = items_of(m, part("args")), dict_entries(m, part("keywords"))
        return call(m, part("func"), [*first, *arguments], named | keywords)
    if function is object.__setattr__:
        return put_attribute(m, arguments[0], constant(m, arguments[1], "a name"), arguments[2])
    if isinstance(function, np.vectorize) and not m.outside.rely(known, _has_options):
        return m.call(FUNCTIONS["function.vectorized"], part("pyfunc"), *arguments, **keywords)
    if package_of(type(function)) == "numba" and hasattr(function, "py_func"):
        return call(m, part("py_func"), arguments, keywords)
    if package_of(type(function)) == "functools" and hasattr(function, "cache_info"):
        return _call_cached(m, part("__wrapped__"), arguments, keywords)
    source = package_of(type(owner)) if owner is not None else package_of(function)
    if source in TRUSTED or package_of(type(function)) in ("numpy", "scipy") or name is not None:
        result = FUNCTIONS["foreign.call"](m, known, arguments, keywords)
        if result is not None:
            return result
    elif isinstance(function, types.FunctionType):
        return (
            _call_listed(m, function, "", arguments, keywords)
            if function in NATIVE
            else _call_python(m, closure_of(m, known), arguments, keywords)
        )
    elif isinstance(function, types.MethodType):
        return call(m, part("__func__"), [part("__self__"), *arguments], keywords)
    elif isinstance(function, type):
        return _instantiate(m, function, arguments, keywords)
    elif method := special_method(m, known, "__call__"):
        return call(m, method, [known, *arguments], keywords)
    raise Unsupported(f"it calls {name or _title(function)}, which does not compile")


def _call_cached(m: Machine, inner: Known, arguments: list[Value], keywords: Keywords) -> Value:
    """Compiled code has no cache, and so computes the result each time."""
    if any(each is RNG for each in (*arguments, *keywords.values())):
        raise Unsupported("it passes rng to a cached function, which would draw only once")
    result = settled(m, call(m, inner, arguments, keywords))
    _forbid_changes(m, result)
    return result


def _forbid_changes(m: Machine, value: Value) -> None:
    """A cache would hand the changed object to its next caller."""
    if type(value) is Known and value.sites:
        raise Restart(value.sites)  # only an array in C can be marked
    if type(value) is Array:
        if value.buffer.sites:
            raise Restart(value.buffer.sites)
        m.path.entangled |= {value.buffer}
    elif type(value) is Ref and value.id not in m.path.entangled:
        m.path.entangled |= {value.id}
        _forbid_changes(m, m.content(value))
    elif type(value) in (Record, Choice):
        for part in value.parts if type(value) is Record else value.options:
            _forbid_changes(m, part)


def _has_options(vectorized: Any) -> bool:
    return bool(vectorized.otypes or vectorized.excluded or vectorized.signature)


def _title(function: Any) -> str:
    module = str(getattr(function, "__module__", None) or "").split("._")[0]
    name = getattr(function, "__qualname__", None) or type(function).__name__
    return f"{module}.{name}".strip(".")


def _refuse_other_generators(function: Any, owner: Any) -> None:
    module = str(
        type(owner).__module__ if owner is not None else getattr(function, "__module__", "")
    )
    if module.startswith(tuple(f"{each}." for each in GENERATORS)) or module in GENERATORS:
        raise Unsupported(
            "it draws from a generator of its own; give the function an argument named rng, and "
            "draw from that"
        )


def _instantiate(m: Machine, made: Any, arguments: list[Value], keywords: Keywords) -> Value:
    require_plain(made)
    if made is types.SimpleNamespace and not arguments:
        values = tuple(settled(m, value) for value in keywords.values())
        return m.new(Record("object", values, (made, tuple(keywords))))
    has_init = member_of(m, made, "__init__").value is not object.__init__
    maker = next(each for each in made.__mro__ if "__new__" in vars(each))
    if issubclass(made, tuple) and "_fields" in vars(maker) and not has_init:
        bound = inspect.signature(made).bind(*arguments, **keywords).arguments
        defaults = dict_entries(m, member_of(m, made, "_field_defaults"))
        return Record("tuple", tuple((defaults | bound)[name] for name in made._fields), made)
    is_plain = made.__new__ is object.__new__ and type(made).__call__ is type.__call__
    if not is_plain or made.__getattribute__ is not object.__getattribute__:
        raise Unsupported(f"it makes a {_title(made)}, which does not compile")
    instance = m.new(Record("object", (), (made, ())))
    if has_init:
        call(m, member_of(m, made, "__init__"), [instance, *arguments], keywords)
    return instance


def closure_of(m: Machine, function: Known) -> Record:
    """Its parts: the function whose globals it has, its cells, and its two kinds of defaults."""
    code = function.value.__code__
    cells = tuple_of(Record("outer", (function,), i) for i in range(len(code.co_freevars)))
    defaults = (m.outside.step(getattr, function, n) for n in ("__defaults__", "__kwdefaults__"))
    return Record("closure", (function, cells, *defaults), code)


def _call_python(m: Machine, closure: Record, arguments: list[Value], keywords: Keywords) -> Value:
    code: types.CodeType = closure.detail
    _, _, defaults, keyword_defaults = closure.parts
    arguments = [settled(m, value) for value in arguments]
    keywords = {name: settled(m, value) for name, value in keywords.items()}
    count = code.co_argcount
    names = code.co_varnames[: count + code.co_kwonlyargcount]
    bound = dict(zip(names[:count], arguments, strict=False))
    for name in names[code.co_posonlyargcount :]:
        if name in keywords and name not in bound:
            bound[name] = keywords.pop(name)
    if len(bound) < len(names):
        if not (type(defaults) is Known and defaults.value is None):
            last = items_of(m, defaults)
            bound = dict(zip(names[count - len(last) : count], last, strict=True)) | bound
        if not (type(keyword_defaults) is Known and keyword_defaults.value is None):
            bound = dict_entries(m, keyword_defaults) | bound
    values = [bound.get(name, UNBOUND) for name in names]
    rest = arguments[count:]
    if code.co_flags & inspect.CO_VARARGS:
        values, rest = [*values, tuple_of(rest)], []
    if code.co_flags & inspect.CO_VARKEYWORDS:
        values, keywords = [*values, new_dict(m, keywords)], {}
    if rest or keywords or len(bound) < len(names):
        raise Unsupported(f"it calls {code.co_name.strip('_')} with arguments that do not compile")
    return run_function(m, closure, values)
