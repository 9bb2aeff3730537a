"""The base class of results that optimise a bound's open parameters, and the validity that they report."""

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
from pacregistry.statuses import VALIDITY_LABELS, Validity, ValidityValue
from pacregistry.validity.proof import latest_proof


def validity(bound: Bound) -> ValidityValue:
    """The verdict of `prove`. Outside class B(D, b), a built-in bound is cited and any other is unknown."""
    if isinstance(bound, StatisticBound):
        return Validity.CITED if is_shipped(bound) else Validity.UNKNOWN
    return latest_proof(bound).status


def validity_remark(status: str) -> str:
    """The remark, such as " (unproved)", that follows a number from a bound not known to be valid."""
    return f" ({VALIDITY_LABELS[status]})" if status in VALIDITY_LABELS else ""


def tuned_values(bound: Bound, optimum: Setting, labels: Labels = NO_LABELS) -> dict[str, Reals]:
    """The open parameters' values as floats, with the labels of the user's input."""
    return {parameter.name: labels.on(wide.narrow(optimum[parameter.name])) for parameter in bound.parameters}


@dataclass(frozen=True, eq=False)
class TunedResult:
    """A result in which the bound's open parameters were optimised.

    Attributes:
        untuned: The bound as it was passed.
        parameters: The optimal value of each open parameter, by name.
    """

    untuned: Bound
    parameters: dict[str, Reals]

    @property
    def validity(self) -> ValidityValue:
        """Whether the bound is valid: "proved", "cited", "unknown" or "refuted"."""
        return validity(self.untuned)

    @property
    def _validity_remark(self) -> str:
        return validity_remark(self.validity)

    @cached_property
    def bound(self) -> Bound:
        """The bound with its open parameters set to `parameters`. If those are arrays, an array of bounds."""
        if not self.parameters:
            return self.untuned

        def with_values(*values: float) -> Bound:
            return self.untuned.set(**dict(zip(self.parameters, values, strict=True)))

        return cast(Bound, np.frompyfunc(with_values, len(self.parameters), 1)(*self.parameters.values()))
