"""Scale: b is valid for a loss in [0, B] if b(s x, d)/s is valid for one in [0, B/s], for a constant s > 0.

The loss divided by s has its empirical and true risks divided by s, and the divergence does not see the loss.
The conditions of given parameters are statements about the undivided loss, so they are dropped.
"""

from collections.abc import Iterator
from dataclasses import replace

import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.atoms.klinv import klinv
from pacregistry.bounds.constants import sign
from pacregistry.inequalities.rewriting import linear, parts, put
from pacregistry.inequalities.steps import say
from pacregistry.symbols import x
from pacregistry.validity.claim import Claim


def rescaled(claim: Claim) -> Iterator[Claim]:
    """The claim itself, and claims about a loss in [0, 1] that imply it. The likeliest comes first."""
    scales = [claim.cap, sympy.S.One] if claim.cap.is_finite else [sympy.S.One]
    lines = (linear(call.args[0], x) for call in parts(claim.b, klinv))
    slopes = [line[0] for line in lines if line and line[0].is_number and claim.cap.is_finite]
    scales += [1 / slope for slope in slopes if sign(slope) == 1 and sign(1 - slope * claim.cap) in (0, 1)]
    for s in dict.fromkeys(scales):
        if s == 1:
            yield claim
            continue
        # A claim for a wider range of losses is stronger, so an irrational end may be rounded up.
        cap = sympy.Rational(min(claim.region.span(claim.cap / s).high, 1))
        region = claim.region.within({x: Interval.between(0, cap)})
        b = region.tidy(sympy.Add(*(term / s for term in sympy.Add.make_args(put(claim.b, {x: s * x})))))
        told = say("Divide the loss by {}, so that it lies in [0, {}]. The bound becomes {}.", s, cap, b)
        yield replace(claim, region=region, b=b, cap=cap, given={}, setup=claim.setup + told)
