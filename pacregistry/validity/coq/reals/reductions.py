"""The rules for the sign of an irreducible polynomial p, in the order in which they are tried.

Each reduces the claim to the signs of other polynomials: by `elimination`, by squaring a root away, by taking
logarithms or exponentials of both sides, or by `cases`.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

from pacregistry.validity.coq.reals import cases, constants, elimination, signs
from pacregistry.validity.coq.reals.certificates import SignCertificate
from pacregistry.validity.coq.reals.estimates import estimates, from_hypothesis
from pacregistry.validity.coq.reals.polynomials import (
    HIGHEST_MULTIPLE,
    RING,
    Polynomial,
    Ratio,
    coefficients,
    constant,
    factorisation,
    occurring,
    summands,
)
from pacregistry.validity.coq.script import Fact
from pacregistry.validity.coq.terms import ZERO, N, at_most

if TYPE_CHECKING:
    from pacregistry.validity.coq.reals.context import Context

Attempts: TypeAlias = Iterator[SignCertificate | Fact | None]
"""For each attempt: a certificate for p, or the sign of p as a fact, or None if it failed."""

# Estimates of these are the relaxations that a proof turns on, so they are applied before any algebra.
_RELAXED_FIRST = ("klinv", "catoni_function")
# With more groups of terms than this, there are too many ways to split a sum in two.
_MOST_GROUPS = 6
# How many of the smallest n may be taken one at a time. Each adds a proof of its own to the file.
_SINGLE_SIZES = (3, 16)
# p > 0 if p is at least such a number. That serves where no one term of p is positive throughout.
_MARGINS = (Fraction(1, 2), Fraction(1, 10**6))


def attempts(context: "Context", p: Polynomial, strict: bool) -> Attempts:
    reduced, equations = _without_squared_roots(context, p)
    if equations:
        certificate = signs.of_polynomial(context, reduced, strict)
        yield certificate and context.certify(p, certificate, equations)
        return
    if len(p) > 1:
        yield signs.of_sum(context, [[Ratio.of(term)] for term in summands(p)], strict)
    varying = [index for index in occurring(p) if context.variables_in(context.generators.terms[index])]
    yield from _with_variables(context, p, strict, varying) if varying else _of_constant(context, p, strict)


def _with_variables(context: "Context", p: Polynomial, strict: bool, indices: Sequence[int]) -> Attempts:
    terms = context.generators.terms
    for heads in (_RELAXED_FIRST, context.samples.functions):
        if relaxed := [index for index in indices if terms[index].head in heads]:
            yield from _by_relaxation(context, p, strict, relaxed)
            return
    yield from _by_case_hypotheses(context, p, strict)
    if lone := [index for index in indices if _is_lone(context, p, index)][-1:]:
        yield from _by_elimination(context, p, strict, lone)
        if p.degrees()[lone[0]] == 1 and not strict:
            # Nothing was lost, so no other rule would do better.
            return
    yield from _by_splitting(context, p, strict, indices)
    yield from _by_squaring(context, p, strict, indices)
    if not strict:
        yield context.detour(partial(_by_logarithms, context, p, indices))
        yield _by_exponentials(context, p)
    yield from _by_elimination(context, p, strict, indices)
    for switching in _switching_parts(context, p, indices)[:1]:
        yield context.detour(partial(_by_sign_of, context, p, strict, switching))
    variables = set().union(*(context.variables_in(terms[index]) for index in indices))
    if strict and len(variables) == 1:
        yield from (context.detour(partial(_by_margin, context, p, margin)) for margin in _MARGINS)
    if variables == {N} and context.effort.by_sizes:
        yield from (context.detour(partial(_by_sizes, context, p, strict, count)) for count in _SINGLE_SIZES)


def _of_constant(context: "Context", p: Polynomial, strict: bool) -> Attempts:
    """Loading `interval` takes Coq seconds, and it cannot prove an equality. So exact rules come first."""
    with context.trying(replace(context.effort, detours=0)):
        by_rules = itertools.chain(
            _by_squaring(context, p, strict, occurring(p)),
            [] if strict else [_by_exponentials(context, p)],
            _by_elimination(context, p, strict, occurring(p)[-1:]),
        )
        found = next(filter(None, by_rules), None)
    yield found or constants.by_intervals(context, p)


def _is_lone(context: "Context", p: Polynomial, index: int) -> bool:
    """Whether the generator is a variable or its logarithm, and p holds that variable nowhere else."""
    terms = context.generators.terms
    variable = terms[index].arguments[0] if terms[index].head == "ln" else terms[index]
    elsewhere = any(variable in context.variables_in(terms[k]) for k in occurring(p) if k != index)
    return variable in context.samples.variables and variable != N and not elsewhere


def _by_elimination(context: "Context", p: Polynomial, strict: bool, indices: Sequence[int]) -> Attempts:
    """The latest generator goes first, since it may be a function of the earlier ones."""
    for index in reversed(indices):
        others = [context.generators.terms[k] for k in reversed(occurring(p)) if k != index]
        yield from elimination.by_estimates(context, p, strict, index, estimates(context, index, others))
        yield elimination.by_discriminant(context, p, strict, index)


def _by_relaxation(context: "Context", p: Polynomial, strict: bool, indices: Sequence[int]) -> Attempts:
    """The largest estimate that fits goes first. It is the nearest to b, and is often b itself."""
    for index in reversed(indices):
        others = [context.generators.terms[k] for k in reversed(occurring(p)) if k != index]
        candidates = sorted(
            estimates(context, index, others), key=lambda u: -context.samples.typical(u.bound)
        )
        yield from elimination.by_estimates(context, p, strict, index, candidates)
    yield from _by_case_hypotheses(context, p, strict)


def _by_case_hypotheses(context: "Context", p: Polynomial, strict: bool) -> Attempts:
    """The condition of a case may bound any generator in it, and not only its latest."""
    for hypothesis in context.case_hypotheses:
        for index in reversed([index for index in occurring(p) if index in occurring(hypothesis)]):
            estimate = from_hypothesis(context, hypothesis, index)
            yield from elimination.by_estimates(context, p, strict, index, estimate)


def _of_function(context: "Context", indices: Sequence[int], head: str) -> list[int]:
    return [index for index in indices if context.generators.terms[index].head == head]


def _without_squared_roots(context: "Context", p: Polynomial) -> tuple[Polynomial, list[Fact]]:
    """p with u in place of each sqrt(u)^2, and the equations that were used."""
    equations = []
    while squared := [k for k in _of_function(context, occurring(p), "sqrt") if p.degrees()[k] > 1]:
        root, [radicand] = RING.gen(squared[-1]), context.generators.terms[squared[-1]].arguments
        u = context.normal(radicand).ratio
        if not (u.bottom.is_one() and (equation := context.apply("sqrt_squared", [radicand]))):
            break
        p = sum(c * u.top ** (k // 2) * root ** (k % 2) for k, c in enumerate(coefficients(p, squared[-1])))
        equations.append(equation)
    return p, equations


def _groups(p: Polynomial, indices: Sequence[int]) -> list[Polynomial]:
    """p as a sum of groups of terms, in each of which these generators have the same exponents."""
    groups: dict[tuple[int, ...], Polynomial] = {}
    for term in summands(p):
        exponents = tuple(int(term.degrees()[index]) for index in indices)
        groups[exponents] = groups.get(exponents, constant(0)) + term
    return list(groups.values())


def _by_splitting(context: "Context", p: Polynomial, strict: bool, indices: Sequence[int]) -> Attempts:
    """A sum of several roots or exponentials as two shorter sums."""
    for head in ("sqrt", "exp"):
        first, *others = _groups(p, _of_function(context, indices, head))
        for count in range(len(others) if len(others) < _MOST_GROUPS else 0):
            for chosen in itertools.combinations(others, count):
                part = sum(chosen, first)
                yield signs.of_sum(context, [[Ratio.of(part)], [Ratio.of(p - part)]], strict)


def _by_lemma(context: "Context", lemma: str, low: Polynomial, high: Polynomial) -> Fact | None:
    """A lemma that concludes low <= high, where p = high - low."""
    fact = context.apply(lemma, [context.generators.expanded(side) for side in (low, high)])
    return fact and context.signs[str(context.learn(fact))]


def _by_squaring(context: "Context", p: Polynomial, strict: bool, indices: Sequence[int]) -> Attempts:
    """p is a + b sqrt(u). It is non-negative if one of the two parts is, and has the larger square."""
    for index in _of_function(context, indices, "sqrt")[-1:]:
        rest = coefficients(p, index)[0]
        for high, low in ((rest, rest - p), (p - rest, -rest)) if rest else ():
            if all(context.samples.is_plausible(u, context.generators) for u in (high, high + low)):
                yield _by_lemma(context, "lt_of_squares" if strict else "le_of_squares", low, high)


def _by_logarithms(context: "Context", p: Polynomial, indices: Sequence[int]) -> Fact | None:
    """p is the difference of two products that hold exponentials."""
    if len(groups := _groups(p, _of_function(context, indices, "exp"))) != 2:
        return None
    high, low = groups if context.samples.is_plausible(groups[0], context.generators) else groups[::-1]
    return _by_lemma(context, "le_of_ln", -low, high)


def _by_exponentials(context: "Context", p: Polynomial) -> Fact | None:
    """p is a sum of small whole multiples of logarithms."""
    is_linear = p.total_degree() == 1 and _of_function(context, occurring(p), "ln") == occurring(p)
    if len(p) == 1 or not is_linear or max(map(abs, p.coeffs())) > HIGHEST_MULTIPLE:
        return None
    high = sum((term for term in summands(p) if term.leading_coefficient() > 0), constant(0))
    return _by_lemma(context, "le_of_exp", high - p, high)


def _switching_parts(context: "Context", p: Polynomial, indices: Sequence[int]) -> list[Polynomial]:
    """The factors of p, the simplest first, and its part without the latest root, that take both signs."""
    factors = sorted((f for f, k in factorisation(p)[1] if k % 2), key=lambda f: occurring(f)[-1])
    parts = factors + [coefficients(p, index)[0] for index in _of_function(context, indices, "sqrt")[-1:]]
    return [
        u for u in parts if not any(context.samples.is_plausible(s * u, context.generators) for s in (1, -1))
    ]


def _by_sign_of(context: "Context", p: Polynomial, strict: bool, part: Polynomial) -> Fact | None:
    claim = at_most(0, context.generators.expanded(p), strict)
    return cases.by_comparison(
        context, claim, ZERO, context.generators.expanded(part), lambda u: u.show(claim)
    )


def _by_margin(context: "Context", p: Polynomial, margin: Fraction) -> SignCertificate | None:
    rest = signs.of_polynomial(context, p - constant(margin))
    return rest and SignCertificate.of_number(margin) + rest


def _by_sizes(context: "Context", p: Polynomial, strict: bool, count: int) -> Fact | None:
    """n is a whole number, so an estimate that fails for the first few n may still serve for the rest."""
    claim = at_most(0, context.generators.expanded(p), strict)
    sizes = context.samples.values(N)[context.samples.kept]
    with context.trying(replace(context.effort, by_sizes=False)):
        return cases.by_sizes(context, claim, int(sizes.min()), count) if sizes.size else None
