"""`certify_losses`: an upper bound on a posterior's true risk, from each predictor's loss on each example.

A `LossBound` is evaluated at its statistics of the loss matrix, for each setting in its grid. A bound of
class B(D, b) needs only the mean loss, and is passed on to `certify`.
"""

import math
from dataclasses import dataclass, field, fields, replace
from functools import cached_property

import numpy as np

from pacregistry import margins
from pacregistry.arguments import inputs, matrices
from pacregistry.arguments.frames import frame_of
from pacregistry.arguments.labels import Labels, axes_of
from pacregistry.arguments.suspects import require_no_suspects
from pacregistry.assumptions.check import TIME_LIMIT
from pacregistry.assumptions.statistics import monotonicity_verdict
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import BoundLike, get
from pacregistry.bounds.statistics import LOSS, RISK, LossBound, Statistic, VoteBound
from pacregistry.certificates.certify import Certificate, certify_observed
from pacregistry.certificates.delta_split import Ledger
from pacregistry.certificates.divergences.distributions import (
    Categorical,
    CategoricalPair,
    distributions_on_rows,
)
from pacregistry.certificates.divergences.divergence import kl_divergence
from pacregistry.certificates.loss_scaling import LossRange, LossScale, read_loss_range
from pacregistry.certificates.losses_votes.statistic_formula import (
    NamedFloats,
    SettingResult,
    StatisticFormula,
    rounded_up_value,
    terms_of,
)
from pacregistry.certificates.observations import observe
from pacregistry.certificates.records.hashes import hashes
from pacregistry.certificates.union_grid import grid_settings
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Numbers
from pacregistry.pickling import public
from pacregistry.statuses import Status
from pacregistry.symbols import d
from pacregistry.validity.gate import Needs, checked_bound

# Entries in one block of rows, so that a statistic's temporaries stay in the processor's cache.
_BLOCK = 2**15

WHOLE_SUPPORT = "The rows are the posterior's whole support, never draws from it"


@public
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LossCertificate(Certificate):
    """A `Certificate` from a matrix of losses.

    Attributes:
        weights: The posterior's weight on each row.
        statistics: The bound's statistics other than the empirical risk, for the loss rescaled to [0, 1].
        trusted: Whether the value comes from a plugin's own code, and not from a formula.
    """

    weights: Floats
    statistics: dict[str, float] = field(default_factory=dict)
    trusted: bool = False

    _kind = "losses"

    @property
    def meaning(self) -> str:
        """The statement that the certificate makes, and its conditions, in words."""
        code = f" {self.untuned.name} is trusted code." if self.trusted else ""
        return f"{super().meaning} {WHOLE_SUPPORT}, and the prior was fixed before these examples.{code}"


@dataclass(frozen=True)
class LossMatrix:
    """The checked arguments of `certify_losses` that do not depend on the bound. `read_losses` makes one.

    `known_kl` is the KL that the user gave, if any. It is an upper bound if `kl_is_upper_bound`.
    """

    losses: Floats
    labels: Labels
    posterior: Categorical
    prior: Categorical
    known_kl: float | None
    kl_is_upper_bound: bool
    loss_range: LossRange | None

    @property
    def n(self) -> int:
        return int(self.losses.shape[1])

    @cached_property
    def weights(self) -> Floats:
        return np.exp(self.posterior.log_weights)

    @cached_property
    def kl(self) -> float:
        return float(kl_divergence(self.posterior, self.prior)) if self.known_kl is None else self.known_kl

    def risk(self, scale: LossScale) -> float:
        """The posterior's mean loss, rounded up, after checking that every loss is in this range."""
        scale.checked("losses", self.losses, self.labels)
        rounding = margins.ROUNDING * abs(scale.low)
        return min(scale.low + self._mean_above_low * (1 + margins.SUMMATION) + rounding, scale.high)

    def on_support(self, scale: LossScale) -> "LossMatrix":
        """The rows of positive weight, with their losses rescaled to [0, 1]. KL stays the same."""
        rows = self.weights > 0
        losses = scale.scale_risk(self.losses if rows.all() else self.losses[rows])
        return replace(self, losses=losses, posterior=Categorical(self.weights[rows]), known_kl=self.kl)

    @cached_property
    def _mean_above_low(self) -> float:
        """Measured from the low end of the range, so that losses of both signs do not cancel."""
        above = self.losses - self.loss_range[0] if self.loss_range else self.losses
        return float(self.weights @ above.mean(axis=1))


def read_losses(
    losses: Numbers,
    weights: Numbers | Categorical | None = None,
    *,
    kl: float | None = None,
    kl_at_most: float | None = None,
    prior: Numbers | Categorical | None = None,
    loss_range: LossRange | None = None,
    partial: bool = False,
    normalize: bool = False,
) -> LossMatrix:
    if sum(value is not None for value in (kl, kl_at_most, prior)) > 1:
        raise PacRegistryError(
            "Give at most one of prior, kl and kl_at_most, since each of them determines KL."
        )
    if isinstance(weights, str):
        raise PacRegistryError(
            f"weights = {weights!r} must be numbers. optimal_posterior finds the best ones."
        )
    axes = axes_of(losses)
    matrices.require_equal_rows("losses", losses)
    matrix = inputs.floats("losses", losses)
    matrices.require_matrix("losses", matrix.shape, "predictor")
    require_no_suspects("losses", frame_of(losses))
    matrices.require_one_row_order("losses", axes, weights=weights, prior=prior)
    pair = distributions_on_rows("losses", len(matrix), axes, weights, prior, partial, normalize)
    name, known = ("kl", kl) if kl_at_most is None else ("kl_at_most", kl_at_most)
    if known is not None:
        known = inputs.scalar(name, inputs.in_range(name, known, 0, math.inf))
    # numpy adds pairwise, and so accurately, only along the axis that is contiguous.
    matrix = np.ascontiguousarray(matrix)
    return LossMatrix(matrix, Labels(axes), *pair, known, kl_at_most is not None, read_loss_range(loss_range))


def get_loss_bound(bound: BoundLike, assume: bool, needs: Needs = Needs.VALIDITY) -> Bound:
    """A `LossBound`, or a bound of class B(D, b) whose assumptions and validity have been checked."""
    bound = get(bound)
    if isinstance(bound, VoteBound):
        raise PacRegistryError(f"{bound.name} is for a majority vote. Use {bound.certified_by}.")
    return bound if isinstance(bound, LossBound) else checked_bound(bound, assume, needs)


def certify_losses(
    bound: BoundLike,
    losses: Numbers,
    weights: Numbers | Categorical | None = None,
    *,
    delta: float,
    kl: float | None = None,
    prior: Numbers | Categorical | None = None,
    kl_at_most: float | None = None,
    choices: int = 1,
    loss_range: LossRange | None = None,
    partial: bool = False,
    normalize: bool = False,
    assume: bool = False,
) -> LossCertificate:
    """An upper bound on the true risk of a posterior on finitely many predictors, from all their losses.

    Args:
        bound: One of `names("losses")`, or any bound that takes a risk and a divergence. An open fixed
            parameter is picked from a grid, and `delta` is split over that grid.
        losses: One row for each predictor and one column for each example. The rows are the posterior's
            whole support, never draws from it.
        weights: The posterior's weight on each row. The weights are normalised, and by default equal.
        delta: The failure probability.
        kl: KL(posterior || prior) in nats, for a prior that also has predictors beyond the rows.
        prior: The prior's mass on each row, from which KL is computed. The default is uniform, and then the
            rows themselves must have been chosen without these examples. A total above 1 is scaled down.
        kl_at_most: An upper bound on KL, in place of its value. The bound must not decrease in d.
        choices: The number of options that were declared before seeing the data and picked from afterwards.
            `delta` is split over them.
        loss_range: The smallest and the largest possible loss, if they are not 0 and 1. The result is in the
            loss's own units, and the bound's parameters are for the loss rescaled to [0, 1].
        partial: If the prior's masses add up to less than 1, the rest is on predictors that are not listed.
        normalize: If the prior's masses add up to less than 1, they are relative weights to be scaled up.
        assume: Skip the checks of monotonicity in d, A1, A2 and validity.
    """
    bound = get_loss_bound(bound, assume, Needs.VALIDITY if kl_at_most is None else Needs.BOTH)
    matrix = read_losses(
        losses,
        weights,
        kl=kl,
        kl_at_most=kl_at_most,
        prior=prior,
        loss_range=loss_range,
        partial=partial,
        normalize=normalize,
    )
    certificate = certify_matrix(bound, matrix, delta, choices, assume)
    recorded = dict(certificate._inputs or {})
    if matrix.kl_is_upper_bound:
        recorded["kl_at_most"] = recorded.pop("kl")
    arrays = {"losses": matrix.losses, "posterior_log_weights": matrix.posterior.log_weights}
    if matrix.known_kl is None:
        arrays |= CategoricalPair(matrix.posterior, matrix.prior).arrays
    return replace(certificate, _inputs=recorded, _hashes=hashes(**arrays))


def certify_matrix(
    bound: Bound, matrix: LossMatrix, delta: float, choices: float, assume: bool, cells: int = 1
) -> LossCertificate:
    """`certify_losses`, for a bound from `get_loss_bound`. A joint table splits delta over its `cells`."""
    scale = LossScale.of(bound, matrix.loss_range)
    risk, weights = matrix.risk(scale), Labels(matrix.labels.axes[:1]).on(matrix.weights)
    if not isinstance(bound, LossBound):
        observed = observe(
            risk=risk,
            n=matrix.n,
            delta=inputs.one_probability("delta", delta),
            kl=matrix.known_kl,
            divergence=(matrix.posterior, matrix.prior) if matrix.known_kl is None else None,
            choices=inputs.scalar("choices", inputs.count("choices", choices)),
            loss_range=matrix.loss_range,
        )
        plain = certify_observed(bound, observed, cells)
        return LossCertificate(**{f.name: getattr(plain, f.name) for f in fields(plain)}, weights=weights)

    if matrix.kl_is_upper_bound and not assume:
        require_monotone_in_d(bound)
    settings, share = grid_settings(bound, matrix.n, delta, choices, cells)
    support = matrix.on_support(scale)
    best = min((_evaluate(bound, support, setting) for setting in settings), key=lambda result: result.value)
    return LossCertificate(
        bound,
        best.parameters,
        float(scale.unscale_upper(best.value)),
        risk,
        matrix.kl,
        float(matrix.n),
        Ledger((share,), (*scale.steps, *best.steps)),
        loss_range=matrix.loss_range,
        weights=weights,
        statistics=best.statistics,
        trusted=bound.code is not None,
        _inputs={"risk": risk, "kl": matrix.kl, "statistics": dict(best.statistics), "n": matrix.n}
        | {"delta": delta, "choices": choices, "loss_range": matrix.loss_range},
    )


def require_monotone_in_d(bound: LossBound) -> None:
    """An upper bound may replace KL only if the bound does not decrease in d."""
    verdict = monotonicity_verdict(bound, d, TIME_LIMIT)
    needs = (
        f'kl_at_most needs "{verdict.claim}", which is {verdict.status} for {bound.spec}. {verdict.reason}'
    )
    if verdict.status == Status.REFUTED:
        raise PacRegistryError(f"{needs} Give the exact kl, or the prior.")
    if verdict.status == Status.UNKNOWN:
        raise PacRegistryError(f"{needs} Give the exact kl or the prior, or pass assume=True to assume it.")


def _statistic_value(statistic: Statistic, support: LossMatrix, setting: NamedFloats) -> float:
    means, step = np.empty(len(support.losses)), max(1, _BLOCK // support.n)
    for start in range(0, len(means), step):
        block = support.losses[start : start + step]
        values = {LOSS.name: block, RISK.name: block.mean(axis=1, keepdims=True)}
        means[start : start + step] = terms_of(statistic, {**setting, **values}, block.shape).mean(axis=1)
    return float(support.weights @ means)


def _evaluate(bound: LossBound, support: LossMatrix, setting: NamedFloats) -> SettingResult:
    if bound.expression is None:
        return SettingResult(bound, _value_from_code(bound, support, setting), setting)
    formula = StatisticFormula(bound, bound.expression, setting)
    point = {statistic.name: _statistic_value(statistic, support, setting) for statistic in bound.statistics}
    point["d"] = support.kl
    return formula.result(point, formula.tune(point))


def _value_from_code(bound: LossBound, support: LossMatrix, setting: NamedFloats) -> float:
    assert bound.code is not None
    # A plugin's code must not be able to modify the user's own array.
    losses, weights = support.losses.view(), support.weights.copy()
    losses.flags.writeable = False
    kl = support.kl * (1 + margins.SUMMATION)
    try:
        value = float(bound.code(losses, weights, **(setting | {"kl": kl, "n": support.n})))
    except MemoryError:
        raise
    except (Exception, SystemExit) as error:
        raise PacRegistryError(f"The code of {bound.name} failed: {type(error).__name__}: {error}") from error
    if math.isnan(value):
        raise PacRegistryError(f"The code of {bound.name} gave NaN.")
    return rounded_up_value(bound, value, margins.SUMMATION)
