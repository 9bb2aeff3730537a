"""The arguments of one public call, which cross the boundary together."""

from typing import TypeVar

from pacregistry.arguments import inputs
from pacregistry.arguments.labels import align
from pacregistry.arguments.quantities import Ends
from pacregistry.arithmetic.wide import Number
from pacregistry.bounds.bound import Bound
from pacregistry.hints import Floats

T = TypeVar("T")


class Arguments:
    """Every argument that broadcasts, by name. pandas objects are paired by label, whatever their order.

    Each method gives one argument as a checked array, and `result` puts the labels on what is returned.
    """

    def __init__(self, **values: object) -> None:
        self._values, self.labels = align(values)

    def __contains__(self, name: str) -> bool:
        """Whether the argument is anything but None."""
        return self._values.get(name) is not None

    def __getitem__(self, name: str) -> object:
        """The argument in the common order, but neither converted nor checked."""
        return self._values[name]

    def floats(self, name: str) -> Floats:
        return inputs.floats(name, self[name])

    def checked(self, name: str, low: float, high: float, ends: Ends = "[]") -> Floats:
        return inputs.checked(name, self[name], low, high, ends, self.labels)

    def count(self, name: str, least: int = 1, reason: str = "") -> Floats:
        return inputs.count(name, self[name], least, reason, self.labels)

    def quantity(self, key: str) -> Floats:
        return inputs.quantity(key, self[key], self.labels)

    def risk(self, name: str, bound: Bound) -> Floats:
        return inputs.risk(name, self[name], bound, self.labels)

    def setting(self, bound: Bound) -> dict[str, Number]:
        """The arguments n and delta, with the bound's set parameters."""
        return inputs.setting(bound, self["n"], self["delta"], self.labels)

    def result(self, array: T) -> T:
        """A Python scalar if it has no dimensions, a pandas object if the arguments were, or the array."""
        return self.labels.on(array)
