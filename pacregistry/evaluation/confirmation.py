"""Holding a bound's float value to its exact one."""

import math
from functools import lru_cache

import numpy as np
import sympy
from flint import arb

from pacregistry import margins, symbols
from pacregistry.arithmetic import balls, wide
from pacregistry.arithmetic.batches import Setting, flatten, take
from pacregistry.arithmetic.wide import Number
from pacregistry.atoms import applied, holds_any
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.exact import substitute
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.backends.balls import ball, enclose
from pacregistry.evaluation.backends.rounding_error import value_and_rounding_error
from pacregistry.evaluation.compiled_bound import CompiledBound, model_of
from pacregistry.hints import Floats, Mask, Reals

# The two ends of a call and two points between. Each costs about as much as a thousand floats.
_SPOT_CHECKS = 4
# flint takes no exponent below this, and the number is 0 to every purpose.
_LEAST_EXPONENT = -1e18
# Floats lose their relative accuracy near underflow, where no bound has a use.
_NEGLIGIBLE = 1e-300


def _exact(value: Number) -> arb | float:
    if isinstance(value, wide.Wide):
        return ball(float(value.mantissa)) * ball(2) ** int(max(float(value.exponent), _LEAST_EXPONENT))
    return float(value)


def _enclose(formula: sympy.Expr, point: Setting, name: str) -> arb:
    """A ball around the formula at one point."""
    exact = {symbol.name: _exact(point[symbol.name]) for symbol in formula.free_symbols}
    # A plugin's function is known to 43 bits, so more precision would not help.
    good_bits = 40 if holds_any(formula, lambda atom: bool(atom.trusted)) else 60
    try:
        return enclose(formula, exact, good_bits)
    except balls.NotReal as failure:
        raise PacRegistryError(f"{name} is not a real number for these inputs: {failure}.") from None


def spot_check(model: CompiledBound, x: Reals, excess: Number, setting: Setting) -> None:
    """Refuse a formula whose terms cancel so badly that a search in floats gives a plausible wrong number."""
    x = np.atleast_1d(x)
    (points, values), shape = flatten((setting | {"x": x, "d": excess}, model.value(x, excess, setting)))
    size = math.prod(shape)
    for row in np.linspace(0, size - 1, min(size, _SPOT_CHECKS)).astype(int):
        value, true = float(values[row]), _enclose(model.formula, take(points, row), model.name)
        if math.isfinite(value) and abs(true - value) > margins.CANCELLATION * abs(value) + _NEGLIGIBLE:
            raise PacRegistryError(
                f"b of {model.name} loses its accuracy in floating point: it gives {value!r} where the "
                f"exact value is {float(true)!r}. Rewrite it so that large terms do not cancel."
            )


@lru_cache(maxsize=256)
def _steps(formula: sympy.Expr) -> list[sympy.Expr]:
    """Floors and ceilings of what many points share, such as ceil(log2(n)), outermost first."""
    nodes = [node for atom, node in applied(formula) if atom.regularity == "jumping"]
    return [
        node
        for node in reversed(nodes)
        if node.free_symbols <= {symbols.n, symbols.delta} and not node.is_number
    ]


def _with_steps_settled(formula: sympy.Expr, points: Setting, name: str) -> tuple[sympy.Expr, Setting]:
    """The formula with each such step as an exact input of its own, where balls can find it.

    At n = 1024 floats cannot vouch for ceil(log2(n)). This takes one ball for it, and not one for each point.
    """
    for index, step in enumerate(_steps(formula)):
        names = sorted(symbol.name for symbol in step.free_symbols)
        value, drift = value_and_rounding_error(step, points)
        value, *columns = (
            np.array(a, ndmin=1) for a in np.broadcast_arrays(value, *(points[k] for k in names))
        )
        doubtful = np.flatnonzero(~(drift < 0.5))
        rows, which = np.unique(np.stack(columns, axis=1)[doubtful], axis=0, return_inverse=True)
        found = [_enclose(step, dict(zip(names, row, strict=True)), name) for row in rows]
        if all(ball.is_exact() and ball.is_finite() for ball in found):
            value[doubtful] = np.array([float(ball) for ball in found])[which.ravel()]
            symbol = sympy.Symbol(f"step {index}")
            formula, points = (
                _replaced(formula, step, symbol),
                points | {symbol.name: value.reshape(drift.shape)},
            )
    return formula, points


@lru_cache(maxsize=256)
def _replaced(formula: sympy.Expr, old: sympy.Expr, new: sympy.Symbol) -> sympy.Expr:
    return substitute(formula, {old: new})


@np.errstate(all="ignore")
def upper_limit(formula: sympy.Expr, points: Setting, name: str, *, balls_for_all: bool = False) -> Floats:
    """The formula at each point, rounded up. `name` is the bound's, for errors.

    Balls settle each point at which floats cannot be trusted, because terms cancel or a jump is within
    rounding, or every point with `balls_for_all`. A point with an infinite input keeps its float value.
    """
    points, shape = flatten(points)
    formula, points = _with_steps_settled(formula, points, name)
    finite = np.ones(math.prod(shape), dtype=bool)
    for number in points.values():
        finite &= np.isfinite(number.mantissa if isinstance(number, wide.Wide) else number)

    def by_balls(wanted: Mask) -> Floats:
        """NaN at the other points, and where a ball is not finite."""
        found = np.full(finite.shape, np.nan)
        for row in np.flatnonzero(finite & wanted).tolist():
            if (ball := _enclose(formula, take(points, row), name)).is_finite():
                found[row] = balls.float_above(ball)
        return found

    if balls_for_all and not np.isnan(certain := by_balls(finite)).any():
        return certain.reshape(shape)
    value, drift = (np.broadcast_to(a, finite.shape) for a in value_and_rounding_error(formula, points))
    if not balls_for_all:
        certain = by_balls(~(drift <= margins.CANCELLATION * np.abs(value)))
    in_floats = np.where(finite & np.isfinite(value) & ~np.isnan(drift), value + drift, value)
    return np.where(np.isnan(certain), in_floats, certain).reshape(shape)


def certificate_margin(setting: Setting) -> Reals:
    """What covers the rounding of d and of the share of delta."""
    return margins.CERTIFICATE + margins.power_of_delta(wide.narrow(setting["delta"]))


def raised(value: Floats, margin: Reals, max_loss: float) -> Floats:
    """The value moved up by a relative margin. No risk is above `max_loss`, so a margin need not pass it."""
    at_most_max = value <= max_loss * (1 + margins.CERTIFICATE)
    moved = value * (1 + np.copysign(margin, value))
    return np.asarray(np.where(at_most_max, np.minimum(moved, max_loss), moved))


@np.errstate(all="ignore")
def rounded_up(
    bound: Bound, x: Floats, excess: Number, setting: Setting, balls_for_all: bool = True
) -> Floats:
    """b as a certificate states it: never below its exact value, even allowing for the rounding of d."""
    model = model_of(bound)
    limit = upper_limit(
        model.formula, setting | {"x": x, "d": excess}, bound.name, balls_for_all=balls_for_all
    )
    # 0 times an infinite divergence counts as infinite.
    limit = np.where(np.isnan(limit) & (wide.log(excess) == np.inf), np.inf, limit)
    model.require_real(limit)
    return raised(limit, certificate_margin(setting), bound.max_loss)
