"""An npz or JSON file that holds a matrix, and the arrays that go with it, each under its name."""

import json
import math
import re
import zipfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pacregistry.boundary.masses import ROUNDED_SUM
from pacregistry.boundary.strays import LABELS, LOSSES, is_about_examples, sorts_examples
from pacregistry.errors import PacRegistryError
from pacregistry.io.names import resemblance
from pacregistry.io.options import FileOptions
from pacregistry.io.quantities import COSTLY
from pacregistry.io.sheet import MAX_BYTES, Cells, some, too_large

# The usual names of each argument of `certify_losses` and `certify_vote`.
_NAMES = {
    "losses": LOSSES.pattern,
    "predictions": "pred(iction)?s|y_pred|votes",
    "labels": LABELS.pattern,
    "mask": "(oob_)?masks?|oob|out_of_bag",
    "weights": "(posterior_)?weights?|posterior|rho",
    "prior": "prior(_weights?)?|pi",
    "kl": "kl",
}


@dataclass(frozen=True)
class Bundle:
    """`arguments` are as the file has them, under the names that the Python functions give them."""

    arguments: dict[str, object]
    notes: list[str]


def _members(path: Path) -> object:
    """What the file holds. None leaves it to the reader of tables, which also says what is wrong with it."""
    try:
        if path.suffix.lower() == ".json" and path.stat().st_size <= MAX_BYTES:
            return json.loads(path.read_bytes())
        if path.suffix.lower() != ".npz":
            return None
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
        if size <= MAX_BYTES:
            with np.load(path, allow_pickle=False) as arrays:
                return dict(arrays)
    except Exception:  # numpy parses an array's header as Python, so errors of many types come out.
        return None
    raise too_large(str(path))


def _is_matrix(value: object) -> bool:
    if isinstance(value, list):
        return bool(value) and isinstance(value[0], list)
    return isinstance(value, np.ndarray) and value.ndim >= 2


def as_array(value: object) -> Cells:
    """JSON's lists keep each entry's own type, so that a wrong one can be named."""
    return value if isinstance(value, np.ndarray) else np.array(value, dtype=object)


def _may_matter(key: str, value: object) -> bool:
    """Whether an unread member seems to hold weights, to sort the examples, or to need paying for."""
    if resemblance(key) in COSTLY or _is_matrix(value):
        return True
    if (array := as_array(value)).size < 2:
        return False
    if is_about_examples(key):
        return sorts_examples(key)
    are_floats = all(isinstance(entry, float) for entry in array.tolist())
    return are_floats and math.isclose(array.sum(), 1, rel_tol=ROUNDED_SUM)


def read_bundle(path: Path, options: FileOptions, matrix: str, others: Collection[str]) -> Bundle | None:
    """The file's `matrix` and any of the `others`, or None if it holds no matrix under such a name."""
    members = _members(path)
    if not isinstance(members, dict):
        return None
    keys = [key for key, value in members.items() if key not in options.ignored and value is not None]
    found = {
        name: [key for key in keys if re.fullmatch(_NAMES[name], key, re.IGNORECASE)]
        for name in (matrix, *others)
    }
    if options.columns.get("label") in keys:
        found["labels"] = [options.columns["label"]]
    if not any(_is_matrix(members[key]) for key in found[matrix]):
        return None
    if options.percent:
        raise PacRegistryError(f"{path} holds named arrays, and --percent is for tables. Save fractions.")
    read = {name: named[0] for name, named in found.items() if named}
    unread = [key for key in keys if key not in read.values()]
    for key in unread:
        repeated = any(key in named for named in found.values())
        if repeated or _may_matter(key, members[key]):
            raise PacRegistryError(
                f"{path}: {key!r} may matter, but only one each of {', '.join(found)} is read. Rename it, or "
                f"pass --ignore-column {key!r}."
            )
    notes = [f"Read {'; '.join(f'{name} from {key!r}' for name, key in read.items())}."]
    notes += [f"Not used: {some(map(repr, unread))}."] if unread else []
    return Bundle({name: members[key] for name, key in read.items()}, notes)
