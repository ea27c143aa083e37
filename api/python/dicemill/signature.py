"""How a user's function is called, whether it is compiled or runs as Python."""

import inspect
import math
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

Function = Callable[..., Any]


@dataclass(frozen=True)
class Signature:
    """All that a job offers to its function."""

    # () for one coordinate that is passed as a number, (n,) for an array, None for no bounds.
    coordinates: tuple[int, ...] | None = None
    # Each input's shape, in the job's order.
    inputs: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    # Those of them that are passed as ints. None of these is an array.
    whole_inputs: frozenset[str] = frozenset()
    # A parameter that is a bool or an int here is one to the function too.
    parameters: Mapping[str, float] = field(default_factory=dict)
    # Those of them that take more than one value, in a sweep.
    swept: frozenset[str] = frozenset()
    # The caller's parameters that are no finite numbers. Only the function gets them.
    constants: Mapping[str, Any] = field(default_factory=dict)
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
    kind: Literal["x", "coordinate", "input", "parameter", "constant", "table", "rng", "default"]
    # Of a coordinate that is passed by itself.
    index: int = 0
    # It can only be passed by its name.
    is_keyword: bool = False
    # How the function spells the name, if that differs.
    keyword: str = ""


def _parameters_of(function: Function) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # some functions from C do not tell
        return {"x": inspect.Parameter("x", inspect.Parameter.VAR_POSITIONAL)}


def is_opaque(function: Function) -> bool:
    """Whether it has only starred arguments, which do not tell what it wants."""
    kinds = {each.kind for each in _parameters_of(function).values()}
    return kinds - {inspect.Parameter.VAR_KEYWORD} == {inspect.Parameter.VAR_POSITIONAL}


def arguments_of(function: Function, signature: Signature) -> list[Argument]:
    """Matches them by name. Those that are left take the coordinates, as one array or one each."""
    found: list[Argument] = []
    unmatched: list[int] = []
    offered = {name: Argument(name, "constant") for name in signature.constants}
    offered |= {name: Argument(name, "table") for name in signature.tables}
    offered |= {name: Argument(name, "parameter") for name in signature.parameters}
    offered |= {name: Argument(name, "input") for name in signature.inputs}
    # Python reads some letters in its source as others, such as the micro sign as mu.
    spellings = {unicodedata.normalize("NFKC", name): name for name in offered}
    shape = signature.coordinates
    count = 0 if shape is None else math.prod(shape)
    for name, each in _parameters_of(function).items():
        if each.kind == each.VAR_KEYWORD:
            found += [replace(left, is_keyword=True) for left in offered.values()]
        elif each.kind == each.VAR_POSITIONAL:
            if not unmatched and all(earlier.kind != "default" for earlier in found):
                found += [Argument(f"{name}[{i}]", "coordinate", i) for i in range(count)]
        elif name in offered:
            found.append(offered.pop(name))
        elif spellings.get(name) in offered:
            found.append(replace(offered.pop(spellings[name]), keyword=name))
        elif name == "rng":
            found.append(Argument(name, "rng"))
        elif each.default is not each.empty:
            found.append(Argument(name, "default"))
        else:
            unmatched.append(len(found))
            found.append(Argument(name, "x"))
        if each.kind == each.KEYWORD_ONLY:
            found[-1] = replace(found[-1], is_keyword=True)

    if count and not unmatched and all(each.kind != "coordinate" for each in found):
        # A default would otherwise hide from `x` the coordinates that nothing else takes.
        return [
            replace(each, kind="x") if (each.name, each.kind) == ("x", "default") else each
            for each in found
        ]
    if not unmatched or (len(unmatched) == 1 and shape):
        return found
    if len(unmatched) != count:
        names = ", ".join(repr(found[i].name) for i in unmatched)
        given = f"but `bounds` are for {count}" if count else "which the job does not give"
        raise TypeError(
            f"the function asks for {names}, {given}; add each to `inputs` or `parameters`, or "
            "give `bounds` a (low, high) for each coordinate"
        )
    for index, i in enumerate(unmatched):
        found[i] = replace(found[i], kind="coordinate", index=index)
    return found
