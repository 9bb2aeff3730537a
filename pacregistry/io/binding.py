"""Which column holds each input: the one that a flag names, or else the one with a name of that quantity."""

import contextlib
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
from pacregistry.io.sheet import PREAMBLE, Sheet
from pacregistry.io.values import NumericColumns

Flags: TypeAlias = Mapping[str, float]
"""The inputs for which the user gives one value, in place of a column."""
Ranges: TypeAlias = tuple[LossRange | None, LossRange]
"""The range of the loss that the user gives, if any, and that of the bounds."""
RANGE = ("loss_range_low", "loss_range_high")
DIVERGENCES = ("kl", "renyi", "divergence", "bits")
_OTHER_FORMS = {"risk": "accuracy", "kl": "kl_over_n", "test_risk": "test_accuracy", "weight": "log_weight"}
_AGREEMENT = 1e-6  # An error and an accuracy that were logged in single precision agree this closely.


def forms(*inputs: str) -> list[str]:
    """The quantities in which a column may hold these inputs."""
    return [key for each in inputs for key in (each, _OTHER_FORMS.get(each)) if key]


class Inputs(NumericColumns):
    """A command's inputs, from `flags` and from the columns in its `plan`.

    Attributes:
        known: The value of each input that has been given or read.
        stated_range: The loss's range, if the user or the file gives another than the default.
    """

    def __init__(self, sheet: Sheet, options: FileOptions, flags: Flags) -> None:
        super().__init__(sheet, options)
        self.flags, self.known, self.plan = flags, dict[str, Reals](flags), dict[str, ColumnMatch]()
        self.stated_range: LossRange | None = None

    def bind_range(self, given: LossRange | None, default: LossRange) -> None:
        """The loss's range is the one that is given, or else the file's, or else the default."""
        if given is None:
            self.bind(*RANGE)
            read = {key: self.constant(self.plan.pop(key)) for key in RANGE if key in self.plan}
            ends = tuple(map(read.get, RANGE, default))
            given = None if ends == default else read_loss_range(ends)
        self.stated_range, self.loss_range = given, given or default

    def __contains__(self, key: str) -> bool:
        return key in self.known or key in self.plan

    def is_read_by_name(self, key: str) -> bool:
        """Whether the input comes from a column of which the user has said nothing."""
        return key in self.plan and self.plan[key].key not in (*self.flagged, *self.options.scale)

    def bind(self, *keys: str) -> None:
        """Add the column of each of these inputs that no flag gives."""
        for key in keys:
            flagged = [ColumnMatch(form, self.flagged[form]) for form in forms(key) if form in self.flagged]
            ways = [f"{found.key}_column" for found in flagged] + ([key] if key in self.flags else [])
            if len(ways) > 1:
                raise PacRegistryError(f"Give only one of {' and '.join(map(option, ways))}.")
            if key not in self.flags and (found := flagged or self.candidates(key)):
                if not self.agree(found):
                    flags = " or ".join(dict.fromkeys(option(f"{each.key}_column") for each in found))
                    listing = self.with_values(each.name for each in found)
                    raise self.error(
                        f"{len(found)} columns could be the {key}: {listing}. Choose with {flags}"
                    )
                self.plan[key] = found[0]

    def candidates(self, key: str) -> list[ColumnMatch]:
        """The columns with a name of this input. Words are none, and nor is a share in place of a count."""

        def could_be(found: ColumnMatch) -> bool:
            cells, is_count = self.sheet.columns[found.name], QUANTITIES[key].unit is Unit.COUNT
            return numbers.holds_numbers(cells) and not (is_count and 0 < numbers.roughly(cells[:1])[0] < 1)

        return list(filter(could_be, self.named_like(*forms(key))))

    def agree(self, found: Sequence[ColumnMatch]) -> bool:
        """A log may hold one input twice, as a setting that is repeated or as an error and an accuracy."""

        def values(each: ColumnMatch) -> Floats:
            return 1 - self.in_units(each)[0] if each.key.endswith("accuracy") else self.in_units(each)[0]

        tolerance = _AGREEMENT if QUANTITIES[found[0].key].unit is Unit.SCORE else 0
        with contextlib.suppress(PacRegistryError):
            return all(
                np.allclose(values(found[0]), values(f), 0, tolerance, equal_nan=True) for f in found[1:]
            )
        return False

    def require(self, keys: Sequence[str], one_value: bool = True, hint: str = "") -> None:
        """The error lists all the columns that could be meant, and favours none."""
        sentences = []
        for key in (key for key in keys if key not in self):
            for found in self.named_like(*forms(key)):
                self.read(found)  # It holds no such number, and the first cell shows why.
            flags = " or ".join(option(f"{form}_column") for form in forms(key))
            value = f", or give one value for all rows with {option(key)}" if one_value else ""
            sentences.append(f"There is no column for {key}. Name one with {flags}{value}.")
        if not sentences:
            return
        if self.options.keys_among(next(iter(self.sheet.columns.values()))[:PREAMBLE]):
            hint = f"If the names run down the first column, pass {option('transpose', True)}."
        unbound = [name for name in self.unread() if all(name != f.name for f in self.plan.values())]
        numeric = [name for name in unbound if numbers.holds_numbers(self.sheet.columns[name])]
        listing = f"It has {self.with_values(numeric or self.sheet.columns)}"
        raise self.error(" ".join(filter(None, [*sentences, *self.sheet.notes, hint, listing])))

    def notes(self) -> list[str]:
        """What was read and what was not, and what the result rests on where no input says otherwise."""
        given = [f"{key} = {value:.15g} as given" for key, value in self.flags.items()]
        is_estimate = "mc_samples" in self or "subsample" in self
        assumptions = {
            "the risk is exact, and no Monte Carlo estimate": "risk" in self and not is_estimate,
            "there was one choice of prior": "choices" not in self,
            f"the loss is in {range_text(self.loss_range)}": self.stated_range is None,
        }
        assumed = "; ".join(text for text, applies in assumptions.items() if applies)
        return self.account(given) + ([f"Assumed: {assumed}."] if assumed else [])
