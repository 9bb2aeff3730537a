"""The bound that a convex D gives, for a loss in [0, 1]. It is derived here, by Fenchel's inequality.

Let H be n kl(x, p) for one predictor where p > x, and 0 elsewhere. By Chernoff's bound, P(H > u) <= exp(-u).
With D* the conjugate of D on t >= 0, the density t has t (lam H - c) <= D(t) + D*(lam H - c). The variable
D*(lam H - c) - D*(-c) is never negative, and its mean is at most lam J. Average over the prior, and apply
Markov's inequality. H is jointly convex, so by Jensen's inequality

    b = klinv(x, ((d + c + D*(-c))/lam + J/delta)/n).
"""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import sympy

from pacregistry.arithmetic.intervals import POSITIVE
from pacregistry.assumptions.check import assumption_on
from pacregistry.assumptions.divergence_range import largest_divergence
from pacregistry.assumptions.domain import setting_domain
from pacregistry.atoms.klinv import klinv
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.building import substitute
from pacregistry.bounds.constants import exact, sign
from pacregistry.bounds.formulas import Formula
from pacregistry.bounds.parameter import Parameter
from pacregistry.bounds.registry.premises import shipped_premises
from pacregistry.constructions.generator_atoms import ConjugateGap, TailIntegral, c, lam
from pacregistry.constructions.growth import growth_of
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.derivatives import derivative, is_differentiable, is_elementary, is_smooth
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.rewriting import as_affine
from pacregistry.inequalities.steps import Unproved
from pacregistry.inequalities.tactics import Method
from pacregistry.symbols import d, delta, n, t, x

_REFERENCE = "Derived by Fenchel's inequality and Chernoff's bound. Compare Picard-Weibel and Guedj 2022."
# A D that holds n or delta has its growth judged at these values. J is infinite wherever it is too slow.
_USUAL = {n: sympy.Integer(1000), delta: sympy.Rational(1, 20)}
# For D = t^(1 + 1/m) the closed form has m + 1 terms, whose exact coefficients soon fill a page.
_MOST_TERMS = 12
# The settings at which a witness against convexity is sought, as in the first attempt of `check`.
_SETTINGS = 4
_ZERO, _ONE = sympy.S.Zero, sympy.S.One


class _Terms(NamedTuple):
    """J, D(1) + c + D*(-c), and the supremum of the lam for which J is finite."""

    integral: sympy.Expr
    gap: sympy.Expr
    largest_scale: sympy.Expr = sympy.oo


def _positive_part(u: sympy.Expr) -> sympy.Expr:
    return sympy.Max(0, u, evaluate=False)


def _as_power(D: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr, sympy.Expr] | None:
    """(k, s, alpha), if D''(t) = k (t + s)^(alpha - 2) with k > 0, s >= 0 and alpha >= 1."""
    if D.free_symbols != {t} or not (is_smooth(D) and is_elementary(D)):
        return None
    # A root can hide a kink, as in sqrt((t - 2)^2).
    if Prover(Region({t: POSITIVE}), Method.ALGEBRA).why_not_real(D, smooth_in=t) is not None:
        return None
    second = derivative(derivative(D, t), t)
    third, s, alpha = sympy.cancel(derivative(second, t)), _ZERO, sympy.Integer(2)
    if third != 0:
        if not (line := as_affine(sympy.expand(sympy.cancel(second / third)), t)) or line[0] == 0:
            return None
        s, alpha = line[1] / line[0], 2 + 1 / line[0]
    if not (sign(s) in (0, 1) and sign(alpha - 1) in (0, 1)):
        return None
    k = substitute(second, {t: _ONE}) / (1 + s) ** (alpha - 2)
    return (k, s, alpha) if sign(k) == 1 else None


def _closed_form(D: sympy.Expr) -> _Terms | None:
    """With T the inverse of D' and U exponential, J is the mean of max(0, T(lam U - c)), and D*' is T.

    U has no memory, so the part of J below the slope of D at 0 only multiplies it by an exponential.
    """
    if (power := _as_power(D)) is None:
        return None
    (k, s, alpha), y, at_one = power, sympy.Dummy(), substitute(derivative(D, t), {t: _ONE})
    if alpha == 1:
        lowest = at_one + k * sympy.log(s / (1 + s)) if s else None
        shifted = (1 + s) * sympy.exp((y - at_one) / k)
        mean, primitive = shifted * k / (k - lam) - s, k * shifted - s * y
    else:
        m, unit = 1 / (alpha - 1), sympy.cancel(k / (alpha - 1))
        if m > _MOST_TERMS or (s and not m.is_Integer):
            return None
        origin = at_one - unit * (1 + s) ** (1 / m)
        lowest, u = origin + unit * s ** (1 / m), (y - origin) / unit
        primitive = k / alpha * u ** (m + 1) - s * y
        terms = range(m + 1) if m.is_Integer else ()
        mean = sum(sympy.ff(m, j) * u ** (m - j) * (lam / unit) ** j for j in terms) - s
    slope = -c if lowest is None else lowest + _positive_part(-c - lowest)
    discount = _ONE if lowest is None else sympy.exp(-_positive_part(c + lowest) / lam)
    gap = c + at_one + substitute(primitive, {y: slope}) - substitute(primitive, {y: at_one})
    if lowest is None or alpha == 1 or m.is_Integer:
        return _Terms(discount * substitute(mean, {y: slope}), gap, k if alpha == 1 else sympy.oo)
    # For a smaller c this would need the incomplete gamma function.
    closed = sympy.exp(-(c + lowest) / lam) * sympy.gamma(m + 1) * (lam / unit) ** m
    computed = TailIntegral(D).build(lam, sympy.Min(c, -lowest, evaluate=False))
    pieces = (closed, sympy.Ge(c, -lowest, evaluate=False)), (computed, True)
    return _Terms(sympy.Piecewise(*pieces, evaluate=False), gap)


def _computed(declared: Bound) -> _Terms:
    """The numerical upper bounds, or an error unless D' is shown to grow at least like log t."""
    D, opening = declared.D, f"No bound can be derived from D = {declared.D}"
    if not is_differentiable(D, t):
        raise PacRegistryError(f"{opening}, since its slope has no formula.")
    try:
        slope = growth_of(derivative(substitute(D, _USUAL), t))
        rate, is_bounded = slope.over(_ZERO, _ONE), slope.over(_ZERO, _ZERO).high < math.inf
        is_too_slow = slope.compared_with(_ZERO, _ONE) < 0 and rate.high < math.inf
    except Unproved:
        rate, is_bounded, is_too_slow = None, False, False
    if rate and rate.low > 0:
        is_known = rate.high < math.inf and D.free_symbols == {t}
        largest = exact(float(f"{float(rate.low):.3g}")) if is_known else sympy.oo
        return _Terms(TailIntegral(D).call, ConjugateGap(D).call, largest)
    if D.free_symbols <= {t} and (
        is_bounded or largest_divergence(D, setting_domain(declared).box).is_finite
    ):
        starts = [u.bound.name for u in shipped_premises() if sympy.Abs(t - 1) / 2 == u.bound.D]
        raise PacRegistryError(
            f"{opening} that tends to the empirical risk as n grows, and no valid bound does. D(t)/t has a "
            "finite limit, so a posterior can put a fixed mass on one of very many predictors that fits by "
            "chance, at a d that does not grow with n. A bound must keep a term that does not vanish. "
            f"Start from {' or '.join(starts) or 'the total variation distance'}."
        )
    values = " and ".join(f"{symbol} = {value}" for symbol, value in _USUAL.items() if D.has(symbol))
    cause = "grows more slowly than log t" if is_too_slow else "could not be shown to grow as fast as log t"
    raise PacRegistryError(
        f"{opening} by this theorem. D'(t) {cause}{f' at {values}' * bool(values)}, and it must grow that "
        "fast for the integral J to be finite. That does not show that no valid bound exists."
    )


@lru_cache(maxsize=256)
def theorem_for(D: sympy.Expr) -> Bound:
    """The theorem's bound for this D, for every n and delta."""
    declared = Bound("theorem", D=D, b=0)
    integral, gap, largest_scale = _closed_form(D) or _computed(declared)
    parameters = Parameter("lam", 0, largest_scale), Parameter("c", "-oo", "oo")
    # Both are never negative. Where `check` could not see that, a maximum with 0 shows it.
    prover = setting_domain(Bound("theorem", D=D, b=0, parameters=parameters)).prover(Method.ALGEBRA)

    def non_negative(u: sympy.Expr) -> sympy.Expr:
        return u if prover.lemma(lambda plain: plain.holds(u)) else _positive_part(u)

    b = klinv(x, ((d - declared.d_min + non_negative(gap)) / lam + non_negative(integral) / delta) / n)
    return Bound("theorem", D=D, b=b, parameters=parameters)


def bound_from_divergence(
    name: str, D: Formula, *, where: Mapping[str, Formula] | None = None, **options: Any
) -> Bound:
    if unsupported := options.keys() & {"max_loss", "parameters"}:
        raise PacRegistryError(
            f"from_divergence takes no {min(unsupported)}. Its bound is for a loss in [0, 1], and has the "
            "parameters lam and c."
        )
    declared = Bound(name, D=D, b=0, where=where, **options)
    if witness := assumption_on(declared, t).refute(_SETTINGS):
        raise PacRegistryError(f"D of {name} must be real and convex for t > 0, and is not: {witness}.")
    theorem = theorem_for(declared.D)
    options = {"reference": _REFERENCE, **options, "parameters": theorem.parameters}
    return Bound(name, D=declared.D, b=theorem.b, **options)
