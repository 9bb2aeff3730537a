"""Conformance checks and reference values for a `LossBound` or a `VoteBound`.

A check that fails raises AssertionError.
"""

import itertools
import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import cast

import numpy as np

from pacregistry import margins
from pacregistry.arguments.votes import ClassesLike
from pacregistry.assumptions.check import check
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.formulas import Formula
from pacregistry.bounds.statistics import StatisticBound
from pacregistry.certificates.losses_votes.losses import certify_losses
from pacregistry.certificates.losses_votes.votes import certify_vote
from pacregistry.evaluation.parameters.ranges import map_to_range
from pacregistry.hints import Numbers
from pacregistry.pickling import public_in
from pacregistry.statuses import Status
from pacregistry.testing import failures

# Here a parameter is about 1e-4 of its range below a finite upper end, or else 8,000 above its lower end.
_NEAR_TOP = 9.0


@public_in("pacregistry.testing")
@dataclass(frozen=True)
class LossReference:
    """An expected value of a `LossBound`, computed independently of its declaration.

    Args:
        value: What `certify_losses` must give.
        losses: A matrix with one row for each predictor and one column for each example.
        delta: The failure probability.
        weights: The posterior's weights, by default equal.
        kl: The KL divergence from the prior. By default the prior is uniform on the rows.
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

    def found(self, bound: Bound) -> float:
        """The value that the bound gives on these inputs."""
        bound = bound.set(**self.parameters)
        return float(certify_losses(bound, self.losses, self.weights, delta=self.delta, kl=self.kl))


@public_in("pacregistry.testing")
@dataclass(frozen=True)
class VoteReference:
    """An expected value of a `VoteBound` under a uniform prior, computed independently of its declaration.

    Args:
        value: What `certify_vote` must give.
        predictions: The predicted classes, with one row for each voter and one column for each example.
        labels: The true classes.
        delta: The failure probability.
        weights: The voters' weights, by default equal.
        mask: True where a voter may be evaluated on an example, by default everywhere.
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

    def found(self, bound: Bound) -> float:
        """The value that the bound gives on these inputs."""
        bound = bound.set(**self.parameters)
        return float(
            certify_vote(bound, self.predictions, self.labels, self.weights, delta=self.delta, mask=self.mask)
        )


def _with_required_parameters(bound: StatisticBound) -> StatisticBound:
    """The bound with a value for each parameter that a certificate cannot choose for itself."""
    values: dict[str, Formula] = {}
    for parameter in bound.parameters:
        if (unit := parameter.for_unit_loss(bound.min_n)) is not None:
            values[parameter.name] = unit
        elif parameter.means:
            # Its range leaves out the `unit_loss_value`. The condition is weakest at the top of the range.
            values[parameter.name] = float(map_to_range(parameter, _NEAR_TOP, bound.min_n))
        elif parameter.kind == "fixed" and parameter.name not in bound.grids:
            values[parameter.name] = float(map_to_range(parameter, 0.0, bound.min_n))
    return cast(StatisticBound, bound.set(**values))


def check_directions(bound: StatisticBound) -> None:
    """The formula is real, and its monotonicity in d and in each statistic is either proved or refuted."""
    report = check(bound)
    for verdict in report.verdicts:
        if verdict.status == Status.UNKNOWN or (verdict.witness and verdict.witness.kind == "nonreal"):
            raise AssertionError(report)


def check_failure_rates(bound: StatisticBound) -> None:
    """The bound fails with probability at most delta, on problems whose true risk is known."""
    for counterexample in failures.counterexamples(_with_required_parameters(bound)):
        raise AssertionError(f"{bound.spec} is not a valid bound. {counterexample}")


def check_code(bound: StatisticBound) -> None:
    """The code of a bound does not decrease in KL, and does not depend on the order of the data."""
    bound, random = _with_required_parameters(bound), np.random.default_rng(0)
    losses, weights = random.beta(0.5, 2, (4, max(60, bound.min_n))), random.dirichlet(np.ones(4))
    kls = (0, 1e-3, 0.1, 1, 3, 10, 30, 1e3, 1e6)
    values = [certify_losses(bound, losses, weights, delta=0.05, kl=kl).value for kl in kls]
    if any(later < earlier * (1 - margins.ACCURACY) for earlier, later in itertools.pairwise(values)):
        raise AssertionError(f"{bound.spec} decreases as KL grows: at {kls} it is {values}.")
    reordered = certify_losses(bound, losses[::-1, ::-1], weights[::-1], delta=0.05, kl=kls[0]).value
    if not math.isclose(reordered, values[0], rel_tol=margins.ACCURACY):
        raise AssertionError(f"{bound.spec} is {values[0]!r}, but {reordered!r} in reverse order.")
