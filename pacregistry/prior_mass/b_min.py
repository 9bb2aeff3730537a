"""`b_min` and `least_bound`: the minimum of a bound over posteriors, for a prior on the risks 0 and r.

Under A1 and A2, moving prior mass to higher risks never lowers that minimum (PW Theorem 2). So B_min(r, q) is
a lower bound on what any posterior achieves, for every prior that has mass q on risks of at least r.

This module checks the arguments and rounds the result down. The minimisation is in `b_min_search`.
"""

import math
from dataclasses import dataclass

import numpy as np

from pacregistry import margins
from pacregistry.arguments import inputs
from pacregistry.arguments.call import Arguments
from pacregistry.arithmetic.batches import Setting, common_shape, in_blocks
from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.divergence import MAX_LOG_RATIO
from pacregistry.hints import Floats, Numbers, Reals
from pacregistry.optimize.global_minimum import requiring_global_minimum
from pacregistry.pickling import public
from pacregistry.prior_mass.b_min_search import TwoPointPrior, TwoPointSearch
from pacregistry.validity.gate import checked_bound
from pacregistry.validity.tuned_result import TunedResult, tuned_values


@public
@dataclass(frozen=True, eq=False)
class LeastBound(TunedResult):
    """The value of `b_min`, with the `parameters` that attain it and the `bound` that has them set.

    Attributes:
        value: B_min, rounded down.
    """

    value: Reals


def read_prior_mass(given: Arguments) -> tuple[str, Floats]:
    """Which of the arguments q and log_mass was given, and its checked value."""
    if ("q" in given) == ("log_mass" in given):
        raise PacRegistryError("Give exactly one of q and log_mass, which is log(1 - q).")
    name, low, high = ("q", 0, 1) if "q" in given else ("log_mass", -math.inf, 0)
    return name, given.in_range(name, low, high)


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
    """`b_min`, together with the values of the open parameters that attain it. The arguments are the same."""
    bound = checked_bound(bound, assume)
    given = Arguments(r=r, q=q, log_mass=log_mass, n=n, delta=delta)
    name, mass = read_prior_mass(given)
    too_small = np.isfinite(mass) & (mass < -MAX_LOG_RATIO)
    inputs.reject(name, mass, too_small, f"must be -inf or at least {-MAX_LOG_RATIO:g}", given.labels)
    risk, setting = given.risk("r", bound), given.setting(bound)
    common_shape({"r": risk, name: mass} | setting)
    with np.errstate(divide="ignore"):
        log_p = np.asarray(np.log1p(-mass)) if name == "q" else mass

    @np.errstate(all="ignore")
    def solve(block: tuple[Floats, Floats, Setting]) -> tuple[Floats, Setting]:
        risk, log_p, setting = block
        value, posterior = search.minimise(TwoPointPrior.of(setting, 0.0, risk, log_p))
        return value * (1 - np.copysign(margins.SEARCH, value)), search.checked_parameters(posterior)

    with requiring_global_minimum():
        search = TwoPointSearch(bound)
        value, tuned = in_blocks(solve, (risk, log_p, setting), search.block_size)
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
    """B_min(r, q): the bound's minimum over posteriors, for a prior with mass q on risk r and the rest on 0.

    Under any prior with mass q on risks of r or more, every posterior's bound is at least B_min. Numbers
    broadcast, and pandas objects are paired by label.

    Args:
        bound: A bound or its name. It is minimised over its open parameters, as if their best values had been
            chosen before the data.
        r: The empirical risk of the poor predictors.
        q: Their prior mass.
        log_mass: log(1 - q), in place of q, for a mass on risk 0 that is too small for a float.
        n: The sample size.
        delta: The probability with which the bound may fail.
        assume: Skip `check` (assumptions A1 and A2) and `prove` (validity).

    Returns:
        B_min, rounded down.
    """
    return least_bound(bound, r, q, log_mass=log_mass, n=n, delta=delta, assume=assume).value
