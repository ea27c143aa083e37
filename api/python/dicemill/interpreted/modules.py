"""Where a module comes from, and which others it needs."""

import dis
import functools
import importlib.metadata
import importlib.util
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType

from ..errors import InputError

STANDARD_LIBRARY = Path(os.__file__).resolve().parent
IMPORT_NAME = dis.opmap["IMPORT_NAME"]
# In place of a name, for an import from the importer's own package.
RELATIVE = "."
# Where the files are on this machine, by their names in an archive.
Files = dict[str, str]


def top_level(name: str) -> str:
    return name.partition(".")[0]


def places_of(name: str) -> list[Path]:
    """A top-level module's file, or a package's folders. Empty if it is built in, or missing."""
    try:
        spec = importlib.util.find_spec(name)
    except (ValueError, ImportError):  # one that was made by hand has no spec
        return []
    if spec is None:
        return []
    places = spec.submodule_search_locations or [spec.origin or ""]
    return [Path(place) for place in places if os.path.isabs(place) and os.path.exists(place)]


def is_installed(place: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(place.parts)


def is_standard(place: Path) -> bool:
    return place.resolve().is_relative_to(STANDARD_LIBRARY) and not is_installed(place)


def imports_in(code: CodeType) -> Iterator[str]:
    """The top-level names that it, and the functions in it, import."""
    if IMPORT_NAME in code.co_code[::2]:
        steps = [step for step in dis.get_instructions(code) if step.opcode != dis.EXTENDED_ARG]
        for level, step in zip(steps, steps[2:], strict=False):
            if step.opcode == IMPORT_NAME:
                yield RELATIVE if level.argval else top_level(step.argval)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from imports_in(constant)


def is_private(name: str) -> bool:
    """Of a file or folder among the user's source, such as `.env` or `.venv`."""
    return name.startswith(".") or name.endswith(".token")


def files_in(place: Path, name: str, is_left_out: Callable[[str], bool] = ".git".__eq__) -> Files:
    if not place.is_dir():
        return {name: str(place)}
    found = {}
    for folder, folders, files in os.walk(place, followlinks=True):
        folders[:] = [each for each in folders if each != "__pycache__" and not is_left_out(each)]
        inside = name + folder[len(str(place)) :]
        for file in files:
            if not is_left_out(file) and os.path.isfile(path := f"{folder}/{file}"):
                found[f"{inside}/{file}".lstrip("/")] = path
    return found


def sources_in(places: Iterable[Path]) -> list[Path]:
    found = (file for place in places for file in files_in(place, "", is_private).values())
    return sorted(Path(file) for file in found if file.endswith(".py"))


def normal_name(text: str) -> str:
    """Of a distribution, from its name or from a requirement."""
    return re.sub(r"[-_.]+", "_", re.split(r"[^\w.-]", text.strip())[0]).lower()


class Distribution:
    def __init__(self, found: importlib.metadata.Distribution) -> None:
        self.found = found
        self.folder = Path(str(getattr(found, "_path", "")))
        self.name = normal_name(self.folder.stem.partition("-")[0])
        listed = (found.read_text("top_level.txt") or "").split()
        recorded = re.findall(
            r"^(\w+)(?:/|\.py,|\.[\w.-]*so,)", found.read_text("RECORD") or "", re.M
        )
        # An editable install may list nothing, and then its own name is the best guess.
        names = {name for name in (*listed, *recorded) if not name.startswith("__")}
        self.modules = names or {self.name}

    def requirements(self) -> list[str]:
        needed = self.found.requires or []
        return [normal_name(each) for each in needed if "extra" not in each.partition(";")[2]]


class Catalogue:
    """What this Python can import. It remembers its answers."""

    def __init__(self) -> None:
        self.own: dict[str, bool] = {}
        self.is_editable = functools.cache(self.lies_outside_python)

    @functools.cached_property
    def distributions(self) -> dict[str, Distribution]:
        found = [Distribution(each) for each in importlib.metadata.distributions()]
        return {each.name: each for each in reversed(found)}

    def providers(self, name: str) -> list[Distribution]:
        return [each for each in self.distributions.values() if name in each.modules]

    def can_travel(self, name: str) -> bool:
        """Whether it is a module that a worker lacks unless it is shipped."""
        if name in ("dicemill", "__main__", RELATIVE):
            return False
        return any(not is_standard(place) for place in places_of(name))

    def lies_outside_python(self, name: str) -> bool:
        """As the user's own modules and editable installs do."""
        return self.can_travel(name) and not any(map(is_installed, places_of(name)))

    def is_own(self, name: str) -> bool:
        """Whether it is Python source of the user's, such as a file beside the script."""
        if name not in self.own:
            self.own[name] = (
                self.is_editable(name)
                and all(place.is_dir() or place.suffix == ".py" for place in places_of(name))
                and not self.providers(name)
            )
        return self.own[name]

    def needs_of(self, name: str) -> Iterator[str]:
        for provider in self.providers(name):
            for required in provider.requirements():
                if required in self.distributions:
                    yield from self.distributions[required].modules
        # Code that is still being written seldom declares what it needs.
        for source in sources_in(place for place in places_of(name) if not is_installed(place)):
            with suppress(SyntaxError, ValueError):
                yield from imports_in(compile(source.read_bytes(), source, "exec"))

    def closure(self, names: Iterable[str]) -> set[str]:
        """The top-level modules that must travel so that these can be imported."""
        seen: set[str] = set()
        needed: set[str] = set()
        waiting = [top_level(name) for name in names]
        while waiting:
            name = waiting.pop()
            if name not in seen and self.can_travel(name):
                needed.add(name)
                waiting += self.needs_of(name)
            seen.add(name)
        return needed

    def named(self, packages: Iterable[str]) -> set[str]:
        """The modules of packages that a user has named, as pip or as `import` would."""
        modules = set()
        for package in [packages] if isinstance(packages, str) else packages:
            if top_level(package) in sys.builtin_module_names or places_of(top_level(package)):
                modules.add(top_level(package))
            elif normal_name(package) in self.distributions:
                modules |= self.distributions[normal_name(package)].modules
            else:
                raise InputError(
                    f"`packages` names {package!r}, which this Python does not have; install it"
                )
        return modules
