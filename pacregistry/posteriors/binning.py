"""Adaptive binning of a large prior, so that the optimal posterior for any D is found on few point masses.

Each bin is replaced by two point masses with the bin's mass, mean and variance. Where the posterior's density
is smooth, that is accurate to third order in the bin's width. Bins are split where the density varies most.
"""

import numpy as np

from pacregistry.hints import Floats, Integers
from pacregistry.posteriors.point_masses import NEGLIGIBLE, PointMasses, log_normalise

# With fewer point masses, one search on all of them costs little more than several searches on bins.
_MIN_SIZE_TO_BIN = 20_000
# Initially this many bins have equal widths. As many again grow geometrically from each end, since the lowest
# few risks can carry the whole posterior, and the highest few are the first that it drops.
_INITIAL_BINS = 128
# The first refinement adds about this many bins, and each later one about doubles their number.
_NEW_BINS = 1500


def worth_binning(support: PointMasses) -> bool:
    """Whether the prior is large, and has no mass that would underflow when a bin is summed in floats."""
    return bool(support.risks.size >= _MIN_SIZE_TO_BIN and support.log_masses.min() > NEGLIGIBLE)


class Bins:
    """Bins of a prior whose risks are distinct and sorted. `support` is the current approximation."""

    def __init__(self, whole: PointMasses) -> None:
        self._whole, size = whole, whole.risks.size
        self._gaps = whole.risks - whole.risks[0]
        masses = np.exp(whole.log_masses)
        weighted = masses * self._gaps
        self._moments = masses, weighted, weighted * self._gaps
        ranks = np.geomspace(1, size - 1, _INITIAL_BINS).astype(np.int64)
        even = np.searchsorted(self._gaps, np.linspace(0, self._gaps[-1], _INITIAL_BINS))
        self._initial_starts = np.unique(np.concatenate([ranks, size - ranks, even]))
        self.reset()

    def reset(self) -> None:
        self._split_at(self._initial_starts)

    def _split_at(self, starts: Integers) -> None:
        self._starts, self._counts = starts, np.diff(starts, append=self._gaps.size)
        self._mass, total, square = (np.add.reduceat(moment, starts) for moment in self._moments)
        low, high = self._gaps[starts], self._gaps[starts + self._counts - 1]
        mean = np.clip(total / self._mass, low, high)
        # Both point masses must stay inside the bin, so that the bins stay in order.
        std = np.clip(np.sqrt(np.abs(square / self._mass - mean**2)), 0, np.minimum(mean - low, high - mean))
        risks, index = np.unique(
            self._whole.risks[0] + np.append(mean - std, mean + std), return_inverse=True
        )
        masses = np.bincount(index, np.tile(self._mass, 2))
        self.support = PointMasses(risks, np.log(masses / masses.sum()))

    def extend_to_prior(self, log_posterior: Floats) -> Floats:
        """Extend a posterior on the approximation to the whole prior, by interpolating its log density."""
        # A density of 0 is clamped far below NEGLIGIBLE, so that the interpolated ones beside it vanish too.
        log_density = np.maximum(log_posterior - self.support.log_masses, 2 * NEGLIGIBLE)
        log_density = np.interp(self._whole.risks, self.support.risks, log_density)
        logs = np.where(log_density > NEGLIGIBLE, log_density + self._whole.log_masses, -np.inf)
        return log_normalise(logs)[0]

    def refine(self, log_posterior: Floats) -> bool:
        """Split the bins across which this posterior's density changes. Returns False if that cannot help."""
        edges = self._whole.risks[np.append(self._starts, -1)]
        # The change is measured from just outside each bin, so that a jump at an edge shows in both bins.
        density = np.exp(log_posterior - self.support.log_masses)
        first = np.maximum(np.searchsorted(self.support.risks, edges[:-1]) - 1, 0)
        last = np.minimum(np.searchsorted(self.support.risks, edges[1:]), density.size - 1)
        # The error in the risk from a constant density on the bin. Cutting the bin into k pieces divides it
        # by k^2, so the total error is smallest with k proportional to its cube root.
        error = np.abs(density[first] - density[last]) * self._mass * np.diff(edges) * (self._counts > 1)
        shares = np.cbrt(error)
        cuts = max(_NEW_BINS, self._starts.size) * shares / max(shares.sum(), np.finfo(float).tiny)
        pieces = np.minimum(1 + cuts.astype(np.int64), self._counts)
        if pieces.sum() == self._starts.size or 2 * pieces.sum() > _MIN_SIZE_TO_BIN:
            return False
        bins = np.repeat(np.arange(pieces.size), pieces)
        position = np.arange(bins.size) - (np.cumsum(pieces) - pieces)[bins]
        self._split_at(self._starts[bins] + self._counts[bins] * position // pieces[bins])
        return True
