"""Models of bench/models and examples/, as the Python functions that a user would write."""

import math

import numpy as np
from dicemill import tally
from numpy.random import Generator
from numpy.typing import NDArray

SHARPNESS = np.array([4.0, 3.2, 4.8, 2.4, 5.6, 3.6, 4.4, 4.0])
CENTRE = np.array([0.30, 0.62, 0.45, 0.71, 0.38, 0.55, 0.27, 0.66])
# Events per year, dispersion, smallest loss, Pareto's alpha.
PERILS = ((1.8, 4.0, 5.0, 1.4), (3.5, 2.5, 2.0, 1.9), (0.2, 20.0, 15.0, 1.1))
# Attachment, limit, reinstatements.
TOWER = ((20.0, 30.0, 2), (50.0, 50.0, 1), (100.0, 150.0, 1))
Outputs = tuple[float, ...]


def gaussian(x: NDArray[np.float64]) -> float:
    return math.exp(-np.sum((SHARPNESS * (x - CENTRE)) ** 2))


def scattering_cosine(g: float, u: float) -> float:
    if g == 0:
        return 2 * u - 1
    t = (1 - g * g) / (1 - g + 2 * g * u)
    return (1 + g * g - t * t) / (2 * g)


def slab(rng: Generator, albedo: float, anisotropy: float, thickness: float) -> Outputs:
    z, mu = 0.0, 1.0
    while True:
        z += mu * rng.exponential()
        if z < 0:
            return 1, 0, 0
        if z > thickness:
            return 0, 1, 0
        if rng.random() > albedo:
            tally("depth", z)
            return 0, 0, 1
        c = scattering_cosine(anisotropy, rng.random())
        sines = math.sqrt(max(0.0, (1 - mu * mu) * (1 - c * c)))
        mu = mu * c + sines * math.cos(2 * math.pi * rng.random())


def heston(rng: Generator, steps: int) -> Outputs:
    dt, log_price, variance, total, knocked_out = 1 / steps, math.log(100), 0.04, 0.0, False
    for _ in range(steps):
        a = rng.standard_normal()
        b = -0.7 * a + math.sqrt(1 - 0.49) * rng.standard_normal()
        v = max(variance, 0.0)
        root = math.sqrt(v * dt)
        log_price += (0.03 - v / 2) * dt + root * a
        variance += 1.5 * (0.04 - v) * dt + 0.3 * root * b
        price = math.exp(log_price)
        total += price
        if price > 130:
            knocked_out = True
    asian = math.exp(-0.03) * max(total / steps - 100, 0)
    return asian, 0 if knocked_out else math.exp(-0.03) * max(math.exp(log_price) - 100, 0)


def epidemic(
    rng: Generator, population: int, first_cases: int, beta: float, gamma: float
) -> Outputs:
    infected = peak = first_cases
    susceptible, t = population - infected, 0.0
    while infected > 0:
        infection = beta * susceptible * infected / population
        total = infection + gamma * infected
        t += rng.exponential() / total
        if rng.random() * total < infection:
            susceptible -= 1
            infected += 1
            peak = max(peak, infected)
        else:
            infected -= 1
    tally("final_size", population - susceptible)
    return population - susceptible, peak, t


def reinsurance(rng: Generator, exposure: float, capital: float) -> Outputs:
    used, net = [0.0] * len(TOWER), 0.0
    for events_per_year, dispersion, smallest_loss, pareto_alpha in PERILS:
        activity = rng.gamma(dispersion) / dispersion
        for _ in range(rng.poisson(events_per_year * activity)):
            loss = min(smallest_loss * rng.random() ** (-1 / pareto_alpha), exposure)
            net += loss
            if loss <= TOWER[0][0]:
                continue
            for layer, (attachment, limit, reinstatements) in enumerate(TOWER):
                cover_left = limit * (1 + reinstatements) - used[layer]
                paid = min(max(loss - attachment, 0.0), limit, cover_left)
                used[layer] += paid
                net -= paid
    tally("annual_loss", net)
    return net, sum(used), net > capital
