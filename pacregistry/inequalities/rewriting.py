"""Exact manipulation of formulas: substitution, reading off coefficients, and the normal form.

The normal form takes logarithms and powers of products apart, where the signs of the factors allow that.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence

import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.bounds.building import build, is_oversized
from pacregistry.bounds.constants import UndecidedConstant, log_by_primes
from pacregistry.inequalities.tactics.polynomials import TooHard

RangeOf = Callable[[sympy.Expr], Interval]


def with_arguments(node: sympy.Basic, arguments: Sequence[sympy.Basic]) -> sympy.Expr:
    """The node with other arguments. It is always exact: TooHard is raised where it could not be."""
    if all(new is old for new, old in zip(arguments, node.args, strict=True)):
        return node
    if is_oversized(node.func, list(arguments)):
        raise TooHard
    try:
        return build(node.func, arguments)
    except UndecidedConstant:
        raise TooHard from None


def exact_subs(node: sympy.Basic, values: Mapping[sympy.Expr, sympy.Expr]) -> sympy.Expr:
    """The node with all the replacements made at once. Unlike `substitute`, it never rounds."""
    if node in values:
        return values[node]
    return with_arguments(node, [exact_subs(argument, values) for argument in node.args])


def subexpressions(node: sympy.Basic, *kinds: type) -> list[sympy.Expr]:
    """The subexpressions of these kinds, outermost first, in an order that is the same in every run."""
    return list(dict.fromkeys(part for part in sympy.preorder_traversal(node) if isinstance(part, kinds)))


def as_affine(node: sympy.Expr, part: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr] | None:
    """The slope and the intercept, if the node is affine in `part` as it is written."""
    if node == part:
        return sympy.S.One, sympy.S.Zero
    holding = [argument for argument in node.args if argument.has(part)]
    if not holding:
        return sympy.S.Zero, node
    if not (node.is_Add or (node.is_Mul and len(holding) == 1)):
        return None
    lines = [line for argument in holding if (line := as_affine(argument, part))]
    if len(lines) < len(holding):
        return None
    rest = node.func(*(argument for argument in node.args if argument not in holding))
    slope, intercept = (sympy.Add(*column) for column in zip(*lines, strict=True))
    return (slope, intercept + rest) if node.is_Add else (slope * rest, intercept * rest)


def sides(node: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    """(a, b) with node = a - b: the terms that are written with a plus, and those with a minus."""
    terms = sympy.Add.make_args(node)
    minus = [term for term in terms if term.as_coeff_Mul()[0] < 0]
    return sympy.Add(*(term for term in terms if term not in minus)), sympy.Add(*(-term for term in minus))


def normalise_node(node: sympy.Expr, range_of: RangeOf) -> sympy.Expr:
    """The normal form of a real node whose arguments are in normal form already."""
    if node.func is sympy.log:
        return _logarithm(node.args[0], range_of)
    if node.is_Pow:
        return _power(node.base, node.exp, range_of)
    if node.is_Mul:
        return _product(node, range_of)
    if node.func is sympy.Abs:
        [u] = node.args
        return u if range_of(u).low >= 0 else -u if range_of(u).high <= 0 else node
    if node.func in (sympy.Min, sympy.Max) and len(node.args) == 2:
        for low, high in itertools.permutations(node.args):
            if range_of(high - low).low >= 0:
                return low if node.func is sympy.Min else high
    return node


def _factors(node: sympy.Expr) -> tuple[sympy.Expr, ...]:
    """A product's factors, or a sum's common rational factor and the rest."""
    content, rest = node.primitive() if node.is_Add else (1, node)
    return tuple(sympy.Mul.make_args(rest)) if content == 1 else (content, rest)


def _logarithm(argument: sympy.Expr, range_of: RangeOf) -> sympy.Expr:
    if argument.is_Rational and argument > 0:
        return log_by_primes(argument)
    if argument.func is sympy.exp:
        return argument.args[0]
    if argument.is_Pow and range_of(argument.base).positive:
        return argument.exp * _logarithm(argument.base, range_of)
    factors = _factors(argument)
    if len(factors) > 1 and all(range_of(factor).positive for factor in factors):
        return sympy.Add(*(_logarithm(factor, range_of) for factor in factors))
    return sympy.log(argument)


def _power(base: sympy.Expr, exponent: sympy.Expr, range_of: RangeOf) -> sympy.Expr:
    if not exponent.is_number and exponent.is_rational_function():
        exponent = sympy.cancel(exponent)
    if is_oversized(sympy.Pow, [base, exponent]):
        raise TooHard
    if exponent.is_Integer:
        return base**exponent
    if base.func is sympy.exp:
        return sympy.exp(base.args[0] * exponent)
    if base.is_Pow and range_of(base.base).low >= 0:
        return _power(base.base, base.exp * exponent, range_of)
    factors = _factors(base)
    if len(factors) > 1 and all(range_of(factor).low >= 0 for factor in factors):
        return sympy.Mul(*(_power(factor, exponent, range_of) for factor in factors))
    return base**exponent


def _product(node: sympy.Expr, range_of: RangeOf) -> sympy.Expr:
    """Sums that are never positive are negated, and the powers of one positive base are joined."""
    sign = 1
    exponents: dict[sympy.Expr, list[sympy.Expr]] = {}
    for factor in node.args:
        base, exponent = factor.args if factor.is_Pow else (factor, sympy.S.One)
        if base.is_Add and exponent.is_Integer and range_of(base).high <= 0:
            base, sign = -base, -sign if exponent % 2 else sign
        exponents.setdefault(base, []).append(exponent)
    factors = []
    for base, powers in exponents.items():
        if len(powers) > 1 and range_of(base).positive:
            factors.append(_power(base, sympy.Add(*powers), range_of))
        else:
            factors += [base**power for power in powers]
    return sympy.Mul(sign, *factors)
