"""`prove`: whether a formula is a valid bound.

A formula that is a premise is cited. Otherwise `proof_search` tries to derive it from the premises. The audit
then looks for a counterexample, even to a formula that was proved, unless it is in the catalogue.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import NamedTuple

import sympy

from pacregistry.atoms.trusted import TrustedCall
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.conditions import declared_conditions
from pacregistry.bounds.constants import exact
from pacregistry.bounds.premise import Premise
from pacregistry.bounds.registry.lookup import BoundLike, class_b_bound, is_shipped
from pacregistry.bounds.registry.premises import as_premises, shipped_premises
from pacregistry.constructions.theorems import COMPARATOR, by_general_theorem
from pacregistry.errors import PacRegistryError
from pacregistry.inequalities.claims import Relation
from pacregistry.inequalities.rewriting import exact_subs
from pacregistry.inequalities.steps import (
    PrintsSteps,
    Step,
    Steps,
    function_definitions,
    kl_inverse_definition,
)
from pacregistry.pickling import public
from pacregistry.statuses import Validity, ValidityValue
from pacregistry.symbols import d, delta, n, t, x
from pacregistry.validity.appendix.document import document, validity_section
from pacregistry.validity.audit.counterexample import Case
from pacregistry.validity.audit.families.aimed import Hint
from pacregistry.validity.audit.search import refute, why_untested
from pacregistry.validity.goal import Goal, NoProof, goal_of, parameter_values, require_some_size
from pacregistry.validity.proof_search import OUT_OF_TIME, ProofSearch, within_budget
from pacregistry.validity.reversals.bound_pair import witness_against
from pacregistry.validity.rules.domination import Grounds, Instance, ProvedCase

_PROVER_AT_FAULT = Step(
    "The rules had also given a proof. The counterexample is confirmed in ball arithmetic, so the prover is "
    "at fault. Please report this formula."
)
# The verdicts that the clock cut short, which a faster machine might improve.
_out_of_time: dict[Bound, "Proof"] = {}


@public
@dataclass(frozen=True, repr=False)
class Proof(PrintsSteps):
    """Whether a formula is a valid bound, and why.

    Attributes:
        bound: The bound that the verdict is about.
        status: "proved" if it follows from the premises, which are the theorems that proofs start from;
            "cited" if it is itself a premise; "refuted"; or "unknown".
        premises: The names of the premises that the verdict rests on.
        counterexample: If refuted, a learning problem on which it fails with probability above delta.
        conditions: What a proved or cited bound assumes of the loss, through its given parameters.
        exponential: Whether every premise comes from an exponential moment, and is used at this bound's own
            KL divergence. Only such a bound can be used with `measure_tail`.
    """

    bound: Bound
    status: ValidityValue
    premises: tuple[str, ...] = ()
    counterexample: Case | None = None
    conditions: tuple[str, ...] = ()
    exponential: bool = False
    _steps: Steps = ()
    _resisted: Step | None = None
    _assumed: tuple[Premise, ...] = ()

    @property
    def passed(self) -> bool:
        """Whether the bound is proved or cited."""
        return self.status in (Validity.PROVED, Validity.CITED)

    @property
    def resisted(self) -> str | None:
        """If the status is unknown, a sentence with the inequality that could not be proved."""
        return None if self._resisted is None else str(self._resisted)

    @property
    def heading(self) -> str:
        """The bound's name and the status, as in "maurer: proved"."""
        return f"{self.bound.spec}: {self.status}"

    def coq(self) -> str:
        """The proof as one self-contained Coq file, which opens with the theorem.

        The file proves the premises too, from the definition of a valid bound. Its theorem is about finite
        example and predictor spaces. This call does not need Coq, and does not run it.

        Raises:
            PacRegistryError: If the bound is not proved or cited, or if a step cannot be exported.
        """
        from pacregistry.validity.coq.export import export

        if not self.passed:
            raise PacRegistryError(f"{self.bound.spec} is {self.status}, so there is no proof to export.")
        # A verdict does not hold the instances behind it, so they come from the cache or from a new search.
        try:
            cases = _attempt(self.bound, shipped_premises()).cases
        except TimeoutError:
            raise PacRegistryError(f"{self.bound.spec} could not be proved again. {OUT_OF_TIME}") from None
        if not cases:
            raise PacRegistryError(
                f"The proof of {self.bound.spec} cannot be exported. It rests on {', '.join(self.premises)}, "
                "and does not follow from the built-in premises alone, which are the ones proved in Coq."
            )
        return str(export(self.bound, cases))

    def latex(self) -> str:
        """A theorem, its proof and its bibliography, for the appendix of a paper.

        A refuted or unknown formula is set as a false or an open claim. A comment names the packages needed.
        """
        return document([self._latex_section()])

    def _latex_section(self) -> str:
        return validity_section(self)


class _Attempt(NamedTuple):
    """A bound as cited, proved or unknown, with where a counterexample may lie or what the proof rests on."""

    proof: Proof
    hints: Sequence[Hint] = ()
    cases: Sequence[ProvedCase] = ()


def _statement(bound: Bound, later: Iterable[Step] = ()) -> Steps:
    """The remarks that state the claim, and define the symbols that it and the `later` steps use."""
    bounded = math.isfinite(bound.max_loss)
    loss = f"a loss in [0, {bound.max_loss:.15g}]" if bounded else "any non-negative loss"
    ranges = [
        part
        for p in bound.parameters
        for part in (p.symbol, ", ".join([p.interval, p.kind, *["integer"] * p.integer]))
    ]
    limits = [Relation(n, ">=", bound.min_n)]
    limits += [Relation(n, "<=", int(bound.max_n))] if bound.max_n < math.inf else []
    limits += [Relation(delta, "<=", exact(bound.max_delta))] if bound.max_delta < 1 else []
    claim = Step(
        "The bound is b = {}, where {} is the empirical risk, and the divergence {} is the prior mean of {} "
        "at the posterior's density {}. It is claimed for "
        + ", ".join(["{}"] * len(limits))
        + " and {}"
        + "; {} in {}" * len(bound.parameters)
        + ".",
        (bound.b, x, d, bound.D, t, *limits, loss, *ranges),
    )
    return (claim, *kl_inverse_definition([claim, *later]))


def _citation(premise: Premise) -> list[Step]:
    name, source = premise.bound.spec, premise.bound.reference
    if premise in shipped_premises():
        return [Step("{} is a premise, and is not proved here. {}", (name, source))]
    steps = [Step("{} is taken on the caller's word.{}", (name, f" {source}".rstrip()))]
    if case := refute(premise.bound):
        steps.append(Step("But {} is false, so this proof shows nothing. It fails at {}.", (name, str(case))))
    return steps


def _in_words(bound: Bound, assumptions: Collection[str]) -> tuple[str, ...]:
    """These assumptions of the bound's given parameters as sentences, in the parameters' own names."""
    used = [p for p in bound.family.open_of_kind("given") if p.assumption in assumptions]
    named = list(declared_conditions({p.assumption: p.symbol for p in used}))
    covered = {means for known in named for means in known.condition.constants}
    sentences = [known.condition.words.format(*known.constants) for known in named]
    return tuple(dict.fromkeys([*sentences, *(p.condition for p in used if p.means not in covered)]))


def _passed(
    bound: Bound, status: Validity, used: Sequence[Premise], assumptions: Collection[str], steps: Steps
) -> Proof:
    conditions = _in_words(bound, assumptions)
    remarks = [Step("This assumes that {}.", (condition,)) for condition in conditions]
    remarks += [step for premise in used for step in _citation(premise)]
    for call in sympy.ordered(bound.b.atoms(TrustedCall) | bound.D.atoms(TrustedCall)):
        remarks.append(Step("Trusted, not proved: {}.", (str(call.function),)))
    names = tuple(dict.fromkeys(premise.bound.spec for premise in used))
    steps = (*_statement(bound, steps), *function_definitions(bound.b), *steps, *remarks)
    assumed = tuple(premise for premise in used if premise not in shipped_premises())
    return Proof(bound, status, names, conditions=conditions, _steps=steps, _assumed=assumed)


def _cited(bound: Bound, premises: Iterable[Premise]) -> _Attempt | None:
    """The bound as the first of these premises, which it states."""
    for premise in premises:
        grounds = Grounds(tuple(p.assumption for p in bound.family.open_of_kind("given") if p.assumption))
        proof = _passed(bound, Validity.CITED, [premise], grounds.assumptions, ())
        setting = {parameter: parameter.symbol for parameter in premise.bound.parameters}
        itself = Instance(premise.bound, setting, sympy.S.One, premise.bound.b, grounds)
        return _Attempt(replace(proof, exponential=premise.exponential), cases=[ProvedCase([itself])])
    return None


def _is_respelling(goal: Goal, bound: Bound, theorem: Bound) -> bool:
    """Whether the goal's bound is the theorem, with its formulas written in another way."""
    if (bound.limits, set(bound.parameters)) != (theorem.limits, set(theorem.parameters)):
        return False
    if bound.settings or theorem.settings:
        return False
    pairs = [(goal.D, theorem.D), (goal.b, theorem.b)]
    values = parameter_values(bound)
    return all(goal.region.normal_form(exact_subs(theirs, values)) == ours for ours, theirs in pairs)


def _by_rules(bound: Bound, premises: Sequence[Premise], search: ProofSearch) -> _Attempt | None:
    goal = goal_of(bound, tuple(fact for premise in premises for fact in premise.ceilings))
    if cited := _cited(bound, (u for u in premises if _is_respelling(goal, bound, u.bound))):
        return cited
    found = search.proof(goal)
    if found is None:
        return None
    cases, steps = found
    instances = [instance for case in cases for instance in case.instances]
    # A premise's ceiling (its upper bound on a moment) may have been used for a side condition, which leaves
    # no step. So each that could be is named.
    functions = _functions(bound).union(*(_functions(instance.bound) for instance in instances))
    used = [
        premise
        for premise in premises
        if any(premise.bound is instance.bound for instance in instances)
        or any(call.args[0] in functions for call, _ in premise.ceilings)
    ]
    assumptions = {assumption for instance in instances for assumption in instance.conditions.assumptions}
    proof = _passed(bound, Validity.PROVED, used, assumptions, steps)
    same_divergence = not any(instance.conversion for instance in instances)
    exponential = same_divergence and all(premise.exponential for premise in used)
    return _Attempt(replace(proof, exponential=exponential), cases=cases)


def _by_general_theorem(bound: Bound) -> _Attempt | None:
    """The verdict on a bound from `Bound.from_comparator` or `Bound.from_divergence`."""
    if (general := by_general_theorem(bound.family)) is None:
        return None
    if general.missing:
        return _Attempt(_unknown(bound, general.missing))
    proof = _passed(bound, Validity.PROVED, [], (), general.steps)
    return _Attempt(replace(proof, premises=(general.theorem,), exponential=general.theorem == COMPARATOR))


def _after_audit(proof: Proof, hints: Iterable[Hint], by_rules_alone: bool = False) -> Proof:
    """The verdict after a search for a counterexample. A proof `by_rules_alone` took nothing on trust."""
    bound = proof.bound
    if case := refute(bound, hints):
        steps = [*_statement(bound), Step("The bound fails at {}.", (str(case),))]
        steps += [_PROVER_AT_FAULT] if by_rules_alone else []
        return Proof(bound, Validity.REFUTED, counterexample=case, _steps=tuple(steps))
    if reason := why_untested(bound):
        return replace(proof, _steps=(*proof._steps, Step("It was not audited. {}", (reason,))))
    if proof.passed:
        return proof
    return replace(proof, _steps=(*proof._steps, Step("No counterexample was found.")))


@lru_cache(maxsize=1024)
def _attempt(bound: Bound, premises: tuple[Premise, ...]) -> _Attempt:
    if cited := _cited(bound, (premise for premise in premises if premise.states(bound))):
        return cited
    if bound.settings and (general := _attempt(bound.family, premises)).proof.passed:
        return general._replace(proof=_at_setting(general.proof, bound))
    if constructed := _by_general_theorem(bound):
        return constructed
    search = ProofSearch([premise.bound for premise in premises])
    try:
        if proved := within_budget(lambda: _by_rules(bound, premises, search)):
            return proved
        reason = Step("No rule gave a proof.")
    except NoProof as stuck:
        reason = stuck.step
    resisted = search.missing_inequality(partial(witness_against, looser=bound))
    return _Attempt(_unknown(bound, resisted or reason, reason), search.hints(bound))


def _at_setting(general: Proof, bound: Bound) -> Proof:
    values = ", ".join(f"{name} = {value!r}" for name, value in bound.settings.items())
    last = Step(
        "That holds for each value in the parameters' ranges, and so for {} where it is in range.", (values,)
    )
    return replace(general, bound=bound, _steps=(*general._steps, last))


def _unknown(bound: Bound, resisted: Step | None, *reasons: Step) -> Proof:
    steps = (*_statement(bound, [resisted] if resisted else []), *function_definitions(bound.b))
    steps += (*reasons, *filter(None, [resisted]))
    return Proof(bound, Validity.UNKNOWN, _steps=tuple(dict.fromkeys(steps)), _resisted=resisted)


def _rests_on_caller(proof: Proof, caller_premises: Sequence[Premise]) -> bool:
    """Whether a proof rests on the caller's premise or function, either of which may not be as declared."""
    theirs = {premise.bound.spec for premise in caller_premises} & set(proof.premises)
    return bool(
        theirs or _functions(proof.bound) - {f for p in shipped_premises() for f in _functions(p.bound)}
    )


def _functions(bound: Bound) -> set[sympy.Basic]:
    return {call.args[0] for call in sympy.Tuple(bound.b, bound.D).atoms(TrustedCall)}


@lru_cache(maxsize=1024)
def _verdict(bound: Bound, caller_premises: tuple[Premise, ...]) -> Proof:
    proof, hints, _ = _attempt(bound, (*shipped_premises(), *caller_premises))
    if not proof.passed or _rests_on_caller(proof, caller_premises):
        return _after_audit(proof, hints)
    # The tests audit the catalogue, and with it every formula that is cited.
    if proof.status == Validity.CITED or is_shipped(bound):
        return proof
    is_cheap = bound.settings and not any(parameter.is_costly for parameter in bound.family.parameters)
    if is_cheap and _attempt(bound.family, (*shipped_premises(), *caller_premises)).proof.passed:
        # It is the family that was proved, so one audit serves all its settings.
        if _verdict(bound.family, caller_premises).passed:
            return proof
        proof = _unknown(bound, None, Step("With its parameters open it is refuted."), _PROVER_AT_FAULT)
    return _after_audit(proof, hints, by_rules_alone=True)


def prove(bound: BoundLike, *, premises: Iterable[Premise | BoundLike] = ()) -> Proof:
    """Prove that a formula is a valid bound, or find a problem on which it fails.

    Valid means that, with probability at least 1 - delta over the sample, no posterior's true risk is above
    b. A proof covers every n >= min_n, loss in [0, max_loss], delta, prior and value of the open parameters.
    It starts from the theorems that pacregistry ships, and never rests on numerical tests. A formula that is
    not built in is audited even if it is proved. Verdicts are kept for the life of the process.

    Args:
        bound: A Bound, or a registered name.
        premises: More theorems to start from, each a Premise, a Bound or a name. They are taken on your word,
            and the proof names each one that it uses.

    Returns:
        The verdict, with its steps or its counterexample.
    """
    found, caller_premises = class_b_bound(bound), as_premises(premises)
    require_some_size(found)
    try:
        proof = _verdict(found, caller_premises)
    except TimeoutError:
        proof = _after_audit(_unknown(found, None, OUT_OF_TIME), ())
        if not caller_premises:
            _out_of_time[found] = proof
    else:
        if _out_of_time and not caller_premises:
            _out_of_time.pop(found, None)
    # Two spellings of a formula are equal bounds, and share a cached verdict. Each keeps its own text.
    return proof if proof.bound._typed == found._typed else replace(proof, bound=found)


def latest_proof(bound: Bound) -> Proof:
    """`prove`, for a result that only shows the verdict. It does not repeat a search that ran out of time."""
    return _out_of_time.get(bound) or prove(bound)
