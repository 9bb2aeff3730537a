"""`optimal_posterior`: the best certificate that a finite prior allows."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from pacregistry.assumptions.gate import admitted
from pacregistry.certificates.certificate import Certificate, bound_share, upper_value
from pacregistry.certificates.grids import fixed_grid, grid_size, open_of_kind
from pacregistry.certificates.ledger import Ledger, split_delta
from pacregistry.declaration.bound import Bound
from pacregistry.numerics import inputs, tuning, wide
from pacregistry.numerics.arrays import ARRAYS
from pacregistry.numerics.batches import Batch, common_shape, flatten, take
from pacregistry.numerics.forms import affine_slopes
from pacregistry.numerics.model import model_of
from pacregistry.numerics.program import Program
from pacregistry.numerics.progress import steps
from pacregistry.priors.frontier import Frontier
from pacregistry.priors.general_frontier import GeneralFrontier
from pacregistry.priors.gibbs_frontier import GibbsFrontier
from pacregistry.priors.power_frontier import PowerFrontier
from pacregistry.priors.risk_prior import RiskPrior
from pacregistry.priors.sandwich import Mixture, least_on_frontier
from pacregistry.registry.lookup import BoundLike

# Logarithms of masses near exp(-1e6) carry errors of 1e-10, and sums over many atoms add their own.
_OUTWARD = 2e-12


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(Certificate):
    """A certificate, with the posterior `weights` that attain it, in the prior's order."""

    log_weights: Any

    @property
    def weights(self) -> Any:
        with np.errstate(under="ignore"):
            return np.exp(self.log_weights)


def as_prior(prior: Any, bound: Bound) -> RiskPrior:
    prior = prior if isinstance(prior, RiskPrior) else RiskPrior(prior)
    inputs.risk("risks", prior.risks, bound)
    return prior


@lru_cache(maxsize=256)
def _best_slope(b: Any) -> Program | None:
    """Where b is affine, the best point is the one at which the frontier has b's own slope."""
    slopes = affine_slopes(b)
    return Program(slopes[0] / slopes[1]) if slopes and slopes[1] != 0 else None


class _Search:
    def __init__(self, bound: Bound, prior: RiskPrior) -> None:
        self.bound, self.prior, self.model = bound, prior, model_of(bound)
        self.form = self.model.divergence
        self.live = prior.log_weights > -np.inf
        # Gibbs posteriors need neither sorting nor merging, which would be most of their cost.
        self.unmerged = self.form.form.kind == "kl"
        if not self.unmerged:
            self.risks, self.logs = prior.merged()
        elif self.live.all():
            self.risks, self.logs = prior.risks, prior.log_weights
        else:
            self.risks, self.logs = prior.risks[self.live], prior.log_weights[self.live]
        uniform = open_of_kind(bound, "uniform")
        self.shaping = [parameter for parameter in uniform if parameter.name in self.form.symbols]
        self.free = [parameter for parameter in uniform if parameter not in self.shaping]

    def frontier(self, data: Batch) -> Frontier:
        arguments = self.risks, self.logs, self.form, data
        if self.unmerged:
            return GibbsFrontier(*arguments)
        if self.form.form.kind == "power" and self.form.order(data) > 1 and self.form.scale(data) > 0:
            return PowerFrontier(*arguments)
        return GeneralFrontier(*arguments, self.bound.family.D)

    def value(self, part: Batch) -> Any:
        return self.model.extended_value(part[".x"], part[".excess"], part)

    def values(self, x: Any, excess: wide.Number, data: Batch, grid: Batch) -> Any:
        """b with the free parameters tuned. The first axis runs over the grid."""
        point = {".x": x, ".excess": excess}
        shape = (-1,) + (1,) * len(common_shape(point))
        columns = {name: column.reshape(shape) for name, column in grid.items()}
        values = tuning.least(self.value, self.free, data | point | columns)
        return np.broadcast_to(values, (grid_size(grid), *common_shape(point)))

    def solve(self, data: Batch, grid: Batch, rival: float = math.inf) -> tuple[Mixture, Frontier]:
        """For one D. The grid's parameters occur in b alone."""
        frontier = self.frontier(data)
        slope = _best_slope(self.bound.family.b)
        if self.risks.min() == self.risks.max():
            point = frontier.ends()[0]
        elif slope is not None and not (grid or self.free) and self.unmerged:
            point = frontier.at_slope(float(wide.log(slope(ARRAYS, data))))
        else:
            tolerance = 1e-12 if self.risks.size < 20_000 else 2e-10
            best = least_on_frontier(
                frontier.stand_in(), lambda x, e: self.values(x, e, data, grid).min(axis=0), tolerance, rival
            )
            return best, frontier
        return Mixture(self.values(point.x, point.excess, data, grid).min(), point, point, math.inf), frontier

    def tune_shape(self, data: Batch, grid: Batch) -> Batch:
        """The best values of uniform parameters that occur in D. Each trial needs a frontier of its own."""

        def least(batch: Batch) -> Any:
            flat, shape = flatten(batch)
            return np.reshape(
                [self.solve(take(flat, i), grid)[0].value for i in range(math.prod(shape))], shape
            )

        return tuning.best(least, self.shaping, data)

    def spread_out(self, log_posterior: Any) -> Any:
        """From the atoms searched to the prior's own, which share a density where they share a risk."""
        if self.unmerged and self.live.all():
            return log_posterior
        logs = np.full(len(self.prior), -np.inf)
        if self.unmerged:
            logs[self.live] = log_posterior
        else:
            index = np.searchsorted(self.risks, self.prior.risks[self.live])
            logs[self.live] = log_posterior[index] + (self.prior.log_weights[self.live] - self.logs[index])
        return logs


@np.errstate(all="ignore")
def optimal_posterior(
    bound: BoundLike, prior: Any, *, n: float, delta: float, choices: int = 1, assume: bool = False
) -> Posterior:
    """The posterior on a `RiskPrior`'s predictors that minimises the bound, and its certificate.

    Open parameters and `choices` are treated as in `certify`.
    """
    bound = admitted(bound, assume)
    search = _Search(bound, as_prior(prior, bound))
    data = inputs.setting(bound, n, delta)
    n, delta = inputs.single("n", data["n"]), inputs.single("delta", data["delta"])
    count = inputs.single("choices", inputs.count("choices", choices))
    grid = fixed_grid(bound, n, float(split_delta(delta, count)))
    size = grid_size(grid)
    data["delta"] = split_delta(delta, count * size)

    shapes_d = any(name in search.form.symbols for name in grid)
    trials = [(data | take(grid, index), {}) for index in range(size)] if shapes_d else [(data, grid)]
    winner = None
    for setting, rest in steps(trials):
        setting = setting | search.tune_shape(setting, rest)
        best, frontier = search.solve(setting, rest, winner[0].value if winner else math.inf)
        search.model.require_real(best.value)
        if winner is None or best.value < winner[0].value:
            winner = best, frontier, setting, rest
    assert winner is not None
    best, frontier, data, rest = winner

    logs = best.log_posterior(frontier)
    point = frontier.measured(logs, math.nan, None)
    x = np.array([min(point.x * (1 + 1e-15), search.risks.max())])
    if rest:
        data = data | take(rest, np.argmin(search.values(x, point.excess, data, rest)))
    data = data | take(tuning.best(search.value, search.free, data | {".x": x, ".excess": point.excess}), 0)
    found = upper_value(search.model, x, point.excess, data)
    value = float(found[".value"][0])
    return Posterior(
        bound,
        bound.settings | {parameter.name: float(data[parameter.name]) for parameter in bound.parameters},
        value if value == 1 else value + _OUTWARD * abs(value),
        float(x[0]),
        float(found[".d"][0]),
        n,
        Ledger((bound_share(bound, delta, count, size),)),
        search.spread_out(logs),
    )
