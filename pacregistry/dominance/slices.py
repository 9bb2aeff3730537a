"""The data for `plot_versus`: two bounds in floats, on a plane of risks and divergences through a witness."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pacregistry.arguments.limits import Limits
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.formulas import read_constant
from pacregistry.dominance.dominates import Dominance
from pacregistry.evaluation.forms import POSTERIOR, PRIOR
from pacregistry.hints import Floats
from pacregistry.inequalities.samples import float_values
from pacregistry.symbols import d, delta, n, x
from pacregistry.validity.reversals.curves import Curve, curve_of
from pacregistry.validity.reversals.search import (
    Reversal,
    TrialPoint,
    needs_two_points,
    trial_settings,
    typical_point,
)

# Points on each axis. The figure looks smooth at this resolution.
_AXIS_POINTS = 240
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
    """Two bounds on a grid with a column for each risk, and a row for each height: d, or the prior's mass.

    Attributes:
        values: The values of the two bounds, capped at the largest loss.
        marks: Each witness, as (risk, height, index of the bound that is higher there).
    """

    plane: Plane
    risks: Floats
    heights: Floats
    values: tuple[Floats, Floats]
    cap: float
    marks: Sequence[tuple[float, float, int]]


def _curve_with_inputs(bound: Bound, values: Mapping[str, float]) -> Curve:
    """The bound's curve, in which the parameters named in `values` are inputs and are not minimised over."""
    return curve_of(bound, {p.symbol: p.symbol for p in bound.parameters if p.name in values})


def _fixed_values(bound: Bound, point: TrialPoint, known: Mapping[str, float]) -> dict[str, float]:
    """Values for the open parameters that are not uniform.

    One that is not `known` takes its value for a loss in [0, 1] if it has one, or is tuned at `point`.
    """
    given = {p.name: p.unit_loss_value for p in bound.open_of_kind("given") if p.unit_loss_value is not None}
    values = {name: float(read_constant(value, name)) for name, value in given.items()} | dict(known)
    curve, point = _curve_with_inputs(bound, values), point | values
    tuned = curve.minimise(PRIOR.name in point, point, curve.parameters)[1]
    values |= {
        name: float(float_values(value, point | tuned)) for name, value in curve.declared_values.items()
    }
    return {p.name: values[p.name] for p in bound.parameters if p.kind != "uniform"}


def _plane_through(bounds: tuple[Bound, Bound], at: Reversal, winner: int | None) -> Plane:
    point = {n.name: float(at.n), delta.name: at.delta, x.name: at.x, d.name: at.d}
    if at.prior and at.posterior:
        point |= {PRIOR.name: at.prior[0], POSTERIOR.name: at.posterior[0]}
    first, second = (
        _fixed_values(b, point, at.parameters if i == winner else {}) for i, b in enumerate(bounds)
    )
    return Plane(at.n, at.delta, at.posterior[0] if at.posterior else None, (first, second))


def _axis(low: float, high: float, small: float, marked: Sequence[float]) -> Floats:
    small = min([small, *((value - low) / 10 for value in marked if value > low)])
    return np.unique(
        [low, *(low + np.geomspace(small, max(high, *marked, low) - low, _AXIS_POINTS)), *marked]
    )


def _slice(bounds: tuple[Bound, Bound], plane: Plane, marks: Sequence[tuple[float, float, int]]) -> Slice:
    cap = min(bound.max_loss for bound in bounds)
    top = cap if math.isfinite(cap) else 1.0
    risks = _axis(0.0, top, _SMALL_RISK * top, [mark[0] for mark in marks])
    fixed, marked = {n.name: float(plane.n), delta.name: plane.delta}, [mark[1] for mark in marks]
    if plane.posterior is None:
        d_min = float(bounds[0].d_min)
        name, heights = d.name, _axis(d_min, d_min + 5 * plane.n, _SMALL_DIVERGENCE, marked)
    else:
        fixed[POSTERIOR.name] = plane.posterior
        name, heights = PRIOR.name, _axis(0.0, _LARGE_PRIOR, _SMALL_PRIOR, marked)[1:]
    points: dict[str, Floats | float] = {**fixed, x.name: risks[None, :], name: heights[:, None]}

    def capped_values(bound: Bound, setting: Mapping[str, float]) -> Floats:
        curve = _curve_with_inputs(bound, setting)
        values, _ = curve.minimise(plane.posterior is not None, {**points, **setting}, curve.uniform)
        return np.minimum(values, cap)

    first, second = map(capped_values, bounds, plane.settings)
    return Slice(plane, risks, heights, (first, second), cap, marks)


def _typical_place(verdict: Dominance) -> Reversal:
    """The point that the slice goes through when there is no witness."""
    first, second = verdict.tighter, verdict.looser
    sizes, deltas = trial_settings(Limits.to_explore(first, second))
    size, failure = verdict.n or sizes[0], verdict.delta or deltas[0]
    point = typical_point(curve_of(first), min(first.max_loss, second.max_loss))
    place = Reversal(size, failure, point[x.name], point[d.name], None, math.nan)
    if not needs_two_points(curve_of(first), curve_of(second)):
        return place
    prior, posterior = ((point[mass.name], 1 - point[mass.name]) for mass in (PRIOR, POSTERIOR))
    return replace(place, prior=prior, posterior=posterior)


def slices(forward: Dominance, backward: Dominance) -> list[Slice]:
    """A slice through the witness of each direction, or one slice if they share a plane or there is none."""
    bounds = forward.tighter, forward.looser
    planes: list[tuple[Plane, list[tuple[float, float, int]]]] = []
    for loser, witness in enumerate((forward.witness, backward.witness)):
        if witness:
            plane = _plane_through(bounds, witness, 1 - loser)
            if not planes or planes[0][0] != plane:
                planes.append((plane, []))
            planes[-1][1].extend(
                (p.x, p.prior[0] if p.prior else p.d, loser) for p in (witness, *witness.others)
            )
    planes = planes or [(_plane_through(bounds, _typical_place(forward), None), [])]
    return [_slice(bounds, plane, marks) for plane, marks in planes]
