"""Writing a concave b as the infimum of its tangents, each a function of one combination x + T d.

For KL, the Gibbs posterior minimises each tangent, so B_min is an infimum over one variable. The form also
proves that the budget, the largest d with b(x, d) <= G, is convex in x: each tangent's budget is affine, and
the bound's budget is their supremum.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import sympy

from pacregistry.arithmetic.intervals import POSITIVE, Interval
from pacregistry.atoms import atom_nodes
from pacregistry.bounds.building import substitute
from pacregistry.evaluation.backends.intervals import enclosure
from pacregistry.evaluation.forms import affine_slopes
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.realness import why_not_real
from pacregistry.prior_mass.symbolic.structure import AffinePart, affine_part, monotonicity_in
from pacregistry.symbols import d, x

SLOPE = sympy.Symbol(".slope")


@dataclass(frozen=True)
class TangentForm:
    """`b` is non-decreasing in x + `temperature` d, and its infimum over SLOPE > 0 is the bound's b.

    x and d occur in `b` only through `x_slope` (x + `temperature` d).
    """

    b: sympy.Expr
    x_slope: sympy.Expr
    temperature: sympy.Expr


def temperature_of(core: AffinePart, prover: Prover) -> sympy.Expr | None:
    """The T for which `core` is a multiple of x + T d plus a constant, or None unless T > 0 is proved."""
    temperature = sympy.factor(core.d_slope / core.x_slope)
    return temperature if prover.holds(temperature, strict=True) else None


def _merge_square_roots(b: sympy.Expr) -> sympy.Expr:
    """Rewrite (sqrt(u) + sqrt(v))^2 as u + v + 2 sqrt(u v), and sqrt(u) sqrt(v) as sqrt(u v)."""

    def is_root(node: sympy.Expr) -> bool:
        return bool(node.is_Pow and node.exp == sympy.S.Half and node.has(x, d))

    def merge_product(product: sympy.Expr) -> sympy.Expr:
        roots, others = sympy.sift(product.args, is_root, binary=True)
        return sympy.Mul(*others) * sympy.sqrt(sympy.Mul(*(root.base for root in roots)))

    def expand_square(square: sympy.Expr) -> sympy.Expr:
        first, second = square.base.args
        return first**2 + second**2 + 2 * first * second

    b = b.replace(
        lambda u: u.is_Pow and u.exp == 2 and u.base.is_Add and len(u.base.args) == 2, expand_square
    )
    return b.replace(lambda u: u.is_Mul and sum(map(is_root, u.args)) == 2, merge_product)


def _parts_with_tangents(b: sympy.Expr, prover: Prover) -> Iterator[tuple[sympy.Expr, sympy.Expr]]:
    """Each part of b that is the infimum of some formula over SLOPE, with that formula."""
    for atom, node in atom_nodes(b):
        if not node.has(x, d):
            continue
        if (tangent := atom.tangent(SLOPE, *atom.operands(node))) is not None:
            yield node, tangent
        if node.is_Pow and node.exp == sympy.S.Half:
            constant, product = node.base.as_independent(x, d, as_Add=False)
            if product.is_Mul and len(product.args) == 2:
                u, v = constant * product.args[0], product.args[1]
                if affine_slopes(u) and affine_slopes(v) and prover.holds(u) and prover.holds(v):
                    # The AM-GM inequality, with equality at the best slope.
                    yield node, (SLOPE * u + v / SLOPE) / 2


def tangent_form(b: sympy.Expr, prover: Prover) -> TangentForm | None:
    """The tangent form of b, if replacing one subexpression by its tangents gives one."""
    b, hole = _merge_square_roots(b), sympy.Symbol(".hole")
    with_slope = prover.within({SLOPE: POSITIVE})
    for node, tangent in _parts_with_tangents(b, prover):
        # A tangent can exceed the part's own range, so the outer formula must be real and non-decreasing
        # for all larger values too.
        node_range, outer = enclosure(node, prover.box), substitute(b, {node: hole})
        with_hole = prover.within({hole: Interval(node_range.low, low_open=node_range.low_open)})
        if why_not_real(outer, with_hole) is not None or monotonicity_in(outer, hole, with_hole) != 1:
            continue
        form = substitute(outer, {hole: tangent})
        core = affine_part(form)
        if (
            core
            and monotonicity_in(form, core.part, with_slope) * with_slope.sign(core.x_slope, strict=True) == 1
        ):
            temperature = temperature_of(core, with_slope)
            if temperature is not None:
                return TangentForm(form, sympy.expand(core.x_slope), temperature)
    return None
