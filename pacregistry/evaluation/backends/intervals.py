"""Rigorous bounds on an expression over a box, by interval arithmetic with exact ends."""

from collections.abc import Mapping
from functools import lru_cache, reduce
from typing import TypeAlias

import sympy

from pacregistry.arithmetic.intervals import REAL_LINE, Interval, convex_hull
from pacregistry.atoms import atom_of
from pacregistry.atoms.base import Atom

Box: TypeAlias = Mapping[sympy.Symbol, Interval]


def enclosure(node: sympy.Expr, box: Box) -> Interval:
    """An interval that contains every real value of the expression on the box."""
    if node.is_Symbol:
        return box[node]
    if node.is_Rational or node.is_NumberSymbol:
        return _point(node)
    if node.is_Add:
        return reduce(Interval.__add__, (enclosure(term, box) for term in node.args))
    if node.is_Mul:
        return _product(list(node.args), box)
    if node.func is sympy.Piecewise:
        return _piecewise(node, box)
    if atom := atom_of(node):
        return _image(atom, *(enclosure(operand, box) for operand in atom.operands(node)))
    return REAL_LINE


# A proof meets the same number, and the same logarithm or root on the same range, thousands of times.
@lru_cache(maxsize=4096)
def _point(number: sympy.Expr) -> Interval:
    return Interval.between(number, number)


@lru_cache(maxsize=4096)
def _image(atom: Atom, *operands: Interval) -> Interval:
    return atom.on_intervals(*operands)


def _product(factors: list[sympy.Expr], box: Box) -> Interval:
    """A pair of factors u f(u) is enclosed by the atom f, which can use that both hold the same u."""
    spans = []
    for factor in [factor for factor in factors if len(factor.args) == 1]:
        atom, [u] = atom_of(factor), factor.args
        if atom and u in factors and factor in factors:
            spans.append(atom.interval_times_operand(enclosure(u, box)))
            factors.remove(factor)
            factors.remove(u)
    return reduce(Interval.__mul__, [*spans, *(enclosure(factor, box) for factor in factors)])


def _piecewise(node: sympy.Piecewise, box: Box) -> Interval:
    """The hull of the branches that can apply on the box."""
    ends = []
    for value, condition in node.args:
        truth = truth_on(condition, box)
        if truth is not False:
            ends += enclosure(value, box).ends
        if truth:
            break
    return convex_hull(ends) if ends else REAL_LINE


def truth_on(condition: sympy.Basic, box: Box) -> bool | None:
    """Whether a condition holds on the whole box, on none of it, or None if that is not known."""
    if condition.func not in (sympy.Lt, sympy.Le, sympy.Gt, sympy.Ge):
        return True if condition is sympy.true else None
    gap = enclosure(condition.gts, box) + -enclosure(condition.lts, box)
    if condition.rel_op in ("<", ">"):
        return True if gap.positive else False if gap.high <= 0 else None
    return True if gap.low >= 0 else False if (-gap).positive else None
