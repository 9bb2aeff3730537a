"""Reading the shape of a formula, for the derivations. Whatever is not proved counts as unknown."""

from dataclasses import dataclass

import sympy

from pacregistry.arithmetic.intervals import NON_NEGATIVE
from pacregistry.assumptions.domain import setting_domain
from pacregistry.atoms import atom_of
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.exact import substitute
from pacregistry.evaluation.compiled_bound import b_in_excess
from pacregistry.evaluation.forms import affine_slopes
from pacregistry.inequalities.signs import Signs
from pacregistry.symbols import d, x

# Bounds in use hold squares and cubes. The terms of a higher power take sympy seconds to multiply out.
_MOST_DEGREE = 4


def is_low_power(node: sympy.Expr) -> bool:
    """Whether this is a rational power that is safe to multiply out."""
    return bool(node.is_Pow and node.exp.is_Rational and abs(node.exp) <= _MOST_DEGREE)


def in_excess(bound: Bound) -> tuple[sympy.Expr, Signs]:
    """b with d standing for its excess over D(1), and a prover of signs for every excess from 0 up."""
    signs = setting_domain(bound).signs(thorough=True).within({d: NON_NEGATIVE})
    return b_in_excess(bound), signs


def power(base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
    """base**exponent, without an exact root that sympy could not finish."""
    u, v = sympy.Dummy(), sympy.Dummy()
    return substitute(u**v, {u: base, v: exponent})


def direction(expression: sympy.Expr, part: sympy.Expr, signs: Signs) -> int:
    """1 if the expression is continuous in `part` and does not fall as it grows, -1 if it does not rise.

    It is 0 if neither is proved.
    """
    if expression == part:
        return 1
    atom = atom_of(expression)
    operands = atom.operands(expression) if atom else expression.args
    moving = [index for index, operand in enumerate(operands) if operand.has(part)]
    if expression.is_Add:
        trends = [1] * len(moving)
    elif expression.is_Mul and len(moving) == 1:
        trends = [signs.sign(sympy.Mul(*(factor for factor in operands if not factor.has(part))))]
    elif atom and atom.regularity != "jumping":
        trends = [atom.monotonicity(index, operands, signs) for index in moving]
    else:
        return 0
    ways = {trend * direction(operands[i], part, signs) for i, trend in zip(moving, trends, strict=True)}
    return ways.pop() if len(ways) == 1 else 0


def parts_holding(expression: sympy.Expr, *symbols: sympy.Symbol) -> list[sympy.Expr]:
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


def affine_core(b: sympy.Expr) -> AffinePart | None:
    for part in parts_holding(b, x, d):
        if (slopes := affine_slopes(part)) and 0 not in slopes:
            return AffinePart(part, *slopes)
    return None


def coefficients(expression: sympy.Expr, variable: sympy.Symbol, degree: int) -> list[sympy.Expr] | None:
    """Those of a polynomial of at most this degree, from the constant up. None if it is no such thing.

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


def solved_monomial(monomial: sympy.Expr, variable: sympy.Symbol, value: sympy.Expr) -> sympy.Expr | None:
    """The variable at which k variable, or k/variable, equals `value`. None for any other formula."""
    factor, rest = monomial.as_independent(variable, as_Add=False)
    return {variable: value / factor, 1 / variable: factor / value}.get(rest)
