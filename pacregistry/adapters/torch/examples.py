"""A user's data as a fixed list of examples, which can be counted and recognised."""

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
# An example's digest is its input's and then its target's. At this many bytes each, none meet by chance.
_DIGEST = 16
# Rounded inputs tell examples apart if at least this share of them differ.
_DISTINCT = 0.99


@stored
@dataclass(frozen=True, eq=False)
class Examples:
    """Inputs and targets, one row for each example, and a digest by which each is recognised."""

    inputs: torch.Tensor
    targets: torch.Tensor
    digests: list[bytes]

    def __len__(self) -> int:
        return len(self.digests)


def read(data: TorchData, name: str) -> Examples:
    """Each example once. Data that is not a pair of arrays is read twice, to see that it stays the same."""
    if not isinstance(data, torch_data.Dataset | torch_data.DataLoader):
        return _gathered([data], name)
    loader = _plain_loader(data, name)
    examples = _gathered(loader, name)
    again = Counter(digest for batch in loader for digest in _gathered([batch], name).digests)
    if again != Counter(examples.digests):
        raise PacRegistryError(
            f"{name} gave other examples when it was read again. Pass it without random augmentation, and "
            "not as a stream that can be read only once."
        )
    return examples


def _plain_loader(data: torch_data.Dataset | torch_data.DataLoader, name: str) -> torch_data.DataLoader:
    """A loader that neither shuffles, nor drops its last batch, nor uses up the global random numbers."""
    loader = data if isinstance(data, torch_data.DataLoader) else torch_data.DataLoader(data)
    sampler, indices = loader.sampler, None
    if isinstance(sampler, torch_data.SubsetRandomSampler):
        indices = [int(index) for index in sampler.indices]
    elif not (isinstance(loader.dataset, torch_data.IterableDataset) or _covers(sampler, loader.dataset)):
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
        loader.dataset,
        _READ_AT_ONCE,
        sampler=indices,
        collate_fn=collate,
        generator=torch.Generator(),
    )


def _covers(sampler: torch_data.Sampler, dataset: torch_data.Dataset) -> bool:
    """Whether the sampler gives each example exactly once."""
    plain = type(sampler) in (torch_data.SequentialSampler, torch_data.RandomSampler)
    return plain and not getattr(sampler, "replacement", False) and len(sampler) == len(dataset)


def _gathered(batches: Iterable[object], name: str) -> Examples:
    pairs = [_pair(batch, name) for batch in batches]
    if not sum(len(inputs) for inputs, _ in pairs):
        raise PacRegistryError(f"{name} has no examples.")
    _require_one_shape((part.shape[1:] for part, _ in pairs), name)
    inputs, targets = (torch.cat(part) for part in zip(*pairs, strict=True))
    digests = [x + y for x, y in zip(_digests(inputs), _digests(targets), strict=True)]
    return Examples(inputs, targets, digests)


def _require_one_shape(shapes: Iterable[Sequence[int]], name: str) -> None:
    if len(found := sorted(set(map(tuple, shapes)))) > 1:
        raise PacRegistryError(
            f"The inputs of {name} differ in shape, from {found[0]} to {found[-1]}. Pad each to one fixed "
            "length, so that an example's loss does not depend on the others in its batch."
        )


def _digests(part: torch.Tensor) -> list[bytes]:
    # In one precision, so that an example is recognised whichever float type it comes in.
    rows = part.reshape(len(part), -1).to("cpu", torch.float32).numpy()
    return [hashlib.blake2b(row.tobytes(), digest_size=_DIGEST).digest() for row in rows]


def _pair(batch: object, name: str) -> tuple[torch.Tensor, torch.Tensor]:
    if not (isinstance(batch, Sequence) and len(batch) == 2 and all(getattr(p, "ndim", 0) for p in batch)):
        raise PacRegistryError(
            f"{name} must be a pair of tensors or arrays (inputs, targets) with one row for each example, or "
            "a Dataset or DataLoader of such pairs."
        )
    first, second = map(axes_of, batch)
    if first and second and not first[0].equals(second[0]):
        raise PacRegistryError(f"The inputs and the targets of {name} have different indexes. Align them.")
    inputs, targets = (_tensor(part, name) for part in batch)
    if len(inputs) != len(targets):
        raise PacRegistryError(f"{name} has {len(inputs)} inputs and {len(targets)} targets.")
    return inputs, targets


def _tensor(part: HasArray, name: str) -> torch.Tensor:
    if isinstance(part, torch.Tensor):
        return part.detach()
    array = np.array(part)
    # A DataFrame of bool and float columns, or of nullable ones, gives an array of objects.
    if array.dtype == object and all(isinstance(value, Real | np.bool_) for value in array.flat):
        array = array.astype(float)
    if array.dtype.kind not in "biuf":
        raise PacRegistryError(f"{name} holds values of type {array.dtype}. Encode them as numbers.")
    return torch.from_numpy(array)


def _require_same_precision(examples: Examples, seen: set[bytes]) -> None:
    """Refuse data of which the prior's inputs are a copy in half precision."""
    for dtype in (torch.float16, torch.bfloat16) if examples.inputs.is_floating_point() else ():
        rounded = _digests(examples.inputs.to(dtype))
        # With one or two features, unrelated inputs meet by chance once they are rounded, and so do the
        # data's own.
        if len(set(rounded)) > _DISTINCT * len(rounded) and len(seen.intersection(rounded)) > len(seen) / 2:
            raise PacRegistryError(
                f"trained_on holds inputs of data, rounded to {dtype}, so they would not be left out. Give "
                "trained_on in the precision that data has."
            )


def certifying(data: TorchData, used: Counter[bytes], allow_duplicates: bool) -> tuple[Examples, int]:
    """The examples of `data` that did not train the prior, and the number that did.

    Each example in `used` takes out one copy of itself. Taking out the other copies too would leave a sample
    from another distribution.
    """
    examples, waiting, rows = read(data, "data"), used.copy(), []
    for row, digest in enumerate(examples.digests):
        if waiting[digest]:
            waiting[digest] -= 1
        else:
            rows.append(row)
    left_out = len(examples) - len(rows)
    duplicates = len(examples) - len(set(examples.digests))
    if duplicates and not allow_duplicates:
        raise PacRegistryError(
            f"{duplicates} of the {len(examples)} examples are copies of others, which would inflate n. If "
            "they were drawn independently and happen to be equal, pass allow_duplicates=True."
        )
    if 0 < left_out < used.total():
        raise PacRegistryError(
            f"Only {left_out} of the {used.total()} examples that trained the prior are in data, so it is "
            "not clear which to leave out. Pass the whole dataset, with all of them in it."
        )
    if not rows:
        raise PacRegistryError(f"All {left_out} examples trained the prior, so none is left to certify with.")
    if used and not left_out:
        seen = {digest[:_DIGEST] for digest in used}
        if not allow_duplicates and (count := sum(digest[:_DIGEST] in seen for digest in examples.digests)):
            raise PacRegistryError(
                f"{count} inputs in data trained the prior, with other targets. Give trained_on the targets "
                "that data has, so that those examples are left out."
            )
        _require_same_precision(examples, seen)
    kept = Examples(examples.inputs[rows], examples.targets[rows], [examples.digests[row] for row in rows])
    return kept, left_out
