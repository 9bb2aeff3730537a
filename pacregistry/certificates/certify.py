"""`certify`: an upper bound on a posterior's true risk, from its empirical risk x and its divergence d.

The certificate is b(x, d). Open fixed parameters are picked from a grid under a union bound, and open uniform
parameters are minimised over. Both searches run in floats, and b is then evaluated with upward rounding.
"""

import copy
import math
import re
from dataclasses import dataclass, field, replace
from decimal import ROUND_CEILING, Context, Decimal, localcontext
from typing import Any

import numpy as np

from pacregistry.arguments import inputs
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting, State, common_shape, in_blocks
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.certificates.bound_evaluator import BoundEvaluator, RiskAndDivergence
from pacregistry.certificates.delta_split import (
    CHOOSE_BEFORE_DRAWING,
    Ledger,
    Purpose,
    bound_share,
    delta_per_event,
)
from pacregistry.certificates.divergences.distributions import PairLike
from pacregistry.certificates.divergences.input_kinds import (
    DivergenceInput,
    preferred_input,
    single_divergence,
    stated_divergence,
    varying_symbols,
)
from pacregistry.certificates.loss_scaling import LossRange, LossScale, range_text
from pacregistry.certificates.observations import MonteCarlo, Observations, observe
from pacregistry.certificates.parameter_grid import parameters_fit
from pacregistry.certificates.records.hashes import Hashes, hashes
from pacregistry.certificates.union_grid import minimise_on_grid
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Mask, Numbers, Reals
from pacregistry.pickling import public
from pacregistry.statuses import Validity
from pacregistry.validity.gate import Needs, checked_bound
from pacregistry.validity.tuned_result import TunedResult, tuned_values

# Up to this many values, each is evaluated in ball arithmetic. Beyond, only those that floats leave in doubt.
_MAX_BALL_EVALUATIONS = 256
# Points in a block, so that its arrays fit the cache. A search holds some tens of trials for each point.
_BLOCK, _BLOCK_WITH_SEARCH = 8192, 1024
# The precision and the type at the end of a format specification.
_FORMAT = re.compile(r"(\.\d+)?[,_]?([eEfFgGn%]?)$")


def round_up_text(value: float) -> str:
    """An upper bound as text, rounded up to six significant digits."""
    return str(Context(6, ROUND_CEILING).create_decimal(repr(value)))


def _round_up_for_format(value: Reals, spec: str) -> Reals:
    """The value rounded up to the digits that the format specification `spec` prints."""
    precision, kind = _FORMAT.search(spec).groups()  # type: ignore[union-attr]
    if not (isinstance(value, float) and math.isfinite(value) and (precision or kind)):
        return value
    kind = kind.lower() if kind in ("e", "E", "f", "F", "%") else "g"
    with localcontext(rounding=ROUND_CEILING):
        text = format(Decimal(repr(float(value))), f"{precision or '.6'}{kind}")
    return float(Decimal(text.removesuffix("%")).scaleb(-2 if kind == "%" else 0))


@public
@dataclass(frozen=True, eq=False)
class Certificate(TunedResult):
    """An upper bound on the posterior's true risk, which holds with probability at least `confidence`.

    Each number is a float, or has the shape of the inputs, with their labels if they were pandas objects.

    Attributes:
        value: The upper bound, rounded up, in the loss's own units.
        risk: The empirical risk at which the bound was evaluated, in the same units. After a Monte Carlo step
            it is an upper confidence bound on the empirical risk.
        divergence: The divergence d at which the bound was evaluated.
        n: The number of examples.
        ledger: How the failure probability was split.
        loss_range: The range of the loss, if one was given.
        clipped: For a torch module, the fraction of observed losses that were clipped at the largest loss.
    """

    value: Reals
    risk: Reals
    divergence: Reals
    n: Reals
    ledger: Ledger
    loss_range: LossRange | None = field(default=None, kw_only=True)
    clipped: float = field(default=0.0, kw_only=True)
    # For `to_json`: the inputs by keyword, and a hash of each array that they summarise. Pickles of releases
    # before 0.3.0 have neither.
    _inputs: dict[str, Any] | None = field(default=None, kw_only=True)
    _hashes: Hashes | None = field(default=None, kw_only=True)

    _kind = "posterior"

    @property
    def confidence(self) -> Reals:
        """The confidence level: 1 minus the total failure probability."""
        return self.ledger.confidence

    @property
    def vacuous(self) -> bool | Mask:
        """Whether the value is at least the largest loss, and so says nothing."""
        return self.value >= (self.loss_range[1] if self.loss_range else self.untuned.max_loss)

    @property
    def meaning(self) -> str:
        """The statement that the certificate makes, in words."""
        if Purpose.MONTE_CARLO not in self.ledger:
            return self._statement("the posterior's true risk", "")
        sentence = self._statement("the posterior's true risk", " and Monte Carlo draws")
        if self.ledger[Purpose.BOUND].has_choices and not self.ledger[Purpose.MONTE_CARLO].has_choices:
            sentence += f" {CHOOSE_BEFORE_DRAWING}"
        return sentence

    def to_json(self) -> str:
        """A record of the certificate, which `verify` recomputes.

        It holds the bound's declaration, every input, the ledger, the assumptions and the versions of the
        software. For a model or a matrix it holds the statistics that the bound uses, and a hash.
        """
        from pacregistry.certificates.records.writing import record_text

        return record_text(self)

    def _statement(self, subject: str, other_randomness: str) -> str:
        """The claim that `value` bounds `subject`. `other_randomness` is inserted after "examples"."""
        loss = f" for a loss in {range_text(self.loss_range)}" if self.loss_range else ""
        if self.validity == Validity.REFUTED:
            return f"This is no certificate: {self.untuned.spec} is refuted as a bound. `prove` shows why."
        caveat = ""
        if self.validity == Validity.UNKNOWN:
            caveat += f" This claim is unproved: it assumes that {self.untuned.spec} is a valid bound."
        if self.clipped:
            caveat += f" {100 * self.clipped:.3g}% of the observed losses were clipped."
        if np.ndim(self.value):
            return (
                f"Each value is a separate certificate{loss}, at its own confidence level; the values do not "
                f"hold jointly.{caveat}"
            )
        return (
            f"With probability at least 1 - {self.ledger.total:.12g} over fresh samples of {self.n:.17g} "
            f"examples{other_randomness}, a value computed this way is an upper bound on {subject}{loss}. "
            f"Here the value is {round_up_text(float(self))}{', which is vacuous' if self.vacuous else ''}."
            f"{caveat}"
        )

    def __float__(self) -> float:
        return float(self.value)

    def __format__(self, spec: str) -> str:
        """The value, rounded up to the digits that `spec` asks for."""
        return format(_round_up_for_format(self.value, spec), spec) if spec else repr(self)

    def __repr__(self) -> str:
        remark = self._validity_remark + (f", clipped={100 * self.clipped:.3g}%" if self.clipped else "")
        return (
            f"{type(self).__name__}({self.untuned.name!r}, value={self.value!r}{remark}, "
            f"confidence={self.confidence!r}, parameters={self.parameters!r})"
        )


def certify(
    bound: BoundLike,
    risk: Numbers,
    *,
    n: Numbers,
    delta: Numbers,
    kl: Numbers | None = None,
    renyi: Numbers | None = None,
    divergence: Numbers | PairLike | None = None,
    mc_samples: Numbers | None = None,
    mc_delta: Numbers | None = None,
    choices: Numbers = 1,
    loss_range: LossRange | None = None,
    partial: bool = False,
    normalize: bool = False,
    assume: bool = False,
) -> Certificate:
    """An upper bound on the true risk of a posterior, from its empirical risk and its divergence.

    Give one of `kl`, `renyi` and `divergence`. The numbers broadcast, and pandas objects are paired by label.

    Args:
        bound: A bound, or its name. An open uniform parameter is optimised, which needs no union bound. An
            open fixed parameter is picked from `parameter_grid`, and `delta` is split over that grid.
        risk: The posterior's empirical risk.
        n: The number of examples.
        delta: The bound's failure probability.
        kl: KL(posterior || prior) in nats.
        renyi: The Renyi divergence in nats, of order alpha for a bound whose D is a multiple of t^alpha.
        divergence: The bound's own divergence d, or a tuple (posterior, prior) from which to compute d.
        mc_samples: The number of posterior draws, if `risk` is a Monte Carlo estimate. The estimate is then
            replaced by an upper confidence bound on the empirical risk.
        mc_delta: The failure probability of that confidence bound, which adds to `delta`.
        choices: The number of options, such as priors, that were declared before seeing the data and picked
            from afterwards. `delta` is split over them. `mc_delta` is not, so pick before making the draws,
            or use `certify_table` with `joint=True`.
        loss_range: The smallest and the largest possible loss, if they are not the bound's own. `risk` and
            the result are in the loss's own units.
        partial: If the prior's masses add up to less than 1, the rest is on predictors that are not listed.
        normalize: If the prior's masses add up to less than 1, they are relative weights to be scaled up.
        assume: Skip `check` (assumptions A1 and A2) and `prove`, and so accept a formula that is refuted.
    """
    bound = checked_bound(bound, assume, Needs.VALIDITY if mc_samples is None else Needs.BOTH)
    single_divergence(kl, renyi, divergence)
    observed = observe(
        risk=risk,
        n=n,
        delta=delta,
        kl=kl,
        renyi=renyi,
        divergence=divergence,
        mc_samples=mc_samples,
        mc_delta=mc_delta,
        choices=choices,
        loss_range=loss_range,
        partial=partial,
        normalize=normalize,
    )
    certificate = certify_observed(bound, observed)
    # The inputs are copied, since the user may change their arrays before asking for the record.
    return replace(
        certificate,
        _inputs=copy.deepcopy(certificate._inputs),
        _hashes=hashes(**observed.pair.arrays) if observed.pair else {},
    )


@dataclass(frozen=True)
class BoundInputs(State):
    """The observations for one bound. `amount` is the divergence, as the number that the bound reads."""

    risk: Floats
    amount: Floats
    monte_carlo: MonteCarlo | None

    def point(self, max_loss: float) -> RiskAndDivergence:
        """Where b is evaluated, after any Monte Carlo step. `risk` must be in the bound's units."""
        x = self.monte_carlo.upper_bound(self.risk, max_loss) if self.monte_carlo else self.risk
        return RiskAndDivergence(self.setting, x, self.amount)


def evaluator_for(
    bound: Bound, observed: Observations, varying: tuple[str, ...]
) -> tuple[BoundEvaluator, Floats]:
    """The bound's evaluator, and the divergence values that it reads: 0 if it reads two distributions."""
    source = observed.pair or preferred_input(bound, observed.divergences)
    evaluator = BoundEvaluator(bound, source, varying)
    if observed.monte_carlo and math.isinf(bound.max_loss):
        raise PacRegistryError(
            f"The Monte Carlo step needs a bounded loss, and {bound.name} is for unbounded ones."
        )
    return evaluator, observed.divergences[source] if isinstance(source, DivergenceInput) else np.zeros(())


def certify_observed(bound: Bound, observed: Observations, cells: int = 1, rows: int = 1) -> Certificate:
    """`certify`, for a bound whose assumptions and validity have been checked.

    In a table that holds jointly, delta is split over the `cells` and mc_delta over the `rows`.
    """
    certificate = _certificate(bound, observed, cells, rows)
    require_at_least_min_loss(bound, certificate.value, observed.loss_range)
    return certificate


def unchecked_values(bound: Bound, risk: Floats, divergence: Floats, n: float, delta: float) -> Reals:
    """The values of `certify` for counting failures: a delta above 1/2 or a negative value is no error."""
    n_and_delta = np.asarray(float(n)), np.asarray(delta)
    observed = Observations(risk, *n_and_delta, np.ones(()), {DivergenceInput.DIVERGENCE: divergence})
    return _certificate(bound, observed, 1, 1).value


class ImpossibleBound(PacRegistryError):
    """A bound is below the smallest possible loss, and so has certainly failed."""


def require_at_least_min_loss(bound: Bound, value: Reals, loss_range: LossRange | None = None) -> None:
    min_loss = loss_range[0] if loss_range else 0
    if np.any(np.asarray(value) < min_loss):
        raise ImpossibleBound(
            f"{bound.spec} gives {np.min(np.asarray(value)):.3g}, and no risk is below {min_loss:g}, so it "
            "has failed on these data. A valid bound does that with probability at most delta. Use another "
            "bound, and check that no prior or mask depends on the data."
        )


def _certificate(bound: Bound, observed: Observations, cells: int, rows: int) -> Certificate:
    labels, monte_carlo = observed.labels, observed.monte_carlo
    scale = LossScale.of(bound, observed.loss_range)
    setting = {"n": inputs.sample_sizes(bound, observed.n, labels), **inputs.parameters(bound)}
    inputs.deltas(bound, observed.delta, labels)
    # The exact check is slow, so it gets only the sizes that fail in floats.
    inputs.require_ranges(bound, observed.n[~parameters_fit(bound, observed.n)])
    is_split = bool(cells > 1 or np.any(observed.choices > 1) or bound.open_of_kind("fixed"))
    evaluator, amount = evaluator_for(bound, observed, varying_symbols(delta=is_split))
    risk = scale.scale_risk(scale.checked("risk", observed.risk, labels))
    estimate_shares = []
    if monte_carlo:
        share = monte_carlo.share(rows, labels)
        estimate_shares, monte_carlo = [share], MonteCarlo(monte_carlo.samples, delta_per_event(share))

    runs = BoundInputs(setting | {"delta": observed.delta}, risk, amount, monte_carlo), observed.choices
    balls_for_all = math.prod(common_shape(runs)) <= _MAX_BALL_EVALUATIONS
    block_size = _BLOCK_WITH_SEARCH if bound.open_of_kind("uniform") else _BLOCK
    result = in_blocks(
        lambda block: _certify_block(evaluator, *block, cells, balls_for_all), runs, block_size
    )

    share = bound_share(bound, labels.on(observed.delta), observed.choices, result.grid_size, cells)
    return Certificate(
        bound,
        bound.settings | tuned_values(bound, result.parameters, labels),
        labels.on(scale.unscale_upper(result.value)),
        labels.on(scale.unscale_upper(result.x) if monte_carlo else np.full(result.x.shape, observed.risk)),
        labels.on(result.d),
        labels.on(observed.n),
        Ledger((share, *estimate_shares), scale.steps),
        loss_range=observed.loss_range,
        _inputs=observed.keywords
        | (stated_divergence(bound, result.d, result.nats) if observed.pair else {}),
    )


@dataclass(frozen=True)
class _CertifiedBlock:
    """`nats` is the KL or Renyi divergence. It is computed only from a posterior and a prior."""

    value: Floats
    x: Floats
    d: Floats
    nats: Floats | None
    grid_size: Floats
    parameters: Setting


@np.errstate(all="ignore")
def _certify_block(
    evaluator: BoundEvaluator, run: BoundInputs, choices: Floats, cells: int, balls_for_all: bool
) -> _CertifiedBlock:
    """The certificates of a flat block of runs, whose delta has not yet been split."""
    bound, uniform = evaluator.bound, evaluator.bound.open_of_kind("uniform")
    point = run.point(bound.max_loss)
    point = replace(point, x=np.broadcast_to(point.x, common_shape((run, choices))))
    fixed, delta, grid_size = minimise_on_grid(
        bound, lambda trials: evaluator.minimum(uniform, trials), point, choices, cells
    )
    point |= fixed | {"delta": delta}
    tuned = evaluator.minimiser(uniform, point)
    point |= tuned
    excess, divergence = evaluator.excess(point), evaluator.model.divergence
    d = wide.narrow(wide.add(excess, divergence.at_one(point.setting)))
    nats = None if isinstance(evaluator.source, DivergenceInput) else divergence.nats(excess, point.setting)
    value = evaluator.upper_bound(point, balls_for_all)
    return _CertifiedBlock(value, point.x, d, nats, grid_size, fixed | tuned)
