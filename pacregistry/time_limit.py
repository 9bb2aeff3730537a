"""A time limit that works in any thread, so it cannot use signals."""

import ctypes
import threading
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class _Stop(BaseException):
    """Raised inside the worker. It is no Exception, so sympy's handlers let it through."""


def within(seconds: float, work: Callable[[], T]) -> T:
    """The result of `work`, or TimeoutError. Work that overruns is stopped."""
    outcome: dict[str, Any] = {}
    finished = threading.Event()
    exiting = threading.Lock()

    def run() -> None:
        try:
            try:
                outcome["value"] = work()
            except Exception as error:
                outcome["error"] = error
            with exiting:
                finished.set()
        except _Stop:
            pass

    worker = threading.Thread(target=run, daemon=True, name="pacregistry-check")
    worker.start()
    try:
        in_time = finished.wait(min(seconds, threading.TIMEOUT_MAX))
    finally:
        with exiting:
            if not finished.is_set():
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(worker.ident or 0), ctypes.py_object(_Stop)
                )
    if not in_time:
        raise TimeoutError
    if "error" in outcome:
        raise outcome["error"]
    return outcome["value"]
