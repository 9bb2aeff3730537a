"""Recognising a bound that one of the two general theorems gives, and proving the theorem's hypotheses.

A bound is recognised from its formulas alone, by building the theorem's bound again and comparing the two.
"""

from dataclasses import dataclass

import sympy

from pacregistry.assumptions.check import check
from pacregistry.atoms import atom_of
from pacregistry.bounds.bound import Bound
from pacregistry.constructions.comparator import Comparator, p
from pacregistry.constructions.comparator_atoms import MAX_N, ComparatorInverse
from pacregistry.constructions.from_comparator import formula_of
from pacregistry.constructions.from_divergence import theorem_for
from pacregistry.constructions.generator_atoms import c, lam
from pacregistry.errors import PacRegistryError
from pacregistry.inequalities.claims import Relation
from pacregistry.inequalities.steps import Step, Steps, Unproved
from pacregistry.statuses import Status
from pacregistry.symbols import d, delta, n, t, x

COMPARATOR, FENCHEL = "the comparator theorem", "Fenchel's inequality"
"""What such proofs rest on, in place of a premise."""


@dataclass(frozen=True)
class GeneralProof:
    """A proof by one of the theorems, or else the hypothesis that could not be proved."""

    theorem: str
    steps: Steps = ()
    missing: Step | None = None


def by_general_theorem(bound: Bound) -> GeneralProof | None:
    """None unless the bound, with no parameter set, is what a theorem gives for its comparator or its D."""
    if bound.max_loss > 1:
        return None
    if isinstance(atom := atom_of(bound.b), ComparatorInverse):
        comparator = atom.comparator
        is_covered = comparator.min_n <= bound.min_n and bound.max_n <= MAX_N
        is_same = (bound.D, bound.b) == (t * sympy.log(t), formula_of(comparator))
        if is_covered and is_same and set(comparator.parameters) <= set(bound.parameters):
            return _from_comparator(comparator)
    elif [parameter.symbol for parameter in bound.parameters] == [lam, c]:
        try:
            theorem = theorem_for(bound.D)
        except PacRegistryError:
            return None
        if (bound.b, bound.parameters) == (theorem.b, theorem.parameters):
            return _from_divergence(bound)
    return None


def _from_comparator(comparator: Comparator) -> GeneralProof:
    try:
        convexity = comparator.convexity()
    except Unproved as failure:
        text = "The comparator theorem needs the claim that {} {}, which was neither proved nor refuted."
        return GeneralProof(COMPARATOR, missing=Step(text, (failure.node, failure.property)))
    Delta, complexity = sympy.Function("Delta")(x, p), formula_of(comparator).args[2]
    theorem = Step(
        "So the comparator is jointly convex, and a zero-one loss has the largest exponential moment of any "
        "loss in [0, 1] with the same mean. By the comparator theorem of Germain, Lacasse, Laviolette and "
        "Marchand (2009), with probability at least {} every posterior's true risk {} has {}. Hence it is at "
        "most b.",
        (1 - delta, p, Relation(Delta, "<=", complexity)),
    )
    return GeneralProof(COMPARATOR, (*convexity, theorem))


def _from_divergence(bound: Bound) -> GeneralProof:
    convexity = check(bound).a2_convex
    if convexity.status != Status.PROVED:
        return GeneralProof(FENCHEL, missing=Step("D = {} could not be proved convex.", (bound.D,)))
    H, u, J = sympy.symbols("H u J")
    D, slope, conjugate = map(sympy.Function, ("D", "D'", "D^*"))
    integrand = sympy.Min(1, sympy.exp(-(slope(t) + c) / lam), evaluate=False)
    steps = (
        Step(
            "For one predictor, let {} be n times the binary kl divergence from its empirical risk to its "
            "true risk where that is the larger, and 0 elsewhere. By Chernoff's bound it exceeds any {} with "
            "probability at most {}.",
            (H, u, sympy.exp(-u)),
        ),
        Step(
            "Let {} be the convex conjugate of {} on t > 0. Then {} is non-negative, and its mean is at "
            "most {}, where {}.",
            (
                *(
                    conjugate(u),
                    Relation(D(t), "=", bound.D),
                    conjugate(lam * H - c) - conjugate(-c),
                    lam * J,
                ),
                Relation(J, "=", sympy.Integral(integrand, (t, 0, sympy.oo))),
            ),
        ),
        Step(
            "Average Fenchel's inequality {} over the prior. By Markov's inequality, with probability at "
            "least {} the mean of {} under every posterior is at most {}.",
            (
                Relation(t * (lam * H - c), "<=", D(t) + conjugate(lam * H - c)),
                *(1 - delta, H, (d + c + conjugate(-c)) / lam + J / delta),
            ),
        ),
        Step(
            "That is at most {}. By Jensen's inequality, as {} is jointly convex in the two risks, the true "
            "risk is at most b.",
            (n * bound.b.args[1], H),
        ),
    )
    return GeneralProof(FENCHEL, (*convexity._steps, *steps))
