"""Capping the divergence d at d_max, the largest value that any posterior can have.

d_max is finite for total variation, Hellinger and Renyi orders below 1. A user's number may exceed d_max, as
an upper bound or by rounding. A bound need be monotone only up to d_max, so b is then evaluated at d_max.
An excess is d - D(1).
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
from pacregistry.bounds.building import substitute
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.compiled_bound import compile_bound
from pacregistry.evaluation.compiler import Program
from pacregistry.hints import Floats, Mask
from pacregistry.statuses import Status
from pacregistry.symbols import d


class DivergenceCap:
    """The cap d_max on one bound's divergence."""

    def __init__(self, bound: Bound, d_max: sympy.Expr) -> None:
        self._bound, self.d_max = bound, d_max
        self._excess = Program(d_max - bound.d_min)

    @cached_property
    def formula(self) -> sympy.Expr:
        """b at d_max, substituted exactly, since the slope of b may be infinite there."""
        return substitute(self._bound.b, {d: self.d_max})

    @cached_property
    def is_monotone_beyond(self) -> bool:
        """Whether b is proved non-decreasing in d beyond d_max too, so that no cap is needed."""
        bound = self._bound
        unbounded = setting_domain(bound).between(d, bound.d_min, sympy.oo, False, True)
        claim = replace(assumption_on(bound, d), domain=replace(unbounded, d_min=bound.d_min), D=None)
        return claim.decide(TIME_LIMIT).status == Status.PROVED

    def _excess_just_below_cap(self, setting: Setting) -> Floats:
        return wide.narrow(self._excess(ARRAYS, setting)) * (1 - margins.ROUNDING)

    def is_reached(self, excess: Number, setting: Setting) -> Mask:
        """Where b is to be evaluated at d_max."""
        above = np.asarray(wide.narrow(excess) >= self._excess_just_below_cap(setting))
        return np.zeros_like(above) if above.any() and self.is_monotone_beyond else above

    def clip(self, excess: Number, setting: Setting) -> Number:
        """The excess, moved just below the cap wherever the cap applies, for a search in floats."""
        return wide.where(self.is_reached(excess, setting), self._excess_just_below_cap(setting), excess)


@lru_cache(maxsize=256)
def divergence_cap(bound: Bound) -> DivergenceCap | None:
    """None if no finite d_max is known."""
    if compile_bound(bound).divergence.kind == "kl":
        return None
    d_max = domain_of(bound).d_max
    return None if d_max is sympy.oo else DivergenceCap(bound, d_max)
