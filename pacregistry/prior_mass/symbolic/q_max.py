"""Q_max: the prior mass p at which a posterior wholly on the good risk spends a given excess divergence.

That excess is p D(1/p) + (1 - p) D(0) - D(1). It falls to 0 as p grows to 1.
"""

import sympy
from flint import arb
from sympy.printing.latex import LatexPrinter

from pacregistry.arithmetic import balls
from pacregistry.arithmetic.intervals import Interval
from pacregistry.assumptions.divergence_range import end_limits
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.exact import substitute
from pacregistry.evaluation.backends.balls import evaluate
from pacregistry.evaluation.forms import divergence_form
from pacregistry.inequalities.prover import Prover
from pacregistry.pickling import stored
from pacregistry.prior_mass.symbolic.simplification import exponential
from pacregistry.prior_mass.symbolic.structure import coefficients, power
from pacregistry.symbols import t

# The range of log(-log p) that is searched. Past it p is 1 to 35 digits, or below exp(-1e34).
_DEPTH = 80


@stored
class least_mass(sympy.Function):  # type: ignore[misc]
    """least_mass(Lambda(p, cost), budget), the infimum of the p in (0, 1] whose cost is within the budget."""

    nargs = 2

    def _eval_evalf(self, prec: int) -> sympy.Expr | None:
        if self.free_symbols:
            return None
        (function, budget), p = self.args, sympy.Symbol("p")
        overshoot = function.expr.xreplace({function.variables[0]: p}) - budget
        # The two exponentials magnify an error in the depth by up to exp(_DEPTH), which is 2**116.
        bits = prec + 2 * _DEPTH
        with balls.precision(2 * bits):

            def is_enough(depth: arb) -> bool:
                value = evaluate(overshoot, {p.name: (-depth.exp()).exp()})
                # A cost such as exp(1/p) can be too large even for a ball.
                return value.is_finite() and not value > 0

            enough, short = arb(-_DEPTH), arb(_DEPTH)
            try:
                if is_enough(short):
                    return sympy.S.Zero
                for _ in range(bits):
                    middle = (enough + short) / 2
                    enough, short = (middle, short) if is_enough(middle) else (enough, middle)
            except balls.NotReal:
                return sympy.nan
            return as_float((-enough.exp()).exp(), prec)

    def _latex(self, printer: LatexPrinter, exp: str | None = None) -> str:
        function, budget = self.args
        p, cost, most = map(printer._print, (function.variables[0], function.expr, budget))
        text = rf"\inf\left\{{{p} : {cost} \le {most}\right\}}"
        return text if exp is None else rf"\left({text}\right)^{{{exp}}}"


def as_float(value: arb, bits: int) -> sympy.Float:
    """A ball's midpoint as a sympy number, which unlike a Python float cannot underflow."""
    mantissa, exponent = value.mid().man_exp()
    return sympy.Float(int(mantissa), precision=bits) * sympy.Float(2, precision=bits) ** int(exponent)


def point_mass(bound: Bound, excess: sympy.Expr, prover: Prover) -> sympy.Expr | None:
    """The least p whose excess divergence is within `excess`, which must not be negative."""
    form = divergence_form(bound.D)
    if form.kind == "kl":
        return exponential(sympy.Add(*(-term / form.scale for term in sympy.Add.make_args(excess))))
    if (
        form.kind == "power"
        and prover.holds(form.order, True)
        and (side := prover.sign(form.order - 1, True))
    ):
        moment = 1 + excess / form.scale
        # Below order 1 the divergence is bounded, and a budget above its limit needs no mass.
        moment = moment if side == 1 else sympy.Max(0, moment, evaluate=False)
        return power(moment, -1 / (form.order - 1))
    at_zero = end_limits(bound.D, prover)[0]
    if at_zero is None or at_zero.is_infinite:
        return None if at_zero is None else sympy.S.One
    p = sympy.Symbol("p")
    while p in bound.D.free_symbols | excess.free_symbols:
        p = sympy.Symbol(f"{p}_")
    inside = prover.within({p: Interval.between(0, 1, True, True)})
    cost = p * substitute(bound.D, {t: 1 / p}) + (1 - p) * at_zero - bound.d_min
    cost = cost.replace(sympy.Abs, lambda u: inside.sign(u) * u or sympy.Abs(u))
    if cost == 0:
        return sympy.S.Zero
    line = coefficients(cost, p, 1)
    if line and prover.holds(-line[1], strict=True):
        return sympy.Max(0, 1 + excess / line[1], evaluate=False)
    return least_mass(sympy.Lambda(p, cost), excess)
