"""Proving that a formula is never negative on a region.

Every function here takes the formula to be real on the region. Without `deep`, only the quickest methods
are tried.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import sympy

from pacregistry.arithmetic import balls
from pacregistry.arithmetic.intervals import Interval
from pacregistry.atoms import atom_of
from pacregistry.atoms.base import SLACK
from pacregistry.bounds.exact import rewritten
from pacregistry.evaluation.backends.balls import enclose
from pacregistry.inequalities.realness import why_not_real
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.rewriting import linear, parts, put
from pacregistry.inequalities.signs import Signs
from pacregistry.inequalities.steps import EVIDENT, Steps, at_least, equal, every, explained, first, say
from pacregistry.inequalities.tactics import ceilings, coefficients, complexity_term
from pacregistry.step_budget import spend
from pacregistry.symbols import d, delta, n, x

# How many of the smallest n may be taken one at a time. Estimates that are loose for small n then suffice.
_SINGLE_SIZES = (3, 16, 128)
# Expanding a formula with more operations than this could take seconds.
_LARGEST_EXPANDED = 400


def non_negative(region: Region, node: sympy.Expr, deep: bool = True) -> Steps | None:
    node = region.tidy(node)
    if region.span(node).low >= 0:
        return EVIDENT
    key = "non-negative", node, deep
    if key not in region.proofs:
        # Marked first, so that no argument can go round in a circle.
        region.proofs[key] = None
        spend(5)
        if region.plausible(*sides(node)):
            region.proofs[key] = first(_attempts(region, node, deep))
    return region.proofs[key]


def positive(region: Region, node: sympy.Expr) -> bool:
    node = region.tidy(node)
    if region.span(node).positive:
        return True
    if not region.plausible(*sides(node)):
        return False
    if node.is_Mul and all(positive(region, factor) for factor in node.args):
        return True
    if node.is_Pow and positive(region, node.base):
        return True
    if region.span(_expanded(region, node)).positive:
        return True
    top, bottom = node.as_numer_denom()
    if bottom != 1 and region.span(bottom).positive and region.span(_expanded(region, top)).positive:
        return True
    if (plain := _without_logarithms(region, node)) is not None and positive(region, plain):
        return True
    return bool(region.ask(lambda signs: signs.holds(node, True)))


@dataclass(frozen=True)
class _Prover:
    region: Region

    def holds(self, node: sympy.Expr, strict: bool = False) -> bool:
        return positive(self.region, node) if strict else bool(non_negative(self.region, node))

    def sign(self, node: sympy.Expr, strict: bool = False) -> int:
        return 1 if self.holds(node, strict) else -1 if self.holds(-node, strict) else 0


def not_real(region: Region, node: sympy.Expr, smooth_in: sympy.Symbol | None = None) -> sympy.Expr | None:
    """The innermost part that is not shown to be real on the region, or None. A rounded number counts too."""
    return next(iter(parts(node, sympy.Float)), None) or why_not_real(node, _Prover(region), smooth_in)


def is_real(region: Region, node: sympy.Expr) -> bool:
    return not_real(region, node) is None


def sides(node: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    """The terms written with a plus, and those written with a minus."""
    terms = sympy.Add.make_args(node)
    minus = [term for term in terms if term.as_coeff_Mul()[0] < 0]
    return sympy.Add(*(term for term in terms if term not in minus)), sympy.Add(*(-term for term in minus))


def _expanded(region: Region, node: sympy.Expr) -> sympy.Expr:
    size = sympy.count_ops(node)
    spend(size)
    high_power = any(power.exp.is_Rational and abs(power.exp) > 4 for power in parts(node, sympy.Pow))
    if size > _LARGEST_EXPANDED or high_power:
        return node
    return region.tidy(rewritten(sympy.expand, node, power_exp=False, power_base=False, log=False))


def _attempts(region: Region, node: sympy.Expr, deep: bool) -> Iterator[Steps | None]:
    if node.is_number and _positive_number(node):
        yield say("{}, by ball arithmetic.", at_least(*sides(node)))
    if node.is_Mul:
        rest = sympy.Mul(*(factor for factor in node.args if region.span(factor).low < 0))
        if rest != node:
            yield non_negative(region, rest, deep)
            return
    if line := _ends_of_a_line(region, node):
        yield explained(line[1], every(non_negative(region, end, deep) for end in line[0]))
        return
    by_algebra = say("{}, by algebra.", at_least(*sides(node)))
    if coefficients.evident(region, node):
        yield by_algebra
    yield _in_one_quantity(region, node, deep)
    if region.plausible(*reversed(sides(node))) and _expanded(region, node.as_numer_denom()[0]) == 0:
        yield say("{}, by expanding both sides.", equal(*sides(node)))
    if (plain := _without_logarithms(region, node)) is not None:
        exponentiate = say("Take exponentials in {}.", at_least(*sides(node)))
        yield explained(exponentiate, non_negative(region, plain, deep))
    yield _without_jumps(region, node, deep)
    for lowered, fact in ceilings.lowered(region, node):
        yield every([fact, non_negative(region, lowered, deep)])
    if deep:
        yield _small_sizes_singly(region, node, deep=False)
    if deep and region.thorough:
        if not ceilings.applies(region, node) and region.ask(lambda signs: signs.holds(node)):
            yield by_algebra
        yield _multiplied(region, node)
        yield _small_sizes_singly(region, node, deep=True)


def _positive_number(node: sympy.Expr) -> bool:
    try:
        return bool(enclose(node, {}, good_bits=4) > 0)
    except balls.NotReal:
        return False


def _ends_of_a_line(region: Region, node: sympy.Expr) -> tuple[list[sympy.Expr], Steps] | None:
    """An affine function is never negative if it is not at each finite end, and rises to an infinite one.

    That is used for a quantity whose symbol occurs nowhere else, so that nothing is lost.
    """
    logarithms = [(part, d) for part in parts(node, sympy.log) if part.free_symbols == {d}]
    for part, symbol in [(d, d), *logarithms, (sympy.log(delta), delta), (x, x)]:
        if not node.has(part) or not (line := linear(node, part)) or any(side.has(symbol) for side in line):
            continue
        (slope, intercept), span = line, region.span(part)
        finite = [sympy.Rational(end) for end in (span.low, span.high) if isinstance(end, Fraction)]
        rising = [way * slope for way, end in ((-1, span.low), (1, span.high)) if isinstance(end, float)]
        places = finite or [sympy.S.Zero]
        checked = "slopes, and their values" if rising else "values"
        reason = say(
            f"Both sides are affine in {{}}, so compare their {checked} at {{}}.",
            part,
            " and ".join(f"{float(place):.6g}" for place in places),
        )
        return [*rising, *(intercept + slope * end for end in places)], reason
    return None


def _in_one_quantity(region: Region, node: sympy.Expr, deep: bool) -> Steps | None:
    """If d and delta occur only through one quantity K, it is enough to take every K in its range."""
    K = region.fresh("K")
    for f, meanings in complexity_term.readings(node, K):
        wider = region.within({K: region.span(meanings[0])})
        if len(meanings) == 1 and is_real(region, meanings[0]) and is_real(wider, f):
            return explained(say("Write {} for {}.", K, meanings[0]), non_negative(wider, f, deep))
    return None


def _without_logarithms(region: Region, node: sympy.Expr) -> sympy.Expr | None:
    """s (q1 log a1 + q2 log a2 + ... + q0), for s > 0, has the sign of exp(q0) a1^q1 a2^q2 ... - 1."""
    logarithms = parts(node, sympy.log)
    rest, slopes = node, []
    for logarithm in logarithms:
        if not (line := linear(rest, logarithm)) or line[0].has(sympy.log):
            return None
        slopes.append(line[0])
        rest = line[1]
    unit = next(
        (way * slopes[0] for way in (1, -1) if slopes and region.span(way * slopes[0]).positive), None
    )
    if unit is None:
        return None
    *weights, constant = (rewritten(sympy.cancel, slope / unit) for slope in [*slopes, rest])
    if not (constant.is_Rational and all(weight.is_Rational for weight in weights)):
        return None
    whole = sympy.ilcm(1, *(weight.q for weight in weights))
    if any(abs(weight * whole) > 12 for weight in weights):
        return None
    powers = [(part.args[0], weight * whole) for part, weight in zip(logarithms, weights, strict=True)]
    above = sympy.Mul(sympy.exp(constant * whole), *(base**power for base, power in powers if power > 0))
    return above - sympy.Mul(*(base**-power for base, power in powers if power < 0))


def _multiplied(region: Region, node: sympy.Expr) -> Steps | None:
    """A positive factor can leave a logarithm alone in its term, so that the derivative is algebraic.

    Or it can clear a denominator, so that the formula is real at the end where it is tight.
    """
    if len(node.free_symbols) > 1 or node.has(sympy.Min, sympy.Max, sympy.Piecewise):
        return None
    lines = (linear(node, part) for part in parts(node, sympy.log) if part.free_symbols)
    factors = [way / line[0] for line in lines if line and line[0] != 0 for way in (1, -1)]
    for factor in factors or [sympy.denom(sympy.together(node))]:
        if factor.free_symbols and is_real(region, factor) and region.span(factor).positive:
            product = sympy.Add(*(term * factor for term in sympy.Add.make_args(node)))
            if region.ask(partial(Signs.holds, node=_expanded(region, product))):
                return say("{}, by calculus after multiplying by {}.", at_least(*sides(node)), factor)
    return None


def _without_jumps(region: Region, node: sympy.Expr, deep: bool) -> Steps | None:
    """A jumping atom such as ceil(u) is its operand and some slack. It is enough to take every slack."""
    for part in parts(node, sympy.Function):
        if (atom := atom_of(part)) and atom.regularity == "jumping":
            for tie in atom.algebraic_forms(*atom.operands(part)):
                slack = region.fresh("s")
                wider = region.within({slack: tie.slack})
                loose = put(node, {part: put(tie.expression, {SLACK: slack})})
                if is_real(wider, loose) and (shown := non_negative(wider, loose, deep)):
                    named = equal(part, put(tie.expression, {SLACK: slack}))
                    return say("Write {}, with {} in {}.", named, slack, str(tie.slack)) + shown
            break
    return None


def _small_sizes_singly(region: Region, node: sympy.Expr, deep: bool) -> Steps | None:
    """n is a whole number, so the first few can be taken one at a time and the rest together."""
    side = region.box.get(n)
    if side is None or not node.has(n) or side.high != float("inf") or side.low % 1:
        return None
    least = int(side.low)
    for count in _SINGLE_SIZES[1:2] if deep else _SINGLE_SIZES:
        # An end that is not whole marks a range that has been split already.
        beyond = region.within({n: Interval(Fraction(least + count) - Fraction(1, 1000))})
        if tail := non_negative(beyond, node, deep):
            singles = (region.put(node, {n: sympy.Integer(size)}) for size in range(least, least + count))
            if not (singly := every(non_negative(region, single) for single in singles)):
                return None
            claim, start = at_least(*sides(node)), at_least(n, least + count)
            return say(
                "{} is checked for each n from {} to {}.", claim, str(least), str(least + count - 1)
            ) + (ceilings.facts_in(singly) + say("For {}:", start) + tail)
    return None
