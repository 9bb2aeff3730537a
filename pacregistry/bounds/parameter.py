"""A bound's parameter and its range."""

import itertools
import math
from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, lru_cache
from typing import Literal, SupportsFloat, TypeAlias, get_args

import sympy

from pacregistry import symbols
from pacregistry.bounds.constants import to_float
from pacregistry.bounds.exact import exact, substitute
from pacregistry.bounds.parsing import parse
from pacregistry.errors import PacRegistryError
from pacregistry.pickling import public

Formula: TypeAlias = str | SupportsFloat
"""A number, a sympy expression, or a string that spells one."""
Kind: TypeAlias = Literal["fixed", "uniform", "given"]
Closed: TypeAlias = Literal["neither", "left", "right", "both"]

RESERVED = ("t", "x", "d", "n", "delta")
_INFINITIES = {"oo": sympy.oo, "inf": sympy.oo, "-oo": -sympy.oo, "-inf": -sympy.oo}
# Sample sizes at which a range that depends on n is tried when it is declared. Each use checks its own n.
_TRIAL_SIZES = (1, 2, 10, 10**3, 10**6, 10**18)


# A name such as "catoni:lam=0.01" is read again on every call.
_parsed = lru_cache(maxsize=256)(parse)


def constant(value: Formula, what: str, names: Collection[str] = ()) -> sympy.Expr:
    """An exact real constant or an infinity, or else an expression in the symbols with these `names`."""
    try:
        if isinstance(value, str):
            number = _INFINITIES.get(value.strip()) or _parsed(value, tuple(names))
        else:
            number = exact(value)
        if number.is_number and not math.isnan(to_float(number)):
            return number
        if number.free_symbols and all(symbol.name in names for symbol in number.free_symbols):
            return parse(str(number), names)
    except (TypeError, ValueError):
        pass
    also = f", or a formula in {' and '.join(names)}" if names else ""
    raise PacRegistryError(f"{what} = {value} must be a real number{also}.")


@public
@dataclass(frozen=True, init=False)
class Parameter:
    """A named constant of a bound, between `low` and `high`.

    Args:
        name: The symbol that D and b use.
        low: The lower end: a number, -oo, or a formula in n.
        high: The upper end: a number, oo, or a formula in n such as "2*n".
        closed: Which ends belong to the range.
        kind: A "fixed" parameter is chosen before the data. A "uniform" one may be tuned on the data for
            free, because the bound holds for all its values at once. A "given" one is a fact about the
            problem, such as a variance, and is never tuned.
        unit_loss_value: For a given parameter, a value that every loss in [0, 1] satisfies.
        bernoulli_value: For a given parameter, its value for a loss that is `scale` with probability `p`
            and otherwise 0, as a formula in those two. `audit` tests the bound on such losses.
        condition: For a given parameter, what it says about the loss. A proof may use a premise's given
            parameter in place of this one only if both declare the same condition.
    """

    name: str
    low: sympy.Expr
    high: sympy.Expr
    _: KW_ONLY
    closed: Closed = "neither"
    kind: Kind = "fixed"
    unit_loss_value: Formula | None = None
    bernoulli_value: sympy.Expr | None = None
    condition: str = ""

    def __init__(
        self,
        name: str,
        low: Formula,
        high: Formula,
        *,
        closed: Closed = "neither",
        kind: Kind = "fixed",
        unit_loss_value: Formula | None = None,
        bernoulli_value: Formula | None = None,
        condition: str = "",
    ) -> None:
        name = str(name)
        if not name.isidentifier() or name in RESERVED:
            raise PacRegistryError(
                f"Parameter name {name!r} must be a word other than {', '.join(RESERVED)}."
            )
        for field, value, allowed in (("closed", closed, get_args(Closed)), ("kind", kind, get_args(Kind))):
            if value not in allowed:
                raise PacRegistryError(f"{field} = {value!r} of {name} must be one of {', '.join(allowed)}.")
        if bernoulli_value is not None:
            bernoulli_value = constant(bernoulli_value, f"bernoulli_value of {name}", ("p", "scale"))
        vars(self).update(
            name=name,
            low=constant(low, f"low of {name}", ("n",)),
            high=constant(high, f"high of {name}", ("n",)),
            closed=closed,
            kind=kind,
            unit_loss_value=unit_loss_value,
            bernoulli_value=bernoulli_value,
            condition=str(condition),
        )
        if not any(map(self._has_room, _TRIAL_SIZES)):
            raise PacRegistryError(f"The range of {name} is empty: low = {self.low}, high = {self.high}.")
        if unit_loss_value is not None:
            self.validate(unit_loss_value)

    @property
    def symbol(self) -> sympy.Symbol:
        return sympy.Symbol(self.name)

    @cached_property
    def depends_on_n(self) -> bool:
        return bool(self.low.free_symbols or self.high.free_symbols)

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The ends as floats. One that depends on n counts as infinite here; see `at`."""
        low, high = self.low, self.high
        return (
            -math.inf if low.free_symbols else to_float(low),
            math.inf if high.free_symbols else to_float(high),
        )

    def _ends_at(self, n: float) -> list[sympy.Expr]:
        return [substitute(end, {symbols.n: sympy.Integer(int(n))}) for end in (self.low, self.high)]

    def _has_room(self, n: float) -> bool:
        low, high = self._ends_at(n)
        return to_float(low) < to_float(high)

    def at(self, n: float) -> "Parameter":
        """The parameter with its ends worked out for this sample size."""
        if not self.depends_on_n:
            return self
        if not self._has_room(n):
            raise PacRegistryError(f"The range {self.interval} of {self.name} is empty at n = {n:g}.")
        return Parameter(self.name, *self._ends_at(n), closed=self.closed, kind=self.kind)

    @property
    def includes_low(self) -> bool:
        return self.closed in ("left", "both") and not self.low.is_infinite

    @property
    def includes_high(self) -> bool:
        return self.closed in ("right", "both") and not self.high.is_infinite

    @property
    def included_ends(self) -> list[float]:
        """The ends that belong to the range and do not depend on n."""
        ends = itertools.compress(self.limits, (self.includes_low, self.includes_high))
        return [end for end in ends if math.isfinite(end)]

    @property
    def interval(self) -> str:
        """The range as text, such as (0, oo)."""
        return (
            f"{'[' if self.includes_low else '('}{self.low}, {self.high}{']' if self.includes_high else ')'}"
        )

    def validate(self, value: Formula, n: float | None = None) -> float:
        """`value` as a float, or an error if it is outside the range.

        An end that depends on the sample size is checked only if `n` is given.
        """
        number, (low, high) = to_float(constant(value, self.name)), (self if n is None else self.at(n)).limits
        above = number >= low if self.includes_low else number > low
        below = number <= high if self.includes_high else number < high
        if not (above and below and math.isfinite(number)):
            where = f" at n = {n:g}" if n is not None and self.depends_on_n else ""
            raise PacRegistryError(f"{self.name} = {value} is outside its range {self.interval}{where}.")
        return number

    def __str__(self) -> str:
        return f"{self.name} in {self.interval}, {self.kind}"
