"""`TrustedFunction`, a numerical function supplied by a plugin, and the atom that represents it."""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from typing import Literal

import numpy as np
import sympy
from flint import arb
from sympy.printing.printer import Printer

from pacregistry import margins
from pacregistry.arithmetic import balls
from pacregistry.arithmetic.autodiff import Framework, Tensor
from pacregistry.arithmetic.intervals import REAL_LINE, Interval
from pacregistry.arithmetic.wide import Number, narrow
from pacregistry.atoms.base import SignCondition
from pacregistry.atoms.unary import Unary
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats
from pacregistry.pickling import Portable, public, stored

# A ball with this many accurate bits spans only a few floats, so the values at its ends stand for the whole
# ball even if the function is not monotone.
_POINT_BITS = 50


@public
@dataclass(frozen=True)
class TrustedFunction:
    """A function of one real argument that is given as numerical code, for use in the formulas of a bound.

    Calling it on a sympy expression gives an expression that can be part of D or b. Proofs assume the domain,
    range and monotonicity that are declared here, and reports list them as trusted. Continuity is not
    assumed, and the function has no gradient.

    Args:
        name: The function's name in formulas and reports.
        evaluate: Computes the function elementwise on a float array, with a relative error of at most 1e-13.
        domain: The closed interval (low, high) on which the function is defined and finite.
        range: A closed interval (low, high) that contains every value on the domain.
        monotone: "increasing" or "decreasing", not necessarily strictly, or None if neither is claimed.
    """

    name: str
    evaluate: Callable[[Floats], Floats]
    _: KW_ONLY
    domain: tuple[float, float] = (-math.inf, math.inf)
    range: tuple[float, float] = (-math.inf, math.inf)
    monotone: Literal["increasing", "decreasing"] | None = None

    def __post_init__(self) -> None:
        if self.monotone not in ("increasing", "decreasing", None):
            raise PacRegistryError(
                f"monotone = {self.monotone!r} of {self.name} must be 'increasing', 'decreasing' or None."
            )
        for field in ("domain", "range"):
            low, high = map(float, getattr(self, field))
            if not low <= high:
                raise PacRegistryError(f"The {field} of {self.name}, [{low}, {high}], is empty.")
            object.__setattr__(self, field, (low, high))

    def __call__(self, argument: sympy.Expr, *others: sympy.Expr) -> sympy.Expr:
        if others:
            raise PacRegistryError(
                f"{self.name} was given {1 + len(others)} arguments, and a TrustedFunction takes one. "
                "Combine them in one expression, or declare a function for each."
            )
        return TrustedCall(_Holder(self), sympy.sympify(argument, strict=True))

    def at(self, points: Floats) -> Floats:
        """Call `evaluate` on an array. Any exception that it raises becomes a `PacRegistryError`."""
        try:
            with np.errstate(all="ignore"):
                return np.broadcast_to(np.asarray(self.evaluate(points), dtype=float), points.shape)
        except (Exception, SystemExit) as error:
            raise PacRegistryError(
                f"The plugin's function {self.name} failed: {type(error).__name__}: {error}"
            ) from error

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"evaluate": Portable(self.evaluate)}

    def __str__(self) -> str:
        (a, b), (low, high) = self.domain, self.range
        monotonicity = f" is {self.monotone} and" if self.monotone else ""
        return f"{self.name}{monotonicity} maps [{a:g}, {b:g}] into [{low:g}, {high:g}]"


@stored
class _Holder(sympy.AtomicExpr):  # type: ignore[misc]
    """A sympy leaf that carries a TrustedFunction, so that an expression is pickled with its function."""

    is_commutative = True
    function: TrustedFunction

    def __new__(cls, function: TrustedFunction) -> "_Holder":
        holder: _Holder = super().__new__(cls)
        holder.function = function
        return holder

    def __getnewargs__(self) -> tuple[TrustedFunction]:
        return (self.function,)

    def _hashable_content(self) -> tuple[str, int]:
        return str(self.function), id(self.function.evaluate)

    def _sympystr(self, printer: Printer) -> str:
        return str(self.function.name)


@stored
class TrustedCall(sympy.Function):  # type: ignore[misc]
    """A TrustedFunction applied to an expression."""

    nargs = 2

    @property
    def function(self) -> TrustedFunction:
        holder: _Holder = self.args[0]
        return holder.function

    def _eval_evalf(self, prec: int) -> sympy.Expr | None:
        value = self.args[1].evalf()
        return sympy.Float(self.function.at(np.array([float(value)]))[0]) if value.is_Number else None

    def _sympystr(self, printer: Printer) -> str:
        return f"{self.function.name}({printer._print(self.args[1])})"

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
        power = "" if exp is None else f"^{{{exp}}}"
        name = printer._print(sympy.Symbol(self.function.name))
        return rf"{name}{power}\left({printer._print(self.args[1])}\right)"


class Trusted(Unary):
    """The atom of one TrustedFunction."""

    function = TrustedCall
    regularity = "discontinuous"
    """The plugin does not promise continuity."""
    elementary = strictly_monotone = False

    def __init__(self, declared: TrustedFunction) -> None:
        self.declared, self.trusted = declared, str(declared)
        self.range = Interval.between(*declared.range)
        self.increasing = REAL_LINE if declared.monotone == "increasing" else None
        self.decreasing = REAL_LINE if declared.monotone == "decreasing" else None

    @property
    def title(self) -> str:
        return self.declared.name

    def for_node(self, node: sympy.Expr) -> "Trusted":
        return Trusted(node.function)

    def operands(self, node: sympy.Expr) -> Sequence[sympy.Expr]:
        return (node.args[1],)

    def build(self, u: sympy.Expr) -> sympy.Expr:
        return self.declared(u)

    def domain(self, u: sympy.Expr) -> list[SignCondition]:
        ends = zip((1, -1), self.declared.domain, strict=True)
        return [
            SignCondition(sign * (u - sympy.Rational(repr(end)))) for sign, end in ends if math.isfinite(end)
        ]

    def on_intervals(self, *operands: Interval) -> Interval:
        [u] = operands
        # For an unbounded operand the declared range is used, and the plugin's code is not run.
        bounded = isinstance(u.low, Fraction) and isinstance(u.high, Fraction)
        return super().on_intervals(u) if bounded else self.range

    def on_arrays(self, u: Number) -> Number:
        declared, u = self.declared, np.asarray(narrow(u), dtype=float)
        inside = (u >= declared.domain[0]) & (u <= declared.domain[1])
        result = np.full(u.shape, np.nan)
        result[inside] = declared.at(u[inside])
        in_range = (result >= declared.range[0]) & (result <= declared.range[1])
        out_of_range = inside & np.isfinite(u) & ~in_range
        if out_of_range.any():
            point, value = u[out_of_range][0], result[out_of_range][0]
            raise PacRegistryError(f"{declared.name}({point}) = {value}, but it is declared that {declared}.")
        return result

    def on_balls(self, u: arb) -> arb:
        low, high = self.declared.domain
        balls.raise_if(u < low or u > high, f"{self.title} is used outside its domain")
        if not (u >= low and u <= high and abs(u) < sys.float_info.max):
            return balls.UNKNOWN
        if self.declared.monotone is None and u.rel_accuracy_bits() < _POINT_BITS:
            return balls.UNKNOWN
        values = self.declared.at(np.clip([balls.float_below(u), balls.float_above(u)], low, high))
        first, last = (arb(value, abs(value) * margins.TRUSTED_FUNCTION) for value in values.tolist())
        return first.union(last)

    def on_tensors(self, framework: Framework, u: Tensor) -> Tensor:
        raise PacRegistryError(f"{self.title} is a plugin's own function, so it has no gradient.")


# A placeholder, which registers TrustedCall in ATOMS. `for_node` gives each node's actual atom.
ATOM = Trusted(TrustedFunction("TrustedFunction", np.asarray))
