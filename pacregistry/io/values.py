"""Reads a column as one quantity: chooses the decimal mark, converts the unit, and checks the range."""

import math
import sys
from dataclasses import replace
from decimal import Decimal
from functools import cached_property, lru_cache

import numpy as np

from pacregistry import margins
from pacregistry.arguments.quantities import LARGEST_DELTA, QUANTITIES, Quantity, Unit
from pacregistry.certificates.loss_scaling import LossRange
from pacregistry.certificates.observations import NEGATIVE_ROUNDING
from pacregistry.errors import option
from pacregistry.hints import Floats, Mask
from pacregistry.io import numbers
from pacregistry.io.columns import ColumnMatch, Columns
from pacregistry.io.headings import StatedUnit, logarithm_base, stated_unit

_TYPICAL_N = 1000  # The rounding error allowed in KL/n is the one allowed in KL, divided by this.
UNCOMPUTED_FORMULA = "is a formula whose result is missing or may be a dummy 0. Recalculate the workbook"


class NumericColumns(Columns):
    """Columns that can be read as numbers, for a loss in `loss_range`."""

    loss_range: LossRange = (0.0, 1.0)

    def refuse_missing(self, gaps: Mask, name: str) -> None:
        skip = option("skip_incomplete", True)
        self.refuse(gaps, name, f"is missing. Fill it in, or pass {skip} to leave such rows out")

    def quantity(self, key: str) -> Quantity:
        """The quantity with this key. A risk or a loss gets the range `loss_range`."""
        if key not in ("risk", "test_risk", "losses"):
            return QUANTITIES[key]
        low, high = self.loss_range
        return replace(QUANTITIES["risk"], low=low, high=high, ends="[]" if math.isfinite(high) else "[)")

    def read(self, column: ColumnMatch) -> Floats:
        """The column's values. An accuracy is converted to the risk, and a weight to its logarithm."""
        key, name = column
        quantity, (values, conversion) = self.quantity(key), self.in_units(column)
        self.refuse_missing(np.isnan(values), name)
        rounding = NEGATIVE_ROUNDING / (_TYPICAL_N if key == "kl_over_n" else 1)
        if quantity.unit is Unit.NATS and -rounding <= values.min() < 0:
            conversion += f" (rounding errors down to {values.min():g} read as 0)"
            values = np.maximum(values, 0)
        if (bad := ~quantity.contains(values)).any():
            hint = _range_hint(quantity, values[bad][0], conversion)
            self.refuse(bad, name, f"must be {quantity.requirement}{hint}")
        if key.endswith("accuracy"):
            if self.loss_range not in ((0, 1), (0, math.inf)):
                raise self.error(
                    f"{name!r} is an accuracy, but the loss is not in [0, 1]. Name the column of mean "
                    f"losses with {option('risk_column')}"
                )
            values = numbers.round_decimals(1 - values, values)
            conversion += " (risk = 1 - accuracy)"
        self.used[name] = f"{key.replace('_over_', '/')} from {name!r}{conversion}"
        return self._logarithms(values, name, key) if key in ("weight", "posterior") else values

    def constant(self, column: ColumnMatch) -> float:
        """The value of an input that all the rows must share."""
        values = self.read(column)
        reason = f"differs from the first row, but all rows must have the same {column.key}"
        self.refuse(values != values[0], column.name, reason)
        return float(values[0])

    def parse(self, column: ColumnMatch) -> tuple[Floats, Mask]:
        """The cells' numbers, with NaN where a cell is missing, and a mask of the cells with a % sign."""
        quantity, cells = self.quantity(column.key), self.sheet.columns[column.name]
        parsed = numbers.parse_column(cells, fractions=quantity.is_fraction, booleans=column.key == "losses")
        values = self._resolve_decimal_mark(parsed, quantity)
        gaps = np.flatnonzero(np.isnan(values))
        if not (invalid := gaps[~numbers.is_missing(cells[gaps])]).size:
            return values, parsed.percent
        low, high = sorted((parsed.point[invalid[0]], parsed.comma[invalid[0]]))
        reason = UNCOMPUTED_FORMULA if str(cells[invalid[0]]).startswith("=") else "is not a number"
        if low < high:
            marks = f"{option('decimal', '.')} or {option('decimal', ',')}"
            reason = f"could be {low:g} or {high:g}. Say which with {marks}"
        raise self.cell_error(invalid[0], column.name, reason)

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The decimal marks that the input columns show. Other columns may hold dates or versions."""
        inputs = [*self.meanings, *self.flagged.values()] or self.sheet.columns
        return {mark for name in inputs for mark in numbers.parse_column(self.sheet.columns[name]).marks}

    def _resolve_decimal_mark(self, parsed: numbers.ParsedColumn, quantity: Quantity) -> Floats:
        """The values. An ambiguous cell such as 1,250 is NaN, unless a flag, range or other input decides."""
        values = parsed.with_mark(self.options.decimal or ".")
        ambiguous = np.flatnonzero((parsed.point < parsed.comma) | (parsed.comma < parsed.point))
        if self.options.decimal or not ambiguous.size:
            return values
        point, comma = parsed.point[ambiguous], parsed.comma[ambiguous]
        # The separator is a decimal mark in the smaller value, and separates thousands in the larger.
        smaller, larger = np.where(abs(point) < abs(comma), (point, comma), (comma, point))
        has_comma = point == larger
        if len(self._decimal_marks) == 1:
            chosen = point if "." in self._decimal_marks else comma
        else:
            implies_point = self.sheet.is_comma_separated and not self._decimal_marks
            if quantity.unit is Unit.COUNT:  # A count is whole, so 1,500 is 1500. But 2,000 could be 2.
                takes_point = has_comma & (implies_point | (smaller % 1 > 0))
            else:  # In a comma-separated file, 2.300 is 2.3, as programs write it.
                takes_point = ~has_comma & implies_point
            chosen = np.where(takes_point, point, np.nan)
        is_too_large = larger > quantity.high * (100 if quantity.is_fraction else 1)
        values[ambiguous] = np.where(is_too_large, smaller, chosen)
        return values

    def in_units(self, column: ColumnMatch) -> tuple[Floats, str]:
        """The values as fractions, nats or natural logarithms, and a phrase that names the conversion."""
        (values, has_sign), quantity, conversion = self.parse(column), self.quantity(column.key), ""
        stated = stated_unit(heading := self.sheet.heading(column.name))
        if (percent := self._percentages(column, values, has_sign)).any():
            values = np.where(percent, numbers.round_decimals(values / 100, values), values)
            conversion = " as a percentage" if percent.all() and not has_sign.all() else ""
        if factor := self.options.scale.get(quantity.key):
            with np.errstate(over="ignore", invalid="ignore"):
                values = values * factor
                # 1.1 thousand is 1100, though the product of the floats is not.
                is_whole = np.isclose(values, values.round(), rtol=margins.ROUNDING, atol=0)
            return np.where(is_whole, values.round(), values), f"{conversion} times {factor:g}"
        if stated is StatedUnit.MULTIPLE:
            flag = option("scale", {quantity.key: "FACTOR"})
            raise self.error(
                f"{column.name!r} states a scale factor. Say what to multiply its values by, with {flag}"
            )
        if stated is StatedUnit.BITS and quantity.unit is Unit.NATS:
            return values * math.log(2), " in bits"
        if column.key.startswith("log_") and (base := logarithm_base(heading)):
            return values * math.log(base), f" to base {base}"
        return values, conversion

    def _percentages(self, column: ColumnMatch, values: Floats, has_sign: Mask) -> Mask:
        """The cells to divide by 100: those with a % sign, or all if the heading or a flag says so."""
        quantity, stated = self.quantity(column.key), stated_unit(self.sheet.heading(column.name))
        flag = self.options.percent if quantity.unit is Unit.SCORE else None
        is_scaled = quantity.key in self.options.scale
        if not quantity.is_fraction:
            is_percent = has_sign | (stated is StatedUnit.PERCENT and not is_scaled)
            self.refuse(is_percent, column.name, f"is a percentage, which {quantity.key} cannot be")
        elif flag or (flag is None and stated is StatedUnit.PERCENT):
            return np.ones_like(has_sign)
        is_ambiguous = has_sign.any() or (stated is StatedUnit.MAYBE_PERCENT and quantity.is_fraction)
        if is_ambiguous and self.options.percent is not False and not is_scaled:
            remedy = option("percent", True) if quantity.unit is Unit.SCORE else "a % sign"
            reason = f"has no % sign, and may need one. Say which with {remedy} or {option('percent', False)}"
            self.refuse(~has_sign & (abs(values) > 0), column.name, reason)
        return has_sign

    def _logarithms(self, weights: Floats, name: str, key: str) -> Floats:
        """A weight such as 1e-400 underflows as a float, so its logarithm is computed from its text."""
        cells, tiny = self.sheet.columns[name], weights < sys.float_info.min
        with np.errstate(divide="ignore"):
            logs = np.log(weights)
        factor = self.options.scale.get(key, 1) / (100 if stated_unit(name) is StatedUnit.PERCENT else 1)
        logs[tiny] = [_exact_logarithm(str(cell)) + math.log(factor) for cell in cells[tiny]]
        self.refuse(np.isnan(logs), name, "must not be negative")
        return logs


@lru_cache  # Most of these weights are exactly 0.
def _exact_logarithm(text: str) -> float:
    exact = Decimal(min({numbers.to_literal(text, mark) for mark in ".,"} - {"nan"}, default=0))
    return math.nan if exact < 0 else float(exact.ln()) - (math.log(100) if "%" in text else 0)


def _range_hint(quantity: Quantity, value: float, conversion: str) -> str:
    """The likely cause of a value that is out of range, and its remedy."""
    if value in (-1, -99, -999, -9999):
        return ". If it marks a missing value, fill it in or remove the row"
    if quantity.unit is Unit.SCORE and not conversion and 1 < value <= 100:
        return f". If the column holds percentages, pass {option('percent', True)}"
    if quantity.key.endswith("delta") and LARGEST_DELTA < value < 1:
        return f". It is a failure probability: 95% confidence is {option(quantity.key, 0.05)}"
    return ""
