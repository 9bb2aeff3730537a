"""Problems with M predictors of one true risk whose errors are independent, as arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pacregistry.evaluation.kl_inverse import kl_inverse
from pacregistry.hints import Floats
from pacregistry.validity.audit.audited_bound import PredictorGroup
from pacregistry.validity.audit.confirmation import LEAST_SPREAD_COUNT

LARGEST_N = 1e15
"""Counts of errors are still exact in floats."""
LARGEST_LOG_COUNT = 450_000 * math.log(10)
"""Just over 1e6. A case holds M as a whole number, and this one takes 20 ms to build."""

# The highest error probability that a case can print, with digits to spare for rounding it up.
HIGHEST_P = 1 - 1e-12


@dataclass(frozen=True)
class Problems:
    """Flat arrays of n, delta, log M, the chosen predictor's errors and weight, and an error's loss."""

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

    def empirical_risk(self, p: Floats) -> Floats:
        return self.scale * (self.weight * (self.errors / self.n) + (1 - self.weight) * p)

    @property
    def highest_failing(self) -> Floats:
        """By Chernoff's bound, no error probability above this gives a failure probability above delta."""
        nats = self.log_count - np.log(self.delta)
        return np.minimum(kl_inverse(self.errors / self.n, nats / self.n), HIGHEST_P)


def nearest(
    *, n: ArrayLike, delta: ArrayLike, log_count: ArrayLike, share: ArrayLike, weight: ArrayLike = 1.0
) -> Problems:
    """The distinct problems nearest to these values, which broadcast. `share` is k/n, and the scale is 1."""
    n = np.clip(np.round(np.asarray(n, float)), 1, LARGEST_N)
    least = np.where(np.asarray(weight) < 1, math.log(LEAST_SPREAD_COUNT), 0.0)
    log_count = np.clip(log_count, least, LARGEST_LOG_COUNT)
    errors = np.clip(np.round(n * np.asarray(share)), 0, n - 1)
    columns = np.broadcast_arrays(n, delta, _printable(log_count), errors, weight, 1.0)
    return Problems(*np.unique(np.reshape(columns, (len(columns), -1)), axis=1))


def grid(
    *, n: ArrayLike, delta: ArrayLike, log_count: ArrayLike, share: ArrayLike, weight: ArrayLike = 1.0
) -> Problems:
    """The same for every combination of these values."""
    axes = (np.atleast_1d(axis) for axis in (n, delta, log_count, share, weight))
    n, delta, log_count, share, weight = np.meshgrid(*axes, sparse=True)
    return nearest(n=n, delta=delta, log_count=log_count, share=share, weight=weight)


def joined(parts: Sequence[Problems]) -> Problems:
    return Problems(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def count_digits(log_count: Floats) -> tuple[Floats, Floats]:
    """M as a whole number of at most three digits, and a power of ten."""
    exponent = np.maximum(np.floor(log_count / math.log(10)) - 2, 0)
    return np.round(np.exp(log_count - exponent * math.log(10))), exponent


def _printable(log_count: Floats) -> Floats:
    leading, exponent = count_digits(log_count)
    return np.log(leading) + exponent * math.log(10)
