"""The best value of a shift: a parameter u that b holds only in a sum a u + A exp(-k u), with a, A, k > 0.

That sum is convex in u, and smallest at u = log(A k/a)/k. If d occurs only in A, then the sum stays at most V
for A up to (V - a u) exp(k u), which is largest at u = V/a - 1/k. Both are clipped to the parameter's range.
"""

from dataclasses import dataclass

import numpy as np
import sympy

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting
from pacregistry.bounds.building import substitute
from pacregistry.bounds.parameter import Parameter
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.compiled_bound import CompiledBound
from pacregistry.evaluation.compiler import compile_expression
from pacregistry.evaluation.derivatives import derivative, is_elementary, is_smooth
from pacregistry.evaluation.forms import solve_for_divergence
from pacregistry.evaluation.parameters.ranges import map_to_range
from pacregistry.evaluation.parameters.unimodality import are_positive
from pacregistry.symbols import d

# The coordinates of the floats at the two ends of a range.
_FAR = 700.0


@dataclass(frozen=True)
class Shift:
    """Formulas for the u that minimises b, and for the u that allows the largest d at a target, if any."""

    parameter: Parameter
    minimiser: sympy.Expr
    for_target: sympy.Expr | None

    def at(self, formula: sympy.Expr, setting: Setting) -> Setting:
        low, high = (map_to_range(self.parameter, z, setting.get("n")) for z in (-_FAR, _FAR))
        value = wide.narrow(compile_expression(formula)(ARRAYS, setting))
        return {self.parameter.name: np.clip(np.nan_to_num(value), low, high)}


def as_shift(compiled: CompiledBound, part: sympy.Expr, parameter: Parameter) -> Shift | None:
    """The parameter as a shift, if `part`, with which b increases, is such a sum."""
    u, terms = parameter.symbol, sympy.Add.make_args(part)
    if parameter.integer or len(terms) != 2 or not (is_smooth(part, u) and is_elementary(part, u)):
        return None
    linear, falling = sorted(terms, key=lambda term: term.has(sympy.exp))
    a, k = linear / u, sympy.factor(-derivative(falling, u) / falling)
    A = substitute(falling, {u: sympy.S.Zero})
    if sympy.Tuple(a, k).has(u) or not are_positive([a, k, A], compiled.parameters, compiled.limits):
        return None
    # With d in place of the sum, solving for d gives the V at which b meets the target.
    b = compiled.formula
    holder = next((node for node in b.atoms(sympy.Add) if set(terms) <= set(node.args)), part)
    V = sympy.Symbol(".sum")
    outer = substitute(b, {holder: holder - part + V})
    value = None if sympy.Tuple(outer, a, k).has(d) else solve_for_divergence(substitute(outer, {V: d}))
    return Shift(parameter, sympy.log(A * k / a) / k, None if value is None else value / a - 1 / k)
