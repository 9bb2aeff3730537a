"""A bound compiled for arrays: its value, and the most divergence that a target allows."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import sympy

from pacregistry.declaration.bound import Bound
from pacregistry.declaration.exact import substitute
from pacregistry.declaration.functions import TrustedCall, klinv
from pacregistry.errors import PacRegistryError
from pacregistry.numerics import balls, wide
from pacregistry.numerics.arrays import ARRAYS
from pacregistry.numerics.batches import Batch, flatten, spread, take
from pacregistry.numerics.divergence import divergence_of
from pacregistry.numerics.forms import TARGET, solve_for_divergence
from pacregistry.numerics.program import Program
from pacregistry.numerics.roots import ladder
from pacregistry.numerics.wide import Number
from pacregistry.symbols import d

_LOG_EXCESSES = np.arcsinh([-1e4, -100.0, -30.0, -5.0, 2.0, 10.0, 40.0, 700.0, 1e300]).tolist()
_SPOT_CHECKS = 4


class Model:
    """Batches passed in hold n, delta and every parameter."""

    def __init__(self, family: Bound) -> None:
        self.name = family.name
        # Here d stands for the excess over D(1), so that d - D(1) in a formula loses nothing.
        self.formula = substitute(family.b, {d: d + family.d_min})
        roots = [power.base for power in self.formula.atoms(sympy.Pow) if not power.exp.is_Integer]
        steep = any(substitute(base, {d: sympy.S.Zero}) == 0 for base in roots)
        self.divergence = divergence_of(family.D, family.d_min, steep)
        self._b = Program(self.formula)
        solved = solve_for_divergence(self.formula)
        self._budget = None if solved is None else Program(solved)
        self.kinked = any(
            formula.has(sympy.Min, sympy.Max, sympy.Abs, sympy.Piecewise) for formula in (family.D, family.b)
        )
        caps = [part for part in family.b.args if part.is_Rational] if family.b.func is sympy.Min else []
        self.cap = 1.0 if family.b.func is klinv else float(min(caps, default=math.inf))
        self._symbols = sorted(symbol.name for symbol in self.formula.free_symbols)
        self._good_bits = 40 if family.b.has(TrustedCall) else 60

    def value(self, x: Any, excess: Number, data: Batch) -> Any:
        """b at risk x and divergence D(1) + excess."""
        excess = np.float64(excess) if isinstance(excess, float) else excess
        value = wide.narrow(self._b(ARRAYS, data | {"x": x, "d": excess}))
        shape = np.broadcast_shapes(np.shape(x), wide.shape(excess), np.shape(value))
        return value if np.shape(value) == shape else np.broadcast_to(value, shape)

    def extended_value(self, x: Any, excess: Number, data: Batch) -> Any:
        """The same where d may be infinite, taking 0 times infinity as infinity."""
        value = self.value(x, excess, data)
        return np.where(np.isnan(value) & (wide.log(excess) == np.inf), np.inf, value)

    def budget(self, x: Any, data: Batch) -> Number:
        """The largest excess with b <= the batch's target, for flat x. It is -1 where even 0 is too much."""
        data = data | {"x": x}
        excess = np.full(x.size, np.nan) if self._budget is None else self._budget(ARRAYS, data)
        excess = spread(excess, x.shape)
        rows = np.flatnonzero(~wide.less(0.0, excess))
        if not rows.size:
            return excess
        part = take(data, rows)
        slack = part[TARGET.name] - self.value(part["x"], 0.0, part)
        excess = wide.put(excess, rows, np.where(slack >= 0, 0.0, np.where(slack < 0, -1.0, np.nan)))
        rows = rows[slack > 4e-15 * np.abs(part[TARGET.name])]
        if not rows.size:
            return excess

        def overshoot(z: Any, batch: Batch) -> Any:
            return self.value(batch["x"], wide.exp(np.sinh(z)), batch) - batch[TARGET.name]

        low, _ = ladder(overshoot, _LOG_EXCESSES, take(data, rows), rows.size, 1e-15)
        return wide.put(excess, rows, wide.exp(np.sinh(low)))

    def require_real(self, values: Any) -> None:
        if np.isnan(values).any():
            raise PacRegistryError(
                f"{self.name} is not a real number somewhere on its domain for these inputs. "
                "`check` looks for the place."
            )

    def enclose(self, point: Batch) -> Any:
        """A ball around b at one point, which holds x, and the excess as d."""
        exact = {name: _exact(point[name]) for name in self._symbols}
        try:
            return balls.enclose(self.formula, exact, self._good_bits)
        except balls.NotReal as failure:
            raise PacRegistryError(f"{self.name} is not a real number for these inputs: {failure}.") from None

    def spot_check(self, x: Any, excess: Number, data: Batch) -> None:
        """Refuse a formula whose terms cancel so badly that floats give a plausible wrong number."""
        flat, shape = flatten(
            data | {"x": np.atleast_1d(x), "d": excess, ".value": self.value(x, excess, data)}
        )
        size = math.prod(shape)
        for row in np.linspace(0, size - 1, min(size, _SPOT_CHECKS)).astype(int):
            point = take(flat, row)
            value, true = float(point[".value"]), self.enclose(point)
            if math.isfinite(value) and abs(true - value) > 1e-10 * abs(value) + 1e-300:
                raise PacRegistryError(
                    f"b of {self.name} loses its accuracy in floating point: it gives {value!r} where the "
                    f"exact value is {float(true)!r}. Rewrite it so that large terms do not cancel."
                )


def extra_rounding(data: Batch) -> Any:
    """The relative error that a power of a tiny delta adds to b, through the rounding of its exponent."""
    return -4e-16 * np.log(data["delta"])


def _exact(value: Number) -> Any:
    if isinstance(value, wide.Wide):
        return balls.ball(float(value.mantissa)) * balls.ball(2) ** int(max(value.exponent, -1e18))
    return float(value)


_compiled = lru_cache(maxsize=256)(Model)


def model_of(bound: Bound) -> Model:
    return _compiled(bound.family)
