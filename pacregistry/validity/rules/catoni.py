"""Catoni's function, and what lies above it.

For C > 0, x in [0, 1] and c >= 0, let

    F(C, x, c) = (1 - exp(-C x - c)) / (1 - exp(-C)).

1. kl(x, p) is the supremum over C > 0 of -C x - log(1 - p (1 - exp(-C))) for p >= x, so klinv(x, c) is the
   infimum of F over C. Any C will do for a limit on klinv, even one that depends on x and c.
2. 1 - exp(-u) is concave, so it is under each tangent: at most 1 - s + s log s + s u, for any s > 0. At s = 1
   this gives F <= (C x + c) (1 + 1/(exp(C) - 1)), and exp(C) - 1 is above each partial sum of its series.
3. Let p = min(1, F). Then -log(1 - p (1 - exp(-C))) <= C x + c, and by Hoeffding's lemma the left side is at
   least C p - C^2/8. So min(1, F) <= x + C/8 + c/C. This one holds only with the cap at 1.
"""

from collections.abc import Iterator

import sympy

from pacregistry.arithmetic.sizes import exponential_explodes
from pacregistry.bounds.exact import rewritten
from pacregistry.inequalities.nonnegative import is_real, non_negative, positive
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.rewriting import linear, parts
from pacregistry.inequalities.steps import EVIDENT, Steps, at_least, at_most, equal, every, first, say
from pacregistry.inequalities.tactics.comparison import no_less
from pacregistry.symbols import d, delta, x

_SERIES_ORDERS = (2, 5)


def function(C: sympy.Expr, c: sympy.Expr) -> sympy.Expr:
    return (1 - sympy.exp(-C * x - c)) / (1 - sympy.exp(-C))


def _can_be_built(C: sympy.Expr, c: sympy.Expr) -> bool:
    """Whether sympy can build F(C, x, c) without working out an enormous power."""
    return not (exponential_explodes(-C * x - c) or exponential_explodes(-C))


def _exponents(node: sympy.Expr) -> list[tuple[sympy.Expr, sympy.Expr]]:
    """(C, c) for each exp(-C x - c) in the node."""
    lines = (linear(power.args[0], x) for power in parts(node, sympy.exp) if power.has(x))
    return [(-line[0], -line[1]) for line in lines if line and _can_be_built(-line[0], -line[1])]


def arguments(node: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr] | None:
    """(C, c), if the node is exactly F(C, x, c)."""
    return next(((C, c) for C, c in _exponents(node) if _same(node, function(C, c))), None)


def _same(a: sympy.Expr, b: sympy.Expr) -> bool:
    return bool(a == b or (sympy.count_ops(a) < 100 and rewritten(sympy.expand, a - b) == 0))


def slope_in(b: sympy.Expr, part: sympy.Expr) -> sympy.Expr:
    """The factor of `part` in those terms of b that are affine in it."""
    return sympy.Add(*(line[0] for term in sympy.Add.make_args(b) if (line := linear(term, part))))


def rates(b: sympy.Expr, c: sympy.Expr) -> list[sympy.Expr]:
    """Guesses at B, where b is about A x + B c."""
    holders = [*(part for part in parts(c, sympy.log) if part.has(d)), d, sympy.log(delta)]
    pairs = ((slope_in(b, part), slope_in(c, part)) for part in holders)
    found = (ours / theirs for ours, theirs in pairs if ours != 0 and theirs != 0)
    return list(dict.fromkeys(rate for rate in found if not rate.has(x, d)))


def temperatures(b: sympy.Expr, c: sympy.Expr) -> list[sympy.Expr]:
    """Guesses at a C for which b is above F(C, x, c), and for which F can be built."""
    A = slope_in(b, x)
    guesses = [C for C, _ in _exponents(b)]
    for B in rates(b, c):
        guesses += [1 / B, sympy.cancel(A / B) if (A / B).is_rational_function() else A / B]
    return list(dict.fromkeys(C for C in guesses if C != 0 and _can_be_built(C, c)))


def _ceilings(
    region: Region, b: sympy.Expr, C: sympy.Expr, c: sympy.Expr
) -> Iterator[tuple[sympy.Expr, Steps]]:
    """Formulas that are at least min(1, F), with the reason."""
    u, gain = sympy.Symbol("u"), 1 - sympy.exp(-C)
    if _exponents(b):
        yield function(C, c), EVIDENT
    hoeffding = x + C / 8 + c / C
    yield hoeffding, say("By Hoeffding's lemma, the smaller of 1 and that is at most {}.", hoeffding)
    chord = at_most(1 - sympy.exp(-u), u)
    for order in _SERIES_ORDERS:
        series = sympy.Add(*(C**k / sympy.factorial(k) for k in range(1, order + 1)))
        line = (C * x + c) * (1 + 1 / series)
        yield (
            line,
            say("Since {} and {}, that is at most {}.", chord, at_least(sympy.exp(C) - 1, series), line),
        )
    line = (C * x + c) / gain
    yield line, say("Since {}, that is at most {}.", chord, line)
    for B in rates(b, c):
        if is_real(region, B) and region.span(B).positive:
            line = B * (C * x + c) + 1 / gain - B + B * sympy.log(B * gain)
            yield line, say("{} lies under its tangents, so that is at most {}.", 1 - sympy.exp(-u), line)


def above(region: Region, b: sympy.Expr, C: sympy.Expr, c: sympy.Expr) -> Steps | None:
    """That b >= min(1, F(C, x, c))."""
    risks = region.span(x)
    if not (risks.low >= 0 and risks.high <= 1 and is_real(region, C) and is_real(region, c)):
        return None
    if not (
        region.plausible(b, function(C, c), sympy.S.One) and positive(region, C) and non_negative(region, c)
    ):
        return None
    return first(
        every([reason, say("The bound is at least that."), no_less(region, b, ceiling)])
        for ceiling, reason in _ceilings(region, b, C, c)
        if region.plausible(b, ceiling)
    )


def above_kl_inverse(region: Region, b: sympy.Expr, c: sympy.Expr) -> Steps | None:
    """That b >= klinv(x, c), which is at most min(1, F) at every C."""
    name = region.fresh("C")
    text = "The kl inverse is the infimum over {} of {}. At {} that is {}."
    return first(
        every(
            [
                say(text, sympy.Gt(name, 0), function(name, c), equal(name, C), function(C, c)),
                above(region, b, C, c),
            ]
        )
        for C in temperatures(b, c)
    )
