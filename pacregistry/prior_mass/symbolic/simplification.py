"""Simplifying derived formulas. Each rewriting is an identity wherever the symbols are in their ranges."""

import sympy

from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.tactics import Method
from pacregistry.prior_mass.symbolic.structure import is_low_power, power
from pacregistry.symbols import G

# Factoring is fast up to this size, and would not make a longer formula readable.
_MAX_OPERATIONS = 45


def _is_algebraic(node: sympy.Expr) -> bool:
    return bool(node.is_Add or node.is_Mul or (is_low_power(node) and node.exp.q <= 2))


def shortest_form(expression: sympy.Expr, prover: Prover) -> sympy.Expr:
    """The expression with each algebraic part factored or expanded, wherever that is shorter."""
    placeholders: dict[sympy.Expr, sympy.Dummy] = {}
    quick = prover.without(Method.ALGEBRA)

    def shortest(node: sympy.Expr) -> sympy.Expr:
        if node.is_Rational:
            return node
        if not _is_algebraic(node):
            # sympy takes a square out of a root only if it knows the sign.
            is_positive = node.free_symbols <= quick.box.keys() and quick.holds(node, strict=True)
            return placeholders.setdefault(node, sympy.Dummy(positive=is_positive or None))
        node = node.func(*map(shortest, node.args))
        if sympy.count_ops(node) > _MAX_OPERATIONS or not (node.is_Add or node.is_Mul):
            return node
        return min((node, sympy.factor(node), sympy.expand(node)), key=sympy.count_ops)

    rewritten = shortest(expression).xreplace({name: node for node, name in placeholders.items()})
    return min((expression, rewritten), key=sympy.count_ops)


def exp_as_powers(exponent: sympy.Expr) -> sympy.Expr:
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


def flatten_powers(expression: sympy.Expr, variable: sympy.Symbol = G) -> sympy.Expr:
    """Rewrite (k u**a)**b as k**b u**(a b), where u contains the variable. Every such u must be positive."""

    def flattened(node: sympy.Expr) -> sympy.Expr:
        factor, rest = node.base.as_independent(variable, as_Add=False)
        if not rest.is_Pow or node.exp.is_Integer:
            return node
        return power(factor, node.exp) * power(rest.base, sympy.factor(rest.exp * node.exp))

    return expression.replace(lambda node: node.is_Pow and node.base.has(variable), flattened)
