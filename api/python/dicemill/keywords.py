"""Turns a caller's keywords into the plain values of a job file. The library checks those."""

import datetime
import decimal
import fractions
import math
import numbers
import os
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from .distributions import input_from_scipy, is_from_scipy
from .errors import InputError
from .interpreted.server.names import c_name, stem_of

Path = str | os.PathLike[str]
Duration = float | str | datetime.timedelta


class PlaceKeywords(TypedDict, total=False):
    farm: Path | None
    local: bool
    threads: int | None
    device: Literal["cpu", "opencl"] | None
    cpu_level: str | None


class GoalKeywords(TypedDict, total=False):
    rel_error: float | None
    abs_error: float | None
    samples: float | None
    time_limit: Duration | None


class ResumeKeywords(GoalKeywords, PlaceKeywords, total=False):
    progress: bool | None


class CommonKeywords(ResumeKeywords, total=False):
    inputs: Mapping[str, Any]
    parameters: Mapping[str, Any]
    tables: Mapping[str, ArrayLike | Path]
    correlations: Mapping[Any, Any] | ArrayLike
    rank_correlations: Mapping[Any, Any] | ArrayLike
    statistics: Mapping[str, Mapping[str, Any]]
    histograms: Mapping[str, Mapping[str, Any]]
    derived: Mapping[str, str]
    sweep: Mapping[str, ArrayLike]
    channels: Mapping[str, Mapping[str, Any]]
    sampler: Mapping[str, Any]
    name: str
    dimensions: int
    outputs: str | Sequence[str]
    log_outputs: str | Sequence[str]
    timeout: Duration
    method: str
    command: Sequence[str]
    targets: str | Sequence[str]
    seed: int
    looks: float
    run_file: Path | None
    reuse: Path | None
    vectorized: bool
    packages: Sequence[str]
    files: Sequence[Path]
    retries: int


class RunKeywords(CommonKeywords, total=False):
    bounds: ArrayLike


def check_known(function: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            advice = _core.suggestion(name, sorted(known))
            if advice.startswith("choose"):
                advice = f"help(dicemill.{function}) lists those that it takes"
                if "parameters" in known:
                    advice += ", and a function's own arguments go in `parameters`"
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}; {advice}")


def check_types(keywords: Mapping[str, Any]) -> None:
    """Of those that the library does not read as part of the job."""
    for name, value in keywords.items():
        if name in ("run_file", "reuse") and not isinstance(value, str | os.PathLike | None):
            raise TypeError(f"`{name}` must be a file's path, not {value!r}")
        if name in ("vectorized", "progress", "local") and isinstance(value, str):
            raise TypeError(f"`{name}` must be True or False, not {value!r}")


def plain(value: object, name: str = "") -> Any:
    """In dicts, lists, strings and numbers. A key whose value is None is left out."""
    if isinstance(value, np.timedelta64):
        value = value / np.timedelta64(1, "s")
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str.__str__(value)  # also of an enum
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real | decimal.Decimal):
        return float(value)
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        prefix = f"{name}." if name else ""
        return {
            key: plain(item, f"{prefix}{key}") for key, item in value.items() if item is not None
        }
    # A set has no order, and the order decides which random numbers go where.
    if isinstance(value, Iterable) and not isinstance(value, Set | bytes):
        return [plain(item, f"{name}[{i}]") for i, item in enumerate(value)]
    raise TypeError(
        f"{name} cannot be of the type {type(value).__name__}; give a number, a string, a list or "
        "a dict"
    )


def table_of_input(name: str) -> str:
    return f"quantiles_of_{name}"


def _input(name: str, value: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    """Adds any table that the input needs to `arrays`."""
    if is_from_scipy(value):
        value = {"scipy": value}
    if isinstance(value, Mapping) and not isinstance(value.get("empirical", ""), str | Mapping):
        table = table_of_input(name)
        arrays[table] = _table(f"inputs.{name}.empirical", value["empirical"])
        return {**value, "empirical": c_name(table)}
    if not isinstance(value, Mapping) or not is_from_scipy(value.get("scipy")):
        return value
    stated = input_from_scipy(name, value["scipy"])
    if "quantile" in stated:
        if "truncate" in value:
            raise InputError(f"inputs.{name} cannot take `truncate`; use scipy.stats.truncate")
        table = table_of_input(name)
        arrays[table] = stated["quantile"]
        stated = {"quantile": {"table": c_name(table), "smooth": True}}
    if "shift" in value or ("truncate" in value and "truncate" in stated):
        raise InputError(f"inputs.{name} is shifted or truncated twice; leave that to SciPy")
    return stated | {key: item for key, item in value.items() if key != "scipy"}


def _pairs_in_matrix(key: str, given: Any, inputs: Iterable[str]) -> dict[Any, float]:
    """A data frame names its inputs. An array has them all, in their order."""
    try:
        names, matrix = list(getattr(given, "columns", inputs)), np.asarray(given, float)
    except (TypeError, ValueError):
        raise InputError(f'{key} must be a matrix, or a dict like {{("a", "b"): 0.3}}') from None
    rows = list(given.index) if hasattr(given, "columns") else names
    if matrix.shape != (len(names),) * 2 or rows != names:
        raise InputError(f"{key} must have a row and a column for each of {names}, in that order")
    if not np.allclose(matrix, matrix.T) or not np.allclose(matrix.diagonal(), 1):
        raise InputError(f"{key} must be symmetric, with ones on its diagonal; is it a covariance?")
    pairs = zip(*np.triu(matrix, 1).nonzero(), strict=True)
    return {(names[i], names[j]): matrix[i, j] for i, j in pairs}


def _nested_pairs(correlations: Mapping[Any, Any], inputs: Any) -> dict[str, Any]:
    """A pair may also be written as ("a", "b"), or as "a.b" like in a job file."""
    nested: dict[str, Any] = {}
    for key, value in correlations.items():
        pair = key
        if isinstance(key, str):
            is_input = isinstance(inputs, Mapping) and stem_of(key) in inputs
            pair = [key] if is_input else key.split(".")
        if isinstance(pair, Sequence) and len(pair) == 2:
            key, value = pair[0], {pair[1]: value}
        nested[key] = {**nested.get(key, {}), **value} if isinstance(value, Mapping) else value
    return nested


def _table(name: str, value: ArrayLike) -> NDArray[Any]:
    try:
        array = np.array(value, order="C")
    except ValueError:
        raise InputError(f"{name} has rows of different lengths; fill the shorter ones") from None
    if array.dtype.kind not in "biuf" or np.ma.is_masked(value):
        raise InputError(f"{name} must hold only real numbers; convert or fill the others")
    if not 1 <= array.ndim <= 3 or array.size == 0:
        raise InputError(f"{name} has the shape {array.shape}; give it 1 to 3 axes, none empty")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity; drop or replace those cells")
    # The library takes neither long doubles nor another byte order, such as a FITS file's.
    array = array.astype(float if array.itemsize > 8 else array.dtype.newbyteorder("="), copy=False)
    array.flags.writeable = False
    return array


def job_settings(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """What the library reads as a job, and the tables that are no files."""
    settings = dict(keywords)
    arrays: dict[str, NDArray[Any]] = {}
    for key, given in keywords.items():
        if key.endswith("correlations") and not isinstance(given, Mapping | None):
            given = _pairs_in_matrix(key, given, keywords.get("inputs") or ())
        if key == "parameters" and hasattr(given, "items"):  # such as a row of a data frame
            given = dict(given.items())
        if not isinstance(given, Mapping):
            continue
        if key == "inputs":
            settings[key] = {name: _input(name, value, arrays) for name, value in given.items()}
        elif key in ("correlations", "rank_correlations"):
            settings[key] = _nested_pairs(given, keywords.get("inputs"))
        elif key in ("parameters", "sweep"):
            settings[key] = {name: _as_numbers(name, key, value) for name, value in given.items()}
        elif key == "tables":
            files = {
                name: value for name, value in given.items() if isinstance(value, str | os.PathLike)
            }
            arrays |= {
                name: _table(f"tables.{name}", value)
                for name, value in given.items()
                if name not in files
            }
            settings[key] = files
    return plain(settings), arrays


def _is_finite_number(value: Any) -> bool:
    """Not of a subclass, such as an enum, which would lose its meaning in a double."""
    if isinstance(value, np.generic) or type(value) is np.ndarray:
        return value.ndim == 0 and value.dtype.kind in "biuf" and _fits_a_double(value.item())
    kinds = (bool, int, float, decimal.Decimal, fractions.Fraction)
    return type(value) in kinds and _fits_a_double(value)


def _fits_a_double(number: Any) -> bool:
    return abs(number) <= 2**53 if isinstance(number, int) else math.isfinite(number)


def without_constants(keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Takes out the parameters that only a function can get, and returns those too."""
    given: Any = keywords.get("parameters")
    if not hasattr(given, "items"):
        return dict(keywords), {}
    kept = {name: value for name, value in given.items() if _is_finite_number(value)}
    swept = sweep if isinstance(sweep := keywords.get("sweep"), Mapping) else {}
    constants = {name: value for name, value in given.items() if name not in {*kept, *swept}}
    return {**keywords, "parameters": kept}, constants


def _as_numbers(name: str, table: str, given: object) -> Any:
    value = plain(given, f"{table}.{name}")
    if isinstance(value, list):
        if table == "parameters":
            raise InputError(
                f"parameters.{name} must be one number; give an array in `tables` for the model to "
                "look up, or in `sweep` to run each value"
            )
        return [int(item) if isinstance(item, bool) else item for item in value]
    return int(value) if isinstance(value, bool) else value


def boolean_parameters(keywords: Mapping[str, Any]) -> set[str]:
    """The library has them as numbers, and a function gets them as they were given."""
    tables = (keywords.get(key) for key in ("parameters", "sweep"))
    given = {name: value for table in tables if table is not None for name, value in table.items()}
    return {name for name, value in given.items() if np.asarray(value).dtype == bool}
