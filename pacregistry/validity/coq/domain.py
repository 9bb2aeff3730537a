"""The variables of an exported proof: their terms, their sample points, and the range of the divergence."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

import sympy

from pacregistry.assumptions.divergence_range import end_limits
from pacregistry.assumptions.domain import domain_of, primed
from pacregistry.bounds.constants import exact
from pacregistry.inequalities.rewriting import as_affine, exact_subs
from pacregistry.inequalities.tactics import Method
from pacregistry.inequalities.tactics.polynomials import TooHard
from pacregistry.step_budget import OutOfSteps, limited
from pacregistry.symbols import t
from pacregistry.validity.coq.formulas import CannotExport
from pacregistry.validity.coq.reals.context import Context
from pacregistry.validity.coq.reals.samples import Range, Samples
from pacregistry.validity.coq.script import Fact
from pacregistry.validity.coq.statement import Statement
from pacregistry.validity.coq.terms import DELTA, POSTERIOR, SAMPLE, ZERO, D, N, T, Term, X, number
from pacregistry.validity.rules.divergence import slope_at_one

STEPS = 15_000
"""The most that one inequality may take. It is a few seconds, and ten times what the catalogue needs."""

EMPIRICAL_RISK, TRUE_RISK = Term("empirical_risk", POSTERIOR, SAMPLE), Term("true_risk", POSTERIOR)


def within_budget(work: Callable[[], Fact | None], steps: int = STEPS) -> Fact | None:
    with suppress(OutOfSteps, TooHard, RecursionError):
        return limited(work, steps)
    return None


def required(work: Callable[[], Fact | None], step: str) -> Fact:
    """The proof that `work` finds. `step` is a clause that names it for the error."""
    if fact := within_budget(work):
        return fact
    raise CannotExport(f"no Coq proof was found for the step {step}")


@dataclass(frozen=True)
class ProofDomain:
    """`statement` has variables of its own for the parameters, so that none hides a name of the library."""

    statement: Statement

    @cached_property
    def generator(self) -> Term:
        """D, as a function."""
        return Term("fun", T, self.statement.formulas[0])

    @cached_property
    def b(self) -> Term:
        """b, for one posterior on one sample."""
        return self.statement.formulas[1].substitute({X: EMPIRICAL_RISK})

    def term(self, formula: sympy.Expr) -> Term:
        """A formula of the Python proof, which may hold primed symbols. One that holds t is a function."""
        positions = {}
        for symbol, value in domain_of(self.statement.bound.family).reparametrised.items():
            if line := as_affine(value, primed(symbol)):
                positions[primed(symbol)] = (symbol - line[1]) / line[0]
        term = self.statement.term(exact_subs(formula, positions)).substitute({X: EMPIRICAL_RISK})
        return Term("fun", T, term) if formula.has(t) else term

    def samples(self) -> Samples:
        statement, domain = self.statement, domain_of(self.statement.bound)
        ranges = {
            N: Range(number(statement.bound.min_n), statement.max_n),
            DELTA: Range(ZERO, statement.max_delta, True, statement.bound.max_delta == 1),
        }
        for parameter in statement.bound.family.parameters:
            (low, high), variable = statement.ends(parameter), statement.names[parameter.name]
            ranges[variable] = Range(low, high, not parameter.includes_low, not parameter.includes_high)
        for name, value in statement.bound.settings.items():
            ranges[statement.names[name]] = Range(statement.term(exact(value)), statement.term(exact(value)))
        largest = None if domain.d_max.is_infinite else statement.term(domain.d_max)
        ranges |= {T: Range(ZERO, None, low_open=True), D: Range(statement.term(domain.d_min), largest)}
        ranges |= dict.fromkeys([X, EMPIRICAL_RISK], Range(ZERO, statement.max_loss))
        return Samples.over(ranges, {function.name: function.at for function in statement.functions})

    def adopt_range_of_divergence(self, context: Context, is_attained: Fact) -> None:
        """t has prior mean 1, so d lies between the values at t = 1 of a line below D and of one above it."""
        generator, domain = self.statement.bound.D, domain_of(self.statement.bound)
        lines = {"divergence_above_line": (slope_at_one(generator), domain.d_min)}
        if not domain.d_max.is_infinite:
            _, slope = end_limits(generator, domain.prover(Method.ALGEBRA))
            lines["divergence_below_line"] = (slope, domain.d_max)
        for lemma, line in lines.items():
            values, inferred = list(map(self.term, line)), {Term("D"): self.generator}
            if fact := within_budget(partial(context.apply, lemma, values, is_attained, inferred)):
                context.adopt(fact)
