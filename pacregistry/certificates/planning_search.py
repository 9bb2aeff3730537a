"""Solving a certificate for one of its inputs, by bisection over the integers or the floats."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pacregistry import margins
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting, common_shape
from pacregistry.bounds.bound import Bound
from pacregistry.certificates.certify import BoundInputs
from pacregistry.certificates.divergences.given import Evidence, Measure, RiskAndDivergence
from pacregistry.certificates.loss_scaling import Scale
from pacregistry.certificates.parameter_grid import has_room
from pacregistry.evaluation.confirmation import raised
from pacregistry.hints import Floats, Integers, Mask
from pacregistry.statuses import Word

# Beyond this, floats no longer hold every whole number.
LARGEST_COUNT = 2**53
# A bound need not fall as n grows, so counts 26% apart are tried before the first success is narrowed down.
_COUNTS = np.unique(np.geomspace(1, LARGEST_COUNT, 160).astype(np.int64))
# A risk or divergence that reaches the target even here has no limit.
_VAST = sys.float_info.max


class PlannedInput(Word):
    """The input that a plan solves for."""

    N = "n"
    MC_SAMPLES = "mc_samples"
    RISK = "risk"
    DIVERGENCE = "divergence"

    @property
    def is_count(self) -> bool:
        """More of a count helps, so the least is wanted. Of the others, the largest is."""
        return self in (PlannedInput.N, PlannedInput.MC_SAMPLES)


@dataclass(frozen=True)
class PlanGoal:
    """A run in which one input is a placeholder, and the risk to certify. Risks are in the loss's units."""

    run: BoundInputs
    target: Floats


@dataclass(frozen=True)
class Answer:
    value: Floats
    reachable: Mask
    parameters: Setting


def _first_true(test: Callable[[Integers], Mask], rungs: Integers, size: int) -> tuple[Integers, Mask]:
    """For each of `size` points, the integer at which `test` turns true below the first rung that passes.

    The mask says where any rung passes.
    """
    passes = np.broadcast_to(test(rungs[:, None]), (len(rungs), size))
    index = np.argmax(passes, axis=0)
    low, high = rungs[np.maximum(index - 1, 0)], rungs[index]
    while np.any(high - 1 > low):
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        passed = test(middle)
        low, high = np.where(passed, low, middle), np.where(passed, middle, high)
    return high, np.asarray(passes.any(axis=0))


def _rank(values: Floats) -> Integers:
    """Floats as integers in the same order, with neighbours one apart, so that bisection is exact."""
    return np.asarray(np.sign(values).astype(np.int64) * np.abs(values).view(np.int64))


def _of_rank(ranks: Integers) -> Floats:
    return np.asarray(np.sign(ranks) * np.abs(ranks).view(np.float64))


@dataclass(frozen=True)
class Inversion:
    """One bound, solved for one input. Every open parameter is tuned, since a plan comes before the data."""

    bound: Bound
    evidence: Evidence
    scale: Scale
    unknown: PlannedInput

    @np.errstate(all="ignore")
    def solve(self, goal: PlanGoal) -> Answer:
        """The answers for one flat block of goals."""
        return self._least_count(goal) if self.unknown.is_count else self._largest_value(goal)

    def _least_count(self, goal: PlanGoal) -> Answer:
        [size] = common_shape(goal)
        rungs = np.unique(np.maximum(_COUNTS, self.bound.min_n if self.unknown is PlannedInput.N else 1))
        count, reachable = _first_true(lambda trial: self._reaches(goal, trial.astype(float)), rungs, size)
        nearest = np.where(reachable, count, LARGEST_COUNT).astype(float)
        return Answer(np.where(reachable, nearest, np.inf), reachable, self._tuned(goal.run, nearest))

    def _largest_value(self, goal: PlanGoal) -> Answer:
        [size] = common_shape(goal)
        low, high = (self.scale.low, self.scale.high) if self.unknown is PlannedInput.RISK else (0.0, np.inf)
        ends = _rank(np.array([low, min(high, _VAST)], dtype=float))
        # d is searched for as its excess over D(1), which may differ from one point to the next.
        offset = self._least_d(goal.run)
        too_much, limited = _first_true(
            lambda rank: ~self._reaches(goal, _of_rank(rank) + offset), ends, size
        )
        reachable = ~limited | (too_much > ends[0])
        nearest = _of_rank(np.where(limited, np.maximum(too_much - 1, ends[0]), ends[1])) + offset
        value = np.where(reachable, np.where(limited, nearest, high), -np.inf)
        return Answer(value, reachable, self._tuned(goal.run, nearest))

    def _least_d(self, run: BoundInputs) -> Floats:
        if self.unknown is PlannedInput.DIVERGENCE and self.evidence.source is Measure.DIVERGENCE:
            return np.asarray(wide.narrow(self.evidence.model.divergence.at_one(run.setting)))
        return np.zeros(())

    def _point(self, run: BoundInputs, trial: Floats) -> RiskAndDivergence:
        """Where b is evaluated when the unknown is `trial`."""
        if self.unknown is PlannedInput.N:
            run |= {"n": trial}
        elif self.unknown is PlannedInput.RISK:
            run = replace(run, risk=trial)
        elif self.unknown is PlannedInput.DIVERGENCE:
            run = replace(run, amount=trial)
        elif run.monte_carlo:
            run = replace(run, monte_carlo=replace(run.monte_carlo, samples=trial))
        return replace(run, risk=self.scale.inward(run.risk)).point(self.bound.max_loss)

    def _tuned(self, run: BoundInputs, trial: Floats) -> Setting:
        return self.evidence.best(self.bound.parameters, self._point(run, trial))

    def _reaches(self, goal: PlanGoal, trial: Floats) -> Mask:
        """Whether `certify` would give at most the target, with the unknown at `trial`."""
        allowed = has_room(self.bound, trial) if self.unknown is PlannedInput.N else np.ones((), dtype=bool)
        if not allowed.any():
            return allowed
        # At an n that leaves a parameter no value b may not be real, so an allowed n stands in.
        point = self._point(goal.run, trial if allowed.all() else np.where(allowed, trial, trial[allowed][0]))
        point |= self.evidence.best(self.bound.parameters, point)
        value = self.evidence.certified(point)
        with_room = raised(value, margins.PLAN - margins.CERTIFICATE, self.bound.max_loss)
        return np.asarray(allowed & (self.scale.outward(with_room) <= goal.target))
