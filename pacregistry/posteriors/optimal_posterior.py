"""`optimal_posterior`: the posterior that minimises a bound on a finite prior, with its certificate.

`posterior_search` finds the posterior. This module prepares the prior, applies the union bound over choices
and fixed parameters, and evaluates the certificate with upward rounding. `excess` is d - D(1).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pacregistry import margins
from pacregistry.arguments import inputs
from pacregistry.arguments.masses import normalise
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import take
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.certificates.certify import Certificate, require_at_least_min_loss, round_up_text
from pacregistry.certificates.delta_split import Ledger
from pacregistry.certificates.divergences.input_kinds import stated_divergence
from pacregistry.certificates.loss_scaling import LossRange, LossScale, range_text, read_loss_range
from pacregistry.certificates.records.hashes import hashes
from pacregistry.certificates.union_grid import union_grid
from pacregistry.errors import PacRegistryError, warn
from pacregistry.evaluation.accuracy_checks import check_b_near_minimum, check_divergence
from pacregistry.evaluation.compiled_bound import compile_bound
from pacregistry.evaluation.upward_rounding import add_margin, b_rounded_up
from pacregistry.hints import Floats, Numbers
from pacregistry.pickling import public
from pacregistry.posteriors.point_masses import PointMasses
from pacregistry.posteriors.posterior_search import PosteriorSearch, Trial
from pacregistry.posteriors.risk_prior import RiskPrior
from pacregistry.validity.gate import Needs, checked_bound
from pacregistry.validity.tuned_result import tuned_values

# This multiple of the largest listed risk represents an infinite risk. No useful posterior has weight there.
_INFINITE_RISK_FACTOR = 1e6


@public
@dataclass(frozen=True, eq=False, repr=False)
class Posterior(Certificate):
    """The result of `optimal_posterior`: a certificate, and the posterior that it certifies.

    Attributes:
        log_weights: The natural logarithms of the posterior's weights, in the prior's order.
        estimated: Whether the prior's masses come from `measure_tail`. `value` is then an estimate, and
            not a certificate.
    """

    log_weights: Floats
    estimated: bool = False

    _kind = "finite prior"

    @property
    def weights(self) -> Floats:
        """The posterior's weights. Those too small for a float are 0."""
        with np.errstate(under="ignore"):
            return np.exp(self.log_weights)

    @property
    def meaning(self) -> str:
        """What `value` guarantees, as a sentence."""
        if not self.estimated:
            return super().meaning
        return (
            f"{round_up_text(float(self))} is an estimate of the best bound, not a certificate: it ignores "
            "the error in the prior's measured masses. For a certificate, use MeasuredTail.certify."
        )

    def to_json(self) -> str:
        """A record of the certificate, as for any `Certificate`. An estimate has none."""
        if self.estimated:
            raise PacRegistryError(f"There is no record of an estimate. {self.meaning}")
        return super().to_json()

    def __repr__(self) -> str:
        if not self.estimated:
            return super().__repr__()
        return (
            f"Posterior({self.untuned.name!r}, estimate={self.value!r}, parameters={self.parameters!r}; "
            "from a measured prior, so not a certificate)"
        )


def read_prior(
    prior: RiskPrior | Numbers, bound: Bound, loss_range: LossRange | None
) -> tuple[RiskPrior, LossRange | None]:
    """The user's prior, rescaled to the bound's range of losses, and the stated loss range, if any."""
    loss_range = read_loss_range(loss_range)
    prior = prior if isinstance(prior, RiskPrior) else RiskPrior(prior, loss_range=loss_range)
    if loss_range and prior.loss_range and loss_range != prior.loss_range:
        raise PacRegistryError(
            f"loss_range is {range_text(loss_range)}, but the prior was made for a loss in "
            f"{range_text(prior.loss_range)}. Give the range once."
        )
    loss_range = loss_range or prior.loss_range
    return prior._in_bound_units(LossScale.of(bound, loss_range)), loss_range


def _support(prior: RiskPrior, merge: bool) -> tuple[PointMasses, Callable[[Floats], Floats]]:
    """The point masses to search on, and a map from log weights on them to log weights on the predictors.

    Predictors without mass are dropped. With `merge`, the risks are sorted, and predictors of equal risk
    become one point mass, whose weight they share in proportion to their prior masses.
    """
    if not merge and prior.log_weights.min() > -np.inf:
        return PointMasses(prior.risks, prior.log_weights), lambda logs: logs
    rows = np.argsort(prior.risks) if merge else np.arange(len(prior))
    if prior.log_weights.min() == -np.inf:
        rows = rows[prior.log_weights[rows] > -np.inf]
    risks, log_masses = prior.risks[rows], prior.log_weights[rows]

    def scatter(logs: Floats) -> Floats:
        whole = np.full(len(prior), -np.inf)
        whole[rows] = logs
        return whole

    if not merge or np.all(is_first := np.diff(risks, prepend=-1) > 0):
        return PointMasses(risks, log_masses), scatter
    starts = np.flatnonzero(is_first)
    counts, largest = np.diff(starts, append=rows.size), np.maximum.reduceat(log_masses, starts)
    totals = largest + np.log(np.add.reduceat(np.exp(log_masses - np.repeat(largest, counts)), starts))
    log_shares = log_masses - np.repeat(totals, counts)
    return PointMasses(risks[starts], totals), lambda logs: scatter(np.repeat(logs, counts) + log_shares)


def _with_unlisted_mass(prior: RiskPrior, bound: Bound) -> RiskPrior:
    """The prior with its unlisted mass, if any, on one extra predictor that has the largest possible risk."""
    if prior._log_rest == -np.inf:
        return prior
    worst = bound.max_loss if bound.max_loss < np.inf else _INFINITE_RISK_FACTOR * (1 + prior.risks.max())
    return RiskPrior(np.append(prior.risks, worst), log_weights=np.append(prior.log_weights, prior._log_rest))


def optimal_posterior(
    bound: BoundLike,
    prior: RiskPrior | Numbers,
    *,
    n: float,
    delta: float,
    choices: int = 1,
    loss_range: LossRange | None = None,
    assume: bool = False,
) -> Posterior:
    """The posterior on a prior's predictors that minimises the bound, and its certificate.

    Args:
        bound: A bound or its name. Open parameters are treated as in `certify`.
        prior: A `RiskPrior`, or the empirical risks of predictors with equal prior masses.
        n: The number of examples, one number. It must equal `prior.n` if that is set.
        delta: The bound's failure probability, one number.
        choices: The number of options, fixed before seeing the data, that this one was selected from. A union
            bound is applied over them.
        loss_range: The minimum and maximum loss, if they differ from the bound's and the prior does not
            state them. Risks and results are then in the units of that loss.
        assume: Skip `check` (assumptions A1 and A2) and `prove` (validity).
    """
    bound = checked_bound(bound, assume, Needs.BOTH)
    prior, loss_range = read_prior(prior, bound, loss_range)
    return best_posterior(bound, prior, loss_range, n, delta, choices)


@np.errstate(all="ignore")
def best_posterior(
    bound: Bound, prior: RiskPrior, loss_range: LossRange | None, n: float, delta: float, choices: int
) -> Posterior:
    """`optimal_posterior`, for a bound that has been checked and a prior from `read_prior`."""
    model, scale = compile_bound(bound), LossScale.of(bound, loss_range)
    setting = inputs.setting(bound, n, inputs.one_delta("delta", delta))
    n, delta = (inputs.scalar(name, setting[name]) for name in ("n", "delta"))
    prior.require_n(n)
    count = inputs.scalar("choices", inputs.count("choices", choices))
    union = union_grid(bound, n, delta, count)
    grid, size, setting["delta"] = union.columns, union.size, union.delta

    listed = prior._rounded_to("upper")
    whole = _with_unlisted_mass(listed, bound)
    # Gibbs posteriors need neither sorting nor merging, which would be most of their cost.
    support, on_predictors = _support(whole, merge=model.divergence.kind != "kl")
    search = PosteriorSearch(bound, support)
    if any(name in model.divergence.symbols for name in grid):
        found = search.best([Trial(setting | take(grid, index), {}) for index in range(size)])
    else:
        found = search.best([Trial(setting, grid)])

    logs, trial, setting = on_predictors(found.log_posterior), found.trial, dict(found.trial.setting)
    risk, excess, lower_bound = found.x, found.excess, found.lower_bound
    if whole is not listed:
        # The posterior is conditioned on the listed predictors, and evaluated again.
        logs = normalise(logs[:-1])[0]
        risk = min(float(np.exp(logs) @ listed.risks) * (1 + margins.SUMMATION), float(listed.risks.max()))
        excess = model.divergence.categorical(np.append(logs, -np.inf), whole.log_weights, setting)
        # The search's lower bound allows weight on the extra predictor, so it would cause a false warning.
        lower_bound = np.inf
    x = np.array([risk])
    if trial.grid:
        setting |= take(trial.grid, int(np.argmin(search.values(x, excess, trial))))
    setting |= take(search.parameter_search.minimiser_at(x, excess, setting), 0)
    check_divergence(model, setting)
    if not search.has_closed_form(trial):
        check_b_near_minimum(model, x, excess, setting)
    value = float(add_margin(b_rounded_up(bound, x, excess, setting), margins.SUMMATION, bound.max_loss)[0])
    require_at_least_min_loss(bound, value)
    if lower_bound < value - margins.ACCURACY * abs(value):
        lowest = scale.unscale_lower(lower_bound)
        warn(f"The certificate is valid, but a smaller one, as low as {lowest:.10g}, was not ruled out.")
    d = float(wide.narrow(wide.add(excess, model.divergence.at_one(setting))))
    mean_loss, nats = float(scale.unscale(risk)), np.ravel(model.divergence.nats(excess, setting))[0]
    return Posterior(
        bound,
        {**bound.settings, **tuned_values(bound, setting)},
        float(scale.unscale_upper(value)),
        mean_loss,
        d,
        n,
        Ledger((union.share,), scale.steps),
        logs,
        prior.estimated,
        loss_range=loss_range,
        _inputs={"risk": min(mean_loss, scale.high), **stated_divergence(bound, d, nats), "n": n}
        | {"delta": delta, "choices": count, "loss_range": loss_range},
        _hashes=hashes(risks=listed.risks, prior_log_weights=listed.log_weights, posterior_log_weights=logs),
    )
