"""What the translator knows about a Python value while it follows a function."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

# One of the classes below.
Value = Any

# The smallest 64-bit integer is left out, so that negating cannot overflow.
LARGEST = 2**63 - 1
# Up to here a double holds every integer.
EXACT = 2**53


class Unsupported(Exception):
    """The function is outside the subset. The text says why."""


class NoneAsNumber(Unsupported):
    pass


class TooLong(Exception):
    """The translation has taken all the work that it may."""


class Raised(Exception):
    """Python is sure to raise on this path. The text is what the failing sample will say."""


class Restart(Exception):
    """The translation must start again, with these among its `written_sites`.

    Most are where an array is made that was taken to be constant, or a dict to have fixed keys.
    """

    def __init__(self, sites: frozenset[Hashable]) -> None:
        self.sites = sites


class Kind(IntEnum):
    BOOL = 0
    INT = 1
    # An int on some paths and a float on others, as after `total = 0`. C holds it in a double.
    MIXED = 2
    FLOAT = 3

    @property
    def c_type(self) -> str:
        return ("int", "long", "double", "double")[self]

    @property
    def limits(self) -> tuple[float, float]:
        return ((0, 1), (-LARGEST, LARGEST), (-math.inf, math.inf), (-math.inf, math.inf))[self]


def common_kind(*kinds: Kind) -> Kind:
    """That of a variable that may hold any of them."""
    return max(kinds) if min(kinds) == Kind.FLOAT else min(max(kinds), Kind.MIXED)


@dataclass(frozen=True, slots=True, eq=False)
class Known:
    """A real Python object, which is the same for every sample."""

    value: Any
    # The step of `Outside` that gave it. None for a literal.
    node: int | None = None
    # Of an array: where the function made it.
    sites: frozenset[Hashable] = frozenset()


@dataclass(frozen=True, slots=True, eq=False)
class Number:
    """A number that C computes. Its code is a literal or a name, never an expression."""

    code: str
    kind: Kind
    # Bounds on its value, unless that is NaN.
    low: float
    high: float
    # Whether it is one of NumPy's scalars, which give inf where Python's raise. None: it may be.
    numpy: bool | None = False
    bits: int = 64
    # For the variables of the loops around it: by how much it may exceed each.
    offsets: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def constant(self) -> int | None:
        return int(self.low) if self.kind <= Kind.INT and self.low == self.high else None

    @property
    def is_finite(self) -> bool:
        return -math.inf < self.low and self.high < math.inf


def whole(value: int, kind: Kind = Kind.INT, numpy: bool | None = False, bits: int = 64) -> Number:
    if abs(value) > LARGEST:
        raise Unsupported("an integer needs more than 64 bits")
    text = f"{value}L" if abs(value) >= 2**30 else str(value)
    return Number(f"({text})" if value < 0 else text, kind, value, value, numpy, bits)


def c_literal(value: float) -> str:
    text = "NAN" if value != value else repr(float(value)).replace("inf", "INFINITY")
    return f"({text})" if text.startswith("-") else text


@dataclass(eq=False)
class Buffer:
    """A C array, or one of the job's tables."""

    # The C for one element, with {} for its index.
    element: str
    kind: Kind
    size: int
    low: float
    high: float
    numpy: bool | None = True
    bits: int = 64
    is_writable: bool = True
    # Of one that is not writable: the sites that, on a restart, must make one that is.
    sites: frozenset[Hashable] = frozenset()


@dataclass(frozen=True, slots=True, eq=False)
class Array:
    """A view of a buffer, as NumPy has them."""

    buffer: Buffer
    offset: Number
    shape: tuple[Number, ...]
    strides: tuple[int, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Lazy:
    """An array in the middle of an expression, which needs no memory if it is only read once."""

    shape: tuple[Number, ...]
    formula: Callable[[tuple[Number, ...]], Number]


@dataclass(frozen=True, slots=True, eq=False)
class Record:
    """A value made of others: a tuple, a slice, a closure, or what a mutable object holds now."""

    form: str
    parts: tuple[Value, ...] = ()
    detail: Any = None


@dataclass(frozen=True, slots=True)
class Ref:
    """A mutable object. Each path's heap has a Record with its content."""

    id: int


@dataclass(frozen=True, slots=True, eq=False)
class Choice:
    """One of several values that no C variable could hold, such as None or a float."""

    index: Number
    options: tuple[Value, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Unusable:
    """A value that was lost where paths met. That matters only if the function uses it."""

    reason: str


NONE = Known(None)
UNBOUND = Record("unbound")
# CPython puts this beside a callable that is not a method.
NULL = Record("null")
RNG = Record("rng")


def tuple_of(parts: Any) -> Record:
    return Record("tuple", tuple(parts))


def is_form(value: Value, *forms: str) -> bool:
    return type(value) is Record and value.form in forms


def is_none(value: Value) -> bool:
    return type(value) is Known and value.value is None
