"""A parameter's best value, where it has a closed form, and the bound that results."""

from dataclasses import dataclass
from functools import lru_cache

import sympy

from pacregistry.atoms import ATOMS
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.exact import substitute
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


@dataclass(frozen=True)
class ClosedTuning:
    """`b` is the infimum of a bound's b over the parameters in `values`, on the whole domain.

    Each value is in x, d, n, delta and the other parameters, whether those are set or not. Where the infimum
    is only approached, as at x = 0 for some bounds, the value is an end of the range.
    """

    b: sympy.Expr
    values: dict[str, sympy.Expr]


@dataclass(frozen=True)
class _Optimum:
    least: sympy.Expr
    value: sympy.Expr


def _balanced(part: sympy.Expr, parameter: Parameter, prover: Prover) -> _Optimum | None:
    """Map the range onto u > 0. If that gives a/u + c + e u, its infimum is c + 2 sqrt(a e)."""
    u, low, high = sympy.Dummy(), parameter.low, parameter.high
    if low.is_infinite and high.is_infinite:
        return None

    def on_range(at: sympy.Expr) -> sympy.Expr:
        if high.is_infinite:
            return low + at
        return high - at if low.is_infinite else low + (high - low) / (1 + 1 / at)

    found = coefficients(u * part.xreplace({parameter.symbol: on_range(u)}), u, 2)
    if found is None:
        return None
    falling, steady, rising = found
    if 0 in (falling, rising) or not (prover.holds(falling) and prover.holds(rising)):
        return None
    best = 1 / sympy.sqrt(rising / falling)
    return _Optimum(sympy.expand_mul(steady, deep=False) + 2 * sympy.sqrt(falling * rising), on_range(best))


def _tangent_of_an_atom(part: sympy.Expr, parameter: Parameter, prover: Prover) -> _Optimum | None:
    """If the part is the tangent form of an atom of two operands, its infimum is that atom."""
    slope, core, hole = parameter.symbol, affine_part(part), sympy.Dummy()
    if core is None or (parameter.low, parameter.high) != (0, sympy.oo):
        return None
    outside = part.xreplace({core.part: hole})
    for atom in ATOMS.values():
        form = atom.tangent(slope, x, d) if atom.arity == (2, 2) else None
        model = None if form is None else affine_part(form)
        if form is None or model is None or sympy.expand(form.xreplace({model.part: hole}) - outside) != 0:
            continue
        terms = coefficients((core.part - model.part.xreplace({x: 0, d: 0})) / model.d_slope, slope, 1)
        if terms is None or sympy.cancel(model.x_slope / model.d_slope) != slope:
            continue
        operands = terms[::-1]
        rates = [atom.derivative(index, *operands) for index in (0, 1)]
        if rates[0] is not None and why_not_real(atom.function(*operands), prover) is None:
            # The tangent touches where its slopes are in the same ratio as the atom's.
            return _Optimum(atom.function(*operands), rates[0] / rates[1])
    return None


@lru_cache(maxsize=256)
def _tuning(family: Bound, parameters: tuple[Parameter, ...]) -> ClosedTuning | None:
    b, prover = in_excess(family)
    values: dict[str, sympy.Expr] = {}
    for parameter in parameters:
        for part in enclosing_parts(b, parameter.symbol):
            best = _balanced(part, parameter, prover) or _tangent_of_an_atom(part, parameter, prover)
            if best and monotonicity_in(b, part, prover) == 1:
                b = substitute(b, {part: best.least})
                values = {name: substitute(v, {parameter.symbol: best.value}) for name, v in values.items()}
                values[parameter.name] = best.value
                break
    back = {d: d - family.d_min}
    values = {name: substitute(value, back) for name, value in values.items()}
    return ClosedTuning(substitute(b, back), values) if values else None


def closed_tuning(bound: Bound) -> ClosedTuning | None:
    """The best values of those open parameters that have a closed form, or None if none has."""
    # The divergence is the same at every value of these, so each posterior can take its own best.
    tunable = tuple(p for p in bound.parameters if p.kind != "given" and not bound.D.has(p.symbol))
    return _tuning(bound.family, tunable) if tunable else None


def tuned_bound(bound: Bound, tuning: ClosedTuning) -> Bound:
    """The infimum as a bound of its own. It is a plan, and need not be a valid bound."""
    family = bound.family
    return Bound(
        f"{bound.name}-tuned",
        D=family.D,
        b=tuning.b,
        parameters=[parameter for parameter in family.parameters if parameter.name not in tuning.values],
        min_n=bound.min_n,
        max_loss=bound.max_loss,
        reference=f"Derived: the infimum of {bound.name} over {' and '.join(tuning.values)}.",
    ).set(**bound.settings)
