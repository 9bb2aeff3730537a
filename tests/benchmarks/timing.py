"""How the benchmarks measure time."""

import math
import os
import resource
import tempfile
import time

_BYTECODE = tempfile.TemporaryDirectory()
AS_INSTALLED = os.environ | {"PYTHONPYCACHEPREFIX": _BYTECODE.name, "PYTHONDONTWRITEBYTECODE": ""}
"""The environment of a timed process. Its first run stores bytecode, as an installation does."""


def processor_seconds():
    """Of this process and its finished children. Unlike the clock, it ignores the machine's other work."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed(work, repeats=5):
    """The best time of several runs, and the result."""
    best = math.inf
    for _ in range(repeats):
        start = processor_seconds()
        result = work()
        best = min(best, processor_seconds() - start)
    return best, result
