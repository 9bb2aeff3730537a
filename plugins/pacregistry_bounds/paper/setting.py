"""The paper's running example, which is sized like MNIST."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypedDict

import numpy as np

from pacregistry.hints import Floats
from pacregistry.reports import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class SampleKeywords(TypedDict):
    """The keywords that every call needs."""

    n: int
    delta: float


N, DELTA, TARGET, CLASSES = 60_000, 0.035, 0.015, 10
SETTING = SampleKeywords(n=N, delta=DELTA)
CAPTION = f"n = {N}, delta = {DELTA}, target = {TARGET}"
LOG_10 = math.log(10)


@dataclass(frozen=True)
class Exhibit:
    """A part of the report. `table` is written as `name`.csv, and shown unless there is a `figure`."""

    name: str
    heading: str
    text: str
    table: Table
    figure: "Figure | None" = None


def column(table: Table, name: str) -> Floats:
    return np.array([row[name] for row in table], dtype=float)


def scientific(log_value: float, digits: int = 4) -> str:
    """exp(log_value), rounded to nearest."""
    # The allowance keeps an exact power of ten, whose logarithm may be rounded down, from printing as 10.000.
    exponent = math.floor(log_value / LOG_10 + 1e-9)
    return f"{10 ** (log_value / LOG_10 - exponent):.{digits - 1}f}e{exponent}"
