"""A run among the signals, threads and forks of the process that hosts it."""

import multiprocessing
import os
import pty
import random
import signal
import struct
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import dicemill
import pytest

ENDLESS = "dicemill.integrate('uniform(s)', method='plain', time_limit=600, threads=1)"


def mean_for(seed: int) -> float:
    return float(dicemill.integrate("uniform(s)", samples=1e4, seed=seed).mean)


def test_the_import_loads_nothing_large() -> None:
    check = "import dicemill, sys; print({'numpy', 'dicemill._core'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check]) == b"set()\n"


def test_a_terminal_gets_a_bar_and_ctrl_c_keeps_the_estimate() -> None:
    screen, terminal = pty.openpty()
    script = f"import dicemill; r = {ENDLESS}; print(r.status, abs(r.mean - 0.5) < 5 * r.error)"
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=terminal, env=environment
    ) as child:
        os.close(terminal)
        shown = b""
        while "±".encode() not in shown:
            shown += os.read(screen, 1000)
        child.send_signal(signal.SIGINT)
        assert child.communicate()[0] == b"interrupted True\n"
    assert b"% [" in shown and b"\r" in shown
    os.close(screen)


@pytest.mark.filterwarnings("ignore::dicemill.RunWarning")
def test_a_second_ctrl_c_stops_a_loop(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("dicemill.running._last_ctrl_c", -float("inf"))
    monkeypatch.setattr("dicemill.running.SECOND_CTRL_C_SECONDS", 1e6)
    monkeypatch.setattr("dicemill.progress._Silent.first_seconds", 0)
    monkeypatch.setattr("dicemill.progress._Silent.pause_after", lambda *_: 1e9)
    monkeypatch.setattr(
        "dicemill.progress._Silent.draw", lambda *_: signal.raise_signal(signal.SIGINT)
    )
    # If the interrupt left an eval of text, Python itself would end as interrupted.
    endless = eval(f"lambda: {ENDLESS}")
    assert endless().status == "interrupted"
    with pytest.raises(KeyboardInterrupt):
        endless()


def test_a_loop_over_bounds_and_tables_keeps_one_model_and_caches_no_table() -> None:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "dicemill").resolve()
    mark = random.random()

    def area(end: int) -> float:
        job: Any = {"tables": {"t": [mark, end]}, "looks": 0}
        return float(dicemill.integrate("x[0] * table(s, t, 1, 0)", (0, end), **job).mean)

    def loaded_models() -> set[Path]:
        opened = (each.resolve() for each in Path("/proc/self/fd").iterdir())
        return {each for each in opened if each.parent == cache / "data"}

    area(1)
    before, cached = loaded_models(), set(cache.glob("models/*"))
    for end in range(2, 12):
        assert area(end) == pytest.approx(end**3 / 2, rel=5e-3)
    (gone,) = before - loaded_models()
    assert len(loaded_models()) == len(before) and not gone.exists()
    for file in set(cache.glob("models/*")) - cached:
        with suppress(FileNotFoundError):  # another test's draft
            assert struct.pack("d", mark) not in file.read_bytes()


def test_other_threads_run_and_a_handlers_exception_comes_through(
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    def time_out(*_: Any) -> None:
        raise TimeoutError

    # The timer starts from inside the run, which shows no more progress after that.
    timer = threading.Timer(0.1, signal.raise_signal, [signal.SIGUSR1])
    monkeypatch.setattr("dicemill.progress._Log.first_seconds", 0)
    monkeypatch.setattr("dicemill.progress._Log.pause_after", lambda *_: 1e9)
    monkeypatch.setattr("dicemill.progress._Log.draw", lambda *_: timer.start())
    before = signal.signal(signal.SIGUSR1, time_out)
    try:
        with pytest.raises(TimeoutError):
            dicemill.integrate("uniform(s)", time_limit=600, threads=1, progress=True)
    finally:
        signal.signal(signal.SIGUSR1, before)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_forks_give_the_same_bits() -> None:
    expected = [mean_for(seed) for seed in range(4)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(mean_for, range(4))) == expected
    with multiprocessing.get_context("fork").Pool(2) as processes:
        assert processes.map(mean_for, range(4)) == expected
    assert mean_for(0) == expected[0] != expected[1]


def test_python_can_end_during_a_run() -> None:
    script = f"""
import dicemill, dicemill.progress, threading
started = threading.Event()
dicemill.progress._Silent.first_seconds = 0
dicemill.progress._Silent.draw = lambda *_: started.set()
threading.Thread(target=lambda: {ENDLESS}, daemon=True).start()
started.wait()
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (ended.returncode, ended.stderr) == (0, b"")
