"""Shorter ways to write a derived formula. Every rewriting is an identity on the prover's box."""

import sympy

from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.tactics import Method
from pacregistry.prior_mass.symbolic.structure import is_low_power, power
from pacregistry.symbols import G

# Factoring is quick up to here, and a longer formula would not become readable by it.
_MOST_OPERATIONS = 45


def _is_algebraic(node: sympy.Expr) -> bool:
    return bool(node.is_Add or node.is_Mul or (is_low_power(node) and node.exp.q <= 2))


def tidied(expression: sympy.Expr, prover: Prover) -> sympy.Expr:
    """The expression with each algebraic part factored or multiplied out, wherever that is shorter."""
    names: dict[sympy.Expr, sympy.Dummy] = {}
    quick = prover.without(Method.ALGEBRA)

    def shortest(node: sympy.Expr) -> sympy.Expr:
        if node.is_Rational:
            return node
        if not _is_algebraic(node):
            # sympy takes a square out of a root only if it knows the sign.
            known = node.free_symbols <= quick.box.keys() and quick.holds(node, strict=True)
            return names.setdefault(node, sympy.Dummy(positive=known or None))
        node = node.func(*map(shortest, node.args))
        if sympy.count_ops(node) > _MOST_OPERATIONS or not (node.is_Add or node.is_Mul):
            return node
        return min((node, sympy.factor(node), sympy.expand(node)), key=sympy.count_ops)

    found = shortest(expression).xreplace({name: node for node, name in names.items()})
    return min((expression, found), key=sympy.count_ops)


def exponential(exponent: sympy.Expr) -> sympy.Expr:
    """exp(exponent), with each term k log(u) written as the factor u**k."""
    factors, rest = [], []
    for term in sympy.Add.make_args(exponent):
        logs = [factor for factor in sympy.Mul.make_args(term) if factor.func is sympy.log]
        if len(logs) != 1:
            rest.append(term)
            continue
        base, k = logs[0].args[0], term / logs[0]
        factors.append(power(1 / base, -k) if k.could_extract_minus_sign() else power(base, k))
    return sympy.Mul(*factors) * sympy.exp(sympy.Add(*rest))


def one_power(expression: sympy.Expr, variable: sympy.Symbol = G) -> sympy.Expr:
    """(k u**a)**b as k**b u**(a b), where u holds the variable. Every such u must be positive."""

    def flattened(node: sympy.Expr) -> sympy.Expr:
        factor, rest = node.base.as_independent(variable, as_Add=False)
        if not rest.is_Pow or node.exp.is_Integer:
            return node
        return power(factor, node.exp) * power(rest.base, sympy.factor(rest.exp * node.exp))

    return expression.replace(lambda node: node.is_Pow and node.base.has(variable), flattened)
