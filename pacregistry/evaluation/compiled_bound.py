"""A bound's b in floats: its value, and the largest divergence at which it meets a target.

"Excess" means the excess divergence d - D(1), which is 0 when the posterior is the prior.
"""

import math
from functools import cached_property, lru_cache

import numpy as np
import sympy

from pacregistry import margins
from pacregistry.arguments.limits import Limits
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting, broadcast_flat, take
from pacregistry.arithmetic.intervals import REAL_LINE, Interval
from pacregistry.arithmetic.wide import Number
from pacregistry.atoms import atom_of
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.building import substitute
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.compiler import Program
from pacregistry.evaluation.divergence import divergence_of
from pacregistry.evaluation.forms import TARGET, affine_slopes, solve_for_divergence
from pacregistry.evaluation.parameters.unimodality import is_low_order
from pacregistry.hints import Floats, Reals
from pacregistry.optimize.roots import find_root
from pacregistry.symbols import d

# Values of arcsinh(log excess) that bracket `max_excess`. The last is far beyond what any prior mass gives.
_LOG_EXCESSES = np.arcsinh([-1e4, -100.0, -30.0, -5.0, 2.0, 10.0, 40.0, 700.0, 1e300]).tolist()
# A target this close to b at the prior is within b's rounding error, and allows an excess of 0 only.
_NO_SLACK = 4 * margins.ROUNDING


@lru_cache(maxsize=256)
def b_in_excess(bound: Bound) -> sympy.Expr:
    """b with the symbol d standing for the excess. That is exactly 0 at the prior, so its roots stay real."""
    return substitute(bound.b, {d: d + bound.d_min})


class CompiledBound:
    """A bound, compiled for arrays. A `setting` holds n, delta and every parameter.

    Attributes:
        formula: `b_in_excess`, in which d - D(1) suffers no cancellation.
        limits: The n and delta at which the signs of b's parts may be sampled.
        cap: The value at which b is cut off, as in min(1, ...), or infinity.
    """

    def __init__(self, family: Bound) -> None:
        self.name, self.D, self.parameters = family.name, family.D, family.parameters
        self.limits = Limits.to_explore(family)
        self.d_min, self.formula = family.d_min, b_in_excess(family)
        roots = [power.base for power in self.formula.atoms(sympy.Pow) if not power.exp.is_Integer]
        steep = any(substitute(base, {d: sympy.S.Zero}) == 0 for base in roots)
        self.divergence = divergence_of(family.D, family.d_min, steep)
        self._b = Program(self.formula)
        self.cap = _cap(family.b)

    @cached_property
    def varies_slowly(self) -> bool:
        """Whether the form of b rules out a step, kink or sharp bend along any straight line in (x, d)."""
        return affine_slopes(self.formula) is not None or is_low_order(
            self.formula, self.parameters, self.limits
        )

    @cached_property
    def may_have_narrow_minima(self) -> bool:
        """Whether a grid over the posteriors could miss a local minimum of b.

        The optimal (x, d) lie on a convex curve, which for a general D may have corners.
        """
        affine = affine_slopes(self.formula) is not None
        return not (affine or (self.varies_slowly and self.divergence.kind != "general"))

    @cached_property
    def _solved(self) -> Program | None:
        solved = solve_for_divergence(self.formula)
        return None if solved is None else Program(solved)

    def value(self, x: Reals, excess: Number, setting: Setting) -> Floats:
        """b at risk x and divergence D(1) + excess."""
        excess = np.float64(excess) if isinstance(excess, float) else excess
        value = wide.narrow(self._b(ARRAYS, setting | {"x": x, "d": excess}))
        shape = np.broadcast_shapes(np.shape(x), wide.shape(excess), np.shape(value))
        return value if np.shape(value) == shape else np.broadcast_to(value, shape)

    def max_excess(self, x: Floats, target: Floats, setting: Setting) -> Number:
        """The largest excess with b <= target, or -1 if b is above the target even at 0. x is a flat array.

        It comes from a closed form where b can be solved for d, and otherwise from a root search.
        """
        excess: Number = np.nan
        if self._solved is not None:
            excess = self._solved(ARRAYS, setting | {"x": x, TARGET.name: target})
        excess = broadcast_flat(excess, x.shape)
        rows = np.flatnonzero(~wide.less(0.0, excess))
        if not rows.size:
            return excess
        risks, targets, part = take((x, target, setting), rows)
        slack = targets - self.value(risks, 0.0, part)
        excess = wide.replace_rows(excess, rows, np.where(slack >= 0, 0.0, np.where(slack < 0, -1.0, np.nan)))
        rows = rows[slack > _NO_SLACK * np.abs(targets)]
        if not rows.size:
            return excess

        def overshoot(z: Floats, batch: tuple[Floats, Floats, Setting]) -> Floats:
            risks, targets, part = batch
            # b need not be monotone or real beyond the largest d. If it meets the target there, every d does.
            return self.value(risks, self.divergence.clip_excess(wide.exp(np.sinh(z)), part), part) - targets

        z = find_root(overshoot, _LOG_EXCESSES, take((x, target, setting), rows), rows.size, margins.ROUNDING)
        return wide.replace_rows(excess, rows, wide.exp(np.sinh(z)))

    def require_real(self, values: Reals) -> None:
        if np.isnan(values).any():
            raise PacRegistryError(
                f"{self.name} is not a real number somewhere on its domain for these inputs. "
                "Use `check` to find where."
            )


def _cap(b: sympy.Expr) -> float:
    """The supremum of b's outermost atom, given its constant operands."""
    atom = atom_of(b)
    if atom is None:
        return math.inf
    operands = [Interval.between(part, part) if part.is_Rational else REAL_LINE for part in atom.operands(b)]
    return float(min(atom.range.high, atom.on_intervals(*operands).high))


_compile_family = lru_cache(maxsize=256)(CompiledBound)


def compile_bound(bound: Bound) -> CompiledBound:
    """The cached `CompiledBound`, which is shared by all settings of the bound's parameters."""
    return _compile_family(bound.family)
