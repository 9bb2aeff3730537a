"""The frontier for D(t) = t**alpha with alpha > 1, in closed form.

By the KKT conditions, the density at risk R is proportional to max(0, cutoff - R) ** (1/(alpha - 1)).
"""

import math
from typing import NamedTuple

import numpy as np

from pacregistry.arithmetic.batches import Setting
from pacregistry.evaluation.divergence import Divergence
from pacregistry.hints import Floats
from pacregistry.posteriors.frontiers.base import Frontier, FrontierPoint, bisection_point
from pacregistry.posteriors.point_masses import PointMasses, log_normalise


class Cutoff(NamedTuple):
    """A cutoff at exp(`log_offset`) above the risk with index `last`. The offset can be exp(-1e6)."""

    last: int
    log_offset: float


class PowerFrontier(Frontier[Cutoff]):
    """Parametrised by the cutoff. The risks must be distinct and sorted."""

    def __init__(self, support: PointMasses, divergence: Divergence, setting: Setting) -> None:
        super().__init__(support, divergence, setting)
        self.risks, self.order = support.risks, float(divergence.order(setting))
        self.log_factor = math.log(self.order * float(divergence.scale(setting)))

    def _log_weights_and_slope(self, coordinate: Cutoff) -> tuple[Floats, float]:
        """The log weights of the risks below the cutoff, and the log of the frontier's absolute slope."""
        last, log_offset = coordinate
        if log_offset == math.inf:
            return self.log_masses, -math.inf
        gaps = self.gaps[: last + 1]
        log_cutoff = float(np.logaddexp(np.log(gaps[-1]), log_offset))
        fraction = gaps * np.exp(-log_cutoff)
        log_heights = np.log1p(-fraction)
        # Above 1/2, 1 - fraction loses digits to cancellation, so the distance to the cutoff is used instead.
        near = int(np.searchsorted(fraction, 0.5))
        log_heights[near:] = (
            np.log(self.risks[last] - self.risks[near : last + 1] + np.exp(log_offset)) - log_cutoff
        )
        if near <= last:
            log_heights[-1] = log_offset - log_cutoff
        logs, log_total = log_normalise(self.log_masses[: last + 1] + log_heights / (self.order - 1))
        return logs, self.log_factor - log_cutoff - (self.order - 1) * log_total

    def log_posterior(self, coordinate: Cutoff) -> Floats:
        logs = self._log_weights_and_slope(coordinate)[0]
        return np.append(logs, np.full(self.gaps.size - logs.size, -np.inf))

    def _point_at(self, coordinate: Cutoff) -> FrontierPoint[Cutoff]:
        # For a power, zero weights add nothing to the divergence, so the risks above the cutoff are omitted.
        return self.point(*self._log_weights_and_slope(coordinate), coordinate)

    def _cutoff_after(self, last: int) -> Cutoff:
        """The cutoff at the risk that follows index `last`, or at infinity if none follows."""
        following = self.risks[last + 1] if last + 1 < self.risks.size else math.inf
        return Cutoff(last, math.log(following - self.risks[last]))

    def ends(self) -> list[FrontierPoint[Cutoff]]:
        return [self._point_at(self._cutoff_after(self.gaps.size - 1)), self._point_at(self._cutoff_after(0))]

    def between(self, a: FrontierPoint[Cutoff], b: FrontierPoint[Cutoff]) -> list[FrontierPoint[Cutoff]]:
        """Bisects on the index of the cutoff, and then on its offset."""
        (last, high), (first, low) = a.coordinate, b.coordinate
        if last > first + 1:
            return [self._point_at(self._cutoff_after((last + first) // 2))]
        if last > first and low < self._cutoff_after(first).log_offset:
            return [self._point_at(self._cutoff_after(first))]
        low = low if last == first else -math.inf
        middle = bisection_point(low, high)
        return [self._point_at(Cutoff(last, middle))] if low < middle < high else []
