"""The frontier for a power of t."""

import math
from typing import NamedTuple

import numpy as np

from pacregistry.arithmetic.batches import Setting
from pacregistry.evaluation.divergence import Divergence
from pacregistry.hints import Floats
from pacregistry.posteriors.frontiers.base import Frontier, FrontierPoint, PriorSupport, halfway, normalised


class Cutoff(NamedTuple):
    """The `last` atom with weight, and the log of the cutoff's distance above it, which may be exp(-1e6)."""

    last: int
    offset: float


class PowerFrontier(Frontier[Cutoff]):
    """For t**alpha, alpha > 1, the density is proportional to max(0, cutoff - R) ** (1/(alpha - 1)).

    Risks are distinct and sorted.
    """

    def __init__(self, atoms: PriorSupport, divergence: Divergence, setting: Setting) -> None:
        super().__init__(atoms, divergence, setting)
        self.risks, self.order = atoms.risks, float(divergence.order(setting))
        self.log_factor = math.log(self.order * float(divergence.scale(setting)))

    def _weights(self, place: Cutoff) -> tuple[Floats, float]:
        """Log weights up to the last atom, and the log of the frontier's slope."""
        last, offset = place
        if offset == math.inf:
            return self.log_masses, -math.inf
        gaps = self.gaps[: last + 1]
        log_cutoff = float(np.logaddexp(np.log(gaps[-1]), offset))
        share = gaps * np.exp(-log_cutoff)
        heights = np.log1p(-share)
        # Past half way 1 - share cancels, and the distance below the cutoff does not.
        near = int(np.searchsorted(share, 0.5))
        heights[near:] = np.log(self.risks[last] - self.risks[near : last + 1] + np.exp(offset)) - log_cutoff
        if near <= last:
            heights[-1] = offset - log_cutoff
        logs, log_total = normalised(self.log_masses[: last + 1] + heights / (self.order - 1))
        return logs, self.log_factor - log_cutoff - (self.order - 1) * log_total

    def log_posterior(self, place: Cutoff) -> Floats:
        logs = self._weights(place)[0]
        return np.append(logs, np.full(self.gaps.size - logs.size, -np.inf))

    def _at(self, place: Cutoff) -> FrontierPoint[Cutoff]:
        # Atoms with no weight add nothing to this form's excess, so they are left out.
        return self.point(*self._weights(place), place)

    def _after(self, last: int) -> Cutoff:
        """The cutoff at the next atom's risk, or at infinity after the last."""
        return Cutoff(
            last,
            math.log(self.risks[last + 1] - self.risks[last]) if last + 1 < self.risks.size else math.inf,
        )

    def ends(self) -> list[FrontierPoint[Cutoff]]:
        return [self._at(self._after(self.gaps.size - 1)), self._at(self._after(0))]

    def between(self, a: FrontierPoint[Cutoff], b: FrontierPoint[Cutoff]) -> list[FrontierPoint[Cutoff]]:
        (last, high), (first, low) = a.place, b.place
        if last > first + 1:
            return [self._at(self._after((last + first) // 2))]
        if last > first and low < self._after(first).offset:
            return [self._at(self._after(first))]
        low = low if last == first else -math.inf
        return [self._at(Cutoff(last, offset)) for offset in [halfway(low, high)] if low < offset < high]
