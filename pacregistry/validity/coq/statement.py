"""The theorem that an export proves: that the bound is valid, and that every term in it is defined."""

import math
import re
import textwrap
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import sympy

from pacregistry.atoms.trusted import TrustedFunction
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.constants import exact
from pacregistry.bounds.parameter import Parameter
from pacregistry.validity.coq.formulas import Translator, side_conditions
from pacregistry.validity.coq.library import names_in, shipped_library
from pacregistry.validity.coq.terms import (
    AND,
    DELTA,
    INFIX,
    PROBLEM,
    SAMPLE,
    D,
    N,
    T,
    Term,
    X,
    at_most,
    conjunction,
    for_all,
    hypotheses_of,
    typed,
)

LINE_LENGTH = 110
_KEYWORDS = names_in(
    "as at by cofix else end exists exists2 fix for forall fun if in let match mod return then using where "
    "with IF Prop SProp Set Type Axiom CoFixpoint Definition Fixpoint Hypothesis Parameter Theorem Variable"
)
# What a statement may name, beside the library's definitions. `neg` is how a Term spells unary minus.
_IN_STATEMENTS = names_in(
    "R nat INR list PI ln exp sqrt sinh cosh tanh Rabs Rmin Rmax Rlt_dec Rle_dec D b P sample example neg"
)


def users_names(bound: Bound) -> dict[str, Term]:
    """Each parameter under its own name, unless Coq would refuse that or take it for something else."""
    names, taken = {}, _KEYWORDS | _IN_STATEMENTS | shipped_library().by_name.keys()
    for index, parameter in enumerate(bound.family.parameters, 1):
        name = parameter.name
        if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
            name = f"parameter'{index}"
        names[parameter.name] = Term(f"{name}'" if name in taken else name)
    return names


@dataclass(frozen=True)
class Statement:
    """The parts of the theorem for one bound.

    Attributes:
        names: The variable for each parameter.
        functions: The trusted functions that the library defines.
        conditions: What is assumed of the loss beside its range, in variables that have the parameters'
            names.
    """

    bound: Bound
    names: Mapping[str, Term]
    functions: Collection[TrustedFunction]
    conditions: Collection[Term] = ()

    @cached_property
    def translator(self) -> Translator:
        return Translator({**{v.head: v for v in (N, DELTA, T, X, D)}, **self.names}, self.functions)

    def term(self, formula: sympy.Basic) -> Term:
        return self.translator.from_sympy(formula)

    @cached_property
    def formulas(self) -> list[Term]:
        """D and b: as they were typed, or else as the sympy expressions that were declared."""
        declared = zip(self.bound._typed, (self.bound.family.D, self.bound.family.b), strict=True)
        return [self.translator.from_text(text) if text else self.term(formula) for text, formula in declared]

    @cached_property
    def max_loss(self) -> Term | None:
        return self.term(exact(self.bound.max_loss)) if math.isfinite(self.bound.max_loss) else None

    @cached_property
    def max_n(self) -> Term | None:
        return self.term(exact(self.bound.max_n)) if math.isfinite(self.bound.max_n) else None

    @cached_property
    def max_delta(self) -> Term:
        return self.term(exact(self.bound.max_delta))

    @property
    def _sizes(self) -> Term:
        return conjunction([at_most(self.bound.min_n, N), *([at_most(N, self.max_n)] if self.max_n else [])])

    @property
    def assumptions(self) -> list[Term]:
        """Predicates of a learning problem."""
        renamed = {Term(name): variable for name, variable in self.names.items()}
        in_range = [Term("loss_at_most", self.max_loss)] if self.max_loss else []
        return in_range + [condition.substitute(renamed) for condition in self.conditions]

    def ends(self, parameter: Parameter) -> list[Term | None]:
        return [None if end.is_infinite else self.term(end) for end in (parameter.low, parameter.high)]

    def _range(self, parameter: Parameter) -> list[Term]:
        variable, (low, high) = self.names[parameter.name], self.ends(parameter)
        sides = [at_most(low, variable, not parameter.includes_low)] if low else []
        sides += [at_most(variable, high, not parameter.includes_high)] if high else []
        value = self.bound.settings.get(parameter.name)
        is_set = [] if value is None else [Term("=", variable, self.term(exact(value)))]
        return (
            is_set
            + [Term("is_whole", variable)] * parameter.integer
            + ([conjunction(sides)] if sides else [])
        )

    def before_sample(self, claim: Term) -> Term:
        """The claim for every n and delta in its limits, and all values of the parameters but the uniform."""
        chosen = [p for p in self.bound.family.parameters if p not in self.bound.open_of_kind("uniform")]
        largest_delta = at_most(DELTA, self.max_delta, strict=self.bound.max_delta == 1)
        ranges = [self._sizes, conjunction([at_most(0, DELTA, True), largest_delta])]
        ranges += [hypothesis for parameter in chosen for hypothesis in self._range(parameter)]
        return for_all([N, DELTA, *(self.names[p.name] for p in chosen)], ranges, claim)

    def after_sample(self, claim: Term) -> Term:
        """The claim for every value of the uniform parameters."""
        uniform = self.bound.open_of_kind("uniform")
        ranges = [hypothesis for parameter in uniform for hypothesis in self._range(parameter)]
        return for_all([self.names[parameter.name] for parameter in uniform], ranges, claim)

    def definedness(self, generator: Term) -> dict[str, Term]:
        """The side conditions of the ranges, of D and of b, by name. `generator` is D as a function."""
        parameters = self.bound.family.parameters
        in_ranges = [u for p in parameters for end in self.ends(p) if end for u in side_conditions(end)]
        in_D, in_b = map(side_conditions, self.formulas)
        risks = conjunction([at_most(0, X), *([at_most(X, self.max_loss)] if self.max_loss else [])])
        claims = {}
        if in_ranges:
            claims["ranges_are_defined"] = for_all([N], [self._sizes], conjunction(in_ranges))
        if in_D:
            on_densities = for_all([T], [at_most(0, T, strict=True)], conjunction(in_D))
            claims["D_is_defined"] = self.before_sample(self.after_sample(on_densities))
        if in_b:
            on_posteriors = for_all([X, D], [risks, Term("is_attained", generator, D)], conjunction(in_b))
            claims["b_is_defined"] = self.before_sample(self.after_sample(on_posteriors))
        return claims

    def in_coq(self) -> str:
        """The definitions of D, of b, of each claim about them, and of `claim`, which is the theorem."""
        texts, calls = [], []
        for name, formula, own in zip("Db", self.formulas, ([T], [X, D]), strict=True):
            constants = [v for v in (N, DELTA, *self.names.values()) if v in formula.parts()]
            texts.append(_definition(f"{name} {typed([*constants, *own])} : R", formula))
            calls.append(Term(name, *constants))
        event = Term("holds", *calls)
        if self.bound.open_of_kind("uniform"):
            event = Term("fun", PROBLEM, SAMPLE, self.after_sample(event(PROBLEM, SAMPLE)))
        assumption, *more = self.assumptions
        if more:
            assumption = Term(
                "fun", PROBLEM, conjunction(predicate(PROBLEM) for predicate in self.assumptions)
            )
        claims = {"b_is_valid": self.before_sample(Term("valid", assumption, N, DELTA, event))}
        claims |= self.definedness(calls[0])
        claims["claim"] = conjunction(map(Term, claims))
        return "\n\n".join(
            [*texts, *(_definition(f"{name} : Prop", claim) for name, claim in claims.items())]
        )


def _definition(heading: str, body: Term) -> str:
    wrapper = textwrap.TextWrapper(LINE_LENGTH, "  ", "    ", break_long_words=False, break_on_hyphens=False)
    return "\n".join([f"Definition {heading} :=", *map(wrapper.fill, _lines(body))]) + "."


def _lines(term: Term) -> list[str]:
    """A line for each group of variables with their hypotheses, and for each part of a long conclusion."""
    if term.head == "forall":
        hypotheses, conclusion = hypotheses_of(term.arguments[-1])
        opening = [
            f"forall {typed(term.arguments[:-1])},",
            *(f"{hypothesis} ->" for hypothesis in hypotheses),
        ]
        return [" ".join(opening), *_lines(conclusion)]
    if len(term.text) > LINE_LENGTH - 3 and term.level == INFIX[AND]:
        first, rest = term.arguments
        return [
            f"{first.at_level(INFIX[AND] - 1)} {AND}",
            *(_lines(rest) if rest.head == AND else [rest.at_level(INFIX[AND])]),
        ]
    return term.text.replace(" => ", " =>\n").splitlines()
