"""The frontier of a finite prior: for each risk x, the posterior with the least divergence.

It is convex, and it depends on D alone. The point at which its slope is -beta minimises d + beta x.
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

Place = TypeVar("Place")
"""What a frontier needs to rebuild one of its posteriors."""

NEGLIGIBLE = -600.0
"""A log weight that adds nothing to a sum. exp is many times slower where it underflows, below -708."""

# Logarithms further apart than this are halved on the arcsinh scale.
_FAR_APART = 20


@dataclass(frozen=True)
class PriorSupport:
    """Risks, and the logs of their prior masses, all of which are positive."""

    risks: Floats
    log_masses: Floats


@dataclass(frozen=True)
class FrontierPoint(Generic[Place]):
    """A posterior on the frontier, whose slope there is -exp(`log_slope`)."""

    x: float
    excess: Number
    log_slope: float
    place: Place


def normalised(logs: Floats) -> tuple[Floats, float]:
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
    if high - low > _FAR_APART:
        return math.sinh((math.asinh(low) + math.asinh(high)) / 2)
    return (low + high) / 2


def chord_slope(a: FrontierPoint[Place], b: FrontierPoint[Place]) -> float:
    """The log of the chord's slope. The point with that slope is the one farthest from the chord."""
    return float(wide.log(wide.subtract(b.excess, a.excess)) - np.log(a.x - b.x))


class Frontier(Generic[Place]):
    """`gaps` are the risks above the least."""

    def __init__(self, atoms: PriorSupport, divergence: Divergence, setting: Setting) -> None:
        self.least = float(atoms.risks.min())
        self.gaps, self.log_masses = atoms.risks - self.least, atoms.log_masses
        self.divergence, self.setting = divergence, setting

    def log_posterior(self, place: Place) -> Floats:
        raise NotImplementedError

    def at_slope(self, log_slope: float) -> FrontierPoint[Place]:
        raise NotImplementedError

    def measure(self, log_posterior: Floats) -> tuple[float, Number]:
        """A posterior's mean gap and excess. It may leave out the last atoms, if dropping mass is free."""
        excess = self.divergence.categorical(log_posterior, self.log_masses, self.setting)
        return float(np.sum(np.exp(log_posterior) * self.gaps[: log_posterior.size])), excess

    def point(self, log_posterior: Floats, log_slope: float, place: Place) -> FrontierPoint[Place]:
        gap, excess = self.measure(log_posterior)
        return FrontierPoint(self.least + gap, excess, log_slope, place)

    def stand_in(self) -> "Frontier[Place]":
        """A frontier that is cheaper to search for a gentle b, whose places serve for this one."""
        return self

    def ends(self) -> list[FrontierPoint[Place]]:
        """The prior, and the prior given the least risk."""
        return [self.at_slope(-math.inf), self.at_slope(math.inf)]

    def between(self, a: FrontierPoint[Place], b: FrontierPoint[Place]) -> list[FrontierPoint[Place]]:
        """New points between two, of which `a` has the higher risk. Nothing if floats allow no more."""
        return [self.at_slope(slope) for slope in [chord_slope(a, b)] if a.log_slope < slope < b.log_slope]
