"""Test-set bounds for one predictor that was chosen without the held-out examples (Langford 2005)."""

from typing import Literal, TypeAlias, get_args

import numpy as np

from pacregistry import margins
from pacregistry.arguments import inputs
from pacregistry.arguments.call import Arguments
from pacregistry.arguments.labels import Labels
from pacregistry.arithmetic.batches import common_shape
from pacregistry.certificates.clopper_pearson import binomial_upper
from pacregistry.certificates.loss_scaling import LossRange, Scale, read_loss_range
from pacregistry.certificates.observations import HeldOut
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.kl_inverse import kl_inverse
from pacregistry.hints import Floats, Numbers, Reals

HoldoutMethod: TypeAlias = Literal["kl", "hoeffding", "binomial"]
METHODS = get_args(HoldoutMethod)

# A count that passed through a float32, or was printed to six digits, is still a count. The allowance grows
# with n as a float32's error does, but never to where it could be taken for another count.
_OFF_COUNT, _OFF_COUNT_PER_EXAMPLE, _MOST_OFF_COUNT = 1e-6, float(np.finfo(np.float32).eps), 0.01


def holdout_bound(
    risk: Numbers,
    *,
    n: Numbers,
    delta: Numbers,
    method: HoldoutMethod = "kl",
    loss_range: LossRange | None = None,
) -> Reals:
    """An upper limit on one predictor's true risk, from examples that played no part in choosing it.

    The numbers broadcast, and pandas objects are paired by label.

    Args:
        risk: The mean loss on the held-out examples.
        n: Their number.
        delta: The failure probability.
        method: "kl" and "hoeffding" are for any bounded loss. "binomial" is the exact tail. It needs a loss
            that is always at one end of its range, and so a whole number of errors.
        loss_range: The least and the largest loss, if not 0 and 1. The result is in the loss's own units.

    Returns:
        The limit, rounded up.
    """
    given = Arguments(risk=risk, n=n, delta=delta)
    scale = Scale(*read_loss_range(loss_range) or (0, 1))
    score = HeldOut(scale.checked("risk", given["risk"], given.labels), given.count("n"))
    return given.result(held_out_limit(score, given.quantity("delta"), method, scale, given.labels))


def held_out_limit(score: HeldOut, delta: Floats, method: str, scale: Scale, labels: Labels) -> Floats:
    """The same behind the boundary, for a risk that is known to lie in the scale's range."""
    if method not in METHODS:
        raise PacRegistryError(f"method = {method!r} must be one of {', '.join(METHODS)}.")
    shape = common_shape({"risk": score.risk, "n": score.n, "delta": delta})
    risk, n, up = scale.inward(score.risk), score.n, 1 + margins.FEW_ROUNDINGS
    slack = -np.log(delta) / n * up
    if method == "hoeffding":
        return scale.outward((risk + np.sqrt(slack / 2)) * up)
    if method == "kl":
        return scale.outward(kl_inverse(risk, slack))
    errors = np.round(risk * n)
    allowed = _OFF_COUNT + np.minimum(_OFF_COUNT_PER_EXAMPLE * n, _MOST_OFF_COUNT)
    # The doubles' own rounding passes that only beyond 1e12 errors, where the margin covers a count or two.
    allowed = allowed + 2 * margins.FEW_ROUNDINGS * errors
    inputs.reject(
        "the held-out risk",
        np.broadcast_to(score.risk, shape),
        np.broadcast_to(np.abs(risk * n - errors) > allowed, shape),
        "times its n is not a whole number of errors, which the binomial method needs; use the kl method",
        labels,
    )
    return scale.outward(binomial_upper(errors, n, delta))
