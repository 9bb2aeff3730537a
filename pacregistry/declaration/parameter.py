"""A bound's parameter and its range."""

import itertools
import math
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, Literal

import sympy

from pacregistry.declaration.exact import exact
from pacregistry.declaration.parsing import parse
from pacregistry.errors import PacRegistryError

RESERVED = ("t", "x", "d", "n", "delta")
_INFINITIES = {"oo": sympy.oo, "inf": sympy.oo, "-oo": -sympy.oo, "-inf": -sympy.oo}


def constant(value: Any, what: str) -> Any:
    """An exact real constant, or an infinity, from a number or a string."""
    try:
        if isinstance(value, str):
            value = _INFINITIES.get(value.strip()) or parse(value)
        number = exact(value)
        if number.is_number and number.is_extended_real:
            return number
    except (TypeError, ValueError):
        pass
    raise PacRegistryError(f"{what} = {value} must be a real number.")


@dataclass(frozen=True)
class Parameter:
    """A named constant of a bound, between `low` and `high`.

    `closed` says which ends belong to the range. A "fixed" parameter is chosen before the data, a
    "uniform" one may be tuned on the data for free, and a "given" one is a fact about the problem.
    `unit_loss_value` is a value of a given parameter that every loss in [0, 1] satisfies.
    """

    name: str
    low: Any
    high: Any
    _: KW_ONLY
    closed: Literal["neither", "left", "right", "both"] = "neither"
    kind: Literal["fixed", "uniform", "given"] = "fixed"
    unit_loss_value: Any = None

    def __post_init__(self) -> None:
        name = str(self.name)
        object.__setattr__(self, "name", name)
        if not name.isidentifier() or name in RESERVED:
            raise PacRegistryError(
                f"Parameter name {name!r} must be a word other than {', '.join(RESERVED)}."
            )
        for field, allowed in (
            ("closed", ("neither", "left", "right", "both")),
            ("kind", ("fixed", "uniform", "given")),
        ):
            if getattr(self, field) not in allowed:
                raise PacRegistryError(
                    f"{field} = {getattr(self, field)!r} of {name} must be one of {', '.join(allowed)}."
                )
        for end in ("low", "high"):
            object.__setattr__(self, end, constant(getattr(self, end), f"{end} of {name}"))
        if not self.low < self.high:
            raise PacRegistryError(f"The range of {name} is empty: low = {self.low}, high = {self.high}.")
        if self.unit_loss_value is not None:
            self.validate(self.unit_loss_value)

    @property
    def symbol(self) -> Any:
        return sympy.Symbol(self.name)

    @cached_property
    def limits(self) -> tuple[float, float]:
        return float(self.low), float(self.high)

    @property
    def includes_low(self) -> bool:
        return self.closed in ("left", "both") and bool(self.low.is_finite)

    @property
    def includes_high(self) -> bool:
        return self.closed in ("right", "both") and bool(self.high.is_finite)

    @property
    def included_ends(self) -> list[float]:
        return list(itertools.compress(self.limits, (self.includes_low, self.includes_high)))

    @property
    def interval(self) -> str:
        """The range as text, such as (0, oo)."""
        return (
            f"{'[' if self.includes_low else '('}{self.low}, {self.high}{']' if self.includes_high else ')'}"
        )

    def validate(self, value: Any) -> float:
        """`value` as a float, or an error if it is outside the range."""
        number, (low, high) = float(constant(value, self.name)), self.limits
        above = number >= low if self.includes_low else number > low
        below = number <= high if self.includes_high else number < high
        if not (above and below and math.isfinite(number)):
            raise PacRegistryError(f"{self.name} = {value} is outside its range {self.interval}.")
        return number

    def __str__(self) -> str:
        return f"{self.name} in {self.interval}, {self.kind}"
