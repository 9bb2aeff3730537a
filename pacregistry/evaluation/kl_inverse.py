"""`kl_inverse`: the inverse of the binary KL divergence, by Halley's method, rounded outwards."""

import math
from typing import Literal

import numpy as np

from pacregistry import margins
from pacregistry.arguments.call import Arguments
from pacregistry.arithmetic.batches import in_blocks
from pacregistry.atoms.klinv import HALLEY_STEPS, klinv_on_floats, log_complement_ratio, underflow_scale
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Numbers, Reals

# The smallest positive float. It is added because a relative margin does not move a subnormal number.
_TINY = 5e-324
# Points whose temporaries fit the processor's cache together.
_BLOCK = 8192


def _upper_outward(x: Floats, c: Floats) -> Floats:
    with np.errstate(under="ignore"):
        p = np.minimum(klinv_on_floats(x, c) * (1 + margins.KL_INVERSE) + _TINY, 1.0)
    return p if np.all(c) else np.where(c == 0, x, p)


@np.errstate(all="ignore")
def _lower_outward(x: Floats, c: Floats) -> Floats:
    scale = underflow_scale(x)
    v = log_complement_ratio(1 - x, x * scale, c * scale)
    p = x * np.exp(-v * (1 + margins.ROUNDING)) * (1 - margins.KL_INVERSE) - _TINY
    return np.where(c == 0, x, np.maximum(p, 0.0))


def _upper_scalar(x: float, c: float) -> float:
    """`atoms.klinv.upper` for one point, without numpy, whose overhead would be most of the time."""
    y = 1 - x
    share = c + math.sqrt(c / y * (c * y + 2 * x))
    v = (c - x * math.log(x)) / y
    if share < 1:
        v = min(v, -math.log1p(-share))
    for _ in range(HALLEY_STEPS):
        gap = -y * math.expm1(-v)
        p = x + gap
        newton = (y * v - x * math.log1p(gap / x) - c) * p / gap
        v -= newton / (1 - 0.5 * newton / gap * x / p * (y - gap))
    return min((x - y * math.expm1(-v)) * (1 + margins.KL_INVERSE), 1.0)


def kl_inverse(x: Numbers, c: Numbers, *, side: Literal["upper", "lower"] = "upper") -> Reals:
    """Invert kl(x, p) = x log(x/p) + (1 - x) log((1 - x)/(1 - p)) in its second argument.

    Args:
        x: An empirical mean, in [0, 1].
        c: The largest divergence allowed, at least 0. It broadcasts with `x`.
        side: "upper" for the largest p with kl(x, p) <= c, rounded up, or "lower" for the smallest, rounded
            down.
    """
    # In this range no step of the scalar method overflows or underflows.
    if isinstance(x, float) and isinstance(c, float) and side == "upper":  # noqa: SIM102
        if 1e-100 < x < 0.999999 and 1e-20 < c < 1e6:
            return _upper_scalar(float(x), float(c))
    if side not in ("upper", "lower"):
        raise PacRegistryError(f"side = {side!r} must be 'upper' or 'lower'.")
    solve = _upper_outward if side == "upper" else _lower_outward
    given = Arguments(x=x, c=c)
    pairs = given.in_range("x", 0, 1), given.in_range("c", 0, math.inf)
    return given.result(in_blocks(lambda block: solve(*block), pairs, _BLOCK))
