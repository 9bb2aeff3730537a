"""Evaluates a formula with the result rounded up, as a certificate needs.

The float value plus its rounding error bound is used where that bound is small. Elsewhere, because terms
cancel or a jump lies within the rounding error, the point is evaluated in ball arithmetic.
"""

import math
from functools import lru_cache

import numpy as np
import sympy
from flint import arb

from pacregistry import margins, symbols
from pacregistry.arithmetic import balls, wide
from pacregistry.arithmetic.batches import Setting, flatten, take
from pacregistry.arithmetic.wide import Number
from pacregistry.atoms import atom_nodes, contains_atom
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.building import substitute
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.backends.balls import ball, enclose
from pacregistry.evaluation.backends.rounding_error import value_and_rounding_error
from pacregistry.evaluation.compiled_bound import compile_bound
from pacregistry.hints import Floats, Mask, Reals

# flint takes no exponent below this, and the number is 0 for every purpose.
_MIN_EXPONENT = -1e18


def _as_exact(value: Number) -> arb | float:
    if isinstance(value, wide.Wide):
        return ball(float(value.mantissa)) * ball(2) ** int(max(float(value.exponent), _MIN_EXPONENT))
    return float(value)


def enclose_at(formula: sympy.Expr, point: Setting, name: str) -> arb:
    """A ball around the formula at one point. `name` is the bound's, for the error if that is not real."""
    exact = {symbol.name: _as_exact(point[symbol.name]) for symbol in formula.free_symbols}
    # A plugin's function is known to 43 bits, so more precision would not help.
    good_bits = 40 if contains_atom(formula, lambda atom: bool(atom.trusted)) else 60
    try:
        return enclose(formula, exact, good_bits)
    except balls.NotReal as failure:
        raise PacRegistryError(f"{name} is not a real number for these inputs: {failure}.") from None


@lru_cache(maxsize=256)
def _shared_steps(formula: sympy.Expr) -> list[sympy.Expr]:
    """The floors and ceilings that depend on n and delta alone, such as ceil(log2(n)), outermost first."""
    nodes = [node for atom, node in atom_nodes(formula) if atom.regularity == "discontinuous"]
    return [
        node
        for node in reversed(nodes)
        if node.free_symbols <= {symbols.n, symbols.delta} and not node.is_number
    ]


def _with_exact_steps(formula: sympy.Expr, points: Setting, name: str) -> tuple[sympy.Expr, Setting]:
    """The formula and the points, with each shared step replaced by an input that holds its exact value.

    At n = 1024, rounding could change ceil(log2(n)). One ball decides that for all the points with this n.
    """
    for index, step in enumerate(_shared_steps(formula)):
        names = sorted(symbol.name for symbol in step.free_symbols)
        value, error = value_and_rounding_error(step, points)
        value, *columns = (
            np.array(a, ndmin=1) for a in np.broadcast_arrays(value, *(points[k] for k in names))
        )
        doubtful = np.flatnonzero(~(error < 0.5))
        rows, which = np.unique(np.stack(columns, axis=1)[doubtful], axis=0, return_inverse=True)
        found = [enclose_at(step, dict(zip(names, row, strict=True)), name) for row in rows]
        if all(ball.is_exact() and ball.is_finite() for ball in found):
            value[doubtful] = np.array([float(ball) for ball in found])[which.ravel()]
            symbol = sympy.Symbol(f"step {index}")
            formula = _replace(formula, step, symbol)
            points = points | {symbol.name: value.reshape(error.shape)}
    return formula, points


@lru_cache(maxsize=256)
def _replace(formula: sympy.Expr, old: sympy.Expr, new: sympy.Symbol) -> sympy.Expr:
    return substitute(formula, {old: new})


@np.errstate(all="ignore")
def evaluate_rounded_up(
    formula: sympy.Expr, points: Setting, name: str, *, balls_for_all: bool = False
) -> Floats:
    """The formula at each point, rounded up. `name` is the bound's, for errors.

    With `balls_for_all`, every point is evaluated in ball arithmetic. A point with an infinite input keeps
    its float value.
    """
    points, shape = flatten(points)
    formula, points = _with_exact_steps(formula, points, name)
    finite = np.ones(math.prod(shape), dtype=bool)
    for number in points.values():
        finite &= np.isfinite(number.mantissa if isinstance(number, wide.Wide) else number)

    def by_balls(wanted: Mask) -> Floats:
        """NaN at the other points, and where a ball is not finite."""
        found = np.full(finite.shape, np.nan)
        for row in np.flatnonzero(finite & wanted).tolist():
            if (ball := enclose_at(formula, take(points, row), name)).is_finite():
                found[row] = balls.float_above(ball)
        return found

    if balls_for_all and not np.isnan(in_balls := by_balls(finite)).any():
        return in_balls.reshape(shape)
    value, error = (np.broadcast_to(a, finite.shape) for a in value_and_rounding_error(formula, points))
    if not balls_for_all:
        in_balls = by_balls(~(error <= margins.CANCELLATION_TOLERANCE * np.abs(value)))
    in_floats = np.where(finite & np.isfinite(value) & ~np.isnan(error), value + error, value)
    return np.where(np.isnan(in_balls), in_floats, in_balls).reshape(shape)


def certificate_margin(setting: Setting) -> Reals:
    """The relative margin that covers the rounding of d and of the share of delta."""
    return margins.CERTIFICATE + margins.delta_power_margin(wide.narrow(setting["delta"]))


def add_margin(value: Floats, margin: Reals, max_loss: float) -> Floats:
    """The value moved up by a relative margin, but not past `max_loss`, which no risk exceeds."""
    at_most_max = value <= max_loss * (1 + margins.CERTIFICATE)
    moved = value * (1 + np.copysign(margin, value))
    return np.asarray(np.where(at_most_max, np.minimum(moved, max_loss), moved))


@np.errstate(all="ignore")
def b_rounded_up(
    bound: Bound, x: Floats, excess: Number, setting: Setting, balls_for_all: bool = True
) -> Floats:
    """b at risk x and divergence D(1) + excess, never below its exact value even if d was rounded."""
    compiled = compile_bound(bound)
    upper = evaluate_rounded_up(
        compiled.formula, setting | {"x": x, "d": excess}, bound.name, balls_for_all=balls_for_all
    )
    # 0 times an infinite divergence counts as infinite.
    upper = np.where(np.isnan(upper) & (wide.log(excess) == np.inf), np.inf, upper)
    compiled.require_real(upper)
    return add_margin(upper, certificate_margin(setting), bound.max_loss)
