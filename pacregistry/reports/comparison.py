"""Bounds side by side: the mass that each needs, or the least value that each can take."""

from typing import Any

import numpy as np

from pacregistry.errors import PacRegistryError
from pacregistry.numerics import inputs
from pacregistry.numerics.batches import common_shape, spread
from pacregistry.numerics.progress import steps
from pacregistry.priors.masses import least_bound, requirement
from pacregistry.reports import rounding
from pacregistry.reports.rounding import DOWN, UP
from pacregistry.reports.selection import Bounds, assumptions, chosen, settings_text
from pacregistry.reports.table import Cell, Table

PLANNED = "A tuned parameter is a plan: the row holds for that value, set before seeing the data."


def _points(**values: Any) -> tuple[dict[str, Any], list[str], str]:
    """Flat inputs, the names of those that vary, and a phrase that gives the others."""
    arrays = {name: inputs.checked(name, v, -np.inf, np.inf) for name, v in values.items() if v is not None}
    shape = common_shape(arrays)
    varying = [name for name, array in arrays.items() if array.size > 1]
    fixed = [f"{name} = {rounding.given(array.item())}" for name, array in arrays.items() if array.size == 1]
    flat = {name: spread(array, shape) for name, array in arrays.items()}
    return flat, varying, ", ".join(fixed)


def _start(
    bound: Any, points: dict[str, Any], index: int, varying: list[str], assume: bool
) -> tuple[Any, Any]:
    """The columns that both kinds of comparison begin with."""
    values = {name: float(column[index]) for name, column in points.items()}
    status = assumptions(bound, assume)
    row = {"bound": bound.spec, **values, "n": int(values["n"]), "assumptions": status}
    return row, {
        "bound": bound.spec,
        **{name: rounding.significant(values[name], digits=10) for name in varying},
        "A1, A2": status,
    }


def mass_text(log_mass: float, status: str, sufficient: bool) -> str:
    if status == "required":
        return rounding.mass(log_mass, UP if sufficient else DOWN)
    words = (
        {"none": "any mass", "unreachable": "none is enough"} if sufficient else {"none": "no requirement"}
    )
    return words.get(status, status)


def compare(bounds: Bounds, r: Any, target: Any, *, n: Any, delta: Any, assume: bool = False) -> Table:
    """Each bound's floor, Q-bar and sufficient mass, with one row for each bound and r.

    `bounds` is a list, or None for the main ones. Masses are given as log10 in the rows.
    """
    points, varying, setting = _points(r=r, target=target, n=n, delta=delta)
    table = Table(f"Prior mass needed on risks below r: {setting}")
    for bound in steps(chosen(bounds, assume)):
        need, enough = (
            requirement(bound, r, target, n=n, delta=delta, sufficient=sufficient, assume=True)
            for sufficient in steps((False, True))
        )
        floors, needs, enoughs = np.ravel(need.floor), np.ravel(need.log_mass), np.ravel(enough.log_mass)
        statuses = zip(np.ravel(need.status).tolist(), np.ravel(enough.status).tolist(), strict=True)
        for index, (status, enough_status) in enumerate(statuses):
            row, shown = _start(bound, points, index, varying, assume)
            tuned, tuned_enough = (
                {k: float(np.ravel(v)[index]) for k, v in a.parameters.items()} for a in (need, enough)
            )
            row |= {
                "floor": float(floors[index]),
                "status": status,
                "log10_q_bar": rounding.log10(needs[index]),
                "parameters": tuned,
                "sufficient_status": enough_status,
                "log10_sufficient_mass": rounding.log10(enoughs[index]),
                "sufficient_parameters": tuned_enough,
            }
            shown |= {
                "floor": rounding.significant(floors[index], DOWN, 4),
                "Q-bar": mass_text(needs[index], status, False),
                "log10 Q-bar": rounding.decimals(row["log10_q_bar"], DOWN) if status == "required" else "",
                "sufficient": mass_text(enoughs[index], enough_status, True),
                "tuned": settings_text(bound, tuned),
            }
            if tuned and enough_status == "required":
                shown["tuned"] += f" (sufficient: {settings_text(bound, tuned_enough)})"
            table.add(row, shown)
    table.notes = [
        (
            "Every prior that reaches the target has mass Q-bar below r. The sufficient mass, on risks up to "
            "r, guarantees it. No prior goes below the floor."
        )
    ]
    table.notes += [PLANNED] * any(row["parameters"] for row in table)
    return table


def compare_b_min(
    bounds: Bounds, r: Any, q: Any = None, *, log_mass: Any = None, n: Any, delta: Any, assume: bool = False
) -> Table:
    """Each bound's floor and B_min(r, q), with one row for each bound and r."""
    if (q is None) == (log_mass is None):
        raise PacRegistryError("Give exactly one of q and log_mass, which is log(1 - q).")
    points, varying, setting = _points(r=r, q=q, log_mass=log_mass, n=n, delta=delta)
    table = Table(f"Least bound for a prior with mass q on risk r and the rest on risk 0: {setting}")
    for bound in steps(chosen(bounds, assume)):
        least = least_bound(bound, r, q, log_mass=log_mass, n=n, delta=delta, assume=True)
        floors = np.broadcast_to(
            least_bound(bound, 0, 0, n=n, delta=delta, assume=True).value, np.shape(least.value)
        )
        for index, (value, floor) in enumerate(
            zip(np.ravel(least.value).tolist(), floors.ravel().tolist(), strict=True)
        ):
            row, shown = _start(bound, points, index, varying, assume)
            tuned = {name: float(np.ravel(values)[index]) for name, values in least.parameters.items()}
            # B_min is rounded down, so a bound that is capped at the largest loss lands just under it.
            vacuous = value >= bound.max_loss * (1 - 1e-10)
            row |= {
                "floor": floor,
                "b_min": value,
                "status": "vacuous" if vacuous else "ok",
                "parameters": tuned,
            }
            shown |= {
                "floor": rounding.significant(floor, DOWN, 4),
                "B_min": Cell(rounding.significant(value, DOWN) + " (vacuous)" * vacuous),
                "tuned": settings_text(bound, tuned),
            }
            table.add(row, shown)
    table.notes += [PLANNED] * any(row["parameters"] for row in table)
    return table
