"""Where paths meet, each variable that differs between them gets a C variable of its own."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from .c_code import Jump, Label, meeting_place
from .loop_variables import LoopVariables, common_number, facts_of
from .machine import OBJECTS_APART, Machine, Path
from .memory import (
    ZERO,
    check_room,
    copied,
    copy_into,
    is_array,
    known_array,
    layout,
    room_for,
    tuple_class,
    tuple_parts,
)
from .outside import BY_IDENTITY, CONSTANTS, exactly
from .scalars import as_kind, common_numpy, is_number, kind_of
from .stored_lists import stored
from .values import (
    Array,
    Buffer,
    Choice,
    Kind,
    Known,
    Lazy,
    Number,
    Raised,
    Record,
    Ref,
    Unsupported,
    Unusable,
    Value,
    common_kind,
    whole,
)

# What some of the paths have in one place, by their numbers.
Sides = dict[int, Value]


def join(m: Machine, paths: list[Path]) -> None:
    """Goes on from where the paths meet."""
    if not paths:
        raise Raised("")
    place = meeting_place([path.block for path in paths])
    if len(paths) == 1 and place is paths[0].block:
        m.path = paths[0]
        return
    merged = paths[0] if len(paths) == 1 else Merge(m, paths).run()
    label = Label(m.name("joined"))
    for path in paths:
        path.block.items.append(Jump(label))
    merged.block = place.sequel(label)
    m.path = merged


def is_same_known(a: Value, b: Value) -> bool:
    if type(a) is not Known or type(b) is not Known or a.node != b.node or a.sites != b.sites:
        return False
    if a.value is b.value:
        return True
    return is_number(a) and type(a.value) is type(b.value) and exactly(a.value) == exactly(b.value)


def _form(content: Value) -> Hashable:
    if type(content) is not Record:
        return None
    if content.form in ("list", "stored"):
        return "list"
    return content.form, len(content.parts), content.detail


def family(value: Value, path: Path) -> Hashable:
    """Values of one family can share their C variables."""
    if is_number(value):
        return "number"
    if type(value) is Ref:
        return "object", _form(path.heap[value.id])
    if is_array(value):
        return "array", len((value.value if type(value) is Known else value).shape)
    if type(value) is Record:
        return _form(value)
    if isinstance(value.value, tuple):
        return "tuple", len(value.value), tuple_class(value)
    if isinstance(value.value, (*CONSTANTS, *BY_IDENTITY)) and not isinstance(value.value, slice):
        return type(value.value), value.value
    return "known", value.node, id(value.value)


class Merge:
    """At a loop's head, path 0 enters the loop and the others come back to it."""

    def __init__(self, m: Machine, paths: list[Path], loop: LoopVariables | None = None) -> None:
        self.m, self.paths, self.loop = m, paths, loop
        self.result = Path(paths[0].block, [])
        # For each path, what it must assign before it jumps.
        self.moves: list[dict[str, str]] = [{} for _ in paths]
        self._copies: list[list[tuple[Array, Array]]] = [[] for _ in paths]
        # The values are kept too, so that their ids stay in use.
        self._done: dict[Hashable, tuple[Value, Any]] = {}
        # What each object or buffer of each path has become.
        self._heirs: dict[tuple[int, Hashable], set[Hashable]] = {}
        # How each of the loop's own variables, objects and buffers is used.
        self._claims: dict[Hashable, Hashable] = {}
        self.skipped_move = ""

    def run(self) -> Path:
        self.plan()
        self.emit()
        return self.result

    def plan(self) -> None:
        self.result.frames = [
            [self.value(dict(enumerate(slot))) for slot in zip(*frame, strict=True)]
            for frame in zip(*(path.frames for path in self.paths), strict=True)
        ]
        self.result.entangled = frozenset().union(*(path.entangled for path in self.paths))
        for (side, source), heirs in self._heirs.items():
            if len(heirs) > 1 or source in self.paths[side].entangled:
                self.result.entangled |= heirs
                if not heirs <= self.paths[0].entangled:
                    self._widened()

    def emit(self) -> None:
        """Each path assigns all its variables at once, so one may be another's source."""
        m = self.m
        for m.path, moves, copies in zip(self.paths, self.moves, self._copies, strict=True):
            targets = {target.buffer for target, _ in copies}
            copies = [(t, copied(m, s) if s.buffer in targets else s) for t, s in copies]
            for target, source in copies:
                for length, merged in zip(source.shape, target.shape, strict=True):
                    check_room(m, length, room_for(merged))
                copy_into(m, target, source)
            for name, code in moves.items():
                if code in moves:
                    kind = m.variables[code]
                    assert isinstance(kind, Kind)
                    moves[name] = m.compute(kind, code).code
            for name, code in moves.items():
                if name != self.skipped_move:
                    m.emit(f"{name} = {code};")

    def _widened(self) -> None:
        if self.loop is not None:
            self.loop.has_changed = True

    def _is_new(self, sides: Sides) -> bool:
        """Whether only later turns of the loop have it, so that its C names mean nothing yet."""
        return self.loop is not None and 0 not in sides

    def _family(self, value: Value, path: Path) -> Hashable:
        is_apart = type(value) is Ref and OBJECTS_APART in self.m.written_sites
        if is_apart and all(value.id in each.heap for each in self.paths):
            return Ref(value.id)
        return family(value, path)

    def _claim(self, thing: Hashable, use: Hashable) -> bool:
        return self._claims.setdefault(thing, use) == use

    def _inherit(self, sources: Sides, heir: Hashable) -> None:
        for side, source in sources.items():
            self._heirs.setdefault((side, source), set()).add(heir)

    def value(self, sides: Sides) -> Value:
        values = list(sides.values())
        first = values[0]
        self.m.spend(len(values) // 2)
        if type(first) is Known and all(v is first or is_same_known(first, v) for v in values):
            return first
        is_shared = all(v is first for v in values)
        if is_shared and (type(first) is Lazy or (type(first) is Record and not first.parts)):
            return first
        if is_shared and type(first) is Number and self.loop is None:
            return first
        for each in values:
            if type(each) is Unusable:
                if type(first) is not Unusable:
                    self._widened()
                return each
        if any(type(v) is Choice for v in values):
            return self._choice(sides)
        families = {self._family(v, self.paths[side]) for side, v in sides.items()}
        if len(families) > 1:
            return self._choice(sides)
        if is_number(first):
            return self._number(sides)
        if type(first) is Ref:
            return self._object(sides)
        if is_array(first):
            return self._array(sides)
        if type(first) is Known and not isinstance(first.value, tuple):
            return first
        return self._record(sides)

    def _record(self, sides: Sides) -> Record:
        first = next(iter(sides.values()))
        if type(first) is Known:
            self._widened()
            first = Record("tuple", (), tuple_class(first))
        rows = [tuple_parts(self.m, v) or getattr(v, "parts", ()) for v in sides.values()]
        parts = [self.value(dict(zip(sides, c, strict=True))) for c in zip(*rows, strict=True)]
        return Record(first.form, tuple(parts), first.detail)

    def _choice(self, sides: Sides) -> Value:
        m = self.m
        options: dict[Hashable, Sides] = {}
        indices: Sides = {}
        for side, value in sides.items():
            m.path, places = self.paths[side], []
            for option in value.options if type(value) is Choice else [value]:
                if type(option) is Unusable:
                    return self.value(dict.fromkeys(sides, option) | {0: sides.get(0, option)})
                key = (self._family(option, m.path), 0)
                while side in options.setdefault(key, {}):
                    key = (key[0], key[1] + 1)
                options[key][side] = option
                places.append(list(options).index(key))
            if type(value) is not Choice:
                indices[side] = whole(places[0])
            elif places == list(range(len(places))):
                indices[side] = value.index
            else:
                code = "".join(f"{value.index.code} == {i} ? {p} : " for i, p in enumerate(places))
                indices[side] = m.compute(Kind.INT, code + "0", min(places), max(places))
        if any(self._is_new(option) for option in options.values()):
            self._widened()
        return Choice(self._number(indices), tuple(map(self.value, options.values())))

    def _number(self, sides: Sides) -> Number:
        key = tuple((side, id(value)) for side, value in sides.items())
        if key not in self._done:
            self._done[key] = self._new_number(sides, key), sides
        merged: Number = self._done[key][0]
        return merged

    def _new_number(self, sides: Sides, key: Hashable) -> Number:
        m, loop = self.m, self.loop
        kind = common_kind(*(kind_of(m, value) for value in sides.values()))
        given = {}
        for side, value in sides.items():
            m.path = self.paths[side]
            given[side] = as_kind(m, value, kind)
        numbers = list(given.values())
        first, merged = numbers[0], common_number(numbers, kind)
        is_own = loop is not None and 0 in sides and first.code in loop.entries
        if not is_own and not self._is_new(sides) and all(n.code == first.code for n in numbers):
            before = next(iter(sides.values()))
            if type(before) is not Number or facts_of(before) != facts_of(merged):
                self._widened()
            return merged
        if loop is not None and is_own and first.kind == kind and self._claim(first.code, key):
            merged = loop.widen(first, numbers[1:], merged)
        else:
            merged = replace(merged, code=m.variable(kind))
            if loop is not None:
                merged = loop.add(merged, given.get(0))
        for side, each in given.items():
            if each.code != merged.code:
                self.moves[side][merged.code] = each.code
        return merged

    def _object(self, sides: Sides) -> Ref:
        first: Ref = next(iter(sides.values()))
        is_shared = all(ref == first for ref in sides.values())
        if is_shared:
            sides = {i: first for i, path in enumerate(self.paths) if first.id in path.heap}
        key = tuple(sides.items())
        if key in self._done:
            found: Ref = self._done[key][0]
            return found
        is_own = self.loop is not None and first.id in self.loop.objects
        if self._is_new(sides) or not (is_shared or is_own) or not self._claim(first.id, key):
            first = self.m.new(Record("unset"))
            if self.loop is not None:
                self.loop.objects.add(first.id)
                self._widened()
        self._done[key] = first, None
        self._inherit({side: ref.id for side, ref in sides.items()}, first.id)
        contents = {side: self.paths[side].heap[ref.id] for side, ref in sides.items()}
        self.result.heap[first.id] = self._content(contents)
        return first

    def _content(self, sides: Sides) -> Record | Unusable:
        contents = list(sides.values())
        if type(contents[0]) is Unusable:
            return contents[0]
        try:
            if len({_form(content) for content in contents}) > 1:
                if self.loop is not None:
                    self.loop.wants_first_turn_apart = True
                lost = [each.reason for each in contents if type(each) is Unusable]
                raise Unsupported(
                    lost[0] if lost else "a dict's keys, or an iterator, differ between paths"
                )
            if len({(c.form, len(c.parts), c.detail) for c in contents}) > 1:
                sides = self._stored(sides)
            return self._record(sides)
        except Unsupported as error:
            self._widened()
            return Unusable(str(error))

    def _stored(self, sides: Sides) -> Sides:
        if 0 in sides and sides[0].form != "stored":
            self._widened()
        made: Sides = {}
        for side in sorted(sides, key=lambda side: not sides[side].parts):
            self.m.path = self.paths[side]
            made[side] = stored(self.m, sides[side], next(iter(made.values()), None))
        if len({content.detail for content in made.values()}) > 1:
            raise Unsupported("a list whose length varies must hold entries of one form")
        return {side: made[side] for side in sides}

    def _array(self, given: Sides) -> Array:
        sides = {s: known_array(self.m, v) if type(v) is Known else v for s, v in given.items()}
        key = tuple(
            (side, a.buffer, a.strides, *(n.code for n in (a.offset, *a.shape)))
            for side, a in sides.items()
        )
        if key not in self._done:
            self._done[key] = self._new_array(sides, key), None
        if type(given.get(0)) is Known:
            self._widened()
        merged: Array = self._done[key][0]
        self._inherit({side: array.buffer for side, array in sides.items()}, merged.buffer)
        return merged

    def _new_array(self, sides: dict[int, Array], key: Hashable) -> Array:
        arrays = list(sides.values())
        first, buffers = arrays[0], [array.buffer for array in arrays]
        shape = tuple(
            self._number({side: array.shape[axis] for side, array in sides.items()})
            for axis in range(len(first.shape))
        )
        is_shared = all(a.buffer is first.buffer and a.strides == first.strides for a in arrays)
        if is_shared and not self._is_new(sides) and self._claim(first.buffer, "kept"):
            offset = self._number({side: array.offset for side, array in sides.items()})
            return Array(first.buffer, offset, shape, first.strides)

        strides, size = layout(shape)
        kind = common_kind(*(buffer.kind for buffer in buffers))
        numpy, bits = common_numpy(*(b.numpy for b in buffers)), min(b.bits for b in buffers)
        bits = bits if kind == Kind.INT else 64
        buffer: Buffer = first.buffer
        if not (
            self.loop is not None
            and 0 in sides
            and buffer in self.loop.objects
            and (buffer.kind, buffer.numpy, buffer.bits) == (kind, numpy, bits)
            and (first.offset.constant, first.strides) == (0, strides)
            and self._claim(buffer, key)
        ):
            buffer = self.m.buffer(kind, size, numpy)
            buffer.bits = bits
            if self.loop is not None:
                self.loop.objects.add(buffer)
                self._widened()
        buffer.size = max(buffer.size, size)
        # Writing to the copy would leave a constant unchanged, which Python would not.
        sites = frozenset().union(*(each.sites for each in buffers))
        is_writable = all(each.is_writable for each in buffers)
        if (sites, is_writable) != (buffer.sites, buffer.is_writable):
            buffer.sites, buffer.is_writable = sites, is_writable
            self._widened()
        merged = Array(buffer, ZERO, shape, strides)
        for side, array in sides.items():
            if (array.buffer, array.offset.constant, array.strides) != (buffer, 0, strides):
                self._copies[side].append((merged, array))
        return merged
