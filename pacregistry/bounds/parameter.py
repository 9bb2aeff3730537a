"""`Parameter`, a named constant of a bound, with its range and the rule for choosing its value."""

import contextlib
import itertools
import math
from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, TypeAlias, get_args

import sympy

from pacregistry import symbols
from pacregistry.atoms import contains_atom
from pacregistry.bounds.building import substitute
from pacregistry.bounds.conditions import MEANINGS, Means
from pacregistry.bounds.constants import to_float
from pacregistry.bounds.formulas import Formula, FormulaHolder, read_constant
from pacregistry.bounds.typesetting import latex
from pacregistry.errors import PacRegistryError, did_you_mean
from pacregistry.pickling import public

Kind: TypeAlias = Literal["fixed", "uniform", "given"]
Closed: TypeAlias = Literal["neither", "left", "right", "both"]

RESERVED = ("t", "x", "d", "n", "delta")
# A declared range must be non-empty at one of these sample sizes. Each use then checks its own n.
_TRIAL_SIZES = (1, 2, 10, 10**3, 10**6, 10**18)


@public
@dataclass(frozen=True, init=False)
class Parameter(FormulaHolder):
    """A named constant in the formulas of a bound, such as a temperature, with the range of its values.

    `kind` says when the value may be chosen:

    - "fixed": before the data are seen. Choosing among several values afterwards needs a union bound.
    - "uniform": at any time, because the bound holds for all values simultaneously. It is optimised on the
      data with no union bound.
    - "given": never. The value is an assumption about the loss, such as an upper bound on its variance.

    Args:
        name: The symbol for the parameter in the formulas.
        low: The lower end of the range: a number, "-oo", or a formula in the sample size n.
        high: The upper end of the range: a number, "oo", or a formula in n such as "2*n".
        closed: Which ends belong to the range: "neither", "left", "right" or "both".
        kind: "fixed", "uniform" or "given".
        integer: Whether the parameter takes whole values only. An end that is a number then becomes the
            nearest whole number in the range, so (0, oo) is stored as [1, oo).
        means: For a given parameter, what it is an upper bound on, for every predictor's loss: "variance",
            "second-moment", "sub-gaussian" (the variance proxy of the lower tail), or the pair
            "sub-gamma-variance" and "sub-gamma-scale". It supplies the next three arguments, which are for a
            condition of your own.
        unit_loss_value: A value at which the condition holds for every loss in [0, 1].
        bernoulli_value: The value for a loss that equals `scale` with probability `p` and is otherwise 0, as
            a formula in `p` and `scale`. `audit` tests the bound on such losses.
        condition: The condition in words. A proof can use it only with a premise of your own that has the
            same words.
    """

    name: str
    low: sympy.Expr
    high: sympy.Expr
    _: KW_ONLY
    closed: Closed = "neither"
    kind: Kind = "fixed"
    integer: bool = False
    means: Means | None = None
    unit_loss_value: Formula | None = None
    bernoulli_value: sympy.Expr | None = None
    condition: str = ""
    # Set by the bound that holds the parameter. It is no field, since it is not part of the declaration.
    _is_costly = False

    def __init__(
        self,
        name: str,
        low: Formula,
        high: Formula,
        *,
        closed: Closed = "neither",
        kind: Kind = "fixed",
        integer: bool = False,
        means: Means | None = None,
        unit_loss_value: Formula | None = None,
        bernoulli_value: Formula | None = None,
        condition: str = "",
    ) -> None:
        name = str(name)
        if not name.isidentifier() or name in RESERVED:
            raise PacRegistryError(
                f"Parameter name {name!r} must be an identifier other than {', '.join(RESERVED)}."
            )
        for title, value, allowed in (("closed", closed, get_args(Closed)), ("kind", kind, get_args(Kind))):
            if value not in allowed:
                raise PacRegistryError(f"{title} = {value!r} of {name} must be one of {', '.join(allowed)}.")
        if means is not None:
            _check_means(name, kind, means, condition)
            unit_loss_value, bernoulli_value, condition = MEANINGS[means]
        if bernoulli_value is not None:
            bernoulli_value = read_constant(bernoulli_value, f"bernoulli_value of {name}", ("p", "scale"))
        vars(self).update(
            name=name,
            low=read_constant(low, f"low of {name}", ("n",)),
            high=read_constant(high, f"high of {name}", ("n",)),
            closed=closed,
            kind=kind,
            integer=bool(integer),
            means=_means_of(str(condition)),
            unit_loss_value=unit_loss_value,
            bernoulli_value=bernoulli_value,
            condition=str(condition),
        )
        if not any(map(self._is_nonempty_at, _TRIAL_SIZES)):
            fault = "holds no whole number" if integer else "is empty"
            raise PacRegistryError(f"The range of {name} {fault}: low = {self.low}, high = {self.high}.")
        if integer:
            first, last = self._whole_ends(self.low, self.high)
            includes = first.is_Integer or self.includes_low, last.is_Integer or self.includes_high
            vars(self).update(low=first, high=last, closed=get_args(Closed)[includes[0] + 2 * includes[1]])
        if self.condition in MEANINGS:
            raise PacRegistryError(
                f"{condition!r} is a named condition. If {name} is that, give it as means."
            )
        if self.means and not self.limits[0] >= 0:
            raise PacRegistryError(f"{name} means {self.means!r}, so its range must not reach below 0.")
        if unit_loss_value is not None and means is None:
            self.validate(unit_loss_value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Up to 0.2.0, a named condition was stored as its sentence alone."""
        vars(self).update({"integer": False, "means": _means_of(state.get("condition", ""))} | state)

    @property
    def assumption(self) -> str:
        """What identifies the condition of a given parameter: its name, or else its words."""
        return self.means or self.condition

    @property
    def is_costly(self) -> bool:
        """Whether the bound holds a numerical constant that must be computed again for each value."""
        return self._is_costly

    def _in_formula(self, b: sympy.Expr) -> "Parameter":
        """The parameter, marked as costly if it is so in b."""
        if contains_atom(b, lambda atom: atom.costly, self.symbol) == self._is_costly:
            return self
        marked = object.__new__(Parameter)
        vars(marked).update(self._fields(), _is_costly=not self._is_costly)
        return marked

    @property
    def symbol(self) -> sympy.Symbol:
        return sympy.Symbol(self.name)

    @cached_property
    def depends_on_n(self) -> bool:
        return bool(self.low.free_symbols or self.high.free_symbols)

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The ends of the range as floats. An end that depends on n is infinite here; `at` evaluates it."""
        low = -math.inf if self.low.free_symbols else to_float(self.low)
        high = math.inf if self.high.free_symbols else to_float(self.high)
        return low, high

    def _ends_at(self, n: float) -> list[sympy.Expr]:
        return [substitute(end, {symbols.n: sympy.Integer(int(n))}) for end in (self.low, self.high)]

    def _whole_ends(self, low: sympy.Expr, high: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
        return _first_whole(low, self.includes_low), -_first_whole(-high, self.includes_high)

    def whole_ends_at(self, n: float) -> tuple[float, float]:
        """The first and the last whole number in the range. If it has none, the first is the larger."""
        first, last = self._whole_ends(*self._ends_at(n))
        return to_float(first), to_float(last)

    def _is_nonempty_at(self, n: float) -> bool:
        low, high = self._ends_at(n)
        if self.integer:
            first, last = self._whole_ends(low, high)
            if first.is_Integer and last.is_Integer:
                return bool(first <= last)
        return to_float(low) < to_float(high)

    def at(self, n: float) -> "Parameter":
        """The parameter with the ends of its range evaluated at the sample size n."""
        if not self.depends_on_n:
            return self
        if not self._is_nonempty_at(n):
            fault = "holds no whole number" if self.integer else "is empty"
            raise PacRegistryError(f"The range {self.interval} of {self.name} {fault} at n = {n:g}.")
        return Parameter(
            self.name, *self._ends_at(n), closed=self.closed, kind=self.kind, integer=self.integer
        )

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
        left, right = "[" if self.includes_low else "(", "]" if self.includes_high else ")"
        return f"{left}{self.low}, {self.high}{right}"

    @property
    def latex_interval(self) -> str:
        return rf"\left{self.interval[0]}{latex(self.low)}, {latex(self.high)}\right{self.interval[-1]}"

    def validate(self, value: Formula, n: float | None = None) -> float:
        """`value` as a float, or an error if it is outside the range.

        An end that depends on the sample size is checked only if `n` is given.
        """
        number = to_float(read_constant(value, self.name))
        if self.integer and not number.is_integer():
            raise PacRegistryError(f"{self.name} = {value} must be a whole number.")
        at_n = self if n is None else self.at(n)
        low, high = at_n.limits
        above = number >= low if at_n.includes_low else number > low
        below = number <= high if at_n.includes_high else number < high
        if not (above and below and math.isfinite(number)):
            where = f" at n = {n:g}" if n is not None and self.depends_on_n else ""
            raise PacRegistryError(f"{self.name} = {value} is outside its range {self.interval}{where}.")
        return number

    def for_unit_loss(self, n: float) -> float | None:
        """The `unit_loss_value` of a given parameter, if it has one and may take it at the sample size n."""
        with contextlib.suppress(PacRegistryError):
            if self.kind == "given" and self.unit_loss_value is not None:
                return self.validate(self.unit_loss_value, n)
        return None

    def __str__(self) -> str:
        """The declaration, as `--parameter` reads it."""
        return ", ".join([f"{self.name} in {self.interval}", *self.qualities])

    @property
    def qualities(self) -> list[str]:
        """The words that follow the range in a declaration."""
        return [self.kind, *["integer"] * self.integer, *filter(None, [self.means])]


def _first_whole(low: sympy.Expr, included: bool) -> sympy.Expr:
    """The first whole number in a range with this lower end. An end that is not a finite number is kept."""
    if low.free_symbols or not math.isfinite(number := to_float(low)):
        return low
    end = Fraction(low.p, low.q) if low.is_Rational else number
    return sympy.Integer(math.ceil(end) if included else math.floor(end) + 1)


def is_whole(node: sympy.Expr, known: Collection[sympy.Expr] = ()) -> bool:
    """Whether the form of a formula shows that its value is whole, given that n and the `known` ones are."""
    if node in known or node == symbols.n:
        return True
    if node.is_Add or node.is_Mul or node.func in (sympy.Min, sympy.Max):
        return all(is_whole(part, known) for part in node.args)
    if node.is_Pow and node.exp.is_Integer and node.exp > 0:
        return is_whole(node.base, known)
    return bool(node.is_Integer or node.func in (sympy.floor, sympy.ceiling))


def _means_of(condition: str) -> Means | None:
    """The named condition that has this sentence, which a declaration may have copied from the catalogue."""
    return next((means for means, meaning in MEANINGS.items() if meaning.condition == condition), None)


def _check_means(name: str, kind: Kind, means: Means, condition: str) -> None:
    if means not in MEANINGS:
        hint = did_you_mean(str(means), list(MEANINGS))
        raise PacRegistryError(f"means = {means!r} of {name} must be one of {', '.join(MEANINGS)}.{hint}")
    if kind != "given":
        raise PacRegistryError(f'{name} means {means!r}, a fact about the loss, so its kind must be "given".')
    if name == "s" and means.startswith("sub-"):
        raise PacRegistryError(
            f"The condition {means!r} is stated for all s, so call the parameter something else: "
            f"{MEANINGS[means].condition}."
        )
    if condition not in ("", MEANINGS[means].condition):
        raise PacRegistryError(f"{name} has both means and a condition of its own. Give one of them.")
