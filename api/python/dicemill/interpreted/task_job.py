"""One job of an Executor's on the farm. Its packages and files are fixed when it opens."""

import os
import pickle
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import _core
from ..farms import Place, open_farm
from . import runtime, untrusted
from .modules import Catalogue, is_installed, places_of
from .server import RUNTIME
from .tasks import Blob, Task


@dataclass(frozen=True)
class JobSettings:
    place: Place
    name: str
    retries: int
    timeout: float
    trusts_workers: bool
    # The user's own choice of modules and files.
    modules: set[str]
    files: list[str]
    base: Path = field(default_factory=Path.cwd)


class TaskJob:
    def __init__(self, settings: JobSettings, modules: set[str], files: list[Blob]) -> None:
        self.is_remote = bool(settings.place.token)
        self.is_trusted = settings.trusts_workers or not self.is_remote
        self.catalogue = Catalogue()
        self.modules = modules | settings.modules
        self.files = files
        self.folder = runtime.TemporaryFolder()
        folder = self.folder.path
        if self.is_remote:
            self.modules |= runtime.write_remote(
                folder, self.catalogue, modules, settings.modules, settings.base, settings.files
            )
        else:
            self.path = list(sys.path)
            runtime.write_local(
                folder, settings.base, list(map(os.path.abspath, self.path)), folder
            )
        for file in {blob.file for blob in files if blob.file}:
            (folder / RUNTIME / file.name).symlink_to(file)
        self.tasks = _core.Tasks(
            open_farm(settings.place),
            runtime.command_for("trusted-tasks" if self.is_trusted else "tasks"),
            [RUNTIME],
            runtime.NEEDS,
            folder,
            settings.name,
            settings.retries,
            settings.timeout,
        )
        self.batches: dict[int, dict[int, Task]] = {}
        self.running = 0

    def lacks(self, module: str) -> bool:
        """Whether a new job would have this module, which this one may not."""
        if not self.is_remote or module in self.modules:
            return False
        if self.catalogue.can_travel(module):
            return True
        self.modules.add(module)  # so that it is not looked for again
        return False

    def may_ask_for(self, module: str) -> bool:
        """Or a worker could get any file of the user's that can be imported, by claiming a need."""
        return self.is_trusted or all(map(is_installed, places_of(module)))

    def loads(self, answer: bytes) -> Any:
        return pickle.loads(answer) if self.is_trusted else untrusted.loads(answer, self.is_users)

    def is_users(self, module: str) -> bool:
        """Whether it is source of the user's that the workers have been given."""
        return module in self.modules and self.catalogue.is_editable(module)

    def covers(self, modules: set[str], files: list[Blob]) -> bool:
        if not self.is_remote:
            return self.path == sys.path and set(files) <= set(self.files)
        return set(files) <= set(self.files) and not any(map(self.lacks, modules))

    def submit(self, tasks: list[Task], encoded: list[bytes]) -> None:
        self.batches[self.tasks.submit(encoded)] = dict(enumerate(tasks))
        self.running += len(tasks)

    def take(self, milliseconds: int, wake: int) -> list[tuple[Task, bytes, str]]:
        """Each task that has ended, with its answer or why there is none."""
        ended = []
        for batch, index, answer, failure in self.tasks.take(milliseconds, wake):
            tasks = self.batches[batch]
            ended.append((tasks.pop(index), answer, failure))
            if not tasks:
                del self.batches[batch]
        self.running -= len(ended)
        return ended

    def abandon(self) -> list[Task]:
        """Stops the tasks that are left, and returns them."""
        del self.tasks
        return [task for tasks in self.batches.values() for task in tasks.values()]
