"""Test-set bounds for one predictor that was chosen without the held-out examples (Langford 2005)."""

from typing import Literal, TypeAlias, get_args

import numpy as np

from pacregistry import margins
from pacregistry.arguments import inputs
from pacregistry.arguments.call import Arguments
from pacregistry.arguments.labels import Labels
from pacregistry.arithmetic.batches import common_shape
from pacregistry.certificates.loss_scaling import LossRange, LossScale, read_loss_range
from pacregistry.certificates.observations import HeldOut
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.binomial import binomial_upper
from pacregistry.evaluation.kl_inverse import kl_inverse
from pacregistry.hints import Floats, Numbers, Reals

HoldoutMethod: TypeAlias = Literal["kl", "hoeffding", "binomial"]
METHODS = get_args(HoldoutMethod)

# How far risk * n may be from a whole number of errors, if the risk was a float32 or printed to six digits.
# The tolerance grows with n as a float32's error does, but never so far that the count is ambiguous.
_COUNT_TOLERANCE, _TOLERANCE_PER_EXAMPLE, _MAX_ADDED_TOLERANCE = 1e-6, float(np.finfo(np.float32).eps), 0.01


def holdout_bound(
    risk: Numbers,
    *,
    n: Numbers,
    delta: Numbers,
    method: HoldoutMethod = "kl",
    loss_range: LossRange | None = None,
) -> Reals:
    """An upper bound on one predictor's true risk, from examples that played no part in choosing it.

    The numbers broadcast, and pandas objects are paired by label.

    Args:
        risk: The mean loss on the held-out examples.
        n: The number of held-out examples.
        delta: The failure probability.
        method: "kl" (Chernoff's bound) and "hoeffding" are for any bounded loss. "binomial" is the exact
            Clopper-Pearson bound. It needs a loss that takes only the two ends of its range, and so a whole
            number of errors.
        loss_range: The smallest and the largest possible loss, if they are not 0 and 1.

    Returns:
        The upper bound in the loss's own units, rounded up. It holds with probability at least 1 - `delta`.
    """
    given = Arguments(risk=risk, n=n, delta=delta)
    scale = LossScale(*read_loss_range(loss_range) or (0, 1))
    score = HeldOut(scale.checked("risk", given["risk"], given.labels), given.count("n"))
    return given.result(held_out_upper_bound(score, given.quantity("delta"), method, scale, given.labels))


def held_out_upper_bound(
    score: HeldOut, delta: Floats, method: str, scale: LossScale, labels: Labels
) -> Floats:
    """`holdout_bound` for checked arrays, with a risk that lies in the scale's range."""
    if method not in METHODS:
        raise PacRegistryError(f"method = {method!r} must be one of {', '.join(METHODS)}.")
    shape = common_shape({"risk": score.risk, "n": score.n, "delta": delta})
    risk, n, up = scale.scale_risk(score.risk), score.n, 1 + margins.ROUNDING
    kl_radius = -np.log(delta) / n * up
    if method == "hoeffding":
        return scale.unscale_upper((risk + np.sqrt(kl_radius / 2)) * up)
    if method == "kl":
        return scale.unscale_upper(kl_inverse(risk, kl_radius))
    errors = np.round(risk * n)
    tolerance = _COUNT_TOLERANCE + np.minimum(_TOLERANCE_PER_EXAMPLE * n, _MAX_ADDED_TOLERANCE)
    # Rounding in doubles exceeds that only beyond 1e12 errors, where the result's margin covers a miscount.
    tolerance = tolerance + 2 * margins.ROUNDING * errors
    inputs.reject(
        "the held-out risk",
        np.broadcast_to(score.risk, shape),
        np.broadcast_to(np.abs(risk * n - errors) > tolerance, shape),
        "times its n is not a whole number of errors, which the binomial method needs. Give errors/n with "
        "all its digits, or use the kl method",
        labels,
    )
    return scale.unscale_upper(binomial_upper(errors, n, delta))
