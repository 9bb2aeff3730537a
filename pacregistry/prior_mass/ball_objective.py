"""The two-atom objective in ball arithmetic, and certain limits on its least value.

A posterior is the `share` of the high risk's prior mass that it keeps, so w = q share. As the share goes from
0 to 1, the risk x grows, and the divergence d falls and is convex. A cell of shares has two lower limits:

- By A1 and A2, nothing on it is below b at its least x and its least d. That holds across jumps, but is off
  by the cell's width.
- Where b has no jump, the mean value theorem limits how far the objective can fall from the cell's middle.
  That is off by the square of the width, which is what closes in on a smooth minimum.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import TypeAlias

import sympy
from flint import arb

from pacregistry.arithmetic import balls
from pacregistry.arithmetic.intervals import Interval
from pacregistry.assumptions.divergence_range import end_limits
from pacregistry.assumptions.domain import domain_of
from pacregistry.atoms import atom_of
from pacregistry.bounds.bound import Bound
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.backends.balls import ball, evaluate
from pacregistry.evaluation.backends.intervals import enclosure
from pacregistry.evaluation.compiled_bound import b_in_excess
from pacregistry.evaluation.derivatives import derivative, is_differentiable
from pacregistry.inequalities.tactics import Method
from pacregistry.optimize.branch_and_bound import Bracket, branch_and_bound
from pacregistry.step_budget import OutOfSteps, attempt
from pacregistry.symbols import d, t, x

ShareInterval: TypeAlias = tuple[float, float]

# A smooth minimum takes under a hundred splits, and an objective that is flat throughout about 1/sqrt(rtol).
_MOST_SPLITS = 6000
# The last is enough for a q as small as a float can be, where d is the difference of numbers near D(1).
_PRECISIONS = (128, 512, 4096)
# More than a float has, so that the balls' radii play no part in an interval's width.
_GOOD_BITS = 70
# Ten times what the divergences in use need, and the clock as a backstop for sympy's limits.
_SLOPE_STEPS, _SLOPE_SECONDS = 20_000, 15.0
# Near the least that intervals hold, and so small that even t^(1/100) is within 1e-12 of its limit.
_JUST_ABOVE_ZERO = Interval(Fraction(0), Fraction(1, 2**4000), low_open=True)
_X_RATE, _D_RATE = sympy.symbols(".x_rate .d_rate")


@dataclass(frozen=True)
class ExcessFormulas:
    """A bound's formulas, in which d stands for its excess over D(1).

    `slope` is the rate of b, given those of x and d, or None if b has no derivative. b has no jump on a box
    on which every one of `switches` has a single value.
    """

    name: str
    b: sympy.Expr
    excess: sympy.Expr
    slope: sympy.Expr | None
    switches: tuple[sympy.Expr, ...]


def _switch(node: sympy.Expr) -> sympy.Expr | None:
    """An expression that changes its value wherever this node may jump."""
    if node.func is sympy.Piecewise:
        return sympy.Piecewise(*((index, test) for index, (_, test) in enumerate(node.args)), evaluate=False)
    atom = atom_of(node)
    return node if atom and atom.regularity == "jumping" else None


@lru_cache(maxsize=256)
def steepest_slope(family: Bound) -> sympy.Expr | None:
    """An S with D(t) - D(1) <= S (t - 1) for every t >= 1, if D is proved to grow only linearly."""
    domain = domain_of(family)

    def proved() -> sympy.Expr | None:
        prover = domain.prover(Method.ALGEBRA)
        slope = end_limits(family.D, prover)[1]
        if slope is None or slope.is_infinite:
            return None
        gap = slope * (t - 1) + family.d_min - family.D
        # The proof that d is bounded has shown the same already.
        under = domain.d_max is not sympy.oo or prover.within({t: Interval.between(1, sympy.oo)}).holds(gap)
        return slope if under else None

    try:
        return attempt(proved, _SLOPE_STEPS, _SLOPE_SECONDS)
    except (OutOfSteps, TimeoutError):
        return None


@lru_cache(maxsize=256)
def formulas_of(family: Bound) -> ExcessFormulas:
    b = b_in_excess(family)
    slope = None
    if is_differentiable(b, x) and is_differentiable(b, d):
        slope = derivative(b, x) * _X_RATE + derivative(b, d) * _D_RATE
    switches = (_switch(node) for node in sympy.preorder_traversal(b) if node.has(x, d))
    return ExcessFormulas(
        family.name, b, family.D - family.d_min, slope, tuple(s for s in switches if s is not None)
    )


def evaluated(name: str, expression: sympy.Expr, values: Mapping[str, arb]) -> arb:
    """A ball around a formula of the bound called `name`, at a point where it must be real."""
    try:
        return evaluate(expression, values)
    except balls.NotReal as failure:
        raise PacRegistryError(f"{name} is not a real number for these inputs: {failure}.") from None


def float_limits(value: arb) -> tuple[float, float]:
    """Floats below and above a ball, which are infinite if nothing is known."""
    if not value.is_finite():
        return -math.inf, math.inf
    return balls.float_below(value), balls.float_above(value)


def _limit_at_zero(cost: sympy.Expr, setting: Mapping[str, sympy.Rational]) -> arb:
    """A ball around the limit at t = 0, which the formula need not equal there: its range just above 0."""
    box = {sympy.Symbol(name): Interval.between(value, value) for name, value in setting.items()}
    span = enclosure(cost, box | {t: _JUST_ABOVE_ZERO})
    return ball(span.low).union(ball(span.high))


@dataclass(frozen=True)
class TwoPointProblem:
    """A bound with every parameter set, and a prior on the risks 0 and `r`.

    The prior is given by `q`, or if that is None by `log_mass`. Neither mass is 0, unless there is a
    `slope` from `steepest_slope`. The objective is then one that no prior with mass on risk 0 exceeds.
    """

    formulas: ExcessFormulas
    setting: Mapping[str, sympy.Rational]
    r: sympy.Rational
    q: float | None = None
    log_mass: float | None = None
    slope: sympy.Expr | None = None

    def least(self, settled: Callable[[float, float], bool], above: sympy.Rational) -> Bracket[ShareInterval]:
        """Limits on how far B_min is `above` a level, narrowed until they are `settled`."""
        for bits in _PRECISIONS:
            with balls.precision(bits):
                objective = _BallObjective(self, above)
                if bits == _PRECISIONS[-1] or objective.is_sharp():
                    break
        with balls.precision(bits):
            # Each end is tried too, since b may jump as soon as x leaves 0 or d leaves D(1).
            cells = [(0.0, 1.0), (0.0, 0.0), (1.0, 1.0)]
            return branch_and_bound(cells, objective.limits, _halves, settled, _MOST_SPLITS)


def _middle(cell: ShareInterval) -> float:
    return (cell[0] + cell[1]) / 2


def _halves(cell: ShareInterval) -> list[ShareInterval]:
    middle = _middle(cell)
    return [] if middle in cell else [(cell[0], middle), (middle, cell[1])]


class _BallObjective:
    """A problem's objective at the current precision."""

    def __init__(self, problem: TwoPointProblem, level: sympy.Rational) -> None:
        self.formulas = problem.formulas
        self.setting = {name: ball(value) for name, value in problem.setting.items()}
        self.r, self.level = ball(problem.r), ball(level)
        self.slope = None if problem.slope is None else evaluate(problem.slope, self.setting)
        if self.slope is not None:
            self.p, self.q = arb(0), arb(1)
        elif problem.q is None:
            self.p, self.q = arb(problem.log_mass).exp(), -arb(problem.log_mass).expm1()
        else:
            self.p, self.q = 1 - arb(problem.q), arb(problem.q)
        self._excesses = {1.0: arb(0)}
        self._cost_at_zero = _limit_at_zero(self.formulas.excess, problem.setting)

    def is_sharp(self) -> bool:
        """Whether the precision is enough, judged at one posterior."""
        return bool(self._excess(0.5).rel_accuracy_bits() >= _GOOD_BITS)

    def _risk(self, share: float) -> arb:
        return self.r * self.q * share

    def _excess(self, share: float) -> arb:
        if share not in self._excesses:
            moved = self.q * (1 - arb(share))
            good = self.p * self._cost(1 + moved / self.p) if self.slope is None else moved * self.slope
            bad = self._cost(arb(share)) if share else self._cost_at_zero
            self._excesses[share] = (good + self.q * bad).nonnegative_part()
        return self._excesses[share]

    def _cost(self, ratio: arb) -> arb:
        return evaluated(self.formulas.name, self.formulas.excess, self.setting | {"t": ratio})

    def _b(self, risk: arb, excess: arb) -> arb:
        point = self.setting | {"x": risk, "d": excess}
        return evaluated(self.formulas.name, self.formulas.b, point) - self.level

    def limits(self, cell: ShareInterval) -> tuple[float, float]:
        """A number that the objective is not below on the cell, and one that it reaches there."""
        middle = _middle(cell)
        risk, excess = self._risk(middle), self._excess(middle)
        # A single share lies in a wider cell too, whose limit covers it.
        least = math.inf if cell[0] == cell[1] else self._corner(cell)
        if not excess.is_finite():
            return least, math.inf
        value = self._b(risk, excess)
        if not value.is_finite():
            # The ball around x may reach past the largest loss, which r does not.
            return least, float_limits(self._b(self.r, excess))[1]
        return max(least, float_limits(value + self._change(cell))[0]), float_limits(value)[1]

    def _corner(self, cell: ShareInterval) -> float:
        excess = self._excess(cell[1])
        least_excess = excess.lower().max(arb(0)) if excess.is_finite() else arb(0)
        return float_limits(self._b(self._risk(cell[0]).lower(), least_excess))[0]

    def _change(self, cell: ShareInterval) -> arb:
        """A ball around the objective's change from the middle of the cell to any point of it."""
        (start, end), middle, slope = cell, _middle(cell), self.formulas.slope
        if slope is None or middle in cell:
            return balls.UNKNOWN
        most, central, least = map(self._excess, (start, middle, end))
        back, ahead = arb(start) - middle, arb(end) - middle
        box = self.setting | {
            "x": self._risk(start).union(self._risk(end)),
            "d": least.union(most),
            _X_RATE.name: self.r * self.q,
            # Since d is convex, the slope of every chord from the middle lies between these two.
            _D_RATE.name: ((most - central) / back).union((least - central) / ahead),
        }
        try:
            if most.is_finite() and all(evaluate(s, box).is_exact() for s in self.formulas.switches):
                return evaluate(slope, box) * back.union(ahead)
        except balls.NotReal:
            pass
        return balls.UNKNOWN
