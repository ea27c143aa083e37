"""The library takes only C identifiers. This puts them in the settings, and out of the results."""

import re
from collections.abc import Mapping
from typing import Any

from .errors import InputError
from .interpreted.server.names import MARK, c_name, name_of_key, stem_of, with_own_names

_KEYED_BY_NAME = ("inputs", "parameters", "sweep", "tables", "histograms", "derived", "statistics")
_STATISTIC = re.compile(r"(.+)\.(sd|quantile|shortfall|first_order|total)(?:\((.+)\))?", re.S)
# In a C expression: a name in backticks, or a word with a letter that C lacks.
_IN_EXPRESSION = re.compile(r"`([^`]+)`|(\w*[^\W\x00-\x7f]\w*)")
# Lines of a printed result that each have a name and then, in one column, its estimate.
_ROWS = re.compile(r"(?:^\S+  +\S.*\n)+", re.M)


def parts_of_statistic(name: str) -> tuple[str, str, str | None] | None:
    """Its output, its kind and any argument, if the name has that form."""
    parts = _STATISTIC.fullmatch(name)
    return (parts[1], parts[2], parts[3]) if parts else None


def with_c_keys(table: Mapping[Any, Any]) -> dict[str, Any]:
    return {c_name(name_of_key(key)): value for key, value in table.items()}


def with_c_names(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a function's job. What has the wrong form stays, for the library to refuse."""
    logs = _listed(settings.get("log_outputs"))
    described = [name_of_key(key) for key in _listed(settings.get("statistics"))]

    def estimate(name: str) -> str:
        if name.startswith("log_") and _is_among(name[4:], logs):
            return "log_" + c_name(name[4:])
        parts = parts_of_statistic(name)
        if parts is None or not _is_among(parts[0], described):
            return c_name(name)
        output, kind, argument = parts
        if argument is not None and kind in ("first_order", "total"):
            argument = c_name(argument)
        return f"{c_name(output)}.{kind}" + (f"({argument})" if argument else "")

    def renamed(key: str, value: Any) -> Any:
        if key in ("outputs", "log_outputs", "targets"):
            rename = estimate if key == "targets" else c_name
            if isinstance(value, list):
                return [renamed(key, each) for each in value]
            return rename(value) if isinstance(value, str) else value
        if not isinstance(value, dict):
            return value
        if key == "sampler":
            return {name: renamed(name, each) for name, each in value.items()}
        if key == "derived":
            value = {name: expression(each) for name, each in value.items()}
        if key.endswith("correlations"):
            return with_c_keys({name: renamed("inputs", row) for name, row in value.items()})
        return with_c_keys(value) if key in _KEYED_BY_NAME else value

    def expression(text: Any) -> Any:
        if not isinstance(text, str):
            return text
        return _IN_EXPRESSION.sub(lambda name: estimate(name[1] or name[2]), text)

    return {key: renamed(key, value) for key, value in settings.items()}


def _listed(names: Any) -> list[Any]:
    return [names] if isinstance(names, str) else [*names] if isinstance(names, list | dict) else []


def _is_among(name: str, arrays: list[Any]) -> bool:
    return stem_of(name) in (stem_of(str(each)) for each in arrays)


def as_named(value: Any) -> Any:
    """A result's plain data, with the user's own names."""
    if isinstance(value, str):
        return with_own_names(value)
    if isinstance(value, list):
        return [as_named(each) for each in value]
    if not isinstance(value, dict):
        return value
    named: dict[str, Any] = {}
    for key, each in value.items():
        if (name := with_own_names(key)) in named:
            raise InputError(f"two of the results are named {name!r}; rename the output")
        named[name] = as_named(each)
    return named


def table_as_named(text: str) -> str:
    """A printed result, with the user's own names, and its estimates in one column again."""

    def aligned(block: re.Match[str]) -> str:
        if MARK not in block[0]:
            return block[0]
        rows = [line.split(maxsplit=1) for line in block[0].splitlines()]
        width = max(len(with_own_names(name)) for name, _ in rows)
        return "".join(f"{with_own_names(name):{width}}  {rest}\n" for name, rest in rows)

    return with_own_names(_ROWS.sub(aligned, text))
