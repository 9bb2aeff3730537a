"""The base of the constants that are computed numerically, such as a comparator's log moment."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import sympy
from flint import arb

from pacregistry.arithmetic import balls, wide
from pacregistry.arithmetic.autodiff import Framework, Tensor
from pacregistry.arithmetic.batches import Setting
from pacregistry.arithmetic.wide import Number
from pacregistry.atoms.defined import Defined
from pacregistry.bounds.formulas import FormulaHolder
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats

# A ball with this many accurate bits is one float, as a parameter that was set is.
_POINT_BITS = 50
# In the logarithm of a constant: with the margins for rounding, the first stays under 1e-3. The second is a
# tenth of a nat, which is close enough to choose among settings, and up to a hundred times as fast.
_TOLERANCE, _ROUGH_TOLERANCE = 9e-4, 0.1
_tolerance = ContextVar("tolerance", default=_TOLERANCE)


@contextmanager
def roughly() -> Iterator[None]:
    """A context in which the constants are looser upper bounds, for work that only chooses settings."""
    token = _tolerance.set(_ROUGH_TOLERANCE)
    try:
        yield
    finally:
        _tolerance.reset(token)


@dataclass(frozen=True)
class DefinedByFormula(Defined, FormulaHolder):
    """An atom whose fields are all that defines its function."""

    @cached_property
    def identity(self) -> str:
        return repr(self)


@dataclass(frozen=True)
class NumericalConstant(DefinedByFormula):
    """An upper bound on a constant that has no closed form. Each value is computed once, and is kept.

    The function is that upper bound, so every arithmetic gives the same number for it.
    """

    costly = True

    @property
    def symbols(self) -> tuple[sympy.Symbol, ...]:
        """What its operands stand for."""
        raise NotImplementedError

    @property
    def call(self) -> sympy.Expr:
        return self.build(*self.symbols)

    def compute(self, setting: Setting, tolerance: float) -> float:
        """The value at one setting, before `decode`."""
        raise NotImplementedError

    def decode(self, computed: Floats) -> Number:
        return computed

    def on_arrays(self, *operands: Number) -> Number:
        columns = np.broadcast_arrays(*(wide.narrow(operand) for operand in operands))
        keys = list(zip(*(column.ravel().tolist() for column in columns), strict=True))
        values = {key: _computed(self, key, _tolerance.get()) for key in set(keys)}
        return self.decode(np.reshape([values[key] for key in keys], columns[0].shape))

    def on_balls(self, *operands: arb) -> arb:
        if not all(u.is_exact() or u.rel_accuracy_bits() >= _POINT_BITS for u in operands):
            return balls.UNKNOWN
        value = self.on_arrays(*(np.float64(float(u)) for u in operands))
        if isinstance(value, wide.Wide):
            return arb(float(value.mantissa)) * arb(2) ** arb(float(value.exponent))
        return arb(float(value)) if math.isfinite(value) else balls.UNKNOWN

    def on_tensors(self, framework: Framework, *operands: Tensor) -> Tensor:
        raise PacRegistryError(
            f"{self.title} is computed numerically, and has no gradient. Set its parameters."
        )


@lru_cache(maxsize=2**16)
def _computed(constant: NumericalConstant, values: tuple[float, ...], tolerance: float) -> float:
    if not all(map(math.isfinite, values)):
        return math.nan
    setting: Setting = {s.name: np.float64(u) for s, u in zip(constant.symbols, values, strict=True)}
    return constant.compute(setting, tolerance)
