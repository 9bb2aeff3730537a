"""Upper bounds on the two constants in the bound that a convex D gives, where they have no closed form.

Both come from D and its slope at knots t, with their rounding errors. The slope does not decrease, so the
knots enclose it in between. Knots are added where the two ends of the enclosure are too far apart.
"""

import math
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache

import numpy as np
import sympy

from pacregistry import margins
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting
from pacregistry.arithmetic.intervals import NON_NEGATIVE, POSITIVE
from pacregistry.arithmetic.wide import Number
from pacregistry.atoms.base import SignCondition
from pacregistry.bounds.building import substitute
from pacregistry.bounds.constants import by_symbol
from pacregistry.constructions.growth import growth_of
from pacregistry.constructions.numerical import NumericalConstant
from pacregistry.evaluation.backends.rounding_error import value_and_rounding_error
from pacregistry.evaluation.derivatives import derivative
from pacregistry.hints import Floats, Mask
from pacregistry.inequalities.rewriting import subexpressions
from pacregistry.inequalities.samples import float_values
from pacregistry.inequalities.steps import Unproved
from pacregistry.pickling import stored
from pacregistry.symbols import delta, n, t

lam, c = sympy.symbols("lam c")

# In log J, for the rounding of knots as large as exp(1e6).
_MARGIN = 2e-5
# log t at the first knots: 1/96 apart near t = 1, from the smallest float to a KL of a million nats.
_FIRST_KNOTS = 8 * np.sinh(np.arange(-3970, 9550) / 768)
# A slope with this relative error has lost too many digits to cancellation to be worth another knot.
_BLURRED = 1e-6
# A cell is cut into this many. With more knots or rounds than these, the upper bound is left less tight.
_PIECES, _MOST_KNOTS, _MOST_ROUNDS = 8, 300_000, 12


@dataclass(frozen=True)
class _Knots:
    """D(t)/t and D'(t) at increasing values of log t, each with a bound on its rounding error."""

    log_t: Floats
    ratio: Floats
    ratio_error: Floats
    slope: Floats
    slope_error: Floats

    @classmethod
    def at(cls, D: sympy.Expr, setting: Setting, log_t: Floats) -> "_Knots":
        point = setting | {"t": wide.exp(log_t)}
        slope = derivative(D, t)
        parts = [part for u in (D / t, slope) for part in value_and_rounding_error(u, point)]
        # Where several kinks meet, the formula can mix their two sides, and then is no slope of D at all.
        for test in (test for test in subexpressions(slope, sympy.Rel) if test.has(t)):
            parts[-1] = np.where(float_values(test.lhs - test.rhs, point) == 0, np.inf, parts[-1])
        return cls(*np.broadcast_arrays(log_t, *parts))

    @cached_property
    def least_slope(self) -> Floats:
        """A lower bound on D' from each knot on. Where D' overflows, an earlier knot supplies it."""
        return np.fmax.accumulate(np.nan_to_num(self.slope - self.slope_error, nan=-np.inf, neginf=-np.inf))

    @cached_property
    def log_widths(self) -> Floats:
        return np.asarray(self.log_t[1:] + np.log(-np.expm1(-np.diff(self.log_t))))

    @cached_property
    def left_weights(self) -> Floats:
        """For each cell, at least the weight of its left slope in the mean of D', which is D's chord."""
        slopes, growth = self.least_slope, np.expm1(np.diff(self.log_t))
        chord = self.ratio[1:] + np.diff(self.ratio) / growth
        error = 2 * ((self.ratio_error[:-1] + self.ratio_error[1:]) * (1 + 1 / growth) + self.slope_error[1:])
        weights = np.clip((slopes[1:] - chord + error) / np.diff(slopes), 0, 1)
        return np.where(np.isfinite(weights) & (slopes[1:] >= self.slope[1:] - error), weights, 1.0)

    @cached_property
    def is_blurred(self) -> Mask:
        """The cells in which more knots are no help, since rounding hides the slope at both ends."""
        is_hidden = ~(self.slope_error < _BLURRED * (1 + np.abs(self.slope)))
        return np.asarray(is_hidden[:-1] & is_hidden[1:])

    def refined(self, D: sympy.Expr, setting: Setting, cells: Mask) -> "_Knots":
        inner = np.linspace(self.log_t[:-1][cells], self.log_t[1:][cells], _PIECES + 1)[1:-1].ravel()
        more = _Knots.at(D, setting, inner)
        order = np.unique(np.append(self.log_t, inner), return_index=True)[1]
        return _Knots(*(np.append(getattr(self, u.name), getattr(more, u.name))[order] for u in fields(self)))


@lru_cache(maxsize=64)
def _start(D: sympy.Expr, /, **setting: float) -> tuple[_Knots, float]:
    """The first knots, and a proved k with D'(t) >= k log t beyond the last one, or 0."""
    try:
        slope = growth_of(derivative(substitute(D, by_symbol(setting)), t))
        rate = max(slope.over(sympy.S.Zero, sympy.S.One, _FIRST_KNOTS[-1]).low, 0)
    except Unproved:
        rate = 0
    floats: Setting = {name: np.float64(value) for name, value in setting.items()}
    return _Knots.at(D, floats, _FIRST_KNOTS), float(min(rate, 1e300)) * (1 - margins.ROUNDING)


@dataclass(frozen=True)
class _OfGenerator(NumericalConstant):
    D: sympy.Expr

    @property
    def constants(self) -> list[sympy.Symbol]:
        return [symbol for symbol in (n, delta) if self.D.has(symbol)]

    def start(self, setting: Setting) -> tuple[_Knots, float]:
        return _start(self.D, **{s.name: float(wide.narrow(setting[s.name])) for s in self.constants})


@stored
@dataclass(frozen=True)
class TailIntegral(_OfGenerator):
    """An upper bound on J, the integral over t > 0 of min(1, exp(-(D'(t) + c)/lam))."""

    title = latex_name = "J"
    range = POSITIVE

    @property
    def symbols(self) -> tuple[sympy.Symbol, ...]:
        return lam, c, *self.constants

    @property
    def definition(self) -> tuple[str, tuple[sympy.Basic, ...]]:
        integrand = sympy.Min(1, sympy.exp(-(sympy.Function("D'")(t) + c) / lam), evaluate=False)
        named = sympy.Eq(sympy.Function("D")(t), self.D, evaluate=False)
        text = "For {}, {} is a computed upper bound on {}."
        return text, (named, self.call, sympy.Integral(integrand, (t, 0, sympy.oo)))

    def domain(self, scale: sympy.Expr, *others: sympy.Expr) -> list[SignCondition]:
        return [SignCondition(scale, strict=True)]

    def decode(self, computed: Floats) -> Number:
        return wide.exp(computed)

    @np.errstate(all="ignore")
    def compute(self, setting: Setting, tolerance: float) -> float:
        """log J, since J itself can be far beyond a float."""
        (knots, rate), (scale, offset) = (
            self.start(setting),
            (float(wide.narrow(setting[s.name])) for s in (lam, c)),
        )
        if not 0 < scale < rate:
            return math.inf if scale > 0 else math.nan
        # Before the first knot the integrand is at most 1. After the last, it is below a power of t.
        tail = knots.log_t[-1] * (1 - rate / scale) - offset / scale - math.log(min(rate / scale - 1, 1))
        outside = np.logaddexp(knots.log_t[0], tail if math.isfinite(tail) else -math.inf)
        for _ in range(_MOST_ROUNDS):
            upper, lower = _log_areas(knots, scale, offset)
            shift = max(upper.max(), outside)
            areas = np.exp(upper - shift)
            total, slack = areas.sum() + math.exp(outside - shift), areas - np.exp(lower - shift)
            slack[knots.is_blurred] = 0
            if slack.sum() <= tolerance * total or knots.log_t.size > _MOST_KNOTS:
                break
            knots = knots.refined(self.D, setting, slack > slack.sum() / np.count_nonzero(slack > 0) / 2)
        return float(
            shift + math.log(total) + _MARGIN + margins.ROUNDING * (abs(shift) + abs(offset / scale))
        )


def _log_areas(knots: _Knots, scale: float, offset: float) -> tuple[Floats, Floats]:
    """Upper and lower bounds on each cell's part of J.

    Where the integrand is below 1 it is convex in D', whose mean on a cell is the slope of D's chord. So its
    mean lies between its value at that slope and the chord of its values at the two ends.
    """
    heights = np.minimum(-(knots.least_slope + offset) / scale, 0)
    on_left = np.where(heights[:-1] < 0, knots.left_weights, 1.0)
    fall = np.nan_to_num(np.diff(heights), nan=0.0)
    upper = np.log(on_left + (1 - on_left) * np.exp(fall))
    lower = np.where(on_left < 1, (1 - on_left) * fall, fall)
    return knots.log_widths + heights[:-1] + upper, knots.log_widths + heights[:-1] + lower


@stored
@dataclass(frozen=True)
class ConjugateGap(_OfGenerator):
    """An upper bound on D(1) + c + D*(-c), which is not negative, by Fenchel's inequality."""

    title, latex_name = "conjugate_gap", "G"
    range = NON_NEGATIVE

    @property
    def symbols(self) -> tuple[sympy.Symbol, ...]:
        return c, *self.constants

    @property
    def definition(self) -> tuple[str, tuple[sympy.Basic, ...]]:
        D = sympy.Function("D")
        text = "{} is a computed upper bound on the supremum over t > 0 of {}."
        return text, (self.call, sympy.Add(D(1), -D(t), c * (1 - t), evaluate=False))

    @np.errstate(all="ignore")
    def compute(self, setting: Setting, tolerance: float) -> float:
        knots, offset = self.start(setting)[0], float(wide.narrow(setting[c.name]))
        # Near t = 0, D(t)/t may overflow. The tangent at the first knot that is left covers all before it.
        start = np.argmax(np.isfinite(2 * knots.ratio + knots.slope + knots.slope_error))
        knots = _Knots(*(getattr(knots, u.name)[start:] for u in fields(knots)))
        at_one = float(sum(value_and_rounding_error(self.D, setting | {"t": np.float64(1)})))
        for _ in range(_MOST_ROUNDS):
            # -c t - D(t) is concave, so it lies below its tangents, and falls once D' is above -c.
            rises, density = np.maximum(-offset - knots.least_slope, 0), np.exp(knots.log_t)
            error = knots.ratio_error + margins.SUMMATION * (np.abs(knots.ratio) + abs(offset))
            values = np.nan_to_num(density * (-offset - knots.ratio + error), nan=np.inf, posinf=np.inf)
            is_open = rises[:-1] > 0
            upper = np.where(is_open, values[:-1] + rises[:-1] * np.diff(density), -np.inf)
            first = values[0] + density[0] * max(knots.slope[0] + knots.slope_error[0] + offset, 0)
            best = max(values[0], values[1:][is_open].max(initial=-np.inf))
            highest = np.max([first, upper.max(), best]) if rises[-1] == 0 else math.inf
            loose = (upper > best + margins.CANCELLATION_TOLERANCE * (1 + abs(best))) & ~knots.is_blurred
            if not (math.isfinite(highest) and loose.any()) or knots.log_t.size > _MOST_KNOTS:
                break
            knots = knots.refined(self.D, setting, loose)
        gap = at_one + offset + highest + margins.ROUNDING * (abs(at_one) + abs(offset) + abs(highest))
        return math.inf if math.isnan(gap) else max(float(gap), 0.0)
