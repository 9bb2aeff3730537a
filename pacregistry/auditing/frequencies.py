"""`coverage`: how often a certificate fails, overall and given what was observed (Foong 2020)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pacregistry.assumptions.gate import admitted
from pacregistry.certificates.certificate import certify
from pacregistry.certificates.evidence import require_usable
from pacregistry.certificates.holdout import binomial_upper
from pacregistry.declaration.bound import Bound
from pacregistry.errors import PacRegistryError
from pacregistry.numerics import inputs, wide
from pacregistry.numerics.batches import Batch
from pacregistry.numerics.model import model_of
from pacregistry.numerics.progress import steps
from pacregistry.registry.lookup import BoundLike

MOST_OUTCOMES = 2_000_000
INTERVAL = 0.95
_BLOCK = 100_000


@dataclass(frozen=True)
class Rate:
    """The `failure` rate given an event of this `probability`, with a 95% interval if simulated."""

    given: float | int | None
    probability: float
    failure: float
    low: float
    high: float


@dataclass(frozen=True)
class Coverage:
    """`overall` is the only rate that delta limits. `trials` and `seed` are None if the rates are exact."""

    bound: Bound
    n: int
    delta: float
    overall: Rate
    by_risk: tuple[Rate, ...]
    by_predictor: tuple[Rate, ...]
    trials: int | None
    seed: int | None

    @property
    def exact(self) -> bool:
        return self.trials is None

    @property
    def failure_rate(self) -> float:
        return self.overall.failure


@dataclass
class _Problem:
    """Methods yield blocks of outcomes: probability, observed and true risk, excess, and predictor."""

    risks: Any
    log_prior: Any
    n: int
    beta: float | None
    form: Any
    data: Batch

    def best_exactly(self) -> Iterator[tuple[Any, ...]]:
        from scipy.stats import binom

        k, risks = np.arange(self.n + 1), self.risks[:, None]
        none = np.ones((1, k.size))
        # A tie goes to the predictor listed first.
        earlier = np.cumprod(np.vstack([none, binom.sf(k, self.n, risks[:-1])]), axis=0)
        later = np.cumprod(np.vstack([none, binom.sf(k - 1, self.n, risks[:0:-1])]), axis=0)[::-1]
        chance = binom.pmf(k, self.n, risks) * earlier * later
        chosen, errors = np.nonzero(chance)
        yield chance[chosen, errors], *self._point(chosen, errors)

    def _point(self, chosen: Any, errors: Any) -> tuple[Any, ...]:
        return (
            errors / self.n,
            self.risks[chosen],
            self.form.point_mass(-self.log_prior[chosen], self.data),
            chosen,
        )

    def _gibbs(self, errors: Any) -> tuple[Any, ...]:
        from scipy.special import log_softmax

        logs = log_softmax(self.log_prior - (self.beta or 0) * errors / self.n, axis=1)
        weights = np.exp(logs)
        excess = wide.total(
            wide.multiply(wide.exp(logs), self.form.per_posterior(logs - self.log_prior, self.data))
        )
        observed = np.minimum((weights * errors).sum(axis=1) / self.n, 1)
        return observed, weights @ self.risks, wide.maximum(excess, 0.0), weights

    def gibbs_exactly(self) -> Iterator[tuple[Any, ...]]:
        from scipy.stats import binom

        shape = (self.n + 1,) * self.risks.size
        tables = binom.pmf(np.arange(self.n + 1)[:, None], self.n, self.risks)
        for start in steps(range(0, math.prod(shape), _BLOCK)):
            errors = np.stack(
                np.unravel_index(np.arange(start, min(start + _BLOCK, math.prod(shape))), shape), 1
            )
            yield np.take_along_axis(tables, errors, 0).prod(axis=1), *self._gibbs(errors)

    def simulated(self, trials: int, seed: int) -> Iterator[tuple[Any, ...]]:
        random, size = np.random.default_rng(seed), max(1, 10 * _BLOCK // self.risks.size)
        for start in steps(range(0, trials, size)):
            errors = random.binomial(self.n, self.risks, (min(size, trials - start), self.risks.size))
            if self.beta is None:
                yield np.ones(len(errors)), *self._point(errors.argmin(axis=1), errors.min(axis=1))
            else:
                *outcome, weights = self._gibbs(errors)
                drawn = (weights.cumsum(axis=1)[:, :-1] < random.random((len(errors), 1))).sum(axis=1)
                yield np.ones(len(errors)), *outcome, drawn


def _rates(labels: Any, tally: Any, exact: bool) -> tuple[Rate, ...]:
    """`tally` holds the weight of each event, and the weight of failures within it."""
    rows = np.flatnonzero(tally[0])
    seen, failed = tally[:, rows]
    low = high = rate = np.minimum(failed / seen, 1)
    if not exact:
        tail = (1 - INTERVAL) / 2
        low, high = 1 - binomial_upper(seen - failed, seen, tail), binomial_upper(failed, seen, tail)
    columns = np.asarray(labels)[rows], seen / tally[0].sum(), rate, low, high
    return tuple(Rate(*row) for row in zip(*(column.tolist() for column in columns), strict=True))


@np.errstate(all="ignore")
def coverage(
    bound: BoundLike,
    true_risks: Any,
    prior: Any = None,
    *,
    n: float,
    delta: float,
    posterior: Literal["best", "gibbs"] = "best",
    beta: float | None = None,
    trials: int | None = None,
    seed: int = 0,
    assume: bool = False,
) -> Coverage:
    """Failure rates of `certify` on predictors with these true risks, whose 0-1 errors are independent.

    The posterior is the empirical best, or proportional to `prior` times exp(-`beta` R). The result is exact
    up to two million outcomes. Beyond that, or if `trials` is given, it is simulated.
    """
    bound = admitted(bound, assume)
    for parameter in bound.parameters:
        if bound.D.has(parameter.symbol):
            raise PacRegistryError(
                f"coverage needs D's parameters set, as in '{bound.name}:{parameter.name}=...'."
            )
    require_usable(bound, "divergence", ("delta",) * any(p.kind == "fixed" for p in bound.parameters))
    data = inputs.setting(bound, n, delta)
    n, delta = int(inputs.single("n", data["n"])), inputs.single("delta", data["delta"])
    risks = np.atleast_1d(inputs.checked("true_risks", true_risks, 0, 1))
    log_prior = inputs.log_weights("prior", np.ones(risks.size) if prior is None else prior, None)
    if log_prior.shape != risks.shape or np.isinf(log_prior).any():
        raise PacRegistryError(
            f"prior must hold one positive weight for each of the {risks.size} true risks."
        )
    if posterior not in ("best", "gibbs") or (posterior == "gibbs") != (beta is not None):
        raise PacRegistryError(
            "posterior must be 'best', or 'gibbs' with an inverse temperature beta (--beta)."
        )
    if bound.max_loss < 1 or n > 10 * MOST_OUTCOMES:
        raise PacRegistryError(f"coverage needs a bound for the 0-1 loss, and n up to {10 * MOST_OUTCOMES}.")
    if beta is not None:
        beta = inputs.single("beta", inputs.checked("beta", beta, 0, math.inf, "[)"))
    form = model_of(bound).divergence
    problem = _Problem(risks, log_prior, n, beta, form, data)

    outcomes = math.log(risks.size * (n + 1)) if beta is None else risks.size * math.log(n + 1)
    if trials is None and outcomes <= math.log(MOST_OUTCOMES):
        blocks = problem.best_exactly() if beta is None else problem.gibbs_exactly()
    else:
        trials = int(inputs.single("trials", inputs.count("trials", 100_000 if trials is None else trials)))
        blocks = problem.simulated(trials, int(inputs.single("seed", inputs.count("seed", seed, 0))))

    by_risk, by_predictor = np.zeros((2, n + 1)), np.zeros((2, risks.size))
    for chance, observed, true, excess, chosen in blocks:
        d = wide.narrow(wide.add(excess, form.at_one(data)))
        failed = certify(bound, observed, n=n, delta=delta, divergence=d, assume=True).value < true
        for row, weight in enumerate((chance, chance * failed)):
            by_risk[row] += np.bincount(np.round(observed * n).astype(int), weight, n + 1)
            by_predictor[row] += (
                weight @ chosen if chosen.ndim == 2 else np.bincount(chosen, weight, risks.size)
            )
    exact = trials is None
    return Coverage(
        bound,
        n,
        delta,
        _rates([None], by_risk.sum(axis=1, keepdims=True), exact)[0],
        _rates(np.arange(n + 1) / n, by_risk, exact),
        _rates(np.arange(risks.size), by_predictor, exact),
        trials,
        None if exact else seed,
    )
