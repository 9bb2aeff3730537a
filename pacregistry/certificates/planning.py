"""Plans: `certify` inverted in one of its inputs, to find what it takes to certify a target risk."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacregistry.arguments import inputs
from pacregistry.arithmetic.batches import common_shape, in_blocks
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.certificates.certify import BoundInputs, evaluator_for
from pacregistry.certificates.delta_split import split_delta
from pacregistry.certificates.divergences.distributions import PairLike
from pacregistry.certificates.divergences.input_kinds import natural_input, single_divergence, varying_symbols
from pacregistry.certificates.loss_scaling import LossRange, LossScale
from pacregistry.certificates.observations import observe
from pacregistry.certificates.planning_search import PlanGoal, PlannedInput, PlanSolver
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Numbers, Reals
from pacregistry.pickling import public
from pacregistry.statuses import PlanStatus, PlanStatusValue, StatusArray
from pacregistry.validity.gate import Needs, checked_bound
from pacregistry.validity.tuned_result import TunedResult, tuned_values

# Goals in a block. Each is tried at 150 counts at once, with a search over the parameters at each.
_BLOCK = 256


@public
@dataclass(frozen=True, eq=False, repr=False)
class Solution(TunedResult):
    """A plan: the value of one input of `certify` at which the certificate just reaches the target.

    The plan holds for `bound`, which has every open parameter set to its best value. Keep those values fixed
    before seeing the data, since the plan includes no union bound over them.

    Attributes:
        quantity: The input that was solved for, by its name in `certify`.
        value: The minimum count, or the maximum risk or divergence. Where the target is unreachable, a count
            is inf, and a risk or divergence is -inf.
        status: "reachable" or "unreachable"; for array input, an array of them.
    """

    quantity: str
    value: Reals
    status: PlanStatusValue | StatusArray

    @property
    def n(self) -> Reals:
        """The number of examples, in a result of `sample_size`."""
        if self.quantity != PlannedInput.N:
            raise AttributeError(f"This plan is for {self.quantity}; read its value.")
        return self.value

    def __repr__(self) -> str:
        return (
            f"Solution({self.untuned.name!r}, {self.quantity}={self.value!r}{self._validity_remark}, "
            f"status={self.status!r}, parameters={self.parameters!r})"
        )


def solve_for(
    unknown: PlannedInput,
    bound: Bound,
    loss_range: LossRange | None = None,
    partial: bool = False,
    normalize: bool = False,
    /,
    **numbers: Numbers | PairLike | None,
) -> Solution:
    """The plan for a bound that has been checked. `numbers` are `target` and those that `certify` takes."""
    quantity = natural_input(bound) if unknown is PlannedInput.DIVERGENCE else unknown
    # The unknown is read as the placeholder 1, which every check accepts. The first pandas object decides
    # the order of the result's labels.
    numbers = {"choices": 1, **numbers, quantity: 1}
    single_divergence(numbers.get("kl"), numbers.get("renyi"), numbers.get("divergence"))
    observed = observe(
        **numbers, loss_range=loss_range, prefix_free=False, partial=partial, normalize=normalize
    )
    scale, labels = LossScale.of(bound, observed.loss_range), observed.labels
    varying = varying_symbols(n=unknown is PlannedInput.N, delta=bool(np.any(observed.choices > 1)))
    evaluator, amount = evaluator_for(bound, observed, varying)
    if unknown is PlannedInput.N:
        setting = inputs.parameters(bound)
        inputs.deltas(bound, observed.delta, labels)
    else:
        setting = inputs.setting(bound, observed.n, observed.delta, labels)
    risk = observed.risk if unknown is PlannedInput.RISK else scale.checked("risk", observed.risk, labels)
    setting = {"n": observed.n} | setting | {"delta": split_delta(observed.delta, observed.choices)}
    target = inputs.in_range("target", observed.target, scale.low, math.inf, "[)", labels)
    goal = PlanGoal(BoundInputs(setting, risk, amount, observed.monte_carlo), target)
    common_shape({"the other arguments": np.broadcast_to(0, observed.shape), "target": target})
    answer = in_blocks(PlanSolver(bound, evaluator, scale, unknown).solve, goal, _BLOCK)

    value: Reals = labels.on(answer.value)
    if unknown.is_count and isinstance(value, float) and math.isfinite(value):
        value = int(value)
    statuses = np.array([PlanStatus.UNREACHABLE, PlanStatus.REACHABLE], dtype=object)
    status = statuses[answer.reachable.astype(int)]
    parameters = tuned_values(bound, answer.parameters, labels)
    return Solution(bound, parameters, str(quantity), value, labels.on(status) if np.ndim(status) else status)


def _plan(unknown: PlannedInput, arguments: dict[str, Any]) -> Solution:
    """`solve_for`, from all the arguments of one of the public functions below."""
    numbers = dict(arguments)
    bound = checked_bound(numbers.pop("bound"), numbers.pop("assume"), Needs.BOTH)
    options = numbers.pop("loss_range"), numbers.pop("partial", False), numbers.pop("normalize", False)
    return solve_for(unknown, bound, *options, **numbers)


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
    """The minimum number of examples n at which `certify` gives at most `target`.

    If the bound is not monotone in n, the result is an n that reaches the target while n - 1 does not. A
    target that needs more than the bound's `max_n` examples is unreachable.

    The other arguments are those of `certify`. The numbers broadcast, and pandas objects are paired by label.

    Args:
        bound: A bound, or its name. Its open parameters are optimised, and must then be fixed at the
            result's values before seeing the data.
        risk: The empirical risk that you expect.
        target: The true risk to certify, in the loss's own units.
    """
    return _plan(PlannedInput.N, locals())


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
    """The maximum divergence at which `certify` gives at most `target`.

    The result's `quantity` says which divergence: "kl" or "renyi" in nats, or "divergence" for the bound's
    own d.

    The other arguments are those of `certify`. The numbers broadcast, and pandas objects are paired by label.

    Args:
        bound: A bound, or its name. Its open parameters are optimised, and must then be fixed at the
            result's values before seeing the data.
        risk: The empirical risk that you expect.
        target: The true risk to certify, in the loss's own units.
    """
    return _plan(PlannedInput.DIVERGENCE, locals())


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
    """The maximum empirical risk at which `certify` gives at most `target`.

    The other arguments are those of `certify`. The numbers broadcast, and pandas objects are paired by label.

    Args:
        bound: A bound, or its name. Its open parameters are optimised, and must then be fixed at the
            result's values before seeing the data.
        target: The true risk to certify, in the loss's own units.
    """
    return _plan(PlannedInput.RISK, locals())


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
    """The minimum number of Monte Carlo draws, `mc_samples`, at which `certify` gives at most `target`.

    The other arguments are those of `certify`. The numbers broadcast, and pandas objects are paired by label.

    Args:
        bound: A bound, or its name. Its open parameters are optimised, and must then be fixed at the
            result's values before seeing the data.
        risk: The Monte Carlo estimate of the empirical risk that you expect.
        target: The true risk to certify, in the loss's own units.
    """
    if mc_delta is None:
        raise PacRegistryError("mc_delta is needed to plan the number of Monte Carlo draws.")
    return _plan(PlannedInput.MC_SAMPLES, locals())
