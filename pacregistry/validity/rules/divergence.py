"""Another divergence: limits d' <= g(d) that hold for every prior and posterior.

1. If D' <= a D + c (t - 1) + e for all t > 0, with a >= 0, then d' <= a d + e, since the prior mean of the
   density t is 1. At t = 0 both sides are limits. If the two sides are smooth and touch at t = 1, it is
   enough that their difference is convex.
2. For t^alpha with alpha > 1, KL <= log(d)/(alpha - 1), because Renyi's divergence grows with its order.
   Below 1 the inequality reverses. Likewise d_beta <= d_alpha^((beta - 1)/(alpha - 1)) for 1 < beta <= alpha.
3. Total variation is at most sqrt(KL/2) (Pinsker) and sqrt(1 - exp(-KL)) (Bretagnolle and Huber), for KL in
   either direction. By Cauchy-Schwarz it is at most sqrt(d - 1)/2 for t^2, and sqrt(d)/2 for (t - 1)^2/w,
   where w is t or (t + 1)/2 and so has mean 1. It is at most sqrt(d (1 - d/4)) for (sqrt(t) - 1)^2 (Le Cam).
   The last grows only up to d = 2, the top of its range, so an upper limit on d is capped there first. The
   others grow everywhere.

A premise may be evaluated at g(d) in place of d' only if it does not decrease between the two. If that is
shown only on the range of d', then g is capped at the top of that range.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import sympy

from pacregistry.arithmetic.intervals import Interval
from pacregistry.bounds.bound import Bound
from pacregistry.evaluation.derivatives import branches, derivative, is_elementary, is_smooth
from pacregistry.inequalities.nonnegative import is_real, non_negative, not_real, positive
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.rewriting import parts, put, rebuilt
from pacregistry.inequalities.steps import EVIDENT, Steps, at_most, say
from pacregistry.inequalities.tactics.comparison import CHOICES, no_less
from pacregistry.symbols import d, t
from pacregistry.validity.claim import Claim, NoProof, claim_of

KL, REVERSE_KL = t * sympy.log(t), -sympy.log(t)
HELLINGER, VARIATION = (sympy.sqrt(t) - 1) ** 2, sympy.Abs(t - 1) / 2
TRIANGULAR, REVERSE_CHI_SQUARE = 2 * (t - 1) ** 2 / (t + 1), (t - 1) ** 2 / t
_SIDES_OF_ONE = Interval.between(0, 1, low_open=True), Interval.between(1, sympy.oo)
_BESIDE_ONE = (sympy.Rational(999_999, 1_000_000), sympy.Rational(1_000_001, 1_000_000))


@dataclass(frozen=True)
class Limit:
    """The divergence that `D` generates is at most `g`, a formula in the claim's own d."""

    D: sympy.Expr
    g: sympy.Expr
    shown: Steps = EVIDENT

    def then(self, D: sympy.Expr, g: sympy.Expr, why: str, *formulas: sympy.Basic) -> "Limit":
        return Limit(D, g, self.shown + say(why + " the divergence of {} is at most {}.", *formulas, D, g))


def orders(D: sympy.Expr) -> list[sympy.Expr]:
    """Guesses at the alpha for which D is a relative of t^alpha."""
    powers = parts(sympy.Tuple(D, sympy.expand_mul(D, deep=False)), sympy.Pow)
    found = [power.exp for power in powers if power.base.has(t) and not power.exp.has(t)]
    return list(dict.fromkeys(order for order in found if not (order.is_number and order <= 1)))


def limits(claim: Claim, D: sympy.Expr) -> Iterator[Limit]:
    """Upper limits on the divergence of another D, which must be tidy and real for t > 0."""
    region, seen = claim.region, set()
    for source in _sources(claim, D):
        limit = source if source.D == D else _by_a_line(region, source, D)
        if limit and limit.g not in seen and is_real(region, limit.g):
            seen.add(limit.g)
            yield limit


def _sources(claim: Claim, wanted: sympy.Expr) -> Iterator[Limit]:
    region, own = claim.region, Limit(claim.D, d)
    yield own
    for alpha in orders(claim.D):
        if positive(region, alpha - 1) and (power := _by_a_line(region, own, t**alpha)):
            yield from _from_power(region, power, alpha, wanted)
    for D in (KL, REVERSE_KL):
        if kl := _by_a_line(region, own, D):
            yield from _from_kl(kl)
    if hellinger := _by_a_line(region, own, HELLINGER):
        in_range = is_real(region, hellinger.g) and non_negative(region, 2 - hellinger.g)
        capped = sympy.Min(hellinger.g, 2, evaluate=False)
        for h in [hellinger.g, capped] if in_range else [capped]:
            yield hellinger.then(VARIATION, sympy.sqrt(h * (1 - h / 4)), "By Le Cam's inequality,")
        yield hellinger.then(VARIATION, sympy.sqrt(hellinger.g), "By Le Cam's inequality,")
    for D in (TRIANGULAR, REVERSE_CHI_SQUARE) if wanted == VARIATION else ():
        if squares := _by_a_line(region, own, D):
            yield squares.then(VARIATION, sympy.sqrt(squares.g) / 2, "By the Cauchy-Schwarz inequality,")


def _from_power(region: Region, power: Limit, alpha: sympy.Expr, wanted: sympy.Expr) -> Iterator[Limit]:
    why = "Renyi's divergence grows with its order, so"
    for beta in orders(wanted):
        if beta != alpha and positive(region, beta - 1) and non_negative(region, alpha - beta):
            yield power.then(t**beta, power.g ** ((beta - 1) / (alpha - 1)), why)
    kl = power.then(KL, sympy.log(power.g) / (alpha - 1), why)
    yield kl
    if alpha == 2:
        yield power.then(VARIATION, sympy.sqrt(power.g - 1) / 2, "By the Cauchy-Schwarz inequality,")
    yield from _from_kl(kl)


def _from_kl(kl: Limit) -> Iterator[Limit]:
    yield kl.then(VARIATION, sympy.sqrt(kl.g / 2), "By Pinsker's inequality,")
    yield kl.then(VARIATION, sympy.sqrt(1 - sympy.exp(-kl.g)), "By the Bretagnolle-Huber inequality,")


def _by_a_line(region: Region, source: Limit, D: sympy.Expr) -> Limit | None:
    if source.D == D:
        return source
    sides = tuple(
        (symbol, side) for symbol, side in region.box.items() if sympy.Tuple(t, source.D, D).has(symbol)
    )
    found = _line(source.D, D, sides)
    if found is None:
        return None
    a, c, e = found
    line = a * source.D + c * (t - 1) + e
    if line == D:
        return source.then(D, a * source.g + e, "Since {} is a multiple of {} plus a line,", D, source.D)
    return source.then(D, a * source.g + e, "Since {} for all t > 0,", at_most(D, line))


@lru_cache(maxsize=1024)
def _line(
    ours: sympy.Expr, theirs: sympy.Expr, sides: tuple[tuple[sympy.Symbol, Interval], ...]
) -> tuple[sympy.Expr, sympy.Expr, sympy.Expr] | None:
    """(a, c, e) with theirs <= a ours + c (t - 1) + e. Most guesses make the sides touch at t = 1."""
    region, here, there = Region(dict(sides)), _near_one(ours), _near_one(theirs)
    if here is None or there is None:
        return None
    ratios = (
        [there.kink / here.kink] if here.kink != 0 else [there.bend / here.bend] if here.bend != 0 else []
    )
    if not all(is_real(region, D) for D in (ours, theirs)):
        return None
    # A kink at t = 1 leaves each side of it with a formula that is smooth.
    halves = [region.within({t: side}) for side in _SIDES_OF_ONE] if here.kink != 0 else [region]
    one, zero = sympy.S.One, sympy.S.Zero
    *touching, doubled = (
        (a, there.slope - a * here.slope, there.value - a * here.value)
        for a in [*map(sympy.factor, ratios), one, 2 * one]
    )
    for a, c, e in dict.fromkeys([*touching, (one, zero, zero), doubled]):
        line = a * ours + c * (t - 1) + e
        real = region.plausible(line, theirs) and all(is_real(region, u) for u in (a, c, e))
        if (real and non_negative(region, a)) and (
            _is_bowl(region, line - theirs) or all(no_less(half, line, theirs) for half in halves)
        ):
            return a, c, e
    return None


def _is_bowl(region: Region, gap: sympy.Expr) -> bool:
    """Whether the gap is smooth and convex for t > 0, with value and slope 0 at t = 1."""
    if not is_smooth(gap) or not_real(region, gap, t) is not None:
        return False
    slope = derivative(gap, t)
    bend = derivative(slope, t)
    touches = all(sympy.cancel(put(part, {t: sympy.S.One})) == 0 for part in (gap, slope))
    return touches and is_real(region, bend) and bool(non_negative(region, bend))


@dataclass(frozen=True)
class _ExpansionAtOne:
    """D at t = 1: its value, the mean and the difference of its two slopes, and its second derivative."""

    value: sympy.Expr
    slope: sympy.Expr
    kink: sympy.Expr
    bend: sympy.Expr


def _branch(node: sympy.Expr, place: sympy.Expr) -> sympy.Expr:
    """The smooth formula that the node seems to follow at t = `place`."""
    if node.func in (sympy.Abs, *CHOICES):
        chosen = (value for value, test in branches(node) if put(test, {t: place}) is not sympy.false)
        return _branch(next(chosen), place)
    return rebuilt(node, [_branch(part, place) for part in node.args])


@lru_cache(maxsize=256)
def _near_one(D: sympy.Expr) -> _ExpansionAtOne | None:
    if not is_elementary(D, t):
        return None
    left, right = (derivative(_branch(D, place), t) for place in _BESIDE_ONE)
    value, before, after, bend = (
        put(part, {t: sympy.S.One}) for part in (D, left, right, derivative(right, t))
    )
    if sympy.Tuple(value, before, after).has(sympy.nan, sympy.zoo):
        return None
    return _ExpansionAtOne(
        value, (before + after) / 2, after - before, sympy.S.Zero if bend.has(sympy.nan, sympy.zoo) else bend
    )


@lru_cache(maxsize=256)
def _growth(bound: Bound) -> tuple[bool, Fraction | float]:
    """Whether a bound grows with d beyond the range of d, and the top of that range if it grows so far."""
    try:
        own = claim_of(bound)
    except NoProof:
        return False, float("inf")
    side = own.region.box[d]
    if own.region.grows(own.b, d, Interval(side.low, low_open=side.low_open)):
        return True, side.high
    return False, side.high if own.region.grows(own.b, d, side) else float("inf")


def stand_ins(bound: Bound, limit: Limit) -> list[sympy.Expr]:
    """The values that may be put in a bound for its own divergence, given an upper limit on that."""
    everywhere, top = _growth(bound)
    capped = [sympy.Min(limit.g, sympy.Rational(top), evaluate=False)] if isinstance(top, Fraction) else []
    return [limit.g, *capped] if everywhere else capped
