"""A rigorous lower bound on a formula over all values of its parameters, by interval branch and bound.

Interval arithmetic forgets that two occurrences of a symbol are equal. No splitting repairs that at an
infinite end or a pole, as in alpha/(alpha - 1) or Gamma(s + 1)^(1/s). So the formula is first rewritten, with
partial fractions and Stirling's lower bound.
"""

import itertools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from fractions import Fraction

import sympy

from pacregistry.arithmetic.intervals import End, Interval, round_outward
from pacregistry.evaluation.backends.balls import enclose
from pacregistry.evaluation.backends.intervals import Box, enclosure
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.rewriting import exact_subs, subexpressions, with_arguments
from pacregistry.optimize.branch_and_bound import branch_and_bound
from pacregistry.step_budget import spend

# A gap that is not proved positive by then is given up, and the caller tries its next candidate.
_MAX_SPLITS = 300
# Once the gap is proved positive, further splits only sharpen the number that is printed.
_SPARE_SPLITS = 20
# The cost of one interval evaluation, in the units of `step_budget`.
_STEPS_PER_CELL = 4
_STIRLING_RATIO = sympy.Symbol("stirling?")
_FROM_ONE = Interval.between(1, sympy.oo)


def _in_partial_fractions(node: sympy.Expr) -> sympy.Expr:
    is_univariate = len(node.free_symbols) == 1
    if is_univariate and isinstance(node, sympy.Add | sympy.Mul) and node.is_rational_function():
        [symbol] = node.free_symbols
        powers = subexpressions(node, sympy.Pow)
        if node.count(symbol) > 1 and not any(abs(power.exp) > 1 for power in powers):
            return sympy.apart(node, symbol)
    return with_arguments(node, [_in_partial_fractions(part) for part in node.args])


def _lower_bound_function(formula: sympy.Expr, box: Box) -> Callable[[Box], End]:
    """A lower bound on the formula's real values, as a function of a cell that narrows part of `box`."""
    box = {**box, _STIRLING_RATIO: _FROM_ONE}
    region, forms = Region(box), [formula]
    for call in subexpressions(formula, sympy.gamma)[:1]:
        s = _in_partial_fractions(call.args[0] - 1)
        if region.range(s).positive:
            # For s > 0, Gamma(s + 1) is (s/e)^s times a number that is at least 1.
            stirling = _STIRLING_RATIO * s**s * sympy.exp(-s)
            forms.append(region.normal_form(exact_subs(formula, {call: stirling})))
    forms = [_in_partial_fractions(form) for form in forms]
    return lambda cell: max(enclosure(form, {**box, **cell}).low for form in forms)


def _halves(side: Interval, is_whole: bool) -> list[Interval]:
    """Two intervals that cover the side, or its whole numbers. One whole number is left as it is."""
    low, high = side.low, side.high
    if isinstance(low, float) or isinstance(high, float):
        known = [end for end in (low, high) if isinstance(end, Fraction)]
        middle = (
            known[0] + (1 if high == math.inf else -1) * (3 * abs(known[0]) + 1) if known else Fraction(0)
        )
    else:
        middle = (low + high) / 2
    if is_whole:
        cut = Fraction(math.floor(middle))
        return [Interval.between(low, cut), Interval.between(cut + 1, high)] if low < high else [side]
    return [Interval(low, middle, side.low_open, False), Interval(middle, high, False, side.high_open)]


def lower_bound_on_gap(
    formula: sympy.Expr,
    box: Box,
    whole: Collection[sympy.Symbol],
    points: Sequence[Mapping[str, sympy.Expr]],
    levels: Sequence[float],
) -> float:
    """A lower bound on max_i (formula at points[i] - levels[i]), for all parameter values in `box`.

    If it is positive, then at every value of the parameters the formula exceeds the level at some point. The
    symbols in `whole` take whole values only, and their ranges have whole ends.
    """
    boxes = ({sympy.Symbol(name): Interval.between(v, v) for name, v in p.items()} for p in points)
    lower_bounds = [_lower_bound_function(formula, {**point, **box}) for point in boxes if box]

    def gap(cell: Box) -> float:
        spend(_STEPS_PER_CELL * len(points))
        if cell:
            lows = [lower_bound(cell) for lower_bound in lower_bounds]
        else:
            lows = [round_outward(enclose(formula, point), -1) for point in points]
        gaps = (
            low - Fraction(level) if isinstance(low, Fraction) else low
            for low, level in zip(lows, levels, strict=True)
        )
        return math.nextafter(float(min(max(gaps), 1e300)), -math.inf)

    def midpoint(cell: Box) -> Box:
        middles = {symbol: _halves(side, symbol in whole)[0].high for symbol, side in cell.items()}
        return {symbol: Interval.between(middle, middle) for symbol, middle in middles.items()}

    def split(cell: Box) -> list[Box]:
        corners = itertools.product(*(_halves(side, symbol in whole) for symbol, side in cell.items()))
        return [dict(zip(cell, sides, strict=True)) for sides in corners if sides]

    spare = itertools.count()

    def is_done(low: float, high: float) -> bool:
        return high <= 0 or low > 0.99 * high or (low > 0 and next(spare) > _SPARE_SPLITS)

    return branch_and_bound(
        [box], lambda cell: (gap(cell), gap(midpoint(cell))), split, is_done, _MAX_SPLITS
    ).low
