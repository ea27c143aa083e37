"""What our pickles call when they are loaded."""

import functools
import importlib
import io
import os
import pickle
import random
import weakref
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

NO_EXTRAS = b"-"

# The classes that have travelled by value, under the numbers that the submitter gave them.
classes: weakref.WeakValueDictionary[int, type] = weakref.WeakValueDictionary()


def known_class(number: int) -> type:
    return classes[number]


def module_copy(copies: dict[str, ModuleType], name: str) -> ModuleType:
    return copies.setdefault(name, ModuleType(name))


def globals_of(copies: dict[str, ModuleType], name: str) -> dict[str, Any]:
    return vars(module_copy(copies, name))


def set_globals(module: ModuleType | str, values: dict[str, Any]) -> None:
    vars(importlib.import_module(module) if isinstance(module, str) else module).update(values)


def path_beside(name: str, rest: str) -> str:
    module = importlib.import_module(name)
    place = next(iter(getattr(module, "__path__", ())), None) or str(module.__file__)
    return os.path.dirname(place) + rest


def cached(options: dict[str, Any]) -> Callable[..., Any]:
    """An `lru_cache` whose function is set later, since that may refer to the cache itself."""

    def call(*args: Any, **kwargs: Any) -> Any:
        return cache.__wrapped__(*args, **kwargs)

    cache: Any = functools.lru_cache(**options)(call)
    return cache  # type: ignore[no-any-return]


def python_generator() -> random.Random:
    generator: random.Random = random._inst
    return generator


def numpy_generator() -> Any:
    return importlib.import_module("numpy.random.mtrand")._rand


def load(data: bytes, buffers: Sequence[bytearray] = ()) -> tuple[Any, list[Any]]:
    """What a Packer has packed, and the random generators that it holds."""
    if data.endswith(NO_EXTRAS):
        return pickle.loads(data, buffers=buffers), []
    unpickler = pickle.Unpickler(io.BytesIO(data), buffers=buffers)
    thing = unpickler.load()
    generators, numbered, changed_globals = unpickler.load()
    for number, (kind, name) in numbered.items():
        kind.__qualname__ = name  # which cloudpickle drops
        classes[number] = kind
    for module, values in changed_globals.items():
        set_globals(module, values)
    return thing, generators
