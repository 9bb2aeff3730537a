"""Limits on exact numbers. sympy works them out in single steps, which cannot be interrupted."""

import math

import sympy

MAX_BITS = 4_000
"""The largest exact number, about 1e1200, that a formula may hold or build."""
# Up to this product of a root's order and its bits, sympy simplifies it within a second.
_MAX_ROOT_COST = 500_000


def bits(expression: sympy.Basic) -> int:
    """The size of the largest exact number in an expression."""
    sizes = (int(max(abs(number.p), number.q)).bit_length() for number in expression.atoms(sympy.Rational))
    return max(sizes, default=1)


def _root_cost(expression: sympy.Basic) -> int:
    """To simplify a q-th root of an integer, sympy builds powers of it with exponents up to q."""
    roots = [
        power for power in expression.atoms(sympy.Pow) if power.base.is_Rational and power.exp.is_Rational
    ]
    return math.lcm(*(power.exp.q for power in roots)) * bits(expression)


def product_explodes(*factors: sympy.Expr) -> bool:
    return _root_cost(sympy.Tuple(*factors)) > _MAX_ROOT_COST


def power_explodes(base: sympy.Expr, exponent: sympy.Expr) -> bool:
    constant = exponent.as_coeff_Add()[0]
    if not constant.is_Rational or base in (0, 1):
        return False
    numeric = any(factor.is_number for factor in sympy.Mul.make_args(base))
    hard_root = numeric and constant.q * _root_cost(base) > _MAX_ROOT_COST
    return bool(hard_root or abs(constant) * (bits(base) - 1) > MAX_BITS)
