"""Q_max: the minimum prior mass p on risk 0 with which the point mass posterior on risk 0 reaches the target.

That posterior has the excess divergence d - D(1) = p D(1/p) + (1 - p) D(0) - D(1), which falls to 0 as p
grows to 1. Q_max is the p at which the excess equals its budget. It is explicit if D is KL or a power, or if
the excess is affine in p. Otherwise it stays as a root, which `evalf` finds by bisection in ball arithmetic.
"""

import sympy
from flint import arb
from sympy.printing.latex import LatexPrinter

from pacregistry.arithmetic import balls
from pacregistry.arithmetic.intervals import Interval
from pacregistry.assumptions.divergence_range import end_limits
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.building import substitute
from pacregistry.evaluation.backends.balls import evaluate
from pacregistry.evaluation.forms import divergence_form
from pacregistry.inequalities.prover import Prover
from pacregistry.pickling import stored
from pacregistry.prior_mass.symbolic.simplification import exp_as_powers
from pacregistry.prior_mass.symbolic.structure import coefficients, power
from pacregistry.symbols import t

# Bisection is on log(-log p), up to this absolute value. Beyond it, p is 1 to 35 digits, or below exp(-1e34).
_MAX_LOG_LOG = 80


@stored
class least_mass(sympy.Function):  # type: ignore[misc]
    """least_mass(Lambda(p, cost), budget), the infimum of the p in (0, 1] whose cost is within the budget."""

    nargs = 2

    def _eval_evalf(self, prec: int) -> sympy.Expr | None:
        if self.free_symbols:
            return None
        (function, budget), p = self.args, sympy.Symbol("p")
        overshoot = function.expr.xreplace({function.variables[0]: p}) - budget
        # The two exponentials magnify an error in log(-log p) by up to exp(80), which is 2**116.
        bits = prec + 2 * _MAX_LOG_LOG
        with balls.precision(2 * bits):

            def suffices(log_log: arb) -> bool:
                value = evaluate(overshoot, {p.name: (-log_log.exp()).exp()})
                # A cost such as exp(1/p) can be too large even for a ball.
                return value.is_finite() and not value > 0

            sufficient, insufficient = arb(-_MAX_LOG_LOG), arb(_MAX_LOG_LOG)
            try:
                if suffices(insufficient):
                    return sympy.S.Zero
                for _ in range(bits):
                    middle = (sufficient + insufficient) / 2
                    sufficient, insufficient = (
                        (middle, insufficient) if suffices(middle) else (sufficient, middle)
                    )
            except balls.NotReal:
                return sympy.nan
            return ball_to_float((-sufficient.exp()).exp(), prec)

    def _latex(self, printer: LatexPrinter, exp: str | None = None) -> str:
        function, budget = self.args
        p, cost, at_most = map(printer._print, (function.variables[0], function.expr, budget))
        text = rf"\inf\left\{{{p} : {cost} \le {at_most}\right\}}"
        return text if exp is None else rf"\left({text}\right)^{{{exp}}}"


def ball_to_float(value: arb, bits: int) -> sympy.Float:
    """A ball's midpoint as a sympy number, which unlike a Python float cannot underflow."""
    mantissa, exponent = value.mid().man_exp()
    return sympy.Float(int(mantissa), precision=bits) * sympy.Float(2, precision=bits) ** int(exponent)


def q_max_formula(bound: Bound, excess: sympy.Expr, prover: Prover) -> sympy.Expr | None:
    """The minimum p whose excess divergence is at most `excess` >= 0, or None if D(0) cannot be found."""
    form = divergence_form(bound.D)
    if form.kind == "kl":
        return exp_as_powers(sympy.Add(*(-term / form.scale for term in sympy.Add.make_args(excess))))
    is_positive_power = form.kind == "power" and prover.holds(form.order, strict=True)
    if is_positive_power and (sign := prover.sign(form.order - 1, strict=True)):
        moment = 1 + excess / form.scale
        # Below order 1 the divergence is bounded, and a budget above its supremum needs no mass.
        moment = moment if sign == 1 else sympy.Max(0, moment, evaluate=False)
        return power(moment, -1 / (form.order - 1))
    at_zero = end_limits(bound.D, prover)[0]
    if at_zero is None or at_zero.is_infinite:
        return None if at_zero is None else sympy.S.One
    p = sympy.Symbol("p")
    while p in bound.D.free_symbols | excess.free_symbols:
        p = sympy.Symbol(f"{p}_")
    with_p = prover.within({p: Interval.between(0, 1, True, True)})
    cost = p * substitute(bound.D, {t: 1 / p}) + (1 - p) * at_zero - bound.d_min
    cost = cost.replace(sympy.Abs, lambda u: with_p.sign(u) * u or sympy.Abs(u))
    if cost == 0:
        return sympy.S.Zero
    line = coefficients(cost, p, 1)
    if line and prover.holds(-line[1], strict=True):
        return sympy.Max(0, 1 + excess / line[1], evaluate=False)
    return least_mass(sympy.Lambda(p, cost), excess)
