"""The last step, for one posterior on one sample: b is above one of the known upper bounds on the true risk.

The way from such a target to b is a chain of terms. As in the rules, an estimate may first take the place of
the premise's moment. Then b's own complexity term may enter the kl inverse, so that a relaxation of the kl
inverse may equal b, or b without the terms and factors that only loosen it.
"""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial

import sympy

from pacregistry.atoms.klinv import klinv
from pacregistry.inequalities.claims import at_least_capped
from pacregistry.inequalities.rewriting import subexpressions
from pacregistry.inequalities.tactics import complexity_term
from pacregistry.validity.coq.domain import STEPS, TRUE_RISK, ProofDomain, within_budget
from pacregistry.validity.coq.formulas import CannotExport
from pacregistry.validity.coq.reals.cases import by_cases
from pacregistry.validity.coq.reals.context import Context
from pacregistry.validity.coq.reals.estimates import of_call
from pacregistry.validity.coq.script import Fact
from pacregistry.validity.coq.terms import Term, at_most
from pacregistry.validity.rules import catoni
from pacregistry.validity.rules.domination import ProvedCase
from pacregistry.validity.rules.parameter_guesses import smooth_branches

# Steps for each chain, and how many chains get them. The catalogue's take at most 1,300.
_BUDGETS = ((2_000, 16), (STEPS, 2))
# Two levels are enough to leave a fraction out of a product, as in 101 x/100.
_DEPTH = 2
_ARITHMETIC = ("+", "-", "*", "/")


def below_b(context: Context, domain: ProofDomain, case: ProvedCase, uppers: Sequence[Fact]) -> Fact:
    """That the true risk is at most b. Each of `uppers` says that it is at most some target."""
    context.guesses = {name: list(map(domain.term, dict.fromkeys(u))) for name, u in _guesses(case).items()}
    if fact := _by_each_branch(context, domain.b, uppers):
        return fact
    # A branch may be above a target only where it is the minimum.
    if _minima(domain.b) and (fact := _by_some_target(context, domain.b, uppers)):
        return fact
    cap = case.goal.cap if case.goal else sympy.oo
    steps = (
        f"{at_least_capped(sympy.Symbol('b'), u.target, cap)}, from {u.bound.name}" for u in case.instances
    )
    raise CannotExport(f"no Coq proof was found for the step {', or '.join(steps)}")


def _minima(b: Term) -> list[Term]:
    """Each minimum that is not inside another function."""
    if b.head == "Rmin":
        return [b]
    return [u for part in b.arguments for u in _minima(part)] if b.head in _ARITHMETIC else []


def _by_each_branch(context: Context, b: Term, uppers: Sequence[Fact]) -> Fact | None:
    """A minimum is one of its two branches. Asking which would mean comparing them, which may be hard."""
    if not (minima := _minima(b)):
        return _by_some_target(context, b, uppers)
    proofs = []
    for branch in minima[0].arguments:
        if not (proof := _by_each_branch(context, b.substitute({minima[0]: branch}), uppers)):
            return None
        proofs.append(proof)
    either = Term("m'")
    claim = Term("fun", either, at_most(TRUE_RISK, b.substitute({minima[0]: either})))
    return context.record(claim(minima[0]), f"exact (min_cases ({claim}) {proofs[0]} {proofs[1]})")


def _by_some_target(context: Context, b: Term, uppers: Sequence[Fact]) -> Fact | None:
    def by_chains(inner: Context, budgets: Sequence[tuple[int, int]]) -> Fact | None:
        for (steps, count), upper in itertools.product(budgets, uppers):
            for chain in itertools.islice(_chains(inner, upper.statement.arguments[1], b), count):
                if fact := within_budget(partial(_by_chain, inner, upper, chain), steps):
                    return fact
        return None

    def in_one_case(inner: Context) -> Fact | None:
        # Each case of b, and of a target, may need another chain. So they are split before one is chosen.
        for term in (b, *(upper.statement.arguments[1] for upper in uppers)):
            inner.normal(term)
        return by_chains(inner, _BUDGETS)

    has_maximum = any(part.head == "Rmax" for part in b.parts())
    directly = by_chains(context, _BUDGETS[:1]) if has_maximum else None
    return directly or by_cases(context, at_most(TRUE_RISK, b), in_one_case)


def _guesses(case: ProvedCase) -> dict[str, list[sympy.Expr]]:
    """What the rules read from b: temperatures and rates for Catoni's function, and complexity terms."""
    guesses: dict[str, list[sympy.Expr]] = {"temperature": [], "rate": [], "complexity": []}
    theirs = [call.args[1] for u in case.instances for call in subexpressions(u.target, klinv)]
    theirs += [form[1] for u in case.instances if (form := catoni.arguments(u.target))]
    for b in smooth_branches(case.goal.b) if case.goal else ():
        for c in theirs:
            guesses["temperature"] += catoni.temperatures(b, c)
            guesses["rate"] += catoni.rates(b, c)
        for _, terms in complexity_term.decompositions(b, sympy.Dummy()):
            guesses["complexity"] += terms
    return guesses


def _chains(context: Context, target: Term, b: Term) -> Iterator[list[Term]]:
    """Sequences from the target to b that increase at the sample points."""
    moments = [part for part in target.parts() if part.head in context.samples.functions][:1]
    raised = [
        [target, target.substitute({call: u.bound})] for call in moments for u in of_call(context, call)
    ]
    inverses = [part for part in target.parts() if part.head == "klinv"][:1]
    own = [
        [target.substitute({u: Term("klinv", u.arguments[0], K)})]
        for u in inverses
        for K in context.guesses["complexity"]
    ]
    for start in [*raised, [target]]:
        for end in _without_slack(context, start[-1], b):
            for chain in ([*start, *middle, *end] for middle in [*own, []]):
                if all(context.samples.is_ordered(*link) for link in itertools.pairwise(chain)):
                    yield chain


def _without_slack(context: Context, target: Term, b: Term) -> Iterator[list[Term]]:
    """Chains that end in b. Each starts a term or a factor shorter than the last, and above the target."""
    yield [b]
    outermost_first = sorted(dict.fromkeys(b.parts()), key=lambda part: -len(part.text))
    for shorter in (b.substitute({part: u}) for part in outermost_first for u in _operands(part, _DEPTH)):
        if context.samples.is_ordered(target, shorter) and context.samples.is_ordered(shorter, b):
            yield from ([*chain, b] for chain in _without_slack(context, target, shorter))
            return


def _operands(term: Term, depth: int) -> Iterator[Term]:
    """The terms and factors of a sum, product or quotient, down to some depth, or what a maximum exceeds."""
    if term.head == "Rmax":
        yield from (*term.arguments, (term.arguments[0] + term.arguments[1]) / 2)
    for operand in term.arguments if depth and term.head in _ARITHMETIC else ():
        yield from (operand, *_operands(operand, depth - 1))


def _by_chain(context: Context, upper: Fact, chain: Sequence[Term]) -> Fact | None:
    """That the true risk is at most the last term, where `upper` says so of the first."""
    for low, high in itertools.pairwise(chain):
        if not (link := context.show(at_most(low, high))):
            return None
        upper = context.record(at_most(TRUE_RISK, high), f"exact (le_by_chain {upper} {link})")
    return upper
