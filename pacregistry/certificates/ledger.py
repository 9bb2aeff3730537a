"""Where each part of the failure probability goes. Every split of delta is made here."""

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
from pacregistry.statuses import Word

Split: TypeAlias = tuple[Reals, str]
"""A count, and what it counts."""

_GRID = "values of "


@public
class Purpose(Word):
    """What a share of the failure probability pays for."""

    BOUND = "PAC-Bayes bound"
    MONTE_CARLO = "Monte Carlo estimate"
    COMPRESSION = "compression bound"
    SUBSAMPLE = "subsample estimate"


@public
@dataclass(frozen=True)
class Share:
    """One part of the failure probability.

    Attributes:
        purpose: What it pays for.
        delta: Its size in all.
        splits: Counts, each with what it counts. `delta` is split evenly over their product.
    """

    purpose: str
    delta: Reals
    splits: tuple[Split, ...] = ()

    @property
    def each(self) -> Reals:
        """The failure probability that one use of the bound gets."""
        return self.delta / math.prod(count for count, _ in self.splits)

    @property
    def grid(self) -> Split | None:
        """The split over the grid of the open fixed parameters, if there are any."""
        return next((split for split in self.splits if split[1].startswith(_GRID)), None)

    def __str__(self) -> str:
        counts = " x ".join(
            f"{number_text(count)} {what}" for count, what in self.splits if np.any(count != 1)
        )
        whole = f"{self.purpose}: {number_text(self.delta)}"
        return f"{whole} = {counts} x {number_text(self.each)}" if counts else whole


@public
@dataclass(frozen=True)
class Ledger:
    """How a certificate was paid for: a sequence of `Share`, which can also be indexed by purpose.

    Attributes:
        shares: The parts of the failure probability.
        steps: Sentences on the steps that spend none of it, such as the change of a loss's range.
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
        """The probability that anything fails."""
        return sum(share.delta for share in self.shares)

    @property
    def confidence(self) -> Reals:
        """1 - total."""
        return 1 - self.total

    def __str__(self) -> str:
        return "\n".join([*self.steps, *map(str, self.shares), f"confidence: 1 - {number_text(self.total)}"])


def number_text(value: Reals) -> str:
    return f"{value:.12g}" if np.ndim(value) == 0 else np.array2string(np.asarray(value), threshold=6)


def split_delta(delta: Reals, parts: Reals) -> Floats:
    """What each of `parts` events gets in a union bound."""
    with np.errstate(under="ignore"):
        each = np.asarray(delta / parts)
    if np.any((each < sys.float_info.min) & (parts > 1)):
        raise PacRegistryError(
            f"delta = {np.min(delta):g} is too small to split {np.max(parts):g} ways in a float."
        )
    return each


def splits_of(choices: Reals, together: int, what: str = "cells") -> tuple[Split, ...]:
    """A split over the choices, after one over the parts of a table that hold `together`, if several do."""
    over_choices = inputs.plain(choices), "choices"
    return ((together, what), over_choices) if together > 1 else (over_choices,)


def bound_share(bound: Bound, delta: Reals, choices: Reals, grid_values: Reals, cells: int = 1) -> Share:
    """The bound's own share, split over a joint table's cells, the choices and its parameters' grid."""
    splits = splits_of(choices, cells)
    if names := ", ".join(parameter.name for parameter in bound.open_of_kind("fixed")):
        splits += ((inputs.plain(grid_values), _GRID + names),)
    return Share(Purpose.BOUND, inputs.plain(delta), splits)


def joint_choices(choices: object, bounds: int, joint: bool) -> int:
    """The `choices` that each of several bounds on one sample pays for. With `joint`, any may be picked."""
    return inputs.whole("choices", choices) * (bounds if joint else 1)
