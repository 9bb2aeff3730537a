"""Witnesses that one bound does not dominate another. Floats look for them, and only balls confirm them."""

import itertools
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np
import sympy

from pacregistry.arithmetic import balls
from pacregistry.arithmetic.intervals import End, Interval, outward
from pacregistry.bounds.constants import sign
from pacregistry.bounds.exact import exact
from pacregistry.evaluation.backends.balls import ball, enclose
from pacregistry.evaluation.backends.intervals import Box
from pacregistry.evaluation.forms import divergence_form
from pacregistry.hints import Floats
from pacregistry.inequalities.rewriting import exact_subs
from pacregistry.inequalities.samples import float_values
from pacregistry.optimize.branch_and_bound import branch_and_bound
from pacregistry.pickling import public
from pacregistry.step_budget import spend
from pacregistry.symbols import d, delta, n, t, x
from pacregistry.validity.reversals.curves import POSTERIOR, PRIOR, Curve
from pacregistry.validity.reversals.lower_bounds import LowerEnclosure

USUAL_N, USUAL_DELTA = 1000, 0.05
"""A witness is looked for at this setting first, so that it shows a case that matters."""
_SIZES = (USUAL_N, 10**6, 10, 1, 10**12)
_DELTAS = (USUAL_DELTA, 1e-9, 0.9, 1e-100)
_RISKS = (0, 1e-6, 1e-4, 0.001, 0.01, 0.03, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 0.9, 0.99)
_PRIORS = (0.5, 0.3, 0.1, 0.03, *(10.0**-k for k in (2, 3, 4, 6, 10, 20, 50, 100, 300)))
_POSTERIORS = (1e-6, 0.001, 0.1, 0.3, 0.5, 0.6, 0.9, 0.999)
# A smaller relative gap may be the error of tuning in floats.
_LEAST_GAP = 1e-7
_MOST_POINTS, _MOST_SPLITS, _MOST_ATTEMPTS = 6, 300, 6
# Once a lead is certain, further splits only sharpen the number that is printed.
_SPARE_SPLITS = 20
_STEPS_A_CELL = 4

TrialPoint = dict[str, float]


@public
@dataclass(frozen=True)
class Reversal:
    """A point at which the bound that was claimed to be tighter is above the other.

    Attributes:
        n: The sample size.
        delta: The failure probability.
        x: The empirical risk.
        d: The other bound's divergence.
        prior: If the bounds' divergences differ, the prior's masses on two predictors of empirical risk x.
        posterior: The posterior's masses on them.
        parameters: The other bound's open parameters. Those of the first are defeated at every value.
        tighter: A certain lower limit on the first bound, capped at the largest loss.
        looser: A certain upper limit on the other.
        others: More points, if no single one defeats every setting of the first bound's fixed parameters.
            Each setting then loses at one of them, and `tighter` is None.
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

    def _place(self) -> str:
        if self.prior is None or self.posterior is None:
            return f"x = {self.x!r}, d = {self.d!r}"
        masses = f"prior mass {self.prior[0]!r} and posterior mass {self.posterior[0]!r}"
        return f"x = {self.x!r}, {masses} on one of two predictors"

    def __str__(self) -> str:
        values = "".join(f", {name} = {value!r}" for name, value in self.parameters.items())
        setting = f"n = {self.n}, delta = {self.delta!r}{values}"
        if self.tighter is None:
            places = "; ".join(point._place() for point in (self, *self.others))
            return f"{setting}, where each setting loses at one of these points: {places}"
        gap = min((self.tighter - self.looser) / (abs(self.tighter) or 1), 1)
        digits = max(6, 2 - math.floor(math.log10(gap)))
        # A value beyond the floats is held as the last of them.
        tighter = "more than " * (self.tighter == sys.float_info.max) + f"{self.tighter:.{digits}g}"
        looser = "less than " * (self.looser == -sys.float_info.max) + f"{self.looser:.{digits}g}"
        return f"{setting}, {self._place()}: {tighter} against {looser}"


def _short(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")


def _short_inside(value: float, side: Interval, digits: int = 3) -> float:
    """Rounded, but with that many digits of its distance from the nearer end, so that it stays in range."""
    room = min(abs(value - float(side.low)), abs(float(side.high) - value))
    lost = math.log10(abs(value) / room) if 0 < room < abs(value) else 0
    return _short(value, min(digits + math.floor(lost), 17))


def usual_point(curve: Curve, cap: float) -> TrialPoint:
    """Where a fixed parameter is tuned if nothing says where: a small risk, and one of twenty predictors."""
    least = float(exact_subs(curve.D, {t: sympy.S.One})) if curve.D.free_symbols == {t} else 0.0
    return {x.name: 0.1 * min(cap, 1), d.name: least + 3, PRIOR.name: 0.05, POSTERIOR.name: 0.999}


def _halves(side: Interval) -> list[Interval]:
    low, high = side.low, side.high
    if isinstance(low, float) or isinstance(high, float):
        known = [end for end in (low, high) if isinstance(end, Fraction)]
        middle = (
            known[0] + (1 if high == math.inf else -1) * (3 * abs(known[0]) + 1) if known else Fraction(0)
        )
    else:
        middle = (low + high) / 2
    return [Interval(low, middle, side.low_open, False), Interval(middle, high, False, side.high_open)]


def needs_two_points(first: Curve, second: Curve) -> bool:
    """Whether a witness needs an actual prior and posterior. Only KL is known to take every value."""
    form = divergence_form(first.D)
    is_kl = form.kind == "kl" and first.D.free_symbols == {t} and bool(form.scale > 0)
    return not (is_kl and first.D == second.D)


@dataclass(frozen=True)
class Contest:
    """The claim that min(`cap`, `tighter`) <= `looser`, for n >= `min_n`."""

    tighter: Curve
    looser: Curve
    cap: float
    min_n: int

    @property
    def two_points(self) -> bool:
        return needs_two_points(self.tighter, self.looser)

    def reversal(
        self, size: int | None, failure: float | None, suspects: Sequence[TrialPoint] = ()
    ) -> Reversal | None:
        """A confirmed witness, at this n and delta where they are given."""
        candidates = (
            chosen for points in self._trials(size, failure, suspects) for chosen in self._promising(points)
        )
        return next(filter(None, map(self._confirmed, itertools.islice(candidates, _MOST_ATTEMPTS))), None)

    def _trials(
        self, size: int | None, failure: float | None, suspects: Sequence[TrialPoint]
    ) -> Iterator[dict[str, Floats]]:
        """Grids of risks and divergences. In each, all that a fixed parameter may depend on is constant."""
        sizes = [size] if size else dict.fromkeys(max(size, self.min_n) for size in _SIZES)
        fixed, source = self.looser.fixed, np.random.default_rng(0)
        for turn, at, chance in itertools.product(
            range(5 if fixed else 1), sizes, [failure] if failure else _DELTAS
        ):
            risks = [_short(risk * (self.cap if math.isfinite(self.cap) else 1)) for risk in _RISKS]
            rows: list[tuple[float, ...]]
            if self.two_points:
                names, rows = [x, PRIOR, POSTERIOR], list(itertools.product(risks, _PRIORS, _POSTERIORS))
            else:
                least = float(exact_subs(self.looser.D, {t: sympy.S.One}))
                excesses = [
                    0,
                    *(m * 10.0**k for k in range(-2, round(math.log10(at)) + 2) for m in (1, 2, 5)),
                ]
                names = [x, d]
                rows = [(risk, _short(least + more, 12)) for risk in risks for more in excesses]
                rows += [(point[x.name], point[d.name]) for point in suspects]
            points = dict(zip((symbol.name for symbol in names), np.array(rows, dtype=float).T, strict=True))
            setting = {n.name: at, delta.name: chance}
            points |= {name: np.full(len(rows), float(value)) for name, value in setting.items()}
            # The first turn tunes the fixed parameters for a usual point, and the others draw them.
            usual = {name: np.array([value]) for name, value in usual_point(self.looser, self.cap).items()}
            usual |= {name: points[name][:1] for name in setting}
            tuned = self.looser.least(self.looser.formula(self.two_points), usual, list(self.looser.box))[1]
            for symbol in fixed:
                value = self.looser.placed(symbol, source.normal(0, 0.2, 1)) if turn else tuned[symbol.name]
                points[symbol.name] = np.full(len(rows), _short_inside(value[0], self.looser.box[symbol]))
            yield points

    def _promising(self, points: dict[str, Floats]) -> Iterator[list[TrialPoint]]:
        """Sets of points at one of which each setting of the tighter bound seems to lose."""
        theirs, found = self.looser.least(self.looser.formula(self.two_points), points, self.looser.uniform)
        theirs = np.maximum(theirs, -sys.float_info.max)
        shared = {
            name: column for name, column in points.items() if sympy.Symbol(name) not in self.looser.box
        }
        formula = self.tighter.formula(self.two_points)

        def lead(ours: Floats) -> Floats:
            with np.errstate(all="ignore"):
                gap = np.minimum(ours, self.cap) - theirs
                return np.where(gap > _LEAST_GAP * np.abs(theirs), gap, 0.0)

        def point(index: int) -> TrialPoint:
            tuned = {
                s.name: _short_inside(found[s.name][index], self.looser.box[s], 6)
                for s in self.looser.uniform
            }
            return {name: float(column[index]) for name, column in points.items()} | tuned

        gaps = lead(self.tighter.least(formula, shared, list(self.tighter.box))[0])
        if gaps.any():
            # Of the clear gaps, the one at the least value of the bound says the most.
            yield [point(int(np.where(gaps > gaps.max() / 20, theirs, np.inf).argmin()))]
        elif len(self.tighter.box) == 1 and not self.tighter.uniform:
            [symbol] = self.tighter.box
            settings = self.tighter.placed(symbol, np.linspace(-1, 1, 241))[:, None]
            losses = lead(float_values(formula, shared | {symbol.name: settings}))
            if losses.ndim == 2 and losses.any(axis=1).all():
                yield [point(index) for index in _cover(losses)]

    def _confirmed(self, points: list[TrialPoint]) -> Reversal | None:
        exactly = [{name: exact(value) for name, value in point.items()} for point in points]
        if not all(self._possible(point) for point in exactly):
            return None
        try:
            theirs = [enclose(self.looser.formula(self.two_points), point) for point in exactly]
        except balls.NotReal:
            return None
        if not all(
            value.is_finite() and value < ball(exact(self.cap) if self.cap < math.inf else 1e308)
            for value in theirs
        ):
            return None
        limits = [balls.float_above(value) for value in theirs]
        floor = self._least_lead(exactly, limits)
        if not floor > 0:
            return None
        first, *others = (self._reported(point, limit) for point, limit in zip(points, limits, strict=True))
        if others:
            return replace(first, others=tuple(others))
        lowest = math.nextafter(limits[0] + floor, -math.inf)
        if limits[0] < 0:
            # The two terms of that sum cancel, so the value is found afresh as a lead over 0.
            lowest = max(lowest, self._least_lead(exactly, [0.0]))
        return replace(first, tighter=min(lowest, self.cap))

    def _possible(self, point: Mapping[str, sympy.Expr]) -> bool:
        inside = all(side.holds(Fraction(point[symbol.name])) for symbol, side in self.looser.box.items())
        least = exact_subs(self.looser.D, {t: sympy.S.One})
        return inside and (self.two_points or sign(point[d.name] - least) in (0, 1))

    def _least_lead(self, points: Sequence[Mapping[str, sympy.Expr]], limits: Sequence[float]) -> float:
        """A certain lower limit, over the tighter bound's settings, on its largest lead at these points."""
        formula = self.tighter.formula(self.two_points)
        boxes = ({sympy.Symbol(name): Interval.between(v, v) for name, v in p.items()} for p in points)
        floors = [LowerEnclosure(formula, {**box, **self.tighter.box}) for box in boxes if self.tighter.box]

        def exactly(point: Mapping[str, sympy.Expr]) -> End:
            return outward(enclose(formula, point), -1)

        def lead(cell: Box) -> float:
            spend(_STEPS_A_CELL * len(points))
            lows = [floor.on(cell) for floor in floors] if cell else map(exactly, points)
            gaps = (
                low - Fraction(limit) if isinstance(low, Fraction) else low
                for low, limit in zip(lows, limits, strict=True)
            )
            return math.nextafter(float(min(max(gaps), 1e300)), -math.inf)

        def inner(cell: Box) -> Box:
            middles = {symbol: _halves(side)[0].high for symbol, side in cell.items()}
            return {symbol: Interval.between(middle, middle) for symbol, middle in middles.items()}

        def split(cell: Box) -> list[Box]:
            corners = itertools.product(*map(_halves, cell.values()))
            return [dict(zip(cell, sides, strict=True)) for sides in corners if sides]

        spare = itertools.count()
        return branch_and_bound(
            [self.tighter.box],
            lambda cell: (lead(cell), lead(inner(cell))),
            split,
            lambda low, high: high <= 0 or low > 0.99 * high or (low > 0 and next(spare) > _SPARE_SPLITS),
            _MOST_SPLITS,
        ).low

    def _reported(self, point: TrialPoint, limit: float) -> Reversal:
        values = {
            name: float(float_values(meaning, point)) for name, meaning in self.looser.parameters.items()
        }
        found = Reversal(int(point[n.name]), point[delta.name], point[x.name], 0.0, None, limit, values)
        if not self.two_points:
            return replace(found, d=point[d.name])
        prior, posterior = (
            (point[mass.name], float(1 - exact(point[mass.name]))) for mass in (PRIOR, POSTERIOR)
        )
        divergence = float(float_values(self.looser.two_point_divergence, point))
        return replace(found, d=divergence, prior=prior, posterior=posterior)


def _cover(losses: Floats) -> list[int]:
    """A few columns such that each row has a good part of its largest entry in one of them."""
    good = losses >= losses.max(axis=1).min() / 2
    chosen: list[int] = []
    while len(good) and len(chosen) < _MOST_POINTS:
        chosen.append(int(good.sum(axis=0).argmax()))
        good = good[~good[:, chosen[-1]]]
    return chosen
