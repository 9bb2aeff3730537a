"""Conformance checks for a `LossBound` or a `VoteBound`. Each raises AssertionError with the fault."""

import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import cast

import numpy as np

from pacregistry import margins
from pacregistry.arguments.votes import ClassesLike
from pacregistry.assumptions.check import check
from pacregistry.bounds.statistics import StatisticBound, VoteBound
from pacregistry.certificates.losses_votes.losses import certify_losses
from pacregistry.certificates.losses_votes.votes import certify_vote
from pacregistry.evaluation.parameters import tuning
from pacregistry.hints import Numbers
from pacregistry.pickling import public_in
from pacregistry.statuses import Status
from pacregistry.testing import failures


@public_in("pacregistry.testing")
@dataclass(frozen=True)
class LossReference:
    """A value of a `LossBound`, worked out independently of its declaration.

    Args:
        value: What `certify_losses` must give.
        losses: One row for each predictor and one column for each example.
        delta: The failure probability.
        weights: The posterior's weights, by default equal.
        kl: The divergence, by default that from a uniform prior.
        parameters: Values for the bound's parameters.
        tolerance: The relative error that is allowed.
    """

    value: float
    _: KW_ONLY
    losses: Numbers
    delta: float
    weights: Numbers | None = None
    kl: float | None = None
    parameters: Mapping[str, float] = field(default_factory=dict)
    tolerance: float = 1e-7

    def found(self, bound: StatisticBound) -> float:
        at = bound.set(**self.parameters)
        return float(certify_losses(at, self.losses, self.weights, delta=self.delta, kl=self.kl))


@public_in("pacregistry.testing")
@dataclass(frozen=True)
class VoteReference:
    """A value of a `VoteBound` under a uniform prior, worked out independently of its declaration.

    Args:
        value: What `certify_vote` must give.
        predictions: One row for each voter and one column for each example.
        labels: The true classes.
        delta: The failure probability.
        weights: The voters' weights, by default equal.
        mask: True where a voter may be scored, by default everywhere.
        parameters: Values for the bound's parameters.
        tolerance: The relative error that is allowed.
    """

    value: float
    _: KW_ONLY
    predictions: ClassesLike
    labels: ClassesLike
    delta: float
    weights: Numbers | None = None
    mask: Numbers | None = None
    parameters: Mapping[str, float] = field(default_factory=dict)
    tolerance: float = 1e-7

    def found(self, bound: StatisticBound) -> float:
        at = bound.set(**self.parameters)
        return float(
            certify_vote(at, self.predictions, self.labels, self.weights, delta=self.delta, mask=self.mask)
        )


def _usable(bound: StatisticBound) -> StatisticBound:
    """The bound with a value for each parameter that a certificate cannot find for itself."""
    values = {}
    for parameter in bound.parameters:
        if parameter.kind == "given" and parameter.unit_loss_value is not None:
            values[parameter.name] = float(parameter.unit_loss_value)
        elif parameter.kind == "fixed" and parameter.name not in bound.grids:
            values[parameter.name] = float(tuning.on_range(parameter, 0.0, bound.min_n))
    return cast(StatisticBound, bound.set(**values))


def check_directions(bound: StatisticBound) -> None:
    """The formula is real, and its direction in each statistic is settled. It may be that there is none."""
    report = check(bound)
    for verdict in report.verdicts:
        if verdict.status == Status.UNKNOWN or (verdict.witness and verdict.witness.kind == "nonreal"):
            raise AssertionError(report)


def check_failure_rates(bound: StatisticBound) -> None:
    """It fails with probability at most delta, on problems whose true risk is known."""
    search = failures.of_votes if isinstance(bound, VoteBound) else failures.of_losses
    for counterexample in search(_usable(bound)):
        raise AssertionError(f"{bound.spec} is not a valid bound. {counterexample}")


def check_code(bound: StatisticBound) -> None:
    """Trusted code does not fall as KL grows, and does not depend on the order of the data."""
    bound, random = _usable(bound), np.random.default_rng(0)
    losses, weights = random.beta(0.5, 2, (4, max(60, bound.min_n))), random.dirichlet(np.ones(4))
    kls = (0, 1e-3, 0.1, 1, 3, 10, 30, 1e3, 1e6)
    values = [certify_losses(bound, losses, weights, delta=0.05, kl=kl).value for kl in kls]
    if any(later < earlier * (1 - margins.ACCURACY) for earlier, later in itertools.pairwise(values)):
        raise AssertionError(f"{bound.spec} falls as KL grows: at {kls} it is {values}.")
    turned = certify_losses(bound, losses[::-1, ::-1], weights[::-1], delta=0.05, kl=kls[0]).value
    if not math.isclose(turned, values[0], rel_tol=margins.ACCURACY):
        raise AssertionError(f"{bound.spec} is {values[0]!r}, and {turned!r} with the data in reverse order.")


def check_reference_values(bound: StatisticBound, values: Sequence[object]) -> None:
    wanted = VoteReference if isinstance(bound, VoteBound) else LossReference
    for position, case in enumerate(values):
        if not isinstance(case, wanted):
            raise AssertionError(f"The reference values of {bound.name} must each be a {wanted.__name__}.")
        if not math.isclose(found := case.found(bound), case.value, rel_tol=case.tolerance):
            raise AssertionError(f"Reference value {position} is {case.value!r}, but the bound is {found!r}.")


def checks(bound: StatisticBound, references: Sequence[object] = ()) -> dict[str, Callable[[], None]]:
    """The checks that apply to this bound, by name."""
    found: dict[str, Callable[[], None]] = {"failure-rates": functools.partial(check_failure_rates, bound)}
    if bound.formula is None:
        found["code"] = functools.partial(check_code, bound)
    else:
        found["directions"] = functools.partial(check_directions, bound)
    if references:
        found["reference-values"] = functools.partial(check_reference_values, bound, references)
    return found
