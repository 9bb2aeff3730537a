"""Closed forms for `catoni`, from Picard-Weibel, Clerico, Moscoviz and Guedj 2025 (PW), sections 4 and 5.

They are the formulas as they stand, rounded to nearest. Numbers broadcast as in numpy.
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


def _checked(name: str, value: Numbers, inside: Callable[[Floats], Mask], span: str) -> Floats:
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        raise PacRegistryError(f"{name} = {value!r:.60} must be a number or an array of numbers.") from None
    if not inside(array).all():
        raise PacRegistryError(f"{name} = {array[~inside(array)][0]} must lie in {span}.")
    return array


def _positive(name: str, value: Numbers) -> Floats:
    return _checked(name, value, lambda a: (a > 0) & (a < np.inf), "(0, inf)")


def _unit(name: str, value: Numbers) -> Floats:
    return _checked(name, value, lambda a: (a >= 0) & (a <= 1), "[0, 1]")


def _inside_unit(name: str, value: Numbers) -> Floats:
    return _checked(name, value, lambda a: (a > 0) & (a < 1), "(0, 1)")


def _size(n: Numbers) -> Floats:
    return _checked("n", n, lambda a: (a >= 1) & (a < np.inf), "[1, inf)")


def _log_inverse(delta: Numbers) -> Floats:
    return -np.log(_inside_unit("delta", delta))


@np.errstate(divide="ignore", under="ignore")
def b_min(r: Numbers, q: Numbers, lam: Numbers, *, n: Numbers, delta: Numbers) -> Reals:
    """B_min(r, q) at temperature `lam`: PW eq. (5)."""
    r, q, lam = _unit("r", r), _unit("q", q), _positive("lam", lam)
    free_energy: Floats = -lam * np.logaddexp(np.log1p(-q), np.log(q) - r / lam)
    return free_energy + lam * _log_inverse(delta) + 1 / (8 * lam * _size(n))


@np.errstate(all="ignore")
def log_q_bar(r: Numbers, target: Numbers, lam: Numbers, *, n: Numbers, delta: Numbers) -> Reals:
    """log Q-bar(r, target) at temperature `lam`: the log of one minus PW eq. (6)."""
    top = log_q_bar_max(target, lam, n=n, delta=delta)
    fade = -_unit("r", r) / _positive("lam", lam)
    log_mass = top + np.log(-np.expm1(fade - top)) - np.log(-np.expm1(fade))
    return np.where(top == 0, 0.0, np.where(top <= fade, -np.inf, log_mass))[()]


def log_q_bar_max(target: Numbers, lam: Numbers | None = None, *, n: Numbers, delta: Numbers) -> Reals:
    """The limit of log Q-bar for large r, at `lam` or by default at the best temperature."""
    lam = _positive("lam", best_temperature(target, n=n) if lam is None else lam)
    return np.minimum(
        0, -_positive("target", target) / lam + 1 / (8 * _size(n) * lam**2) + _log_inverse(delta)
    )


def best_temperature(target: Numbers, *, n: Numbers) -> Reals:
    """The temperature at which the limit of Q-bar for large r is least."""
    return 1 / (4 * _positive("target", target) * _size(n))


def least_target(*, n: Numbers, delta: Numbers) -> Reals:
    """No prior reaches a lower target at any temperature."""
    return np.sqrt(_log_inverse(delta) / (2 * _size(n)))


def temperature_window(target: Numbers, *, n: Numbers, delta: Numbers) -> tuple[Reals, Reals]:
    """The least and the largest temperature at which some prior reaches the target."""
    floor, target = least_target(n=n, delta=delta), _positive("target", target)
    if np.any(target < floor):
        raise PacRegistryError(f"target = {target} is below {floor}, so no temperature reaches it.")
    # The larger root is written through the product of the two, so that nothing cancels.
    wide = target + np.sqrt((target - floor) * (target + floor))
    return 1 / (4 * _size(n) * wide), wide / (2 * _log_inverse(delta))


def threshold(target: Numbers, *, n: Numbers, delta: Numbers) -> Reals:
    """Up to this r, some temperature needs no mass below r."""
    return _positive("target", target) - least_target(n=n, delta=delta)


def threshold_temperature(*, n: Numbers, delta: Numbers) -> Reals:
    """The last temperature to need no mass, as r rises to the threshold."""
    return best_temperature(least_target(n=n, delta=delta), n=n)


def theorem_3(alpha: Numbers, target: Numbers, *, n: Numbers, delta: Numbers) -> tuple[Reals, Reals]:
    """(r, log mass): at every temperature, a prior that reaches the target has that mass on risks up to r."""
    alpha, target = _inside_unit("alpha", alpha), _positive("target", target)
    reachable = target >= least_target(n=n, delta=delta)
    log_mass = np.log(alpha) + log_q_bar_max(target, n=n, delta=delta)
    return np.where(reachable, target / (1 - alpha), 0.0)[()], np.where(reachable, log_mass, 0.0)[()]
