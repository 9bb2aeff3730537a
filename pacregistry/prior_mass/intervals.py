"""`b_min_interval` and `log_q_bar_interval`: rigorous enclosures of B_min and log Q-bar.

This module checks the arguments, and calls `b_min_in_balls` or `q_bar_in_balls` on each entry.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from pacregistry import margins
from pacregistry.arguments import inputs
from pacregistry.arguments.call import Arguments
from pacregistry.arithmetic.batches import common_shape
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.constants import exact
from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.errors import PacRegistryError, warn
from pacregistry.hints import Floats, Mask, Numbers, Reals
from pacregistry.pickling import public
from pacregistry.prior_mass.b_min import least_bound, read_prior_mass
from pacregistry.prior_mass.b_min_in_balls import TwoPointProblem, enclose_b_min, is_narrow
from pacregistry.prior_mass.q_bar import requirement
from pacregistry.prior_mass.q_bar_in_balls import enclose_log_q_bar
from pacregistry.progress import steps
from pacregistry.validity.gate import checked_bound
from pacregistry.validity.tuned_result import TunedResult

# The ends are floats, and each is moved out by a tenth of rtol, which must still be many rounding errors.
_MIN_RTOL = 1e-13


@public
@dataclass(frozen=True, eq=False)
class Enclosure(TunedResult):
    """An interval that is proved to contain `b_min` or `log_q_bar`, for a bound that meets A1 and A2.

    If the bound had open parameters, the interval is for `bound`, which has them set to the tuned
    `parameters`. The minimum over all parameter values is then at most `high`, but may be below `low`.

    Attributes:
        low: The lower end, as a float or an array.
        high: The upper end.
        rtol: The relative width that was asked for.
        converged: Whether that width was reached. If not, the interval is wider, and still rigorous.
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
    return inputs.scalar("rtol", inputs.in_range("rtol", rtol, _MIN_RTOL, 1, "[)"))


def _common_numbers(bound: Bound, given: Arguments) -> dict[str, Floats]:
    setting = given.setting(bound)
    return {"r": given.risk("r", bound), "n": np.asarray(setting["n"]), "delta": np.asarray(setting["delta"])}


def _enclose_each(
    tuned: TunedResult,
    given: Arguments,
    numbers: Mapping[str, Floats],
    enclose: Callable[[TwoPointProblem, Mapping[str, float], float], tuple[float, float]],
    rtol: float,
) -> Enclosure:
    """Call `enclose(problem, entry, rtol)` on each entry of the `numbers`, at the `tuned` parameters."""
    bound = tuned.untuned
    common_shape(numbers)
    # A parameter may have the name of an input, so the two are broadcast together but kept apart.
    columns = np.broadcast_arrays(*numbers.values(), *tuned.parameters.values())
    low, high = np.empty(columns[0].shape), np.empty(columns[0].shape)
    # Moving the ends out by the float solver's accuracy makes room for its result, which is rounded down.
    margin = min(rtol / 10, margins.ACCURACY)
    for index in steps(list(np.ndindex(low.shape))):
        values = [float(column[index]) for column in columns]
        entry = dict(zip(numbers, values, strict=False))
        parameters = dict(zip(tuned.parameters, values[len(numbers) :], strict=True))
        setting = bound.settings | parameters | {"n": entry["n"], "delta": entry["delta"]}
        problem = TwoPointProblem(
            bound.family, {name: exact(v) for name, v in setting.items()}, exact(entry["r"])
        )
        # The two margins take up to a fifth of the width.
        lower, upper = enclose(problem, entry, 0.75 * rtol)
        low[index] = lower * (1 - math.copysign(margin, lower))
        high[index] = upper * (1 + math.copysign(margin, upper))
    with np.errstate(invalid="ignore"):
        converged = np.vectorize(is_narrow, otypes=[bool])(low, high, rtol)
    if not converged.all():
        first = np.argmin(converged)
        warn(
            f"{np.count_nonzero(~converged)} of {converged.size} intervals for {bound.spec} did not reach "
            f"the relative width {rtol:g}, such as [{low.flat[first]:.10g}, {high.flat[first]:.10g}]. Each "
            "still contains the true value."
        )
    return Enclosure(
        bound, tuned.parameters, given.result(low), given.result(high), rtol, given.result(converged)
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
    """An interval that is proved to contain B_min(r, q), by branch and bound in ball arithmetic.

    It needs only A1 and A2, so jumps, kinks and narrow local minima cannot mislead it. Open parameters are
    first tuned by `least_bound`, and the interval is for those values. Numbers broadcast, but each entry is a
    separate search.

    Args:
        bound: A Bound, or its name.
        r: The empirical risk of the poor predictors. All others have risk 0.
        q: The prior mass of the poor predictors.
        log_mass: log(1 - q), given in place of q.
        n: The number of examples.
        delta: The failure probability.
        rtol: The width to reach, relative to the end nearer 0. There is a warning if it is not reached.
        assume: Skip `check` (assumptions A1 and A2) and `prove` (validity).
    """
    bound, rtol = checked_bound(bound, assume), _checked_rtol(rtol)
    given = Arguments(r=r, q=q, log_mass=log_mass, n=n, delta=delta)
    numbers = _common_numbers(bound, given)
    name, mass = read_prior_mass(given)
    numbers[name] = mass
    tuned = TunedResult(bound, {})
    if bound.parameters:
        tuned = least_bound(bound, r, q, log_mass=log_mass, n=n, delta=delta, assume=True)

    def enclose(problem: TwoPointProblem, entry: Mapping[str, float], width: float) -> tuple[float, float]:
        return enclose_b_min(replace(problem, q=entry.get("q"), log_mass=entry.get("log_mass")), width)

    return _enclose_each(tuned, given, numbers, enclose, rtol)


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
    """An interval that is proved to contain log Q-bar, by bisection in ball arithmetic.

    Both ends are 0 if even mass 1 misses the target, and -inf if even mass 0 reaches it. Open parameters are
    first tuned by `requirement`, and the interval is for those values. Numbers broadcast, but each entry is a
    separate search.

    Args:
        bound: A Bound, or its name.
        r: The empirical risk below which Q-bar counts the prior's mass.
        target: The value that the bound must not exceed.
        n: The number of examples.
        delta: The failure probability.
        rtol: The width to reach, relative to the logarithm. There is a warning if it is not reached.
        assume: Skip `check` (assumptions A1 and A2) and `prove` (validity).
    """
    bound, rtol = checked_bound(bound, assume), _checked_rtol(rtol)
    given = Arguments(r=r, target=target, n=n, delta=delta)
    numbers = _common_numbers(bound, given) | {"target": given.in_range("target", 0, math.inf, "[)")}
    tuned = TunedResult(bound, {})
    try:
        tuned = found = requirement(bound, r, target, n=n, delta=delta, assume=True)
        numbers["estimate"] = np.asarray(found.log_mass)
    except PacRegistryError:
        # Ball arithmetic can solve a formula that floats cannot, but open parameters are tuned in floats.
        if bound.parameters:
            raise

    def enclose(problem: TwoPointProblem, entry: Mapping[str, float], width: float) -> tuple[float, float]:
        return enclose_log_q_bar(problem, exact(entry["target"]), entry.get("estimate", 0.0), width)

    return _enclose_each(tuned, given, numbers, enclose, rtol)
