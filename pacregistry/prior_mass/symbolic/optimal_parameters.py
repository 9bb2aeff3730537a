"""Minimising b over a parameter in closed form.

Two patterns are recognised in the part of b that contains the parameter: a/u + c + e u, which the AM-GM
inequality minimises, and the family of tangents of a concave function, whose infimum is that function.
"""

from functools import lru_cache
from typing import TypeAlias

import sympy

from pacregistry.atoms import ATOMS
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.building import substitute
from pacregistry.bounds.parameter import Parameter
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.realness import why_not_real
from pacregistry.prior_mass.symbolic.structure import (
    affine_part,
    coefficients,
    enclosing_parts,
    in_excess,
    monotonicity_in,
)
from pacregistry.symbols import d, x

_Optimum: TypeAlias = tuple[sympy.Expr, sympy.Expr]
"""An infimum over a parameter, and the minimiser."""


def _minimise_by_am_gm(part: sympy.Expr, parameter: Parameter, prover: Prover) -> _Optimum | None:
    """Map the parameter's range onto u > 0. The infimum of a/u + c + e u is then c + 2 sqrt(a e)."""
    u, low, high = sympy.Dummy(), parameter.low, parameter.high
    if low.is_infinite and high.is_infinite:
        return None

    def to_parameter(at: sympy.Expr) -> sympy.Expr:
        if high.is_infinite:
            return low + at
        return high - at if low.is_infinite else low + (high - low) / (1 + 1 / at)

    found = coefficients(u * part.xreplace({parameter.symbol: to_parameter(u)}), u, 2)
    if found is None:
        return None
    falling, constant, rising = found
    if 0 in (falling, rising) or not (prover.holds(falling) and prover.holds(rising)):
        return None
    infimum = sympy.expand_mul(constant, deep=False) + 2 * sympy.sqrt(falling * rising)
    return infimum, to_parameter(1 / sympy.sqrt(rising / falling))


def _minimise_tangents(part: sympy.Expr, parameter: Parameter, prover: Prover) -> _Optimum | None:
    """If the part is the tangent form of a known function of two operands, the infimum is that function."""
    slope, core, hole = parameter.symbol, affine_part(part), sympy.Dummy()
    if core is None or (parameter.low, parameter.high) != (0, sympy.oo):
        return None
    outer = part.xreplace({core.part: hole})
    for atom in ATOMS.values():
        form = atom.tangent(slope, x, d) if atom.arity == (2, 2) else None
        if form is None or (known := affine_part(form)) is None:
            continue
        if sympy.expand(form.xreplace({known.part: hole}) - outer) != 0:
            continue
        # The formulas agree outside their affine parts. Matching those parts gives the operands.
        terms = coefficients((core.part - known.part.xreplace({x: 0, d: 0})) / known.d_slope, slope, 1)
        if terms is None or sympy.cancel(known.x_slope / known.d_slope) != slope:
            continue
        operands = terms[::-1]
        partials = [atom.derivative(index, *operands) for index in (0, 1)]
        if partials[0] is not None and why_not_real(atom.function(*operands), prover) is None:
            # The tangent touches where its slopes are in the same ratio as the atom's.
            return atom.function(*operands), partials[0] / partials[1]
    return None


@lru_cache(maxsize=256)
def _minimise_over(family: Bound, tunable: tuple[Parameter, ...]) -> tuple[sympy.Expr, dict[str, sympy.Expr]]:
    b, prover = in_excess(family)
    values: dict[str, sympy.Expr] = {}
    for parameter in tunable:
        for part in enclosing_parts(b, parameter.symbol):
            best = _minimise_by_am_gm(part, parameter, prover) or _minimise_tangents(part, parameter, prover)
            if best and monotonicity_in(b, part, prover) == 1:
                infimum, minimiser = best
                b = substitute(b, {part: infimum})
                values = {name: substitute(v, {parameter.symbol: minimiser}) for name, v in values.items()}
                values[parameter.name] = minimiser
                break
    from_excess = {d: d - family.d_min}
    return substitute(b, from_excess), {name: substitute(v, from_excess) for name, v in values.items()}


def tune_in_closed_form(bound: Bound) -> tuple[Bound, dict[str, sympy.Expr]]:
    """The bound's infimum over the open parameters that have a closed-form minimiser, and the minimisers.

    The infimum holds on the whole domain. It is for computing B_min and Q-bar, and need not be a valid
    PAC-Bayes bound. A minimiser is a formula in x, d, n, delta and the other parameters, even those that are
    set. Where the infimum is not attained, as at x = 0 for some bounds, it is an end of the range.
    """
    # The divergence does not depend on these parameters, so they can be optimised at each x and d. The closed
    # forms are minima over the reals.
    tunable = tuple(
        p for p in bound.parameters if not (p.kind == "given" or p.integer or bound.D.has(p.symbol))
    )
    b, minimisers = _minimise_over(bound.family, tunable) if tunable else (bound.b, {})
    if not minimisers:
        return bound, {}
    tuned = Bound(
        f"{bound.name}-tuned",
        D=bound.family.D,
        b=b,
        parameters=[parameter for parameter in bound.family.parameters if parameter.name not in minimisers],
        **bound.limits,
        reference=f"Derived: the infimum of {bound.name} over {' and '.join(minimisers)}.",
    )
    return tuned.set(**bound.settings), minimisers
