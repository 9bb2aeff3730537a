"""The infimum of b over its open parameters, with a search that suits the formula."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from pacregistry import margins
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.arcsinh_scale import to_arcsinh
from pacregistry.arithmetic.batches import Setting, flatten, take
from pacregistry.arithmetic.wide import Number
from pacregistry.bounds.parameter import Parameter
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.backends.float_intervals import FloatInterval, span
from pacregistry.evaluation.compiled_bound import CompiledBound
from pacregistry.evaluation.compiler import Program, compiled
from pacregistry.evaluation.parameters import tuning
from pacregistry.evaluation.parameters.tuning import S, setting_of, updated
from pacregistry.evaluation.parameters.unimodality import (
    inner_objective,
    is_convex_in_inverse_order,
    is_resolved_by_grid,
    is_unimodal,
)
from pacregistry.hints import Floats, Mask, Reals
from pacregistry.optimize.brent import descend
from pacregistry.optimize.global_minimum import NESTED, CellBounds, minimise_globally
from pacregistry.optimize.unresolved import is_exhaustive, report_unresolved
from pacregistry.symbols import d, t

RiskAndExcess: TypeAlias = tuple[Reals, Number]
"""A risk x, and an excess of d over D(1)."""

# Each round of `budget` is a step of Newton's method, or passes a jump. Smooth formulas take about eight.
_MOST_ROUNDS = 200
# Where a descent starts. The best order of a power is about 1 + 1/KL, and this is the z for 100 nats.
_USUAL_ORDER = -4.5


class _Subproblem:
    """The part of b that some parameters must minimise."""

    def __init__(self, model: CompiledBound, parameters: Sequence[Parameter]) -> None:
        formula = inner_objective(model.formula, *(parameter.symbol for parameter in parameters))
        self.formula, self.parameters, self._program = formula, parameters, Program(formula)
        self.inputs = {symbol.name for symbol in formula.free_symbols} - {p.name for p in parameters}
        self.inputs |= {"n" for parameter in parameters if parameter.depends_on_n}
        self.simple = all(is_unimodal(formula, parameter, model.parameters) for parameter in parameters)

    def value(self, setting: Setting) -> Floats:
        return to_arcsinh(self._program(ARRAYS, setting))

    def best(self, setting: Setting) -> Setting:
        # Points that differ only in what the core does not hold share one search.
        setting = {name: setting[name] for name in self.inputs}
        if any(isinstance(value, wide.Wide) or np.ndim(value) for value in setting.values()):
            return self.search(setting)
        numbers = {name: float(wide.narrow(value)) for name, value in setting.items()}
        return _remembered(self, is_exhaustive(), **numbers)

    def search(self, setting: Setting) -> Setting:
        if self.simple or len(self.parameters) > 1:
            return tuning.best(self.value, self.parameters, setting)
        [parameter] = self.parameters

        def limit(low: Floats, high: Floats, part: Setting) -> FloatInterval:
            cell = FloatInterval(*(tuning.on_range(parameter, z, part.get("n")) for z in (low, high)))
            return span(self.formula, parameter.symbol, cell, part)

        def may(low: Floats, high: Floats, bar: Floats, part: Setting) -> Mask:
            return to_arcsinh(limit(low, high, part).low) < bar

        def must(low: Floats, high: Floats, bar: Floats, part: Setting) -> Mask:
            return to_arcsinh(limit(low, high, part).high) < bar

        def value(z: Floats, part: Setting) -> Floats:
            return self.value(tuning.moved(part, parameter, z))

        flat, shape = flatten(setting)
        z, _ = minimise_globally(value, CellBounds(may, must, NESTED), tuning.GRID, flat, math.prod(shape))
        return {parameter.name: tuning.on_range(parameter, z.reshape(shape), setting.get("n"))}


@lru_cache(maxsize=256)
def _remembered(core: _Subproblem, exhaustive: bool, /, **setting: float) -> Setting:
    """`exhaustive` is part of the key, since a search that only warned must not serve a lower bound."""
    return core.search({name: np.float64(value) for name, value in setting.items()})


@lru_cache(maxsize=256)
def _cores(model: CompiledBound, parameters: tuple[Parameter, ...]) -> list[_Subproblem]:
    """One core for each parameter where b is a sum of parts that hold one each, and else one for them all."""
    symbols = {parameter.symbol for parameter in parameters}
    alone = [_Subproblem(model, [parameter]) for parameter in parameters]
    if all(len(core.formula.free_symbols & symbols) <= 1 for core in alone):
        return alone
    return [_Subproblem(model, parameters)]


class Tuner:
    """Tunes these parameters of a model. Every other parameter must have a value in the setting.

    Attributes:
        shaping: The parameters that occur in D. Each value of theirs needs an excess of its own.
        free: The others.
        one_basin: Whether there is a single shaping parameter, in which b is known to have one basin.
        excludes: Whether tuning has to exclude cells, which makes it some tens of times slower.
    """

    def __init__(self, model: CompiledBound, parameters: Sequence[Parameter]) -> None:
        self.model, self.parameters = model, tuple(parameters)
        self.shaping = tuple(p for p in parameters if p.name in model.divergence.symbols)
        self.free = tuple(p for p in parameters if p not in self.shaping)
        self._cores = _cores(model, self.free)
        self.excludes = not all(core.simple for core in self._cores)
        # The part of b that the shaping parameters must minimise, through d as well.
        self._outer = inner_objective(model.formula, d, *(parameter.symbol for parameter in parameters))
        self.one_basin = (
            len(self.parameters) == len(self.shaping) == 1
            and t ** parameters[0].symbol == model.D
            and parameters[0].limits[0] >= 1
            and is_convex_in_inverse_order(self._outer, parameters[0].symbol)
        )
        tuning.require_few(
            [*self.shaping, *max((core.parameters for core in self._cores), key=len, default=[])]
        )
        if unchecked := self._unchecked():
            report_unresolved(
                f"The search for {' and '.join(p.name for p in unchecked)} of {model.name} uses a grid, and "
                "the form of the bound leaves room for a lower minimum between its points.",
                self.how_to_set(unchecked),
            )

    def how_to_set(self, parameters: Sequence[Parameter]) -> str:
        """The sentence that tells a user how to do without the search for these parameters."""
        return f"Set {parameters[0].name}, as in '{self.model.name}:{parameters[0].name}=...'."

    def _unchecked(self) -> list[Parameter]:
        """The parameters in which a dip is ruled out neither by the form of the bound nor by exclusion."""
        together = [core for core in self._cores if len(core.parameters) > 1 and not core.simple]
        found = [parameter for core in together for parameter in core.parameters]
        if self.shaping and not self.one_basin:
            every, formulas = self.model.parameters, (self._outer, self.model.D)
            gentle = is_resolved_by_grid(self._outer, d, every)
            found += [
                p
                for p in self.shaping
                if not (gentle and all(is_resolved_by_grid(f, p.symbol, every) for f in formulas))
            ]
        return found

    def least(self, point: Callable[[S], RiskAndExcess], data: S) -> Floats:
        """The infimum of b at `point(data)`, which may depend on the shaping parameters and no others."""
        data = updated(data, self._best_shape(point, data))
        return self.value(*point(data), setting_of(data))

    def best(self, point: Callable[[S], RiskAndExcess], data: S) -> Setting:
        """Values of the parameters that reach `least`, in the shape of the batch."""
        shape = flatten(data)[1]
        found = self._best_shape(point, data)
        data = updated(data, found)
        found |= self.best_free(*point(data), setting_of(data))
        return {
            p.name: np.array(np.broadcast_arrays(found[p.name], np.empty(shape))[0]) for p in self.parameters
        }

    def value(self, x: Reals, excess: Number, setting: Setting) -> Floats:
        """b at this risk and excess, with the free parameters tuned."""
        return self.model.extended_value(x, excess, setting | self.best_free(x, excess, setting))

    @np.errstate(all="ignore")
    def at_prior(self, x: Floats, setting: Setting) -> Floats:
        """The infimum of b where the posterior is the prior, so that the excess is 0 for every D."""
        zero = np.float64(0)
        if self.shaping:
            # Points that differ only in what the core does not hold, as x often is, share one search.
            held = {"n", *(symbol.name for symbol in self._outer.free_symbols)}
            needed: Setting = {name: value for name, value in (setting | {"x": x}).items() if name in held}
            setting = setting | self._best_shape(
                lambda part: (wide.narrow(part.get("x", zero)), zero), needed
            )
        return self.value(x, zero, setting)

    @np.errstate(all="ignore")
    def best_free(self, x: Reals, excess: Number, setting: Setting) -> Setting:
        """The values of the free parameters that reach `value`."""
        point = setting | {"x": x, "d": excess}
        return {name: value for core in self._cores for name, value in core.best(point).items()}

    @np.errstate(all="ignore")
    def _best_shape(self, point: Callable[[S], RiskAndExcess], data: S) -> Setting:
        def core(batch: S) -> Floats:
            (x, excess), setting = point(batch), setting_of(batch)
            free = self.best_free(x, excess, setting)
            return to_arcsinh(compiled(self._outer)(ARRAYS, setting | free | {"x": x, "d": excess}))

        if not self.one_basin:
            return tuning.best(core, self.shaping, data)
        [order], (flat, shape) = self.shaping, flatten(data)
        start = np.full(math.prod(shape), _USUAL_ORDER)
        z, _ = descend(lambda z, batch: core(tuning.moved(batch, order, z)), start, tuning.REACH, flat)
        return {order.name: tuning.on_range(order, z.reshape(shape), setting_of(data).get("n"))}

    def budget(self, x: Floats, target: Floats, setting: Setting) -> Number:
        """`CompiledBound.budget`, with the free parameters tuned.

        Each round tunes just beyond the excess reached so far, and then spends all that this setting allows.
        Once no setting reaches the target there, none does further on, since b grows with d.
        """
        if not self.free:
            return self.model.budget(x, target, setting)
        excess = self.model.budget(x, target, setting | self.best_free(x, 0.0, setting))
        rows = np.flatnonzero(~wide.less(excess, 0.0))
        for _ in range(_MOST_ROUNDS):
            rows = rows[wide.log(take(excess, rows)) < np.inf]
            if not rows.size:
                return excess
            beyond = wide.multiply(take(excess, rows), 1 + margins.SEARCH_TOLERANCE)
            there, goal, part = take((x, target, setting), rows)
            further = self.model.budget(there, goal, part | self.best_free(there, beyond, part))
            gained = wide.less(beyond, further)
            rows = rows[gained]
            excess = wide.put(excess, rows, take(further, gained))
        report_unresolved(f"Tuning {self.model.name} did not converge.", self.how_to_set(self.free))
        return excess
