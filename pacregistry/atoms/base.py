"""The interface of an atom.

The provers trust what an atom states. The default of each method proves nothing, so an atom overrides only
what is true of it. The exceptions are `domain`, `regularity` and `elementary`, whose defaults describe a
smooth function on all the reals.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import sympy
from flint import arb

from pacregistry.arithmetic.autodiff import Framework, Tensor
from pacregistry.arithmetic.intervals import REAL_LINE, Interval
from pacregistry.arithmetic.wide import Number

SLACK = sympy.Symbol(".slack")
"""The free variable of an `AlgebraicForm`. The dot keeps its name apart from every user's symbol."""


class Facts(Protocol):
    """A prover of signs, on the region where an atom is used. False and 0 mean only "not proved"."""

    def holds(self, node: sympy.Expr, strict: bool = False) -> bool:
        """Whether the expression is proved >= 0, or > 0 if `strict`."""

    def sign(self, node: sympy.Expr, strict: bool = False) -> int:
        """1 if the expression is proved >= 0, else -1 if it is proved <= 0, else 0. `strict` excludes 0."""


@dataclass(frozen=True)
class SignCondition:
    """The condition `expression` >= 0, or > 0 if `strict`."""

    expression: sympy.Expr
    strict: bool = False

    @property
    def relation(self) -> sympy.Rel:
        return (sympy.Gt if self.strict else sympy.Ge)(self.expression, 0, evaluate=False)


@dataclass(frozen=True)
class Inverse:
    """An atom solved for one operand. `expression` is valid where it is real and `conditions` hold."""

    expression: sympy.Expr
    conditions: tuple[SignCondition, ...] = ()


@dataclass(frozen=True)
class AlgebraicForm:
    """An algebraic relaxation: the atom equals `expression` for some value of SLACK in the interval `slack`.

    For example, exp(u) = 1 + u + SLACK with SLACK >= 0. Sign proofs substitute it for the atom.
    """

    expression: sympy.Expr
    slack: Interval


class Operation:
    """One instruction of a compiled formula, implemented in each arithmetic."""

    propagates_infinity = False
    """Whether an infinite operand always gives an infinite result."""

    on_arrays: Callable[..., Number]
    """Evaluate on wide floats, one Number for each operand. The result is NaN outside the domain."""

    on_balls: Callable[..., arb]
    """Evaluate in ball arithmetic. May raise NotReal if the operands are certainly outside the domain."""

    tensor_function: str
    """The function's name in torch and jax.numpy. An operation that has none overrides `on_tensors`."""

    def on_tensors(self, framework: Framework, *operands: Tensor) -> Tensor:
        """Evaluate on torch or JAX arrays, differentiably."""
        return getattr(framework.library, self.tensor_function)(*operands)


class Atom(Operation):
    """A real function of real operands. In the methods, `index` is the position of an operand."""

    function: type
    """The sympy class of the function."""
    names: tuple[str, ...] = ()
    """The names that formula strings may use for the function, in lower case."""
    shorthands: Mapping[str, Callable[[sympy.Expr], sympy.Expr]] = {}
    """Other unary functions that formula strings may use, each defined in terms of this atom."""
    arity: tuple[int, float] = (1, 1)
    """The minimum and the maximum number of operands."""
    range: Interval = REAL_LINE
    curvature = 0
    """1 if jointly convex on the whole domain, -1 if concave. A `Unary` states intervals in its place."""
    regularity: Literal["smooth", "kinked", "discontinuous", "continuous"] = "smooth"
    """In the interior of the domain. "kinked" means continuous and piecewise smooth, with `branches`."""
    elementary = True
    """Whether the atom has a derivative that is simple enough for sign proofs."""
    exponential = False
    """Whether the last operand acts as an exponent, so that the parser must refuse a large constant there."""
    costly = False
    """Whether each new value of the operands takes a search of its own, so that callers should try few."""
    trusted = ""
    """The properties that a plugin declares without proof, in words, if there are any."""

    @property
    def title(self) -> str:
        """The atom's name in proofs and messages."""
        return self.function.__name__

    def for_node(self, node: sympy.Expr) -> "Atom":
        """The atom of this node. It differs from `self` only if one sympy class stands for many functions."""
        return self

    def operands(self, node: sympy.Expr) -> Sequence[sympy.Expr]:
        return tuple(node.args)

    def build(self, *operands: sympy.Expr) -> sympy.Expr:
        """Apply the function symbolically, skipping any simplification by sympy that is slow."""
        return self.function(*operands)

    def validate_parsed(self, *operands: sympy.Expr) -> None:
        """Raise an error if a formula string may not apply the function to these operands."""

    def is_oversized(self, *operands: sympy.Expr) -> bool:
        """Whether applying the function could make sympy compute an oversized exact number."""
        return False

    def domain(self, *operands: sympy.Expr) -> list[SignCondition]:
        """The conditions under which the value is real. In the interior of the domain, all hold strictly."""
        return []

    def is_real(self, operands: Sequence[sympy.Expr], facts: Facts, inside: bool = False) -> bool:
        """Whether the operands are proved to lie in the domain, or with `inside` in its interior."""
        return all(facts.holds(c.expression, c.strict or inside) for c in self.domain(*operands))

    def has_sign(self, sign: int, strict: bool, operands: Sequence[sympy.Expr], facts: Facts) -> bool:
        """Whether `sign` (1 or -1) times the value is proved >= 0, or > 0 if `strict`.

        An atom need not repeat here what `on_intervals` shows.
        """
        return False

    def monotonicity(self, index: int, operands: Sequence[sympy.Expr], facts: Facts) -> int:
        """1 if the atom is proved non-decreasing in that operand, -1 if non-increasing, and otherwise 0."""
        return 0

    def has_curvature(
        self, sign: int, indices: Sequence[int], operands: Sequence[sympy.Expr], facts: Facts
    ) -> bool:
        """Whether the atom is proved convex (`sign` 1) or concave (-1), jointly in the operands `indices`."""
        return sign == self.curvature

    def derivative(self, index: int, *operands: sympy.Expr) -> sympy.Expr | None:
        """The partial derivative in the interior of the domain, if it can be written with atoms."""
        return None

    def branches(self, *operands: sympy.Expr) -> list[tuple[sympy.Expr, sympy.Basic]]:
        """A kinked atom as the pairs (value, condition) of a Piecewise. The first true condition applies."""
        raise NotImplementedError

    def inverse(self, index: int, value: sympy.Expr, *operands: sympy.Expr) -> Inverse | None:
        """The operand at which the atom equals `value`, if that is unique and has a closed form."""
        return None

    def tangent(self, slope: sympy.Expr, *operands: sympy.Expr) -> sympy.Expr | None:
        """A variational form: an expression whose infimum over `slope` > 0 is the atom.

        The expression must be an increasing function of one affine combination of the operands.
        """
        return None

    def algebraic_forms(self, *operands: sympy.Expr) -> list[AlgebraicForm]:
        """The atom's algebraic relaxations, simplest first."""
        return []

    def on_intervals(self, *operands: Interval) -> Interval:
        """An interval that contains every real value of the atom on these intervals."""
        return self.range

    def interval_times_operand(self, operand: Interval) -> Interval:
        """An enclosure of u f(u) for a unary atom f, which can be tighter than the product of intervals."""
        return operand * self.on_intervals(operand)
