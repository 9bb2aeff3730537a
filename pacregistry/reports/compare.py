"""Bounds side by side: the mass that each needs, or the least value that each can take."""

import math
from dataclasses import dataclass, field

import numpy as np

from pacregistry import margins
from pacregistry.arguments.call import Arguments
from pacregistry.arithmetic.batches import common_shape
from pacregistry.bounds.bound import Bound
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Numbers, Reals
from pacregistry.prior_mass.b_min import least_bound
from pacregistry.prior_mass.intervals import Enclosure, b_min_interval, log_q_bar_interval
from pacregistry.prior_mass.q_bar import requirement
from pacregistry.prior_mass.threshold import threshold
from pacregistry.progress import steps
from pacregistry.reports.selection import Bounds, assumptions, chosen, settings_text, validity_notes
from pacregistry.reports.tables import rounding
from pacregistry.reports.tables.rounding import DOWN, UP
from pacregistry.reports.tables.table import Table
from pacregistry.statuses import MassStatus
from pacregistry.validity.tuned_result import TunedResult, validity

PLANNED = "A tuned parameter is a plan: the row holds for that value, set before seeing the data."
_MASSES = (
    "Every prior that reaches the target has at least Q-bar below r. The sufficient mass, on risks up to r, "
    "guarantees it. No prior goes below the floor. Up to the threshold, r needs no mass."
)
_CERTIFIED = "The certified interval is certain to hold {}, given A1 and A2."
_FOR_SETTING = " Where a parameter is tuned, it is for that setting, and another may give less."
# One more than an interval of the default relative width, 1e-6, needs to show that its ends differ.
_INTERVAL_DIGITS = 8


class _ComparisonInputs:
    """The inputs of a comparison, with one entry for each of a bound's rows."""

    def __init__(self, **values: Numbers | None) -> None:
        given = Arguments(**values)
        self.arrays = {name: given.floats(name) for name in values if name in given}
        self.shape = common_shape(self.arrays)
        self.columns = {
            name: np.broadcast_to(array, self.shape).ravel() for name, array in self.arrays.items()
        }
        self.varying = [name for name, array in self.arrays.items() if array.size > 1]
        fixed = {name: array.item() for name, array in self.arrays.items() if array.size == 1}
        self.setting = ", ".join(f"{name} = {rounding.given(value)}" for name, value in fixed.items())

    def filled(self, result: Reals) -> list[float]:
        """A result that depends on only some of the inputs, with an entry for each row."""
        return [float(value) for value in np.broadcast_to(result, self.shape).flat]


@dataclass
class _ComparisonRow:
    """A row at full precision, and the text that people see for it."""

    values: dict[str, object] = field(default_factory=dict)
    shown: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def start(bound: Bound, points: _ComparisonInputs, index: int, assume: bool) -> "_ComparisonRow":
        """The columns that both kinds of comparison begin with."""
        at = {name: float(column[index]) for name, column in points.columns.items()}
        status = assumptions(bound, assume)
        varying = {name: rounding.significant(at[name], digits=10) for name in points.varying}
        return _ComparisonRow(
            {"bound": bound.spec, **at, "n": int(at["n"]), "assumptions": status},
            {"bound": bound.spec, **varying, "validity": validity(bound), "A1, A2": status},
        )

    def certify(self, key: str, title: str, found: Enclosure, index: int, unit: float = 1.0) -> None:
        """Add an interval's columns. Its ends have room for the rounding of the division by `unit`."""
        low, high = (float(np.ravel(end)[index]) / unit for end in (found.low, found.high))
        converged = bool(np.ravel(found.converged)[index])
        self.values |= {f"{key}_low": low, f"{key}_high": high, "converged": converged}

        def text(digits: int) -> str:
            return f"[{rounding.significant(low, DOWN, digits)}, {rounding.significant(high, UP, digits)}]"

        figure = rounding.Figure.of(text(_INTERVAL_DIGITS), text)
        self.shown[f"certified {title}"] = figure + ("" if converged else " (wide)")


def _tuned(plan: TunedResult, index: int) -> dict[str, float]:
    return {name: float(np.ravel(values)[index]) for name, values in plan.parameters.items()}


def _finish(table: Table, bounds: list[Bound], certified: str | None) -> Table:
    tuned = any(bound.parameters for bound in bounds)
    if tuned:
        table.notes.append(PLANNED)
    if certified:
        table.notes.append(_CERTIFIED.format(certified) + (_FOR_SETTING if tuned else ""))
    if not all(row.get("converged", True) for row in table):
        table.notes.append("An interval marked as wide did not reach a relative width of 1e-6.")
    table.notes += validity_notes(bounds)
    return table


def mass_text(log_mass: float, status: str, sufficient: bool) -> str:
    """A necessary or a sufficient mass, rounded to its safe side, or its status in words."""
    if status == MassStatus.REQUIRED:
        return rounding.mass(log_mass, UP if sufficient else DOWN)
    if status == MassStatus.NONE:
        return "any mass" if sufficient else "no requirement"
    return "none is enough" if sufficient else "unreachable"


def compare(
    bounds: Bounds,
    r: Numbers,
    target: Numbers,
    *,
    n: Numbers,
    delta: Numbers,
    certified: bool = False,
    assume: bool = False,
) -> Table:
    """Each bound's floor, threshold, Q-bar and sufficient mass, with one row for each bound and r.

    Numbers broadcast. The rows give masses as log10, and say what `prove` finds of each bound's validity.

    Args:
        bounds: Bounds or their names, or None for the main ones.
        r: The risk level.
        target: The value that the bound must reach.
        n: The number of examples.
        delta: The failure probability.
        certified: Add the ends of `log_q_bar_interval`, as log10.
        assume: Skip the checks of A1, A2 and validity.
    """
    points = _ComparisonInputs(r=r, target=target, n=n, delta=delta)
    found, aligned = chosen(bounds, assume), {name: points.arrays[name] for name in ("target", "n", "delta")}
    table = Table(f"Prior mass needed on risks below r: {points.setting}", notes=[_MASSES])
    for bound in steps(found):
        need, enough = (
            requirement(bound, r, target, n=n, delta=delta, sufficient=sufficient, assume=True)
            for sufficient in steps((False, True))
        )
        interval = log_q_bar_interval(bound, r, target, n=n, delta=delta, assume=True) if certified else None
        floors, needs, enoughs = np.ravel(need.floor), np.ravel(need.log_mass), np.ravel(enough.log_mass)
        statuses, enough_statuses = (np.ravel(np.asarray(a.status, dtype=object)) for a in (need, enough))
        edges = points.filled(threshold(bound, **aligned))
        for index, (status, enough_status, edge) in enumerate(
            zip(statuses, enough_statuses, edges, strict=True)
        ):
            row, log10 = _ComparisonRow.start(bound, points, index, assume), rounding.log10(needs[index])
            tuned, tuned_enough = _tuned(need, index), _tuned(enough, index)
            row.values |= {
                "floor": float(floors[index]),
                "status": status,
                "log10_q_bar": log10,
                "parameters": tuned,
                "sufficient_status": enough_status,
                "log10_sufficient_mass": rounding.log10(enoughs[index]),
                "sufficient_parameters": tuned_enough,
                "threshold": edge if edge >= 0 else None,
                "validity": validity(bound),
            }
            row.shown |= {
                "floor": rounding.significant(floors[index], DOWN, 4),
                "threshold": rounding.significant(edge, DOWN, 4) if edge >= 0 else "",
                "Q-bar": mass_text(needs[index], status, False),
                "log10 Q-bar": rounding.decimals(log10, DOWN) if status == MassStatus.REQUIRED else "",
            }
            if interval:
                row.certify("log10_q_bar", "log10 Q-bar", interval, index, math.log(10))
            row.shown["sufficient"] = mass_text(enoughs[index], enough_status, True)
            row.shown["tuned"] = settings_text(bound, tuned)
            if tuned and enough_status == MassStatus.REQUIRED:
                row.shown["tuned"] += f" (sufficient: {settings_text(bound, tuned_enough)})"
            table.add(row.values, row.shown)
    return _finish(table, found, "log10 Q-bar" if certified else None)


def compare_b_min(
    bounds: Bounds,
    r: Numbers,
    q: Numbers | None = None,
    *,
    log_mass: Numbers | None = None,
    n: Numbers,
    delta: Numbers,
    certified: bool = False,
    assume: bool = False,
) -> Table:
    """Each bound's floor and B_min(r, q), with one row for each bound and r. Numbers broadcast.

    Args:
        bounds: Bounds or their names, or None for the main ones.
        r: The risk on which the prior has mass q. The rest is on risk 0.
        q: That mass.
        log_mass: log(1 - q), given in place of q.
        n: The number of examples.
        delta: The failure probability.
        certified: Add the ends of `b_min_interval`.
        assume: Skip the checks of A1, A2 and validity.
    """
    if (q is None) == (log_mass is None):
        raise PacRegistryError("Give exactly one of q and log_mass, which is log(1 - q).")
    points, found = _ComparisonInputs(r=r, q=q, log_mass=log_mass, n=n, delta=delta), chosen(bounds, assume)
    table = Table(f"Least bound for a prior with mass q on risk r and the rest on risk 0: {points.setting}")
    for bound in steps(found):
        least = least_bound(bound, r, q, log_mass=log_mass, n=n, delta=delta, assume=True)
        interval = None
        if certified:
            interval = b_min_interval(bound, r, q, log_mass=log_mass, n=n, delta=delta, assume=True)
        perfect = least_bound(bound, 0, 0, n=points.arrays["n"], delta=points.arrays["delta"], assume=True)
        floors = points.filled(perfect.value)
        for index, (value, floor) in enumerate(zip(np.ravel(least.value).tolist(), floors, strict=True)):
            row, tuned = _ComparisonRow.start(bound, points, index, assume), _tuned(least, index)
            # B_min is rounded down, so a bound that is capped at the largest loss lands just under it.
            vacuous = value >= bound.max_loss * (1 - margins.CANCELLATION)
            row.values |= {
                "floor": floor,
                "b_min": value,
                "status": "vacuous" if vacuous else "ok",
                "parameters": tuned,
                "validity": validity(bound),
            }
            row.shown |= {
                "floor": rounding.significant(floor, DOWN, 4),
                "B_min": rounding.significant(value, DOWN) + (" (vacuous)" if vacuous else ""),
            }
            if interval:
                row.certify("b_min", "B_min", interval, index)
            row.shown["tuned"] = settings_text(bound, tuned)
            table.add(row.values, row.shown)
    return _finish(table, found, "B_min" if certified else None)
