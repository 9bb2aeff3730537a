"""Size limits on exact numbers, and tests of whether building an expression would exceed them.

sympy computes a power of an integer in one step, which no time limit can interrupt. So an oversized
computation has to be foreseen.
"""

import math

import sympy

MAX_BITS = 4_000
"""The size of the largest exact number, about 1e1200, that a formula may contain or produce."""
# Up to this product of a root's order and its bits, sympy simplifies it within a second.
_MAX_ROOT_COST = 500_000
# A power of this many bits takes a few seconds, and one of 1e11 bits fills the memory.
_MAX_INTERMEDIATE_BITS = 10_000_000


def bits(expression: sympy.Basic) -> int:
    """The bit length of the largest numerator or denominator in an expression."""
    sizes = (int(max(abs(number.p), number.q)).bit_length() for number in expression.atoms(sympy.Rational))
    return max(sizes, default=1)


def _root_cost(expression: sympy.Basic) -> int:
    """An estimate of sympy's work. To simplify a q-th root of an integer, it builds powers up to the q-th."""
    roots = [
        power for power in expression.atoms(sympy.Pow) if power.base.is_Rational and power.exp.is_Rational
    ]
    return math.lcm(*(power.exp.q for power in roots)) * bits(expression)


def is_oversized_product(*factors: sympy.Expr) -> bool:
    return _root_cost(sympy.Tuple(*factors)) > _MAX_ROOT_COST


def is_oversized_power(base: sympy.Expr, exponent: sympy.Expr) -> bool:
    constant = exponent.as_coeff_Add()[0]
    if not constant.is_Rational or base in (0, 1):
        return False
    numeric = any(factor.is_number for factor in sympy.Mul.make_args(base))
    hard_root = numeric and constant.q * _root_cost(base) > _MAX_ROOT_COST
    return bool(hard_root or abs(constant) * (bits(base) - 1) > MAX_BITS)


def has_oversized_log(expression: sympy.Basic) -> bool:
    """Whether some part is k log(v), for a constant v, with v**k too large even as an intermediate value.

    sympy computes v**k, at any depth, whenever it combines logarithms, as `simplify` and `roots` do.
    """
    for product in expression.atoms(sympy.Mul):
        k, rest = product.as_coeff_Mul(rational=True)
        constants = [logarithm for logarithm in rest.atoms(sympy.log) if logarithm.is_number]
        if any(max(abs(k.p), k.q) * bits(logarithm) > _MAX_INTERMEDIATE_BITS for logarithm in constants):
            return True
    return False


def is_oversized_exp(exponent: sympy.Expr) -> bool:
    """Whether building exp(exponent) would make sympy compute an oversized v**k from a part k log(v).

    In each term sympy combines the logarithms of one factor after another, and stops after the first
    non-constant factor that is not a logarithm. If there is none, it turns exp(k log v) into v**k.
    """
    for term in sympy.Add.make_args(exponent):
        for factor in term.args if term.is_Mul else ():
            if has_oversized_log(factor):
                return True
            if factor.free_symbols and factor.func is not sympy.log:
                break
        if term.is_Mul and term.is_number and has_oversized_log(term):
            return True
    return False
