"""Solving "certificate <= target" for one input, by bisection over the integers or the floats."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pacregistry import margins
from pacregistry.arguments.limits import Limits
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting, common_shape
from pacregistry.bounds.bound import Bound
from pacregistry.certificates.bound_evaluator import BoundEvaluator, RiskAndDivergence
from pacregistry.certificates.certify import BoundInputs
from pacregistry.certificates.divergences.input_kinds import DivergenceInput
from pacregistry.certificates.loss_scaling import LossScale
from pacregistry.certificates.parameter_grid import parameters_fit
from pacregistry.evaluation.upward_rounding import add_margin
from pacregistry.hints import Floats, Integers, Mask
from pacregistry.statuses import PlainStrEnum

# Beyond this, floats no longer hold every whole number.
_LARGEST_COUNT = 2**53
# A bound need not decrease in n, so counts 26% apart are tried, and bisection starts from the first success.
_COUNTS = np.unique(np.geomspace(1, _LARGEST_COUNT, 160).astype(np.int64))
# A risk or divergence that reaches the target even at this size is reported as unbounded.
_LARGEST_FLOAT = sys.float_info.max


class PlannedInput(PlainStrEnum):
    """The input that a plan solves for."""

    N = "n"
    MC_SAMPLES = "mc_samples"
    RISK = "risk"
    DIVERGENCE = "divergence"

    @property
    def is_count(self) -> bool:
        """A plan finds the minimum of a count, and the maximum of a risk or divergence."""
        return self in (PlannedInput.N, PlannedInput.MC_SAMPLES)


@dataclass(frozen=True)
class PlanGoal:
    """A run in which one input is a placeholder, and the risk to certify. Risks are in the loss's units."""

    run: BoundInputs
    target: Floats


@dataclass(frozen=True)
class PlanAnswer:
    value: Floats
    reachable: Mask
    parameters: Setting


def _first_true(test: Callable[[Integers], Mask], knots: Integers, size: int) -> tuple[Integers, Mask]:
    """For each of `size` points, an integer at which `test` turns true, and whether there is one.

    Bisection runs between the first of the increasing `knots` that passes and the knot before it.
    """
    passes = np.broadcast_to(test(knots[:, None]), (len(knots), size))
    index = np.argmax(passes, axis=0)
    low, high = knots[np.maximum(index - 1, 0)], knots[index]
    while np.any(high - 1 > low):
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        passed = test(middle)
        low, high = np.where(passed, low, middle), np.where(passed, middle, high)
    return high, np.asarray(passes.any(axis=0))


def _rank(values: Floats) -> Integers:
    """An increasing map of adjacent floats to consecutive integers, so that bisection is exact."""
    return np.asarray(np.sign(values).astype(np.int64) * np.abs(values).view(np.int64))


def _of_rank(ranks: Integers) -> Floats:
    return np.asarray(np.sign(ranks) * np.abs(ranks).view(np.float64))


@dataclass(frozen=True)
class PlanSolver:
    """Solves for one input. Every open parameter is optimised, since a plan is made before the data."""

    bound: Bound
    evaluator: BoundEvaluator
    scale: LossScale
    unknown: PlannedInput

    @np.errstate(all="ignore")
    def solve(self, goal: PlanGoal) -> PlanAnswer:
        """The answers for one flat block of goals."""
        return self._min_count(goal) if self.unknown.is_count else self._max_value(goal)

    def _min_count(self, goal: PlanGoal) -> PlanAnswer:
        [size] = common_shape(goal)
        limits = Limits.of(self.bound) if self.unknown is PlannedInput.N else Limits()
        knots = np.unique(limits.nearest_n(_COUNTS)).astype(np.int64)
        if self.unknown is PlannedInput.N and Limits.to_explore(self.bound) != limits:
            # Each n needs a numerical constant, so none is tried beyond the first that reaches every target.
            enough = (
                k for k, knot in enumerate(knots) if self._reaches(goal, np.full(size, float(knot))).all()
            )
            knots = knots[: next(enough, knots.size) + 1]
        count, reachable = _first_true(lambda trial: self._reaches(goal, trial.astype(float)), knots, size)
        nearest = np.where(reachable, count, knots[-1]).astype(float)
        value = np.where(reachable, nearest, np.inf)
        return PlanAnswer(value, reachable, self._best_parameters(goal.run, nearest))

    def _max_value(self, goal: PlanGoal) -> PlanAnswer:
        [size] = common_shape(goal)
        low, high = (self.scale.low, self.scale.high) if self.unknown is PlannedInput.RISK else (0.0, np.inf)
        ends = _rank(np.array([low, min(high, _LARGEST_FLOAT)], dtype=float))
        offset = self._offset(goal.run)
        first_failure, ever_fails = _first_true(
            lambda rank: ~self._reaches(goal, _of_rank(rank) + offset), ends, size
        )
        reachable = ~ever_fails | (first_failure > ends[0])
        nearest = _of_rank(np.where(ever_fails, np.maximum(first_failure - 1, ends[0]), ends[1])) + offset
        value = np.where(reachable, np.where(ever_fails, nearest, high), -np.inf)
        return PlanAnswer(value, reachable, self._best_parameters(goal.run, nearest))

    def _offset(self, run: BoundInputs) -> Floats:
        """D(1) if the unknown is d, and otherwise 0. The search is over d - D(1), as D(1) varies by point."""
        if self.unknown is PlannedInput.DIVERGENCE and self.evaluator.source is DivergenceInput.DIVERGENCE:
            return np.asarray(wide.narrow(self.evaluator.model.divergence.at_one(run.setting)))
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
        return replace(run, risk=self.scale.scale_risk(run.risk)).point(self.bound.max_loss)

    def _best_parameters(self, run: BoundInputs, trial: Floats) -> Setting:
        return self.evaluator.minimiser(self.bound.parameters, self._point(run, trial))

    def _reaches(self, goal: PlanGoal, trial: Floats) -> Mask:
        """Whether `certify` would give at most the target, with the unknown at `trial`."""
        allowed = (
            parameters_fit(self.bound, trial) if self.unknown is PlannedInput.N else np.ones((), dtype=bool)
        )
        if not allowed.any():
            return allowed
        # b may not be real at an n where a parameter has no allowed value, so an allowed n stands in.
        point = self._point(goal.run, trial if allowed.all() else np.where(allowed, trial, trial[allowed][0]))
        point |= self.evaluator.minimiser(self.bound.parameters, point)
        value = self.evaluator.upper_bound(point)
        with_margin = add_margin(value, margins.PLAN - margins.CERTIFICATE, self.bound.max_loss)
        return np.asarray(allowed & (self.scale.unscale_upper(with_margin) <= goal.target))
