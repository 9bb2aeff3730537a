"""`Context`: the hypotheses at one place in a Coq proof, and the entry to proving claims under them."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TypeVar

from pacregistry.step_budget import spend
from pacregistry.validity.coq.library import Library
from pacregistry.validity.coq.reals import normal_form, signs
from pacregistry.validity.coq.reals.cases import Undecided, by_cases
from pacregistry.validity.coq.reals.certificates import SignCertificate
from pacregistry.validity.coq.reals.normal_form import NormalForm
from pacregistry.validity.coq.reals.polynomials import Generators, Polynomial, primitive
from pacregistry.validity.coq.reals.samples import Samples
from pacregistry.validity.coq.reals.signs import NotDefined
from pacregistry.validity.coq.script import INFERRED, Branch, Fact, Script
from pacregistry.validity.coq.terms import AND, IMPLIES, INEQUALITIES, OR, Term, at_most

Result = TypeVar("Result")


class Context:
    """Each method that proves something returns its Fact, or None.

    Attributes:
        guesses: Values to try for a variable of an estimate that its use leaves open, by the variable's name.
        assumed: The hypotheses that are inequalities, in order.
        hypotheses: The same as polynomials that are non-negative.
        case_hypotheses: Those of them that come from a case analysis.
        values: For a variable that is known to be a number, the equation that says so.
        shown: The facts at hand, by their statements.
        signs: The proof that a primitive polynomial is non-negative or positive, by the polynomial's text.
        failed: For each sign that was not proved here, the number of detours that its search had.
    """

    def __init__(self, library: Library, samples: Samples) -> None:
        self.library, self.samples = library, samples
        self.script, self.generators = Script(), Generators()
        for variable in samples.variables:
            self.generators.polynomial(variable)
        self.guesses: Mapping[str, Sequence[Term]] = {}
        self.assumed: list[Fact] = []
        self.hypotheses: list[Polynomial] = []
        self.case_hypotheses: list[Polynomial] = []
        self.values: dict[Term, Fact] = {}
        self.normal_forms: dict[Term, NormalForm] = {}
        self.signs: dict[str, Fact] = {}
        self.failed: dict[tuple[str, bool], int] = {}
        self.shown: dict[Term, Fact] = {}
        self.effort, self.nested_cases = signs.SearchEffort(), 0

    def child(self) -> "Context":
        """A context for more hypotheses. It starts with all that is proved here, and adds nothing here."""
        other = copy.copy(self)
        for name in ("assumed", "hypotheses", "case_hypotheses", "values", "normal_forms", "signs", "shown"):
            setattr(other, name, getattr(self, name).copy())
        other.failed, other.effort = {}, replace(self.effort, open_goals=())
        return other

    @contextmanager
    def trying(self, effort: signs.SearchEffort) -> Iterator[None]:
        before, self.effort = self.effort, effort
        try:
            yield
        finally:
            self.effort = before

    def detour(self, work: Callable[[], Result]) -> Result | None:
        """The result of a step that may complicate the goal, if the search still allows one."""
        if not self.effort.detours:
            return None
        with self.trying(replace(self.effort, detours=self.effort.detours - 1)):
            return work()

    def variables_in(self, term: Term) -> set[Term]:
        return {part for part in term.parts() if part in self.samples.variables and part not in self.values}

    def record(self, statement: Term, proof: str, branches: Sequence[Branch] = ()) -> Fact:
        """A fact with this proof, unless its statement is at hand already. A hypothesis is always new."""
        if not proof or statement == INFERRED or statement not in self.shown:
            self.shown[statement] = self.script.record(statement, proof, self, branches)
        return self.shown[statement]

    def assume(self, statement: Term) -> Fact:
        """A hypothesis, which the branch of this context must introduce."""
        fact = self.record(statement, "")
        self.adopt(fact)
        return fact

    def adopt(self, fact: Fact) -> None:
        """Make a fact available to every later proof in this context."""
        statement = fact.statement
        if statement.head == AND:
            for half, part in zip(("proj1", "proj2"), statement.arguments, strict=True):
                self.adopt(self.record(part, f"exact ({half} {fact})"))
        elif statement.head == "=":
            self._substitute(fact)
        elif statement.head in INEQUALITIES:
            self.assumed.append(fact)
            self.samples = self.samples.where(statement)
            with suppress(Undecided, NotDefined):
                self.hypotheses.append(self.learn(fact))
            self.failed = {}

    def _substitute(self, equation: Fact) -> None:
        """From here on a variable is replaced by its value, so every normal form changes."""
        variable, value = equation.statement.arguments
        self.samples = self.samples.with_values(variable, self.samples.values(value))
        self.values[variable], self.normal_forms = equation, {}
        assumed, self.assumed, self.hypotheses, self.case_hypotheses = self.assumed, [], [], []
        for fact in assumed:
            self.adopt(fact)

    def normal(self, term: Term) -> NormalForm:
        """Raises Undecided if the form depends on a case, and NotDefined if a denominator may be zero."""
        if term not in self.normal_forms:
            spend()
            # The form is kept, so it must not depend on how much of a search is left.
            with self.trying(replace(self.effort, detours=None)):
                self.normal_forms[term] = normal_form.of(self, term)
        return self.normal_forms[term]

    def learn(self, inequality: Fact) -> Polynomial:
        """Turn an inequality into the sign of a polynomial, which is returned."""
        (low, high), strict = inequality.statement.arguments, inequality.statement.head == "<"
        gap = self.normal(high - low)
        lemma = "positive_gap" if strict else "nonnegative_gap"
        bottom, orientation = signs.nonzero(self, gap.ratio.bottom)
        content, p = primitive(gap.ratio.top * orientation)
        certificate = SignCertificate(f"({lemma} {inequality} {gap.proof})", strict) * bottom
        if strict or str(p) not in self.signs:
            self.certify(p, certificate * SignCertificate.of_number(1 / content))
        return p

    def certify(self, p: Polynomial, certificate: SignCertificate, equations: Iterable[Fact] = ()) -> Fact:
        """Record the sign of a primitive polynomial, which is identically the certificate's formula."""
        statement = at_most(0, self.generators.expanded(p), certificate.strict)
        self.signs[str(p)] = self.record(statement, certificate.tactic(list(equations)))
        return self.signs[str(p)]

    def show(self, claim: Term) -> Fact | None:
        """Prove a claim that is built from inequalities."""
        if claim in self.shown:
            return self.shown[claim]
        if claim.head in INEQUALITIES:
            return by_cases(self, claim, lambda case: case._inequality(claim))
        if claim.head in ("forall", IMPLIES):
            return self.generalise(claim, lambda inner, conclusion, _: inner.show(conclusion))
        if claim.head == AND:
            first = self.show(claim.arguments[0])
            second = first and self.show(claim.arguments[1])
            return second and self.record(claim, f"exact (conj {first} {second})")
        left, right = claim.arguments
        options = {"or_introl": left, "or_intror": right}
        if claim.head != OR:
            options = {
                "nonzero_above": at_most(right, left, True),
                "nonzero_below": at_most(left, right, True),
            }
        for lemma, option in options.items():
            if fact := self.show(option):
                return self.record(claim, f"exact ({lemma} {fact})")
        return None

    def _inequality(self, claim: Term) -> Fact | None:
        (low, high), strict = claim.arguments, claim.head == "<"
        gap = self.normal(high - low)
        if not (certificate := signs.of_ratio(self, gap.ratio, strict)):
            return None
        certificate = certificate if strict else SignCertificate(certificate.weak, False)
        sign = self.record(at_most(0, gap.term, strict), certificate.tactic([], gap.denominators))
        return self.record(claim, f"exact ({'lt' if strict else 'le'}_by_gap {gap.proof} {sign})")

    def generalise(
        self, claim: Term, work: Callable[["Context", Term, list[Fact]], Fact | None]
    ) -> Fact | None:
        """Prove a claim that has variables and hypotheses. `work` gets its conclusion and the hypotheses."""
        inner, conclusion = self.child(), claim
        introduced: list[Term | Fact] = []
        while conclusion.head in ("forall", IMPLIES):
            *before, rest = conclusion.arguments
            introduced += before if conclusion.head == "forall" else [inner.assume(*before)]
            conclusion = rest
        fact = work(inner, conclusion, [item for item in introduced if isinstance(item, Fact)])
        return fact and self.record(claim, "idtac", [Branch(inner, introduced, fact)])

    def apply(
        self, name: str, values: Sequence[Term], given: Fact | None = None, inferred: Mapping[Term, Term] = {}
    ) -> Fact | None:
        """A lemma of the library at these values of its variables.

        Args:
            given: The proof of its one hypothesis that is not about real numbers. The others are proved here.
            inferred: The values of the variables that Coq infers from that proof.
        """
        lemma = self.library.lemma(name)
        setting = dict(zip(lemma.variables, values, strict=True)) | dict(inferred)
        proofs = []
        for hypothesis in lemma.hypotheses:
            is_given = given and given.statement.head == hypothesis.head
            if not (proof := given if is_given else self.show(hypothesis.substitute(setting))):
                return None
            proofs.append(proof)
        call = " ".join([name, *(value.at_level(0) for value in values), *map(str, proofs)])
        return self.record(lemma.conclusion.substitute(setting), f"exact ({call})")
