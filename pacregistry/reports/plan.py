"""The table of what each bound takes to reach a target."""

import math
from collections.abc import Mapping, Sequence

from pacregistry.bounds.bound import Bound
from pacregistry.certificates.divergences.given import (
    Measure,
    NeedsOwnDivergence,
    assign_measures,
    varying_symbols,
)
from pacregistry.certificates.loss_scaling import LossRange, range_text
from pacregistry.certificates.planning import Solution, solve_for
from pacregistry.certificates.planning_search import PlannedInput
from pacregistry.progress import steps
from pacregistry.reports.certificate_cells import doubt_remark, doubts
from pacregistry.reports.compare import PLANNED
from pacregistry.reports.selection import settings_text, validity_notes
from pacregistry.reports.tables import rounding
from pacregistry.reports.tables.table import Row, Table
from pacregistry.statuses import DOUBTS, PlanStatus
from pacregistry.validity.tuned_result import validity

_HEADINGS = {
    PlannedInput.N: "least n",
    PlannedInput.DIVERGENCE: "largest divergence",
    PlannedInput.RISK: "largest empirical risk",
    PlannedInput.MC_SAMPLES: "least Monte Carlo draws",
}
_UNITS: dict[str, str] = {Measure.KL: " (KL)", Measure.RENYI: " (Renyi)", Measure.DIVERGENCE: " (d)"}


def plan_table(
    bounds: Sequence[Bound],
    unknown: PlannedInput,
    target: float,
    given: Mapping[str, float],
    loss_range: LossRange | None = None,
) -> Table:
    """One row a bound. They have passed the gate, and `given` holds the known arguments of `certify`."""
    known = [f"{name} = {rounding.given(value)}" for name, value in given.items()]
    known += [f"loss in {range_text(loss_range)}"] if loss_range else []
    table = Table(f"To certify {rounding.given(target)}: {', '.join(known)}")
    for bound, plan in _plans(bounds, unknown, target, given, loss_range).items():
        if isinstance(plan, str):
            quantity, value, status, tuned, text = str(unknown), None, plan, {}, plan
        else:
            quantity, value, (status, text) = plan.quantity, plan.value, _outcome(plan)
            reachable = plan.status == PlanStatus.REACHABLE
            text += doubt_remark(validity(bound))
            tuned = {name: float(v) for name, v in plan.parameters.items()} if reachable else {}
        row: Row = {"bound": bound.spec, "quantity": quantity, "value": value, "status": status}
        shown = {"bound": bound.spec, _HEADINGS[unknown]: text, "tuned": settings_text(bound, tuned)}
        row |= {"parameters": tuned, "validity": validity(bound)}
        row |= {"remark": DOUBTS.get(validity(bound))} if doubts(bounds) else {}
        table.add(row, {**shown, "validity": validity(bound)})
    if any(row["parameters"] for row in table):
        table.notes.append(PLANNED)
    table.notes += validity_notes(bounds)
    return table


def _plans(
    bounds: Sequence[Bound],
    unknown: PlannedInput,
    target: float,
    given: Mapping[str, float],
    loss_range: LossRange | None,
) -> dict[Bound, Solution | str]:
    """Each bound's plan, or what it lacks."""
    measures, lacking = dict[Bound, Measure](), dict[Bound, str]()
    if unknown is not PlannedInput.DIVERGENCE:
        varying = varying_symbols(n=unknown is PlannedInput.N, delta=given.get("choices", 1) > 1)
        measures, lacking = assign_measures(bounds, given, varying, grids=False)

    def plan(bound: Bound) -> Solution | str:
        others = set(Measure) - {measures.get(bound)}
        arguments = {name: value for name, value in given.items() if name not in others}
        try:
            return lacking.get(bound) or solve_for(unknown, bound, loss_range, target=target, **arguments)
        except NeedsOwnDivergence as error:
            if len(bounds) == 1:
                raise
            return error.needs

    return {bound: plan(bound) for bound in steps(bounds)}


def _outcome(plan: Solution) -> tuple[str, str]:
    """The row's status, and the text of its cell."""
    status, value = str(plan.status), plan.value
    if status != PlanStatus.REACHABLE:
        return status, status
    if value == math.inf:
        return "no limit", "no limit"
    number = str(value) if isinstance(value, int) else rounding.significant(float(value), rounding.DOWN)
    return status, number + _UNITS.get(plan.quantity, "")
