"""B_min: the minimum of a bound over posteriors, for a prior on two risks."""

import math
from dataclasses import dataclass

import numpy as np

from pacregistry import margins
from pacregistry.arguments import inputs
from pacregistry.arguments.call import Arguments
from pacregistry.arithmetic.batches import Setting, common_shape, in_blocks
from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.divergence import FAR
from pacregistry.hints import Floats, Numbers, Reals
from pacregistry.optimize.unresolved import exhaustive
from pacregistry.pickling import public
from pacregistry.prior_mass.b_min_search import TwoPointPrior, TwoPointSearch
from pacregistry.validity.gate import admitted
from pacregistry.validity.tuned_result import TunedResult, tuned_values


@public
@dataclass(frozen=True, eq=False)
class LeastBound(TunedResult):
    """B_min, with the tuned `parameters` and the `bound` that has them set.

    Attributes:
        value: B_min, rounded down.
    """

    value: Reals


def _log_mass(given: Arguments) -> Floats:
    if ("q" in given) == ("log_mass" in given):
        raise PacRegistryError("Give exactly one of q and log_mass, which is log(1 - q).")
    if "q" in given:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log1p(-given.checked("q", 0, 1)))
    log_mass = given.checked("log_mass", -math.inf, 0)
    too_far = np.isfinite(log_mass) & (log_mass < -FAR)
    inputs.reject("log_mass", log_mass, too_far, f"must be -inf or at least {-FAR:g}", given.labels)
    return log_mass


@dataclass(frozen=True)
class _BMinArguments:
    """The arguments of `least_bound`."""

    r: Floats
    log_mass: Floats
    setting: Setting


def least_bound(
    bound: BoundLike,
    r: Numbers,
    q: Numbers | None = None,
    *,
    log_mass: Numbers | None = None,
    n: Numbers,
    delta: Numbers,
    assume: bool = False,
) -> LeastBound:
    """`b_min`, with the setting of the open parameters that attains it. It takes the same arguments."""
    bound = admitted(bound, assume)
    given = Arguments(r=r, q=q, log_mass=log_mass, n=n, delta=delta)
    logs = _log_mass(given)
    question = _BMinArguments(given.risk("r", bound), logs, given.setting(bound))
    common_shape({"r": question.r, "q" if "q" in given else "log_mass": logs} | question.setting)

    @np.errstate(all="ignore")
    def solve(block: _BMinArguments) -> tuple[Floats, Setting]:
        value, weights = solver.least_bound(TwoPointPrior.of(block.setting, 0.0, block.r, block.log_mass))
        return value * (1 - np.copysign(margins.SEARCH, value)), solver.parameters(weights)

    with exhaustive():
        solver = TwoPointSearch(bound)
        value, tuned = in_blocks(solve, question, solver.block)
    return LeastBound(bound, tuned_values(bound, tuned, given.labels), given.result(value))


def b_min(
    bound: BoundLike,
    r: Numbers,
    q: Numbers | None = None,
    *,
    log_mass: Numbers | None = None,
    n: Numbers,
    delta: Numbers,
    assume: bool = False,
) -> Reals:
    """B_min(r, q): the least bound of any posterior, when the prior has mass q on risk r and the rest on 0.

    No prior with mass q on risks of r or more does better. Numbers broadcast, and pandas objects are paired
    by label.

    Args:
        bound: A bound or its name. Open parameters are tuned, as if chosen before the data.
        r: The empirical risk of the poor predictors.
        q: Their prior mass.
        log_mass: log(1 - q), in place of q, for a mass on risk 0 that is too small for a float.
        n: The sample size.
        delta: The probability with which the bound may fail.
        assume: Skip the checks of the bound.

    Returns:
        B_min, rounded down.
    """
    return least_bound(bound, r, q, log_mass=log_mass, n=n, delta=delta, assume=assume).value
