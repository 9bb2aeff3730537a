"""Where each part of the failure probability goes."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacregistry.declaration.bound import Bound
from pacregistry.errors import PacRegistryError
from pacregistry.numerics import inputs
from pacregistry.numerics.batches import Batch, common_shape
from pacregistry.numerics.kl import kl_inverse


@dataclass(frozen=True)
class Share:
    """`delta` in all, split evenly over the product of `splits`, each a count with what it counts."""

    purpose: str
    delta: Any
    splits: tuple[tuple[Any, str], ...] = ()

    @property
    def each(self) -> Any:
        return self.delta / math.prod(count for count, _ in self.splits)

    def __str__(self) -> str:
        counts = " x ".join(f"{_text(count)} {what}" for count, what in self.splits if np.any(count != 1))
        return f"{self.purpose}: {_text(self.delta)}" + (
            f" = {counts} x {_text(self.each)}" if counts else ""
        )


@dataclass(frozen=True)
class Ledger:
    """The shares of the failure probability. It is a sequence of `Share`."""

    shares: tuple[Share, ...]

    def __iter__(self) -> Iterator[Share]:
        return iter(self.shares)

    def __len__(self) -> int:
        return len(self.shares)

    def __getitem__(self, index: int) -> Share:
        return self.shares[index]

    @property
    def total(self) -> Any:
        return sum(share.delta for share in self.shares)

    @property
    def confidence(self) -> Any:
        return 1 - self.total

    def __str__(self) -> str:
        return "\n".join([*map(str, self.shares), f"confidence: 1 - {_text(self.total)}"])


def _text(value: Any) -> str:
    return f"{value:.12g}" if np.ndim(value) == 0 else np.array2string(np.asarray(value), threshold=6)


def split_delta(delta: Any, parts: Any) -> Any:
    with np.errstate(under="ignore"):
        each = np.asarray(delta / parts)
    if np.any((each < sys.float_info.min) & (parts > 1)):
        raise PacRegistryError(
            f"delta = {np.min(delta):g} is too small to split {np.max(parts):g} ways in a float."
        )
    return each


def monte_carlo_inputs(bound: Bound, delta: Any, mc_samples: Any, mc_delta: Any) -> Batch:
    """The checked inputs of the Monte Carlo step, or nothing if there is none."""
    if mc_samples is None and mc_delta is None:
        return {}
    if mc_samples is None or mc_delta is None:
        raise PacRegistryError(
            "The Monte Carlo step needs both mc_samples and its own failure probability mc_delta."
        )
    if math.isinf(bound.max_loss):
        raise PacRegistryError(
            f"The Monte Carlo step needs a bounded loss, and {bound.name} is for unbounded ones."
        )
    mc_delta = inputs.probability("mc_delta", mc_delta)
    common_shape({"delta": delta, "mc_delta": mc_delta})
    inputs.reject("delta + mc_delta", np.asarray(delta + mc_delta), delta + mc_delta >= 1, "must be below 1")
    return {".mc_samples": inputs.count("mc_samples", mc_samples), ".mc_delta": mc_delta}


def risk_to_use(data: Batch, max_loss: float) -> Any:
    """The risk, or for a Monte Carlo estimate an upper limit on it (Langford and Caruana 2001)."""
    if ".mc_samples" not in data:
        return data[".risk"]
    slack = (math.log(2) - np.log(data[".mc_delta"])) / data[".mc_samples"]
    return max_loss * np.asarray(kl_inverse(data[".risk"] / max_loss, slack))
