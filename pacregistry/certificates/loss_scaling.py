"""Rescaling a bounded loss to the range for which a bound is stated, and rescaling the result back."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from pacregistry import margins
from pacregistry.arguments import inputs
from pacregistry.arguments.labels import NO_LABELS, Labels
from pacregistry.arguments.quantities import Ends
from pacregistry.bounds.bound import Bound
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Reals

LossRange: TypeAlias = tuple[float, float]


def read_loss_range(loss_range: object) -> LossRange | None:
    """The user's `loss_range`, checked."""
    if loss_range is None:
        return None
    ends = inputs.floats("loss_range", loss_range)
    if ends.shape != (2,) or not 0 < float(ends[1]) - float(ends[0]) < math.inf:
        raise PacRegistryError(
            f"loss_range = {loss_range!r:.60} must be two finite numbers, the smallest possible loss and "
            "then the largest, such as (0, 25)."
        )
    return float(ends[0]), float(ends[1])


def range_text(loss_range: LossRange) -> str:
    return f"[{loss_range[0]:.12g}, {loss_range[1]:.12g}]"


def why_not_scalable(bound: Bound, loss_range: LossRange | None) -> str:
    """Why the bound cannot be rescaled to this range, or "" if it can."""
    if loss_range in (None, (0, bound.max_loss)):
        return ""
    if math.isinf(bound.max_loss):
        return "it is for unbounded losses, in their own units"
    if given := [parameter.name for parameter in bound.family.parameters if parameter.kind == "given"]:
        return f"it does not declare how rescaling the loss changes {' and '.join(given)}"
    return ""


def range_for_max_loss(max_loss: float, bound: Bound) -> LossRange | None:
    """The `loss_range` to pass for a loss in [0, max_loss], or None to use the bound without rescaling."""
    is_covered = max_loss < bound.max_loss and why_not_scalable(bound, (0, max_loss))
    return None if is_covered or max_loss == bound.max_loss else (0, max_loss)


@dataclass(frozen=True)
class LossScale:
    """The affine map from the loss's own range [low, high] onto a bound's [0, max_loss].

    Expectation commutes with an affine map, so a bound on the mapped risk maps back to a bound on the risk.
    """

    low: float
    high: float
    max_loss: float = 1.0

    @classmethod
    def of(cls, bound: Bound, loss_range: LossRange | None) -> "LossScale":
        if reason := why_not_scalable(bound, loss_range):
            raise PacRegistryError(f"{bound.name} takes no loss range: {reason}. Leave the range out.")
        return cls(*(loss_range or (0.0, bound.max_loss)), bound.max_loss)

    @property
    def is_identity(self) -> bool:
        return (self.low, self.high) == (0, self.max_loss)

    @property
    def steps(self) -> tuple[str, ...]:
        """The ledger's sentence on the rescaling, if there is any."""
        own, stated = range_text((self.low, self.high)), range_text((0, self.max_loss))
        sentence = f"loss range: {own} is mapped onto {stated} and back, which needs no share of delta"
        return () if self.is_identity else (sentence,)

    def checked(self, name: str, risk: object, labels: Labels = NO_LABELS) -> Floats:
        """A risk in the loss's own units, which must lie in its range."""
        ends: Ends = "[]" if math.isfinite(self.high) else "[)"
        array = inputs.floats(name, risk)
        try:
            return inputs.in_range(name, array, self.low, self.high, ends, labels)
        except PacRegistryError as error:
            with np.errstate(over="ignore"):
                single = (
                    min(self.low, float(np.float32(self.low))),
                    max(self.high, float(np.float32(self.high))),
                )
            if np.all(np.isfinite(array) & (single[0] <= array) & (array <= single[1])):
                raise PacRegistryError(
                    f"{error} In single precision the range's ends are {single}, so give that as the range."
                ) from None
            if (self.low, self.high) != (0, 1) or not np.isfinite(array).all():
                raise
            raise PacRegistryError(
                f"{error} For a loss in another range, give loss_range or --loss-range."
            ) from None

    def scale_risk(self, risk: Floats) -> Floats:
        """A risk in the bound's units, rounded up."""
        if self.is_identity:
            return risk
        fraction = (risk - self.low) / (self.high - self.low) * (1 + margins.ROUNDING)
        return np.asarray(np.minimum(fraction, 1) * self.max_loss)

    @property
    def unit(self) -> float:
        """One unit of the bound's loss, in the loss's own units."""
        return 1.0 if self.is_identity else (self.high - self.low) / self.max_loss

    @property
    def _rounding_margin(self) -> float:
        """Covers the upward rounding of both `scale_risk` and `unscale_upper`."""
        return 0.0 if self.is_identity else 4 * margins.ROUNDING * (abs(self.low) + abs(self.high))

    def scale_target(self, target: float) -> float:
        """A target in the bound's units, rounded down so that meeting it implies meeting the original."""
        return max(target - self._rounding_margin - self.low, 0.0) / self.unit

    def unscale(self, risk: Reals) -> Floats:
        """A risk in the loss's own units, rounded to the nearest."""
        return np.asarray(self.low + self.unit * risk)

    def unscale_lower(self, value: float) -> float:
        """A lower bound in the loss's own units, rounded down."""
        return float(self.unscale(value)) - self._rounding_margin

    def unscale_upper(self, value: Reals) -> Floats:
        """An upper bound in the loss's own units, rounded up. A value up to max_loss maps to at most high."""
        if self.is_identity:
            return np.asarray(value)
        with np.errstate(over="ignore"):
            above_low = value / self.max_loss * (self.high - self.low)
            # A negative low end can cancel the rest, so the margin is on the terms and not on their sum.
            mapped = self.low + above_low + margins.ROUNDING * (abs(self.low) + np.abs(above_low))
        return np.where(value <= self.max_loss, np.minimum(mapped, self.high), mapped)
