"""The frontier for any convex D, which may have kinks and linear pieces.

By the KKT conditions, the posterior's density t at risk R solves D'(t) = nu - beta R, where the multiplier nu
normalises the posterior. The inverse of D' is interpolated from an adaptively refined table, and nu is found
by a root search. Where D is linear the inverse jumps, so a normalising nu need not exist. A mixture of the
posteriors at the two ends of nu's final bracket is normalised, and is the subgradient solution.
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
from pacregistry.optimize.roots import refine_root
from pacregistry.posteriors.frontiers.base import Frontier, FrontierPoint
from pacregistry.posteriors.point_masses import PointMasses, log_normalise
from pacregistry.symbols import t

# A density this low represents 0. Even its square root is below a float's precision.
_MIN_LOG_DENSITY = -90.0
# Enough to sample every bend of D'. No knot is at t = 1, where the formula for D' may be 0/0.
_INITIAL_KNOTS = 512
# Log densities on either side of 1, where D often has a kink. The largest also sets nu's first bracket.
_NEAR_ONE = np.geomspace(1e-20, 1e-3, 18)
# The table stops growing here, at a few megabytes.
_MAX_KNOTS = 400_000
# The error in d that interpolation may cause, per unit of posterior weight.
_TABLE_ERROR = 1e-14
# Near the prior d is tiny, so that tolerance is scaled by the log density, but by no less than this.
_MIN_ERROR_SCALE = 1e-6


class Multipliers(NamedTuple):
    """The Lagrange multipliers: log(beta), and a bracket from `low` to `high` on arcsinh(nu)."""

    log_slope: float
    low: float = 0.0
    high: float = 0.0


@lru_cache(maxsize=256)
def _compiled_derivative(D: sympy.Expr) -> Program | None:
    return Program(derivative(D, t), log_of=t) if is_elementary(D, t) else None


class SlopeTable:
    """`slopes` holds arcsinh(D'(t)) at the `knots` log(t). Both arrays are non-decreasing."""

    def __init__(self, D: sympy.Expr, divergence: Divergence, setting: Setting, max_knot: float) -> None:
        self._slope, self._divergence, self._setting = _compiled_derivative(D), divergence, setting
        knots = np.sinh(np.linspace(math.asinh(_MIN_LOG_DENSITY), math.asinh(max_knot), _INITIAL_KNOTS))
        knots, slopes = self._refine(np.unique(np.concatenate([knots[knots != 0], _NEAR_ONE, -_NEAR_ONE])))
        order = np.argsort(knots)
        finite = order[np.isfinite(slopes[order])]
        if finite.size < 2:
            raise PacRegistryError("D has no finite derivative, so no optimal posterior can be found.")
        self.knots, self.slopes = knots[finite], np.maximum.accumulate(slopes[finite])

    def _slopes_at(self, u: Floats) -> Floats:
        if self._slope is not None:
            slope = self._slope(ARRAYS, self._setting | {"t": wide.exp(u), LOG_T: u})
        else:
            # With u = log(t), D = t f(u) + D(1), so D' = f + f', with f' by central differences.
            steps = (0, DIFFERENCE_STEP, -DIFFERENCE_STEP)
            f, ahead, behind = (self._divergence.pointwise_excess(u + h, self._setting) for h in steps)
            slope = wide.add(f, wide.divide(wide.subtract(ahead, behind), 2 * DIFFERENCE_STEP))
        return np.broadcast_to(to_arcsinh(slope), u.shape)

    def _refine(self, knots: Floats) -> tuple[Floats, Floats]:
        """Bisect wherever interpolation is inaccurate. Returns all knots, unsorted, and their slopes."""
        slopes = self._slopes_at(knots)
        a, b, fa, fb = knots[:-1], knots[1:], slopes[:-1], slopes[1:]
        while a.size and knots.size < _MAX_KNOTS:
            middle = (a + b) / 2
            value = self._slopes_at(middle)
            error = np.abs(value - (fa + fb) / 2)
            # An error in the slope misplaces weight, which raises d by about this much.
            cost = error * error * (b - a) / (fb - fa)
            too_coarse = (cost > _TABLE_ERROR * np.minimum(1, np.abs(middle) + _MIN_ERROR_SCALE)) & (fb > fa)
            # Bisection cannot remove the rounding errors of the slope or of the knot.
            too_coarse &= error > 4 * margins.ROUNDING * np.abs(value)
            too_coarse &= b - a > margins.ROUNDING * np.abs(middle)
            middle, value = middle[too_coarse], value[too_coarse]
            knots, slopes = np.append(knots, middle), np.append(slopes, value)
            a, b = np.append(a[too_coarse], middle), np.append(middle, b[too_coarse])
            fa, fb = np.append(fa[too_coarse], value), np.append(value, fb[too_coarse])
        return knots, slopes


class GeneralFrontier(Frontier[Multipliers]):
    """The risks must be distinct and sorted, and `table` must reach the density 1/(smallest prior mass)."""

    # Chords alone approach a steep end of the frontier only slowly.
    bisect_beyond = 5

    def __init__(
        self, support: PointMasses, divergence: Divergence, setting: Setting, table: SlopeTable
    ) -> None:
        super().__init__(support, divergence, setting)
        self.table = table
        self._may_drop_mass = math.isfinite(divergence.limit(-1, setting))

    def _log_weights(self, asinh_nu: float, log_slope: float) -> Floats:
        """The unnormalised log weights for these multipliers, capped at 1."""
        tilts = wide.multiply(wide.exp(np.float64(log_slope)), self.gaps)
        slopes = to_arcsinh(wide.subtract(from_arcsinh(asinh_nu), tilts))
        return np.minimum(self.log_masses + np.interp(slopes, self.table.slopes, self.table.knots), 1.0)

    def log_posterior(self, coordinate: Multipliers) -> Floats:
        if coordinate.log_slope == -math.inf:
            return self.log_masses
        if coordinate.log_slope == math.inf:
            logs = np.append(0.0, self.log_masses[1:] + _MIN_LOG_DENSITY)
        else:
            light = self._log_weights(coordinate.low, coordinate.log_slope)
            heavy = self._log_weights(coordinate.high, coordinate.log_slope)
            deficit, surplus = -np.expm1(log_normalise(light)[1]), np.expm1(log_normalise(heavy)[1])
            weight = np.clip(deficit / (deficit + surplus), 0, 1) if deficit + surplus > 0 else 0.0
            logs = np.logaddexp(light + np.log1p(-weight), heavy + np.log(weight))
        dropped = self._may_drop_mass & (logs <= self.log_masses + _MIN_LOG_DENSITY + _MIN_ERROR_SCALE)
        if not dropped.any():
            return log_normalise(logs)[0]
        # Some D still change greatly between the minimum density and 0. Then the tiny weights are kept.
        dense, sparse = log_normalise(logs)[0], log_normalise(np.where(dropped, -np.inf, logs))[0]
        d_dense, d_sparse = self.measure(dense)[1], self.measure(sparse)[1]
        return dense if wide.less(wide.multiply(d_dense, 1 + _TABLE_ERROR), d_sparse) else sparse

    def at_slope(self, log_slope: float) -> FrontierPoint[Multipliers]:
        coordinate = self._solve_for_nu(log_slope) if math.isfinite(log_slope) else Multipliers(log_slope)
        return self.point(self.log_posterior(coordinate), log_slope, coordinate)

    def _solve_for_nu(self, log_slope: float) -> Multipliers:
        def log_total(asinh_nu: Floats, _: None) -> Floats:
            return np.array([log_normalise(self._log_weights(float(asinh_nu[0]), log_slope))[1]])

        # With nu below D'(1), every density is below 1. Above D'(1) + beta max(gap), every one is above 1.
        under, over = np.interp([-_NEAR_ONE[-1], _NEAR_ONE[-1]], self.table.knots, self.table.slopes)
        max_tilt = wide.multiply(wide.exp(np.float64(log_slope)), self.gaps[-1])
        over = min(float(to_arcsinh(wide.add(from_arcsinh(over), max_tilt))), self.table.slopes[-1])
        # Where D is linear, these ends lie on a jump of the density, so the bracket is widened slightly.
        low, high = (
            np.array([end + sign * margins.ACCURACY * (_NEAR_ONE[-1] + abs(end))])
            for end, sign in ((under, -1), (over, 1))
        )
        bracket = low, high, np.minimum(log_total(low, None), 0), np.maximum(log_total(high, None), TINY)
        # nu must resolve the differences between the terms beta R, which shrink with beta.
        precision = margins.ROUNDING * max(math.exp(min(log_slope, 0)), margins.ROUNDING)
        low, high = refine_root(log_total, bracket, None, precision)
        return Multipliers(log_slope, float(low[0]), float(high[0]))
