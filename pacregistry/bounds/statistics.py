"""Declarations of bounds outside class B(D, b), which use more of the data than the empirical risk.

A `LossBound` uses each predictor's loss on each example, and a `VoteBound` uses the errors of voters. Both
summarise the data in `Statistic`s.
"""

import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NoReturn, TypeAlias

import sympy

from pacregistry.bounds.bound import Bound
from pacregistry.bounds.formulas import Formula, FormulaHolder, read_constant, read_formula
from pacregistry.bounds.parameter import RESERVED, Parameter
from pacregistry.bounds.typesetting import latex
from pacregistry.errors import PacRegistryError
from pacregistry.pickling import public
from pacregistry.symbols import t

BoundFunction: TypeAlias = Callable[..., float]
"""`code(losses, weights, *, kl, n, delta, **parameters)`, which computes a bound that has no formula."""

LOSS, RISK, OTHER, N_PAIR = sympy.symbols("loss risk other n2")
_RESERVED = (*RESERVED, LOSS.name, RISK.name, OTHER.name, N_PAIR.name)


class OutsideClassError(PacRegistryError, AttributeError):
    """A result needs b(x, d), and the bound has none. It is an AttributeError so that `hasattr` works."""


@public
@dataclass(frozen=True)
class Statistic(FormulaHolder):
    """A statistic of the data for a `LossBound` or a `VoteBound`: a mean over the examples and the posterior.

    Args:
        name: The symbol for the statistic in the bound's formula.
        of: The term that is averaged, which must never be negative. It is a formula in `loss`, the loss of
            one predictor on one example, and in the bound's fixed or given parameters. In a `LossBound` it
            may also use `risk`, that predictor's mean loss. In a `VoteBound` it may use `other`, the loss on
            the same example of a second voter, drawn independently from the posterior.
        high: The largest value that the statistic can take.
        meaning: A few words that describe the statistic in reports.
    """

    name: str
    of: str | sympy.Expr
    _: KW_ONLY
    high: Formula = 1
    meaning: str = ""

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.isidentifier()):
            raise PacRegistryError(f"Statistic name {self.name!r} must be an identifier.")
        if not self.largest > 0:
            raise PacRegistryError(f"high = {self.high} of {self.name} must be positive.")

    @property
    def symbol(self) -> sympy.Symbol:
        return sympy.Symbol(self.name)

    @property
    def largest(self) -> sympy.Expr:
        """`high` as an exact number."""
        return read_constant(self.high, f"high of {self.name}")

    @property
    def term(self) -> sympy.Expr:
        """`of` as a sympy expression. It needs a statistic from a bound's `statistics`, which are parsed."""
        return sympy.sympify(self.of, strict=True)

    def __str__(self) -> str:
        return f"{self.name} = mean of {self.of}" + (f" ({self.meaning})" if self.meaning else "")


MEAN_LOSS = Statistic("x", LOSS, meaning="the posterior's empirical risk")


class StatisticBound(Bound):
    """The base of `LossBound` and `VoteBound`. The loss is in [0, 1], and the divergence d is KL.

    Such a bound is named, registered and given parameters like any `Bound`, but is outside the class B(D, b)
    of Picard-Weibel et al. 2025. It has `formula` in place of `b`. Reading `b` raises an error that says so,
    which keeps the bound out of every result that needs b(x, d).
    """

    kind: ClassVar[str]
    """The tag under which `names` lists the bound."""
    certified_by: ClassVar[str]
    """The function and the command that compute the bound, for messages."""
    _term_symbols: ClassVar[tuple[str, ...]]
    _sample_sizes: ClassVar[tuple[str, ...]]

    statistics: tuple[Statistic, ...]
    """The empirical risk x, and then the declared statistics."""
    grids: Mapping[str, tuple[float, ...]]
    least_over: tuple[sympy.Symbol, sympy.Expr] | None

    def __init__(
        self,
        name: str,
        b: Formula | None,
        statistics: Iterable[Statistic],
        parameters: Iterable[Parameter],
        grids: Mapping[str, Sequence[float]] | None,
        least_over: tuple[str, Formula] | None,
        min_n: int,
        reference: str,
        tags: Iterable[str],
    ) -> None:
        tags = dict.fromkeys([self.kind, *([tags] if isinstance(tags, str) else tags)])
        self._declare(name, parameters, min_n, max_loss=1, reference=reference, tags=tags)
        vars(self).update(
            statistics=(MEAN_LOSS, *self._read_statistics(statistics)),
            grids={key: self._read_grid(key, values) for key, values in (grids or {}).items()},
            least_over=None if least_over is None else self._read_least_over(least_over),
        )
        allowed = ["x", "d", *self._sample_sizes, "delta", *self._declared_names()]
        # A bound that is computed by code has no formula but D.
        formulas = [] if b is None else [read_formula(b, f"b of {name}", allowed)]
        vars(self)["_formulas"] = (t * sympy.log(t), *formulas)

    def _read_statistics(self, statistics: Statistic | Iterable[Statistic]) -> list[Statistic]:
        statistics = [statistics] if isinstance(statistics, Statistic) else list(statistics)
        if not all(isinstance(statistic, Statistic) for statistic in statistics):
            raise PacRegistryError(
                f"statistics of {self.name} must be a list like [Statistic('m2', 'loss**2')]."
            )
        # A statistic is computed once, so it cannot depend on a parameter that is optimised afterwards.
        allowed = [*self._term_symbols, *(p.name for p in self.parameters if p.kind != "uniform")]
        return [replace(s, of=read_formula(s.of, f"{s.name} of {self.name}", allowed)) for s in statistics]

    def _read_grid(self, name: str, values: Sequence[float]) -> tuple[float, ...]:
        fixed = {parameter.name: parameter for parameter in self.open_of_kind("fixed")}
        if name not in fixed or isinstance(values, numbers.Real) or not len(values):
            raise PacRegistryError(f"grids of {self.name} must map fixed parameters to lists of values.")
        return tuple(dict.fromkeys(map(fixed[name].validate, values)))

    def _read_least_over(self, pair: tuple[str, Formula]) -> tuple[sympy.Symbol, sympy.Expr]:
        if len(pair) != 2:
            raise PacRegistryError(f"least_over of {self.name} must be a pair such as ('j', 'ceil(log(n))').")
        index, last = pair
        allowed = [*self._sample_sizes, "delta"]
        return sympy.Symbol(str(index)), read_formula(last, f"least_over of {self.name}", allowed)

    def _declared_names(self) -> list[str]:
        """The names of the statistics, the parameters and the index of `least_over`, which must be new."""
        names = [*(s.name for s in self.statistics[1:]), *(p.name for p in self.parameters)]
        names += [self.least_over[0].name] if self.least_over else []
        for name in names:
            if name in _RESERVED or names.count(name) > 1:
                raise PacRegistryError(f"The name {name!r} in {self.name} is reserved, or is declared twice.")
        return names

    @property
    def expression(self) -> sympy.Expr | None:
        """The formula as declared, with a symbol for every parameter. None if the bound is code."""
        return self._formulas[1] if len(self._formulas) > 1 else None

    @property
    def formula(self) -> sympy.Expr | None:
        """The formula, with the values of the parameters that are set. None if the bound is code."""
        return None if self.expression is None else self._substitute_settings(self.expression)

    @property
    def sees(self) -> str:
        """A phrase that names what the bound uses from the data."""
        raise NotImplementedError

    def refuse(self) -> NoReturn:
        """Raise the error for a result that needs a bound of class B(D, b)."""
        raise OutsideClassError(
            f"{self.name} is outside the class B(D, b), which this result needs: it uses {self.sees}, not "
            f"only a risk and a divergence. Use {self.certified_by}."
        )

    @cached_property
    def b(self) -> sympy.Expr:
        """Not available, since the bound is not a function of x and d alone. See `formula`."""
        self.refuse()

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "expression" in state:
            # 0.2.0 stored the formula in a field of its own, and 0 in its place in `_formulas`.
            D, formula = state["_formulas"][0], state.pop("expression")
            state["_formulas"] = (D,) if formula is None else (D, formula)
        super().__setstate__(state)

    def __repr__(self) -> str:
        body = "trusted code" if self.expression is None else f"b={self.expression}"
        return f"{type(self).__name__}({self.spec!r}, {body})"

    def _latex_formulas(self) -> str:
        return r"\text{trusted code}" if self.formula is None else latex(self.formula)


@public
class LossBound(StatisticBound):
    """A PAC-Bayes bound that uses each predictor's loss on each example. `certify_losses` computes it.

    The bound claims that, for a loss in [0, 1] and with probability at least 1 - delta over n i.i.d.
    examples, the true risk of every posterior is at most `b`. In that formula x is the posterior's empirical
    risk, and d is its KL divergence from the prior. No prover covers the claim; `pacregistry.testing` can
    test it.

    Args:
        name: The name under which `get` finds the bound, once a plugin provides it.
        b: A formula in x, d, n, delta, the statistics and the parameters. Read it back as `formula`.
        code: In place of `b`, a function `code(losses, weights, *, kl, n, delta, **parameters)`. `losses` has
            a row for each predictor of positive posterior weight. The function must return the bound with a
            relative error of at most 1e-12, and must not decrease in `kl`. Reports mark it as trusted.
        statistics: A `Statistic` for each summary of the data that `b` uses, apart from x.
        parameters: A `Parameter` for each constant of the bound.
        grids: Candidate values for fixed parameters, by name. If such a parameter is not set, a certificate
            takes the best candidate and applies a union bound over all of them.
        least_over: A pair (j, k) of a symbol's name and a formula in n and delta. The bound is then the
            minimum of `b` over j = 1, 2, ..., k. `b` itself must include the union bound over j.
        min_n: The claim is made for n >= `min_n`.
        reference: The source of the bound.
        tags: Labels, in addition to "losses".
    """

    kind = "losses"
    certified_by = "certify_losses or `pacregistry losses`"
    _term_symbols = LOSS.name, RISK.name
    _sample_sizes = ("n",)

    code: BoundFunction | None

    def __init__(
        self,
        name: str,
        *,
        b: Formula | None = None,
        code: BoundFunction | None = None,
        statistics: Iterable[Statistic] = (),
        parameters: Iterable[Parameter] = (),
        grids: Mapping[str, Sequence[float]] | None = None,
        least_over: tuple[str, Formula] | None = None,
        min_n: int = 1,
        reference: str = "",
        tags: Iterable[str] = (),
    ) -> None:
        super().__init__(name, b, statistics, parameters, grids, least_over, min_n, reference, tags)
        if (b is None) == (code is None) or not (code is None or callable(code)):
            raise PacRegistryError(f"{name} needs either a formula b or a function as code, and not both.")
        if code is not None and (self.statistics[1:] or least_over or self.open_of_kind("uniform")):
            raise PacRegistryError(
                f"{name} is computed by code, so it cannot have statistics, least_over or uniform "
                "parameters. Compute and optimise those inside the code."
            )
        vars(self).update(code=code)

    @property
    def sees(self) -> str:
        named = " and ".join(statistic.meaning or statistic.name for statistic in self.statistics[1:])
        return named or "every predictor's loss on every example"


@public
class VoteBound(StatisticBound):
    """A PAC-Bayes bound on the error of a weighted majority vote. `certify_vote` computes it.

    The posterior gives each voter a weight, and a voter's loss is 1 where it is wrong and 0 otherwise. The
    bound claims that, with probability at least 1 - delta over the i.i.d. examples, the true error of every
    posterior's vote is at most `b`, with ties counted as errors. In that formula x is the posterior's mean of
    the voters' empirical errors, and d is its KL divergence from the prior. No prover covers the claim;
    `pacregistry.testing` can test it.

    Out of bag, each voter and each pair of voters is evaluated on its own examples. n is the smallest number
    of examples of any voter, and n2 the smallest number of any pair.

    Args:
        name: The name under which `get` finds the bound, once a plugin provides it.
        b: A formula in x, d, n, n2, delta, the statistics and the parameters. Read it back as `formula`.
        statistics: A `Statistic` for each summary of the data that `b` uses, apart from x.
        two_classes: Whether the claim is made for binary classification only.
        parameters: A `Parameter` for each constant of the bound.
        grids: As for `LossBound`.
        least_over: As for `LossBound`.
        min_n: The claim is made when n and n2 are at least `min_n`.
        reference: The source of the bound.
        tags: Labels, in addition to "vote".
    """

    kind = "vote"
    certified_by = "certify_vote or `pacregistry vote`"
    _term_symbols = LOSS.name, OTHER.name
    _sample_sizes = "n", N_PAIR.name

    two_classes: bool

    def __init__(
        self,
        name: str,
        *,
        b: Formula,
        statistics: Iterable[Statistic] = (),
        two_classes: bool = False,
        parameters: Iterable[Parameter] = (),
        grids: Mapping[str, Sequence[float]] | None = None,
        least_over: tuple[str, Formula] | None = None,
        min_n: int = 1,
        reference: str = "",
        tags: Iterable[str] = (),
    ) -> None:
        if b is None:
            raise PacRegistryError(f"{name} needs a formula b.")
        super().__init__(name, b, statistics, parameters, grids, least_over, min_n, reference, tags)
        vars(self).update(two_classes=bool(two_classes))

    @property
    def uses_pairs(self) -> bool:
        """Whether the bound uses pairs of voters, so that every two voters need an example in common."""
        return any(statistic.term.has(OTHER) for statistic in self.statistics) or (
            self.expression is not None and self.expression.has(N_PAIR)
        )

    @property
    def sees(self) -> str:
        return "the voters' predictions, to bound the error of their majority vote"
