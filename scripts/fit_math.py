#!/usr/bin/env python3
"""Write the constants and fitted approximations of kernels/portable/math/.

Needs mpmath and clang-format. Each fit is a weighted least-squares fit on Chebyshev points,
reweighted towards the smallest maximum error (Lawson's iteration).
"""

import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

from mpmath import mp  # type: ignore[import-untyped]

Real: TypeAlias = Any  # mpmath has no type annotations
Function: TypeAlias = Callable[[Real], Real]

FOLDER = Path(__file__).resolve().parent.parent / "kernels/portable/math"
ITERATIONS = 12
LAST_TABULATED_POLE = 25
mp.dps = 90


@dataclass(frozen=True)
class Fit:
    """A polynomial, or a ratio of two, that approximates `target` on an interval."""

    name: str
    meaning: str
    target: Function
    interval: tuple[float, float]
    degrees: tuple[int, int]
    # Turns an error in the target into the relative error of the function that uses it.
    # Without it, the target's own relative error counts.
    weight: Function | None = None


def sample_points(fit: Fit) -> list[Real]:
    """Chebyshev points; for a ratio, on a logarithmic scale, where its error oscillates."""
    count = 6 * (sum(fit.degrees) + 2)
    low, high = (mp.mpf(end) for end in fit.interval)
    shares = [(1 - mp.cospi((i + mp.mpf(0.5)) / count)) / 2 for i in range(count)]
    if fit.degrees[1] == 0:
        return [low + (high - low) * share for share in shares]
    return [(low + 1) * ((high + 1) / (low + 1)) ** share - 1 for share in shares]


def evaluate(coefficients: Sequence[Real], x: Real) -> Real:
    return mp.fdot(coefficients, [x**i for i in range(len(coefficients))])


def least_squares(rows: list[list[Real]]) -> list[Real]:
    """Each row ends with its right-hand side."""
    *columns, right = zip(*rows, strict=True)
    normal = mp.matrix([[mp.fdot(a, b) for b in columns] for a in columns])
    return list(mp.lu_solve(normal, mp.matrix([mp.fdot(a, right) for a in columns])))


def solve(fit: Fit) -> tuple[list[Real], list[Real], Real]:
    """The numerator, the denominator, and the largest weighted error before rounding."""
    points = sample_points(fit)
    values = [fit.target(x) for x in points]
    weights = [
        abs(fit.weight(x) if fit.weight else 1 / y) for x, y in zip(points, values, strict=True)
    ]
    emphasis = [mp.one] * len(points)
    top, bottom = fit.degrees
    denominator = [mp.one]
    candidates = []
    for iteration in range(ITERATIONS):
        rows = []
        for x, y, weight, extra in zip(points, values, weights, emphasis, strict=True):
            # Linear in the unknowns, once the previous denominator stands in for the new one.
            scale = weight * mp.sqrt(extra) / evaluate(denominator, x)
            terms = [scale * x**i for i in range(max(top, bottom) + 1)]
            rows.append(terms[: top + 1] + [-y * t for t in terms[1 : bottom + 1]] + [scale * y])
        solution = least_squares(rows)
        numerator, denominator = solution[: top + 1], [mp.one, *solution[top + 1 :]]
        errors = [
            weight * abs(evaluate(numerator, x) / evaluate(denominator, x) - y)
            for x, y, weight in zip(points, values, weights, strict=True)
        ]
        candidates.append((numerator, denominator, max(errors)))
        if iteration >= 2:  # the denominator has settled
            emphasis = [
                extra * error / max(errors) for extra, error in zip(emphasis, errors, strict=True)
            ]
    return min(candidates, key=lambda candidate: candidate[2])


def quantile_correction(d: Real) -> Real:
    tail = mp.exp(-d * (d + 2) / 2) / 2
    return mp.findroot(lambda x: mp.log(mp.ncdf(-x) / tail), d) / d - 1


def stirling_series(z: Real) -> Real:
    y = 1 / mp.sqrt(z)
    return y * (mp.loggamma(y + 1) - mp.log(2 * mp.pi * y) / 2 - y * (mp.log(y) - 1))


def log_series(z: Real) -> Real:
    s = mp.sqrt(z)
    return (2 * mp.atanh(s / 2) - s) / s**3


def odd_series(function: Function) -> Function:
    return lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


ELEMENTARY_FITS = [
    Fit(
        "exp",
        "(e^x - 1 - x) / x^2",
        lambda x: (mp.expm1(x) - x) / x**2,
        (-0.3466, 0.3466),
        (9, 0),
        lambda x: x**2 / mp.expm1(x),
    ),
    Fit("log", "(2 atanh(s / 2) - s) / s^3 at x = s^2", log_series, (0, 0.1178), (6, 0), abs),
    Fit(
        "wide_log",
        "(2 atanh(s / 2) - s - s^3 / 12) / s^5 at x = s^2",
        lambda z: (log_series(z) - mp.one / 12) / z,
        (0, 0.1178),
        (6, 0),
        lambda z: z**2,
    ),
    Fit("cbrt", "The cube root of x", mp.cbrt, (0.35, 2.83), (5, 4)),
    Fit("sin", "(sin r - r) / r^3 at x = r^2", odd_series(mp.sin), (0, 0.617), (5, 0), abs),
    Fit(
        "cos",
        "(cos r - 1) / r^2 at x = r^2",
        lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
        (0, 0.617),
        (5, 0),
        abs,
    ),
    Fit("tan", "(tan r - r) / r^3 at x = r^2", odd_series(mp.tan), (0, 0.617), (3, 3), abs),
    Fit("asin", "(asin r - r) / r^3 at x = r^2", odd_series(mp.asin), (0, 0.25), (11, 0), abs),
    Fit("atan", "(atan r - r) / r^3 at x = r^2", odd_series(mp.atan), (0, 1), (19, 0), abs),
    Fit("sinh", "(sinh r - r) / r^3 at x = r^2", odd_series(mp.sinh), (0, 1), (6, 0), abs),
]

SPECIAL_FITS = [
    Fit(
        "log1p",
        "(log(1 + x) - x) / x^2",
        lambda x: (mp.log1p(x) - x) / x**2,
        (-0.2929, 0.4143),
        (18, 0),
        abs,
    ),
    Fit(
        "quantile",
        "The g of dm_normal_quantile",
        quantile_correction,
        (0, 37.7),
        (11, 12),
        lambda _: 1,
    ),
    Fit(
        "erf",
        "erf(r) / r - 1 at x = r^2",
        lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
        (0, 1),
        (11, 0),
        lambda _: 1,
    ),
    Fit("erfc", "erfc(x) e^(x^2)", lambda x: mp.erfc(x) * mp.exp(x * x), (0, 27.5), (9, 10)),
    Fit(
        "lgamma",
        "lgamma(x) / ((x - 1) (x - 2))",
        lambda x: mp.loggamma(x) / ((x - 1) * (x - 2)),
        (0.5, 8),
        (11, 11),
    ),
    Fit("digamma", "The derivative of lgamma", mp.digamma, (3, 26.5), (10, 9)),
    Fit("factorial", "gamma(x + 1)", mp.factorial, (0, 1), (7, 7)),
    Fit(
        "stirling",
        "y times dm_stirling_correction(y) at x = 1 / y^2",
        stirling_series,
        (0, 1 / 64),
        (5, 0),
        mp.sqrt,
    ),
]


def literal(value: Real) -> str:
    return repr(float(value))


def estrin(coefficients: Sequence[Real]) -> str:
    """The polynomial as a tree of fused multiply-adds, which is shallower than Horner's chain."""
    if len(coefficients) == 1:
        return literal(coefficients[0])
    half = 1 << (len(coefficients) - 1).bit_length() - 1
    power = f"x{half}" if half > 1 else "x"
    return f"dm_fma({power}, {estrin(coefficients[half:])}, {estrin(coefficients[:half])})"


def fitted_function(fit: Fit) -> str:
    numerator, denominator, error = solve(fit)
    low, high = fit.interval
    lines = [
        f"// {fit.meaning}, on [{low:.4g}, {high:.4g}]. Error 2^{float(mp.log(error, 2)):.1f}.",
        f"DM_INLINE double dm_fitted_{fit.name}(double x) {{",
    ]
    names = ["x", "x2", "x4", "x8", "x16"][: max(fit.degrees).bit_length()]
    lines += [f"double {square} = {root} * {root};" for root, square in pairwise(names)]
    if len(denominator) == 1:
        lines.append(f"return {estrin(numerator)};")
    else:
        lines.append(f"double numerator = {estrin(numerator)};")
        lines.append(f"double denominator = {estrin(denominator)};")
        lines.append("return numerator / denominator;")
    print(lines[0])
    return "\n".join([*lines, "}"])


def define_parts(name: str, value: Real, suffixes: Sequence[str]) -> list[str]:
    """One macro for each suffix; each holds what those before it left over."""
    lines = []
    for suffix in suffixes:
        lines.append(f"#define DM_{name}{suffix} ({literal(value)})")
        value -= float(value)
    return lines


def gauss_rule() -> list[str]:
    lines = []
    for i, guess in enumerate([0.24, 0.66, 0.93]):
        node = mp.findroot(lambda x: mp.legendre(6, x), guess)
        weight = 2 * (1 - node**2) / (6 * mp.legendre(5, node)) ** 2
        lines += define_parts(f"GAUSS_NODE_{i}", node, [""])
        lines += define_parts(f"GAUSS_WEIGHT_{i}", weight, [""])
    return lines


def lgamma_zero(pole: int, side: int) -> Real:
    """The r with the sign of `side` for which lgamma(-(pole + r)) is 0."""

    def lgamma(log_distance: Real) -> Real:
        return mp.log(abs(mp.gamma(-pole - side * mp.exp(log_distance))))

    bracket = (-mp.loggamma(pole + 1) - 1, mp.log(0.5))
    return side * mp.exp(mp.findroot(lgamma, bracket, solver="anderson", tol=1e-100))


def lgamma_zeros() -> str:
    places = [(pole, side) for pole in range(2, LAST_TABULATED_POLE + 1) for side in (-1, 1)]
    zeros = [mp.zero, *(lgamma_zero(pole, side) for pole, side in places[1:])]
    rows = "".join(f"{{{literal(zero)}, {literal(zero - float(zero))}}},\n" for zero in zeros)
    return (
        "// lgamma(-y) has a zero on either side of each pole y = 2, 3, ..., except below 2.\n"
        "// These are their signed distances from the pole, each as a high and a low part.\n"
        f"#define DM_LAST_TABULATED_POLE {LAST_TABULATED_POLE}\n"
        f"DM_CONSTANT double dm_lgamma_zeros[{len(zeros)}][2] = {{\n{rows}}};"
    )


def constants() -> list[str]:
    short_ln2 = mp.floor(mp.ln2 * 2**42) / 2**42
    turn_bits = int(mp.floor(mp.ldexp(1, 19 * 64 - 52) / (2 * mp.pi)))
    words = [turn_bits >> 64 * (18 - i) & 2**64 - 1 for i in range(19)]
    return [
        "// A name that ends in _LOW is what rounding took from the name without it.",
        *define_parts("PI", +mp.pi, ["", "_LOW", "_LOWEST"]),
        *define_parts("LN2", +mp.ln2, ["", "_LOW"]),
        *define_parts("LOG2_E", 1 / mp.ln2, ["", "_LOW"]),
        *define_parts("LOG10_E", 1 / mp.ln10, ["", "_LOW"]),
        *define_parts("TWELFTH", mp.one / 12, ["", "_LOW"]),
        *define_parts("SQRT_HALF", mp.sqrt(0.5), [""]),
        *define_parts("SQRT_HALF_PI", mp.sqrt(mp.pi / 2), [""]),
        *define_parts("LOG_SQRT_TWO_PI", mp.log(2 * mp.pi) / 2, [""]),
        "\n// ln 2 cut to 42 bits, so that its product with an exponent is exact.",
        *define_parts("LN2_SHORT", short_ln2, [""]),
        *define_parts("LN2_SHORT_LOW", mp.ln2 - short_ln2, [""]),
        "\n// The positive half of the six-point Gauss-Legendre rule.",
        *gauss_rule(),
        "\n// The bits of 2^-52 / (2 pi) after the point.",
        *(f"#define DM_TURN_WORD_{i} 0x{word:016x}UL" for i, word in enumerate(words)),
    ]


def write_header(name: str, summary: str, body: str) -> None:
    guard = f"DM_MATH_{name.upper()}_H"
    path = FOLDER / f"{name}.h"
    path.write_text(
        f"// {summary}\n// Written by scripts/fit_math.py; change that, not this.\n"
        f"#ifndef {guard}\n#define {guard}\n\n{body}\n\n#endif\n"
    )
    subprocess.run(["clang-format", "-i", path], check=True)


def main() -> None:
    with mp.workprec(1400):
        write_header("constants", "Mathematical constants.", "\n".join(constants()))
    include = '#include "exact.h"'
    errors = "\n// Each error is relative to the result of the function that the fit serves."
    write_header(
        "fitted",
        "Approximations for the elementary functions." + errors,
        "\n\n".join([include, *map(fitted_function, ELEMENTARY_FITS)]),
    )
    write_header(
        "fitted_special",
        "Approximations for the error and gamma functions." + errors,
        "\n\n".join([include, *map(fitted_function, SPECIAL_FITS), lgamma_zeros()]),
    )


if __name__ == "__main__":
    main()
