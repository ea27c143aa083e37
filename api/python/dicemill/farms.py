"""Keeps farms open between calls, since an open farm keeps its latest models compiled."""

import atexit
import numbers
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from . import _core
from .errors import Error, InputError
from .installation import PROGRAM, compiler
from .shutdown import call_under_way

__version__ = _core.version
_core.set_default_clang(compiler())


@dataclass(frozen=True)
class Place:
    """Where a job runs: on the farm of a token or, with none, on this machine."""

    token: str = ""
    threads: int = 0
    device: str = ""
    cpu_level: str = ""

    def __repr__(self) -> str:
        return "Place(on a farm)" if self.token else "Place(on this machine)"  # a token is secret


def place_of(
    farm: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    device: str | None = None,
    cpu_level: str | None = None,
    local: bool | None = None,
) -> Place:
    """From the command's flags of the same names."""
    if local and farm:
        raise InputError("`farm` and `local` contradict; drop one")
    if threads is not None and not (isinstance(threads, numbers.Integral) and 1 <= threads < 2**31):
        raise InputError(f"`threads` must be 1 or more, not {threads!r}; leave it out to use all")
    for name, value in (("device", device), ("cpu_level", cpu_level), ("farm", farm)):
        if not isinstance(value, str | os.PathLike | None):
            raise TypeError(f"`{name}` must be a string, not {type(value).__name__}")
    if isinstance(farm, os.PathLike):
        farm = f"@{os.fspath(farm)}"
    token = _core.token_text("" if local else farm)
    return Place(token, int(threads or 0), device or "", cpu_level or "")


# One that is dropped closes once no call uses it.
@lru_cache(maxsize=4)
def open_farm(place: Place) -> _core.Farm:
    return _core.Farm(place.token, place.threads, place.device, place.cpu_level, Path(PROGRAM))


@contextmanager
def calling(place: Place) -> Iterator[_core.Farm]:
    """If a function that runs as Python ends the call, this raises the function's own exception."""
    try:
        with call_under_way():
            yield open_farm(place)
    except Error as error:
        from .interpreted.failures import original_error

        original = original_error(error)
        raise original from original.__cause__


os.register_at_fork(after_in_child=open_farm.cache_clear)
atexit.register(open_farm.cache_clear)
