"""Reading lists, tuples, ranges and arrays by position, and iterating over anything."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.machine import Machine, Path
from ..core.memory import (
    ZERO,
    is_array,
    known_array,
    read,
    row_of,
    tuple_class,
    tuple_parts,
)
from ..core.scalars import common_numpy, describe, integer, is_number
from ..core.stored_lists import entry_of, is_name, stored
from ..core.values import (
    LARGEST,
    Choice,
    Kind,
    Known,
    Number,
    Raised,
    Record,
    Ref,
    Unsupported,
    Unusable,
    Value,
    common_kind,
    is_form,
    tuple_of,
    whole,
)
from .arithmetic import arithmetic, extreme, select
from .folding import LONGEST_LIST, fold, is_pandas, known, succeeded
from .registry import FUNCTIONS, native

ONE = whole(1)
NUMBER_TYPES = {
    **{bool: (Kind.BOOL, False), int: (Kind.INT, False), float: (Kind.FLOAT, False)},
    **{np.bool_: (Kind.BOOL, True), np.int64: (Kind.INT, True), np.float64: (Kind.FLOAT, True)},
}


def length_of(m: Machine, value: Value) -> Number:
    content = m.content(value)
    if type(content) is Known and isinstance(content.value, (list, tuple, str, range, np.ndarray)):
        return whole(len(content.value))
    if is_form(content, "list", "tuple", "dict"):
        return whole(len(content.parts))
    if is_array(content) or is_form(content, "stored"):
        first: Number = (content if is_array(content) else content.parts[0]).shape[0]
        return first
    if is_form(content, "range"):
        return integer(m, content.parts[2])
    if is_form(content, "view"):
        return length_of(m, content.parts[0])
    if is_form(content, "reversed"):
        return integer(m, content.parts[1])
    if is_form(content, "zip"):
        shortest, *others = (length_of(m, part) for part in content.parts)
        for other in others:
            shortest = shortest if other is shortest else extreme(m, False, shortest, other)
        return shortest
    raise Unsupported(f"it uses {describe(m, value)} as a sequence")


def _entry_form(entries: Any) -> Any:
    types = frozenset(map(type, entries))
    if types <= NUMBER_TYPES.keys():
        return types
    first = entries[0]
    is_even = len(types) == 1 and isinstance(first, (list, tuple))
    if is_even and len(first) <= 64 and all(len(entry) == len(first) for entry in entries):
        return len(first), type(first) if hasattr(first, "_fields") else None
    return None


def _column(entries: Any, index: int) -> list[Any]:
    return [entry[index] for entry in entries]


def _pick_known(m: Machine, entries: Known, at: Number) -> Value:
    form = m.outside.rely(entries, _entry_form)
    if isinstance(form, frozenset):
        kinds, flags = zip(*(NUMBER_TYPES[each] for each in form), strict=True)
        cells = known_array(m, succeeded(m.outside.step(np.array, entries)))
        found = read(m, cells, (at,))
        return replace(found, kind=common_kind(*kinds), numpy=common_numpy(*flags))
    if form is None:
        return Choice(at, tuple(items_of(m, entries)))
    columns = (m.outside.step(_column, entries, i) for i in range(form[0]))
    return Record("tuple", tuple(_pick_known(m, column, at) for column in columns), form[1])


def pick(m: Machine, entries: Sequence[Value], at: Number) -> Value:
    """An entry, by an index that is in range."""
    if at.constant is not None or len(entries) == 1:
        return entries[at.constant or 0]
    if all(map(is_number, entries)):
        if (constants := known(m, tuple_of(entries))) is not None:
            return _pick_known(m, constants, at)
        if len(entries) > 4:
            return read(m, stored(m, Record("list", tuple(entries))).parts[0], (at,))
        found = entries[0]
        for i, entry in enumerate(entries[1:], 1):
            found = select(m, arithmetic(m, "==", at, whole(i)), entry, found)
        return found
    rows = [tuple_parts(m, entry) or () for entry in entries]
    if (
        rows[0]
        and len({(len(row), row and tuple_class(e)) for row, e in zip(rows, entries, strict=True)})
        == 1
    ):
        parts = tuple(pick(m, column, at) for column in zip(*rows, strict=True))
        return Record("tuple", parts, tuple_class(entries[0]))
    is_many_names = len(entries) > 8 and all(map(is_name, entries))
    if is_many_names or any(type(entry) is Choice for entry in entries):
        return entry_of(m, stored(m, Record("list", tuple(entries))), at)
    return Choice(at, tuple(entries))


def item_at(m: Machine, value: Value, at: Number) -> Value:
    """The index is in range."""
    content = m.content(value)
    if type(content) is Known and at.constant is not None:
        if is_array(content):
            return fold(m, operator.getitem, content, at)
        return m.outside.step(operator.getitem, content, at.constant)
    if is_array(content):
        array = known_array(m, content) if type(content) is Known else content
        return read(m, array, (at,)) if len(array.shape) == 1 else row_of(m, array, at)
    if type(content) is Known:
        return _pick_known(m, content, at)
    if content.form == "stored":
        return entry_of(m, content, at)
    if content.form == "range":
        return arithmetic(m, "+", content.parts[0], arithmetic(m, "*", content.parts[1], at))
    if content.form == "view":
        source = m.content(content.parts[0])
        return pick(
            m, source.parts if content.detail == "values" else [*map(Known, source.detail)], at
        )
    if content.form == "zip":
        return tuple_of(item_at(m, part, at) for part in content.parts)
    if content.form == "reversed":
        sequence, length = content.parts
        if length_of(m, sequence).code != integer(m, length).code:
            m.check(f"{length_of(m, sequence).code} < {length.code}", "the list has shrunk")
        back = arithmetic(m, "-", arithmetic(m, "-", length, ONE), at)
        if back.constant is None:
            back = replace(back, low=0, high=max(back.high, 1))
        return item_at(m, sequence, back)
    return pick(m, content.parts, at)


def checked_index(m: Machine, value: Value, length: Number, what: str) -> Number:
    """Counts a negative index from the end."""
    at, message = integer(m, value), f"IndexError: {what} index out of range"
    if at.low >= length.high or at.high < -length.high or length.high == 0:
        raise Raised(message)
    if at.high < 0:
        at = m.compute(
            Kind.INT, f"{at.code} + {length.code}", at.low + length.low, at.high + length.high
        )
        is_safe = at.low >= 0
    elif at.low < 0:
        is_safe = -length.low <= at.low and at.high < length.low
        at = m.compute(Kind.INT, f"{at.code} < 0 ? {at.code} + {length.code} : {at.code}")
    else:
        is_safe = at.high < length.low
    if not is_safe:
        m.check(f"(unsigned long){at.code} >= (unsigned long){length.code}", message)
    low, high = max(at.low, 0), min(at.high, length.high - 1)
    return whole(int(low)) if low == high else Number(at.code, Kind.INT, low, high)


def is_iterator(m: Machine, value: Value) -> bool:
    return is_form(m.content(value), "cursor", "generator")


def _is_only_iterable(content: Value) -> bool:
    has_moved = is_form(content, "cursor") and content.parts[1].code != "0"
    return has_moved or is_form(content, "generator", "object")


def as_sequence(m: Machine, value: Value) -> Value:
    """What iterating over the value gives, by position. None if it can only be iterated."""
    content = m.content(value)
    if _is_only_iterable(content):
        return None
    if is_form(content, "cursor"):
        # It lives on in another iterator, which is the only one that may now move it.
        m.path.heap[value.id] = Unusable("it uses an iterator in two places")
        return content.parts[0]
    if is_form(content, "dict"):
        return tuple_of(map(Known, content.detail))
    if type(content) is Known:
        if isinstance(content.value, range):
            each = content.value
            return Record("range", (whole(each.start), whole(each.step), whole(len(each))))
        if isinstance(content.value, (dict, set, frozenset)):
            return m.outside.step(tuple, content)
        if is_pandas(content):
            return succeeded(m.outside.step(list, content))
    length_of(m, value)
    return value


def cursor_over(m: Machine, sequence: Value) -> Ref:
    return m.new(Record("cursor", (sequence, _position(0))))


def _position(count: int) -> Number:
    """Its bounds are wide from the start, which saves a loop one pass."""
    return Number(str(count), Kind.INT, 0, LARGEST - 1)


@native("builtins.iter")
def iterator_of(m: Machine, value: Value) -> Value:
    if is_iterator(m, value):
        return value
    sequence = as_sequence(m, value)
    if sequence is None:
        return m.call(FUNCTIONS["object.iterate"], value)
    return cursor_over(m, sequence)


def advance(m: Machine, cursor: Ref) -> tuple[Value | None, Path | None]:
    """The next item, if there may be one; and the path on which there is none, if that may be."""
    sequence, position = m.content(cursor).parts
    length, finished = length_of(m, sequence), None
    if position.code.isdigit():
        at, following = whole(int(position.code)), _position(int(position.code) + 1)
        if at.low >= length.high:
            return None, m.path
        if m.turns_left is None and length.constant is not None:
            m.turns_left = length.constant - at.low - 1
        if at.low >= length.low:
            finished = m.branch(f"{at.code} < {length.code}")
    elif length.high == 0:
        return None, m.path
    else:
        at = Number(position.code, Kind.INT, 0, length.high - 1)
        following = replace(position, code=m.variable(Kind.INT), offsets={})
        finished = m.branch(f"{at.code} < {length.code}", (position, length, following))
        m.emit(f"{following.code} = {at.code} + 1;")
    m.change(cursor, Record("cursor", (sequence, following)))
    return item_at(m, sequence, ZERO if at.constant == 0 else at), finished


def as_list(m: Machine, value: Value) -> Value:
    """The value if it is a sequence, or else a list of what it yields."""
    sequence = as_sequence(m, value)
    return m.call(FUNCTIONS["list.collect"], value) if sequence is None else sequence


def items_of(m: Machine, value: Value) -> list[Value]:
    sequence = as_list(m, value)
    length = length_of(m, sequence).constant
    if length is None or length > LONGEST_LIST:
        raise Unsupported("this sequence must be short, and as long in every sample")
    return [item_at(m, sequence, whole(i)) for i in range(length)]


def unpack(m: Machine, value: Value, count: int) -> list[Value]:
    sequence = as_list(m, value)
    length, message = length_of(m, sequence), f"ValueError: expected {count} values to unpack"
    if not length.low <= count <= length.high:
        raise Raised(message)
    if length.constant is None:
        m.check(f"{length.code} != {count}", message)
    return [item_at(m, sequence, whole(i)) for i in range(count)]


def slice_parts(m: Machine, value: Value) -> tuple[Value, ...] | None:
    if type(value) is Known and isinstance(value.value, slice):
        return tuple(map(Known, (value.value.start, value.value.stop, value.value.step)))
    return value.parts if is_form(value, "slice") else None


def count_between(m: Machine, start: Number, stop: Number, step: int) -> Number:
    distance = arithmetic(m, "-", *((stop, start) if step > 0 else (start, stop)))
    if abs(step) != 1:
        rounded_up = arithmetic(m, "+", distance, whole(abs(step) - 1))
        distance = arithmetic(m, "//", rounded_up, whole(abs(step)))
    return extreme(m, True, distance, ZERO)


@native("builtins.range")
def _range(m: Machine, first: Value, stop: Value = None, step: Value = ONE) -> Record:
    start, end = (
        (ZERO, integer(m, first)) if stop is None else (integer(m, first), integer(m, stop))
    )
    stride = integer(m, step).constant
    if not stride:
        raise Unsupported("the step of a range must be the same for every sample, and not 0")
    return Record("range", (start, whole(stride), count_between(m, start, end, stride)))


@native("builtins.zip")
def _zip(m: Machine, *values: Value, strict: Value = None) -> Value:
    if any(_is_only_iterable(m.content(value)) for value in values) and strict is None:
        return m.call(FUNCTIONS["iterator.zip"], *values)
    sequences = [as_list(m, value) for value in values]
    if strict is not None and integer(m, strict).constant != 0:
        first, *others = (length_of(m, sequence).code for sequence in sequences)
        for other in set(others) - {first}:
            m.check(f"{first} != {other}", "ValueError: zip() arguments differ in length")
    return cursor_over(m, Record("zip", tuple(sequences)))


@native("builtins.enumerate")
def _enumerate(m: Machine, iterable: Value, start: Value = ZERO) -> Value:
    sequence = as_sequence(m, iterable)
    if sequence is None:
        return m.call(FUNCTIONS["iterator.enumerate"], iterable, start)
    counts = Record("range", (integer(m, start), ONE, whole(2**62)))
    return cursor_over(m, Record("zip", (counts, sequence)))


@native("builtins.reversed")
def _reversed(m: Machine, value: Value) -> Ref:
    sequence = as_list(m, value)
    return cursor_over(m, Record("reversed", (sequence, length_of(m, sequence))))
