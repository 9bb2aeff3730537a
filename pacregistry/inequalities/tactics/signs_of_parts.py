"""The sign of a sum, a product or a function, from the signs of its operands."""

from typing import TYPE_CHECKING

import sympy

from pacregistry.atoms import atom_of

if TYPE_CHECKING:
    from pacregistry.inequalities.prover import Prover


def has_sign(prover: "Prover", node: sympy.Expr, strict: bool) -> bool:
    """Whether the signs of its parts show that node >= 0, or node > 0 if `strict`."""
    factor, rest = node.as_coeff_Mul()
    sign = 1 if factor > 0 else -1
    if rest.is_Mul:
        signs = [prover.sign(part, strict) for part in rest.args]
        return 0 not in signs and (-1) ** signs.count(-1) == sign
    if rest.is_Add:
        terms = [sign * term for term in rest.args]
        return all(map(prover.holds, terms)) and (not strict or any(prover.holds(u, True) for u in terms))
    atom = atom_of(rest)
    return atom is not None and atom.has_sign(sign, strict, atom.operands(rest), prover)
