"""Packs this Python's library and packages into archives, and finds the C libraries they need."""

import importlib.util
import json
import marshal
import os
import re
import struct
import subprocess
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from ..errors import InputError
from .modules import (
    STANDARD_LIBRARY,
    Distribution,
    Files,
    files_in,
    is_installed,
    is_private,
    is_standard,
    places_of,
)
from .store import Store, stamps

# Bytecode with this header is used whatever the time of its source.
UNCHECKED_BYTECODE = importlib.util.MAGIC_NUMBER + struct.pack("<I8x", 1)
LEFT_OUT_OF_STANDARD_LIBRARY = {
    *("site-packages", "dist-packages", "lib-dynload", "test", "tests", "sitecustomize.py"),
    *("idlelib", "tkinter", "turtledemo", "ensurepip", "lib2to3", "pydoc_data", "venv"),
}
# An archive's entries have no 64-bit fields, which keeps unpacking simple.
LARGEST_ARCHIVE = (1 << 31) - (1 << 26)


def bytecode_of(source: str) -> bytes | None:
    """Without it, each job would compile every module that it imports."""
    status = os.stat(source)
    stamp = struct.pack("<4xII", int(status.st_mtime) % 2**32, status.st_size % 2**32)
    # The stamp counts whole seconds, so it can miss a quick edit.
    is_settled = is_installed(Path(source)) or is_standard(Path(source))
    with suppress(OSError):
        cached = Path(importlib.util.cache_from_source(source, optimization="")).read_bytes()
        if is_settled and cached.startswith(importlib.util.MAGIC_NUMBER + stamp):
            return UNCHECKED_BYTECODE + cached[len(UNCHECKED_BYTECODE) :]
    with suppress(SyntaxError, ValueError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        code = compile(Path(source).read_bytes(), source, "exec", dont_inherit=True, optimize=0)
        return UNCHECKED_BYTECODE + marshal.dumps(code)
    return None


def write_archive(archive: Path, entries: Iterable[tuple[str, bytes, bool]]) -> None:
    """Each entry is a name, its bytes, and whether it is a program."""
    with ZipFile(archive, "w") as zipped:
        for name, data, is_program in entries:
            entry = ZipInfo(name)
            entry.external_attr = (0o755 if is_program else 0o644) << 16
            zipped.writestr(entry, data)


def entries_of(files: Files) -> Iterator[tuple[str, bytes, bool]]:
    for name, path in sorted(files.items()):
        yield name, Path(path).read_bytes(), os.access(path, os.X_OK)
        if name.endswith(".py") and (bytecode := bytecode_of(path)):
            folder, _, stem = name[:-3].rpartition("/")
            cached = f"{folder}/__pycache__/{stem}.{sys.implementation.cache_tag}.pyc"
            yield cached.lstrip("/"), bytecode, False


def archive_of(store: Store, files: Files, what: str) -> Path:
    """To be unpacked on the worker."""
    found = stamps(sorted(files.values()))
    if sum(size for _, size, _, _ in found) > LARGEST_ARCHIVE:
        raise InputError(f"{what} is too large to ship, at over {LARGEST_ARCHIVE >> 20} MiB")
    key = "archive", sys.version, sorted(files), found
    return store.get(key, lambda archive: write_archive(archive, entries_of(files)))


def importable_archive_of(store: Store, files: Files) -> Path:
    """Only bytecode, which Python imports from the archive itself."""
    sources = {name: path for name, path in sorted(files.items()) if name.endswith(".py")}
    compiled = ((name + "c", bytecode_of(path)) for name, path in sources.items())
    entries = ((name, bytecode, False) for name, bytecode in compiled if bytecode)
    key = "importable", sys.version, list(sources), stamps(sources.values())
    return store.get(key, lambda archive: write_archive(archive, entries))


def standard_library() -> Files:
    return files_in(STANDARD_LIBRARY, "", LEFT_OUT_OF_STANDARD_LIBRARY.__contains__)


def standard_extensions() -> list[Path]:
    folders = [Path(each) for each in sys.path if each.endswith("lib-dynload")]
    unwanted = re.compile(r"_tkinter|_?xx|_(ctypes_)?test")
    found = (file for folder in folders[:1] for file in sorted(folder.glob("*.so")))
    return [file for file in found if not unwanted.match(file.name)]


def package(name: str, providers: Iterable[Distribution], with_data: bool) -> Files:
    """With the records by which it finds its own version and its plug-ins."""
    files: Files = {}
    for place in reversed(places_of(name)):
        inside = name if place.is_dir() else place.name
        if is_installed(place):
            found = {key: path for key, path in files_in(place, inside).items() if not is_test(key)}
        else:
            found = files_in(place, inside, is_private)
        files |= {key: path for key, path in found.items() if with_data or is_code(path)}
    for provider in providers:
        for record in "METADATA", "PKG-INFO", "entry_points.txt", "top_level.txt":
            if (provider.folder / record).is_file():
                files[f"{provider.folder.name}/{record}"] = str(provider.folder / record)
    return files


def is_library(path: str) -> bool:
    return path.endswith(".so") or ".so." in path.rpartition("/")[2]


def is_test(name: str) -> bool:
    """Or a test's data. A package may import the other code in its `tests`, as NumPy 2.2 does."""
    return "/tests/" in name and ("/test_" in name or not is_code(name))


def is_code(path: str) -> bool:
    return path.endswith(".py") or is_library(path)


def libraries_of(store: Store, binaries: list[str]) -> dict[str, Path]:
    """Those that the system's loader finds for these programs and libraries, by their names."""
    if not binaries:
        return {}

    def list_them(file: Path) -> None:
        # It fails if one of them is no library, and lists the others all the same.
        listing = subprocess.run(["ldd", *binaries], capture_output=True, text=True).stdout
        found = re.findall(r"^\t(?:(\S+) => )?(/.+) \(0x\w+\)$", listing, re.M)
        file.write_text(json.dumps({Path(name or path).name: path for name, path in found[::-1]}))

    system = stamps(filter(os.path.exists, ["/etc/ld.so.cache"]))
    key = "libraries", stamps(binaries), system, os.environ.get("LD_LIBRARY_PATH")
    listed = json.loads(store.get(key, list_them).read_text())
    among = set(binaries)
    return {
        name: Path(path)
        for name, path in listed.items()
        if os.path.normpath(path) not in among and os.path.exists(path)
    }
