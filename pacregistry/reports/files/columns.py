"""Finding the columns that hold each quantity, and reading them as checked arrays."""

import sys
from collections.abc import Collection
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pacregistry.errors import PacRegistryError, suggestion
from pacregistry.numerics.progress import steps
from pacregistry.reports.files import numbers
from pacregistry.reports.files.quantities import QUANTITIES, Quantity, meaning, says_percent
from pacregistry.reports.files.reader import read_sheet
from pacregistry.reports.files.sheet import Layout, Sheet

_BLOCK = 20_000


@dataclass(frozen=True)
class Options:
    """What the user has said about a file. `columns` maps a quantity to the name of its column."""

    columns: dict[str, str] = field(default_factory=dict)
    header: bool | None = None
    percent: bool | None = None
    decimal: str | None = None
    sheet: str | None = None

    @property
    def layout(self) -> Layout:
        named = {name.lower() for name in self.columns.values() if not name.isdigit()}
        return Layout(
            self.header is not False,
            lambda name: name.lower() in named or meaning(name) is not None,
            self.sheet,
            bool(self.header),
        )


class Columns:
    def __init__(self, sheet: Sheet, options: Options, max_loss: float = 1.0) -> None:
        if options.decimal not in (None, ".", ","):
            raise PacRegistryError(f"--decimal {options.decimal} must be . or ,")
        self.sheet, self.options, self.max_loss = sheet, options, max_loss
        self.used: dict[str, str] = {}
        self._percentages: dict[str, bool] = {}
        self._flagged = {key: self._by_name(name) for key, name in options.columns.items()}

    @classmethod
    def of_file(cls, path: Path, options: Options, max_loss: float) -> "Columns":
        return cls(read_sheet(path, options.layout), options, max_loss)

    @property
    def listing(self) -> str:
        names = list(map(repr, self.sheet.columns))
        return f"Its columns are {', '.join(names[:15])}{', ...' * (len(names) > 15)}."

    def _by_name(self, name: str) -> str:
        names = list(self.sheet.columns)
        for matches in (
            [c for c in names if c == name],
            [c for c in names if c.lower() == name.lower().strip()],
        ):
            if len(matches) == 1:
                return matches[0]
        if name.isdecimal() and len(name) < 10 and 1 <= int(name) <= len(names):
            return names[int(name) - 1]
        raise PacRegistryError(
            f"{self.sheet.source} has no column {name!r}.{suggestion(name, names)} {self.listing}"
        )

    def find(self, *keys: str) -> tuple[str, str] | None:
        """The quantity, out of some that say the same thing, and the one column that holds it."""
        found = [(key, self._flagged[key]) for key in keys if key in self._flagged]
        if len(found) > 1:
            raise PacRegistryError(
                f"Give only one of {' and '.join(QUANTITIES[key].flag for key, _ in found)}."
            )
        free = [name for name in self.sheet.columns if name not in self._flagged.values()]
        found = found or [(key, name) for key in keys for name in free if meaning(name) == key]
        if len(found) > 1:
            options = " or ".join(f"{QUANTITIES[key].flag} {name!r}" for key, name in found[:6])
            raise PacRegistryError(
                f"{self.sheet.source} has {len(found)} columns that could give the {keys[0]}. Choose "
                f"with {options}."
            )
        return found[0] if found else None

    def missing(self, keys: Collection[str], flag: str = "") -> PacRegistryError:
        flags = " or ".join(QUANTITIES[key].flag for key in keys)
        value = f", or give one value for all rows with {flag}" if flag else ""
        return PacRegistryError(
            f"{self.sheet.source} has no column for {next(iter(keys))}. Name it with {flags}{value}. "
            f"{self.listing}"
        )

    @cached_property
    def _marks(self) -> set[str]:
        if self.options.decimal:
            return {self.options.decimal}
        relevant = [
            c for name, c in self.sheet.columns.items() if meaning(name) or name in self._flagged.values()
        ]
        return set().union(
            *(numbers.decimal_marks(column[:_BLOCK]) for column in relevant if isinstance(column, list))
        )

    def read(self, key: str, name: str) -> Any:
        """The column as floats. An accuracy comes back as the risk."""
        quantity, cells = QUANTITIES[key], self.sheet.columns[name]
        percent = quantity.share and (
            says_percent(name) if self.options.percent is None else self.options.percent
        )
        complement = key.endswith("accuracy")
        if isinstance(cells, np.ndarray):
            values = cells.astype(float) / (100 if percent else 1)
            result = 1 - values if complement else values
        else:
            values, result = np.empty((2, len(cells)))
            signs = np.zeros(len(cells), dtype=bool)
            for start in steps(range(0, len(cells), _BLOCK)):
                for index in range(start, min(start + _BLOCK, len(cells))):
                    value, signs[index] = self._cell(index, name, quantity)
                    value = value.scaleb(-2) if percent or signs[index] else value
                    values[index], result[index] = value, 1 - value if complement else value
            unsigned = ~signs & (values != 0)
            if (
                signs.any()
                and unsigned.any()
                and quantity.share
                and not percent
                and self.options.percent is None
            ):
                raise self._fault(
                    int(np.argmax(unsigned)),
                    name,
                    "has no % sign, and others in its column do. Say "
                    "what it is with --percent or --no-percent",
                )
        self._check(quantity, name, values, bool(percent))
        if percent and not says_percent(name):
            self._percentages[name] = bool(values.max() > 0.01)
            if len(set(self._percentages.values())) > 1 and len(self._percentages) == 2:
                raise PacRegistryError(
                    f"{self.sheet.source}: only one of {' and '.join(map(repr, self._percentages))} has "
                    "values above 1, so --percent may not fit both. Drop it, and put % in the header of "
                    "each column of percentages."
                )
        how = " as a percentage" * bool(percent) + " (risk = 1 - accuracy)" * complement
        self.used[name] = f"{key.replace('_over_', '/')} from {name!r}{how}"
        return result

    def numbers(self, name: str) -> Any:
        """A column that is only compared with something, as floats."""
        cells = self.sheet.columns[name]
        quantity = QUANTITIES[meaning(name) or "divergence"]
        return (
            cells
            if isinstance(cells, np.ndarray)
            else np.array([float(self._cell(i, name, quantity)[0]) for i in range(len(cells))])
        )

    def _cell(self, index: int, name: str, quantity: Quantity) -> tuple[Decimal, bool]:
        try:
            value, percent = numbers.number(self.sheet.columns[name][index], self._marks, quantity.whole)
            numbers.as_float(value)
        except PacRegistryError as error:
            cell, hint = self.sheet.columns[name][index], "." * (str(error)[-1] != ",")
            if isinstance(cell, str) and meaning(cell):
                hint += " If the table has one column a run, transpose it."
            elif cell is None and self.sheet.source.endswith(".xlsx"):
                hint += " If the cell holds a formula, open the workbook and save it."
            raise PacRegistryError(f"{self.sheet.where(index, name)}: {error}{hint}") from None
        if quantity.key == "weight" and value > 0 and float(value) < sys.float_info.min:
            raise self._fault(
                index, name, "is too small for a float. Give log weights, with --log-weight-column"
            )
        if percent and not (quantity.share or quantity.high == 1 or quantity.key == "weight"):
            raise self._fault(index, name, f"is a percentage, which {quantity.key} cannot be")
        return value, percent

    def _fault(self, index: int, name: str, text: str) -> PacRegistryError:
        return PacRegistryError(
            f"{self.sheet.where(index, name)}: {self.sheet.columns[name][index]!s:.60} {text}."
        )

    def _check(self, quantity: Quantity, name: str, values: Any, percent: bool) -> None:
        if quantity.key == "risk" and self.max_loss < np.inf:
            quantity = Quantity("risk", "", high=self.max_loss, share=True)
        bad = ~np.asarray(quantity.admits(values)) | (quantity.whole & (values != np.floor(values)))
        if bad.any():
            index = int(np.argmax(bad))
            hint = ""
            if quantity.share and not percent and 1 < values[index] <= 100:
                hint = ". If the column holds percentages, pass --percent"
            elif values[index] in (-1, -99, -999, -9999) or np.isnan(values[index]):
                hint = ". If it marks a missing value, fill it in or remove the row"
            raise self._fault(index, name, f"must be {quantity.demand}{hint}")

    def notes(self) -> list[str]:
        used = "; ".join(self.used.values())
        return [f"Read {len(self.sheet.places)} row(s): {used}.", *self.sheet.notes]
