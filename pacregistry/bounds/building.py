"""Building a formula one node at a time, so that no numerical judgement of sympy's changes its value.

sympy simplifies each node as it builds it. That is exact algebra, except where it needs the sign of an
irrational constant, as in a comparison, a maximum, a floor or the root of a square. `build` takes those
signs from `constants`.
"""

import itertools
from collections.abc import Sequence
from functools import lru_cache

import sympy

from pacregistry.atoms import ATOMS
from pacregistry.atoms.base import Atom
from pacregistry.bounds import constants
from pacregistry.bounds.constants import UndecidedConstant

_COMPARISONS = (sympy.Lt, sympy.Le, sympy.Gt, sympy.Ge)
_ROUNDINGS = (sympy.floor, sympy.ceiling)
SWITCHES = (sympy.Piecewise, sympy.Min, sympy.Max, sympy.Abs, *_ROUNDINGS)
"""The nodes whose value is picked by a comparison."""


def build(function: type, arguments: Sequence[sympy.Basic]) -> sympy.Expr:
    """`function(*arguments)`, with every comparison of constants decided in ball arithmetic.

    Raises:
        UndecidedConstant: If the node's value rests on a sign that could not be established.
    """
    if function in _COMPARISONS:
        return _comparison(function, *arguments)
    if function is sympy.Piecewise:
        return _piecewise(arguments)
    if function in (sympy.Min, sympy.Max):
        return _extremum(ATOMS[function], arguments)
    if function is sympy.Abs:
        [operand] = arguments
        sign = _sign(operand)
        return ATOMS[function].build(operand) if sign is None else sign * operand
    if function in _ROUNDINGS and arguments[0].is_number:
        return _rounded(function, arguments[0])
    # A whole power is the same whatever the sign of its base.
    if function in ATOMS and not (function is sympy.Pow and arguments[1].is_Integer):
        for argument in arguments:
            _require_right_signs(argument)
    return function(*arguments)


def _sign(node: sympy.Expr) -> int | None:
    return constants.sign(node) if node.is_number else None


def _undecided(node: sympy.Basic) -> UndecidedConstant:
    return UndecidedConstant(f"{node} could not be decided in ball arithmetic. Write its value in its place.")


def _comparison(function: type, left: sympy.Expr, right: sympy.Expr) -> sympy.Basic:
    unevaluated, gap = function(left, right, evaluate=False), left - right
    if not gap.is_number:
        return unevaluated
    if (sign := constants.sign(gap)) is None:
        raise _undecided(unevaluated)
    return function(sign, 0)


def _piecewise(pieces: Sequence[sympy.Basic]) -> sympy.Expr:
    possible = []
    for value, condition in pieces:
        if condition is not sympy.false:
            possible.append((value, condition))
        if condition is sympy.true:
            break
    if len({value for value, _ in possible}) == 1 and possible[-1][1] is sympy.true:
        return possible[0][0]
    return sympy.Piecewise(*possible, evaluate=False) if possible else sympy.nan


def _extremum(atom: Atom, operands: Sequence[sympy.Expr]) -> sympy.Expr:
    """Of two operands that differ by a constant, only one can win."""
    kept = list(dict.fromkeys(operands))
    for first, second in itertools.combinations(tuple(kept), 2):
        both_kept = first in kept and second in kept
        if both_kept and first.free_symbols == second.free_symbols:
            sign = _sign(first - second)
            if sign is not None:
                kept.remove(second if atom.build(sympy.Integer(sign), sympy.S.Zero) == sign else first)
    return atom.build(*kept)


def _rounded(function: type, constant: sympy.Expr) -> sympy.Expr:
    near = constants.nearby_integer(constant)
    side = None if near is None else constants.sign(constant - near)
    if side is None:
        raise _undecided(function(constant, evaluate=False))
    return function(near + sympy.Rational(side, 2))


@lru_cache(maxsize=8192)
def _require_right_signs(node: sympy.Basic) -> None:
    """sympy rewrites a power or a logarithm by the signs that it believes the constants in it to have."""
    for part in node.args:
        _require_right_signs(part)
    if not (node.args and isinstance(node, sympy.Expr) and node.is_number):
        return
    beliefs = {1: node.is_positive, 0: node.is_zero, -1: node.is_negative}
    sign = constants.sign(node)
    if sign is not None and any(belief == (value != sign) for value, belief in beliefs.items()):
        raise UndecidedConstant(
            f"sympy misjudges the sign of {node}, whose terms nearly cancel. Write its value, "
            f"{constants.to_float(node)!r}, in its place."
        )
