"""Q-bar, the necessary prior mass, and the sufficient prior mass."""

import math
import sys
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from pacregistry import margins
from pacregistry.arguments.call import Arguments
from pacregistry.arguments.labels import Labels, axes_of
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting, in_blocks
from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.errors import warn
from pacregistry.hints import Floats, Numbers, Reals
from pacregistry.optimize.unresolved import exhaustive
from pacregistry.pickling import public
from pacregistry.prior_mass.b_min_search import TwoPointSearch
from pacregistry.prior_mass.q_bar_search import MassGoal, MinimumMass, minimum_mass
from pacregistry.statuses import MassStatus, MassStatusValue, StatusArray
from pacregistry.validity.gate import admitted
from pacregistry.validity.tuned_result import TunedResult, tuned_values


@public
@dataclass(frozen=True, eq=False)
class Requirement(TunedResult):
    """The prior mass that a target calls for. For array input, each attribute is an array.

    Attributes:
        log_mass: The natural log of the mass, rounded to the safe side.
        status: "required"; "none" if any mass will do, and `log_mass` is then -inf; or "unreachable" if no
            mass is enough, and `log_mass` is then 0.
        floor: The bound of a prior that has all its mass on the good risk.
        sufficient: Whether the mass is enough for every prior, rather than needed by every prior.
    """

    log_mass: Reals
    status: MassStatusValue | StatusArray
    floor: Reals
    sufficient: bool

    @property
    def mass(self) -> Reals:
        """exp(log_mass), rounded to the safe side. It warns if that underflows."""
        log_mass = np.asarray(self.log_mass)
        with np.errstate(under="ignore"):
            mass = np.exp(log_mass)
        lost = (mass < sys.float_info.min) & np.isfinite(log_mass)
        if np.any(lost):
            name = "log_sufficient_mass" if self.sufficient else "log_q_bar"
            exponent = np.min(np.where(lost, log_mass, 0)) / math.log(10)
            warn(f"A mass of 10^{exponent:.3f} is too small for a float. Use {name}.")
        return Labels(axes_of(self.log_mass)).on(
            np.where(lost, sys.float_info.min if self.sufficient else 0.0, mass)
        )


@dataclass(frozen=True)
class _QBarArguments:
    """The arguments of `requirement`."""

    r: Floats
    target: Floats
    setting: Setting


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
    """The mass that any prior needs on risks below r, for some posterior's bound to reach `target`.

    Numbers broadcast, and pandas objects are paired by label.

    Args:
        bound: A bound or its name. Open parameters are tuned, as if chosen before the data.
        r: The empirical risk that separates good predictors from poor ones.
        target: The value that the bound is to reach.
        n: The sample size.
        delta: The probability with which the bound may fail.
        sufficient: Give instead the mass on risks up to and including r with which every prior reaches it.
        assume: Skip the checks of the bound.
    """
    bound = admitted(bound, assume)
    given = Arguments(r=r, target=target, n=n, delta=delta)
    wish = _QBarArguments(
        given.risk("r", bound), given.checked("target", 0, math.inf, "[)"), given.setting(bound)
    )
    # A necessary mass is safe if too small, and a sufficient one if too large.
    leniency = -1 if sufficient else 1

    def solve(block: _QBarArguments) -> MinimumMass:
        low, high = (block.r, np.asarray(bound.max_loss)) if sufficient else (np.zeros(()), block.r)
        nudge = margins.TARGET + margins.power_of_delta(wide.narrow(block.setting["delta"]))
        # A bound with a cap reaches it exactly, so that target is left alone.
        moved = block.target * (1 + leniency * nudge * (block.target != solver.model.cap))
        found = minimum_mass(solver, MassGoal(block.setting, low, high, moved))
        margin = margins.SEARCH * np.clip(-found.log_mass, 1, sys.float_info.max)
        rounded = np.minimum(found.log_mass - leniency * margin, 0)
        return replace(found, log_mass=np.where(found.unreachable, 0.0, rounded))

    with exhaustive(not sufficient):
        solver = TwoPointSearch(bound)
        found = in_blocks(solve, wish, solver.block)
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
    """The natural log of `q_bar`, rounded down: 0 if the target is unreachable, -inf if no mass is needed.

    The arguments are those of `requirement`, and broadcast.
    """
    return requirement(bound, r, target, n=n, delta=delta, assume=assume).log_mass


def q_bar(
    bound: BoundLike, r: Numbers, target: Numbers, *, n: Numbers, delta: Numbers, assume: bool = False
) -> Reals:
    """Q-bar: the mass that any prior must put on risks below r to reach `target`, rounded down.

    The arguments are those of `requirement`, and broadcast. It warns if the mass is too small for a float.
    """
    return requirement(bound, r, target, n=n, delta=delta, assume=assume).mass


def log_sufficient_mass(
    bound: BoundLike, r: Numbers, target: Numbers, *, n: Numbers, delta: Numbers, assume: bool = False
) -> Reals:
    """The natural log of `sufficient_mass`, rounded up: 0 if no mass is enough, and -inf if any is.

    The arguments are those of `requirement`, and broadcast.
    """
    return requirement(bound, r, target, n=n, delta=delta, sufficient=True, assume=assume).log_mass


def sufficient_mass(
    bound: BoundLike, r: Numbers, target: Numbers, *, n: Numbers, delta: Numbers, assume: bool = False
) -> Reals:
    """The mass on risks up to and including r with which every prior reaches `target`, rounded up.

    The arguments are those of `requirement`, and broadcast. It warns if the mass is too small for a float.
    """
    return requirement(bound, r, target, n=n, delta=delta, sufficient=True, assume=assume).mass
