"""The declaration of a bound that sees more of the data than x and d."""

import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import ClassVar, NoReturn, TypeAlias

import sympy

from pacregistry.bounds.bound import Bound
from pacregistry.bounds.formulas import read_formula
from pacregistry.bounds.parameter import RESERVED, Formula, Parameter, constant
from pacregistry.bounds.typesetting import latex
from pacregistry.errors import PacRegistryError
from pacregistry.pickling import public
from pacregistry.symbols import t

BoundFunction: TypeAlias = Callable[..., float]
"""`code(losses, weights, *, kl, n, delta, **parameters)` gives the value of a bound that is no formula."""

LOSS, RISK, OTHER, N_PAIR = sympy.symbols("loss risk other n2")
_TAKEN = (*RESERVED, LOSS.name, RISK.name, OTHER.name, N_PAIR.name)


@public
@dataclass(frozen=True)
class Statistic:
    """A number that a bound reads from the data: the mean of `of` over the examples and the posterior.

    Args:
        name: The symbol that the bound's formula uses.
        of: A formula in `loss`, one predictor's loss on one example, and the bound's fixed or given
            parameters. In a `LossBound` it may also use `risk`, that predictor's mean loss. In a `VoteBound`
            it may use `other`, the loss of a second voter drawn independently from the posterior.
        high: The largest value that the statistic can take. `of` is never negative.
        meaning: What it is, in a few words.
    """

    name: str
    of: str | sympy.Expr
    _: KW_ONLY
    high: Formula = 1
    meaning: str = ""

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.isidentifier()):
            raise PacRegistryError(f"Statistic name {self.name!r} must be a word.")
        if not constant(self.high, f"high of {self.name}") > 0:
            raise PacRegistryError(f"high = {self.high} of {self.name} must be positive.")

    @property
    def symbol(self) -> sympy.Symbol:
        return sympy.Symbol(self.name)

    @property
    def largest(self) -> sympy.Expr:
        """`high`, exactly."""
        return constant(self.high, f"high of {self.name}")

    @property
    def term(self) -> sympy.Expr:
        """`of` as an expression, which it is in the statistics that a bound holds."""
        return sympy.sympify(self.of, strict=True)

    def __str__(self) -> str:
        return f"{self.name} = mean of {self.of}" + (f" ({self.meaning})" if self.meaning else "")


MEAN_LOSS = Statistic("x", LOSS, meaning="the posterior's empirical risk")


class StatisticBound(Bound):
    """What `LossBound` and `VoteBound` share. The loss is in [0, 1], and d is KL.

    Such a bound is outside the class of Picard-Weibel et al. 2025. It has no b(x, d), so reading `b` raises
    the reason, and with it every result that needs the class. The expression is in `formula`.
    """

    kind: ClassVar[str]
    """The tag under which `names` lists the bound."""
    certified_by: ClassVar[str]
    _per_example: ClassVar[tuple[sympy.Symbol, ...]]
    _counts: ClassVar[tuple[str, ...]]

    statistics: tuple[Statistic, ...]
    grids: Mapping[str, tuple[float, ...]]
    least_over: tuple[sympy.Symbol, sympy.Expr] | None
    expression: sympy.Expr | None
    """The formula as declared, with every parameter a symbol."""

    def __init__(
        self,
        name: str,
        *,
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
        super().__init__(
            name, D=t * sympy.log(t), b=0, parameters=parameters, min_n=min_n, reference=reference, tags=tags
        )
        statistics = (statistics,) if isinstance(statistics, Statistic) else tuple(statistics)
        if not all(isinstance(statistic, Statistic) for statistic in statistics):
            raise PacRegistryError(f"statistics of {name} must be a list like [Statistic('m2', 'loss**2')].")
        own = [*(statistic.name for statistic in statistics), *(p.name for p in self.parameters)]
        if least_over is not None:
            own.append(str(least_over[0]))
            count = read_formula(least_over[1], f"least_over of {name}", [*self._counts, "delta"])
            least_over = sympy.Symbol(own[-1]), count
        for word in own:
            if word in _TAKEN or own.count(word) > 1:
                raise PacRegistryError(f"The name {word!r} in {name} is reserved, or is declared twice.")
        # A statistic is computed once, so it cannot hold a parameter that is tuned afterwards.
        inputs = [*map(str, self._per_example), *(p.name for p in self.parameters if p.kind != "uniform")]
        allowed = ["x", "d", *self._counts, "delta", *own]
        vars(self).update(
            statistics=(
                MEAN_LOSS,
                *(replace(s, of=read_formula(s.of, f"{s.name} of {name}", inputs)) for s in statistics),
            ),
            grids={key: self._grid(key, values) for key, values in (grids or {}).items()},
            least_over=least_over,
            expression=None if b is None else read_formula(b, f"b of {name}", allowed),
        )

    def _grid(self, name: str, values: Sequence[float]) -> tuple[float, ...]:
        fixed = {parameter.name: parameter for parameter in self.open_of_kind("fixed")}
        if name not in fixed or isinstance(values, numbers.Real) or not len(values):
            raise PacRegistryError(f"grids of {self.name} must map fixed parameters to lists of values.")
        return tuple(dict.fromkeys(map(fixed[name].validate, values)))

    @property
    def formula(self) -> sympy.Expr | None:
        """The bound in its statistics, with the parameters' settings; None if it is trusted code."""
        return None if self.expression is None else self._with_settings(self.expression)

    @property
    def sees(self) -> str:
        """What it reads from the data, as a phrase."""
        raise NotImplementedError

    def refuse(self) -> NoReturn:
        """Raise the reason why a result that needs b(x, d) is not available."""
        raise PacRegistryError(
            f"{self.name} is outside the class of bounds b(x, d), which this result needs: it uses "
            f"{self.sees}, not only a risk and a divergence. Use {self.certified_by}."
        )

    @cached_property
    def b(self) -> sympy.Expr:
        self.refuse()

    def __repr__(self) -> str:
        body = "trusted code" if self.expression is None else f"b={self.expression}"
        return f"{type(self).__name__}({self.spec!r}, {body})"

    def _repr_latex_(self) -> str:
        name = self.spec.replace("_", r"\_")
        body = r"\text{trusted code}" if self.formula is None else latex(self.formula)
        return rf"$\displaystyle \texttt{{{name}}}:\quad {body}$"


@public
class LossBound(StatisticBound):
    """A bound on the posterior's true risk, from each predictor's loss on each example.

    Args:
        name: The name to register.
        b: A formula in x, d, n, delta, the statistics and the parameters.
        code: In place of `b`, a function `code(losses, weights, *, kl, n, delta, **parameters)`. It gets the
            rows of positive weight, and returns the bound to 1e-12, relatively. The bound must not decrease
            in `kl`. Nothing of this is proved, and reports show it as trusted.
        statistics: Those beside x.
        parameters: As for `Bound`.
        grids: For a fixed parameter, the values to pick from, and pay for, when it is left open.
        least_over: A symbol and a formula k in n and delta. The bound is the least `b` with that symbol
            at 1, 2, ..., k. The formula itself must pay for this choice.
        min_n: The least sample size for which the bound holds.
        reference: Its source, and how the statement was checked.
        tags: Tags beside "losses".
    """

    kind = "losses"
    certified_by = "certify_losses or `pacregistry losses`"
    _per_example = LOSS, RISK
    _counts = ("n",)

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
        super().__init__(
            name,
            b=b,
            statistics=statistics,
            parameters=parameters,
            grids=grids,
            least_over=least_over,
            min_n=min_n,
            reference=reference,
            tags=tags,
        )
        if (b is None) == (code is None) or not (code is None or callable(code)):
            raise PacRegistryError(f"{name} needs either a formula b or a function as code, and not both.")
        if code is not None and (self.statistics[1:] or least_over or self.open_of_kind("uniform")):
            raise PacRegistryError(f"{name} is code, which does its own statistics and its own free tuning.")
        vars(self).update(code=code)

    @property
    def sees(self) -> str:
        named = " and ".join(statistic.meaning or statistic.name for statistic in self.statistics[1:])
        return named or "every predictor's loss on every example"


@public
class VoteBound(StatisticBound):
    """A bound on the true error of the weighted majority vote, with ties counted as errors.

    The loss is 1 where a voter is wrong. n is the least number of examples that score one voter, and `n2`
    the least that score a pair. Each voter's and each pair's mean is over its own examples.

    Args:
        name: The name to register.
        b: A formula in x, d, n, n2, delta, the statistics and the parameters.
        statistics: Those beside x.
        two_classes: Whether the bound holds for two classes only.
        parameters: As for `Bound`.
        grids: As for `LossBound`.
        least_over: As for `LossBound`.
        min_n: The least n and n2 for which the bound holds.
        reference: Its source, and how the statement was checked.
        tags: Tags beside "vote".
    """

    kind = "vote"
    certified_by = "certify_vote or `pacregistry vote`"
    _per_example = LOSS, OTHER
    _counts = "n", N_PAIR.name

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
        super().__init__(
            name,
            b=b,
            statistics=statistics,
            parameters=parameters,
            grids=grids,
            least_over=least_over,
            min_n=min_n,
            reference=reference,
            tags=tags,
        )
        vars(self).update(two_classes=bool(two_classes))

    @property
    def uses_pairs(self) -> bool:
        """Whether it needs every two voters to be scored on a common example."""
        return any(statistic.term.has(OTHER) for statistic in self.statistics) or (
            self.expression is not None and self.expression.has(N_PAIR)
        )

    @property
    def sees(self) -> str:
        return "the voters' predictions, to bound the error of their majority vote"
