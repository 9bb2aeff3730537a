"""Arrays of learning problems in which M predictors have the same true risk and independent errors.

The prior is uniform. The posterior puts weight w on a chosen predictor that makes k errors on n examples, and
spreads the remaining 1 - w as the prior does. Each error costs `scale`, and has a probability p that the
search determines.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from pacregistry.evaluation.kl_inverse import kl_inverse
from pacregistry.hints import Floats
from pacregistry.validity.audit.audited_bound import PredictorGroup

MAX_N = 1e15
"""Up to this n, floats hold error counts exactly."""
MAX_LOG_COUNT = 450_000 * math.log(10)
"""The largest log M, just over 1e6. A `Case` holds M as an integer, and this one takes 20 ms to build."""
MAX_P = 1 - 1e-12
"""The largest error probability that a `Case` can print, with digits to spare for rounding it up."""

# If w < 1, M is at least this, so that the prior's empirical risk is close enough to its true risk for the
# confirmation, which applies Hoeffding's inequality.
_MIN_COUNT_IF_SPREAD = 1e100


@dataclass(frozen=True)
class Problems:
    """One-dimensional arrays of n, delta, log M, k, w and the loss of an error."""

    n: Floats
    delta: Floats
    log_count: Floats
    errors: Floats
    weight: Floats
    scale: Floats

    @property
    def groups(self) -> list[PredictorGroup]:
        """The chosen predictor, and all the others."""
        others = -np.expm1(-self.log_count)
        spread = (1 - self.weight) * others
        return [PredictorGroup(1 - spread, -self.log_count), PredictorGroup(spread, np.log(others))]

    @property
    def chernoff_p(self) -> Floats:
        """By Chernoff's bound and a union bound, no larger p gives a failure probability above delta."""
        nats = self.log_count - np.log(self.delta)
        return np.minimum(kl_inverse(self.errors / self.n, nats / self.n), MAX_P)

    def empirical_risk(self, p: Floats) -> Floats:
        """The posterior's empirical risk, taking the prior's to equal its true risk."""
        return self.scale * (self.weight * (self.errors / self.n) + (1 - self.weight) * p)

    def with_scale(self, scale: Floats | float) -> "Problems":
        return replace(self, scale=np.full_like(self.n, scale))


def nearest_problems(
    *, n: ArrayLike, delta: ArrayLike, log_count: ArrayLike, error_rate: ArrayLike, weight: ArrayLike = 1.0
) -> Problems:
    """The distinct problems nearest to these values, which broadcast. `error_rate` is k/n; the scale is 1."""
    n = np.clip(np.round(np.asarray(n, float)), 1, MAX_N)
    min_log_count = np.where(np.asarray(weight) < 1, math.log(_MIN_COUNT_IF_SPREAD), 0.0)
    leading, exponent = count_digits(np.clip(log_count, min_log_count, MAX_LOG_COUNT))
    errors = np.clip(np.round(n * np.asarray(error_rate)), 0, n - 1)
    columns = np.broadcast_arrays(n, delta, np.log(leading) + exponent * math.log(10), errors, weight, 1.0)
    return Problems(*np.unique(np.reshape(columns, (len(columns), -1)), axis=1))


def grid(**axes: ArrayLike) -> Problems:
    """`nearest_problems` for every combination of the values of its arguments."""
    return nearest_problems(**dict(zip(axes, np.meshgrid(*axes.values(), sparse=True), strict=True)))


def concatenate(parts: Sequence[Problems]) -> Problems:
    return Problems(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def count_digits(log_count: Floats) -> tuple[Floats, Floats]:
    """(a, e) with M = a 10^e, after rounding M to an integer with at most three significant digits."""
    exponent = np.maximum(np.floor(log_count / math.log(10)) - 2, 0)
    return np.round(np.exp(log_count - exponent * math.log(10))), exponent
