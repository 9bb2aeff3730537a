"""Checking that a copied module computes with the weights that it is given, and with no others.

`copy.deepcopy` does not copy functions. So a lambda, or a `forward` that was wrapped on the instance, still
refers to the original's layers. The copy would then run the trained weights whatever was drawn.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import torch
from torch import nn
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from pacregistry.errors import PacRegistryError

REMEDY = (
    "Pass a module whose own forward method calls its layers as attributes: no lambda or list of parameters "
    "that refers to them, no layer from outside it, and no forward that was replaced on the instance, as by "
    "torch.compile or torch.autocast."
)
# A tensor this small, such as a mean for each colour channel, is taken for a constant and not for weights.
_MAX_CONSTANT_SIZE = 8


def storage_of(value: object) -> StorageWeakRef | None:
    """A weak reference to a dense tensor's storage, which its views share. None for anything else."""
    is_dense = isinstance(value, torch.Tensor) and value.layout == torch.strided
    return StorageWeakRef(value.untyped_storage()) if is_dense else None  # type: ignore[attr-defined]


class _ReadTracker(TorchDispatchMode):  # type: ignore[misc]
    """Records the tensors that this thread's operations read, apart from `known` ones and their results."""

    def __init__(self, known: Iterable[object]) -> None:
        super().__init__()
        self.known = {None, *map(storage_of, known)}
        self.foreign: list[torch.Tensor] = []

    def __torch_dispatch__(
        self,
        function: Callable[..., object],
        types: object,
        args: Sequence[object] = (),
        kwargs: Mapping[str, object] | None = None,
    ) -> object:
        # This operation introduces a literal, as in torch.tensor([1, 2]).
        if function is not torch.ops.aten.lift_fresh.default:
            self.foreign += [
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

    `run` makes the forward pass, and should read only the tensors `own`. `originals` has the storage of the
    original module's tensors. Any other tensor that is not a parameter is allowed if `has_source` is true,
    which means that the user passed `trained_on`.
    """
    with _ReadTracker(own) as tracker:
        run()
    for tensor in tracker.foreign:
        if isinstance(tensor, nn.Parameter) or storage_of(tensor) in originals:
            raise PacRegistryError(
                f"The module reads a tensor of shape {tuple(tensor.shape)} from the original module or from "
                f"another. It is not sampled, and the divergence does not count it. {REMEDY}"
            )
    for tensor in tracker.foreign:
        if not has_source and tensor.numel() > _MAX_CONSTANT_SIZE:
            raise PacRegistryError(
                f"The module reads a tensor of shape {tuple(tensor.shape)} from outside itself, and the "
                "prior cannot tell what data it came from. Pass trained_on: 'nothing', 'other data', or the "
                "examples."
            )
