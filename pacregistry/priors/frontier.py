"""The frontier of a finite prior: for each risk x, the posterior with the least divergence.

It is convex, and it depends on D alone. The point at which its slope is -beta minimises d + beta x.
This file has the two forms of D for which those posteriors are explicit.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacregistry.numerics import wide
from pacregistry.numerics.batches import Batch
from pacregistry.numerics.divergence import Divergence

_BLOCK = 32768
_NEGLIGIBLE = -700.0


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
    others = np.exp(np.maximum(shifted, _NEGLIGIBLE))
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
        excess = self.divergence.categorical(log_posterior, self.log_masses[:size], self.data)
        x = self.least + float(np.sum(np.exp(log_posterior) * self.gaps[:size]))
        return Point(x, excess, log_slope, place)

    def ends(self) -> list[Point]:
        """The prior, and the prior given the least risk."""
        return [self.at_slope(-math.inf), self.at_slope(math.inf)]

    def between(self, a: Point, b: Point) -> list[Point]:
        """New points between two, of which `a` has the higher risk. Nothing if floats allow no more."""
        return [self.at_slope(slope) for slope in [chord_slope(a, b)] if a.log_slope < slope < b.log_slope]


def chord_slope(a: Point, b: Point) -> float:
    """The point with the chord's slope is the one farthest from the chord."""
    return float(wide.log(wide.subtract(b.excess, a.excess)) - np.log(a.x - b.x))


class GibbsFrontier(Frontier):
    """For KL the density is proportional to exp(-beta R)."""

    def __init__(self, risks: Any, log_masses: Any, divergence: Divergence, data: Batch) -> None:
        super().__init__(risks, log_masses, divergence, data)
        self.scale = float(divergence.scale(data))
        self.even = bool(log_masses.min() == log_masses.max())

    def log_posterior(self, place: float) -> Any:
        if math.isinf(place):
            return normalised(np.where(self.gaps == 0, self.log_masses, -np.inf))[0]
        return normalised(self.log_masses - place * self.gaps)[0] if place else self.log_masses

    def at_slope(self, log_slope: float) -> Point:
        beta = float(np.exp(log_slope)) / self.scale
        if math.isinf(beta):
            return Point(
                self.least, -self.scale * normalised(self.log_masses[self.gaps == 0])[1], log_slope, beta
            )
        if self.gaps.size <= _BLOCK // 8:
            return self.measured(self.log_posterior(beta), log_slope, beta)
        sums = [self._sums(slice(start, start + _BLOCK), beta) for start in range(0, self.gaps.size, _BLOCK)]
        tops, totals, moments = np.array(sums).T
        shares = np.exp(tops - tops.max())
        total = float(shares @ totals)
        gap = float(shares @ moments) / total
        excess = max(-beta * gap - tops.max() - math.log(total), 0.0) if beta else 0.0
        return Point(self.least + gap, self.scale * excess, log_slope, beta)

    def _sums(self, rows: slice, beta: float) -> tuple[float, float, float]:
        gaps = self.gaps[rows]
        logs = gaps * -beta
        top = self.log_masses[0]
        if not self.even:
            logs += self.log_masses[rows]
            logs -= (top := logs.max())
        # Underflow is harmless here but slow.
        weights = np.exp(np.maximum(logs, _NEGLIGIBLE, out=logs), out=logs)
        return top, weights.sum(), np.einsum("i,i", weights, gaps)


class PowerFrontier(Frontier):
    """For t**alpha, alpha > 1, the density is proportional to max(0, cutoff - R) ** (1/(alpha - 1)).

    Risks are distinct and sorted. A place is (j, log(cutoff - R_j)) for the last atom j with weight, since
    the cutoff may lie within exp(-1e6) of a risk.
    """

    def __init__(self, risks: Any, log_masses: Any, divergence: Divergence, data: Batch) -> None:
        super().__init__(risks, log_masses, divergence, data)
        self.risks, self.order = risks, float(divergence.order(data))
        self.log_factor = math.log(self.order * float(divergence.scale(data)))
        self.widths = np.append(np.log(np.diff(risks)), np.inf)

    def _weights(self, place: tuple[int, float]) -> tuple[Any, float]:
        last, offset = place
        if offset == math.inf:
            return self.log_masses, -math.inf
        gaps = self.gaps[: last + 1]
        log_cutoff = float(np.logaddexp(np.log(gaps[-1]), offset))
        share = gaps * np.exp(-log_cutoff)
        heights = np.log1p(-share)
        near = int(np.searchsorted(share, 0.5))
        heights[near:] = np.log(self.risks[last] - self.risks[near : last + 1] + np.exp(offset)) - log_cutoff
        if near <= last:
            heights[-1] = offset - log_cutoff
        logs, log_total = normalised(self.log_masses[: last + 1] + heights / (self.order - 1))
        return logs, self.log_factor - log_cutoff - (self.order - 1) * log_total

    def log_posterior(self, place: tuple[int, float]) -> Any:
        logs = self._weights(place)[0]
        return np.append(logs, np.full(self.gaps.size - logs.size, -np.inf))

    def _at(self, last: int, offset: float) -> Point:
        # Atoms with no weight add nothing to this form's excess, so they are left out.
        return self.measured(*self._weights((last, offset)), (last, offset))

    def ends(self) -> list[Point]:
        return [self._at(self.gaps.size - 1, math.inf), self._at(0, self.widths[0])]

    def between(self, a: Point, b: Point) -> list[Point]:
        (last, high), (first, low) = a.place, b.place
        if last > first + 1:
            middle = (last + first) // 2
            return [self._at(middle, self.widths[middle])]
        if last > first and low < self.widths[first]:
            return [self._at(first, self.widths[first])]
        low = low if last == first else -math.inf
        return [self._at(last, offset) for offset in [halfway(low, high)] if low < offset < high]
