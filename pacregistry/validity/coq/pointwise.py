"""The last step, for one posterior on one sample: b is above one of the known upper bounds on the true risk.

The way from such a target to b may pass through waypoints, as in the rules. The first has an estimate in
place of the premise's moment. The second has b's own complexity term in its kl inverse, where a relaxation of
the kl inverse may equal b.
"""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial

import sympy

from pacregistry.atoms.klinv import klinv
from pacregistry.inequalities.claims import at_least_capped
from pacregistry.inequalities.rewriting import subexpressions
from pacregistry.inequalities.tactics import complexity_term
from pacregistry.validity.coq.domain import TRUE_RISK, ProofDomain, within_budget
from pacregistry.validity.coq.formulas import CannotExport
from pacregistry.validity.coq.reals.context import Context
from pacregistry.validity.coq.reals.estimates import of_call
from pacregistry.validity.coq.script import Fact
from pacregistry.validity.coq.terms import Term, at_most
from pacregistry.validity.rules import catoni
from pacregistry.validity.rules.domination import ProvedCase
from pacregistry.validity.rules.parameter_guesses import smooth_branches


def below_b(context: Context, domain: ProofDomain, case: ProvedCase, uppers: Sequence[Fact]) -> Fact:
    """That the true risk is at most b. Each of `uppers` says that it is at most some target."""
    guesses = {name: list(map(domain.term, dict.fromkeys(values))) for name, values in _guesses(case).items()}
    context.guesses = guesses

    def in_one_branch(inner: Context) -> Fact | None:
        # Each branch of b, and of a target, may be above another target. So their cases are split first.
        inner.normal(domain.b)
        for upper in uppers:
            target = upper.statement.arguments[1]
            inner.normal(target)
            for waypoints in _waypoints(inner, target, guesses["complexity"]):
                if fact := within_budget(partial(_by_chain, inner, upper, [target, *waypoints, domain.b])):
                    return fact
        return None

    if fact := context.by_cases(at_most(TRUE_RISK, domain.b), in_one_branch):
        return fact
    cap = case.goal.cap if case.goal else sympy.oo
    steps = (
        f"{at_least_capped(sympy.Symbol('b'), u.target, cap)}, from {u.bound.name}" for u in case.instances
    )
    raise CannotExport(f"no Coq proof was found for the step {', or '.join(steps)}")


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


def _waypoints(context: Context, target: Term, complexities: Sequence[Term]) -> Iterator[list[Term]]:
    moments = [part for part in target.parts() if part.head in context.samples.functions][:1]
    raised = [[target.substitute({call: u.bound})] for call in moments for u in of_call(context, call)]
    for start in [*raised, []]:
        for call in [part for part in target.parts() if part.head == "klinv"][:1]:
            for K in complexities:
                yield [*start, target.substitute({call: Term("klinv", call.arguments[0], K)})]
        yield start


def _by_chain(context: Context, upper: Fact, chain: Sequence[Term]) -> Fact | None:
    """That the true risk is at most the last term, where `upper` says so of the first."""
    links = list(itertools.pairwise(chain))
    if not all(context.samples.is_ordered(*link) for link in links):
        return None
    for low, high in links:
        if not (link := context.show(at_most(low, high))):
            return None
        upper = context.record(at_most(TRUE_RISK, high), f"exact (le_by_chain {upper} {link})")
    return upper
