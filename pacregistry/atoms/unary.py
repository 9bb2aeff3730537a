"""The base of unary atoms, which derives their rules from intervals of monotonicity and curvature."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import sympy

from pacregistry.arithmetic import balls, intervals
from pacregistry.arithmetic.intervals import Interval
from pacregistry.atoms.base import Atom, Facts


def _lies_in(u: sympy.Expr, interval: Interval | None, facts: Facts) -> bool:
    """Whether u is proved to lie in the closure of the interval."""
    if interval is None:
        return False
    ends = ((1, interval.low), (-1, interval.high))
    return all(
        facts.holds(sign * (u - sympy.Rational(end))) for sign, end in ends if isinstance(end, Fraction)
    )


class Unary(Atom):
    """An atom of one operand.

    `increasing`, `decreasing`, `convex` and `concave` are the intervals on which the atom has that property.
    Each is read as closed, and is intersected with the domain.
    """

    increasing: Interval | None = None
    decreasing: Interval | None = None
    """If an atom has both, `decreasing` must lie to the left of `increasing`."""
    convex: Interval | None = None
    concave: Interval | None = None
    strictly_monotone = True
    """Whether the monotonicity on those two intervals is strict."""
    root: int | None = None
    """The point at which the atom changes from negative to positive, if there is one."""

    def has_sign(self, sign: int, strict: bool, operands: Sequence[sympy.Expr], facts: Facts) -> bool:
        return self.root is not None and facts.holds(sign * (operands[0] - self.root), strict)

    def monotonicity(self, index: int, operands: Sequence[sympy.Expr], facts: Facts) -> int:
        [u] = operands
        return 1 if _lies_in(u, self.increasing, facts) else -1 if _lies_in(u, self.decreasing, facts) else 0

    def has_curvature(
        self, sign: int, indices: Sequence[int], operands: Sequence[sympy.Expr], facts: Facts
    ) -> bool:
        return _lies_in(operands[0], self.convex if sign == 1 else self.concave, facts)

    def on_intervals(self, *operands: Interval) -> Interval:
        [a] = operands
        ends = []
        for piece, direction in self._pieces():
            part = a.intersection(piece)
            if not part.empty:
                ends += (self._monotone_image(part, direction) if direction else self._ball_image(part)).ends
        enclosure = intervals.convex_hull(ends).intersection(self.range) if ends else self.range
        return self.range if enclosure.empty else enclosure

    def _pieces(self) -> Iterator[tuple[Interval, int]]:
        """A cover of the real line by intervals, each with the monotonicity there: -1, 1, or 0 if unknown."""
        covered_to = intervals.REAL_LINE.low
        for piece, direction in ((self.decreasing, -1), (self.increasing, 1)):
            if piece:
                yield Interval(covered_to, piece.low), 0
                yield piece, direction
                covered_to = piece.high
        yield Interval(covered_to), 0

    def _monotone_image(self, a: Interval, direction: int) -> Interval:
        """The image of an interval on which the atom increases (`direction` 1) or decreases (-1)."""
        (argmin, min_open), (argmax, max_open) = a.ends[::direction]
        image = intervals.range_from_extremes(self.on_balls, [argmin], [argmax])
        if not self.strictly_monotone:
            return image
        return replace(image, low_open=image.low_open or min_open, high_open=image.high_open or max_open)

    def _ball_image(self, a: Interval) -> Interval:
        if isinstance(a.low, Fraction) and isinstance(a.high, Fraction):
            with balls.precision(intervals.BITS), suppress(balls.NotReal):
                image = self.on_balls(balls.from_fraction(a.low).union(balls.from_fraction(a.high)))
                return Interval.between(intervals.round_outward(image, -1), intervals.round_outward(image, 1))
        return self.range
