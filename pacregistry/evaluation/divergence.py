"""The divergence d = E_prior[D(t)] in floats, accurate even when prior masses are tiny.

t is the posterior's density against the prior, and is passed as its logarithm, the log ratio. Results are the
excess divergence d - D(1), "excess" for short, which is 0 when the posterior is the prior.

On two points, the prior has masses p and q = 1 - p, and the posterior has `rest` = 1 - w and w. The log
ratios are `log_up` = log(rest/p) and `log_down` = log(w/q).
"""

from functools import cached_property
from typing import TypeAlias

import numpy as np
import sympy

from pacregistry import margins
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting, take
from pacregistry.arithmetic.wide import Number
from pacregistry.atoms.klinv import log_complement_ratio
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.compiler import LOG_T, Program
from pacregistry.evaluation.derivatives import derivative, is_elementary
from pacregistry.evaluation.forms import divergence_form
from pacregistry.hints import Floats, Reals
from pacregistry.optimize.roots import find_root, refine_root
from pacregistry.symbols import t

MAX_LOG_RATIO = 1e15
"""The largest log density ratio that is handled. Limits at t = 0 and at infinity are evaluated there."""

# By a log ratio of half this, a term that vanishes like a root of 1/t is below any float's last digit.
_PLATEAU = 1000.0
# Where |log t| is below this, Gauss's two-point rule errs by less than D(t) - D(1) loses to cancellation.
_NEAR_ONE = 1e-3
_GAUSS_NODES = (0.5 - 12**-0.5, 0.5 + 12**-0.5)
# With every log ratio below this, the excess is under 1e-4, and an error of 1e-16 in the total weight shows.
_NEAR_PRIOR = 1e-2
DIFFERENCE_STEP = 1e-5
"""For a central difference: about the cube root of a float's precision, where its two errors balance."""
# Values of log(log ratio) that bracket `max_log_ratio`. The search starts in the middle, at 2 nats.
_LOG_RATIOS = np.log([1e-20, 1e-9, 1e-3, 0.1, 2.0, 20.0, 300.0, 1e5, MAX_LOG_RATIO]).tolist()
TINY = 1e-300
"""Stands for "just above 0", as where rounding has given a bracket's end the wrong sign."""

_Constraint: TypeAlias = tuple[Floats, Floats, Floats, Setting]
"""A posterior's weights w and `rest`, the log of the largest excess that it may have, and the setting."""


def log_ratio_down(w: Floats, rest: Floats, log_up: Floats) -> Floats:
    """log(w/q), from the posterior's weights and the log ratio on the other point."""
    return -np.log1p(-rest * np.expm1(-log_up) / w)


class Divergence:
    """Evaluates the excess for any D. The subclasses are fast paths.

    `steep` says that b has a root of the excess, which magnifies rounding errors near the prior.
    """

    def __init__(self, D: sympy.Expr, at_one: sympy.Expr, steep: bool) -> None:
        self._slope = Program(derivative(D, t), log_of=t) if steep and is_elementary(D, t) else None
        self.form = divergence_form(D)
        self.kind = self.form.kind
        self.symbols = sorted(symbol.name for symbol in D.free_symbols - {t})
        self._D_minus_D1 = Program(D - at_one, log_of=t)
        self._at_one = Program(at_one)
        self._scale, self._order = Program(self.form.scale), Program(self.form.order)

    def at_one(self, setting: Setting) -> Number:
        return self._at_one(ARRAYS, setting)

    def scale(self, setting: Setting) -> Floats:
        return wide.narrow(self._scale(ARRAYS, setting))

    def order(self, setting: Setting) -> Floats:
        return wide.narrow(self._order(ARRAYS, setting))

    def pointwise_excess(self, log_ratio: Reals, setting: Setting) -> Number:
        """A function of the log ratio whose posterior mean is the excess. Here it is (D(t) - D(1))/t."""
        value = self._from_formula(log_ratio, setting)
        if not np.any(log_ratio > _PLATEAU):
            return value
        # A D that grows linearly is often a difference of terms like t log t, whose rounding errors grow with
        # log t. Once D(t)/t has converged, a change that such errors could explain is ignored.
        early, late = (
            wide.narrow(self._from_formula(np.float64(u), setting)) for u in (_PLATEAU / 2, _PLATEAU)
        )
        with np.errstate(all="ignore"):
            noise = margins.ROUNDING * np.maximum(np.abs(late), 1)
            converged = (np.abs(late - early) < noise * _PLATEAU) & (
                np.abs(wide.narrow(value) - late) < noise * log_ratio
            )
        return wide.where(converged & (log_ratio > _PLATEAU), late, value)

    def nats(self, excess: Number, setting: Setting) -> Floats:
        """The KL or Renyi divergence that gives this excess, or NaN for a D that has neither."""
        return np.full(np.shape(wide.narrow(excess)), np.nan)

    def _from_formula(self, log_ratio: Reals, setting: Setting) -> Number:
        ratio = wide.exp(log_ratio)
        value = self._D_minus_D1(ARRAYS, setting | {"t": ratio, LOG_T: log_ratio})
        if self._slope is not None and np.any(near := np.abs(log_ratio) < _NEAR_ONE):
            # D(t) - D(1) cancels near 1, and the integral of D' by Gauss's two-point rule does not.
            step = np.expm1(np.where(near, log_ratio, 0.0))
            nodes = [setting | {"t": 1 + k * step, LOG_T: np.log1p(k * step)} for k in _GAUSS_NODES]
            integral = step * sum(wide.narrow(self._slope(ARRAYS, node)) for node in nodes) / 2
            noise = 4 * margins.ROUNDING * np.maximum(np.abs(wide.narrow(self.at_one(setting))), 1)
            value = wide.where(near & (np.abs(integral - wide.narrow(value)) < noise), integral, value)
        if not np.all(log_ratio):
            value = wide.where(log_ratio == 0, 0.0, value)
        return wide.divide(value, ratio)

    @np.errstate(all="ignore")
    def categorical(self, log_posterior: Floats, log_prior: Floats, setting: Setting) -> Number:
        """The excess between two normalised distributions, at one setting of the parameters.

        The posterior may be shorter than the prior if the points that it omits contribute nothing.
        """
        same_length = log_posterior.size == log_prior.size
        log_prior = log_prior[: log_posterior.size]
        dropped, added = log_posterior == -np.inf, log_prior == -np.inf
        shared = slice(None) if not (dropped.any() or added.any()) else ~(dropped | added)
        weights, log_ratios = wide.exp(log_posterior[shared]), log_posterior[shared] - log_prior[shared]
        excess = wide.total(wide.multiply(weights, self.pointwise_excess(log_ratios, setting)))
        if same_length and np.array_equal(dropped, added) and np.abs(log_ratios).max() < _NEAR_PRIOR:
            # Rounding leaves the two totals unequal, which close to the prior would be most of d.
            below, above = wide.narrow(self.pointwise_excess(DIFFERENCE_STEP * np.array([-1, 1]), setting))
            surplus = np.sum(wide.narrow(weights) * -np.expm1(-log_ratios))
            excess = wide.subtract(
                excess, np.nan_to_num((above - below) / (2 * DIFFERENCE_STEP) * surplus, posinf=0, neginf=0)
            )
        for unshared, direction in ((log_prior[dropped & ~added], -1), (log_posterior[added & ~dropped], 1)):
            if unshared.size:
                excess = wide.add(
                    excess, wide.multiply(wide.total(wide.exp(unshared)), self.limit(direction, setting))
                )
        return self.clip_excess(wide.maximum(excess, 0.0), setting)

    def clip_excess(self, excess: Number, setting: Setting) -> Number:
        """The excess, cut off at `excess_supremum`. Beyond that, b need not be real or monotone."""
        supremum = self.excess_supremum(setting)
        return excess if np.all(supremum == np.inf) else wide.minimum(excess, supremum)

    def excess_supremum(self, setting: Setting) -> Reals:
        """The excess of a posterior that is singular to the prior: infinite if D grows superlinearly."""
        return self.limit(-1, setting) + self.limit(1, setting)

    def limit(self, direction: int, setting: Setting) -> Floats:
        """The excess per unit of mass that only the prior has (direction -1), or only the posterior (1).

        These are the limits of D(t) - D(1) at t = 0 and of D(t)/t at infinity. A fast path may first add a
        multiple of t - 1 to D, which leaves d unchanged.
        """
        return self._limit(direction, setting) if self.symbols else self._constant_limits[direction]

    @cached_property
    def _constant_limits(self) -> dict[int, Floats]:
        return {direction: self._limit(direction, {}) for direction in (-1, 1)}

    @np.errstate(all="ignore")
    def _limit(self, direction: int, setting: Setting) -> Floats:
        def cost(log_ratio: Reals) -> Floats:
            value = self.pointwise_excess(log_ratio, setting)
            return wide.narrow(wide.multiply(value, wide.exp(log_ratio)) if direction < 0 else value)

        end = np.float64(direction * MAX_LOG_RATIO)
        near, far = cost(end / 10), cost(end)
        return np.where(np.isclose(near, far, rtol=margins.ACCURACY, atol=TINY), far, np.inf)

    def point_mass(self, log_count: Reals, setting: Setting) -> Number:
        """The excess of a point mass on one of exp(log_count) equally likely predictors."""
        dropped = wide.where(log_count > 0, self.limit(-1, setting), 0.0)
        return wide.add(
            self.pointwise_excess(log_count, setting), wide.multiply(-np.expm1(-log_count), dropped)
        )

    def two_point_excess(
        self, w: Floats, rest: Floats, log_up: Floats, log_down: Floats, setting: Setting
    ) -> Number:
        return self.clip_excess(self._two_point_excess(w, rest, log_up, log_down, setting), setting)

    def _two_point_excess(
        self, w: Floats, rest: Floats, log_up: Floats, log_down: Floats, setting: Setting
    ) -> Number:
        good = wide.multiply(rest, self.pointwise_excess(log_up, setting))
        if np.all(w):
            poor = wide.multiply(w, self.pointwise_excess(log_down, setting))
        else:
            # With w = 0, all of q = 1 - exp(-up) is dropped, at D(0), which may be infinite.
            dropped = np.where(log_up > 0, -np.expm1(-log_up) * self.limit(-1, setting), 0.0)
            poor = wide.where(
                w == 0, dropped, wide.multiply(w, self.pointwise_excess(np.where(w, log_down, -1), setting))
            )
        return wide.maximum(wide.add(good, poor), 0.0)

    def max_log_ratio(self, w: Floats, rest: Floats, excess: Number, setting: Setting) -> Floats:
        """The largest `log_up`, and so the smallest p, that stays within `excess`. Arrays are flat."""
        constraint = w, rest, wide.log(excess), setting
        return np.exp(find_root(self._overshoot, _LOG_RATIOS, constraint, w.size, margins.SEARCH_TOLERANCE))

    def _overshoot(self, log_log_up: Floats, constraint: _Constraint) -> Floats:
        w, rest, allowed, setting = constraint
        log_up = np.exp(log_log_up)
        used = wide.log(self._two_point_excess(w, rest, log_up, log_ratio_down(w, rest, log_up), setting))
        return np.where(used == allowed, 0.0, np.arcsinh(used - allowed))


class KullbackLeibler(Divergence):
    """D is a multiple of t log t, plus an affine function."""

    def excess_supremum(self, setting: Setting) -> Reals:
        return np.inf

    def pointwise_excess(self, log_ratio: Reals, setting: Setting) -> Number:
        return log_ratio if self.form.scale == 1 else wide.multiply(self.scale(setting), log_ratio)

    def nats(self, excess: Number, setting: Setting) -> Floats:
        return wide.narrow(excess) / self.scale(setting)

    def max_log_ratio(self, w: Floats, rest: Floats, excess: Number, setting: Setting) -> Floats:
        c = wide.narrow(excess) / self.scale(setting)
        return np.where(np.isinf(c), np.inf, log_complement_ratio(w, rest, c))


class PowerDivergence(Divergence):
    """D is a multiple of t**order, plus an affine function."""

    def excess_supremum(self, setting: Setting) -> Reals:
        # A convex multiple of a power has a negative scale just where the order lies between 0 and 1.
        scale = self.scale(setting)
        return np.where(scale < 0, -scale, np.inf)

    def pointwise_excess(self, log_ratio: Reals, setting: Setting) -> Number:
        return wide.multiply(self.scale(setting), wide.expm1((self.order(setting) - 1) * log_ratio))

    def nats(self, excess: Number, setting: Setting) -> Floats:
        return wide.narrow(wide.log1p(wide.divide(excess, self.scale(setting)))) / (self.order(setting) - 1)

    def max_log_ratio(self, w: Floats, rest: Floats, excess: Number, setting: Setting) -> Floats:
        power = self.order(setting) - 1
        if not np.all((power > 0) & (self.scale(setting) > 0)):
            return super().max_log_ratio(w, rest, excess, setting)
        # The point with weight w contributes between -w and 0 to excess/scale, which brackets the root.
        unit = wide.divide(excess, self.scale(setting))
        low, high = (
            wide.narrow(wide.log1p(wide.divide(wide.add(unit, slack), rest))) / power for slack in (0.0, w)
        )
        rows = np.flatnonzero((high > low * (1 + margins.SEARCH_TOLERANCE)) & (low > 0))
        constraint = take((w, rest, wide.log(excess), setting), rows)
        a, b = np.log(low[rows]), np.log(high[rows])
        fa = np.minimum(self._overshoot(a, constraint), 0)
        fb = np.maximum(self._overshoot(b, constraint), TINY)
        root, _ = refine_root(self._overshoot, (a, b, fa, fb), constraint, margins.SEARCH_TOLERANCE)
        low[rows] = np.exp(root)
        return low


def divergence_of(D: sympy.Expr, at_one: sympy.Expr, steep: bool = False) -> Divergence:
    """The `Divergence` for D, or its subclass with a fast path if D has that form."""
    kinds = {"kl": KullbackLeibler, "power": PowerDivergence, "general": Divergence}
    return kinds[divergence_form(D).kind](D, at_one, steep)
