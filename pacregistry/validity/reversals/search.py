"""The search for a reversal: a point at which the bound that is claimed to be tighter is above the other.

Both bounds are evaluated in floats on grids of risks and divergences. The best candidates are then confirmed
rigorously: by an upper bound on the looser bound in ball arithmetic, and a lower bound on the tighter one
over all values of its open parameters.
"""

import itertools
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial

import numpy as np
import sympy

from pacregistry.arguments.limits import Limits
from pacregistry.arithmetic import balls
from pacregistry.arithmetic.batches import take
from pacregistry.bounds.constants import exact, sign
from pacregistry.bounds.parameter import Parameter
from pacregistry.evaluation.backends.balls import ball, enclose
from pacregistry.evaluation.forms import POSTERIOR, PRIOR, divergence_form, two_point_divergence
from pacregistry.evaluation.parameters.ranges import map_to_range
from pacregistry.hints import Floats
from pacregistry.inequalities.rewriting import exact_subs
from pacregistry.inequalities.samples import float_values
from pacregistry.pickling import public
from pacregistry.symbols import d, delta, n, t, x
from pacregistry.validity.reversals.curves import REACH, Curve
from pacregistry.validity.reversals.lower_bounds import lower_bound_on_gap

TYPICAL_N, TYPICAL_DELTA = 1000, 0.05
"""A witness is looked for at this setting first, so that it shows a case that matters."""
_SIZES = (TYPICAL_N, 10**6, 10, 1, 10**12)
_DELTAS = (TYPICAL_DELTA, 1e-9, 0.9, 1e-100)
_RISKS = (0, 1e-6, 1e-4, 0.001, 0.01, 0.03, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 0.9, 0.99)
_PRIORS = (0.5, 0.3, 0.1, 0.03, *(10.0**-k for k in (2, 3, 4, 6, 10, 20, 50, 100, 300)))
_POSTERIORS = (1e-6, 0.001, 0.1, 0.3, 0.5, 0.6, 0.9, 0.999)
# A smaller relative gap may be an error of the parameter search in floats.
_MIN_GAP = 1e-7
# The most points in one witness, and the most candidates that are tried in ball arithmetic.
_MAX_POINTS, _MAX_ATTEMPTS = 6, 6
# After their best values, the looser bound's fixed parameters are drawn this many times. Their coordinates
# (see `map_to_range`) have this standard deviation, which spreads them over about three orders of magnitude.
_DRAWS, _DRAW_DEVIATION = 4, 3.6
# The tighter bound is searched further out than the looser. Otherwise two bounds whose infima are both at an
# end of a range would show gaps that cannot be confirmed.
_WIDER_REACH = REACH + 2
# Coordinates at which a fixed parameter of the tighter bound is tried. Its values are about 16% apart.
_COORDINATES = np.linspace(-REACH, REACH, 241)

TrialPoint = dict[str, float]


@public
@dataclass(frozen=True)
class Reversal:
    """A point at which the bound that was claimed to be tighter is above the one claimed to be looser.

    Attributes:
        n: The sample size.
        delta: The failure probability.
        x: The empirical risk.
        d: The looser bound's divergence.
        prior: If the bounds' divergences differ, the prior's masses on two predictors of empirical risk x.
        posterior: The posterior's masses on them.
        parameters: The values of the looser bound's open parameters. The tighter bound is above it for every
            value of its own.
        tighter: A rigorous lower bound on the value of the tighter bound, capped at the largest loss.
        looser: A rigorous upper bound on the value of the looser bound.
        others: More points, if no single point serves for every setting of the tighter bound's fixed
            parameters. Each setting is then above the looser bound at one of the points, and `tighter` is
            None.
    """

    n: int
    delta: float
    x: float
    d: float
    tighter: float | None
    looser: float
    parameters: dict[str, float] = field(default_factory=dict)
    prior: tuple[float, float] | None = None
    posterior: tuple[float, float] | None = None
    others: tuple["Reversal", ...] = ()

    def _describe_point(self) -> str:
        if self.prior is None or self.posterior is None:
            return f"x = {self.x!r}, d = {self.d!r}"
        masses = f"prior mass {self.prior[0]!r} and posterior mass {self.posterior[0]!r}"
        return f"x = {self.x!r}, {masses} on one of two predictors"

    def __str__(self) -> str:
        values = "".join(f", {name} = {value!r}" for name, value in self.parameters.items())
        setting = f"n = {self.n}, delta = {self.delta!r}{values}"
        if self.tighter is None:
            places = "; ".join(point._describe_point() for point in (self, *self.others))
            return f"{setting}, where each setting is higher at one of these points: {places}"
        gap = min((self.tighter - self.looser) / (abs(self.tighter) or 1), 1)
        digits = max(6, 2 - math.floor(math.log10(gap)))
        # A value beyond the range of floats is stored as the largest float.
        tighter = "more than " * (self.tighter == sys.float_info.max) + f"{self.tighter:.{digits}g}"
        looser = "less than " * (self.looser == -sys.float_info.max) + f"{self.looser:.{digits}g}"
        return f"{setting}, {self._describe_point()}: {tighter} against {looser}"


def _round(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")


def _round_inside(value: float, parameter: Parameter, digits: int = 3) -> float:
    """Rounded, with more digits near an end of the parameter's range, so that the value stays in range."""
    if parameter.integer:
        return float(value)
    distance = min(abs(value - end) for end in parameter.limits)
    extra = math.log10(abs(value) / distance) if 0 < distance < abs(value) else 0
    return _round(value, min(digits + math.floor(extra), 17))


def trial_settings(limits: Limits) -> tuple[list[int], list[float]]:
    """The values of n and of delta at which to look for a witness. The typical ones come first."""
    sizes, deltas = map(int, limits.nearest_n(_SIZES)), map(float, limits.nearest_delta(_DELTAS))
    return list(dict.fromkeys(sizes)), list(dict.fromkeys(deltas))


def typical_point(curve: Curve, cap: float) -> TrialPoint:
    """A typical point at which to tune fixed parameters: a small risk, and a KL of about 3 nats."""
    d_min = float(exact_subs(curve.D, {t: sympy.S.One})) if curve.D.free_symbols == {t} else 0.0
    return {x.name: 0.1 * min(cap, 1), d.name: d_min + 3, PRIOR.name: 0.05, POSTERIOR.name: 0.999}


def needs_two_points(first: Curve, second: Curve) -> bool:
    """Whether a witness must be an actual prior and posterior, and not just a value of d.

    A value of d is enough only if both bounds have the same KL divergence, which takes every value.
    """
    form = divergence_form(first.D)
    is_kl = form.kind == "kl" and first.D.free_symbols == {t} and bool(form.scale > 0)
    return not (is_kl and first.D == second.D)


@dataclass(frozen=True)
class ReversalSearch:
    """The search for a counterexample to min(`cap`, `tighter`) <= `looser`."""

    tighter: Curve
    looser: Curve
    cap: float
    suspects: Sequence[TrialPoint]

    @property
    def two_points(self) -> bool:
        return needs_two_points(self.tighter, self.looser)

    def find(self, sizes: Sequence[int], deltas: Sequence[float]) -> Reversal | None:
        """A confirmed witness, at one of these values of n and of delta."""
        grids = self._grids(sizes, deltas)
        # The minima of `tighter` at each n and delta, which do not depend on the parameters of `looser`.
        minima: dict[tuple[float, float], Floats] = {}
        candidates = (candidate for grid in grids for candidate in self._candidates(grid, minima))
        return next(filter(None, map(self._confirm, itertools.islice(candidates, _MAX_ATTEMPTS))), None)

    def _grids(self, sizes: Sequence[int], deltas: Sequence[float]) -> Iterator[dict[str, Floats]]:
        """Grids of risks and divergences, each at one n, delta and setting of `looser`'s fixed parameters."""
        fixed, random = self.looser.fixed, np.random.default_rng(0)
        for draw, at_n, at_delta in itertools.product(range(1 + _DRAWS * bool(fixed)), sizes, deltas):
            setting = {n.name: float(at_n), delta.name: at_delta}
            values: dict[str, Floats] = {}
            if draw:
                values = {
                    p.name: map_to_range(p, random.normal(0, _DRAW_DEVIATION), np.float64(at_n))
                    for p in fixed
                }
            elif fixed:
                typical = typical_point(self.looser, self.cap) | setting
                _, values = self.looser.minimise(self.two_points, typical, self.looser.parameters)
            setting |= {p.name: _round_inside(float(values[p.name]), p) for p in fixed}
            grid = self._risks_and_divergences(at_n)
            yield grid | {name: np.asarray(value) for name, value in setting.items()}

    def _risks_and_divergences(self, size: int) -> dict[str, Floats]:
        risks = [_round(risk * (self.cap if math.isfinite(self.cap) else 1)) for risk in _RISKS]
        if self.two_points:
            risk, prior, posterior = np.array(list(itertools.product(risks, _PRIORS, _POSTERIORS))).T
            return {x.name: risk, PRIOR.name: prior, POSTERIOR.name: posterior}
        d_min = float(exact_subs(self.looser.D, {t: sympy.S.One}))
        excesses = [0, *(m * 10.0**k for k in range(-2, round(math.log10(size)) + 2) for m in (1, 2, 5))]
        rows = [(risk, _round(d_min + excess, 12)) for risk in risks for excess in excesses]
        rows += [(point[x.name], point[d.name]) for point in self.suspects]
        return dict(zip((x.name, d.name), np.array(rows, dtype=float).T, strict=True))

    def _candidates(
        self, grid: dict[str, Floats], minima: dict[tuple[float, float], Floats]
    ) -> Iterator[list[TrialPoint]]:
        """Sets of points such that, in floats, each setting of `tighter` is above `looser` at some point."""
        looser, best = self.looser.minimise(self.two_points, grid, self.looser.uniform)
        looser = np.maximum(looser, -sys.float_info.max)
        shared = {name: column for name, column in grid.items() if sympy.Symbol(name) not in self.looser.box}

        def clear_gaps(tighter: Floats) -> Floats:
            with np.errstate(all="ignore"):
                gap = np.minimum(tighter, self.cap) - looser
                return np.where(gap > _MIN_GAP * np.abs(looser), gap, 0.0)

        def point(index: int) -> TrialPoint:
            tuned = {p.name: _round_inside(best[p.name][index], p, 6) for p in self.looser.uniform}
            return {name: float(value) for name, value in take(grid, index).items()} | tuned

        key = float(grid[n.name]), float(grid[delta.name])
        if key not in minima:
            minima[key], _ = self.tighter.minimise(
                self.two_points, shared, self.tighter.parameters, _WIDER_REACH
            )
        gaps = clear_gaps(minima[key])
        if gaps.any():
            # Of the large gaps, the one at the smallest value of the bound is the most informative.
            yield [point(int(np.where(gaps > gaps.max() / 20, looser, np.inf).argmin()))]
        elif len(self.tighter.parameters) == 1 and not self.tighter.uniform:
            [parameter] = self.tighter.parameters
            settings = {parameter.name: map_to_range(parameter, _COORDINATES, grid[n.name])[:, None]}
            gaps = clear_gaps(float_values(self.tighter.formula(self.two_points), shared | settings))
            if gaps.ndim == 2 and gaps.any(axis=1).all():
                yield [point(index) for index in _greedy_cover(gaps)]

    def _confirm(self, points: list[TrialPoint]) -> Reversal | None:
        """The witness at these points, if ball and interval arithmetic prove it."""
        exact_points = [{name: exact(value) for name, value in point.items()} for point in points]
        uppers = [self._upper_bound_on_looser(point) for point in exact_points]
        if math.inf in uppers:
            return None
        formula = self.tighter.formula(self.two_points)
        whole = [parameter.symbol for parameter in self.tighter.parameters if parameter.integer]
        gap_above = partial(
            lower_bound_on_gap, formula, self.tighter.box_at(points[0][n.name]), whole, exact_points
        )
        gap = gap_above(uppers)
        if not gap > 0:
            return None
        first, *others = map(self._reversal_at, points, uppers)
        if others:
            return replace(first, others=tuple(others))
        lower = math.nextafter(uppers[0] + gap, -math.inf)
        if uppers[0] < 0:
            # The two terms of that sum cancel, so the tighter bound is enclosed again, as its gap above 0.
            lower = max(lower, gap_above([0.0]))
        return replace(first, tighter=min(lower, self.cap))

    def _upper_bound_on_looser(self, point: Mapping[str, sympy.Expr]) -> float:
        """It is inf unless the point is in the domain, and `looser` is real and below the cap there."""
        box = self.looser.box_at(float(point[n.name]))
        if not all(side.holds(Fraction(point[symbol.name])) for symbol, side in box.items()):
            return math.inf
        d_min = exact_subs(self.looser.D, {t: sympy.S.One})
        if not (self.two_points or sign(point[d.name] - d_min) in (0, 1)):
            return math.inf
        try:
            value = enclose(self.looser.formula(self.two_points), point)
        except balls.NotReal:
            return math.inf
        cap = ball(exact(self.cap) if self.cap < math.inf else 1e308)
        return balls.float_above(value) if value.is_finite() and value < cap else math.inf

    def _reversal_at(self, point: TrialPoint, upper: float) -> Reversal:
        values = {
            name: float(float_values(value, point)) for name, value in self.looser.declared_values.items()
        }
        reversal = Reversal(int(point[n.name]), point[delta.name], point[x.name], 0.0, None, upper, values)
        if not self.two_points:
            return replace(reversal, d=point[d.name])
        prior, posterior = (
            (point[mass.name], float(1 - exact(point[mass.name]))) for mass in (PRIOR, POSTERIOR)
        )
        divergence = float(float_values(two_point_divergence(self.looser.D), point))
        return replace(reversal, d=divergence, prior=prior, posterior=posterior)


def _greedy_cover(gaps: Floats) -> list[int]:
    """A few columns such that each row has a large gap in one of them, by greedy set cover."""
    large = gaps >= gaps.max(axis=1).min() / 2
    columns: list[int] = []
    while len(large) and len(columns) < _MAX_POINTS:
        columns.append(int(large.sum(axis=0).argmax()))
        large = large[~large[:, columns[-1]]]
    return columns
