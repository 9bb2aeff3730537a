"""One section of the report, and the helpers that sections share for their tables and numbers."""

import math
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from pacregistry.hints import Floats
from pacregistry.reports import Table

LOG_10 = math.log(10)
R_LABEL = "empirical risk r"


@dataclass(frozen=True)
class Exhibit:
    """`table` is written to `name`.csv. The page shows the `figure` if there is one, and else the table."""

    name: str
    heading: str
    text: str
    table: Table
    figure: Figure | None = None


def column(table: Table, name: str) -> Floats:
    return np.array([row[name] for row in table], dtype=float)


def scientific(log_value: float) -> str:
    """exp(log_value) in scientific notation, rounded to the nearest four significant digits."""
    # The 1e-9 keeps an exact power of ten, whose logarithm may be rounded down, from printing as 10.000.
    exponent = math.floor(log_value / LOG_10 + 1e-9)
    return f"{10 ** (log_value / LOG_10 - exponent):.3f}e{exponent}"
