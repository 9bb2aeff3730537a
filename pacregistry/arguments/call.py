"""The arguments of one public call, aligned by their pandas labels and then checked one by one."""

import math
from typing import TypeVar

from pacregistry.arguments import inputs
from pacregistry.arguments.labels import align
from pacregistry.arguments.quantities import Ends
from pacregistry.arithmetic.wide import Number
from pacregistry.bounds.bound import Bound
from pacregistry.hints import Floats

T = TypeVar("T")


class Arguments:
    """The arguments that broadcast together, by name. pandas objects are paired by label, not by position.

    The methods apply the checks of `inputs` to one argument, so that an error names an entry by its label.
    """

    def __init__(self, **values: object) -> None:
        self._values, self.labels = align(values)

    def __contains__(self, name: str) -> bool:
        """Whether the argument was given and is not None."""
        return self._values.get(name) is not None

    def __getitem__(self, name: str) -> object:
        """The argument after alignment, neither converted nor checked."""
        return self._values[name]

    def floats(self, name: str) -> Floats:
        return inputs.floats(name, self[name])

    def in_range(self, name: str, low: float, high: float, ends: Ends = "[]") -> Floats:
        return inputs.in_range(name, self[name], low, high, ends, self.labels)

    def count(self, name: str) -> Floats:
        return inputs.count(name, self[name], labels=self.labels)

    def quantity(self, key: str) -> Floats:
        return inputs.quantity(key, self[key], self.labels)

    def risk(self, name: str, bound: Bound) -> Floats:
        return self.in_range(name, 0, bound.max_loss, "[]" if math.isfinite(bound.max_loss) else "[)")

    def setting(self, bound: Bound) -> dict[str, Number]:
        """The arguments n and delta, with the bound's fixed parameters."""
        return inputs.setting(bound, self["n"], self["delta"], self.labels)

    def result(self, array: T) -> T:
        """The array as a Python scalar if it is 0-dimensional, or with the arguments' pandas labels."""
        return self.labels.on(array)
