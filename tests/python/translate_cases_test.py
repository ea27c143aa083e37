"""Each function in the files of cases must agree with CPython, point by point."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import translate_language_cases
import translate_numpy_cases
import translate_science_cases
import translate_scipy_cases
from translate_host import Model, assert_agrees, compile_all

Function = Callable[..., Any]
CASES: dict[str, Function] = {
    f"{module.__name__.split('_')[1]}-{name[5:]}": function
    for module in (
        translate_language_cases,
        translate_numpy_cases,
        translate_science_cases,
        translate_scipy_cases,
    )
    for name, function in vars(module).items()
    if name.startswith("case_")
}


@pytest.fixture(scope="module")
def models() -> dict[str, Model]:
    return dict(zip(CASES, compile_all(list(CASES.values())), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_case_agrees_with_python(name: str, models: dict[str, Model]) -> None:
    for x in np.random.default_rng(1).random(
        (60 if name.startswith(("language", "numpy")) else 12, 4)
    ):
        assert_agrees(CASES[name], models[name], x)
