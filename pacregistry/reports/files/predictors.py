"""A file read as a risk prior."""

from typing import Any

import numpy as np

from pacregistry.errors import PacRegistryError
from pacregistry.priors.risk_prior import RiskPrior
from pacregistry.reports.files.columns import Columns
from pacregistry.reports.files.sheet import looks_numeric

_TRUTH = {"true": 1, "false": 0}


def _from_losses(columns: Columns, n: float) -> RiskPrior:
    sheet, names = columns.sheet, list(columns.sheet.columns)
    if len(names) == n + 1 and names[0] == "column 1":
        names = names[1:]  # The index that pandas writes.
    if len(names) != n:
        raise PacRegistryError(
            f"With --losses, {sheet.source} needs one row for each predictor and one column for each of the "
            f"{n:.0f} examples. It has {len(sheet.places)} rows and {len(names)} columns."
        )
    for name in names:
        if isinstance(cells := sheet.columns[name], list):
            sheet.columns[name] = [_TRUTH.get(str(cell).lower(), cell) for cell in cells]
    total = sum(columns.read("risk", name) for name in names)
    columns.used = {"": f"losses of one predictor a row, on {len(names)} examples"}
    return RiskPrior(total / len(names))


def prior_from_file(columns: Columns, losses: bool, n: float) -> tuple[RiskPrior, dict[str, Any]]:
    """The prior, and the columns that it did not use."""
    if losses:
        return _from_losses(columns, n), {}
    sheet, found = columns.sheet, columns.find("risk", "accuracy")
    first = next(iter(sheet.columns))
    if found is None and len(sheet.columns) == 1 and first.isdigit():
        found = "risk", first
    if found is None:
        hint = (
            "For a matrix of per-example losses, pass --losses."
            if len(sheet.places) > 1
            else "Write one predictor a row."
        )
        raise PacRegistryError(f"{columns.missing(('risk', 'accuracy'))} {hint}")
    risks, weights = columns.read(*found), {}
    if found := columns.find("weight", "log_weight"):
        weights[f"{found[0]}s"] = columns.read(*found)
    others = {name: cells for name, cells in sheet.columns.items() if name not in columns.used}
    if not weights:
        numeric = [
            repr(name)
            for name, cells in others.items()
            if isinstance(cells, np.ndarray) or looks_numeric(cells[0])
        ]
        columns.used[""] = (
            "equal weights"
            + f" (if {' or '.join(numeric[:5])} holds them, pass --weight-column)" * bool(numeric)
        )
    return RiskPrior(risks, **weights), others
