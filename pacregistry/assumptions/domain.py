"""Where a bound's symbols can lie: the domain on which claims about it are judged."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

import sympy

from pacregistry.arithmetic.intervals import POSITIVE, Interval
from pacregistry.assumptions.divergence_range import largest_divergence
from pacregistry.atoms.base import SignCondition
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.exact import exact, substitute
from pacregistry.bounds.parameter import Parameter
from pacregistry.evaluation.backends.intervals import Box, enclosure
from pacregistry.inequalities.sentences import Sentence
from pacregistry.inequalities.signs import Signs
from pacregistry.symbols import d, delta, n, t, x


def primed(symbol: sympy.Symbol) -> sympy.Symbol:
    return sympy.Symbol(f"{symbol.name}'")


@dataclass(frozen=True)
class Domain:
    """A box, some of whose sides may have ends that are expressions in the other symbols.

    `box` holds such a symbol with a range that is wide enough for all of them, so a proof on the box is
    always sound. `placed` writes it in terms of a primed symbol with a fixed range, which loses nothing.
    """

    box: Box
    places: Mapping[sympy.Symbol, sympy.Expr] = field(default_factory=dict)
    constraints: tuple[SignCondition, ...] = ()
    """What a point must meet, beside lying in the box, to be a witness."""
    d_min: sympy.Expr = sympy.S.Zero
    """D(1)."""
    d_max: sympy.Expr = sympy.oo
    """No posterior has a larger d. It is finite only if D is proved convex, and to grow at most linearly."""

    def placed(self, expression: sympy.Expr) -> sympy.Expr:
        return substitute(expression, self.places)

    def signs(self, thorough: bool) -> Signs:
        return Signs(self.box, thorough)

    def explain(self, expression: sympy.Expr) -> list[Sentence]:
        """Steps that say what the primed symbols in a proof about this expression are."""
        used = [symbol for symbol in self.places if expression.has(symbol)]
        return [
            ("Below, {} = {}, where {} is in {}.", s, self.places[s], primed(s), self.box[primed(s)])
            for s in used
        ]

    def between(
        self, symbol: sympy.Symbol, low: sympy.Expr, high: sympy.Expr, low_open: bool, high_open: bool
    ) -> "Domain":
        """The domain with one more symbol, whose ends may hold the earlier ones."""
        least, most = [
            end if end.is_infinite else getattr(enclosure(end, self.box), side)
            for end, side in ((low, "low"), (high, "high"))
        ]
        box = {**self.box, symbol: Interval.between(least, most, low_open, high_open)}
        if all(end.is_Rational or end.is_infinite for end in (low, high)):
            return replace(self, box=box)
        low, high, share = self.placed(low), self.placed(high), primed(symbol)
        if high.is_infinite:
            place, box[share] = low + share, Interval.between(0, sympy.oo, low_open)
        elif low.is_infinite:
            place, box[share] = high + share, Interval.between(-sympy.oo, 0, high_open=high_open)
        else:
            place, box[share] = low + (high - low) * share, Interval.between(0, 1, low_open, high_open)
        return replace(self, box=box, places={**self.places, symbol: place})


def _inside(parameter: Parameter, value: sympy.Expr) -> list[SignCondition]:
    ends = ((1, parameter.low, parameter.includes_low), (-1, parameter.high, parameter.includes_high))
    return [
        SignCondition(way * (value - end), strict=not included)
        for way, end, included in ends
        if not (end.is_Rational or end.is_infinite)
    ]


def setting_domain(bound: Bound) -> Domain:
    """The domain of t, x, n, delta and the open parameters."""
    box = {
        t: POSITIVE,
        x: Interval.between(0, exact(bound.max_loss)),
        n: Interval.between(bound.min_n, sympy.oo),
        delta: Interval.between(0, 1, True, True),
    }
    # A value that is set rules out each n at which it lies outside its range.
    values = {
        p: exact(bound.settings[p.name]) if p.name in bound.settings else p.symbol
        for p in bound.family.parameters
    }
    domain = Domain(box, constraints=tuple(need for p, value in values.items() for need in _inside(p, value)))
    for p in bound.parameters:
        domain = domain.between(p.symbol, p.low, p.high, not p.includes_low, not p.includes_high)
    return domain


@lru_cache(maxsize=1024)
def _with_divergence(bound: Bound) -> Domain:
    domain = setting_domain(bound)
    top = largest_divergence(bound.D, domain.box)
    return replace(domain.between(d, bound.d_min, top, False, False), d_min=bound.d_min, d_max=top)


def domain_of(bound: Bound) -> Domain:
    """The same, with d on the range that it can take."""
    try:
        return _with_divergence(bound)
    except TimeoutError:
        return replace(
            setting_domain(bound).between(d, bound.d_min, sympy.oo, False, True), d_min=bound.d_min
        )
