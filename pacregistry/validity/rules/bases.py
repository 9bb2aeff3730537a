"""Change of base: a^u = exp(u log a) for a > 0, so Catoni's function is found in any base."""

from dataclasses import replace

import sympy

from pacregistry.inequalities.claims import Relation
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.rewriting import exact_subs, subexpressions
from pacregistry.inequalities.tactics.polynomials import TooHard
from pacregistry.symbols import x
from pacregistry.validity.goal import Goal


def _logarithm(prover: Prover, factor: sympy.Expr) -> sympy.Expr | None:
    """The logarithm of an exponential, or of a power with a variable exponent and a positive base."""
    if factor.func is sympy.exp:
        return factor.args[0]
    if not factor.is_Pow or factor.exp.is_number or factor.base.has(x):
        return None
    base = factor.base
    return factor.exp * sympy.log(base) if prover.is_real(base) and prover.holds(base, strict=True) else None


def _as_one_exponential(prover: Prover, product: sympy.Expr) -> sympy.Expr:
    """The product with its exponentials as one, if the risk is in any of them."""
    logs = {factor: _logarithm(prover, factor) for factor in sympy.Mul.make_args(product)}
    exponent = sympy.Add(*(log for log in logs.values() if log is not None))
    if not exponent.has(x):
        return product
    return sympy.Mul(*(factor for factor, log in logs.items() if log is None)) * sympy.exp(exponent)


def in_base_e(goal: Goal) -> Goal:
    """The same goal, with every exponential of the risk as a single exp, unless that is too large."""
    holders = [
        node
        for node in subexpressions(goal.b, sympy.Mul, sympy.Pow)
        if any(f.as_base_exp()[1].has(x) for f in sympy.Mul.make_args(node))
    ]
    try:
        b = exact_subs(goal.b, {node: _as_one_exponential(goal.prover, node) for node in holders})
        if b == goal.b:
            return goal
        joined = goal.with_formula(b)
    except TooHard:
        return goal
    step = goal.region.step(Relation(goal.b, "=", joined.b), "In base e, b is {}.", joined.b)
    return replace(joined, setup=goal.setup + step)
