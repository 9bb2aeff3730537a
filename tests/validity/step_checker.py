"""Checks the claims of proof steps at sample points, in ball arithmetic, without the prover's tactics.

A claim fails only where the balls are certain of it, so a failure here is a false step and never rounding.
"""

import itertools
import random
from dataclasses import replace
from fractions import Fraction

import sympy
from flint import arb
from hypothesis import settings

from pacregistry.arithmetic import balls
from pacregistry.evaluation.backends.balls import ball, evaluate
from pacregistry.inequalities.claims import (
    BoundAtMost,
    DivergenceAtMost,
    ForSomeIndex,
    HasCurvature,
    HasJointCurvature,
    IsMonotone,
    IsReal,
    Relation,
)
from pacregistry.symbols import d, delta, n, t, x

BITS = 256
# Two for each example of the profile, so that the long profile checks far more.
POINTS = 2 * settings().max_examples
# A grid with more temperatures than this, at a huge n, is not searched.
LONGEST_GRID = 400


def draw(symbol, side, source):
    """An exact value in the range: at a closed end, near an end, or of any size."""
    low, high = side.low, side.high
    size = Fraction(source.randrange(1, 1000), 100) * Fraction(10) ** source.choice(
        [0, 0, -1, 1, -3, 3, -9, 9]
    )
    if symbol == n:
        count = int(low + Fraction(1, 2)) + source.choice([0, 1, int(size), int(1 / size)])
        return Fraction(min(count, high - side.high_open))
    if (ends := [end for end, is_open in side.ends if not is_open]) and source.random() < 0.2:
        return source.choice(ends)
    if isinstance(low, Fraction):
        return low + (high - low) / (1 + size) if isinstance(high, Fraction) else low + size
    return high - size if isinstance(high, Fraction) else source.choice([-size, size])


def special_values(formulas):
    """(symbol, value) at the zeros and turning points of each polynomial in one symbol, and at switches."""
    for part in sympy.ordered(sympy.Tuple(*formulas).atoms(sympy.Add, sympy.Rel)):
        part = part.lhs - part.rhs if part.is_Relational else part
        if len(part.free_symbols) == 1 and part.is_polynomial():
            polynomial = sympy.Poly(part, *part.free_symbols)
            if polynomial.domain in (sympy.ZZ, sympy.QQ) and polynomial.degree() <= 8:
                for (low, high), _ in (polynomial * polynomial.diff()).intervals(eps=1e-12):
                    value = Fraction(str((low + high) / 2))
                    yield polynomial.gen, Fraction(round(value)) if polynomial.gen == n else value


def points(formulas, region):
    source = random.Random(0)
    symbols = sorted(sympy.Tuple(*formulas).free_symbols, key=str)
    ends = [(symbol, end) for symbol in symbols for end, _ in region[symbol].ends if symbol != n]
    special = [{s: u} for s, u in dict.fromkeys([*ends, *special_values(formulas)]) if region[s].holds(u)]
    for fixed in [{}] * (POINTS if symbols else 1) + special:
        yield {symbol: draw(symbol, region[symbol], source) for symbol in symbols} | fixed


def value(formula, point):
    return evaluate(sympy.sympify(formula), {symbol.name: number for symbol, number in point.items()})


def relation_fails(claim, point):
    left, right = value(claim.left, point), value(claim.right, point)
    failures = {">=": left < right, ">": left <= right, "<=": left > right, "<": left >= right}
    return failures.get(claim.operator, left < right or left > right)


def along(claim, point, region, count):
    """(position, value) at the point, and at other values of the claim's variable, near it and far."""
    source, side, here = random.Random(str(point)), region[claim.variable], point[claim.variable]
    nearby = [here + step * (abs(here) or 1) for step in (Fraction(1, 10**6), Fraction(-1, 10**6))]
    positions = {
        here,
        *filter(side.holds, nearby),
        *(draw(claim.variable, side, source) for _ in range(count)),
    }
    return [(u, value(claim.formula, point | {claim.variable: u})) for u in sorted(positions)]


def monotonicity_fails(claim, point, region):
    values = [claim.direction * f for _, f in along(claim, point, region, 1)]
    return any(after < before for before, after in itertools.pairwise(values))


def curvature_fails(claim, point, region):
    pairs = itertools.pairwise(along(claim, point, region, 3))
    slopes = [claim.sign * (fb - fa) / ball(b - a) for (a, fa), (b, fb) in pairs]
    return any(after < before for before, after in itertools.pairwise(slopes))


def joint_curvature_fails(claim, point, region):
    source = random.Random(str(point))
    other = point | {symbol: draw(symbol, region[symbol], source) for symbol in claim.variables}
    middle = {symbol: (point[symbol] + other[symbol]) / 2 for symbol in point}
    first, second, between = (value(claim.formula, u) for u in (point, other, middle))
    return claim.sign * (2 * between - first - second) > 0


def divergence_fails(claim, point):
    source = random.Random(str(point))
    weights = [[source.choice([1, 2, 3, 50, 10**6]) for _ in range(3)] for _ in range(2)]
    if weights[0] == weights[1]:
        weights[0][0] += 1
    prior, posterior = ([Fraction(w, sum(law)) for w in law] for law in weights)

    def divergence(D):
        return sum(ball(p) * value(D, point | {t: q / p}) for p, q in zip(prior, posterior, strict=True))

    return divergence(claim.other) > value(claim.g, point | {d: divergence(claim.D)})


def bound_fails(claim, point):
    """The bound is evaluated from its own declaration, and not from anything that the prover made of it."""
    bound, target = claim.bound, value(claim.target, point)
    at = {x: ball(point[x]), n: point[n]} | {s: value(formula, point) for s, formula in claim.values.items()}
    for parameter in bound.parameters:
        if parameter.symbol not in at:
            # An open temperature of Catoni's function, whose infimum p is attained at this C.
            assert parameter.kind == "uniform"
            if not (at[x] > 0 and target < 1):
                return False
            at[parameter.symbol] = (target * (1 - at[x]) / (at[x] * (1 - target))).log()
        ends = [(-1, parameter.low), (1, parameter.high)]
        if any(sign * (at[parameter.symbol] - value(end, at)) > 0 for sign, end in ends if end.is_finite):
            return True
    return at[delta] >= 1 or value(bound.b, at).min(arb(bound.max_loss)) > target


def index_fails(claim, point):
    count = value(claim.count, point)
    indices = itertools.takewhile(lambda index: not count <= index, itertools.count())
    fails_at = (relation_fails(claim.relation, point | {claim.index: index}) for index in indices)
    return count < LONGEST_GRID and all(fails_at)


def formulas_and_test(claim, region):
    """The formulas whose symbols need values, and the test of the claim at one point."""
    match claim:
        case Relation(left=sympy.Sum()):
            return formulas_and_test(replace(claim, left=claim.left.doit()), region)
        case Relation():
            return [claim.left, claim.right], lambda point: relation_fails(claim, point)
        case IsReal():
            return [claim.formula], lambda point: value(claim.formula, point) is None
        case IsMonotone():
            return [claim.formula, claim.variable], lambda point: monotonicity_fails(claim, point, region)
        case HasCurvature():
            return [claim.formula, claim.variable], lambda point: curvature_fails(claim, point, region)
        case HasJointCurvature():
            return [claim.formula, *claim.variables], lambda point: joint_curvature_fails(
                claim, point, region
            )
        case DivergenceAtMost():
            return [claim.D, claim.other, claim.g], lambda point: divergence_fails(claim, point)
        case BoundAtMost():
            return [x, n, claim.target, *claim.values.values()], lambda point: bound_fails(claim, point)
        case ForSomeIndex():
            symbols = claim.relation.as_sympy().free_symbols - {claim.index}
            return [claim.count, *symbols], lambda point: index_fails(claim, point)
    raise TypeError(f"There is no check for {claim}")


def counterexample(claim, region):
    """A point of the region at which the claim is certainly false, or not real, if one is found."""
    formulas, fails = formulas_and_test(claim, region)
    with balls.precision(BITS):
        for point in points(formulas, region):
            try:
                if fails(point):
                    return point
            except balls.NotReal:
                return point
    return None


def false_steps(steps):
    """(step, claim, point) for each claim that fails."""
    return [
        (str(step), claim, point)
        for step in steps
        for claim in step.claims
        if (point := counterexample(claim, step.region)) is not None
    ]
