"""A divergence above the largest that any posterior has, for a bound that is stated only up to there.

Total variation, Hellinger and orders below 1 have such a top. A user's number may pass it, as an upper
estimate or by rounding. The true d is at most the top, so b is evaluated there: beyond, it may fall again.
"""

from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
import sympy

from pacregistry import margins
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting
from pacregistry.arithmetic.wide import Number
from pacregistry.assumptions.check import TIME_LIMIT, assumption_on
from pacregistry.assumptions.domain import domain_of, setting_domain
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.exact import substitute
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.compiled_bound import model_of
from pacregistry.evaluation.compiler import Program
from pacregistry.hints import Floats, Mask
from pacregistry.statuses import Status
from pacregistry.symbols import d


class DivergenceCap:
    """The top of one bound's range of d."""

    def __init__(self, bound: Bound, d_max: sympy.Expr) -> None:
        self._bound, self.d_max = bound, d_max
        self._excess = Program(d_max - bound.d_min)

    @cached_property
    def formula(self) -> sympy.Expr:
        """b exactly at the top, where its slope may be infinite and a float would not do."""
        return substitute(self._bound.b, {d: self.d_max})

    @cached_property
    def grows_beyond(self) -> bool:
        """Whether A2 holds for every d, so that b can be used as it is written."""
        bound = self._bound
        unlimited = setting_domain(bound).between(d, bound.d_min, sympy.oo, False, True)
        claim = replace(assumption_on(bound, d), domain=replace(unlimited, d_min=bound.d_min), D=None)
        return claim.decide(TIME_LIMIT).status == Status.PROVED

    def _just_below(self, setting: Setting) -> Floats:
        return wide.narrow(self._excess(ARRAYS, setting)) * (1 - margins.FEW_ROUNDINGS)

    def reached(self, excess: Number, setting: Setting) -> Mask:
        """Where b is to be evaluated at the top."""
        above = np.asarray(wide.narrow(excess) >= self._just_below(setting))
        return np.zeros_like(above) if above.any() and self.grows_beyond else above

    def clipped(self, excess: Number, setting: Setting) -> Number:
        """The excess, kept inside the range for a search in floats."""
        return wide.where(self.reached(excess, setting), self._just_below(setting), excess)


@lru_cache(maxsize=256)
def divergence_cap(bound: Bound) -> DivergenceCap | None:
    """None if d has no known top."""
    if model_of(bound).divergence.kind == "kl":
        return None
    d_max = domain_of(bound).d_max
    return None if d_max is sympy.oo else DivergenceCap(bound, d_max)
