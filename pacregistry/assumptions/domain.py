"""The domain of a bound: the values of t, x, d, n, delta and the parameters on which it is judged.

A prover needs a box with fixed ends. A symbol whose range depends on others, such as lam in (0, 2 n), is
therefore reparametrised: lam = 2 n lam', with lam' in (0, 1).
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

import sympy

from pacregistry.arguments.limits import Limits
from pacregistry.arithmetic.intervals import POSITIVE, Interval
from pacregistry.assumptions.divergence_range import largest_divergence
from pacregistry.atoms.base import SignCondition
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.building import substitute
from pacregistry.bounds.constants import exact
from pacregistry.bounds.parameter import Parameter
from pacregistry.evaluation.backends.intervals import Box, enclosure
from pacregistry.inequalities.claims import Relation, lies_in
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.steps import Steps
from pacregistry.inequalities.tactics import Method
from pacregistry.symbols import d, delta, n, t, x


def primed(symbol: sympy.Symbol) -> sympy.Symbol:
    return sympy.Symbol(f"{symbol.name}'")


def definitions(region: Region, values: Mapping[sympy.Symbol, sympy.Expr]) -> Steps:
    """The steps that define the primed symbols in these reparametrisations."""
    steps: Steps = ()
    for symbol, value in values.items():
        parts = Relation(symbol, "=", value), primed(symbol), str(region.box[primed(symbol)])
        steps += region.step(lies_in(value, region.box[symbol]), "Write {}, where {} is in {}.", *parts)
    return steps


@dataclass(frozen=True)
class Domain:
    """A box, some of whose sides may have ends that are expressions in the other symbols.

    `box` holds such a symbol with a range that is wide enough for all of them, so a proof on the box is
    always sound. `reparametrised` has it in terms of a primed symbol with a fixed range, which loses nothing.
    """

    box: Box
    reparametrised: Mapping[sympy.Symbol, sympy.Expr] = field(default_factory=dict)
    constraints: tuple[SignCondition, ...] = ()
    """What a point must meet, beside lying in the box, to be a witness."""
    d_min: sympy.Expr = sympy.S.Zero
    """D(1)."""
    d_max: sympy.Expr = sympy.oo
    """No posterior has a larger d. It is finite only if D is proved convex, and to grow at most linearly."""
    whole: frozenset[sympy.Symbol] = frozenset()
    """The integer parameters. A proof treats them as real, and a witness must not."""

    def reparametrise(self, expression: sympy.Expr) -> sympy.Expr:
        return substitute(expression, self.reparametrised)

    def prover(self, methods: Method) -> Prover:
        return Prover(Region(self.box), methods)

    def between(
        self, symbol: sympy.Symbol, low: sympy.Expr, high: sympy.Expr, low_open: bool, high_open: bool
    ) -> "Domain":
        """The domain with one more symbol, whose ends may hold the earlier ones."""
        lowest, highest = [
            end if end.is_infinite else getattr(enclosure(end, self.box), side)
            for end, side in ((low, "low"), (high, "high"))
        ]
        box = {**self.box, symbol: Interval.between(lowest, highest, low_open, high_open)}
        if all(end.is_Rational or end.is_infinite for end in (low, high)):
            return replace(self, box=box)
        low, high, share = self.reparametrise(low), self.reparametrise(high), primed(symbol)
        if high.is_infinite:
            value, box[share] = low + share, Interval.between(0, sympy.oo, low_open)
        elif low.is_infinite:
            value, box[share] = high + share, Interval.between(-sympy.oo, 0, high_open=high_open)
        else:
            value, box[share] = low + (high - low) * share, Interval.between(0, 1, low_open, high_open)
        return replace(self, box=box, reparametrised={**self.reparametrised, symbol: value})


def _range_conditions(parameter: Parameter, value: sympy.Expr) -> list[SignCondition]:
    ends = ((1, parameter.low, parameter.includes_low), (-1, parameter.high, parameter.includes_high))
    return [
        SignCondition(sign * (value - end), strict=not included)
        for sign, end, included in ends
        if not (end.is_Rational or end.is_infinite)
    ]


def setting_domain(bound: Bound) -> Domain:
    """The domain of t, x, n, delta and the open parameters."""
    box = {
        t: POSITIVE,
        x: Interval.between(0, exact(bound.max_loss)),
        n: Limits.of(bound).sizes,
        delta: Limits.of(bound).deltas,
    }
    # A value that is set rules out each n at which it lies outside its range.
    values = {
        p: exact(bound.settings[p.name]) if p.name in bound.settings else p.symbol
        for p in bound.family.parameters
    }
    domain = Domain(
        box,
        constraints=tuple(need for p, value in values.items() for need in _range_conditions(p, value)),
        whole=frozenset(p.symbol for p in bound.parameters if p.integer),
    )
    for p in bound.parameters:
        # As for n, a single whole value k becomes [k, k + 1).
        high, high_open = (p.high + 1, True) if p.low == p.high else (p.high, not p.includes_high)
        domain = domain.between(p.symbol, p.low, high, not p.includes_low, high_open)
    return domain


@lru_cache(maxsize=1024)
def _with_divergence(bound: Bound) -> Domain:
    domain = setting_domain(bound)
    d_max = largest_divergence(bound.D, domain.box)
    return replace(domain.between(d, bound.d_min, d_max, False, False), d_min=bound.d_min, d_max=d_max)


def domain_of(bound: Bound) -> Domain:
    """`setting_domain` with d added, on the range that d can take."""
    try:
        return _with_divergence(bound)
    except TimeoutError:
        return replace(
            setting_domain(bound).between(d, bound.d_min, sympy.oo, False, True), d_min=bound.d_min
        )
