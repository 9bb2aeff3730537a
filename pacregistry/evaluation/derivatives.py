"""Symbolic derivatives of real expressions, valid away from kinks, and tests for smoothness."""

from functools import lru_cache

import sympy

from pacregistry.atoms import ATOMS, atom_nodes, atom_of, contains_atom
from pacregistry.bounds.building import build

KINKS = (sympy.Piecewise, *(kind for kind, atom in ATOMS.items() if atom.regularity == "kinked"))


def is_elementary(node: sympy.Expr, *variables: sympy.Symbol) -> bool:
    """Whether derivatives in these variables, or in all, exist and are simple enough for sign proofs."""
    return not contains_atom(node, lambda atom: not atom.elementary, *variables)


@lru_cache(maxsize=4096)
def is_smooth(node: sympy.Expr, *variables: sympy.Symbol) -> bool:
    """Whether the expression has no kink or jump inside its domain: in these variables, or else in any."""
    switches = any(not variables or part.has(*variables) for part in node.atoms(sympy.Rel))
    return not switches and not contains_atom(node, lambda atom: atom.regularity != "smooth", *variables)


def is_differentiable(node: sympy.Expr, variable: sympy.Symbol) -> bool:
    """Whether `derivative` can differentiate the expression."""
    return all(
        atom.regularity == "kinked" or atom.derivative(index, *atom.operands(part)) is not None
        for atom, part in atom_nodes(node)
        for index, operand in enumerate(atom.operands(part))
        if operand.has(variable)
    )


def branches(node: sympy.Expr) -> list[tuple[sympy.Expr, sympy.Basic]]:
    """The (value, condition) pairs of a kinked node. The first condition that holds decides."""
    atom = atom_of(node)
    return atom.branches(*node.args) if atom else [(value, condition) for value, condition in node.args]


def as_piecewise(node: sympy.Expr) -> sympy.Expr:
    """The same expression with every kinked atom written as a Piecewise."""
    if not node.has(*KINKS[1:]):
        return node
    if node.func in KINKS:
        return sympy.Piecewise(
            *((as_piecewise(v), as_piecewise(c)) for v, c in branches(node)), evaluate=False
        )
    return build(node.func, [as_piecewise(part) for part in node.args])


def derivative(node: sympy.Expr, variable: sympy.Symbol) -> sympy.Expr:
    """The derivative. sympy's `diff` treats symbols as complex: wrong for Abs, and slow for Min and Max."""
    if not node.has(variable):
        return sympy.S.Zero
    if node == variable:
        return sympy.S.One
    if node.func in KINKS:
        return sympy.Piecewise(*((derivative(v, variable), c) for v, c in branches(node)), evaluate=False)
    atom = atom_of(node)
    parts = atom.operands(node) if atom else node.args
    slopes = [derivative(part, variable) for part in parts]
    if node.is_Add:
        return sympy.Add(*slopes)
    if atom is None:
        return sympy.Add(*(sympy.Mul(*parts[:i], slope, *parts[i + 1 :]) for i, slope in enumerate(slopes)))
    terms = []
    for index, slope in enumerate(slopes):
        if parts[index].has(variable):
            if (partial := atom.derivative(index, *parts)) is None:
                raise NotImplementedError(f"{atom.title} has no derivative")
            terms.append(partial * slope)
    return sympy.Add(*terms)
