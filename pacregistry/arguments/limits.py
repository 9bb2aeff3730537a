"""The sample sizes and failure probabilities for which a claim is made."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from pacregistry.arithmetic.intervals import Interval
from pacregistry.atoms import contains_atom
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.constants import exact
from pacregistry.hints import Floats
from pacregistry.symbols import n

# Up to this n a comparator's moment takes a few hundredths of a second, so that dozens can be tried. With an
# open parameter each n needs dozens of moments.
_LARGEST_COSTLY_N, _LARGEST_TUNED_N = 1000, 10


@dataclass(frozen=True)
class Limits:
    """The whole n from `min_n` to `max_n`, and the delta in (0, 1) that are at most `max_delta`."""

    min_n: int = 1
    max_n: float = math.inf
    max_delta: float = 1.0

    @classmethod
    def of(cls, *claims: "Bound | Limits") -> "Limits":
        """The n and delta that all the claims share."""
        return cls(
            max(claim.min_n for claim in claims),
            min(claim.max_n for claim in claims),
            min(claim.max_delta for claim in claims),
        )

    @classmethod
    def to_explore(cls, *bounds: Bound) -> "Limits":
        """The limits for code that chooses its own n and delta, such as the audit and the test strategies."""
        limits = cls.of(*bounds)
        if any(contains_atom(b, lambda atom: atom.costly, n) for bound in bounds for b in bound._formulas):
            is_tuned = any(parameter.is_costly for bound in bounds for parameter in bound.parameters)
            largest = _LARGEST_TUNED_N if is_tuned else _LARGEST_COSTLY_N
            return replace(limits, max_n=min(limits.max_n, max(limits.min_n, largest)))
        return limits

    @property
    def is_empty(self) -> bool:
        return self.min_n > self.max_n

    @property
    def is_capped(self) -> bool:
        return self.max_n < math.inf or self.max_delta < 1

    @property
    def sizes(self) -> Interval:
        """The range of n for a prover. Tactics need an interior, so a single n becomes [n, n + 1)."""
        is_single = self.min_n == self.max_n
        return Interval.between(self.min_n, self.max_n + is_single, high_open=is_single)

    @property
    def deltas(self) -> Interval:
        return Interval.between(0, exact(self.max_delta), True, self.max_delta == 1)

    def nearest_n(self, n: ArrayLike) -> Floats:
        return np.asarray(np.clip(n, float(self.min_n), float(self.max_n)), float)

    def nearest_delta(self, delta: ArrayLike) -> Floats:
        return np.asarray(np.minimum(delta, self.max_delta), float)

    def unmet(self, n: ArrayLike | None = None, delta: ArrayLike | None = None) -> str:
        """A limit that one of these values breaks, as in "n <= 100", or "" if there is none."""
        if n is not None and np.any(np.asarray(n) < self.min_n):
            return f"n >= {self.min_n}"
        if n is not None and np.any(np.asarray(n) > self.max_n):
            return f"n <= {self.max_n}"
        if delta is not None and np.any(np.asarray(delta) > self.max_delta):
            return f"delta <= {self.max_delta!r}"
        return ""

    @property
    def sizes_text(self) -> str:
        if self.min_n == self.max_n:
            return f"n = {self.min_n}"
        return f"n >= {self.min_n}" if self.max_n == math.inf else f"{self.min_n} <= n <= {self.max_n}"

    def __str__(self) -> str:
        return self.sizes_text + f", delta <= {self.max_delta!r}" * (self.max_delta < 1)
