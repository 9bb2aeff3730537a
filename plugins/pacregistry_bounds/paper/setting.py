"""The paper's running example, which is sized like MNIST."""

import math
from dataclasses import dataclass
from typing import Any

from pacregistry.reports import Table

N, DELTA, TARGET, CLASSES = 60_000, 0.035, 0.015, 10
SETTING: dict[str, Any] = {"n": N, "delta": DELTA}
LOG_10 = math.log(10)


@dataclass(frozen=True)
class Exhibit:
    """A part of the report. `table` is written as `name`.csv, and shown unless there is a `figure`."""

    name: str
    heading: str
    text: str
    table: Table
    figure: Any = None


def scientific(log_value: float, digits: int = 4) -> str:
    """exp(log_value), rounded to nearest."""
    exponent = math.floor(log_value / LOG_10 + 1e-9)
    return f"{10 ** (log_value / LOG_10 - exponent):.{digits - 1}f}e{exponent}"
