"""A thread that hands an Executor's tasks to the farm, and their results to the futures."""

import os
import select
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import suppress

from ..errors import Error
from .server.tasks import RESULT
from .task_job import TaskJob
from .tasks import KEPT, Blob, Task, exception_in

# The thread ends when it has been idle for this long, so that it cannot hold up the interpreter.
IDLE_SECONDS = 0.05
LONGEST_WAIT_MS = 200
# While an earlier job still has tasks, we wait for each job in turn.
SHARED_WAIT_MS = 2
SECONDS_BETWEEN_COUNTS = 1.0
# A task that has been sent counts as running, and cannot be cancelled. So the farm gets only two
# for each core, and as many as it has finished in about this time.
SECONDS_AHEAD = 0.2


def has_ended_by_ctrl_c() -> bool:
    was_interrupted = isinstance(getattr(sys, "last_value", None), KeyboardInterrupt)
    return was_interrupted and not threading.main_thread().is_alive()


def broken_by(cause: BaseException) -> BrokenExecutor:
    is_ours = isinstance(cause, Error)
    return BrokenExecutor(str(cause) if is_ours else f"the Executor's thread ended with {cause!r}")


class Dispatcher:
    def __init__(self, open_job: Callable[[set[str], list[Blob]], TaskJob]) -> None:
        self.open_job = open_job
        self.wake = os.eventfd(0, os.EFD_CLOEXEC | os.EFD_NONBLOCK)
        weakref.finalize(self, os.close, self.wake).atexit = False

        # These belong to the lock.
        self.lock = threading.Lock()
        self.waiting: deque[Task] = deque()
        self.thread: threading.Thread | None = None
        self.wants_waking = False
        self.is_shut_down = False
        self.is_aborted = False
        self.broken: BaseException | None = None

        # These belong to the thread. New tasks go to the last job.
        self.jobs: list[TaskJob] = []
        self.unsent: list[Task] = []
        self.ended: deque[tuple[Task, bytes, str]] = deque()
        self.slots = 0
        self.counted_at = 0.0
        self.recent: deque[tuple[float, int]] = deque()

    def check_open(self) -> None:
        if self.broken is not None:
            raise broken_by(self.broken) from self.broken
        if self.is_shut_down:
            raise RuntimeError("cannot schedule new futures after shutdown")

    def add(self, task: Task) -> None:
        with self.lock:
            self.check_open()
            self.waiting.append(task)
            if self.thread is None:
                self.start()
            elif self.wants_waking:
                self.wants_waking = False
                os.eventfd_write(self.wake, 1)

    def start(self) -> None:
        thread = threading.Thread(target=self.run, name="dicemill.Executor", daemon=False)
        thread.start()
        self.thread = thread

    def shut_down(self, cancels: bool, aborts: bool) -> threading.Thread | None:
        """Returns the thread, if tasks may still be running."""
        with self.lock:
            self.is_shut_down = True
            self.is_aborted |= aborts
            cancelled = [self.waiting.popleft() for _ in range(len(self.waiting) if cancels else 0)]
            thread = self.thread
            if thread is None:
                self.jobs.clear()
            os.eventfd_write(self.wake, 1)
        for task in cancelled:
            task.future.cancel()
            task.future.set_running_or_notify_cancel()
        return thread

    def run(self) -> None:
        try:
            while not self.is_aborted and not has_ended_by_ctrl_c():
                if not self.step():
                    return
            self.give_up(None)
        except BaseException as error:
            self.give_up(error)

    def step(self) -> bool:
        """False once the thread has nothing left to do."""
        self.send()
        if self.unsent or any(job.running for job in self.jobs):
            self.receive()
            return True
        if not self.waiting and not self.is_shut_down:
            sleep = select.poll()
            sleep.register(self.wake, select.POLLIN)
            sleep.poll(IDLE_SECONDS * 1000)
        with self.lock:
            if self.waiting:
                return True
            if self.is_shut_down:
                self.jobs.clear()
            self.thread = None
        return False

    def room(self) -> int:
        now = time.monotonic()
        while self.recent and self.recent[0][0] < now - SECONDS_AHEAD:
            self.recent.popleft()
        room = sum(count for _, count in self.recent) - sum(job.running for job in self.jobs)
        is_stale = now - self.counted_at > (SECONDS_BETWEEN_COUNTS if self.slots else 0.02)
        if self.jobs and is_stale and len(self.waiting) > room + 2 * self.slots:
            self.slots, self.counted_at = self.jobs[-1].tasks.slots(), now
        return room + max(2 * self.slots, 1)

    def send(self) -> None:
        room = self.room()
        with suppress(BlockingIOError):
            os.eventfd_read(self.wake)
        with self.lock:
            taken = [self.waiting.popleft() for _ in range(min(room, len(self.waiting)))]
            self.wants_waking = not self.waiting
        self.unsent += [task for task in taken if task.future.set_running_or_notify_cancel()]
        if not self.unsent:
            return
        encoded = [task.encode() for task in self.unsent]
        modules = set().union(*(task.modules for task in self.unsent))
        files = list(dict.fromkeys(blob for _, blobs in encoded for blob in blobs))
        if not self.jobs or not self.jobs[-1].covers(modules, files):
            if self.jobs:
                modules |= self.jobs[-1].modules
                files += [each for each in self.jobs[-1].files if each.times_sent > 1][:KEPT]
            self.jobs.append(self.open_job(modules, list(dict.fromkeys(files))))
        self.jobs[-1].submit(self.unsent, [data for data, _ in encoded])
        self.unsent = []

    def receive(self) -> None:
        self.jobs = [job for job in self.jobs[:-1] if job.running] + self.jobs[-1:]
        busy = [job for job in self.jobs if job.running]
        is_alone = len(busy) == 1 and (self.slots > 0 or not self.waiting)
        for job in busy:
            self.ended += job.take(LONGEST_WAIT_MS if is_alone else SHARED_WAIT_MS, self.wake)
            if self.ended:
                self.recent.append((time.monotonic(), len(self.ended)))
            # One by one, so that `give_up` finds the rest if a callback ends this thread.
            while self.ended:
                self.finish(*self.ended.popleft(), job)

    def finish(self, task: Task, answer: bytes, failure: str, job: TaskJob) -> None:
        if failure:
            return task.future.set_exception(Error.from_core(f"the task failed {failure}"))
        try:
            if answer.startswith(RESULT):
                result, error = job.loads(answer[1:]), None
            else:
                error, missing = exception_in(answer, job.loads)
                if missing and job.lacks(missing):
                    if job.may_ask_for(missing):
                        task.modules = task.modules | {missing}
                        return self.unsent.append(task)
                    error.args = (f"{error}; name {missing!r} in `packages`, so that it travels",)
                    if isinstance(error, ImportError):
                        error.msg = error.args[0]
        except BaseException as not_loaded:
            error = not_loaded
        if error is None:
            task.future.set_result(result)
        else:
            task.future.set_exception(error)

    def give_up(self, cause: BaseException | None) -> None:
        """With no cause, the user has interrupted us."""
        with self.lock:
            self.broken, self.is_shut_down = cause, True
            waiting, self.waiting = self.waiting, deque()
        running = [*self.unsent, *(task for job in self.jobs for task in job.abandon())]
        running += [task for task, _, _ in self.ended]
        self.jobs, self.unsent, self.ended = [], [], deque()
        for task in waiting:
            if cause is None:
                task.future.cancel()
            if task.future.set_running_or_notify_cancel():
                running.append(task)
        for task in running:
            error = CancelledError() if cause is None else broken_by(cause)
            error.__cause__ = cause
            task.future.set_exception(error)
