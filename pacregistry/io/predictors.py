"""A file read as a finite prior, under the same rules as a file of runs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pacregistry.certificates.scaling import LossRange
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats
from pacregistry.io import doubts
from pacregistry.io.columns import Columns, Found
from pacregistry.io.matrices import losses_of
from pacregistry.io.names import is_sampled
from pacregistry.io.quantities import QUANTITIES, RISKS, WEIGHTS, flag_of
from pacregistry.io.runs import require_choices_read, require_same_n
from pacregistry.io.sheet import Cells, objects, some
from pacregistry.io.values import Values
from pacregistry.priors.risk_prior import RiskPrior, mean_losses


@dataclass(frozen=True)
class Predictors:
    """A finite prior, with its n, delta and choices, and the columns whose `labels` name its predictors.

    `risks` are in the loss's own units. `log_weights` is None for equal weights.
    """

    risks: Floats
    log_weights: Floats | None
    n: float
    delta: float
    choices: float
    labels: dict[str, Cells]
    notes: list[str]

    def prior(
        self, loss_range: LossRange | None, partial: bool = False, normalize: bool = False
    ) -> RiskPrior:
        return RiskPrior(
            self.risks,
            log_weights=self.log_weights,
            loss_range=loss_range,
            partial=partial,
            normalize=normalize,
        )


def read_predictors(reader: Values, flags: Mapping[str, float], losses: bool = False) -> Predictors:
    """`flags` may give n, delta and choices. With `losses`, the file is a matrix of per-example losses."""
    columns = reader.columns
    risk, weight = (None, None) if losses else (_risk_column(columns), columns.find(*WEIGHTS))
    if risk:
        columns.keep_runs([found.name for found in (risk, weight) if found])
    risks, logs = (reader.read(found) if found else None for found in (risk, weight))
    setting, remarks = _setting(reader, flags, needed=("delta",) if losses else ("n", "delta"))
    if risk and risks is not None:
        doubts.mind_sampling(columns, risk)
        doubts.mind_n(columns, setting["n"])
        doubts.mind_range(columns, risk, reader.risk.low, reader.risk.high)
        doubts.mind_subsample(columns)
        if not weight:
            doubts.mind_weights(columns)
        labels = {name: cells for name, cells in columns.sheet.shown.items() if name not in columns.used}
        notes = columns.notes(*([] if weight else [_equal_weights(columns)]))
    else:
        found = losses_of(reader)
        if "n" not in setting and len(found.matrix) > found.matrix.shape[1]:
            columns.caution(
                "There are more predictors than examples. If that is the wrong way round, these certificates "
                "may be too low: change --transpose. -n confirms the number of examples."
            )
        _require_examples(columns, found.matrix.shape, setting.setdefault("n", found.matrix.shape[1]))
        risks, logs, notes = mean_losses(found.matrix), found.log_weights, found.notes
        labels = {"predictor": objects(found.names)} if not all(map(str.isdigit, found.names)) else {}
    return Predictors(
        risks, logs, setting["n"], setting["delta"], setting.get("choices", 1), labels, notes + remarks
    )


def _risk_column(columns: Columns) -> Found:
    sheet, found = columns.sheet, columns.find(*RISKS)
    first, *others = (name for name in sheet.columns if name not in sheet.index_columns)
    if found is None and not others and first.isdigit():
        return Found("risk", first)
    if found is None:
        hint = "For a matrix of per-example losses, pass --losses."
        hint = hint if len(sheet) > 1 else "Write one predictor a row, or pass --transpose."
        raise PacRegistryError(f"{columns.missing(RISKS, one_value=False)} {hint}")
    if found.key not in columns.flagged and is_sampled(found.name):
        raise PacRegistryError(
            f"{sheet.source}: {found.name!r} seems to be a Monte Carlo estimate, and a prior needs exact "
            f"risks. If they are exact, pass {QUANTITIES[found.key].flag} {found.name!r}."
        )
    return found


def _setting(
    reader: Values, flags: Mapping[str, float], needed: tuple[str, ...]
) -> tuple[dict[str, float], list[str]]:
    """n, delta and choices, from flags or else from columns, and a note on each column that is replaced."""
    columns, setting, notes = reader.columns, dict(flags), []
    for key in ("n", "delta", "choices"):
        if key in flags and key in columns.flagged:
            raise PacRegistryError(f"Give only one of {flag_of(key)} and {QUANTITIES[key].flag}.")
        if key == "n" and key in flags:
            require_same_n(reader, flags["n"])
        elif key in flags:
            for _, name in columns.named_like(key):
                columns.settled.add(name)
                notes.append(f"{name!r} was not used: {key} = {flags[key]:.15g} from {flag_of(key)}.")
        elif found := columns.find(key):
            values = reader.read(found)
            if (differs := values != values[0]).any():
                reason = f"differs from the first row's, and a prior has one {key}"
                raise reader.fault(int(np.argmax(differs)), found.name, reason)
            setting[key] = float(values[0])
        elif key in needed:
            raise columns.missing((key,))
    if "choices" not in setting:
        require_choices_read(columns)
    columns.refuse_resembling(
        "mc_samples",
        "a number of Monte Carlo draws",
        "A prior needs exact risks, so use `certify` for estimates",
    )
    return setting, notes


def _equal_weights(columns: Columns) -> str:
    names = [n for n in columns.sheet.columns if n not in columns.used and n not in columns.settled]
    numeric = [repr(name) for name in names[:100] if columns.holds_numbers(name)]
    return "equal weights" + (
        f" (if one of {some(numeric, 5)} holds them, pass --weight-column)" if numeric else ""
    )


def _require_examples(columns: Columns, shape: tuple[int, ...], n: float) -> None:
    if shape[1] != n:
        rows, across = shape[::-1] if columns.options.transpose else shape
        hint = (
            " Drop --transpose." if columns.options.transpose else " Pass --transpose if a row is an example."
        )
        raise PacRegistryError(
            f"With --losses, {columns.sheet.source} needs each predictor's loss on each of the {n:.15g} "
            f"examples. It has {rows} rows and {across} columns of losses.{hint if shape[0] == n else ''}"
        )
