"""Checking that a copied module computes with the weights that it is given, and with no others.

`copy.deepcopy` does not copy functions. So a lambda, or a `forward` that was wrapped on the instance, still
refers to the original's layers. The copy would then run the trained weights whatever was drawn.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

import torch
from torch import nn
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from pacregistry.errors import PacRegistryError

_REMEDY = (
    "Pass a module whose own forward method calls its layers as attributes: no lambda or list of parameters "
    "that refers to them, no layer from outside it, and no forward that was replaced on the instance, as by "
    "torch.compile or torch.autocast."
)
# Constants such as a mean for each colour channel have no room to hold what was learnt from examples.
_MOST_CONSTANTS = 8


def storage_of(value: object) -> StorageWeakRef | None:
    """What a tensor shares with its views and aliases. It does not keep their memory in use."""
    is_dense = isinstance(value, torch.Tensor) and value.layout == torch.strided
    return StorageWeakRef(value.untyped_storage()) if is_dense else None  # type: ignore[attr-defined]


class _Watch(TorchDispatchMode):  # type: ignore[misc]
    """Collects the tensors that this thread's torch operations read, other than known ones and results."""

    def __init__(self, known: Iterable[object]) -> None:
        super().__init__()
        self.known = {None, *map(storage_of, known)}
        self.others: list[torch.Tensor] = []

    def __torch_dispatch__(
        self,
        function: Callable[..., object],
        types: object,
        args: Sequence[object] = (),
        kwargs: Mapping[str, object] | None = None,
    ) -> object:
        # This operation hands over a literal, as in torch.tensor([1, 2]).
        if function is not torch.ops.aten.lift_fresh.default:
            self.others += [
                value for value in tree_leaves((args, kwargs)) if storage_of(value) not in self.known
            ]
        result = function(*args, **(kwargs or {}))
        self.known.update(map(storage_of, tree_leaves(result)))
        return result


def require_own_tensors(
    run: Callable[[], object],
    own: Iterable[object],
    originals: Collection[StorageWeakRef | None],
    has_source: bool,
) -> None:
    """Refuse a forward pass that reads a tensor which is neither drawn nor part of the prior.

    `own` are the tensors that it is meant to read, and `originals` is the storage of the original module's.
    Plain tensors from elsewhere pass if the prior `has_source`, which is to say that `trained_on` was given.
    """
    with _Watch(own) as watch:
        run()
    for tensor in watch.others:
        if isinstance(tensor, nn.Parameter) or storage_of(tensor) in originals:
            raise PacRegistryError(
                f"The module reads a tensor of shape {tuple(tensor.shape)} from the original module or from "
                f"another. No draw replaces it, and the divergence does not count it. {_REMEDY}"
            )
    for tensor in watch.others:
        if not has_source and tensor.numel() > _MOST_CONSTANTS:
            raise PacRegistryError(
                f"The module reads a tensor of shape {tuple(tensor.shape)} from outside itself, and the "
                "prior cannot tell what data it came from. Pass trained_on: 'nothing', 'other data', or the "
                "examples."
            )


def require_draws_matter(outputs: Iterator[torch.Tensor]) -> None:
    """Refuse a module that gives these outputs for very different weights, if they are all the same."""
    first = next(outputs)
    if not torch.is_tensor(first):
        raise PacRegistryError(f"The module must return a tensor, not a {type(first).__name__}.")
    if all(torch.equal(first, other) for other in outputs):
        raise PacRegistryError(f"The module's output is the same whatever its weights are. {_REMEDY}")
