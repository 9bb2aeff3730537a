"""Atoms of one operand, whose shape is stated as a few intervals."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import sympy

from pacregistry.arithmetic import balls, intervals
from pacregistry.arithmetic.intervals import Interval
from pacregistry.atoms.base import Atom, Facts


def _within(u: sympy.Expr, stretch: Interval | None, facts: Facts) -> bool:
    if stretch is None:
        return False
    ends = ((1, stretch.low), (-1, stretch.high))
    return all(facts.holds(way * (u - sympy.Rational(end))) for way, end in ends if isinstance(end, Fraction))


class Unary(Atom):
    """Each stretch is closed, and counts only where it lies in the domain."""

    increasing: Interval | None = None
    decreasing: Interval | None = None
    """If there are both, this one lies to the left of `increasing`."""
    convex: Interval | None = None
    concave: Interval | None = None
    strict = True
    """Whether it has no flat part."""
    root: int | None = None
    """A point with negative values before it and positive ones after."""

    def has_sign(self, way: int, strict: bool, operands: Sequence[sympy.Expr], facts: Facts) -> bool:
        return self.root is not None and facts.holds(way * (operands[0] - self.root), strict)

    def monotonicity(self, index: int, operands: Sequence[sympy.Expr], facts: Facts) -> int:
        [u] = operands
        return 1 if _within(u, self.increasing, facts) else -1 if _within(u, self.decreasing, facts) else 0

    def has_curvature(
        self, way: int, moving: Sequence[int], operands: Sequence[sympy.Expr], facts: Facts
    ) -> bool:
        return _within(operands[0], self.convex if way == 1 else self.concave, facts)

    def on_intervals(self, *operands: Interval) -> Interval:
        [a] = operands
        images = [self._image(a.meet(self.decreasing), -1)] if self.decreasing else []
        images += [self._image(a.meet(self.increasing), 1)] if self.increasing else []
        ends = [end for image in images + self._elsewhere(a) if image for end in image.ends]
        found = intervals.spanning(ends).meet(self.range) if ends else self.range
        return self.range if found.empty else found

    def _image(self, a: Interval, way: int) -> Interval | None:
        if a.empty:
            return None
        (least, least_open), (most, most_open) = a.ends[::way]
        image = intervals.between_corners(self.on_balls, [least], [most])
        if not self.strict:
            return image
        return replace(image, low_open=image.low_open or least_open, high_open=image.high_open or most_open)

    def _elsewhere(self, a: Interval) -> list[Interval | None]:
        """The images of the parts of `a` that no stretch covers."""
        edges = [end for part in (self.decreasing, self.increasing) if part for end in (part.low, part.high)]
        edges = [intervals.EVERYTHING.low, *edges, intervals.EVERYTHING.high]
        gaps = [a.meet(Interval(low, high)) for low, high in zip(edges[::2], edges[1::2], strict=True)]
        return [self._on_one_ball(gap) for gap in gaps if not gap.empty]

    def _on_one_ball(self, a: Interval) -> Interval:
        if isinstance(a.low, Fraction) and isinstance(a.high, Fraction):
            with balls.precision(intervals.BITS):
                try:
                    return Interval.around(self.on_balls(balls.around(a.low).union(balls.around(a.high))))
                except balls.NotReal:
                    pass
        return self.range
