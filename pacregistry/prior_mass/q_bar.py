"""`q_bar`, `sufficient_mass` and `requirement`: the prior mass that a target value of the bound calls for.

Under A1 and A2, moving prior mass to higher risks never lowers the best bound (Picard-Weibel et al. 2025,
Theorem 2). So each mass comes from an extreme prior on two risks:

- Of the priors with mass p on risks below r, none does better than p on 0 and the rest on r. The smallest p
  with which that prior reaches the target is Q-bar, the necessary mass (their Corollary 2).
- Of the priors with mass p on risks up to r, none does worse than p on r and the rest on the largest loss.
  The smallest p with which that prior reaches the target is the sufficient mass.

This module checks the arguments and rounds to the safe side. `q_bar_search` finds the smallest p.
"""

import math
import sys
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from pacregistry import margins
from pacregistry.arguments.call import Arguments
from pacregistry.arguments.labels import Labels, axes_of
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting, common_shape, in_blocks
from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.errors import warn
from pacregistry.hints import Floats, Numbers, Reals
from pacregistry.optimize.global_minimum import requiring_global_minimum
from pacregistry.pickling import public
from pacregistry.prior_mass.b_min_search import TwoPointSearch
from pacregistry.prior_mass.q_bar_search import MinimumMass, minimum_mass
from pacregistry.statuses import MassStatus, MassStatusValue, StatusArray
from pacregistry.validity.gate import checked_bound
from pacregistry.validity.tuned_result import TunedResult, tuned_values


@public
@dataclass(frozen=True, eq=False)
class Requirement(TunedResult):
    """The prior mass that is necessary, or sufficient, to reach a target. Array input gives arrays.

    Attributes:
        log_mass: The natural log of the mass: rounded down for a necessary mass, and up for a sufficient one.
        status: "required"; "none" if even mass 0 reaches the target, and `log_mass` is then -inf; or
            "unreachable" if even mass 1 misses it, and `log_mass` is then 0.
        floor: b(0, D(1)), or b(r, D(1)) if `sufficient`. A lower target is unreachable.
        sufficient: Whether the mass suffices for every prior, rather than being necessary for every prior.
    """

    log_mass: Reals
    status: MassStatusValue | StatusArray
    floor: Reals
    sufficient: bool

    @property
    def mass(self) -> Reals:
        """exp(log_mass). On underflow it warns, and gives 0, or the smallest normal float if `sufficient`."""
        log_mass = np.asarray(self.log_mass)
        with np.errstate(under="ignore"):
            mass = np.exp(log_mass)
        underflows = (mass < sys.float_info.min) & np.isfinite(log_mass)
        if np.any(underflows):
            name = "log_sufficient_mass" if self.sufficient else "log_q_bar"
            exponent = np.min(np.where(underflows, log_mass, 0)) / math.log(10)
            warn(f"A mass of 10^{exponent:.3f} is too small for a float. Use {name}.")
        return Labels(axes_of(self.log_mass)).on(
            np.where(underflows, sys.float_info.min if self.sufficient else 0.0, mass)
        )


def mass_status(log_mass: float) -> MassStatus:
    """The status that goes with a value of `log_q_bar` or `log_sufficient_mass`."""
    return {0: MassStatus.UNREACHABLE, -np.inf: MassStatus.NONE}.get(log_mass, MassStatus.REQUIRED)


def requirement(
    bound: BoundLike,
    r: Numbers,
    target: Numbers,
    *,
    n: Numbers,
    delta: Numbers,
    sufficient: bool = False,
    assume: bool = False,
) -> Requirement:
    """Q-bar, the prior mass needed on risks below r to reach `target`, with its status and tuned parameters.

    Numbers broadcast, and pandas objects are paired by label.

    Args:
        bound: A bound or its name. It is minimised over its open parameters, as if their best values had been
            chosen before the data.
        r: The empirical risk that separates good predictors from poor ones.
        target: The value that the bound must not exceed.
        n: The sample size.
        delta: The probability with which the bound may fail.
        sufficient: Compute the sufficient mass instead. Every prior with that much mass on risks up to and
            including r has a posterior that reaches the target.
        assume: Skip `check` (assumptions A1 and A2) and `prove` (validity).

    Returns:
        The mass, its status, and the values of the open parameters that attain it.
    """
    bound = checked_bound(bound, assume)
    given = Arguments(r=r, target=target, n=n, delta=delta)
    risk, goal = given.risk("r", bound), given.in_range("target", 0, math.inf, "[)")
    setting = given.setting(bound)
    common_shape(({"r": risk, "target": goal}, setting))
    # A necessary mass errs safely if too small, so its target is raised. A sufficient one is the opposite.
    target_direction = -1 if sufficient else 1

    def solve(block: tuple[Floats, Floats, Setting]) -> MinimumMass:
        risk, goal, setting = block
        low, high = (risk, np.asarray(bound.max_loss)) if sufficient else (np.zeros(()), risk)
        target_margin = margins.TARGET + margins.delta_power_margin(wide.narrow(setting["delta"]))
        # A target equal to the maximum of b is met exactly, so it is not shifted.
        shifted = goal * (1 + target_direction * target_margin * (goal != search.compiled.cap))
        found = minimum_mass(search, low, high, shifted, setting)
        margin = margins.SEARCH * np.clip(-found.log_mass, 1, sys.float_info.max)
        rounded = np.minimum(found.log_mass - target_direction * margin, 0)
        return replace(found, log_mass=np.where(found.unreachable, 0.0, rounded))

    with requiring_global_minimum(not sufficient):
        search = TwoPointSearch(bound)
        found = in_blocks(solve, (risk, goal, setting), search.block_size)
    status = np.empty(found.log_mass.shape, object)
    status[...] = MassStatus.REQUIRED
    status[found.log_mass == -np.inf] = MassStatus.NONE
    status[found.unreachable] = MassStatus.UNREACHABLE
    return Requirement(
        bound,
        tuned_values(bound, found.parameters, given.labels),
        given.result(found.log_mass),
        cast(MassStatus, given.result(status)),
        given.result(found.floor),
        sufficient,
    )


def log_q_bar(
    bound: BoundLike, r: Numbers, target: Numbers, *, n: Numbers, delta: Numbers, assume: bool = False
) -> Reals:
    """The natural log of `q_bar`, rounded down.

    It is 0 if even mass 1 misses the target, and -inf if even mass 0 reaches it. The arguments are those of
    `requirement`, and broadcast.
    """
    return requirement(bound, r, target, n=n, delta=delta, assume=assume).log_mass


def q_bar(
    bound: BoundLike, r: Numbers, target: Numbers, *, n: Numbers, delta: Numbers, assume: bool = False
) -> Reals:
    """Q-bar: the mass that any prior must put on risks below r to reach `target`, rounded down.

    The result is also 1 where even mass 1 misses the target. `requirement` then has the status "unreachable".
    The arguments are those of `requirement`, and broadcast. It warns if the mass is too small for a float.
    """
    return requirement(bound, r, target, n=n, delta=delta, assume=assume).mass


def log_sufficient_mass(
    bound: BoundLike, r: Numbers, target: Numbers, *, n: Numbers, delta: Numbers, assume: bool = False
) -> Reals:
    """The natural log of `sufficient_mass`, rounded up.

    It is 0 if even mass 1 misses the target, and -inf if even mass 0 reaches it. The arguments are those of
    `requirement`, and broadcast.
    """
    return requirement(bound, r, target, n=n, delta=delta, sufficient=True, assume=assume).log_mass


def sufficient_mass(
    bound: BoundLike, r: Numbers, target: Numbers, *, n: Numbers, delta: Numbers, assume: bool = False
) -> Reals:
    """The mass on risks up to and including r with which every prior reaches `target`, rounded up.

    The result is also 1 where even mass 1 misses the target. `requirement` then has the status "unreachable".
    The arguments are those of `requirement`, and broadcast. It warns if the mass is too small for a float.
    """
    return requirement(bound, r, target, n=n, delta=delta, sufficient=True, assume=assume).mass
