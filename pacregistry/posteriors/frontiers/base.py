"""The frontier of a finite prior: for each empirical risk x, the posterior with the minimum divergence.

The frontier is a convex curve in the plane of x and the excess divergence d - D(1). It depends on D, and not
on b. The point at which its slope is -beta minimises d + beta x. Since b is non-decreasing in d, the optimal
posterior lies on the frontier.
"""

import math
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting
from pacregistry.arithmetic.wide import Number
from pacregistry.evaluation.divergence import Divergence
from pacregistry.hints import Floats
from pacregistry.posteriors.point_masses import PointMasses

Coordinate = TypeVar("Coordinate")
"""The few numbers from which a frontier rebuilds one of its posteriors."""

# A wider interval of logarithms is bisected on the arcsinh scale.
_MAX_LINEAR_WIDTH = 20


@dataclass(frozen=True)
class FrontierPoint(Generic[Coordinate]):
    """A posterior on the frontier. The frontier's slope there is -exp(`log_slope`)."""

    x: float
    excess: Number
    log_slope: float
    coordinate: Coordinate


def bisection_point(low: float, high: float) -> float:
    """A point between two logarithms, which may be infinite. Repeated bisection reaches 1e9 in few steps."""
    if math.isinf(low) or math.isinf(high):
        end, sign = (high, -1) if math.isinf(low) else (low, 1)
        return 0.0 if math.isinf(end) else end + sign * max(2.0, abs(end) / 2)
    if high - low > _MAX_LINEAR_WIDTH:
        return math.sinh((math.asinh(low) + math.asinh(high)) / 2)
    return (low + high) / 2


class Frontier(Generic[Coordinate]):
    """The frontier of a prior whose masses are all positive. A *gap* is a risk minus the minimum risk."""

    bisect_beyond = math.inf
    """`between` also bisects the log slopes of two points if they differ by more than this."""

    def __init__(self, support: PointMasses, divergence: Divergence, setting: Setting) -> None:
        self.min_risk = float(support.risks.min())
        self.gaps, self.log_masses = support.risks - self.min_risk, support.log_masses
        self.divergence, self.setting = divergence, setting

    def log_posterior(self, coordinate: Coordinate) -> Floats:
        raise NotImplementedError

    def at_slope(self, log_slope: float) -> FrontierPoint[Coordinate]:
        raise NotImplementedError

    def measure(self, log_posterior: Floats) -> tuple[float, Number]:
        """A posterior's mean gap and excess. Trailing zero weights may be omitted if D is a power."""
        excess = self.divergence.categorical(log_posterior, self.log_masses, self.setting)
        return float(np.sum(np.exp(log_posterior) * self.gaps[: log_posterior.size])), excess

    def point(
        self, log_posterior: Floats, log_slope: float, coordinate: Coordinate
    ) -> FrontierPoint[Coordinate]:
        gap, excess = self.measure(log_posterior)
        return FrontierPoint(self.min_risk + gap, excess, log_slope, coordinate)

    def approximation(self) -> "Frontier[Coordinate]":
        """A cheaper frontier to search if b is smooth. Its points can be rebuilt on this frontier."""
        return self

    def ends(self) -> list[FrontierPoint[Coordinate]]:
        """The prior, and the prior conditioned on the minimum risk."""
        return [self.at_slope(-math.inf), self.at_slope(math.inf)]

    def between(
        self, a: FrontierPoint[Coordinate], b: FrontierPoint[Coordinate]
    ) -> list[FrontierPoint[Coordinate]]:
        """New points between `a` and `b`, in order of falling risk. None exist once floats are too coarse."""
        # The point with the slope of the chord is the one farthest from the chord.
        slopes = {float(wide.log(wide.subtract(b.excess, a.excess)) - np.log(a.x - b.x))}
        if b.log_slope - a.log_slope > self.bisect_beyond:
            slopes.add(bisection_point(a.log_slope, b.log_slope))
        return [self.at_slope(slope) for slope in sorted(slopes) if a.log_slope < slope < b.log_slope]
