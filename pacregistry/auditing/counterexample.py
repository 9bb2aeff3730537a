"""Confirming, in ball arithmetic, that a formula fails more often than delta."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import sympy

from pacregistry.assumptions.report import check
from pacregistry.declaration.bound import Bound
from pacregistry.declaration.exact import exact, substitute
from pacregistry.numerics import balls
from pacregistry.symbols import t
from pacregistry.time_limit import within

_BITS = 1024
_MOST_UNORDERED = 2_000


@dataclass(frozen=True)
class Case:
    """`predictors` of equal `true_risk`, with independent errors, a uniform prior, and the best one chosen.

    The bound is below the true risk whenever the best makes at most `errors` errors. That happens with
    probability `failure`. If `confirmed`, that figure is a rigorous lower limit.
    """

    n: int
    delta: float
    predictors: int
    parameters: dict[str, float]
    errors: int
    true_risk: float
    failure: float
    confirmed: bool = False

    @property
    def ratio(self) -> float:
        return self.failure / self.delta

    def __str__(self) -> str:
        settings = "".join(f", {name} = {value!r}" for name, value in self.parameters.items())
        return (
            f"n = {self.n}, delta = {self.delta:g}{settings}, and M = {self.predictors:g} predictor(s) of "
            f"true risk {self.true_risk!r}: the bound is too low whenever the best makes at most "
            f"{self.errors} error(s), which has probability {self.failure:.6g} = {self.ratio:.6g} delta"
        )


def _binomial_cdf(k: int, n: int, p: Any) -> Any:
    term = total = (1 - p) ** n
    odds = p / (1 - p)
    for j in range(k):
        term = term * odds * (n - j) / (j + 1)
        total += term
    return total


def _point_divergence(bound: Bound, values: dict[str, Any], count: int) -> Any:
    """D(M)/M + (1 - 1/M) D(0), as an exact expression."""
    D = substitute(bound.family.D, {sympy.Symbol(name): value for name, value in values.items()})
    at_count = substitute(D, {t: sympy.Integer(count)})
    if count == 1:
        return at_count
    at_zero = substitute(D, {t: sympy.S.Zero})
    if at_zero.has(sympy.nan, sympy.zoo) or D.has(sympy.Piecewise):
        at_zero = within(10, lambda: sympy.limit(D, t, 0, "+"))
    return at_count / count + (1 - sympy.Rational(1, count)) * at_zero


def confirm(bound: Bound, case: Case, loss: float) -> Case | None:
    """The case with an exact true risk at which it certainly fails too often, or None."""
    values = {
        name: exact(value) for name, value in (case.parameters | {"n": case.n, "delta": case.delta}).items()
    }
    ordered = check(bound).a1.status == "proved"
    if not ordered and case.errors > _MOST_UNORDERED:
        return None
    try:
        d = _point_divergence(bound, values, case.predictors)
        with balls.precision(_BITS):
            at = values | {"d": balls.ball(d)}
            counts = [case.errors] if ordered else range(case.errors + 1)
            limits = [balls.evaluate(bound.family.b, at | {"x": exact(loss) * k / case.n}) for k in counts]
    except (balls.NotReal, TimeoutError, NotImplementedError, AttributeError):
        return None
    if not all(limit.is_finite() for limit in limits):
        return None
    highest = max(max(balls.float_above(limit) for limit in limits), 0.0)
    for digits in (4, 7, 10, 14):
        scale = Fraction(10) ** (digits - 1 - math.floor(math.log10(highest or 1e-6)))
        risk = (math.floor(Fraction(highest) * scale) + 1) / scale
        if risk < loss:
            with balls.precision(_BITS):
                one = _binomial_cdf(case.errors, case.n, balls.ball(risk) / balls.ball(exact(loss)))
                failure = 1 - (1 - one) ** case.predictors
                if failure > balls.ball(values["delta"]):
                    return replace(
                        case, true_risk=float(risk), failure=-balls.float_above(-failure), confirmed=True
                    )
    return None
