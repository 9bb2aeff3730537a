"""The columns of a saved table of certificates, and the bounds that its names stand for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import every_bound, get, is_shipped, split_spec
from pacregistry.errors import PacRegistryError, command_line
from pacregistry.hints import Floats
from pacregistry.io import numbers
from pacregistry.io.binding import RANGE, Inputs
from pacregistry.io.columns import ColumnMatch
from pacregistry.io.options import FileOptions
from pacregistry.io.saved_tables import used_name
from pacregistry.io.sheet import Sheet
from pacregistry.reports.certificate_cells import holds_value
from pacregistry.reports.verify.findings import Finding
from pacregistry.validity.gate import Needs

WHOLE_TABLE = "Verify the table as it was saved, with all its columns"


class SavedColumns(Inputs):
    """A sheet that the library wrote.

    Attributes:
        is_earlier: Whether a release before 0.3.0 wrote it, without all its inputs.
        checked: The columns that have been used.
    """

    def __init__(self, sheet: Sheet, options: FileOptions, given: Sequence[Bound]) -> None:
        super().__init__(sheet, replace(options, wanted=("risk", "delta", "kl", "divergence")), {})
        self._given = {bound.name: bound.family for bound in given}
        self.is_earlier, self.checked = RANGE[1] not in sheet.columns, set[str]()

    def values(self, name: str, required: bool = False) -> Floats:
        """A column's numbers, with NaN for a cell that is empty or a column that is absent."""
        if name not in self.sheet.columns:
            if required:
                raise self.error(f"there is no column {name!r}. {WHOLE_TABLE}")
            return np.full(len(self.sheet), np.nan)
        self.checked.add(name)
        # Read as a count, or else as a divergence, which may be any number.
        values, is_percent = self.parse(ColumnMatch("n" if name in ("n", "n_pair") else "divergence", name))
        if required:
            self.refuse(np.isnan(values), name, "is missing")
        return np.where(is_percent, values / 100, values)

    def values_or(self, name: str, default: Floats) -> Floats:
        """A column that an earlier table may lack."""
        is_left_out = self.is_earlier and name not in self.sheet.columns
        return default if is_left_out else self.values(name, required=True)

    def texts(self, name: str) -> list[str]:
        cells = self.sheet.columns.get(name, np.full(len(self.sheet), ""))
        return ["" if cell is None else str(cell).strip() for cell in cells]

    def named_values(self, name: str) -> list[dict[str, Any]]:
        """Each row's parameters or statistics. CSV has them as "a=1,b=2", and JSON has a key for each."""
        rows: list[dict[str, Any]] = [split_spec(f":{text}")[1] for text in self.texts(name)]
        for key in (key for key in self.sheet.columns if key.startswith(f"{name}.")):
            for row, value in zip(rows, self.values(key), strict=True):
                row |= {} if np.isnan(value) else {key.removeprefix(f"{name}."): value}
        try:
            return [{key: float(value) for key, value in row.items()} for row in rows]
        except ValueError as error:
            raise self.error(f"the column {name!r} cannot be read: {error}") from None

    @property
    def is_joint(self) -> bool:
        if "holds" not in self.sheet.columns:
            return False
        known, texts = (holds_value(True), holds_value(False)), np.array(self.texts("holds"))
        self.refuse(~np.isin(texts, known), "holds", f"must be {known[0]!r} or {known[1]!r}")
        return known[0] in texts

    def restore_infinite_divergences(self) -> None:
        """JSON and CSV have an empty cell for an infinite number."""
        columns = self.sheet.columns
        names = [name for key in ("kl", "renyi", "divergence") for name in (key, used_name(key))]
        # A column with a status holds the certificates of a bound that has the same name.
        for name in (name for name in names if name in columns and f"{name} status" not in columns):
            gaps = numbers.is_missing(columns[name])
            if gaps.any() and all(map(numbers.looks_numeric, columns[name][~gaps])):
                columns[name] = np.where(gaps, np.inf, columns[name])

    def unchecked(self) -> list[str]:
        """The columns that have a number in them, and have not been used."""

        def has_number(name: str) -> bool:
            cells = self.sheet.columns[name]
            is_flag = str(cells[0]) in ("True", "False") or "parameters." in name
            return not is_flag and numbers.holds_numbers(cells) and any(map(numbers.looks_numeric, cells))

        return [name for name in self.sheet.columns if name not in self.checked and has_number(name)]

    def names_a_bound(self, spec: str) -> bool:
        return spec.partition(":")[0] in {*self._given, *(bound.name for bound in every_bound())}

    def bound(self, spec: str) -> Bound:
        name, settings = split_spec(spec)
        try:
            # A table holds a bound's own name, so one that reads as an alias was another plugin's.
            if not self.names_a_bound(name):
                raise PacRegistryError(f"No bound is named {name!r}.")
            return get(self._given.get(name, name), **settings)
        except PacRegistryError as error:
            how = "--plugin, or with --D and --b" if command_line.get() else "bounds="
            advice = f"A table only names its bounds, so give one that is not installed with {how}"
            raise self.error(f"{error} {advice}") from None

    def finding(self, name: str, stated: Floats, recomputed: Floats) -> Finding:
        """For a whole column. An empty cell claims nothing."""
        rows = np.flatnonzero(~np.isnan(stated))
        return Finding(name, self.sheet.row_numbers[rows].tolist(), stated[rows], recomputed[rows])


def examine_named_bound(finding: Finding, bound: Bound, claimed: Sequence[str], needs: Needs) -> None:
    finding.examine_bound(bound, claimed, needs)
    if not is_shipped(bound):
        finding.trusted.append(f"The table's {bound.name} is the bound that has this name here.")
