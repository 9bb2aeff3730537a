"""The composition rules of disciplined convex programming, for one node of a formula.

Each function reduces a property of a node to properties of its operands. Everything that walks a formula for
its monotonicity or curvature uses these two, with its own source of `Facts` about signs.
"""

from collections.abc import Sequence

import sympy

from pacregistry.atoms import atom_of
from pacregistry.atoms.base import Facts


def monotone_operands(
    node: sympy.Expr, variables: Sequence[sympy.Expr], facts: Facts
) -> list[tuple[sympy.Expr, int]] | None:
    """Each operand that holds a variable, with the direction in which the node moves as that operand grows.

    A direction is 1 or -1, or 0 if neither is known. A product's operand is what its constant multiplies.
    The result is None where no rule applies: for a symbol, a Piecewise, or a product with no constant.
    """
    if node.is_Add:
        return [(term, 1) for term in node.args if term.has(*variables)]
    if node.is_Mul:
        constant = sympy.Mul(*(factor for factor in node.args if not factor.has(*variables)))
        rest = sympy.Mul(*(factor for factor in node.args if factor.has(*variables)))
        return None if constant == 1 else [(rest, facts.sign(constant))]
    if (atom := atom_of(node)) is None:
        return None
    operands = atom.operands(node)
    return [(u, atom.monotonicity(i, operands, facts)) for i, u in enumerate(operands) if u.has(*variables)]


def curved_operands(
    node: sympy.Expr, variables: Sequence[sympy.Expr], sign: int, facts: Facts
) -> list[tuple[sympy.Expr, int]] | None:
    """The curvature that each operand needs for the node to be convex (`sign` 1) or concave (-1).

    A curvature of 0 means that the operand must be affine. The result is None where no rule applies.
    """
    if atom := atom_of(node):
        operands = atom.operands(node)
        moving = [index for index, operand in enumerate(operands) if operand.has(*variables)]
        if not atom.has_curvature(sign, moving, operands, facts):
            return None
    directions = monotone_operands(node, variables, facts)
    return directions and [(operand, sign * direction) for operand, direction in directions]
