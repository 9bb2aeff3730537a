"""A rigorous enclosure of B_min at one point, by branch and bound in ball arithmetic.

This checks `b_min_search`, and so is kept separate from it: it shares neither its search nor its formulas
for d.

The prior has mass q on risk r and p = 1 - q on risk 0. A posterior keeps a `share` of q on r, so its weight
there is w = q share. As the share goes from 0 to 1, the risk x increases, and the excess divergence d - D(1),
or "excess", decreases and is convex. The objective b(x, d) has two lower bounds on a cell of shares:

- By A1 and A2, it is at least b at the cell's smallest x and smallest d. That holds across jumps, and its
  error is proportional to the cell's width.
- Where b has no jump, the mean value theorem bounds the change from the middle of the cell. The error is
  proportional to the square of the width, which is what converges on a smooth minimum.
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
from pacregistry.atoms import atom_of
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.building import substitute
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.backends.balls import ball, enclose, evaluate
from pacregistry.evaluation.backends.intervals import enclosure
from pacregistry.evaluation.compiled_bound import b_in_excess
from pacregistry.evaluation.derivatives import derivative, is_differentiable
from pacregistry.optimize.branch_and_bound import branch_and_bound
from pacregistry.symbols import d, t, x

ShareInterval: TypeAlias = tuple[float, float]

# A smooth minimum takes under a hundred splits, and an objective that is flat throughout about 1/sqrt(rtol).
_MAX_SPLITS = 6000
# Bits. The last is enough for a q as small as a float can be, where d is the difference of numbers near D(1).
_PRECISIONS = (128, 512, 4096)
# More than a float has, so that the balls' radii play no part in an interval's width.
_GOOD_BITS = 70
# Near the smallest number that intervals hold, and so small that even t^(1/100) is within 1e-12 of its limit.
_JUST_ABOVE_ZERO = Interval(Fraction(0), Fraction(1, 2**4000), low_open=True)
_ZERO = sympy.S.Zero
_X_RATE, _D_RATE = sympy.symbols(".x_rate .d_rate")


@lru_cache(maxsize=256)
def _rate_along_path(b: sympy.Expr) -> sympy.Expr | None:
    """The derivative of b along a path, given those of x and d, or None if b has no derivative."""
    if not (is_differentiable(b, x) and is_differentiable(b, d)):
        return None
    return derivative(b, x) * _X_RATE + derivative(b, d) * _D_RATE


@lru_cache(maxsize=256)
def _switches(b: sympy.Expr) -> list[sympy.Expr]:
    """Expressions such that b has no jump on a box on which each of them is constant."""
    found = []
    for node in sympy.preorder_traversal(b):
        if node.func is sympy.Piecewise and node.has(x, d):
            numbered = ((index, test) for index, (_, test) in enumerate(node.args))
            found.append(sympy.Piecewise(*numbered, evaluate=False))
        elif node.has(x, d) and (atom := atom_of(node)) and atom.regularity == "discontinuous":
            found.append(node)
    return found


def _float_bounds(value: arb) -> tuple[float, float]:
    """Floats below and above a ball, which are infinite if nothing is known."""
    if not value.is_finite():
        return -math.inf, math.inf
    return balls.float_below(value), balls.float_above(value)


def _limit_at_zero(formula: sympy.Expr, setting: Mapping[str, sympy.Rational]) -> arb:
    """A ball around the limit at t = 0, where the formula may be undefined, from its range just above 0."""
    box = {sympy.Symbol(name): Interval.between(value, value) for name, value in setting.items()}
    span = enclosure(formula, box | {t: _JUST_ABOVE_ZERO})
    return ball(span.low).union(ball(span.high))


@dataclass(frozen=True)
class TwoPointProblem:
    """A bound with every parameter set, and a prior on the risks 0 and `r`.

    `setting` and `r` are read as their shortest decimals, like the numbers in a formula. For `enclose_gap`,
    the prior is given by one of three fields.

    Attributes:
        q: The mass on r, strictly between 0 and 1.
        log_mass: log(1 - q).
        asymptotic_slope: An S with D(t) - D(1) <= S (t - 1) for t >= 1. The objective is then its limit as
            the mass on risk 0 vanishes, which is an upper bound for every positive mass.
    """

    family: Bound
    setting: Mapping[str, sympy.Rational]
    r: sympy.Rational
    q: float | None = None
    log_mass: float | None = None
    asymptotic_slope: sympy.Expr | None = None

    def enclose_at_prior(self, risk: sympy.Rational, level: sympy.Rational = _ZERO) -> tuple[float, float]:
        """Bounds on b(risk, D(1)) - level. Exact substitution resolves ties, as at a jump or a cap."""
        values = {sympy.Symbol(name): value for name, value in self.setting.items()}
        gap = substitute(b_in_excess(self.family), values | {x: risk, d: _ZERO}) - level
        try:
            low, high = _float_bounds(enclose(gap, {}))
        except balls.NotReal as failure:
            raise PacRegistryError(f"{self.family.name} is not a real number here: {failure}.") from None
        # The ball around a value very near the top of its range, as a kl inverse near 1, reaches past it.
        return low, min(high, 0.0) if enclosure(gap, {}).high <= 0 else high

    def enclose_gap(
        self, level: sympy.Rational, is_done: Callable[[float, float], bool]
    ) -> tuple[float, float]:
        """Bounds on B_min - level, narrowed until `is_done(low, high)`."""
        for bits in _PRECISIONS:
            with balls.precision(bits):
                objective = _BallObjective(self, level)
                if bits == _PRECISIONS[-1] or objective.has_enough_precision():
                    break
        with balls.precision(bits):
            # Each end is tried too, since b may jump as soon as x leaves 0 or d leaves D(1).
            cells = [(0.0, 1.0), (0.0, 0.0), (1.0, 1.0)]
            bracket = branch_and_bound(cells, objective.bounds, _halves, is_done, _MAX_SPLITS)
        return bracket.low, bracket.high


def is_narrow(low: float, high: float, rtol: float) -> bool:
    """Whether the width is at most `rtol` times the end that is nearer 0."""
    return low == high or high - low <= rtol * min(abs(low), abs(high)) < math.inf


def enclose_b_min(problem: TwoPointProblem, rtol: float) -> tuple[float, float]:
    """A lower and an upper bound on B_min. Here q may also be 0 or 1."""
    if problem.q == 1 or problem.log_mass == -math.inf:
        return problem.enclose_at_prior(problem.r)
    if 0 in (problem.q, problem.log_mass, problem.r):
        return problem.enclose_at_prior(_ZERO)
    return problem.enclose_gap(_ZERO, lambda low, high: is_narrow(low, high, rtol))


def _middle(cell: ShareInterval) -> float:
    return (cell[0] + cell[1]) / 2


def _halves(cell: ShareInterval) -> list[ShareInterval]:
    middle = _middle(cell)
    return [] if middle in cell else [(cell[0], middle), (middle, cell[1])]


class _BallObjective:
    """b - level as a function of the share, at the current precision."""

    def __init__(self, problem: TwoPointProblem, level: sympy.Rational) -> None:
        family = problem.family
        self.name, self.b, self.D_minus_D1 = family.name, b_in_excess(family), family.D - family.d_min
        self.setting = {name: ball(value) for name, value in problem.setting.items()}
        self.r, self.level = ball(problem.r), ball(level)
        self.asymptotic_slope = None
        if problem.asymptotic_slope is not None:
            self.asymptotic_slope = evaluate(problem.asymptotic_slope, self.setting)
            self.p, self.q = arb(0), arb(1)
        elif problem.q is None:
            self.p, self.q = arb(problem.log_mass).exp(), -arb(problem.log_mass).expm1()
        else:
            self.p, self.q = 1 - arb(problem.q), arb(problem.q)
        self._excesses = {1.0: arb(0)}
        self._at_zero = _limit_at_zero(self.D_minus_D1, problem.setting)

    def has_enough_precision(self) -> bool:
        """Judged by the accuracy of the excess at one posterior."""
        return bool(self._excess(0.5).rel_accuracy_bits() >= _GOOD_BITS)

    def _risk(self, share: float) -> arb:
        return self.r * self.q * share

    def _excess(self, share: float) -> arb:
        if share not in self._excesses:
            moved = self.q * (1 - arb(share))
            if self.asymptotic_slope is None:
                good = self.p * self._evaluate(self.D_minus_D1, t=1 + moved / self.p)
            else:
                good = moved * self.asymptotic_slope
            poor = self._evaluate(self.D_minus_D1, t=arb(share)) if share else self._at_zero
            self._excesses[share] = (good + self.q * poor).nonnegative_part()
        return self._excesses[share]

    def _b(self, risk: arb, excess: arb) -> arb:
        return self._evaluate(self.b, x=risk, d=excess) - self.level

    def _evaluate(self, formula: sympy.Expr, **values: arb) -> arb:
        try:
            return evaluate(formula, self.setting | values)
        except balls.NotReal as failure:
            raise PacRegistryError(f"{self.name} is not a real number for these inputs: {failure}.") from None

    def bounds(self, cell: ShareInterval) -> tuple[float, float]:
        """A lower and an upper bound on the objective's minimum over the cell."""
        middle = _middle(cell)
        risk, excess = self._risk(middle), self._excess(middle)
        # A single share also lies in a wider cell, whose lower bound covers it.
        lower = math.inf if cell[0] == cell[1] else self._monotonicity_bound(cell)
        if not excess.is_finite():
            return lower, math.inf
        value = self._b(risk, excess)
        if not value.is_finite():
            # The ball around x may reach past the largest loss, which r does not.
            return lower, _float_bounds(self._b(self.r, excess))[1]
        return max(lower, _float_bounds(value + self._mean_value_term(cell))[0]), _float_bounds(value)[1]

    def _monotonicity_bound(self, cell: ShareInterval) -> float:
        excess = self._excess(cell[1])
        smallest_excess = excess.lower().max(arb(0)) if excess.is_finite() else arb(0)
        return _float_bounds(self._b(self._risk(cell[0]).lower(), smallest_excess))[0]

    def _mean_value_term(self, cell: ShareInterval) -> arb:
        """A ball around the objective's change from the middle of the cell to any point of it."""
        (start, end), middle, rate = cell, _middle(cell), _rate_along_path(self.b)
        if rate is None or middle in cell:
            return balls.UNKNOWN
        largest, central, smallest = map(self._excess, (start, middle, end))
        back, ahead = arb(start) - middle, arb(end) - middle
        box = self.setting | {
            "x": self._risk(start).union(self._risk(end)),
            "d": smallest.union(largest),
            _X_RATE.name: self.r * self.q,
            # Since d is convex, the slope of every chord from the middle lies between these two.
            _D_RATE.name: ((largest - central) / back).union((smallest - central) / ahead),
        }
        try:
            if largest.is_finite() and all(evaluate(s, box).is_exact() for s in _switches(self.b)):
                return evaluate(rate, box) * back.union(ahead)
        except balls.NotReal:
            pass
        return balls.UNKNOWN
