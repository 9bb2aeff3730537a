"""The quantities that a file can hold, and their ranges."""

import math
from dataclasses import dataclass

from pacregistry.hints import Floats, Mask


@dataclass(frozen=True)
class Quantity:
    """Its values lie between `low` and `high`, with the brackets in `ends`.

    Attributes:
        whole: It is a count.
        score: It is a mean loss or an accuracy, which is what --percent is about.
        fraction: It may be written as a percentage.
    """

    key: str
    low: float = 0.0
    high: float = math.inf
    ends: str = "[]"
    whole: bool = False
    score: bool = False
    fraction: bool = False

    @property
    def flag(self) -> str:
        """The flag that names its column."""
        return f"--{self.key.replace('_', '-')}-column"

    def admits(self, values: Floats) -> Mask:
        above = values >= self.low if self.ends[0] == "[" else values > self.low
        below = values <= self.high if self.ends[1] == "]" else values < self.high
        return above & below & (values == values.round() if self.whole else True)

    @property
    def demand(self) -> str:
        if self.whole:
            return f"a whole number, at least {self.low:g}"
        return f"in {self.ends[0]}{self.low:g}, {self.high:g}{self.ends[1]}"


QUANTITIES = {
    quantity.key: quantity
    for quantity in (
        *(Quantity(key, ends="[)", score=True, fraction=True) for key in ("risk", "test_risk")),
        *(Quantity(key, high=1, score=True, fraction=True) for key in ("accuracy", "test_accuracy")),
        *(Quantity(key) for key in ("kl", "kl_over_n", "renyi")),
        Quantity("divergence", low=-math.inf),
        *(
            Quantity(key, 1, ends="[)", whole=True)
            for key in ("n", "test_n", "mc_samples", "choices", "bits")
        ),
        *(Quantity(key, high=1, ends="()", fraction=True) for key in ("delta", "mc_delta")),
        Quantity("weight", ends="[)", fraction=True),
        Quantity("log_weight", -math.inf, ends="[)"),
        Quantity("label", -math.inf),
    )
}
RISKS = ("risk", "accuracy")
DIVERGENCES = ("kl", "kl_over_n", "renyi", "divergence", "bits")
WEIGHTS = ("weight", "log_weight")
COSTLY = (*WEIGHTS, "kl", "kl_over_n", "choices", "loss_range", "mc_samples")
"""Beside a matrix, passing over one of these could leave a certificate too low."""


def flag_of(key: str) -> str:
    """The flag that gives one value of a quantity for all rows."""
    return "-n" if key == "n" else f"--{key.replace('_', '-')}"
