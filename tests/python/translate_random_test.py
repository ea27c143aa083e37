"""Random functions must agree with CPython, point by point.

DICEMILL_FIRST_FUNCTION and DICEMILL_RANDOM_FUNCTIONS choose the seeds for a longer run.
"""

import os
from typing import Any

import numpy as np
import pytest
from dicemill.signature import Signature
from dicemill.translate import Untranslatable, translate
from translate_host import assert_agrees, load_all
from translate_random_functions import source_of

FIRST = int(os.environ.get("DICEMILL_FIRST_FUNCTION", 0))
COUNT = int(os.environ.get("DICEMILL_RANDOM_FUNCTIONS", 25))
BATCH = 25


@pytest.mark.parametrize("first", range(FIRST, FIRST + COUNT, BATCH))
def test_random_functions_agree_with_python(first: int) -> None:
    functions, translations, refusals = [], [], []
    for seed in range(first, first + BATCH):
        scope: dict[str, Any] = {}
        exec(compile(source_of(seed), f"<seed {seed}>", "exec"), scope)
        try:
            translations.append(translate(scope["function"], Signature(coordinates=(4,))))
            functions.append(scope["function"])
        except Untranslatable as refusal:
            refusals.append(str(refusal))
    assert len(refusals) <= BATCH // 5, refusals
    for function, model in zip(functions, load_all(translations), strict=True):
        for x in np.random.default_rng(first).random((40, 4)):
            assert_agrees(function, model, x)
