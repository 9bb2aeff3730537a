"""A large prior in bins, for any D: a few hundred atoms on which to search, and the way back.

Each bin becomes two atoms with its mass, mean and variance, which is right to third order in its width
where the density is smooth. Bins are then split wherever the posterior found on them varies most.
"""

import numpy as np

from pacregistry.hints import Floats, Integers
from pacregistry.posteriors.frontiers.base import NEGLIGIBLE, PriorSupport, normalised

# Below this many atoms, a search on all of them costs little more than several on bins.
_MANY = 20_000
# The first bins: this many of equal width, and as many again that grow geometrically from each end, since the
# best few atoms can carry the posterior and the worst few are the first that it drops.
_FIRST_BINS = 128
# The first refinement adds this many bins, and each later one as many as there are.
_NEW_BINS = 1500


def worth_binning(atoms: PriorSupport) -> bool:
    """The masses are summed as floats, so they must all fit one."""
    return bool(atoms.risks.size >= _MANY and atoms.log_masses.min() > NEGLIGIBLE)


class Bins:
    """Of atoms that are distinct and sorted. `atoms` stands in for them, and `refine` changes it."""

    def __init__(self, whole: PriorSupport) -> None:
        self._whole, size = whole, whole.risks.size
        self._gaps = whole.risks - whole.risks[0]
        masses = np.exp(whole.log_masses)
        weighted = masses * self._gaps
        self._moments = masses, weighted, weighted * self._gaps
        ranks = np.geomspace(1, size - 1, _FIRST_BINS).astype(np.int64)
        even = np.searchsorted(self._gaps, np.linspace(0, self._gaps[-1], _FIRST_BINS))
        self._first = np.unique(np.concatenate([ranks, size - ranks, even]))
        self.reset()

    def reset(self) -> None:
        self._split_at(self._first)

    def _split_at(self, starts: Integers) -> None:
        self._starts, self._counts = starts, np.diff(starts, append=self._gaps.size)
        self._mass, total, square = (np.add.reduceat(moment, starts) for moment in self._moments)
        low, high = self._gaps[starts], self._gaps[starts + self._counts - 1]
        mean = np.clip(total / self._mass, low, high)
        # Both atoms stay inside the bin, so that they stay in order.
        spread = np.clip(
            np.sqrt(np.abs(square / self._mass - mean**2)), 0, np.minimum(mean - low, high - mean)
        )
        risks, index = np.unique(
            self._whole.risks[0] + np.append(mean - spread, mean + spread), return_inverse=True
        )
        masses = np.bincount(index, np.tile(self._mass, 2))
        self.atoms = PriorSupport(risks, np.log(masses / masses.sum()))

    def _log_density(self, log_posterior: Floats, risks: Floats) -> Floats:
        """Interpolated. A dropped atom counts as far below any weight, so that its neighbours fall away."""
        log_density = np.maximum(log_posterior - self.atoms.log_masses, 2 * NEGLIGIBLE)
        return np.interp(risks, self.atoms.risks, log_density)

    def spread_out(self, log_posterior: Floats) -> Floats:
        """A posterior on `atoms`, as log weights on the whole prior."""
        log_density = self._log_density(log_posterior, self._whole.risks)
        return normalised(np.where(log_density > NEGLIGIBLE, log_density + self._whole.log_masses, -np.inf))[
            0
        ]

    def refine(self, log_posterior: Floats) -> bool:
        """Split the bins across which this posterior's density changes. False once that cannot help."""
        edges = self._whole.risks[np.append(self._starts, -1)]
        # The atoms on both sides of an edge count, so that a step there shows in both bins.
        density = np.exp(log_posterior - self.atoms.log_masses)
        first = np.maximum(np.searchsorted(self.atoms.risks, edges[:-1]) - 1, 0)
        last = np.minimum(np.searchsorted(self.atoms.risks, edges[1:]), density.size - 1)
        # What a constant density on the bin would cost in risk. It falls as the count of pieces squared,
        # so the cube root shares the pieces out best.
        cost = np.abs(density[first] - density[last]) * self._mass * np.diff(edges) * (self._counts > 1)
        shares = np.cbrt(cost)
        wanted = max(_NEW_BINS, self._starts.size) * shares / max(shares.sum(), np.finfo(float).tiny)
        pieces = np.minimum(1 + wanted.astype(np.int64), self._counts)
        if pieces.sum() == self._starts.size or 2 * pieces.sum() > _MANY:
            return False
        bins = np.repeat(np.arange(pieces.size), pieces)
        position = np.arange(bins.size) - (np.cumsum(pieces) - pieces)[bins]
        self._split_at(self._starts[bins] + self._counts[bins] * position // pieces[bins])
        return True
