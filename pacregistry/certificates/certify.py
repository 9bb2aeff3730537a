"""`certify`: from an observed risk and divergence to a bound that holds."""

import math
import re
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, Context, Decimal, localcontext

import numpy as np

from pacregistry.arguments import inputs
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting, State, common_shape, in_blocks, take
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.certificates.divergences.distributions import PairLike
from pacregistry.certificates.divergences.given import (
    Evidence,
    Measure,
    RiskAndDivergence,
    best_measure,
    one_of,
    varying_symbols,
)
from pacregistry.certificates.ledger import Ledger, Purpose, Share, bound_share, split_delta
from pacregistry.certificates.loss_scaling import LossRange, Scale, range_text
from pacregistry.certificates.observations import MonteCarlo, Observations, observe
from pacregistry.certificates.parameter_grid import grids_by_rows, has_room
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Mask, Numbers, Reals
from pacregistry.pickling import public
from pacregistry.statuses import Validity
from pacregistry.validity.gate import Needs, admitted
from pacregistry.validity.tuned_result import TunedResult, tuned_values

# Up to this many values are each confirmed in balls. Beyond it, only those that floats cannot settle are.
_MOST_CONFIRMED = 256
# Points at a time, so that the arrays fit the cache. A search holds some tens of trials for each point.
_BLOCK, _BLOCK_WITH_SEARCH = 8192, 1024
# The precision and the type, with which a format specification ends.
_FORMAT = re.compile(r"(\.\d+)?[,_]?([eEfFgGn%]?)$")


def shown_upward(value: float) -> str:
    """A limit to six digits, for a sentence."""
    return str(Context(6, ROUND_CEILING).create_decimal(repr(value)))


def _rounded_up_for(value: Reals, spec: str) -> Reals:
    """The least number that is not below the value, among those that this format prints in full."""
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
    """An upper limit on the posterior's true risk.

    Each number is a float, or has the shape of the inputs, with their labels if they were pandas objects.

    Attributes:
        value: The limit, rounded up, in the loss's own units.
        risk: The empirical risk that went into b, after any Monte Carlo step, in the same units.
        divergence: d.
        n: The number of examples.
        ledger: Where the failure probability went.
        loss_range: The range of the loss, if one was given.
        clipped: For a torch module, the share of its observed losses that were clipped at the largest loss.
    """

    value: Reals
    risk: Reals
    divergence: Reals
    n: Reals
    ledger: Ledger
    loss_range: LossRange | None = field(default=None, kw_only=True)
    clipped: float = field(default=0.0, kw_only=True)

    @property
    def confidence(self) -> Reals:
        """The probability with which the limit holds."""
        return self.ledger.confidence

    @property
    def vacuous(self) -> bool | Mask:
        """Whether the limit is no lower than the largest loss."""
        return self.value >= (self.loss_range[1] if self.loss_range else self.untuned.max_loss)

    @property
    def meaning(self) -> str:
        """What the certificate says, in one line."""
        draws = " and Monte Carlo draws" if Purpose.MONTE_CARLO in self.ledger else ""
        return self._statement("the posterior's true risk", draws)

    def _statement(self, subject: str, other_randomness: str) -> str:
        loss = f" for a loss in {range_text(self.loss_range)}" if self.loss_range else ""
        if self.validity == Validity.REFUTED:
            return f"This is no certificate: {self.untuned.spec} is refuted as a bound. `prove` says where."
        unproved = self.validity == Validity.UNKNOWN
        caveat = (
            f" It is unproved: it rests on {self.untuned.spec} being a valid bound, which is not proved."
            if unproved
            else ""
        )
        if self.clipped:
            caveat += f" {self._clipped_text} of the observed losses were clipped."
        if np.ndim(self.value):
            return (
                f"Each value is a certificate of its own{loss}, at its own confidence; they do not hold "
                f"jointly.{caveat}"
            )
        return (
            f"Over fresh samples of {self.n:.17g} examples{other_randomness}, a limit computed this way is "
            f"below {subject}{loss} with probability at most {self.ledger.total:.12g}; here the limit is "
            f"{shown_upward(float(self))}{', which is vacuous' if self.vacuous else ''}.{caveat}"
        )

    @property
    def _clipped_text(self) -> str:
        return f"{100 * self.clipped:.3g}%"

    def __float__(self) -> float:
        return float(self.value)

    def __format__(self, spec: str) -> str:
        """The value, rounded up to the digits that `spec` asks for."""
        return format(_rounded_up_for(self.value, spec), spec) if spec else repr(self)

    def __repr__(self) -> str:
        remark = self._doubt + (f", clipped={self._clipped_text}" if self.clipped else "")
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
    """An upper limit on the true risk of a posterior, from its empirical risk and its divergence.

    Give one of `kl`, `renyi` and `divergence`. The numbers broadcast, and pandas objects are paired by label.

    Args:
        bound: A bound, or its name. An open uniform parameter is tuned for free. An open fixed one is picked
            from a grid, and paid for.
        risk: The posterior's empirical risk.
        n: The number of examples.
        delta: The bound's failure probability.
        kl: KL(posterior || prior) in nats.
        renyi: The Renyi divergence in nats, of the order in the bound's D.
        divergence: d itself, or a tuple (posterior, prior) from which it is computed.
        mc_samples: The number of posterior draws, if `risk` is a mean over those.
        mc_delta: The failure probability of that estimate, which adds to `delta`.
        choices: The number of options, such as priors, that were declared before the data and picked from
            afterwards.
        loss_range: The least and the largest loss, if they are not the bound's own. Risks go in and come out
            in the loss's own units.
        partial: The prior's masses add up to less than 1, and the rest is on predictors that are not listed.
        normalize: They add up to less than 1 because they are relative weights, and are to be scaled up.
        assume: Skip the checks of A1, A2 and validity, and so accept a formula that is refuted.
    """
    bound = admitted(bound, assume, Needs.VALIDITY if mc_samples is None else Needs.BOTH)
    one_of(kl, renyi, divergence)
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
    return certify_observed(bound, observed)


@dataclass(frozen=True)
class BoundInputs(State):
    """Observations as one bound sees them: in its units, and with one number for the divergence."""

    risk: Floats
    amount: Floats
    monte_carlo: MonteCarlo | None

    def point(self, max_loss: float) -> RiskAndDivergence:
        """Where b is evaluated, after any Monte Carlo step."""
        x = self.monte_carlo.upper(self.risk, max_loss) if self.monte_carlo else self.risk
        return RiskAndDivergence(self.setting, x, self.amount)


def read_evidence(bound: Bound, observed: Observations, varying: tuple[str, ...]) -> tuple[Evidence, Floats]:
    """How the bound reads d from the observations, and the numbers that it reads. A pair has none."""
    if observed.pair:
        return Evidence(bound, observed.pair), np.zeros(())
    measure = best_measure(bound, observed.divergences)
    return Evidence(bound, measure, varying), observed.divergences[measure]


@dataclass(frozen=True)
class _GridChoice:
    value: Floats
    x: Floats
    d: Floats
    grid_size: Floats
    parameters: Setting


def certify_observed(bound: Bound, observed: Observations, cells: int = 1, rows: int = 1) -> Certificate:
    """`certify`, for a bound that has passed the gate.

    In a table whose cells hold together, delta is split over its `cells` and mc_delta over its `rows`.
    """
    found = _certificate(bound, observed, cells, rows)
    require_possible(bound, found.value, observed.loss_range)
    return found


def values_of(bound: Bound, risk: Floats, divergence: Floats, n: float, delta: float) -> Reals:
    """What `certify` computes, at any delta and whether or not it can be a bound. It is for failure rates."""
    n_and_delta = np.asarray(float(n)), np.asarray(delta)
    observed = Observations(risk, *n_and_delta, np.ones(()), {Measure.DIVERGENCE: divergence})
    return _certificate(bound, observed, 1, 1).value


class ImpossibleBound(PacRegistryError):
    """A bound came out below the least loss, and so has certainly failed."""


def require_possible(bound: Bound, value: Reals, loss_range: LossRange | None = None) -> None:
    least = loss_range[0] if loss_range else 0
    if np.any(np.asarray(value) < least):
        raise ImpossibleBound(
            f"{bound.spec} gives {np.min(np.asarray(value)):.3g}, and no risk is below {least:g}, so it has "
            "failed on these data. A valid bound does that with probability at most delta. Use another "
            "bound, and check that no prior or mask depends on the data."
        )


def _certificate(bound: Bound, observed: Observations, cells: int, rows: int) -> Certificate:
    labels, monte_carlo, scale = observed.labels, observed.monte_carlo, Scale.of(bound, observed.loss_range)
    setting = {"n": inputs.sizes(bound, observed.n, labels), **inputs.parameters(bound)}
    # The exact check is slow, so it gets only the sizes that fail in floats.
    inputs.require_room(bound, observed.n[~has_room(bound, observed.n)])
    parts = observed.choices * cells
    splitting = bool(np.any(parts > 1) or bound.open_of_kind("fixed"))
    evidence, amount = read_evidence(bound, observed, varying_symbols(delta=splitting))
    observed.require_bounded_loss(bound)
    run = BoundInputs(
        setting | {"delta": split_delta(observed.delta, parts)},
        scale.inward(scale.checked("risk", observed.risk, labels)),
        amount,
        monte_carlo and MonteCarlo(monte_carlo.samples, split_delta(monte_carlo.delta, rows)),
    )
    few = math.prod(common_shape(run)) <= _MOST_CONFIRMED
    block = _BLOCK_WITH_SEARCH if bound.open_of_kind("uniform") else _BLOCK
    found = in_blocks(lambda part: _solve(bound, evidence, part, few), run, block)

    shares = [bound_share(bound, labels.on(observed.delta), observed.choices, found.grid_size, cells)]
    if monte_carlo:
        over_rows = ((rows, "rows"),) if rows > 1 else ()
        shares.append(Share(Purpose.MONTE_CARLO, labels.on(monte_carlo.delta), over_rows))
    return Certificate(
        bound,
        bound.settings | tuned_values(bound, found.parameters, labels),
        labels.on(scale.outward(found.value)),
        labels.on(scale.outward(found.x) if monte_carlo else np.full(found.x.shape, observed.risk)),
        labels.on(found.d),
        labels.on(observed.n),
        Ledger(tuple(shares), scale.steps),
        loss_range=observed.loss_range,
    )


@np.errstate(all="ignore")
def _solve(bound: Bound, evidence: Evidence, run: BoundInputs, balls_for_all: bool) -> _GridChoice:
    """The certificates of one flat block."""
    shape, model = common_shape(run), evidence.model
    point = run.point(bound.max_loss)
    point = RiskAndDivergence(point.setting, np.broadcast_to(point.x, shape), point.amount)
    picked, grid_size = _pick_from_grid(bound, evidence, point)
    point |= picked | {"delta": split_delta(wide.narrow(point.setting["delta"]), grid_size)}
    tuned = evidence.best(bound.open_of_kind("uniform"), point)
    point |= tuned
    d = wide.narrow(wide.add(evidence.excess(point), model.divergence.at_one(point.setting)))
    return _GridChoice(evidence.certified(point, balls_for_all), point.x, d, grid_size, picked | tuned)


def _pick_from_grid(bound: Bound, evidence: Evidence, point: RiskAndDivergence) -> tuple[Setting, Floats]:
    """The best grid value of each open fixed parameter, and the size of the grid."""
    fixed, shape = bound.open_of_kind("fixed"), point.x.shape
    if not fixed:
        return {}, np.ones(())
    picked: dict[str, Floats] = {parameter.name: np.empty(shape) for parameter in fixed}
    sizes = np.empty(shape)
    n, delta = (np.broadcast_to(wide.narrow(point.setting[name]), shape) for name in ("n", "delta"))
    for grid, rows in grids_by_rows(bound, n, delta):
        sizes[rows] = len(grid)
        trials = take(point, rows) | grid.at(n[rows], np.arange(len(grid))[:, None])
        trials |= {"delta": split_delta(delta[rows[0]], len(grid))}
        values = evidence.least(bound.open_of_kind("uniform"), trials)
        best = np.argmin(np.broadcast_to(values, (len(grid), rows.size)), axis=0)
        for name, column in grid.at(n[rows], best).items():
            picked[name][rows] = column
    return dict(picked), sizes
