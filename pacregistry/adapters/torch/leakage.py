"""Tests for data leakage: does the module fit the certifying examples better than `trained_on` allows?

Both tests can only refuse to certify, so neither adds to a certificate's failure probability.
"""

import statistics
from dataclasses import dataclass

import torch
from scipy.special import rel_entr

from pacregistry.adapters.torch.examples import Examples
from pacregistry.adapters.torch.losses import Loss
from pacregistry.adapters.torch.network import Network
from pacregistry.errors import PacRegistryError
from pacregistry.pickling import stored

# With this many examples in each sample, a gap of 0.11 in the mean loss is significant.
_EXAMPLES = 1024
# A batch this small fits in memory for any module that can be trained on the same device.
_BATCH = 64
# A prior stores about this many output values at most, which is 4 MB.
_MAX_STORED_OUTPUTS = 2**20
# This many shuffles estimate the standard deviation of the risk over initialisations to about an eighth.
_SHUFFLES = 32
# A random initialisation is almost never this many standard deviations better than the others.
_DEVIATIONS = 6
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


@stored
@dataclass(frozen=True, eq=False)
class Fit:
    """A module's outputs on a subsample of the examples given as `trained_on`, and their targets."""

    outputs: torch.Tensor
    targets: torch.Tensor

    @classmethod
    def of(cls, network: Network, examples: Examples) -> "Fit | None":
        """None if the module cannot run on the examples, or if the targets might be copies of the inputs."""
        if examples.targets[0].numel() > 1 and examples.targets[0].numel() >= examples.inputs[0].numel():
            return None
        outputs, rows = [], subsample(len(examples), _EXAMPLES)
        try:
            for batch in rows.split(_BATCH):
                outputs.append(_outputs(network, examples.inputs[batch]).cpu())
                if len(outputs) * outputs[0].numel() > _MAX_STORED_OUTPUTS:
                    break
            joined = torch.cat(outputs)
        except Exception:
            # The module is the user's code. Any real fault will be raised on the certifying examples.
            return None
        return cls(joined, examples.targets[rows[: len(joined)]].cpu())


@torch.no_grad()  # type: ignore[untyped-decorator]
def _outputs(network: Network, inputs: torch.Tensor, shuffle: int | None = None) -> torch.Tensor:
    """The outputs with the module's own weights, or with those weights shuffled by the seed `shuffle`."""
    weights, frozen = (network.weights, {}) if shuffle is None else network.shuffled_weights(shuffle)
    return network(weights, network.as_input(inputs), frozen)


@dataclass(frozen=True)
class LeakageTest:
    """Tests of the module's mean loss on a subsample of the certifying examples, in units of `max_loss`."""

    network: Network
    examples: Examples
    loss: Loss
    max_loss: float

    @property
    def count(self) -> int:
        return min(len(self.examples), _EXAMPLES)

    def _total_loss(self, outputs: torch.Tensor, targets: torch.Tensor) -> float:
        losses = self.loss(outputs, targets.to(outputs.device)).double().nan_to_num(self.max_loss)
        return float(losses.clamp(0, self.max_loss).sum()) / self.max_loss

    def _mean_loss(self, shuffle: int | None = None, mismatched: bool = False) -> float:
        """With `mismatched`, each output is scored against another example's target."""
        total = 0.0
        for rows in subsample(len(self.examples), _EXAMPLES).split(_BATCH):
            outputs = _outputs(self.network, self.examples.inputs[rows], shuffle)
            total += self._total_loss(outputs, self.examples.targets[rows.roll(int(mismatched))])
        return total / self.count

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def require_no_better_than_on_training(self, fit: Fit) -> None:
        """Refuse a module whose loss is significantly lower on the certifying examples than in `fit`."""
        try:
            outputs = fit.outputs.to(self.network.weights.device, copy=True)
            trained = self._total_loss(outputs, fit.targets.clone()) / len(outputs)
        except Exception:  # The targets of trained_on may be of a kind that this loss does not take.
            return
        certifying = self._mean_loss()
        if is_significantly_below(certifying, self.count, trained, len(outputs)):
            raise PacRegistryError(
                f"The module's mean loss is {certifying * self.max_loss:.3g} on the certifying examples, and "
                f"{trained * self.max_loss:.3g} on those given as trained_on. So it seems to have been "
                "trained on the certifying ones. Give trained_on the examples that it really saw."
            )

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def require_untrained(self) -> None:
        """A permutation test. Randomly initialised weights do no better than the same weights shuffled."""
        own = self._mean_loss()
        # A module with a constant output can have a low loss by luck. It does as well on mismatched targets.
        if not is_significantly_below(own, self.count, self._mean_loss(mismatched=True), self.count):
            return
        shuffled = [self._mean_loss(shuffle) for shuffle in range(_SHUFFLES)]
        typical = statistics.fmean(shuffled)
        is_outlier = own < typical - _DEVIATIONS * statistics.stdev(shuffled)
        if is_outlier and is_significantly_below(own, self.count, typical, self.count):
            raise PacRegistryError(
                f"The module's mean loss on the certifying examples is {own * self.max_loss:.3g}, and about "
                f"{typical * self.max_loss:.3g} with its weights shuffled. So trained_on='nothing' cannot be "
                "right. Give trained_on the examples that it saw, or 'other data' if its weights are from "
                "elsewhere."
            )
