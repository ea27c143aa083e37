"""The submitter's cache of files to ship. Each is named by its hash, so none is hashed twice."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

# Raise it when the same sources give another file than before.
VERSION = 1
UNUSED_SECONDS = 14 * 24 * 3600


def own_folder(variable: str, default: str, name: str) -> Path:
    """A folder of Dicemill's under an XDG base folder. Only its user can read it."""
    root = Path(os.environ.get(variable) or Path.home() / default, "dicemill").absolute()
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    (root / name).mkdir(parents=True, exist_ok=True)
    return root / name


def hash_of(file: Path) -> str:
    """As `content_hash` in common/base/hash.hpp."""
    hasher = hashlib.blake2b(digest_size=32)
    with open(file, "rb") as source:
        while piece := source.read(1 << 20):
            hasher.update(piece)
    return hasher.hexdigest()


def stamps(files: Iterable[str | Path]) -> list[tuple[str, int, int, int]]:
    """These change whenever one of the files does."""
    found = ((str(file), os.stat(file)) for file in files)
    return [(name, each.st_size, each.st_mtime_ns, each.st_mode) for name, each in found]


class Store:
    def __init__(self) -> None:
        self.folder = own_folder("XDG_CACHE_HOME", ".cache", "python")
        self.is_trimmed = False

    def get(self, key: object, write: Callable[[Path], object]) -> Path:
        """The file that `write` has made for this key, now or at any earlier time."""
        digest = hashlib.blake2b(ascii((VERSION, key)).encode(), digest_size=16).hexdigest()
        link = self.folder / f"{digest}.link"
        with suppress(FileNotFoundError):
            os.utime(link)  # which marks its file as used
            return self.folder / os.readlink(link)
        self.trim()
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            file = Path(scratch, "file")
            write(file)
            stored = self.folder / hash_of(file)
            with open(file, "rb") as written:  # its name must be true after a power cut too
                os.fsync(written.fileno())
            file.replace(stored)
            file.symlink_to(stored.name)
            file.replace(link)
        return stored

    def copy_of(self, file: Path) -> Path:
        return self.get(stamps([file.resolve()]), lambda copy: shutil.copyfile(file, copy))

    def trim(self) -> None:
        if self.is_trimmed:
            return
        self.is_trimmed = True
        for entry in self.folder.iterdir():
            with suppress(FileNotFoundError):  # another process may be trimming too
                if entry.exists() and time.time() - entry.stat().st_mtime < UNUSED_SECONDS:
                    continue
                if entry.is_dir():
                    shutil.rmtree(entry)
                else:
                    entry.unlink()
