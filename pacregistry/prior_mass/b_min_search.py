"""Where B_min is minimised: `TwoPointSearch.minimise`.

The prior has mass p on a low risk and q = 1 - p on a high one. A posterior is its weight w on the high risk:

    x(w) = low + (high - low) w,    d(w) = p D((1 - w)/p) + q D(w/q),    B_min = min b(x(w), d(w)).

A w above q raises both x and d, so w runs over [0, q], on which x increases and d decreases. The search
variable is s = logit(w/q), which resolves both ends. It is a grid search refined by Brent's method. If b
could have a local minimum too narrow for the grid, branch and bound follows: by A1 and A2, b on an interval
of w is at least b at the interval's smallest x and smallest d.

Open parameters are minimised inside, for each w, because the other order creates local minima too narrow for
any grid. "Excess" means the excess divergence d - D(1).
"""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from pacregistry.arithmetic.batches import Setting, State, common_shape, flatten
from pacregistry.arithmetic.wide import Number
from pacregistry.bounds.bound import Bound
from pacregistry.evaluation.accuracy_checks import check_b_near_minimum, check_divergence
from pacregistry.evaluation.compiled_bound import compile_bound
from pacregistry.evaluation.parameters.search import ParameterSearch, descend_over
from pacregistry.hints import Floats, Mask, Reals
from pacregistry.optimize.brent import B, minimise, stretched_grid
from pacregistry.optimize.global_minimum import (
    NESTED,
    THOROUGH,
    CellBounds,
    CellTest,
    minimise_globally,
    requiring_global_minimum,
)
from pacregistry.prior_mass.symbolic.optimal_parameters import tune_in_closed_form

S = TypeVar("S", bound=State)

LOGIT_GRID = stretched_grid(31, 36.0, 2.5, (-200.0, -60.0, 60.0))
"""Values of s, about 0.6 apart in the middle. The first stands for w = 0, and the last for the largest w."""

# Points searched together, so that their grids fit the cache. A parameter search multiplies the arrays' size.
_BLOCK, _NESTED_BLOCK = 8192, 512


@dataclass(frozen=True)
class TwoPointPosterior(State):
    """A posterior with risk x, which has weight `rest` = 1 - w on the low risk and w on the high one.

    `log_up` = log(rest/p) and `log_down` = log(w/q) are the logs of its density against the prior.
    """

    x: Floats
    w: Floats
    rest: Floats
    log_up: Floats
    log_down: Floats


@dataclass(frozen=True)
class TwoPointPrior(State):
    """Mass p on the risk `low`, and q on `low + span`. `log_odds` = log(q/p) survives an underflow of p."""

    low: Reals
    span: Floats
    p: Floats
    q: Floats
    log_odds: Floats

    @classmethod
    def of(cls, setting: Setting, low: Reals, span: Floats, log_p: Floats) -> "TwoPointPrior":
        q = -np.expm1(log_p)
        return cls(setting, low, span, np.exp(log_p), q, np.log(q) - log_p)

    def posterior(self, s: Floats) -> TwoPointPosterior:
        """The posterior with logit(w/q) = s."""
        # The last grid point is the prior itself, as is every point when p = 0.
        is_prior = (s >= LOGIT_GRID[-1]) | (self.log_odds == np.inf)
        odds = np.where(is_prior, 0.0, np.exp(-s))
        log_down = -np.log1p(odds)
        w = self.q / (1 + odds)
        rest = self.p + w * odds
        # log((q - w)/p): the weight that moves to the low risk, as a multiple of p.
        log_moved = np.where(is_prior, -np.inf, self.log_odds + (log_down - s))
        log_up = np.maximum(log_moved, 0) + np.log1p(np.exp(-np.abs(log_moved)))
        # The first grid point is exactly w = 0, since b may jump at the low risk.
        w *= is_prior | (s > LOGIT_GRID[0])
        return TwoPointPosterior(self.setting, self.low + self.span * w, w, rest, log_up, log_down)


class TwoPointSearch:
    """A bound, prepared for minimisation over two-point posteriors.

    Attributes:
        compiled: The bound, after substituting each parameter whose best value has a closed form.
        parameter_search: The search over the parameters that remain.
        block_size: How many points to search together.
    """

    def __init__(self, bound: Bound) -> None:
        reduced, substituted = tune_in_closed_form(bound)
        self.compiled = compile_bound(reduced)
        self.parameter_search = self._full_search = ParameterSearch(self.compiled, reduced.parameters)
        if substituted:
            # This search only finds the parameter values to report, so it need not be global.
            with requiring_global_minimum(False):
                self._full_search = ParameterSearch(compile_bound(bound), bound.parameters)
        self.block_size = _NESTED_BLOCK if reduced.parameters else _BLOCK

    @np.errstate(all="ignore")
    def minimise(self, prior: TwoPointPrior) -> tuple[Floats, TwoPointPosterior]:
        """B_min, and the posterior that attains it."""

        def is_below(s_for_x: Floats, s_for_d: Floats, level: Floats, part: TwoPointPrior) -> Mask:
            return self.value(replace(part.posterior(s_for_d), x=part.posterior(s_for_x).x)) < level

        [size] = common_shape(prior)
        s, value = minimise_globally(
            lambda s, part: self.value(part.posterior(s)), self.cell_bounds(is_below), LOGIT_GRID, prior, size
        )
        self.compiled.require_real(value)
        s, value = self.refine(
            lambda search, s, part: search.value(part.posterior(s)), prior, prior.posterior(s), s, value
        )
        return value, prior.posterior(s)

    def refine(
        self,
        f: Callable[["TwoPointSearch", Floats, S], Floats],
        batch: S,
        best: TwoPointPosterior,
        s: Floats,
        minimum: Floats,
        unit: float = 0.0,
    ) -> tuple[Floats, Floats]:
        """The minimiser s and the minimum of f(self, s, batch), improved from those found at `best`.

        Each value of an integer parameter may give a local minimum in s, and branch and bound tells those
        apart only to its tolerance. So the values near the best one each get a search in s of their own.
        """

        def solve(search: TwoPointSearch, part: int, points: S) -> Floats:
            """Part 0 is the minimiser, and part 1 the minimum."""
            flat, shape = flatten(points)
            return minimise(partial(f, search), LOGIT_GRID, flat, math.prod(shape), unit)[part].reshape(shape)

        tuned = self.parameter_search.parameters
        for parameter in (p for p in tuned if p.integer):
            held = copy.copy(self)
            held.parameter_search = ParameterSearch(self.compiled, [p for p in tuned if p != parameter])
            start = self.parameter_search.minimiser(self.risk_and_excess, best)[parameter.name]
            whole, _ = descend_over(partial(solve, held, 1), parameter, batch | {parameter.name: start})
            other = solve(held, 0, batch | whole)
            value = f(self, other, batch)
            s, minimum = np.where(value < minimum, other, s), np.fmin(value, minimum)
        return s, minimum

    def value(self, posterior: TwoPointPosterior) -> Floats:
        """b for this posterior, minimised over the open parameters."""
        return self.parameter_search.minimum(self.risk_and_excess, posterior)

    def risk_and_excess(self, posterior: TwoPointPosterior) -> tuple[Floats, Number]:
        excess = self.compiled.divergence.two_point_excess(
            posterior.w, posterior.rest, posterior.log_up, posterior.log_down, posterior.setting
        )
        return posterior.x, excess

    def cell_bounds(self, is_below: CellTest[B]) -> CellBounds[B] | None:
        """The bounds for branch and bound on intervals of s, or None if the grid is enough for this b."""
        if not (self.compiled.may_have_narrow_minima or self.parameter_search.needs_branch_and_bound):
            return None
        return CellBounds.by_monotonicity(is_below, NESTED if self.parameter_search.parameters else THOROUGH)

    def checked_parameters(self, posterior: TwoPointPosterior) -> Setting:
        """The parameter values that attain `value`. D and b are checked there against ball arithmetic."""
        best = self._full_search.minimiser(self.risk_and_excess, posterior)
        declared, setting = self._full_search.compiled, posterior.setting | best
        check_divergence(declared, setting)
        check_b_near_minimum(declared, *self.risk_and_excess(posterior | best), setting)
        return best
