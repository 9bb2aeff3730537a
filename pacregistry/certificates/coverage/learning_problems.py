"""The outcomes of a learning problem with independent 0-1 errors, enumerated or simulated."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting
from pacregistry.arithmetic.wide import Number
from pacregistry.evaluation.divergence import Divergence
from pacregistry.hints import Floats, Integers
from pacregistry.progress import steps

# Outcomes enumerated at a time, and error counts drawn at a time. Either takes some tens of megabytes.
_ENUMERATED, _DRAWN = 100_000, 1_000_000


@dataclass(frozen=True)
class SampledOutcomes:
    """Samples, with the posterior that each leads to.

    `weight` is a probability, or 1 for a simulated sample. `excess` is the excess divergence d - D(1).
    `chosen` is the index of the chosen predictor, or each predictor's probability of being chosen.
    """

    weight: Floats
    observed_risk: Floats
    true_risk: Floats
    excess: Number
    chosen: Integers | Floats


@dataclass(frozen=True)
class LearningProblem:
    """Predictors with these true risks, and the rule that picks a posterior.

    The posterior is Gibbs at inverse temperature `beta`, or for None a point mass on the empirical minimiser.
    """

    risks: Floats
    log_prior: Floats
    n: int
    beta: float | None
    divergence: Divergence
    setting: Setting

    @property
    def log_outcomes(self) -> float:
        """The logarithm of the number of outcomes that `enumerate_outcomes` goes through."""
        counts = math.log(self.n + 1)
        return math.log(self.risks.size) + counts if self.beta is None else self.risks.size * counts

    def enumerate_outcomes(self) -> Iterator[SampledOutcomes]:
        from scipy.stats import binom

        k, risks = np.arange(self.n + 1), self.risks[:, None]
        exactly = binom.pmf(k, self.n, risks)
        if self.beta is None:
            # A tie goes to the first listed, so those before must do worse, and those after no better.
            ones = np.ones((1, k.size))
            earlier = np.cumprod(np.vstack([ones, binom.sf(k, self.n, risks[:-1])]), axis=0)
            later = np.cumprod(np.vstack([ones, binom.sf(k - 1, self.n, risks[:0:-1])]), axis=0)[::-1]
            chance = exactly * earlier * later
            chosen, errors = np.nonzero(chance)
            yield self._empirical_minimiser(chance[chosen, errors], chosen, errors)
            return
        shape = (self.n + 1,) * self.risks.size
        for start in steps(range(0, math.prod(shape), _ENUMERATED)):
            indexes = np.arange(start, min(start + _ENUMERATED, math.prod(shape)))
            errors = np.stack(np.unravel_index(indexes, shape), 1)
            yield self._gibbs(np.take_along_axis(exactly.T, errors, 0).prod(axis=1), errors, self.beta)

    def simulate(self, trials: int, seed: int) -> Iterator[SampledOutcomes]:
        random, size = np.random.default_rng(seed), max(1, _DRAWN // self.risks.size)
        for start in steps(range(0, trials, size)):
            errors = random.binomial(self.n, self.risks, (min(size, trials - start), self.risks.size))
            weight = np.ones(len(errors))
            if self.beta is None:
                yield self._empirical_minimiser(weight, errors.argmin(axis=1), errors.min(axis=1))
            else:
                outcomes = self._gibbs(weight, errors, self.beta)
                drawn = (outcomes.chosen.cumsum(axis=1)[:, :-1] < random.random((len(errors), 1))).sum(axis=1)
                yield replace(outcomes, chosen=drawn)

    def _empirical_minimiser(self, weight: Floats, chosen: Integers, errors: Integers) -> SampledOutcomes:
        excess = self.divergence.point_mass(-self.log_prior[chosen], self.setting)
        return SampledOutcomes(weight, errors / self.n, self.risks[chosen], excess, chosen)

    def _gibbs(self, weight: Floats, errors: Integers, beta: float) -> SampledOutcomes:
        from scipy.special import log_softmax

        logs = log_softmax(self.log_prior - beta * errors / self.n, axis=1)
        posterior = np.exp(logs)
        terms = self.divergence.pointwise_excess(logs - self.log_prior, self.setting)
        excess = wide.maximum(wide.total(wide.multiply(wide.exp(logs), terms)), 0.0)
        observed = np.minimum((posterior * errors).sum(axis=1) / self.n, 1)
        return SampledOutcomes(weight, observed, posterior @ self.risks, excess, posterior)
