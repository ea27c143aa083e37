"""A `concurrent.futures.Executor` on a farm."""

import concurrent.futures
import datetime
import functools
import itertools
import math
import operator
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import TracebackType
from typing import Any, ParamSpec, TypeVar

from .errors import InputError
from .farms import place_of
from .interpreted.dispatcher import Dispatcher
from .interpreted.runtime import checked_files
from .interpreted.server.tasks import call_for_each
from .interpreted.task_job import JobSettings, TaskJob
from .interpreted.tasks import Mapped, TaskMaker
from .keywords import plain

Arguments = ParamSpec("Arguments")
T = TypeVar("T")


class Executor(concurrent.futures.Executor):
    """Runs Python calls in other processes: on a farm's workers, or else on this machine.

    >>> with dicemill.Executor(farm="@submit.token") as pool:
    ...     results = list(pool.map(simulate, cases))

    Lambdas and closures work too. On a farm, this interpreter and the packages that the calls need
    travel with them. A call may run more than once, as when a worker is lost.

    Args:
        max_workers, threads: Without a farm, how many calls run at once. By default, one per core.
        farm: A submit token or "@FILE". By default DICEMILL_FARM, or else this machine.
        local: Run on this machine, whatever DICEMILL_FARM says.
        packages: More packages to ship, beyond those that are found.
        files: Files and folders to ship, from the current folder.
        name: The job's name on the farm.
        retries: How often a call whose process dies is tried again.
        timeout: For one call, in seconds or as a `timedelta`.
        trust_workers: Unpickle any result, which lets a worker's owner run code in this process.
            Otherwise a farm's results may hold only data, arrays, tables and your own classes.
    """

    def __init__(
        self,
        max_workers: int | None = None,
        *,
        farm: str | os.PathLike[str] | None = None,
        local: bool | None = None,
        threads: int | None = None,
        packages: Iterable[str] = (),
        files: Iterable[str | os.PathLike[str]] = (),
        name: str = "executor",
        retries: int = 1,
        timeout: float | datetime.timedelta | None = None,
        trust_workers: bool = False,
    ) -> None:
        if max_workers is not None and threads is not None:
            raise InputError("`max_workers` and `threads` mean the same; drop one")
        if operator.index(retries) < 0:
            raise InputError(f"`retries` must be 0 or more, not {retries}")
        seconds = math.inf if timeout is None else plain(timeout, "timeout")
        if not isinstance(seconds, int | float) or not seconds > 0:
            raise InputError(f"`timeout` must be seconds above 0, not {timeout!r}; or leave it out")
        if not isinstance(name, str):
            raise TypeError(f"`name` must be a string, not {type(name).__name__}")
        self._maker = TaskMaker()
        settings = JobSettings(
            place_of(farm, threads if max_workers is None else max_workers, local=local),
            name,
            retries,
            float(seconds),
            trust_workers,
            self._maker.packer.ships(packages),
            checked_files(files, Path.cwd()),
        )
        self._open_job = functools.partial(TaskJob, settings)
        self._dispatchers = {os.getpid(): Dispatcher(self._open_job)}

    @property
    def _dispatcher(self) -> Dispatcher:
        """A forked child has none of its parent's threads, so it needs one of its own."""
        process = os.getpid()
        if process not in self._dispatchers:
            self._dispatchers.setdefault(process, Dispatcher(self._open_job))
        return self._dispatchers[process]

    def submit(
        self, fn: Callable[Arguments, T], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> concurrent.futures.Future[T]:
        """Schedules `fn(*args, **kwargs)`, with the values that the arguments have now."""
        future: concurrent.futures.Future[T] = concurrent.futures.Future()
        try:
            task = self._maker.make(future, fn, args, kwargs)
        except Exception as not_pickled:
            self._dispatcher.check_open()
            future.set_exception(not_pickled)
        else:
            self._dispatcher.add(task)
        return future

    def map(
        self,
        fn: Callable[..., T],
        *iterables: Iterable[Any],
        timeout: float | None = None,
        chunksize: int = 1,
        **options: Any,
    ) -> Iterator[T]:
        """As the built-in `map`. Each task makes `chunksize` calls, which suits quick ones."""
        if operator.index(chunksize) < 1:
            raise ValueError("chunksize must be >= 1.")
        # `submit` unwraps this.
        mapped: Any = Mapped(fn if chunksize == 1 else functools.partial(call_for_each, fn))
        if chunksize == 1:
            return super().map(mapped, *iterables, timeout=timeout, **options)
        calls = zip(*iterables, strict=False)
        chunks = iter(lambda: list(itertools.islice(calls, chunksize)), [])
        return flattened(super().map(mapped, chunks, timeout=timeout, **options))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Takes no more calls. Ctrl-C during the wait stops those that are running."""
        thread = self._dispatcher.shut_down(cancel_futures, aborts=False)
        if wait and thread is not None and thread is not threading.current_thread():
            try:
                thread.join()
            except KeyboardInterrupt:
                self._dispatcher.shut_down(cancels=True, aborts=True)
                raise

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if isinstance(error, KeyboardInterrupt):
            self._dispatcher.shut_down(cancels=True, aborts=True)
        self.shutdown()


def flattened(chunks: Iterable[list[T]]) -> Iterator[T]:
    for chunk in chunks:
        yield from chunk
