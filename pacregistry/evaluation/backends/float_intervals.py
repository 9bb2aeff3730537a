"""Vectorised interval arithmetic on floats, in some symbols of a formula.

Operations round to nearest, so a caller that needs a certain bound must add a margin.
"""

import functools
import itertools
from collections.abc import Iterable, Mapping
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
from pacregistry.evaluation.compiler import compile_expression
from pacregistry.hints import Mask


class FloatInterval(NamedTuple):
    low: Number
    high: Number


class _Truth(NamedTuple):
    """Whether a condition may hold somewhere on the cell, and whether it holds on all of the cell."""

    somewhere: Mask
    everywhere: Mask


@np.errstate(all="ignore")
def float_enclosure(
    node: sympy.Expr, cell: Mapping[sympy.Symbol, FloatInterval], setting: Setting
) -> FloatInterval:
    """Bounds on the formula as the symbols of `cell` range over it. A bound that is not known is infinite."""

    def enclose(node: sympy.Expr) -> FloatInterval:
        if node in cell:
            return cell[node]
        if not node.has(*cell):
            return FloatInterval(*[compile_expression(node)(ARRAYS, setting)] * 2)
        if node.is_Add:
            ends = zip(*map(enclose, node.args), strict=True)
            return _without_nan(FloatInterval(*(functools.reduce(wide.add, side) for side in ends)))
        if node.is_Mul:
            return functools.reduce(_product, map(enclose, node.args))
        if node.is_Pow:
            return _power(enclose(node.base), enclose(node.exp), bool(node.exp.is_Integer))
        if atom := atom_of(node):
            return _image(atom, [enclose(operand) for operand in atom.operands(node)])
        result = enclose(node.args[-1].expr)
        for value, condition in reversed(node.args[:-1]):
            result = _where(truth(condition), enclose(value), result)
        return result

    def truth(node: sympy.Basic) -> _Truth:
        if not node.has(*cell):
            return _Truth(*[np.asarray(compile_expression(node)(ARRAYS, setting))] * 2)
        if node.is_Relational:
            lesser, greater = enclose(node.lts), enclose(node.gts)
            if node.rel_op in ("<", ">"):
                return _Truth(wide.less(lesser.low, greater.high), wide.less(lesser.high, greater.low))
            return _Truth(~wide.less(greater.high, lesser.low), ~wide.less(greater.low, lesser.high))
        if node.func not in (sympy.And, sympy.Or):
            return truth(node.to_nnf(simplify=False))
        join = np.logical_and if node.func is sympy.And else np.logical_or
        return _Truth(*(functools.reduce(join, side) for side in zip(*map(truth, node.args), strict=True)))

    return enclose(node)


def _without_nan(interval: FloatInterval, lowest: float = -np.inf, highest: float = np.inf) -> FloatInterval:
    low, high = (np.isnan(wide.narrow(end)) for end in interval)
    return FloatInterval(wide.where(low, lowest, interval.low), wide.where(high, highest, interval.high))


def _hull(values: Iterable[Number]) -> FloatInterval:
    values = list(values)
    return FloatInterval(functools.reduce(wide.minimum, values), functools.reduce(wide.maximum, values))


def _clip(point: float, cell: FloatInterval) -> Number:
    return wide.minimum(wide.maximum(cell.low, point), cell.high)


def _product(a: FloatInterval, b: FloatInterval) -> FloatInterval:
    """No value is infinite, so an end of 0 times an infinite end is 0."""
    products = (wide.multiply(u, v) for u, v in itertools.product(_without_nan(a), _without_nan(b)))
    return _hull(wide.where(np.isnan(wide.narrow(product)), 0.0, product) for product in products)


def _power(base: FloatInterval, exponent: FloatInterval, is_integer: bool) -> FloatInterval:
    if not is_integer:
        # The formula is real, so a base below 0 comes only from the overestimation of intervals.
        base = FloatInterval(*(wide.maximum(end, 0.0) for end in base))
        return _without_nan(_hull(itertools.starmap(wide.power, itertools.product(base, exponent))), 0.0)
    order = wide.narrow(exponent.low)
    interval = _hull(wide.power(end, order) for end in (*base, _clip(0.0, base)))
    pole = (order < 0) & (order % 2 == 1) & wide.less(base.low, 0.0) & ~wide.less(base.high, 0.0)
    return _without_nan(FloatInterval(wide.where(pole, -np.inf, interval.low), interval.high))


def _image(atom: Atom, operands: list[FloatInterval]) -> FloatInterval:
    """An atom of several operands is monotone in each. A unary atom declares where it turns."""
    lowest, highest = float(atom.range.low), float(atom.range.high)
    corners = list(itertools.product(*operands))
    if isinstance(atom, Unary):
        if not (atom.increasing or atom.decreasing):
            return FloatInterval(np.float64(lowest), np.float64(highest))
        if atom.increasing and atom.decreasing:
            corners.append((_clip(float(atom.decreasing.high), operands[0]),))
    return _without_nan(_hull(itertools.starmap(atom.on_arrays, corners)), lowest, highest)


def _where(condition: _Truth, value: FloatInterval, otherwise: FloatInterval) -> FloatInterval:
    either = FloatInterval(wide.minimum(value.low, otherwise.low), wide.maximum(value.high, otherwise.high))
    ends = zip(value, either, otherwise, strict=True)
    return _without_nan(
        FloatInterval(
            *(wide.where(condition.everywhere, a, wide.where(condition.somewhere, b, c)) for a, b, c in ends)
        )
    )
