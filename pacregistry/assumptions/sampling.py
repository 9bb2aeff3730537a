"""Exact points at which to test an assumption: typical, extreme, and near the zeros of its parts."""

import contextlib
import itertools
import random
from collections.abc import Iterator, Sequence
from fractions import Fraction

import sympy

from pacregistry.arithmetic import balls
from pacregistry.arithmetic.intervals import Interval, round_outward
from pacregistry.atoms import atom_nodes
from pacregistry.evaluation.backends.balls import enclose
from pacregistry.evaluation.backends.intervals import Box
from pacregistry.evaluation.derivatives import as_piecewise
from pacregistry.inequalities.pieces import zeros
from pacregistry.inequalities.tactics.cylindrical_decomposition import simple_between
from pacregistry.inequalities.tactics.polynomials import Ring, TooHard, real_roots
from pacregistry.symbols import d, delta, n

ExactPoint = dict[sympy.Symbol, Fraction]

# Points lie at these powers of ten from an end or a zero. The far ones pass the largest exact number.
POWERS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 30, 50)
FAR_POWERS = (100, 200, 400, 700, 1000, 1300)
_SETTING_POWERS = (1, 3, 6, 12, 30, 400)
# A witness is easiest to read at values like a paper's.
_USUAL = {n: Fraction(100), delta: Fraction(1, 20), d: Fraction(1)}
# These keep a formula with many parts from crowding out the other points.
_MOST_ZEROS, _NEIGHBOURS, _FIRST_FEW = 30, 15, 5
LARGEST = 10**300
"""A computed point beyond this would make every exact step on it slow."""
_TEN = Fraction(10)


def towards_ends(side: Interval, powers: Sequence[int]) -> list[Fraction]:
    """Points that close in on each end of the range, and run out along each infinite one."""
    anchors = [end for end, _ in side.ends if isinstance(end, Fraction)] or [Fraction(0)]
    offsets = [Fraction(0), *(m * _TEN**e for k in (0, *powers) for e in (k, -k) for m in (1, 3))]
    return [anchor + sign * offset for offset in offsets for anchor in anchors for sign in (1, -1)]


def near_point(point: Fraction) -> list[Fraction]:
    """Points that close in on this one from both sides."""
    scale = _TEN ** (len(str(abs(point.numerator))) - len(str(point.denominator))) if point else 1
    return [point, 2 * point, point / 2, *(point + s * scale / _TEN**k for k in POWERS for s in (1, -1))]


def zeros_of(nodes: list[sympy.Basic], symbol: sympy.Symbol) -> list[Fraction]:
    """Near where these expressions in one symbol vanish or switch branch, as far as that can be solved."""
    found = []
    for node in nodes:
        if node.free_symbols == {symbol}:
            try:
                node = as_piecewise(node)
                roots = real_roots(Ring(node, [symbol]).boundaries(), 0, {})
            except (TooHard, TypeError):
                found += _irrational_zeros(node, symbol)
                continue
            found += [simple_between(a, b) for a, b in roots]
    return list(dict.fromkeys(found))[:_MOST_ZEROS]


def _irrational_zeros(node: sympy.Basic, symbol: sympy.Symbol) -> list[Fraction]:
    found = []
    node = node.lhs - node.rhs if node.is_Relational else node
    for zero in zeros(node, symbol) if not node.has(sympy.Piecewise) else []:
        with contextlib.suppress(balls.NotReal):
            if abs(value := enclose(zero, {})) < LARGEST:
                found.append(round(Fraction(round_outward(value.mid(), 1)), 20))
    return found


def critical_parts(expression: sympy.Expr) -> list[sympy.Basic]:
    """The parts at whose zeros a formula may change its behaviour."""
    found = list(sympy.ordered(expression.atoms(sympy.Add, sympy.Rel)))
    for atom, node in atom_nodes(expression):
        if atom.regularity == "kinked":
            found += [node, *(a - b for a, b in itertools.combinations(node.args, 2))]
        elif atom.regularity == "discontinuous":
            # The first steps of a staircase.
            found += [operand - level for operand in atom.operands(node) for level in range(3)]
    return found


def in_range(symbol: sympy.Symbol, side: Interval, values: list[Fraction]) -> list[Fraction]:
    values = [Fraction(round(value)) for value in values] if symbol == n else values
    return [value for value in dict.fromkeys(values) if side.holds(value)]


def settings(expression: sympy.Expr, box: Box, source: random.Random) -> Iterator[ExactPoint]:
    """Typical values first, so that a witness is easy to read; then single extremes; then at random."""
    usual, extreme, special = {}, {}, {}
    for symbol, side in box.items():
        simple = [_USUAL.get(symbol, Fraction(1, 2)), simple_between(side.low, side.high)]
        usual[symbol] = (in_range(symbol, side, simple) or [Fraction(side.low)])[0]
        extreme[symbol] = in_range(symbol, side, towards_ends(side, _SETTING_POWERS))
        near = [
            p for zero in zeros_of(critical_parts(expression), symbol) for p in near_point(zero)[:_NEIGHBOURS]
        ]
        special[symbol] = in_range(symbol, side, near)
    yield usual
    columns = [
        [usual | {s: value} for value in (*special[s][:_FIRST_FEW], *extreme[s], *special[s][_FIRST_FEW:])]
        for s in box
    ]
    yield from (setting for row in itertools.zip_longest(*columns) for setting in row if setting)
    while True:
        pools = {
            s: [in_range(s, side, [side.draw(source)]), extreme[s][: _FIRST_FEW - 1], extreme[s], special[s]]
            for s, side in box.items()
        }
        yield {s: source.choice(source.choice(pools[s]) or [usual[s]]) for s in box}
