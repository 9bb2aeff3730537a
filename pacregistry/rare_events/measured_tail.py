"""The result of `measure_tail`: estimates of the prior's mass, lower confidence bounds, and certificates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial

import numpy as np

from pacregistry import margins
from pacregistry.arguments import inputs
from pacregistry.arguments.call import Arguments
from pacregistry.bounds.registry.lookup import BoundLike, get
from pacregistry.certificates.certify import certify
from pacregistry.certificates.delta_split import split_delta
from pacregistry.certificates.loss_scaling import range_for_max_loss
from pacregistry.certificates.records.hashes import hashes
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Numbers, Reals
from pacregistry.pickling import public
from pacregistry.posteriors.risk_prior import PriorOrigin, RiskPrior
from pacregistry.rare_events.pilot import Schedule, TailStatus, TailStatusValue
from pacregistry.rare_events.second_runs import SecondRun
from pacregistry.rare_events.tail_certificate import TailCertificate, exponential_proof, tail_conditions

_STATUS_MESSAGES: dict[str, str] = {
    TailStatus.COMPLETE: "The measurement is complete.",
    TailStatus.STALLED: (
        "The pilot stalled: its moves found no lower risk. The prior may have none, or more steps and "
        "particles may find one."
    ),
    TailStatus.DIED: "A run died: no particle survived one of its levels. Use more steps or particles.",
    TailStatus.OUT_OF_BUDGET: "The measurement ran out of budget. Raise budget or seconds to go further.",
    TailStatus.INTERRUPTED: "The measurement was interrupted.",
}
_PILOT_ONLY_MESSAGE = (
    "No second run had begun, and a pilot alone is biased: it gives no estimate and no certificate."
)


@public
@dataclass(frozen=True, eq=False)
class Spread:
    """The estimates of a prior mass by the independent repeats of `measure_tail`, as natural logarithms.

    Attributes:
        low: The smallest estimate.
        high: The largest estimate.
        log_masses: All the estimates. The first axis runs over the repeats.
    """

    low: Reals
    high: Reals
    log_masses: Floats


@public
@dataclass(frozen=True, eq=False, repr=False)
class MeasuredTail:
    """A prior's mass on low risks, as measured by `measure_tail`.

    A pilot run picks a decreasing list of risk thresholds, the levels. Independent second runs then estimate
    the mass below each, by moving particles with Metropolis steps.

    The mass is an estimate. `lower_log_mass` gives a lower confidence bound on the true mass, however badly
    the moves mixed. No upper bound is available. The result can be pickled, and holds no risk function.

    Attributes:
        status: Whether every run reached `down_to`, and if not, why.
        schedule: The pilot's levels and moves.
        runs: One second run for each repeat, or none if Ctrl-C interrupted the measurement before them.
        drawn_index: The index of the particle that `certify(drawn=True)` certifies. It is drawn uniformly,
            and independently of the runs.
        max_loss: The largest loss on one example.
        n: The number of examples, if the risk function stated it.
        seed: The seed that reproduces this measurement.
    """

    status: TailStatusValue
    schedule: Schedule
    runs: tuple[SecondRun, ...]
    drawn_index: int
    max_loss: float
    n: int | None
    seed: int

    @property
    def levels(self) -> int:
        """The pilot's number of levels times the number of repeats, even if the runs did not finish them."""
        return len(self.runs) * self.schedule.levels

    @property
    def explanation(self) -> str:
        """How the measurement ended, and the lowest risk that it reached, in words."""
        if not self.runs:
            return f"{_STATUS_MESSAGES[self.status]} {_PILOT_ONLY_MESSAGE}"
        log10_mass = self.log_mass_up_to(self.lowest_risk) / math.log(10)
        return (
            f"{_STATUS_MESSAGES[self.status]} It got down to risk {self.lowest_risk:.6g}, where the "
            f"estimated log10 mass is {log10_mass:z.1f}. Nothing is known about lower risks."
        )

    @property
    def lowest_risk(self) -> float:
        """The lowest risk that a second run found."""
        return float(self.prior.risks[0])

    @cached_property
    def prior(self) -> RiskPrior:
        """The estimated risk prior, for `diagnose`. Results on this prior are estimates, not certificates."""
        self._require_runs()
        prior = _mean_prior(self.runs)
        prior.origin, prior.n = PriorOrigin.MEASURED, self.n
        return prior

    def log_mass_up_to(self, r: Numbers) -> Reals:
        """The natural log of the estimated mass on risks up to and including `r`.

        The estimate of the mass is unbiased, so its logarithm tends to be too low. Below `lowest_risk` the
        result is -inf: no predictor was found there, though some may exist.

        Args:
            r: A risk, or an array of them.
        """
        return self.prior.log_mass_below(r, inclusive=True)

    def lower_log_mass(self, r: Numbers, *, delta: float, curve: bool = False) -> Reals:
        """A lower bound on the log of the true mass on risks up to `r`, with probability at least 1 - delta.

        The bound is delta times the estimate, by Markov's inequality over the randomness of the runs. If
        Ctrl-C or the time limit stopped the second runs, it is -inf below the last level that they finished.

        Args:
            r: A risk that was chosen before the run, or an array of them. The bounds for an array hold
                simultaneously, by a union bound.
            delta: The failure probability.
            curve: Make the bound hold for all r simultaneously, so that r may be chosen after the run. This
                applies a union bound over the pilot's levels, and rounds r down to one of them.
        """
        delta = inputs.one_delta("delta", delta)
        given = Arguments(r=r)
        requested = given.in_range("r", 0, math.inf)
        covered = np.unique([level.risk for level, _ in self.schedule.descents] if curve else requested)
        delta_each = float(split_delta(delta, max(covered.size, 1)))
        log_bounds = (self.log_mass_up_to(covered) + math.log(delta_each)) * (1 + margins.SUMMATION)
        log_bounds = np.where(covered < self._lowest_final_risk, -np.inf, log_bounds)
        return given.result(np.append(-np.inf, log_bounds)[np.searchsorted(covered, requested, "right")])

    @property
    def _lowest_final_risk(self) -> float:
        """The lowest r at which continuing the runs would not have changed the estimate.

        At a lower r the estimate changes from level to level, so optional stopping could bias it.
        """
        deepest = max((run.stages for run in self.runs), key=len)
        was_stopped = self.status != TailStatus.DIED and len(deepest) < self.schedule.levels
        return deepest[-1].level.risk if was_stopped else 0.0

    def spread(self, r: Numbers) -> Spread:
        """Each repeat's own `log_mass_up_to(r)`, and their range. The range is not a confidence interval.

        Args:
            r: A risk, or an array of them.
        """
        self._require_runs()
        if len(self.runs) < 2:
            raise PacRegistryError("A spread needs at least two repeats. Pass repeats to measure_tail.")
        each = np.array([_mean_prior([run]).log_mass_below(r, inclusive=True) for run in self.runs])
        return Spread(inputs.unwrap_scalar(each.min(axis=0)), inputs.unwrap_scalar(each.max(axis=0)), each)

    def certify(
        self, bound: BoundLike, *, n: float | None = None, delta: float, drawn: bool = False, choices: int = 1
    ) -> TailCertificate:
        """An upper bound on the mean true risk of one level's particles, or on that of one drawn particle.

        The level with the smallest bound is used. No Monte Carlo estimate is needed, and poor mixing only
        loosens the bound. The result's `models` are the certified draws, and `meaning` states the conditions.

        Args:
            bound: A KL bound that `prove` derives from premises with an exponential moment. Open parameters
                are treated as in `certify`. The bound is rescaled to the tail's `max_loss` if possible.
            n: The number of examples that the risks average over. The default is `risk.n`.
            delta: The failure probability, over the examples and the runs. It covers this call alone.
            drawn: Certify the one deterministic model at `drawn_index`, in place of the particles' mean.
            choices: The number of seeds, sizes, priors or bounds that this one was selected from. A union
                bound is applied over them.
        """
        self._require_runs()
        n, bound = self.examples(n), get(bound)
        delta, choices = inputs.one_delta("delta", delta), inputs.one_count("choices", choices)
        proof = exponential_proof(bound)
        if math.isinf(self.max_loss) and math.isfinite(bound.max_loss):
            raise PacRegistryError(
                f"{bound.name} is for a loss of at most {bound.max_loss:g}, and this tail has an unbounded "
                "one."
            )
        loss_range, levels = range_for_max_loss(self.max_loss, bound), self.levels
        certify_at = partial(certify, bound, n=n, delta=delta, choices=choices, loss_range=loss_range)
        rows = slice(self.drawn_index, self.drawn_index + 1) if drawn else slice(None)
        kept = [(s, s.draws[rows]) for run in self.runs for s in run.stages if s.draws is not None]
        risks = np.array([_mean_rounded_up(stage.risks[rows]) for stage, _ in kept])
        # The margin covers the rounding error of log Z, which is a sum over the levels.
        kls = np.array([math.log(levels) - stage.log_mass for stage, _ in kept]) * (1 + margins.SUMMATION)
        best = int(np.argmin(certify_at(risks, kl=kls).value))
        certificate, (stage, models) = certify_at(risks[best], kl=kls[best]), kept[best]

        step = (
            f"levels: a union bound over {levels} levels adds log {levels} to KL, and leaves delta unchanged"
        )
        inherited = {field.name: getattr(certificate, field.name) for field in fields(certificate)}
        inherited["ledger"] = replace(certificate.ledger, steps=(*certificate.ledger.steps, step))
        inherited["_inputs"] |= {"log_mass": stage.log_mass, "levels": levels, "drawn": bool(drawn)}
        inherited["_hashes"] = hashes(models=models)
        if stage.clipped is not None:
            inherited["clipped"] = float(stage.clipped[rows].mean())
        return TailCertificate(
            **inherited,
            models=models.copy(),
            drawn=bool(drawn),
            log_mass=stage.log_mass,
            levels=levels,
            conditions=tail_conditions(proof, self.max_loss, drawn, choices),
        )

    def examples(self, n: float | None) -> float:
        """The number of examples that the risks average over: `n` if it is given, and otherwise `risk.n`.

        Args:
            n: A number of examples, or None. It must equal `risk.n` if the risk function has that attribute.
        """
        if n is not None:
            self.prior.require_n(n)
            return inputs.one_count("n", n)
        if self.n is None:
            raise PacRegistryError("Pass n, the number of examples that the risk function averages over.")
        return self.n

    def _require_runs(self) -> None:
        if not self.runs:
            raise PacRegistryError(self.explanation)

    def __repr__(self) -> str:
        return f"MeasuredTail({self.status}, {self.levels} levels: {self.explanation})"


def _mean_rounded_up(risks: Floats) -> float:
    return min(math.fsum(risks) / len(risks) * (1 + margins.ROUNDING), float(risks.max()))


def _mean_prior(runs: Sequence[SecondRun]) -> RiskPrior:
    """The mean of the runs' estimates. Each has total mass 1, so pooling and normalising gives the mean."""
    risks, log_masses = map(np.concatenate, zip(*(run.point_masses() for run in runs), strict=True))
    risks, log_masses = RiskPrior(risks, log_weights=log_masses, normalize=True).merged()
    return RiskPrior(risks, log_weights=log_masses)
