"""u log(u/v), which is 0 at u = 0. It is the perspective of u log u, and so is jointly convex.

Formula strings cannot use it. It takes the place of such a product in a comparator.
"""

from collections.abc import Sequence

import numpy as np
import sympy
from flint import arb
from sympy.printing.printer import Printer

from pacregistry.arithmetic import balls, wide
from pacregistry.arithmetic.autodiff import EDGE, Framework, Tensor
from pacregistry.arithmetic.wide import Number
from pacregistry.atoms.base import Atom, Facts, SignCondition
from pacregistry.pickling import stored


@stored
class relative_entropy(sympy.Function):  # type: ignore[misc]
    nargs = 2

    @classmethod
    def eval(cls, u: sympy.Expr, v: sympy.Expr) -> sympy.Expr | None:
        return sympy.S.Zero if u in (0, v) else None

    def written_out(self) -> sympy.Expr:
        u, v = self.args
        return u * sympy.log(u / v)

    def _sympystr(self, printer: Printer) -> str:
        return f"({printer._print(self.written_out())})"

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
        return rf"\left({printer._print(self.written_out())}\right)" + (f"^{{{exp}}}" if exp else "")


class RelativeEntropy(Atom):
    function = relative_entropy
    title = "the relative entropy"
    arity = (2, 2)
    curvature = 1

    def domain(self, u: sympy.Expr, v: sympy.Expr) -> list[SignCondition]:
        return [SignCondition(u), SignCondition(v, strict=True)]

    def monotonicity(self, index: int, operands: Sequence[sympy.Expr], facts: Facts) -> int:
        return -1 if index else 0

    def derivative(self, index: int, u: sympy.Expr, v: sympy.Expr) -> sympy.Expr:
        return -u / v if index else sympy.log(u / v) + 1

    @np.errstate(all="ignore")
    def on_arrays(self, u: Number, v: Number) -> Number:
        product = wide.where(wide.log(u) == -np.inf, 0.0, wide.multiply(u, wide.log(wide.divide(u, v))))
        return wide.where(wide.less(0.0, v), product, np.nan)

    def on_balls(self, u: arb, v: arb) -> arb:
        balls.raise_if(u < 0 or v <= 0, "u log(u/v) needs u >= 0 and v > 0")
        return u if u.is_zero() and v > 0 else u * (u.log() - v.log())

    def on_tensors(self, framework: Framework, u: Tensor, v: Tensor) -> Tensor:
        return u * framework.library.log(framework.where(u < EDGE, EDGE, u) / v)


ATOM = RelativeEntropy()
