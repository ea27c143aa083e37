"""What each instruction that is not a jump does to a frame."""

import builtins
import types
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .core.bytecode import Code
from .core.machine import Machine
from .core.memory import settled
from .core.outside import Failure, name_of
from .core.scalars import constant
from .core.values import (
    NONE,
    NULL,
    UNBOUND,
    Choice,
    Kind,
    Known,
    Lazy,
    Raised,
    Record,
    Unsupported,
    Value,
    is_form,
    tuple_of,
)
from .operations import containers, operators
from .operations.arithmetic import negation
from .operations.attributes import get_attribute, is_method, method_family, set_attribute
from .operations.choices import for_each_option
from .operations.folding import fold, succeeded
from .operations.registry import FUNCTIONS, STREAMING
from .operations.sequences import items_of, unpack

Step = Callable[[Machine, Code, Any], None]
STEPS: dict[str, Step] = {}
# These leave a lazy array on the stack as it is. Some of them settle their own operands.
KEEPING_LAZY = {"constant", "null", "load", "load_cell", "global", "binary", "unary", "item"}
KEEPING_LAZY |= {"slice", "attribute", "method", "call"}


def step(function: Step) -> Step:
    STEPS[function.__name__.strip("_")] = function
    return function


def _take(m: Machine, count: int) -> list[Value]:
    taken = m.stack[len(m.stack) - count :]
    del m.stack[len(m.stack) - count :]
    return taken


def _apply(m: Machine, count: int, work: Callable[..., Value]) -> None:
    """Replaces the top of the stack. It stays there meanwhile, to survive any merge of paths."""
    result = for_each_option(m, work, m.stack[-count:])
    m.stack[-count:] = [result]


def _settle(m: Machine, start: int) -> None:
    for slot in range(start, 0):
        if type(m.stack[slot]) is Lazy:
            array = settled(m, m.stack[slot])
            m.stack[slot] = array


@step
def _unknown(m: Machine, code: Code, name: str) -> None:
    if name in ("STORE_GLOBAL", "DELETE_GLOBAL"):
        raise Unsupported("it changes a global, and so keeps state between samples")
    raise Unsupported(f"it uses a part of Python that does not compile ({name})")


@step
def _constant(m: Machine, code: Code, value: Any) -> None:
    m.push(Known(value))


@step
def _null(m: Machine, code: Code, _: None) -> None:
    m.push(NULL)


@step
def _pop(m: Machine, code: Code, _: None) -> None:
    m.stack.pop()


@step
def _copy(m: Machine, code: Code, depth: int) -> None:
    m.push(m.stack[-depth])


@step
def _swap(m: Machine, code: Code, depth: int) -> None:
    m.stack[-1], m.stack[-depth] = m.stack[-depth], m.stack[-1]


@step
def _rotate(m: Machine, code: Code, depth: int) -> None:
    m.stack.insert(1 - depth, m.stack.pop())


def _bound_value(m: Machine, value: Value, name: str) -> Value:
    message = f"UnboundLocalError: {name} is read before it is set"
    if value is UNBOUND:
        raise Raised(message)
    if type(value) is not Choice or not any(option is UNBOUND for option in value.options):
        return value
    at, index = [option is UNBOUND for option in value.options].index(True), value.index
    m.check(f"{index.code} == {at}", message)
    options = value.options[:at] + value.options[at + 1 :]
    if len(options) == 1:
        return options[0]
    code = f"{index.code} - ({index.code} > {at})"
    return Choice(m.compute(Kind.INT, code, 0, len(options) - 1), options)


@step
def _load(m: Machine, code: Code, slot: int) -> None:
    m.stack[slot] = _bound_value(m, m.stack[slot], code.names[slot])
    m.push(m.stack[slot])


@step
def _store(m: Machine, code: Code, slot: int) -> None:
    m.stack[slot] = m.stack.pop()


@step
def _set_aside(m: Machine, code: Code, slot: int) -> None:
    m.push(m.stack[slot])
    m.stack[slot] = UNBOUND


@step
def _delete(m: Machine, code: Code, slot: int) -> None:
    _bound_value(m, m.stack[slot], code.names[slot])
    m.stack[slot] = UNBOUND


@step
def _make_cell(m: Machine, code: Code, slot: int) -> None:
    m.stack[slot] = m.new(Record("cell", (m.stack[slot],)))


def _read_cell(function: types.FunctionType, index: int) -> Any:
    return (function.__closure__ or ())[index].cell_contents


def _read_global(function: types.FunctionType, name: str) -> Any:
    scope = function.__globals__
    return scope[name] if name in scope else vars(builtins)[name]


def _push_outer(m: Machine, found: Known, name: str) -> None:
    if type(found.value) is Failure:
        raise Unsupported(f"the name {name!r} is not defined")
    m.push(found)


@step
def _load_cell(m: Machine, code: Code, slot: int) -> None:
    cell, name = m.content(m.stack[slot]), code.names[slot]
    if cell.form == "outer":
        _push_outer(m, m.outside.step(_read_cell, cell.parts[0], cell.detail), name)
    else:
        m.push(_bound_value(m, cell.parts[0], name))


@step
def _store_cell(m: Machine, code: Code, slot: int) -> None:
    if is_form(m.stack[slot], "outer"):
        raise Unsupported(f"it changes {code.names[slot]!r}, and so keeps state between samples")
    m.change(m.stack[slot], Record("cell", (m.stack.pop(),)))


@step
def _global(m: Machine, code: Code, name: str) -> None:
    _push_outer(m, m.outside.step(_read_global, m.stack[len(code.names)], name), name)


@step
def _import(m: Machine, code: Code, name: str) -> None:
    level, names = _take(m, 2)
    if level.value != 0:
        raise Unsupported("it has a relative import")
    module = succeeded(m.outside.step(__import__, name, None, None, names)).value
    m.push(m.outside.hold(module))


@step
def _import_from(m: Machine, code: Code, name: str) -> None:
    m.push(get_attribute(m, m.stack[-1], name))


@step
def _attribute(m: Machine, code: Code, name: str) -> None:
    _settle(m, -1)
    _apply(m, 1, lambda owner: get_attribute(m, owner, name))


@step
def _method(m: Machine, code: Code, name: str) -> None:
    if type(m.stack[-1]) is not Choice and is_method(m, m.stack[-1], name):
        m.stack.insert(-1, Record("method", (), name))
    else:
        _attribute(m, code, name)
        m.push(NULL)


@step
def _set_attribute(m: Machine, code: Code, name: str) -> None:
    value = m.stack[-2]
    _apply(m, 1, lambda owner: set_attribute(m, owner, name, value))
    _take(m, 2)


@step
def _binary(m: Machine, code: Code, sign: str) -> None:
    if sign == "|" and any(map(operators.is_annotation, m.stack[-2:])):
        m.stack[-2:] = [operators.ANNOTATION]
    else:
        _apply(m, 2, lambda a, b: operators.binary(m, sign, a, b))


@step
def _in_place(m: Machine, code: Code, sign: str) -> None:
    _apply(m, 2, lambda a, b: operators.in_place(m, sign, a, b))


@step
def _unary(m: Machine, code: Code, sign: str) -> None:
    _apply(m, 1, lambda value: operators.prefix(m, sign, value))


@step
def _truth(m: Machine, code: Code, is_kept: bool) -> None:
    def work(value: Value) -> Value:
        found = operators.truth(m, value)
        return found if is_kept else negation(m, found)

    _apply(m, 1, work)


@step
def _is(m: Machine, code: Code, is_negated: int) -> None:
    _apply(m, 2, lambda a, b: operators.identical(m, a, b))
    _truth(m, code, not is_negated)


@step
def _in(m: Machine, code: Code, is_negated: int) -> None:
    _apply(m, 2, lambda item, container: operators.contains(m, item, container))
    _truth(m, code, not is_negated)


@step
def _item(m: Machine, code: Code, _: None) -> None:
    _settle(m, -2)
    if operators.is_annotation(m.stack[-2]):
        m.stack[-2:] = [operators.ANNOTATION]
    else:
        _apply(m, 2, lambda owner, key: containers.get_item(m, owner, key))


@step
def _set_item(m: Machine, code: Code, _: None) -> None:
    value = m.stack[-3]
    if type(value) is Choice and method_family(m, m.stack[-2]) == "array":
        _apply(m, 3, lambda each, owner, key: containers.set_item(m, owner, key, each))
        m.stack.pop()
    else:
        _apply(m, 2, lambda owner, key: containers.set_item(m, owner, key, value))
        _take(m, 2)


@step
def _delete_item(m: Machine, code: Code, _: None) -> None:
    _apply(m, 2, lambda owner, key: m.call(get_attribute(m, owner, "pop"), key))
    m.stack.pop()


@step
def _slice(m: Machine, code: Code, count: int) -> None:
    m.push(Record("slice", (*_take(m, count), NONE)[:3]))


@step
def _tuple(m: Machine, code: Code, count: int) -> None:
    m.push(tuple_of(_take(m, count)))


@step
def _list(m: Machine, code: Code, count: int) -> None:
    m.push(containers.new_list(m, _take(m, count)))


@step
def _set(m: Machine, code: Code, count: int) -> None:
    _tuple(m, code, count)
    _apply(m, 1, lambda entries: m.call(FUNCTIONS["builtins.set"], entries))


@step
def _dict(m: Machine, code: Code, count: int) -> None:
    if count == 0 and m.site in m.written_sites:
        m.push(m.call(FUNCTIONS["dict.varying"]))
        return
    taken = _take(m, 2 * count)
    keys = [constant(m, key, "a dict's key") for key in taken[::2]]
    m.push(containers.new_dict(m, dict(zip(keys, taken[1::2], strict=True))))
    if count == 0:
        m.dict_sites[m.stack[-1].id] = m.site


@step
def _keyed_dict(m: Machine, code: Code, count: int) -> None:
    *values, keys = _take(m, count + 1)
    m.push(containers.new_dict(m, dict(zip(keys.value, values, strict=True))))


@step
def _grow(m: Machine, code: Code, how: tuple[str, int]) -> None:
    name, depth = how
    m.call(get_attribute(m, m.stack[-depth - 1], name), m.stack[-1])
    m.stack.pop()


@step
def _add_entry(m: Machine, code: Code, depth: int) -> None:
    key = Known(constant(m, m.stack[-2], "a dict's key"))
    containers.set_item(m, m.stack[-depth - 2], key, m.stack[-1])
    _take(m, 2)


@step
def _to_tuple(m: Machine, code: Code, _: None) -> None:
    _apply(m, 1, lambda entries: tuple_of(items_of(m, entries)))


@step
def _unpack(m: Machine, code: Code, count: int) -> None:
    _apply(m, 1, lambda value: tuple_of(unpack(m, value, count)))
    m.stack.extend(m.stack.pop().parts[::-1])


@step
def _unpack_starred(m: Machine, code: Code, counts: int) -> None:
    _to_tuple(m, code, None)
    parts = m.stack.pop().parts
    first, last = counts & 255, len(parts) - (counts >> 8)
    if last < first:
        raise Raised("ValueError: not enough values to unpack")
    m.stack.extend([*parts[:first], containers.new_list(m, parts[first:last]), *parts[last:]][::-1])


@step
def _iterator(m: Machine, code: Code, _: None) -> None:
    _apply(m, 1, lambda value: FUNCTIONS["builtins.iter"](m, value))


def _streams(m: Machine, function: Value, arguments: list[Value]) -> bool:
    if is_form(function, "method"):
        name: str | None = f"{method_family(m, arguments[0])}.{function.detail}"
    else:
        name = name_of(function.value) if type(function) is Known else None
    return FUNCTIONS.get(name or "") in STREAMING


@step
def _call(m: Machine, code: Code, count: int) -> None:
    names = m.stack.pop().value
    function, *given = (value for value in m.stack[-count:] if value is not NULL)
    if not _streams(m, function, given):
        _settle(m, -len(m.stack))
    function, *given = (value for value in _take(m, count) if value is not NULL)
    split = len(given) - len(names)
    result = m.call(function, *given[:split], **dict(zip(names, given[split:], strict=True)))
    m.push(result)


@step
def _call_starred(m: Machine, code: Code, count: int) -> None:
    function, given, *named = (value for value in m.stack[-count:] if value is not NULL)
    arguments = items_of(m, given)
    keywords = containers.dict_entries(m, named[0]) if named else {}
    result = m.call(function, *arguments, **keywords)
    m.stack[-count:] = [result]


@step
def _function(m: Machine, code: Code, _: None) -> None:
    home = m.stack[len(code.names)]
    m.push(Record("closure", (home, tuple_of(()), NONE, NONE), m.stack.pop().value))


@step
def _function_part(m: Machine, code: Code, flag: int) -> None:
    part, closure = _take(m, 2)
    at = {8: 1, 1: 2, 2: 3}.get(flag)
    parts = tuple(part if i == at else old for i, old in enumerate(closure.parts))
    m.push(replace(closure, parts=parts))


@step
def _raise(m: Machine, code: Code, count: int) -> None:
    error: Value = m.stack[-count] if count else NONE
    if type(error) is Known and isinstance(error.value, type):
        error = m.call(error)
    if not is_form(error, "exception"):
        raise Unsupported("it raises something that it did not make")
    raise Raised(error.detail)


@step
def _manager(m: Machine, code: Code, _: None) -> None:
    if not is_form(m.stack[-1], "manager"):
        raise Unsupported("it has a `with`")


# A string that depends on the sample can only be an exception's message. It is a "text" Record.


@step
def _convert(m: Machine, code: Code, how: int) -> None:
    m.stack[-1] = fold(m, (str, str, repr, ascii)[how], m.stack[-1]) or m.stack[-1]


@step
def _format(m: Machine, code: Code, _: None) -> None:
    m.stack[-2:] = [fold(m, format, *m.stack[-2:]) or Record("text", (), "...")]


@step
def _text(m: Machine, code: Code, count: int) -> None:
    parts = _take(m, count)
    text = "".join(
        part.value if type(part) is Known else getattr(part, "detail", "...") for part in parts
    )
    is_known = all(type(part) is Known for part in parts)
    m.push(Known(text) if is_known else Record("text", (), text))
