"""Closed forms for `catoni`, from Picard-Weibel, Clerico, Moscoviz and Guedj 2025 (PW), sections 4 and 5.

They are the formulas as they stand, rounded to nearest. Numbers broadcast as in numpy.
"""

from typing import Any

import numpy as np

from pacregistry import PacRegistryError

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

_RANGES = {"delta": "(0, 1)", "alpha": "(0, 1)", "q": "[0, 1]", "r": "[0, 1]", "n": "[1, inf)"}


def _checked(**values: Any) -> list[Any]:
    arrays = []
    for name, value in values.items():
        span, array = _RANGES.get(name, "(0, inf)"), np.asarray(value, dtype=float)
        low, high = map(float, span[1:-1].split(","))
        inside = (array >= low if span[0] == "[" else array > low) & (
            array <= high if span[-1] == "]" else array < high
        )
        if not inside.all():
            raise PacRegistryError(f"{name} = {array[~inside][0]} must lie in {span}.")
        arrays.append(array)
    return arrays


@np.errstate(divide="ignore", under="ignore")
def b_min(r: Any, q: Any, lam: Any, *, n: Any, delta: Any) -> Any:
    """PW eq. (5)."""
    r, q, lam, n, delta = _checked(r=r, q=q, lam=lam, n=n, delta=delta)
    return -lam * (np.logaddexp(np.log1p(-q), np.log(q) - r / lam) + np.log(delta)) + 1 / (8 * lam * n)


@np.errstate(all="ignore")
def log_q_bar(r: Any, target: Any, lam: Any, *, n: Any, delta: Any) -> Any:
    """The log of one minus PW eq. (6)."""
    top = log_q_bar_max(target, lam, n=n, delta=delta)
    r, lam = _checked(r=r, lam=lam)
    log_mass = top + np.log(-np.expm1(-r / lam - top)) - np.log(-np.expm1(-r / lam))
    return np.where(top == 0, 0.0, np.where(top <= -r / lam, -np.inf, log_mass))[()]


def log_q_bar_max(target: Any, lam: Any = None, *, n: Any, delta: Any) -> Any:
    """The limit of log Q-bar for large r, at `lam` or by default at the best temperature."""
    lam = best_temperature(target, n=n) if lam is None else lam
    target, lam, n, delta = _checked(target=target, lam=lam, n=n, delta=delta)
    return np.minimum(0, -target / lam + 1 / (8 * n * lam**2) - np.log(delta))


def best_temperature(target: Any, *, n: Any) -> Any:
    """The temperature at which that limit is least."""
    target, n = _checked(target=target, n=n)
    return 1 / (4 * target * n)


def least_target(*, n: Any, delta: Any) -> Any:
    """No prior reaches a lower target at any temperature."""
    n, delta = _checked(n=n, delta=delta)
    return np.sqrt(-np.log(delta) / (2 * n))


def temperature_window(target: Any, *, n: Any, delta: Any) -> tuple[Any, Any]:
    """The least and the largest temperature at which some prior reaches the target."""
    floor = least_target(n=n, delta=delta)
    target, n, delta = _checked(target=target, n=n, delta=delta)
    if np.any(target < floor):
        raise PacRegistryError(f"target = {target} is below {floor}, so no temperature reaches it.")
    wide = target + np.sqrt((target - floor) * (target + floor))
    return 1 / (4 * n * wide), wide / (-2 * np.log(delta))


def threshold(target: Any, *, n: Any, delta: Any) -> Any:
    """Up to this r, some temperature needs no mass below r."""
    return _checked(target=target)[0] - least_target(n=n, delta=delta)


def threshold_temperature(*, n: Any, delta: Any) -> Any:
    """The last temperature to need no mass, as r rises to the threshold."""
    return best_temperature(least_target(n=n, delta=delta), n=n)


def theorem_3(alpha: Any, target: Any, *, n: Any, delta: Any) -> tuple[Any, Any]:
    """(r, log mass): at every temperature, a prior that reaches the target has that mass on risks up to r."""
    alpha, target = _checked(alpha=alpha, target=target)
    reachable = target >= least_target(n=n, delta=delta)
    log_mass = np.log(alpha) + log_q_bar_max(target, n=n, delta=delta)
    return np.where(reachable, target / (1 - alpha), 0.0)[()], np.where(reachable, log_mass, 0.0)[()]
