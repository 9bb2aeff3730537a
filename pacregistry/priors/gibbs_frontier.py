"""The frontier for KL, on which the density is proportional to exp(-beta R)."""

import math
from typing import Any

import numpy as np

from pacregistry.numerics.batches import Batch
from pacregistry.numerics.divergence import Divergence
from pacregistry.priors.frontier import NEGLIGIBLE, Frontier, Point, normalised

_BLOCK = 32768
_FEW = 4096
_MANY = 60_000
# A float's leading bits number bins that are 2**-10 of their distance from the least risk wide.
_BIN_SHIFT = 42
_WIDEST_LOG_RANGE = 30


class GibbsFrontier(Frontier):
    """A place is beta. Atoms need be neither sorted nor distinct."""

    def __init__(self, risks: Any, log_masses: Any, divergence: Divergence, data: Batch) -> None:
        super().__init__(risks, log_masses, divergence, data)
        self.scale = float(divergence.scale(data))
        self.log_range = float(np.ptp(log_masses))

    def _blocks(self) -> list[slice]:
        return [slice(start, start + _BLOCK) for start in range(0, self.gaps.size, _BLOCK)]

    def stand_in(self) -> Frontier:
        """Each bin of risks as two atoms with its mass, mean and variance, which is right to third order.

        That needs beta times a bin's width to be small wherever there is weight, so masses must be alike.
        """
        if self.gaps.size < _MANY or self.log_range > _WIDEST_LOG_RANGE:
            return self
        first, last = (self.gaps.max() * np.array([2.0**-60, 1])).view(np.int64) >> _BIN_SHIFT
        moments = np.zeros((3, last - first + 1))
        for start in range(0, self.gaps.size, 8 * _BLOCK):
            gaps = self.gaps[start : start + 8 * _BLOCK]
            bins = (gaps.view(np.int64) >> _BIN_SHIFT) - first
            np.maximum(bins, 0, out=bins)
            masses = np.exp(self.log_masses[start : start + 8 * _BLOCK]) if self.log_range else None
            weighted = gaps if masses is None else masses * gaps
            for total, weights in zip(moments, (masses, weighted, weighted * gaps), strict=True):
                total += np.bincount(bins, weights, total.size)
        mass, mean, square = moments[:, moments[0] > 0]
        mean, logs = mean / mass, np.log(mass / (2 * mass.sum()))
        spread = np.sqrt(np.maximum(square / mass - mean**2, 0))
        gaps = np.maximum(np.append(mean - spread, mean + spread), 0)
        return GibbsFrontier(self.least + gaps, np.append(logs, logs), self.divergence, self.data)

    def log_posterior(self, place: float) -> Any:
        if math.isinf(place):
            logs, least = np.full(self.gaps.size, -np.inf), np.flatnonzero(self.gaps == 0)
            logs[least] = normalised(self.log_masses[least])[0]
            return logs
        if not place or self.gaps.size <= _FEW:
            return normalised(self.log_masses - place * self.gaps)[0] if place else self.log_masses
        logs = self.gaps * -place
        logs += self.log_masses
        logs -= self._partition(place)[0]
        return logs

    def measured(self, log_posterior: Any, log_slope: float, place: Any) -> Point:
        gap = excess = 0.0
        for rows in self._blocks():
            logs = log_posterior[rows]
            # Underflow is harmless here but slow.
            weights = np.exp(np.maximum(logs, NEGLIGIBLE)) * (logs > NEGLIGIBLE)
            gap += np.einsum("i,i", weights, self.gaps[rows])
            excess += np.einsum("i,i", weights, np.maximum(logs, NEGLIGIBLE) - self.log_masses[rows])
        if excess < 1e-4:
            return super().measured(log_posterior, log_slope, place)
        return Point(self.least + float(gap), np.float64(self.scale * excess), log_slope, place)

    def at_slope(self, log_slope: float) -> Point:
        beta = float(np.exp(log_slope)) / self.scale
        if math.isinf(beta) or self.gaps.size <= _FEW or self.log_range > _WIDEST_LOG_RANGE:
            return self.measured(self.log_posterior(beta), log_slope, beta)
        log_total, gap = self._partition(beta)
        excess = max(-beta * gap - log_total, 0.0) if beta else 0.0
        return Point(self.least + gap, np.float64(self.scale * excess), log_slope, beta)

    def _partition(self, beta: float) -> tuple[float, float]:
        """The log of the prior mean of exp(-beta gap), and the posterior mean of the gap."""
        sums = []
        for rows in self._blocks():
            logs, top = self.gaps[rows] * -beta, self.log_masses[0]
            if self.log_range:
                logs += self.log_masses[rows]
                logs -= (top := logs.max())
            weights = np.exp(np.maximum(logs, NEGLIGIBLE, out=logs), out=logs)
            sums.append((top, weights.sum(), np.einsum("i,i", weights, self.gaps[rows])))
        tops, totals, moments = np.array(sums).T
        shares = np.exp(tops - tops.max())
        total = float(shares @ totals)
        return float(tops.max()) + math.log(total), float(shares @ moments) / total
