"""The state of a translation, and the few ways in which C is added to it."""

import itertools
import math
import re
import sys
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ...signature import Signature
from .c_code import Block, If, Jump, Label, Loop
from .outside import Outside
from .values import (
    Buffer,
    Kind,
    Known,
    Number,
    Raised,
    Record,
    Ref,
    Restart,
    TooLong,
    Unsupported,
    Unusable,
    Value,
    whole,
)

# An array of at most this many elements gets no loop.
UNROLLED_ELEMENTS = 9
# Instructions followed, statements written and values merged: a few seconds' worth. A limit on the
# time itself would let a function compile on one day and not on the next.
MOST_WORK = 600_000
# As a written site: a variable that is one of several objects stays a Choice among them.
OBJECTS_APART = "objects apart"


@dataclass
class Path:
    """One way through the function, as far as it has been followed."""

    # Where its next statement goes.
    block: Block
    # For each call under way: its variables, and then its stack.
    frames: list[list[Value]]
    heap: dict[int, Record | Unusable] = field(default_factory=dict)
    # Objects and buffers that may be one and the same in Python, though they are not in C.
    entangled: frozenset[Hashable] = frozenset()

    def fork(self, block: Block) -> "Path":
        return Path(block, [list(frame) for frame in self.frames], dict(self.heap), self.entangled)


class Machine:
    def __init__(
        self,
        outside: Outside,
        signature: Signature,
        call: Callable[["Machine", Value, list[Value], dict[str, Value]], Value],
        unrolled_size: int,
        written_sites: frozenset[Hashable],
    ) -> None:
        self.outside = outside
        self.signature = signature
        self._call = call
        # A loop is unrolled if it then has no more statements than this.
        self.unrolled_size = unrolled_size
        self.written_sites = written_sites

        self.root = Block()
        self.path = Path(self.root, [[]])
        self.size = 0
        self.work = 0
        # The user's file and line, and the instruction that is running, which may be the library's.
        self.place = ("", 0)
        self.site: Hashable = None
        self.last_raised = (self.place, "")
        self.has_c_loops = False
        # The turns that the innermost loop has left, once it has asked a sequence for an item.
        self.turns_left: float | None = None

        self.variables: dict[str, Kind | Buffer] = {}
        self.definitions: dict[str, str] = {}
        self.parameters: dict[int, str] = {}
        self.tables: dict[str, Known] = {}
        self.buffers_of_known: dict[Hashable, tuple[Buffer, Known]] = {}
        # Where each dict was made that was empty then.
        self.dict_sites: dict[int, Hashable] = {}
        self._numbers = itertools.count()

    def call(self, function: Value, /, *arguments: Value, **keywords: Value) -> Value:
        """Calls a value, or one of the library's Python functions."""
        if callable(function):
            function = Known(function)
        return self._call(self, function, list(arguments), keywords)

    @property
    def stack(self) -> list[Value]:
        return self.path.frames[-1]

    def push(self, value: Value) -> None:
        """Unlike `stack.append`, it finds the stack after the value has been worked out."""
        self.stack.append(value)

    def name(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > MOST_WORK:
            raise TooLong

    def emit(self, statement: str) -> None:
        self.spend(1)
        self.size += 1
        self.path.block.items.append(statement)

    def variable(self, kind: Kind) -> str:
        name = self.name("v")
        self.variables[name] = kind
        return name

    def compute(
        self,
        kind: Kind,
        expression: str,
        low: float = -math.inf,
        high: float = math.inf,
        numpy: bool | None = False,
        **more: Any,
    ) -> Number:
        least, most = kind.limits
        low, high = (low if low >= least else least), (high if high <= most else most)
        if kind <= Kind.INT and low == high:
            return whole(int(low), kind, numpy, more.get("bits", 64))
        if low == high:
            # Only a literal has equal bounds, since `0 * x` may be NaN.
            high = math.nextafter(high, math.inf)
            low = min(low, sys.float_info.max)
        name = self.variable(kind)
        self.emit(f"{name} = {expression};")
        return Number(name, kind, low, high, numpy, **more)

    def buffer(self, kind: Kind, size: int, numpy: bool | None = True, bits: int = 64) -> Buffer:
        name = self.name("a")
        low, high = kind.limits if bits == 64 else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
        buffer = Buffer(name + "[{}]", kind, size, low, high, numpy, bits)
        self.variables[name] = buffer
        return buffer

    def failure(self, message: str) -> str:
        """The C that ends a sample with this message."""
        text = f"{self.place[0]}:{self.place[1]}: {message[:300]}"
        text = "".join(c if c.isprintable() else " " for c in text)
        text = re.sub(r'["\\]', r"\\\g<0>", text)
        return f'{{ fail_sample(s, "{text}"); return; }}'

    def end_path(self, error: Raised) -> None:
        """An error with no text has been written already, where it arose."""
        if str(error):
            self.emit(self.failure(str(error)))
            self.last_raised = (self.place, str(error))

    def check(self, is_bad: str, message: str) -> None:
        self.emit(f"if ({is_bad}) {self.failure(message)}")

    def branch(self, condition: str, counter: tuple[Number, Number, Number] | None = None) -> Path:
        """Goes on where the condition holds, and returns the path on which it does not."""
        block = self.path.block
        choice = If(condition, Block(block), Block(block), counter)
        block.items.append(choice)
        self.size += 1
        self.path.block = choice.yes
        return self.path.fork(choice.no)

    def each(self, shape: tuple[Number, ...]) -> Iterator[tuple[Number, ...]]:
        """Yields the indices of an array: all of them if it is small, or else once, in C loops.

        An empty array gets a loop with no turn, so that the kind of its elements still shows.
        """
        if not shape:
            yield ()
            return
        length = shape[0].constant
        if length and math.prod(n.high for n in shape) <= UNROLLED_ELEMENTS:
            for i in range(length):
                for rest in self.each(shape[1:]):
                    yield (whole(i), *rest)
        else:
            name, outer = self.variable(Kind.INT), self.path.block
            head = f"{name} = 0; {name} < {shape[0].code}; {name}++"
            self.path.block = Block(outer)
            loop = Loop(head, self.path.block, Label(self.name("next")))
            outer.items.append(loop)
            for rest in self.each(shape[1:]):
                yield (Number(name, Kind.INT, 0, max(shape[0].high - 1, 0)), *rest)
            self.path.block.items.append(Jump(loop.again))
            self.path.block = outer

    def new(self, content: Record) -> Ref:
        ref = Ref(next(self._numbers))
        self.path.heap[ref.id] = content
        return ref

    def content(self, value: Value) -> Value:
        """What a mutable object holds now. Any other value is returned as it is."""
        content = self.path.heap[value.id] if type(value) is Ref else value
        if type(content) is Unusable:
            raise Unsupported(content.reason)
        return content

    def change(self, ref: Ref, content: Record) -> None:
        self.before_writing(ref.id)
        self.path.heap[ref.id] = content

    def before_writing(self, target: Hashable) -> None:
        if target in self.path.entangled:
            if isinstance(target, int) and OBJECTS_APART not in self.written_sites:
                raise Restart(frozenset({OBJECTS_APART}))
            raise Unsupported(
                "it changes an array or object that is in a cache or a list of varying length, or "
                "that is another variable's too on some paths; change a copy instead"
            )


def no_raising(work: Callable[[], Value]) -> Value:
    """For work in one of `Machine.each`'s loops, which may have no turn, and so may not raise."""
    try:
        return work()
    except Raised as error:
        raise Unsupported(f"it would raise {error}") from None
