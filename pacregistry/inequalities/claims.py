"""The statements that a proof step can make. Each is asserted at every point of the step's region."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.bounds.bound import Bound
from pacregistry.pickling import stored


class Claim:
    """A statement that can be tested at a point, without reference to the argument for it."""


@stored
@dataclass(frozen=True)
class Relation(Claim):
    """An inequality or an identity. Unlike sympy's relations, it is never evaluated."""

    left: sympy.Expr
    operator: Literal[">=", ">", "<=", "<", "="]
    right: sympy.Expr | int

    def __str__(self) -> str:
        return f"{self.left} {self.operator} {self.right}"

    def as_sympy(self) -> sympy.Basic:
        operator = "==" if self.operator == "=" else self.operator
        return sympy.Rel(self.left, self.right, operator, evaluate=False)


@dataclass(frozen=True)
class IsReal(Claim):
    """The formula is a finite real number."""

    formula: sympy.Expr


@dataclass(frozen=True)
class IsMonotone(Claim):
    """The formula is non-decreasing in the variable if `direction` is 1, and non-increasing if it is -1."""

    formula: sympy.Expr
    variable: sympy.Symbol
    direction: int


@dataclass(frozen=True)
class HasCurvature(Claim):
    """The formula is convex in the variable if `sign` is 1, and concave if it is -1."""

    formula: sympy.Expr
    variable: sympy.Symbol
    sign: int


@dataclass(frozen=True)
class HasJointCurvature(Claim):
    """The formula is jointly convex in the variables if `sign` is 1, and jointly concave if it is -1."""

    formula: sympy.Expr
    variables: tuple[sympy.Symbol, ...]
    sign: int


@dataclass(frozen=True)
class ForSomeIndex(Claim):
    """The relation holds at one or more of index = 0, 1, ..., count - 1."""

    index: sympy.Symbol
    count: sympy.Expr
    relation: Relation


@dataclass(frozen=True)
class DivergenceAtMost(Claim):
    """For every prior and posterior, the divergence of `other` is at most g(d), where d is that of `D`."""

    D: sympy.Expr
    other: sympy.Expr
    g: sympy.Expr


@dataclass(frozen=True)
class BoundAtMost(Claim):
    """With these values for its symbols, which are in range, min(max_loss, bound) is at most `target`.

    A uniform parameter that has no value is at its infimum.
    """

    bound: Bound
    values: Mapping[sympy.Symbol, sympy.Expr]
    target: sympy.Expr


def lies_in(value: sympy.Expr, side: Interval) -> list[Claim]:
    """That the value lies in the closure of the interval."""
    low = [Relation(value, ">=", sympy.Rational(side.low))] if isinstance(side.low, Fraction) else []
    high = [Relation(value, "<=", sympy.Rational(side.high))] if isinstance(side.high, Fraction) else []
    return [*low, *high]


def at_least_capped(b: sympy.Expr, target: sympy.Expr, cap: sympy.Expr) -> Relation:
    """That b >= min(cap, target)."""
    return Relation(b, ">=", sympy.Min(cap, target, evaluate=False) if cap.is_finite else target)
