#!/usr/bin/env python3
"""Write the generating vectors of sampler/methods/lattice_table.hpp. It takes a few minutes.

Needs numpy and clang-format. A lattice of n points errs by the Fourier terms h of the integrand for
which h . z is a multiple of n. The search takes one component of z after another, and gives each
the value that leaves the least energy in such terms, for n points and for half and a quarter as
many. Only positive numbers are added, so that errors far below 1e-16 can still be compared.
"""

import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Numbers: TypeAlias = NDArray[np.float64]
# The energy that a typical integrand has at these frequencies along one axis, beside its mean's.
Spectrum: TypeAlias = Callable[[Numbers], Numbers]

FILE = Path(__file__).resolve().parent.parent / "sampler/methods/lattice_table.hpp"
AXES = 12
LEVELS = range(6, 21)
# How much the full length counts, then half of it, then a quarter.
WEIGHTS = (1.0, 0.3, 0.1)
# Each with the highest frequency that it is worth following on every axis. A map leaves faint
# ripples at the scale of its bins.
SPECTRA: dict[str, tuple[Spectrum, int]] = {
    "tent": (lambda h: 0.1 / h**4, 24),
    "korobov": (lambda h: 0.6 / (1 + (h / 1.3) ** 6), 24),
    "mapped": (lambda h: 0.05 / (1 + (h / 1.3) ** 6) + 0.003 / h**2, 512),
}


def added_energies(table: Numbers, energies: Numbers) -> Numbers:
    """For each odd component up to the table's length, what it would add to the error's square."""
    components = np.arange(1, len(table) // 2, 2)
    added = np.zeros(len(components))
    for frequency, energy in enumerate(energies, 1):
        added += 2 * energy * table[frequency * components & (len(table) - 1)]
    return np.concatenate([added, added[::-1]])


def search(level: int, spectrum: Spectrum, reach: int) -> list[int]:
    size = 1 << level
    # For each remainder of h . z, the energy of the terms of the axes so far.
    places = np.arange(size, dtype=np.float64)
    table = spectrum(np.maximum(np.minimum(places, size - places), 1))
    table[0] = 1
    squares = [1e-34] * len(WEIGHTS)
    vector = [1]
    for axis in range(1, AXES):
        # With more axes, terms of lower frequencies decide.
        energies = spectrum(np.arange(1.0, max(4096 >> (2 * axis - 1), reach) + 1))
        options = [
            np.tile(square + added_energies(table.reshape(1 << i, -1).sum(0), energies), 1 << i)
            for i, square in enumerate(squares)
        ]
        scores = np.dot(WEIGHTS, [np.sqrt(option / option.min()) for option in options])
        best = int(scores.argmin())
        squares = [option[best] for option in options]
        vector.append(2 * best + 1)
        twice = np.tile(table, 2)
        for frequency, energy in enumerate(energies, 1):
            step = frequency * vector[-1] % size
            table += energy * (twice[step : step + size] + twice[size - step : 2 * size - step])
    return vector


def main() -> None:
    text = f"""// Written by scripts/search_lattices.py. Do not edit.
#pragma once

#include <array>
#include <cstdint>

namespace dicemill {{

inline constexpr unsigned first_lattice_level = {LEVELS[0]};
/// For 2^level points, from that level on.
using LatticeTable = std::array<std::array<std::uint32_t, {AXES}>, {len(LEVELS)}>;

"""
    for name, spectrum in SPECTRA.items():
        rows = ("{" + ", ".join(map(str, search(level, *spectrum))) + "}," for level in LEVELS)
        text += f"inline constexpr LatticeTable {name}_lattices = {{{{{''.join(rows)}}}}};\n\n"
    FILE.write_text(text + "}  // namespace dicemill\n")
    subprocess.run(["clang-format", "-i", FILE], check=True)


if __name__ == "__main__":
    main()
