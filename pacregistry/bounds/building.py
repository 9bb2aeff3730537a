"""Safe replacements for sympy's constructors and substitution.

sympy simplifies each node as it builds it, which has two hazards.

- It decides the sign of an irrational constant from a few digits, in a comparison, a maximum, a floor or the
  root of a square. A wrong sign changes the formula's value, so `build` decides signs in ball arithmetic.
- It computes powers of exact numbers however large they are. `substitute` avoids those computations.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

import sympy

from pacregistry.arithmetic.sizes import is_oversized_product
from pacregistry.atoms import ATOMS
from pacregistry.atoms.base import Atom
from pacregistry.bounds import constants
from pacregistry.bounds.constants import UndecidedConstant

COMPARISONS = (sympy.Lt, sympy.Le, sympy.Gt, sympy.Ge)
_ROUNDINGS = (sympy.floor, sympy.ceiling)
SWITCHES = (sympy.Piecewise, sympy.Min, sympy.Max, sympy.Abs, *_ROUNDINGS)
"""The node types whose value is selected by a comparison."""
# An exponent that cannot stay exact keeps far more digits than any result is computed to.
_INEXACT_DIGITS = 90


def substitute(expression: sympy.Expr, values: Mapping[sympy.Expr, sympy.Expr]) -> sympy.Expr:
    """Like `expression.xreplace(values)`, but uses `build`, and never computes an oversized exact number."""
    if expression in values:
        return values[expression]
    arguments = [substitute(argument, values) for argument in expression.args]
    if all(new is old for new, old in zip(arguments, expression.args, strict=True)):
        return expression
    if is_oversized(expression.func, arguments):
        if expression.is_Pow:
            # An enclosing product would evaluate an unevaluated power, so the exponent becomes a float.
            return arguments[0] ** arguments[1].evalf(_INEXACT_DIGITS)
        return expression.func(*arguments, evaluate=False)
    return build(expression.func, arguments)


def safe_rewrite(rewrite: Callable[..., sympy.Expr], expression: sympy.Expr, **hints: bool) -> sympy.Expr:
    """Apply a sympy rewriting, such as `expand`, with SWITCHES masked so that sympy cannot decide them."""
    switches = sympy.ordered(expression.atoms(*SWITCHES))
    masks = {node: sympy.Symbol(f".switch{index}") for index, node in enumerate(switches)}
    result = rewrite(expression.xreplace(masks), **hints)
    return substitute(result, {mask: node for node, mask in masks.items()}) if masks else result


def is_oversized(function: type, arguments: Sequence[sympy.Expr]) -> bool:
    """Whether building `function(*arguments)` could make sympy compute an oversized exact number."""
    if function is sympy.Mul:
        return is_oversized_product(*arguments)
    return function in ATOMS and ATOMS[function].is_oversized(*arguments)


def build(function: type, arguments: Sequence[sympy.Basic]) -> sympy.Expr:
    """`function(*arguments)`, with every comparison of constants decided in ball arithmetic.

    Raises:
        UndecidedConstant: If the node's value depends on a sign that could not be established.
    """
    if function in COMPARISONS:
        return _build_comparison(function, *arguments)
    if function is sympy.Piecewise:
        return _build_piecewise(arguments)
    if function in (sympy.Min, sympy.Max):
        return _build_extremum(ATOMS[function], arguments)
    if function is sympy.Abs:
        [operand] = arguments
        sign = _sign_if_constant(operand)
        return ATOMS[function].build(operand) if sign is None else sign * operand
    if function in _ROUNDINGS and arguments[0].is_number:
        return _round_constant(function, arguments[0])
    # An integer power simplifies in the same way whatever the sign of its base.
    if function in ATOMS and not (function is sympy.Pow and arguments[1].is_Integer):
        for argument in arguments:
            _check_sympy_signs(argument)
    return function(*arguments)


def _sign_if_constant(node: sympy.Expr) -> int | None:
    return constants.sign(node) if node.is_number else None


def _undecided_error(node: sympy.Basic) -> UndecidedConstant:
    return UndecidedConstant(f"{node} could not be decided in ball arithmetic. Write its value in its place.")


def _build_comparison(function: type, left: sympy.Expr, right: sympy.Expr) -> sympy.Basic:
    unevaluated, difference = function(left, right, evaluate=False), left - right
    if not difference.is_number:
        return unevaluated
    if (sign := constants.sign(difference)) is None:
        raise _undecided_error(unevaluated)
    return function(sign, 0)


def _build_piecewise(pieces: Sequence[sympy.Basic]) -> sympy.Expr:
    reachable = []
    for value, condition in pieces:
        if condition is not sympy.false:
            reachable.append((value, condition))
        if condition is sympy.true:
            break
    if len({value for value, _ in reachable}) == 1 and reachable[-1][1] is sympy.true:
        return reachable[0][0]
    return sympy.Piecewise(*reachable, evaluate=False) if reachable else sympy.nan


def _build_extremum(atom: Atom, operands: Sequence[sympy.Expr]) -> sympy.Expr:
    """A minimum or a maximum. Of two operands that differ by a constant, the redundant one is dropped."""
    kept = list(dict.fromkeys(operands))
    for first, second in itertools.combinations(tuple(kept), 2):
        both_kept = first in kept and second in kept
        if both_kept and first.free_symbols == second.free_symbols:
            sign = _sign_if_constant(first - second)
            if sign is not None:
                kept.remove(second if atom.build(sympy.Integer(sign), sympy.S.Zero) == sign else first)
    return atom.build(*kept)


def _round_constant(function: type, constant: sympy.Expr) -> sympy.Expr:
    """The floor or the ceiling of a constant, from a nearby integer and the side of it that it lies on."""
    integer = constants.nearby_integer(constant)
    side = None if integer is None else constants.sign(constant - integer)
    if side is None:
        raise _undecided_error(function(constant, evaluate=False))
    return function(integer + sympy.Rational(side, 2))


@lru_cache(maxsize=8192)
def _check_sympy_signs(node: sympy.Basic) -> None:
    """Raise if sympy has the sign of a constant wrong, since it simplifies powers and logs by those signs."""
    for child in node.args:
        _check_sympy_signs(child)
    if not (node.args and isinstance(node, sympy.Expr) and node.is_number):
        return
    beliefs = {1: node.is_positive, 0: node.is_zero, -1: node.is_negative}
    sign = constants.sign(node)
    if sign is not None and any(belief == (value != sign) for value, belief in beliefs.items()):
        raise UndecidedConstant(
            f"sympy misjudges the sign of {node}, whose terms nearly cancel. Write its value, "
            f"{constants.to_float(node)!r}, in its place."
        )
