"""What an atom can state. Every default claims nothing, so an atom states only what is true of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import sympy
from flint import arb

from pacregistry.arithmetic.autodiff import Framework, Tensor
from pacregistry.arithmetic.intervals import EVERYTHING, Interval
from pacregistry.arithmetic.wide import Number

SLACK = sympy.Symbol(".slack")


class Facts(Protocol):
    """What is known about signs where the atom is used. False means only that it was not proved."""

    def holds(self, node: sympy.Expr, strict: bool = False) -> bool:
        """Whether the expression is >= 0, or > 0 if `strict`."""

    def sign(self, node: sympy.Expr, strict: bool = False) -> int:
        """1 if `holds`, -1 if that is so of its negative, and otherwise 0."""


@dataclass(frozen=True)
class SignCondition:
    """That `expression` is >= 0, or > 0 if `strict`."""

    expression: sympy.Expr
    strict: bool = False

    @property
    def relation(self) -> sympy.Rel:
        return (sympy.Gt if self.strict else sympy.Ge)(self.expression, 0, evaluate=False)


@dataclass(frozen=True)
class Inverse:
    """The operand at which an atom takes a value. It is right where it is real and `conditions` hold."""

    expression: sympy.Expr
    conditions: tuple[SignCondition, ...] = ()


@dataclass(frozen=True)
class AlgebraicForm:
    """The atom equals this algebraic `expression` for some SLACK in `slack`. Sign proofs use it."""

    expression: sympy.Expr
    slack: Interval


class Operation:
    """A step of a program, in each kind of arithmetic."""

    keeps_poles = False
    """Whether an infinite operand gives an infinite result."""

    on_arrays: Callable[..., Number]
    """A method that takes a Number for each operand. It never overflows, and is NaN outside the domain."""

    def on_balls(self, *operands: arb) -> arb:
        """Raises NotReal where the operands are certainly outside the domain."""
        raise NotImplementedError

    def on_tensors(self, framework: Framework, *operands: Tensor) -> Tensor:
        raise NotImplementedError


class Atom(Operation):
    """A function of real operands. `index` is the position of an operand, and a `way` is 1 or -1."""

    function: type
    """Its sympy class."""
    names: tuple[str, ...] = ()
    """Its names in strings, in lower case. Without one, it occurs only in what the library derives."""
    shorthands: Mapping[str, Callable[[sympy.Expr], sympy.Expr]] = {}
    """Other functions of one operand that strings may hold, written in terms of this one."""
    arity: tuple[int, float] = (1, 1)
    """The least and the most operands."""
    range: Interval = EVERYTHING
    regularity: Literal["smooth", "kinked", "jumping", "continuous"] = "smooth"
    """Inside its domain. A kinked atom has `branches`. Of a continuous one nothing more is known."""
    elementary = True
    """Whether its derivative is simple enough for sign proofs."""
    exponential = False
    """Whether its last operand acts as an exponent, so that a large constant there must be refused."""
    trusted = ""
    """What is taken on a plugin's word, if anything."""

    @property
    def title(self) -> str:
        return self.function.__name__

    def of(self, node: sympy.Expr) -> "Atom":
        """The atom that describes this node."""
        return self

    def operands(self, node: sympy.Expr) -> Sequence[sympy.Expr]:
        return tuple(node.args)

    def build(self, *operands: sympy.Expr) -> sympy.Expr:
        """The node, without any evaluation by sympy that is slow."""
        return self.function(*operands)

    def check_typed(self, *operands: sympy.Expr) -> None:
        """Raise an error if a formula that is typed may not apply it to these operands."""

    def explodes(self, *operands: sympy.Expr) -> bool:
        """Whether sympy, building this node, could start on an exact number that it cannot finish."""
        return False

    def domain(self, *operands: sympy.Expr) -> list[SignCondition]:
        """What makes it real. If all hold strictly, it is as regular as `regularity` says."""
        return []

    def is_real(self, operands: Sequence[sympy.Expr], facts: Facts, inside: bool = False) -> bool:
        """Whether the operands are proved to lie in the domain, or strictly `inside` it."""
        return all(facts.holds(need.expression, need.strict or inside) for need in self.domain(*operands))

    def has_sign(self, way: int, strict: bool, operands: Sequence[sympy.Expr], facts: Facts) -> bool:
        """Whether `way` times its value is proved >= 0, or > 0, beyond what intervals show."""
        return False

    def monotonicity(self, index: int, operands: Sequence[sympy.Expr], facts: Facts) -> int:
        """1 if it is proved not to decrease in that operand, -1 if not to increase, and otherwise 0."""
        return 0

    def has_curvature(
        self, way: int, moving: Sequence[int], operands: Sequence[sympy.Expr], facts: Facts
    ) -> bool:
        """Whether it is proved convex (`way` 1) or concave (-1), jointly in the `moving` operands."""
        return False

    def derivative(self, index: int, *operands: sympy.Expr) -> sympy.Expr | None:
        """The partial derivative inside the domain, in terms of atoms."""
        return None

    def branches(self, *operands: sympy.Expr) -> list[tuple[sympy.Expr, sympy.Basic]]:
        """For a kinked atom, (value, condition) pairs. The first condition that holds decides."""
        raise NotImplementedError

    def inverse(self, index: int, value: sympy.Expr, *operands: sympy.Expr) -> Inverse | None:
        """The operand at which it equals `value`, if there is only one."""
        return None

    def tangent(self, slope: sympy.Expr, *operands: sympy.Expr) -> sympy.Expr | None:
        """An expression whose infimum over `slope` > 0 is the atom.

        It is an increasing function of one affine combination of the operands.
        """
        return None

    def algebraic_forms(self, *operands: sympy.Expr) -> list[AlgebraicForm]:
        """The simplest first."""
        return []

    def on_intervals(self, *operands: Interval) -> Interval:
        """An interval that holds every real value that it takes on these."""
        return self.range

    def times_operand(self, operand: Interval) -> Interval:
        """The same for u f(u), which an atom may know better than the product of two intervals does."""
        return operand * self.on_intervals(operand)
