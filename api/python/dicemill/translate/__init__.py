"""Translates a Python function into a C model. docs/internals/translator.md explains how."""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..signature import Function, Signature, arguments_of
from .core.outside import outline, replay
from .model import Recipe, Untranslatable, start_of, write_model

__all__ = ["Translation", "Untranslatable", "start_of", "translate"]

MOST_RECIPES = 64
# The latest first.
_recipes: list[tuple[object, Recipe]] = []
_lock = threading.Lock()


@dataclass(frozen=True)
class Translation:
    """A whole C model, and the tables and parameters to add to its job."""

    source: str
    outputs: list[str]
    tables: dict[str, NDArray[np.float64]]
    parameters: dict[str, float]


def translate(function: Function, signature: Signature) -> Translation:
    """Raises Untranslatable, with the line, if the function is outside the subset.

    The function is read as it is now, with the current values of its globals and closures.
    """
    arguments = arguments_of(function, signature)
    key = (
        outline(function),
        tuple(arguments),
        signature.coordinates,
        tuple(signature.inputs.items()),
        signature.whole_inputs,
        tuple(signature.histograms.items()),
        tuple((name, type(signature.parameters[name])) for name in sorted(signature.swept)),
        tuple(name for name in (*signature.parameters, *signature.tables) if "captured" in name),
        signature.outputs,
    )
    with _lock:
        candidates = [recipe for known, recipe in _recipes if known == key]
    for recipe in candidates:
        if (values := replay(recipe.steps, [function, signature])) is not None:
            return _filled(recipe, values)
    recipe, values = write_model(function, signature, arguments)
    with _lock:
        _recipes[:] = [(key, recipe), *_recipes[: MOST_RECIPES - 1]]
    return _filled(recipe, values)


def _filled(recipe: Recipe, values: list[Any]) -> Translation:
    return Translation(
        recipe.source,
        list(recipe.outputs),
        {name: np.array(values[node], float).ravel() for name, node in recipe.tables.items()},
        {name: float(values[node]) for name, node in recipe.parameters.items()},
    )
