"""What every planning result shares."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pacregistry.declaration.bound import Bound
from pacregistry.numerics import inputs
from pacregistry.numerics.batches import Batch


def tuned_values(bound: Bound, results: Batch) -> dict[str, Any]:
    """The values that a search found for the open parameters."""
    return {parameter.name: inputs.plain(results[parameter.name]) for parameter in bound.parameters}


@dataclass(frozen=True, eq=False)
class Plan:
    """A result with open parameters tuned. It holds for `bound`, whose parameters are set before the data."""

    untuned: Bound
    parameters: dict[str, Any]

    @cached_property
    def bound(self) -> Any:
        """The bound with its tuned parameters set; for array input, an array of them if any were open."""
        if not self.parameters:
            return self.untuned

        def one(*values: float) -> Bound:
            return self.untuned.set(**dict(zip(self.parameters, values, strict=True)))

        return np.frompyfunc(one, len(self.parameters), 1)(*self.parameters.values())
