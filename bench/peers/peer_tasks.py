"""Dask distributed, HyperQueue and GNU parallel on the tasks of bench_floor, with two workers.

usage: peer_tasks.py dask | hyperqueue SPIN-PROGRAM | parallel SPIN-PROGRAM

These take seconds to start, so one run measures all cases, and prints them as one JSON object.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

WORKERS = 2
SPIN_SECONDS = 1e-3
MEASURED_SECONDS = 1.5
TRUE = shutil.which("true") or "true"


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def rate(seconds_for: Callable[[int], float]) -> float:
    """Tasks per second in one large batch, whose size follows from a warm-up."""
    count = max(200, int(MEASURED_SECONDS * 200 / seconds_for(200)))
    return count / seconds_for(count)


def rates(seconds_for: Callable[[bool, int], float]) -> dict[str, float]:
    """`seconds_for` is told whether the tasks spin, and how many there are."""
    return {
        "tasks_per_second": rate(lambda count: seconds_for(False, count)),
        "efficiency": rate(lambda count: seconds_for(True, count)) * SPIN_SECONDS / WORKERS,
    }


def round_trip(seconds_for_one: Callable[[], float]) -> dict[str, float]:
    end = time.perf_counter() + MEASURED_SECONDS / 2
    times = []
    while time.perf_counter() < end:
        times.append(seconds_for_one())
    return {"microseconds": statistics.median(times) * 1e6}


def noop(number: int) -> int:
    return number


def spin(number: int) -> int:
    end = time.thread_time() + SPIN_SECONDS
    while time.thread_time() < end:
        pass
    return number


def measure_dask() -> dict[str, float]:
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

        def seconds_for(spins: bool, count: int) -> float:
            start = time.perf_counter()
            answers = client.gather(client.map(spin if spins else noop, range(count), pure=False))
            seconds = time.perf_counter() - start
            if answers != list(range(count)):
                sys.exit("the answers do not match the tasks")
            return seconds

        seconds_for(False, 10)
        return round_trip(lambda: seconds_for(False, 1)) | rates(seconds_for)


def measure_hyperqueue(spin_program: str) -> dict[str, float]:
    from hyperqueue import Job  # type: ignore[import-not-found]
    from hyperqueue.cluster import LocalCluster, WorkerConfig  # type: ignore[import-not-found]

    with tempfile.TemporaryDirectory() as folder, LocalCluster(folder) as cluster:
        for _ in range(WORKERS):
            cluster.start_worker(WorkerConfig(cores=1))
        client = cluster.client()

        stamp = Path(folder, "stamp")

        def seconds_for(spins: bool, count: int) -> float:
            job = Job(default_workdir=folder)
            program = [spin_program if spins else TRUE]
            tasks = [job.program(program, stdout=None, stderr=None) for _ in range(count)]
            # wait_for_jobs looks only once a second, so a last task says when the others ended.
            job.program(["date", "+%s.%N"], stdout=str(stamp), stderr=None, deps=tasks)
            start = time.time()
            client.wait_for_jobs([client.submit(job)])  # raises if a task fails
            return float(stamp.read_text()) - start

        return rates(seconds_for)


def measure_parallel(spin_program: str) -> dict[str, float]:
    def seconds_for(spins: bool, count: int) -> float:
        # With no output to keep in order, --ungroup spares it two files for each task.
        command = ["parallel", "--plain", f"--jobs={WORKERS}", "--ungroup", "--quote"]
        command.append(spin_program if spins else TRUE)
        lines = "".join(f"{number}\n" for number in range(count))
        return seconds_of(lambda: subprocess.run(command, input=lines, text=True, check=True))

    return rates(seconds_for)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["dask"]:
            print(json.dumps(measure_dask()))
        case ["hyperqueue", program]:
            print(json.dumps(measure_hyperqueue(program)))
        case ["parallel", program]:
            print(json.dumps(measure_parallel(program)))
        case _:
            sys.exit(__doc__)
