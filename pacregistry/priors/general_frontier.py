"""The frontier for any convex D, with or without kinks and straight pieces.

The density is the inverse of D' at nu - beta R. That inverse is read from a table, refined until its
error is of no account. Where D is straight the inverse jumps, so no nu normalises the posterior; mixing
the posteriors at the two ends of nu's final bracket does, and that is the subgradient solution.
"""

import math
from typing import Any

import numpy as np

from pacregistry.errors import PacRegistryError
from pacregistry.numerics import wide
from pacregistry.numerics.arrays import ARRAYS
from pacregistry.numerics.batches import Batch
from pacregistry.numerics.calculus import derivative, is_elementary
from pacregistry.numerics.divergence import Divergence
from pacregistry.numerics.program import LOG_T, Program
from pacregistry.numerics.roots import crossing
from pacregistry.priors.frontier import Frontier, Point, chord_slope, halfway, normalised
from pacregistry.symbols import t

_LEAST_LOG_DENSITY = -90.0
_MOST_KNOTS = 400_000


def _arcsinh(a: wide.Number) -> Any:
    """Slopes are kept on this scale, on which they fit a float however large they are."""
    if not isinstance(a, wide.Wide):
        return np.arcsinh(a)
    near = wide.narrow(a)
    return np.where(
        np.abs(near) < 1e100, np.arcsinh(near), np.sign(near) * (wide.log(wide.absolute(a)) + math.log(2))
    )


def _sinh(a: float) -> wide.Number:
    return np.sinh(a) if abs(a) < 600 else wide.multiply(wide.exp(np.float64(abs(a))), math.copysign(0.5, a))


class GeneralFrontier(Frontier):
    """Risks are distinct and sorted."""

    def __init__(self, risks: Any, log_masses: Any, divergence: Divergence, data: Batch, D: Any) -> None:
        super().__init__(risks, log_masses, divergence, data)
        self._slope = Program(derivative(D, t), log_of=t) if is_elementary(D, t) else None
        self._drops = math.isfinite(divergence.limit(-1, data))
        self.knots, self.slopes = self._table(1 - float(log_masses.min()))

    def _slopes(self, u: Any) -> Any:
        if self._slope is not None:
            slope = self._slope(ARRAYS, self.data | {"t": wide.exp(u), LOG_T: u})
        else:
            # D = t f(u) + D(1), so D' = f + f', with f' by central differences.
            f, ahead, behind = (self.divergence.per_posterior(u + h, self.data) for h in (0, 1e-5, -1e-5))
            slope = wide.add(f, wide.divide(wide.subtract(ahead, behind), 2e-5))
        return np.broadcast_to(_arcsinh(slope), u.shape)

    def _table(self, top: float) -> tuple[Any, Any]:
        # An even count keeps knots off u = 0, where the formula for D' may be 0/0.
        tiny = np.geomspace(1e-20, 1e-3, 18)
        knots = np.sinh(np.linspace(math.asinh(_LEAST_LOG_DENSITY), math.asinh(top), 512))
        knots = np.unique(np.concatenate([knots[knots != 0], tiny, -tiny]))
        slopes = self._slopes(knots)
        cells: tuple[Any, ...] = knots[:-1], knots[1:], slopes[:-1], slopes[1:]
        found = [(knots, slopes)]
        while cells[0].size and sum(part.size for part, _ in found) < _MOST_KNOTS:
            a, b, fa, fb = cells
            middle = (a + b) / 2
            value = self._slopes(middle)
            miss = np.abs(value - (fa + fb) / 2)
            # Reading the table wrongly by `miss` misplaces weight, at a cost of this product.
            cost = miss * miss * (b - a) / (fb - fa)
            rough = (cost > 1e-14 * np.minimum(1, np.abs(middle) + 1e-6)) & (miss > 4e-15 * np.abs(value))
            rough &= (fb > fa) & (b - a > 1e-15 * np.abs(middle))
            found.append((middle[rough], value[rough]))
            halves = (a, middle), (middle, b), (fa, value), (value, fb)
            cells = tuple(np.append(left[rough], right[rough]) for left, right in halves)
        knots, slopes = (np.concatenate(column) for column in zip(*found, strict=True))
        order = np.argsort(knots)
        knots, slopes = knots[order], slopes[order]
        known = np.isfinite(slopes)
        if known.sum() < 2:
            raise PacRegistryError("D has no finite slope, so no optimal posterior can be found.")
        return knots[known], np.maximum.accumulate(slopes[known])

    def _log_weights(self, level: float, log_slope: float) -> Any:
        """Before normalisation, where `level` is the arcsinh of nu. No atom holds more than e."""
        prices = wide.multiply(wide.exp(np.float64(log_slope)), self.gaps)
        wanted = _arcsinh(wide.subtract(_sinh(level), prices))
        return np.minimum(self.log_masses + np.interp(wanted, self.slopes, self.knots), 1.0)

    def log_posterior(self, place: tuple[float, float, float]) -> Any:
        log_slope, low, high = place
        if log_slope == -math.inf:
            return self.log_masses
        if log_slope == math.inf:
            logs = np.append(0.0, self.log_masses[1:] + _LEAST_LOG_DENSITY)
        else:
            light, heavy = self._log_weights(low, log_slope), self._log_weights(high, log_slope)
            short, over = -np.expm1(normalised(light)[1]), np.expm1(normalised(heavy)[1])
            share = np.clip(short / (short + over), 0, 1) if short + over > 0 else 0.0
            logs = np.logaddexp(light + np.log1p(-share), heavy + np.log(share))
        dropped = self._drops & (logs <= self.log_masses + _LEAST_LOG_DENSITY + 1e-6)
        # Close to 0, some D still have far to go. There the small weight is kept.
        exact = np.where(dropped, -np.inf, logs)
        logs, exact = normalised(logs)[0], normalised(exact)[0]
        if dropped.any():
            kept, lost = (self.divergence.categorical(v, self.log_masses, self.data) for v in (logs, exact))
            return logs if wide.less(wide.multiply(kept, 1 + 1e-14), lost) else exact
        return logs

    def at_slope(self, log_slope: float) -> Point:
        low = high = 0.0
        if math.isfinite(log_slope):

            def log_total(level: Any, _: Batch) -> Any:
                return np.array([normalised(self._log_weights(float(level[0]), log_slope))[1]])

            # Below D'(1) every density is under 1. Above D'(1) + beta max R, every one is over.
            under, over = np.interp([-1e-3, 1e-3], self.knots, self.slopes)
            price = wide.multiply(wide.exp(np.float64(log_slope)), self.gaps[-1])
            top = min(float(_arcsinh(wide.add(_sinh(over), price))), self.slopes[-1])
            ends = [np.array([end + way * 1e-9 * (1e-3 + abs(end))]) for end, way in ((under, -1), (top, 1))]
            bracket = *ends, np.minimum(log_total(ends[0], {}), 0), np.maximum(log_total(ends[1], {}), 1e-300)
            precision = 1e-15 * min(1.0, max(math.exp(min(log_slope, 0)), 1e-15))
            low, high = (float(end[0]) for end in crossing(log_total, bracket, {}, precision))
        place = log_slope, low, high
        return self.measured(self.log_posterior(place), log_slope, place)

    def between(self, a: Point, b: Point) -> list[Point]:
        slopes = [chord_slope(a, b)]
        if b.log_slope - a.log_slope > 5:
            slopes.append(halfway(a.log_slope, b.log_slope))
        return [self.at_slope(slope) for slope in sorted(set(slopes)) if a.log_slope < slope < b.log_slope]
