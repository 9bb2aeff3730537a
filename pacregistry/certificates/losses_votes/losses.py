"""`certify_losses`: from each predictor's loss on each example to a bound that holds."""

import math
from dataclasses import dataclass, field, fields, replace
from functools import cached_property

import numpy as np

from pacregistry import margins
from pacregistry.arguments import inputs, matrices
from pacregistry.arguments.foreign_rows import require_plain_matrix
from pacregistry.arguments.frames import frame_of
from pacregistry.arguments.labels import Labels, axes_of
from pacregistry.assumptions.check import TIME_LIMIT
from pacregistry.assumptions.statistics import monotonicity_verdict
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import BoundLike, get
from pacregistry.bounds.statistics import LOSS, RISK, LossBound, Statistic, VoteBound
from pacregistry.certificates.certify import Certificate, certify_observed
from pacregistry.certificates.divergences.distributions import Categorical, prior_on_rows
from pacregistry.certificates.divergences.divergence import kl_divergence
from pacregistry.certificates.ledger import Ledger
from pacregistry.certificates.loss_scaling import LossRange, Scale, read_loss_range
from pacregistry.certificates.losses_votes.statistic_formula import (
    NamedFloats,
    StatisticFormula,
    as_limit,
    paid_settings,
    terms_of,
    used_parameters,
)
from pacregistry.certificates.observations import observe
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Numbers
from pacregistry.pickling import public
from pacregistry.statuses import Status
from pacregistry.symbols import d
from pacregistry.validity.gate import Needs, admitted

# Entries in one block of rows, so that a statistic's temporaries stay in the processor's cache.
_BLOCK = 2**15

WHOLE_SUPPORT = "The rows are the posterior's whole support, never draws from it"


@public
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LossCertificate(Certificate):
    """A `Certificate` from a matrix of losses.

    Attributes:
        weights: The posterior's weight on each row.
        statistics: Those that the formula read beside x, by name, for the loss mapped onto [0, 1].
        trusted: Whether the value comes from a plugin's own code, and not from a formula.
    """

    weights: Floats
    statistics: dict[str, float] = field(default_factory=dict)
    trusted: bool = False

    @property
    def meaning(self) -> str:
        """What the certificate says, in one line."""
        code = f" {self.untuned.name} is trusted code." if self.trusted else ""
        return f"{super().meaning} {WHOLE_SUPPORT}, and the prior was fixed before these examples.{code}"


@dataclass(frozen=True)
class LossMatrix:
    """The arguments of `certify_losses` that name no bound, across the boundary. `read_losses` makes one.

    `known_kl` is the user's own value, or with `at_most` an upper limit on it.
    """

    losses: Floats
    labels: Labels
    posterior: Categorical
    prior: Categorical
    known_kl: float | None
    at_most: bool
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

    def risk(self, scale: Scale) -> float:
        """The posterior's mean loss, rounded up, after checking that every loss is in this range."""
        scale.checked("losses", self.losses, self.labels)
        return min(scale.low + self._mean_above_least * (1 + margins.LONG_SUM) + self._rounding, scale.high)

    @cached_property
    def _mean_above_least(self) -> float:
        """Measured from the low end of the range, so that losses of both signs do not cancel."""
        above = self.losses - self.loss_range[0] if self.loss_range else self.losses
        return float(self.weights @ above.mean(axis=1))

    @property
    def _rounding(self) -> float:
        return margins.FEW_ROUNDINGS * abs(self.loss_range[0]) if self.loss_range else 0.0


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
        raise PacRegistryError("Give at most one of prior, kl and kl_at_most, since each of them settles KL.")
    if isinstance(weights, str):
        raise PacRegistryError(
            f"weights = {weights!r} must be numbers. optimal_posterior finds the best ones."
        )
    axes = axes_of(losses)
    matrices.require_equal_rows("losses", losses)
    matrix = inputs.floats("losses", losses)
    matrices.require_matrix("losses", matrix.shape, "predictor")
    require_plain_matrix("losses", frame_of(losses))
    matrices.require_one_row_order("losses", axes, weights=weights, prior=prior)
    own, other = (
        matrices.row_weights(name, value, "losses", len(matrix), axes)
        for name, value in (("weights", weights), ("prior", prior))
    )
    posterior, before = Categorical(log_weights=own), prior_on_rows(other, prior, partial, normalize)
    name, known = ("kl", kl) if kl_at_most is None else ("kl_at_most", kl_at_most)
    if known is not None:
        known = inputs.single(name, inputs.checked(name, known, 0, math.inf))
    # numpy adds pairwise, and so accurately, only along the axis that is contiguous.
    matrix, at_most = np.ascontiguousarray(matrix), kl_at_most is not None
    return LossMatrix(matrix, Labels(axes), posterior, before, known, at_most, read_loss_range(loss_range))


def loss_bound(bound: BoundLike, assume: bool, needs: Needs = Needs.VALIDITY) -> Bound:
    """A `LossBound`, or an ordinary bound that has passed the gate."""
    bound = get(bound)
    if isinstance(bound, VoteBound):
        raise PacRegistryError(f"{bound.name} is for a majority vote. Use {bound.certified_by}.")
    return bound if isinstance(bound, LossBound) else admitted(bound, assume, needs)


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
    """An upper limit on the true risk of a posterior on finitely many predictors, from all their losses.

    Args:
        bound: One of `names("losses")`, or any bound that takes a risk and a divergence. An open fixed
            parameter is picked from a grid, and paid for.
        losses: One row for each predictor and one column for each example. The rows are the posterior's
            whole support, never draws from it.
        weights: The posterior's weight on each row. They are normalised, and by default equal.
        delta: The failure probability.
        kl: KL(posterior || prior) in nats, for a prior that also has predictors beyond the rows.
        prior: The prior's mass on each row, from which KL is computed. The default is uniform, and then the
            rows themselves must have been chosen without these examples. A total above 1 is scaled down.
        kl_at_most: An upper limit on KL, in place of its value. The bound must not decrease in d.
        choices: The number of options that were declared before the data and picked from afterwards.
        loss_range: The least and the largest loss, if they are not 0 and 1. The limit is in the loss's own
            units, and the bound's parameters are for the loss mapped onto [0, 1].
        partial: The prior's masses add up to less than 1, and the rest is on predictors that are not listed.
        normalize: They add up to less than 1 because they are relative weights, and are to be scaled up.
        assume: Skip the checks of directions, A1, A2 and validity.
    """
    bound = loss_bound(bound, assume, Needs.VALIDITY if kl_at_most is None else Needs.BOTH)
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
    return certify_matrix(bound, matrix, delta, choices, assume)


def certify_matrix(
    bound: Bound, matrix: LossMatrix, delta: float, choices: float, assume: bool, cells: int = 1
) -> LossCertificate:
    """`certify_losses`, for a bound from `loss_bound`. A joint table splits delta over its `cells`."""
    scale = Scale.of(bound, matrix.loss_range)
    risk, weights = matrix.risk(scale), Labels(matrix.labels.axes[:1]).on(matrix.weights)
    if not isinstance(bound, LossBound):
        observed = observe(
            risk=risk,
            n=matrix.n,
            delta=inputs.one_probability("delta", delta),
            kl=matrix.known_kl,
            divergence=(matrix.posterior, matrix.prior) if matrix.known_kl is None else None,
            choices=inputs.single("choices", inputs.count("choices", choices)),
            loss_range=matrix.loss_range,
        )
        found = certify_observed(bound, observed, cells)
        return LossCertificate(**{f.name: getattr(found, f.name) for f in fields(found)}, weights=weights)

    if matrix.at_most and not assume:
        _require_growth_in_d(bound)
    settings, share = paid_settings(bound, matrix.n, delta, choices, cells)
    held = matrix.weights > 0
    unit = scale.inward(matrix.losses if held.all() else matrix.losses[held])
    support = replace(matrix, losses=unit, posterior=Categorical(matrix.weights[held]), known_kl=matrix.kl)
    value, point, steps = min(
        (_at(bound, support, setting) for setting in settings), key=lambda found: found[0]
    )
    return LossCertificate(
        bound,
        used_parameters(bound, point),
        float(scale.outward(value)),
        risk,
        matrix.kl,
        float(matrix.n),
        Ledger((share,), (*scale.steps, *steps)),
        loss_range=matrix.loss_range,
        weights=weights,
        statistics={statistic.name: point[statistic.name] for statistic in bound.statistics[1:]},
        trusted=bound.code is not None,
    )


def _require_growth_in_d(bound: LossBound) -> None:
    """Only an upper limit in place of KL relies on this direction."""
    verdict = monotonicity_verdict(bound, d, TIME_LIMIT)
    needs = (
        f'kl_at_most needs "{verdict.claim}", which is {verdict.status} for {bound.spec}. {verdict.reason}'
    )
    if verdict.status == Status.REFUTED:
        raise PacRegistryError(f"{needs} Give the exact kl, or the prior.")
    if verdict.status == Status.UNKNOWN:
        raise PacRegistryError(f"{needs} Give the exact kl or the prior, or vouch for it with assume=True.")


def _mean(statistic: Statistic, support: LossMatrix, setting: NamedFloats) -> float:
    means, step = np.empty(len(support.losses)), max(1, _BLOCK // support.n)
    for start in range(0, len(means), step):
        block = support.losses[start : start + step]
        values = {LOSS.name: block, RISK.name: block.mean(axis=1, keepdims=True)}
        means[start : start + step] = terms_of(statistic, {**setting, **values}, block.shape).mean(axis=1)
    return float(support.weights @ means)


def _at(
    bound: LossBound, support: LossMatrix, setting: NamedFloats
) -> tuple[float, NamedFloats, tuple[str, ...]]:
    """The bound at one setting, for losses in [0, 1]; the values that it used; and its ledger's steps."""
    if (expression := bound.expression) is None:
        return _from_code(bound, support, setting), setting, ()
    formula = StatisticFormula(bound, expression, setting)
    point = {statistic.name: _mean(statistic, support, setting) for statistic in bound.statistics}
    point["d"] = support.kl
    point |= formula.tune(point)
    return formula.upper(point), setting | point, formula.steps(point)


def _from_code(bound: LossBound, support: LossMatrix, setting: NamedFloats) -> float:
    assert bound.code is not None
    # The code may be a stranger's, and the matrix may be the user's own array.
    losses, weights = support.losses.view(), support.weights.copy()
    losses.flags.writeable = False
    kl = support.kl * (1 + margins.LONG_SUM)
    try:
        value = float(bound.code(losses, weights, **(setting | {"kl": kl, "n": support.n})))
    except MemoryError:
        raise
    except (Exception, SystemExit) as error:
        raise PacRegistryError(f"The code of {bound.name} failed: {type(error).__name__}: {error}") from error
    if math.isnan(value):
        raise PacRegistryError(f"The code of {bound.name} gave NaN.")
    return as_limit(bound, value, margins.LONG_SUM)
