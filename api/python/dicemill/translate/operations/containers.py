"""Items of lists, tuples and dicts, and the methods that change them."""

import operator
from dataclasses import replace
from typing import Any

from ..core.machine import Machine
from ..core.memory import ZERO, copied, is_array
from ..core.scalars import constant, describe, integer, is_number
from ..core.stored_lists import stored, with_entry, with_length
from ..core.values import (
    NONE,
    Known,
    Raised,
    Record,
    Ref,
    Restart,
    Unsupported,
    Value,
    is_form,
    tuple_of,
)
from .arithmetic import arithmetic
from .arrays import get_element, set_element, slice_of
from .folding import fold, is_pandas, known, succeeded
from .registry import FUNCTIONS, native
from .sequences import (
    ONE,
    as_list,
    checked_index,
    item_at,
    items_of,
    length_of,
    slice_parts,
    unpack,
)

# A longer list is kept in memory, if its entries allow that.
LONGEST_UNROLLED = 64


def new_list(m: Machine, entries: Any) -> Ref:
    return m.new(Record("list", tuple(entries)))


def new_dict(m: Machine, entries: dict[Any, Value]) -> Ref:
    return m.new(Record("dict", tuple(entries.values()), tuple(entries)))


def is_dict(m: Machine, value: Value) -> bool:
    return (
        isinstance(value.value, dict) if type(value) is Known else is_form(m.content(value), "dict")
    )


def dict_entries(m: Machine, value: Value) -> dict[Any, Value]:
    if not is_dict(m, value):
        raise Unsupported(f"it uses {describe(m, value)} as a dict")
    if type(value) is Known:
        return {key: m.outside.step(operator.getitem, value, key) for key in value.value}
    return dict(zip(m.content(value).detail, m.content(value).parts, strict=True))


def sequence_type(m: Machine, value: Value) -> type | None:
    """`list` or `tuple`, if it is one."""
    content = m.content(value)
    if type(content) is Known:
        return next((each for each in (list, tuple) if isinstance(content.value, each)), None)
    return (
        list if is_form(content, "list", "stored") else tuple if is_form(content, "tuple") else None
    )


def own(m: Machine, value: Value) -> Record:
    """The content of something that the function is about to change."""
    if type(value) is not Ref:
        raise Unsupported(
            f"it changes {describe(m, value)} that it did not make, and so might keep state "
            "between samples"
        )
    content: Record = m.content(value)
    return content


def get_item(m: Machine, owner: Value, key: Value) -> Value:
    if is_array(owner) or is_pandas(owner):
        folded = fold(m, operator.getitem, owner, key)
        if folded is None and not is_array(owner):
            raise Unsupported("it indexes pandas data by a value that varies; use .to_numpy()")
        return folded or get_element(m, owner, key)
    if is_dict(m, owner):
        if type(owner) is Known and hasattr(owner.value, "__missing__"):
            raise Unsupported(
                "it reads a dict that makes up missing keys; convert that with dict()"
            )
        if known(m, key) is None:
            return m.call(FUNCTIONS["dict.search"], owner, key)
        name = constant(m, key, "a key")
        if name not in (owner.value if type(owner) is Known else m.content(owner).detail):
            raise Raised(f"KeyError: {name!r}")
        if type(owner) is Known:
            return succeeded(m.outside.step(operator.getitem, owner, name))
        return dict_entries(m, owner)[name]
    if is_form(m.content(owner), "object"):
        return m.call(FUNCTIONS["object.item"], owner, key)
    length, parts = length_of(m, owner), slice_parts(m, key)
    if parts is None:
        at = checked_index(m, key, length, (sequence_type(m, owner) or range).__name__)
        return item_at(m, owner, at)
    if type(owner) is Known and (folded := fold(m, operator.getitem, owner, key)):
        return folded
    start, step, count = slice_of(m, parts, length)
    places = Record("range", (start, Known(step), count))
    if sequence_type(m, owner) is list and (start.constant is None or count.constant is None):
        return m.call(FUNCTIONS["list.take"], owner, places)
    entries = [item_at(m, owner, at) for at in items_of(m, places)]
    return new_list(m, entries) if sequence_type(m, owner) is list else tuple_of(entries)


def set_item(m: Machine, owner: Value, key: Value, value: Value) -> Value:
    if is_array(owner):
        set_element(m, owner, key, value)
        return NONE
    content = own(m, owner)
    if content.form == "object":
        return m.call(FUNCTIONS["object.set_item"], owner, key, value)
    if content.form == "dict" and owner.id in m.dict_sites and known(m, key) is None:
        raise Restart(frozenset({m.dict_sites[owner.id]}))
    if content.form == "dict":
        entries = dict_entries(m, owner) | {constant(m, key, "a dict's key"): value}
        m.change(owner, Record("dict", tuple(entries.values()), tuple(entries)))
        return NONE
    if content.form not in ("list", "stored") or slice_parts(m, key):
        raise Unsupported(f"it assigns to a part of {describe(m, owner)} in an unusual way")
    length = length_of(m, owner)
    at = checked_index(m, key, length, "list")
    if content.form == "list" and at.constant is not None:
        parts = content.parts
        m.change(owner, Record("list", (*parts[: at.constant], value, *parts[at.constant + 1 :])))
    else:
        content = stored(m, content)
        m.change(owner, with_entry(m, content, at, value, content.parts[0].shape[0]))
    return NONE


@native("list.append")
def append(m: Machine, owner: Value, value: Value) -> Value:
    content = own(m, owner)
    if content.form == "list":
        m.change(owner, Record("list", (*content.parts, value)))
    else:
        length = length_of(m, owner)
        m.change(owner, with_entry(m, content, length, value, arithmetic(m, "+", length, ONE)))
    return NONE


@native("list.extend")
def extend(m: Machine, owner: Value, values: Value) -> Value:
    own(m, owner)
    sequence = as_list(m, values)
    length = length_of(m, sequence).constant
    if length is None or length > max(LONGEST_UNROLLED, m.unrolled_size):
        return m.call(FUNCTIONS["list.append_each"], owner, sequence)
    for value in items_of(m, sequence):
        append(m, owner, value)
    return NONE


@native("list.pop")
def _pop(m: Machine, owner: Value, index: Value = None) -> Value:
    content, length = own(m, owner), length_of(m, owner)
    at = checked_index(m, Known(-1) if index is None else index, length, "pop")
    value = item_at(m, owner, at)
    if content.form == "list" and at.constant is not None:
        m.change(
            owner, Record("list", content.parts[: at.constant] + content.parts[at.constant + 1 :])
        )
        return value
    if index is not None:
        m.push(value)
        m.call(FUNCTIONS["list.close_gap"], owner, at)
        value = m.stack.pop()
    content, shorter = stored(m, own(m, owner)), arithmetic(m, "-", length, ONE)
    shorter = replace(shorter, low=max(shorter.low, 0)) if shorter.high > 0 else ZERO
    m.change(owner, with_length(content, integer(m, shorter)))
    return value


@native("list.clear")
def _clear(m: Machine, owner: Value) -> Value:
    own(m, owner)
    m.change(owner, Record("list"))
    return NONE


@native("builtins.list", "list.copy")
def to_list(m: Machine, values: Value = None) -> Value:
    content = m.content(values)
    if is_form(content, "stored"):
        columns = tuple(copied(m, column) for column in content.parts)
        for column, old in zip(columns, content.parts, strict=True):
            column.buffer.numpy = old.buffer.numpy
        return m.new(replace(content, parts=columns))
    m.push(new_list(m, ()))
    if values is not None:
        extend(m, m.stack[-1], values)
    return m.stack.pop()


@native("builtins.tuple")
def to_tuple(m: Machine, values: Value = None) -> Record:
    return tuple_of(() if values is None else items_of(m, values))


@native("dict.update")
def _update(m: Machine, owner: Value, other: Value = None, /, **more: Value) -> Value:
    own(m, owner)
    if other is not None and not is_dict(m, other):
        for key, value in (unpack(m, pair, 2) for pair in items_of(m, other)):
            set_item(m, owner, key, value)
    elif other is not None:
        more = dict_entries(m, other) | more
    for name, value in more.items():
        set_item(m, owner, Known(name), value)
    return NONE


@native("builtins.dict", "dict.copy")
def _dict(m: Machine, other: Value = None, /, **more: Value) -> Value:
    m.push(new_dict(m, {}))
    _update(m, m.stack[-1], other, **more)
    return m.stack.pop()


@native("dict.keys")
def _keys(m: Machine, owner: Value) -> Record:
    if type(owner) is Ref:
        return Record("view", (owner,), "keys")
    return tuple_of(map(Known, dict_entries(m, owner)))


@native("dict.values")
def _values(m: Machine, owner: Value) -> Record:
    if type(owner) is Ref:
        return Record("view", (owner,), "values")
    return tuple_of(dict_entries(m, owner).values())


@native("dict.items")
def _items(m: Machine, owner: Value) -> Value:
    return side_by_side(m, _keys(m, owner), _values(m, owner))


@native()
def side_by_side(m: Machine, *sequences: Value) -> Any:
    """For the library: as `zip`, but a sequence, which shows their later changes."""
    return Record("zip", sequences)


def combine(m: Machine, sign: str, a: Value, b: Value) -> Value:
    """`+` and `*` of lists and tuples."""
    if sign == "*" and is_number(a):
        a, b = b, a
    made = sequence_type(m, a)
    if sign == "*":
        count = integer(m, b)
        if count.constant is None or count.constant * length_of(m, a).high > 65_536:
            return m.call(FUNCTIONS["list.repeat"], a, count) if made is list else items_of(m, b)
        entries = items_of(m, a) * count.constant
    elif made is not sequence_type(m, b):
        raise Unsupported(f"it adds {describe(m, b)} to {describe(m, a)}")
    elif made is list:
        m.push(to_list(m, a))
        extend(m, m.stack[-1], b)
        return m.stack.pop()
    else:
        entries = items_of(m, a) + items_of(m, b)
    return new_list(m, entries) if made is list else tuple_of(entries)
