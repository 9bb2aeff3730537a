"""The normal form of a term, with a Coq proof that the two are equal.

It is a quotient of polynomials in lowest terms. The `identities` are applied from the inside out, and a
function to which none applies becomes a generator.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pacregistry.validity.coq.reals import signs
from pacregistry.validity.coq.reals.identities import BRANCHES, IDENTITIES
from pacregistry.validity.coq.reals.polynomials import (
    Ratio,
)
from pacregistry.validity.coq.reals.samples import ARITHMETIC
from pacregistry.validity.coq.script import Fact, keeping
from pacregistry.validity.coq.terms import Term

if TYPE_CHECKING:
    from pacregistry.validity.coq.reals.context import Context


@dataclass(frozen=True)
class NormalForm:
    """The value of a term as a quotient of polynomials.

    Attributes:
        term: The one term that stands for `ratio`.
        equation: That the original equals `term`. None if they are the same.
        denominators: A proof that names the sign of each factor by which `term` divides.
    """

    ratio: Ratio
    term: Term
    equation: Fact | None = None
    denominators: str = ""

    @property
    def proof(self) -> str:
        return str(self.equation or "eq_refl")


def of(context: "Context", term: Term) -> NormalForm:
    if term.is_whole_number or term.head in ARITHMETIC:
        return _of_arithmetic(context, term)
    if equation := context.values.get(term):
        return _rewritten(context, term, equation)
    if term.head in BRANCHES:
        return _rewritten(context, term, BRANCHES[term.head](context, *term.arguments))
    if term.head in IDENTITIES:
        operands = [context.normal(argument) for argument in term.arguments]
        call = Term(term.head, *(operand.term for operand in operands))
        if call != term:
            return _by_congruence(context, term, context.normal(call), operands)
        if equation := IDENTITIES[term.head](context, *operands):
            return _rewritten(context, term, equation)
    return NormalForm(Ratio.of(context.generators.polynomial(term)), term)


def _of_arithmetic(context: "Context", term: Term) -> NormalForm:
    inner: list[NormalForm] = []
    nonzero: list[str] = []

    def walk(part: Term) -> tuple[Ratio, Term]:
        """The part's value, and the part with its functions and its denominators in normal form."""
        if part.is_whole_number:
            return Ratio.of(int(part.head)), part
        if part.head == "^":
            ratio, base = walk(part.arguments[0])
            return ratio ** int(part.arguments[1].head), Term("^", base, part.arguments[1])
        if part.head == "/":
            (ratio, top), bottom = walk(part.arguments[0]), context.normal(part.arguments[1])
            inner.append(bottom)
            nonzero.append(signs.nonzero(context, bottom.ratio.top)[0].proof)
            return ratio / bottom.ratio, top / bottom.term
        if part.head in ARITHMETIC:
            ratios, operands = zip(*map(walk, part.arguments), strict=True)
            return ARITHMETIC[part.head](*ratios), Term(part.head, *operands)
        inner.append(context.normal(part))
        return inner[-1].ratio, inner[-1].term

    ratio, middle = walk(term)
    result, denominators = context.generators.factored(ratio), signs.nonzero(context, ratio.bottom)[0].proof
    if result == term:
        return NormalForm(ratio, term, None, denominators)
    identity = f"{keeping(*nonzero, *(form.denominators for form in inner))}; field; nonzero"
    if middle != term:
        congruence = f"{keeping(*(form.equation for form in inner))}; congruence"
        identity = f"transitivity {middle.at_level(0)}; [{congruence} | {identity}]"
    return NormalForm(ratio, result, context.record(Term("=", term, result), identity), denominators)


def _rewritten(context: "Context", term: Term, equation: Fact) -> NormalForm:
    """The normal form of the equation's right side. Its left side has the term's head and equal operands."""
    left, right = equation.statement.arguments
    operands = [context.normal(theirs) for theirs in left.arguments] if left != term else []
    return _by_congruence(context, term, context.normal(right), operands, equation)


def _by_congruence(
    context: "Context", term: Term, result: NormalForm, operands: list[NormalForm], *equations: Fact
) -> NormalForm:
    tactic = f"{keeping(result.equation, *equations, *(form.equation for form in operands))}; congruence"
    equation = context.record(Term("=", term, result.term), tactic)
    return NormalForm(result.ratio, result.term, equation, result.denominators)
