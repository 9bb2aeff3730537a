"""Limits on a formula while one of its symbols runs over a cell, for a whole array of cells at once.

This is interval arithmetic on floats, rounded to nearest. It steers searches, and proves nothing.
"""

import functools
import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import sympy

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting
from pacregistry.arithmetic.wide import Number
from pacregistry.atoms import atom_of
from pacregistry.atoms.base import Atom
from pacregistry.atoms.unary import Unary
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.compiler import compiled
from pacregistry.hints import Mask


class FloatInterval(NamedTuple):
    low: Number
    high: Number


class _Truth(NamedTuple):
    """Whether a condition holds somewhere on the cell, and whether it holds throughout."""

    may: Mask
    must: Mask


@np.errstate(all="ignore")
def span(node: sympy.Expr, symbol: sympy.Symbol, cell: FloatInterval, setting: Setting) -> FloatInterval:
    """The least and the greatest value that the formula can take. An end that is not known is infinite."""

    def of(node: sympy.Expr) -> FloatInterval:
        if node == symbol:
            return cell
        if not node.has(symbol):
            return FloatInterval(*[compiled(node)(ARRAYS, setting)] * 2)
        if node.is_Add:
            ends = zip(*map(of, node.args), strict=True)
            return _known(FloatInterval(*(functools.reduce(wide.add, side) for side in ends)))
        if node.is_Mul:
            return functools.reduce(_product, map(of, node.args))
        if node.is_Pow:
            return _power(of(node.base), of(node.exp), bool(node.exp.is_Integer))
        if atom := atom_of(node):
            return _image(atom, [of(operand) for operand in atom.operands(node)])
        result = of(node.args[-1].expr)
        for value, condition in reversed(node.args[:-1]):
            result = _chosen(truth(condition), of(value), result)
        return result

    def truth(node: sympy.Basic) -> _Truth:
        if not node.has(symbol):
            return _Truth(*[np.asarray(compiled(node)(ARRAYS, setting))] * 2)
        if node.is_Relational:
            lesser, greater = of(node.lts), of(node.gts)
            if node.rel_op in ("<", ">"):
                return _Truth(wide.less(lesser.low, greater.high), wide.less(lesser.high, greater.low))
            return _Truth(~wide.less(greater.high, lesser.low), ~wide.less(greater.low, lesser.high))
        if node.func not in (sympy.And, sympy.Or):
            return truth(node.to_nnf(simplify=False))
        join = np.logical_and if node.func is sympy.And else np.logical_or
        return _Truth(*(functools.reduce(join, side) for side in zip(*map(truth, node.args), strict=True)))

    return of(node)


def _known(found: FloatInterval, least: float = -np.inf, most: float = np.inf) -> FloatInterval:
    low, high = (np.isnan(wide.narrow(end)) for end in found)
    return FloatInterval(wide.where(low, least, found.low), wide.where(high, most, found.high))


def _hull(values: Iterable[Number]) -> FloatInterval:
    values = list(values)
    return FloatInterval(functools.reduce(wide.minimum, values), functools.reduce(wide.maximum, values))


def _nearest(point: float, cell: FloatInterval) -> Number:
    return wide.minimum(wide.maximum(cell.low, point), cell.high)


def _product(a: FloatInterval, b: FloatInterval) -> FloatInterval:
    return _known(_hull(itertools.starmap(wide.multiply, itertools.product(a, b))))


def _power(base: FloatInterval, exponent: FloatInterval, whole: bool) -> FloatInterval:
    if not whole:
        # The formula is real, so a base below 0 is only the slack of the intervals.
        base = FloatInterval(*(wide.maximum(end, 0.0) for end in base))
        return _known(_hull(itertools.starmap(wide.power, itertools.product(base, exponent))), 0.0)
    order = wide.narrow(exponent.low)
    found = _hull(wide.power(end, order) for end in (*base, _nearest(0.0, base)))
    pole = (order < 0) & (order % 2 == 1) & wide.less(base.low, 0.0) & ~wide.less(base.high, 0.0)
    return _known(FloatInterval(wide.where(pole, -np.inf, found.low), found.high))


def _image(atom: Atom, operands: list[FloatInterval]) -> FloatInterval:
    """An atom of several operands is monotone in each, and one of a single operand says where it turns."""
    least, most = float(atom.range.low), float(atom.range.high)
    corners = list(itertools.product(*operands))
    if isinstance(atom, Unary):
        if not (atom.increasing or atom.decreasing):
            return FloatInterval(np.float64(least), np.float64(most))
        if atom.increasing and atom.decreasing:
            corners.append((_nearest(float(atom.decreasing.high), operands[0]),))
    return _known(_hull(itertools.starmap(atom.on_arrays, corners)), least, most)


def _chosen(condition: _Truth, value: FloatInterval, otherwise: FloatInterval) -> FloatInterval:
    either = FloatInterval(wide.minimum(value.low, otherwise.low), wide.maximum(value.high, otherwise.high))
    ends = zip(value, either, otherwise, strict=True)
    return _known(
        FloatInterval(*(wide.where(condition.must, a, wide.where(condition.may, b, c)) for a, b, c in ends))
    )
