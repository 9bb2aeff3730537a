"""Rewriting a formula into an equal one, in which equal parts look alike."""

import itertools
from collections.abc import Callable, Mapping, Sequence

import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.bounds.building import build
from pacregistry.bounds.constants import UndecidedConstant, log_by_primes
from pacregistry.bounds.exact import would_explode
from pacregistry.inequalities.tactics.polynomials import TooHard

RangeOf = Callable[[sympy.Expr], Interval]


def rebuilt(node: sympy.Basic, arguments: Sequence[sympy.Basic]) -> sympy.Expr:
    """The node with other arguments. It is always exact: TooHard is raised where it could not be."""
    if all(new is old for new, old in zip(arguments, node.args, strict=True)):
        return node
    if would_explode(node.func, list(arguments)):
        raise TooHard
    try:
        return build(node.func, arguments)
    except UndecidedConstant:
        raise TooHard from None


def put(node: sympy.Basic, values: Mapping[sympy.Expr, sympy.Expr]) -> sympy.Expr:
    """All the replacements at once."""
    if node in values:
        return values[node]
    return rebuilt(node, [put(argument, values) for argument in node.args])


def parts(node: sympy.Basic, *kinds: type) -> list[sympy.Expr]:
    """The subexpressions of these kinds, outermost first, in an order that is the same in every run."""
    return list(dict.fromkeys(part for part in sympy.preorder_traversal(node) if isinstance(part, kinds)))


def linear(node: sympy.Expr, part: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr] | None:
    """The slope and the intercept, if the node is visibly affine in `part`."""
    if node == part:
        return sympy.S.One, sympy.S.Zero
    holding = [argument for argument in node.args if argument.has(part)]
    if not holding:
        return sympy.S.Zero, node
    if not (node.is_Add or (node.is_Mul and len(holding) == 1)):
        return None
    lines = [line for argument in holding if (line := linear(argument, part))]
    if len(lines) < len(holding):
        return None
    rest = node.func(*(argument for argument in node.args if argument not in holding))
    slope, intercept = (sympy.Add(*column) for column in zip(*lines, strict=True))
    return (slope, intercept + rest) if node.is_Add else (slope * rest, intercept * rest)


def tidied(node: sympy.Expr, span: RangeOf) -> sympy.Expr:
    """The node with its logarithms and powers of products taken apart, where `span` shows that they may be.

    The node must be real, and its arguments already tidy.
    """
    if node.func is sympy.log:
        return _logarithm(node.args[0], span)
    if node.is_Pow:
        return _power(node.base, node.exp, span)
    if node.is_Mul:
        return _product(node, span)
    if node.func is sympy.Abs:
        [u] = node.args
        return u if span(u).low >= 0 else -u if span(u).high <= 0 else node
    if node.func in (sympy.Min, sympy.Max) and len(node.args) == 2:
        for low, high in itertools.permutations(node.args):
            if span(high - low).low >= 0:
                return low if node.func is sympy.Min else high
    return node


def _factors(node: sympy.Expr) -> tuple[sympy.Expr, ...]:
    """A product's factors, or a sum's common rational factor and the rest."""
    content, rest = node.primitive() if node.is_Add else (1, node)
    return tuple(sympy.Mul.make_args(rest)) if content == 1 else (content, rest)


def _logarithm(argument: sympy.Expr, span: RangeOf) -> sympy.Expr:
    if argument.is_Rational and argument > 0:
        return log_by_primes(argument)
    if argument.func is sympy.exp:
        return argument.args[0]
    if argument.is_Pow and span(argument.base).positive:
        return argument.exp * _logarithm(argument.base, span)
    factors = _factors(argument)
    if len(factors) > 1 and all(span(factor).positive for factor in factors):
        return sympy.Add(*(_logarithm(factor, span) for factor in factors))
    return sympy.log(argument)


def _power(base: sympy.Expr, exponent: sympy.Expr, span: RangeOf) -> sympy.Expr:
    if not exponent.is_number and exponent.is_rational_function():
        exponent = sympy.cancel(exponent)
    if would_explode(sympy.Pow, [base, exponent]):
        raise TooHard
    if exponent.is_Integer:
        return base**exponent
    if base.func is sympy.exp:
        return sympy.exp(base.args[0] * exponent)
    if base.is_Pow and span(base.base).low >= 0:
        return _power(base.base, base.exp * exponent, span)
    factors = _factors(base)
    if len(factors) > 1 and all(span(factor).low >= 0 for factor in factors):
        return sympy.Mul(*(_power(factor, exponent, span) for factor in factors))
    return base**exponent


def _product(node: sympy.Expr, span: RangeOf) -> sympy.Expr:
    """Sums that are never positive are negated, and the powers of one positive base are joined."""
    sign = 1
    exponents: dict[sympy.Expr, list[sympy.Expr]] = {}
    for factor in node.args:
        base, exponent = factor.args if factor.is_Pow else (factor, sympy.S.One)
        if base.is_Add and exponent.is_Integer and span(base).high <= 0:
            base, sign = -base, -sign if exponent % 2 else sign
        exponents.setdefault(base, []).append(exponent)
    factors = []
    for base, powers in exponents.items():
        if len(powers) > 1 and span(base).positive:
            factors.append(_power(base, sympy.Add(*powers), span))
        else:
            factors += [base**power for power in powers]
    return sympy.Mul(sign, *factors)
