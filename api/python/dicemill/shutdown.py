"""Ends daemon threads' runs at exit. Python would kill the threads, and so abort the process."""

import atexit
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_is_ending = False
# One for each call that is under way.
_calls: set[threading.Event] = set()


def stop_if_ending() -> None:
    if _is_ending and threading.current_thread() != threading.main_thread():
        raise SystemExit


@contextmanager
def call_under_way() -> Iterator[None]:
    ended = threading.Event()
    _calls.add(ended)
    try:
        stop_if_ending()
        yield
    finally:
        _calls.discard(ended)
        ended.set()


@atexit.register
def _wait_for_calls() -> None:
    global _is_ending
    _is_ending = True
    for ended in list(_calls):
        ended.wait()


os.register_at_fork(after_in_child=_calls.clear)
