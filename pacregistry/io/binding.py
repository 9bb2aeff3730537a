"""Assigns a column to each input: the one that a flag names, or else the one with that quantity's name.

Some inputs have a second *form*: the risk may be given as an accuracy, and the KL as KL/n.
"""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from pacregistry.arguments.quantities import QUANTITIES, Unit
from pacregistry.certificates.loss_scaling import LossRange, range_text, read_loss_range
from pacregistry.errors import PacRegistryError, option
from pacregistry.hints import Floats, Reals
from pacregistry.io import numbers
from pacregistry.io.columns import ColumnMatch
from pacregistry.io.options import FileOptions
from pacregistry.io.sheet import SAMPLED_ROWS, Sheet
from pacregistry.io.values import NumericColumns

Flags: TypeAlias = Mapping[str, float]
"""The inputs for which the user gives one value, in place of a column."""
Ranges: TypeAlias = tuple[LossRange | None, LossRange]
"""The loss range that the user gives, if any, and the default range of the bounds."""
RANGE = ("loss_range_low", "loss_range_high")
DIVERGENCES = ("kl", "renyi", "divergence", "bits")
_OTHER_FORMS = {"risk": "accuracy", "kl": "kl_over_n", "test_risk": "test_accuracy", "weight": "log_weight"}
_AGREEMENT = 1e-6  # An error and an accuracy that were logged in single precision agree this closely.


def forms(*inputs: str) -> list[str]:
    """The keys of these inputs, each followed by the key of its other form if it has one."""
    return [key for each in inputs for key in (each, _OTHER_FORMS.get(each)) if key]


class Inputs(NumericColumns):
    """A command's inputs, from the values in `flags` and from the columns of a sheet.

    Attributes:
        plan: The column that is assigned to each input.
        known: The value of each input that has been given or read.
        stated_range: The loss range, if the user gives one or the file gives one that is not the default.
    """

    def __init__(self, sheet: Sheet, options: FileOptions, flags: Flags) -> None:
        super().__init__(sheet, options)
        self.flags, self.known, self.plan = flags, dict[str, Reals](flags), dict[str, ColumnMatch]()
        self.stated_range: LossRange | None = None

    def bind_range(self, given: LossRange | None, default: LossRange) -> None:
        """Set the loss range to the `given` one, or else the file's, or else the default."""
        if given is None:
            self.bind(*RANGE)
            read = {key: self.constant(self.plan.pop(key)) for key in RANGE if key in self.plan}
            ends = tuple(map(read.get, RANGE, default))
            given = None if ends == default else read_loss_range(ends)
        self.stated_range, self.loss_range = given, given or default

    def __contains__(self, key: str) -> bool:
        return key in self.known or key in self.plan

    def is_read_by_name(self, key: str) -> bool:
        """Whether the input comes from a column chosen by its name alone, with no flag to confirm it."""
        return key in self.plan and self.plan[key].key not in (*self.flagged, *self.options.scale)

    def bind(self, *keys: str) -> None:
        """Assign a column to each of these inputs, unless a flag gives its value or no column fits."""
        for key in keys:
            flagged = [ColumnMatch(form, self.flagged[form]) for form in forms(key) if form in self.flagged]
            given = [f"{column.key}_column" for column in flagged] + ([key] if key in self.flags else [])
            if len(given) > 1:
                raise PacRegistryError(f"Give only one of {' and '.join(map(option, given))}.")
            if key in self.flags or not (columns := flagged or self.candidates(key)):
                continue
            if not self.agree(columns):
                flags = " or ".join(dict.fromkeys(option(f"{column.key}_column") for column in columns))
                listing = self.describe(column.name for column in columns)
                raise self.error(f"{len(columns)} columns could be the {key}: {listing}. Choose with {flags}")
            self.plan[key] = columns[0]

    def candidates(self, key: str) -> list[ColumnMatch]:
        """The columns named for this input, except columns of words, and fractions where it is a count."""

        def could_be(column: ColumnMatch) -> bool:
            cells, is_count = self.sheet.columns[column.name], QUANTITIES[key].unit is Unit.COUNT
            return numbers.holds_numbers(cells) and not (
                is_count and 0 < numbers.lenient_values(cells[:1])[0] < 1
            )

        return list(filter(could_be, self.named_like(*forms(key))))

    def agree(self, columns: Sequence[ColumnMatch]) -> bool:
        """Whether the columns give the same values, as an error and an accuracy in one log may."""

        def values(column: ColumnMatch) -> Floats:
            converted, _ = self.in_units(column)
            return 1 - converted if column.key.endswith("accuracy") else converted

        first, *others = columns
        tolerance = _AGREEMENT if QUANTITIES[first.key].unit is Unit.SCORE else 0
        try:
            return all(np.allclose(values(first), values(c), 0, tolerance, equal_nan=True) for c in others)
        except PacRegistryError:
            return False

    def require(self, keys: Sequence[str], one_value: bool = True, hint: str = "") -> None:
        """Raise if any of these inputs has no source. With `one_value`, a flag could give its value."""
        sentences = [self._no_column_for(key, one_value) for key in keys if key not in self]
        if not sentences:
            return
        if self.options.quantities_among(next(iter(self.sheet.columns.values()))[:SAMPLED_ROWS]):
            hint = f"If the names run down the first column, pass {option('transpose', True)}."
        # Every column of numbers is listed and none is recommended, since a wrong guess would be followed.
        assigned = {column.name for column in self.plan.values()}
        free = [name for name in self.unread() if name not in assigned]
        numeric = [name for name in free if numbers.holds_numbers(self.sheet.columns[name])]
        listing = f"It has {self.describe(numeric or self.sheet.columns)}"
        raise self.error(" ".join(filter(None, [*sentences, *self.sheet.notes, hint, listing])))

    def _no_column_for(self, key: str, one_value: bool) -> str:
        for column in self.named_like(*forms(key)):
            self.read(column)  # It has the right name but was no candidate, so this raises a precise error.
        flags = " or ".join(option(f"{form}_column") for form in forms(key))
        value = f", or give one value for all rows with {option(key)}" if one_value else ""
        return f"There is no column for {key}. Name one with {flags}{value}."

    def notes(self) -> list[str]:
        """Notes on what was read, what was not, and what is assumed in the absence of an input."""
        given = [f"{key} = {value:.15g} as given" for key, value in self.flags.items()]
        is_estimate = "mc_samples" in self or "subsample" in self
        chosen = "predictor" if "test_risk" in self and "risk" not in self else "prior"
        assumptions = {
            "the risk is exact, not a Monte Carlo estimate": "risk" in self and not is_estimate,
            f"there was one choice of {chosen}": "choices" not in self,
            f"the loss is in {range_text(self.loss_range)}": self.stated_range is None,
        }
        assumed = "; ".join(text for text, applies in assumptions.items() if applies)
        return self.usage_notes(given) + ([f"Assumed: {assumed}."] if assumed else [])
