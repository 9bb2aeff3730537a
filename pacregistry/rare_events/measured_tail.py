"""What `measure_tail` returns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pacregistry import margins
from pacregistry.arguments import inputs
from pacregistry.arguments.call import Arguments
from pacregistry.bounds.registry.lookup import BoundLike, get
from pacregistry.certificates.ledger import split_delta
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Numbers, Reals
from pacregistry.pickling import public
from pacregistry.posteriors.risk_prior import PriorOrigin, RiskPrior
from pacregistry.rare_events.pilot import Schedule, TailStatus, TailStatusValue
from pacregistry.rare_events.second_runs import SecondRun
from pacregistry.rare_events.tail_certificate import TailCertificate, certify_best_stage

_ENDINGS: dict[str, str] = {
    TailStatus.COMPLETE: "The measurement is complete.",
    TailStatus.STALLED: (
        "The pilot stalled: its moves found no lower risk. The prior may have none, or more steps and "
        "particles may find one."
    ),
    TailStatus.DIED: "A run died: it lost every particle at one level. More steps or particles would help.",
    TailStatus.OUT_OF_BUDGET: "The measurement ran out of budget. Raise budget or seconds to go deeper.",
    TailStatus.INTERRUPTED: "The measurement was interrupted.",
}
_PILOT_ALONE = (
    "No second run had begun, and a pilot alone is biased: it gives no estimate and no certificate."
)


@public
@dataclass(frozen=True, eq=False)
class Spread:
    """The estimates of independent repeats, as natural logarithms.

    Attributes:
        low: The least of them.
        high: The largest.
        log_masses: All of them. The first axis runs over the repeats.
    """

    low: Reals
    high: Reals
    log_masses: Floats


@public
@dataclass(frozen=True, eq=False, repr=False)
class MeasuredTail:
    """A prior's mass on low risks, as measured by `measure_tail`.

    The mass is an estimate. `lower_log_mass` limits it from below with stated confidence, however badly the
    moves mixed, and nothing limits it from above. The result can be pickled, without the risk function.

    Attributes:
        status: Whether every run reached `down_to`, and if not, why.
        schedule: The pilot's levels and moves.
        runs: One second run for each repeat, or none if Ctrl-C came before they began.
        drawn_index: The particle that is the drawn model. It is uniform, and independent of the runs.
        max_loss: The largest loss on one example.
        n: The number of examples, if the risk function stated it.
        seed: The seed that repeats this measurement.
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
        """K: the pilot's count of levels, once for each repeat, whether or not the runs got through them."""
        return len(self.runs) * self.schedule.levels

    @property
    def explanation(self) -> str:
        """How the measurement ended, and how deep it got."""
        if not self.runs:
            return f"{_ENDINGS[self.status]} {_PILOT_ALONE}"
        log10_mass = self.log_mass_up_to(self.lowest_risk) / math.log(10)
        return (
            f"{_ENDINGS[self.status]} It got down to risk {self.lowest_risk:.6g}, where the estimate of "
            f"log10 mass is {log10_mass:z.1f}, and says nothing about lower risks."
        )

    @property
    def lowest_risk(self) -> float:
        """The least risk at which the estimate has any mass."""
        return float(self.prior.risks[0])

    @cached_property
    def prior(self) -> RiskPrior:
        """The estimated law of the risk, for `diagnose`. Results from it are estimates, not certificates."""
        self._require_runs()
        prior = _mean_of(self.runs)
        prior.origin, prior.n = PriorOrigin.MEASURED, self.n
        return prior

    def log_mass_up_to(self, r: Numbers) -> Reals:
        """The natural log of the estimated mass on risks up to and including `r`.

        The mass is unbiased; its logarithm tends to be low. Below `lowest_risk` it is -inf, which means that
        nothing was found there, not that nothing is there.

        Args:
            r: A risk, or an array of them.
        """
        return self.prior.log_mass_below(r, inclusive=True)

    def lower_log_mass(self, r: Numbers, *, delta: float, curve: bool = False) -> Reals:
        """A lower limit on the log mass up to `r`, which holds with probability 1 - delta over the run.

        By Markov's inequality the true mass is at least delta times the estimate. If Ctrl-C or the time limit
        stopped the second runs, the limit is -inf below the last level that they finished.

        Args:
            r: A risk that was chosen before the run, or an array of them. Their limits hold together, so
                delta is split over them.
            delta: The failure probability.
            curve: Make the limit hold at every r at once, so that r may be chosen afterwards. This splits
                delta over the pilot's levels, and rounds r down to one of them.
        """
        delta = inputs.one_delta("delta", delta)
        given = Arguments(r=r)
        asked = given.checked("r", 0, math.inf)
        paid_for = self._level_risks if curve else np.unique(asked)
        share = float(split_delta(delta, max(paid_for.size, 1)))
        limits = (self.log_mass_up_to(paid_for) + math.log(share)) * (1 + margins.LONG_SUM)
        limits = np.where(paid_for < self._settled_from, -np.inf, limits)
        return given.result(np.append(-np.inf, limits)[np.searchsorted(paid_for, asked, "right")])

    @property
    def _settled_from(self) -> float:
        """The least r whose estimate is what it would be if the runs had gone on.

        At a lower r it changes from level to level, and stopping when it looks good would bias it.
        """
        deepest = max((run.stages for run in self.runs), key=len)
        was_stopped = self.status != TailStatus.DIED and len(deepest) < self.schedule.levels
        return deepest[-1].level.risk if was_stopped else 0.0

    @property
    def _level_risks(self) -> Floats:
        return np.unique([level.risk for level, _ in self.schedule.descents])

    def spread(self, r: Numbers) -> Spread:
        """Each repeat's own `log_mass_up_to(r)`, and their range. It is no confidence interval.

        Args:
            r: A risk, or an array of them.
        """
        self._require_runs()
        if len(self.runs) < 2:
            raise PacRegistryError("A spread needs at least two repeats. Pass repeats to measure_tail.")
        each = np.array([_mean_of([run]).log_mass_below(r, inclusive=True) for run in self.runs])
        return Spread(inputs.plain(each.min(axis=0)), inputs.plain(each.max(axis=0)), each)

    def certify(
        self, bound: BoundLike, *, n: float | None = None, delta: float, drawn: bool = False, choices: int = 1
    ) -> TailCertificate:
        """Certify the particles of the best level, or one model drawn from them.

        It needs no Monte Carlo step, and poor mixing costs only tightness. The result's `meaning` states the
        conditions, and its `models` are the draws that it is about.

        Args:
            bound: A KL bound that `prove` derives from premises with an exponential moment. Open parameters
                are treated as in `certify`. It is scaled to the tail's `max_loss` if it can be.
            n: The number of examples behind the risks. It may be left out if the risk function stated it.
            delta: The failure probability, over the examples and the run. Each call spends its own.
            drawn: Certify the one deterministic model at `drawn_index`, in place of the particles' mean.
            choices: The number of seeds, sizes, priors or bounds from which this one is picked.
        """
        self._require_runs()
        n = self.examples(n)
        return certify_best_stage(
            get(bound),
            [stage for run in self.runs for stage in run.stages],
            levels=self.levels,
            index=self.drawn_index if drawn else None,
            max_loss=self.max_loss,
            n=n,
            delta=inputs.one_delta("delta", delta),
            choices=inputs.whole("choices", choices),
        )

    def examples(self, n: float | None) -> float:
        """The number of examples.

        Args:
            n: The caller's number, which must agree with the risk function's if that stated one.
        """
        if n is not None:
            self.prior.require_n(n)
            return inputs.whole("n", n)
        if self.n is None:
            raise PacRegistryError("Pass n, the number of examples that the risk function averages over.")
        return self.n

    def _require_runs(self) -> None:
        if not self.runs:
            raise PacRegistryError(self.explanation)

    def __repr__(self) -> str:
        return f"MeasuredTail({self.status}, {self.levels} levels: {self.explanation})"


def _mean_of(runs: Sequence[SecondRun]) -> RiskPrior:
    """Each run's atoms have mass 1, so normalising them together takes their mean."""
    atoms = [run.atoms() for run in runs]
    together = RiskPrior(
        np.concatenate([part.risks for part in atoms]),
        log_weights=np.concatenate([part.log_masses for part in atoms]),
        normalize=True,
    )
    risks, log_masses = together.merged()
    return RiskPrior(risks, log_weights=log_masses)
