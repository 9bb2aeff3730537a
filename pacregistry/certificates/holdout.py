"""Test-set bounds for one predictor that was chosen without the held-out examples (Langford 2005)."""

from typing import Any, Literal

import numpy as np

from pacregistry.errors import PacRegistryError
from pacregistry.numerics import inputs
from pacregistry.numerics.batches import common_shape
from pacregistry.numerics.kl import kl_inverse

METHODS = ("kl", "hoeffding", "binomial")


def holdout_bound(
    risk: Any, *, n: Any, delta: Any, method: Literal["kl", "hoeffding", "binomial"] = "kl"
) -> Any:
    """An upper limit on the true risk from the mean `risk` of a loss in [0, 1] on `n` held-out examples.

    "binomial" is the exact tail. It needs the 0-1 loss, and so a whole number of errors.
    """
    if method not in METHODS:
        raise PacRegistryError(f"method = {method!r} must be one of {', '.join(METHODS)}.")
    inputs.aligned(risk=risk, n=n)
    risk, n, delta = (
        inputs.checked("risk", risk, 0, 1),
        inputs.count("n", n),
        inputs.probability("delta", delta),
    )
    shape = common_shape({"risk": risk, "n": n, "delta": delta})
    slack = -np.log(delta) / n * (1 + 1e-15)
    if method == "hoeffding":
        return inputs.plain((risk + np.sqrt(slack / 2)) * (1 + 1e-15))
    if method == "kl":
        return kl_inverse(risk, slack)
    errors = np.round(risk * n)
    # A count that passed through a float32 on its way here is still a count.
    fractional = np.abs(risk * n - errors) > 1e-6 + np.minimum(1.2e-7 * n, 0.01)
    demand = "times its n is not a whole number of errors, which the binomial method needs; use the kl method"
    inputs.reject(
        "the held-out risk", np.broadcast_to(risk, shape), np.broadcast_to(fractional, shape), demand
    )
    return inputs.plain(binomial_upper(errors, n, delta))


@np.errstate(all="ignore")
def binomial_upper(errors: Any, n: Any, delta: Any) -> Any:
    """The largest p with P(Binomial(n, p) <= errors) >= delta, rounded up."""
    from scipy.special import betaincc

    # scipy's own inverse returns NaN or stalls in far tails, so bisect below the kl bound.
    high = np.array(kl_inverse(errors / n, -np.log(delta) / n * (1 + 1e-15)))
    low = np.zeros_like(high)
    for _ in range(110):
        middle = (low + high) / 2
        plausible = ~(betaincc(errors + 1, np.maximum(n - errors, 1), middle) < delta)
        low, high = np.where(plausible, middle, low), np.where(plausible, high, middle)
    return np.where(errors >= n, 1.0, np.minimum(high * (1 + 1e-13), 1.0))
