"""A bound compiled for arrays: its value, and the most divergence that a target allows."""

import math
from functools import cached_property, lru_cache

import numpy as np
import sympy

from pacregistry import margins
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting, spread, take
from pacregistry.arithmetic.intervals import EVERYTHING, Interval
from pacregistry.arithmetic.wide import Number
from pacregistry.atoms import atom_of
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.exact import substitute
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.compiler import Program
from pacregistry.evaluation.divergence import divergence_of
from pacregistry.evaluation.forms import TARGET, affine_slopes, solve_for_divergence
from pacregistry.evaluation.parameters.unimodality import is_low_order
from pacregistry.hints import Floats, Reals
from pacregistry.optimize.roots import ladder
from pacregistry.symbols import d

# Logs of excesses to try, from a few nats outwards. The last is far beyond what any prior mass gives.
_LOG_EXCESSES = np.arcsinh([-1e4, -100.0, -30.0, -5.0, 2.0, 10.0, 40.0, 700.0, 1e300]).tolist()
# A target this close to b at the prior is within b's own rounding, and leaves nothing to spend.
_NO_SLACK = 4 * margins.FEW_ROUNDINGS


@lru_cache(maxsize=256)
def b_in_excess(bound: Bound) -> sympy.Expr:
    """b with d standing for d - D(1), which is exactly 0 at the prior, where a root of it must be real."""
    return substitute(bound.b, {d: d + bound.d_min})


class CompiledBound:
    """A setting passed in holds n, delta and every parameter.

    Attributes:
        formula: b, with d standing for the excess over D(1), so that d - D(1) in it loses nothing.
        cap: The value at which b is cut off, or infinity.
    """

    def __init__(self, family: Bound) -> None:
        self.name, self.D, self.parameters = family.name, family.D, family.parameters
        self.d_min, self.formula = family.d_min, b_in_excess(family)
        roots = [power.base for power in self.formula.atoms(sympy.Pow) if not power.exp.is_Integer]
        steep = any(substitute(base, {d: sympy.S.Zero}) == 0 for base in roots)
        self.divergence = divergence_of(family.D, family.d_min, steep)
        self._b = Program(self.formula)
        self.cap = _cap(family.b)

    @cached_property
    def gentle(self) -> bool:
        """Whether b has no step or kink along a straight line in x and d."""
        return affine_slopes(self.formula) is not None or is_low_order(self.formula, self.parameters)

    @cached_property
    def hides_dips(self) -> bool:
        """Whether b could have a narrow dip along a frontier, which is convex but may have corners."""
        convex = affine_slopes(self.formula) is not None
        return not (convex or (self.gentle and self.divergence.kind != "general"))

    @cached_property
    def _solved(self) -> Program | None:
        solved = solve_for_divergence(self.formula)
        return None if solved is None else Program(solved)

    def value(self, x: Reals, excess: Number, data: Setting) -> Floats:
        """b at risk x and divergence D(1) + excess."""
        excess = np.float64(excess) if isinstance(excess, float) else excess
        value = wide.narrow(self._b(ARRAYS, data | {"x": x, "d": excess}))
        shape = np.broadcast_shapes(np.shape(x), wide.shape(excess), np.shape(value))
        return value if np.shape(value) == shape else np.broadcast_to(value, shape)

    def extended_value(self, x: Reals, excess: Number, data: Setting) -> Floats:
        """The same where d may be infinite, taking 0 times infinity as infinity."""
        value = self.value(x, excess, data)
        lost = np.isnan(value)
        return np.where(lost & (wide.log(excess) == np.inf), np.inf, value) if lost.any() else value

    def budget(self, x: Floats, target: Floats, data: Setting) -> Number:
        """The largest excess with b <= target, for flat x. It is -1 where even 0 is too much."""
        excess: Number = np.nan
        if self._solved is not None:
            excess = self._solved(ARRAYS, data | {"x": x, TARGET.name: target})
        excess = spread(excess, x.shape)
        rows = np.flatnonzero(~wide.less(0.0, excess))
        if not rows.size:
            return excess
        there, goal, part = take((x, target, data), rows)
        slack = goal - self.value(there, 0.0, part)
        excess = wide.put(excess, rows, np.where(slack >= 0, 0.0, np.where(slack < 0, -1.0, np.nan)))
        rows = rows[slack > _NO_SLACK * np.abs(goal)]
        if not rows.size:
            return excess

        def overshoot(z: Floats, batch: tuple[Floats, Floats, Setting]) -> Floats:
            there, goal, part = batch
            # b need not grow, or be real, beyond the largest d. If it is on target there, any d will do.
            return self.value(there, self.divergence.within_range(wide.exp(np.sinh(z)), part), part) - goal

        low, _ = ladder(
            overshoot, _LOG_EXCESSES, take((x, target, data), rows), rows.size, margins.FEW_ROUNDINGS
        )
        return wide.put(excess, rows, wide.exp(np.sinh(low)))

    def require_real(self, values: Reals) -> None:
        if np.isnan(values).any():
            raise PacRegistryError(
                f"{self.name} is not a real number somewhere on its domain for these inputs. "
                "`check` looks for the place."
            )


def _cap(b: sympy.Expr) -> float:
    """The top of the range of b's outermost atom, given its constant operands."""
    atom = atom_of(b)
    if atom is None:
        return math.inf
    operands = [Interval.between(part, part) if part.is_Rational else EVERYTHING for part in atom.operands(b)]
    return float(min(atom.range.high, atom.on_intervals(*operands).high))


_compiled = lru_cache(maxsize=256)(CompiledBound)


def model_of(bound: Bound) -> CompiledBound:
    return _compiled(bound.family)
