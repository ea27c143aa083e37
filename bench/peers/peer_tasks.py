"""Times the task farms that Python can drive. Each has two workers, and prints one JSON object.

usage: peer_tasks.py dask
       peer_tasks.py futures-dask|futures-pool|futures-local
       peer_tasks.py futures-farm DICEMILL
       peer_tasks.py hyperqueue|parallel SPIN-PROGRAM
       peer_tasks.py map-farm|map-local SPIN-PROGRAM DICEMILL

Dask runs the tasks of workload.hpp as Python functions, and `futures` gives each such task a future
of its own. The others start a program for each task.
"""

import importlib
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from array import array
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

WORKERS = 2
SPIN_SECONDS = 1e-3
NOOP_BATCH_SIZES = [1, 256, 2048, 16384]
SPIN_BATCH_SIZE = 16
TRUE = shutil.which("true") or "true"

Figures = dict[str, float]


def rate(seconds_for: Callable[[int], float], warm_up: int, seconds: float) -> float:
    """Items per second. A warm-up of that many items says how many will take about that long."""
    count = max(warm_up, int(seconds * warm_up / seconds_for(warm_up)))
    return count / seconds_for(count)


def noop(number: int) -> int:
    return number


def spin(number: int) -> int:
    end = time.thread_time() + SPIN_SECONDS
    while time.thread_time() < end:
        pass
    return number


def run_batch(task: Callable[[int], int], numbers: range) -> bytes:
    """The answers are packed, since Dask would take far longer over a list, item by item."""
    return array("q", map(task, numbers)).tobytes()


@contextmanager
def dask_client() -> Iterator[Any]:
    import dask  # type: ignore[import-not-found]
    from distributed import Client, LocalCluster  # type: ignore[import-not-found]

    # Otherwise the scheduler holds tasks back to save memory, and workers wait for short ones.
    dask.config.set({"distributed.scheduler.worker-saturation": "inf"})
    with (
        LocalCluster(
            n_workers=WORKERS, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def measure_dask() -> Figures:
    with dask_client() as client:

        def seconds_for(task: Callable[[int], int], size: int, count: int) -> float:
            batches = [range(size * i, size * (i + 1)) for i in range(count)]
            start = time.perf_counter()
            answers = client.gather(client.map(partial(run_batch, task), batches, pure=False))
            seconds = time.perf_counter() - start
            if [sum(array("q", answer)) for answer in answers] != [sum(batch) for batch in batches]:
                sys.exit("the answers do not match the tasks")
            return seconds

        seconds_for(noop, 1, 10)
        figures = {
            "microseconds": 1e6 * statistics.median(seconds_for(noop, 1, 1) for _ in range(21))
        }
        for size in NOOP_BATCH_SIZES:
            figures[f"batches_of_{size}"] = size * rate(partial(seconds_for, noop, size), 32, 0.3)
        spins = SPIN_BATCH_SIZE * rate(partial(seconds_for, spin, SPIN_BATCH_SIZE), 8, 0.7)
        return figures | {"efficiency": spins * SPIN_SECONDS / WORKERS}


def future_rates(map_all: Callable[[Callable[[int], int], range], Iterable[int]]) -> Figures:
    def seconds_for(task: Callable[[int], int], count: int) -> float:
        start = time.perf_counter()
        answers = list(map_all(task, range(count)))
        seconds = time.perf_counter() - start
        if answers != list(range(count)):
            sys.exit("the answers do not match the tasks")
        return seconds

    seconds_for(spin, 200)
    return {
        "microseconds": 1e6 * statistics.median(seconds_for(noop, 1) for _ in range(21)),
        "tasks_per_second": rate(partial(seconds_for, noop), 2000, 1.5),
        "efficiency": rate(partial(seconds_for, spin), 200, 1.5) * SPIN_SECONDS / WORKERS,
    }


def measure_dask_futures() -> Figures:
    """Its own `map` and `gather`, which send and fetch in bulk, unlike its Executor."""
    with dask_client() as client:
        return future_rates(lambda task, items: client.gather(client.map(task, items, pure=False)))


def measure_executor(executor: Executor) -> Figures:
    with executor:
        return future_rates(executor.map)


def our_executor(**options: Any) -> Executor:
    executor: Executor = importlib.import_module("dicemill").Executor(**options)
    return executor


def program_rates(seconds_for: Callable[[str, int], float], spin_program: str) -> Figures:
    """`seconds_for` runs the given program the given number of times."""
    spins = rate(partial(seconds_for, spin_program), 150, 0.8)
    return {
        "tasks_per_second": rate(partial(seconds_for, TRUE), 300, 0.8),
        "efficiency": spins * SPIN_SECONDS / WORKERS,
    }


def measure_hyperqueue(spin_program: str) -> Figures:
    from hyperqueue import Job  # type: ignore[import-not-found]
    from hyperqueue.cluster import LocalCluster, WorkerConfig  # type: ignore[import-not-found]

    with tempfile.TemporaryDirectory() as folder, LocalCluster(folder) as cluster:
        for _ in range(WORKERS):
            cluster.start_worker(WorkerConfig(cores=1))
        client = cluster.client()
        stamp = Path(folder, "stamp")

        def seconds_for(program: str, count: int) -> float:
            job = Job(default_workdir=folder)
            tasks = [job.program([program], stdout=None, stderr=None) for _ in range(count)]
            # wait_for_jobs polls only once a second, so a last task records when the others ended.
            job.program(["date", "+%s.%N"], stdout=str(stamp), stderr=None, deps=tasks)
            submitted = client.submit(job)
            # A task array is submitted in next to no time, but this package has no arrays. To
            # make up for that, the clock starts once the server has the job.
            start = time.time()
            client.wait_for_jobs([submitted])  # raises if a task fails
            return float(stamp.read_text()) - start

        return program_rates(seconds_for, spin_program)


def measure_command(command: list[str], spin_program: str) -> Figures:
    """The command runs a program for each line of its input. Its own start is timed too."""

    def seconds_for(program: str, count: int) -> float:
        lines = "".join(f"{number}\n" for number in range(count))
        start = time.perf_counter()
        subprocess.run([*command, program], input=lines, text=True, check=True)
        return time.perf_counter() - start

    return program_rates(seconds_for, spin_program)


@contextmanager
def running(command: list[str], ready: str) -> Iterator[None]:
    """Starts a command, and waits for it to print `ready`."""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            said = ""
            for line in process.stdout or []:
                said += line
                if ready in line:
                    break
            else:
                sys.exit(f"dicemill {command[1]} did not start: {said}")
            yield
        finally:
            process.kill()


@contextmanager
def running_farm(dicemill: str) -> Iterator[str]:
    """Gives its submit token."""
    with tempfile.TemporaryDirectory() as state, ExitStack() as farm:

        def token(role: str) -> str:
            command = [dicemill, "token", role, "--state", state]
            return subprocess.check_output(command, text=True).strip()

        # compare.py runs this in a network namespace of its own, where every port is free.
        broker = [dicemill, "broker", "--listen=127.0.0.1:24700", "--state", state]
        farm.enter_context(running(broker, "listening"))
        worker = [dicemill, "worker", "--farm", token("worker"), "--dedicated"]
        for number in range(WORKERS):
            flags = ["--device=cpu", "--threads=1", f"--name=worker-{number}"]
            farm.enter_context(running([*worker, *flags], "joined the farm"))
        yield token("submit")


def measure_map_on_farm(spin_program: str, dicemill: str) -> Figures:
    with running_farm(dicemill) as token:
        # The sandbox hides the build folder from the workers, so the program is shipped to them.
        name = Path(shutil.copy(spin_program, ".")).name
        command = [dicemill, "map", "--farm", token, "--file", name, "--"]
        return measure_command(command, f"./{name}")


def measure(arguments: list[str]) -> Figures:
    match arguments:
        case ["dask"]:
            return measure_dask()
        case ["futures-dask"]:
            return measure_dask_futures()
        case ["futures-pool"]:
            return measure_executor(ProcessPoolExecutor(WORKERS))
        case ["futures-local"]:
            return measure_executor(our_executor(local=True, threads=WORKERS))
        case ["futures-farm", dicemill]:
            with running_farm(dicemill) as token:
                return measure_executor(our_executor(farm=token))
        case ["hyperqueue", program]:
            return measure_hyperqueue(program)
        case ["parallel", program]:
            # With no output to keep in order, --ungroup spares it two files for each task.
            flags = ["--plain", f"--jobs={WORKERS}", "--ungroup", "--quote"]
            return measure_command(["parallel", *flags], program)
        case ["map-farm", program, dicemill]:
            return measure_map_on_farm(program, dicemill)
        case ["map-local", program, dicemill]:
            flags = ["--local", f"--threads={WORKERS}", "--"]
            return measure_command([dicemill, "map", *flags], program)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1:])))
