"""Splitting the failure probability delta by union bounds, and the ledger that records each split.

`split_delta` makes every split, and always evenly. A certificate's delta is split over
  - the cells of a table that hold jointly,
  - the `choices` that were declared before the data, and
  - the grid of the bound's open fixed parameters.
An estimate of the empirical risk has a failure probability of its own, which is split over the rows of a
joint table. A union bound inside a bound's own formula is part of that formula, and is not made here.
"""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from pacregistry.arguments import inputs
from pacregistry.bounds.bound import Bound
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Reals
from pacregistry.pickling import public
from pacregistry.statuses import PlainStrEnum

Split: TypeAlias = tuple[Reals, str]
"""The number of events in a union bound, and what they are, such as (3, "choices")."""

_GRID_PREFIX = "values of "
CHOOSE_BEFORE_DRAWING = "The choices do not split mc_delta, so the choice must be made before those draws."


@public
class Purpose(PlainStrEnum):
    """The step of a certificate to which a share of the failure probability is allotted."""

    BOUND = "PAC-Bayes bound"
    MONTE_CARLO = "Monte Carlo estimate"
    COMPRESSION = "compression bound"
    SUBSAMPLE = "subsample estimate"


@public
@dataclass(frozen=True)
class Share:
    """The failure probability of one step of a certificate, and the union bound that splits it.

    Attributes:
        purpose: The step, as a `Purpose`.
        delta: The step's total failure probability.
        splits: Pairs of a count and what it counts, such as (3, "choices"). The number of events in the union
            bound is the product of the counts.
    """

    purpose: str
    delta: Reals
    splits: tuple[Split, ...] = ()

    @property
    def each(self) -> Reals:
        """The failure probability of each event in the union bound."""
        return self.delta / math.prod(count for count, _ in self.splits)

    @property
    def grid(self) -> Split | None:
        """The split over the grid of the open fixed parameters, or None if there is no grid."""
        return next((split for split in self.splits if split[1].startswith(_GRID_PREFIX)), None)

    @property
    def has_choices(self) -> bool:
        """Whether it is split over several `choices`."""
        return any(what == "choices" and np.any(count > 1) for count, what in self.splits)

    def __str__(self) -> str:
        counts = " x ".join(
            f"{number_text(count)} {what}" for count, what in self.splits if np.any(count != 1)
        )
        whole = f"{self.purpose}: {number_text(self.delta)}"
        return f"{whole} = {counts} x {number_text(self.each)}" if counts else whole


@public
@dataclass(frozen=True)
class Ledger:
    """The record of a certificate's failure probability: a sequence of `Share`, also indexed by `Purpose`.

    Attributes:
        shares: One for each step that can fail.
        steps: A sentence for each step that needs no share, such as rescaling the loss.
    """

    shares: tuple[Share, ...]
    steps: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[Share]:
        return iter(self.shares)

    def __len__(self) -> int:
        return len(self.shares)

    def __contains__(self, item: object) -> bool:
        return any(item == (share.purpose if isinstance(item, str) else share) for share in self.shares)

    def __getitem__(self, key: int | str) -> Share:
        if not isinstance(key, str):
            return self.shares[key]
        for share in self.shares:
            if share.purpose == key:
                return share
        raise KeyError(f"No share is for {key!r}, only for: {', '.join(s.purpose for s in self.shares)}.")

    @property
    def total(self) -> Reals:
        """The sum of the shares, which bounds the probability that any step fails."""
        return sum(share.delta for share in self.shares)

    @property
    def confidence(self) -> Reals:
        """The confidence level, 1 - `total`."""
        return 1 - self.total

    def __str__(self) -> str:
        return "\n".join([*self.steps, *map(str, self.shares), f"confidence: 1 - {number_text(self.total)}"])


def number_text(value: Reals) -> str:
    return f"{value:.12g}" if np.ndim(value) == 0 else np.array2string(np.asarray(value), threshold=6)


def split_delta(delta: Reals, *counts: Reals) -> Floats:
    """The failure probability of each event in a union bound over the product of the counts."""
    with np.errstate(under="ignore", over="ignore"):
        events = math.prod(counts)
        each = np.asarray(delta / events)
    if np.any((each < sys.float_info.min) & (events > 1)):
        raise PacRegistryError(
            f"delta = {np.min(delta):g} is too small to split over {np.max(events):g} events: the result "
            "would underflow a float."
        )
    return each


def delta_per_event(share: Share) -> Floats:
    """`share.each` to compute with: an array without labels, checked for underflow."""
    return split_delta(np.asarray(share.delta), *(count for count, _ in share.splits))


def table_splits(count: int, unit: str) -> tuple[Split, ...]:
    """The split over the "cells" or "rows" of a joint table. A count of 1 is not recorded."""
    return ((count, unit),) if count > 1 else ()


def choice_splits(choices: Reals, table_count: int = 1, unit: str = "cells") -> tuple[Split, ...]:
    """The splits over a joint table, if there is one, and over the choices."""
    return *table_splits(table_count, unit), (inputs.unwrap_scalar(choices), "choices")


def bound_share(bound: Bound, delta: Reals, choices: Reals, grid_size: Reals, cells: int = 1) -> Share:
    """The PAC-Bayes bound's share, split over a joint table's cells, the choices and the parameter grid."""
    splits = choice_splits(choices, cells)
    if names := ", ".join(parameter.name for parameter in bound.open_of_kind("fixed")):
        splits += ((inputs.unwrap_scalar(grid_size), _GRID_PREFIX + names),)
    return Share(Purpose.BOUND, inputs.unwrap_scalar(delta), splits)


def joint_choices(choices: object, bounds: int, joint: bool) -> int:
    """The `choices` for each of several bounds on one sample. With `joint`, the bound is a choice too."""
    return inputs.one_count("choices", choices) * (bounds if joint else 1)
