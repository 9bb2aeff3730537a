"""The table of `plan`: the sample size, risk or divergence with which each bound reaches a target."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pacregistry.bounds.bound import Bound
from pacregistry.certificates.divergences.input_kinds import (
    DivergenceInput,
    NeedsOwnDivergence,
    assign_inputs,
    varying_symbols,
)
from pacregistry.certificates.loss_scaling import LossRange, range_text
from pacregistry.certificates.planning import Solution, solve_for
from pacregistry.certificates.planning_search import PlannedInput
from pacregistry.progress import steps
from pacregistry.reports.tables import rounding
from pacregistry.reports.tables.columns import Column, make_table
from pacregistry.reports.tables.table import Table
from pacregistry.reports.wording import parameters_text, validity_notes
from pacregistry.statuses import VALIDITY_LABELS, PlanStatus
from pacregistry.validity.tuned_result import validity, validity_remark

_TUNED = "A row with tuned parameters holds only if they are set to those values before seeing the data."

_HEADINGS = {
    PlannedInput.N: "minimum n",
    PlannedInput.DIVERGENCE: "largest divergence",
    PlannedInput.RISK: "largest empirical risk",
    PlannedInput.MC_SAMPLES: "minimum Monte Carlo draws",
}
_UNITS: dict[str, str] = {
    DivergenceInput.KL: " (KL)",
    DivergenceInput.RENYI: " (Renyi)",
    DivergenceInput.DIVERGENCE: " (d)",
}


class _PlanRow(NamedTuple):
    quantity: str
    value: object
    status: str
    text: str
    parameters: dict[str, float]


def plan_table(
    bounds: Sequence[Bound],
    unknown: PlannedInput,
    target: float,
    given: Mapping[str, float],
    loss_range: LossRange | None = None,
) -> Table:
    """One row for each bound. The bounds have passed the gate. `given` has the known inputs of `certify`.

    A bound that cannot use the divergence that was given has what it lacks as its status.
    """
    measures, lacking = dict[Bound, DivergenceInput](), dict[Bound, str]()
    if unknown is not PlannedInput.DIVERGENCE:
        varying = varying_symbols(n=unknown is PlannedInput.N, delta=given.get("choices", 1) > 1)
        measures, lacking = assign_inputs(bounds, given, varying, grids=False)

    def row(bound: Bound) -> _PlanRow:
        other_measures = set(DivergenceInput) - {measures.get(bound)}
        arguments = {name: value for name, value in given.items() if name not in other_measures}
        try:
            if bound not in lacking:
                return _solved_row(solve_for(unknown, bound, loss_range, target=target, **arguments))
        except NeedsOwnDivergence as error:
            if len(bounds) == 1:
                raise
            lacking[bound] = error.needs
        return _PlanRow(str(unknown), None, lacking[bound], lacking[bound], {})

    quantities, values, statuses, texts, tuned = zip(*map(row, steps(bounds)), strict=True)
    heading, verdicts = _HEADINGS[unknown], list(map(validity, bounds))
    columns = [
        Column("bound", [bound.spec for bound in bounds], "bound"),
        Column("quantity", quantities),
        Column("value", values, heading, of=(texts,)),
        Column("status", statuses),
        Column("parameters", tuned, "tuned", parameters_text, of=(bounds, tuned)),
        Column("validity", verdicts, "validity"),
    ]
    if VALIDITY_LABELS.keys() & verdicts:
        columns.append(Column("remark", list(map(VALIDITY_LABELS.get, verdicts))))
    loss = f", loss in {range_text(loss_range)}" if loss_range else ""
    title = f"To certify {rounding.in_full(target)}: {rounding.assignments(given)}{loss}"
    return make_table(title, columns, ([_TUNED] if any(tuned) else []) + validity_notes(bounds))


def _solved_row(plan: Solution) -> _PlanRow:
    status, value, remark = str(plan.status), plan.value, validity_remark(plan.validity)
    if status != PlanStatus.REACHABLE:
        max_n = plan.untuned.max_n if plan.quantity == PlannedInput.N else math.inf
        within = f" with n <= {max_n}" if max_n < math.inf else ""
        return _PlanRow(plan.quantity, value, status, status + within + remark, {})
    if value == math.inf:
        status = text = "no limit"
    else:
        text = str(value) if isinstance(value, int) else rounding.significant(float(value), rounding.DOWN)
        text += _UNITS.get(plan.quantity, "")
    tuned = {name: float(setting) for name, setting in plan.parameters.items()}
    return _PlanRow(plan.quantity, value, status, text + remark, tuned)
