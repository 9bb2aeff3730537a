"""Branch and bound: b >= min(cap, target), where both are functions of x and d alone.

If neither decreases in x or in d, then on a cell b is smallest at the lower corner, and the target is largest
at the upper one. Cells are split until the first is at least the second on each, in ball arithmetic. On a
cell that reaches to infinite d, the target is replaced by the cap. This cannot succeed where the two touch.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache

import sympy

from pacregistry.arithmetic import balls
from pacregistry.arithmetic.intervals import End
from pacregistry.evaluation.backends.balls import enclose
from pacregistry.inequalities.claims import at_least_capped
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.steps import Steps
from pacregistry.optimize.branch_and_bound import branch_and_bound
from pacregistry.step_budget import spend
from pacregistry.symbols import d, x

# About a second of ball arithmetic.
_MOST_SPLITS = 12_000
# A b that is still below the cap at this divergence will not reach it.
_LARGEST_CUT = 1e30


@dataclass(frozen=True)
class _RiskDivergenceCell:
    x_low: End
    x_high: End
    d_low: End
    d_high: End


def by_branch_and_bound(
    prover: Prover, b: sympy.Expr, target: sympy.Expr, cap: sympy.Expr
) -> Steps | dict[str, float] | None:
    """The proof, or a point at which the inequality seems to fail, or None."""
    risks, divergences = prover.box[x], prover.box[d]
    if not (
        cap.is_finite and (b.free_symbols | target.free_symbols) <= {x, d} and math.isfinite(divergences.low)
    ):
        return None
    if not all(
        prover.increases_with(u, symbol, prover.box[symbol]) for u in (b, target) for symbol in (x, d)
    ):
        return None
    top = balls.float_above(enclose(cap, {}))

    @cache
    def lower(risk: End, divergence: End) -> float:
        spend()
        value = enclose(b, {x.name: risk, d.name: divergence}, good_bits=40)
        return balls.float_below(value) if value.is_finite() else -math.inf

    @cache
    def upper(risk: End, divergence: End) -> float:
        if divergence == math.inf:
            return top
        value = enclose(target, {x.name: risk, d.name: divergence}, good_bits=40)
        return min(top, balls.float_above(value)) if value.is_finite() else top

    def gap_bounds(cell: _RiskDivergenceCell) -> tuple[float, float]:
        # The sign of a difference of two floats is exact.
        smallest = lower(cell.x_low, cell.d_low)
        return smallest - upper(cell.x_high, cell.d_high), smallest - upper(cell.x_low, cell.d_low)

    def split(cell: _RiskDivergenceCell) -> list[_RiskDivergenceCell]:
        """Halve the side along which b changes more. An unbounded side is cut ever further out."""
        x0, x1, d0, d1 = cell.x_low, cell.x_high, cell.d_low, cell.d_high
        here = lower(x0, d0)
        if d1 != math.inf and lower(x1, d0) - here >= lower(x0, d1) - here:
            return [replace(cell, x_high=(x0 + x1) / 2), replace(cell, x_low=(x0 + x1) / 2)]
        middle = (2 * d0 + 1 if d0 > 0 else Fraction(1)) if d1 == math.inf else (d0 + d1) / 2
        return [replace(cell, d_high=middle), replace(cell, d_low=middle)] if middle < _LARGEST_CUT else []

    whole = _RiskDivergenceCell(risks.low, risks.high, divergences.low, divergences.high)
    found = branch_and_bound(
        [whole], gap_bounds, split, lambda low, high: low >= 0 or high <= 0, _MOST_SPLITS
    )
    if found.high < 0 and found.best:
        return {x.name: float(found.best.x_low), d.name: float(found.best.d_low)}
    if not found.low >= 0:
        return None
    claim = at_least_capped(b, target, cap)
    text = "{}, by branch and bound in ball arithmetic: neither side decreases in x or in d."
    return prover.region.step(claim, text, claim)
