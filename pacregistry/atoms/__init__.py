"""Atoms: the functions that a formula may contain, such as exp, log and klinv.

As in cvxpy, each atom is a class that states its domain, sign, monotonicity and curvature. It also evaluates
itself in each arithmetic. The parser, the provers and the solvers get these facts from the atom, so a new
function needs only a new file here that defines `ATOM`. Sums, products and Piecewise are not atoms.
"""

import importlib
import pkgutil
from collections.abc import Callable
from functools import lru_cache

import sympy

from pacregistry.atoms.base import Atom

ATOMS: dict[type, Atom] = {
    atom.function: atom
    for module in pkgutil.iter_modules(__path__)
    if (atom := getattr(importlib.import_module(f"{__name__}.{module.name}"), "ATOM", None))
}
"""Every atom, keyed by its sympy class."""


def atom_of(node: sympy.Basic) -> Atom | None:
    """The atom at the root of an expression, if there is one. Its arguments are `atom.operands(node)`."""
    atom = ATOMS.get(type(node))
    return atom and atom.for_node(node)


def atom_nodes(expression: sympy.Basic) -> list[tuple[Atom, sympy.Expr]]:
    """The pairs (atom, node) for each distinct application of an atom in an expression, innermost first."""
    nodes = dict.fromkeys(sympy.postorder_traversal(expression))
    return [(atom, node) for node in nodes if (atom := atom_of(node))]


@lru_cache(maxsize=4096)
def _atom_applications(expression: sympy.Basic) -> frozenset[sympy.Expr]:
    """Cached, since walking the formula again would take a tenth of the time of a small library call."""
    return frozenset(expression.atoms(*ATOMS))


def contains_atom(expression: sympy.Basic, test: Callable[[Atom], bool], *symbols: sympy.Symbol) -> bool:
    """Whether some atom in the expression passes `test`. Given `symbols`, it must depend on one of them."""
    nodes = _atom_applications(expression)
    return any(test(ATOMS[type(node)].for_node(node)) for node in nodes if not symbols or node.has(*symbols))
