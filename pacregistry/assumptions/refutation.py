"""The search for a witness against monotonicity or convexity, by divided differences on grids.

For each setting of the other symbols, the formula is evaluated on a grid of the variable. Where a divided
difference has a local minimum, the grid is refined. Points are exact and values are balls, so a witness is
certain.
"""

import itertools
import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import sympy
from flint import arb

from pacregistry.arithmetic import balls
from pacregistry.arithmetic.intervals import NON_NEGATIVE, Interval, round_outward
from pacregistry.assumptions import sampling
from pacregistry.assumptions.divergence_range import attained_divergence
from pacregistry.assumptions.domain import Domain, primed
from pacregistry.assumptions.sampling import LARGEST, ExactPoint
from pacregistry.assumptions.witness import Witness, WitnessKind, exact_text
from pacregistry.bounds.building import substitute
from pacregistry.evaluation.backends.balls import ball, enclose, evaluate
from pacregistry.evaluation.derivatives import derivative, is_elementary
from pacregistry.step_budget import spend
from pacregistry.symbols import d, t

# About 96 digits, so that a second difference over a step of 1e-30 still has its sign.
_BITS = 320
_SIMPLE_POINTS = [Fraction(k, 4) for k in range(5)] + [Fraction(k) for k in range(2, 6)]
_RANDOM_POINTS = 30
# Points of at most this many characters are tried first, for a witness that is easy to read.
_SHORT = 6
# A suspect interval is cut into ten this many times, so a failure a millionth of a grid step wide can be
# found.
_ZOOMS = 6
# An irrational end or value is rounded inwards to this many decimals.
_DECIMALS = 6
# Far points and zooming triple the cost of a setting, and solving for zeros costs ten times as much.
_FAR_EVERY, _SOLVE_EVERY, _FIRST_SOLVED = 4, 16, 3
# Evaluating a formula on balls takes about a third of a step.
_POINTS_A_STEP = 3


@dataclass(frozen=True)
class _Effort:
    """What is tried at one setting, beside the usual grid."""

    far_points: bool
    zeros: bool
    zeros_of_slope: bool

    @staticmethod
    def for_setting(index: int) -> "_Effort":
        return _Effort(
            index % _FAR_EVERY == 0, index < _FIRST_SOLVED or index % _SOLVE_EVERY == 0, index == 0
        )


def _named(point: ExactPoint) -> dict[str, Fraction]:
    return {symbol.name: value for symbol, value in point.items()}


def _has_simple_exponents(expression: sympy.Expr, point: ExactPoint) -> bool:
    """Whether exponents stay simple. sympy works out exact powers in one step that cannot be interrupted."""
    exponents = [node.exp for node in expression.atoms(sympy.Pow, sympy.exp)]
    values = [value for symbol, value in point.items() if any(e.has(symbol) for e in exponents)]
    return all(abs(value.numerator) <= 100 and value.denominator <= 20 for value in values)


def _at(expression: sympy.Expr, point: ExactPoint) -> sympy.Expr:
    try:
        return substitute(expression, {symbol: sympy.Rational(value) for symbol, value in point.items()})
    except (ValueError, TypeError):  # sympy refuses to order a pole or a complex number, as in max(d, 1/0).
        return sympy.nan


def _rational_above(expression: sympy.Expr, point: ExactPoint) -> Fraction | None:
    """Its value if that is rational, and otherwise a short decimal just above."""
    try:
        value = enclose(expression, _named(point))
    except balls.NotReal:
        return None
    if not abs(value) < LARGEST:
        return None
    if _has_simple_exponents(expression, point) and (exact := _at(expression, point)).is_Rational:
        return Fraction(exact.p, exact.q)
    return Fraction(math.floor(Fraction(balls.float_above(value)) * 10**_DECIMALS) + 1, 10**_DECIMALS)


class Refuter:
    """Looks for a failure of an `Assumption` with these fields. In a drawn setting, d counts from D(1)."""

    def __init__(
        self,
        formula: sympy.Expr,
        variable: sympy.Symbol,
        domain: Domain,
        direction: int,
        D: sympy.Expr | None,
    ) -> None:
        self.formula, self.variable, self.domain, self.direction = formula, variable, domain, direction
        self.D = D
        self.box = {**domain.box, d: NON_NEGATIVE}
        self.random = random.Random(0)

        parts = [formula, *(need.expression for need in domain.constraints)]
        if formula.has(d):
            parts += [domain.d_min, *([] if D is None else [D.xreplace({t: d})])]
        needed = sympy.Tuple(*parts).free_symbols - {variable}
        self.reparametrised = {
            s: formula for s, formula in domain.reparametrised.items() if s in needed and s != d
        }
        needed = (
            needed | sympy.Tuple(*self.reparametrised.values()).free_symbols
        ) - self.reparametrised.keys()
        self.others = {symbol: side for symbol, side in self.box.items() if symbol in needed}

    def search(self, settings: int) -> Witness | None:
        drawn = sampling.settings(self.formula, self.others, self.random)
        for index, point in enumerate(itertools.islice(drawn, settings)):
            spend()
            if (located := self._in_domain(point)) and (
                witness := self._scan(*located, _Effort.for_setting(index))
            ):
                return witness
        return None

    def _in_domain(self, drawn: ExactPoint) -> tuple[ExactPoint, Interval] | None:
        """The point in the formula's own symbols and the variable's range there, if it is in the domain."""
        point = {s: value for s, value in drawn.items() if s not in map(primed, self.reparametrised)}
        for symbol, formula in self.reparametrised.items():
            if (value := _rational_above(formula, drawn)) is None or not self.box[symbol].holds(value):
                return None
            point[symbol] = value
        whole = {symbol: Fraction(math.floor(point[symbol])) for symbol in self.domain.whole & point.keys()}
        point |= whole
        if not (all(self.box[s].holds(k) for s, k in whole.items()) and self._meets_constraints(point)):
            return None
        if not self.formula.has(d):
            return point, self.box[self.variable]
        side_of_d = self._range_of_d(point)
        if side_of_d is None or self.variable == d:
            return None if side_of_d is None else (point, side_of_d)
        excess = point[d]
        point[d] = Fraction(side_of_d.low) + excess
        if not side_of_d.holds(point[d]):
            # What lies beyond the supremum is folded back, so that large draws come close to it.
            point[d] = Fraction(side_of_d.low) + Fraction(side_of_d.high - side_of_d.low) * excess / (
                1 + excess
            )
        return point, self.box[self.variable]

    def _meets_constraints(self, point: ExactPoint) -> bool:
        try:
            gaps = [(enclose(need.expression, _named(point)), need) for need in self.domain.constraints]
        except balls.NotReal:
            return False
        return all(gap > 0 if need.strict else gap >= 0 for gap, need in gaps)

    def _range_of_d(self, point: ExactPoint) -> Interval | None:
        """Values that d certainly takes at this setting, or all from D(1) on if there is no `D`."""
        low = _rational_above(self.domain.d_min, point)
        if low is None:
            return None
        supremum = arb.pos_inf() if self.D is None else attained_divergence(self.D, _named(point))
        if supremum > 10 ** (sampling.FAR_POWERS[-1] + 1):
            return Interval(low, low_open=False)
        with balls.precision(_BITS):
            high = Fraction(max(low, round_outward(supremum, -1)))
        # A simple number just below it, such as 2 - 1e-60, keeps the points near the supremum readable.
        simple = high.limit_denominator(10**_DECIMALS) - Fraction(1, 10**60)
        high = simple if simple <= high else Fraction(math.floor(high * 10**_DECIMALS), 10**_DECIMALS)
        return Interval(low, max(low, high), False, False)

    def _grids(self, point: ExactPoint, side: Interval, effort: _Effort) -> Iterator[list[Fraction]]:
        variable = self.variable
        start = Fraction(side.low) if variable == d else 0
        points = [start + value for value in _SIMPLE_POINTS]
        yield points
        points = points + sampling.towards_ends(
            side, sampling.POWERS + (sampling.FAR_POWERS if effort.far_points else ())
        )
        points += [side.draw(self.random) for _ in range(_RANDOM_POINTS)]
        if variable == t:
            points += sampling.near_point(Fraction(1))
        if effort.zeros and _has_simple_exponents(self.formula, point):
            line = _at(self.formula, point)
            nodes = sampling.critical_parts(line)
            if effort.zeros_of_slope and is_elementary(line, variable):
                slope = derivative(line, variable)
                nodes.append(derivative(slope, variable) if variable == t else slope)
            points += [
                near for zero in sampling.zeros_of(nodes, variable) for near in sampling.near_point(zero)
            ]
        yield [value for value in points if len(exact_text(value)) <= _SHORT]
        yield points

    def _scan(self, point: ExactPoint, side: Interval, effort: _Effort) -> Witness | None:
        suspect = None
        for grid in self._grids(point, side, effort):
            witness, suspect = self._examine(
                sorted(sampling.in_range(self.variable, side, grid)), _named(point)
            )
            if witness:
                return witness
        # A failure too narrow for the grid may still leave a local minimum in the divided differences.
        for _ in range(_ZOOMS if effort.far_points else 0):
            if suspect is None:
                break
            low, high = suspect
            witness, suspect = self._examine([low + (high - low) * k / 10 for k in range(11)], _named(point))
            if witness:
                return witness
        return None

    def _examine(
        self, points: list[Fraction], at: dict[str, Fraction]
    ) -> tuple[Witness | None, tuple[Fraction, Fraction] | None]:
        """A witness among these points, or else the interval that comes closest to being one."""
        spend(len(points) // _POINTS_A_STEP)
        name, known = self.variable.name, []
        with balls.precision(_BITS):
            values = {symbol: ball(value) for symbol, value in at.items()}
            for point in points:
                try:
                    value = evaluate(self.formula, values | {name: point})
                except balls.NotReal as failure:
                    return Witness("nonreal", name, (point,), at, (), f"is not real: {failure}"), None
                if value.is_finite():
                    known.append((point, value))
            # Divided differences, of the first order or for convexity the second. None may be negative.
            slopes = [
                self.direction * (fb - fa) / ball(b - a) for (a, fa), (b, fb) in itertools.pairwise(known)
            ]
            width = 2
            if self.variable == t:
                spans = zip(known, known[2:], itertools.pairwise(slopes), strict=False)
                slopes, width = [(s2 - s1) / ball(c[0] - a[0]) for a, c, (s1, s2) in spans], 3
            failing = [known[i : i + width] for i, slope in enumerate(slopes) if slope < 0]
            if failing:
                return _witness(name, min(failing, key=lambda run: len(str([p for p, _ in run]))), at), None
            minima = [
                i
                for i in range(1, len(slopes) - 1)
                if slopes[i] < slopes[i - 1] and not slopes[i] > slopes[i + 1]
            ]
            if not minima:
                return None, None
            suspect = min(minima, key=lambda i: slopes[i].mid())
            return None, (known[suspect - 1][0], known[suspect + width][0])


def _witness(name: str, run: list[tuple[Fraction, arb]], at: dict[str, Fraction]) -> Witness:
    points, values = zip(*run, strict=True)
    kind: WitnessKind
    if len(run) == 2:
        kind, change = ("decrease", "fall") if values[0].mid() > values[1].mid() else ("increase", "rise")
        gap = abs(values[0] - values[1])
        detail = f"(a {change} of {gap.str(3, radius=False)})"
    else:
        share = ball((points[1] - points[0]) / (points[2] - points[0]))
        kind, gap = "chord", values[1] - (values[0] + share * (values[2] - values[0]))
        detail = f"(the middle value is {gap.str(3, radius=False)} above the chord)"
    # Six digits are shown beyond those that the values share, as far as the precision goes.
    shared = (sum(abs(value) for value in values) / gap).log() / math.log(10)
    digits = 6 + (min(int(float(shared)), 90) if shared.is_finite() else 90)
    return Witness(kind, name, points, at, tuple(value.str(digits, radius=False) for value in values), detail)
