"""Cases that are decided before the data cost nothing.

If a Piecewise switches on n, delta and the fixed parameters alone, then only one of its branches is ever in
force for a given problem. So each branch may have a proof of its own, at the whole of delta, on a region that
holds every point at which it is in force.
"""

import math
from dataclasses import replace

import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.inequalities.nonnegative import is_real
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.rewriting import parts, put
from pacregistry.inequalities.steps import say
from pacregistry.symbols import n
from pacregistry.validity.claim import Claim


def _narrowed(region: Region, condition: sympy.Basic) -> Region:
    """A region that holds every point where the condition does. Only a symbol against a number narrows it."""
    if not isinstance(condition, sympy.Le | sympy.Lt | sympy.Ge | sympy.Gt):
        return region
    strict, low, high = isinstance(condition, sympy.Lt | sympy.Gt), condition.lts, condition.gts
    if high == n and low.is_Rational:
        symbol, side = n, Interval.between(math.floor(low) + 1 if strict else math.ceil(low), sympy.oo)
    elif high.is_Symbol and low.is_Rational:
        symbol, side = high, Interval.between(low, sympy.oo)
    elif low.is_Symbol and high.is_Rational:
        symbol, side = low, Interval.between(-sympy.oo, high)
    else:
        return region
    side = side.meet(region.box[symbol])
    # The provers need room to move, and a wider region is always sound.
    return region.within({symbol: side}) if side.low < side.high else region


def separately(claim: Claim) -> list[Claim]:
    """Claims that together imply this one, or none if its formula has no such cases."""
    for choice in parts(claim.b, sympy.Piecewise):
        if all(claim.before_data(piece.cond) for piece in choice.args):
            claims, remaining = [], claim.region
            for value, condition in choice.args:
                region = _narrowed(remaining, condition)
                b = put(claim.b, {choice: value})
                if not is_real(region, b):
                    return []
                case = say("Otherwise the bound is {}.", b)
                if condition is not sympy.true:
                    case = say("Where {}, the bound is {}.", condition, b)
                claims.append(replace(claim, region=region, b=region.tidy(b), setup=case))
                remaining = _narrowed(remaining, ~condition)
            return claims
    return []
