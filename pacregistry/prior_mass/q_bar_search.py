"""Where Q-bar is computed: `minimum_mass`, the smallest prior mass p on a low risk that reaches a target.

The rest of the prior is on a high risk, and a posterior is its weight w there, as in `b_min_search`. Solving
B_min(p) = target would put a minimisation inside a root search. The order is exchanged instead:

1. w fixes the risk x = low + (high - low) w, whatever p is.
2. By A2, b(x, d) <= target holds up to a largest excess divergence d - D(1), or "excess".
3. The excess increases as p falls below 1 - w, so it fixes the smallest mass p(w) with which w succeeds.
4. The answer is the minimum of p(w) over w in [0, w_max], where b(x, D(1)) reaches the target at w_max.

Steps 2 and 3 have closed forms or fast iterations for the usual b and D. Step 4 is a search over
s = logit(w/w_max), by the same method as for B_min.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pacregistry import margins
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting, State, broadcast_flat, common_shape, flatten, take
from pacregistry.evaluation.divergence import MAX_LOG_RATIO, log_ratio_down
from pacregistry.evaluation.parameters.search import minimum_over
from pacregistry.hints import Floats, Mask
from pacregistry.optimize.global_minimum import minimise_globally
from pacregistry.optimize.roots import refine_root
from pacregistry.prior_mass.b_min_search import LOGIT_GRID, TwoPointPosterior, TwoPointPrior, TwoPointSearch

# An absolute tolerance that gives w_max a float's relative precision, for any w_max above 1e-14.
_WEIGHT_PRECISION = 1e-30
# `_minimise_by_alternation` converges like Newton's method. Just past the phase transition, early rounds gain
# only a factor e.
_MAX_ROUNDS = 100


@dataclass(frozen=True)
class MinimumMass:
    """`log_mass` is -inf if p = 0 reaches the target, and 0 if p = 1 misses it. `floor` is b at p = 1."""

    log_mass: Floats
    unreachable: Mask
    floor: Floats
    parameters: Setting


@dataclass(frozen=True)
class _Candidate(State):
    """A posterior with risk x and weights `rest` = 1 - w and w, whose prior is still to be found."""

    x: Floats
    w: Floats
    rest: Floats
    target: Floats

    def with_prior(self, log_p: Floats) -> TwoPointPosterior:
        """If p is above `rest`, the prior is itself a better posterior, so the excess is taken as 0."""
        log_up = np.clip(np.log(self.rest) - log_p, 0, MAX_LOG_RATIO)
        log_down = log_ratio_down(self.w, self.rest, log_up)
        return TwoPointPosterior(self.setting, self.x, self.w, self.rest, log_up, log_down)


@dataclass(frozen=True)
class _WeightRange(State):
    """The posteriors with w in [0, w_max], whose risks are x = low + span w."""

    low: Floats
    span: Floats
    w_max: Floats
    target: Floats

    def candidate(self, s: Floats) -> _Candidate:
        """The posterior with logit(w/w_max) = s."""
        odds = np.exp(-s)
        w = self.w_max / (1 + odds)
        rest = np.minimum((1 - self.w_max) + w * odds, 1.0)
        # The first grid point is exactly w = 0, since b may jump at the low risk.
        w *= s > LOGIT_GRID[0]
        return _Candidate(self.setting, self.low + self.span * w, w, rest, self.target)


@np.errstate(all="ignore")
def minimum_mass(
    search: TwoPointSearch, low: Floats, high: Floats, target: Floats, setting: Setting
) -> MinimumMass:
    """The smallest p at each point. The search runs only where p = 1 reaches the target, and p = 0 fails."""
    shape = common_shape((low, high, target, setting))
    low, high, target = (broadcast_flat(part, shape) for part in (low, high, target))
    # An unbounded loss allows no weight on the high risk, and a span of 0 gives it none.
    unbounded = np.isinf(high)
    high = np.where(unbounded, low, high)
    floor, at_high = (search.parameter_search.minimum_at_prior(x, setting) for x in (low, high))
    search.compiled.require_real(np.append(floor, at_high))
    unreachable = floor > target
    none_needed = (at_high <= target) & ~unbounded & ~unreachable
    log_mass = np.where(none_needed, -np.inf, 0.0)
    x, w, rest = np.where(none_needed, high, low), np.zeros(shape), np.ones(shape)
    rows = ~(unreachable | none_needed)
    if rows.any():
        every_weight = take(_WeightRange(setting, low, high - low, rest, target), rows)
        feasible = _feasible_weights(search, every_weight, (floor - target)[rows], (at_high - target)[rows])
        alternate = search.parameter_search.unimodal_in_order and not search.compiled.may_have_narrow_minima
        minimise = _minimise_by_alternation if alternate else _minimise_over_weights
        log_mass[rows], best = minimise(search, feasible)
        search.compiled.require_real(log_mass)
        x[rows], w[rows], rest[rows] = best.x, best.w, best.rest
    posterior = _Candidate(setting, x, w, rest, target).with_prior(np.where(rows, log_mass, 0.0))
    return MinimumMass(log_mass, unreachable, floor, search.checked_parameters(posterior))


def _feasible_weights(
    search: TwoPointSearch, weights: _WeightRange, at_low: Floats, at_high: Floats
) -> _WeightRange:
    """The range cut off at w_max. `at_low` and `at_high` are b(x, D(1)) - target at w = 0 and w = 1."""

    def overshoot(w: Floats, part: _WeightRange) -> Floats:
        return search.parameter_search.minimum_at_prior(part.low + part.span * w, part.setting) - part.target

    w_max, rows = np.zeros(at_low.size), weights.span > 0
    bracket = 0.0, 1.0, at_low[rows], at_high[rows]
    w_max[rows], _ = refine_root(overshoot, bracket, take(weights, rows), _WEIGHT_PRECISION)
    return replace(weights, w_max=w_max)


def _minimise_over_weights(search: TwoPointSearch, feasible: _WeightRange) -> tuple[Floats, _Candidate]:
    """Step 4: the minimum of log p(w), and the posterior that attains it."""

    def log_mass_at(by: TwoPointSearch, s: Floats, part: _WeightRange) -> Floats:
        return _log_mass_over_D_parameters(by, part.candidate(s))

    def is_below(s_for_x: Floats, s_for_d: Floats, log_p: Floats, part: _WeightRange) -> Mask:
        # A posterior needs no more mass than p if it reaches the target with p.
        corner = replace(part.candidate(s_for_d), x=part.candidate(s_for_x).x)
        return search.value(corner.with_prior(log_p)) <= part.target

    s, log_mass = minimise_globally(
        partial(log_mass_at, search),
        search.cell_bounds(is_below),
        LOGIT_GRID,
        feasible,
        feasible.w_max.size,
        unit=1.0,
    )
    best = feasible.candidate(s).with_prior(log_mass)
    s, log_mass = search.refine(log_mass_at, feasible, best, s, log_mass, unit=1.0)
    return log_mass, feasible.candidate(s)


def _log_mass_over_D_parameters(search: TwoPointSearch, candidate: _Candidate) -> Floats:
    """log p(w), minimised over the open parameters that occur in D."""
    in_D = search.parameter_search.in_D
    log_mass = minimum_over(lambda part: _log_mass(search, part), in_D, candidate, unit=1.0)
    # For w <= w_max, a prior that equals the posterior reaches the target, so p = 1 - w always suffices.
    return np.minimum(log_mass, np.log(candidate.rest))


def _log_mass(search: TwoPointSearch, candidate: _Candidate) -> Floats:
    """Steps 2 and 3: log p(w), where the setting holds every parameter of D.

    If those parameters are being searched and no p suffices, the result is a positive penalty that grows with
    b's distance from the target, which leads that search towards feasible values.
    """
    flat, shape = flatten(candidate)
    x, w, rest = (broadcast_flat(part, common_shape(flat)) for part in (flat.x, flat.w, flat.rest))
    excess = search.parameter_search.max_excess(x, flat.target, flat.setting)
    max_log_ratio, positive = search.compiled.divergence.max_log_ratio, wide.less(0.0, excess)
    if positive.all():
        return (np.log(rest) - max_log_ratio(w, rest, excess, flat.setting)).reshape(shape)
    log_mass = np.where(np.isnan(wide.narrow(excess)), np.nan, np.log(rest))
    log_mass[positive] -= max_log_ratio(*take((w, rest, excess, flat.setting), positive))
    if search.parameter_search.in_D:
        infeasible = wide.less(excess, 0.0)
        risk, target, setting = take((x, flat.target, flat.setting), infeasible)
        at_prior = search.parameter_search.minimum_at(risk, 0.0, setting)
        log_mass[infeasible] = 1 + np.log1p(np.abs(at_prior / target - 1))
    return log_mass.reshape(shape)


def _minimise_by_alternation(search: TwoPointSearch, feasible: _WeightRange) -> tuple[Floats, _Candidate]:
    """A fast path for step 4 when alpha in D = t^alpha is open, which is cheap to tune given p.

    Each round finds the posterior and alpha that attain B_min for the current p, and then lowers p to what
    those two need. It stops when p no longer falls, which is the minimum only if b has no flat part.
    """
    best = feasible.candidate(np.full(feasible.w_max.size, LOGIT_GRID[0]))
    log_mass = _log_mass_over_D_parameters(search, best)
    rows = np.flatnonzero(np.isfinite(log_mass))
    for _ in range(_MAX_ROUNDS):
        if not rows.size:
            return log_mass, best
        part = take(feasible, rows)
        _, found = search.minimise(TwoPointPrior.of(part.setting, part.low, part.span, log_mass[rows]))
        found |= search.parameter_search.minimiser(search.risk_and_excess, found)
        needed = _log_mass(search, _Candidate(found.setting, found.x, found.w, found.rest, part.target))
        gained = needed < log_mass[rows] - margins.SEARCH_TOLERANCE * np.maximum(1, -log_mass[rows])
        rows, found = rows[gained], take(found, gained)
        log_mass[rows] = needed[gained]
        best.x[rows], best.w[rows], best.rest[rows] = found.x, found.w, found.rest
        rows = rows[np.isfinite(log_mass[rows])]
    search.parameter_search.report_no_convergence(search.parameter_search.in_D)
    return log_mass, best
