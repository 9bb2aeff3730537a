"""The search behind B_min, for a prior with mass p on a low risk and q = 1 - p on a high one.

A posterior is its weight w on the high risk, and the search runs over the logit s of w's share of q.
Open parameters are tuned inside, for each w: the other order leaves dips too thin for any grid.
"""

from dataclasses import dataclass, replace

import numpy as np

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting, State, common_shape
from pacregistry.arithmetic.wide import Number
from pacregistry.bounds.bound import Bound
from pacregistry.evaluation.compiled_bound import CompiledBound, model_of
from pacregistry.evaluation.confirmation import spot_check
from pacregistry.evaluation.divergence_accuracy import check_divergence
from pacregistry.evaluation.parameters.tuner import Tuner
from pacregistry.hints import Floats, Mask, Reals
from pacregistry.optimize.brent import B, stretched_grid
from pacregistry.optimize.global_minimum import NESTED, THOROUGH, CellBounds, Test, minimise_globally
from pacregistry.optimize.unresolved import exhaustive
from pacregistry.prior_mass.symbolic.optimal_parameters import closed_tuning, tuned_bound

GRID = stretched_grid(31, 36.0, 2.5, (-200.0, -60.0, 60.0))
"""Logits, about 0.6 apart in the middle. The first stands for a share of 0, and the last for all of it."""

# Points searched together, so that their grids fit the cache. A search inside multiplies the arrays' size.
_BLOCK, _NESTED_BLOCK = 8192, 512
# Near enough to share a formula's cancellation, and far enough to be clear of a steep ramp.
_BESIDE = 1 - 1e-4


def check_beside(model: CompiledBound, x: Floats, excess: Number, setting: Setting) -> None:
    """Hold b's floats to its exact value next to a minimum, which itself often lies on the edge of a step."""
    spot_check(model, x * _BESIDE, wide.multiply(excess, _BESIDE), setting)


@dataclass(frozen=True)
class TwoPointPosterior(State):
    """A posterior with risk x. It has weight `rest` = 1 - w on the low risk, and w on the high one.

    `up` and `down` are the logs of its density there, rest/p and w/q.
    """

    x: Floats
    w: Floats
    rest: Floats
    up: Floats
    down: Floats


@dataclass(frozen=True)
class TwoPointPrior(State):
    """`log_odds` is log(q/p), which stays accurate where p underflows."""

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
        # The last grid point is the prior itself, as is every point when p = 0.
        stays = (s >= GRID[-1]) | (self.log_odds == np.inf)
        odds = np.where(stays, 0.0, np.exp(-s))
        down = -np.log1p(odds)
        w = self.q / (1 + odds)
        rest = self.p + w * odds
        # The log of the weight that moves to the low risk, as a multiple of p.
        moved = np.where(stays, -np.inf, self.log_odds + (down - s))
        up = np.maximum(moved, 0) + np.log1p(np.exp(-np.abs(moved)))
        # The first grid point is exactly w = 0, since b may jump at the low risk.
        w *= stays | (s > GRID[0])
        return TwoPointPosterior(self.setting, self.low + self.span * w, w, rest, up, down)


class TwoPointSearch:
    """A bound, ready for two-atom searches.

    Attributes:
        model: b at the best value of each parameter for which that has a closed form.
        tuner: For the parameters that remain.
        block: How many points to search together.
    """

    def __init__(self, bound: Bound) -> None:
        closed = closed_tuning(bound)
        searched = tuned_bound(bound, closed) if closed else bound
        self.model = model_of(searched)
        self.tuner = Tuner(self.model, searched.parameters)
        # Where the value has a closed form, this search only finds the setting to report.
        with exhaustive(False):
            self._declared = Tuner(model_of(bound), bound.parameters) if closed else self.tuner
        self.block = _NESTED_BLOCK if searched.parameters else _BLOCK

    def point(self, weights: TwoPointPosterior) -> tuple[Floats, Number]:
        """The risk and the excess."""
        excess = self.model.divergence.two_atoms(
            weights.w, weights.rest, weights.up, weights.down, weights.setting
        )
        return weights.x, excess

    def value(self, weights: TwoPointPosterior) -> Floats:
        """The bound, with its open parameters tuned."""
        return self.tuner.least(self.point, weights)

    def parameters(self, weights: TwoPointPosterior) -> Setting:
        """The setting that reaches `value`. This is also where b's floats are held to its exact value."""
        tuned = self._declared.best(self.point, weights)
        check_divergence(self._declared.model, weights.setting | tuned)
        check_beside(self._declared.model, *self.point(weights | tuned), weights.setting | tuned)
        return tuned

    def limits(self, under: Test[B]) -> CellBounds[B] | None:
        """x grows with w and d falls, so by A1 and A2 nothing in a cell beats its least x and least d."""
        if not (self.model.hides_dips or self.tuner.excludes):
            return None
        return CellBounds.by_monotonicity(under, NESTED if self.tuner.parameters else THOROUGH)

    @np.errstate(all="ignore")
    def least_bound(self, prior: TwoPointPrior) -> tuple[Floats, TwoPointPosterior]:
        """B_min, and the posterior that attains it."""

        def under(for_x: Floats, for_d: Floats, bar: Floats, part: TwoPointPrior) -> Mask:
            return self.value(replace(part.posterior(for_d), x=part.posterior(for_x).x)) < bar

        [size] = common_shape(prior)
        s, value = minimise_globally(
            lambda s, part: self.value(part.posterior(s)), self.limits(under), GRID, prior, size
        )
        self.model.require_real(value)
        return value, prior.posterior(s)
