"""Deciding the sign of an algebraic formula on a box, by cylindrical algebraic decomposition.

Projection (leading coefficients, discriminants and resultants) cuts the box into open cells on each of
which the sign cannot change. One exact point in each cell then decides it, apart from the cells' boundaries,
which callers cover by continuity.
"""

import itertools
import math
from collections.abc import Iterator
from fractions import Fraction

import sympy
from flint import fmpq_mpoly

from pacregistry.arithmetic import balls
from pacregistry.arithmetic.intervals import Interval
from pacregistry.evaluation.backends.balls import enclose
from pacregistry.evaluation.backends.intervals import Box
from pacregistry.inequalities.tactics.polynomials import (
    Ring,
    TooHard,
    factors,
    rational,
    real_roots,
    resultant,
)
from pacregistry.step_budget import spend

# The number of cells is doubly exponential in the variables. Past these sizes no answer comes in seconds.
MAX_VARIABLES = 4
MAX_POLYNOMIALS = 60


def non_negative_by_coefficients(expression: sympy.Expr, box: Box) -> bool:
    """The quick test: every factor of odd multiplicity has coefficients of one sign."""
    if expression.has(sympy.Piecewise):
        return False
    ring = Ring(expression, list(sympy.ordered(expression.free_symbols)))
    sign = 1
    for side in ring.fraction(expression):
        if side == 0:
            return True
        constant, parts = side.factor()
        sign *= 1 if constant > 0 else -1
        sign *= math.prod(ring.coefficient_sign(part, box) for part, times in parts if times % 2)
    return sign > 0


def non_negative_by_cells(expression: sympy.Expr, box: Box) -> bool:
    """The full test: the formula is non-negative at a point of every open cell."""
    symbols = list(sympy.ordered(expression.free_symbols))
    if len(symbols) > MAX_VARIABLES:
        return False
    ring = Ring(expression, symbols)
    remaining = ring.boundaries()
    levels: list[tuple[int, list[fmpq_mpoly]]] = []
    indices = set(range(len(symbols)))
    while indices:
        # A polynomial with no zero inside the box cuts nothing.
        remaining = [p for p in {str(p): p for p in remaining}.values() if not ring.has_no_zero(p, box)]
        if len(remaining) > MAX_POLYNOMIALS:
            raise TooHard
        index = min(indices, key=lambda i: sum(p.degrees()[i] ** 2 for p in remaining))
        indices.remove(index)
        cutting = [p for p in remaining if p.degrees()[index] > 0]
        levels.append((index, cutting))
        remaining = [p for p in remaining if p.degrees()[index] <= 0]
        if indices:
            remaining += _project(cutting, index, box[symbols[index]])
    for point in _points(levels[::-1], [box[symbol] for symbol in symbols], {}):
        spend(2)
        try:
            # Only the sign is wanted, so a few bits will do.
            value = enclose(expression, {symbols[i].name: v for i, v in point.items()}, 4)
        except balls.NotReal:
            return False
        if not value >= 0:
            return False
    return True


def _project(polynomials: list[fmpq_mpoly], index: int, side: Interval) -> list[fmpq_mpoly]:
    projections = [resultant(a, b, index) for a, b in itertools.combinations(polynomials, 2)]
    for p in polynomials:
        # This resultant is the leading coefficient times the discriminant.
        projections.append(resultant(p, p.derivative(index), index))
        projections += [p.subs({index: rational(end)}) for end, _ in side.ends if isinstance(end, Fraction)]
    return [factor for p in projections if p != 0 for factor in factors(p)]


def _points(
    levels: list[tuple[int, list[fmpq_mpoly]]], sides: list[Interval], chosen: dict[int, Fraction]
) -> Iterator[dict[int, Fraction]]:
    if not levels:
        yield chosen
        return
    index, polynomials = levels[0]
    low, high = sides[index].low, sides[index].high
    roots = real_roots(polynomials, index, chosen)
    if any(a < b and a <= end <= b for a, b in roots for end in (low, high)):
        raise TooHard
    cuts = [(low, low), *(root for root in roots if low < root[0] < high), (high, high)]
    for (_, left), (right, _) in itertools.pairwise(cuts):
        yield from _points(levels[1:], sides, chosen | {index: simple_between(left, right)})


def simple_between(left: Fraction | float, right: Fraction | float) -> Fraction:
    """A fraction with a small denominator strictly between two ends, which may be infinite."""
    if left == right:
        return Fraction(left)
    if isinstance(left, float):
        return Fraction(0 if right > 0 else math.floor(right) - 1)
    if isinstance(right, float):
        return Fraction(math.floor(left) + 1)
    scale = 1
    while not (value := Fraction(math.floor(left * scale) + 1, scale)) < right:
        scale *= 10
    return value
