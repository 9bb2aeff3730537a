"""Checks and normalises weights in log space, and interprets prior masses that add up to less than 1.

Such masses may be relative weights (`normalize`), or the masses of only some of the prior's predictors
(`partial`). Scaling the second kind up to 1 would make the divergence too small, so the caller must choose.
"""

import math

import numpy as np

from pacregistry import margins
from pacregistry.arguments import inputs
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats

ROUNDED_SUM = 1e-3
"""Weights that were saved in single precision, or typed to three or more digits, add up to 1 this closely."""


def adds_up_to_one(weights: Floats) -> bool:
    return math.isclose(weights.sum(), 1, rel_tol=ROUNDED_SUM)


def log_weights(name: str, weights: object, logs: object) -> Floats:
    """A vector of log weights, from either `weights` or their `logs`. At least one weight is positive."""
    if (weights is None) == (logs is None):
        raise PacRegistryError(f"Give {name} or log_{name}, not both.")
    if logs is None:
        with np.errstate(divide="ignore"):
            result = np.log(inputs.in_range(name, weights, 0, math.inf, "[)"))
    else:
        result = inputs.in_range(f"log_{name}", logs, -math.inf, math.inf, "[)")
    if result.ndim != 1 or not result.size:
        raise PacRegistryError(f"{name} must be a list with at least one entry, not of shape {result.shape}.")
    if result.max() == -math.inf:
        raise PacRegistryError(f"{name} are all zero. At least one must be positive.")
    return np.asarray(result)


def normalise(logs: Floats) -> tuple[Floats, float]:
    """The log weights scaled so that the weights add up to 1, and the logarithm of their former total."""
    top = np.argmax(logs)
    shifted = logs - logs[top]
    with np.errstate(under="ignore"):
        others = np.exp(shifted)
    others[top] = 0
    rest = np.log1p(others.sum())
    return np.asarray(shifted - rest), float(logs[top] + rest)


def require_one_meaning(partial: bool, normalize: bool) -> None:
    for name, value in (("partial", partial), ("normalize", normalize)):
        if not isinstance(value, bool | np.bool_):
            raise PacRegistryError(f"{name} = {value!r:.60} must be True or False.")
    if partial and normalize:
        raise PacRegistryError(
            "Give partial or normalize, not both: partial keeps the masses, and normalize scales them."
        )


def log_listed_mass(log_total: float, partial: bool, normalize: bool) -> float:
    """The log of the prior's mass on the listed predictors, given the log of their weights' total."""
    require_one_meaning(partial, normalize)
    if partial and log_total < -margins.SUMMATION:
        return log_total
    if normalize or log_total >= math.log1p(-ROUNDED_SUM) - margins.SUMMATION:
        return 0.0
    total = f"{math.exp(log_total):.6g}" if math.exp(log_total) else f"exp({log_total:.6g})"
    raise PacRegistryError(
        f"The prior's masses add up to {total}, and not to 1. If the rest is on predictors that are not "
        "listed, pass partial=True or --partial, which keeps the masses. If they are relative weights of all "
        "the predictors, pass normalize=True or --normalize, which scales them up."
    )


def log_complement(log_mass: float) -> float:
    """log(1 - mass)."""
    return math.log(-math.expm1(log_mass)) if log_mass else -math.inf
