"""Particles from a standard normal prior, restricted to the risks under a level."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pacregistry.hints import Floats
from pacregistry.pickling import stored
from pacregistry.rare_events.risk_function import CheckedRisk


@stored
@dataclass(frozen=True)
class Level:
    """The predictors with less than this `risk`, and a `share` of those with exactly this risk.

    Ties are ordered by a uniform number u, and a tied predictor is under the level if u < `share`. No u is
    stored. Selection uses the chance of being under the level, which is u integrated out, and each move draws
    u afresh among the values that keep the particle under it.
    """

    risk: float
    share: float = 1.0

    def chance(self, risks: Floats) -> Floats:
        """The probability that a predictor with each of these risks is under the level."""
        return np.where(risks == self.risk, self.share, risks < self.risk)


WHOLE_PRIOR = Level(math.inf)


class Effect(NamedTuple):
    """What one move did: the share of the particles that took it, and the mean change in their risk."""

    accepted: float
    travelled: float


class Particles:
    """`draws`, particles by dimension, with their `risks`. Every move preserves the prior under `level`."""

    def __init__(
        self, risk: CheckedRisk, random: np.random.Generator, level: Level, draws: Floats, risks: Floats
    ) -> None:
        self._risk, self._random = risk, random
        self.level, self.draws, self.risks = level, draws, risks

    def survival(self, level: Level) -> Floats:
        """Each particle's probability of being under a lower level too."""
        return level.chance(self.risks) / self.level.chance(self.risks)

    def descend(self, level: Level) -> None:
        """Resample the survivors of a lower level, of which there must be some.

        Evenly spaced marks with one random offset give each particle its expected number of copies, to
        within one. That is unbiased, and loses fewer lines of descent than independent picks would. The
        arrays are new, so the moves that follow leave those of the level above as they were.
        """
        survival, count = self.survival(level), len(self.risks)
        alive = np.flatnonzero(survival)
        ends = np.cumsum(survival[alive])
        marks = (np.arange(count) + self._random.random()) * (ends[-1] / count)
        parents = alive[np.searchsorted(ends[:-1], marks, "right")]
        self.draws, self.risks, self.level = self.draws[parents], self.risks[parents], level

    def nudge(self, beta: float) -> Effect:
        """Propose z' = sqrt(1 - beta^2) z + beta noise for each particle."""
        proposed = self._random.standard_normal(self.draws.shape)
        proposed *= beta
        proposed += math.sqrt(1 - beta**2) * self.draws
        return self._accept(proposed)

    def redraw(self, coordinates: int) -> Effect:
        """Propose beta = 1 on a few random coordinates of each particle.

        Where the risk is a sum of many separate conditions, a nudge must be tiny to break none of them. This
        move risks only a few at a time, and mixes far faster.
        """
        count, dimension = self.draws.shape
        picked = self._random.integers(dimension, size=(count, coordinates))
        proposed = self.draws.copy()
        proposed[np.arange(count)[:, None], picked] = self._random.standard_normal(picked.shape)
        return self._accept(proposed)

    def _accept(self, proposed: Floats) -> Effect:
        """Both proposals are reversible for the prior, so only the level decides."""
        risks = self._risk(proposed)
        u = self._random.random(len(risks)) * self.level.chance(self.risks)
        accepted = u < self.level.chance(risks)
        travelled = float(np.abs(risks - self.risks) @ accepted)
        self.draws[accepted], self.risks[accepted] = proposed[accepted], risks[accepted]
        return Effect(np.count_nonzero(accepted) / len(risks), travelled / len(risks))

    def confirm(self) -> None:
        """Raise if the risk function no longer gives these particles their risks."""
        # In another order, which shows a risk that depends on its place in the batch.
        self._risk.confirm(self.draws[::-1], self.risks[::-1])


@dataclass(frozen=True)
class Population:
    """The size of a run: `count` particles, which make `steps` moves at each level."""

    risk: CheckedRisk
    dimension: int
    count: int
    steps: int

    def from_prior(self, random: np.random.Generator) -> Particles:
        """Independent draws from the whole prior."""
        draws = random.standard_normal((self.count, self.dimension))
        particles = Particles(self.risk, random, WHOLE_PRIOR, draws, self.risk(draws))
        particles.confirm()
        return particles
