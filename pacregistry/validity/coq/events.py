"""An instance of a premise as a theorem of the library: its event, and the bound that this gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from pacregistry.bounds.conditions import KnownCondition
from pacregistry.validity.coq.domain import EMPIRICAL_RISK, TRUE_RISK, ProofDomain, required
from pacregistry.validity.coq.formulas import CannotExport
from pacregistry.validity.coq.library import Library
from pacregistry.validity.coq.reals.context import Context
from pacregistry.validity.coq.script import INFERRED, Fact
from pacregistry.validity.coq.syntax import Lemma
from pacregistry.validity.coq.terms import (
    DELTA,
    ONE,
    POSTERIOR,
    PROBLEM,
    SAMPLE,
    ZERO,
    D,
    N,
    Term,
    at_most,
    hypotheses_of,
)
from pacregistry.validity.rules.domination import Instance

Assumptions = Mapping[Term, str]
"""Each predicate that the problem is assumed to meet, with its proof. The loss's range comes first."""


def theorem_of(instance: Instance, library: Library) -> Lemma:
    """A premise's theorem has the premise's name, and its variables have the names of the parameters."""
    name = instance.union.name if instance.union else instance.bound.name.replace("-", "_")
    if name not in library.by_name:
        raise CannotExport(f"the library has no theorem for the {name.replace('_', ' ')}")
    return library.lemma(name)


@dataclass(frozen=True)
class PremiseEvent:
    """An instance of a premise, applied to one problem.

    Attributes:
        values: The values of the variables of its theorem.
        holds: What it says of a problem and a sample.
        confidence: That this fails with probability at most the instance's share of delta.
        scaling: That the number by which the loss was divided is positive. None if it was not scaled.
    """

    instance: Instance
    values: Mapping[Term, Term]
    holds: Term
    confidence: Fact
    scaling: Fact | None = None


def event_of(
    context: Context, domain: ProofDomain, instance: Instance, scale: Term, assumed: Assumptions
) -> PremiseEvent:
    theorem, (words, names) = theorem_of(instance, context.library), instance.description
    named = {parameter.name: value for parameter, value in instance.setting.items()}
    named |= instance.union.values if instance.union else {}
    values = {Term(name): domain.term(value) for name, value in named.items()}
    values |= {N: N, DELTA: DELTA if instance.share == 1 else domain.term(instance.share) * DELTA}
    step = f"that applies {words.format(*names)}"
    valid = required(partial(context.apply, theorem.name, [values[v] for v in theorem.variables]), step)
    assumption, _, _, holds = valid.statement.arguments
    if instance.conditions.assumptions:
        implied = instance.conditions.implied
        meets = _implied(context, domain, implied, assumed, step) if implied else assumed[assumption]
        return PremiseEvent(instance, values, holds, context.record(INFERRED, f"{valid} P {meets}"))
    [(loss_range, in_range), *_] = assumed.items()
    positive, fits = (
        required(partial(context.show, claim), "that scales the loss")
        for claim in (at_most(0, scale, strict=True), at_most(loss_range.arguments[0], scale))
    )
    meets = f"(scaled_loss {positive} {in_range} {fits})"
    if assumption.head != loss_range.head:
        unit = required(partial(context.apply, f"unit_loss_{assumption.head}", assumption.arguments), step)
        meets = f"({unit} _ {meets})"
    confidence = context.record(INFERRED, f"unscaled_confidence {positive} ({valid} _ {meets})")
    return PremiseEvent(instance, values, holds, confidence, positive)


def _implied(
    context: Context, domain: ProofDomain, known: KnownCondition, assumed: Assumptions, step: str
) -> str:
    """A proof that the problem meets the condition. Each lemma takes the longer list of the two constants."""
    constants = list(map(domain.term, known.constants))
    if known.by is None:
        return assumed[Term(known.condition.predicate, *constants)]
    rule, source = known.by
    values = max(constants, list(map(domain.term, source.constants)), key=len)
    in_range = ""
    if len(context.library.lemma(rule.lemma).variables) > len(values):
        [(loss_range, in_range), *_] = assumed.items()
        values.append(loss_range.arguments[0])
    lemma = required(partial(context.apply, rule.lemma, values), step)
    return f"({lemma} _ {in_range} {_implied(context, domain, source, assumed, step)})"


def upper_bound(
    context: Context, domain: ProofDomain, event: PremiseEvent, occurs: str, has_divergence: Fact
) -> Fact:
    """That the true risk is at most the instance, on a sample where `occurs` proves the event."""
    claim = event.holds(PROBLEM, SAMPLE)
    if claim.head == "forall":
        # A grid of temperatures gives a bound for each value that it reaches, so one is chosen now.
        value = event.values[claim.arguments[0]]
        conditions, claim = hypotheses_of(claim(value))
        reached = [required(partial(context.show, u), "that the grid is wide enough") for u in conditions]
        occurs = f"({occurs} {value.at_level(0)} {' '.join(map(str, reached))})"
    generator, b = claim.arguments[:2]
    divergence = _respelled(context, _converted(context, domain, event.instance, has_divergence), generator)
    u = divergence.statement.arguments[2]
    target = b(EMPIRICAL_RISK, u)
    if event.scaling:
        scale = event.scaling.statement.arguments[1]
        occurs, target = f"(unscaled_bound {event.scaling} {occurs})", scale * b(EMPIRICAL_RISK / scale, u)
    return context.record(at_most(TRUE_RISK, target), f"exact ({occurs} _ _ {divergence})")


def _converted(context: Context, domain: ProofDomain, instance: Instance, has_divergence: Fact) -> Fact:
    """An upper bound on the premise's divergence, by the inequalities that the Python proof used."""
    own = Term("divergence_at_most", POSTERIOR, domain.generator, D)
    known = context.record(own, f"exact (divergence_at_most_itself {has_divergence})")
    for result in instance.conversion.route if instance.conversion else ():
        values = {Term(name): domain.term(value) for name, value in result.values.items()}
        [source] = (u for u in context.library.lemma(result.name).hypotheses if u.head == own.head)
        if source.arguments[1].head == "fun":
            known = _respelled(context, known, source.arguments[1].substitute(values))
        known = _by_inequality(context, known, result.name, values)
    return known


def _respelled(context: Context, known: Fact, generator: Term) -> Fact:
    """The same upper bound, for another way to write the generator."""
    if known.statement.arguments[1] == generator:
        return known
    line = {Term("D'"): generator, Term("a"): ONE, Term("c"): ZERO, Term("e"): ZERO}
    return _by_inequality(context, known, "divergence_by_line", line)


def _by_inequality(context: Context, known: Fact, name: str, values: Mapping[Term, Term]) -> Fact:
    inferred = dict(zip(map(Term, ("rho", "D", "u")), known.statement.arguments, strict=True))
    arguments = [{**inferred, **values}[variable] for variable in context.library.lemma(name).variables]
    step = f"that changes the divergence ({name.replace('_', ' ')})"
    return required(partial(context.apply, name, arguments, known, inferred), step)
