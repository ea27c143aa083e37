"""The methods of lists and dicts that need a loop, and sets, deques and heaps, which use lists."""

from collections import deque
from typing import Any

import numpy as np

from ..operations.containers import side_by_side
from ..operations.registry import stands_for
from .builtin_functions import is_constant, refuse


@stands_for("list.append_each")
def _append_each(owner: Any, entries: Any) -> None:
    for i in range(len(entries)):
        owner.append(entries[i])


@stands_for("list.take")
def _take(owner: Any, places: Any) -> Any:
    return [owner[i] for i in places]


@stands_for("list.repeat")
def _repeat(owner: Any, count: int) -> Any:
    return [entry for _ in range(count) for entry in owner]


@stands_for("list.close_gap")
def _close_gap(owner: Any, at: int) -> None:
    for i in range(at + 1, len(owner)):
        owner[i - 1] = owner[i]


@stands_for("list.insert")
def _insert(owner: Any, index: int, entry: Any) -> None:
    at = min(max(index + len(owner) if index < 0 else index, 0), len(owner))
    owner.append(entry)
    for i in range(len(owner) - 1, at, -1):
        owner[i] = owner[i - 1]
    owner[at] = entry


@stands_for("list.contains")
def _contains(entries: Any, wanted: Any) -> bool:
    if isinstance(entries, (str, np.ndarray)):
        if isinstance(entries, str):
            refuse("it searches a string for something that varies")
        return bool(np.any(entries == wanted))
    for entry in entries:  # noqa: SIM110
        if entry == wanted:
            return True
    return False


@stands_for("list.index")
def _index(entries: Any, wanted: Any) -> int:
    for i, entry in enumerate(entries):
        if entry == wanted:
            return i
    raise ValueError("the value is not in the list")


@stands_for("list.count")
def _count(entries: Any, wanted: Any) -> int:
    return sum(int(entry == wanted) for entry in entries)


@stands_for("list.remove")
def _remove(owner: Any, wanted: Any) -> None:
    owner.pop(owner.index(wanted))


@stands_for("list.reverse")
def _reverse(owner: Any) -> None:
    for i in range(len(owner) // 2):
        owner[i], owner[-1 - i] = owner[-1 - i], owner[i]


@stands_for("list.compare")
def _compare(a: Any, b: Any) -> Any:
    """A number that is to 0 as `a` is to `b`."""
    if isinstance(a, tuple) and 0 < len(a) <= 8 and b:
        # A tuple's entries differ in type, so they cannot share a loop.
        if a[0] != b[0]:
            return _compare_entries(a[0], b[0])
        return _compare(a[1:], b[1:])
    for x, y in zip(a, b):  # noqa: B905
        if x != y:
            return _compare_entries(x, y)
    return float(len(a) - len(b))


def _compare_entries(x: Any, y: Any) -> Any:
    if x is None or y is None:
        raise TypeError("None cannot be ordered")
    return -1.0 if x < y else 1.0 if x > y else np.nan


@stands_for("list.sort")
def _sort(owner: Any, *, key: Any = None, reverse: bool = False) -> None:
    if key is not None:
        # The positions keep equal keys in their order.
        order = [(key(entry), -i if reverse else i) for i, entry in enumerate(owner)]
        order.sort(reverse=reverse)
        entries = [owner[abs(i)] for _, i in order]
        for i, entry in enumerate(entries):
            owner[i] = entry
    elif is_constant(owner) and owner and not isinstance(owner[0], list):
        for i, entry in enumerate(sorted(owner, reverse=reverse)):
            owner[i] = entry
    else:
        sort_in_place(owner, lambda a, b: b < a if reverse else a < b)


def sort_in_place(owner: Any, precedes: Any) -> None:
    """Shell's method. A few entries are sorted with indices that are the same in every sample."""
    length = len(owner)
    if is_constant(length) and length <= 6:
        for end in range(1, length):
            for i in range(end, 0, -1):
                if precedes(owner[i], owner[i - 1]):
                    owner[i - 1], owner[i] = owner[i], owner[i - 1]
        return
    gap = 1
    while gap < length // 9:
        gap = 3 * gap + 1
    while gap > 0:
        for end in range(gap, length):
            entry, i = owner[end], end
            while i >= gap and precedes(entry, owner[i - gap]):
                owner[i] = owner[i - gap]
                i -= gap
            owner[i] = entry
        gap //= 3


@stands_for("builtins.sorted")
def _sorted(entries: Any, /, *, key: Any = None, reverse: bool = False) -> Any:
    result = list(entries)
    result.sort(key=key, reverse=reverse)
    return result


@stands_for("dict.get")
def _get(owner: Any, key: Any, default: Any = None) -> Any:
    return owner[key] if key in owner else default  # noqa: SIM401


@stands_for("dict.setdefault")
def _setdefault(owner: Any, key: Any, default: Any = None) -> Any:
    if key not in owner:
        owner[key] = default
    return owner[key]


@stands_for("dict.search")
def _search(owner: Any, wanted: Any) -> Any:
    for key, value in owner.items():
        if key == wanted:
            return value
    raise KeyError("the key is not in the dict")


@stands_for("operator.itemgetter")
def _itemgetter(key: Any) -> Any:
    return lambda owner: owner[key]


@stands_for("operator.attrgetter")
def _attrgetter(name: str) -> Any:
    return lambda owner: getattr(owner, name)


@stands_for("object.item")
def _item(owner: Any, key: Any) -> Any:
    return owner.__getitem__(key)


@stands_for("object.set_item")
def _set_item(owner: Any, key: Any, value: Any) -> None:
    owner.__setitem__(key, value)


@stands_for("copy.copy")
def _copy(value: Any) -> Any:
    return value.copy()


@stands_for("bisect.bisect_left")
def _bisect_left(a: Any, x: Any) -> int:
    return count_leading(a, lambda entry: entry < x)


@stands_for("bisect.bisect_right")
def _bisect_right(a: Any, x: Any) -> int:
    return count_leading(a, lambda entry: not x < entry)


def count_leading(entries: Any, test: Any) -> int:
    """Bisects in as many steps for every sample."""
    found, left = 0, len(entries) + 1
    while left > 1:
        middle = found + left // 2
        found = middle if test(entries[middle - 1]) else found
        left -= left // 2
    return max(min(found, len(entries)), 0)


@stands_for("bisect.insort_right")
def _insort(a: Any, x: Any) -> None:
    a.insert(_bisect_right(a, x), x)


@stands_for("heapq.heappush")
def _heappush(heap: Any, entry: Any) -> None:
    heap.append(entry)
    _rise(heap, 0, len(heap) - 1, entry)


def _rise(heap: Any, top: int, at: int, entry: Any) -> None:
    while at > top and entry < heap[(at - 1) // 2]:
        heap[at] = heap[(at - 1) // 2]
        at = (at - 1) // 2
    heap[at] = entry


def _sink(heap: Any, top: int, entry: Any) -> None:
    """To a leaf and back up, which leaves the list in the same order as heapq does."""
    at = top
    while (child := 2 * at + 1) < len(heap):
        if child + 1 < len(heap) and not heap[child] < heap[child + 1]:
            child += 1
        heap[at], at = heap[child], child
    _rise(heap, top, at, entry)


@stands_for("heapq.heappop")
def _heappop(heap: Any) -> Any:
    last = heap.pop()
    return _heapreplace(heap, last) if heap else last


@stands_for("heapq.heapreplace")
def _heapreplace(heap: Any, entry: Any) -> Any:
    least = heap[0]
    _sink(heap, 0, entry)
    return least


@stands_for("heapq.heapify")
def _heapify(heap: Any) -> None:
    for top in reversed(range(len(heap) // 2)):
        _sink(heap, top, heap[top])


class _Set:
    imitates = set

    def __init__(self) -> None:
        self.entries: list[Any] = []

    def add(self, entry: Any) -> None:
        if entry not in self.entries:
            self.entries.append(entry)

    def update(self, entries: Any) -> None:
        for entry in entries:
            self.add(entry)

    def remove(self, entry: Any) -> None:
        self.entries.remove(entry)

    def discard(self, entry: Any) -> None:
        if entry in self.entries:
            self.entries.remove(entry)

    def copy(self) -> Any:
        return _set(self.entries)

    def __or__(self, other: Any) -> Any:
        return _set(self.entries + other.entries)

    def __ior__(self, other: Any) -> Any:
        self.update(other.entries)
        return self

    def __iter__(self) -> Any:
        refuse("it loops over a set, whose order only Python knows; use a list")

    def __contains__(self, entry: Any) -> bool:
        return entry in self.entries

    def __len__(self) -> int:
        return len(self.entries)


@stands_for("builtins.set")
def _set(entries: Any = ()) -> _Set:
    result = _Set()
    result.update(entries)
    return result


class _Deque:
    imitates = deque

    def __init__(self, entries: Any, most: int | None) -> None:
        self.entries: list[Any] = []
        self.maxlen = most
        for entry in entries:
            self.append(entry)

    def append(self, entry: Any) -> None:
        self.entries.append(entry)
        if self.maxlen is not None and len(self.entries) > self.maxlen:
            self.entries.pop(0)

    def appendleft(self, entry: Any) -> None:
        self.entries.insert(0, entry)
        if self.maxlen is not None and len(self.entries) > self.maxlen:
            self.entries.pop()

    def extend(self, entries: Any) -> None:
        for entry in list(entries):
            self.append(entry)

    def pop(self) -> Any:
        return self.entries.pop()

    def popleft(self) -> Any:
        return self.entries.pop(0)

    def __getitem__(self, index: int) -> Any:
        return self.entries[index]

    def __iter__(self) -> Any:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)


@stands_for("collections.deque")
def _deque(iterable: Any = (), maxlen: int | None = None) -> _Deque:
    return _Deque(iterable, maxlen)


class _Table:
    """A dict whose keys differ between samples. It is searched from its start."""

    imitates = dict

    def __init__(self, make_value: Any = None, is_counter: bool = False) -> None:
        self.known_keys: list[Any] = []
        self.known_values: list[Any] = []
        self.make_value, self.is_counter = make_value, is_counter

    def get(self, key: Any, default: Any = None) -> Any:
        for i, each in enumerate(self.known_keys):
            if each == key:
                return self.known_values[i]
        return default

    def __getitem__(self, key: Any) -> Any:
        if self.is_counter:
            return self.get(key, 0)
        if key not in self.known_keys:
            if self.make_value is None:
                raise KeyError("the key is not in the dict")
            self[key] = self.make_value()
        return self.known_values[self.known_keys.index(key)]

    def __setitem__(self, key: Any, value: Any) -> None:
        if key in self.known_keys:
            self.known_values[self.known_keys.index(key)] = value
        else:
            self.known_keys.append(key)
            self.known_values.append(value)

    def __contains__(self, key: Any) -> bool:
        return key in self.known_keys

    def __iter__(self) -> Any:
        return iter(self.known_keys)

    def __len__(self) -> int:
        return len(self.known_keys)

    def keys(self) -> Any:
        return self.known_keys

    def values(self) -> Any:
        return self.known_values

    def items(self) -> Any:
        return side_by_side(self.known_keys, self.known_values)


@stands_for("dict.varying", "collections.defaultdict")
def _table(make_value: Any = None) -> _Table:
    return _Table(make_value)


@stands_for("collections.Counter")
def _counter(entries: Any = ()) -> _Table:
    if isinstance(entries, dict):
        refuse("it makes a Counter of a dict")
    counts = _Table(is_counter=True)
    for entry in entries:
        counts[entry] += 1
    return counts
