"""The binary kl divergence, between two Bernoulli distributions.

Of formula strings only a comparator may use it. It also arises from inverting a formula that contains klinv.
"""

from collections.abc import Sequence

import numpy as np
import sympy
from flint import arb
from sympy.printing.latex import LatexPrinter

from pacregistry import atoms
from pacregistry.arithmetic import balls, intervals
from pacregistry.arithmetic.autodiff import EDGE, Framework, Tensor
from pacregistry.arithmetic.intervals import NON_NEGATIVE, UNIT, Interval
from pacregistry.arithmetic.wide import Number, narrow
from pacregistry.atoms.base import Atom, Facts, SignCondition
from pacregistry.hints import Floats, Reals
from pacregistry.pickling import stored


@np.errstate(all="ignore")
def on_floats(x: Reals, p: Reals) -> Floats:
    """kl(x, p) for x <= p <= 1, with an error no larger than that of rounding p."""
    gap = p - x
    # At x = 0 the last term is 0, and clipping x keeps its logarithm finite.
    return np.asarray((1 - x) * np.log1p(gap / (1 - p)) - x * np.log1p(gap / np.maximum(x, 1e-300)))


class KlFunction(sympy.Function):  # type: ignore[misc]
    """The sympy side of kl and of its two inverses. `evalf` uses the atom's ball arithmetic."""

    nargs = 2
    _latex_name: str

    def _eval_evalf(self, prec: int) -> sympy.Expr | None:
        # The operands get extra digits, since kl is a difference of nearly equal terms.
        values = [operand.evalf(prec // 3 + 40) for operand in self.args]
        if not all(value.is_Number and value.is_finite for value in values):
            return None
        with balls.precision(4 * prec + 200):
            operands = [balls.from_fraction(sympy.Rational(value)) for value in values]
            try:
                ball = atoms.ATOMS[type(self)].on_balls(*operands)
            except balls.NotReal:
                return sympy.nan
        return sympy.Float(sympy.Rational(balls.midpoint(ball)), precision=prec) if ball.is_finite() else None

    def _latex(self, printer: LatexPrinter, exp: str | None = None) -> str:
        text = self._latex_name + r"\left(" + ", ".join(map(printer._print, self.args)) + r"\right)"
        return text if exp is None else rf"\left({text}\right)^{{{exp}}}"


@stored
class kl(KlFunction):
    """kl(x, p) = x log(x/p) + (1 - x) log((1 - x)/(1 - p)), for x in [0, 1] and p in (0, 1)."""

    _latex_name = r"\mathrm{kl}"

    @classmethod
    def eval(cls, x: sympy.Expr, p: sympy.Expr) -> sympy.Expr | None:
        return -sympy.log(1 - p) if x == 0 else sympy.S.Zero if x == p else None


class BinaryKl(Atom):
    function = kl
    arity = (2, 2)
    range = NON_NEGATIVE
    curvature = 1
    elementary = False

    def domain(self, x: sympy.Expr, p: sympy.Expr) -> list[SignCondition]:
        return [
            SignCondition(x),
            SignCondition(1 - x),
            SignCondition(p, strict=True),
            SignCondition(1 - p, strict=True),
        ]

    def monotonicity(self, index: int, operands: Sequence[sympy.Expr], facts: Facts) -> int:
        return facts.sign(operands[index] - operands[1 - index])

    def derivative(self, index: int, x: sympy.Expr, p: sympy.Expr) -> sympy.Expr:
        return (p - x) / (p * (1 - p)) if index else sympy.log(x / p) - sympy.log((1 - x) / (1 - p))

    def on_intervals(self, *operands: Interval) -> Interval:
        """kl increases as x and p move apart, so its maximum is at a corner."""
        x, p = operands
        x, p = x.intersection(UNIT), p.intersection(UNIT)
        below = intervals.range_from_extremes(self.on_balls, [x.high, p.low], [x.low, p.high])
        above = intervals.range_from_extremes(self.on_balls, [x.low, p.high], [x.high, p.low])
        if x.high <= p.low or p.high <= x.low:
            return (below if x.high <= p.low else above).intersection(NON_NEGATIVE)
        return Interval.between(0, max(below.high, above.high))

    def on_arrays(self, x: Number, p: Number) -> Number:
        x, p = narrow(x), narrow(p)
        value = on_floats(x, p)
        if np.any(x > p):
            with np.errstate(all="ignore"):
                # kl(1 - x, 1 - p), but computed from x - p, which rounding 1 - x and 1 - p could erase.
                swapped = x * np.log1p((x - p) / p) - (1 - x) * np.log1p((x - p) / np.maximum(1 - x, 1e-300))
            value = np.where(x > p, swapped, value)
        return np.where((x >= 0) & (x <= 1) & (p > 0) & (p < 1), value, np.nan)

    def on_balls(self, x: arb, p: arb) -> arb:
        balls.raise_if(x < 0 or x > 1 or p <= 0 or p >= 1, "kl(x, p) needs x in [0, 1] and p in (0, 1)")
        if x == p:
            return arb(0)
        first = x if x.is_zero() else x * (x / p).log()
        return first + (arb(0) if x == 1 else (1 - x) * ((-x).log1p() - (-p).log1p()))

    def on_tensors(self, framework: Framework, x: Tensor, p: Tensor) -> Tensor:
        log, x = framework.library.log, framework.clamp(x, EDGE, 1 - framework.epsilon)
        return x * log(x / p) + (1 - x) * log((1 - x) / (1 - p))


ATOM = BinaryKl()
