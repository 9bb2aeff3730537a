"""Functions that are defined by a user's formula, such as the inverse of a comparator.

Each has an atom of its own, which holds that formula. One sympy class stands for them all.
"""

from collections.abc import Sequence
from typing import ClassVar

import sympy
from sympy.printing.printer import Printer

from pacregistry.arithmetic import balls
from pacregistry.atoms.base import Atom
from pacregistry.pickling import stored


@stored
class _AtomLeaf(sympy.AtomicExpr):  # type: ignore[misc]
    """A sympy leaf that carries an atom, so that an expression is pickled with it."""

    is_commutative = True
    atom: "Defined"

    def __new__(cls, atom: "Defined") -> "_AtomLeaf":
        leaf: _AtomLeaf = super().__new__(cls)
        leaf.atom = atom
        return leaf

    def __getnewargs__(self) -> tuple["Defined"]:
        return (self.atom,)

    def __getstate__(self) -> None:
        return None

    def _hashable_content(self) -> tuple[str]:
        return (self.atom.identity,)

    def _sympystr(self, printer: Printer) -> str:
        return self.atom.title


@stored
class DefinedCall(sympy.Function):  # type: ignore[misc]
    """A defined function applied to its operands."""

    @property
    def atom(self) -> "Defined":
        leaf: _AtomLeaf = self.args[0]
        return leaf.atom

    def _eval_evalf(self, prec: int) -> sympy.Expr | None:
        values = [operand.evalf(prec // 3 + 20) for operand in self.args[1:]]
        if not all(value.is_Number and value.is_finite for value in values):
            return None
        with balls.precision(prec + 64):
            ball = self.atom.on_balls(*(balls.from_fraction(sympy.Rational(value)) for value in values))
        return sympy.Float(sympy.Rational(balls.midpoint(ball)), precision=prec) if ball.is_finite() else None

    def _sympystr(self, printer: Printer) -> str:
        return f"{self.atom.title}({', '.join(map(printer._print, self.args[1:]))})"

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
        text = rf"{self.atom.latex_name}\left({', '.join(map(printer._print, self.args[1:]))}\right)"
        return text if exp is None else rf"\left({text}\right)^{{{exp}}}"


class Defined(Atom):
    """The base of their atoms."""

    function = DefinedCall
    arity = (1, float("inf"))
    regularity = "continuous"
    elementary = False
    latex_name: ClassVar[str]

    @property
    def identity(self) -> str:
        """Text that is the same for two atoms exactly if they are the same function."""
        raise NotImplementedError

    @property
    def definition(self) -> tuple[str, tuple[sympy.Basic, ...]]:
        """The sentence that defines the function, and the formulas for its braces."""
        raise NotImplementedError

    def for_node(self, node: sympy.Expr) -> "Defined":
        atom: Defined = node.atom
        return atom

    def operands(self, node: sympy.Expr) -> Sequence[sympy.Expr]:
        return tuple(node.args[1:])

    def build(self, *operands: sympy.Expr) -> sympy.Expr:
        return DefinedCall(_AtomLeaf(self), *operands)


# A placeholder, which registers DefinedCall in ATOMS. `for_node` gives each node's actual atom.
ATOM = Defined()
