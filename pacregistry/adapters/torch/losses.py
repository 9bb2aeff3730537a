"""Bounded losses. A certificate needs a loss that is bounded on every input, not only on the sample."""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal, TypeAlias

import torch

from pacregistry.arguments import inputs
from pacregistry.errors import PacRegistryError
from pacregistry.pickling import public_in

Loss: TypeAlias = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
"""Maps a batch's outputs and targets to one loss for each example."""


@public_in("pacregistry.adapters.torch")
def zero_one(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """The 0-1 loss of each example: 0 if its class has a strictly higher score than every other, else 1.

    A tie or a NaN counts as an error, so a certificate holds however those are resolved.

    Args:
        outputs: Scores, with a row for each example and a column for each class.
        targets: The class index of each example, counting from 0.
    """
    target_score = outputs.gather(1, _class_indices(outputs, targets))
    return ((outputs < target_score).sum(1, dtype=torch.int32) < outputs.shape[1] - 1).float()


@public_in("pacregistry.adapters.torch")
def bounded_cross_entropy(
    outputs: torch.Tensor,
    targets: torch.Tensor,
    *,
    floor: float = 1e-4,
    reduction: Literal["mean", "none"] = "mean",
) -> torch.Tensor:
    """A cross-entropy loss with values in [0, 1], for use as the empirical risk in `objective`.

    The loss is log(floor + (1 - floor) p) / log(floor), where p is the softmax probability of the true
    class. Unlike a clipped cross-entropy, it has a gradient everywhere.

    Args:
        outputs: Logits, with a row for each example and a column for each class.
        targets: The class index of each example, counting from 0.
        floor: The lower bound on the smoothed probability. A larger floor makes the loss more like 0-1 loss.
        reduction: "mean" for the batch's mean, or "none" for each example's loss.
    """
    floor = inputs.one_probability("floor", floor)
    if reduction not in ("mean", "none"):
        raise PacRegistryError(f"reduction = {reduction!r} must be 'mean' or 'none'.")
    log_p = outputs.log_softmax(1).gather(1, _class_indices(outputs, targets))[:, 0]
    mixed = torch.logaddexp(log_p + math.log1p(-floor), torch.full_like(log_p, math.log(floor)))
    # Rounding can leave a loss just outside [0, 1], which `objective` refuses.
    losses = (mixed / math.log(floor)).clamp(0, 1)
    return losses.mean() if reduction == "mean" else losses


def _class_indices(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """The targets as a column of indices. Any other shape would broadcast into a meaningless loss."""
    if outputs.ndim != 2 or outputs.shape[1] < 2 or targets.shape != outputs.shape[:1]:
        raise PacRegistryError(
            f"The outputs have shape {tuple(outputs.shape)} and the targets {tuple(targets.shape)}. This "
            "loss needs outputs of shape (examples, classes), with at least two classes, and one class for "
            "each example. For anything else, pass a loss of your own."
        )
    classes = targets.long()
    if ((classes != targets) | (classes < 0) | (classes >= outputs.shape[1])).any():
        raise PacRegistryError(f"The targets must be integers from 0 to {outputs.shape[1] - 1}.")
    return classes[:, None]


def resolve_loss(loss: Loss, max_loss: float | None) -> tuple[Loss, float]:
    """The function that gives each example's loss, and the value at which that loss is clipped."""
    if not callable(loss):
        raise PacRegistryError(f"loss = {loss!r:.60} must be a function of the outputs and the targets.")
    is_built_in = loss in (zero_one, bounded_cross_entropy)
    if max_loss is None and not is_built_in:
        raise PacRegistryError(
            "A certificate needs a bounded loss, and this one may be unbounded, as cross-entropy and squared "
            "error are. Pass max_loss, chosen without the data: the loss is then clipped there."
        )
    cap = 1.0
    if max_loss is not None:
        cap = inputs.scalar("max_loss", inputs.in_range("max_loss", max_loss, 0, math.inf, "()"))
    if is_built_in and cap < 1:
        raise PacRegistryError(f"max_loss = {cap:g}, but {loss.__name__} goes up to 1. Leave max_loss out.")
    return partial(bounded_cross_entropy, reduction="none") if loss is bounded_cross_entropy else loss, cap
