"""Tabulates any of SciPy's continuous distributions, for a smooth `quantile` input."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Rule = Callable[[Floats], Floats]

MOST_ROWS = 20_000
FURTHEST_SCORE = 12
# In normal scores. Far out it is looser, since a row there serves few samples.
TOLERANCE, TOLERANCE_FAR_OUT = 1e-11, 1e-7
# What SciPy's probabilities may be off by.
ROUNDING = 3e-14


@dataclass(frozen=True)
class Continuous:
    cdf: Rule
    sf: Rule
    ppf: Rule
    isf: Rule
    pdf: Rule


def _density(scores: Floats) -> Floats:
    return np.asarray(np.exp(-(scores**2) / 2) / np.sqrt(2 * np.pi))


def _rows_at(law: Continuous, values: Floats) -> Floats:
    from scipy.special import ndtri

    below = law.cdf(values)
    scores = np.array(ndtri(below))
    scores[below > 0.5] = -ndtri(law.sf(values[below > 0.5]))
    slopes = np.nan_to_num(_density(scores) / law.pdf(values))
    return np.column_stack([scores, values, slopes])


def _first_rows(law: Continuous) -> Floats:
    """As far out as SciPy's functions agree with their inverses."""
    from scipy.special import ndtr

    def row_at(score: float) -> Floats | None:
        try:
            row = _rows_at(law, (law.isf if score > 0 else law.ppf)(ndtr([-abs(score)])))
        except (ArithmeticError, RuntimeError, ValueError):  # its root finder has given up
            return None
        return row if abs(row[0, 0] - score) < 0.1 else None

    scores = (2, 4, 5, 6, 7, 7.5, 8, 10, FURTHEST_SCORE)
    rows = [row_at(score) for score in (*(-each for each in scores[::-1]), 0, *scores)]
    return np.concatenate([np.empty((0, 3)), *(row for row in rows if row is not None)])


def _middles(left: Floats, right: Floats) -> Floats:
    """The values halfway between rows, as the library will interpolate them."""
    width, rise = (right - left)[:, :2].T
    first, last = (np.clip(end[:, 2] * width, 0, 3 * rise) for end in (left, right))
    return np.asarray(left[:, 1] + rise / 2 + (first - last) / 8)


def _rising(rows: Floats) -> Floats:
    rows = rows[np.argsort(rows[:, 1], kind="stable")]
    rows[:, 0] = np.maximum.accumulate(rows[:, 0])
    return rows


@np.errstate(all="ignore")
def quantile_table(law: Continuous, support: tuple[float, float]) -> Floats | None:
    """Rows of a normal score, its value and the slope. None if SciPy's numbers are too rough."""
    rows = _first_rows(law)
    if len(rows) < 2:
        return None
    # A tail that ends early has been computed as 1 minus the other, and has its rounding errors.
    is_precise = np.abs(rows[[0, -1], 0]) > FURTHEST_SCORE - 1
    for end, bound in zip((0, -1), support, strict=True):
        if np.isfinite(bound):
            rows = _closer_to(law, rows, end, bound)
        elif abs(rows[end, 0]) < 6.9:
            return None

    found, left, right = [rows], rows[:-1], rows[1:]
    while len(left):
        middle = _rows_at(law, _middles(left, right))
        scores, halfway = middle[:, 0], (left[:, 0] + right[:, 0]) / 2
        allowed = TOLERANCE + ROUNDING / _density(halfway)
        has_digits = is_precise[(halfway > 0).astype(int)]
        allowed = np.where(has_digits, np.minimum(allowed, TOLERANCE_FAR_OUT), allowed)
        allowed += 4 * np.spacing(np.abs(middle[:, 1])) / middle[:, 2]
        is_between = (left[:, 0] <= scores) & (scores <= right[:, 0])
        is_between &= (left[:, 1] < middle[:, 1]) & (middle[:, 1] < right[:, 1])
        miss = np.abs(scores - halfway)
        if not (is_between | (miss < 1e-6 + 100 * allowed)).all():
            return None
        is_split = is_between & (miss > allowed)
        # Out there, a density that has lost its digits would use up all rows.
        is_split &= (np.abs(halfway) < 8) | (right[:, 0] - left[:, 0] > 2e-3)
        found.append(middle[is_between])
        if sum(map(len, found)) > MOST_ROWS:
            return None
        left, right = (
            np.concatenate([left[is_split], middle[is_split]]),
            np.concatenate([middle[is_split], right[is_split]]),
        )
    return _rising(np.concatenate(found))


def _closer_to(law: Continuous, rows: Floats, end: int, bound: float) -> Floats:
    """Adds rows between the last one and a bound, for as long as their scores have digits."""
    more = _rows_at(law, bound + (rows[end, 1] - bound) * 0.25 ** np.arange(1, 30))
    return _rising(np.concatenate([rows, more[np.abs(more[:, 0]) < 7.5]]))
