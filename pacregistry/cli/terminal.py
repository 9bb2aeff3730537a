"""Standard error: messages, and a progress bar for work that turns out to be slow."""

import contextlib
import sys
import threading
from collections.abc import Iterator
from typing import Any

_DELAY = 1.5


def say(message: str) -> None:
    """One line, with no character that a terminal would act on."""
    line = "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in message.replace("\n", " "))
    print(line, file=sys.stderr)


class _Bar:
    def __init__(self) -> None:
        self.display: Any = None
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


def clear_progress() -> None:
    """Take the bar down, before results go to the same terminal."""
    while _open_bars:
        _open_bars.pop().close()


@contextlib.contextmanager
def progress_bar() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from pacregistry.numerics.progress import listener

    _open_bars.append(bar := _Bar())
    token = listener.set(bar.advance)
    bar.timer.start()
    try:
        yield
    finally:
        clear_progress()
        listener.reset(token)
