"""The frontier for any convex D, with or without kinks and straight pieces.

The density is the inverse of D' at nu - beta R. That inverse is read from a table, refined until its
error is of no account. Where D is straight the inverse jumps, so no nu normalises the posterior; mixing
the posteriors at the two ends of nu's final bracket does, and that is the subgradient solution.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import sympy

from pacregistry import margins
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.arcsinh_scale import from_arcsinh, to_arcsinh
from pacregistry.arithmetic.batches import Setting
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.compiler import LOG_T, Program
from pacregistry.evaluation.derivatives import derivative, is_elementary
from pacregistry.evaluation.divergence import DIFFERENCE_STEP, TINY, Divergence
from pacregistry.hints import Floats
from pacregistry.optimize.roots import crossing
from pacregistry.posteriors.frontiers.base import (
    Frontier,
    FrontierPoint,
    PriorSupport,
    chord_slope,
    halfway,
    normalised,
)
from pacregistry.symbols import t

# A density this low stands for 0. Even its square root is below a float's last digit.
_LEAST_LOG_DENSITY = -90.0
# Enough for each bend of D' to show. No knot is at t = 1, where the formula for D' may be 0/0.
_FIRST_KNOTS = 512
# Log densities on either side of 1, where many a D has a kink. The last is "just off 1" for nu's bracket.
_NEAR_ONE = np.geomspace(1e-20, 1e-3, 18)
# The table stops growing here, at a few megabytes.
_MOST_KNOTS = 400_000
# What a wrong reading of the table may add to d, for each unit of weight.
_TABLE_ERROR = 1e-14
# Near the prior d is tiny, so that allowance shrinks with the log density, down to this.
_LEAST_SCALE = 1e-6
# Log slopes further apart than this are also halved, since chords close in on a steep end only slowly.
_FAR_APART = 5


class Prices(NamedTuple):
    """log(beta), and the ends of the bracket on the arcsinh of nu."""

    log_slope: float
    low: float = 0.0
    high: float = 0.0


@lru_cache(maxsize=256)
def _derivative(D: sympy.Expr) -> Program | None:
    return Program(derivative(D, t), log_of=t) if is_elementary(D, t) else None


class SlopeTable:
    """The arcsinh of D' at `knots`, which are log densities up to `top`. `slopes` never fall."""

    def __init__(self, D: sympy.Expr, divergence: Divergence, setting: Setting, top: float) -> None:
        self._slope, self._divergence, self._setting = _derivative(D), divergence, setting
        knots = np.sinh(np.linspace(math.asinh(_LEAST_LOG_DENSITY), math.asinh(top), _FIRST_KNOTS))
        knots, slopes = self._refined(np.unique(np.concatenate([knots[knots != 0], _NEAR_ONE, -_NEAR_ONE])))
        order = np.argsort(knots)
        known = order[np.isfinite(slopes[order])]
        if known.size < 2:
            raise PacRegistryError("D has no finite slope, so no optimal posterior can be found.")
        self.knots, self.slopes = knots[known], np.maximum.accumulate(slopes[known])

    def _at(self, u: Floats) -> Floats:
        if self._slope is not None:
            slope = self._slope(ARRAYS, self._setting | {"t": wide.exp(u), LOG_T: u})
        else:
            # D = t f(u) + D(1), so D' = f + f', with f' by central differences.
            steps = (0, DIFFERENCE_STEP, -DIFFERENCE_STEP)
            f, ahead, behind = (self._divergence.per_posterior(u + h, self._setting) for h in steps)
            slope = wide.add(f, wide.divide(wide.subtract(ahead, behind), 2 * DIFFERENCE_STEP))
        return np.broadcast_to(to_arcsinh(slope), u.shape)

    def _refined(self, knots: Floats) -> tuple[Floats, Floats]:
        """These knots and more, in no order, with their slopes."""
        slopes = self._at(knots)
        a, b, fa, fb = knots[:-1], knots[1:], slopes[:-1], slopes[1:]
        while a.size and knots.size < _MOST_KNOTS:
            middle = (a + b) / 2
            value = self._at(middle)
            miss = np.abs(value - (fa + fb) / 2)
            # Reading the table wrongly by `miss` misplaces weight, at a cost of this product.
            cost = miss * miss * (b - a) / (fb - fa)
            rough = (cost > _TABLE_ERROR * np.minimum(1, np.abs(middle) + _LEAST_SCALE)) & (fb > fa)
            # What is left within rounding, of the slope or of the knot, cannot be refined away.
            rough &= miss > 4 * margins.FEW_ROUNDINGS * np.abs(value)
            rough &= b - a > margins.FEW_ROUNDINGS * np.abs(middle)
            middle, value = middle[rough], value[rough]
            knots, slopes = np.append(knots, middle), np.append(slopes, value)
            a, b = np.append(a[rough], middle), np.append(middle, b[rough])
            fa, fb = np.append(fa[rough], value), np.append(value, fb[rough])
        return knots, slopes


class GeneralFrontier(Frontier[Prices]):
    """Risks are distinct and sorted. The table reaches the density of a posterior on the lightest atom."""

    def __init__(
        self, atoms: PriorSupport, divergence: Divergence, setting: Setting, table: SlopeTable
    ) -> None:
        super().__init__(atoms, divergence, setting)
        self.table = table
        self._drops = math.isfinite(divergence.limit(-1, setting))

    def _log_weights(self, level: float, log_slope: float) -> Floats:
        """Before normalisation, where `level` is the arcsinh of nu. No atom holds more than e."""
        prices = wide.multiply(wide.exp(np.float64(log_slope)), self.gaps)
        wanted = to_arcsinh(wide.subtract(from_arcsinh(level), prices))
        return np.minimum(self.log_masses + np.interp(wanted, self.table.slopes, self.table.knots), 1.0)

    def log_posterior(self, place: Prices) -> Floats:
        if place.log_slope == -math.inf:
            return self.log_masses
        if place.log_slope == math.inf:
            logs = np.append(0.0, self.log_masses[1:] + _LEAST_LOG_DENSITY)
        else:
            light, heavy = (self._log_weights(level, place.log_slope) for level in (place.low, place.high))
            short, over = -np.expm1(normalised(light)[1]), np.expm1(normalised(heavy)[1])
            share = np.clip(short / (short + over), 0, 1) if short + over > 0 else 0.0
            logs = np.logaddexp(light + np.log1p(-share), heavy + np.log(share))
        dropped = self._drops & (logs <= self.log_masses + _LEAST_LOG_DENSITY + _LEAST_SCALE)
        if not dropped.any():
            return normalised(logs)[0]
        # Close to 0, some D still have far to go. There the small weight is kept.
        logs, exact = normalised(logs)[0], normalised(np.where(dropped, -np.inf, logs))[0]
        kept, lost = (self.divergence.categorical(v, self.log_masses, self.setting) for v in (logs, exact))
        return logs if wide.less(wide.multiply(kept, 1 + _TABLE_ERROR), lost) else exact

    def at_slope(self, log_slope: float) -> FrontierPoint[Prices]:
        place = self._prices(log_slope) if math.isfinite(log_slope) else Prices(log_slope)
        return self.point(self.log_posterior(place), log_slope, place)

    def _prices(self, log_slope: float) -> Prices:
        def log_total(level: Floats, _: None) -> Floats:
            return np.array([normalised(self._log_weights(float(level[0]), log_slope))[1]])

        # Below D'(1) every density is under 1. Above D'(1) + beta max R, every one is over.
        under, over = np.interp([-_NEAR_ONE[-1], _NEAR_ONE[-1]], self.table.knots, self.table.slopes)
        price = wide.multiply(wide.exp(np.float64(log_slope)), self.gaps[-1])
        top = min(float(to_arcsinh(wide.add(from_arcsinh(over), price))), self.table.slopes[-1])
        # Where D is straight these ends lie on a jump of the density, so they move just off it.
        low, high = (
            np.array([end + way * margins.ACCURACY * (_NEAR_ONE[-1] + abs(end))])
            for end, way in ((under, -1), (top, 1))
        )
        bracket = low, high, np.minimum(log_total(low, None), 0), np.maximum(log_total(high, None), TINY)
        # nu must resolve the differences between prices, which shrink with beta.
        precision = margins.FEW_ROUNDINGS * max(math.exp(min(log_slope, 0)), margins.FEW_ROUNDINGS)
        low, high = crossing(log_total, bracket, None, precision)
        return Prices(log_slope, float(low[0]), float(high[0]))

    def between(self, a: FrontierPoint[Prices], b: FrontierPoint[Prices]) -> list[FrontierPoint[Prices]]:
        slopes = [chord_slope(a, b)]
        if b.log_slope - a.log_slope > _FAR_APART:
            slopes.append(halfway(a.log_slope, b.log_slope))
        return [self.at_slope(slope) for slope in sorted(set(slopes)) if a.log_slope < slope < b.log_slope]
