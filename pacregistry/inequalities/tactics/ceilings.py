"""Using a premise's facts about its own functions, such as a limit on the moment that it pays for.

A premise may state that f(n) <= u(n) for every whole n >= 1. A formula that does not increase with f(n) is
then at least the same formula with u(n) in its place. The function is recognised by its identity, and never
by its name.
"""

from collections.abc import Iterator

import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.atoms.trusted import TrustedCall
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.rewriting import parts, put
from pacregistry.inequalities.steps import Steps, at_most, say
from pacregistry.symbols import n

_FACT = "The premise states that {} for every {}."


def _ceilings(region: Region, node: sympy.Expr) -> Iterator[tuple[sympy.Expr, sympy.Expr, Steps]]:
    for call in parts(node, TrustedCall):
        size = call.args[1]
        for known, ceiling in region.ceilings:
            if call.args[0] == known.args[0] and (size == n or (size.is_Integer and size >= 1)):
                yield call, put(ceiling, {n: size}), say(_FACT, at_most(known, ceiling), n)


def applies(region: Region, node: sympy.Expr) -> bool:
    return any(_ceilings(region, node))


def lowered(region: Region, node: sympy.Expr) -> Iterator[tuple[sympy.Expr, Steps]]:
    """Formulas that are nowhere above the node, each with the fact that shows it."""
    for call, ceiling, fact in _ceilings(region, node):
        span = region.span(call)
        if region.grows(-node, call, Interval(span.low, low_open=span.low_open)):
            yield put(node, {call: ceiling}), fact


def facts_in(shown: Steps) -> Steps:
    """Those steps of a proof that cite such a fact."""
    return Steps(tuple(step for step in shown.steps if step.text == _FACT))
