"""The declaration of a bound."""

import copy
import numbers
import re
from collections.abc import Iterable
from dataclasses import FrozenInstanceError
from functools import cached_property
from typing import Self

import sympy

from pacregistry import moved
from pacregistry.bounds.constants import to_float
from pacregistry.bounds.exact import by_symbol, substitute
from pacregistry.bounds.formulas import Verbatim, read_formula
from pacregistry.bounds.parameter import Formula, Kind, Parameter, constant
from pacregistry.bounds.typesetting import latex
from pacregistry.errors import PacRegistryError
from pacregistry.pickling import public
from pacregistry.symbols import t

# The format of a pickle. Formats 1 and 2 did not state theirs.
_FORMAT = 3


@public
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
    _formulas: tuple[sympy.Expr, sympy.Expr]
    _declared: tuple[Parameter, ...]
    _settings: tuple[tuple[str, float], ...]

    def __init__(
        self,
        name: str,
        *,
        D: Formula,
        b: Formula,
        parameters: Parameter | Iterable[Parameter] = (),
        min_n: int = 1,
        max_loss: Formula = 1,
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
        largest = to_float(constant(max_loss, "max_loss"))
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
                read_formula(D, f"D of {name}", ["t", "n", "delta", *names]),
                read_formula(b, f"b of {name}", ["x", "d", "n", "delta", *names]),
            ),
            _declared=declared,
            _settings=(),
        )

    @cached_property
    def D(self) -> sympy.Expr:
        return self._with_settings(self._formulas[0])

    @cached_property
    def b(self) -> sympy.Expr:
        return self._with_settings(self._formulas[1])

    @cached_property
    def d_min(self) -> sympy.Expr:
        """D(1), the least value of the divergence."""
        value = substitute(self.D, {t: sympy.S.One})
        return sympy.limit(self.D, t, 1) if value.has(sympy.nan) else value

    @property
    def settings(self) -> dict[str, float]:
        """The values of the parameters that are set."""
        return dict(self._settings)

    @property
    def family(self) -> "Bound":
        """The bound as it was declared, with every parameter open."""
        return self._copy(self._declared, ()) if self._settings else self

    @property
    def spec(self) -> str:
        """The name with the settings, as `get` and `--bound` read it."""
        settings = ",".join(f"{name}={repr(value).removesuffix('.0')}" for name, value in self._settings)
        return f"{self.name}:{settings}" if settings else self.name

    def open_of_kind(self, kind: Kind) -> list[Parameter]:
        """The parameters of one kind that have no value yet."""
        return [parameter for parameter in self.parameters if parameter.kind == kind]

    def set(self, /, **settings: Formula) -> "Bound":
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

    def _with_settings(self, formula: sympy.Expr) -> sympy.Expr:
        return substitute(formula, by_symbol(self.settings))

    def _declaration(self) -> dict[str, object]:
        """The attributes, without those that are cached."""
        return {
            key: value
            for key, value in vars(self).items()
            if not isinstance(getattr(type(self), key, None), cached_property)
        }

    def __getstate__(self) -> dict[str, object]:
        return self._declaration() | {"_formulas": tuple(map(Verbatim, self._formulas)), "format": _FORMAT}

    def __setstate__(self, state: dict[str, object]) -> None:
        stored_format = state.pop("format", None)
        vars(self).update(state)
        if stored_format != _FORMAT:
            vars(self).update(moved.catalogue_updates(self))

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(self._declaration())
        return other

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"A Bound is frozen; cannot assign to {name}.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Bound) and self._declaration() == other._declaration()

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
    left, right = "[" if parameter.includes_low else "(", "]" if parameter.includes_high else ")"
    return rf"\left{left}{latex(parameter.low)}, {latex(parameter.high)}\right{right}"
