"""The range of the divergence d. For a convex D its supremum is D(0) + lim D(t)/t, which may be finite.

An upper bound on d is proved from a line above D. A lower bound on the supremum comes from two nearly
singular laws on two points, in ball arithmetic.
"""

import contextlib
from collections.abc import Mapping
from fractions import Fraction

import sympy
from flint import arb

from pacregistry.arithmetic import balls
from pacregistry.bounds.building import safe_rewrite
from pacregistry.bounds.constants import UndecidedConstant
from pacregistry.evaluation.backends.balls import evaluate
from pacregistry.evaluation.backends.intervals import Box
from pacregistry.evaluation.derivatives import KINKS
from pacregistry.evaluation.forms import divergence_form
from pacregistry.inequalities import pieces
from pacregistry.inequalities.convexity import prove_convex
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.realness import NOT_NUMBERS
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.steps import Unproved
from pacregistry.inequalities.tactics import Method
from pacregistry.inequalities.tactics.cylindrical_decomposition import simple_between
from pacregistry.step_budget import OutOfSteps, attempt
from pacregistry.symbols import t

# The bounded divergences in use need a tenth of this, and sympy's limits take them under a second.
_STEPS, _SECONDS = 20_000, 15.0
# Posteriors with density ratios of 2^(2^k). By k = 40 a bounded d has converged. At k = 4400 even KL has
# passed 1e1300, the largest value at which a witness is sought.
_NEAR, _FAR = 40, 4400
# There exp(t) overflows a ball, even inside a bounded d. It does not at k = 8, nor exp(exp(t)) at k = 2.
_MODEST = (8, 2)
# Kept after D(t)/t has cancelled the k bits of log t.
_SPARE_BITS = 320


def attained_divergence(D: sympy.Expr, setting: Mapping[str, Fraction]) -> arb:
    """A number up to which d certainly takes every value, if D is convex. It is -oo if none is found."""
    values = [_on_two_points(D, setting, k) for k in (_FAR, _NEAR, *_MODEST)]
    with balls.precision(_SPARE_BITS):
        return max((value.lower() for value in values if value.is_finite()), default=arb.neg_inf())


def _on_two_points(D: sympy.Expr, setting: Mapping[str, Fraction], k: int) -> arb:
    """d for two nearly singular laws on two points."""
    with balls.precision(k + _SPARE_BITS), contextlib.suppress(balls.NotReal):
        rare = arb((1, -(2**k)))  # Exactly 1 * 2^-(2^k). A power would lose k bits.
        ratio = (1 - rare) / rare
        values = [evaluate(D, {**setting, t.name: point}) for point in (ratio, 1 / ratio)]
        return rare * values[0] + (1 - rare) * values[1]
    return balls.UNKNOWN


def largest_divergence(D: sympy.Expr, box: Box) -> sympy.Expr:
    """A proved upper bound on d, which is its supremum or else oo. It may raise TimeoutError.

    sympy's limits only suggest the line A + S t. What is proved is that D lies under it, so that d <= A + S.
    """
    if divergence_form(D).kind == "kl" or _seems_unbounded(D, box):
        return sympy.oo

    def proved_supremum() -> sympy.Expr:
        prover = Prover(Region(box), Method.ALGEBRA)
        prove_convex(prover, D, t)
        at_zero, slope = end_limits(D, prover)
        if at_zero is None or slope is None or not prover.is_real(at_zero + slope):
            return sympy.oo
        gap = at_zero + slope * t - D
        forms = gap, safe_rewrite(sympy.expand, gap), safe_rewrite(_as_logarithms_of_ratios, gap)
        return at_zero + slope if any(map(prover.holds, forms)) else sympy.oo

    try:
        return attempt(proved_supremum, _STEPS, _SECONDS)
    except (Unproved, OutOfSteps, UndecidedConstant):
        return sympy.oo


def _seems_unbounded(D: sympy.Expr, box: Box) -> bool:
    """Whether d still grows far out, at one setting. This only saves the time of a proof that would fail."""
    setting = {s.name: simple_between(box[s].low, box[s].high) for s in D.free_symbols - {t}}
    near, further = (_on_two_points(D, setting, k) for k in (_NEAR, _NEAR + 1))
    return not abs(further - near) < 1e-6 * (1 + abs(near))


def _as_logarithms_of_ratios(gap: sympy.Expr) -> sympy.Expr:
    """A + B t with the logarithms in each part joined, as in log(1 + t) + t log(1 + 1/t)."""
    positive = sympy.Dummy(positive=True)
    terms = sympy.Add.make_args(sympy.expand(sympy.factor(gap, deep=True).xreplace({t: positive})))
    linear = [term for term in terms if positive in sympy.Mul.make_args(term)]
    parts = (
        sympy.Add(*(term for term in terms if term not in linear)),
        sympy.Add(*(u / positive for u in linear)),
    )
    first, second = (sympy.logcombine(part) for part in parts)
    return (first + positive * second).xreplace({positive: t})


def end_limits(D: sympy.Expr, prover: Prover) -> tuple[sympy.Expr | None, sympy.Expr | None]:
    """D(0+) and lim D(t)/t, as far as the signs of exponents and sympy's `limit` find them."""
    try:
        parts = pieces.split(prover, D, t) if D.has(*KINKS) else []
    except Unproved:
        return None, None
    first, last = (parts[0].formula, parts[-1].formula) if parts else (D, D)
    return _limit_at_zero(first, prover), _limit_at_zero((last / t).xreplace({t: 1 / t}), prover)


def _limit_at_zero(node: sympy.Expr, prover: Prover) -> sympy.Expr | None:
    positive = {
        s: sympy.Dummy(positive=True) for s in node.free_symbols | {t} if prover.holds(s, strict=True)
    }
    back, variable = {new: old for old, new in positive.items()}, positive[t]
    rest = []
    for term in sympy.Add.make_args(sympy.expand(node.xreplace(positive), log=False, power_exp=False)):
        factor, shape = term.as_independent(variable, as_Add=False)
        base, exponent = sympy.powsimp(shape).as_base_exp()
        if base != variable or exponent.is_number or exponent.has(variable):
            rest.append(term)
        elif not prover.holds(exponent.xreplace(back), strict=True):
            # sympy knows nothing of a parameter's range, so a power with one is decided here.
            grows = prover.holds(-exponent.xreplace(back), True) and prover.holds(factor.xreplace(back), True)
            return sympy.oo if grows and len(node.atoms(sympy.Pow, sympy.log)) == 1 else None
    try:
        found = sympy.limit(sympy.Add(*rest), variable, 0, "+").xreplace(back)
    except Exception:  # sympy gives up in many ways, and none is an answer.
        return None
    unusable = found.has(sympy.Limit, sympy.AccumBounds, sympy.sign, *NOT_NUMBERS)
    return found if found is sympy.oo or not unusable else None
