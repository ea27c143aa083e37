"""Pickles functions and their data so that a process with other files can load them."""

import functools
import io
import itertools
import marshal
import math
import os
import pickle
import random
import sys
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from .modules import RELATIVE, Catalogue, imports_in, places_of, top_level
from .server import rebuild

CACHED_FUNCTION = type(functools.lru_cache(len))
GENERATORS = np.random.BitGenerator, np.random.RandomState, random.Random
DATA = bool, int, float, complex, str, bytes, type(None), np.generic, np.ndarray
# cloudpickle has one list, for the whole process, of the modules that travel by value.
registry_lock = threading.RLock()
class_numbers = itertools.count()


@dataclass(frozen=True)
class Packed:
    data: bytes
    # The top-level modules that it refers to, or that its code imports.
    modules: set[str]
    # The large arrays' memory, which is not in `data`.
    buffers: list[bytes]


class SharedGlobals(dict[str, Any]):
    """Makes a module's functions share their globals with its copy, as they do with the module."""

    def __init__(self, copies: dict[str, ModuleType], name: str) -> None:
        self.place = copies, name

    def __reduce__(self) -> Any:
        return rebuild.globals_of, self.place


def number_of(kind: type) -> int:
    for number, known in list(rebuild.classes.items()):
        if known is kind:
            return number
    rebuild.classes[number := next(class_numbers)] = kind
    return number


def is_pythons_own(kind: type) -> bool:
    """cloudpickle has its own way to name these, such as SimpleNamespace. They are no copies."""
    return getattr(sys.modules["types"], kind.__name__, None) is kind


def is_data(value: Any, depth: int = 4) -> bool:
    if type(value) in (list, tuple, set, frozenset, dict):
        items = [*value, *value.values()] if type(value) is dict else value
        return depth > 0 and all(is_data(item, depth - 1) for item in items)
    return type(value).__module__ in ("builtins", "numpy") and isinstance(value, DATA)


class PathBeside:
    """A path in the folder that a top-level module was imported from. On a farm that is another."""

    def __init__(self, module: str, rest: str) -> None:
        self.place = module, rest

    def __reduce__(self) -> Any:
        return rebuild.path_beside, self.place


def movable(value: Any, module: str) -> Any:
    """As `HERE = os.path.dirname(__file__)` must be."""
    if type(value) is str and value.startswith("/"):
        for place in places_of(module)[:1]:
            if f"{value}/".startswith(f"{place.parent}/"):
                return PathBeside(module, value.removeprefix(str(place.parent)))
    return value


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(
        self, file: io.BytesIO, catalogue: Catalogue, copies_own: bool, smallest_buffer: float
    ) -> None:
        buffers: list[bytes] = []

        def stays_inside(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes >= smallest_buffer:
                buffers.append(bytes(buffer.raw()))
            return buffer.raw().nbytes < smallest_buffer

        super().__init__(file, buffer_callback=stays_inside)
        self.buffers = buffers
        self.catalogue = catalogue
        self.copies_own = copies_own
        self.copies: dict[str, ModuleType] = {}
        self.registered: list[ModuleType] = []
        self.modules: set[str] = set()
        self.generators: list[Any] = []
        self.classes: dict[int, tuple[type, str]] = {}

    def copies_module(self, name: str) -> bool:
        """If so, all that it defines travels by value from now on."""
        module = sys.modules.get(name)
        if not self.copies_own or module is None or not self.catalogue.is_own(top_level(name)):
            return False
        if name not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            self.registered.append(module)
        self.globals_ref.setdefault(id(vars(module)), SharedGlobals(self.copies, name))
        return str(getattr(module, "__file__", None) or ".py").endswith(".py")

    def reducer_override(self, thing: Any) -> Any:
        kind = type(thing)
        if isinstance(thing, ModuleType):
            if self.copies_module(thing.__name__):
                state = {name: value for name, value in vars(thing).items() if name[:2] != "__"}
                state["__file__"] = getattr(thing, "__file__", None)
                place = self.copies, thing.__name__
                return rebuild.module_copy, place, state, None, None, rebuild.set_globals
            self.modules.add(top_level(thing.__name__))
        elif kind is FunctionType or isinstance(thing, type):
            return self.reduce_definition(thing)
        elif kind is CACHED_FUNCTION and self.is_copied(thing.__module__):
            return rebuild.cached, (thing.cache_parameters(),), {"__wrapped__": thing.__wrapped__}
        elif kind is CodeType:
            self.modules.update(imports_in(thing))
            # cloudpickle would drop its file's name, which a traceback needs.
            return marshal.loads, (marshal.dumps(thing),)
        elif thing is os.environ or thing is os.environb:  # a copy would hold the user's secrets
            return getattr, (os, "environ" if thing is os.environ else "environb")
        elif thing is rebuild.python_generator():
            return rebuild.python_generator, ()
        elif isinstance(thing, GENERATORS):
            if thing is rebuild.numpy_generator():
                return rebuild.numpy_generator, ()
            self.generators.append(thing)
        elif callable(thing) and not self.is_copied(kind.__module__):
            # Such as a function from C, which is pickled by its name.
            for name in kind.__module__, getattr(thing, "__module__", None):
                if isinstance(name, str):
                    self.modules.add(top_level(name))
        return NotImplemented

    def is_copied(self, name: str) -> bool:
        return name == "__main__" or name not in sys.modules or self.copies_module(name)

    def reduce_definition(self, thing: Any) -> Any:
        name = str(thing.__module__)
        self.copies_module(name)
        if isinstance(thing, FunctionType):  # a decorator may come from another module
            self.copies_module(thing.__globals__.get("__name__", ""))
        reduced = super().reducer_override(thing)
        if reduced is NotImplemented:
            self.modules.add(top_level(name))
        elif isinstance(thing, type) and name != "builtins" and not is_pythons_own(thing):
            self.classes[number_of(thing)] = thing, thing.__qualname__
        return reduced


class Packer:
    """The user's own modules travel by value, as they are now and without being imported again.

    That fails if one holds what cannot be pickled, such as a C library, and gives two copies if the
    function imports one by name. Then all are imported instead, and only their data is copied.
    """

    def __init__(self) -> None:
        self.catalogue = Catalogue()
        self.copies_own = True

    def ships(self, packages: Iterable[str]) -> set[str]:
        """Their modules. The user's are then imported, so that `__file__` leads to their data."""
        modules = self.catalogue.named(packages)
        if any(map(self.catalogue.is_own, modules)):
            self.copies_own = False
        return modules

    def pack_simple(self, thing: Any) -> bytes:
        """For what holds only numbers, strings and the like."""
        return pickle.dumps(thing) + rebuild.NO_EXTRAS

    def pack(self, thing: Any, smallest_buffer: float = math.inf) -> Packed:
        if not self.copies_own:
            return self.pack_one_way(thing, False, smallest_buffer)
        try:
            packed = self.pack_one_way(thing, True, smallest_buffer)
            if not any(name == RELATIVE or self.catalogue.is_own(name) for name in packed.modules):
                return packed
        except (TypeError, ValueError, AttributeError, pickle.PicklingError):
            pass
        packed = self.pack_one_way(thing, False, smallest_buffer)
        self.copies_own = False
        return packed

    def pack_one_way(self, thing: Any, copies_own: bool, smallest_buffer: float) -> Packed:
        file = io.BytesIO()
        pickler = Pickler(file, self.catalogue, copies_own, smallest_buffer)
        with registry_lock:
            try:
                pickler.dump(thing)
            finally:
                for module in pickler.registered:
                    cloudpickle.unregister_pickle_by_value(module)
        has_function = not copies_own and type(thing) is not tuple
        data = self.data_of_own_modules(pickler.modules) if has_function else {}
        if pickler.generators or pickler.classes or data:
            pickler.dump((list(pickler.generators), dict(pickler.classes), data))
        else:
            file.write(rebuild.NO_EXTRAS)
        return Packed(file.getvalue(), pickler.modules, pickler.buffers)

    def data_of_own_modules(self, names: set[str]) -> dict[str, dict[str, Any]]:
        """The user may have changed it since the import, as in `settings.tolerance = 1e-9`."""
        own = self.catalogue.closure(filter(self.catalogue.is_own, names))
        own = set(filter(self.catalogue.is_own, own))
        return {
            name: {
                key: movable(each, top_level(name))
                for key, each in vars(module).items()
                if key[:2] != "__" and is_data(each)
            }
            for name, module in list(sys.modules.items())
            if top_level(name) in own
        }
