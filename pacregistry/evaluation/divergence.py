"""The divergence of a D, in terms that stay accurate when prior masses are tiny.

Everything here is an *excess*, d - D(1), which is 0 when the posterior is the prior.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy

from pacregistry import margins
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting, take
from pacregistry.arithmetic.wide import Number
from pacregistry.atoms.klinv import log_shrink
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.compiler import LOG_T, Program
from pacregistry.evaluation.derivatives import derivative, is_elementary
from pacregistry.evaluation.forms import divergence_form
from pacregistry.hints import Floats, Reals
from pacregistry.optimize.roots import crossing, ladder
from pacregistry.symbols import t

FAR = 1e15
"""The largest log density ratio that is handled. Limits at t = 0 and at infinity are read there."""

# By a log ratio of half this, a term that vanishes like a root of 1/t is below any float's last digit.
_PLATEAU = 1000.0
# Within this log ratio of 1, Gauss's two-point rule errs by less than D(t) - D(1) loses to cancellation.
_NEAR_ONE = 1e-3
_GAUSS_NODES = (0.5 - 12**-0.5, 0.5 + 12**-0.5)
# With every log ratio below this, the excess is under 1e-4, and an error of 1e-16 in the total weight shows.
_NEAR_PRIOR = 1e-2
DIFFERENCE_STEP = 1e-5
"""For a central difference: about the cube root of a float's precision, where its two errors balance."""
# Logs of log ratios to try, from a few nats outwards.
_LOG_RATIOS = np.log([1e-20, 1e-9, 1e-3, 0.1, 2.0, 20.0, 300.0, 1e5, FAR]).tolist()
TINY = 1e-300
"""Stands for "just above 0", as where rounding has given a bracket's end the wrong sign."""


@dataclass(frozen=True)
class _Allowance:
    """A posterior with weights `rest` = 1 - w and w on two atoms, and the log of its largest excess."""

    w: Floats
    rest: Floats
    log_excess: Floats
    setting: Setting


def log_ratio_down(w: Floats, rest: Floats, up: Floats) -> Floats:
    """log(w/q), given up = log(rest/p), where rest = 1 - w and q = 1 - p."""
    return -np.log1p(-rest * np.expm1(-up) / w)


class Divergence:
    """Floats D. Its subclasses are the fast paths. `steep` says that b magnifies errors in a small excess."""

    def __init__(self, D: sympy.Expr, at_one: sympy.Expr, steep: bool) -> None:
        self._slope = Program(derivative(D, t), log_of=t) if steep and is_elementary(D, t) else None
        self.form = divergence_form(D)
        self.kind = self.form.kind
        self.symbols = sorted(symbol.name for symbol in D.free_symbols - {t})
        self._above_one = Program(D - at_one, log_of=t)
        self._at_one = Program(at_one)
        self._scale, self._order = Program(self.form.scale), Program(self.form.order)

    def at_one(self, data: Setting) -> Number:
        return self._at_one(ARRAYS, data)

    def scale(self, data: Setting) -> Floats:
        return wide.narrow(self._scale(ARRAYS, data))

    def order(self, data: Setting) -> Floats:
        return wide.narrow(self._order(ARRAYS, data))

    def per_posterior(self, log_ratio: Reals, data: Setting) -> Number:
        """A function of the log density whose posterior mean is the excess."""
        value = self._as_written(log_ratio, data)
        if not np.any(log_ratio > _PLATEAU):
            return value
        # A D that grows linearly is often a difference of terms like t log t, whose rounding errors grow with
        # log t. Once D(t)/t has settled, a change that such errors could explain is taken to be one.
        early, late = (wide.narrow(self._as_written(np.float64(u), data)) for u in (_PLATEAU / 2, _PLATEAU))
        with np.errstate(all="ignore"):
            noise = margins.FEW_ROUNDINGS * np.maximum(np.abs(late), 1)
            settled = (np.abs(late - early) < noise * _PLATEAU) & (
                np.abs(wide.narrow(value) - late) < noise * log_ratio
            )
        return wide.where(settled & (log_ratio > _PLATEAU), late, value)

    def _as_written(self, log_ratio: Reals, data: Setting) -> Number:
        ratio = wide.exp(log_ratio)
        value = self._above_one(ARRAYS, data | {"t": ratio, LOG_T: log_ratio})
        if self._slope is not None and np.any(near := np.abs(log_ratio) < _NEAR_ONE):
            # D(t) - D(1) cancels near 1, and the integral of D' by Gauss's two-point rule does not.
            step = np.expm1(np.where(near, log_ratio, 0.0))
            nodes = [data | {"t": 1 + k * step, LOG_T: np.log1p(k * step)} for k in _GAUSS_NODES]
            integral = step * sum(wide.narrow(self._slope(ARRAYS, node)) for node in nodes) / 2
            noise = 4 * margins.FEW_ROUNDINGS * np.maximum(np.abs(wide.narrow(self.at_one(data))), 1)
            value = wide.where(near & (np.abs(integral - wide.narrow(value)) < noise), integral, value)
        if not np.all(log_ratio):
            value = wide.where(log_ratio == 0, 0.0, value)
        return wide.divide(value, ratio)

    @np.errstate(all="ignore")
    def categorical(self, log_posterior: Floats, log_prior: Floats, data: Setting) -> Number:
        """The excess between two normalised distributions, at one setting of the parameters.

        Where dropping mass costs nothing, the posterior may stop short of the prior's length.
        """
        whole = log_posterior.size == log_prior.size
        log_prior = log_prior[: log_posterior.size]
        dropped, added = log_posterior == -np.inf, log_prior == -np.inf
        shared = slice(None) if not (dropped.any() or added.any()) else ~(dropped | added)
        weights, log_ratios = wide.exp(log_posterior[shared]), log_posterior[shared] - log_prior[shared]
        excess = wide.total(wide.multiply(weights, self.per_posterior(log_ratios, data)))
        if whole and np.array_equal(dropped, added) and np.abs(log_ratios).max() < _NEAR_PRIOR:
            # Rounding leaves the two totals unequal, which close to the prior would be most of d.
            below, above = wide.narrow(self.per_posterior(DIFFERENCE_STEP * np.array([-1, 1]), data))
            surplus = np.sum(wide.narrow(weights) * -np.expm1(-log_ratios))
            excess = wide.subtract(
                excess, np.nan_to_num((above - below) / (2 * DIFFERENCE_STEP) * surplus, posinf=0, neginf=0)
            )
        for lost, way in ((log_prior[dropped & ~added], -1), (log_posterior[added & ~dropped], 1)):
            if lost.size:
                excess = wide.add(excess, wide.multiply(wide.total(wide.exp(lost)), self.limit(way, data)))
        return self.within_range(wide.maximum(excess, 0.0), data)

    def within_range(self, excess: Number, data: Setting) -> Number:
        """The excess, cut off at the most that a posterior can have. b need be real only up to there."""
        most = self.most_excess(data)
        return excess if np.all(most == np.inf) else wide.minimum(excess, most)

    def most_excess(self, data: Setting) -> Reals:
        """The excess of a posterior that shares nothing with the prior. It is finite if D grows linearly."""
        return self.limit(-1, data) + self.limit(1, data)

    def limit(self, way: int, data: Setting) -> Floats:
        """The cost of a unit of prior mass that the posterior drops (-1), or of mass that it adds (1)."""
        return self._limit(way, data) if self.symbols else self._constant_limits[way]

    @cached_property
    def _constant_limits(self) -> dict[int, Floats]:
        return {way: self._limit(way, {}) for way in (-1, 1)}

    @np.errstate(all="ignore")
    def _limit(self, way: int, data: Setting) -> Floats:
        def cost(log_ratio: Reals) -> Floats:
            value = self.per_posterior(log_ratio, data)
            return wide.narrow(wide.multiply(value, wide.exp(log_ratio)) if way < 0 else value)

        near, far = cost(np.float64(way * FAR / 10)), cost(np.float64(way * FAR))
        return np.where(np.isclose(near, far, rtol=margins.ACCURACY, atol=TINY), far, np.inf)

    def point_mass(self, log_count: Reals, data: Setting) -> Number:
        """The excess of one predictor out of exp(log_count) equally likely ones."""
        dropped = wide.where(log_count > 0, self.limit(-1, data), 0.0)
        return wide.add(self.per_posterior(log_count, data), wide.multiply(-np.expm1(-log_count), dropped))

    def two_atoms(self, w: Floats, rest: Floats, up: Floats, down: Floats, data: Setting) -> Number:
        """The excess for posterior weights `rest` = 1 - w and w, with log densities `up` and `down`."""
        return self.within_range(self._two_atoms(w, rest, up, down, data), data)

    def _two_atoms(self, w: Floats, rest: Floats, up: Floats, down: Floats, data: Setting) -> Number:
        good = wide.multiply(rest, self.per_posterior(up, data))
        if np.all(w):
            poor = wide.multiply(w, self.per_posterior(down, data))
        else:
            # With w = 0, all of q = 1 - exp(-up) is dropped, at D(0), which may be infinite.
            dropped = np.where(up > 0, -np.expm1(-up) * self.limit(-1, data), 0.0)
            poor = wide.where(
                w == 0, dropped, wide.multiply(w, self.per_posterior(np.where(w, down, -1), data))
            )
        return wide.maximum(wide.add(good, poor), 0.0)

    def largest_ratio(self, w: Floats, rest: Floats, excess: Number, data: Setting) -> Floats:
        """The largest log((1 - w)/p) whose excess stays within `excess`. All arguments are flat."""
        allowance = _Allowance(w, rest, wide.log(excess), data)
        return np.exp(ladder(self._overshoot, _LOG_RATIOS, allowance, w.size, margins.SEARCH_TOLERANCE)[0])

    def _overshoot(self, log_up: Floats, allowance: _Allowance) -> Floats:
        w, rest, up = allowance.w, allowance.rest, np.exp(log_up)
        used = wide.log(self._two_atoms(w, rest, up, log_ratio_down(w, rest, up), allowance.setting))
        return np.where(used == allowance.log_excess, 0.0, np.arcsinh(used - allowance.log_excess))


class KullbackLeibler(Divergence):
    def most_excess(self, data: Setting) -> Reals:
        return np.inf

    def per_posterior(self, log_ratio: Reals, data: Setting) -> Number:
        return log_ratio if self.form.scale == 1 else wide.multiply(self.scale(data), log_ratio)

    def largest_ratio(self, w: Floats, rest: Floats, excess: Number, data: Setting) -> Floats:
        c = wide.narrow(excess) / self.scale(data)
        return np.where(np.isinf(c), np.inf, log_shrink(w, rest, c))


class PowerDivergence(Divergence):
    def most_excess(self, data: Setting) -> Reals:
        # A convex multiple of a power has a negative scale just where the order lies between 0 and 1.
        scale = self.scale(data)
        return np.where(scale < 0, -scale, np.inf)

    def per_posterior(self, log_ratio: Reals, data: Setting) -> Number:
        return wide.multiply(self.scale(data), wide.expm1((self.order(data) - 1) * log_ratio))

    def largest_ratio(self, w: Floats, rest: Floats, excess: Number, data: Setting) -> Floats:
        power = self.order(data) - 1
        if not np.all((power > 0) & (self.scale(data) > 0)):
            return super().largest_ratio(w, rest, excess, data)
        # The atom that loses weight contributes between -w and 0, which brackets the other's share.
        unit = wide.divide(excess, self.scale(data))
        low, high = (
            wide.narrow(wide.log1p(wide.divide(wide.add(unit, slack), rest))) / power for slack in (0.0, w)
        )
        rows = np.flatnonzero((high > low * (1 + margins.SEARCH_TOLERANCE)) & (low > 0))
        allowance = take(_Allowance(w, rest, wide.log(excess), data), rows)
        a, b = np.log(low[rows]), np.log(high[rows])
        fa, fb = np.minimum(self._overshoot(a, allowance), 0), np.maximum(self._overshoot(b, allowance), TINY)
        low[rows] = np.exp(crossing(self._overshoot, (a, b, fa, fb), allowance, margins.SEARCH_TOLERANCE)[0])
        return low


def divergence_of(D: sympy.Expr, at_one: sympy.Expr, steep: bool = False) -> Divergence:
    kinds = {"kl": KullbackLeibler, "power": PowerDivergence, "general": Divergence}
    return kinds[divergence_form(D).kind](D, at_one, steep)
