"""The inequality b >= min(cap, target), by whichever rule fits the form of the target.

A Min, Max or Piecewise equals one of its options at each point. So b is above the target if it is with each
option in turn, and no delta is split, since the target is the same. For a Max that b grows with, one option
is enough. The target may also be raised first, by a premise's ceiling on its moment.
"""

from collections.abc import Iterator

import sympy

from pacregistry.atoms.klinv import klinv
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.rewriting import parts
from pacregistry.inequalities.steps import Steps, at_least, every, first, say
from pacregistry.inequalities.tactics import ceilings
from pacregistry.inequalities.tactics.comparison import CHOICES, grows_with, no_less, remainder, variants
from pacregistry.symbols import d, x
from pacregistry.validity.rules import catoni, kl_slope


def above(region: Region, b: sympy.Expr, target: sympy.Expr, cap: sympy.Expr) -> Steps | None:
    """Both formulas must be tidy, and real on the region."""
    return first(_attempts(region, b, target, cap)) if region.plausible(b, target, cap) else None


def choices(b: sympy.Expr) -> list[sympy.Expr]:
    """The Min, Max and Piecewise that the risk or the divergence goes through, outermost first."""
    return [choice for choice in parts(b, *CHOICES) if choice.has(x, d)]


def _attempts(region: Region, b: sympy.Expr, target: sympy.Expr, cap: sympy.Expr) -> Iterator[Steps | None]:
    if b == target:
        yield say("That is the bound.")
    if cap.is_finite and region.plausible(b, cap):
        yield every([no_less(region, b, cap), say("{}, and no risk is above {}.", at_least(b, cap), cap)])
    if not ceilings.applies(region, b):
        for lowered, fact in ceilings.lowered(region, -target):
            raised = region.tidy(-lowered)
            yield every([fact, say("So that is at most {}.", raised), above(region, b, raised, cap)])
    directly = say("The bound is at least that.")
    if b.has(klinv):
        yield every([directly, no_less(region, b, target)])
    for choice in choices(b)[:1]:
        yield _by_options(region, b, choice, target, cap)
    if cap <= 1 and (found := catoni.arguments(target)):
        yield catoni.above(region, b, *found)
        return
    inverse = target.func is klinv and target.args[0] == x
    if inverse:
        yield catoni.above_kl_inverse(region, b, target.args[1])
    if inverse and region.thorough:
        # A known shape that the quick methods could not match is costly to compare with.
        yield kl_slope.above_by_own_shape(region, b, target.args[1])
    for ceiling, reason in kl_slope.ceilings(region, b, target, cap):
        if b == ceiling:
            yield reason + say("With f in place of klinv, that is the bound.")
        yield every([reason, remainder(region, b, ceiling)])
    if inverse and not region.thorough:
        yield kl_slope.above_by_own_shape(region, b, target.args[1])
    if not inverse and not b.has(klinv):
        yield every([directly, no_less(region, b, target)])
    if target.func is sympy.Min:
        yield first(above(region, b, option, cap) for option in target.args)


def _by_options(
    region: Region, b: sympy.Expr, choice: sympy.Expr, target: sympy.Expr, cap: sympy.Expr
) -> Steps | None:
    options = variants(region, b, choice)
    if options is None:
        return None
    if choice.func is sympy.Max and grows_with(region, b, choice):
        one = first(
            every(
                [
                    say("The bound is at least {}, so take that for it.", option),
                    above(region, option, target, cap),
                ]
            )
            for option in options
        )
        if one:
            return one
    return every(
        every([say("Take the branch {} for the bound.", option), above(region, option, target, cap)])
        for option in options
    )
