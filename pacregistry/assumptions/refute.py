"""Searching for a witness. Points are exact and values are balls, so whatever is found is certain."""

import contextlib
import itertools
import math
import random
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import sympy

from pacregistry.assumptions.cells import simple_between
from pacregistry.assumptions.intervals import Box, Interval
from pacregistry.assumptions.pieces import zeros
from pacregistry.assumptions.polynomials import Ring, TooHard, real_roots
from pacregistry.assumptions.witness import Witness, exact_text
from pacregistry.declaration.exact import substitute
from pacregistry.numerics import balls
from pacregistry.numerics.calculus import as_pieces, derivative, is_elementary
from pacregistry.symbols import d, delta, n, t

_BITS = 320
_POWERS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 30, 50)
_FAR_POWERS = (100, 200, 400, 700, 1000, 1300)
_USUAL = {n: Fraction(100), delta: Fraction(1, 20), d: Fraction(1)}
_TEN = Fraction(10)


def _landmarks(side: Interval, powers: tuple[int, ...]) -> list[Fraction]:
    """Points that close in on each end of the range, and run out along each infinite one."""
    anchors = [end for end, _ in side.ends if isinstance(end, Fraction)] or [Fraction(0)]
    offsets = [Fraction(0), *(m * _TEN**e for k in (0, *powers) for e in (k, -k) for m in (1, 3))]
    return [anchor + sign * offset for offset in offsets for anchor in anchors for sign in (1, -1)]


def _around(point: Fraction) -> list[Fraction]:
    scale = _TEN ** (len(str(abs(point.numerator))) - len(str(point.denominator))) if point else 1
    return [point, 2 * point, point / 2, *(point + s * scale / _TEN**k for k in _POWERS for s in (1, -1))]


def _zeros(nodes: list[Any], symbol: Any) -> list[Fraction]:
    """Near where these expressions in one symbol vanish or switch branch, as far as that can be solved."""
    found = []
    for node in nodes:
        if node.free_symbols == {symbol}:
            try:
                node = as_pieces(node)
                roots = real_roots(Ring(node, [symbol]).boundaries(), 0, {})
            except (TooHard, TypeError):
                found += _irrational_zeros(node, symbol)
                continue
            found += [a if a == b else simple_between(a, b) for a, b in roots]
    return list(dict.fromkeys(found))[:30]


def _irrational_zeros(node: Any, symbol: Any) -> list[Fraction]:
    found = []
    node = node.lhs - node.rhs if node.is_Relational else node
    for zero in zeros(node, symbol) if not node.has(sympy.Piecewise) else []:
        with contextlib.suppress(balls.NotReal):
            if abs(value := balls.enclose(zero, {})) < 10**300:
                found.append(round(balls.fraction(value), 20))
    return found


def _parts(expression: Any) -> list[Any]:
    kinds = (sympy.Add, sympy.Rel, sympy.Min, sympy.Max)
    nodes = list(sympy.ordered(expression.atoms(*kinds)))
    return nodes + [
        a - b
        for node in nodes
        if isinstance(node, kinds[2:])
        for a, b in itertools.combinations(node.args, 2)
    ]


def _tame(expression: Any, setting: dict[Any, Fraction]) -> bool:
    """Whether exponents stay simple. sympy works out exact powers in one step that cannot be interrupted."""
    exponents = [node.exp for node in expression.atoms(sympy.Pow, sympy.exp)]
    values = [value for symbol, value in setting.items() if any(e.has(symbol) for e in exponents)]
    return all(abs(value.numerator) <= 100 and value.denominator <= 20 for value in values)


class Refuter:
    """`box` holds every symbol's range. For d it is the range above `d_min`."""

    def __init__(self, expression: Any, variable: Any, box: Box, d_min: Any) -> None:
        self.expression, self.variable, self.box, self.d_min = expression, variable, box, d_min
        needed = expression.free_symbols | (d_min.free_symbols if expression.has(d) else set())
        self.others = [symbol for symbol in box if symbol in needed and symbol != variable]
        self.random = random.Random(0)

    def search(self, settings: int) -> Witness | None:
        for index, setting in enumerate(itertools.islice(self._settings(), settings)):
            floor = self._least_divergence(setting)
            if floor is not None:
                setting = {symbol: value + floor * (symbol == d) for symbol, value in setting.items()}
                witness = self._scan(setting, floor if self.variable == d else Fraction(0), index)
                if witness:
                    return witness
        return None

    def _least_divergence(self, setting: dict[Any, Fraction]) -> Fraction | None:
        if not self.expression.has(d):
            return Fraction(0)
        try:
            least = balls.enclose(self.d_min, {symbol.name: value for symbol, value in setting.items()})
        except balls.NotReal:
            return None
        if not abs(least) < 10**300:
            return None
        values = {symbol: sympy.Rational(value) for symbol, value in setting.items()}
        exact = substitute(self.d_min, values if _tame(self.d_min, setting) else {})
        return (
            Fraction(exact.p, exact.q)
            if exact.is_Rational
            else Fraction(math.floor(balls.float_above(least) * 10**6) + 2, 10**6)
        )

    def _allowed(self, symbol: Any, values: list[Fraction]) -> list[Fraction]:
        values = [Fraction(round(value)) for value in values] if symbol == n else values
        return [value for value in dict.fromkeys(values) if self.box[symbol].holds(value)]

    def _settings(self) -> Iterator[dict[Any, Fraction]]:
        """Ordinary values first, so that a witness is easy to read; then extreme ones; then random ones."""
        usual, extreme, special = {}, {}, {}
        for symbol in self.others:
            side = self.box[symbol]
            middle = simple_between(side.low, side.high)
            usual[symbol] = self._allowed(symbol, [_USUAL.get(symbol, Fraction(1, 2)), middle])[0]
            extreme[symbol] = self._allowed(symbol, _landmarks(side, (1, 3, 6, 12, 30, 400)))
            near = [p for zero in _zeros(_parts(self.expression), symbol) for p in _around(zero)[:15]]
            special[symbol] = self._allowed(symbol, near)
        yield usual
        columns = [
            [usual | {s: value} for value in (*special[s][:5], *extreme[s], *special[s][5:])]
            for s in self.others
        ]
        yield from (setting for row in itertools.zip_longest(*columns) for setting in row if setting)
        while True:
            pools = {
                s: [self._allowed(s, [self.box[s].draw(self.random)]), extreme[s][:4], extreme[s], special[s]]
                for s in self.others
            }
            yield {s: self.random.choice(self.random.choice(pools[s]) or [usual[s]]) for s in self.others}

    def _grids(self, setting: dict[Any, Fraction], floor: Fraction, index: int) -> Iterator[list[Fraction]]:
        variable, side = self.variable, self.box[self.variable]
        plain = [Fraction(k, 4) for k in range(5)] + [Fraction(k) for k in range(2, 6)]
        yield plain
        points = plain + _landmarks(side, _POWERS + (_FAR_POWERS if index % 4 == 0 else ()))
        points += [side.draw(self.random) for _ in range(30)] + (
            _around(Fraction(1)) if variable == t else []
        )
        if (index < 3 or index % 16 == 0) and _tame(self.expression, setting):
            line = substitute(self.expression, {s: sympy.Rational(v) for s, v in setting.items()})
            nodes = _parts(line)
            if index == 0 and is_elementary(line, variable):
                slope = derivative(line, variable)
                nodes.append(derivative(slope, variable) if variable == t else slope)
            points += [point - floor for zero in _zeros(nodes, variable) for point in _around(zero)]
        yield [point for point in points if len(exact_text(point)) <= 6]
        yield points

    def _scan(self, setting: dict[Any, Fraction], floor: Fraction, index: int) -> Witness | None:
        named = {symbol.name: value for symbol, value in setting.items()}
        for grid in self._grids(setting, floor, index):
            points = [floor + point for point in sorted(self._allowed(self.variable, grid))]
            witness, suspect = self._examine(points, named)
            if witness:
                return witness
        # A failure too narrow for the grid may still leave a dent in it.
        for _ in range(6 if index % 4 == 0 else 0):
            if suspect is None:
                break
            low, high = suspect
            witness, suspect = self._examine([low + (high - low) * k / 10 for k in range(11)], named)
            if witness:
                return witness
        return None

    def _examine(self, points: list[Fraction], at: dict[str, Fraction]) -> tuple[Witness | None, Any]:
        """A witness among these points, or else the stretch that comes closest to being one."""
        name, known = self.variable.name, []
        with balls.precision(_BITS):
            values = {symbol: balls.ball(value) for symbol, value in at.items()}
            for point in points:
                try:
                    value = balls.evaluate(self.expression, values | {name: point})
                except balls.NotReal as failure:
                    return Witness("nonreal", name, (point,), at, (), f"is not real: {failure}"), None
                if value.is_finite():
                    known.append((point, value))
            slopes = [(fb - fa) / balls.ball(b - a) for (a, fa), (b, fb) in itertools.pairwise(known)]
            width = 2
            if self.variable == t:
                spans = zip(known, known[2:], itertools.pairwise(slopes), strict=False)
                slopes, width = [(s2 - s1) / balls.ball(c[0] - a[0]) for a, c, (s1, s2) in spans], 3
            failing = [known[i : i + width] for i, slope in enumerate(slopes) if slope < 0]
            if failing:
                return _witness(name, min(failing, key=lambda run: len(str([p for p, _ in run]))), at), None
            dents = [
                i
                for i in range(1, len(slopes) - 1)
                if slopes[i] < slopes[i - 1] and not slopes[i] > slopes[i + 1]
            ]
            if not dents:
                return None, None
            dent = min(dents, key=lambda i: slopes[i].mid())
            return None, (known[dent - 1][0], known[dent + width][0])


def _witness(name: str, run: list[tuple[Fraction, Any]], at: dict[str, Fraction]) -> Witness:
    points, values = zip(*run, strict=True)
    if len(run) == 2:
        gap = values[0] - values[1]
        detail = f"(a fall of {gap.str(3, radius=False)})"
    else:
        share = balls.ball((points[1] - points[0]) / (points[2] - points[0]))
        gap = values[1] - (values[0] + share * (values[2] - values[0]))
        detail = f"(the middle value is {gap.str(3, radius=False)} above the chord)"
    lost = (sum(abs(value) for value in values) / gap).log() / math.log(10)
    digits = 6 + (min(int(float(lost)), 90) if lost.is_finite() else 90)
    shown = tuple(value.str(digits, radius=False) for value in values)
    return Witness("decrease" if len(run) == 2 else "chord", name, points, at, shown, detail)
