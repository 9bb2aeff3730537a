"""The table of what each bound takes to reach a target."""

from collections.abc import Callable
from typing import Any

from pacregistry.certificates import planning
from pacregistry.certificates.evidence import ARGUMENTS, NeedsOwnDivergence
from pacregistry.declaration.bound import Bound
from pacregistry.numerics.progress import steps
from pacregistry.reports import rounding
from pacregistry.reports.certificate_table import assign_arguments
from pacregistry.reports.comparison import PLANNED
from pacregistry.reports.selection import settings_text
from pacregistry.reports.table import Table

_SOLVERS: dict[str, tuple[Callable[..., planning.Solution], str]] = {
    "n": (planning.sample_size, "least n"),
    "divergence": (planning.max_divergence, "largest divergence"),
    "risk": (planning.max_risk, "largest empirical risk"),
    "mc_samples": (planning.mc_sample_size, "least Monte Carlo draws"),
}
_UNITS = {"kl": " (KL)", "renyi": " (Renyi)", "divergence": " (d)"}


def plan_table(
    bounds: list[Bound], unknown: str, target: float, delta: float, given: dict[str, float]
) -> Table:
    """The bounds have passed the gate already."""
    solver, heading = _SOLVERS[unknown]
    setting = ", ".join(
        f"{name} = {rounding.given(value)}" for name, value in (given | {"delta": delta}).items()
    )
    table = Table(f"To certify {rounding.given(target)}: {setting}")
    others = {name: value for name, value in given.items() if name not in ARGUMENTS.values()}
    arguments: dict[Bound, str] = {}
    lacking: dict[Bound, str] = {}
    if unknown != "divergence":
        varying = ("n",) * (unknown == "n") + ("delta",) * (given.get("choices", 1) > 1)
        arguments, lacking = assign_arguments(bounds, given, varying)
    for bound in steps(bounds):
        row: dict[str, Any] = {
            "bound": bound.spec,
            "quantity": unknown,
            "value": None,
            "status": lacking.get(bound),
            "parameters": {},
        }
        if bound not in lacking:
            evidence = {arguments[bound]: given[arguments[bound]]} if arguments else {}
            try:
                found = solver(bound, target=target, delta=delta, assume=True, **others, **evidence)
            except NeedsOwnDivergence as error:
                if len(bounds) == 1:
                    raise
                row["status"] = error.needs
            else:
                status = (
                    "no limit"
                    if found.status == "reachable" and found.value == float("inf")
                    else found.status
                )
                tuned = found.parameters if found.status == "reachable" else {}
                row |= {
                    "quantity": found.quantity,
                    "value": found.value,
                    "status": status,
                    "parameters": tuned,
                }
        text = row["status"]
        if text == "reachable":
            text = (
                str(row["value"])
                if isinstance(row["value"], int)
                else rounding.significant(row["value"], rounding.DOWN)
            )
            text += _UNITS.get(row["quantity"], "")
        table.add(row, {"bound": bound.spec, heading: text, "tuned": settings_text(bound, row["parameters"])})
    table.notes = [PLANNED] * any(row["parameters"] for row in table)
    return table
