"""Spot checks of D and b in floats against ball arithmetic.

A formula whose terms cancel badly would give a plausible wrong number, so it is refused.
"""

import math
from functools import lru_cache

import numpy as np
from flint import arb

from pacregistry import margins
from pacregistry.arithmetic import balls, wide
from pacregistry.arithmetic.batches import Setting, flatten, take
from pacregistry.arithmetic.wide import Number
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.backends.balls import enclose
from pacregistry.evaluation.compiled_bound import CompiledBound
from pacregistry.evaluation.forms import POSTERIOR, PRIOR, two_point_divergence
from pacregistry.evaluation.upward_rounding import enclose_at
from pacregistry.hints import Floats

# b is checked at this multiple of the minimiser, which may itself lie on a discontinuity. That is near enough
# to have the same cancellation, and far enough to be clear of a steep ramp.
_NEAR_MINIMISER = 1 - 1e-4
# The first and last points of an array, and two between. Each costs about as much as a thousand floats.
_SPOT_CHECKS = 4
# Floats lose their relative accuracy near underflow, where no bound has a use.
_NEGLIGIBLE = 1e-300
# The masses of a prior and of a posterior on the first of two predictors. The first pair sets the scale of
# d. The others have density ratios near 1, far above it and far below it. All are exact in binary.
_PAIRS = ((0.5, 0.75), (0.5, 0.5 + 2.0**-6), (2.0**-10, 0.5), (2.0**-50, 0.5), (0.5, 1 - 2.0**-20))
# More than the 33 bits that are compared, and fewer than the 43 to which a plugin's function is known.
_GOOD_BITS = 40


def check_b_near_minimum(compiled: CompiledBound, x: Floats, excess: Number, setting: Setting) -> None:
    """Refuse a b that is inaccurate next to its minimiser, at risk x and divergence D(1) + excess."""
    x, excess = np.atleast_1d(x * _NEAR_MINIMISER), wide.multiply(excess, _NEAR_MINIMISER)
    (points, values), shape = flatten((setting | {"x": x, "d": excess}, compiled.value(x, excess, setting)))
    size = math.prod(shape)
    for row in np.linspace(0, size - 1, min(size, _SPOT_CHECKS)).astype(int):
        value, true = float(values[row]), enclose_at(compiled.formula, take(points, row), compiled.name)
        if (
            math.isfinite(value)
            and abs(true - value) > margins.CANCELLATION_TOLERANCE * abs(value) + _NEGLIGIBLE
        ):
            raise PacRegistryError(
                f"b of {compiled.name} loses its accuracy in floating point: it gives {value!r} where the "
                f"exact value is {float(true)!r}. Rewrite it so that large terms do not cancel."
            )


def check_divergence(compiled: CompiledBound, setting: Setting) -> None:
    """Refuse a D that is inaccurate on some fixed pairs of two-point distributions.

    The setting holds every symbol of D. Of an array of settings, the first and the last are checked.
    """
    columns = {name: np.ravel(wide.narrow(setting[name])) for name in compiled.divergence.symbols}
    if all(column.size for column in columns.values()):
        for end in (0, -1):
            _check_divergence_at(compiled, **{name: float(column[end]) for name, column in columns.items()})


@lru_cache(maxsize=1024)
@np.errstate(all="ignore")
def _check_divergence_at(compiled: CompiledBound, /, **setting: float) -> None:
    prior, posterior = np.transpose(_PAIRS)
    log_up, log_down = np.log(posterior / prior), np.log1p((prior - posterior) / (1 - prior))
    in_floats: Setting = {name: np.float64(value) for name, value in setting.items()}
    excess = compiled.divergence.two_point_excess(1 - posterior, posterior, log_up, log_down, in_floats)
    exact = [_exact_excess(compiled, setting | {PRIOR.name: p, POSTERIOR.name: q}) for p, q in _PAIRS]
    for value, true in zip(wide.narrow(excess).tolist(), exact, strict=True):
        if math.isfinite(value) and abs(true - value) > margins.CANCELLATION_TOLERANCE * (
            abs(true) + abs(exact[0])
        ):
            raise PacRegistryError(
                f"D of {compiled.name} loses its accuracy in floating point: it gives d - D(1) = {value!r} "
                f"where the exact value is {float(true)!r}. Rewrite D so that large terms do not cancel."
            )


def _exact_excess(compiled: CompiledBound, point: dict[str, float]) -> arb:
    try:
        return enclose(two_point_divergence(compiled.D) - compiled.d_min, point, _GOOD_BITS)
    except balls.NotReal:
        return balls.UNKNOWN
