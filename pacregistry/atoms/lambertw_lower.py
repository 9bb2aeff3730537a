"""The lower branch of Lambert's W: the w <= -1 with w exp(w) = u, for u in [-1/e, 0).

The atom's operand is not u but K = -1 - log(-u), which is simplified symbolically. Then W = -1 - y, where
y >= 0 solves y - log(1 + y) = K. Formulas have u = -exp(-1 - K), and rounding that u would lose a small K.
In terms of K, the domain is K >= 0, W is convex, and -W >= 1 + K is algebraic.

The branch shares its sympy class with the principal one, whose `for_node` returns this atom.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import sympy
from flint import arb, ctx

from pacregistry.arithmetic import balls, wide
from pacregistry.arithmetic.autodiff import Framework, Tensor
from pacregistry.arithmetic.intervals import NON_NEGATIVE, REAL_LINE, Interval
from pacregistry.arithmetic.wide import Number, narrow
from pacregistry.atoms.base import SLACK, AlgebraicForm, Inverse, SignCondition
from pacregistry.atoms.unary import Unary
from pacregistry.hints import Floats

# The first estimate of y is at most 4% too large, and each step squares the error.
_NEWTON_STEPS = 4
# Below this K, the first estimate gives W to every digit, and Newton's steps would be rounding noise.
_EXACT_BELOW = 1e-16
# The sample size and the failure probability are positive in every formula.
_POSITIVE_SYMBOLS = ("n", "delta")


def _is_positive(u: sympy.Expr) -> bool:
    """Whether u is positive by its form alone."""
    if u.is_Add or u.is_Mul:
        return all(map(_is_positive, u.args))
    if u.is_Pow:
        return _is_positive(u.base)
    if u.is_Number or u.is_NumberSymbol:
        return bool(u.is_positive)
    return u.func is sympy.exp or (u.is_Symbol and u.name in _POSITIVE_SYMBOLS)


@lru_cache(maxsize=1024)
def _logarithm(u: sympy.Expr) -> sympy.Expr:
    """log(u), as a sum over the positive factors of u. It is real exactly where u is positive."""
    if u.func is sympy.exp:
        return u.args[0]
    if u.is_Pow and _is_positive(u.base):
        return u.exp * _logarithm(u.base)
    positive, others = sympy.sift(sympy.Mul.make_args(u), _is_positive, binary=True)
    # Factors that share a part stay together. Otherwise K could hide one occurrence of that part and show the
    # other, and so seem monotone in it.
    symbols = [s for factor in u.args for s in factor.free_symbols if not _is_positive(s)]
    if u.is_Mul and positive and len(symbols) == len(set(symbols)):
        return sympy.Add(*map(_logarithm, positive), _logarithm(sympy.Mul(*others)))
    # sympy would make a complex number of the logarithm of a negative constant.
    return sympy.log(u, evaluate=bool(u.is_Atom and positive))


@np.errstate(all="ignore")
def _on_floats(K: Floats) -> Floats:
    """Newton's method for y, from above. scipy's `lambertw` has only five correct digits at K = 1e-9."""
    y = K + np.log1p(K + math.sqrt(2) * np.sqrt(K))
    refined = (K > _EXACT_BELOW) & (np.inf > K)
    for _ in range(_NEWTON_STEPS):
        y = np.where(refined, y - (y - K - np.log1p(y)) * (1 + 1 / y), y)
    return -1 - y


class LowerBranch(Unary):
    function = sympy.LambertW
    title = "LambertW(-exp(-1 - K), -1), as a function of K,"
    range = Interval.between(-math.inf, -1)
    decreasing = convex = REAL_LINE

    def operands(self, node: sympy.Expr) -> Sequence[sympy.Expr]:
        return (-1 - _logarithm(-node.args[0]),)

    def build(self, *operands: sympy.Expr) -> sympy.Expr:
        return sympy.LambertW(-sympy.exp(-1 - operands[0]), -1)

    def domain(self, K: sympy.Expr) -> list[SignCondition]:
        """K holds logarithms that the formula does not, so nothing else would check that they are real."""
        logarithms = (node for node in sympy.postorder_traversal(K) if node.func is sympy.log)
        return [*(SignCondition(node.args[0], strict=True) for node in logarithms), SignCondition(K)]

    def derivative(self, index: int, K: sympy.Expr) -> sympy.Expr:
        return 1 / (1 + self.build(K)) - 1

    def inverse(self, index: int, value: sympy.Expr, K: sympy.Expr) -> Inverse:
        return Inverse(-1 - value - sympy.log(-value), (SignCondition(-1 - value),))

    def algebraic_forms(self, K: sympy.Expr) -> list[AlgebraicForm]:
        """The slack is log(-W)."""
        return [AlgebraicForm(-1 - K - SLACK, NON_NEGATIVE)]

    def on_arrays(self, K: Number) -> Number:
        floats = narrow(K)
        value = np.where(wide.less(K, 0.0), np.nan, _on_floats(floats))
        # Where K is too large for a float, W is -K to every digit.
        return wide.where(floats == np.inf, wide.negative(K), value)

    def on_balls(self, K: arb) -> arb:
        balls.raise_if(K < 0, "LambertW(u, -1) needs -1/e <= u < 0")
        if not K >= 0:
            return balls.UNKNOWN
        # Next to the branch point, W has half as many correct bits as u.
        with balls.precision(2 * ctx.prec):
            value = (-(-1 - K).exp()).lambertw(-1)
        # Arb gives up at either extreme of K. There, 0 <= y <= K + sqrt(2 K) in y = K + log(1 + y) is enough.
        coarse = -1 - K - (K + (2 * K).sqrt()).log1p().union(0)
        return value if value.is_finite() and value.rad() < coarse.rad() else coarse

    def on_tensors(self, framework: Framework, K: Tensor) -> Tensor:
        return framework.implicit(_on_floats, lambda w, _: [-w / (1 + w)], K)


LOWER_BRANCH = LowerBranch()
