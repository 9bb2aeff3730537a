"""Change of divergence: upper bounds d' <= g(d) that hold for every prior and posterior.

1. If D' <= a D + c (t - 1) + e for all t > 0, with a >= 0, then d' <= a d + e, since the prior mean of the
   density t is 1. At t = 0 both sides are limits. If the two sides are smooth and touch at t = 1, it is
   enough that their difference is convex.
2. For t^alpha with alpha > 1, KL <= log(d)/(alpha - 1), because Renyi's divergence grows with its order.
   Below 1 the inequality reverses. Likewise d_beta <= d_alpha^((beta - 1)/(alpha - 1)) for 1 < beta <= alpha.
3. Total variation is at most sqrt(KL/2) (Pinsker) and sqrt(1 - exp(-KL)) (Bretagnolle and Huber), for KL in
   either direction. By Cauchy-Schwarz it is at most sqrt(d - 1)/2 for t^2, and sqrt(d)/2 for (t - 1)^2/w,
   where w is t or (t + 1)/2 and so has mean 1. It is at most sqrt(d (1 - d/4)) for (sqrt(t) - 1)^2 (Le Cam).
   The last grows only up to d = 2, its supremum, so an upper bound on d is capped there first. The
   others grow everywhere.

A premise may be evaluated at g(d) in place of d' only if it does not decrease between the two. If that is
shown only on the range of d', then g is capped at the supremum of that range.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache

import sympy

from pacregistry.arithmetic.intervals import End, Interval
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.building import safe_rewrite
from pacregistry.evaluation.derivatives import branches, derivative, is_elementary, is_smooth
from pacregistry.inequalities.claims import DivergenceAtMost, IsMonotone, Relation
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.rewriting import exact_subs, subexpressions, with_arguments
from pacregistry.inequalities.steps import Part, Steps
from pacregistry.inequalities.tactics.comparison import BRANCHING
from pacregistry.symbols import d, t
from pacregistry.validity.goal import Goal, NamedResult, NoProof, goal_of

KL, REVERSE_KL = t * sympy.log(t), -sympy.log(t)
HELLINGER, VARIATION = (sympy.sqrt(t) - 1) ** 2, sympy.Abs(t - 1) / 2
TRIANGULAR, REVERSE_CHI_SQUARE = 2 * (t - 1) ** 2 / (t + 1), (t - 1) ** 2 / t
_SIDES_OF_ONE = Interval.between(0, 1, low_open=True), Interval.between(1, sympy.oo)
_CAUCHY_SCHWARZ = "the Cauchy-Schwarz inequality"
# Near enough to t = 1 that no other kink of a D lies between.
_BESIDE_ONE = (sympy.Rational(999_999, 1_000_000), sympy.Rational(1_000_001, 1_000_000))


@dataclass(frozen=True)
class DivergenceBound:
    """The divergence that `D` generates is at most `g`, a formula in the goal's own d.

    `route` holds the inequalities that lead there from the goal's divergence, in order.
    """

    goal: Goal
    D: sympy.Expr
    g: sympy.Expr
    steps: Steps = ()
    route: tuple[NamedResult, ...] = ()

    def then(
        self, D: sympy.Expr, g: sympy.Expr, by: NamedResult, reason: str, *parts: Part
    ) -> "DivergenceBound":
        """The upper bound on another divergence that follows from this one."""
        text = reason + ", the divergence that {} generates is at most {}."
        step = self.goal.region.step(DivergenceAtMost(self.goal.D, D, g), text, *parts, D, g)
        return DivergenceBound(self.goal, D, g, self.steps + step, (*self.route, by))

    def then_variation(self, g: sympy.Expr, name: str, inequality: str) -> "DivergenceBound":
        """The upper bound on total variation that follows from this one."""
        return self.then(VARIATION, g, NamedResult(name), f"By {inequality}")


def orders(D: sympy.Expr) -> list[sympy.Expr]:
    """Guesses at the alpha for which D is a relative of t^alpha."""
    powers = subexpressions(sympy.Tuple(D, sympy.expand_mul(D, deep=False)), sympy.Pow)
    found = [power.exp for power in powers if power.base.has(t) and not power.exp.has(t)]
    return list(dict.fromkeys(order for order in found if not (order.is_number and order <= 1)))


def upper_bounds(goal: Goal, D: sympy.Expr) -> Iterator[DivergenceBound]:
    """Upper bounds on the divergence of another D, which must be in normal form, and real for t > 0."""
    seen = set()
    for known in _named_inequalities(goal, D):
        found = _by_a_line(known, D)
        if found and found.g not in seen and goal.prover.is_real(found.g):
            seen.add(found.g)
            yield found


def _named_inequalities(goal: Goal, wanted: sympy.Expr) -> Iterator[DivergenceBound]:
    """The upper bounds on standard divergences that follow from the goal's d, by the named inequalities."""
    prover, own = goal.prover, DivergenceBound(goal, goal.D, d)
    yield own
    for alpha in orders(goal.D):
        if prover.holds(alpha - 1, strict=True) and (power := _by_a_line(own, t**alpha)):
            yield from _from_power(power, alpha, wanted)
    for D in (KL, REVERSE_KL):
        if kl := _by_a_line(own, D):
            yield from _from_kl(kl)
    if hellinger := _by_a_line(own, HELLINGER):
        in_range = prover.is_real(hellinger.g) and prover.holds(2 - hellinger.g)
        capped = sympy.Min(hellinger.g, 2, evaluate=False)
        for h in [hellinger.g, capped] if in_range else [capped]:
            yield hellinger.then_variation(sympy.sqrt(h * (1 - h / 4)), "le_cam", "Le Cam's inequality")
        yield hellinger.then_variation(sympy.sqrt(hellinger.g), "le_cam_root", "Le Cam's inequality")
    for D, name in ((TRIANGULAR, "triangular"), (REVERSE_CHI_SQUARE, "reverse_chi_square")):
        if wanted == VARIATION and (squares := _by_a_line(own, D)):
            yield squares.then_variation(sympy.sqrt(squares.g) / 2, f"cauchy_schwarz_{name}", _CAUCHY_SCHWARZ)


def _from_power(power: DivergenceBound, alpha: sympy.Expr, wanted: sympy.Expr) -> Iterator[DivergenceBound]:
    prover, reason = power.goal.prover, "Since the Renyi divergence increases with its order"
    for beta in orders(wanted):
        if beta != alpha and prover.holds(beta - 1, strict=True) and prover.holds(alpha - beta):
            order = NamedResult("renyi_order", {"alpha": alpha, "beta": beta})
            yield power.then(t**beta, power.g ** ((beta - 1) / (alpha - 1)), order, reason)
    order_one = NamedResult("renyi_order_one", {"alpha": alpha})
    kl = power.then(KL, sympy.log(power.g) / (alpha - 1), order_one, reason)
    yield kl
    if alpha == 2:
        yield power.then_variation(sympy.sqrt(power.g - 1) / 2, "cauchy_schwarz_chi_square", _CAUCHY_SCHWARZ)
    yield from _from_kl(kl)


def _from_kl(kl: DivergenceBound) -> Iterator[DivergenceBound]:
    direction = "reverse_" if kl.D == REVERSE_KL else ""
    yield kl.then_variation(sympy.sqrt(kl.g / 2), f"{direction}pinsker", "Pinsker's inequality")
    yield kl.then_variation(
        sympy.sqrt(1 - sympy.exp(-kl.g)), f"{direction}bretagnolle_huber", "the Bretagnolle-Huber inequality"
    )


def _by_a_line(known: DivergenceBound, D: sympy.Expr) -> DivergenceBound | None:
    """An upper bound on the divergence of D, by inequality 1 of the module docstring."""
    if known.D == D:
        return known
    region = known.goal.region
    sides = tuple((s, side) for s, side in region.box.items() if sympy.Tuple(t, known.D, D).has(s))
    if (coefficients := _line(known.D, D, sides)) is None:
        return None
    a, c, e = coefficients
    line, g = a * known.D + c * (t - 1) + e, a * known.g + e
    known = replace(known, steps=known.steps + region.step([Relation(D, "<=", line), Relation(a, ">=", 0)]))
    by = NamedResult("divergence_by_line", {"D'": D, "a": a, "c": c, "e": e})
    if region.same_values(line, D) and safe_rewrite(sympy.expand, line - D) == 0:
        return known.then(D, g, by, "Since {} is a multiple of {} plus an affine function", D, known.D)
    return known.then(D, g, by, "Since {} for all t > 0, and t has prior mean 1", Relation(D, "<=", line))


@lru_cache(maxsize=1024)
def _line(
    ours: sympy.Expr, theirs: sympy.Expr, sides: tuple[tuple[sympy.Symbol, Interval], ...]
) -> tuple[sympy.Expr, sympy.Expr, sympy.Expr] | None:
    """(a, c, e) with theirs <= a ours + c (t - 1) + e. Most guesses make the sides touch at t = 1."""
    prover, here, there = Prover(Region(dict(sides))), _expansion_at_one(ours), _expansion_at_one(theirs)
    if here is None or there is None:
        return None
    ratios = (
        [there.kink / here.kink]
        if here.kink != 0
        else [there.curvature / here.curvature]
        if here.curvature != 0
        else []
    )
    if not prover.is_real(ours, theirs):
        return None
    # A kink at t = 1 leaves each side of it with a formula that is smooth.
    halves = [prover.within({t: side}) for side in _SIDES_OF_ONE] if here.kink != 0 else [prover]
    one, zero = sympy.S.One, sympy.S.Zero
    *touching, doubled = (
        (a, there.slope - a * here.slope, there.value - a * here.value)
        for a in [*map(sympy.factor, ratios), one, 2 * one]
    )
    for a, c, e in dict.fromkeys([*touching, (one, zero, zero), doubled]):
        line = a * ours + c * (t - 1) + e
        real = prover.region.plausible(line, theirs) and prover.is_real(a, c, e)
        if (real and prover.holds(a)) and (
            _has_convex_minimum_at_one(prover, line - theirs)
            or all(half.prove(line, theirs) for half in halves)
        ):
            return a, c, e
    return None


def _has_convex_minimum_at_one(prover: Prover, gap: sympy.Expr) -> bool:
    """Whether the gap is smooth and convex for t > 0, with value and slope 0 at t = 1."""
    if not is_smooth(gap) or prover.why_not_real(gap, smooth_in=t) is not None:
        return False
    slope = derivative(gap, t)
    curvature = derivative(slope, t)
    touches = all(sympy.cancel(exact_subs(part, {t: sympy.S.One})) == 0 for part in (gap, slope))
    return touches and prover.is_real(curvature) and prover.holds(curvature)


@dataclass(frozen=True)
class _ExpansionAtOne:
    """D at t = 1: its value, the mean and the difference of its two slopes, and its second derivative."""

    value: sympy.Expr
    slope: sympy.Expr
    kink: sympy.Expr
    curvature: sympy.Expr


def _branch(node: sympy.Expr, place: sympy.Expr) -> sympy.Expr:
    """The smooth formula that the node seems to follow at t = `place`."""
    if node.func in (sympy.Abs, *BRANCHING):
        chosen = (value for value, test in branches(node) if exact_subs(test, {t: place}) is not sympy.false)
        return _branch(next(chosen), place)
    return with_arguments(node, [_branch(part, place) for part in node.args])


@lru_cache(maxsize=256)
def _expansion_at_one(D: sympy.Expr) -> _ExpansionAtOne | None:
    if not is_elementary(D, t):
        return None
    left, right = (derivative(_branch(D, place), t) for place in _BESIDE_ONE)
    value, before, after, curvature = (
        exact_subs(part, {t: sympy.S.One}) for part in (D, left, right, derivative(right, t))
    )
    if sympy.Tuple(value, before, after).has(sympy.nan, sympy.zoo):
        return None
    return _ExpansionAtOne(
        value,
        (before + after) / 2,
        after - before,
        sympy.S.Zero if curvature.has(sympy.nan, sympy.zoo) else curvature,
    )


def slope_at_one(D: sympy.Expr) -> sympy.Expr:
    """A guess at the slope of a line that touches a convex D from below at t = 1."""
    expansion = _expansion_at_one(D)
    return expansion.slope if expansion else sympy.S.Zero


@lru_cache(maxsize=256)
def _monotone_in_divergence(bound: Bound) -> tuple[Steps, bool, End] | None:
    """The step that a bound does not decrease in d; whether that holds beyond the range of d; and sup d."""
    try:
        own = goal_of(bound)
    except NoProof:
        return None
    own_range = own.region.box[d]
    text = "{} does not decrease in its divergence, so that upper bound may take its place."
    for side in (Interval(own_range.low, low_open=own_range.low_open), own_range):
        if own.prover.increases_with(own.b, d, side):
            step = own.region.within({d: side}).step(IsMonotone(own.b, d, 1), text, bound.spec)
            return step, side is not own_range, own_range.high
    return None


def substitutes(bound: Bound, upper: DivergenceBound) -> Iterator[DivergenceBound]:
    """The forms of an upper bound on a bound's own divergence that may be put in that bound."""
    if monotone := _monotone_in_divergence(bound):
        step, is_monotone_beyond, supremum = monotone
        upper = replace(upper, steps=upper.steps + step)
        if is_monotone_beyond:
            yield upper
        if isinstance(supremum, Fraction):
            yield replace(upper, g=sympy.Min(upper.g, sympy.Rational(supremum), evaluate=False))
