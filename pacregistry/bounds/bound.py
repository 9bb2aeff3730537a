"""`Bound`, the immutable declaration of a PAC-Bayes bound."""

import math
import numbers
import re
from collections.abc import Iterable, Mapping
from dataclasses import FrozenInstanceError
from functools import cached_property
from typing import Any

import sympy

from pacregistry import moved
from pacregistry.bounds.building import substitute
from pacregistry.bounds.constants import by_symbol, to_float
from pacregistry.bounds.formulas import Formula, FormulaHolder, read_constant
from pacregistry.bounds.parameter import Kind, Parameter
from pacregistry.bounds.subterms import read_pair
from pacregistry.bounds.typesetting import latex
from pacregistry.errors import PacRegistryError
from pacregistry.pickling import public
from pacregistry.symbols import t

# Stored in each pickle. The pickles of 0.1.0 and 0.2.0, formats 1 and 2, have no such field.
_PICKLE_FORMAT = 3
# A claim for every n and delta, which is all that 0.1.0 and 0.2.0 could declare.
_NO_LIMITS = {"max_n": math.inf, "max_delta": 1.0}


@public
class Bound(FormulaHolder):
    """A PAC-Bayes bound of class B(D, b), declared by two formulas D(t) and b(x, d).

    Fix a prior over predictors, and then draw n i.i.d. examples. For a posterior, let

    - t be the density ratio of the posterior to the prior, at one predictor;
    - d be the divergence: the mean of D(t) under the prior, which is KL for D(t) = t log t;
    - x be the empirical risk: the mean loss over the n examples and over the posterior.

    The bound claims that, with probability at least 1 - delta over the examples, the true risk of every
    posterior is at most b(x, d). Declaring a bound does not test the claim; `prove` and `audit` do.

    A Bound is immutable. `set` returns a copy that has values for some of the parameters.

    Args:
        name: The name under which `get` finds the bound, once a plugin provides it.
        D: A string or a sympy expression in t, n, delta and the parameters. "KL" stands for t log t.
        b: A string or a sympy expression in x, d, n, delta and the parameters. If D is t log t, then d may be
            written KL.
        where: Named subterms that D, b and the other subterms may use, such as {"K": "d + log(1/delta)"}.
        parameters: A `Parameter` for every other symbol in D and b. The attribute of this name lists only
            the open parameters, which are those that have not been set.
        min_n: The claim is made for n >= `min_n`.
        max_n: The claim is made for n <= `max_n`. A call with a larger n is refused.
        max_delta: The claim is made for delta <= `max_delta`. A call with a larger delta is refused.
        max_loss: The claim is made for losses in [0, `max_loss`]. Use "oo" for an unbounded loss.
        reference: The source of the bound.
        tags: Labels by which `names` selects bounds.
    """

    name: str
    parameters: tuple[Parameter, ...]
    min_n: int
    max_n: float
    max_delta: float
    max_loss: float
    reference: str
    tags: tuple[str, ...]
    # D, b and all the parameters, before any is set.
    _formulas: tuple[sympy.Expr, ...]
    _declared: tuple[Parameter, ...]
    _settings: tuple[tuple[str, float], ...]
    # D and b as they were typed, where they were strings. A Coq theorem is printed from these.
    _typed: tuple[str | None, ...] = (None, None)

    def __init__(
        self,
        name: str,
        *,
        D: Formula,
        b: Formula,
        parameters: Parameter | Iterable[Parameter] = (),
        where: Mapping[str, Formula] | None = None,
        min_n: int = 1,
        max_n: float | None = None,
        max_delta: Formula | None = None,
        max_loss: Formula = 1,
        reference: str = "",
        tags: Iterable[str] = (),
    ) -> None:
        self._declare(name, parameters, min_n, max_loss, reference, tags)
        formulas, typed = read_pair(
            name, D, b, where or {}, [parameter.name for parameter in self.parameters]
        )
        declared = tuple(parameter._in_formula(formulas[1]) for parameter in self.parameters)
        vars(self).update(_formulas=formulas, _typed=typed, parameters=declared, _declared=declared)
        if max_n is not None and max_n != math.inf:
            if not (isinstance(max_n, numbers.Real) and max_n >= min_n and max_n == int(max_n)):
                raise PacRegistryError(f"max_n = {max_n} of {name} must be a whole number, at least {min_n}.")
            vars(self)["max_n"] = int(max_n)
        if max_delta is not None:
            vars(self)["max_delta"] = to_float(read_constant(max_delta, "max_delta"))
            if not 0 < self.max_delta <= 1:
                raise PacRegistryError(f"max_delta = {max_delta} of {name} must lie in (0, 1].")

    @staticmethod
    def from_comparator(
        name: str, comparator: Formula, *, parameters: Parameter | Iterable[Parameter] = (), **options: Any
    ) -> "Bound":
        """The KL bound that a jointly convex comparator Delta(x, p) gives, for a loss in [0, 1].

        With probability at least 1 - delta, the true risk p of every posterior has
        Delta(x, p) <= (KL + log(I(n)/delta))/n, where I(n) is the largest mean of exp(n Delta) for a zero-one
        loss. b is the largest such p. An upper bound on log I(n), within 1e-3 of it, is computed once for
        each n, up to n = 2,000,000. `prove` says "proved" once it has proved Delta jointly convex.

        Args:
            name: As for `Bound`.
            comparator: A string or a sympy expression in x, p, n and the parameters. It may use kl(x, p).
            parameters: Its parameters, which must be fixed ones, since I(n) depends on them.
            **options: `where`, `min_n`, `max_n`, `max_delta`, `reference` and `tags`, as for `Bound`.

        Raises:
            PacRegistryError: If Delta is found not to be real or jointly convex, or if I(n) is not finite.
        """
        from pacregistry.constructions.from_comparator import bound_from_comparator

        return bound_from_comparator(name, comparator, parameters, **options)

    @staticmethod
    def from_divergence(name: str, D: Formula, **options: Any) -> "Bound":
        """A valid bound in the divergence that a convex D generates, for a loss in [0, 1].

        It is b = klinv(x, ((d + c + D*(-c))/lam + J/delta)/n), with fixed parameters lam and c. D* is the
        convex conjugate of D on t >= 0, and J is the integral over t > 0 of min(1, exp(-(D'(t) + c)/lam)).
        Both are in closed form for a power or for t log t. Otherwise they are computed upper bounds, with J
        within a factor of 1.001.

        Args:
            name: As for `Bound`.
            D: A string or a sympy expression in t, n and delta.
            **options: `where`, `min_n`, `max_n`, `max_delta`, `reference` and `tags`, as for `Bound`.

        Raises:
            PacRegistryError: If D is found not to be convex, or if it grows too slowly for J to be finite.
        """
        from pacregistry.constructions.from_divergence import bound_from_divergence

        return bound_from_divergence(name, D, **options)

    def _declare(
        self,
        name: str,
        parameters: Parameter | Iterable[Parameter],
        min_n: int,
        max_loss: Formula,
        reference: str,
        tags: Iterable[str],
    ) -> None:
        """Validate and store what every kind of bound has, which is everything but the formulas."""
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
        largest_loss = to_float(read_constant(max_loss, "max_loss"))
        if not largest_loss > 0:
            raise PacRegistryError(f"max_loss = {max_loss} of {name} must be positive.")
        vars(self).update(
            name=name,
            parameters=declared,
            min_n=int(min_n),
            **_NO_LIMITS,
            max_loss=largest_loss,
            reference=str(reference),
            tags=(tags,) if isinstance(tags, str) else tuple(tags),
            _declared=declared,
            _settings=(),
        )

    @cached_property
    def D(self) -> sympy.Expr:
        """D(t), with the values of the parameters that are set."""
        return self._substitute_settings(self._formulas[0])

    @cached_property
    def b(self) -> sympy.Expr:
        """b(x, d), with the values of the parameters that are set."""
        return self._substitute_settings(self._formulas[1])

    @cached_property
    def d_min(self) -> sympy.Expr:
        """D(1), the divergence of the prior from itself. If D is convex, this is the minimum of d."""
        value = substitute(self.D, {t: sympy.S.One})
        return sympy.limit(self.D, t, 1) if value.has(sympy.nan) else value

    @property
    def settings(self) -> dict[str, float]:
        """The values of the parameters that are set."""
        return dict(self._settings)

    @property
    def family(self) -> "Bound":
        """The bound as it was declared, with no parameter set."""
        return self._replace(parameters=self._declared, _settings=()) if self._settings else self

    @property
    def spec(self) -> str:
        """The name and the settings, in the form "name:lam=0.01" that `get` and `--bound` accept."""
        settings = ",".join(f"{name}={repr(value).removesuffix('.0')}" for name, value in self._settings)
        return f"{self.name}:{settings}" if settings else self.name

    @property
    def limits(self) -> dict[str, Any]:
        """The n, delta and losses that the claim is made for, as keywords of `Bound`."""
        return {name: getattr(self, name) for name in ("min_n", "max_n", "max_delta", "max_loss")}

    def open_of_kind(self, kind: Kind) -> list[Parameter]:
        """The parameters of this kind that have not been set."""
        return [parameter for parameter in self.parameters if parameter.kind == kind]

    def set(self, /, **settings: Formula) -> "Bound":
        """A copy with these values for its parameters. Each value must lie in the parameter's range."""
        declared = {parameter.name: parameter for parameter in self._declared}
        values = self.settings
        for name, value in settings.items():
            if name not in declared:
                known = f"It has {', '.join(declared)}." if declared else "It has none."
                raise PacRegistryError(f"{self.name} has no parameter {name!r}. {known}")
            values[name] = declared[name].validate(value)
        return self._replace(
            parameters=tuple(parameter for parameter in self._declared if parameter.name not in values),
            _settings=tuple((name, values[name]) for name in declared if name in values),
        )

    def _replace(self, **fields: object) -> "Bound":
        other = object.__new__(type(self))
        vars(other).update(self._fields(), **fields)
        return other

    def _substitute_settings(self, formula: sympy.Expr) -> sympy.Expr:
        return substitute(formula, by_symbol(self.settings))

    def __getstate__(self) -> dict[str, object]:
        return super().__getstate__() | {"format": _PICKLE_FORMAT}

    def __setstate__(self, state: dict[str, object]) -> None:
        stored_format = state.pop("format", None)
        vars(self).update(_NO_LIMITS | state)
        if stored_format != _PICKLE_FORMAT:
            vars(self).update(moved.catalogue_updates(self))

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"A Bound is frozen; cannot assign to {name}.")

    def __eq__(self, other: object) -> bool:
        any_spelling = {"_typed": None}
        return isinstance(other, Bound) and self._fields() | any_spelling == other._fields() | any_spelling

    def __hash__(self) -> int:
        return hash((self.name, self._formulas, self._settings))

    def __repr__(self) -> str:
        return f"Bound({self.spec!r}, D={self._formulas[0]}, b={self._formulas[1]})"

    def _repr_latex_(self) -> str:
        name = self.spec.replace("_", r"\_")
        return rf"$\displaystyle \texttt{{{name}}}:\quad {self._latex_formulas()}$"

    def _latex_formulas(self) -> str:
        parts = [f"D(t) = {latex(self.D)}", f"b(x, d) = {latex(self.b)}"]
        parts += [rf"{latex(p.symbol)} \in {p.latex_interval}" for p in self.parameters]
        return r",\quad ".join(parts)
