"""How a user's function is called, whether it is compiled or runs as Python."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Function = Callable[..., Any]


@dataclass(frozen=True)
class Signature:
    """All that a job offers to its function."""

    # () for one coordinate that is passed as a number, (n,) for an array, None for no bounds.
    coordinates: tuple[int, ...] | None = None
    # Each input's shape, in the job's order.
    inputs: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    # A parameter that is a bool or an int here is one to the function too.
    parameters: Mapping[str, float] = field(default_factory=dict)
    # Those of them that take more than one value, in a sweep.
    swept: frozenset[str] = frozenset()
    # The job's tables, which are passed as read-only arrays.
    tables: Mapping[str, Any] = field(default_factory=dict)
    # How many axes each histogram has.
    histograms: Mapping[str, int] = field(default_factory=dict)
    # Names for the entries of a returned tuple. Empty: a dict's keys, or else "value".
    outputs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Argument:
    """Where one of the function's arguments comes from."""

    name: str
    kind: Literal["x", "coordinate", "input", "parameter", "table", "rng", "default"]
    # Of a coordinate that is passed by itself.
    index: int = 0


def arguments_of(function: Function, signature: Signature) -> list[Argument]:
    """Matches them by name. Those that are left take the coordinates, as one array or one each."""
    found: list[Argument] = []
    unmatched: list[int] = []
    for name, each in inspect.signature(function).parameters.items():
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            continue
        if name in signature.inputs:
            found.append(Argument(name, "input"))
        elif name in signature.parameters:
            found.append(Argument(name, "parameter"))
        elif name in signature.tables:
            found.append(Argument(name, "table"))
        elif name == "rng":
            found.append(Argument(name, "rng"))
        elif each.default is not each.empty:
            found.append(Argument(name, "default"))
        else:
            unmatched.append(len(found))
            found.append(Argument(name, "x"))

    shape = signature.coordinates
    if not unmatched or (len(unmatched) == 1 and shape):
        return found
    if shape is None or len(unmatched) != (shape or (1,))[0]:
        names = ", ".join(repr(found[i].name) for i in unmatched)
        raise TypeError(
            f"the function asks for {names}, which the job does not give; add each to `inputs` or "
            "`parameters`, or give `bounds` for the coordinates"
        )
    for index, i in enumerate(unmatched):
        found[i] = Argument(found[i].name, "coordinate", index)
    return found
