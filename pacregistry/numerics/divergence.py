"""The divergence of a D, in terms that stay accurate when prior masses are tiny.

Everything here is an *excess*, d - D(1), which is 0 when the posterior is the prior.
"""

from typing import Any

import numpy as np

from pacregistry.numerics import kl, wide
from pacregistry.numerics.arrays import ARRAYS
from pacregistry.numerics.batches import Batch, take
from pacregistry.numerics.calculus import derivative, is_elementary
from pacregistry.numerics.forms import divergence_form
from pacregistry.numerics.program import LOG_T, Program
from pacregistry.numerics.roots import crossing, ladder
from pacregistry.numerics.wide import Number
from pacregistry.symbols import t

FAR = 1e15
"""The largest log density ratio that is handled. Limits at t = 0 and at infinity are read there."""

_PLATEAU = 1000.0
_GAUSS_NODES = (0.5 - 12**-0.5, 0.5 + 12**-0.5)
_LOG_RATIOS = np.log([1e-20, 1e-9, 1e-3, 0.1, 2.0, 20.0, 300.0, 1e5, FAR]).tolist()


class Divergence:
    """Any D. Its subclasses are the fast paths. `steep` says that b magnifies errors in a small excess."""

    def __init__(self, D: Any, at_one: Any, steep: bool) -> None:
        self._slope = Program(derivative(D, t), log_of=t) if steep and is_elementary(D, t) else None
        self.form = divergence_form(D)
        self.symbols = sorted(symbol.name for symbol in D.free_symbols - {t})
        self._above_one = Program(D - at_one, log_of=t)
        self._at_one = Program(at_one)
        self._scale, self._order = Program(self.form.scale), Program(self.form.order)

    def at_one(self, data: Batch) -> Number:
        return self._at_one(ARRAYS, data)

    def scale(self, data: Batch) -> Any:
        return wide.narrow(self._scale(ARRAYS, data))

    def order(self, data: Batch) -> Any:
        return wide.narrow(self._order(ARRAYS, data))

    def per_posterior(self, log_ratio: Any, data: Batch) -> Number:
        """A function of the log density whose posterior mean is the excess."""
        value = self._as_written(log_ratio, data)
        if not np.any(log_ratio > _PLATEAU):
            return value
        # A D that grows linearly is often a difference of terms like t log t, whose rounding errors grow with
        # log t. Once D(t)/t has settled, a change that such errors could explain is taken to be one.
        early, late = (wide.narrow(self._as_written(np.float64(u), data)) for u in (_PLATEAU / 2, _PLATEAU))
        with np.errstate(all="ignore"):
            noise = 1e-15 * np.maximum(np.abs(late), 1)
            settled = (np.abs(late - early) < noise * _PLATEAU) & (
                np.abs(wide.narrow(value) - late) < noise * log_ratio
            )
        return wide.where(settled & (log_ratio > _PLATEAU), late, value)

    def _as_written(self, log_ratio: Any, data: Batch) -> Number:
        ratio = wide.exp(log_ratio)
        value = self._above_one(ARRAYS, data | {"t": ratio, LOG_T: log_ratio})
        if self._slope is not None and np.any(near := np.abs(log_ratio) < 1e-3):
            # D(t) - D(1) cancels near 1, and the integral of D' by Gauss's two-point rule does not.
            step = np.expm1(np.where(near, log_ratio, 0.0))
            nodes = [data | {"t": 1 + k * step, LOG_T: np.log1p(k * step)} for k in _GAUSS_NODES]
            integral = step * sum(wide.narrow(self._slope(ARRAYS, node)) for node in nodes) / 2
            noise = 4e-15 * np.maximum(np.abs(wide.narrow(self.at_one(data))), 1)
            value = wide.where(near & (np.abs(integral - wide.narrow(value)) < noise), integral, value)
        if not np.all(log_ratio):
            value = wide.where(log_ratio == 0, 0.0, value)
        return wide.divide(value, ratio)

    @np.errstate(all="ignore")
    def categorical(self, log_posterior: Any, log_prior: Any, data: Batch) -> Number:
        """The excess between two normalised distributions, at one setting of the parameters.

        Where dropping mass costs nothing, the posterior may stop short of the prior's length.
        """
        whole = log_posterior.size == log_prior.size
        log_prior = log_prior[: log_posterior.size]
        dropped, added = log_posterior == -np.inf, log_prior == -np.inf
        shared = slice(None) if not (dropped.any() or added.any()) else ~(dropped | added)
        weights, log_ratios = wide.exp(log_posterior[shared]), log_posterior[shared] - log_prior[shared]
        excess = wide.total(wide.multiply(weights, self.per_posterior(log_ratios, data)))
        if whole and np.array_equal(dropped, added) and np.abs(log_ratios).max() < 1e-2:
            # Rounding leaves the two totals unequal, which close to the prior would be most of d.
            below, above = wide.narrow(self.per_posterior(np.array([-1e-5, 1e-5]), data))
            surplus = np.sum(wide.narrow(weights) * -np.expm1(-log_ratios))
            excess = wide.subtract(
                excess, np.nan_to_num((above - below) / 2e-5 * surplus, posinf=0, neginf=0)
            )
        for lost, way in ((log_prior[dropped & ~added], -1), (log_posterior[added & ~dropped], 1)):
            if lost.size:
                excess = wide.add(excess, wide.multiply(wide.total(wide.exp(lost)), self.limit(way, data)))
        return wide.maximum(excess, 0.0)

    def limit(self, way: int, data: Batch) -> Any:
        """The cost of a unit of prior mass that the posterior drops (-1), or of mass that it adds (1)."""

        def cost(log_ratio: Any) -> Any:
            value = self.per_posterior(log_ratio, data)
            return wide.narrow(wide.multiply(value, wide.exp(log_ratio)) if way < 0 else value)

        near, far = cost(np.float64(way * FAR / 10)), cost(np.float64(way * FAR))
        return np.where(np.isclose(near, far, rtol=1e-9, atol=1e-300), far, np.inf)

    def point_mass(self, log_count: Any, data: Batch) -> Number:
        """The excess of one predictor out of exp(log_count) equally likely ones."""
        dropped = wide.where(log_count > 0, self.limit(-1, data), 0.0)
        return wide.add(self.per_posterior(log_count, data), wide.multiply(-np.expm1(-log_count), dropped))

    def two_atoms(self, w: Any, rest: Any, up: Any, down: Any, data: Batch) -> Number:
        """The excess for posterior weights `rest` = 1 - w and w, with log densities `up` and `down`."""
        good = wide.multiply(rest, self.per_posterior(up, data))
        return wide.maximum(wide.add(good, wide.multiply(w, self.per_posterior(down, data))), 0.0)

    def largest_ratio(self, w: Any, rest: Any, excess: Number, data: Batch) -> Any:
        """The largest log((1 - w)/p) whose excess stays within `excess`. All arguments are flat."""
        batch = data | {".w": w, ".rest": rest, ".log_excess": wide.log(excess)}
        low, _ = ladder(lambda z, part: self._overshoot(np.exp(z), part), _LOG_RATIOS, batch, w.size, 2e-13)
        return np.exp(low)

    def _overshoot(self, up: Any, data: Batch) -> Any:
        w, rest = data[".w"], data[".rest"]
        down = -np.log1p(-rest * np.expm1(-up) / w)
        used = wide.log(self.two_atoms(w, rest, up, down, data))
        return np.where(used == data[".log_excess"], 0.0, np.arcsinh(used - data[".log_excess"]))


class KullbackLeibler(Divergence):
    def per_posterior(self, log_ratio: Any, data: Batch) -> Number:
        return log_ratio if self.form.scale == 1 else wide.multiply(self.scale(data), log_ratio)

    def largest_ratio(self, w: Any, rest: Any, excess: Number, data: Batch) -> Any:
        c = wide.narrow(excess) / self.scale(data)
        return np.where(np.isinf(c), np.inf, kl.log_shrink(w, rest, c))


class Power(Divergence):
    def per_posterior(self, log_ratio: Any, data: Batch) -> Number:
        return wide.multiply(self.scale(data), wide.expm1((self.order(data) - 1) * log_ratio))

    def largest_ratio(self, w: Any, rest: Any, excess: Number, data: Batch) -> Any:
        power = self.order(data) - 1
        if not np.all((power > 0) & (self.scale(data) > 0)):
            return super().largest_ratio(w, rest, excess, data)
        # The atom that loses weight contributes between -w and 0, which brackets the other's share.
        unit = wide.divide(excess, self.scale(data))
        low, high = (
            wide.narrow(wide.log1p(wide.divide(wide.add(unit, slack), rest))) / power for slack in (0.0, w)
        )
        rows = np.flatnonzero((high > low * (1 + 1e-14)) & (low > 0))
        batch = take(data | {".w": w, ".rest": rest, ".log_excess": wide.log(excess)}, rows)

        def overshoot(z: Any, part: Batch) -> Any:
            return self._overshoot(np.exp(z), part)

        a, b = np.log(low[rows]), np.log(high[rows])
        bracket = a, b, np.minimum(overshoot(a, batch), 0), np.maximum(overshoot(b, batch), 1e-300)
        low[rows] = np.exp(crossing(overshoot, bracket, batch, 2e-13)[0])
        return low


def divergence_of(D: Any, at_one: Any, steep: bool = False) -> Divergence:
    kinds = {"kl": KullbackLeibler, "power": Power, "general": Divergence}
    return kinds[divergence_form(D).kind](D, at_one, steep)
