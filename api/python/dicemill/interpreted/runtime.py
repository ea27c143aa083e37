"""Writes a job's runtime folder, whose `python` starts this interpreter wherever the job runs."""

import hashlib
import json
import os
import platform
import shlex
import shutil
import sys
import weakref
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from .. import _core
from ..errors import InputError
from . import archives
from .modules import Catalogue, Files, files_in
from .server import RUNTIME
from .server.place import PLACE_FILE
from .store import Store

HERE = Path(__file__).parent
# A copy runs on each core, so none may start threads of its own. One hash seed gives sets the same
# order in every copy.
SETTINGS = {
    "PYTHONHASHSEED": "0",
    **{
        f"{library}_NUM_THREADS": "1"
        for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR", "NUMBA", "RAYON")
    },
    "POLARS_MAX_THREADS": "1",
}
# What a worker must have to run this machine's binaries.
NEEDS = ["cpu", "x86-64-v2" if platform.machine() == "x86_64" else platform.machine()]


def command_for(mode: str) -> list[str]:
    return [f"./{RUNTIME}/python", "-m", "dicemill.interpreted.server", mode]


class TemporaryFolder:
    """It lasts as long as this object. If the process is killed, the next one removes it."""

    def __init__(self) -> None:
        folder = _core.TemporaryFolder()
        self.path = folder.path
        weakref.finalize(self, folder.remove)  # Python need not free every object when it ends


def checked_files(files: Iterable[str | os.PathLike[str]], base: Path) -> list[str]:
    """Their names within `base`."""
    if isinstance(files, str | os.PathLike):
        files = [files]
    names = [os.path.relpath(base / file, base) for file in files]
    for name in names:
        if Path(name).parts[:1] in (("..",), ()):
            raise InputError(
                f"cannot ship {name}: it does not lie inside {base}; copy or link it there, and "
                "name that"
            )
        if not (base / name).exists():
            raise InputError(f"cannot ship {name}: there is no such file in {base}")
    return names


def start_afresh(folder: Path, script: list[str], place: dict[str, object]) -> Path:
    runtime = folder / RUNTIME
    shutil.rmtree(runtime, ignore_errors=True)
    runtime.mkdir()
    settings = " ".join(f"{name}={value}" for name, value in SETTINGS.items())
    lines = "\n".join(["#!/bin/sh", f"export {settings}", *script, ""])
    (runtime / "python").write_bytes(os.fsencode(lines))
    (runtime / "python").chmod(0o755)
    (runtime / PLACE_FILE).write_text(json.dumps(place))
    return runtime


def write_local(folder: Path, base: Path, path: Sequence[str], private: Path) -> None:
    """The function runs in `base` with our environment, which may hold secrets.

    So that stays in `private`, out of the caches that a job's files pass through.
    """
    (private / "environment.json").write_text(json.dumps(dict(os.environ)))
    search = os.pathsep.join(dict.fromkeys([*path, str(HERE.parents[1])]))
    script = [f'PYTHONPATH={shlex.quote(search)} exec {shlex.quote(sys.executable)} "$@"']
    place: dict[str, object] = {
        "folder": str(base),
        "settings": [*SETTINGS, "PYTHONPATH"],
        "environment_file": str(private / "environment.json"),
    }
    start_afresh(folder, script, place)


def server_files() -> Files:
    """Dicemill as a worker has it: the server, and `tally`."""
    files = files_in(HERE / "server", "dicemill/interpreted/server")
    files["dicemill/__init__.py"] = str(HERE / "on_worker.py")
    files["dicemill/interpreted/__init__.py"] = str(HERE / "__init__.py")
    return files


def write_remote(
    folder: Path,
    catalogue: Catalogue,
    modules: Collection[str],
    named: Collection[str],
    base: Path,
    files: list[str],
) -> set[str]:
    """All but two small files are links into the cache. Returns the modules that travel.

    The user has asked for the `named` ones.
    """
    store = Store()
    interpreter = Path(sys.executable).resolve()
    extensions = archives.standard_extensions()
    libraries = archives.libraries_of(store, [str(each) for each in (interpreter, *extensions)])
    links = {
        "bin/python": store.copy_of(interpreter),
        "standard.zip": archives.importable_archive_of(store, archives.standard_library()),
        "dicemill.zip": archives.importable_archive_of(store, server_files()),
        **{f"extensions/{file.name}": store.copy_of(file) for file in extensions},
    }
    shipped = catalogue.closure([*modules, *named, "cloudpickle"])
    for name in sorted(shipped):
        # A folder beside the script may hold anything, so only its code travels unasked.
        with_data = name in named or not catalogue.is_own(name)
        package = archives.package(name, catalogue.providers(name), with_data)
        links[f"archives/{name}.zip"] = archives.archive_of(store, package, f"the package {name}")
        binaries = sorted(filter(archives.is_library, package.values()))
        libraries = archives.libraries_of(store, binaries) | libraries
    for number, name in enumerate(files):
        data = files_in(base / name, name)
        links[f"archives/{number}.zip"] = archives.archive_of(store, data, name)

    # The C library travels with its own loader, so that the worker's may be older.
    (loader,) = (libraries.pop(name) for name in list(libraries) if name.startswith("ld-linux"))
    links |= {f"lib/{name}": store.copy_of(library) for name, library in libraries.items()}

    contents = sorted(file.name for name, file in links.items() if name.startswith("archives/"))
    unpack_in = "python-" + hashlib.blake2b("".join(contents).encode(), digest_size=8).hexdigest()
    script = [
        'here=$(cd "${0%/*}" && pwd)',
        'export PYTHONHOME="$here" PYTHONNOUSERSITE=1 PYTHONUTF8=1 PYTHONCOERCECLOCALE=0',
        'export PYTHONPATH="$here/standard.zip:$here/extensions:$here/dicemill.zip"',
        f'PYTHONPATH="$PYTHONPATH:$TMPDIR/{unpack_in}"',
        'exec "$here/loader" --library-path "$here/lib" "$here/bin/python" "$@"',
    ]
    tops = sorted({Path(name).parts[0] for name in files})
    place: dict[str, object] = {"archives": "archives", "unpack_in": unpack_in, "files": tops}
    runtime = start_afresh(folder, script, place)
    shutil.copy(loader, runtime / "loader")
    for name, file in links.items():
        (runtime / name).parent.mkdir(exist_ok=True)
        (runtime / name).symlink_to(file)
    return shipped
