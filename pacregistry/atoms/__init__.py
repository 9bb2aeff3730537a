"""The functions that a formula may hold. Each has a file here, with all that the library knows about it.

The parser, the checker, the provers and the solvers ask the atom, so a new file is all that a new function
needs. Sums, products and Piecewise are not atoms: they are how atoms are put together.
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
"""By sympy class."""


def atom_of(node: sympy.Basic) -> Atom | None:
    """The function at the top of an expression. Its arguments are `atom.operands(node)`."""
    atom = ATOMS.get(type(node))
    return atom and atom.of(node)


def applied(expression: sympy.Basic) -> list[tuple[Atom, sympy.Expr]]:
    """Each atom in an expression with its node, innermost first."""
    nodes = dict.fromkeys(sympy.postorder_traversal(expression))
    return [(atom, node) for node in nodes if (atom := atom_of(node))]


@lru_cache(maxsize=4096)
def _calls(expression: sympy.Basic) -> frozenset[sympy.Expr]:
    """Kept, since walking the same formula on every call would be a tenth of a small one's time."""
    return frozenset(expression.atoms(*ATOMS))


def holds_any(expression: sympy.Basic, test: Callable[[Atom], bool], *symbols: sympy.Symbol) -> bool:
    """Whether an atom passes `test`. With `symbols`, only atoms applied to one of them count."""
    nodes = _calls(expression)
    return any(test(ATOMS[type(node)].of(node)) for node in nodes if not symbols or node.has(*symbols))
