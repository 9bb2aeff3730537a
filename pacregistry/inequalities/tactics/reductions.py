"""Reducing the sign of a formula to the signs of simpler ones.

The reductions suit the formulas of PAC-Bayes bounds, which are often affine in d and log(delta), depend on
both through one complexity term, and are loosest at small n. Every formula here is in normal form.
"""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING

import sympy

from pacregistry.arithmetic import balls
from pacregistry.atoms import ATOMS, atom_of
from pacregistry.atoms.base import SLACK
from pacregistry.bounds.building import safe_rewrite
from pacregistry.evaluation.backends.balls import enclose
from pacregistry.inequalities.claims import Relation, lies_in
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.rewriting import as_affine, exact_subs, sides, subexpressions
from pacregistry.inequalities.steps import Part, Steps, all_of, printed_steps
from pacregistry.inequalities.tactics import Method, ceilings, complexity_term
from pacregistry.inequalities.tactics.abstraction import rational_abstraction
from pacregistry.inequalities.tactics.cylindrical_decomposition import non_negative_by_coefficients
from pacregistry.inequalities.tactics.polynomials import TooHard
from pacregistry.step_budget import spend
from pacregistry.symbols import d, delta, n, x

if TYPE_CHECKING:
    from pacregistry.inequalities.prover import Prover

# How many of the smallest n may be taken one at a time. Estimates that are loose for small n then suffice.
_SINGLE_SIZES = (3, 16, 128)
# Expanding a formula with more operations than this, or with a higher power, could take seconds.
_LARGEST_EXPANDED, _HIGHEST_EXPANDED = 400, 4
# A sum of logarithms becomes a product of powers up to this one, beyond which algebra cannot use it.
_HIGHEST_POWER = 12
# In steps: what factoring a small polynomial takes.
_FACTORING_COST = 20


def attempts(prover: "Prover", node: sympy.Expr) -> Iterator[Steps | None]:
    """Attempts to prove node >= 0, the cheapest first."""
    region = prover.region

    def step(reason: str, *parts: Part) -> Steps:
        return region.inequality_step(*sides(node), f"{{}}, {reason}.", *parts)

    if node.is_number and _is_positive_number(node):
        yield step("by ball arithmetic")
    if node.is_Mul:
        rest = sympy.Mul(*(factor for factor in node.args if region.range(factor).low < 0))
        if rest != node:
            yield prover.prove(rest)
            return
    if affine := _affine_conditions(region, node):
        conditions, reason = affine
        steps = all_of(map(prover.prove, conditions))
        yield step(*reason) + steps if steps and printed_steps(steps) else steps
        return
    if _by_coefficients(region, node):
        yield step("by algebra")
    yield _in_complexity_term(prover, node)
    if region.plausible(*reversed(sides(node))) and _expanded(region, node.as_numer_denom()[0]) == 0:
        identity = Relation(sides(node)[0], "=", sides(node)[1])
        yield region.step(identity, "{}, by expanding both sides.", identity)
    if (exponential := _without_logarithms(region, node)) is not None and (
        steps := prover.prove(exponential)
    ):
        yield step("by taking exponentials") + steps
    yield _without_jumps(prover, node)
    yield _by_tangents_of_logarithms(prover, node)
    for lower, fact in ceilings.lower_bounds(prover, node):
        yield all_of([fact, prover.prove(lower)])
    if Method.SMALL_N in prover.methods:
        yield _small_n_singly(prover, node, prover.without(Method.SMALL_N | Method.ALGEBRA), _SINGLE_SIZES)
    if Method.ALGEBRA in prover.methods:
        if not ceilings.apply_to(prover, node) and prover.lemma(lambda plain: plain.holds(node)):
            yield step("by algebra")
        if (crossed := _cross_multiplied(prover, node)) is not None and (steps := prover.prove(crossed)):
            yield step("by clearing the denominators") + steps
        if factor := _clearing_factor(prover, node):
            yield step("by calculus after multiplying both sides by {}", factor)
        yield _small_n_singly(prover, node, prover, _SINGLE_SIZES[1:2])


def is_positive(prover: "Prover", node: sympy.Expr) -> bool:
    region = prover.region
    if node.is_Mul and all(prover.holds(factor, strict=True) for factor in node.args):
        return True
    if node.is_Pow and prover.holds(node.base, strict=True):
        return True
    if region.range(_expanded(region, node)).positive:
        return True
    top, bottom = node.as_numer_denom()
    has_denominator = bottom != 1 and region.range(bottom).positive
    if has_denominator and region.range(_expanded(region, top)).positive:
        return True
    exponential = _without_logarithms(region, node)
    if exponential is not None and prover.holds(exponential, strict=True):
        return True
    return bool(
        prover.lemma(lambda plain: plain.holds(node, True) or (has_denominator and plain.holds(top, True)))
    )


def _expanded(region: Region, node: sympy.Expr) -> sympy.Expr:
    size = sympy.count_ops(node)
    spend(size)
    exponents = [power.exp for power in subexpressions(node, sympy.Pow) if power.exp.is_Rational]
    if size > _LARGEST_EXPANDED or any(abs(exponent) > _HIGHEST_EXPANDED for exponent in exponents):
        return node
    return region.normal_form(safe_rewrite(sympy.expand, node, power_exp=False, power_base=False, log=False))


def _is_positive_number(node: sympy.Expr) -> bool:
    try:
        return bool(enclose(node, {}, good_bits=4) > 0)
    except balls.NotReal:
        return False


def _by_coefficients(region: Region, node: sympy.Expr) -> bool:
    spend(_FACTORING_COST)
    try:
        return non_negative_by_coefficients(*rational_abstraction(node, region))
    except TooHard:
        return False


def _affine_conditions(
    region: Region, node: sympy.Expr
) -> tuple[list[sympy.Expr], tuple[str, *tuple[Part, ...]]] | None:
    """Formulas that are all non-negative only if the node is, and the reason in words.

    An affine function is non-negative if it is so at each finite end of its range, and increases towards each
    infinite one. This is used for a part whose symbol occurs nowhere else, so that nothing is lost.
    """
    logarithms = [(part, d) for part in subexpressions(node, sympy.log) if part.free_symbols == {d}]
    for part, symbol in [(d, d), *logarithms, (sympy.log(delta), delta), (x, x)]:
        if not node.has(part) or not (line := as_affine(node, part)) or any(u.has(symbol) for u in line):
            continue
        (slope, intercept), side = line, region.range(part)
        finite = [sympy.Rational(end) for end in (side.low, side.high) if isinstance(end, Fraction)]
        slopes = [sign * slope for sign, end in ((-1, side.low), (1, side.high)) if isinstance(end, float)]
        if symbol == delta and not region.box[delta].high_open:
            # A claim may be tight at its largest delta, whose logarithm must then not be rounded.
            finite[-1] = region.normal_form(sympy.log(sympy.Rational(region.box[delta].high)))
        points = finite or [sympy.S.Zero]
        compared = "their slopes, and their values" if slopes else "their values"
        reason = f"since both sides are affine in {{}}: compare {compared} at {{}}"
        listed = " and ".join(f"{float(point):.6g}" for point in points)
        return [*slopes, *(intercept + slope * point for point in points)], (reason, part, listed)
    return None


def _in_complexity_term(prover: "Prover", node: sympy.Expr) -> Steps | None:
    """If d and delta occur only through one complexity term K, it is enough to take every K in its range."""
    region, K = prover.region, prover.region.fresh_symbol("K")
    for f, terms in complexity_term.decompositions(node, K):
        side = region.range(terms[0])
        wider = prover.within({K: side})
        if len(terms) == 1 and prover.is_real(terms[0]) and wider.is_real(f):
            steps = wider.prove(f)
            text = "Let {}." if steps and printed_steps(steps) else ""
            return steps and region.step(lies_in(terms[0], side), text, Relation(K, "=", terms[0])) + steps
    return None


def _without_logarithms(region: Region, node: sympy.Expr) -> sympy.Expr | None:
    """s (q1 log a1 + q2 log a2 + ... + q0), for s > 0, has the sign of exp(q0) a1^q1 a2^q2 ... - 1."""
    # One that holds others is taken out before them.
    logarithms = sorted(subexpressions(node, sympy.log), key=lambda part: -part.count(sympy.log))
    rest, slopes = node, []
    for logarithm in logarithms:
        if not (line := as_affine(rest, logarithm)) or line[0].has(sympy.log):
            return None
        slopes.append(line[0])
        rest = line[1]
    scales = (sign * slope for slope in slopes[:1] for sign in (1, -1))
    scale = next((scale for scale in scales if region.range(scale).positive), None)
    if scale is None:
        return None
    *weights, constant = (safe_rewrite(sympy.cancel, slope / scale) for slope in [*slopes, rest])
    if not (constant.is_Rational and all(weight.is_Rational for weight in weights)):
        return None
    whole = sympy.ilcm(1, *(weight.q for weight in weights))
    if any(abs(weight * whole) > _HIGHEST_POWER for weight in weights):
        return None
    powers = [(part.args[0], weight * whole) for part, weight in zip(logarithms, weights, strict=True)]
    above = sympy.Mul(sympy.exp(constant * whole), *(base**power for base, power in powers if power > 0))
    return above - sympy.Mul(*(base**-power for base, power in powers if power < 0))


def _by_tangents_of_logarithms(prover: "Prover", node: sympy.Expr) -> Steps | None:
    """a d - w log(d + k), with a and w positive, is smallest where the logarithm has the slope a/w."""
    logarithms = [u for u in subexpressions(node, sympy.log) if u.has(d) and not (u.args[0] - d).has(d)]
    rest, weights = node, list[sympy.Expr]()
    for logarithm in logarithms:
        if not (line := as_affine(rest, logarithm)) or line[0].has(d):
            return None
        rest, weights = line[1], [*weights, -line[0]]
    if not weights or not (line := as_affine(rest, d)) or sum(weights) == 0:
        return None
    slope = safe_rewrite(sympy.cancel, line[0] / sum(weights))
    if not (prover.is_real(slope) and prover.holds(slope, strict=True) and all(map(prover.holds, weights))):
        return None
    tangents = [ATOMS[sympy.log].tangent(slope, u.args[0]) for u in logarithms]
    lower = _expanded(prover.region, exact_subs(node, dict(zip(logarithms, tangents, strict=True))))
    if not (steps := prover.prove(lower)):
        return None
    facts = [Relation(u, "<=", tangent) for u, tangent in zip(logarithms, tangents, strict=True)]
    text = f"{{}}, by the tangent-line inequality {' and '.join(['{}'] * len(facts))}."
    return prover.region.step(facts) + prover.region.inequality_step(*sides(node), text, *facts) + steps


def _cross_multiplied(prover: "Prover", node: sympy.Expr) -> sympy.Expr | None:
    """a v - b u without its common factors, for a node a/u - b/v whose u and v are positive sums."""
    terms = sympy.Add.make_args(node)
    sums = [
        [u.base for u in sympy.Mul.make_args(term) if u.is_Pow and u.exp == -1 and u.base.is_Add]
        for term in terms
    ]
    if len(terms) != 2 or not all(sums) or not all(prover.holds(u, strict=True) for u in sums[0] + sums[1]):
        return None
    factor = sympy.Mul(*sums[0], *sums[1])
    return safe_rewrite(sympy.factor_terms, _expanded(prover.region, sympy.Add(*(u * factor for u in terms))))


def _clearing_factor(prover: "Prover", node: sympy.Expr) -> sympy.Expr | None:
    """A positive factor whose product with a formula in one symbol is proved non-negative.

    The factor leaves a logarithm alone in its term, so that the derivative is algebraic. Or it clears a
    denominator, so that the formula is real at the end where it is 0.
    """
    if len(node.free_symbols) > 1 or node.has(sympy.Min, sympy.Max, sympy.Piecewise):
        return None
    lines = (as_affine(node, part) for part in subexpressions(node, sympy.log) if part.free_symbols)
    factors = [sign / line[0] for line in lines if line and line[0] != 0 for sign in (1, -1)]
    for factor in factors or [sympy.denom(sympy.together(node))]:
        if factor.free_symbols and prover.is_real(factor) and prover.region.range(factor).positive:
            product = _expanded(prover.region, sympy.Add(*(u * factor for u in sympy.Add.make_args(node))))
            if prover.lemma(lambda plain: plain.holds(product)):  # noqa: B023
                return factor
    return None


def _without_jumps(prover: "Prover", node: sympy.Expr) -> Steps | None:
    """A function that jumps, such as ceil(u), is u plus a bounded slack. It is enough to take every slack."""
    region = prover.region
    for part in subexpressions(node, sympy.Function):
        if (atom := atom_of(part)) and atom.regularity == "discontinuous":
            for form in atom.algebraic_forms(*atom.operands(part)):
                slack = region.fresh_symbol("s")
                wider, value = prover.within({slack: form.slack}), exact_subs(form.expression, {SLACK: slack})
                relaxed = exact_subs(node, {part: value})
                if wider.is_real(relaxed) and (steps := wider.prove(relaxed)):
                    text = "To show {}, write {}, where {} is in {}."
                    parts = Relation(part, "=", value), slack, str(form.slack)
                    return region.inequality_step(*sides(node), text, *parts) + steps
            break
    return None


def _small_n_singly(
    prover: "Prover", node: sympy.Expr, for_large_n: "Prover", counts: tuple[int, ...]
) -> Steps | None:
    """n is a whole number, so the first few values can be taken one at a time and the rest together."""
    side = prover.box.get(n)
    # A lower end that is not whole marks a range that has been split already.
    if side is None or not node.has(n) or side.low % 1:
        return None
    first = int(side.low)
    for count in counts:
        sizes = [size for size in range(first, first + count) if side.holds(Fraction(size))]
        text, parts = "{} is checked for each n from {} to {}", list[Part]([str(first), str(sizes[-1])])
        tail: Steps | None = ()
        if side.holds(Fraction(first + count)):
            large = replace(side, low=first + count - Fraction(1, 1000), low_open=True)
            tail = for_large_n.within({n: large}).prove(node)
            text, parts = text + ", and the next steps take {}", [*parts, Relation(n, ">=", first + count)]
        if tail is not None:
            singles = (exact_subs(node, {n: sympy.Integer(size)}) for size in sizes)
            if not (singly := all_of(map(prover.prove, singles))):
                return None
            return (
                ceilings.cited_in(singly)
                + prover.region.inequality_step(*sides(node), text + ".", *parts)
                + tail
            )
    return None
