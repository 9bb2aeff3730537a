"""The declaration of a bound."""

import copy
import math
import numbers
import re
from collections.abc import Iterable
from dataclasses import FrozenInstanceError
from functools import cached_property
from typing import Any

import sympy

from pacregistry.declaration.exact import exact, substitute
from pacregistry.declaration.functions import TrustedCall, klinv
from pacregistry.declaration.parameter import Parameter, constant
from pacregistry.declaration.parsing import parse
from pacregistry.declaration.typesetting import latex
from pacregistry.errors import PacRegistryError, suggestion
from pacregistry.symbols import t

_NODES = (
    *(sympy.Symbol, sympy.Rational, sympy.NumberSymbol, sympy.Add, sympy.Mul, sympy.Pow, sympy.exp),
    *(sympy.log, sympy.Abs, sympy.Min, sympy.Max, sympy.gamma, sympy.loggamma, klinv),
    *(sympy.Lt, sympy.Le, sympy.Gt, sympy.Ge, sympy.And, sympy.Or, type(sympy.true)),
    *(sympy.Piecewise, sympy.functions.elementary.piecewise.ExprCondPair),
)
_HINTS = {
    "E": "For Euler's number write e or exp(1).",
    "x": "Write D as a function of the density ratio t.",
    "N": "The sample size is n.",
    "m": "The sample size is n.",
    "KL": "The divergence is d.",
    "kl": "The divergence is d.",
}


class Bound:
    """A PAC-Bayes bound b(x, d), where d is the prior's mean of D(posterior density).

    D is a function of t, and b of x and d. Both may use n, delta and the parameters, and both may be sympy
    expressions or strings. The bound holds for n >= `min_n` and a loss in [0, `max_loss`].

    A Bound is frozen. `set` gives a copy with values for some parameters: its `D` and `b` hold those
    values, `settings` lists them, `parameters` lists the ones still open, and `family` is the original.
    """

    name: str
    parameters: tuple[Parameter, ...]
    min_n: int
    max_loss: float
    reference: str
    tags: tuple[str, ...]
    _formulas: tuple[Any, Any]
    _declared: tuple[Parameter, ...]
    _settings: tuple[tuple[str, float], ...]

    def __init__(
        self,
        name: str,
        *,
        D: Any,
        b: Any,
        parameters: Iterable[Parameter] = (),
        min_n: int = 1,
        max_loss: Any = 1,
        reference: str = "",
        tags: Iterable[str] = (),
    ) -> None:
        if not (isinstance(name, str) and re.fullmatch(r"\w[\w.+-]*", name)):
            raise PacRegistryError(f"Bound name {name!r} must be letters, digits and the signs _ . + -.")
        declared = (parameters,) if isinstance(parameters, Parameter) else tuple(parameters)
        if not all(isinstance(parameter, Parameter) for parameter in declared):
            raise PacRegistryError(f"parameters of {name} must be a list like [Parameter('lam', 0, oo)].")
        names = [parameter.name for parameter in declared]
        if len(set(names)) < len(names):
            raise PacRegistryError(f"{name} declares a parameter twice: {', '.join(names)}.")
        if not (isinstance(min_n, numbers.Integral) and min_n >= 1):
            raise PacRegistryError(f"min_n = {min_n} of {name} must be a whole number, at least 1.")
        largest = float(constant(max_loss, "max_loss"))
        if not largest > 0:
            raise PacRegistryError(f"max_loss = {max_loss} of {name} must be positive.")
        self.__dict__.update(
            name=name,
            parameters=declared,
            min_n=int(min_n),
            max_loss=largest,
            reference=str(reference),
            tags=(tags,) if isinstance(tags, str) else tuple(tags),
            _formulas=(
                _formula(D, f"D of {name}", ["t", "n", "delta", *names]),
                _formula(b, f"b of {name}", ["x", "d", "n", "delta", *names]),
            ),
            _declared=declared,
            _settings=(),
        )

    @cached_property
    def D(self) -> Any:
        return self._with_settings(self._formulas[0])

    @cached_property
    def b(self) -> Any:
        return self._with_settings(self._formulas[1])

    @cached_property
    def d_min(self) -> Any:
        """D(1), the least value of the divergence."""
        value = substitute(self.D, {t: sympy.S.One})
        return sympy.limit(self.D, t, 1) if value.has(sympy.nan) else value

    @property
    def settings(self) -> dict[str, float]:
        return dict(self._settings)

    @property
    def family(self) -> "Bound":
        return self._copy(self._declared, ()) if self._settings else self

    @property
    def spec(self) -> str:
        """The name with the settings, as `get` and `--bound` read it."""
        settings = ",".join(f"{name}={repr(value).removesuffix('.0')}" for name, value in self._settings)
        return f"{self.name}:{settings}" if settings else self.name

    def set(self, /, **settings: Any) -> "Bound":
        """A copy with these parameters set."""
        declared = {parameter.name: parameter for parameter in self._declared}
        values = self.settings
        for name, value in settings.items():
            if name not in declared:
                known = f"It has {', '.join(declared)}." if declared else "It has none."
                raise PacRegistryError(f"{self.name} has no parameter {name!r}. {known}")
            values[name] = declared[name].validate(value)
        return self._copy(
            tuple(parameter for parameter in self._declared if parameter.name not in values),
            tuple((name, values[name]) for name in declared if name in values),
        )

    def _copy(self, parameters: tuple[Parameter, ...], settings: tuple[tuple[str, float], ...]) -> "Bound":
        other = copy.copy(self)
        other.__dict__.update(parameters=parameters, _settings=settings)
        return other

    def _with_settings(self, formula: Any) -> Any:
        return substitute(formula, {sympy.Symbol(name): exact(value) for name, value in self._settings})

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in self.__dict__.items() if key not in ("D", "b", "d_min")}

    def __setattr__(self, name: str, value: Any) -> None:
        raise FrozenInstanceError(f"A Bound is frozen; cannot assign to {name}.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Bound) and self.__getstate__() == other.__getstate__()

    def __hash__(self) -> int:
        return hash((self.name, self._formulas, self._settings))

    def __repr__(self) -> str:
        return f"Bound({self.spec!r}, D={self._formulas[0]}, b={self._formulas[1]})"

    def _repr_latex_(self) -> str:
        ranges = "".join(rf",\quad {latex(p.symbol)} \in {_latex_range(p)}" for p in self.parameters)
        name = self.spec.replace("_", r"\_")
        return (
            rf"$\displaystyle \texttt{{{name}}}:\quad D(t) = {latex(self.D)},\quad "
            rf"b(x, d) = {latex(self.b)}{ranges}$"
        )


def _latex_range(parameter: Parameter) -> str:
    ends = (parameter.low, parameter.high, not parameter.includes_low, not parameter.includes_high)
    return latex(sympy.Interval(*ends))


def _formula(source: Any, what: str, allowed: list[str]) -> Any:
    """An exact expression in plain symbols, holding only what the whole library can handle."""
    if isinstance(source, str):
        source = parse(source, allowed)
    elif isinstance(source, numbers.Real) and math.isfinite(source):
        source = exact(source)
    if not isinstance(source, sympy.Expr):
        raise PacRegistryError(f"{what} must be a sympy expression or a string, not {source!r}.")
    plain = {symbol: sympy.Symbol(symbol.name) for symbol in source.free_symbols}
    plain |= {number: exact(number) for number in source.atoms(sympy.Float)}
    formula = substitute(source, {old: new for old, new in plain.items() if old != new or old.is_Float})
    for name in sorted(symbol.name for symbol in formula.free_symbols):
        if name not in allowed:
            hint = _HINTS.get(name) or suggestion(name, allowed).strip()
            raise PacRegistryError(
                f"{what} has a stray symbol {name}; it may use {', '.join(allowed)}. "
                f"{hint or f'Declare {name} as a parameter if it is one.'}"
            )
    _check_nodes(formula, what)
    return formula


def _check_nodes(node: Any, what: str) -> None:
    if isinstance(node, TrustedCall):
        return _check_nodes(node.args[1], what)
    if not isinstance(node, _NODES):
        raise PacRegistryError(
            f"{what} holds {node}, which is not supported. Use arithmetic, log, exp, Abs, Min, Max, "
            "Piecewise, gamma, loggamma and klinv, or declare a TrustedFunction."
        )
    if isinstance(node, sympy.Piecewise) and node.args[-1].cond is not sympy.true:
        raise PacRegistryError(f"{what} holds a Piecewise whose last condition is not True.")
    for argument in node.args:
        _check_nodes(argument, what)
    return None
