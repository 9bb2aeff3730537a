"""`prove`, and the verdict that it returns."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import sympy

from pacregistry.atoms.trusted import TrustedCall
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.premise import Premise
from pacregistry.bounds.registry.lookup import BoundLike, class_b_bound, is_shipped
from pacregistry.bounds.registry.premises import as_premises, shipped
from pacregistry.inequalities.steps import EVIDENT, Step, Steps, as_html, as_latex, at_least, say
from pacregistry.pickling import public
from pacregistry.statuses import Validity, ValidityValue
from pacregistry.symbols import d, n, x
from pacregistry.validity.audit.counterexample import Case
from pacregistry.validity.audit.families.aimed import Hint
from pacregistry.validity.audit.search import refute, why_untested
from pacregistry.validity.claim import NoProof, claim_of
from pacregistry.validity.proof_search import OUT_OF_TIME, Search, guarded
from pacregistry.validity.reversals.bound_pair import witness_against

_PROVER_AT_FAULT = Step(
    "The rules had also given a proof. The counterexample is confirmed in ball arithmetic, so the prover is "
    "at fault. Please report this formula."
)
# The verdicts that the clock cut short, which a faster machine might improve.
_out_of_time: dict[Bound, "Proof"] = {}


@public
@dataclass(frozen=True, repr=False)
class Proof:
    """Whether a formula is a valid bound, and why.

    Attributes:
        bound: The bound that the verdict is about.
        status: "proved", "cited" for a premise itself, "refuted" or "unknown".
        premises: The names of the theorems that the verdict rests on.
        counterexample: If refuted, a problem on which the formula fails more often than delta.
        conditions: What a proved or cited bound assumes of the loss, through its given parameters.
        exponential: Whether every premise comes from an exponential moment, and is used at this bound's own
            KL divergence. The proof then carries over to the particles of `measure_tail`.
    """

    bound: Bound
    status: ValidityValue
    premises: tuple[str, ...] = ()
    counterexample: Case | None = None
    conditions: tuple[str, ...] = ()
    exponential: bool = False
    _steps: tuple[Step, ...] = ()
    _resisted: Step | None = None

    @property
    def passed(self) -> bool:
        """Whether the bound is proved or cited."""
        return self.status in (Validity.PROVED, Validity.CITED)

    @cached_property
    def steps(self) -> tuple[str, ...]:
        """The proof, the counterexample, or what is missing, a sentence at a time."""
        return tuple(map(str, self._steps))

    @property
    def resisted(self) -> str | None:
        """If the status is unknown, the inequality that the proof stopped at."""
        return None if self._resisted is None else str(self._resisted)

    @property
    def heading(self) -> str:
        """The name and the status."""
        return f"{self.bound.spec}: {self.status}"

    def latex(self) -> str:
        """The steps as LaTeX for an appendix. It needs amsmath."""
        return as_latex(f"Validity of {self.heading}", self._steps)

    def __repr__(self) -> str:
        return "\n".join([self.heading, *(f"  {step}" for step in self.steps)])

    def _repr_html_(self) -> str:
        return as_html(self.heading, self._steps)


def _statement(bound: Bound) -> Step:
    bounded = math.isfinite(bound.max_loss)
    loss = f"a loss in [0, {bound.max_loss:.15g}]" if bounded else "any loss that is not negative"
    ranges = [part for p in bound.parameters for part in (p.symbol, f"{p.interval}, {p.kind}")]
    return Step(
        "The bound is {}, where {} is the empirical risk and {} is the divergence of {}. It is claimed for "
        "{} and {}" + "; {} in {}" * len(bound.parameters) + ".",
        (bound.b, x, d, bound.D, at_least(n, bound.min_n), loss, *ranges),
    )


def _citation(premise: Premise) -> Steps:
    name, source = premise.bound.spec, premise.bound.reference
    if premise in shipped():
        return say("{} is a premise, and is not proved here. {}", name, source)
    shown = say("{}", f"{name} is taken on the caller's word. {source}".strip())
    if case := refute(premise.bound):
        shown += say("But {} is false, so this proof shows nothing. It fails at {}.", name, str(case))
    return shown


def _passed(
    bound: Bound, status: Validity, used: Sequence[Premise], conditions: Iterable[str], shown: Steps
) -> Proof:
    conditions = tuple(dict.fromkeys(conditions))
    for condition in conditions:
        shown += say("This assumes that {}.", condition)
    for premise in used:
        shown += _citation(premise)
    for call in sympy.ordered(bound.b.atoms(TrustedCall) | bound.D.atoms(TrustedCall)):
        shown += say("Trusted, not proved: {}.", str(call.function))
    names = tuple(dict.fromkeys(premise.bound.spec for premise in used))
    return Proof(bound, status, names, conditions=conditions, _steps=(_statement(bound), *shown.steps))


def _cited(bound: Bound, premises: Sequence[Premise]) -> Proof | None:
    for premise in premises:
        if premise.states(bound):
            conditions = [p.condition for p in bound.family.open_of_kind("given") if p.condition]
            proof = _passed(bound, Validity.CITED, [premise], conditions, EVIDENT)
            return replace(proof, exponential=premise.exponential)
    return None


def _by_rules(bound: Bound, premises: Sequence[Premise], search: Search) -> Proof | None:
    ceilings = tuple(fact for premise in premises for fact in premise.ceilings)
    found = search.proof(claim_of(bound, ceilings))
    if found is None:
        return None
    instances, shown = found
    # A ceiling may have settled a side condition, which leaves no step. So each one within reach is named.
    functions = _functions(bound).union(*(_functions(instance.bound) for instance in instances))
    used = [
        premise
        for premise in premises
        if any(premise.bound is instance.bound for instance in instances)
        or any(call.args[0] in functions for call, _ in premise.ceilings)
    ]
    proof = _passed(
        bound, Validity.PROVED, used, (c for instance in instances for c in instance.conditions), shown
    )
    same_divergence = all(instance.converted == EVIDENT for instance in instances)
    return replace(proof, exponential=same_divergence and all(premise.exponential for premise in used))


def _audited(proof: Proof, hints: Iterable[Hint], is_our_own: bool = False) -> Proof:
    """The verdict after a search for a counterexample. `is_our_own` says that the proof trusted no caller."""
    bound = proof.bound
    if case := refute(bound, hints):
        steps = [_statement(bound), Step("It fails at {}.", (str(case),))]
        steps += [_PROVER_AT_FAULT] if is_our_own else []
        return Proof(bound, Validity.REFUTED, counterexample=case, _steps=tuple(steps))
    if reason := why_untested(bound):
        return replace(proof, _steps=(*proof._steps, Step("It was not audited. {}", (reason,))))
    if proof.passed:
        return proof
    return replace(proof, _steps=(*proof._steps, Step("No counterexample was found.")))


@lru_cache(maxsize=1024)
def _attempt(bound: Bound, premises: tuple[Premise, ...]) -> tuple[Proof, tuple[Hint, ...]]:
    """The bound as cited, proved or unknown. If it is unknown, also where a counterexample may lie."""
    if cited := _cited(bound, premises):
        return cited, ()
    if bound.settings and (general := _attempt(bound.family, premises)[0]).passed:
        return _narrowed(general, bound), ()
    search = Search([premise.bound for premise in premises])
    try:
        if proof := guarded(lambda: _by_rules(bound, premises, search)):
            return proof, ()
        reason = Step("No rule gave a proof.")
    except NoProof as stuck:
        reason = stuck.step
    resisted = search.resisted(partial(witness_against, looser=bound))
    return _unknown(bound, resisted or reason, reason), search.hints(bound)


def _narrowed(general: Proof, bound: Bound) -> Proof:
    values = ", ".join(f"{name} = {value!r}" for name, value in bound.settings.items())
    last = Step(
        "That holds for each value in the parameters' ranges, and so for {} where it is in range.", (values,)
    )
    return replace(general, bound=bound, _steps=(*general._steps, last))


def _unknown(bound: Bound, resisted: Step | None, *reasons: Step) -> Proof:
    steps = (_statement(bound), *reasons, resisted)
    return Proof(
        bound, Validity.UNKNOWN, _steps=tuple(dict.fromkeys(filter(None, steps))), _resisted=resisted
    )


def _on_trust(proof: Proof, own: Sequence[Premise]) -> bool:
    """Whether a proof rests on the caller's premise or function, either of which may not be as declared."""
    theirs = {premise.bound.spec for premise in own} & set(proof.premises)
    return bool(theirs or _functions(proof.bound) - {f for p in shipped() for f in _functions(p.bound)})


def _functions(bound: Bound) -> set[sympy.Basic]:
    return {call.args[0] for call in sympy.Tuple(bound.b, bound.D).atoms(TrustedCall)}


@lru_cache(maxsize=1024)
def _verdict(bound: Bound, own: tuple[Premise, ...]) -> Proof:
    proof, hints = _attempt(bound, (*shipped(), *own))
    if not proof.passed or _on_trust(proof, own):
        return _audited(proof, hints)
    # The tests audit the catalogue, and with it every formula that is cited.
    if proof.status == Validity.CITED or is_shipped(bound):
        return proof
    if bound.settings and _attempt(bound.family, (*shipped(), *own))[0].passed:
        # It is the family that was proved, so one audit serves all its settings.
        if _verdict(bound.family, own).passed:
            return proof
        proof = _unknown(bound, None, Step("With its parameters open it is refuted."), _PROVER_AT_FAULT)
    return _audited(proof, hints, is_our_own=True)


def prove(bound: BoundLike, *, premises: Iterable[Premise | BoundLike] = ()) -> Proof:
    """Prove that a formula is a valid bound, or find a problem on which it fails.

    A proof covers every n, delta, prior, loss and value of the open parameters. It starts from the theorems
    that pacregistry ships, and never from samples. A formula from outside the catalogue is audited even if it
    is proved. Verdicts are kept for the life of the process.

    Args:
        bound: A Bound, or a registered name.
        premises: More theorems to start from, each a Premise, a Bound or a name. They are taken on your word,
            and the proof names each one that it uses.

    Returns:
        The verdict, with its steps or its counterexample.
    """
    found, own = class_b_bound(bound), as_premises(premises)
    try:
        proof = _verdict(found, own)
    except TimeoutError:
        proof = _audited(_unknown(found, None, OUT_OF_TIME), ())
        if not own:
            _out_of_time[found] = proof
    else:
        if _out_of_time and not own:
            _out_of_time.pop(found, None)
    return proof


def latest_proof(bound: Bound) -> Proof:
    """`prove`, for a result that only shows the verdict. It does not repeat a search that ran out of time."""
    return _out_of_time.get(bound) or prove(bound)
