"""The input of `certify_table`: each run's numbers, and the columns that record them in the output."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from pacregistry.arguments.quantities import QUANTITIES, Unit
from pacregistry.bounds.bound import Bound
from pacregistry.certificates.loss_scaling import LossRange
from pacregistry.certificates.observations import Observations, observe
from pacregistry.errors import PacRegistryError, option
from pacregistry.hints import Floats, Integers
from pacregistry.io import numbers
from pacregistry.io.binding import DIVERGENCES, RANGE, Inputs, forms
from pacregistry.io.runs import INPUTS, default_range, is_held_out_alone, required_inputs
from pacregistry.io.saved_tables import SavedTable, used_name
from pacregistry.io.sheet import Cells, object_array
from pacregistry.reports.certificate_cells import range_inputs

if TYPE_CHECKING:
    import pandas

# Every table has these keys, even where they are empty, so that its keys do not depend on the flags.
_ALWAYS_RECORDED = ("delta", "choices", "mc_samples", "mc_delta", *RANGE)


@dataclass
class Runs:
    """What is known about each run.

    Attributes:
        values: An array for each input that is known, by the name of its keyword in `certify_table`.
        loss_range: The range of the loss, or None for the range that the bounds assume.
        kept: The input's columns, which the output repeats.
        inputs: The names of those that `values` came from.
        notes: What was read, and what was assumed.
        index: The labels of a DataFrame's rows.
        saved_table: What the input records, if it is itself a table of certificates.
    """

    values: dict[str, Floats]
    loss_range: LossRange | None
    kept: dict[str, Cells]
    inputs: list[str]
    notes: list[str] = field(default_factory=list)
    index: "pandas.Index[Any] | None" = None
    saved_table: SavedTable | None = None

    @classmethod
    def of_flags(cls, flags: Mapping[str, float], loss_range: LossRange | None) -> "Runs":
        for key in required_inputs(flags):
            if key not in flags:
                hint = (
                    f" A score on held-out examples needs only {option('test_risk')} and {option('test_n')}."
                )
                hint = hint if key in ("risk", "kl") else ""
                raise PacRegistryError(f"{option(key).rstrip('=')} is needed, or a file that has it.{hint}")
        values = {key: np.array([value]) for key, value in flags.items()}
        shown = ("test_risk", "test_n") if is_held_out_alone(flags) else ("risk", "n", *DIVERGENCES)
        kept = {key: array for key, array in values.items() if key in shown}
        return cls(values, loss_range, kept, list(kept))

    @classmethod
    def of_table(cls, inputs: Inputs, saved_table: SavedTable) -> "Runs":
        sheet = inputs.sheet
        values = {key: np.broadcast_to(value, len(sheet)) for key, value in inputs.known.items()}
        kept = _kept_columns(inputs, values)
        if saved_table.marker:  # An old certificate must not pass for a new one.
            kept = {f"{n} (input)" if f"{n} status" in kept else n: cells for n, cells in kept.items()}
        names = [*(source.name for source in inputs.plan.values()), *map(used_name, inputs.flags)]
        return cls(values, inputs.stated_range, kept, names, inputs.notes(), sheet.index, saved_table)

    def __len__(self) -> int:
        return len(self.values["delta"])

    def observe(self, prefix_free: bool, rows: Integers | slice = slice(None)) -> Observations:
        """The checked inputs of these runs."""
        numbers: dict[str, Any] = {key: self.values[key][rows] for key in INPUTS if key in self.values}
        if is_held_out_alone(numbers):
            if estimates := sorted(numbers.keys() & {"mc_samples", "mc_delta"}):
                raise PacRegistryError(
                    f"{option(estimates[0])} is for a posterior, which needs a divergence. A held-out score "
                    "is for the one predictor that was scored."
                )
            numbers |= {"risk": numbers["test_risk"], "n": numbers["test_n"]}
        return observe(**numbers | {"prefix_free": prefix_free}, loss_range=self.loss_range)

    def missing_inputs(self, bounds: Sequence[Bound], table: Mapping[str, object]) -> dict[str, Cells]:
        """The columns to add to `table` so that it records every input, under names that are read back."""
        inputs = {"choices": 1.0, **self.values, **range_inputs(self.loss_range or default_range(bounds))}
        names, columns = {name.lower() for name in table}, {}
        for key in dict.fromkeys([*_ALWAYS_RECORDED, *INPUTS]):
            value, own = inputs.get(key), table.get(key)
            cells = np.broadcast_to(object_array([None]) if value is None else value, len(self))
            is_recorded = (
                isinstance(own, np.ndarray) and own.dtype.kind in "if" and np.array_equal(own, cells)
            )
            if used_name(key) in table or (key in names and not is_recorded):
                columns[used_name(key)] = _counts_as_integers(key, cells)
            elif not is_recorded and (value is not None or key in _ALWAYS_RECORDED):
                columns[key] = _counts_as_integers(key, cells)
        return columns


def _counts_as_integers(key: str, values: Cells) -> Cells:
    """A broadcast column stays broadcast, since that is quick to write."""
    if QUANTITIES[key].unit is not Unit.COUNT or values.dtype == object or values.max() >= 2**63:
        return values
    return np.broadcast_to(int(values[0]), len(values)) if values.strides == (0,) else values.astype(np.int64)


def _kept_columns(inputs: Inputs, values: Mapping[str, Floats]) -> dict[str, Cells]:
    """The file's columns. One that a flag overrides is marked as not used, and the flag's value is added."""
    replaced = {
        name: key
        for key in inputs.flags
        for _, name in inputs.named_like(*forms(key))
        if key != "n" or np.any(numbers.lenient_values(inputs.sheet.columns[name]) != values["n"])
    }
    kept = {
        f"{name} (not used)" if name in replaced else name: cells
        for name, cells in inputs.sheet.output_columns.items()
    }
    for key, (form, name) in inputs.plan.items():
        # Numbers replace their text, so that spelling does not change a row. A column in other units stays.
        if inputs.meanings.get(name) == form == key and inputs.used[name].endswith(repr(name)):
            kept[name] = _counts_as_integers(key, values[key])
    return kept | {used_name(key): values[key] for key in replaced.values()}
