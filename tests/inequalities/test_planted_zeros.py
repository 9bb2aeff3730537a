"""The sign prover and the decomposition, on polynomials that are built to vanish or dip at a known point.

The samples that stop most false claims are switched off, so each verdict here is the algebra's own.
"""

import collections
import contextlib
from fractions import Fraction

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from pacregistry.arithmetic.intervals import Interval
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.tactics import Method, cylindrical_decomposition
from pacregistry.inequalities.tactics.polynomials import Ring, TooHard
from pacregistry.step_budget import OutOfSteps, attempt
from support import times

a, c, z = SYMBOLS = sympy.symbols("a c z", real=True)
LINE = Interval.between(-sympy.oo, sympy.oo)
# Each kind of side, with points inside it. On the whole line, 0 is where even powers vanish.
SIDES = [
    (LINE, ["0", "0", "-2/3"]),
    (Interval.between(0, sympy.oo, low_open=True), ["1", "1000"]),
    (Interval.between(-sympy.oo, 1), ["0", "-5"]),
    (Interval.between(-1, 1), ["0", "1/3"]),
    (Interval.between(0, 1, True, True), ["1/20", "1/2"]),
]
HAIR = sympy.Rational(1, 10**12)


@pytest.fixture(autouse=True, scope="module")
def unfiltered():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Region, "plausible", lambda *_: True)
        yield


def shown(prover, *arguments):
    with contextlib.suppress(TooHard, OutOfSteps):
        return bool(attempt(lambda: prover(*arguments), 5_000, 60))
    return False


def never_negative(node, box):
    """What each method says."""
    return [
        shown(cylindrical_decomposition.non_negative_by_coefficients, node, box),
        shown(cylindrical_decomposition.non_negative_by_cells, node, box),
        shown(Prover(Region(box), Method.ALGEBRA).holds, node),
        shown(Prover(Region(box)).holds, node),
    ]


def always_positive(node, box):
    return [
        shown(Prover(Region(box), Method.ALGEBRA).holds, node, True),
        shown(Prover(Region(box)).holds, node, True),
    ]


@st.composite
def planted(draw):
    """A box, a point inside it, and a sum of even powers in a and c that is 0 there."""
    sides = {symbol: draw(st.sampled_from(SIDES)) for symbol in SYMBOLS}
    point = {symbol: sympy.Rational(draw(st.sampled_from(inside))) for symbol, (_, inside) in sides.items()}
    u, v = a - point[a], c - point[c]
    bases = draw(st.lists(st.sampled_from([u, v, u * v, u + v, u - 2 * v, u * c]), min_size=1, max_size=3))
    squares = sum(draw(st.integers(1, 3)) * base ** draw(st.sampled_from([2, 2, 4])) for base in bases)
    written = draw(st.sampled_from([sympy.expand, sympy.sympify]))
    return {symbol: side for symbol, (side, _) in sides.items()}, point, squares, written


def test_a_planted_zero_is_never_called_positive():
    tally = collections.Counter()

    @times(5)
    @given(planted())
    def run(drawn):
        box, point, squares, written = drawn
        node = written(squares)
        assert node.subs(point) == 0
        assert not any(always_positive(node, box))
        ring = Ring(node, [a, c])
        assert not ring.has_no_zero(ring.fraction(node)[0], box)
        tally.update(all=1, twin=any(always_positive(written(squares + 1), box)))

    run()
    assert tally["twin"] > tally["all"] / 2, tally


def test_a_planted_dip_is_never_missed():
    """The factor in z is below 0 only within 1e-6 of its point, and the squares hide it where they are 0."""
    tally = collections.Counter()

    @times(3)
    @given(planted(), st.booleans())
    def run(drawn, multiplied):
        box, point, squares, written = drawn
        dip, touching = (z - point[z]) ** 2 - HAIR, (z - point[z]) ** 2
        false, true = (written(squares * g if multiplied else squares + g) for g in (dip, touching))
        assert not any(never_negative(false, box))
        tally.update(all=1, twin=any(never_negative(true, box)))

    run()
    assert tally["twin"] > tally["all"] / 2, tally


@pytest.mark.parametrize("written", [sympy.expand, sympy.sympify])
@pytest.mark.parametrize("squares", [a**2 + c**2, a**2 * c**2 + c**4, a**4 + 3 * c**2])
def test_a_sum_of_squares_of_real_numbers_cuts_the_box(squares, written):
    box = {a: LINE, c: LINE, z: Interval(Fraction(0), Fraction(1))}
    dip = (20 * z - 1) ** 2 - sympy.Rational(1, 10**6)
    assert not any(never_negative(written(squares * dip), box))
    assert never_negative(written(squares * (20 * z - 1) ** 2), box)[1]


@pytest.mark.parametrize("end", [0, 1])
def test_a_zero_at_an_end_counts_only_if_the_end_does(end):
    node = sympy.expand((z - end) ** 2 * (z + 2))
    assert not any(always_positive(node, {z: Interval.between(0, 1)}))
    assert any(always_positive(node, {z: Interval.between(0, 1, True, True)}))


def test_a_zero_at_an_irrational_point():
    node = sympy.expand((z**2 - 2) ** 2)
    assert not any(always_positive(node, {z: Interval.between(1, 2)}))
    assert not any(never_negative(node - HAIR**3, {z: Interval.between(1, 2)}))
    assert any(always_positive(node, {z: Interval.between(1, Fraction(14142, 10000))}))
