"""Whether a module does too well on the certifying examples for what `trained_on` says to be true.

Both tests only refuse. So they cannot make a certificate fail more often than its delta.
"""

import statistics
from dataclasses import dataclass

import torch

from pacregistry.adapters.torch.examples import Examples
from pacregistry.adapters.torch.losses import Loss
from pacregistry.adapters.torch.network import Network
from pacregistry.adapters.torch.significance import is_clearly_below, spread_rows
from pacregistry.errors import PacRegistryError
from pacregistry.pickling import stored

# With this many examples a side, a gap of 0.11 in the mean loss is significant.
_EXAMPLES = 1024
# Few enough for any module that can be trained on the same device.
_BATCH = 64
# Outputs are kept up to this many values, which is 4 MB.
_MOST_KEPT = 2**20
# These estimate the spread of the risk over initialisations to about an eighth.
_SHUFFLES = 32
# A random initialisation is all but never this many standard deviations better than the others.
_DEVIATIONS = 6


@stored
@dataclass(frozen=True, eq=False)
class Fit:
    """A module's outputs on some of the examples that it is said to be trained on, and their targets."""

    outputs: torch.Tensor
    targets: torch.Tensor

    @classmethod
    def of(cls, network: Network, examples: Examples) -> "Fit | None":
        """None if the module cannot run on them, or if keeping the targets might keep the inputs."""
        if examples.targets[0].numel() > 1 and examples.targets[0].numel() >= examples.inputs[0].numel():
            return None
        outputs, rows = [], spread_rows(len(examples), _EXAMPLES)
        try:
            for batch in rows.split(_BATCH):
                outputs.append(_outputs(network, examples.inputs[batch]).cpu())
                if len(outputs) * outputs[0].numel() > _MOST_KEPT:
                    break
            joined = torch.cat(outputs)
        except Exception:
            # The module is the user's code. With the certifying examples it will say what it needs.
            return None
        return cls(joined, examples.targets[rows[: len(joined)]].cpu())


@torch.no_grad()  # type: ignore[untyped-decorator]
def _outputs(network: Network, inputs: torch.Tensor, shuffle: int | None = None) -> torch.Tensor:
    """Under the module's own weights, or under those in the order that the seed `shuffle` gives."""
    weights, frozen = (network.weights, {}) if shuffle is None else network.shuffled(shuffle)
    return network(weights, network.as_input(inputs), frozen)


@dataclass(frozen=True)
class LeakageTest:
    """The mean losses of a prior's module on the certifying examples, as shares of `max_loss`."""

    network: Network
    examples: Examples
    loss: Loss
    max_loss: float

    @property
    def count(self) -> int:
        return min(len(self.examples), _EXAMPLES)

    def _total(self, outputs: torch.Tensor, targets: torch.Tensor) -> float:
        losses = self.loss(outputs, targets.to(outputs.device)).double().nan_to_num(self.max_loss)
        return float(losses.clamp(0, self.max_loss).sum()) / self.max_loss

    def _mean(self, shuffle: int | None = None, mismatched: bool = False) -> float:
        """With `mismatched`, each output is scored against another example's target."""
        total = 0.0
        for rows in spread_rows(len(self.examples), _EXAMPLES).split(_BATCH):
            outputs = _outputs(self.network, self.examples.inputs[rows], shuffle)
            total += self._total(outputs, self.examples.targets[rows.roll(int(mismatched))])
        return total / self.count

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def require_no_better_than(self, fit: Fit) -> None:
        """A module does at least as well on its training examples as on fresh ones."""
        try:
            outputs = fit.outputs.to(self.network.weights.device, copy=True)
            trained = self._total(outputs, fit.targets.clone()) / len(outputs)
        except Exception:  # The targets of trained_on may be of a kind that this loss does not take.
            return
        fresh = self._mean()
        if is_clearly_below(fresh, self.count, trained, len(outputs)):
            raise PacRegistryError(
                f"The module's mean loss is {fresh * self.max_loss:.3g} on the certifying examples, and "
                f"{trained * self.max_loss:.3g} on those given as trained_on. So it seems to have been "
                "trained on the certifying ones. Give trained_on the examples that it really saw."
            )

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def require_untrained(self) -> None:
        """Random weights are as likely in any order within a layer, so their own should not stand out."""
        own = self._mean()
        # A module that gives one output throughout can be lucky, but has learnt nothing.
        if not is_clearly_below(own, self.count, self._mean(mismatched=True), self.count):
            return
        shuffled = [self._mean(shuffle) for shuffle in range(_SHUFFLES)]
        usual = statistics.fmean(shuffled)
        if own < usual - _DEVIATIONS * statistics.stdev(shuffled) and is_clearly_below(
            own, self.count, usual, self.count
        ):
            raise PacRegistryError(
                f"The module's mean loss on the certifying examples is {own * self.max_loss:.3g}, and about "
                f"{usual * self.max_loss:.3g} with its weights shuffled. So trained_on='nothing' cannot be "
                "right. Give trained_on the examples that it saw, or 'other data' if its weights are from "
                "elsewhere."
            )
