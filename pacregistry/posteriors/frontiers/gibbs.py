"""The frontier for KL: the Gibbs posteriors, whose density is proportional to exp(-beta R) at risk R.

`excess` is the excess divergence d - D(1), which here is a constant `scale` times KL.
"""

import math

import numpy as np

from pacregistry.arithmetic.batches import Setting
from pacregistry.arithmetic.wide import Number
from pacregistry.evaluation.divergence import Divergence
from pacregistry.hints import Floats
from pacregistry.posteriors.frontiers.base import Frontier, FrontierPoint
from pacregistry.posteriors.point_masses import NEGLIGIBLE, PointMasses, log_normalise

# The number of terms summed at a time, so that the temporary arrays fit in the CPU cache.
_BLOCK = 32768
# Up to this many point masses, the direct formulas cost no more than the blocked ones, and are more accurate.
_MAX_UNBLOCKED = 4096
# Binning gives about 25,000 point masses, so it saves time only on a much larger prior.
_MIN_SIZE_TO_BIN = 60_000
# A gap's bin is given by the leading bits of its float, so each bin has a relative width of about 2**-10.
_BIN_SHIFT = 42
# Gaps below this fraction of the largest are lost in the rounding of a risk, and share the first bin.
_MIN_RELATIVE_GAP = 2.0**-60
# Masses within this log range keep beta times a bin's width under about 0.03 wherever there is weight.
_MAX_LOG_MASS_RANGE = 30
# Below this KL, the sum of weights times log ratios has lost too many digits to cancellation.
_MIN_ACCURATE_KL = 1e-4


class GibbsFrontier(Frontier[float]):
    """Parametrised by the inverse temperature beta. The risks need be neither sorted nor distinct."""

    def __init__(self, support: PointMasses, divergence: Divergence, setting: Setting) -> None:
        super().__init__(support, divergence, setting)
        self.scale = float(divergence.scale(setting))
        self.log_range = float(np.ptp(support.log_masses))

    def _blocks(self) -> list[slice]:
        return [slice(start, start + _BLOCK) for start in range(0, self.gaps.size, _BLOCK)]

    def approximation(self) -> Frontier[float]:
        """The frontier of a binned prior, in which two point masses match each bin's first two moments.

        That is accurate to third order in beta times a bin's width, which is small only if the masses are
        similar.
        """
        if self.gaps.size < _MIN_SIZE_TO_BIN or self.log_range > _MAX_LOG_MASS_RANGE:
            return self
        first, last = (self.gaps.max() * np.array([_MIN_RELATIVE_GAP, 1])).view(np.int64) >> _BIN_SHIFT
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
        std = np.sqrt(np.maximum(square / mass - mean**2, 0))
        gaps = np.maximum(np.append(mean - std, mean + std), 0)
        binned = PointMasses(self.min_risk + gaps, np.append(logs, logs))
        return GibbsFrontier(binned, self.divergence, self.setting)

    def log_posterior(self, coordinate: float) -> Floats:
        if math.isinf(coordinate):
            logs, lowest = np.full(self.gaps.size, -np.inf), np.flatnonzero(self.gaps == 0)
            logs[lowest] = log_normalise(self.log_masses[lowest])[0]
            return logs
        if not coordinate:
            return self.log_masses
        if self.gaps.size <= _MAX_UNBLOCKED:
            return log_normalise(self.log_masses - coordinate * self.gaps)[0]
        logs = self.gaps * -coordinate
        logs += self.log_masses
        logs -= self._log_partition_and_gap(coordinate)[0]
        return logs

    def measure(self, log_posterior: Floats) -> tuple[float, Number]:
        gap = excess = 0.0
        for rows in self._blocks():
            logs = log_posterior[rows]
            # Underflow is harmless here but slow.
            weights = np.exp(np.maximum(logs, NEGLIGIBLE)) * (logs > NEGLIGIBLE)
            gap += np.einsum("i,i", weights, self.gaps[rows])
            excess += np.einsum("i,i", weights, np.maximum(logs, NEGLIGIBLE) - self.log_masses[rows])
        if excess < _MIN_ACCURATE_KL:
            return super().measure(log_posterior)
        return float(gap), np.float64(self.scale * excess)

    def at_slope(self, log_slope: float) -> FrontierPoint[float]:
        beta = float(np.exp(log_slope)) / self.scale
        if math.isinf(beta) or self.gaps.size <= _MAX_UNBLOCKED or self.log_range > _MAX_LOG_MASS_RANGE:
            return self.point(self.log_posterior(beta), log_slope, beta)
        log_total, gap = self._log_partition_and_gap(beta)
        excess = max(-beta * gap - log_total, 0.0) if beta else 0.0
        return FrontierPoint(self.min_risk + gap, np.float64(self.scale * excess), log_slope, beta)

    def _log_partition_and_gap(self, beta: float) -> tuple[float, float]:
        """The log of the prior mean of exp(-beta gap), and the posterior mean of the gap."""
        sums = []
        for rows in self._blocks():
            logs, shift = self.gaps[rows] * -beta, self.log_masses[0]
            if self.log_range:
                logs += self.log_masses[rows]
                logs -= (shift := logs.max())
            weights = np.exp(np.maximum(logs, NEGLIGIBLE, out=logs), out=logs)
            sums.append((shift, weights.sum(), np.einsum("i,i", weights, self.gaps[rows])))
        shifts, totals, moments = np.array(sums).T
        shares = np.exp(shifts - shifts.max())
        total = float(shares @ totals)
        return float(shifts.max()) + math.log(total), float(shares @ moments) / total
