"""The exact empirical risk of a module, for many draws of its weights at once."""

import itertools
import math

import numpy as np
import torch
from torch import nn

from pacregistry.adapters.torch.examples import Examples
from pacregistry.adapters.torch.losses import Loss, bounded_cross_entropy, resolve_loss, zero_one
from pacregistry.adapters.torch.network import REMEDY, Network
from pacregistry.arguments import inputs
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Numbers
from pacregistry.pickling import public_in
from pacregistry.progress import steps

# The values in the widest layer of one forward pass, over all draws and examples. More overflow the cache.
_VALUES_AT_ONCE = 2**21
# The checks use this many examples, which is enough to reveal dropout or a batch statistic.
_PROBED = 32
# Batches of different sizes may use different kernels. Their results agree to within this many machine
# epsilons, relative to the largest output.
_KERNEL_EPSILONS = 1000
# A final ReLU outputs 0 for about half of all weights. Over this many draws, its output almost surely varies.
_FAR_DRAWS = 30


@public_in("pacregistry.adapters.torch")
class ModelRisk:
    """A module's empirical risk as a function of its weights, for `measure_tail`.

    `GaussianPrior.risk_function` builds it. Call it with a matrix of standard normal draws, one row z for
    each model. It returns each model's mean loss with the weights mean + std * z.

    Attributes:
        dimension: The number of random weights.
        n: The number of examples that the loss is averaged over.
        left_out: The number of examples that were left out because they trained the prior.
        max_loss: The value at which the loss is clipped.
    """

    def __init__(
        self,
        network: Network,
        mean: torch.Tensor,
        std: torch.Tensor,
        examples: Examples,
        left_out: int,
        loss: Loss,
        max_loss: float | None,
    ) -> None:
        self.dimension, self.n, self.left_out = len(mean), len(examples), left_out
        self._loss, self.max_loss = resolve_loss(loss, max_loss)
        self._network, self._examples = network, examples
        self._mean, self._std = mean.detach().double(), std.detach().double()
        # Evenly spaced through the data, which may be sorted by class.
        self._probed = slice(None, None, math.ceil(self.n / _PROBED))
        weights = self._weights(np.random.default_rng(0).standard_normal((2, self.dimension)), 2)
        with torch.no_grad():
            self._require_weights_matter(weights)
            # Random weights can saturate a network and hide a fault, so the module's own are tried too.
            for tried in (*weights, network.weights.double()):
                self._require_per_example_losses(tried)
            self._draws_at_once, self._examples_at_once = self._batch_sizes(weights)

    def _weights(self, draws: Numbers, axes: int) -> torch.Tensor:
        z = inputs.floats("draws", draws)
        if z.ndim != axes or z.shape[-1] != self.dimension:
            raise PacRegistryError(
                f"The draws have shape {z.shape}, and one model takes a row of {self.dimension}. That is "
                "this risk function's `dimension`."
            )
        return self._mean + self._std * torch.tensor(np.ascontiguousarray(z), device=self._mean.device)

    def model(self, draw: Numbers) -> nn.Module:
        """The model for one draw of the weights, as a new deterministic module in eval mode.

        Args:
            draw: One row of standard normal draws, such as a row of a certificate's `models`.
        """
        return self._network.module(self._weights(draw, 1))

    def __call__(self, draws: Numbers) -> Floats:
        return self._risks_and_clipping(draws)[0]

    def clipped_shares(self, draws: Numbers) -> Floats:
        """For each model, the fraction of the examples on which its loss is clipped to `max_loss`.

        Args:
            draws: Standard normal draws, one row for each model.
        """
        if not self._may_clip:
            return np.zeros(len(inputs.floats("draws", draws)))
        return self._risks_and_clipping(draws)[1]

    @property
    def _may_clip(self) -> bool:
        return getattr(self._loss, "func", self._loss) not in (zero_one, bounded_cross_entropy)

    def _risks_and_clipping(self, draws: Numbers) -> tuple[Floats, Floats]:
        """Each model's risk, and the fraction of its losses that were clipped."""
        return self._at_weights(self._weights(draws, 2))

    def _at_weights(self, weights: torch.Tensor) -> tuple[Floats, Floats]:
        with torch.no_grad():
            totals = [self._totals(part) for part in steps(weights.split(self._draws_at_once))]
        risks, clipped = np.asarray(torch.cat(totals, 1).cpu(), dtype=float) / self.n
        return np.asarray(np.minimum(risks, self.max_loss)), np.asarray(clipped)

    def _totals(self, weights: torch.Tensor) -> torch.Tensor:
        """Two rows: the sum of each model's losses after clipping, and the number that were clipped."""
        total = torch.zeros((2, len(weights)), dtype=torch.float64, device=weights.device)
        for start in range(0, self.n, self._examples_at_once):
            batch = self._batch(slice(start, start + self._examples_at_once))
            if len(weights) > 1:
                losses = torch.vmap(self._losses, (0, None, None))(weights, *batch)
            else:
                losses = self._losses(weights[0], *batch)[None]
            if not losses.min() >= 0:
                raise PacRegistryError(f"The loss gave {float(losses.min())}, and must be at least 0.")
            total[0] += losses.double().clamp(max=self.max_loss).sum(1)
            if self._may_clip:
                total[1] += (losses > self.max_loss).sum(1)
        return total

    def _batch(self, rows: slice) -> tuple[torch.Tensor, torch.Tensor]:
        """Copies of these inputs and targets, since a module or a loss may write into them."""
        batch = self._network.as_input(self._examples.inputs[rows])
        # No gradient is taken. The flag makes matmul use one product for all draws, and not one for each.
        batch.requires_grad_(batch.is_floating_point())
        return batch, self._examples.targets[rows].to(batch.device, copy=True)

    def _outputs(self, weights: torch.Tensor, rows: slice) -> torch.Tensor:
        return self._network(weights, self._batch(rows)[0])

    def _losses(self, weights: torch.Tensor, batch: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return self._apply_loss(self._network(weights, batch), targets)

    def _apply_loss(self, outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        losses = self._loss(outputs, targets)
        if not torch.is_tensor(losses) or losses.shape not in ((len(targets),), (len(targets), 1)):
            given = (
                f"shape {tuple(losses.shape)}" if torch.is_tensor(losses) else f"a {type(losses).__name__}"
            )
            raise PacRegistryError(
                f"The loss gave {given} for {len(targets)} examples. It must give a tensor with one value "
                "for each, as with reduction='none'."
            )
        return losses.reshape(-1)

    def _require_weights_matter(self, drawn: torch.Tensor) -> None:
        """Refuse a module that does not compute with the weights that it is given."""
        self._network.require_self_contained(drawn[0], self._batch(self._probed)[0])
        # The draws themselves may be too close together to change an output.
        random = np.random.default_rng(1)
        far = (drawn.new_tensor(random.standard_normal(self.dimension)) for _ in range(_FAR_DRAWS))
        outputs = (self._outputs(weights, self._probed) for weights in itertools.chain(drawn, far))
        first = next(outputs)
        if not torch.is_tensor(first):
            raise PacRegistryError(f"The module must return a tensor, not a {type(first).__name__}.")
        if all(torch.equal(first, other) for other in outputs):
            raise PacRegistryError(f"The module's output is the same whatever its weights are. {REMEDY}")

    def _require_per_example_losses(self, weights: torch.Tensor) -> None:
        """Refuse a module or a loss that is random, or that mixes the examples of a batch."""
        whole, half = self._probed, slice(None, None, 2 * self._probed.step)
        outputs = self._outputs(weights, whole)
        if not _agree(outputs, self._outputs(weights, whole)):
            raise PacRegistryError(
                "The module gives different outputs for the same input, even in eval mode. Look for dropout "
                "that ignores `training`, noise, or state that it keeps between calls."
            )
        if not _agree(outputs[::2], self._outputs(weights, half)):
            raise PacRegistryError(
                "The module's output for an example depends on the others in its batch, so the losses are "
                "not independent. Look for statistics of the batch, or a layer without batch_first."
            )
        losses = self._apply_loss(outputs.clone(), self._batch(whole)[1])
        if not _agree(losses[::2], self._apply_loss(outputs[::2], self._batch(half)[1])):
            raise PacRegistryError(
                "The loss of an example is random, or depends on the others in its batch. Look for a "
                "division by the batch size, or outputs and targets whose shapes broadcast."
            )

    def _batch_sizes(self, weights: torch.Tensor) -> tuple[int, int]:
        """The number of draws and the number of examples in one forward pass."""
        rows = self._probed
        pairs = max(_VALUES_AT_ONCE // self._network.max_width(weights[0], self._batch(rows)[0]), 1)
        draws = max(min(pairs // self.n, _VALUES_AT_ONCE // self.dimension), 1)
        try:
            torch.vmap(self._losses, (0, None, None))(weights, *self._batch(rows))
        except RuntimeError:
            # vmap supports neither recurrent layers nor branching on values. Those take one draw at a time.
            draws = 1
        return draws, min(pairs, self.n)


def _agree(first: torch.Tensor, second: torch.Tensor) -> bool:
    if first.shape != second.shape:
        return False
    # In half precision that tolerance would hide any difference, so it is capped.
    eps = torch.finfo(first.dtype if first.is_floating_point() else torch.float32).eps
    largest = float(first.double().nan_to_num(0, 0, 0).abs().max())
    allowed = min(_KERNEL_EPSILONS * eps, math.sqrt(eps)) * largest
    return bool(torch.allclose(first, second, rtol=0, atol=allowed, equal_nan=True))
