"""The particle system of multilevel splitting: a standard normal prior, conditioned on a low risk.

Particles descend to a lower level by systematic resampling. Metropolis moves then diversify the copies.
"""

import math
from dataclasses import dataclass

import numpy as np

from pacregistry.hints import Floats
from pacregistry.pickling import stored
from pacregistry.rare_events.risk_function import CheckedRisk


@stored
@dataclass(frozen=True)
class Level:
    """The set of predictors with a risk below `risk`, and the fraction `share` of those with exactly `risk`.

    Ties are broken by an auxiliary uniform variable u: a tied predictor is in the level if u < `share`. No u
    is stored. Resampling integrates u out, and each move draws u afresh, given that the particle is in the
    level.
    """

    risk: float
    share: float = 1.0

    def inclusion_probability(self, risks: Floats) -> Floats:
        """For each risk, the probability over u that a predictor with that risk is in the level."""
        return np.where(risks == self.risk, self.share, risks < self.risk)


@dataclass
class Particles:
    """`draws`, of shape (particles, dimension), and their `risks`.

    Every move leaves invariant the prior conditioned on `level`.
    """

    risk_function: CheckedRisk
    random: np.random.Generator
    level: Level
    draws: Floats
    risks: Floats

    def survival(self, level: Level) -> Floats:
        """Each particle's probability of being in a lower level, given that it is in the current one."""
        return level.inclusion_probability(self.risks) / self.level.inclusion_probability(self.risks)

    def descend(self, level: Level) -> float:
        """Resample the particles into a lower level, and return the fraction that survives.

        If none survives, nothing changes. Systematic resampling is unbiased, and loses fewer lineages than
        multinomial resampling. The new arrays are copies, so later moves do not alter the previous level's.
        """
        survival, count = self.survival(level), len(self.risks)
        alive = np.flatnonzero(survival)
        if not alive.size:
            return 0.0
        cumulative = np.cumsum(survival[alive])
        positions = (np.arange(count) + self.random.random()) * (cumulative[-1] / count)
        parents = alive[np.searchsorted(cumulative[:-1], positions, "right")]
        self.draws, self.risks, self.level = self.draws[parents], self.risks[parents], level
        return float(survival.mean())

    def pcn_proposal(self, beta: float) -> Floats:
        """A preconditioned Crank-Nicolson move: from z, propose sqrt(1 - beta^2) z + beta N(0, I)."""
        proposed = self.random.standard_normal(self.draws.shape)
        proposed *= beta
        proposed += math.sqrt(1 - beta**2) * self.draws
        return proposed

    def coordinate_proposal(self, coordinates: int) -> Floats:
        """Propose to redraw this many random coordinates of each particle from the prior.

        If the risk is a sum of many separate conditions, a pCN move must be tiny to break none of them. This
        move affects only a few at a time, and mixes far faster.
        """
        count, dimension = self.draws.shape
        columns = self.random.integers(dimension, size=(count, coordinates))
        proposed = self.draws.copy()
        proposed[np.arange(count)[:, None], columns] = self.random.standard_normal(columns.shape)
        return proposed

    def move(self, proposed: Floats) -> tuple[float, float]:
        """Make a Metropolis move, and return its acceptance rate and the mean absolute change in risk."""
        # Both proposals are reversible for the prior, so a proposal is accepted if it is in the level.
        risks = self.risk_function(proposed)
        u = self.random.random(len(risks)) * self.level.inclusion_probability(self.risks)
        accepted = u < self.level.inclusion_probability(risks)
        risk_change = float(np.abs(risks - self.risks) @ accepted)
        self.draws[accepted], self.risks[accepted] = proposed[accepted], risks[accepted]
        return np.count_nonzero(accepted) / len(risks), risk_change / len(risks)

    def recheck_risks(self) -> None:
        """Raise an error unless the risk function still returns the stored risks."""
        # Reversing the rows exposes a risk that depends on its position in the batch.
        self.risk_function.require_reproducible(self.draws[::-1], self.risks[::-1])


@dataclass(frozen=True)
class Population:
    """The specification of a run: `count` particles, each of which makes `steps` moves at each level."""

    risk_function: CheckedRisk
    dimension: int
    count: int
    steps: int

    def sample_prior(self, random: np.random.Generator) -> Particles:
        """Independent draws from the whole prior, which is the first level."""
        draws = random.standard_normal((self.count, self.dimension))
        particles = Particles(self.risk_function, random, Level(math.inf), draws, self.risk_function(draws))
        particles.recheck_risks()
        return particles
