"""The two-sample test by which the adapter's checks decide that a difference is not chance."""

import math

import torch

from pacregistry.numerics.kl import kl_inverse

# Each mean's confidence interval misses with at most this probability, so an honest call is all but never
# refused.
_FALSE_ALARM = 1e-5


def is_clearly_below(first: float, first_count: int, second: float, second_count: int) -> bool:
    """Whether the first mean of values in [0, 1] is below the second, by more than Chernoff's intervals."""
    nats = -math.log(_FALSE_ALARM)
    upper = kl_inverse(min(first, 1.0), nats / first_count)
    return bool(upper < kl_inverse(min(second, 1.0), nats / second_count, side="lower"))


def spread_rows(size: int, most: int) -> torch.Tensor:
    """Up to `most` of `size` positions, in a random order that is always the same. Data may be sorted."""
    return torch.randperm(size, generator=torch.Generator().manual_seed(0))[:most]
