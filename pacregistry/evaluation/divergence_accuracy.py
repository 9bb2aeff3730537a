"""Checking that floats compute a divergence accurately, against ball arithmetic."""

import math
from functools import lru_cache

import numpy as np
import sympy
from flint import arb

from pacregistry import margins
from pacregistry.arithmetic import balls, wide
from pacregistry.arithmetic.batches import Setting
from pacregistry.bounds.exact import substitute
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.backends.balls import enclose
from pacregistry.evaluation.compiled_bound import CompiledBound
from pacregistry.symbols import t

# The masses of a prior and of a posterior on the first of two predictors. The first pair sets the scale of
# d. The others have density ratios near 1, far above it and far below it. All are exact in binary.
_PAIRS = ((0.5, 0.75), (0.5, 0.5 + 2.0**-6), (2.0**-10, 0.5), (2.0**-50, 0.5), (0.5, 1 - 2.0**-20))
_PRIOR, _POSTERIOR = sympy.symbols(".prior .posterior")
# More than the 33 bits that are compared, and fewer than the 43 to which a plugin's function is known.
_GOOD_BITS = 40


def check_divergence(model: CompiledBound, setting: Setting) -> None:
    """Refuse a D whose terms cancel so badly in floats that d would be a plausible wrong number.

    The setting holds every symbol of D. Of an array of settings, the first and the last are checked.
    """
    columns = {name: np.ravel(wide.narrow(setting[name])) for name in model.divergence.symbols}
    if all(column.size for column in columns.values()):
        for end in (0, -1):
            _check_at(model, **{name: float(column[end]) for name, column in columns.items()})


@lru_cache(maxsize=256)
def _exact_excess(model: CompiledBound) -> sympy.Expr:
    """d - D(1) on two predictors."""
    masses = (_PRIOR, _POSTERIOR), (1 - _PRIOR, 1 - _POSTERIOR)
    terms = (prior * substitute(model.D, {t: posterior / prior}) for prior, posterior in masses)
    return sympy.Add(*terms) - model.d_min


@lru_cache(maxsize=1024)
@np.errstate(all="ignore")
def _check_at(model: CompiledBound, /, **setting: float) -> None:
    prior, posterior = np.transpose(_PAIRS)
    up, down = np.log(posterior / prior), np.log1p((prior - posterior) / (1 - prior))
    in_floats: Setting = {name: np.float64(value) for name, value in setting.items()}
    found = wide.narrow(model.divergence.two_atoms(1 - posterior, posterior, up, down, in_floats))
    exact = [_enclosed(model, setting | {_PRIOR.name: p, _POSTERIOR.name: q}) for p, q in _PAIRS]
    for value, true in zip(found.tolist(), exact, strict=True):
        if math.isfinite(value) and abs(true - value) > margins.CANCELLATION * (abs(true) + abs(exact[0])):
            raise PacRegistryError(
                f"D of {model.name} loses its accuracy in floating point: it gives d - D(1) = {value!r} "
                f"where the exact value is {float(true)!r}. Rewrite D so that large terms do not cancel."
            )


def _enclosed(model: CompiledBound, point: dict[str, float]) -> arb:
    try:
        return enclose(_exact_excess(model), point, _GOOD_BITS)
    except balls.NotReal:
        return balls.UNKNOWN
