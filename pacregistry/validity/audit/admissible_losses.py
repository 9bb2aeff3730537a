"""The losses on which a bound may be tested, and the values that its given parameters take for them.

A test loss equals `scale` with probability p, and is 0 otherwise. A given parameter is assumed to be an upper
bound on some property of the loss, such as its variance. The loss then satisfies the parameter's condition at
one *tight* value, and at every larger value. In case that assumption is wrong, a counterexample at a larger
value is accepted only if the bound also fails at the tight value.
"""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context

import numpy as np
import sympy

from pacregistry.arithmetic import wide
from pacregistry.arithmetic.intervals import round_outward
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.building import substitute
from pacregistry.bounds.constants import exact
from pacregistry.bounds.formulas import read_constant
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.backends.balls import ball
from pacregistry.evaluation.compiler import compile_expression
from pacregistry.hints import Floats, Mask
from pacregistry.validity.audit.audited_bound import NamedFloatArrays

NO_UNIT_VALUE = "a given parameter has no unit_loss_value"
ANY_UNIT_LOSS = np.array(0.5), np.array(1.0)
"""Arbitrary values of p and scale for `unit_losses`, whose parameter values depend on neither."""

# A counterexample prints the tight value, so it is rounded up to fewer digits than a float holds.
_PRINTED = Context(12, ROUND_CEILING)


@dataclass(frozen=True)
class AdmissibleLosses:
    """Losses up to `max_loss`. `tight` has each given parameter's tight value, in terms of p and scale."""

    bound: Bound
    tight: dict[str, sympy.Expr]
    max_loss: float

    @property
    def values_depend_on_p(self) -> bool:
        return any(formula.has(sympy.Symbol("p")) for formula in self.tight.values())

    def _tight_values(self, p: Floats, scale: Floats) -> NamedFloatArrays:
        return {
            name: wide.narrow(compile_expression(formula)(ARRAYS, {"p": p, "scale": scale}))
            for name, formula in self.tight.items()
        }

    def given_values(self, p: Floats, scale: Floats) -> NamedFloatArrays:
        """The value to test for each given parameter: the one that the user set, or else the tight one."""
        settings = self.bound.settings
        return {
            name: np.array(settings[name]) if name in settings else value
            for name, value in self._tight_values(p, scale).items()
        }

    def admits(self, p: Floats, scale: Floats) -> Mask:
        """Whether the loss satisfies the conditions at the values that the user set."""
        admitted = np.ones(np.broadcast(p, scale).shape, bool)
        for name, value in self._tight_values(p, scale).items():
            admitted &= value <= self.bound.settings.get(name, math.inf)
        return admitted

    def exact_values(
        self, p: sympy.Rational, scale: sympy.Rational
    ) -> tuple[dict[str, float], dict[str, sympy.Expr]] | None:
        """The values to test and the exact tight values, or None unless the loss is provably admissible."""
        loss = {sympy.Symbol("p"): p, sympy.Symbol("scale"): scale}
        tight = {name: substitute(formula, loss) for name, formula in self.tight.items()}
        tested = {}
        for name, value in tight.items():
            upper = value if value.is_Rational else round_outward(ball(value), 1)
            if isinstance(upper, float):
                return None
            rounded = float(_PRINTED.divide(int(upper.numerator), int(upper.denominator)))
            tested[name] = self.bound.settings.get(name, rounded)
            if not ball(exact(tested[name]) - value) >= 0:
                return None
        return tested, tight


def unit_losses(bound: Bound) -> AdmissibleLosses | None:
    """All losses in [0, 1], or None if a given parameter has no `unit_loss_value`."""
    tight = {}
    for parameter in bound.family.open_of_kind("given"):
        if parameter.unit_loss_value is None:
            return None
        tight[parameter.name] = read_constant(parameter.unit_loss_value, parameter.name)
    return AdmissibleLosses(bound, tight, min(bound.max_loss, 1.0))


def bernoulli_losses(bound: Bound) -> AdmissibleLosses | None:
    """Scaled Bernoulli losses, or None if a given parameter declares no value that applies to them."""
    tight, max_loss = {}, bound.max_loss
    for parameter in bound.family.open_of_kind("given"):
        if parameter.bernoulli_value is not None:
            tight[parameter.name] = parameter.bernoulli_value
        elif parameter.unit_loss_value is not None:
            tight[parameter.name] = read_constant(parameter.unit_loss_value, parameter.name)
            max_loss = min(max_loss, 1.0)
        else:
            return None
    return AdmissibleLosses(bound, tight, max_loss)
