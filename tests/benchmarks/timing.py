"""How the benchmarks measure time, and how they describe a figure."""

import math
import os
import resource
import tempfile
import time
from collections.abc import Callable
from typing import NamedTuple

SECTIONS = MASSES, POSTERIORS, ENVELOPE, PROOFS, COMPARATORS, COMMANDS, SCALE, LOSSES, TAILS = (
    "B_min and Q-bar",
    "Optimal posteriors",
    "The lower envelope",
    "Proofs",
    "Comparators",
    "Commands",
    "Ten times the size",
    "Losses and votes",
    "Tails",
)
FASTER, AS_LONG, AS_MUCH = "times faster", "times as long", "times as much"

_BYTECODE = tempfile.TemporaryDirectory()
AS_INSTALLED = os.environ | {"PYTHONPYCACHEPREFIX": _BYTECODE.name, "PYTHONDONTWRITEBYTECODE": ""}
"""The environment of a timed process. Its first run stores bytecode, as an installation does."""


class Row(NamedTuple):
    section: str
    work: str
    measure: Callable[[], float]
    unit: str
    baseline: str
    limit: float = math.inf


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
