"""Shows how far a run has come: as a bar in a terminal or a notebook, and as lines in a log."""

import html
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .errors import in_python_terms
from .interpreted.server.names import with_own_names
from .shutdown import stop_if_ending

Show = Callable[[str, float | None, float], None]

BAR_WIDTH = 16


class _Silent:
    first_seconds = float("inf")

    def draw(self, text: str, share: float | None) -> None:
        pass

    def erase(self) -> None:
        pass

    def pause_after(self, seconds: float) -> float:
        return 0.25


class _Log(_Silent):
    first_seconds = 2.0

    def draw(self, text: str, share: float | None) -> None:
        print(text, file=sys.stderr, flush=True)

    def pause_after(self, seconds: float) -> float:
        return min(max(seconds / 2, 2), 300)


class _Terminal(_Silent):
    first_seconds = 0.5
    is_drawn = False

    def draw(self, text: str, share: float | None) -> None:
        if share is not None:
            text = f"{share:4.0%} [{'#' * int(share * BAR_WIDTH):{BAR_WIDTH}}] {text}"
        columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        self.is_drawn = True
        print(f"\r{text[: columns - 1]}\x1b[K", end="", file=sys.stderr, flush=True)

    def erase(self) -> None:
        if self.is_drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        self.is_drawn = False


class _Notebook(_Silent):
    first_seconds = 0.5
    handle: Any = None

    def draw(self, text: str, share: float | None) -> None:
        value = "" if share is None else f' value="{share:.3f}"'
        self._put(
            {"text/html": f"<progress{value}></progress> {html.escape(text)}", "text/plain": text}
        )

    def erase(self) -> None:
        if self.handle is not None:
            self._put({"text/html": "", "text/plain": ""})

    def _put(self, forms: dict[str, str]) -> None:
        if self.handle is None:
            self.handle = sys.modules["IPython.display"].display(forms, raw=True, display_id=True)
        else:
            self.handle.update(forms, raw=True)


def _display_for(wanted: bool | None) -> _Silent:
    # The bars of several threads would overwrite each other.
    if wanted is False or (not wanted and threading.current_thread() != threading.main_thread()):
        return _Silent()
    if "IPython.display" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
        return _Notebook()
    if sys.stderr is not None and sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        return _Terminal()
    return _Log() if wanted else _Silent()


_of_thread = threading.local()


@contextmanager
def showing_progress(wanted: bool | None) -> Iterator[Show]:
    display = _of_thread.display = _display_for(wanted)
    next_seconds = display.first_seconds

    def show(text: str, share: float | None, seconds: float) -> None:
        nonlocal next_seconds
        stop_if_ending()
        if seconds >= next_seconds:
            next_seconds = seconds + display.pause_after(seconds)
            display.draw(with_own_names(text), share)

    try:
        yield show
    finally:
        display.erase()


def say(note: str) -> None:
    """Prints one of the library's notes, such as why a job waits."""
    getattr(_of_thread, "display", _Silent()).erase()
    print(in_python_terms(note), file=sys.stderr, flush=True)
