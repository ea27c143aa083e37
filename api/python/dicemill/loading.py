"""Loads the function that a job file names."""

import importlib
import linecache
import sys
import traceback
import types
from pathlib import Path

from . import _core
from .errors import InputError
from .signature import Function

# What the last job's file has added to sys.path and to sys.modules. The next job may lie in another
# folder, whose modules have the same names.
_folders: list[str] = []
_modules: list[str] = []


def _forget_last_job() -> None:
    while _folders:
        if (folder := _folders.pop()) in sys.path:
            sys.path.remove(folder)
    while _modules:
        sys.modules.pop(_modules.pop(), None)
    importlib.invalidate_caches()


def _lies_in(module: str, folder: Path) -> bool:
    """A virtual environment may lie there too, so this asks for the module's very place."""
    top = folder / module.partition(".")[0]
    return top.with_suffix(".py").is_file() or (top / "__init__.py").is_file()


def load_function(stated: _core.JobFunction) -> Function:
    """Runs the file afresh, so that an edit counts. It can import the modules beside it."""
    file = stated.file.absolute()
    _forget_last_job()
    _folders.append(str(file.parent))
    sys.path.insert(0, str(file.parent))
    before = set(sys.modules)
    # No module has this name, so the function travels by value and hides none of the user's.
    module = types.ModuleType("__dicemill_job__")
    module.__file__ = str(file)
    linecache.checkcache(str(file))
    sys.modules[module.__name__] = module  # for its dataclasses
    try:
        exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        frames = error.__traceback__ and error.__traceback__.tb_next
        details = "".join(traceback.format_exception(type(error), error, frames)).rstrip()
        raise InputError(
            f"{stated.place} names {stated.file}, which fails as it loads:\n{details}"
        ) from None
    finally:
        sys.modules.pop(module.__name__, None)
        _modules.extend(name for name in sys.modules.keys() - before if _lies_in(name, file.parent))

    function: Function | None = getattr(module, stated.name, None)
    if not callable(function):
        known = [name for name, each in vars(module).items() if callable(each) and name[0] != "_"]
        advice = _core.suggestion(stated.name, known) if known else "define it there"
        raise InputError(f"{stated.place}: {stated.file} has no function {stated.name!r}; {advice}")
    return function
