"""The frontier for KL, on which the density is proportional to exp(-beta R)."""

import math

import numpy as np

from pacregistry.arithmetic.batches import Setting
from pacregistry.arithmetic.wide import Number
from pacregistry.evaluation.divergence import Divergence
from pacregistry.hints import Floats
from pacregistry.posteriors.frontiers.base import (
    NEGLIGIBLE,
    Frontier,
    FrontierPoint,
    PriorSupport,
    normalised,
)

# Atoms summed at a time, so that the temporaries fit the cache.
_BLOCK = 32768
# Up to this many atoms, the plain formulas cost no more than the blocked ones, and are more accurate.
_FEW = 4096
# The bins make about 25,000 atoms, so they pay only for a prior well above that.
_MANY = 60_000
# A float's leading bits number bins that are 2**-10 of their distance from the least risk wide.
_BIN_SHIFT = 42
# Gaps below this share of the largest are lost in the rounding of a risk, and share the first bin.
_LEAST_GAP = 2.0**-60
# Masses within this log range keep beta times a bin's width under about 0.03 wherever there is weight.
_WIDEST_LOG_RANGE = 30
# Below this KL, the sum of weights times log ratios has lost too many digits to cancellation.
_NEAR_PRIOR = 1e-4


class GibbsFrontier(Frontier[float]):
    """A place is beta. Atoms need be neither sorted nor distinct."""

    def __init__(self, atoms: PriorSupport, divergence: Divergence, setting: Setting) -> None:
        super().__init__(atoms, divergence, setting)
        self.scale = float(divergence.scale(setting))
        self.log_range = float(np.ptp(atoms.log_masses))

    def _blocks(self) -> list[slice]:
        return [slice(start, start + _BLOCK) for start in range(0, self.gaps.size, _BLOCK)]

    def stand_in(self) -> Frontier[float]:
        """Each bin of risks as two atoms with its mass, mean and variance, which is right to third order.

        That needs beta times a bin's width to be small wherever there is weight, so masses must be alike.
        """
        if self.gaps.size < _MANY or self.log_range > _WIDEST_LOG_RANGE:
            return self
        first, last = (self.gaps.max() * np.array([_LEAST_GAP, 1])).view(np.int64) >> _BIN_SHIFT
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
        return GibbsFrontier(
            PriorSupport(self.least + gaps, np.append(logs, logs)), self.divergence, self.setting
        )

    def log_posterior(self, place: float) -> Floats:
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

    def measure(self, log_posterior: Floats) -> tuple[float, Number]:
        gap = excess = 0.0
        for rows in self._blocks():
            logs = log_posterior[rows]
            # Underflow is harmless here but slow.
            weights = np.exp(np.maximum(logs, NEGLIGIBLE)) * (logs > NEGLIGIBLE)
            gap += np.einsum("i,i", weights, self.gaps[rows])
            excess += np.einsum("i,i", weights, np.maximum(logs, NEGLIGIBLE) - self.log_masses[rows])
        if excess < _NEAR_PRIOR:
            return super().measure(log_posterior)
        return float(gap), np.float64(self.scale * excess)

    def at_slope(self, log_slope: float) -> FrontierPoint[float]:
        beta = float(np.exp(log_slope)) / self.scale
        if math.isinf(beta) or self.gaps.size <= _FEW or self.log_range > _WIDEST_LOG_RANGE:
            return self.point(self.log_posterior(beta), log_slope, beta)
        log_total, gap = self._partition(beta)
        excess = max(-beta * gap - log_total, 0.0) if beta else 0.0
        return FrontierPoint(self.least + gap, np.float64(self.scale * excess), log_slope, beta)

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
