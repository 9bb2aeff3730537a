"""Reading a user's data into a fixed list of examples, and removing those that trained the prior.

An example is identified by a hash of its content, called its digest.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TypeAlias

import numpy as np
import torch
from torch.utils import data as torch_data

from pacregistry.arguments.labels import axes_of
from pacregistry.errors import PacRegistryError
from pacregistry.hints import HasArray
from pacregistry.pickling import stored

TorchData: TypeAlias = tuple[HasArray, HasArray] | torch_data.Dataset | torch_data.DataLoader
"""A pair (inputs, targets) with one row for each example, a dataset of such pairs, or a loader of one."""

# Only the speed of reading depends on this.
_READ_AT_ONCE = 256
# An example's digest is its input's hash followed by its target's. With this many bytes, none collide.
_HASH_BYTES = 16
# Rounded inputs identify examples only if more than this fraction of them are distinct.
_DISTINCT_FRACTION = 0.99


@stored
@dataclass(frozen=True, eq=False)
class Examples:
    """Inputs and targets, one row for each example, and the digest of each example."""

    inputs: torch.Tensor
    targets: torch.Tensor
    digests: list[bytes]

    def __len__(self) -> int:
        return len(self.digests)


def read_examples(data: TorchData, name: str) -> Examples:
    """Each example once. A dataset or loader is read twice, to check that it gives the same examples."""
    if not isinstance(data, torch_data.Dataset | torch_data.DataLoader):
        return _concatenate([data], name)
    loader = _sequential_loader(data, name)
    examples = _concatenate(loader, name)
    again = Counter(digest for batch in loader for digest in _concatenate([batch], name).digests)
    if again != Counter(examples.digests):
        raise PacRegistryError(
            f"{name} gave other examples when it was read again. Pass it without random augmentation, and "
            "not as a stream that can be read only once."
        )
    return examples


def _sequential_loader(data: torch_data.Dataset | torch_data.DataLoader, name: str) -> torch_data.DataLoader:
    """A loader that neither shuffles, nor drops its last batch, nor advances the global random state."""
    loader = data if isinstance(data, torch_data.DataLoader) else torch_data.DataLoader(data)
    sampler, indices = loader.sampler, None
    if isinstance(sampler, torch_data.SubsetRandomSampler):
        indices = [int(index) for index in sampler.indices]
    elif not _visits_each_once(sampler, loader.dataset):
        raise PacRegistryError(
            f"{name} is a loader whose {type(sampler).__name__} may repeat, skip or reweight examples. Pass "
            "its dataset, or a Subset of it."
        )
    if loader.batch_size is None:
        raise PacRegistryError(f"{name} is a loader that makes its batches in its own way. Pass a dataset.")

    def collate(batch: list[object]) -> object:
        if loader.collate_fn is torch_data.default_collate:
            _require_one_shape((getattr(e[0], "shape", ()) for e in batch if isinstance(e, Sequence)), name)
        return loader.collate_fn(batch)

    return torch_data.DataLoader(
        loader.dataset, _READ_AT_ONCE, sampler=indices, collate_fn=collate, generator=torch.Generator()
    )


def _visits_each_once(sampler: torch_data.Sampler, dataset: torch_data.Dataset) -> bool:
    if isinstance(dataset, torch_data.IterableDataset):
        return True
    is_standard = type(sampler) in (torch_data.SequentialSampler, torch_data.RandomSampler)
    return is_standard and not getattr(sampler, "replacement", False) and len(sampler) == len(dataset)


def _concatenate(batches: Iterable[object], name: str) -> Examples:
    pairs = [_tensor_pair(batch, name) for batch in batches]
    if not sum(len(inputs) for inputs, _ in pairs):
        raise PacRegistryError(f"{name} has no examples.")
    _require_one_shape((part.shape[1:] for part, _ in pairs), name)
    inputs, targets = (torch.cat(part) for part in zip(*pairs, strict=True))
    digests = [x + y for x, y in zip(_hashes(inputs), _hashes(targets), strict=True)]
    return Examples(inputs, targets, digests)


def _require_one_shape(shapes: Iterable[Sequence[int]], name: str) -> None:
    if len(distinct := sorted(set(map(tuple, shapes)))) > 1:
        raise PacRegistryError(
            f"The inputs of {name} differ in shape, from {distinct[0]} to {distinct[-1]}. Pad each to one "
            "fixed length, so that an example's loss does not depend on the others in its batch."
        )


def _hashes(part: torch.Tensor) -> list[bytes]:
    # Always in float32, so that an example is recognised whether it comes in single or double precision.
    rows = part.reshape(len(part), -1).to("cpu", torch.float32).numpy()
    return [hashlib.blake2b(row.tobytes(), digest_size=_HASH_BYTES).digest() for row in rows]


def _tensor_pair(batch: object, name: str) -> tuple[torch.Tensor, torch.Tensor]:
    if not (isinstance(batch, Sequence) and len(batch) == 2 and all(getattr(p, "ndim", 0) for p in batch)):
        raise PacRegistryError(
            f"{name} must be a pair of tensors or arrays (inputs, targets) with one row for each example, or "
            "a Dataset or DataLoader of such pairs."
        )
    first, second = map(axes_of, batch)
    if first and second and not first[0].equals(second[0]):
        raise PacRegistryError(f"The inputs and the targets of {name} have different indexes. Align them.")
    inputs, targets = (_as_tensor(part, name) for part in batch)
    if len(inputs) != len(targets):
        raise PacRegistryError(f"{name} has {len(inputs)} inputs and {len(targets)} targets.")
    return inputs, targets


def _as_tensor(part: HasArray, name: str) -> torch.Tensor:
    if isinstance(part, torch.Tensor):
        return part.detach()
    array = np.array(part)
    # A DataFrame of bool and float columns, or of nullable ones, gives an array of objects.
    if array.dtype == object and all(isinstance(value, Real | np.bool_) for value in array.flat):
        array = array.astype(float)
    if array.dtype.kind not in "biuf":
        raise PacRegistryError(f"{name} holds values of type {array.dtype}. Encode them as numbers.")
    return torch.from_numpy(array)


def certifying_examples(
    data: TorchData, seen: Counter[bytes], allow_duplicates: bool
) -> tuple[Examples, int]:
    """The examples of `data` that did not train the prior, and the number that did.

    `seen` counts the digests of the prior's training examples. Each of those removes one copy of itself.
    Removing the other copies too would bias the sample.
    """
    examples, unmatched, rows = read_examples(data, "data"), seen.copy(), []
    for row, digest in enumerate(examples.digests):
        if unmatched[digest]:
            unmatched[digest] -= 1
        else:
            rows.append(row)
    left_out = len(examples) - len(rows)
    duplicates = len(examples) - len(set(examples.digests))
    if duplicates and not allow_duplicates:
        raise PacRegistryError(
            f"{duplicates} of the {len(examples)} examples are copies of others, which would inflate n. If "
            "they were drawn independently and happen to be equal, pass allow_duplicates=True."
        )
    if 0 < left_out < seen.total():
        raise PacRegistryError(
            f"Only {left_out} of the {seen.total()} examples that trained the prior are in data, so it is "
            "not clear which to leave out. Pass the whole dataset, with all of them in it."
        )
    if not rows:
        raise PacRegistryError(f"All {left_out} examples trained the prior, so none is left to certify with.")
    if seen and not left_out:
        _require_unseen_inputs(examples, {digest[:_HASH_BYTES] for digest in seen}, allow_duplicates)
    kept = Examples(examples.inputs[rows], examples.targets[rows], [examples.digests[row] for row in rows])
    return kept, left_out


def _require_unseen_inputs(examples: Examples, seen: set[bytes], allow_duplicates: bool) -> None:
    """Refuse inputs that trained the prior with other targets, or in half precision. `seen` has hashes."""
    if not allow_duplicates and (count := sum(digest[:_HASH_BYTES] in seen for digest in examples.digests)):
        raise PacRegistryError(
            f"{count} inputs in data trained the prior, with other targets. Give trained_on the targets "
            "that data has, so that those examples are left out."
        )
    for dtype in (torch.float16, torch.bfloat16) if examples.inputs.is_floating_point() else ():
        rounded = _hashes(examples.inputs.to(dtype))
        # With one or two features, unrelated inputs collide once they are rounded, even within the data.
        are_distinct = len(set(rounded)) > _DISTINCT_FRACTION * len(rounded)
        if are_distinct and len(seen.intersection(rounded)) > len(seen) / 2:
            raise PacRegistryError(
                f"trained_on holds inputs of data, rounded to {dtype}, so they would not be left out. Give "
                "trained_on in the precision that data has."
            )
