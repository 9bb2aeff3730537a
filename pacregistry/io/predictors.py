"""Reads the input of `prior`: a finite prior, as a row for each predictor with its risk or its losses."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pacregistry.certificates.loss_scaling import LossRange
from pacregistry.errors import option
from pacregistry.hints import Floats
from pacregistry.io.binding import RANGE, Flags, Inputs, Ranges, forms
from pacregistry.io.columns import ColumnMatch
from pacregistry.io.conflicts import require_no_conflict
from pacregistry.io.locate.tables import read_sheet
from pacregistry.io.matrices.losses import open_losses, read_loss_matrix, transpose_advice
from pacregistry.io.matrices.weights import take_weights
from pacregistry.io.options import FileOptions
from pacregistry.io.rows import drop_incomplete, refuse_summaries
from pacregistry.io.saved_tables import SavedTable
from pacregistry.io.sheet import Cells, object_array
from pacregistry.posteriors.risk_prior import mean_losses

_SETTING = ("n", "delta", "choices")  # Each has one value for the whole file.


class Predictors(NamedTuple):
    """A finite prior, with `risks` in the loss's own units, and the `labels` that name its predictors."""

    risks: Floats
    log_weights: Floats | None
    n: float
    delta: float
    choices: float
    loss_range: LossRange | None
    labels: dict[str, Cells]
    notes: list[str]


def read_predictors(
    path: Path, options: FileOptions, flags: Flags, ranges: Ranges, losses: bool = False
) -> Predictors:
    """`flags` may give n, delta and choices. With `losses`, the file is a matrix of per-example losses."""
    options = replace(options, wanted=forms("weight", *_SETTING, *RANGE, "losses" if losses else "risk"))
    inputs = (
        open_losses(path, options, flags) if losses else Inputs(read_sheet(path, options), options, flags)
    )
    saved_table = SavedTable(inputs)
    inputs.bind_range(*ranges)
    inputs.bind(*_SETTING)
    risks, logs, labels = _from_losses(inputs) if losses else _from_risks(inputs)
    saved_table.require_inputs()
    inputs.require(["n", "delta"])
    inputs.known |= {"risk": risks} if logs is None else {"risk": risks, "weight": logs}
    require_no_conflict(inputs)
    notes = inputs.notes() + (["No column holds weights, so the prior is uniform."] if logs is None else [])
    n, delta, choices = (float(inputs.known.get(key, 1)) for key in _SETTING)
    return Predictors(risks, logs, n, delta, choices, inputs.stated_range, labels, notes)


def _read_setting(inputs: Inputs) -> None:
    inputs.known |= {key: inputs.constant(inputs.plan[key]) for key in _SETTING if key in inputs.plan}


def _from_risks(inputs: Inputs) -> tuple[Floats, Floats | None, dict[str, Cells]]:
    sheet, plan = inputs.sheet, inputs.plan
    inputs.bind("risk", "weight")
    if sheet.columns.keys() - set(sheet.index_columns) in ({"0"}, {"1"}):  # A bare list holds the risks.
        plan.setdefault("risk", ColumnMatch("risk", "0" if "0" in sheet.columns else "1"))
    hint = "A row is a predictor. For a matrix of per-example losses, pass --losses."
    inputs.require(["risk"], one_value=False, hint=hint)
    refuse_summaries(inputs, [name for name, cells in sheet.columns.items() if cells.dtype == object])
    drop_incomplete(inputs, [plan[key].name for key in ("risk", "weight") if key in plan])
    risks, logs = inputs.read(plan["risk"]), inputs.read(plan["weight"]) if "weight" in plan else None
    _read_setting(inputs)
    labels = {name: cells for name, cells in sheet.output_columns.items() if name not in inputs.used}
    return risks, logs, labels


def _from_losses(inputs: Inputs) -> tuple[Floats, Floats | None, dict[str, Cells]]:
    """The shape is checked against n: if transposed, the easiest example would be the best predictor."""
    _read_setting(inputs)
    logs, (losses, names) = take_weights(inputs, "prior").get("prior"), read_loss_matrix(inputs)
    (predictors, examples), n = losses.shape, inputs.known.get("n")
    if n != examples and (n or predictors > examples):
        stated = f", but n is {n:.15g}" if n else ""
        raise inputs.error(
            f"it has {predictors} predictors by {examples} examples{stated}. If rows and columns are "
            f"swapped, {transpose_advice(inputs.options)}. If not, pass {option('n', examples)}"
        )
    inputs.known["n"] = examples
    labels = {} if all(map(str.isdigit, names)) else {"predictor": object_array(names)}
    return mean_losses(losses), logs, labels
