"""What every result with tuned parameters shares."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from pacregistry.arguments.labels import NO_LABELS, Labels
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import is_shipped
from pacregistry.bounds.statistics import StatisticBound
from pacregistry.hints import Reals
from pacregistry.statuses import DOUBTS, Validity, ValidityValue
from pacregistry.validity.proof import latest_proof


def validity(bound: Bound) -> ValidityValue:
    """The verdict of `prove`. It covers no bound with other statistics: those shipped here are cited."""
    if isinstance(bound, StatisticBound):
        return Validity.CITED if is_shipped(bound) else Validity.UNKNOWN
    return latest_proof(bound).status


def tuned_values(bound: Bound, found: Setting, labels: Labels = NO_LABELS) -> dict[str, Reals]:
    """The values that a search found for the open parameters, as users get them."""
    return {parameter.name: labels.on(wide.narrow(found[parameter.name])) for parameter in bound.parameters}


@dataclass(frozen=True, eq=False)
class TunedResult:
    """A result with open parameters tuned.

    Attributes:
        untuned: The bound as it was passed.
        parameters: The value of each parameter, by name.
    """

    untuned: Bound
    parameters: dict[str, Reals]

    @property
    def validity(self) -> ValidityValue:
        """Whether the bound is valid: "proved", "cited", "unknown" or "refuted"."""
        return validity(self.untuned)

    @property
    def _doubt(self) -> str:
        """What follows a number from a bound that is not known to be valid."""
        return f" ({DOUBTS[self.validity]})" if self.validity in DOUBTS else ""

    @cached_property
    def bound(self) -> Bound:
        """The bound with its tuned parameters set. For array input with any open, an array of such bounds."""
        if not self.parameters:
            return self.untuned

        def one(*values: float) -> Bound:
            return self.untuned.set(**dict(zip(self.parameters, values, strict=True)))

        return cast(Bound, np.frompyfunc(one, len(self.parameters), 1)(*self.parameters.values()))
