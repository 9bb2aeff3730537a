"""Functions that sympy lacks: the kl inverse, and a plugin's own."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import sympy

from pacregistry.errors import PacRegistryError


class klinv(sympy.Function):
    """klinv(x, c), the largest p in [x, 1] with kl(x, p) <= c. It needs x in [0, 1] and c >= 0."""

    nargs = 2

    def _eval_evalf(self, prec: int) -> Any:
        import mpmath

        values = [argument.evalf(prec // 3 + 20) for argument in self.args]
        if not all(value.is_Number for value in values):
            return None
        with mpmath.workprec(2 * prec + 40):
            x, c = (mpmath.mpmathify(value) for value in values)
            if not (0 <= x <= 1 and c >= 0):
                return sympy.nan
            low, high = x, min(mpmath.mpf(1), x + mpmath.sqrt(2 * x * c) + 2 * c)
            for _ in range(prec + 10 if low < high else 0):
                p = (low + high) / 2
                kl = (x * mpmath.log(x / p) if x else 0) + (1 - x) * (mpmath.log1p(-x) - mpmath.log1p(-p))
                low, high = (p, high) if kl <= c else (low, p)
            return sympy.Float(high, precision=prec)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        text = r"\mathrm{kl}^{-1}\left(" + ", ".join(map(printer._print, self.args)) + r"\right)"
        return text if exp is None else rf"\left({text}\right)^{{{exp}}}"


@dataclass(frozen=True)
class TrustedFunction:
    """A plugin's own function of one argument. Call it on an expression to use it in D or b.

    `evaluate` maps a float array to a float array, to 1e-13 relatively. On the closed interval `domain`
    the values are finite, lie in the closed interval `range`, and follow `monotone`. Proofs take these
    statements on trust, and reports say so.
    """

    name: str
    evaluate: Callable[[Any], Any]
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

    def __call__(self, argument: Any) -> Any:
        return TrustedCall(_Holder(self), sympy.sympify(argument, strict=True))

    def __str__(self) -> str:
        (a, b), (low, high) = self.domain, self.range
        trend = f" is {self.monotone} and" if self.monotone else ""
        return f"{self.name}{trend} maps [{a:g}, {b:g}] into [{low:g}, {high:g}]"


class _Holder(sympy.AtomicExpr):
    """Carries a TrustedFunction inside an expression tree, so that the tree pickles whole."""

    is_commutative = True

    def __new__(cls, function: TrustedFunction) -> Any:
        holder = super().__new__(cls)
        holder.function = function
        return holder

    def __getnewargs__(self) -> tuple[TrustedFunction]:
        return (self.function,)

    def _hashable_content(self) -> tuple[str, int]:
        return str(self.function), id(self.function.evaluate)

    def _sympystr(self, printer: Any) -> str:
        return str(self.function.name)


class TrustedCall(sympy.Function):
    """A TrustedFunction applied to an expression."""

    nargs = 2

    @property
    def function(self) -> TrustedFunction:
        return self.args[0].function

    def _eval_evalf(self, prec: int) -> Any:
        import numpy as np

        value = self.args[1].evalf()
        return sympy.Float(self.function.evaluate(np.array([float(value)]))[0]) if value.is_Number else None

    def _sympystr(self, printer: Any) -> str:
        return f"{self.function.name}({printer._print(self.args[1])})"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        power = "" if exp is None else f"^{{{exp}}}"
        name = sympy.latex(sympy.Symbol(self.function.name))
        return rf"{name}{power}\left({printer._print(self.args[1])}\right)"
