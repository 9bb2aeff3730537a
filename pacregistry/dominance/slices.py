"""Two bounds on a plane of risks and divergences, in floats, to draw where each is the tighter."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pacregistry.bounds.bound import Bound
from pacregistry.bounds.parameter import constant
from pacregistry.dominance.dominates import Dominance
from pacregistry.hints import Floats
from pacregistry.inequalities.samples import float_values
from pacregistry.symbols import d, delta, n, x
from pacregistry.validity.reversals.curves import POSTERIOR, PRIOR, Curve, curve_of
from pacregistry.validity.reversals.search import (
    USUAL_DELTA,
    USUAL_N,
    Reversal,
    TrialPoint,
    needs_two_points,
    usual_point,
)

_SIDE = 240
# The axes are logarithmic down to these, or to a tenth of a witness's value if that is less.
_SMALL_RISK, _SMALL_DIVERGENCE, _SMALL_PRIOR = 1e-4, 0.1, 1e-6
_LARGE_PRIOR = 0.999


@dataclass(frozen=True)
class Plane:
    """All that is held fixed in one picture.

    Attributes:
        posterior: If the bounds' divergences differ, the posterior's mass on the first of two predictors. The
            prior's mass on it then varies, in place of d.
        settings: For each bound, the values of its open parameters that are not uniform.
    """

    n: int
    delta: float
    posterior: float | None
    settings: tuple[Mapping[str, float], Mapping[str, float]]


@dataclass(frozen=True)
class Slice:
    """The two bounds' `values`, capped at the largest loss, with a row for each height and a column a risk.

    A height is d, or the prior's mass. `marks` has (risk, height, index of the bound that loses there).
    """

    plane: Plane
    risks: Floats
    heights: Floats
    values: tuple[Floats, Floats]
    cap: float
    marks: Sequence[tuple[float, float, int]]


def _curve(bound: Bound, values: Mapping[str, float]) -> Curve:
    """With the parameters that have `values` left as they are, to be given with each point."""
    return curve_of(bound, {p.symbol: p.symbol for p in bound.parameters if p.name in values})


def _setting(bound: Bound, point: TrialPoint, known: Mapping[str, float]) -> dict[str, float]:
    """The `known` values, those of a loss in [0, 1] for given parameters, and the rest tuned at the point."""
    given = {p.name: p.unit_loss_value for p in bound.open_of_kind("given") if p.unit_loss_value is not None}
    values = {name: float(constant(value, name)) for name, value in given.items()} | dict(known)
    curve, point = _curve(bound, values), point | values
    tuned = curve.least(curve.formula(PRIOR.name in point), point, list(curve.box))[1]
    values |= {
        name: float(float_values(meaning, point | tuned)) for name, meaning in curve.parameters.items()
    }
    return {p.name: values[p.name] for p in bound.parameters if p.kind != "uniform"}


def _plane(bounds: tuple[Bound, Bound], at: Reversal, winner: int | None) -> Plane:
    point = {n.name: float(at.n), delta.name: at.delta, x.name: at.x, d.name: at.d}
    if at.prior and at.posterior:
        point |= {PRIOR.name: at.prior[0], POSTERIOR.name: at.posterior[0]}
    first, second = (_setting(b, point, at.parameters if i == winner else {}) for i, b in enumerate(bounds))
    return Plane(at.n, at.delta, at.posterior[0] if at.posterior else None, (first, second))


def _axis(low: float, high: float, small: float, marked: Sequence[float]) -> Floats:
    small = min([small, *((value - low) / 10 for value in marked if value > low)])
    return np.unique([low, *(low + np.geomspace(small, max(high, *marked, low) - low, _SIDE)), *marked])


def _slice(bounds: tuple[Bound, Bound], plane: Plane, marks: Sequence[tuple[float, float, int]]) -> Slice:
    cap = min(bound.max_loss for bound in bounds)
    top = cap if math.isfinite(cap) else 1.0
    risks = _axis(0.0, top, _SMALL_RISK * top, [mark[0] for mark in marks])
    fixed, marked = {n.name: float(plane.n), delta.name: plane.delta}, [mark[1] for mark in marks]
    if plane.posterior is None:
        least = float(bounds[0].d_min)
        name, heights = d.name, _axis(least, least + 5 * plane.n, _SMALL_DIVERGENCE, marked)
    else:
        fixed[POSTERIOR.name] = plane.posterior
        name, heights = PRIOR.name, _axis(0.0, _LARGE_PRIOR, _SMALL_PRIOR, marked)[1:]
    points: dict[str, Floats | float] = {**fixed, x.name: risks[None, :], name: heights[:, None]}

    def capped(bound: Bound, setting: Mapping[str, float]) -> Floats:
        curve = _curve(bound, setting)
        formula = curve.formula(plane.posterior is not None)
        return np.minimum(curve.least(formula, {**points, **setting}, curve.uniform)[0], cap)

    first, second = map(capped, bounds, plane.settings)
    return Slice(plane, risks, heights, (first, second), cap, marks)


def _usual(verdict: Dominance) -> Reversal:
    """A place to look when there is no witness."""
    first, second = verdict.tighter, verdict.looser
    size, failure = verdict.n or max(USUAL_N, first.min_n, second.min_n), verdict.delta or USUAL_DELTA
    point = usual_point(curve_of(first), min(first.max_loss, second.max_loss))
    usual = Reversal(size, failure, point[x.name], point[d.name], None, math.nan)
    if not needs_two_points(curve_of(first), curve_of(second)):
        return usual
    prior, posterior = ((point[mass.name], 1 - point[mass.name]) for mass in (PRIOR, POSTERIOR))
    return replace(usual, prior=prior, posterior=posterior)


def slices(forward: Dominance, backward: Dominance) -> list[Slice]:
    """A slice through the witness of each direction. There is one if they share it, or have none."""
    bounds = forward.tighter, forward.looser
    planes: list[tuple[Plane, list[tuple[float, float, int]]]] = []
    for loser, found in enumerate((forward.witness, backward.witness)):
        if found:
            plane = _plane(bounds, found, 1 - loser)
            if not planes or planes[0][0] != plane:
                planes.append((plane, []))
            planes[-1][1].extend((p.x, p.prior[0] if p.prior else p.d, loser) for p in (found, *found.others))
    return [_slice(bounds, *pair) for pair in planes or [(_plane(bounds, _usual(forward), None), [])]]
