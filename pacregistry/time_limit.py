"""A time limit on a function call.

Signals work only in the main thread, so the call runs in a worker thread, which is stopped by an asynchronous
exception.
"""

import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from pacregistry.arithmetic import balls

T = TypeVar("T")


class _Stop(BaseException):
    """Raised inside the worker. It is not an Exception, so sympy's handlers do not catch it."""


def run_with_time_limit(seconds: float, work: Callable[[], T]) -> T:
    """Return `work()`. If it takes longer than `seconds`, stop it and raise TimeoutError."""
    outcome: Future[T] = Future()
    finished = threading.Event()
    exiting = threading.Lock()

    def run() -> None:
        try:
            try:
                outcome.set_result(work())
            except _Stop:
                return
            except BaseException as error:  # An exhausted step budget raises a BaseException.
                outcome.set_exception(error)
            with exiting:
                finished.set()
        except _Stop:
            pass
        finally:
            # _Stop can arrive between any two instructions, such as just after the lock on balls is taken.
            balls.abandon_precision()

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
    return outcome.result()
