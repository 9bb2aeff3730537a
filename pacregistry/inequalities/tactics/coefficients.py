"""The quick test of a sign: as a ratio of polynomials, every factor has coefficients of one sign.

Each part that is not algebraic becomes a variable that ranges over the part's enclosure. The polynomial
inequality then covers the true values, and more.
"""

import math

import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.rewriting import parts
from pacregistry.inequalities.tactics.cylindrical_decomposition import non_negative_by_coefficients
from pacregistry.inequalities.tactics.polynomials import TooHard, is_root
from pacregistry.step_budget import spend


def evident(region: Region, node: sympy.Expr) -> bool:
    """Whether the test shows that the node, which must be real on the region, is never negative."""
    spend(20)
    box: dict[sympy.Symbol, Interval] = {}
    names: dict[sympy.Expr, sympy.Symbol] = {}
    # A symbol under a root is written as a power of that root, so that n and sqrt(n) stay tied.
    orders: dict[sympy.Symbol, int] = {}
    for root in parts(node, sympy.Pow):
        if is_root(root) and root.base.is_Symbol and region.span(root.base).low >= 0:
            orders[root.base] = math.lcm(orders.get(root.base, 1), root.exp.q)

    def variable(part: sympy.Expr) -> sympy.Expr:
        span = region.span(part)
        if span.low == span.high:
            return sympy.Rational(span.low)
        name = names.setdefault(part, sympy.Symbol(f"a{len(names)}"))
        box[name] = span
        return name

    def algebraic(part: sympy.Expr) -> sympy.Expr:
        base, exponent = part.args if part.is_Pow else (part, sympy.S.One)
        if part.is_Rational:
            return part
        if base in orders and exponent.is_Rational and (exponent * orders[base]).is_Integer:
            return variable(base ** sympy.Rational(1, orders[base])) ** (exponent * orders[base])
        if part.is_Add or part.is_Mul:
            return part.func(*map(algebraic, part.args))
        if part.is_Pow and exponent.is_Integer:
            return algebraic(base) ** exponent
        return variable(part)

    try:
        return non_negative_by_coefficients(algebraic(node), box)
    except TooHard:
        return False
