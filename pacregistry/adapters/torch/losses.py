"""Losses that are bounded on every input, and not only on those that were seen."""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal, TypeAlias

import torch

from pacregistry.arguments import inputs
from pacregistry.errors import PacRegistryError
from pacregistry.pickling import public_in

Loss: TypeAlias = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
"""From a batch's outputs and targets to one loss for each example."""


@public_in("pacregistry.adapters.torch")
def zero_one(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """For each example, 0 if its class has a higher score than every other, and 1 otherwise.

    A tie or a NaN counts as an error, so a certificate holds however those are resolved.

    Args:
        outputs: Scores, examples by classes.
        targets: Each example's class, from 0.
    """
    own = outputs.gather(1, _classes(outputs, targets))
    return ((outputs < own).sum(1, dtype=torch.int32) < outputs.shape[1] - 1).float()


@public_in("pacregistry.adapters.torch")
def bounded_cross_entropy(
    outputs: torch.Tensor,
    targets: torch.Tensor,
    *,
    floor: float = 1e-4,
    reduction: Literal["mean", "none"] = "mean",
) -> torch.Tensor:
    """A cross-entropy in [0, 1], which `objective` can take as the risk.

    It is log(floor + (1 - floor) p) / log(floor), where p is the softmax probability of the right class.
    Unlike a clipped cross-entropy, it has a gradient everywhere.

    Args:
        outputs: Logits, examples by classes.
        targets: Each example's class, from 0.
        floor: The probability that is mixed in. A larger one makes the loss more like the 0-1 loss.
        reduction: "mean" for the batch's mean, or "none" for each example's loss.
    """
    floor = inputs.one_probability("floor", floor)
    if reduction not in ("mean", "none"):
        raise PacRegistryError(f"reduction = {reduction!r} must be 'mean' or 'none'.")
    log_p = outputs.log_softmax(1).gather(1, _classes(outputs, targets))[:, 0]
    mixed = torch.logaddexp(log_p + math.log1p(-floor), torch.full_like(log_p, math.log(floor)))
    # Rounding can leave it just outside [0, 1], which `objective` refuses.
    losses = (mixed / math.log(floor)).clamp(0, 1)
    return losses.mean() if reduction == "mean" else losses


def _classes(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """The targets as a column of indices. Any other shape would broadcast into a meaningless loss."""
    if outputs.ndim != 2 or outputs.shape[1] < 2 or targets.shape != outputs.shape[:1]:
        raise PacRegistryError(
            f"The outputs have shape {tuple(outputs.shape)} and the targets {tuple(targets.shape)}. This "
            "loss needs examples by classes, with at least two classes, and one class for each example. For "
            "anything else, pass a loss of your own."
        )
    classes = targets.long()
    if ((classes != targets) | (classes < 0) | (classes >= outputs.shape[1])).any():
        raise PacRegistryError(f"The targets must be whole numbers from 0 to {outputs.shape[1] - 1}.")
    return classes[:, None]


def bounded(loss: Loss, max_loss: float | None) -> tuple[Loss, float]:
    """The loss of each example, and where it is clipped. Small values so far do not show it bounded."""
    if not callable(loss):
        raise PacRegistryError(f"loss = {loss!r:.60} must be a function of the outputs and the targets.")
    is_ours = loss in (zero_one, bounded_cross_entropy)
    if max_loss is None and not is_ours:
        raise PacRegistryError(
            "A certificate needs a bounded loss, and this one may be unbounded, as cross-entropy and squared "
            "error are. Pass max_loss, chosen without the data: the loss is then clipped there."
        )
    top = (
        1.0
        if max_loss is None
        else inputs.single("max_loss", inputs.checked("max_loss", max_loss, 0, math.inf, "()"))
    )
    if is_ours and top < 1:
        raise PacRegistryError(f"max_loss = {top:g}, but {loss.__name__} goes up to 1. Leave max_loss out.")
    return partial(bounded_cross_entropy, reduction="none") if loss is bounded_cross_entropy else loss, top
