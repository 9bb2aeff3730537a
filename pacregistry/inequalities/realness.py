"""Proving that a formula is a finite real number on a region: every argument is in its function's domain."""

import sympy

from pacregistry.atoms import atom_of
from pacregistry.atoms.base import Facts

NOT_NUMBERS = (sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.I)


def _is_real(node: sympy.Basic, facts: Facts, smooth_in: sympy.Symbol | None) -> bool:
    atom = atom_of(node)
    if atom is None:
        return node not in NOT_NUMBERS
    operands = atom.operands(node)
    if smooth_in is None or not node.has(smooth_in):
        return atom.is_real(operands, facts)
    # Only an elementary atom is ever differentiated. Of the others, continuity is all that is used.
    return atom.regularity != "discontinuous" and atom.is_real(operands, facts, inside=atom.elementary)


def why_not_real(
    expression: sympy.Expr, facts: Facts, smooth_in: sympy.Symbol | None = None
) -> sympy.Expr | None:
    """The innermost part that is not proved real, or None if all are.

    Apart from Piecewise and jumping atoms, real means continuous too. With `smooth_in`, no atom may jump in
    that variable, and an elementary expression without kinks has derivatives of every order in it.
    """
    nodes = dict.fromkeys(sympy.postorder_traversal(expression))
    return next((node for node in nodes if not _is_real(node, facts, smooth_in)), None)
