"""Bounds on the variables that a loop changes, which decide the checks that its body needs."""

from collections.abc import Hashable
from dataclasses import replace

from .scalars import common_numpy
from .values import Kind, Number

# No sample lives to see a loop take more turns than this: it would take days.
ENDLESS = 2**48


def common_number(numbers: list[Number], kind: Kind) -> Number:
    """What is known of a variable that may hold any of them. It has the code of the first."""
    offsets = {
        name: (
            min(each.offsets[name][0] for each in numbers),
            max(each.offsets[name][1] for each in numbers),
        )
        for name in numbers[0].offsets
        if all(name in each.offsets for each in numbers)
    }
    low, high = min(each.low for each in numbers), max(each.high for each in numbers)
    numpy = common_numpy(*(each.numpy for each in numbers))
    bits = min(each.bits for each in numbers)
    return Number(numbers[0].code, kind, low, high, numpy, bits, offsets)


class LoopVariables:
    """The body is translated again and again, until what its head assumes holds for every turn."""

    def __init__(self) -> None:
        # What each variable is when the loop starts.
        self.entries: dict[str, Number | None] = {}
        # The objects and buffers that each turn may overwrite.
        self.objects: set[Hashable] = set()
        self.most_turns: float = ENDLESS
        self.has_changed = False
        self.wants_first_turn_apart = False
        self._widenings: dict[str, int] = {}

    def add(self, variable: Number, entry: Number | None) -> Number:
        self.has_changed = True
        self.entries[variable.code] = self.entries.get(entry.code, entry) if entry else None
        if variable.kind >= Kind.MIXED:
            return replace(variable, low=variable.kind.limits[0], high=variable.kind.limits[1])
        return replace(variable, offsets={variable.code: (0, 0)})

    def widen(self, head: Number, turns: list[Number], merged: Number) -> Number:
        """`merged` covers the `head` that the body assumed, and the values with which it ended."""
        name, entry = head.code, self.entries[head.code]
        low, high = merged.low, merged.high
        offsets: dict[str, tuple[float, float]] = {name: (0, 0)} if head.offsets else {}
        if entry is not None and turns and all(name in turn.offsets for turn in turns):
            # A counter, which each turn moves by a bounded step.
            fall = min(0, *(turn.offsets[name][0] for turn in turns)) * self.most_turns
            rise = max(0, *(turn.offsets[name][1] for turn in turns)) * self.most_turns
            if (low, high) != (head.low, head.high) or (fall, rise) != (0, 0):
                low, high = min(head.low, entry.low + fall), max(head.high, entry.high + rise)
            offsets |= {n: (a + fall, b + rise) for n, (a, b) in entry.offsets.items()}
        least, most = head.kind.limits
        count = self._widenings.get(name, 0)
        if count >= 2:
            low, high = (least if low < head.low else low), (most if high > head.high else high)
        if count >= 4 and offsets:
            offsets = {name: (0, 0)}
        result = replace(merged, low=max(low, least), high=min(high, most), offsets=offsets)
        if facts_of(result) != facts_of(head):
            self._widenings[name] = count + 1
            self.has_changed = True
        return result


def facts_of(number: Number) -> object:
    return number.kind, number.low, number.high, number.numpy, number.bits, number.offsets
