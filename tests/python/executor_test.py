"""dicemill.Executor, on this machine."""

import asyncio
import concurrent.futures as futures
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dicemill
import numpy as np
import pytest

PATIENCE = 120


@pytest.fixture(scope="module")
def pool() -> Iterator[dicemill.Executor]:
    with dicemill.Executor(2) as executor:
        yield executor


class Gate:
    """A task that waits until the test lets it go."""

    def __init__(self, name: str = "gate") -> None:
        self.path = Path(name).absolute()
        os.mkfifo(self.path)

    def __call__(self) -> str:
        with open(self.path) as gate:
            # If the farm runs this task a second time, that need not wait.
            self.path.unlink(missing_ok=True)
            self.path.touch()
            return gate.read()

    def reached(self) -> Any:
        """Waits for the task. It ends when the returned file is closed."""
        return open(self.path, "w")


@dataclass
class Case:
    size: int

    def doubled(self) -> "Case":
        return Case(2 * self.size)


def test_calls_maps_callbacks_threads_and_asyncio(pool: dicemill.Executor) -> None:
    assert isinstance(pool, futures.Executor)
    assert pool.submit(dict, [("a", 5)], fn=2).result(PATIENCE) == {"a": 5, "fn": 2}
    for chunksize in 1, 7:
        squares = pool.map(pow, range(500), [2] * 499, chunksize=chunksize, timeout=PATIENCE)
        assert list(squares) == [i * i for i in range(499)]

    called: futures.Future[Any] = futures.Future()
    first = pool.submit(abs, -1)
    first.add_done_callback(lambda done: called.set_result(pool.submit(str, done.result())))
    assert called.result(PATIENCE).result(PATIENCE) == "1"

    with futures.ThreadPoolExecutor(4) as threads:
        submitted = list(threads.map(lambda i: pool.submit(abs, -i), range(400)))
    assert sorted(each.result() for each in futures.as_completed(submitted)) == list(range(400))

    async def in_loop() -> int:
        return await asyncio.get_running_loop().run_in_executor(pool, len, "four")

    assert asyncio.run(in_loop()) == 4


def test_the_users_classes_come_back_as_they_are(pool: dicemill.Executor) -> None:
    method = Case.doubled
    assert pool.submit(Case.doubled, Case(2)).result(PATIENCE) == Case(4)
    assert Case.doubled is method


def test_failures_reach_only_their_own_futures(pool: dicemill.Executor) -> None:
    class Odd(Exception):
        def __init__(self, one: int, other: int) -> None:
            super().__init__(f"{one} and {other}")
            self.both = [one, other]

    def raises() -> None:
        raise Odd(1, 2)

    error = pool.submit(raises).exception(PATIENCE)
    assert isinstance(error, Odd) and str(error) == "1 and 2" and error.both == [1, 2]
    assert "raise Odd(1, 2)" in str(error.__cause__)
    missing = pool.submit(open, "/no/such/file").exception(PATIENCE)
    assert isinstance(missing, FileNotFoundError) and missing.filename == "/no/such/file"
    assert isinstance(pool.submit(sys.exit, 3).exception(PATIENCE), SystemExit)
    assert "pickle" in str(pool.submit(id, threading.Lock()).exception(PATIENCE))
    assert "pickle" in str(pool.submit(lambda: threading.Lock()).exception(PATIENCE))
    exits_when_loaded = type("Exits", (), {"__reduce__": lambda _: (sys.exit, (3,))})
    assert isinstance(pool.submit(exits_when_loaded).exception(PATIENCE), SystemExit)

    before, crash, after = pool.submit(abs, -1), pool.submit(os._exit, 7), pool.submit(abs, -2)
    assert "the function ended with exit status 7" in str(crash.exception(PATIENCE))
    assert (before.result(PATIENCE), after.result(PATIENCE)) == (1, 2)


@pytest.mark.parametrize("values", [[0], np.zeros(3), [0] * 999, np.zeros(99_999), deque([0])])
def test_a_task_sees_what_its_function_held_when_it_was_submitted(
    pool: dicemill.Executor, values: Any
) -> None:
    held = {"deep": [[[[values]]]]}

    def task() -> Any:
        return held["deep"][0][0][0][0][-1]

    sent = [pool.submit(task), pool.submit(task)]
    values[-1] = 7
    assert [each.result(PATIENCE) for each in (*sent, pool.submit(task))] == [0, 0, 7]


def test_a_large_array_is_each_tasks_own_also_once_it_travels_as_a_file(
    pool: dicemill.Executor,
) -> None:
    def changes(array: Any, number: int) -> Any:
        array[0] += number
        return array[0], array.sum() - array[0]

    array = np.ones(1 << 19)
    results = pool.map(changes, [array] * 16, range(16), timeout=PATIENCE)
    assert list(results) == [(1 + i, array.size - 1) for i in range(16)]
    assert np.array_equal(pool.submit(np.negative, array).result(PATIENCE), -array)


def test_waiting_tasks_can_be_cancelled_and_running_ones_finish() -> None:
    gate = Gate()
    with dicemill.Executor(1) as pool:
        running = pool.submit(gate)
        waiting = [pool.submit(Path(f"ran{i}").touch) for i in range(10)]
        with gate.reached():
            assert running.running() and not running.cancel() and waiting[5].cancel()
            with pytest.raises(futures.TimeoutError):
                next(pool.map(abs, [1], timeout=0))
            pool.shutdown(wait=False, cancel_futures=True)
            with pytest.raises(RuntimeError, match="after shutdown"):
                pool.submit(abs, 1)
    assert running.result(0) == "" and not futures.wait(waiting, 0).not_done
    assert [each.cancelled() for each in waiting[1:]] == [True] * 9
    assert {file.name for file in Path().glob("ran*")} <= {"ran0"}


def test_a_callback_that_ends_the_thread_leaves_no_future_waiting() -> None:
    gate = Gate()
    with dicemill.Executor(1) as pool:
        list(pool.map(abs, range(200)))  # so that results come many at a time
        sent = [pool.submit(gate), *(pool.submit(abs, i) for i in range(50))]
        with gate.reached():
            for each in sent:
                each.add_done_callback(lambda done: done.exception() or sys.exit())
        assert not futures.wait(sent, PATIENCE).not_done


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_use_it(pool: dicemill.Executor) -> None:
    def child() -> None:
        sys.exit(pool.submit(abs, -4).result(PATIENCE))

    assert pool.submit(abs, -1).result(PATIENCE) == 1
    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(PATIENCE)
    assert process.exitcode == 4 and pool.submit(abs, -2).result(PATIENCE) == 2


def test_the_interpreter_finishes_its_tasks_before_it_ends() -> None:
    script = "import dicemill; dicemill.Executor(1).submit(str, 5).add_done_callback(print)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=PATIENCE)
    assert (done.returncode, done.stderr) == (0, b"") and b"returned str" in done.stdout


@pytest.mark.parametrize(
    "start", ["with dicemill.Executor(1) as pool: ", "pool = dicemill.Executor(1); "]
)
def test_ctrl_c_stops_the_tasks(start: str) -> None:
    gate = Gate()
    script = f"import dicemill\n{start}pool.submit(lambda: open('gate').read()).result()"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as process:
        with gate.reached():
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=PATIENCE)[1]
        assert errors.splitlines()[-1] == b"KeyboardInterrupt"
