"""Other bases: a^u = exp(u log a) for a > 0, so Catoni's function is found in any base."""

from dataclasses import replace

import sympy

from pacregistry.inequalities.nonnegative import is_real, positive
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.rewriting import parts, put
from pacregistry.inequalities.steps import say
from pacregistry.inequalities.tactics.polynomials import TooHard
from pacregistry.symbols import x
from pacregistry.validity.claim import Claim


def _logarithm(region: Region, factor: sympy.Expr) -> sympy.Expr | None:
    """That of an exponential, or of a power with a variable exponent and a positive base."""
    if factor.func is sympy.exp:
        return factor.args[0]
    if not factor.is_Pow or factor.exp.is_number or factor.base.has(x):
        return None
    base = factor.base
    return factor.exp * sympy.log(base) if is_real(region, base) and positive(region, base) else None


def _joined(region: Region, product: sympy.Expr) -> sympy.Expr:
    """The product with its exponentials as one, if the risk is in any of them."""
    logs = {factor: _logarithm(region, factor) for factor in sympy.Mul.make_args(product)}
    exponent = sympy.Add(*(log for log in logs.values() if log is not None))
    if not exponent.has(x):
        return product
    return sympy.Mul(*(factor for factor, log in logs.items() if log is None)) * sympy.exp(exponent)


def in_base_e(claim: Claim) -> Claim:
    """The same claim, with every exponential of the risk as a single exp, unless that is too large."""
    holders = [
        node
        for node in parts(claim.b, sympy.Mul, sympy.Pow)
        if any(f.as_base_exp()[1].has(x) for f in sympy.Mul.make_args(node))
    ]
    try:
        b = put(claim.b, {node: _joined(claim.region, node) for node in holders})
        if b == claim.b:
            return claim
        claim = claim.of(b)
    except TooHard:
        return claim
    return replace(claim, setup=claim.setup + say("With one exponential, the bound is {}.", claim.b))
