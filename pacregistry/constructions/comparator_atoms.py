"""The two functions in the bound that a comparator gives: its log moment, and its inverse in p."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy
from flint import arb

from pacregistry.arithmetic import balls, wide
from pacregistry.arithmetic.autodiff import EDGE, Framework, Tensor
from pacregistry.arithmetic.batches import Setting, flatten, take
from pacregistry.arithmetic.intervals import UNIT
from pacregistry.arithmetic.wide import Number
from pacregistry.atoms.base import Facts, Inverse, SignCondition
from pacregistry.atoms.defined import DefinedCall
from pacregistry.bounds.building import safe_rewrite, substitute
from pacregistry.constructions.comparator import Comparator, p
from pacregistry.constructions.moment import log_moment
from pacregistry.constructions.numerical import DefinedByFormula, NumericalConstant
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.backends.arrays import Tensors
from pacregistry.evaluation.backends.balls import evaluate
from pacregistry.evaluation.backends.rounding_error import value_and_rounding_error
from pacregistry.evaluation.compiler import compile_expression
from pacregistry.evaluation.derivatives import derivative
from pacregistry.hints import Floats
from pacregistry.inequalities.samples import float_values
from pacregistry.optimize.roots import refine_root
from pacregistry.pickling import stored
from pacregistry.symbols import n, x

MAX_N = 2_000_000
"""The largest n for which a moment is computed. It is above the 1.3 million examples of ImageNet."""

# The floats nearest to the ends of (0, 1) that leave room for a square.
_SMALLEST, _LARGEST = 1e-150, float(np.nextafter(1, 0))
# The float root is trusted this far as a first bracket, which bisection narrows to 70 bits.
_FIRST_WIDTH, _BITS = 1e-12, 70
# Enough for that from the whole of [0, 1], with a root above 1e-9.
_MOST_HALVINGS = 100


@stored
@dataclass(frozen=True)
class LogMoment(NumericalConstant):
    """An upper bound on log I(n), within 1e-3 of it."""

    comparator: Comparator
    title, latex_name = "log_moment", r"\log I"

    @property
    def symbols(self) -> tuple[sympy.Symbol, ...]:
        return n, *(parameter.symbol for parameter in self.comparator.parameters)

    @property
    def definition(self) -> tuple[str, tuple[sympy.Basic, ...]]:
        k = sympy.Symbol("k'" if self.comparator.formula.has(sympy.Symbol("k")) else "k")
        term = (
            sympy.binomial(n, k)
            * p**k
            * (1 - p) ** (n - k)
            * sympy.exp(n * sympy.Function("Delta")(k / n, p))
        )
        text = "{} is a computed upper bound on the logarithm of the supremum over {} of {}."
        return text, (self.call, p, sympy.Sum(term, (k, 0, n)))

    def domain(self, size: sympy.Expr, *values: sympy.Expr) -> list[SignCondition]:
        """The comparator is known to be convex only for the declared n and parameters."""
        conditions = [SignCondition(size - self.comparator.min_n)]
        for u, value in zip(self.comparator.parameters, values, strict=True):
            ends = (1, u.low, u.includes_low), (-1, u.high, u.includes_high)
            conditions += [
                SignCondition(
                    safe_rewrite(sympy.factor, sign * (value - substitute(end, {n: size}))), not closed
                )
                for sign, end, closed in ends
                if not end.is_infinite
            ]
        return conditions

    def compute(self, setting: Setting, tolerance: float) -> float:
        if (size := float(wide.narrow(setting["n"]))) > MAX_N:
            raise PacRegistryError(f"A comparator's moment is computed for n <= {MAX_N}, not {size:.15g}.")
        return (
            log_moment(self.comparator, setting, tolerance) if size >= 1 and size.is_integer() else math.nan
        )


@stored
@dataclass(frozen=True)
class ComparatorInverse(DefinedByFormula):
    """The supremum of the p in (0, 1) with Delta(x, p) <= c, for a c that is at least log I(n)/n.

    By Jensen's inequality, p = x then qualifies. So for a jointly convex Delta the function is concave, and
    is 1 at x = 1. It therefore does not decrease in x.
    """

    comparator: Comparator
    title, latex_name = "comparator_inverse", r"\Delta^{-1}"
    range = UNIT

    @property
    def definition(self) -> tuple[str, tuple[sympy.Basic, ...]]:
        K, Delta = (
            sympy.Symbol("K'" if self.comparator.formula.has(sympy.Symbol("K")) else "K"),
            sympy.Function("Delta")(x, p),
        )
        text = "The comparator is {}, and {} is the supremum of the {} in (0, 1) with {}."
        named = sympy.Eq(Delta, self.comparator.formula, evaluate=False)
        return text, (
            named,
            self.build(x, K, *self.comparator.constants),
            p,
            sympy.Le(Delta, K, evaluate=False),
        )

    def _at(
        self, formula: sympy.Expr, risk: sympy.Expr, truth: sympy.Expr, *values: sympy.Expr
    ) -> sympy.Expr:
        return substitute(
            formula, dict(zip((x, p, *self.comparator.constants), (risk, truth, *values), strict=True))
        )

    def domain(self, risk: sympy.Expr, c: sympy.Expr, *values: sympy.Expr) -> list[SignCondition]:
        above_moment = sympy.S.NegativeOne
        for call in c.atoms(DefinedCall):
            size, *parameters = call.args[1:]
            theirs = [*[size] * (n in self.comparator.constants), *parameters]
            if call.atom == LogMoment(self.comparator) and theirs == list(values):
                above_moment = safe_rewrite(sympy.expand_mul, c - call / size)
        return [SignCondition(risk), SignCondition(1 - risk), SignCondition(above_moment)]

    def monotonicity(self, index: int, operands: Sequence[sympy.Expr], facts: Facts) -> int:
        return int(index == 1 or (index == 0 and self.comparator.is_convex))

    def has_curvature(
        self, sign: int, indices: Sequence[int], operands: Sequence[sympy.Expr], facts: Facts
    ) -> bool:
        return sign == -1 and max(indices, default=0) <= 1 and self.comparator.is_convex

    def inverse(self, index: int, value: sympy.Expr, *operands: sympy.Expr) -> Inverse | None:
        if index != 1:
            return None
        conditions = SignCondition(value - operands[0]), SignCondition(1 - value, strict=True)
        return Inverse(self._at(self.comparator.formula, operands[0], value, *operands[2:]), conditions)

    def _setting(self, values: Sequence[Number]) -> Setting:
        return {symbol.name: value for symbol, value in zip(self.comparator.constants, values, strict=True)}

    @np.errstate(all="ignore")
    def on_arrays(self, risk: Number, c: Number, *values: Number) -> Number:
        formula = self.comparator.formula
        points, shape = flatten(self._setting(values) | {"x": wide.narrow(risk), ".c": wide.narrow(c)})
        risk, c = (np.broadcast_to(wide.narrow(points[name]), math.prod(shape)) for name in ("x", ".c"))

        def excess(truth: Floats, part: Setting) -> Floats:
            return np.broadcast_to(float_values(formula, part | {"p": truth}) - part[".c"], truth.shape)

        low, high = np.clip(risk, _SMALLEST, _LARGEST), np.full(risk.shape, _LARGEST)
        at_low, at_high = excess(low, points), excess(high, points)
        result = np.where(
            (at_high <= 0) | (risk == 1) | (c == np.inf), 1.0, np.where(at_low > 0, risk, np.nan)
        )
        rows = np.flatnonzero((at_low <= 0) & (at_high > 0))
        part, bracket = take(points, rows), [end[rows] for end in (low, high, at_low, at_high)]
        root = refine_root(excess, bracket, part, _SMALLEST)[1]
        # Delta is convex, so at the root its slope is at least that of its chord from p = x.
        error = value_and_rounding_error(formula, part | {"p": root})[1]
        shift = error * (root - low[rows]) / -at_low[rows]
        result[rows] = np.minimum(root + np.where(np.isfinite(shift), shift, 0.0), 1.0)
        return np.where((risk >= 0) & (risk <= 1), result, np.nan).reshape(shape)

    def on_balls(self, risk: arb, c: arb, *values: arb) -> arb:
        balls.raise_if(risk < 0 or risk > 1, "a comparator needs x in [0, 1]")
        if not (c.is_finite() and risk.is_finite()):
            return balls.UNKNOWN
        low, high = risk.lower().max(arb(0)), risk.upper().min(arb(1))
        first = self._bracket(low, c.lower(), values)
        return first[0].union(
            (first if risk.is_exact() and c.is_exact() else self._bracket(high, c.upper(), values))[1]
        )

    def _bracket(self, risk: arb, c: arb, values: Sequence[arb]) -> tuple[arb, arb]:
        """Bisection, which starts beside the float root. A point whose side is in doubt moves neither end."""
        setting = {
            symbol.name: value for symbol, value in zip(self.comparator.constants, values, strict=True)
        }
        guess = float(wide.narrow(self.on_arrays(*(np.float64(float(u)) for u in (risk, c, *values)))))

        def narrowed(low: arb, high: arb, truth: arb) -> tuple[arb, arb]:
            if not low < truth < high:
                return low, high
            value = evaluate(self.comparator.formula, setting | {"x": risk, "p": truth})
            return (truth, high) if value <= c else (low, truth) if value > c else (low, high)

        low, high = risk, arb(1)
        for side in (-1, 1):
            low, high = narrowed(low, high, arb(guess * (1 + side * _FIRST_WIDTH)))
        for _ in range(_MOST_HALVINGS):
            if high - low > high * 2.0**-_BITS:
                low, high = narrowed(low, high, ((low + high) / 2).mid())
        return low, high

    def on_tensors(self, framework: Framework, risk: Tensor, c: Tensor, *values: Tensor) -> Tensor:
        formula, tensors = self.comparator.formula, Tensors(framework)
        symbols = (p, x, *self.comparator.constants)

        def derivatives(root: Tensor, risk: Tensor, c: Tensor, *values: Tensor) -> list[Tensor]:
            """By the implicit function theorem. They are 0 where the inverse is 1."""
            inside = framework.clamp(root, EDGE, 1 - framework.epsilon)
            point = {s.name: u for s, u in zip(symbols, (inside, risk, *values), strict=True)}
            slope, *others = (compile_expression(derivative(formula, s))(tensors, point) for s in symbols)
            along_c = framework.where(root < 1, 1 / (slope + 0 * root), 0.0)
            return [-others[0] * along_c, along_c, *(-other * along_c for other in others[1:])]

        risk = framework.clamp(risk, EDGE, 1 - framework.epsilon)
        return framework.implicit(lambda *u: wide.narrow(self.on_arrays(*u)), derivatives, risk, c, *values)
