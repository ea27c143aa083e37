"""Functions that take or give iterators, written in Python."""

import math
import operator
from typing import Any

from ..operations.registry import stands_for

# Stands for an argument that was not given, where None would mean something.
MISSING: Any = ...


@stands_for("list.collect")
def _collect(entries: Any) -> Any:
    return [entry for entry in entries]  # noqa: C416


@stands_for("object.iterate")
def _iterate(owner: Any) -> Any:
    return iter(owner.__iter__())


@stands_for("builtins.next")
def _next(iterator: Any, default: Any = MISSING) -> Any:
    for entry in iterator:
        return entry
    if default is MISSING:
        raise StopIteration
    return default


@stands_for("iterator.zip")
def _zip(*sources: Any) -> Any:
    iterators = tuple([iter(source) for source in sources])
    while True:
        row = []
        for iterator in iterators:
            for entry in iterator:
                row.append(entry)
                break
            else:
                return
        yield tuple(row)


@stands_for("iterator.enumerate")
def _enumerate(entries: Any, count: int) -> Any:
    for entry in entries:
        count += 1
        yield count - 1, entry


@stands_for("builtins.map")
def _map(function: Any, *sources: Any) -> Any:
    return (function(*row) for row in zip(*sources))  # noqa: B905


@stands_for("builtins.filter")
def _filter(test: Any, entries: Any) -> Any:
    return (entry for entry in entries if (entry if test is None else test(entry)))


@stands_for("builtins.sum")
def _sum(entries: Any, /, start: Any = 0) -> Any:
    for entry in entries:
        start = start + entry
    return start


@stands_for("math.fsum")
def _fsum(entries: Any) -> float:
    """Carries the rounding error of each addition, and that of adding up those."""
    total, lost, lost_again = 0.0, 0.0, 0.0
    for entry in entries:
        total, error = _two_sum(total, float(entry))
        lost, error = _two_sum(lost, error)
        lost_again += error
    return total + lost + lost_again if math.isfinite(total) else total


def _two_sum(a: float, b: float) -> tuple[float, float]:
    total = a + b
    return total, (a - (total - (total - a))) + (b - (total - a))


@stands_for("math.prod")
def _prod(entries: Any, /, *, start: Any = 1) -> Any:
    for entry in entries:
        start = start * entry
    return start


@stands_for("builtins.any")
def _any(entries: Any) -> bool:
    for entry in entries:  # noqa: SIM110
        if entry:
            return True
    return False


@stands_for("builtins.all")
def _all(entries: Any) -> bool:
    return not any(not entry for entry in entries)


@stands_for("list.extreme")
def _extreme(entries: Any, is_max: bool, key: Any = None, default: Any = MISSING) -> Any:
    entries = iter(entries)
    for first in entries:
        best, best_key = first, first if key is None else key(first)
        break
    else:
        if default is MISSING:
            raise ValueError("max() or min() of an empty sequence")
        return default
    for entry in entries:
        entry_key = entry if key is None else key(entry)
        if entry_key > best_key if is_max else entry_key < best_key:
            best, best_key = entry, entry_key
    return best


@stands_for("functools.reduce")
def _reduce(function: Any, entries: Any, initial: Any = MISSING) -> Any:
    entries = iter(entries)
    result = next(entries) if initial is MISSING else initial
    for entry in entries:
        result = function(result, entry)
    return result


@stands_for("itertools.accumulate")
def _accumulate(entries: Any, func: Any = operator.add, *, initial: Any = None) -> Any:
    total = initial
    if total is not None:
        yield total
    for entry in entries:
        total = entry if total is None else func(total, entry)
        yield total


@stands_for("itertools.count")
def _count(start: Any = 0, step: Any = 1) -> Any:
    while True:
        yield start
        start += step


@stands_for("itertools.product")
def _product(*sources: Any, repeat: int = 1) -> Any:
    pools = tuple([list(source) for source in sources]) * repeat
    return (_digits(pools, i) for i in range(math.prod([len(pool) for pool in pools])))


def _digits(pools: Any, number: int) -> Any:
    row: Any = ()
    for pool in pools[::-1]:
        row, number = (pool[number % len(pool)], *row), number // len(pool)
    return row


@stands_for("itertools.combinations")
def _combinations(entries: Any, r: int) -> Any:
    pool = list(entries)
    return iter([tuple([pool[i] for i in row]) for row in _subsets(0, len(pool), r)])


def _subsets(first: int, end: int, size: int) -> Any:
    if size == 0:
        return [()]
    return [(i, *rest) for i in range(first, end) for rest in _subsets(i + 1, end, size - 1)]


@stands_for("itertools.pairwise")
def _pairwise(entries: Any) -> Any:
    entries = iter(entries)
    for first in entries:
        last = first
        break
    else:
        return
    for entry in entries:
        pair, last = (last, entry), entry
        yield pair


@stands_for("itertools.chain")
def _chain(*sources: Any) -> Any:
    for source in sources:
        for entry in source:  # noqa: UP028
            yield entry


@stands_for("itertools.islice")
def _islice(entries: Any, stop: int) -> Any:
    if stop < 0:
        raise ValueError("islice() cannot stop before 0")
    return (entry for _, entry in _zip(range(stop), entries))


@stands_for("statistics.mean", "statistics.fmean")
def _mean(data: Any) -> float:
    entries = list(data)
    return math.fsum(entries) / len(entries)


@stands_for("statistics.variance")
def _variance(data: Any) -> float:
    entries = list(data)
    mean = _mean(entries)
    return math.fsum((entry - mean) ** 2 for entry in entries) / (len(entries) - 1)


@stands_for("statistics.stdev")
def _stdev(data: Any) -> float:
    return math.sqrt(_variance(data))


@stands_for("statistics.median")
def _median(data: Any) -> Any:
    entries = sorted(data)
    middle = len(entries) // 2
    return entries[middle] if len(entries) % 2 else (entries[middle - 1] + entries[middle]) / 2
