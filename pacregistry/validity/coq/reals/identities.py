"""The identities that bring two spellings of a formula to one normal form. Each is a lemma of the library.

Logarithms and roots of products are taken apart, and so are exponentials of sums. A minimum, a maximum or a
conditional is replaced by the branch that the hypotheses select. Each function here gives an equation whose
left side is the call, or None if the call is to stay.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING

import sympy

from pacregistry.step_budget import OutOfSteps, limited, spend
from pacregistry.validity.coq.reals import signs
from pacregistry.validity.coq.reals.cases import Undecided
from pacregistry.validity.coq.reals.polynomials import (
    HIGHEST_MULTIPLE,
    Polynomial,
    Ratio,
    constant,
    factorisation,
    monomials,
    occurring,
    summands,
)
from pacregistry.validity.coq.script import Fact
from pacregistry.validity.coq.terms import ONE, ZERO, Term

if TYPE_CHECKING:
    from pacregistry.validity.coq.reals.context import Context
    from pacregistry.validity.coq.reals.normal_form import NormalForm

# Whole numbers are factored by trial division up to here, which is enough to relate 1000 to 10.
_LARGEST_PRIME = 1000
# A comparison that takes more steps than this is cheaper to split into cases than to decide.
_STEPS_TO_DECIDE = 1_500
_GAMMA_VALUES: dict[Fraction | None, str] = {Fraction(1): "Gamma_1", Fraction(1, 2): "Gamma_half"}


def _branch(context: "Context", low: Term, high: Term, lemmas: tuple[str, str], *operands: Term) -> Fact:
    """One of the lemmas is for low <= high, and the other for the opposite."""
    context.normal(high - low)
    for lemma in lemmas:
        try:
            if fact := limited(partial(context.apply, lemma, operands), _STEPS_TO_DECIDE):
                return fact
        except OutOfSteps:
            spend(0)  # This raises again if the enclosing budget is spent too.
    raise Undecided(low, high)


def _power(context: "Context", u: Term, v: Term) -> Fact:
    return _branch(context, u, ZERO, ("power_of_positive", "power_of_zero"), u, v)


BRANCHES: dict[str, Callable[..., Fact]] = {
    "Rabs": lambda context, u: _branch(context, ZERO, u, ("abs_of_nonnegative", "abs_of_nonpositive"), u),
    "Rmin": lambda context, u, v: _branch(context, u, v, ("min_is_first", "min_is_second"), u, v),
    "Rmax": lambda context, u, v: _branch(context, v, u, ("max_is_first", "max_is_second"), u, v),
    "if_le": lambda context, a, b, u, v: _branch(context, a, b, ("if_le_true", "if_le_false"), a, b, u, v),
    "if_lt": lambda context, a, b, u, v: _branch(context, b, a, ("if_lt_false", "if_lt_true"), a, b, u, v),
    "power": _power,
}
"""These take their operands as they are written, since a branch that is not taken may be undefined."""


def _terms(context: "Context", *polynomials: Polynomial) -> list[Term]:
    return [context.generators.factored(Ratio.of(p)) for p in polynomials]


def _factors(p: Polynomial, context: "Context") -> list[Polynomial]:
    """The factors of p >= 0, with repeats: primes, and then polynomials that seem non-negative."""
    content, pairs = factorisation(p)
    primes = sympy.factorint(abs(content.numerator), limit=_LARGEST_PRIME, multiple=True)
    return [
        *(constant(int(k)) for k in primes),
        *(f * signs.orientation(context, f) for f, k in pairs for _ in range(k)),
    ]


def _split(context: "Context", function: str, u: Ratio) -> Fact | None:
    """ln or sqrt of a quotient, or of a product in two halves. It fails if a part may be negative."""
    scale = math.lcm(*(c.denominator for c, _ in monomials(u.top)))
    top, bottom = u.top * scale, u.bottom * scale
    if not bottom.is_one():
        sign = signs.orientation(context, bottom)
        return context.apply(f"{function}_quotient", _terms(context, top * sign, bottom * sign))
    factors = _factors(top, context)
    for count in dict.fromkeys([len(factors) // 2, sum(f.is_constant() for f in factors)]):
        if 0 < count < len(factors):
            first = math.prod(factors[:count])
            if fact := context.apply(f"{function}_product", _terms(context, first, top / first)):
                return fact
    return None


def _logarithm(context: "Context", u: "NormalForm") -> Fact | None:
    if u.term == ONE:
        return context.apply("ln_one", [])
    if u.term.head in ("sqrt", "exp"):
        return context.apply(f"ln_of_{u.term.head}", u.term.arguments)
    return _split(context, "ln", u.ratio)


def _root(context: "Context", u: "NormalForm") -> Fact | None:
    if u.term in (ZERO, ONE):
        return context.apply("sqrt_zero" if u.term == ZERO else "sqrt_one", [])
    if u.term.head == "exp":
        return context.apply("sqrt_of_exp", u.term.arguments)
    top = u.ratio.top
    if u.ratio.bottom.is_one() and all(c.denominator == 1 for c, _ in monomials(top)):
        factors = _factors(top, context)
        paired = [f for k, f in enumerate(factors) if factors[:k].count(f) % 2]
        base = math.prod(paired, start=constant(1))
        if base**2 == top:
            return context.apply("sqrt_of_square", _terms(context, base))
        if paired:
            return context.apply("sqrt_product", _terms(context, base**2, top / base**2))
    return _split(context, "sqrt", u.ratio)


def _exponential(context: "Context", u: "NormalForm") -> Fact | None:
    if u.term == ZERO:
        return context.apply("exp_zero", [])
    if part := _summand(u.ratio):
        return context.apply("exp_sum", [context.generators.factored(r) for r in (part, u.ratio - part)])
    [(c, _)] = monomials(u.ratio.top)
    unit = context.generators.factored(u.ratio / Ratio.of(constant(c)))
    opposite = context.generators.factored(-u.ratio)
    if unit.head == "ln" and c in (1, Fraction(1, 2)):
        return context.apply("exp_of_ln" if c == 1 else "exp_of_half_ln", unit.arguments)
    is_multiple = abs(c) <= HIGHEST_MULTIPLE and c.denominator <= (2 if unit.head == "ln" else 1)
    if is_multiple and abs(c) > 1:
        part = u.ratio / Ratio.of(constant(abs(c)))
        return context.apply("exp_sum", [context.generators.factored(r) for r in (part, u.ratio - part)])
    # Of exp(u) and exp(-u), the generator is the one that was met first, unless the other is e or a plain
    # power.
    is_plain = is_multiple and c < 0 and (unit.head == "ln" or unit == ONE)
    if is_plain or Term("exp", opposite) in context.generators.terms:
        return context.apply("exp_opposite", [opposite])
    return None


def _summand(u: Ratio) -> Ratio | None:
    """One of two parts whose sum is u: its polynomial part, or else half of its terms. None for one term."""
    whole, rest = divmod(u.top, u.bottom)
    if not (whole.is_zero() or rest.is_zero()):
        return Ratio.of(whole)
    terms = summands(u.top)
    return Ratio.of(sum(terms[: len(terms) // 2]), u.bottom) if len(terms) > 1 else None


def _hyperbolic_sine(context: "Context", u: "NormalForm") -> Fact | None:
    """sinh stays a generator, since the library's estimates of exp would not give sinh(u) >= u."""
    if u.term == ZERO:
        return context.apply("sinh_zero", [])
    # Of sinh(u) and sinh(-u), the generator is the one that was met first, or else the one that is positive.
    opposite, known = context.generators.factored(-u.ratio), context.generators.terms
    is_negative = not context.samples.is_ordered(ZERO, u.term) and context.samples.is_ordered(u.term, ZERO)
    if Term("sinh", u.term) not in known and (is_negative or Term("sinh", opposite) in known):
        return context.apply("sinh_opposite", [opposite])
    return None


def _gamma(context: "Context", s: "NormalForm") -> Fact | None:
    value = s.ratio.value
    if value is not None and 1 < value <= HIGHEST_MULTIPLE:
        return context.apply("Gamma_recurrence", [s.term])
    return context.apply(_GAMMA_VALUES[value], []) if value in _GAMMA_VALUES else None


def _rounding(context: "Context", head: str, u: "NormalForm") -> Fact | None:
    """floor and ceil let a whole number out: a polynomial in n and other floors, with whole coefficients."""
    if u.term == ZERO:
        return context.apply(f"{head}_zero", [])
    whole = constant(0)
    for part in summands(divmod(u.ratio.top, u.ratio.bottom)[0]):
        heads = {context.generators.terms[index].head for index in occurring(part)}
        if part.leading_coefficient().q == 1 and heads <= {"n", "floor", "ceil"}:
            whole += part
    if whole.is_zero():
        return None
    k, rest = context.generators.expanded(whole), context.generators.factored(u.ratio - Ratio.of(whole))
    return context.apply(f"{head}_shift", [rest, k], context.record(Term("is_whole", k), "whole_number"))


IDENTITIES: dict[str, Callable[..., Fact | None]] = {
    "ln": _logarithm,
    "sqrt": _root,
    "exp": _exponential,
    "Gamma": _gamma,
    "floor": lambda context, u: _rounding(context, "floor", u),
    "ceil": lambda context, u: _rounding(context, "ceil", u),
    "sinh": _hyperbolic_sine,
    "cosh": lambda context, u: context.apply("cosh_formula", [u.term]),
    "tanh": lambda context, u: context.apply("tanh_formula", [u.term]),
    "klinv": lambda *_: None,
    "catoni_function": lambda *_: None,
}
"""These take their operands in normal form."""
