"""What is found about one bound's values in a file, and the checks that records and tables share."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pacregistry import margins
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.statistics import StatisticBound
from pacregistry.certificates.records import assumptions
from pacregistry.hints import Floats, Mask, Reals
from pacregistry.statuses import Validity
from pacregistry.validity import gate
from pacregistry.validity.gate import Needs
from pacregistry.validity.tuned_result import validity

# 1 - delta is rounded to a float, and a spreadsheet keeps 15 digits of that.
_CONFIDENCE_ROUNDING = 1e-14


@dataclass
class Finding:
    """One bound's values, as the file states them and as their inputs give them.

    Attributes:
        name: The bound's name.
        places: Where each value is in the file: a row's number, a label or an index.
        recomputed: NaN for a value that could not be recomputed.
        faults: Why the values are no certificates, whatever their size. Each continues "NAME: ".
        trusted: Sentences on what was not checked.
        min_loss: The smallest possible loss, from which a relative error is measured.
    """

    name: str
    places: Sequence[object]
    stated: Floats
    recomputed: Floats
    faults: list[str] = field(default_factory=list)
    trusted: list[str] = field(default_factory=list)
    min_loss: float = 0.0

    @property
    def is_too_low(self) -> Mask:
        """A recomputed value may be ACCURACY above the exact one, so a stated one may be that much less."""
        lowest = self.min_loss + (self.recomputed - self.min_loss) * (1 - margins.ACCURACY)
        return np.asarray(self.stated < lowest - 4 * margins.ROUNDING * abs(self.min_loss))

    def examine_bound(self, bound: Bound, claimed: Sequence[object], needs: Needs) -> None:
        """Prove the bound again, and compare with the validity that the file has `claimed` for it."""
        status = validity(bound)
        if not isinstance(bound, StatisticBound) and (obstacle := gate.obstacle(bound, needs)):
            self.faults.append(f"{obstacle}, so its values certify nothing")
        elif status == Validity.UNKNOWN and {Validity.PROVED, Validity.CITED} & set(map(str, claimed)):
            self.faults.append("the file calls it valid, but it could not be proved")
        self.trusted += assumptions.of_bound(bound)

    def examine_confidence(self, stated: Reals, failure: Reals) -> None:
        if np.any(stated > 1 - failure + _CONFIDENCE_ROUNDING):
            self.faults.append("its confidence is above what its deltas leave")

    def not_recomputed(self, reason: str) -> None:
        self.trusted.append(f"The value of {self.name}, which was not recomputed: {reason}.")


NEEDS_THE_MATRIX = "its code needs the whole matrix of losses"
