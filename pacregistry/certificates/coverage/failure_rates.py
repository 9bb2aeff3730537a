"""`coverage`: how often a certificate fails, overall and conditionally on what was observed (Foong 2020).

The rates are exact sums over all outcomes if those are few enough, and are otherwise simulated.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from pacregistry.arguments import inputs, masses
from pacregistry.arguments.call import Arguments
from pacregistry.arithmetic import wide
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.certificates.certify import unchecked_values
from pacregistry.certificates.coverage.learning_problems import LearningProblem
from pacregistry.certificates.divergences.input_kinds import (
    DivergenceInput,
    require_usable_input,
    varying_symbols,
)
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.accuracy_checks import check_divergence
from pacregistry.evaluation.binomial import binomial_upper
from pacregistry.evaluation.compiled_bound import compile_bound
from pacregistry.hints import Floats, Integers, Numbers
from pacregistry.pickling import public
from pacregistry.validity.gate import Needs, checked_bound

# Up to this many outcomes are enumerated, which takes a few seconds.
_MAX_OUTCOMES = 2_000_000
# Beyond this n, nearly all simulated samples differ in observed risk, so conditional rates say nothing.
_MAX_EXAMPLES = 20_000_000
# Simulated samples, and samples times predictors. Either maximum is several minutes of work.
_MAX_TRIALS, _MAX_DRAWS = 100_000_000, 10_000_000_000
# Enough to estimate a rate of 0.05 to two digits.
_DEFAULT_TRIALS = 100_000
_INTERVAL_CONFIDENCE = 0.95


@public
@dataclass(frozen=True)
class Rate:
    """A certificate's failure rate, conditional on an event.

    Attributes:
        given: The event: an observed risk, or the index of the chosen predictor. None for the overall rate.
        probability: The probability of the event.
        failure: The probability, given the event, that the certificate is below the true risk.
        low: The lower end of a 95% Clopper-Pearson interval, or `failure` if that is exact.
        high: The upper end of that interval, or `failure` if that is exact.
    """

    given: float | int | None
    probability: float
    failure: float
    low: float
    high: float


@public
@dataclass(frozen=True)
class Coverage:
    """The failure rates of a certificate on one learning problem, as `coverage` returns them.

    Attributes:
        bound: The bound that was certified.
        n: The number of examples.
        delta: The bound's failure probability.
        overall: The unconditional rate, which is the only one that a valid bound keeps at most delta.
        by_risk: The rate given each observed risk that occurs.
        by_predictor: The rate given each predictor that is ever chosen.
        trials: The number of simulated samples, or None if the rates are exact.
        seed: The seed of the simulation, or None if the rates are exact.
    """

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
        """Whether every outcome was enumerated."""
        return self.trials is None

    @property
    def failure_rate(self) -> float:
        """The unconditional failure rate."""
        return self.overall.failure


def _with_intervals(seen: Floats, failed: Floats, exact: bool) -> tuple[Floats, Floats, Floats]:
    rate, tail = np.minimum(failed / seen, 1), np.float64((1 - _INTERVAL_CONFIDENCE) / 2)
    if exact:
        return rate, rate, rate
    return rate, 1 - binomial_upper(seen - failed, seen, tail), binomial_upper(failed, seen, tail)


def pooled_rate(rates: Sequence[Rate], trials: int | None) -> Rate:
    """The rate given the union of these disjoint events."""
    if len(rates) == 1:
        return rates[0]
    chance = sum(rate.probability for rate in rates)
    weights = np.array([chance, sum(rate.probability * rate.failure for rate in rates)])
    seen, failed = np.round(weights * trials) if trials else weights
    return Rate(None, chance, *map(float, _with_intervals(seen, failed, trials is None)))


@dataclass
class _EventWeights:
    """The weight of each event that has occurred, and the weight of the failures within it."""

    events: Integers = field(default_factory=lambda: np.zeros(0, int))
    seen: Floats = field(default_factory=lambda: np.zeros(0))
    failed: Floats = field(default_factory=lambda: np.zeros(0))

    def add(self, events: Integers, seen: Floats, failed: Floats) -> None:
        self.events, index = np.unique(np.append(self.events, events), return_inverse=True)
        self.seen = np.bincount(index, np.append(self.seen, seen)).astype(float)
        self.failed = np.bincount(index, np.append(self.failed, failed)).astype(float)

    def rates(self, labels: Floats | Integers, exact: bool) -> tuple[Rate, ...]:
        rows = self.seen > 0
        seen, failed = self.seen[rows], self.failed[rows]
        columns = labels[rows], seen / seen.sum(), *_with_intervals(seen, failed, exact)
        return tuple(Rate(*row) for row in zip(*(column.tolist() for column in columns), strict=True))


def _read_problem(
    bound: Bound, true_risks: Numbers, prior: Numbers | None, n: float, delta: float, beta: float | None
) -> LearningProblem:
    for parameter in bound.parameters:
        if bound.D.has(parameter.symbol):
            raise PacRegistryError(
                f"coverage needs D's parameters set, as in '{bound.name}:{parameter.name}=...'."
            )
    require_usable_input(
        bound, DivergenceInput.DIVERGENCE, varying_symbols(delta=bool(bound.open_of_kind("fixed")))
    )
    setting, size = inputs.setting(bound, n, delta), inputs.one_count("n", n)
    if bound.max_loss < 1 or size > _MAX_EXAMPLES:
        raise PacRegistryError(f"coverage needs a bound for the 0-1 loss, and n up to {_MAX_EXAMPLES}.")
    given = Arguments(true_risks=true_risks, prior=prior)
    risks = np.atleast_1d(given.in_range("true_risks", 0, 1))
    logs = masses.log_weights("prior", given["prior"] if "prior" in given else np.ones(risks.size), None)
    log_prior = masses.normalise(logs)[0]
    if log_prior.shape != risks.shape or np.isinf(log_prior).any():
        raise PacRegistryError(
            f"prior must hold one positive weight for each of the {risks.size} true risks."
        )
    if beta is not None:
        beta = inputs.scalar("beta", inputs.in_range("beta", beta, 0, math.inf, "[)"))
    check_divergence(compile_bound(bound), setting)
    return LearningProblem(risks, log_prior, size, beta, compile_bound(bound).divergence, setting)


def _trial_count(problem: LearningProblem, asked: int | None) -> int | None:
    """How many samples to simulate, or None if all can be enumerated."""
    if asked is None and problem.log_outcomes <= math.log(_MAX_OUTCOMES):
        return None
    trials = _DEFAULT_TRIALS if asked is None else inputs.one_count("trials", asked)
    maximum = min(_MAX_TRIALS, _MAX_DRAWS // problem.risks.size)
    if trials > maximum:
        raise PacRegistryError(
            f"trials = {trials:,} is too many for {problem.risks.size:,} predictor(s). Give at most "
            f"{maximum:,}."
        )
    return trials


@np.errstate(all="ignore")
def coverage(
    bound: BoundLike,
    true_risks: Numbers,
    prior: Numbers | None = None,
    *,
    n: float,
    delta: float,
    posterior: Literal["best", "gibbs"] = "best",
    beta: float | None = None,
    trials: int | None = None,
    seed: int = 0,
    assume: bool = False,
) -> Coverage:
    """How often `certify` is below the true risk, for predictors whose 0-1 errors are independent.

    The rates are exact up to two million outcomes. Beyond that, or if `trials` is given, they are simulated.

    Args:
        bound: A bound, or its name. The parameters of its D must be set.
        true_risks: The true risk of each predictor.
        prior: The predictors' prior weights, which are equal by default.
        n: The number of examples, up to 20 million.
        delta: The bound's failure probability.
        posterior: "best" for a point mass on the predictor with the minimum empirical risk, or "gibbs" for
            weights proportional to `prior` times exp(-`beta` times the empirical risk).
        beta: The inverse temperature of the Gibbs posterior.
        trials: The number of samples to simulate, up to 1e8, and up to 1e10 divided by the number of
            predictors.
        seed: The seed of the simulation.
        assume: Skip `check` (assumptions A1 and A2) and `prove` (validity).
    """
    bound, delta = checked_bound(bound, assume, Needs.NOTHING), inputs.one_probability("delta", delta)
    if posterior not in ("best", "gibbs") or (posterior == "gibbs") != (beta is not None):
        raise PacRegistryError(
            "posterior must be 'best', or 'gibbs' with an inverse temperature beta (--beta)."
        )
    problem = _read_problem(bound, true_risks, prior, n, delta, beta)
    n, trials = problem.n, _trial_count(problem, trials)
    if trials is None:
        blocks = problem.enumerate_outcomes()
    else:
        blocks = problem.simulate(trials, inputs.one_count("seed", seed, 0))

    by_risk, by_predictor = _EventWeights(), _EventWeights()
    for block in blocks:
        d = wide.narrow(wide.add(block.excess, problem.divergence.at_one(problem.setting)))
        certificate = unchecked_values(bound, block.observed_risk, d, problem.n, delta)
        failed = block.weight * (certificate < block.true_risk)
        by_risk.add(np.round(block.observed_risk * n).astype(int), block.weight, failed)
        if block.chosen.ndim == 1:
            by_predictor.add(block.chosen.astype(int), block.weight, failed)
        else:
            by_predictor.add(
                np.arange(problem.risks.size), block.weight @ block.chosen, failed @ block.chosen
            )
    exact = trials is None
    overall = Rate(None, 1.0, *map(float, _with_intervals(by_risk.seen.sum(), by_risk.failed.sum(), exact)))
    conditional = by_risk.rates(by_risk.events / n, exact), by_predictor.rates(by_predictor.events, exact)
    return Coverage(bound, n, delta, overall, *conditional, trials, None if exact else seed)
