"""The frontier of a finite prior: for each risk x, the posterior with the least divergence.

It is convex, and it depends on D alone. The point at which its slope is -beta minimises d + beta x.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacregistry.numerics import wide
from pacregistry.numerics.batches import Batch
from pacregistry.numerics.divergence import Divergence

NEGLIGIBLE = -600.0


@dataclass(frozen=True)
class Point:
    """`place` is whatever its frontier needs to rebuild the posterior."""

    x: float
    excess: wide.Number
    log_slope: float
    place: Any


def normalised(logs: Any) -> tuple[Any, float]:
    """Log weights that sum to 1, and the log of their former sum."""
    top = np.argmax(logs)
    shifted = logs - logs[top]
    others = np.exp(np.maximum(shifted, NEGLIGIBLE))
    others[top] = 0
    rest = math.log1p(others.sum())
    return shifted - rest, float(logs[top] + rest)


def halfway(low: float, high: float) -> float:
    """Between two logarithms, either of which may be infinite, on a scale that reaches 1e9 in few steps."""
    if math.isinf(low) or math.isinf(high):
        end, way = (high, -1) if math.isinf(low) else (low, 1)
        return 0.0 if math.isinf(end) else end + way * max(2.0, abs(end) / 2)
    return math.sinh((math.asinh(low) + math.asinh(high)) / 2) if high - low > 20 else (low + high) / 2


class Frontier:
    """The atoms all have mass. `gaps` are their risks above the least."""

    def __init__(self, risks: Any, log_masses: Any, divergence: Divergence, data: Batch) -> None:
        self.least = float(risks.min())
        self.gaps, self.log_masses = risks - self.least, log_masses
        self.divergence, self.data = divergence, data

    def log_posterior(self, place: Any) -> Any:
        raise NotImplementedError

    def at_slope(self, log_slope: float) -> Point:
        raise NotImplementedError

    def measured(self, log_posterior: Any, log_slope: float, place: Any) -> Point:
        size = log_posterior.size
        excess = self.divergence.categorical(log_posterior, self.log_masses, self.data)
        x = self.least + float(np.sum(np.exp(log_posterior) * self.gaps[:size]))
        return Point(x, excess, log_slope, place)

    def stand_in(self) -> "Frontier":
        """A frontier that is cheaper to search, whose places serve for this one."""
        return self

    def ends(self) -> list[Point]:
        """The prior, and the prior given the least risk."""
        return [self.at_slope(-math.inf), self.at_slope(math.inf)]

    def between(self, a: Point, b: Point) -> list[Point]:
        """New points between two, of which `a` has the higher risk. Nothing if floats allow no more."""
        return [self.at_slope(slope) for slope in [chord_slope(a, b)] if a.log_slope < slope < b.log_slope]


def chord_slope(a: Point, b: Point) -> float:
    """The point with the chord's slope is the one farthest from the chord."""
    return float(wide.log(wide.subtract(b.excess, a.excess)) - np.log(a.x - b.x))
