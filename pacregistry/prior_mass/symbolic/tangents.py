"""A concave b as the infimum of its tangents, each of them a function of one affine combination of x and d.

Such a form is solved already, which gives B_min as an infimum over one temperature. It also proves that the
budget is convex: each tangent's budget is affine, and the bound's own is the largest of them.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import sympy

from pacregistry.arithmetic.intervals import POSITIVE, Interval
from pacregistry.atoms import applied
from pacregistry.bounds.exact import substitute
from pacregistry.evaluation.backends.intervals import enclosure
from pacregistry.evaluation.forms import affine_slopes
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.realness import why_not_real
from pacregistry.prior_mass.symbolic.structure import AffinePart, affine_part, monotonicity_in
from pacregistry.symbols import d, x

SLOPE = sympy.Symbol(".slope")


@dataclass(frozen=True)
class Tangents:
    """`b` grows with `x_slope` (x + `temperature` d) alone. Its infimum over SLOPE > 0 is the bound's b."""

    b: sympy.Expr
    x_slope: sympy.Expr
    temperature: sympy.Expr


def temperature_of(core: AffinePart, prover: Prover) -> sympy.Expr | None:
    """The T for which the core is a multiple of x + T d, plus a constant, if it is proved positive."""
    temperature = sympy.factor(core.d_slope / core.x_slope)
    return temperature if prover.holds(temperature, strict=True) else None


def _with_roots_merged(b: sympy.Expr) -> sympy.Expr:
    """(sqrt(u) + sqrt(v))^2 as u + v + 2 sqrt(u v), and sqrt(u) sqrt(v) as sqrt(u v)."""

    def is_root(node: sympy.Expr) -> bool:
        return bool(node.is_Pow and node.exp == sympy.S.Half and node.has(x, d))

    def merged(product: sympy.Expr) -> sympy.Expr:
        roots, others = sympy.sift(product.args, is_root, binary=True)
        return sympy.Mul(*others) * sympy.sqrt(sympy.Mul(*(root.base for root in roots)))

    def squared(square: sympy.Expr) -> sympy.Expr:
        first, second = square.base.args
        return first**2 + second**2 + 2 * first * second

    b = b.replace(lambda u: u.is_Pow and u.exp == 2 and u.base.is_Add and len(u.base.args) == 2, squared)
    return b.replace(lambda u: u.is_Mul and sum(map(is_root, u.args)) == 2, merged)


def _candidates(b: sympy.Expr, prover: Prover) -> Iterator[tuple[sympy.Expr, sympy.Expr]]:
    """Each part of b that is the infimum of some formula over SLOPE, with that formula."""
    for atom, node in applied(b):
        if not node.has(x, d):
            continue
        if (tangent := atom.tangent(SLOPE, *atom.operands(node))) is not None:
            yield node, tangent
        if node.is_Pow and node.exp == sympy.S.Half:
            constant, product = node.base.as_independent(x, d, as_Add=False)
            if product.is_Mul and len(product.args) == 2:
                u, v = constant * product.args[0], product.args[1]
                if affine_slopes(u) and affine_slopes(v) and prover.holds(u) and prover.holds(v):
                    yield node, (SLOPE * u + v / SLOPE) / 2


def tangents_of(b: sympy.Expr, prover: Prover) -> Tangents | None:
    """b's tangent form, if replacing one part gives it."""
    b, hole = _with_roots_merged(b), sympy.Symbol(".hole")
    sloped = prover.within({SLOPE: POSITIVE})
    for node, tangent in _candidates(b, prover):
        # A tangent overshoots, so what surrounds the part must be real and rise all the way up.
        span, outside = enclosure(node, prover.box), substitute(b, {node: hole})
        above = prover.within({hole: Interval(span.low, low_open=span.low_open)})
        if why_not_real(outside, above) is not None or monotonicity_in(outside, hole, above) != 1:
            continue
        form = substitute(outside, {hole: tangent})
        core = affine_part(form)
        if core and monotonicity_in(form, core.part, sloped) * sloped.sign(core.x_slope, strict=True) == 1:
            temperature = temperature_of(core, sloped)
            if temperature is not None:
                return Tangents(form, sympy.expand(core.x_slope), temperature)
    return None
