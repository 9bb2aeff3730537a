"""The search behind Q-bar and the sufficient mass: the least p on a low risk that reaches a target.

Each weight w on the high risk leaves a budget for d, and so has a least p of its own. The search is for the
least of those, over the logit s of w's share of its limit, so no root search runs around it.
"""

from dataclasses import dataclass, replace

import numpy as np

from pacregistry import margins
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting, State, common_shape, flatten, spread, take
from pacregistry.evaluation.divergence import FAR, log_ratio_down
from pacregistry.evaluation.parameters import tuning
from pacregistry.hints import Floats, Mask
from pacregistry.optimize.global_minimum import minimise_globally
from pacregistry.optimize.roots import crossing
from pacregistry.optimize.unresolved import report_unresolved
from pacregistry.prior_mass.b_min_search import GRID, TwoPointPosterior, TwoPointPrior, TwoPointSearch

# The limit on w is found to a float's relative precision, for any limit above 1e-14.
_WEIGHT_PRECISION = 1e-30
# Rounds converge like Newton's method. Just above the threshold, each first gains only a factor e.
_MOST_ROUNDS = 100


@dataclass(frozen=True)
class MassGoal(State):
    """A target for the bound, with a prior on the risks `low` and `high`."""

    low: Floats
    high: Floats
    target: Floats


@dataclass(frozen=True)
class MinimumMass:
    """`log_mass` is -inf where any mass will do, and 0 where none does. `floor` is the bound at p = 1."""

    log_mass: Floats
    unreachable: Mask
    floor: Floats
    parameters: Setting


@dataclass(frozen=True)
class _Candidate(State):
    """A posterior with risk x and weights `rest` = 1 - w and w, before its prior is known."""

    x: Floats
    w: Floats
    rest: Floats
    target: Floats

    def against(self, log_p: Floats) -> TwoPointPosterior:
        """With a p above `rest`, the prior is the better posterior, and this takes its divergence."""
        up = np.clip(np.log(self.rest) - log_p, 0, FAR)
        return TwoPointPosterior(
            self.setting, self.x, self.w, self.rest, up, log_ratio_down(self.w, self.rest, up)
        )


@dataclass(frozen=True)
class _Range(State):
    """The posteriors whose risk allows the target: x = low + span w, for w up to `limit`."""

    low: Floats
    span: Floats
    limit: Floats
    target: Floats

    def candidate(self, s: Floats) -> _Candidate:
        odds = np.exp(-s)
        w = self.limit / (1 + odds)
        rest = np.minimum((1 - self.limit) + w * odds, 1.0)
        # The first grid point is exactly w = 0, since b may jump at the low risk.
        w *= s > GRID[0]
        return _Candidate(self.setting, self.low + self.span * w, w, rest, self.target)


@np.errstate(all="ignore")
def minimum_mass(solver: TwoPointSearch, goal: MassGoal) -> MinimumMass:
    shape = common_shape(goal)
    low, high, target = (spread(part, shape) for part in (goal.low, goal.high, goal.target))
    # An unbounded loss allows no weight on the high risk, and a span of 0 gives it none.
    unbounded = np.isinf(high)
    high = np.where(unbounded, low, high)
    floor, at_high = (solver.tuner.at_prior(x, goal.setting) for x in (low, high))
    solver.model.require_real(np.append(floor, at_high))
    unreachable = floor > target
    any_mass = (at_high <= target) & ~unbounded & ~unreachable
    log_mass = np.where(any_mass, -np.inf, 0.0)
    x, w, rest = np.where(any_mass, high, low), np.zeros(shape), np.ones(shape)
    searched = ~(unreachable | any_mass)
    if searched.any():
        whole = take(_Range(goal.setting, low, high - low, rest, target), searched)
        allowed = _limited(solver, whole, (floor - target)[searched], (at_high - target)[searched])
        search = _by_rounds if solver.tuner.one_basin and not solver.model.hides_dips else _by_budgets
        log_mass[searched], best = search(solver, allowed)
        solver.model.require_real(log_mass)
        x[searched], w[searched], rest[searched] = best.x, best.w, best.rest
    weights = _Candidate(goal.setting, x, w, rest, target).against(np.where(searched, log_mass, 0.0))
    return MinimumMass(log_mass, unreachable, floor, solver.parameters(weights))


def _limited(solver: TwoPointSearch, whole: _Range, at_low: Floats, at_high: Floats) -> _Range:
    """Up to the w at which the risk alone uses up the target. `at_low` and `at_high` are b - target."""

    def overshoot(w: Floats, part: _Range) -> Floats:
        return solver.tuner.at_prior(part.low + part.span * w, part.setting) - part.target

    limit, rows = np.zeros(at_low.size), whole.span > 0
    limit[rows], _ = crossing(
        overshoot, (0.0, 1.0, at_low[rows], at_high[rows]), take(whole, rows), _WEIGHT_PRECISION
    )
    return replace(whole, limit=limit)


def _log_mass(solver: TwoPointSearch, candidate: _Candidate) -> Floats:
    """The least log p with which this posterior reaches the target, once D has no open parameter.

    Where none does, it is the positive shortfall, which leads a parameter's search to where one does.
    """
    flat, shape = flatten(candidate)
    x, w, rest = (spread(part, common_shape(flat)) for part in (flat.x, flat.w, flat.rest))
    excess = solver.tuner.budget(x, flat.target, flat.setting)
    spendable = wide.less(0.0, excess)
    if spendable.all():
        return (np.log(rest) - solver.model.divergence.largest_ratio(w, rest, excess, flat.setting)).reshape(
            shape
        )
    result = np.where(np.isnan(wide.narrow(excess)), np.nan, np.log(rest))
    result[spendable] -= solver.model.divergence.largest_ratio(
        *take((w, rest, excess, flat.setting), spendable)
    )
    if solver.tuner.shaping:
        short = wide.less(excess, 0.0)
        there, target, setting = take((x, flat.target, flat.setting), short)
        result[short] = 1 + np.log1p(np.abs(solver.tuner.value(there, 0.0, setting) / target - 1))
    return result.reshape(shape)


def _tuned_log_mass(solver: TwoPointSearch, candidate: _Candidate) -> Floats:
    found = tuning.least(lambda part: _log_mass(solver, part), solver.tuner.shaping, candidate, unit=1.0)
    # Within the limit the prior itself reaches the target, so p = 1 - w is always enough.
    return np.minimum(found, np.log(candidate.rest))


def _by_budgets(solver: TwoPointSearch, allowed: _Range) -> tuple[Floats, _Candidate]:
    def under(for_x: Floats, for_d: Floats, log_p: Floats, part: _Range) -> Mask:
        weights = replace(part.candidate(for_d), x=part.candidate(for_x).x).against(log_p)
        return solver.value(weights) <= part.target

    def objective(s: Floats, part: _Range) -> Floats:
        return _tuned_log_mass(solver, part.candidate(s))

    s, log_mass = minimise_globally(
        objective, solver.limits(under), GRID, allowed, allowed.limit.size, unit=1.0
    )
    return log_mass, allowed.candidate(s)


def _by_rounds(solver: TwoPointSearch, allowed: _Range) -> tuple[Floats, _Candidate]:
    """For a parameter in D, which is far cheaper to tune for a given p than inside each budget.

    Each round finds the best posterior and setting for the mass so far, and then the least mass that those
    two need. It stops when that is no less, so b must have no flat part.
    """
    best = allowed.candidate(np.full(allowed.limit.size, GRID[0]))
    log_mass = _tuned_log_mass(solver, best)
    rows = np.flatnonzero(np.isfinite(log_mass))
    for _ in range(_MOST_ROUNDS):
        if not rows.size:
            return log_mass, best
        part = take(allowed, rows)
        _, found = solver.least_bound(TwoPointPrior.of(part.setting, part.low, part.span, log_mass[rows]))
        found |= solver.tuner.best(solver.point, found)
        needed = _log_mass(solver, _Candidate(found.setting, found.x, found.w, found.rest, part.target))
        gained = needed < log_mass[rows] - margins.SEARCH_TOLERANCE * np.maximum(1, -log_mass[rows])
        rows, found = rows[gained], take(found, gained)
        log_mass[rows], best.x[rows], best.w[rows], best.rest[rows] = (
            needed[gained],
            found.x,
            found.w,
            found.rest,
        )
        rows = rows[np.isfinite(log_mass[rows])]
    tuner = solver.tuner
    report_unresolved(f"Tuning {solver.model.name} did not converge.", tuner.how_to_set(tuner.shaping))
    return log_mass, best
