"""Measures the sampler service: under a long queue of small jobs, and between two people."""

import json
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = str(ROOT / "build/bin/dicemill")
SLAB = str(ROOT / "examples/slab.toml")
WAITING = 1000
SMALL = ["--samples", "1e7", "--rel-error", "1e-9"]
ENDLESS = ["--time-limit", "1h", "--rel-error", "1e-9"]
SECONDS = 30


class Farm:
    """A broker and a sampler service on loopback, which end with the stack."""

    def __init__(self, stack: ExitStack) -> None:
        self.stack = stack
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.start("listening", "broker", "--listen", address, "--state", f"{self.folder}/broker")
        self.keeper = self.token("submit")
        self.service = self.start("serving", "sampler", self.keeper, f"--state={self.folder}/jobs")

    def start(self, ready: str, *words: str) -> int:
        log = Path(tempfile.mkstemp(dir=self.folder)[1])
        with log.open("w") as stream:
            process = subprocess.Popen([PROGRAM, *words], stderr=stream)
        self.stack.callback(process.wait)
        self.stack.callback(process.terminate)
        while ready not in log.read_text():
            if process.poll() is not None:
                sys.exit(log.read_text())
            time.sleep(0.01)
        return process.pid

    def token(self, *words: str) -> str:
        return "--farm=" + output_of("token", *words, f"--state={self.folder}/broker").strip()

    def add_workers(self) -> list[int]:
        flags = [self.token("worker"), "--dedicated", "--device=cpu", "--threads=1"]
        return [self.start("joined", "worker", *flags) for _ in range(2)]

    def watch(self) -> list[Any]:
        """The broker's snapshots, for SECONDS."""
        command = ["timeout", str(SECONDS), PROGRAM, "watch", "--topic=load", self.keeper]
        lines = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout.splitlines()
        return [json.loads(line) for line in lines]


def output_of(*words: str) -> str:
    return subprocess.check_output([PROGRAM, *words], text=True)


def seconds_of(*words: str) -> float:
    start = time.monotonic()
    output_of(*words)
    return time.monotonic() - start


def family_of(process: int) -> list[int]:
    tasks = Path(f"/proc/{process}/task").iterdir()
    children = [int(child) for task in tasks for child in (task / "children").read_text().split()]
    return [process, *(each for child in children for each in family_of(child))]


def cpu_seconds(processes: list[int]) -> float:
    """With all that they have started."""
    stats = [Path(f"/proc/{each}/stat").read_text() for top in processes for each in family_of(top)]
    return sum(int(ticks) for stat in stats for ticks in stat.rsplit(")")[-1].split()[11:15]) / 100


def megabytes(process: int) -> float:
    return int(Path(f"/proc/{process}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def long_queue(farm: Farm) -> None:
    # Enough that so many still wait at the end.
    for seed in range(WAITING + 300):
        output_of("submit", SLAB, *SMALL, f"--seed={seed}", farm.keeper)
    workers = farm.add_workers()
    time.sleep(5)
    before = cpu_seconds(workers)
    snapshots = farm.watch()
    computing = (cpu_seconds(workers) - before) / SECONDS / len(workers)
    states = [worker["state"] for each in snapshots for worker in each["workers"]]
    first, last = (snapshots[at]["sampler"] for at in (0, -1))
    submit = max(seconds_of("submit", SLAB, *SMALL, farm.keeper) for _ in range(20))
    jobs = max(seconds_of("jobs", farm.keeper) for _ in range(20))
    rate = (last["unfetched"] - first["unfetched"]) / SECONDS
    print(f"{last['waiting']} jobs wait, and {rate:.1f} end each second")
    print(f"  slowest of 20: submit {submit:.2f} s, jobs {jobs:.2f} s (target: 1 s)")
    print(f"  devices have work {states.count('working') / len(states):.0%} of the time (85%)")
    print(f"  and their workers get {computing:.0%} of two cores")
    print(f"  the service's peak memory: {megabytes(farm.service):.0f} MB")


def two_people(farm: Farm) -> None:
    farm.add_workers()
    for person, count in (("ada", 20), ("bob", 1)):
        for seed in range(count):
            token = farm.token("submit", "--name", person)
            output_of("submit", SLAB, *ENDLESS, f"--seed={seed}", token)
    time.sleep(5)
    snapshots = farm.watch()
    done = {"ada": 0, "bob": 0}
    for sign, snapshot in ((-1, snapshots[0]), (1, snapshots[-1])):
        for job in snapshot["jobs"]:
            done[job["person"]] += sign * job["items_done"]
    share = done["bob"] / sum(done.values())
    print(f"one job beside another person's twenty gets {share:.1%} of the samples (45 to 55%)")


if __name__ == "__main__":
    for measure in (two_people, long_queue):
        with ExitStack() as processes:
            measure(Farm(processes))
