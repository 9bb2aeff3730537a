"""B_min, and the necessary and sufficient prior masses."""

import math
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacregistry.assumptions.gate import admitted
from pacregistry.certificates.plan import Plan, tuned_values
from pacregistry.errors import PacRegistryError, warn
from pacregistry.numerics import inputs
from pacregistry.numerics.batches import Batch, in_blocks
from pacregistry.numerics.divergence import FAR
from pacregistry.numerics.model import extra_rounding, model_of
from pacregistry.priors.two_atoms import REQUIRED, TwoAtoms
from pacregistry.registry.lookup import BoundLike

# Well above the searches' error and well inside the stated accuracy of 1e-9.
_OUTWARD = 2e-11
# Where B_min is flat, the rounding of b moves the mass by more than that. Moving the target covers it.
_TARGET_OUTWARD = 3e-14
_STATUSES = np.array(["required", "none", "unreachable"], dtype=object)


@dataclass(frozen=True, eq=False)
class LeastBound(Plan):
    """B_min as `value`, with the tuned `parameters` and `bound`."""

    value: Any


@dataclass(frozen=True, eq=False)
class Requirement(Plan):
    """The prior mass that a target calls for.

    `status` is "required", "none" (any mass will do, and `log_mass` is -inf) or "unreachable" (no mass is
    enough, and `log_mass` is 0). `floor` is the bound of a prior that has all its mass on the good risk.
    """

    log_mass: Any
    status: Any
    floor: Any
    sufficient: bool

    @property
    def mass(self) -> Any:
        """exp(log_mass), rounded to the safe side. It warns if that underflows."""
        with np.errstate(under="ignore"):
            mass = np.exp(self.log_mass)
        lost = (mass < sys.float_info.min) & np.isfinite(self.log_mass)
        if np.any(lost):
            name = "log_sufficient_mass" if self.sufficient else "log_q_bar"
            exponent = np.min(np.where(lost, self.log_mass, 0)) / math.log(10)
            warn(f"A mass of 10^{exponent:.3f} is too small for a float. Use {name}.")
        return inputs.plain(np.where(lost, sys.float_info.min if self.sufficient else 0.0, mass))


def least_bound(
    bound: BoundLike, r: Any, q: Any = None, *, log_mass: Any = None, n: Any, delta: Any, assume: bool = False
) -> LeastBound:
    """The full answer behind `b_min`."""
    bound = admitted(bound, assume)
    if (q is None) == (log_mass is None):
        raise PacRegistryError("Give exactly one of q and log_mass, which is log(1 - q).")
    if q is None:
        log_mass = inputs.checked("log_mass", log_mass, -math.inf, 0)
        too_far = np.isfinite(log_mass) & (log_mass < -FAR)
        inputs.reject("log_mass", log_mass, too_far, f"must be -inf or at least {-FAR:g}")
    else:
        with np.errstate(divide="ignore"):
            log_mass = np.log1p(-inputs.checked("q", q, 0, 1))
    data = {".r": inputs.risk("r", r, bound), ".log_mass": log_mass} | inputs.setting(bound, n, delta)
    solver = TwoAtoms(model_of(bound), bound.parameters)
    results = in_blocks(solver.least_bound, data, solver.block)
    value = results[".value"]
    value *= 1 - np.copysign(_OUTWARD, value)
    return LeastBound(bound, tuned_values(bound, results), inputs.plain(value))


def b_min(
    bound: BoundLike, r: Any, q: Any = None, *, log_mass: Any = None, n: Any, delta: Any, assume: bool = False
) -> Any:
    """B_min(r, q): the least bound when the prior has mass q on risk r and the rest on risk 0.

    `log_mass` is log(1 - q), given in place of q. Open parameters are tuned. The result is rounded down.
    """
    return least_bound(bound, r, q, log_mass=log_mass, n=n, delta=delta, assume=assume).value


def requirement(
    bound: BoundLike,
    r: Any,
    target: Any,
    *,
    n: Any,
    delta: Any,
    sufficient: bool = False,
    assume: bool = False,
) -> Requirement:
    """The mass that a prior needs on risks below r to reach `target`, with open parameters tuned.

    With `sufficient`, the mass on risks up to and including r with which every prior reaches it.
    """
    bound = admitted(bound, assume)
    r = inputs.risk("r", r, bound)
    outward = -1 if sufficient else 1
    data = {
        ".r": r,
        ".target": inputs.checked("target", target, 0, math.inf, "[)"),
        **inputs.setting(bound, n, delta),
    }
    solver = TwoAtoms(model_of(bound), bound.parameters)

    def solve(block: Batch) -> Batch:
        low, high = (block[".r"], bound.max_loss) if sufficient else (0.0, block[".r"])
        # A bound with a cap reaches it exactly, so that target is left alone.
        nudge = (_TARGET_OUTWARD + extra_rounding(block)) * (block[".target"] != solver.model.cap)
        moved = block[".target"] * (1 + outward * nudge)
        found = solver.least_mass(
            block | {".low": np.float64(low), ".high": np.float64(high), ".target": moved}
        )
        log_mass = found[".log_mass"]
        with np.errstate(invalid="ignore"):
            rounded = np.minimum(log_mass - outward * _OUTWARD * np.maximum(1, -log_mass), 0)
        found[".log_mass"] = np.where(found[".status"] == REQUIRED, rounded, log_mass)
        found[".status"] = found[".status"].astype(np.int8)
        return found

    results = in_blocks(solve, data, solver.block)
    return Requirement(
        bound,
        tuned_values(bound, results),
        inputs.plain(results[".log_mass"]),
        _STATUSES[results[".status"]],
        inputs.plain(results[".floor"]),
        sufficient,
    )


def log_q_bar(bound: BoundLike, r: Any, target: Any, *, n: Any, delta: Any, assume: bool = False) -> Any:
    """log Q-bar, rounded down: 0 if the target is unreachable, and -inf if no mass is needed."""
    return requirement(bound, r, target, n=n, delta=delta, assume=assume).log_mass


def q_bar(bound: BoundLike, r: Any, target: Any, *, n: Any, delta: Any, assume: bool = False) -> Any:
    """Q-bar: the mass that any prior must put on risks below r to reach `target`."""
    return requirement(bound, r, target, n=n, delta=delta, assume=assume).mass


def log_sufficient_mass(
    bound: BoundLike, r: Any, target: Any, *, n: Any, delta: Any, assume: bool = False
) -> Any:
    """The log of the sufficient mass, rounded up: 0 if no mass is enough, and -inf if any is."""
    return requirement(bound, r, target, n=n, delta=delta, sufficient=True, assume=assume).log_mass


def sufficient_mass(
    bound: BoundLike, r: Any, target: Any, *, n: Any, delta: Any, assume: bool = False
) -> Any:
    """The mass on risks up to and including r with which every prior reaches `target`."""
    return requirement(bound, r, target, n=n, delta=delta, sufficient=True, assume=assume).mass
