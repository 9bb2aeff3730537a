"""Checks on a user's risk function: the shape and range of its results, and that it is deterministic."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from pacregistry.arguments import inputs
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Mask, Numbers

RiskFunction: TypeAlias = Callable[[Floats], Numbers]
"""Maps standard normal draws, of shape (particles, dimension), to the particles' empirical risks."""

# A float32 mean whose terms are added in another order changes by a few times 1e-7.
_RELATIVE_ROUNDING = 2e-6
# A matrix product can round a row differently at another position in the batch, and so flip a nearly tied
# prediction. That is rare, whereas a risk that depends on the batch or on time changes in most rows.
_MAX_FLIPPED_FRACTION = 0.1
# A flip changes a risk by 1/n of the largest loss. With n below 20, flips almost never occur.
_MAX_FLIP_SIZE = 0.051


@dataclass(frozen=True)
class CheckedRisk:
    """Wraps a risk function. A call returns one risk in [0, `max_loss`] for each row, or raises an error."""

    function: RiskFunction
    max_loss: float

    def __call__(self, draws: Floats) -> Floats:
        # The input and the output are copied, since the function may overwrite the one or reuse the other.
        risks = np.array(inputs.floats("What the risk function returned", self.function(draws.copy())))
        if risks.shape != (len(draws),):
            raise PacRegistryError(
                f"The risk function returned shape {risks.shape} for draws of shape {draws.shape}. It must "
                f"return one mean loss for each row, in shape ({len(draws)},)."
            )
        in_range = np.isfinite(risks) & (risks >= 0) & (risks <= self.max_loss)
        if in_range.all():
            return risks
        row = int(np.argmin(in_range))
        if not np.isfinite(risks[row]):
            shown = "NaN" if np.isnan(risks[row]) else risks[row]
            raise PacRegistryError(
                f"The risk function returned {shown} for row {row}. Every draw needs a finite risk; give the "
                "largest loss to a model that cannot predict."
            )
        advice = " If the loss can be larger, pass max_loss." if risks[row] > 0 else ""
        raise PacRegistryError(
            f"The risk function returned {float(risks[row])!r} for row {row}, outside the range "
            f"[0, {self.max_loss:g}].{advice}"
        )

    def require_reproducible(self, draws: Floats, risks: Floats) -> None:
        """Raise an error unless evaluating `draws` again gives the same `risks`, up to rounding."""
        again = self(draws)
        changed = _differ(risks, again)
        if not changed.any():
            return
        is_random = _differ(again, self(draws)).any()
        row = int(np.argmax(np.abs(again - risks)))
        scale = self.max_loss if math.isfinite(self.max_loss) else risks.max()
        is_large = abs(again[row] - risks[row]) > _MAX_FLIP_SIZE * scale
        if is_random or is_large or changed.mean() > _MAX_FLIPPED_FRACTION:
            cause = (
                "Remove what is random in it, such as minibatches, dropout or augmentation."
                if is_random
                else "A row's risk must not depend on the other rows, on its position, or on earlier calls."
            )
            raise PacRegistryError(
                f"The risk function returned different values for the same input: {float(risks[row])!r}, and "
                f"then {float(again[row])!r}. It must be deterministic. {cause}"
            )


def _differ(first: Floats, second: Floats) -> Mask:
    return np.abs(first - second) > _RELATIVE_ROUNDING * np.maximum(first, second)
