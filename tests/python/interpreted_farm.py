"""Python functions on sandboxed workers that have no Python. tests/deploy runs these."""

import glob
import importlib.util
import os
import shlex
import socket
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dicemill
import numpy as np
import pytest
from dicemill.installation import PROGRAM
from scipy.integrate import solve_ivp

pytestmark = [
    pytest.mark.filterwarnings("ignore::dicemill.NotCompiledWarning"),
    pytest.mark.filterwarnings("ignore::dicemill.RunWarning"),
]
PATIENCE = 300
UNSHARE = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]


def without_python(command: list[str]) -> list[str]:
    """In a mount namespace where every interpreter is an empty file, and its folders are empty."""
    library = Path(sysconfig.get_path("stdlib"))
    folders = [sysconfig.get_path("purelib"), os.path.dirname(dicemill.__file__), str(library)]
    files = [sys.executable, *glob.glob(f"{library.parent}/libpython*.so*")]
    files += glob.glob("/usr/bin/python3*") + glob.glob("/usr/lib/*/libpython*.so*")
    steps = [["mount", "--bind", "/dev/null", file] for file in set(map(os.path.realpath, files))]
    steps += [["mount", "-t", "tmpfs", "none", folder] for folder in folders]
    return [*UNSHARE, "sh", "-ec", "; ".join(map(shlex.join, [*steps, ["exec", *command]]))]


@dataclass
class Farm:
    token: str
    workers: dict[str, subprocess.Popen[str]]
    start_worker: Callable[[str], subprocess.Popen[str]]
    folder: Path

    def cached_files(self, worker: str) -> dict[tuple[str, int], int]:
        """Their sizes. A file that was sent again would have another inode."""
        files = (self.folder / worker / "dicemill" / "sandbox-files").iterdir()
        return {(file.name, file.stat().st_ino): file.stat().st_size for file in files}

    def is_computing(self, worker: str) -> bool:
        return any((self.folder / worker / "dicemill" / "scratch").glob("*/*/computing"))


@pytest.fixture(scope="module")
def farm(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Farm]:
    if subprocess.run(without_python(["true"])).returncode != 0:
        pytest.skip("it needs a mount namespace")
    assert subprocess.run(without_python([sys.executable, "-c", ""])).returncode != 0
    folder = tmp_path_factory.mktemp("farm")
    program = os.path.realpath(PROGRAM)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"

    def token(role: str) -> str:
        command = [program, "token", role, f"--state={folder}/state"]
        return subprocess.check_output(command, text=True).strip()

    with ExitStack() as running:

        def start(name: str, command: list[str], ready: str) -> subprocess.Popen[str]:
            log = folder / f"{name}.log"
            process = subprocess.Popen(
                command,
                stdout=running.enter_context(log.open("w")),
                stderr=subprocess.STDOUT,
                env={"PATH": os.environ["PATH"], "XDG_CACHE_HOME": str(folder / name)},
                text=True,
            )
            running.callback(process.wait)
            running.callback(process.terminate)
            wait_until(lambda: ready in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            return process

        broker = [program, "broker", "--listen", address, f"--state={folder}/state"]
        start("broker", broker, "listening")
        worker = [program, "worker", "--farm", token("worker"), "--dedicated", "--device=cpu"]

        def start_worker(name: str) -> subprocess.Popen[str]:
            return start(name, without_python([*worker, "--threads=1", "--name", name]), "joined")

        workers = {name: start_worker(name) for name in ("ada", "bob")}
        sampler = [program, "sampler", "--farm", token("submit"), f"--state={folder}/jobs"]
        start("sampler", without_python(sampler), "serving")
        yield Farm(token("submit"), workers, start_worker, folder)


def wait_until(condition: Callable[[], bool]) -> None:
    end = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.01)


def decay(rate: float, rng: np.random.Generator) -> float:
    if "PYTHONHOME" in os.environ:
        # Until the test has killed a worker, no point ends.
        Path(os.environ["TMPDIR"], "computing").touch()
        wait_until(Path(os.environ["TMPDIR"], "go").exists)
    solved = solve_ivp(lambda t, y: -rate * y, (0, 1), [2 * rng.random()], rtol=1e-6)
    return float(solved.y[0, -1])


def test_solve_ivp_survives_a_kill_and_nothing_is_shipped_twice(
    farm: Farm, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.delenv("OPENBLAS_CORETYPE", raising=False)  # only the local run would have it
    job: dict[str, Any] = {"inputs": {"rate": {"uniform": [0, 1]}}, "samples": 256}

    def kill_bob() -> None:
        wait_until(lambda: farm.is_computing("ada") and farm.is_computing("bob"))
        farm.workers["bob"].kill()
        for scratch in (farm.folder / "ada" / "dicemill" / "scratch").glob("*/*/computing"):
            scratch.with_name("go").touch()

    with ThreadPoolExecutor(1) as thread:
        killed = thread.submit(kill_bob)
        remote = dicemill.run(decay, farm=farm.token, **job)
        killed.result()
    local = dicemill.run(decay, **job)
    assert not remote.compiled and (remote.mean, remote.error) == (local.mean, local.error)
    assert abs(remote.mean - (1 - np.exp(-1))) < 5 * remote.error

    def another(rate: float) -> float:
        from scipy.special import exprel

        dicemill.tally("rates", rate)
        return float(exprel(-rate))

    before = farm.cached_files("ada")
    histograms = {"rates": {"range": (0, 1), "bins": 2}}
    second = dicemill.run(another, farm=farm.token, histograms=histograms, **job)
    assert np.allclose(second.histograms["rates"].mean, 0.5, atol=0.1)
    added = farm.cached_files("ada").items() - before.items()
    assert sum(before.values()) > 50e6 and sum(size for _, size in added) < 20e3


def test_an_executor_ships_what_its_tasks_need_and_nothing_private(
    farm: Farm, monkeypatch: pytest.MonkeyPatch
) -> None:
    private = "not for the workers " + os.urandom(8).hex()
    for name, text in {
        "data/table.txt": "shipped",
        "data/other.txt": private,
        "beside/__init__.py": "import iniconfig\nname = iniconfig.__name__",
        "beside/notes.txt": private,
        "unused.py": f"name = {private!r}",
        "edited/__init__.py": "name = open(__path__[0] + '/name.txt').read()",
        "edited/name.txt": "edited",
        "edited/.env": private,
        "edited-1.dist-info/METADATA": "Name: edited",
    }.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.syspath_prepend(os.getcwd())
    monkeypatch.setenv("PRIVATE", private)
    environment = os.environ

    def names() -> Any:
        import beside  # type: ignore[import-not-found]
        import edited  # type: ignore[import-not-found]

        return beside.name, edited.name, environment.get("PRIVATE")

    def imports(name: str) -> str:
        return importlib.import_module(name).__name__

    with dicemill.Executor(farm=farm.token, files=["data/table.txt"]) as pool:
        assert pool.submit(names).result(PATIENCE) == ("iniconfig", "edited", None)
        assert pool.submit(Path("data/table.txt").read_text).result(PATIENCE) == "shipped"
        assert isinstance(pool.submit(Path("unused.py").absolute().read_text).exception(), OSError)
        assert pool.submit(importlib.util.find_spec, "pluggy").result(PATIENCE) is None
        assert pool.submit(imports, "pluggy").result(PATIENCE) == "pluggy"
        assert isinstance(pool.submit(imports, "nowhere").exception(), ModuleNotFoundError)
        assert "name 'unused' in `packages`" in str(pool.submit(imports, "unused").exception())
        assert "trust_workers" in str(pool.submit(lambda: os.getpid).exception(PATIENCE))
    small = (file for file in farm.folder.rglob("*") if file.is_file())
    small = (file for file in small if file.stat().st_size < 1e5 and "scratch" not in file.parts)
    assert not [file for file in small if private.encode() in file.read_bytes()]

    with dicemill.Executor(farm=farm.token, trust_workers=True) as pool:
        assert pool.submit(lambda: os.getpid).result(PATIENCE) is os.getpid


def test_a_named_package_finds_the_data_beside_its_code(
    farm: Farm, monkeypatch: pytest.MonkeyPatch
) -> None:
    Path("steel").mkdir()
    Path("steel/density.txt").write_text("8")
    Path("steel/__init__.py").write_text(
        "import os, pathlib\n"
        "TEXT, PATH = os.path.dirname(__file__), pathlib.Path(__file__).parent\n"
        "def mass(): return [int(open(f'{at}/density.txt').read()) for at in (TEXT, PATH)]\n"
    )
    monkeypatch.syspath_prepend(os.getcwd())
    mass = importlib.import_module("steel").mass
    job: dict[str, Any] = {"farm": farm.token, "samples": 8, "outputs": ["a", "b"]}
    with pytest.raises(OSError) as raised:
        dicemill.run(mass, **job)
    assert "name your package in `packages`" in str(raised.value.__cause__)
    result = dicemill.run(mass, packages=["steel"], **job)
    assert (result["a"].mean, result["b"].mean) == (8, 8)


def test_an_executors_tasks_outlive_their_worker(farm: Farm) -> None:
    def task(number: int) -> bytes:
        if f"{os.sep}cyd{os.sep}" in os.environ["TMPDIR"]:
            Path(os.environ["TMPDIR"], "computing").touch()
            time.sleep(PATIENCE)
        return bytes([number]) * 3_000_000

    doomed = farm.start_worker("cyd")
    farm.workers["ada"].kill()
    farm.workers["bob"].kill()
    with dicemill.Executor(farm=farm.token) as pool:
        results = pool.map(task, range(5), timeout=PATIENCE)
        wait_until(lambda: farm.is_computing("cyd"))
        doomed.kill()
        farm.workers["ada"] = farm.start_worker("ada")
        assert list(results) == [bytes([number]) * 3_000_000 for number in range(5)]


def test_submitted_functions_give_the_bits_of_local_runs(
    farm: Farm, monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> None:
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    job: dict[str, Any] = {"inputs": {"rate": {"uniform": [0, 1]}}, "samples": 256}

    def fails_at_times(rate: float) -> float:
        return {True: float(repr(rate))}[rate < 0.99]

    functions = [lambda rate: rate * rate, lambda rate: float(repr(rate))]
    ids = [dicemill.submit(function, farm=farm.token, **job) for function in functions]
    failing = dicemill.submit(fails_at_times, outputs="y", farm=farm.token, **job)
    fetched = [dicemill.fetch(each, wait=True, farm=farm.token) for each in ids]
    assert [each.compiled for each in fetched] == [True, False]
    for function, remote in zip(functions, fetched, strict=True):
        local = dicemill.run(function, **job)
        assert (remote.mean, remote.error) == (local.mean, local.error)
        assert dicemill.resume(remote.run_file, samples=512).mean == pytest.approx(local.mean, 0.05)
    with pytest.raises(KeyError):
        dicemill.fetch(failing, wait=True, farm=farm.token)

    endless = dicemill.submit(functions[0], inputs=job["inputs"], time_limit="1h", farm=farm.token)
    dicemill.cancel(endless, farm=farm.token)
    wait_until(lambda: dicemill.jobs(farm=farm.token)[-1].state == "cancelled")
    first = dicemill.jobs(mine=True, farm=farm.token)[0]
    assert first.fetched and first.estimates == {"value": (fetched[0].mean, fetched[0].error)}
