"""The kl divergence between two Bernoulli laws, and its inverses."""

import math
from typing import Any, Literal

import numpy as np

from pacregistry.errors import PacRegistryError
from pacregistry.numerics.batches import in_blocks
from pacregistry.numerics.inputs import checked, plain

_OUTWARD = 4e-15
_HALLEY_STEPS = 3
_TINY = 5e-324
_SMALLEST_C = 1e-290


@np.errstate(all="ignore")
def kl(x: Any, p: Any) -> Any:
    """kl(x, p) for x <= p <= 1, with an error no larger than that of rounding p."""
    gap = p - x
    return (1 - x) * np.log1p(gap / (1 - p)) - x * np.log1p(gap / np.maximum(x, 1e-300))


@np.errstate(all="ignore")
def log_shrink(x: Any, y: Any, c: Any) -> Any:
    """v = log(y / (1 - p)) at the upper inverse p, where y = 1 - x is given to full accuracy.

    kl is convex and nearly linear in v, so Halley's method from above needs three steps everywhere.
    """
    c = np.minimum(np.maximum(c, _SMALLEST_C), 1e270)
    x = np.maximum(x, 1e-17 * np.minimum(c, 1))
    y = np.maximum(y, 1e-300)
    # Two upper limits: from kl >= gap^2 / (2 p y), and from kl >= y v + x log x, allowing for x's rounding.
    k = c * y
    share = c + np.sqrt(c / y) * np.sqrt(k + 2 * x)
    v = np.fmin(-np.log1p(-share), (c + np.minimum(y, 2e-16 - x * np.log(x))) / y)
    for _ in range(_HALLEY_STEPS):
        gap = -y * np.expm1(-v)
        p = x + gap
        newton = (y * v - x * np.log1p(gap / x) - c) * (p / gap)
        step = newton / (1 - 0.5 * (newton / gap) * (x / p) * (y - gap))
        # Where the start is already within rounding of the root, a step is all noise.
        v = np.where(np.abs(step) < 0.9 * v, v - step, v)
    return v


@np.errstate(all="ignore")
def upper(x: Any, c: Any) -> Any:
    """klinv(x, c), rounded to nearest, and NaN outside its domain."""
    y = 1 - x
    p = x - y * np.expm1(-log_shrink(x, y, c))
    if not (np.min(c, initial=1) >= _SMALLEST_C and np.min(x, initial=0) >= 0 and np.min(y, initial=0) >= 0):
        # Scaling x and c together scales p, to within terms of relative size p.
        scale = np.where(x < 1e-230, 2.0**600, 1.0)
        small = (x * scale - np.expm1(-log_shrink(x * scale, y, c * scale))) / scale
        p = np.where(c < _SMALLEST_C, np.where((c > 0) & (scale > 1), small, x), p)
        p = np.where((c >= 0) & (x >= 0) & (y >= 0), p, np.nan)
    return p


def _upper_outward(x: Any, c: Any) -> Any:
    with np.errstate(under="ignore"):
        p = np.minimum(upper(x, c) * (1 + _OUTWARD) + _TINY, 1.0)
    return p if np.all(c) else np.where(c == 0, x, p)


@np.errstate(all="ignore")
def _lower_outward(x: Any, c: Any) -> Any:
    scale = np.where(x < 1e-230, 2.0**600, 1.0)
    v = log_shrink(1 - x, x * scale, c * scale)
    p = x * np.exp(-v * (1 + _OUTWARD / 4)) * (1 - _OUTWARD) - _TINY
    return np.where(c == 0, x, np.maximum(p, 0.0))


def _upper_scalar(x: float, c: float) -> float:
    """The same method on `math`, since numpy's overhead would be most of one call."""
    y = 1 - x
    share = c + math.sqrt(c / y * (c * y + 2 * x))
    v = (c - x * math.log(x)) / y
    if share < 1:
        v = min(v, -math.log1p(-share))
    for _ in range(_HALLEY_STEPS):
        gap = -y * math.expm1(-v)
        p = x + gap
        newton = (y * v - x * math.log1p(gap / x) - c) * p / gap
        v -= newton / (1 - 0.5 * newton / gap * x / p * (y - gap))
    return min((x - y * math.expm1(-v)) * (1 + _OUTWARD), 1.0)


def kl_inverse(x: Any, c: Any, *, side: Literal["upper", "lower"] = "upper") -> Any:
    """The largest p with kl(x, p) <= c, rounded up; or with side="lower" the smallest, rounded down."""
    if isinstance(x, float) and isinstance(c, float) and side == "upper":  # noqa: SIM102
        if 1e-100 < x < 0.999999 and 1e-20 < c < 1e6:
            return _upper_scalar(float(x), float(c))
    if side not in ("upper", "lower"):
        raise PacRegistryError(f"side = {side!r} must be 'upper' or 'lower'.")
    solve = _upper_outward if side == "upper" else _lower_outward
    data = {"x": checked("x", x, 0, 1), "c": checked("c", c, 0, math.inf)}
    return plain(in_blocks(lambda block: {"p": solve(block["x"], block["c"])}, data, 8192)["p"])
