"""Gives a server the packages, files and environment that its function expects."""

import fcntl
import importlib
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from zipfile import ZipFile

PLACE_FILE = "place.json"
ZIP_HEADER_BYTES = 30

is_on_farm = False


def enter(runtime: Path) -> None:
    global is_on_farm
    place = json.loads((runtime / PLACE_FILE).read_text())
    is_on_farm = "archives" in place
    if is_on_farm:
        unpacked = Path(os.environ["TMPDIR"], place["unpack_in"])
        unpack_once(sorted((runtime / place["archives"]).iterdir()), unpacked)
        importlib.invalidate_caches()
        for name in place["files"]:
            with suppress(FileExistsError):  # from before a restart
                Path(name).symlink_to(unpacked / name)
        sys.executable = str(runtime / "python")
    else:
        kept = (*place["settings"], "DICEMILL_")
        ours = {name: value for name, value in os.environ.items() if name.startswith(kept)}
        os.environ.update(submitters_environment(Path(place["environment_file"])), **ours)
        with suppress(FileNotFoundError):
            os.chdir(place["folder"])


def submitters_environment(file: Path) -> dict[str, str]:
    """A worker gives its programs next to none."""
    with suppress(FileNotFoundError):
        return dict(json.loads(file.read_text()))
    # The file has ended with its Python, so the `dicemill` command runs the job. That has started a
    # worker with its own environment, which is among our ancestors.
    process = Path("/proc/self")
    with suppress(OSError):
        while (process / "cmdline").read_bytes().split(b"\0")[1:2] != [b"private-worker"]:
            process = Path("/proc", (process / "stat").read_text().rpartition(")")[2].split()[1])
        entries = os.fsdecode((process / "environ").read_bytes()).split("\0")
        return dict(entry.split("=", 1) for entry in entries if "=" in entry[1:])
    return {}


def unpack_once(archives: list[Path], folder: Path) -> None:
    """The job's copies on one worker share the folder, and the first to come fills it."""
    folder.mkdir(exist_ok=True)
    with open(folder / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".done").exists():
            for archive in archives:
                unpack(archive, folder)
            (folder / ".done").touch()


def unpack(archive: Path, folder: Path) -> None:
    """Ours are not compressed, so the kernel can copy, several times as fast as `extractall`."""
    with open(archive, "rb") as source:
        entries = ZipFile(source).infolist()
        for parent in {os.path.dirname(entry.filename) for entry in entries}:
            os.makedirs(folder / parent, exist_ok=True)
        for entry in entries:
            start = entry.header_offset + ZIP_HEADER_BYTES + len(entry.filename.encode())
            end = start + entry.file_size
            flags = os.O_WRONLY | os.O_CREAT
            target = os.open(f"{folder}/{entry.filename}", flags, entry.external_attr >> 16)
            while start < end:
                start += os.sendfile(target, source.fileno(), start, end - start)
            os.close(target)
