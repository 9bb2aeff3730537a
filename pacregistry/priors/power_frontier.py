"""The frontier for a power of t."""

import math
from typing import Any

import numpy as np

from pacregistry.numerics.batches import Batch
from pacregistry.numerics.divergence import Divergence
from pacregistry.priors.frontier import Frontier, Point, halfway, normalised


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
