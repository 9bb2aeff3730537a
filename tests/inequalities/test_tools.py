"""The rigorous tools, used without the checker."""

import math
from fractions import Fraction

import pytest
import sympy

from pacregistry.arithmetic.intervals import POSITIVE, UNIT, Interval
from pacregistry.bounds.parsing import parse
from pacregistry.evaluation.backends.intervals import enclosure
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.tactics import Method
from pacregistry.optimize.branch_and_bound import branch_and_bound
from pacregistry.step_budget import OutOfSteps, attempt, limited, spend

u, v = sympy.symbols("u v")


def least(text, most_splits=100_000):
    """On [0, 1], to a thousandth."""

    def limits(cell):
        middle = Interval.between(*[sum(cell) / 2] * 2)
        spans = [enclosure(parse(text), {u: side}) for side in (Interval.between(*cell), middle)]
        return math.nextafter(spans[0].low, -math.inf), math.nextafter(spans[1].high, math.inf)

    def halves(cell):
        return (cell[0], sum(cell) / 2), (sum(cell) / 2, cell[1])

    return branch_and_bound(
        [(Fraction(0), Fraction(1))], limits, halves, lambda low, high: high - low < 1e-3, most_splits
    )


def test_branch_and_bound_finds_a_narrow_dip():
    found = least("1 + u*log(u) - exp(-10^12*(u - 9/10)^2)")
    assert found.converged
    assert found.low <= 0.9 * math.log(0.9) <= found.high
    assert float(found.best[0]) == pytest.approx(0.9, abs=1e-6)


def test_branch_and_bound_says_when_it_has_not_settled():
    found = least("u^2 - u", most_splits=3)
    assert not found.converged
    assert found.low < -0.25 <= found.high


@pytest.mark.parametrize(
    ("text", "true"),
    [
        ("u - 1 - log(u)", True),
        ("u - 1.001 - log(u)", False),
        ("u - tanh(u)", True),
        ("tanh(u) - u/2", False),
        ("cosh(u) - 1 - u^2/2", True),
        ("ceil(u) - u", True),
        ("floor(u) - u + 0.99", False),
        ("u - LambertW(u)", True),
        ("klinv(v, u) - v", True),
        ("v + u - 2*sqrt(u*v)", True),
    ],
)
def test_signs(text, true):
    assert Prover(Region({u: POSITIVE, v: UNIT}), Method.ALGEBRA).holds(parse(text)) is true


def test_a_proof_that_ran_out_of_steps_is_not_remembered_as_failed():
    prover, claim = Prover(Region({u: POSITIVE}), Method.ALGEBRA), parse("u - 1 - log(u)")
    with pytest.raises(OutOfSteps):
        limited(lambda: prover.holds(claim), 5)
    assert limited(lambda: prover.holds(claim), 5_000)


def test_an_inner_budget_draws_on_the_outer():
    def work():
        limited(lambda: spend(6), 100)
        limited(lambda: spend(6), 100)

    limited(work, 12)
    with pytest.raises(OutOfSteps):
        limited(work, 11)


def test_a_spent_budget_is_not_reported_as_a_time_out():
    with pytest.raises(OutOfSteps):
        attempt(lambda: spend(11), 10, 5)
