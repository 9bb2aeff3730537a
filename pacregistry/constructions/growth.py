"""How fast a formula in t grows, by interval arithmetic on its leading term.

For every t >= e^START the formula equals c t^a log(t)^b, for some c in an interval. A sum keeps its highest
order, and widens that interval by the most that the other terms can add.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce

import sympy

from pacregistry.arithmetic.intervals import POSITIVE, Interval
from pacregistry.atoms import atom_of, log, power
from pacregistry.bounds.constants import sign, to_float
from pacregistry.evaluation.backends.intervals import enclosure
from pacregistry.evaluation.derivatives import KINKS, branches
from pacregistry.inequalities.steps import Unproved
from pacregistry.symbols import t

START = 1_000_000
"""So far out that lower powers of t change no digit, and lower powers of log t change the sixth."""

_ZERO, _ONE = sympy.S.Zero, sympy.S.One
# For t >= e^START, log log t is above 13, and is less than 1/70,000 of log t.
_LOG_LOG, _LOG_LOG_OVER_LOG = Interval(Fraction(13)), Interval(Fraction(0), Fraction(1, 70_000))
# For u >= 0, each of these is at least u^2/4.
_EXPONENTIALS = (sympy.exp, sympy.cosh, sympy.sinh)
# The logarithm of a ratio is kept in the range of floats, and moved up by far more than its rounding.
_LARGEST_LOG, _ROUNDING = 700.0, 1e-9


@dataclass(frozen=True)
class Growth:
    coefficient: Interval
    a: sympy.Expr = _ZERO
    b: sympy.Expr = _ZERO

    def compared_with(self, a: sympy.Expr, b: sympy.Expr) -> int:
        """1, 0 or -1, as this order is above, equal to or below t^a log(t)^b."""
        first = sign(self.a - a)
        if (result := sign(self.b - b) if first == 0 else first) is None:
            raise Unproved(self.a - a, "has a sign")
        return result

    def over(self, a: sympy.Expr, b: sympy.Expr, start: float = START) -> Interval:
        """The range of the formula divided by t^a log(t)^b, for t >= e^start."""
        direction = self.compared_with(a, b)
        if direction == 0:
            return self.coefficient
        # The ratio of the lower order to the higher is exp(rate s) s^degree, where s = log t.
        rate, degree = (-direction * to_float(u) for u in (self.a - a, self.b - b))
        s = max(start, -degree / rate) if rate else start
        exponent = max(rate * s + degree * math.log(s), -_LARGEST_LOG) + _ROUNDING
        small = Interval(Fraction(0), Fraction(math.exp(exponent))) if exponent < _LARGEST_LOG else POSITIVE
        return self.coefficient * (small if direction < 0 else small.reciprocal())

    def __add__(self, other: "Growth") -> "Growth":
        top = self if self.compared_with(other.a, other.b) >= 0 else other
        return Growth(self.over(top.a, top.b) + other.over(top.a, top.b), top.a, top.b)

    def __mul__(self, other: "Growth") -> "Growth":
        return Growth(self.coefficient * other.coefficient, self.a + other.a, self.b + other.b)


def growth_of(node: sympy.Expr) -> Growth:
    """The growth of a formula in t alone. It raises Unproved if a sign that it needs is in doubt."""
    if node == t:
        return Growth(Interval.between(1, 1), _ONE)
    if not node.has(t):
        return Growth(enclosure(node, {}))
    if node.is_Add or node.is_Mul:
        return reduce(Growth.__add__ if node.is_Add else Growth.__mul__, map(growth_of, node.args))
    if node.func in KINKS:
        return growth_of(next(value for value, test in branches(node) if _holds_far_out(test)))
    if node.is_Pow and node.exp.has(t):
        return _of_function(sympy.exp(t), growth_of(node.exp) * _of_logarithm(growth_of(node.base)))
    if node.is_Pow:
        base, exponent = growth_of(node.base), node.exp
        if not (exponent.is_Integer or base.coefficient.low >= 0):
            raise Unproved(node.base, "is positive for large t")
        coefficient = power.ATOM.on_intervals(base.coefficient, enclosure(exponent, {}))
        return Growth(coefficient, base.a * exponent, base.b * exponent)
    if node.func is sympy.log:
        return _of_logarithm(growth_of(node.args[0]))
    atom = atom_of(node)
    return _of_function(node, *map(growth_of, atom.operands(node) if atom else ()))


def _holds_far_out(test: sympy.Basic) -> bool:
    if test is sympy.true:
        return True
    gap = growth_of(test.gts - test.lts).coefficient if test.is_Relational else Interval()
    if not (gap.positive or (-gap).positive):
        raise Unproved(test, "is decided for large t")
    return gap.positive


def _of_logarithm(u: Growth) -> Growth:
    if not u.coefficient.positive:
        raise Unproved(t, "has a positive argument in each logarithm, for large t")
    a, b = enclosure(u.a, {}), enclosure(u.b, {})
    constant = Growth(log.ATOM.on_intervals(u.coefficient))
    return constant + (Growth(a + b * _LOG_LOG_OVER_LOG, b=_ONE) if u.a != 0 else Growth(b * _LOG_LOG))


def _of_function(node: sympy.Expr, *operands: Growth) -> Growth:
    if (atom := atom_of(node)) is None:
        raise Unproved(node, "has a known growth")
    u = operands[0]
    if node.func in _EXPONENTIALS and u.coefficient.positive and u.compared_with(_ZERO, _ZERO) > 0:
        return u * u * Growth(Interval(Fraction(1, 4), low_open=False))
    return Growth(atom.on_intervals(*(operand.over(_ZERO, _ZERO) for operand in operands)))
