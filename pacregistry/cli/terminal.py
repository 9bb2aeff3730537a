"""Writing results to standard output, and messages and a progress bar to standard error."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, TextIO

from pacregistry.errors import PacRegistryError

if TYPE_CHECKING:
    from rich.progress import Progress

# Seconds before the bar appears, so that a quick command never flickers.
_DELAY = 1.5
_real_outputs: list[TextIO] = []


@contextlib.contextmanager
def results_only() -> Iterator[None]:
    """Only `show` reaches standard output. Whatever a plugin prints goes to standard error."""
    _real_outputs.append(result_stream())
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        _real_outputs.pop()


def result_stream() -> TextIO:
    """Standard output, even within `results_only`."""
    return _real_outputs[-1] if _real_outputs else sys.stdout


def show(text: str) -> None:
    """Write a result to standard output."""
    _clear_progress()
    if not result_stream():
        raise PacRegistryError("Standard output is closed. Give a file with --output.")
    print(text, file=result_stream())


def abandon_output() -> None:
    """After a write has failed, keep Python from trying it again as it exits."""
    with contextlib.suppress(AttributeError, OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def say(message: str) -> None:
    """Write a message to standard error, as one line with control characters escaped."""
    line = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in message.replace("\n", " "))
    if sys.stderr:
        with contextlib.suppress(OSError):
            print(line, file=sys.stderr)


class _Bar:
    def __init__(self) -> None:
        self.display: Progress | None = None
        self.timer = threading.Timer(_DELAY, self.show)
        self.timer.daemon = True

    def show(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

        columns = "Working", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        display = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        display.add_task("", total=None)
        display.start()
        self.display = display

    def advance(self, fraction: float) -> None:
        if self.display:
            self.display.update(self.display.task_ids[0], total=1, completed=fraction)

    def close(self) -> None:
        self.timer.cancel()
        self.timer.join()
        if self.display:
            self.display.stop()


_open_bars: list[_Bar] = []


def _clear_progress() -> None:
    """Remove the bar before results go to the same terminal."""
    while _open_bars:
        _open_bars.pop().close()


@contextlib.contextmanager
def progress_bar() -> Iterator[None]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield
        return
    from pacregistry.progress import reporting_to

    _open_bars.append(bar := _Bar())
    bar.timer.start()
    try:
        with reporting_to(bar.advance):
            yield
    finally:
        _clear_progress()
