"""The Coq proof that a bound is valid, following the Python proof.

Each instance of a premise is a theorem of the library, at the instance's setting and share of delta, for the
scaled loss. By the union bound their events hold together. On a sample where they do, and for any posterior,
each gives an upper bound on the true risk, once its divergence has been bounded in terms of ours. What remains
is that b is above one of those upper bounds, or above the largest loss.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import sympy

from pacregistry.assumptions.domain import domain_of, primed
from pacregistry.inequalities.claims import at_least_capped
from pacregistry.inequalities.rewriting import as_affine, exact_subs
from pacregistry.inequalities.tactics.polynomials import TooHard
from pacregistry.step_budget import OutOfSteps, limited
from pacregistry.symbols import d, t, x
from pacregistry.validity.coq import hints
from pacregistry.validity.coq.formulas import CannotExport
from pacregistry.validity.coq.library import Library
from pacregistry.validity.coq.reals.context import Context
from pacregistry.validity.coq.reals.normal_form import NotDefined
from pacregistry.validity.coq.reals.samples import Range, Samples
from pacregistry.validity.coq.script import Branch, Fact
from pacregistry.validity.coq.statement import Statement
from pacregistry.validity.coq.syntax import Lemma
from pacregistry.validity.coq.terms import (
    AND,
    CONDITIONALS,
    DELTA,
    IMPLIES,
    ONE,
    PROBLEM,
    SAMPLE,
    ZERO,
    D,
    N,
    T,
    Term,
    X,
    at_most,
    conjunction,
    for_all,
    hypotheses_of,
    number,
)
from pacregistry.validity.goal import NamedResult
from pacregistry.validity.rules.domination import Instance, ProvedCase

# For one inequality. The hardest in the tests takes about a third of these steps.
_STEPS = 30_000

_POSTERIOR = Term("rho'")
_RISK, _TRUE_RISK = Term("empirical_risk", _POSTERIOR, SAMPLE), Term("true_risk", _POSTERIOR)


def theorem_of(instance: Instance, library: Library) -> Lemma:
    """A premise's theorem has the premise's name, and its variables have the names of the parameters."""
    name = instance.union.name if instance.union else instance.bound.name.replace("-", "_")
    if name not in library.by_name:
        raise CannotExport(f"the premise {instance.bound.name} has no proof in the Coq library")
    return library.lemma(name)


def _within_budget(work: Callable[[], Fact | None]) -> Fact | None:
    with suppress(OutOfSteps, TooHard, RecursionError):
        return limited(work, _STEPS)
    return None


def _required(work: Callable[[], Fact | None], step: object) -> Fact:
    if fact := _within_budget(work):
        return fact
    raise CannotExport(f"no Coq proof was found for the step {step}")


@dataclass(frozen=True)
class _Event:
    """An instance as a theorem. `event` is a function of a problem and a sample, and `confidence` its proof."""

    instance: Instance
    event: Term
    confidence: Fact
    positive_scale: Fact | None


@dataclass
class ValidityProof:
    """`statement` has variables of its own for the parameters, which no name of the library can hide."""

    statement: Statement
    cases: Sequence[ProvedCase]
    library: Library

    @cached_property
    def generator(self) -> Term:
        return Term("fun", T, self.statement.formulas[0])

    @cached_property
    def formula(self) -> Term:
        return self.statement.formulas[1].substitute({X: _RISK})

    def term(self, formula: sympy.Expr) -> Term:
        """A formula of the Python proof, which may hold a parameter's position in its range."""
        positions = {}
        for symbol, value in domain_of(self.statement.bound.family).reparametrised.items():
            if line := as_affine(value, primed(symbol)):
                positions[primed(symbol)] = (symbol - line[1]) / line[0]
        term = self.statement.term(exact_subs(formula, positions)).substitute({X: _RISK})
        return Term("fun", T, term) if formula.has(t) else term

    def script(self) -> str:
        """The tactics that prove the conjunction of the statement's claims."""
        context = Context(self.library, self._samples())
        assumed = [predicate(PROBLEM) for predicate in self.statement.assumptions]
        confident = Term("with_confidence", PROBLEM, N, DELTA, Term("fun", SAMPLE, self._event))
        valid = self.statement.before_sample(for_all([PROBLEM], [conjunction(assumed)], confident))
        defined = [
            context.generalise(u, self._defined) for u in self.statement.definedness(self.generator).values()
        ]
        facts = [context.generalise(valid, self._valid), *defined]
        proof = str(facts.pop())
        for fact in reversed(facts):
            proof = f"conj {fact} ({proof})"
        return context.script.text(context.record(None, proof))

    @cached_property
    def _event(self) -> Term:
        has_divergence = Term("has_divergence", _POSTERIOR, self.generator, D)
        return self.statement.after_sample(
            for_all([_POSTERIOR, D], [has_divergence], at_most(_TRUE_RISK, self.formula))
        )

    def _samples(self) -> Samples:
        statement, domain = self.statement, domain_of(self.statement.bound)
        ranges = {N: Range(number(statement.bound.min_n), None), DELTA: Range(ZERO, ONE, True, True)}
        for p in statement.bound.family.parameters:
            ranges[statement.names[p.name]] = Range(
                *statement.ends(p), not p.includes_low, not p.includes_high
            )
        for name, value in statement.bound.settings.items():
            ranges[statement.names[name]] = Range(*[statement.term(sympy.Rational(repr(value)))] * 2)
        highest = statement.term(domain.d_max) if domain.d_max.is_finite else None
        ranges |= {T: Range(ZERO, None, True), D: Range(statement.term(domain.d_min), highest)}
        ranges |= dict.fromkeys([X, _RISK], Range(ZERO, statement.max_loss))
        return Samples.over(ranges, {function.name: function.at for function in statement.functions})

    def _adopt_range_of_divergence(self, context: Context, attained: Fact) -> None:
        """d lies between the values at t = 1 of a line below D and a line above, since t has prior mean 1."""
        bound = self.statement.bound
        for lemma, line in hints.lines_around(bound.D, domain_of(bound)).items():
            values = [self.term(part) for part in line]
            inferred = {Term("D"): self.generator}
            if fact := _within_budget(lambda: context.apply(lemma, values, attained, inferred=inferred)):  # noqa: B023
                context.adopt(fact)

    def _defined(self, context: Context, conditions: Term, hypotheses: Sequence[Fact]) -> Fact:
        for fact in hypotheses:
            if fact.statement and fact.statement.head == "is_attained":
                self._adopt_range_of_divergence(context, fact)
        if conditions.head == AND:
            first, second = (self._defined(context, part, ()) for part in conditions.arguments)
            return context.record(conditions, f"exact (conj {first} {second})")
        named = conditions.substitute(
            {variable: Term(name) for name, variable in self.statement.names.items()}
        )
        return _required(lambda: context.show(conditions), f"that each term is defined, at {named}")

    def _valid(self, context: Context, claim: Term, hypotheses: Sequence[Fact]) -> Fact | None:
        assumed = dict(
            zip(
                self.statement.assumptions,
                _conjuncts(hypotheses[-1], len(self.statement.assumptions)),
                strict=True,
            )
        )

        def by_some_case(inner: Context) -> Fact:
            if len(self.cases) > 1:
                self._decide_cases(inner, self.formula)
            failures = []
            for case in self.cases:
                try:
                    return self._by_events(inner, claim, case, assumed)
                except CannotExport as failure:
                    failures.append(failure)
            raise failures[0]

        return context.by_cases(claim, by_some_case)

    def _decide_cases(self, context: Context, term: Term) -> None:
        """Raises Undecided for each condition that is known before the sample is drawn."""
        uniform = [self.statement.names[p.name] for p in self.statement.bound.open_of_kind("uniform")]
        parts = term.arguments
        if term.head in CONDITIONALS and not {_RISK, D, *uniform} & {*parts[0].parts(), *parts[1].parts()}:
            taken = context.normal(Term(term.head, *parts[:2], 1, 0)).term == ONE
            parts = (parts[2 if taken else 3],)
        for part in parts:
            self._decide_cases(context, part)

    def _by_events(
        self, context: Context, claim: Term, case: ProvedCase, assumed: Mapping[Term, str]
    ) -> Fact:
        instances = {instance.event: instance for instance in case.instances}
        events = {key: self._applied(context, instance, case, assumed) for key, instance in instances.items()}
        first, *others = events.values()
        union, total = str(first.confidence), self._share(first.instance)
        for other in others:
            union, total = f"(union_bound {other.confidence} {union})", self._share(other.instance) + total
        enough = _required(
            lambda: context.show(at_most(total, DELTA)), "that the shares of delta sum to at most 1"
        )
        inner = context.child()
        all_hold = inner.record(None, "")
        holds = dict(zip(reversed(events), _conjuncts(all_hold, len(events)), strict=True))
        chosen = [(instance, events[instance.event], holds[instance.event]) for instance in case.instances]
        fact = inner.generalise(self._event, lambda *proof: self._on_sample(*proof, case, chosen, assumed))
        assert fact
        branch = Branch(inner, [SAMPLE, "_", all_hold], fact)
        return context.record(claim, f"apply (weakening {union} {enough})", [branch])

    def _share(self, instance: Instance) -> Term:
        return DELTA if instance.share == 1 else self.term(instance.share) * DELTA

    def _values(self, instance: Instance) -> dict[Term, Term]:
        """The values of the variables of the instance's theorem."""
        named = {p.name: value for p, value in instance.setting.items()} | dict(
            instance.union.values if instance.union else {}
        )
        return {N: N, DELTA: self._share(instance)} | {
            Term(name): self.term(value) for name, value in named.items()
        }

    def _applied(
        self, context: Context, instance: Instance, case: ProvedCase, assumed: Mapping[Term, str]
    ) -> _Event:
        theorem, values = theorem_of(instance, self.library), self._values(instance)
        words, names = instance.description
        step = f"that applies {words.format(*names)}"
        valid = _required(lambda: context.apply(theorem.name, [values[v] for v in theorem.variables]), step)
        assert valid.statement
        assumption, _, _, event = valid.statement.arguments
        if instance.conditions:
            return _Event(instance, event, context.record(None, f"{valid} P {assumed[assumption]}"), None)
        scale, max_loss = self.term(case.goal.scale) if case.goal else ONE, self.statement.max_loss or ZERO
        positive = _required(lambda: context.show(at_most(0, scale, strict=True)), "that scales the loss")
        in_range = _required(lambda: context.show(at_most(max_loss, scale)), "that scales the loss")
        meets = f"(scaled_loss {positive} {assumed[self.statement.assumptions[0]]} {in_range})"
        if assumption.head != "loss_at_most":
            implied = _required(
                lambda: context.apply(f"unit_loss_{assumption.head}", assumption.arguments), step
            )
            meets = f"({implied} _ {meets})"
        return _Event(
            instance,
            event,
            context.record(None, f"unscaled_confidence {positive} ({valid} _ {meets})"),
            positive,
        )

    def _on_sample(
        self,
        context: Context,
        claim: Term,
        hypotheses: Sequence[Fact],
        case: ProvedCase,
        chosen: Sequence[tuple[Instance, _Event, str]],
        assumed: Mapping[Term, str],
    ) -> Fact:
        """That one posterior's true risk is at most b, on a sample where the events hold."""
        divergence, max_loss = hypotheses[-1], self.statement.max_loss
        self._adopt_range_of_divergence(
            context,
            context.record(
                Term("is_attained", self.generator, D), f"exact (divergence_is_attained {divergence})"
            ),
        )
        context.adopt(context.record(at_most(0, _RISK), "apply empirical_risk_nonnegative"))
        uppers = []
        if max_loss:
            in_range = assumed[self.statement.assumptions[0]]
            context.adopt(
                context.record(at_most(_RISK, max_loss), f"exact (empirical_risk_at_most _ _ {in_range})")
            )
            uppers.append(
                context.record(at_most(_TRUE_RISK, max_loss), f"exact (true_risk_at_most _ {in_range})")
            )
        uppers += [
            self._upper_bound(context, instance, event, holds, divergence)
            for instance, event, holds in chosen
        ]
        found = hints.Hints.of(case)
        context.guesses = {name: list(map(self.term, values)) for name, values in found.guesses.items()}
        larger = list(map(self.term, found.complexity_terms))
        if fact := context.by_cases(claim, lambda inner: self._above_one(inner, claim, uppers, larger)):
            return fact
        cap = case.goal.cap if case.goal else sympy.oo
        steps = (at_least_capped(sympy.Symbol("b"), instance.target, cap) for instance in case.instances)
        raise CannotExport(f"no Coq proof was found for the step {' or '.join(map(str, steps))}")

    def _upper_bound(
        self, context: Context, instance: Instance, event: _Event, holds: str, divergence: Fact
    ) -> Fact:
        """That the true risk is at most the instance."""
        claim, values = event.event(PROBLEM, SAMPLE), self._values(instance)
        if claim.head == "forall":
            [value] = (values[variable] for variable in claim.arguments[:-1])
            conditions, claim = hypotheses_of(claim(value))
            proofs = [
                _required(lambda: context.show(u), "that the grid reaches the temperature")
                for u in conditions
            ]  # noqa: B023
            holds = f"({holds} {value.at_level(0)} {' '.join(map(str, proofs))})"
        generator, b = claim.arguments[:2]
        at_most_u = self._divergence_bound(context, instance, divergence, generator)
        assert at_most_u.statement
        u, target = at_most_u.statement.arguments[2], b(_RISK, at_most_u.statement.arguments[2])
        if event.positive_scale and event.positive_scale.statement:
            scale = event.positive_scale.statement.arguments[1]
            holds, target = f"(unscaled_bound {event.positive_scale} {holds})", scale * b(_RISK / scale, u)
        return context.record(at_most(_TRUE_RISK, target), f"exact ({holds} _ _ {at_most_u})")

    def _divergence_bound(self, context: Context, instance: Instance, divergence: Fact, wanted: Term) -> Fact:
        """An upper bound on the divergence that `wanted` generates, by the route of the Python proof."""
        own = Term("divergence_at_most", _POSTERIOR, self.generator, D)
        fact = context.record(own, f"exact (divergence_at_most_itself {divergence})")
        for result in instance.conversion.route if instance.conversion else ():
            values = {Term(name): self.term(value) for name, value in result.values.items()}
            if result.name != "divergence_by_line":
                source = self.library.lemma(result.name).hypotheses[-1].arguments[1].substitute(values)
                fact = self._respelled(context, fact, source)
            fact = self._converted(context, fact, result.name, values)
        return self._respelled(context, fact, wanted)

    def _respelled(self, context: Context, fact: Fact, generator: Term) -> Fact:
        if fact.statement and fact.statement.arguments[1] == generator:
            return fact
        line = {Term("D'"): generator, Term("a"): ONE, Term("c"): ZERO, Term("e"): ZERO}
        return self._converted(context, fact, "divergence_by_line", line)

    def _converted(self, context: Context, fact: Fact, name: str, values: Mapping[Term, Term]) -> Fact:
        assert fact.statement
        known = dict(zip(map(Term, ("rho", "D", "u")), fact.statement.arguments, strict=True))
        arguments = [(known | dict(values))[variable] for variable in self.library.lemma(name).variables]
        step = f"that changes the divergence, by {name}"
        return _required(lambda: context.apply(name, arguments, fact, inferred=known), step)

    def _above_one(
        self, context: Context, claim: Term, uppers: Sequence[Fact], larger: Sequence[Term]
    ) -> Fact | None:
        """That b is above one of the upper bounds on the true risk, in one case of b's own branches."""
        context.normal(self.formula)
        for upper in uppers:
            assert upper.statement
            target = upper.statement.arguments[1]
            context.normal(target)
            for middle in _waypoints(target, larger):
                first = _within_budget(lambda: context.show(at_most(target, middle)))  # noqa: B023
                if first and (second := _within_budget(lambda: context.show(at_most(middle, self.formula)))):  # noqa: B023
                    return context.record(
                        claim, f"exact (le_by_chain {upper} (le_by_chain {first} {second}))"
                    )
        return None


def _waypoints(target: Term, larger: Sequence[Term]) -> Iterator[Term]:
    """The target with b's own complexity term in its kl inverse, where a relaxation may equal b. Then itself."""
    for call in [part for part in target.parts() if part.head == "klinv"][:1]:
        yield from (target.substitute({call: Term("klinv", call.arguments[0], K)}) for K in larger)
    yield target


def _conjuncts(fact: Fact, count: int) -> list[str]:
    """A proof of each part of a conjunction that is nested to the right."""
    proofs, rest = [], str(fact)
    for _ in range(count - 1):
        proofs.append(f"(proj1 {rest})")
        rest = f"(proj2 {rest})"
    return [*proofs, rest]
