"""Small matrices."""

from typing import Any

import numpy as np

from ..operations.registry import stands_for
from .builtin_functions import missing, refuse


@stands_for("numpy.outer")
def _outer(a: Any, b: Any) -> Any:
    return np.ravel(a)[:, None] * np.ravel(b)


@stands_for("numpy.inner", "numpy.vdot")
def _inner(a: Any, b: Any) -> Any:
    if np.ndim(a) != 1 or np.ndim(b) != 1:
        refuse("inner compiles only for two vectors")
    return np.dot(a, b)


@stands_for("numpy.cross")
def _cross(a: Any, b: Any) -> Any:
    if np.shape(a) != (3,) or np.shape(b) != (3,):
        refuse("cross compiles only for two vectors of three elements")
    return np.array(
        [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
    )


@stands_for("numpy.trace", "array.trace")
def _trace(a: Any) -> Any:
    return np.sum(np.diagonal(a))


@stands_for("numpy.diag")
def _diag(v: Any) -> Any:
    if np.ndim(v) == 2:
        return np.diagonal(v)
    result = np.zeros((len(v), len(v)), np.asarray(v).dtype)
    for i in range(len(v)):
        result[i, i] = v[i]
    return result


@stands_for("numpy.fill_diagonal")
def _fill_diagonal(a: Any, val: Any) -> None:
    np.diagonal(a)[:] = val


@stands_for("numpy.linalg.norm")
def _norm(x: Any, ord: Any = None, axis: int | None = None, keepdims: bool = False) -> Any:
    x = np.asarray(x, np.float64)
    if isinstance(ord, str) and ord == "fro" and x.ndim == 2:
        ord = None
    if ord is not None and (isinstance(axis, tuple) or (axis is None and x.ndim != 1)):
        refuse("of a matrix, only the default norm compiles")
    if ord is None or ord == 2:
        return np.sqrt(np.sum(x * x, axis, keepdims=keepdims))
    if ord == np.inf:
        return np.max(abs(x), axis, keepdims=keepdims)
    if ord <= 0:
        refuse("only norms of a positive order compile")
    return np.sum(abs(x) ** ord, axis, keepdims=keepdims) ** (1 / ord)


def _square(a: Any) -> Any:
    if np.ndim(a) != 2 or len(a) != len(a[0]):
        refuse("this function compiles only for one square matrix")
    return np.array(a, np.float64)


def _eliminate(u: Any, b: Any) -> Any:
    """Makes `u` upper triangular, and does the same to the rows of `b`. Returns the swaps' sign."""
    sign, size = 1.0, len(u)
    for k in range(size):
        for i in range(k + 1, size):
            if abs(u[i, k]) > abs(u[k, k]):
                u[i], u[k] = u[k].copy(), u[i].copy()
                b[i], b[k] = b[k].copy(), b[i].copy()
                sign = -sign
        for i in range(k + 1, size):
            factor = np.where(u[k, k] == 0, 0.0, u[i, k] / u[k, k])
            u[i] -= factor * u[k]
            b[i] -= factor * b[k]
    return sign


@stands_for("numpy.linalg.det")
def _det(a: Any) -> Any:
    u = _square(a)
    return _eliminate(u, np.zeros(len(u))) * np.prod(np.diagonal(u))


@stands_for("numpy.linalg.slogdet")
def _slogdet(a: Any) -> Any:
    u = _square(a)
    sign = _eliminate(u, np.zeros(len(u)))
    return sign * np.prod(np.sign(np.diagonal(u))), np.sum(np.log(abs(np.diagonal(u))))


@stands_for("numpy.linalg.solve", "scipy.linalg.solve")
def _solve(a: Any, b: Any) -> Any:
    u, x = _square(a), np.array(b, np.float64)
    if len(x) != len(u):
        raise ValueError("the matrix and the right-hand side differ in length")
    _eliminate(u, x)
    for k in reversed(range(len(u))):
        if u[k, k] == 0:
            raise np.linalg.LinAlgError("Singular matrix")
        for j in range(k + 1, len(u)):
            x[k] -= u[k, j] * x[j]
        x[k] /= u[k, k]
    return x


@stands_for("scipy.linalg.solve_triangular")
def _solve_triangular(a: Any, b: Any, *, lower: bool = False) -> Any:
    return _solve(np.tril(a) if lower else np.triu(a), b)


@stands_for("scipy.linalg.cholesky")
def _upper_cholesky(a: Any, lower: bool = False) -> Any:
    return _cholesky(a) if lower else _cholesky(np.transpose(a)).T


@stands_for("scipy.linalg.cho_factor")
def _cho_factor(a: Any, lower: bool = False) -> Any:
    return _upper_cholesky(a, lower), lower


@stands_for("scipy.linalg.cho_solve")
def _cho_solve(factor_and_lower: Any, b: Any) -> Any:
    factor, is_lower = factor_and_lower
    lower = np.tril(factor if is_lower else factor.T)
    return _solve(lower.T, _solve(lower, b))


@stands_for("numpy.linalg.eigh")
def _eigh(a: Any) -> Any:
    return _eigvalsh(a), missing("eigenvectors do not compile, since their signs are LAPACK's own")


@stands_for("numpy.linalg.inv", "scipy.linalg.inv")
def _inv(a: Any) -> Any:
    return _solve(a, np.eye(len(a)))


@stands_for("numpy.linalg.cholesky")
def _cholesky(a: Any) -> Any:
    return lower_root(a, may_be_singular=False)


def lower_root(a: Any, may_be_singular: bool) -> Any:
    given = _square(a)
    lower = np.zeros_like(given)
    for i in range(len(given)):
        for j in range(i + 1):
            rest = given[i, j]
            for k in range(j):
                rest -= lower[i, k] * lower[j, k]
            if may_be_singular and i == j and abs(rest) <= 1e-12 * given[i, i]:
                continue
            if may_be_singular and i != j and lower[j, j] == 0:
                if rest * rest > 1e-11 * given[i, i] * given[j, j]:
                    raise np.linalg.LinAlgError("Matrix is not positive semidefinite")
                continue
            if i == j and not rest > 0:
                raise np.linalg.LinAlgError("Matrix is not positive definite")
            lower[i, j] = np.sqrt(rest) if i == j else rest / lower[j, j]
    return lower


@stands_for("numpy.linalg.matrix_power")
def _matrix_power(a: Any, n: int) -> Any:
    base = _square(a)
    if np.asarray(a).dtype != np.float64:
        refuse("matrix_power compiles only for floats")
    if n < 0:
        base, n = _inv(base), -n
    result = np.eye(len(base))
    while n > 0:
        if n & 1:
            result = result @ base
        base, n = base @ base, n >> 1
    return result


@stands_for("numpy.linalg.eigvalsh", "scipy.linalg.eigvalsh")
def _eigvalsh(a: Any) -> Any:
    """Jacobi's rotations. As NumPy does, it reads only the lower triangle."""
    s = np.tril(_square(a)) + np.tril(_square(a), -1).T
    if not np.all(np.isfinite(s)):
        raise np.linalg.LinAlgError("the matrix has an entry that is infinite or NaN")
    while np.max(abs(np.tril(s, -1))) > 1e-17 * np.max(abs(s)):
        for p in range(1, len(s)):
            for q in range(p):
                if s[p, q] != 0:
                    ratio = (s[q, q] - s[p, p]) / (2 * s[p, q])
                    tangent = np.copysign(1 / (abs(ratio) + np.hypot(1, ratio)), ratio)
                    _rotate(s, p, q, tangent)
                    _rotate(s.T, p, q, tangent)
                    s[p, q] = s[q, p] = 0
    return np.sort(np.diagonal(s))


def _rotate(rows: Any, p: int, q: int, tangent: Any) -> None:
    cosine = 1 / np.sqrt(1 + tangent * tangent)
    rows[p], rows[q] = (
        cosine * (rows[p] - tangent * rows[q]),
        cosine * (rows[q] + tangent * rows[p]),
    )
