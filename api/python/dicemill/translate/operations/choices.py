"""Operations on a value that is one of several."""

from collections.abc import Callable, Sequence

from ..core.machine import Machine
from ..core.memory import settled
from ..core.merging import join
from ..core.values import Choice, NoneAsNumber, Raised, Value, is_none


def for_each_option(m: Machine, work: Callable[..., Value], values: Sequence[Value]) -> Value:
    """Calls `work` with the values. For a Choice among them, it does so in a branch for each."""
    at = next((i for i, value in enumerate(values) if type(value) is Choice), None)
    if at is None:
        for value in values:
            m.content(value)  # refuses one that is unusable
        return work(*values)
    choice, paths = values[at], []
    for i, option in enumerate(choice.options):
        is_last = i == len(choice.options) - 1
        others = m.path if is_last else m.branch(f"{choice.index.code} == {i}")
        try:
            try:
                result = for_each_option(m, work, [*values[:at], option, *values[at + 1 :]])
            except NoneAsNumber:
                if not is_none(option):
                    raise
                raise Raised("TypeError: None is used as a number") from None
            result = settled(m, result)
            m.push(result)
            paths.append(m.path)
        except Raised as error:
            m.end_path(error)
        m.path = others
    join(m, paths)
    return m.stack.pop()
