"""A column as checked numbers, in the library's units."""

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

_TYPICAL_N = 1000  # The rounding error that is allowed in KL/n is that in KL, over this.
FORMULA = "is a formula with no computed value, or a 0 that may stand in for one. Recalculate and save it"


class NumericColumns(Columns):
    """Columns that can be read as numbers, for a loss in `loss_range`."""

    loss_range: LossRange = (0.0, 1.0)

    def refuse_missing(self, gaps: Mask, name: str) -> None:
        skip = option("skip_incomplete", True)
        self.refuse(gaps, name, f"is missing. Fill it in, or pass {skip} to leave such rows out")

    def quantity(self, key: str) -> Quantity:
        if key not in ("risk", "test_risk", "losses"):
            return QUANTITIES[key]
        low, high = self.loss_range
        return replace(QUANTITIES["risk"], low=low, high=high, ends="[]" if math.isfinite(high) else "[)")

    def read(self, found: ColumnMatch) -> Floats:
        """The column's values. An accuracy comes back as the risk, and a weight as its logarithm."""
        key, name = found
        quantity, (values, how) = self.quantity(key), self.in_units(found)
        self.refuse_missing(np.isnan(values), name)
        rounding = NEGATIVE_ROUNDING / (_TYPICAL_N if key == "kl_over_n" else 1)
        if quantity.unit is Unit.NATS and -rounding <= values.min() < 0:
            values, how = np.maximum(values, 0), f"{how} (rounding errors down to {values.min():g} read as 0)"
        if (bad := ~quantity.admits(values)).any():
            self.refuse(bad, name, f"must be {quantity.demand}{_hint(quantity, values[bad][0], how)}")
        if key.endswith("accuracy"):
            if self.loss_range not in ((0, 1), (0, math.inf)):
                raise self.error(
                    f"{name!r} is an accuracy, and the loss is not in [0, 1]. Name the column of mean "
                    f"losses with {option('risk_column')}"
                )
            values, how = numbers.tidy(1 - values, values), f"{how} (risk = 1 - accuracy)"
        self.used[name] = f"{key.replace('_over_', '/')} from {name!r}{how}"
        return self._logarithms(values, name) if key in ("weight", "posterior") else values

    def constant(self, found: ColumnMatch) -> float:
        """The value of an input that all the rows must share."""
        values = self.read(found)
        self.refuse(values != values[0], found.name, f"is not the first row's, and there is one {found.key}")
        return float(values[0])

    def parse(self, found: ColumnMatch) -> tuple[Floats, Mask]:
        """The numbers in the cells, which are NaN where one is missing; and the cells with a % sign."""
        quantity, cells = self.quantity(found.key), self.sheet.columns[found.name]
        readings = numbers.readings(cells, ratios=quantity.is_fraction, truths=found.key == "losses")
        values = self._one_reading(readings, quantity)
        gaps = np.flatnonzero(np.isnan(values))
        if not (faults := gaps[~numbers.missing(cells[gaps])]).size:
            return values, readings.percent
        low, high = sorted((readings.point[faults[0]], readings.comma[faults[0]]))
        reason = FORMULA if str(cells[faults[0]]).startswith("=") else "is not a number"
        if low < high:
            marks = f"{option('decimal', '.')} or {option('decimal', ',')}"
            reason = f"could be {low:g} or {high:g}. Say which with {marks}"
        raise self.fault(faults[0], found.name, reason)

    @cached_property
    def _marks(self) -> set[str]:
        """Other columns may hold dates or versions, so only the inputs say which mark is the decimal."""
        inputs = [*self.meanings, *self.flagged.values()] or self.sheet.columns
        return {mark for name in inputs for mark in numbers.readings(self.sheet.columns[name]).marks}

    def _one_reading(self, readings: numbers.Readings, quantity: Quantity) -> Floats:
        """A cell such as 1,250 is NaN, unless the user, its range or the other inputs rule a reading out."""
        values = readings.preferring(self.options.decimal or ".")
        twofold = np.flatnonzero((readings.point < readings.comma) | (readings.comma < readings.point))
        if self.options.decimal or not twofold.size:
            return values
        point, comma = readings.point[twofold], readings.comma[twofold]
        # The sign is a decimal mark in the smaller reading, and parts thousands in the larger.
        smaller, larger = np.where(abs(point) < abs(comma), (point, comma), (comma, point))
        has_comma = point == larger
        if len(self._marks) == 1:
            chosen = point if "." in self._marks else comma
        else:
            implies_point = self.sheet.between_commas and not self._marks
            if quantity.unit is Unit.COUNT:  # A count is whole, so 1,500 is 1500. But 2,000 could be 2.
                takes_point = has_comma & (implies_point | (smaller % 1 > 0))
            else:  # Between commas, 2.300 is 2.3 as programs write it.
                takes_point = ~has_comma & implies_point
            chosen = np.where(takes_point, point, np.nan)
        is_too_large = larger > quantity.high * (100 if quantity.is_fraction else 1)
        values[twofold] = np.where(is_too_large, smaller, chosen)
        return values

    def in_units(self, found: ColumnMatch) -> tuple[Floats, str]:
        """The values as fractions, nats or natural logarithms, and a phrase that says what was done."""
        (values, signed), quantity, how = self.parse(found), self.quantity(found.key), ""
        stated = stated_unit(heading := self.sheet.heading(found.name))
        if (percent := self._percentages(found, values, signed)).any():
            values = np.where(percent, numbers.tidy(values / 100, values), values)
            how = " as a percentage" if percent.all() and not signed.all() else ""
        if factor := self.options.scale.get(quantity.key):
            with np.errstate(over="ignore", invalid="ignore"):
                values = values * factor
                # 1.1 thousand is 1100, though the product of the floats is not.
                is_whole = np.isclose(values, values.round(), rtol=margins.FEW_ROUNDINGS, atol=0)
            return np.where(is_whole, values.round(), values), f"{how} times {factor:g}"
        if stated is StatedUnit.MULTIPLE:
            flag = option("scale", {quantity.key: "FACTOR"})
            raise self.error(
                f"{found.name!r} states a multiple. Say what to multiply its values by, with {flag}"
            )
        if stated is StatedUnit.BITS and quantity.unit is Unit.NATS:
            return values * math.log(2), " in bits"
        if found.key.startswith("log_") and (base := logarithm_base(heading)):
            return values * math.log(base), f" to base {base}"
        return values, how

    def _percentages(self, found: ColumnMatch, values: Floats, signed: Mask) -> Mask:
        """The cells to divide by 100: those that are `signed`, or all if the heading or the user says so."""
        quantity, stated = self.quantity(found.key), stated_unit(self.sheet.heading(found.name))
        said = self.options.percent if quantity.unit is Unit.SCORE else None
        is_scaled = quantity.key in self.options.scale
        if not quantity.is_fraction:
            is_percent = signed | (stated is StatedUnit.PERCENT and not is_scaled)
            self.refuse(is_percent, found.name, f"is a percentage, which {quantity.key} cannot be")
        elif said or (said is None and stated is StatedUnit.PERCENT):
            return np.ones_like(signed)
        is_in_doubt = signed.any() or (stated is StatedUnit.MAYBE_PERCENT and quantity.is_fraction)
        if is_in_doubt and self.options.percent is not False and not is_scaled:
            yes = option("percent", True) if quantity.unit is Unit.SCORE else "a % sign"
            reason = f"has no % sign, and may need one. Say which with {yes} or {option('percent', False)}"
            self.refuse(~signed & (abs(values) > 0), found.name, reason)
        return signed

    def _logarithms(self, weights: Floats, name: str) -> Floats:
        """A weight such as 1e-400 is 0 as a float, and its logarithm is not."""
        cells, tiny = self.sheet.columns[name], weights < sys.float_info.min
        with np.errstate(divide="ignore"):
            logs = np.log(weights)
        factor = self.options.scale.get("weight", 1) / (100 if stated_unit(name) is StatedUnit.PERCENT else 1)
        logs[tiny] = [_logarithm(str(cell)) + math.log(factor) for cell in cells[tiny]]
        self.refuse(np.isnan(logs), name, "must not be negative")
        return logs


@lru_cache  # Most are 0.
def _logarithm(text: str) -> float:
    exact = Decimal(min({numbers.spelt(text, mark) for mark in ".,"} - {"nan"}, default=0))
    return math.nan if exact < 0 else float(exact.ln()) - (math.log(100) if "%" in text else 0)


def _hint(quantity: Quantity, value: float, how: str) -> str:
    """What a value that is out of range may mean."""
    if value in (-1, -99, -999, -9999):
        return ". If it marks a missing value, fill it in or remove the row"
    if quantity.unit is Unit.SCORE and not how and 1 < value <= 100:
        return f". If the column holds percentages, pass {option('percent', True)}"
    if quantity.high == LARGEST_DELTA and value < 1:
        return f". It is a failure probability: 95% confidence is {option(quantity.key, 0.05)}"
    return ""
