"""A column as checked numbers, in the library's units."""

import math
import re
import sys
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from functools import cached_property

import numpy as np

from pacregistry import margins
from pacregistry.certificates.observations import NEGATIVE_ROUNDING
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Mask
from pacregistry.io import numbers
from pacregistry.io.columns import Columns, Found
from pacregistry.io.names import Unit, logarithm_base, meaning, unit, words
from pacregistry.io.quantities import QUANTITIES, Quantity

# For KL/n, n is taken to be 1000.
_NEGATIVE_ROUNDING = {
    "kl": NEGATIVE_ROUNDING,
    "renyi": NEGATIVE_ROUNDING,
    "kl_over_n": NEGATIVE_ROUNDING / 1000,
}
_EASILY_SWAPPED = (
    {"kl", "kl_over_n"},
    {"risk", "accuracy"},
    {"test_risk", "test_accuracy"},
    {"weight", "log_weight"},
)
_PLACEHOLDERS = (-1, -99, -999, -9999)


class Values:
    """Reads the columns of one sheet, for a loss between `low` and `high`."""

    def __init__(self, columns: Columns, low: float = 0.0, high: float = 1.0) -> None:
        self.columns, self.options = columns, columns.options
        ends = f"[{']' if math.isfinite(high) else ')'}"
        self.risk = replace(QUANTITIES["risk"], low=low, high=high, ends=ends)
        self.as_written: set[str] = set()
        """Columns whose values are the numbers in their cells, in no other unit."""
        self._above_one_percent: dict[str, bool] = {}

    def read(self, found: Found) -> Floats:
        """The column's values. An accuracy comes back as the risk, and a weight as its logarithm."""
        key, name = found
        quantity = self.risk if key.endswith("risk") else QUANTITIES[key]
        parsed = self.parse(name, quantity)
        if (gaps := np.isnan(parsed.values)).any():
            raise self.missing(int(np.argmax(gaps)), name)
        values, how = self._in_units(parsed, name, quantity)
        self.as_written |= set() if how else {name}
        if (rounded := (values < 0) & (values >= -_NEGATIVE_ROUNDING.get(key, 0))).any():
            self.columns.sheet.notes.append(
                f"{rounded.sum()} value(s) of {name!r} just below 0, down to {values[rounded].min():g}, were "
                "taken for rounding errors and read as 0."
            )
            values[rounded] = 0
        self.check(values, name, quantity)
        self._mind_misnaming(found, values)
        if key.endswith("accuracy"):
            if self.risk.low != 0 or self.risk.high not in (1, math.inf):
                raise PacRegistryError(
                    f"{self.columns.sheet.source}: {name!r} is an accuracy, which gives no risk for a loss "
                    f"{self.risk.demand}. Name the column of mean losses with --risk-column."
                )
            values, how = numbers.tidy(1 - values, values, 14), f"{how} (risk = 1 - accuracy)"
        self.columns.used[name] = f"{key.replace('_over_', '/')} from {name!r}{how}"
        return self._logarithms(values, parsed, name) if key == "weight" else values

    def _mind_misnaming(self, found: Found, values: Floats) -> None:
        """The user's word stands, but not in silence where the column seems to hold something else."""
        key, name = found
        heading = self.columns.sheet.heading(name)
        # KL/n in a column named KL is common, and reading it so can only raise a certificate.
        if (usual := meaning(heading)) and {key, usual} in _EASILY_SWAPPED and key != "kl_over_n":
            self.columns.caution(
                f"{name!r} was read as {key}. Going by its name, {QUANTITIES[usual].flag} may be meant."
            )
        elif key != "log_weight" and (applied := {"log", "ln", "sqrt"} & set(words(heading))):
            self.columns.caution(f"{name!r} was read as {key} itself, and not as its {min(applied)}.")
        elif key == "log_weight" and re.search(r"^\s*-|neg|minus|nll", heading.lower()):
            self.columns.caution(f"{name!r} was read as the logarithm itself, and not as its negative.")
        elif key.endswith("delta") and values.max() > 1 / 2:
            self.columns.caution(
                f"{name!r} was read as a failure probability of {values.max():g}. If it is a confidence, "
                "these certificates are too low: give 1 minus it."
            )

    def parse(self, name: str, quantity: Quantity, lenient: bool = False) -> numbers.Parsed:
        try:
            return numbers.parse(
                self.columns.sheet.columns[name], lambda t: self.settle(t, quantity), lenient
            )
        except numbers.BadCell as error:
            raise self.unreadable(error.index, name, error.reason) from None

    def require_equal(self, found: Found, value: float, source: str) -> None:
        """A column that repeats what the user said elsewhere must agree with it, wherever it is filled."""
        cells = self.parse(found.name, QUANTITIES[found.key]).values
        if (differs := (cells != value) & ~np.isnan(cells)).any():
            raise self.fault(
                int(np.argmax(differs)),
                found.name,
                f"disagrees with {source} at {value:.15g}. Change the flag, split the file, or pass "
                f"--ignore-column {found.name!r}",
            )
        self.columns.settled.add(found.name)

    @cached_property
    def _marks(self) -> set[str]:
        """Other columns may hold dates or versions, so only the inputs say which mark is the decimal."""
        sheet, flagged = self.columns.sheet, self.columns.flagged.values()
        inputs = [name for name in sheet.columns if meaning(sheet.heading(name)) or name in flagged]
        return numbers.decimal_marks(sheet.columns[name] for name in inputs or sheet.columns)

    def settle(self, text: str, quantity: Quantity) -> float:
        """The value of a text such as 1,250, if the user, its range or the rest of the file tells."""
        sign, decimal, thousands = text[-4], float(text.replace(",", ".")), numbers.as_thousands(text)
        marks = {self.options.decimal} if self.options.decimal else None
        if marks is None and thousands > quantity.high * (100 if quantity.fraction else 1):
            return decimal
        if len(marks := marks or self._marks) == 1:
            return decimal if sign in marks else thousands
        point = self.columns.sheet.point and not marks
        if quantity.whole and sign == "," and (point or decimal % 1):
            return thousands
        if point and sign == "." and not quantity.whole:
            return decimal
        raise ValueError(f"could be {decimal:g} or {thousands:g}. Settle it with --decimal . or --decimal ,")

    def _in_units(self, parsed: numbers.Parsed, name: str, quantity: Quantity) -> tuple[Floats, str]:
        values, sheet, how = parsed.values, self.columns.sheet, ""
        stated = unit(sheet.heading(name))
        if (percent := self._percentages(parsed, name, quantity, stated)).any():
            values = np.where(percent, numbers.tidy(values / 100, values, 14), values)
            how = " as a percentage" if percent.all() and not parsed.percent.all() else ""
        if quantity.key in self.options.scale:
            factor = self.options.scale[quantity.key]
            with np.errstate(over="ignore", invalid="ignore"):
                values = values * factor
                # 1.1 thousand is 1100, though the product of the floats is not.
                near = quantity.whole & np.isclose(values, values.round(), rtol=margins.FEW_ROUNDINGS, atol=0)
            return np.where(near, values.round(), values), f"{how} times {factor:g}"
        if stated is Unit.MULTIPLE:
            raise PacRegistryError(
                f"{sheet.source}: the name {name!r} has a unit in it. Say what to multiply its values by, as "
                f"in --scale {quantity.key}={0.001 if quantity.fraction else 1000}, or --scale "
                f"{quantity.key}=1 to leave them as they are."
            )
        if stated is Unit.BITS and quantity.key in _NEGATIVE_ROUNDING:
            return values * math.log(2), " in bits"
        if quantity.key == "log_weight" and (base := logarithm_base(sheet.heading(name))):
            return values * math.log(base), f" to base {base}"
        return values, how

    def _percentages(self, parsed: numbers.Parsed, name: str, quantity: Quantity, stated: Unit) -> Mask:
        """The cells to divide by 100."""
        source, signed = self.columns.sheet.source, parsed.percent
        said = self.options.percent if quantity.score else None
        if not quantity.fraction:
            if signed.any() or (stated is Unit.PERCENT and quantity.key not in self.options.scale):
                raise self.fault(
                    int(np.argmax(signed)), name, f"is a percentage, which {quantity.key} cannot be"
                )
            return signed
        if said and stated is not Unit.PERCENT and not signed.all():
            self._above_one_percent[name] = bool(parsed.values.max() > 1)
            if len(set(self._above_one_percent.values())) > 1:
                raise PacRegistryError(
                    f"{source}: only one of {' and '.join(map(repr, self._above_one_percent))} has values "
                    "above 1, so --percent may not fit both. Drop it, and put % in the header of each column "
                    "of percentages."
                )
        if said or (said is None and stated is Unit.PERCENT):
            return np.ones_like(signed)
        unsigned = ~signed & (parsed.values != 0)
        if self.options.percent is False or quantity.key in self.options.scale or not unsigned.any():
            return signed
        settle = "--percent or --no-percent" if quantity.score else "a % sign, or --no-percent for a fraction"
        if signed.any():
            reason = "has no % sign, and others in its column do"
        elif stated is Unit.MAYBE_PERCENT and quantity.key != "weight":
            reason = "may be a percentage, going by the column's name"
        else:
            return signed
        raise self.fault(int(np.argmax(unsigned)), name, f"{reason}. Say what it is with {settle}")

    def _logarithms(self, weights: Floats, parsed: numbers.Parsed, name: str) -> Floats:
        """A weight such as 1e-400 is 0 as a float, and its logarithm is not."""
        with np.errstate(divide="ignore"):
            logs = np.log(weights)
        cells, tiny = self.columns.sheet.columns[name], np.flatnonzero(weights < sys.float_info.min)
        if cells.dtype in (object, np.longdouble) and tiny.size:
            texts = numbers.plain_texts(list(map(numbers.text_of, cells[tiny])))
            exact = {text: _logarithm(text) for text in set(texts)}
            logs[tiny] = [exact[text] for text in texts]
            if np.isnan(logs).any():
                raise self.fault(
                    int(np.argmax(np.isnan(logs))), name, f"must be {QUANTITIES['weight'].demand}"
                )
            in_percent = parsed.percent[tiny] | (unit(self.columns.sheet.heading(name)) is Unit.PERCENT)
            logs[tiny] += math.log(self.options.scale.get("weight", 1)) - in_percent * math.log(100)
        return logs

    def check(self, values: Floats, name: str, quantity: Quantity) -> None:
        if (bad := ~quantity.admits(values)).any():
            index, hint = int(np.argmax(bad)), ""
            if values[index] in _PLACEHOLDERS:
                hint = ". If it marks a missing value, fill it in or remove the row"
            elif quantity.score and name in self.as_written and 1 < values[index] <= 100:
                hint = ". If the column holds percentages, pass --percent"
            raise self.fault(index, name, f"must be {quantity.demand}{hint}")

    def fault(self, index: int, name: str, text: str) -> PacRegistryError:
        sheet = self.columns.sheet
        end = "" if text.endswith(",") else "."
        return PacRegistryError(f"{sheet.where(index, name)}: {sheet.columns[name][index]!s:.60} {text}{end}")

    def missing(self, index: int, name: str) -> PacRegistryError:
        return PacRegistryError(
            f"{self.columns.sheet.where(index, name)}: the value is missing. Fill it in, or pass "
            "--skip-incomplete to leave such rows out."
        )

    def unreadable(self, index: int, name: str, reason: str) -> PacRegistryError:
        cell = self.columns.sheet.columns[name][index]
        if str(cell).startswith("="):
            reason = (
                "is a formula with no computed value, or with a 0 that may only stand in for one. "
                "Recalculate and save the workbook, or paste the values"
            )
        elif isinstance(cell, str) and meaning(cell) and index == 0:
            reason += ". If the names run down the first column, pass --transpose"
        elif isinstance(cell, str) and index == 0 and not re.search(r"\d", cell):
            reason += ". If this row holds units, move them into the header"
        return self.fault(index, name, reason)


def _logarithm(text: str) -> float:
    try:
        return float(Decimal(text).ln())
    except InvalidOperation:
        return math.nan
