"""The value of a formula in statistics: tuned in floats, then confirmed and rounded up in balls."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import TypeAlias

import numpy as np
import sympy

from pacregistry import margins
from pacregistry.arguments import inputs
from pacregistry.arithmetic import balls, wide
from pacregistry.arithmetic.batches import Setting
from pacregistry.bounds.exact import substitute
from pacregistry.bounds.statistics import Statistic, StatisticBound
from pacregistry.certificates.certify import require_possible
from pacregistry.certificates.ledger import Share, bound_share, split_delta
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.backends.balls import enclose
from pacregistry.evaluation.compiler import compiled
from pacregistry.evaluation.confirmation import raised, upper_limit
from pacregistry.evaluation.parameters import tuning
from pacregistry.hints import Floats, Reals

NamedFloats: TypeAlias = dict[str, float]
"""Values of a formula's symbols, by name."""
StatisticValues: TypeAlias = Mapping[str, Reals] | Setting
Evaluator: TypeAlias = Callable[[StatisticValues], Floats]
"""A formula in floats. It is infinite where it is not real."""

# The geometric grids that `least_over` is meant for have a few dozen points.
_MOST_INDEXES = 10_000
# The losses and risks at which a statistic's floats are compared with balls. All are exact in binary.
_PROBES = (0.0, 0.375, 1.0)


@np.errstate(all="ignore")
def _floats(expression: sympy.Expr, values: StatisticValues) -> Floats:
    numbers = {name: np.asarray(value, dtype=float)[()] for name, value in values.items()}
    return np.asarray(wide.narrow(compiled(expression)(ARRAYS, numbers)), dtype=float)


@lru_cache(maxsize=256)
def _split(expression: sympy.Expr, varying: frozenset[str]) -> tuple[sympy.Expr, dict[str, sympy.Expr]]:
    """The expression with a symbol for each largest part that holds none of `varying`, and those parts."""
    symbols = list(map(sympy.Symbol, varying))
    steady: dict[sympy.Expr, sympy.Expr] = {}
    walk = sympy.preorder_traversal(expression)
    for node in walk:
        if isinstance(node, sympy.Expr) and node.args and node.free_symbols and not node.has(*symbols):
            steady.setdefault(node, sympy.Symbol(f"part {len(steady)}"))
            walk.skip()
    return substitute(expression, steady), {symbol.name: part for part, symbol in steady.items()}


def _steadied(
    expression: sympy.Expr, varying: Iterable[str], known: StatisticValues
) -> tuple[Evaluator, Setting]:
    """For a search over `varying`: the rest of the formula, and the values of the parts that stay."""
    rest, parts = _split(expression, frozenset(varying))

    def evaluate(points: StatisticValues) -> Floats:
        found = _floats(rest, points)
        shape = np.broadcast_shapes(*map(np.shape, points.values()))
        return np.broadcast_to(np.where(np.isnan(found), np.inf, found), shape)

    return evaluate, {**known, **{name: _floats(part, known) for name, part in parts.items()}}


@lru_cache(maxsize=256)
def _require_accurate(statistic: Statistic, varying: tuple[str, ...], /, **setting: float) -> None:
    """Refuse a statistic whose terms cancel so badly in floats that it would be a plausible wrong number."""
    found = []
    for probe in itertools.product(_PROBES, repeat=len(varying)):
        point = setting | dict(zip(varying, probe, strict=True))
        with contextlib.suppress(balls.NotReal):
            found.append((float(_floats(statistic.term, point)), enclose(statistic.term, point)))
    size = max((abs(float(exact)) for _, exact in found if exact.is_finite()), default=0)
    for value, exact in found:
        if math.isfinite(value) and abs(exact - value) > margins.CANCELLATION * size:
            raise PacRegistryError(
                f"{statistic} loses its accuracy in floating point: it gives {value!r} where the exact value "
                f"is {float(exact)!r}. Rewrite it so that large terms do not cancel."
            )


def terms_of(statistic: Statistic, values: Mapping[str, Reals], shape: tuple[int, ...]) -> Floats:
    """What a statistic averages. No term is negative, so their mean is accurate relative to its size."""
    used = sorted(symbol.name for symbol in statistic.term.free_symbols)
    varying = tuple(name for name in used if np.ndim(values[name]))
    _require_accurate(
        statistic, varying, **{name: float(values[name]) for name in used if name not in varying}
    )
    terms = np.broadcast_to(_floats(statistic.term, values), shape)
    if not terms.min() >= 0:
        raise PacRegistryError(f"{statistic} has a term {terms.min():g}, but must have none below 0.")
    return terms


def paid_settings(
    bound: StatisticBound, n: int, delta: object, choices: object, cells: int
) -> tuple[list[NamedFloats], Share]:
    """Each setting that may be picked, with n and its part of delta, and the ledger's share for them all."""
    given = inputs.setting(bound, n, inputs.one_delta("delta", delta))
    whole = {name: inputs.single(name, value) for name, value in given.items()}
    options = inputs.single("choices", inputs.count("choices", choices))
    fixed = [parameter.name for parameter in bound.open_of_kind("fixed")]
    for name in fixed:
        if name not in bound.grids:
            raise PacRegistryError(
                f"{bound.name} needs {name} to be chosen before the data. Set it, as in "
                f"'{bound.name}:{name}=...'."
            )
    rows = list(itertools.product(*(bound.grids[name] for name in fixed)))
    whole["delta"], total = float(split_delta(whole["delta"], cells * options * len(rows))), whole["delta"]
    settings = [whole | dict(zip(fixed, row, strict=True)) for row in rows]
    return settings, bound_share(bound, total, options, float(len(rows)), cells)


def as_limit(bound: StatisticBound, value: float, margin: float) -> float:
    """A value as a certificate states it, raised by the margin."""
    require_possible(bound, value)
    return float(raised(np.asarray(value), margin, 1.0))


class StatisticFormula:
    """A bound at one `setting` of the counts, delta and the parameters that are not tuned.

    A `point` holds d and the statistics, and where a method says so, the tuned symbols too.
    """

    def __init__(self, bound: StatisticBound, expression: sympy.Expr, setting: NamedFloats) -> None:
        self.bound, self.expression, self.setting = bound, expression, setting
        self._uniform = bound.open_of_kind("uniform")
        self._indexes: dict[str, Floats] = {}
        if bound.least_over:
            symbol, count = bound.least_over
            # Should a ceiling be in doubt, the ball's lower end counts only the values that are paid for.
            last = balls.float_below(enclose(count, setting))
            if not 1 <= last <= _MOST_INDEXES:
                raise PacRegistryError(
                    f"least_over of {bound.name} is {last:g} here, and must be from 1 to {_MOST_INDEXES}."
                )
            self._indexes[symbol.name] = np.arange(1.0, math.floor(last) + 1)

    @property
    def is_tuned(self) -> bool:
        return bool(self._uniform or self._indexes)

    def in_data(self, tuned: NamedFloats) -> Evaluator:
        """The formula as a function of d and the statistics, with the tuned symbols at these values."""
        varying = ["d", *(statistic.name for statistic in self.bound.statistics)]
        evaluate, steady = _steadied(self.expression, varying, self.setting | tuned)
        return lambda points: evaluate({**steady, **points})

    def best_of(self, points: Sequence[NamedFloats]) -> tuple[int, NamedFloats, float]:
        """Which point gives the least value, the tuned symbols for it, and that value in floats."""
        indexes: Setting = {name: values[:, None] for name, values in self._indexes.items()}
        data = {name: np.array([point[name] for point in points]) for name in points[0]}
        varying = [parameter.name for parameter in self._uniform]
        evaluate, known = _steadied(self.expression, varying, {**self.setting, **data, **indexes})
        tuned = indexes | tuning.best(evaluate, self._uniform, known)
        values = evaluate(known | tuned)
        best = np.unravel_index(np.argmin(values), values.shape)
        at = {name: float(np.broadcast_to(wide.narrow(v), values.shape)[best]) for name, v in tuned.items()}
        return int(best[-1]), at, float(values[best])

    def tune(self, point: NamedFloats) -> NamedFloats:
        """The best values of the uniform parameters and of the symbol of `least_over`."""
        return self.best_of([point])[1] if self.is_tuned else {}

    def upper(self, point: NamedFloats) -> float:
        """An upper limit on the formula, at a point that holds the tuned symbols.

        d and the statistics are long sums. The formula may fall as one rises, or jump, so it is evaluated
        at every corner of the box in which their exact values lie.
        """
        highs = {statistic.name: float(statistic.largest) for statistic in self.bound.statistics}
        for name, high in highs.items():
            if point[name] > high * (1 + margins.LONG_SUM):
                raise PacRegistryError(
                    f"{name} of {self.bound.name} is {point[name]:g}, but is declared to be at most {high:g}."
                )
        sides = {
            name: {min(point[name] * (1 + way * margins.LONG_SUM), high) for way in (-1, 1)}
            for name, high in (highs | {"d": math.inf}).items()
            if self.expression.has(sympy.Symbol(name))
        }
        corners = dict(zip(sides, np.array(list(itertools.product(*sides.values()))).T, strict=True))
        points: Setting = {key: np.asarray(v) for key, v in {**self.setting, **point, **corners}.items()}
        value = float(upper_limit(self.expression, points, self.bound.name, balls_for_all=True).max())
        if math.isnan(value) and math.isfinite(point["d"]):
            raise PacRegistryError(f"{self.bound.name} is not a real number for these inputs.")
        # 0 times an infinite divergence counts as infinite.
        return as_limit(self.bound, math.inf if math.isnan(value) else value, margins.CERTIFICATE)

    def steps(self, point: NamedFloats) -> tuple[str, ...]:
        """What the ledger says of the choice that `least_over` makes."""
        return tuple(
            f"{name} = {point[name]:.0f} is the best of 1 to {len(values)}, which the formula pays for"
            for name, values in self._indexes.items()
        )


def used_parameters(bound: StatisticBound, values: NamedFloats) -> dict[str, Reals]:
    return {parameter.name: values[parameter.name] for parameter in bound.family.parameters}
