"""Complex numbers, as a class with two parts. If those are arrays, it is an array of them."""

import math
from typing import Any

import numpy as np

from ..operations.registry import stands_for
from .builtin_functions import refuse


class _Complex:
    imitates = complex

    def __init__(self, real: Any, imag: Any) -> None:
        if np.ndim(real) or np.ndim(imag):
            real, imag = real + np.zeros_like(imag), imag + np.zeros_like(real)
        self.real, self.imag = real, imag

    def __add__(self, other: Any) -> Any:
        return _Complex(self.real + other.real, self.imag + other.imag)

    def __neg__(self) -> Any:
        return _Complex(-self.real, -self.imag)

    def __sub__(self, other: Any) -> Any:
        return _Complex(self.real - other.real, self.imag - other.imag)

    def __rsub__(self, other: Any) -> Any:
        return _Complex(other.real - self.real, other.imag - self.imag)

    def __mul__(self, other: Any) -> Any:
        a, b, c, d = self.real, self.imag, other.real, other.imag
        return _Complex(a * c - b * d, a * d + b * c)

    def __truediv__(self, other: Any) -> Any:
        return _quotient(self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return _quotient(other, self)

    def __pow__(self, exponent: Any) -> Any:
        if isinstance(exponent, int) and 0 < exponent <= 4:
            rest = exponent - 1
            return self * self**rest if rest else _Complex(self.real, self.imag)
        if np.ndim(self.real) == 0 and abs(self) == 0:
            return _Complex(0.0**exponent.real, 0.0)
        result, is_zero = (self.log() * exponent).exp(), abs(self) == 0
        if np.ndim(self.real) == 0:
            return result
        at_zero = np.float_power(0.0, exponent.real)
        return _Complex(np.where(is_zero, at_zero, result.real), np.where(is_zero, 0, result.imag))

    def __rpow__(self, base: Any) -> Any:
        return _complex(base) ** self

    def __abs__(self) -> Any:
        return np.hypot(self.real, self.imag)

    def __eq__(self, other: Any) -> Any:
        return (self.real == other.real) & (self.imag == other.imag)

    def __ne__(self, other: Any) -> Any:
        return (self.real != other.real) | (self.imag != other.imag)

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __iadd__(self, other: Any) -> Any:
        return _single(self) + other

    def __isub__(self, other: Any) -> Any:
        return _single(self) - other

    def __imul__(self, other: Any) -> Any:
        return _single(self) * other

    def __itruediv__(self, other: Any) -> Any:
        return _single(self) / other

    __radd__, __rmul__, absolute = __add__, __mul__, __abs__

    # NumPy's functions call the methods of their own names.

    def conjugate(self) -> Any:
        return _Complex(self.real, -self.imag)

    conj = conjugate

    def exp(self) -> Any:
        size = np.exp(self.real)
        return _Complex(size * np.cos(self.imag), size * np.sin(self.imag))

    def log(self) -> Any:
        return _Complex(np.log(abs(self)), np.arctan2(self.imag, self.real))

    def sqrt(self) -> Any:
        large = np.sqrt((abs(self) + abs(self.real)) / 2)
        small, is_right = np.where(large == 0, 0.0, abs(self.imag) / (2 * large)), self.real >= 0
        imag = np.copysign(np.where(is_right, small, large), self.imag)
        return _Complex(np.where(is_right, large, small), imag)

    def sin(self) -> Any:
        x, y = self.real, self.imag
        return _Complex(np.sin(x) * np.cosh(y), np.cos(x) * np.sinh(y))

    def cos(self) -> Any:
        x, y = self.real, self.imag
        return _Complex(np.cos(x) * np.cosh(y), -np.sin(x) * np.sinh(y))

    def sum(self, axis: int | None = None) -> Any:
        return _Complex(np.sum(self.real, axis), np.sum(self.imag, axis))

    def mean(self, axis: int | None = None) -> Any:
        return _Complex(np.mean(self.real, axis), np.mean(self.imag, axis))


def _single(z: _Complex) -> _Complex:
    if np.ndim(z.real):
        refuse("it changes an array of complex numbers")
    return z


def _quotient(a: Any, b: Any) -> _Complex:
    """Scaled, so that no square overflows."""
    size = abs(b.real) + abs(b.imag)
    c, d = b.real / size, b.imag / size
    below = b.real * c + b.imag * d
    return _Complex((a.real * c + a.imag * d) / below, (a.imag * c - a.real * d) / below)


@stands_for("complex.from_parts")
def _from_parts(real: Any, imag: Any) -> _Complex:
    return _Complex(real, imag)


@stands_for("builtins.complex")
def _complex(real: Any = 0.0, imag: Any = None) -> _Complex:
    if imag is None:
        return _Complex(float(real.real), float(real.imag))
    return _Complex(float(real), float(imag))


@stands_for("numpy.real")
def _real(val: Any) -> Any:
    return val.real


@stands_for("numpy.imag")
def _imag(val: Any) -> Any:
    return val.imag


@stands_for("numpy.angle", "cmath.phase")
def _angle(z: Any) -> Any:
    return np.arctan2(z.imag, z.real)


@stands_for("cmath.rect")
def _rect(r: float, phi: float) -> _Complex:
    return _Complex(float(r) * math.cos(phi), float(r) * math.sin(phi))


def _register(name: str) -> None:
    def function(z: Any) -> _Complex:
        result = _complex(getattr(_complex(z), name)())
        if not math.isfinite(abs(result)) and math.isfinite(abs(z)):
            raise ValueError("math domain or range error")
        return result

    stands_for(f"cmath.{name}")(function)


for _name in ("exp", "log", "sqrt", "sin", "cos"):
    _register(_name)
