"""A minimum: a choice among valid bounds that is made on the data must pay for each of them.

At each point, a formula with a Min or a Piecewise equals one of its branches. Let each branch be above an
instance of a premise that is applied at a share of delta. Instances with the same premise, setting and share
are one event. By the union bound all the distinct events hold together, except with probability delta times
the sum of their shares. So the formula is valid if that sum is at most 1. Each share must be positive, and
must be known before the data: it may depend on n, delta and the fixed and given parameters alone.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import TypeAlias

import sympy

from pacregistry.inequalities.nonnegative import is_real, non_negative, positive
from pacregistry.inequalities.rewriting import parts
from pacregistry.inequalities.steps import Steps, say
from pacregistry.inequalities.tactics.comparison import variants
from pacregistry.step_budget import spend
from pacregistry.symbols import delta
from pacregistry.validity.claim import Claim
from pacregistry.validity.rules.domination import Instance
from pacregistry.validity.rules.parameter_guesses import MOST_BRANCHES

Cover: TypeAlias = tuple[Instance, Steps]
"""An instance, and the proof that a branch is above it."""

# More ways to cover one branch than this seldom help, and each costs a proof.
_MOST_COVERS = 3


def branches(claim: Claim) -> list[sympy.Expr]:
    """Real formulas, one of which b equals at each point. There is only b itself if it has too many."""
    found, pending = [], [claim.b]
    while pending:
        node = pending.pop(0)
        choices = (
            choice for choice in parts(node, sympy.Min, sympy.Piecewise) if not claim.before_data(choice)
        )
        if options := next(filter(None, (variants(claim.region, node, choice) for choice in choices)), None):
            pending[:0] = options
        else:
            found.append(node)
        if len(found) + len(pending) > MOST_BRANCHES:
            return [claim.b]
    return list(dict.fromkeys(found))


def _shares(claim: Claim, count: int) -> list[sympy.Expr]:
    """Shares that the formula suggests, smallest first: equal ones, and w for each 1/(w delta)."""
    guesses = [sympy.Rational(1, k) for k in range(2, count + 1)]
    for product in parts(claim.written, sympy.Mul):
        if product.has(delta) and not (factor := product * delta).has(delta):
            number = factor.as_coeff_Mul()[0]
            guesses += [1 / number, 2 / number, 1 / factor]
            guesses += [ceiling / factor for _, ceiling in claim.region.ceilings if not ceiling.is_Add]
    guesses += [1 / part.args[0] for part in parts(claim.written, sympy.log) if part.args[0].is_Rational]
    region = claim.region
    allowed = [
        share
        for share in dict.fromkeys([*guesses, *(1 - share for share in guesses)])
        if share != 1 and claim.before_data(share) and is_real(region, share)
        if region.span(share).positive and region.plausible(sympy.S.One, share)
        if positive(region, share) and non_negative(region, 1 - share)
    ]
    return sorted(allowed, key=lambda share: float(region.values(share).max()))


def by_union(
    claim: Claim, covers: Callable[[Claim, sympy.Expr], Iterator[Cover]]
) -> tuple[list[Instance], Steps] | None:
    """`covers(claim, share)` gives the instances at that share which a claim's formula is above."""
    formulas = [
        b for b in branches(claim) if not (claim.cap.is_finite and claim.region.span(b).low >= claim.cap)
    ]
    if len(formulas) < 2:
        return None
    shares = _shares(claim, len(formulas))
    ways: list[list[Cover]] = []
    for b in formulas:
        found = (cover for share in shares for cover in covers(claim.of(b), share))
        ways.append(list(itertools.islice(found, _MOST_COVERS if len(formulas) > 2 else 1)))
        if not ways[-1]:
            return None
    for chosen in itertools.product(*ways):
        spend()
        total = sympy.Add(*{instance.event: instance.share for instance, _ in chosen}.values())
        if non_negative(claim.region, 1 - total):
            shown = say(
                "At each point the bound equals one of these branches, or is at least the largest loss."
            )
            for b, (_, proof) in zip(formulas, chosen, strict=True):
                shown += say("Take the branch {} for the bound.", b) + proof
            shown += say(
                "By the union bound, these fail together with probability at most {}.", total * delta
            )
            return [instance for instance, _ in chosen], shown
    return None
