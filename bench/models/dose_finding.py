"""dose_finding.c for numba."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[np.float64]

DOSES, COHORT, GRID = 6, 3, 21
SKELETON = np.array([0.05, 0.12, 0.25, 0.40, 0.55, 0.68])
TRUE_TOXICITY = np.array([0.08, 0.12, 0.18, 0.26, 0.42, 0.60])


def beta_at(k: int) -> float:
    return -3 + 6 * k / (GRID - 1)


def toxicity(dose: int, beta: float) -> float:
    return float(SKELETON[dose] ** np.exp(beta))


def recommend(log_posterior: Array, target: float) -> int:
    total, mean, unsafe = 0.0, 0.0, 0.0
    for k in range(GRID):
        w = np.exp(log_posterior[k])
        total += w
        mean += w * beta_at(k)
        if toxicity(0, beta_at(k)) > target:
            unsafe += w
    if unsafe > 0.9 * total:
        return -1
    best, nearest = 0, np.inf
    for d in range(DOSES):
        distance = abs(toxicity(d, mean / total) - target)
        if distance < nearest:
            best, nearest = d, distance
    return best


def simulate(
    rng: Generator,
    samples: int,
    target: float,
    prior_variance: float,
    max_patients: float,
    enough_at_dose: float,
    selected: Array,
) -> tuple[Array, Array]:
    sums, squares = np.zeros(3), np.zeros(3)
    log_posterior, treated = np.empty(GRID), np.empty(DOSES, np.int32)
    for _ in range(samples):
        for k in range(GRID):
            log_posterior[k] = -beta_at(k) * beta_at(k) / (2 * prior_variance)
        treated[:] = 0
        dose, patients, toxicities = 0, 0, 0
        while dose >= 0 and patients < max_patients and treated[dose] < enough_at_dose:
            toxic = 0
            for _ in range(COHORT):
                toxic += rng.random() < TRUE_TOXICITY[dose]
            treated[dose] += COHORT
            patients += COHORT
            toxicities += toxic
            for k in range(GRID):
                p = toxicity(dose, beta_at(k))
                log_posterior[k] += toxic * np.log(p) + (COHORT - toxic) * np.log(1 - p)
            dose = min(recommend(log_posterior, target), dose + 1)
        if dose >= 0:
            selected[dose] += 1
        for i, value in enumerate((1.0 * (dose == 3), float(patients), float(toxicities))):
            sums[i] += value
            squares[i] += value * value
    return sums, squares
