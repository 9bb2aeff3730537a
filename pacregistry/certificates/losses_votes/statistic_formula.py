"""Evaluating the formula of a `LossBound` or `VoteBound` at the statistics of the data.

The tuned symbols, which are the open uniform parameters and the index of `least_over`, are optimised in
floats. The formula is then evaluated in ball arithmetic, and rounded up.
"""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

import numpy as np
import sympy

from pacregistry import margins
from pacregistry.arithmetic import balls, wide
from pacregistry.arithmetic.batches import Setting
from pacregistry.bounds.building import substitute
from pacregistry.bounds.statistics import Statistic, StatisticBound
from pacregistry.certificates.certify import require_at_least_min_loss
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.backends.balls import enclose
from pacregistry.evaluation.compiler import compile_expression
from pacregistry.evaluation.parameters.search import minimiser_over
from pacregistry.evaluation.upward_rounding import add_margin, evaluate_rounded_up
from pacregistry.hints import Floats, Reals

NamedFloats: TypeAlias = dict[str, float]
"""Values of a formula's symbols, by name."""
StatisticValues: TypeAlias = Mapping[str, Reals] | Setting
FloatFormula: TypeAlias = Callable[[StatisticValues], Floats]
"""A formula evaluated in floats, as inf where it is not real."""

# The geometric grids that `least_over` is meant for have a few dozen points.
_MAX_INDEXES = 10_000
# The losses and risks at which a statistic is checked against ball arithmetic. All are exact in binary.
_PROBES = (0.0, 0.375, 1.0)


@np.errstate(all="ignore")
def _in_floats(expression: sympy.Expr, values: StatisticValues) -> Floats:
    numbers = {name: np.asarray(value, dtype=float)[()] for name, value in values.items()}
    return np.asarray(wide.narrow(compile_expression(expression)(ARRAYS, numbers)), dtype=float)


@lru_cache(maxsize=256)
def _extract_constants(
    expression: sympy.Expr, varying: frozenset[str]
) -> tuple[sympy.Expr, dict[str, sympy.Expr]]:
    """Replace each maximal subexpression without `varying` by a symbol. Also return those, by name."""
    symbols = list(map(sympy.Symbol, varying))
    constants: dict[sympy.Expr, sympy.Expr] = {}
    walk = sympy.preorder_traversal(expression)
    for node in walk:
        if isinstance(node, sympy.Expr) and node.args and node.free_symbols and not node.has(*symbols):
            constants.setdefault(node, sympy.Symbol(f"part {len(constants)}"))
            walk.skip()
    return substitute(expression, constants), {symbol.name: part for part, symbol in constants.items()}


def _partially_evaluate(
    expression: sympy.Expr, varying: Iterable[str], known: StatisticValues
) -> tuple[FloatFormula, Setting]:
    """The formula for a search over `varying`, and `known` with its constant parts evaluated once."""
    rest, parts = _extract_constants(expression, frozenset(varying))

    def evaluate(points: StatisticValues) -> Floats:
        values = _in_floats(rest, points)
        shape = np.broadcast_shapes(*map(np.shape, points.values()))
        return np.broadcast_to(np.where(np.isnan(values), np.inf, values), shape)

    return evaluate, {**known, **{name: _in_floats(part, known) for name, part in parts.items()}}


@lru_cache(maxsize=256)
def _require_accurate(statistic: Statistic, varying: tuple[str, ...], /, **setting: float) -> None:
    """Refuse a statistic whose terms cancel so badly in floats that it would be a plausible wrong number."""
    probes = []
    for probe in itertools.product(_PROBES, repeat=len(varying)):
        point = setting | dict(zip(varying, probe, strict=True))
        with contextlib.suppress(balls.NotReal):
            probes.append((float(_in_floats(statistic.term, point)), enclose(statistic.term, point)))
    size = max((abs(float(exact)) for _, exact in probes if exact.is_finite()), default=0)
    for value, exact in probes:
        if math.isfinite(value) and abs(exact - value) > margins.CANCELLATION_TOLERANCE * size:
            raise PacRegistryError(
                f"{statistic} loses its accuracy in floating point: it gives {value!r} where the exact value "
                f"is {float(exact)!r}. Rewrite it so that large terms do not cancel."
            )


def terms_of(statistic: Statistic, values: Mapping[str, Reals], shape: tuple[int, ...]) -> Floats:
    """The terms that a statistic averages. None may be negative, so that their sum cannot cancel."""
    used = sorted(symbol.name for symbol in statistic.term.free_symbols)
    varying = tuple(name for name in used if np.ndim(values[name]))
    _require_accurate(
        statistic, varying, **{name: float(values[name]) for name in used if name not in varying}
    )
    terms = np.broadcast_to(_in_floats(statistic.term, values), shape)
    if not terms.min() >= 0:
        raise PacRegistryError(f"{statistic} has a term {terms.min():g}, but must have none below 0.")
    return terms


def rounded_up_value(bound: StatisticBound, value: float, margin: float) -> float:
    """The value raised by a relative margin, as a certificate states it. A negative value is an error."""
    require_at_least_min_loss(bound, value)
    return float(add_margin(np.asarray(value), margin, 1.0))


@dataclass(frozen=True)
class SettingResult:
    """A bound's value at one setting of its grid, with the value of every symbol and the ledger's steps."""

    bound: StatisticBound
    value: float
    symbols: NamedFloats
    steps: tuple[str, ...] = ()

    @property
    def parameters(self) -> dict[str, Reals]:
        return {parameter.name: self.symbols[parameter.name] for parameter in self.bound.family.parameters}

    @property
    def statistics(self) -> NamedFloats:
        """The statistics other than the empirical risk x."""
        return {statistic.name: self.symbols[statistic.name] for statistic in self.bound.statistics[1:]}


class StatisticFormula:
    """A bound's formula at one `setting` of the sample sizes, delta and the parameters that are not tuned.

    A `point` holds d and the statistics by name.
    """

    def __init__(self, bound: StatisticBound, expression: sympy.Expr, setting: NamedFloats) -> None:
        self.bound, self.expression, self.setting = bound, expression, setting
        self._uniform = bound.open_of_kind("uniform")
        self._indexes: dict[str, Floats] = {}
        if bound.least_over:
            symbol, count = bound.least_over
            # If a ceiling is uncertain, the lower end keeps the indexes within the formula's union bound.
            last = balls.float_below(enclose(count, setting))
            if not 1 <= last <= _MAX_INDEXES:
                raise PacRegistryError(
                    f"least_over of {bound.name} is {last:g} here, and must be from 1 to {_MAX_INDEXES}."
                )
            self._indexes[symbol.name] = np.arange(1.0, math.floor(last) + 1)

    @property
    def is_tuned(self) -> bool:
        return bool(self._uniform or self._indexes)

    def function_of_statistics(self, tuned: NamedFloats) -> FloatFormula:
        """The formula as a function of d and the statistics, with the tuned symbols at these values."""
        varying = ["d", *(statistic.name for statistic in self.bound.statistics)]
        evaluate, constants = _partially_evaluate(self.expression, varying, self.setting | tuned)
        return lambda points: evaluate({**constants, **points})

    def best_of(self, points: Sequence[NamedFloats]) -> tuple[int, NamedFloats, float]:
        """The index of the point with the minimum value, its tuned symbols, and that value in floats."""
        indexes: Setting = {name: values[:, None] for name, values in self._indexes.items()}
        data = {name: np.array([point[name] for point in points]) for name in points[0]}
        varying = [parameter.name for parameter in self._uniform]
        evaluate, known = _partially_evaluate(self.expression, varying, {**self.setting, **data, **indexes})
        tuned = indexes | minimiser_over(evaluate, self._uniform, known)
        values = evaluate(known | tuned)
        best = np.unravel_index(np.argmin(values), values.shape)
        at = {name: float(np.broadcast_to(wide.narrow(v), values.shape)[best]) for name, v in tuned.items()}
        return int(best[-1]), at, float(values[best])

    def tune(self, point: NamedFloats) -> NamedFloats:
        """The values of the tuned symbols that minimise the formula at the point."""
        return self.best_of([point])[1] if self.is_tuned else {}

    def result(self, point: NamedFloats, tuned: NamedFloats) -> SettingResult:
        """The formula rounded up, at the point and these values of the tuned symbols."""
        symbols = self.setting | point | tuned
        corners: Setting = {key: np.asarray(v) for key, v in {**symbols, **self._corners(point)}.items()}
        value = float(
            evaluate_rounded_up(self.expression, corners, self.bound.name, balls_for_all=True).max()
        )
        if math.isnan(value) and math.isfinite(point["d"]):
            raise PacRegistryError(f"{self.bound.name} is not a real number for these inputs.")
        # 0 times an infinite divergence counts as infinite.
        value = rounded_up_value(self.bound, math.inf if math.isnan(value) else value, margins.CERTIFICATE)
        steps = tuple(
            f"{name} = {tuned[name]:.0f} is the best of 1 to {len(tried)}, by a union bound in the formula"
            for name, tried in self._indexes.items()
        )
        return SettingResult(self.bound, value, symbols, steps)

    def _corners(self, point: NamedFloats) -> dict[str, Floats]:
        """The corners of a box around the point that holds the exact d and statistics, which are long sums.

        The formula need be neither monotone nor continuous in them, so it is evaluated at every corner.
        """
        highs = {statistic.name: float(statistic.largest) for statistic in self.bound.statistics}
        for name, high in highs.items():
            if point[name] > high * (1 + margins.SUMMATION):
                raise PacRegistryError(
                    f"{name} of {self.bound.name} is {point[name]:g}, but is declared to be at most {high:g}."
                )
        sides = {
            name: {min(point[name] * (1 + sign * margins.SUMMATION), high) for sign in (-1, 1)}
            for name, high in (highs | {"d": math.inf}).items()
            if self.expression.has(sympy.Symbol(name))
        }
        return dict(zip(sides, np.array(list(itertools.product(*sides.values()))).T, strict=True))
