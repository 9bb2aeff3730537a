"""The two-sample test and the subsampling that the statistical checks of `trained_on` share."""

import torch
from scipy.special import rel_entr

# Two samples from one distribution exceed this log-likelihood ratio about once in a million times, so a
# correct call is almost never refused.
_CRITICAL_NATS = 11.5


def is_significantly_below(first: float, first_count: int, second: float, second_count: int) -> bool:
    """Whether the first sample mean of values in [0, 1] is significantly below the second.

    This is the likelihood-ratio test for two Bernoulli samples, whose means have the largest variance.
    """
    samples = (min(first, 1.0), first_count), (min(second, 1.0), second_count)
    pooled = sum(mean * count for mean, count in samples) / (first_count + second_count)
    evidence = sum(
        count * (rel_entr(mean, pooled) + rel_entr(1 - mean, 1 - pooled)) for mean, count in samples
    )
    return bool(first < second and evidence > _CRITICAL_NATS)


def subsample(size: int, count: int) -> torch.Tensor:
    """Up to `count` indices below `size`. They are random, with a fixed seed, since data may be sorted."""
    return torch.randperm(size, generator=torch.Generator().manual_seed(0))[:count]
