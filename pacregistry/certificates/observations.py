"""What was observed of one or many runs, as one checked object that names no bound."""

import math
from dataclasses import dataclass

import numpy as np

from pacregistry.arguments import inputs
from pacregistry.arguments.call import Arguments
from pacregistry.arguments.labels import NO_LABELS, Labels
from pacregistry.arithmetic.batches import Shape, common_shape
from pacregistry.bounds.bound import Bound
from pacregistry.certificates.divergences.distributions import Pair, PairLike, is_pair, pair_of
from pacregistry.certificates.divergences.given import Measure
from pacregistry.certificates.loss_scaling import LossRange, read_loss_range
from pacregistry.errors import PacRegistryError, warn
from pacregistry.evaluation.kl_inverse import kl_inverse
from pacregistry.hints import Floats, Numbers

NEGATIVE_ROUNDING = 1e-4
"""A divergence that is a sum of float32 terms, and should be 0, can come out this far below it."""


@dataclass(frozen=True)
class MonteCarlo:
    """The risk is a mean over `samples` posterior draws, and `delta` pays for that."""

    samples: Floats
    delta: Floats

    def upper(self, estimate: Floats, max_loss: float) -> Floats:
        """An upper limit on the posterior's empirical risk (Langford and Caruana 2001)."""
        slack = (math.log(2) - np.log(self.delta)) / self.samples
        return np.asarray(max_loss * kl_inverse(estimate / max_loss, slack))


@dataclass(frozen=True)
class HeldOut:
    """The mean loss on `n` examples that played no part in choosing the predictor."""

    risk: Floats
    n: Floats


@dataclass(frozen=True)
class CodeLength:
    """The predictor is decoded from this many bits."""

    bits: Floats
    prefix_free: bool


@dataclass(frozen=True)
class Subsample:
    """The risk is a mean over `size` of the examples, which helped to pick among `choices` predictors."""

    size: Floats
    delta: Floats
    choices: Floats


@dataclass(frozen=True)
class Observations:
    """Arrays that broadcast together, with risks in the loss's own units. `observe` makes one.

    What depends on the bound, which is the range of a risk and the least n, is checked where one is used.
    """

    risk: Floats
    n: Floats
    delta: Floats
    choices: Floats
    divergences: dict[Measure, Floats]
    pair: Pair | None = None
    monte_carlo: MonteCarlo | None = None
    held_out: HeldOut | None = None
    code: CodeLength | None = None
    subsample: Subsample | None = None
    loss_range: LossRange | None = None
    labels: Labels = NO_LABELS

    @property
    def shape(self) -> Shape:
        arrays = {"risk": self.risk, "n": self.n, "delta": self.delta, "choices": self.choices}
        arrays |= {str(measure): amount for measure, amount in self.divergences.items()}
        if self.monte_carlo:
            arrays |= {"mc_samples": self.monte_carlo.samples, "mc_delta": self.monte_carlo.delta}
        if self.held_out:
            arrays |= {"test_risk": self.held_out.risk, "test_n": self.held_out.n}
        if self.code:
            arrays |= {"bits": self.code.bits}
        if part := self.subsample:
            arrays |= {
                "subsample": part.size,
                "subsample_delta": part.delta,
                "subsample_choices": part.choices,
            }
        return common_shape(arrays)

    @property
    def failure(self) -> Floats:
        """The whole failure probability."""
        estimate = self.monte_carlo or self.subsample
        return np.asarray(self.delta + estimate.delta) if estimate else self.delta

    def require_bounded_loss(self, bound: Bound) -> None:
        if self.monte_carlo and math.isinf(bound.max_loss):
            raise PacRegistryError(
                f"The Monte Carlo step needs a bounded loss, and {bound.name} is for unbounded ones."
            )


def observe(
    *,
    risk: Numbers,
    n: Numbers,
    delta: Numbers,
    kl: Numbers | None = None,
    renyi: Numbers | None = None,
    divergence: Numbers | PairLike | None = None,
    mc_samples: Numbers | None = None,
    mc_delta: Numbers | None = None,
    choices: Numbers = 1,
    test_risk: Numbers | None = None,
    test_n: Numbers | None = None,
    bits: Numbers | None = None,
    prefix_free: bool = False,
    subsample: Numbers | None = None,
    subsample_delta: Numbers | None = None,
    subsample_choices: Numbers = 1,
    loss_range: LossRange | None = None,
    partial: bool = False,
    normalize: bool = False,
) -> Observations:
    """The arguments of `certify` and `certify_compressed`, and a held-out score, across the boundary.

    Several kinds of divergence may be given, for different bounds.
    """
    pair = read_pair(divergence, partial, normalize)
    given = Arguments(
        risk=risk,
        n=n,
        delta=delta,
        kl=kl,
        renyi=renyi,
        divergence=None if pair else divergence,
        mc_samples=mc_samples,
        mc_delta=mc_delta,
        choices=choices,
        test_risk=test_risk,
        test_n=test_n,
        bits=bits,
        subsample=subsample,
        subsample_delta=subsample_delta,
        subsample_choices=subsample_choices,
    )
    return read_observations(given, pair, loss_range, prefix_free)


def read_pair(divergence: object, partial: bool, normalize: bool) -> Pair | None:
    """The posterior and the prior, if `divergence` is those and not values of d."""
    return pair_of(*divergence, partial, normalize) if is_pair(divergence) else None


def read_observations(
    given: Arguments, pair: Pair | None, loss_range: LossRange | None, prefix_free: bool = False
) -> Observations:
    """The same, for a call that has other arguments to align with them."""
    delta = given.quantity("delta")
    found = Observations(
        given.floats("risk"),
        given.quantity("n"),
        delta,
        given.quantity("choices"),
        {measure: _amount(given, measure) for measure in Measure if measure in given},
        pair,
        _monte_carlo(given, delta),
        _held_out(given),
        _code(given, prefix_free),
        _subsample(given, delta),
        read_loss_range(loss_range),
        given.labels,
    )
    # Reading the shape refuses arrays that do not broadcast, under the names that the user knows.
    _ = found.shape
    return found


def _amount(given: Arguments, measure: Measure) -> Floats:
    if isinstance(given[measure], tuple) and is_pair(given[measure]):
        raise PacRegistryError(f"Pass a posterior and a prior as divergence, not as {measure}.")
    if measure is Measure.DIVERGENCE:
        return given.checked(measure, -math.inf, math.inf)
    nats = given.floats(measure)
    if (rounded := (nats < 0) & (nats >= -NEGATIVE_ROUNDING)).any():
        warn(f"{measure} = {nats[rounded].min():g} was taken for a rounding error, and read as 0.")
        return inputs.checked(measure, np.where(rounded, 0.0, nats), 0, math.inf, labels=given.labels)
    return given.checked(measure, 0, math.inf)


def _monte_carlo(given: Arguments, delta: Floats) -> MonteCarlo | None:
    if "mc_samples" not in given and "mc_delta" not in given:
        return None
    if "mc_samples" not in given or "mc_delta" not in given:
        raise PacRegistryError(
            "The Monte Carlo step needs both mc_samples and its own failure probability mc_delta."
        )
    return MonteCarlo(given.quantity("mc_samples"), _added_delta(given, "mc_delta", delta))


def _added_delta(given: Arguments, name: str, delta: Floats) -> Floats:
    """The failure probability of an estimate, which must leave some confidence beside the bound's own."""
    added = given.quantity(name)
    common_shape({"delta": delta, name: added})
    inputs.reject(f"delta + {name}", delta + added, delta + added >= 1, "must be below 1", given.labels)
    return added


def _code(given: Arguments, prefix_free: bool) -> CodeLength | None:
    if not isinstance(prefix_free, bool | np.bool_):
        raise PacRegistryError(f"prefix_free = {prefix_free!r:.60} must be True or False.")
    if "bits" not in given:
        if prefix_free or "subsample" in given or "subsample_delta" in given:
            raise PacRegistryError("prefix_free and subsample are for a compression bound, which needs bits.")
        return None
    if "mc_samples" in given:
        raise PacRegistryError(
            "bits describes one predictor, and mc_samples a posterior. For a risk that was measured on some "
            "of the examples, give subsample and subsample_delta."
        )
    return CodeLength(given.quantity("bits"), bool(prefix_free))


def _subsample(given: Arguments, delta: Floats) -> Subsample | None:
    choices = given.count("subsample_choices") if "subsample_choices" in given else np.ones(())
    if "subsample" not in given and "subsample_delta" not in given and np.all(choices == 1):
        return None
    if "subsample" not in given or "subsample_delta" not in given:
        raise PacRegistryError(
            "A subsample needs both its size, subsample, and its own failure probability subsample_delta."
        )
    size, n = given.quantity("subsample"), given.quantity("n")
    shape = common_shape({"subsample": size, "n": n})
    inputs.reject("subsample", np.broadcast_to(size, shape), size > n, "must be at most n", given.labels)
    return Subsample(size, _added_delta(given, "subsample_delta", delta), choices)


def _held_out(given: Arguments) -> HeldOut | None:
    if "test_risk" not in given and "test_n" not in given:
        return None
    if "test_risk" not in given or "test_n" not in given:
        raise PacRegistryError("A held-out bound needs both test_risk and its number of examples test_n.")
    return HeldOut(given.floats("test_risk"), given.quantity("test_n"))
