"""The two-sample test by which the adapter's checks decide that a difference is not chance."""

import torch
from scipy.special import rel_entr

# Two samples of one distribution give this much evidence about once in a million times, so an honest call is
# all but never refused.
_NATS = 11.5


def is_clearly_below(first: float, first_count: int, second: float, second_count: int) -> bool:
    """Whether the first mean of values in [0, 1] is below the second, by a likelihood-ratio test.

    It treats the values as 0 or 1, which is when their means vary most.
    """
    samples = (min(first, 1.0), first_count), (min(second, 1.0), second_count)
    pooled = sum(mean * count for mean, count in samples) / (first_count + second_count)
    evidence = sum(
        count * (rel_entr(mean, pooled) + rel_entr(1 - mean, 1 - pooled)) for mean, count in samples
    )
    return bool(first < second and evidence > _NATS)


def spread_rows(size: int, most: int) -> torch.Tensor:
    """Up to `most` of `size` positions, in a random order that is always the same. Data may be sorted."""
    return torch.randperm(size, generator=torch.Generator().manual_seed(0))[:most]
