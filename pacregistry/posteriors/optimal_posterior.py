"""`optimal_posterior`: the best certificate that a finite prior allows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pacregistry import margins
from pacregistry.arguments import inputs
from pacregistry.arguments.masses import normalised
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import take
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.certificates.certify import Certificate, require_possible, shown_upward
from pacregistry.certificates.ledger import Ledger, bound_share, split_delta
from pacregistry.certificates.loss_scaling import LossRange, Scale, range_text, read_loss_range
from pacregistry.certificates.parameter_grid import fixed_grid, grid_size
from pacregistry.errors import PacRegistryError, warn
from pacregistry.evaluation.compiled_bound import CompiledBound, model_of
from pacregistry.evaluation.confirmation import raised, rounded_up
from pacregistry.evaluation.divergence_accuracy import check_divergence
from pacregistry.hints import Floats, Numbers
from pacregistry.pickling import public
from pacregistry.posteriors.frontiers.base import PriorSupport
from pacregistry.posteriors.posterior_search import BestPosterior, PosteriorSearch, Trial
from pacregistry.posteriors.risk_prior import RiskPrior
from pacregistry.prior_mass.b_min_search import check_beside
from pacregistry.validity.gate import Needs, admitted
from pacregistry.validity.tuned_result import tuned_values

# Stands for an unlimited risk, as a multiple of the largest one listed. No useful posterior has weight there.
_FAR_WORSE = 1e6


@public
@dataclass(frozen=True, eq=False, repr=False)
class Posterior(Certificate):
    """A certificate, with the posterior that attains it.

    Attributes:
        log_weights: The logs of the posterior's weights, in the prior's order.
        estimated: Whether the prior's masses were measured. `value` is then an estimate, and no certificate.
    """

    log_weights: Floats
    estimated: bool = False

    @property
    def weights(self) -> Floats:
        """The posterior's weights, in which those below 1e-308 are 0."""
        with np.errstate(under="ignore"):
            return np.exp(self.log_weights)

    @property
    def meaning(self) -> str:
        """What the value says, in one line."""
        if not self.estimated:
            return super().meaning
        return (
            f"{shown_upward(float(self))} is an estimate of the best bound, and no certificate: the prior's "
            "masses were measured, and their errors are not paid for. MeasuredTail.certify gives one."
        )

    def __repr__(self) -> str:
        if not self.estimated:
            return super().__repr__()
        return (
            f"Posterior({self.untuned.name!r}, estimate={self.value!r}, parameters={self.parameters!r}; "
            "from a measured prior, so no certificate)"
        )


def read_prior(
    prior: RiskPrior | Numbers, bound: Bound, loss_range: LossRange | None
) -> tuple[RiskPrior, LossRange | None]:
    """The user's prior in the bound's units, and the range of its loss, which it or the call may state."""
    loss_range = read_loss_range(loss_range)
    prior = prior if isinstance(prior, RiskPrior) else RiskPrior(prior, loss_range=loss_range)
    if loss_range and prior.loss_range and loss_range != prior.loss_range:
        raise PacRegistryError(
            f"loss_range is {range_text(loss_range)}, but the prior was made for a loss in "
            f"{range_text(prior.loss_range)}. Give the range once."
        )
    loss_range = loss_range or prior.loss_range
    return prior._mapped(Scale.of(bound, loss_range)), loss_range


def _atoms(prior: RiskPrior, merge: bool) -> tuple[PriorSupport, Callable[[Floats], Floats]]:
    """The predictors that have mass, and the way from a posterior on those back to one on the prior's own.

    With `merge` they are sorted, and those of equal risk become one atom, and so share a density.
    """
    if not merge and prior.log_weights.min() > -np.inf:
        return PriorSupport(prior.risks, prior.log_weights), lambda logs: logs
    rows = np.argsort(prior.risks) if merge else np.arange(len(prior))
    if prior.log_weights.min() == -np.inf:
        rows = rows[prior.log_weights[rows] > -np.inf]
    live = atoms = PriorSupport(prior.risks[rows], prior.log_weights[rows])
    if merge and not np.all(is_first := np.diff(live.risks, prepend=-1) > 0):
        starts = np.flatnonzero(is_first)
        counts, tops = np.diff(starts, append=rows.size), np.maximum.reduceat(live.log_masses, starts)
        sums = np.add.reduceat(np.exp(live.log_masses - np.repeat(tops, counts)), starts)
        atoms = PriorSupport(live.risks[starts], tops + np.log(sums))

    def spread_out(logs: Floats) -> Floats:
        whole = np.full(len(prior), -np.inf)
        whole[rows] = (
            logs
            if atoms is live
            else np.repeat(logs, counts) + (live.log_masses - np.repeat(atoms.log_masses, counts))
        )
        return whole

    return atoms, spread_out


def _completed(prior: RiskPrior, bound: Bound) -> RiskPrior:
    """The prior, with any mass that it does not list on one more predictor, which is as poor as can be."""
    if prior._log_rest == -np.inf:
        return prior
    worst = bound.max_loss if bound.max_loss < np.inf else _FAR_WORSE * (1 + prior.risks.max())
    return RiskPrior(np.append(prior.risks, worst), log_weights=np.append(prior.log_weights, prior._log_rest))


def _measured(found: BestPosterior, logs: Floats, whole: RiskPrior, model: CompiledBound) -> BestPosterior:
    """The risk and the divergence of the posterior with these log weights, and none on the last predictor."""
    risks = whole.risks[:-1]
    risk = min(float(np.exp(logs) @ risks) * (1 + margins.LONG_SUM), float(risks.max()))
    excess = model.divergence.categorical(np.append(logs, -np.inf), whole.log_weights, found.trial.setting)
    # The search's lower limit is for posteriors that may use that predictor, and says nothing of these.
    return replace(found, x=risk, excess=excess, limit=np.inf)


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
        prior: A `RiskPrior`, or a list of the empirical risks of equally likely predictors.
        n: The number of examples, one number. A prior that knows its own refuses any other.
        delta: The bound's failure probability, one number.
        choices: The number of options that were declared before the data and picked from afterwards.
        loss_range: The least and the largest loss, if they are not the bound's own and the prior does not
            state them. Risks and results are then in the loss's own units.
        assume: Skip the checks of A1, A2 and validity.
    """
    bound = admitted(bound, assume, Needs.BOTH)
    prior, loss_range = read_prior(prior, bound, loss_range)
    return best_posterior(bound, prior, loss_range, n, delta, choices)


@np.errstate(all="ignore")
def best_posterior(
    bound: Bound, prior: RiskPrior, loss_range: LossRange | None, n: float, delta: float, choices: int
) -> Posterior:
    """`optimal_posterior`, for a bound that has passed the gate and what `read_prior` gave."""
    model, scale = model_of(bound), Scale.of(bound, loss_range)
    setting = inputs.setting(bound, n, inputs.one_delta("delta", delta))
    n, delta = (inputs.single(name, setting[name]) for name in ("n", "delta"))
    prior.require_n(n)
    count = inputs.single("choices", inputs.count("choices", choices))
    grid = fixed_grid(bound, n, float(split_delta(delta, count)))
    size = grid_size(grid)
    setting["delta"] = split_delta(delta, count * size)

    # Gibbs posteriors need neither sorting nor merging, which would be most of their cost.
    listed = prior._rounded("upper")
    whole = _completed(listed, bound)
    atoms, spread_out = _atoms(whole, merge=model.divergence.kind != "kl")
    search = PosteriorSearch(bound, atoms)
    if any(name in model.divergence.symbols for name in grid):
        found = search.best([Trial(setting | take(grid, index), {}) for index in range(size)])
    else:
        found = search.best([Trial(setting, grid)])

    logs, trial, setting = spread_out(found.log_posterior), found.trial, dict(found.trial.setting)
    if whole is not listed:
        logs = normalised(logs[:-1])[0]
        found = _measured(found, logs, whole, model)
    x, excess = np.array([found.x]), found.excess
    if trial.grid:
        setting |= take(trial.grid, int(np.argmin(search.values(x, excess, trial))))
    setting |= take(search.tuner.best_free(x, excess, setting), 0)
    check_divergence(model, setting)
    if not search.is_direct(trial):
        check_beside(model, x, excess, setting)
    value = float(raised(rounded_up(bound, x, excess, setting), margins.LONG_SUM, bound.max_loss)[0])
    require_possible(bound, value)
    if found.limit < value - margins.ACCURACY * abs(value):
        limit = scale.lower_limit_outward(found.limit)
        warn(f"The certificate is valid, but a better one, down to {limit:.10g}, was not ruled out.")
    return Posterior(
        bound,
        {**bound.settings, **tuned_values(bound, setting)},
        float(scale.outward(value)),
        float(scale.level_outward(found.x)),
        float(wide.narrow(wide.add(excess, model.divergence.at_one(setting)))),
        n,
        Ledger((bound_share(bound, delta, count, size),), scale.steps),
        logs,
        prior.estimated,
        loss_range=loss_range,
    )
