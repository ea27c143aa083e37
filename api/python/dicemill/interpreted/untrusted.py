"""Unpickles what a worker has sent. A plain unpickler would call any function that it names."""

import enum
import importlib
import io
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar, NoReturn

from ..errors import Error
from .modules import top_level
from .server import answers, rebuild

# Whatever their arguments, these only make a value.
DATA_TYPES = {
    "builtins": "bool bytearray bytes complex dict float frozenset int list range set slice str "
    "tuple",
    "collections": "Counter OrderedDict defaultdict deque",
    "datetime": "date datetime time timedelta timezone",
    "decimal": "Decimal",
    "fractions": "Fraction",
    "pathlib": "PosixPath PurePosixPath",
    "types": "SimpleNamespace",
    "uuid": "UUID",
}
FUNCTIONS = {(each.__module__, each.__name__): each for each in answers.MAKERS}
# A class of the user's may derive from these modules' classes, and from no other library's.
HARMLESS_BASES = "abc", "builtins", "collections", "enum", "typing"


class NotPlain(Exception):
    pass


class PlainUnpickler(pickle.Unpickler):
    """The quick one, for numbers, strings and containers of them."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise NotPlain


def refuse(name: str) -> NoReturn:
    raise Error(
        f"the task's result holds {name}, and loading that would let a worker run code here; "
        "return plain data, or pass `trust_workers=True` if you trust every worker's owner"
    )


# Only the unpickler that is written in Python lets us see whose state a pickle sets.
class CheckedUnpickler(pickle._Unpickler):
    dispatch: ClassVar[dict[int, Callable[[Any], None]]] = dict(pickle._Unpickler.dispatch)
    stack: list[Any]

    def __init__(self, data: bytes, is_users: Callable[[str], bool]) -> None:
        super().__init__(io.BytesIO(data))
        self.is_users = is_users

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (rebuild.__name__, rebuild.known_class.__name__):
            return lambda number: self.checked(rebuild.known_class(number))
        if (module, name) in FUNCTIONS:
            return FUNCTIONS[module, name]
        top, _, rest = module.partition(".")
        if top in ("numpy", "scipy"):
            hasattr(importlib.import_module(top), top_level(rest))  # which loads a public part
        elif top in DATA_TYPES:
            importlib.import_module(top)
        elif self.is_users(top) and "__main__" not in module:
            importlib.import_module(module)
        found: Any = sys.modules.get(module)
        for part in name.split("."):
            found = getattr(found, "__dict__", {}).get(part)
        if not isinstance(found, type):
            refuse(f"{module}.{name}")
        return self.checked(found)

    def checked(self, kind: type) -> type:
        if not self.allows(kind):
            refuse(f"{kind.__module__}.{kind.__qualname__}")
        return kind

    def allows(self, kind: type) -> bool:
        top = top_level(kind.__module__)
        if kind.__qualname__ in DATA_TYPES.get(top, "").split():
            return True
        if top == "builtins":
            return issubclass(kind, BaseException)
        if top in ("numpy", "scipy"):
            return issubclass(kind, tuple | dict) and kind.__name__.endswith(("Result", "Results"))
        bases = (each for each in kind.__mro__[1:] if each.__module__ not in HARMLESS_BASES)
        return not issubclass(kind, type) and all(map(self.is_users_class, (kind, *bases)))

    def is_users_class(self, kind: type) -> bool:
        return kind in rebuild.classes.values() or self.is_users(top_level(kind.__module__))

    def load_build(self) -> None:
        kind = self.checked(type(self.stack[-2]))
        if issubclass(kind, enum.Enum):  # its members are shared with the rest of the process
            refuse(f"a changed {kind.__qualname__}")
        super().load_build()  # type: ignore[misc]

    dispatch[pickle.BUILD[0]] = load_build


def loads(data: bytes, is_users: Callable[[str], bool]) -> Any:
    """`is_users` tells the top-level modules whose classes may be made."""
    with suppress(NotPlain):
        return PlainUnpickler(io.BytesIO(data)).load()
    return CheckedUnpickler(data, is_users).load()
