"""What it takes to reach a target: a certificate, solved for one of its inputs."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from pacregistry.arguments import inputs
from pacregistry.arguments.call import Arguments
from pacregistry.arithmetic.batches import common_shape, in_blocks
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.certificates.certify import BoundInputs, read_evidence
from pacregistry.certificates.divergences.distributions import Pair, PairLike
from pacregistry.certificates.divergences.given import natural_argument, one_of, varying_symbols
from pacregistry.certificates.ledger import split_delta
from pacregistry.certificates.loss_scaling import LossRange, Scale
from pacregistry.certificates.observations import read_observations, read_pair
from pacregistry.certificates.planning_search import Inversion, PlanGoal, PlannedInput
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Numbers, Reals
from pacregistry.pickling import public
from pacregistry.statuses import PlanStatus, PlanStatusValue, StatusArray
from pacregistry.validity.gate import Needs, admitted
from pacregistry.validity.tuned_result import TunedResult, tuned_values

# Goals at a time. Each is tried at 150 counts at once, with a search over the parameters at each.
_BLOCK = 256

_Given: TypeAlias = Numbers | PairLike | None


@public
@dataclass(frozen=True, eq=False, repr=False)
class Solution(TunedResult):
    """The value of one input at which the target is just reached.

    The plan holds for `bound`, whose parameters must be set before the data.

    Attributes:
        quantity: The input, by its name in `certify`.
        value: The least count, or the largest risk or divergence. Where the target is unreachable, a count
            is inf and the others are -inf.
        status: "reachable" or "unreachable"; for array input, an array of them.
    """

    quantity: str
    value: Reals
    status: PlanStatusValue | StatusArray

    @property
    def n(self) -> Reals:
        """The value, in a plan for the number of examples."""
        if self.quantity != PlannedInput.N:
            raise AttributeError(f"This plan is for {self.quantity}; read its value.")
        return self.value

    def __repr__(self) -> str:
        return (
            f"Solution({self.untuned.name!r}, {self.quantity}={self.value!r}{self._doubt}, "
            f"status={self.status!r}, parameters={self.parameters!r})"
        )


def solve_for(
    unknown: PlannedInput,
    bound: Bound,
    loss_range: LossRange | None = None,
    prior_total: tuple[bool, bool] = (False, False),
    /,
    **arguments: _Given,
) -> Solution:
    """The plan for a bound that has passed the gate.

    `prior_total` is (partial, normalize). `arguments` are `target` and the numbers that `certify` takes.
    """
    quantity = natural_argument(bound) if unknown is PlannedInput.DIVERGENCE else unknown
    # The unknown crosses the boundary as a placeholder that every check accepts.
    given, pair = _read({"choices": 1, **arguments, quantity: 1}, *prior_total)
    observed = read_observations(given, pair, loss_range)
    scale = Scale.of(bound, observed.loss_range)
    varying = varying_symbols(n=unknown is PlannedInput.N, delta=bool(np.any(observed.choices > 1)))
    evidence, amount = read_evidence(bound, observed, varying)
    observed.require_bounded_loss(bound)
    setting = inputs.parameters(bound) if unknown is PlannedInput.N else given.setting(bound)
    risk = (
        observed.risk if unknown is PlannedInput.RISK else scale.checked("risk", observed.risk, given.labels)
    )
    share = split_delta(observed.delta, observed.choices)
    goal = PlanGoal(
        BoundInputs({"n": observed.n} | setting | {"delta": share}, risk, amount, observed.monte_carlo),
        given.checked("target", scale.low, math.inf, "[)"),
    )
    common_shape({"the other arguments": np.broadcast_to(0, observed.shape), "target": goal.target})
    answer = in_blocks(Inversion(bound, evidence, scale, unknown).solve, goal, _BLOCK)

    value: Reals = given.result(answer.value)
    if unknown.is_count and isinstance(value, float) and math.isfinite(value):
        value = int(value)
    words = np.array([PlanStatus.UNREACHABLE, PlanStatus.REACHABLE], dtype=object)
    status = words[answer.reachable.astype(int)]
    parameters = tuned_values(bound, answer.parameters, given.labels)
    return Solution(
        bound, parameters, str(quantity), value, given.result(status) if np.ndim(status) else status
    )


def _read(arguments: dict[str, _Given], partial: bool, normalize: bool) -> tuple[Arguments, Pair | None]:
    one_of(arguments.get("kl"), arguments.get("renyi"), arguments.get("divergence"))
    pair = read_pair(arguments.get("divergence"), partial, normalize)
    return Arguments(**(arguments | {"divergence": None} if pair else arguments)), pair


def sample_size(
    bound: BoundLike,
    risk: Numbers,
    target: Numbers,
    *,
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
) -> Solution:
    """The least n at which this risk and divergence certify `target`.

    The numbers broadcast, and pandas objects are paired by label. If the bound jumps up as n grows, the
    result is an n that reaches the target while n - 1 does not.

    Args:
        bound: A bound, or its name. Every open parameter is tuned, and must then be set before the data.
        risk: The empirical risk that is expected.
        target: The risk to certify, in the loss's own units.
        delta: The bound's failure probability.
        kl: KL(posterior || prior) in nats. Give one of `kl`, `renyi` and `divergence`.
        renyi: The Renyi divergence in nats, of the order in the bound's D.
        divergence: d itself, or a tuple (posterior, prior).
        mc_samples: The number of posterior draws, if the risk is a mean over those.
        mc_delta: The failure probability of the Monte Carlo estimate, which adds to `delta`.
        choices: The number of options, such as priors, that will be picked from.
        loss_range: The least and the largest loss, if they are not the bound's own.
        partial: The prior's masses add up to less than 1, and the rest is on predictors that are not listed.
        normalize: They add up to less than 1 because they are relative weights, and are to be scaled up.
        assume: Skip the checks of A1, A2 and validity.
    """
    return solve_for(
        PlannedInput.N,
        admitted(bound, assume, Needs.BOTH),
        loss_range,
        (partial, normalize),
        risk=risk,
        target=target,
        delta=delta,
        kl=kl,
        renyi=renyi,
        divergence=divergence,
        mc_samples=mc_samples,
        mc_delta=mc_delta,
        choices=choices,
    )


def max_divergence(
    bound: BoundLike,
    risk: Numbers,
    target: Numbers,
    *,
    n: Numbers,
    delta: Numbers,
    mc_samples: Numbers | None = None,
    mc_delta: Numbers | None = None,
    choices: Numbers = 1,
    loss_range: LossRange | None = None,
    assume: bool = False,
) -> Solution:
    """The largest divergence that certifies `target`: KL, Renyi or d, as the result's `quantity` says.

    The numbers broadcast, and pandas objects are paired by label.

    Args:
        bound: A bound, or its name. Every open parameter is tuned, and must then be set before the data.
        risk: The empirical risk that is expected.
        target: The risk to certify, in the loss's own units.
        n: The number of examples.
        delta: The bound's failure probability.
        mc_samples: The number of posterior draws, if the risk is a mean over those.
        mc_delta: The failure probability of the Monte Carlo estimate, which adds to `delta`.
        choices: The number of options, such as priors, that will be picked from.
        loss_range: The least and the largest loss, if they are not the bound's own.
        assume: Skip the checks of A1, A2 and validity.
    """
    return solve_for(
        PlannedInput.DIVERGENCE,
        admitted(bound, assume, Needs.BOTH),
        loss_range,
        risk=risk,
        target=target,
        n=n,
        delta=delta,
        mc_samples=mc_samples,
        mc_delta=mc_delta,
        choices=choices,
    )


def max_risk(
    bound: BoundLike,
    target: Numbers,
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
) -> Solution:
    """The largest empirical risk that certifies `target`.

    The numbers broadcast, and pandas objects are paired by label.

    Args:
        bound: A bound, or its name. Every open parameter is tuned, and must then be set before the data.
        target: The risk to certify, in the loss's own units.
        n: The number of examples.
        delta: The bound's failure probability.
        kl: KL(posterior || prior) in nats. Give one of `kl`, `renyi` and `divergence`.
        renyi: The Renyi divergence in nats, of the order in the bound's D.
        divergence: d itself, or a tuple (posterior, prior).
        mc_samples: The number of posterior draws, if the risk is a mean over those.
        mc_delta: The failure probability of the Monte Carlo estimate, which adds to `delta`.
        choices: The number of options, such as priors, that will be picked from.
        loss_range: The least and the largest loss, if they are not the bound's own.
        partial: The prior's masses add up to less than 1, and the rest is on predictors that are not listed.
        normalize: They add up to less than 1 because they are relative weights, and are to be scaled up.
        assume: Skip the checks of A1, A2 and validity.
    """
    return solve_for(
        PlannedInput.RISK,
        admitted(bound, assume, Needs.BOTH),
        loss_range,
        (partial, normalize),
        target=target,
        n=n,
        delta=delta,
        kl=kl,
        renyi=renyi,
        divergence=divergence,
        mc_samples=mc_samples,
        mc_delta=mc_delta,
        choices=choices,
    )


def mc_sample_size(
    bound: BoundLike,
    risk: Numbers,
    target: Numbers,
    *,
    n: Numbers,
    delta: Numbers,
    mc_delta: Numbers,
    kl: Numbers | None = None,
    renyi: Numbers | None = None,
    divergence: Numbers | PairLike | None = None,
    choices: Numbers = 1,
    loss_range: LossRange | None = None,
    partial: bool = False,
    normalize: bool = False,
    assume: bool = False,
) -> Solution:
    """The least number of Monte Carlo draws at which an estimated `risk` certifies `target`.

    The numbers broadcast, and pandas objects are paired by label.

    Args:
        bound: A bound, or its name. Every open parameter is tuned, and must then be set before the data.
        risk: The empirical risk that is expected.
        target: The risk to certify, in the loss's own units.
        n: The number of examples.
        delta: The bound's failure probability.
        mc_delta: The failure probability of the Monte Carlo estimate, which adds to `delta`.
        kl: KL(posterior || prior) in nats. Give one of `kl`, `renyi` and `divergence`.
        renyi: The Renyi divergence in nats, of the order in the bound's D.
        divergence: d itself, or a tuple (posterior, prior).
        choices: The number of options, such as priors, that will be picked from.
        loss_range: The least and the largest loss, if they are not the bound's own.
        partial: The prior's masses add up to less than 1, and the rest is on predictors that are not listed.
        normalize: They add up to less than 1 because they are relative weights, and are to be scaled up.
        assume: Skip the checks of A1, A2 and validity.
    """
    if mc_delta is None:
        raise PacRegistryError("mc_delta is needed to plan the number of Monte Carlo draws.")
    return solve_for(
        PlannedInput.MC_SAMPLES,
        admitted(bound, assume, Needs.BOTH),
        loss_range,
        (partial, normalize),
        risk=risk,
        target=target,
        n=n,
        delta=delta,
        mc_delta=mc_delta,
        kl=kl,
        renyi=renyi,
        divergence=divergence,
        choices=choices,
    )
