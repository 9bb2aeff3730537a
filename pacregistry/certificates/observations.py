"""Checking the arguments that describe one or many runs, before any bound is involved."""

import math
from collections.abc import Mapping, Set
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pacregistry.arguments import inputs
from pacregistry.arguments.call import Arguments
from pacregistry.arguments.labels import NO_LABELS, Labels
from pacregistry.arithmetic.batches import Shape, common_shape
from pacregistry.certificates.delta_split import Purpose, Share, table_splits
from pacregistry.certificates.divergences.distributions import Pair, PairLike, is_pair, pair_of
from pacregistry.certificates.divergences.input_kinds import DivergenceInput
from pacregistry.certificates.loss_scaling import LossRange, read_loss_range
from pacregistry.errors import PacRegistryError, warn
from pacregistry.evaluation.kl_inverse import kl_inverse
from pacregistry.hints import Floats, Numbers

NEGATIVE_ROUNDING = 1e-4
"""A divergence that should be 0, summed in float32, can come out this far below 0."""

_REQUIRED = "risk", "n", "delta", "choices"
_DIVERGENCES = tuple(DivergenceInput)
_FOR_COMPRESSION = "bits", "subsample", "subsample_delta", "subsample_choices"
_OPTIONAL = *_DIVERGENCES, "mc_samples", "mc_delta", "test_risk", "test_n", *_FOR_COMPRESSION
# Each pair of arguments that must be given together, and the error if one is missing.
_NEEDED_TOGETHER = {
    ("mc_samples", "mc_delta"): "The Monte Carlo step needs both mc_samples and its own failure probability "
    "mc_delta.",
    ("test_risk", "test_n"): "A held-out bound needs both test_risk and its number of examples test_n.",
    ("subsample", "subsample_delta"): "A subsample needs both its size, subsample, and its own failure "
    "probability subsample_delta.",
}


@dataclass(frozen=True)
class MonteCarlo:
    """The risk is estimated from `samples` posterior draws, with the failure probability `delta`."""

    samples: Floats
    delta: Floats

    def share(self, rows: int, labels: Labels = NO_LABELS) -> Share:
        """The ledger's entry, with delta split over the `rows` of a joint table."""
        return Share(Purpose.MONTE_CARLO, labels.on(self.delta), table_splits(rows, "rows"))

    def upper_bound(self, estimate: Floats, max_loss: float) -> Floats:
        """An upper confidence bound on the posterior's empirical risk (Langford and Caruana 2001)."""
        kl_radius = (math.log(2) - np.log(self.delta)) / self.samples
        return np.asarray(max_loss * kl_inverse(estimate / max_loss, kl_radius))


@dataclass(frozen=True)
class HeldOut:
    """The mean loss on `n` examples that played no part in choosing the predictor."""

    risk: Floats
    n: Floats


@dataclass(frozen=True)
class Subsample:
    """The risk is estimated on `size` of the examples, which were used to pick among `choices` predictors."""

    size: Floats
    delta: Floats
    choices: Floats


@dataclass(frozen=True)
class Observations:
    """Arrays that broadcast together, with risks in the loss's own units. `observe` makes one.

    The minimum n, and the ranges of the risk and of a plan's `target`, depend on the bound, so they are not
    yet checked.
    """

    risk: Floats
    n: Floats
    delta: Floats
    choices: Floats
    divergences: dict[DivergenceInput, Floats]
    pair: Pair | None = None
    monte_carlo: MonteCarlo | None = None
    held_out: HeldOut | None = None
    bits: Floats | None = None
    prefix_free: bool = False
    subsample: Subsample | None = None
    loss_range: LossRange | None = None
    labels: Labels = NO_LABELS
    target: object = None

    @cached_property
    def shape(self) -> Shape:
        estimates = self.monte_carlo, self.held_out, self.bits, self.subsample
        return common_shape((self.risk, self.n, self.delta, self.choices, self.divergences, estimates))

    @property
    def keywords(self) -> dict[str, object]:
        """The numbers by their keywords in `certify` or `certify_compressed`."""
        given: dict[str, object] = {"risk": self.risk, **{str(k): v for k, v in self.divergences.items()}}
        given |= {"n": self.n, "delta": self.delta, "choices": self.choices, "loss_range": self.loss_range}
        if self.monte_carlo:
            given |= {"mc_samples": self.monte_carlo.samples, "mc_delta": self.monte_carlo.delta}
        if self.bits is not None:
            given |= {"bits": self.bits, "prefix_free": self.prefix_free}
        if part := self.subsample:
            given |= {
                "subsample": part.size,
                "subsample_delta": part.delta,
                "subsample_choices": part.choices,
            }
        return given

    @property
    def failure(self) -> Floats:
        """The total failure probability: the bound's, plus that of any estimate of the empirical risk."""
        estimate = self.monte_carlo or self.subsample
        return np.asarray(self.delta + estimate.delta) if estimate else self.delta


def observe(
    *,
    loss_range: LossRange | None = None,
    prefix_free: bool = False,
    partial: bool = False,
    normalize: bool = False,
    **numbers: Numbers | PairLike | None,
) -> Observations:
    """Check the arguments of `certify` or `certify_compressed`, and any `test_risk`, `test_n` or `target`.

    Several kinds of divergence may be given, for different bounds.
    """
    numbers, pair = {**numbers, "choices": numbers.get("choices", 1)}, None
    if is_pair(divergence := numbers.get("divergence")):
        numbers["divergence"], pair = None, pair_of(*divergence, partial, normalize)
    given = Arguments(**numbers)
    arrays = {name: _read(given, name) for name in _REQUIRED}
    arrays |= {name: _read(given, name) for name in _OPTIONAL if name in given}
    subsample_choices = arrays.get("subsample_choices", np.ones(()))
    _require_compatible(arrays.keys(), prefix_free, bool((subsample_choices != 1).any()))
    # This refuses arrays that do not broadcast, under the names that the user knows.
    common_shape(arrays)
    _require_consistent_values(arrays, given.labels)
    subsample = None
    if "subsample" in arrays:
        subsample = Subsample(arrays["subsample"], arrays["subsample_delta"], subsample_choices)
    return Observations(
        arrays["risk"],
        arrays["n"],
        arrays["delta"],
        arrays["choices"],
        {kind: arrays[kind] for kind in _DIVERGENCES if kind in arrays},
        pair,
        MonteCarlo(arrays["mc_samples"], arrays["mc_delta"]) if "mc_samples" in arrays else None,
        HeldOut(arrays["test_risk"], arrays["test_n"]) if "test_risk" in arrays else None,
        arrays.get("bits"),
        bool(prefix_free),
        subsample,
        read_loss_range(loss_range),
        given.labels,
        given["target"] if "target" in numbers else None,
    )


def _read(given: Arguments, name: str) -> Floats:
    """One argument as an array, checked against its range unless the range depends on the bound."""
    if name in ("risk", "test_risk"):
        return given.floats(name)
    if name == "subsample_choices":
        return given.count(name)
    if name not in _DIVERGENCES:
        return given.quantity(name)
    if isinstance(given[name], tuple) and is_pair(given[name]):
        raise PacRegistryError(f"Pass a posterior and a prior as divergence, not as {name}.")
    if name == DivergenceInput.DIVERGENCE:
        return given.in_range(name, -math.inf, math.inf)
    nats = given.floats(name)
    if (rounded := (nats < 0) & (nats >= -NEGATIVE_ROUNDING)).any():
        warn(f"{name} = {nats[rounded].min():g} was taken for a rounding error, and read as 0.")
        return inputs.in_range(name, np.where(rounded, 0.0, nats), 0, math.inf, labels=given.labels)
    return given.in_range(name, 0, math.inf)


def _require_compatible(names: Set[str], prefix_free: bool, has_subsample_choices: bool) -> None:
    """Refuse an argument that lacks its partner, or that does not go with another."""
    if not isinstance(prefix_free, bool | np.bool_):
        raise PacRegistryError(f"prefix_free = {prefix_free!r:.60} must be True or False.")
    if "bits" not in names and (prefix_free or names & {"subsample", "subsample_delta"}):
        raise PacRegistryError("prefix_free and subsample are for a compression bound, which needs bits.")
    for (first, second), message in _NEEDED_TOGETHER.items():
        is_used = first in names or second in names or (first == "subsample" and has_subsample_choices)
        if is_used and not names >= {first, second}:
            raise PacRegistryError(message)
    if names >= {"bits", "mc_samples"}:
        raise PacRegistryError(
            "bits describes one predictor, and mc_samples a posterior. For a risk that was measured on some "
            "of the examples, give subsample and subsample_delta."
        )


def _require_consistent_values(arrays: Mapping[str, Floats], labels: Labels) -> None:
    if "subsample" in arrays:
        size, n = np.broadcast_arrays(arrays["subsample"], arrays["n"])
        inputs.reject("subsample", size, size > n, "must be at most n", labels)
    for name in arrays.keys() & {"mc_delta", "subsample_delta"}:
        total = arrays["delta"] + arrays[name]
        inputs.reject(f"delta + {name}", total, total >= 1, "must be below 1", labels)
