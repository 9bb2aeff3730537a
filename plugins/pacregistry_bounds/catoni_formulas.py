"""Closed forms for `catoni`, from Picard-Weibel, Clerico, Moscoviz and Guedj 2025 (PW), sections 4 and 5.

`lam` is the temperature, `n` the sample size and `delta` the failure probability. A prior reaches `target` if
some posterior has a bound of at most `target`. Q-bar is the smallest mass that such a prior can put on
empirical risks below `r`.

The formulas are evaluated in floating point, with no rounding to the safe side. Arguments broadcast as in
numpy.
"""

from collections.abc import Callable

import numpy as np

from pacregistry import PacRegistryError
from pacregistry.hints import Floats, Mask, Numbers, Reals

__all__ = [
    "b_min",
    "best_temperature",
    "least_target",
    "log_q_bar",
    "log_q_bar_max",
    "temperature_window",
    "theorem_3",
    "threshold",
    "threshold_temperature",
]


def _checked(name: str, value: Numbers, inside: Callable[[Floats], Mask], interval: str) -> Floats:
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        raise PacRegistryError(f"{name} = {value!r:.60} must be a number or an array of numbers.") from None
    if not inside(array).all():
        raise PacRegistryError(f"{name} = {array[~inside(array)][0]} must lie in {interval}.")
    return array


def _positive(name: str, value: Numbers) -> Floats:
    return _checked(name, value, lambda a: (a > 0) & (a < np.inf), "(0, inf)")


def _closed_unit(name: str, value: Numbers) -> Floats:
    return _checked(name, value, lambda a: (a >= 0) & (a <= 1), "[0, 1]")


def _open_unit(name: str, value: Numbers) -> Floats:
    return _checked(name, value, lambda a: (a > 0) & (a < 1), "(0, 1)")


def _sample_size(n: Numbers) -> Floats:
    return _checked("n", n, lambda a: (a >= 1) & (a < np.inf), "[1, inf)")


def _log_inverse(delta: Numbers) -> Floats:
    return -np.log(_open_unit("delta", delta))


@np.errstate(divide="ignore", under="ignore")
def b_min(r: Numbers, q: Numbers, lam: Numbers, *, n: Numbers, delta: Numbers) -> Reals:
    """B_min: the smallest bound for the prior with mass `q` at risk `r` and the rest at 0. PW eq. (5)."""
    r, q, lam = _closed_unit("r", r), _closed_unit("q", q), _positive("lam", lam)
    free_energy: Floats = -lam * np.logaddexp(np.log1p(-q), np.log(q) - r / lam)
    return free_energy + lam * _log_inverse(delta) + 1 / (8 * lam * _sample_size(n))


@np.errstate(all="ignore")
def log_q_bar(r: Numbers, target: Numbers, lam: Numbers, *, n: Numbers, delta: Numbers) -> Reals:
    """log Q-bar at temperature `lam`. Q-bar is one minus PW eq. (6)."""
    log_q_max = log_q_bar_max(target, lam, n=n, delta=delta)
    log_decay = -_closed_unit("r", r) / _positive("lam", lam)
    log_mass = log_q_max + np.log(-np.expm1(log_decay - log_q_max)) - np.log(-np.expm1(log_decay))
    return np.where(log_q_max == 0, 0.0, np.where(log_q_max <= log_decay, -np.inf, log_mass))[()]


def log_q_bar_max(target: Numbers, lam: Numbers | None = None, *, n: Numbers, delta: Numbers) -> Reals:
    """The limit of log Q-bar as r grows, at temperature `lam` or by default at `best_temperature`."""
    lam = _positive("lam", best_temperature(target, n=n) if lam is None else lam)
    return np.minimum(
        0, -_positive("target", target) / lam + 1 / (8 * _sample_size(n) * lam**2) + _log_inverse(delta)
    )


def best_temperature(target: Numbers, *, n: Numbers) -> Reals:
    """The temperature 1/(4 n target), which minimises the limit of Q-bar as r grows."""
    return 1 / (4 * _positive("target", target) * _sample_size(n))


def least_target(*, n: Numbers, delta: Numbers) -> Reals:
    """The smallest target that any prior reaches at any temperature: sqrt(log(1/delta)/(2 n))."""
    return np.sqrt(_log_inverse(delta) / (2 * _sample_size(n)))


def temperature_window(target: Numbers, *, n: Numbers, delta: Numbers) -> tuple[Reals, Reals]:
    """The smallest and the largest temperature at which some prior reaches the target."""
    floor, target = least_target(n=n, delta=delta), _positive("target", target)
    if np.any(target < floor):
        raise PacRegistryError(f"target = {target} is below {floor}, so no temperature reaches it.")
    # The endpoints are the roots of a quadratic. Both are written with this sum, so that nothing cancels.
    total = target + np.sqrt((target - floor) * (target + floor))
    return 1 / (4 * _sample_size(n) * total), total / (2 * _log_inverse(delta))


def threshold(target: Numbers, *, n: Numbers, delta: Numbers) -> Reals:
    """The largest r for which Q-bar is 0 at some temperature."""
    return _positive("target", target) - least_target(n=n, delta=delta)


def threshold_temperature(*, n: Numbers, delta: Numbers) -> Reals:
    """The temperature at which Q-bar is 0 for every r up to `threshold`."""
    return best_temperature(least_target(n=n, delta=delta), n=n)


def theorem_3(alpha: Numbers, target: Numbers, *, n: Numbers, delta: Numbers) -> tuple[Reals, Reals]:
    """PW Theorem 3, for `alpha` in (0, 1), as the pair (r, log mass) with r = target/(1 - alpha).

    At every temperature, a prior that reaches the target has at least that mass on empirical risks up to r.
    If no prior reaches the target, both values are 0.
    """
    alpha, target = _open_unit("alpha", alpha), _positive("target", target)
    reachable = target >= least_target(n=n, delta=delta)
    log_mass = np.log(alpha) + log_q_bar_max(target, n=n, delta=delta)
    return np.where(reachable, target / (1 - alpha), 0.0)[()], np.where(reachable, log_mass, 0.0)[()]
