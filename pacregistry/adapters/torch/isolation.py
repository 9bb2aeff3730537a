"""Tracking the tensors that a forward pass reads, to check that a copied module uses only its given weights.

`copy.deepcopy` does not copy functions. So a lambda, or a `forward` that was wrapped on the instance, still
refers to the original's layers. The copy would then run the trained weights whatever was drawn.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence

import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


def storage_of(value: object) -> StorageWeakRef | None:
    """A weak reference to a dense tensor's storage, which its views share. None for anything else."""
    is_dense = isinstance(value, torch.Tensor) and value.layout == torch.strided
    return StorageWeakRef(value.untyped_storage()) if is_dense else None  # type: ignore[attr-defined]


class ReadTracker(TorchDispatchMode):  # type: ignore[misc]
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
