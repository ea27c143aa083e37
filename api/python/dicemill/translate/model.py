"""Writes the model: passes the sample to the function, and stores what that returns."""

import functools
import inspect
import math
import re
import sys
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..interpreted.server.names import c_name
from ..signature import Argument, Function, Signature
from . import library  # noqa: F401 (fills the registry)
from .calls import call
from .core.c_code import text_of
from .core.machine import Machine
from .core.memory import ZERO, layout
from .core.outside import Outside, Step
from .core.values import (
    EXACT,
    RNG,
    Array,
    Buffer,
    Kind,
    Known,
    Number,
    Raised,
    Restart,
    TooLong,
    Unsupported,
    Value,
    whole,
)
from .operations.choices import for_each_option
from .outputs import OutputWriter

# Loops are unrolled up to this many statements. The second is for a function that needs it, as
# when a loop fills a list with arrays.
UNROLLED_SIZES = (160, 6000)
MOST_LOCAL_BYTES = 4 << 20
MOST_TABLES, MOST_CELLS = 200, 3_000_000


class Untranslatable(Exception):
    """The function cannot be compiled. It can still run as Python."""

    def __init__(self, file: str, line: int, reason: str) -> None:
        super().__init__(file, line, reason)
        self.file, self.line, self.reason = file, line, reason

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.reason}"


@dataclass(frozen=True)
class Recipe:
    """A translation without its numbers. Each parameter and table is the value of a step."""

    source: str
    outputs: tuple[str, ...]
    steps: list[Step]
    parameters: dict[str, int]
    tables: dict[str, int]


def start_of(function: Function) -> tuple[str, int]:
    """The file and line of the user's own code, which a library's wrapper may hide."""
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial):
        return start_of(function.func)
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    return (code.co_filename, code.co_firstlineno) if code else (type(function).__name__, 0)


def write_model(
    function: Function, signature: Signature, arguments: list[Argument]
) -> tuple[Recipe, list[Any]]:
    """With the values of the steps."""
    sizes, written_sites = list(UNROLLED_SIZES), frozenset[Hashable]()
    refusal, work = None, 0
    while sizes:
        m = Machine(Outside([function, signature]), signature, call, sizes[0], written_sites)
        m.work, m.place = work, start_of(function)
        try:
            with np.errstate(all="ignore"):
                return _write(m, function, arguments), m.outside.values
        except Restart as restart:
            if not restart.sites <= written_sites:
                written_sites, work = written_sites | restart.sites, m.work
                continue
            reason = "it changes an array that is a constant"
        except TooLong:
            reason = "it is too long, once its helpers, recursion and short loops are written out"
        except Unsupported as error:
            reason = str(error)
        except Raised as error:
            m.end_path(error)
            m.place, reason = m.last_raised[0], f"every sample would raise {m.last_raised[1]}"
        except Exception as error:
            # Any gap in the translator leaves the function to Python, which is always right.
            reason = f"it does something that does not compile ({type(error).__name__}: {error})"
        refusal = refusal or Untranslatable(*m.place, reason)
        sizes, work = sizes[1:] if m.has_c_loops else [], m.work
    assert refusal is not None
    raise refusal


def _write(m: Machine, function: Function, arguments: list[Argument]) -> Recipe:
    by_position: list[Value] = []
    by_name: dict[str, Value] = {}
    is_in_order = True
    for argument in arguments:
        is_in_order &= argument.kind != "default" and not argument.is_keyword
        if is_in_order:
            by_position.append(_argument(m, argument))
        elif argument.kind != "default":
            by_name[argument.keyword or argument.name] = _argument(m, argument)
    m.push(m.call(m.outside.roots[0], *by_position, **by_name))
    writer = OutputWriter(m, takes_x=any(argument.kind == "x" for argument in arguments))
    for_each_option(m, writer.store, m.stack[-1:])
    return _recipe(m, writer.names)


def _parameter(signature: Signature, name: str) -> Any:
    return signature.parameters[name]


def _constant(signature: Signature, name: str) -> Any:
    return signature.constants[name]


def _table(signature: Signature, name: str) -> Any:
    return signature.tables[name]


def _argument(m: Machine, argument: Argument) -> Value:
    signature, name, most = m.signature, argument.name, sys.float_info.max
    if argument.kind == "rng":
        return RNG
    if argument.kind == "constant":
        return m.outside.step(_constant, m.outside.roots[1], name)
    if argument.kind == "table":
        return m.outside.step(_table, m.outside.roots[1], name)
    if argument.kind == "parameter" and name not in signature.swept:
        return m.outside.step(_parameter, m.outside.roots[1], name)
    if argument.kind == "parameter":
        given = signature.parameters[name]
        if isinstance(given, int):
            kind = Kind.BOOL if isinstance(given, bool) else Kind.INT
            return m.compute(kind, f"(long)s->param.{c_name(name)}", -EXACT, EXACT)
        return Number(f"s->param.{c_name(name)}", Kind.FLOAT, -most, most)
    if argument.kind == "input" and name in signature.whole_inputs:
        return m.compute(Kind.INT, f"(long)s->in.{c_name(name)}", -EXACT, EXACT)
    place = f"s->in.{c_name(name)}" if argument.kind == "input" else "s->x"
    lengths = signature.inputs[name] if argument.kind == "input" else signature.coordinates
    if argument.kind == "coordinate" or not lengths:
        code = place if argument.kind == "input" else f"s->x[{argument.index}]"
        return m.compute(Kind.FLOAT, code, -most, most)
    shape = tuple(map(whole, lengths))
    element = f"((double *){place})[{{}}]" if len(shape) > 1 else place + "[{}]"
    buffer = Buffer(element, Kind.FLOAT, math.prod(lengths), -math.inf, math.inf)
    if place not in m.written_sites:
        buffer.low, buffer.high = -most, most
        buffer.is_writable, buffer.sites = False, frozenset({place})
    return Array(buffer, ZERO, shape, layout(shape)[0])


def _node(m: Machine, known: Known) -> int:
    node = (m.outside.hold(known.value) if known.node is None else known).node
    assert node is not None
    return node


def _recipe(m: Machine, outputs: list[str]) -> Recipe:
    body = text_of(m.root, m.path.block)
    # Passes over a loop that were thrown away have left names that nothing uses.
    used = set(re.findall(r"\w+", re.sub(r'".*"', "", body)))
    declarations, local_bytes = [], 0
    for name, each in m.variables.items():
        if name in used and isinstance(each, Buffer):
            declarations.append(f"  {each.kind.c_type} {name}[{max(each.size, 1)}];\n")
            local_bytes += 8 * each.size
    for c_type in ("int", "long", "double"):
        names = [
            f"{name} = 0"
            for name, each in m.variables.items()
            if name in used and isinstance(each, Kind) and each.c_type == c_type
        ]
        declarations += [
            f"  {c_type} {', '.join(names[i : i + 8])};\n" for i in range(0, len(names), 8)
        ]
    tables = {name: known for name, known in m.tables.items() if name in used}
    parameters = {name: node for node, name in m.parameters.items() if name in used}
    if local_bytes > MOST_LOCAL_BYTES:
        raise Unsupported(f"its arrays take over {MOST_LOCAL_BYTES >> 20} MiB for each sample")
    if len(tables) > MOST_TABLES or sum(each.value.size for each in tables.values()) > MOST_CELLS:
        raise Unsupported("it uses more or larger arrays than a job can have as tables")
    if {*tables, *parameters} & {*m.signature.tables, *m.signature.parameters, *m.signature.inputs}:
        raise Unsupported("the job has a name that starts with captured_; rename that")
    definitions = "".join(f"{text}\n\n" for name, text in m.definitions.items() if name in used)
    source = f"{definitions}void model(Sample *s) {{\n{''.join(declarations)}{body}\n}}\n"
    nodes = {name: _node(m, known) for name, known in tables.items()}
    return Recipe(source, tuple(outputs), m.outside.steps, parameters, nodes)
