"""Turns calls into tasks, and their answers into results."""

import threading
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .failures import RemoteTraceback, rebuilt
from .modules import top_level
from .packer import Packer
from .runtime import TemporaryFolder
from .server import tasks as server
from .server.answers import SIMPLE
from .snapshot import Snapshot
from .store import hash_of

# A smaller part always travels within its task.
SMALLEST_BLOB = 16 << 10
# A file of the job reaches each worker once, but adding one restarts the job's programs. That pays
# once so many bytes of a blob have been sent.
ENOUGH_SENT = 32 << 20
LARGEST_TASK = 120 << 20
KEPT = 16


class Blob:
    """A function, arguments or an array, which several tasks may have in common."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.times_sent = 0
        self.file: Path | None = None

    def save(self) -> None:
        self.folder = TemporaryFolder()
        file = self.folder.path / "blob"
        file.write_bytes(self.data)
        self.file = file.rename(file.with_name(hash_of(file)))


@dataclass(slots=True)
class Task:
    future: Future[Any]
    # The function, the arguments, and their large arrays.
    parts: list[bytes | Blob]
    # The top-level modules that it is known to need.
    modules: set[str]

    def encode(self) -> tuple[bytes, list[Blob]]:
        """Also returns the blobs that must be files of its job."""
        pieces, files = [], []
        room = LARGEST_TASK
        for part in self.parts:
            if isinstance(part, Blob):
                is_common = part.times_sent > 1 and part.times_sent * len(part.data) > ENOUGH_SENT
                if part.file is None and (is_common or len(part.data) > room):
                    part.save()
                if part.file is not None:
                    files.append(part)
                    pieces += [server.SIZE.pack(-len(part.file.name)), part.file.name.encode()]
                    continue
                part.times_sent += 1
                part = part.data
            room -= len(part)
            pieces += [server.SIZE.pack(len(part)), part]
        return b"".join(pieces), files


@dataclass(frozen=True)
class PackedFunction:
    part: bytes | Blob
    modules: set[str]
    # How the user's modules travelled when it was packed.
    copies_own: bool


class Mapped:
    """The function of one `map`, which is pickled once for all of its calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.packed: PackedFunction | None = None


class TaskMaker:
    """Pickles a function again unless it surely has not changed. Any thread may use it."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.packer = Packer()
        self.functions: dict[int, tuple[Snapshot, PackedFunction]] = {}
        self.blobs: deque[Blob] = deque(maxlen=KEPT)

    def make(
        self,
        future: Future[Any],
        function: Callable[..., Any] | Mapped,
        args: Any,
        kwargs: Mapping[str, Any],
    ) -> Task:
        with self.lock:
            packed = self.packed(function)
            if not kwargs and SIMPLE.issuperset(map(type, args)):
                arguments = self.part_of(self.packer.pack_simple((args, kwargs)))
                return Task(future, [packed.part, arguments], packed.modules)
            others = self.packer.pack((args, kwargs), SMALLEST_BLOB)
            if packed.copies_own != self.packer.copies_own:
                # Both must travel the same way, or the worker would have a class twice.
                packed = self.packed(function)
            parts = [packed.part, *map(self.part_of, (others.data, *others.buffers))]
            return Task(future, parts, packed.modules | others.modules)

    def is_own(self, module: str) -> bool:
        return self.packer.catalogue.is_own(top_level(module))

    def packed(self, function: Callable[..., Any] | Mapped) -> PackedFunction:
        if isinstance(function, Mapped):
            if function.packed is None or function.packed.copies_own != self.packer.copies_own:
                function.packed = self.pack(function.function)
            return function.packed
        if not self.packer.copies_own:  # a snapshot does not follow imports
            return self.pack(function)
        snapshot = Snapshot(function, self.is_own)
        known = self.functions.get(id(function))
        if known is not None and known[0].matches(snapshot):
            return known[1]
        packed = self.pack(function)
        if snapshot.is_whole:
            if len(self.functions) >= KEPT:
                del self.functions[next(iter(self.functions))]
            self.functions[id(function)] = snapshot, packed
        return packed

    def pack(self, function: Callable[..., Any]) -> PackedFunction:
        packed = self.packer.pack(function)
        return PackedFunction(self.part_of(packed.data), packed.modules, self.packer.copies_own)

    def part_of(self, data: bytes) -> bytes | Blob:
        if len(data) < SMALLEST_BLOB:
            return data
        blob = next((each for each in self.blobs if each.data == data), None)
        if blob is None:
            blob = Blob(data)
        else:
            self.blobs.remove(blob)
        self.blobs.appendleft(blob)
        return blob


def exception_in(answer: bytes, loads: Callable[[bytes], Any]) -> tuple[BaseException, str | None]:
    """Also returns the module whose import has failed, if that was the cause."""
    whole, description, traceback, missing = loads(answer[1:])
    error = None
    with suppress(Exception):  # as for a type that is not allowed, or could not be pickled
        error = loads(whole)
    if not isinstance(error, BaseException) or (
        description["is_plain"] and list(error.args) != list(description["args"])
    ):
        error = rebuilt(description)
    error.__cause__ = RemoteTraceback(traceback)
    return error, missing and top_level(missing)
