"""The structure of a formula, for `derive`: its monotonicity in a part, affine parts and coefficients."""

from dataclasses import dataclass

import sympy

from pacregistry.arithmetic.intervals import NON_NEGATIVE
from pacregistry.assumptions.domain import setting_domain
from pacregistry.atoms import atom_of
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.building import substitute
from pacregistry.evaluation.compiled_bound import b_in_excess
from pacregistry.evaluation.composition import monotone_operands
from pacregistry.evaluation.forms import affine_slopes
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.tactics import Method
from pacregistry.symbols import d, x

# Bounds in use hold squares and cubes. The terms of a higher power take sympy seconds to multiply out.
_MOST_DEGREE = 4


def is_low_power(node: sympy.Expr) -> bool:
    """Whether this is a rational power that is safe to multiply out."""
    return bool(node.is_Pow and node.exp.is_Rational and abs(node.exp) <= _MOST_DEGREE)


def in_excess(bound: Bound) -> tuple[sympy.Expr, Prover]:
    """b with d standing for its excess over D(1), and a prover for every excess from 0 up."""
    prover = setting_domain(bound).prover(Method.ALGEBRA).within({d: NON_NEGATIVE})
    return b_in_excess(bound), prover


def power(base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
    """base**exponent, without an exact root that sympy could not finish."""
    u, v = sympy.Dummy(), sympy.Dummy()
    return substitute(u**v, {u: base, v: exponent})


def monotonicity_in(expression: sympy.Expr, part: sympy.Expr, prover: Prover) -> int:
    """1 if the expression is proved continuous and non-decreasing in `part`, -1 if non-increasing, else 0."""
    if expression == part:
        return 1
    atom = atom_of(expression)
    operands = (
        None if atom and atom.regularity == "discontinuous" else monotone_operands(expression, [part], prover)
    )
    directions = {direction * monotonicity_in(operand, part, prover) for operand, direction in operands or []}
    return directions.pop() if len(directions) == 1 else 0


def enclosing_parts(expression: sympy.Expr, *symbols: sympy.Symbol) -> list[sympy.Expr]:
    """The parts through which alone the expression depends on the symbols, from the whole inwards."""
    parts = dict.fromkeys(sympy.preorder_traversal(expression))
    candidates = (part for part in parts if isinstance(part, sympy.Expr) and all(map(part.has, symbols)))
    return [part for part in candidates if not expression.xreplace({part: sympy.Dummy()}).has(*symbols)]


@dataclass(frozen=True)
class AffinePart:
    """An affine `part` of b that holds every x and d in it, and its slopes in the two."""

    part: sympy.Expr
    x_slope: sympy.Expr
    d_slope: sympy.Expr


def affine_part(b: sympy.Expr) -> AffinePart | None:
    for part in enclosing_parts(b, x, d):
        if (slopes := affine_slopes(part)) and 0 not in slopes:
            return AffinePart(part, *slopes)
    return None


def coefficients(expression: sympy.Expr, variable: sympy.Symbol, degree: int) -> list[sympy.Expr] | None:
    """The coefficients of a polynomial of at most this degree, from the constant up. None if it is not one.

    Parts without the variable are kept whole, which is quicker and leaves them as their author wrote them.
    """
    names: dict[sympy.Expr, sympy.Dummy] = {}

    def hidden(node: sympy.Expr) -> sympy.Expr:
        if node.is_Rational or node.is_Symbol:
            return node
        if (
            node.is_Mul
            or (is_low_power(node) and node.exp.is_Integer)
            or (node.is_Add and node.has(variable))
        ):
            return node.func(*map(hidden, node.args))
        return names.setdefault(node, sympy.Dummy())

    plain = hidden(expression)
    if any(node.has(variable) for node in names):
        return None
    top, bottom = sympy.fraction(sympy.cancel(plain))
    found = sympy.Poly(top, variable).all_coeffs()[::-1]
    if bottom.has(variable) or len(found) > degree + 1:
        return None
    parts = {name: node for node, name in names.items()}
    found += [sympy.S.Zero] * (degree + 1 - len(found))
    return [sympy.factor(value / bottom).xreplace(parts) for value in found]


def solve_monomial(monomial: sympy.Expr, variable: sympy.Symbol, value: sympy.Expr) -> sympy.Expr | None:
    """The variable at which k variable, or k/variable, equals `value`. None for any other formula."""
    factor, rest = monomial.as_independent(variable, as_Add=False)
    return {variable: value / factor, 1 / variable: factor / value}.get(rest)
