"""The principal branch of Lambert's W: the w >= -1 with w exp(w) = u."""

import math
from collections.abc import Sequence

import numpy as np
import sympy
from flint import arb

from pacregistry.arithmetic import balls, wide
from pacregistry.arithmetic.autodiff import Framework, Tensor
from pacregistry.arithmetic.intervals import NON_NEGATIVE, REAL_LINE, Interval
from pacregistry.arithmetic.wide import Number, narrow
from pacregistry.atoms.base import SLACK, AlgebraicForm, Inverse, SignCondition
from pacregistry.atoms.lambertw_lower import LOWER_BRANCH
from pacregistry.atoms.unary import Unary
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats

# Below this, W(u) is u to every digit, and u may be too small for a float.
_LINEAR_BELOW = 1e-17


def _on_floats(u: Floats) -> Floats:
    from scipy.special import lambertw

    return np.where(u > -1 / math.e, lambertw(u).real, np.nan)


class LambertW(Unary):
    function = sympy.LambertW
    names = ("lambertw",)
    range = Interval.between(-1, math.inf)
    increasing = concave = REAL_LINE
    root = 0
    arity = (1, 2)
    """The second argument selects the branch, and is not an operand."""

    def for_node(self, node: sympy.Expr) -> Unary:
        self.validate_parsed(*node.args)
        return LOWER_BRANCH if node.args[1:] == (-1,) else self

    def operands(self, node: sympy.Expr) -> Sequence[sympy.Expr]:
        return (node.args[0],)

    def validate_parsed(self, *operands: sympy.Expr) -> None:
        if operands[1:] not in ((), (0,), (-1,)):
            raise PacRegistryError(
                f"LambertW has no real branch {operands[1]}. Write LambertW(u) for the principal branch, or "
                "LambertW(u, -1) for the lower one."
            )

    def domain(self, u: sympy.Expr) -> list[SignCondition]:
        return [SignCondition(u + sympy.exp(-1))]

    def derivative(self, index: int, u: sympy.Expr) -> sympy.Expr:
        return sympy.exp(-sympy.LambertW(u)) / (1 + sympy.LambertW(u))

    def inverse(self, index: int, value: sympy.Expr, u: sympy.Expr) -> Inverse:
        return Inverse(value * sympy.exp(value), (SignCondition(value + 1),))

    def algebraic_forms(self, u: sympy.Expr) -> list[AlgebraicForm]:
        return [AlgebraicForm(u - SLACK, NON_NEGATIVE)]

    @np.errstate(all="ignore")
    def on_arrays(self, u: Number) -> Number:
        from scipy.special import wrightomega

        floats = narrow(u)
        # Wright's omega is W(exp(v)), so it reaches operands too large for a float.
        value = np.where(floats == np.inf, wrightomega(wide.log(u)), _on_floats(floats))
        return wide.where(np.abs(floats) < _LINEAR_BELOW, u, value)

    def on_balls(self, u: arb) -> arb:
        balls.raise_if(u < -arb(-1).exp(), "LambertW(u) needs u >= -1/e")
        return u.lambertw()

    def on_tensors(self, framework: Framework, u: Tensor) -> Tensor:
        return framework.implicit(_on_floats, lambda w, _: [framework.library.exp(-w) / (1 + w)], u)


ATOM = LambertW()
