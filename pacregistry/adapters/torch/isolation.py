"""Checking that a copied module computes with the weights that it is given, and with no others.

`copy.deepcopy` does not copy functions. So a lambda, or a `forward` that was wrapped on the instance, still
refers to the original's layers. The copy would then run the trained weights whatever was drawn.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from pacregistry.errors import PacRegistryError

_REMEDY = (
    "Pass a module whose own forward method calls its layers as attributes: no lambda or list of parameters "
    "that refers to them, no layer from outside it, and no forward that was replaced on the instance, as by "
    "torch.compile or torch.autocast."
)


class _Watch(TorchDispatchMode):  # type: ignore[misc]
    """Sees the operands of every torch operation in this thread."""

    def __init__(self, is_foreign: Callable[[object], bool]) -> None:
        super().__init__()
        self.is_foreign = is_foreign
        self.shapes: list[tuple[int, ...]] = []

    def __torch_dispatch__(
        self,
        function: Callable[..., object],
        types: object,
        args: Sequence[object] = (),
        kwargs: Mapping[str, object] | None = None,
    ) -> object:
        self.shapes += [tuple(value.shape) for value in tree_leaves((args, kwargs)) if self.is_foreign(value)]
        return function(*args, **(kwargs or {}))


def require_own_tensors(
    run: Callable[[], object], fixed: Collection[int], originals: Collection[int]
) -> None:
    """Refuse a forward pass that reads a tensor which is neither drawn nor part of the prior.

    The drawn weights are plain tensors, so a Parameter that is read was not swapped for them. `fixed` holds
    the ids of those that the prior has copied, and `originals` the ids of the original module's tensors.
    """

    def is_foreign(value: object) -> bool:
        return id(value) in originals or (isinstance(value, nn.Parameter) and id(value) not in fixed)

    with _Watch(is_foreign) as watch:
        run()
    if watch.shapes:
        raise PacRegistryError(
            f"The module reads a tensor of shape {watch.shapes[0]} from the original module or from outside "
            f"itself. No draw replaces it, and the divergence does not count it. {_REMEDY}"
        )


def require_draws_matter(outputs: Iterator[torch.Tensor]) -> None:
    """Refuse a module that gives these outputs for very different weights, if they are all the same."""
    first = next(outputs)
    if not torch.is_tensor(first):
        raise PacRegistryError(f"The module must return a tensor, not a {type(first).__name__}.")
    if all(torch.equal(first, other) for other in outputs):
        raise PacRegistryError(f"The module's output is the same whatever its weights are. {_REMEDY}")
