"""A user's risk function, with every answer checked."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from pacregistry.arguments import inputs
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Mask, Numbers

RiskFunction: TypeAlias = Callable[[Floats], Numbers]
"""From standard normal draws, particles by dimension, to the particles' empirical risks."""

# A float32 mean whose terms are added in another order moves by a few times 1e-7.
_ROUNDING = 2e-6
# A matrix product can round a row differently in another place in the batch, and so flip a prediction that is
# all but tied. That is rare, whereas a risk that depends on the batch or on time changes in most rows.
_MOST_ROWS_FLIPPED = 0.1
# A flip moves a risk by 1/n of the largest loss, and with fewer than 20 examples there are all but none.
_LARGEST_FLIP = 0.051


@dataclass(frozen=True)
class CheckedRisk:
    """Call it as the risk function. It returns one risk in [0, `max_loss`] for each row, or raises."""

    function: RiskFunction
    max_loss: float

    def __call__(self, draws: Floats) -> Floats:
        # Both ways a copy, since the function may write into its input or reuse its output.
        risks = np.array(inputs.floats("What the risk function returned", self.function(draws.copy())))
        if risks.shape != (len(draws),):
            raise PacRegistryError(
                f"The risk function returned shape {risks.shape} for draws of shape {draws.shape}. It must "
                f"return one mean loss for each row, in shape ({len(draws)},)."
            )
        allowed = np.isfinite(risks) & (risks >= 0) & (risks <= self.max_loss)
        if not allowed.all():
            raise self._not_allowed(risks, int(np.argmin(allowed)))
        return risks

    def _not_allowed(self, risks: Floats, row: int) -> PacRegistryError:
        if not np.isfinite(risks[row]):
            shown = "NaN" if np.isnan(risks[row]) else risks[row]
            return PacRegistryError(
                f"The risk function returned {shown} for row {row}. Every draw needs a finite risk; give the "
                "largest loss to a model that cannot predict."
            )
        advice = " If the loss can be larger, pass max_loss." if risks[row] > 0 else ""
        return PacRegistryError(
            f"The risk function returned {float(risks[row])!r} for row {row}, outside the range "
            f"[0, {self.max_loss:g}].{advice}"
        )

    def confirm(self, draws: Floats, risks: Floats) -> None:
        """Raise unless `draws` have the `risks` that they were given before, in other batches."""
        again = self(draws)
        changed = _differ(risks, again)
        if not changed.any():
            return
        is_random = _differ(again, self(draws)).any()
        row = int(np.argmax(np.abs(again - risks)))
        scale = self.max_loss if math.isfinite(self.max_loss) else risks.max()
        is_large = abs(again[row] - risks[row]) > _LARGEST_FLIP * scale
        if is_random or is_large or changed.mean() > _MOST_ROWS_FLIPPED:
            cause = (
                "Remove what is random in it, such as minibatches, dropout or augmentation."
                if is_random
                else "A row's risk must not depend on the other rows, on its place, or on earlier calls."
            )
            raise PacRegistryError(
                f"The risk function returned different values for the same input: {float(risks[row])!r}, and "
                f"then {float(again[row])!r}. It must be deterministic. {cause}"
            )


def _differ(first: Floats, second: Floats) -> Mask:
    return np.abs(first - second) > _ROUNDING * np.maximum(first, second)
