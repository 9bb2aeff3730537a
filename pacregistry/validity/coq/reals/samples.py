"""Values of terms at sample points. They tell a search which claims are false, and prove nothing."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
import scipy.special

from pacregistry.arithmetic.intervals import NON_NEGATIVE, POSITIVE, REAL_LINE, Interval
from pacregistry.atoms.klinv import klinv_on_floats
from pacregistry.hints import Floats, Mask
from pacregistry.inequalities.samples import COUNT, sample_points
from pacregistry.validity.coq.reals.polynomials import Generators, Polynomial, Ratio, monomials, occurring
from pacregistry.validity.coq.terms import Term

# Relative to the sizes of the terms of a sum. It is far above rounding, even after a cancellation inside one.
_TOLERANCE = 1e-7
# This power draws the prover's sample points in from 1e-5 and 1e7, where 1 - exp(-u) would lose its digits.
_SHRINK = 0.6
# About a quarter of the points on the real line are this near to 0.
_NEAR_ZERO = 0.1

ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "neg": operator.neg,
    "^": operator.pow,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "power": np.power,
    "PI": lambda: np.pi,
    "ln": lambda u: np.log(np.where(u > 0, u, np.nan)),
    "exp": np.exp,
    "sqrt": np.sqrt,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "floor": np.floor,
    "ceil": np.ceil,
    "Rabs": np.abs,
    "Rmin": np.minimum,
    "Rmax": np.maximum,
    "Gamma": scipy.special.gamma,
    "if_lt": lambda a, b, u, v: np.where(a < b, u, v),
    "if_le": lambda a, b, u, v: np.where(a <= b, u, v),
    "klinv": klinv_on_floats,
    "catoni_function": lambda C, x, c: np.minimum(1, np.expm1(-C * x - c) / np.expm1(-C)),
}


@dataclass(frozen=True)
class Range:
    """The range of a variable. An end is None if it is infinite, and may depend on earlier variables."""

    low: Term | None
    high: Term | None
    low_open: bool = False
    high_open: bool = False


@dataclass(frozen=True)
class Samples:
    """Sample points, of which those in `kept` meet the hypotheses.

    Attributes:
        functions: Numerical code for the plugin's functions, by their names in Coq.
        variables: The values of each variable.
    """

    functions: Mapping[str, Callable[[Floats], Floats]]
    variables: Mapping[Term, Floats]
    kept: Mask
    _values: dict[Term, Floats]

    @staticmethod
    def over(ranges: Mapping[Term, Range], functions: Mapping[str, Callable[[Floats], Floats]]) -> "Samples":
        """The first variable is the sample size, which takes whole values."""
        samples = Samples(functions, {}, np.ones(COUNT, dtype=bool), {})
        for index, (variable, side) in enumerate(ranges.items()):
            samples = samples.with_values(variable, samples._drawn(str(variable), side, is_whole=index == 0))
        return samples

    def _drawn(self, name: str, side: Range, is_whole: bool) -> Floats:
        if is_whole and side.high:
            return np.minimum(self._drawn(name, replace(side, high=None), is_whole), self.values(side.high))
        if side.low and side.high:
            share = sample_points(name, Interval.between(0, 1, side.low_open, side.high_open))
            share = share**_SHRINK / (share**_SHRINK + (1 - share) ** _SHRINK)
            return (1 - share) * self.values(side.low) + share * self.values(side.high)
        if not (end := side.low or side.high):
            values = sample_points(name, REAL_LINE)
            # Inequalities are often tight at 0, so the values near it are moved there.
            return np.where(np.abs(values) < _NEAR_ZERO, 0.0, np.sign(values) * np.abs(values) ** _SHRINK)
        is_open = side.low_open if side.low else side.high_open
        gap = sample_points(name, POSITIVE if is_open else NON_NEGATIVE) ** _SHRINK
        if is_whole:
            gap = np.floor(np.maximum(gap, 1 / np.where(gap > 0, gap, np.inf)) ** 1.5 * (gap > 0))
        return self.values(end) + (gap if side.low else -gap)

    def with_values(self, variable: Term, values: Floats) -> "Samples":
        """The same points with other values for one variable, all of them kept."""
        variables = {**self.variables, variable: values}
        return Samples(self.functions, variables, np.ones(COUNT, dtype=bool), dict(variables))

    def where(self, inequality: Term) -> "Samples":
        low, high = map(self.values, inequality.arguments)
        return replace(self, kept=self.kept & (low < high if inequality.head == "<" else low <= high))

    @np.errstate(all="ignore")
    def values(self, term: Term) -> Floats:
        if term not in self._values:
            function = {**ARITHMETIC, **FUNCTIONS, **self.functions}.get(term.head)
            value = function(*map(self.values, term.arguments)) if function else float(term.head)
            self._values[term] = np.broadcast_to(value, COUNT)
        return self._values[term]

    @np.errstate(all="ignore")
    def is_plausible(
        self, p: Polynomial, generators: Generators, changed: Mapping[int, Floats] = {}, strict: bool = False
    ) -> bool:
        """Whether p >= 0 at the points, or p > 0 if `strict`, with some generators' values `changed`."""
        terms = list(monomials(p))
        largest = max((abs(c) for c, _ in terms), default=Fraction(1))
        total, size = np.zeros(COUNT), np.zeros(COUNT)
        for c, exponents in terms:
            value = np.full(COUNT, float(c / largest))
            for index, k in exponents.items():
                value *= (changed[index] if index in changed else self.values(generators.terms[index])) ** k
            total, size = total + value, size + np.abs(value)
        # An exponential may underflow, or round to 1, so there a zero shows nothing.
        may_round = any("exp" in generators.terms[index].text for index in occurring(p))
        is_zero = (total == 0) & (strict and not may_round)
        return not np.any(self.kept & (is_zero | (total < -_TOLERANCE * size)))

    def is_plausible_ratio(self, ratio: Ratio, generators: Generators) -> bool:
        return self.is_plausible(
            ratio.top if self.is_plausible(ratio.bottom, generators) else -ratio.top, generators
        )

    @np.errstate(all="ignore")
    def is_ordered(self, low: Term, high: Term) -> bool:
        """Whether low <= high at the points. It is False if either is nowhere a number."""
        a, b = self.values(low)[self.kept], self.values(high)[self.kept]
        is_undefined = bool(a.size and np.isnan(a + b).all())
        return not (is_undefined or np.any(a - b > _TOLERANCE * (np.abs(a) + np.abs(b) + _TOLERANCE)))

    def typical(self, term: Term) -> float:
        """A mean of the term's values that no one point dominates. A larger term has a larger one."""
        return float(np.nansum(np.arctan(self.values(term)[self.kept])))
