"""Intervals that are certain to hold B_min and log Q-bar."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from pacregistry import margins
from pacregistry.arguments import inputs
from pacregistry.arguments.call import Arguments
from pacregistry.arithmetic.batches import common_shape
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.exact import exact
from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.errors import PacRegistryError, warn
from pacregistry.hints import Floats, Mask, Numbers, Reals
from pacregistry.pickling import public
from pacregistry.prior_mass.b_min import least_bound
from pacregistry.prior_mass.interval_search import ExactInputs, b_min_limits, is_narrow, log_q_bar_limits
from pacregistry.prior_mass.q_bar import requirement
from pacregistry.progress import steps
from pacregistry.validity.gate import admitted
from pacregistry.validity.tuned_result import TunedResult

# The ends are floats, and each is moved out by a tenth of rtol, which must still be many roundings.
_LEAST_RTOL = 1e-13


@public
@dataclass(frozen=True, eq=False)
class Enclosure(TunedResult):
    """An interval that is certain to hold B_min or log Q-bar, for a bound that meets A1 and A2.

    If the bound had open parameters, the interval is for `bound`, which has them set to the tuned
    `parameters`. The least value over all settings is then at most `high`, but may be below `low`.

    Attributes:
        low: The lower end, as a float or an array.
        high: The upper end.
        rtol: The relative width that was asked for.
        converged: Whether that width was reached. If not, the interval is wider, and just as certain.
    """

    low: Reals
    high: Reals
    rtol: float
    converged: bool | Mask

    def __repr__(self) -> str:
        text = f"Enclosure(low={self.low!r}, high={self.high!r})"
        if self.parameters:
            setting = ", ".join(f"{name}={value}" for name, value in self.parameters.items())
            text += f" for the tuned setting {setting}"
        return text if np.all(self.converged) else f"{text}, wider than rtol={self.rtol:g}"


def _checked_rtol(rtol: float) -> float:
    return inputs.single("rtol", inputs.checked("rtol", rtol, _LEAST_RTOL, 1, "[)"))


def _common_numbers(bound: Bound, given: Arguments) -> dict[str, Floats]:
    setting = given.setting(bound)
    return {"r": given.risk("r", bound), "n": np.asarray(setting["n"]), "delta": np.asarray(setting["delta"])}


def _enclose_each(
    plan: TunedResult,
    given: Arguments,
    numbers: Mapping[str, Floats],
    limits: Callable[[ExactInputs, Mapping[str, float], float], tuple[float, float]],
    rtol: float,
) -> Enclosure:
    """Call `limits` on each entry of the `numbers`, with the parameters of `plan`."""
    bound = plan.untuned
    common_shape(numbers)
    # A parameter may have the name of an input, so the two are broadcast together but kept apart.
    columns = np.broadcast_arrays(*numbers.values(), *plan.parameters.values())
    low, high = np.empty(columns[0].shape), np.empty(columns[0].shape)
    # Moving the ends out by the float solver's accuracy makes room for its result, which is rounded down.
    margin = min(rtol / 10, margins.ACCURACY)
    for index in steps(list(np.ndindex(low.shape))):
        values = [float(column[index]) for column in columns]
        entry = dict(zip(numbers, values, strict=False))
        tuned = dict(zip(plan.parameters, values[len(numbers) :], strict=True))
        setting = bound.settings | tuned | {"n": entry["n"], "delta": entry["delta"]}
        point = ExactInputs(bound.family, {name: exact(v) for name, v in setting.items()}, exact(entry["r"]))
        # The two margins take up to a fifth of the width.
        below, above = limits(point, entry, 0.75 * rtol)
        low[index] = below * (1 - math.copysign(margin, below))
        high[index] = above * (1 + math.copysign(margin, above))
    with np.errstate(invalid="ignore"):
        converged = np.vectorize(is_narrow, otypes=[bool])(low, high, rtol)
    if not converged.all():
        first = np.argmin(converged)
        warn(
            f"{np.count_nonzero(~converged)} of {converged.size} intervals for {bound.spec} did not reach "
            f"the relative width {rtol:g}, such as [{low.flat[first]:.10g}, {high.flat[first]:.10g}]. Each "
            "still holds the true value."
        )
    return Enclosure(
        bound, plan.parameters, given.result(low), given.result(high), rtol, given.result(converged)
    )


def b_min_interval(
    bound: BoundLike,
    r: Numbers,
    q: Numbers | None = None,
    *,
    log_mass: Numbers | None = None,
    n: Numbers,
    delta: Numbers,
    rtol: float = 1e-6,
    assume: bool = False,
) -> Enclosure:
    """An interval that is certain to hold B_min(r, q), found by branch and bound in ball arithmetic.

    It needs only A1 and A2, so jumps, kinks and narrow dips cannot mislead it. Open parameters are first
    tuned by `least_bound`, and the interval is for that setting. Numbers broadcast, but each entry is a
    search of its own.

    Args:
        bound: A Bound, or its name.
        r: The risk on which the prior has mass q. The rest is on risk 0.
        q: That mass.
        log_mass: log(1 - q), given in place of q.
        n: The number of examples.
        delta: The failure probability.
        rtol: The width to reach, relative to the end nearer 0. There is a warning if it is not reached.
        assume: Skip the checks of A1, A2 and validity.
    """
    bound, rtol = admitted(bound, assume), _checked_rtol(rtol)
    given = Arguments(r=r, q=q, log_mass=log_mass, n=n, delta=delta)
    numbers = _common_numbers(bound, given)
    if ("q" in given) == ("log_mass" in given):
        raise PacRegistryError("Give exactly one of q and log_mass, which is log(1 - q).")
    if "q" in given:
        numbers["q"] = given.checked("q", 0, 1)
    else:
        numbers["log_mass"] = given.checked("log_mass", -math.inf, 0)
    plan = TunedResult(bound, {})
    if bound.parameters:
        plan = least_bound(bound, r, q, log_mass=log_mass, n=n, delta=delta, assume=True)

    def limits(point: ExactInputs, entry: Mapping[str, float], width: float) -> tuple[float, float]:
        return b_min_limits(point, entry.get("q"), entry.get("log_mass"), width)

    return _enclose_each(plan, given, numbers, limits, rtol)


def log_q_bar_interval(
    bound: BoundLike,
    r: Numbers,
    target: Numbers,
    *,
    n: Numbers,
    delta: Numbers,
    rtol: float = 1e-6,
    assume: bool = False,
) -> Enclosure:
    """An interval that is certain to hold log Q-bar: a mass that provably fails, and one that reaches.

    Both ends are 0 if the target is unreachable, and -inf if no mass is needed. Open parameters are first
    tuned by `requirement`, and the interval is for that setting. Numbers broadcast, but each entry is a
    search of its own.

    Args:
        bound: A Bound, or its name.
        r: The risk level below which the mass lies.
        target: The value that the bound must reach.
        n: The number of examples.
        delta: The failure probability.
        rtol: The width to reach, relative to the logarithm. There is a warning if it is not reached.
        assume: Skip the checks of A1, A2 and validity.
    """
    bound, rtol = admitted(bound, assume), _checked_rtol(rtol)
    given = Arguments(r=r, target=target, n=n, delta=delta)
    numbers = _common_numbers(bound, given) | {"target": given.checked("target", 0, math.inf, "[)")}
    plan = TunedResult(bound, {})
    try:
        plan = found = requirement(bound, r, target, n=n, delta=delta, assume=True)
        numbers["estimate"] = np.asarray(found.log_mass)
    except PacRegistryError:
        # Balls can solve a formula that floats cannot, and need no estimate. Tuning does need floats.
        if bound.parameters:
            raise

    def limits(point: ExactInputs, entry: Mapping[str, float], width: float) -> tuple[float, float]:
        return log_q_bar_limits(point, exact(entry["target"]), entry.get("estimate", 0.0), width)

    return _enclose_each(plan, given, numbers, limits, rtol)
