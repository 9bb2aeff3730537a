"""Which losses a bound may be tried on, and the values that its given parameters take for them.

A given parameter is read as an upper limit, such as one on the variance: a loss meets the condition at its
own value and at any larger one. In case that reading is wrong, a counterexample at a larger value counts
only if the bound fails at the loss's own value too.
"""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context

import numpy as np
import sympy

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.intervals import outward
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.exact import exact, substitute
from pacregistry.bounds.parameter import constant
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.backends.balls import ball
from pacregistry.evaluation.compiler import compiled
from pacregistry.hints import Floats, Mask
from pacregistry.validity.audit.audited_bound import NamedFloatArrays

NO_UNIT_VALUE = "a given parameter has no unit_loss_value"
ANY_UNIT_LOSS = np.array(0.5), np.array(1.0)
"""A p and a scale for `unit_losses`, whose values depend on neither."""

# A loss's own value is printed, so it is rounded up to fewer digits than a float holds.
_PRINTED = Context(12, ROUND_CEILING)


@dataclass(frozen=True)
class Conditions:
    """Losses up to `largest`. `own` has each given parameter's value for one, in terms of p and scale."""

    bound: Bound
    own: dict[str, sympy.Expr]
    largest: float

    @property
    def depend_on_p(self) -> bool:
        return any(formula.has(sympy.Symbol("p")) for formula in self.own.values())

    @property
    def symbols(self) -> list[sympy.Symbol]:
        return [sympy.Symbol(name) for name in self.own]

    def own_values(self, p: Floats, scale: Floats) -> NamedFloatArrays:
        """For a loss that is `scale` with probability p."""
        return {
            name: wide.narrow(compiled(formula)(ARRAYS, {"p": p, "scale": scale}))
            for name, formula in self.own.items()
        }

    def values(self, p: Floats, scale: Floats) -> NamedFloatArrays:
        """The values under test: those that the user set, and otherwise the loss's own."""
        settings = self.bound.settings
        return {
            name: np.array(settings[name]) if name in settings else value
            for name, value in self.own_values(p, scale).items()
        }

    def met(self, p: Floats, scale: Floats) -> Mask:
        """Whether the loss keeps to the values that the user set."""
        met = np.ones(np.broadcast(p, scale).shape, bool)
        for name, value in self.own_values(p, scale).items():
            met &= value <= self.bound.settings.get(name, math.inf)
        return met

    def exactly(
        self, p: sympy.Rational, scale: sympy.Rational
    ) -> tuple[dict[str, float], dict[str, sympy.Expr]] | None:
        """The values under test and the loss's own, or None unless the loss certainly keeps to the former."""
        at = {sympy.Symbol("p"): p, sympy.Symbol("scale"): scale}
        own = {name: substitute(formula, at) for name, formula in self.own.items()}
        tested = {}
        for name, value in own.items():
            above = value if value.is_Rational else outward(ball(value), 1)
            if isinstance(above, float):
                return None
            rounded = float(_PRINTED.divide(int(above.numerator), int(above.denominator)))
            tested[name] = self.bound.settings.get(name, rounded)
            if not ball(exact(tested[name]) - value) >= 0:
                return None
        return tested, own


def unit_losses(bound: Bound) -> Conditions | None:
    """Any loss in [0, 1], or None if a given parameter states no value for those."""
    given = bound.family.open_of_kind("given")
    if any(parameter.unit_loss_value is None for parameter in given):
        return None
    own = {p.name: constant(p.unit_loss_value, p.name) for p in given if p.unit_loss_value is not None}
    return Conditions(bound, own, min(bound.max_loss, 1.0))


def bernoulli_losses(bound: Bound) -> Conditions | None:
    """A scale times a Bernoulli loss, or None if a given parameter states no value for one."""
    own, largest = {}, bound.max_loss
    for parameter in bound.family.open_of_kind("given"):
        if parameter.bernoulli_value is not None:
            own[parameter.name] = parameter.bernoulli_value
        elif parameter.unit_loss_value is not None:
            own[parameter.name] = constant(parameter.unit_loss_value, parameter.name)
            largest = min(largest, 1.0)
        else:
            return None
    return Conditions(bound, own, largest)
