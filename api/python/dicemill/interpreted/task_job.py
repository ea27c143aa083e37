"""One job of an Executor's on the farm. Its packages and files are fixed when it opens."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

from .. import _core
from ..farms import Place, open_farm
from . import runtime
from .modules import Catalogue
from .server import RUNTIME
from .tasks import Blob, Task


@dataclass(frozen=True)
class JobSettings:
    place: Place
    name: str
    retries: int
    timeout: float
    # The user's own choice of modules and files.
    modules: set[str]
    files: list[str]
    base: Path = field(default_factory=Path.cwd)


class TaskJob:
    def __init__(self, settings: JobSettings, modules: set[str], files: list[Blob]) -> None:
        self.is_remote = bool(settings.place.token)
        self.modules = modules | settings.modules
        self.files = files
        self.folder = runtime.TemporaryFolder()
        folder = self.folder.path
        if self.is_remote:
            base, named = settings.base, settings.files
            self.modules |= runtime.write_remote(folder, Catalogue(), self.modules, base, named)
        else:
            self.path = list(sys.path)
            runtime.write_local(
                folder, settings.base, list(map(os.path.abspath, self.path)), folder
            )
        for file in {blob.file for blob in files if blob.file}:
            (folder / RUNTIME / file.name).symlink_to(file)
        self.tasks = _core.Tasks(
            open_farm(settings.place),
            runtime.command_for("tasks"),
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
        if Catalogue().can_travel(module):
            return True
        self.modules.add(module)  # so that it is not looked for again
        return False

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
