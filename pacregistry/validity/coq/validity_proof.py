"""The Coq proof of a statement's claims, which follows the Python proof.

Each instance of a premise is a theorem of the library, at the instance's setting and share of delta, for the
scaled loss. By the union bound their `events` hold together. On a sample where they do, and for any
posterior, each gives an upper bound on the true risk. What remains is `pointwise`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce

from pacregistry.validity.coq.domain import EMPIRICAL_RISK, TRUE_RISK, ProofDomain, required
from pacregistry.validity.coq.events import Assumptions, PremiseEvent, event_of, upper_bound
from pacregistry.validity.coq.formulas import CannotExport
from pacregistry.validity.coq.library import Library
from pacregistry.validity.coq.pointwise import below_b
from pacregistry.validity.coq.reals.cases import by_cases
from pacregistry.validity.coq.reals.context import Context
from pacregistry.validity.coq.script import INFERRED, Branch, Fact
from pacregistry.validity.coq.terms import (
    AND,
    CONDITIONALS,
    DELTA,
    ONE,
    POSTERIOR,
    PROBLEM,
    SAMPLE,
    D,
    N,
    Term,
    at_most,
    conjunction,
    for_all,
)
from pacregistry.validity.rules.domination import ProvedCase


@dataclass(frozen=True)
class ValidityProof:
    domain: ProofDomain
    cases: Sequence[ProvedCase]

    def script(self, library: Library) -> str:
        """The tactics that prove the conjunction of the claims, with their definitions unfolded."""
        statement, context = self.domain.statement, Context(library, self.domain.samples())
        definedness = statement.definedness(self.domain.generator).values()
        defined = [context.generalise(claim, self._is_defined) for claim in definedness]
        assumed = conjunction(predicate(PROBLEM) for predicate in statement.assumptions)
        confident = Term("with_confidence", PROBLEM, N, DELTA, Term("fun", SAMPLE, self._holds))
        valid = context.generalise(
            statement.before_sample(for_all([PROBLEM], [assumed], confident)), self._is_valid
        )
        *others, last = map(str, [valid, *defined])
        proof = reduce(lambda rest, fact: f"conj {fact} ({rest})", reversed(others), last)
        return context.script.text(context.record(INFERRED, proof))

    @cached_property
    def _holds(self) -> Term:
        """The event that the bound holds on the sample."""
        has_divergence = Term("has_divergence", POSTERIOR, self.domain.generator, D)
        on_posteriors = for_all([POSTERIOR, D], [has_divergence], at_most(TRUE_RISK, self.domain.b))
        return self.domain.statement.after_sample(on_posteriors)

    def _is_defined(self, context: Context, conditions: Term, hypotheses: Sequence[Fact]) -> Fact:
        for hypothesis in hypotheses:
            if hypothesis.statement.head == "is_attained":
                self.domain.adopt_range_of_divergence(context, hypothesis)
        if conditions.head == AND:
            first, second = (self._is_defined(context, part, ()) for part in conditions.arguments)
            return context.record(conditions, f"exact (conj {first} {second})")
        users_names = {variable: Term(name) for name, variable in self.domain.statement.names.items()}
        step = f"that each term, as it is written, is defined. It needs {conditions.substitute(users_names)}"
        return required(partial(context.show, conditions), step)

    def _is_valid(self, context: Context, claim: Term, hypotheses: Sequence[Fact]) -> Fact:
        predicates = self.domain.statement.assumptions
        assumed = dict(zip(predicates, _conjuncts(hypotheses[-1], len(predicates)), strict=True))

        def by_some_case(inner: Context) -> Fact:
            if len(self.cases) > 1:
                self._decide_conditions(inner, self.domain.b)
            failures = []
            for case in self.cases:
                try:
                    return self._by_union_bound(inner, claim, case, assumed)
                except CannotExport as failure:
                    failures.append(failure)
            raise failures[-1]

        if fact := by_cases(context, claim, by_some_case):
            return fact
        raise CannotExport("no Coq proof was found for the step that splits b into cases")

    def _decide_conditions(self, context: Context, term: Term) -> None:
        """Ask for a case analysis on each condition in force that is known before the sample is drawn."""
        statement, parts = self.domain.statement, term.arguments
        data = {
            EMPIRICAL_RISK,
            D,
            *(statement.names[p.name] for p in statement.bound.open_of_kind("uniform")),
        }
        if term.head in CONDITIONALS and data.isdisjoint([*parts[0].parts(), *parts[1].parts()]):
            is_true = context.normal(Term(term.head, *parts[:2], 1, 0)).term == ONE
            parts = (parts[2] if is_true else parts[3],)
        for part in parts:
            self._decide_conditions(context, part)

    def _by_union_bound(self, context: Context, claim: Term, case: ProvedCase, assumed: Assumptions) -> Fact:
        scale = self.domain.term(case.goal.scale) if case.goal else ONE
        distinct = {instance.event: instance for instance in case.instances}
        events = {key: event_of(context, self.domain, u, scale, assumed) for key, u in distinct.items()}
        *others, last = events.values()
        union, total = str(last.confidence), last.values[DELTA]
        for event in reversed(others):
            union, total = f"(union_bound {event.confidence} {union})", event.values[DELTA] + total
        enough = required(partial(context.show, at_most(total, DELTA)), "that adds up the shares of delta")
        inner = context.child()
        all_occur = inner.assume(INFERRED)
        occurs = dict(zip(events, _conjuncts(all_occur, len(events)), strict=True))
        occurring = [(replace(events[u.event], instance=u), occurs[u.event]) for u in case.instances]
        holds = inner.generalise(self._holds, partial(self._on_sample, case, occurring, assumed))
        assert holds
        return context.record(
            claim, f"apply (weakening {union} {enough})", [Branch(inner, [SAMPLE, "_", all_occur], holds)]
        )

    def _on_sample(
        self,
        case: ProvedCase,
        occurring: Sequence[tuple[PremiseEvent, str]],
        assumed: Assumptions,
        context: Context,
        _: Term,
        hypotheses: Sequence[Fact],
    ) -> Fact:
        """That one posterior's true risk is at most b, given a proof that each event occurs."""
        domain, has_divergence, uppers = self.domain, hypotheses[-1], []
        is_attained = Term("is_attained", domain.generator, D)
        attained = context.record(is_attained, f"exact (divergence_is_attained {has_divergence})")
        domain.adopt_range_of_divergence(context, attained)
        context.adopt(context.record(at_most(0, EMPIRICAL_RISK), "apply empirical_risk_nonnegative"))
        if max_loss := domain.statement.max_loss:
            in_range = next(iter(assumed.values()))
            context.adopt(
                context.record(at_most(EMPIRICAL_RISK, max_loss), f"apply empirical_risk_at_most, {in_range}")
            )
            uppers.append(
                context.record(at_most(TRUE_RISK, max_loss), f"apply true_risk_at_most, {in_range}")
            )
        uppers += [upper_bound(context, domain, event, occurs, has_divergence) for event, occurs in occurring]
        return below_b(context, domain, case, uppers)


def _conjuncts(fact: Fact, count: int) -> list[str]:
    """A proof of each part of a conjunction that is nested to the right."""
    proofs, rest = [], str(fact)
    for _ in range(count - 1):
        proofs.append(f"(proj1 {rest})")
        rest = f"(proj2 {rest})"
    return [*proofs, rest]
