"""Minimisation over a bound's open parameters, for every point of a batch at once.

Everything here is built on `_line_search`, which minimises over one parameter in the coordinate of `ranges`.

- `minimum_over` and `minimiser_over` nest line searches, and take any function.
- `coordinate_descent` takes the parameters in turn. It is cheaper, and may stop short of the minimum.
- `ParameterSearch` minimises b itself. It uses the form of b to shorten the search, and to rule out a local
  minimum that the grid would miss.

"Excess" means the excess divergence d - D(1), which is 0 when the posterior is the prior.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import TypeAlias, TypeVar, cast

import numpy as np

from pacregistry import margins
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.arcsinh_scale import to_arcsinh
from pacregistry.arithmetic.batches import Setting, State, flatten, take
from pacregistry.arithmetic.wide import Number
from pacregistry.bounds.parameter import Parameter
from pacregistry.errors import PacRegistryError, command_line
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.backends.float_intervals import FloatInterval, float_enclosure
from pacregistry.evaluation.compiled_bound import CompiledBound
from pacregistry.evaluation.compiler import Program, compile_expression
from pacregistry.evaluation.forms import TARGET
from pacregistry.evaluation.parameters.ranges import map_to_range
from pacregistry.evaluation.parameters.shifts import as_shift
from pacregistry.evaluation.parameters.unimodality import (
    inner_objective,
    is_convex_in_inverse_order,
    is_resolved_by_grid,
    is_unimodal,
)
from pacregistry.hints import Floats, Mask, Reals
from pacregistry.optimize.brent import minimise_unimodal, stretched_grid
from pacregistry.optimize.global_minimum import (
    GLOBAL_MINIMUM_REQUIRED,
    NESTED,
    CellBounds,
    minimise_globally,
    report_unresolved,
)
from pacregistry.optimize.whole_numbers import descend, is_enumerated
from pacregistry.symbols import d, t

S = TypeVar("S", bound=Setting | State)
RiskAndExcess: TypeAlias = tuple[Reals, Number]

# A parameter is searched from exp(-_REACH) to exp(_REACH) away from each end of its range.
_REACH = 45.0
COORDINATE_GRID = stretched_grid(27, 30.0, 6.0, (-_REACH, -37.0, 37.0, _REACH))
"""Steps of about 1 near the middle. At 37, the distance from an end of size 1 falls below one float."""

# Each parameter of a nested search multiplies its time by about 50.
_MAX_NESTED = 3
# Passes of coordinate descent. Parameters that do not interact need only the first.
_SWEEPS = 3
# Each round of `max_excess` is a step of Newton's method, or passes a jump. Smooth formulas take about eight.
_MAX_ROUNDS = 200
# The best order of a power divergence is about 1 + 1/KL. This is its coordinate for KL = 100.
_TYPICAL_ORDER = -4.5


def _setting_of(batch: Setting | State) -> Setting:
    return batch.setting if isinstance(batch, State) else batch


def _value_at(parameter: Parameter, z: Reals, batch: Setting | State) -> Setting:
    return {parameter.name: map_to_range(parameter, z, _setting_of(batch).get("n"))}


def _with(batch: S, values: Setting) -> S:
    return cast(S, batch | values)


def _line_search(
    f: Callable[[S], Floats],
    parameter: Parameter,
    batch: S,
    unit: float = 0.0,
    *,
    grid: Floats = COORDINATE_GRID,
    cell_bounds: CellBounds[S] | None = None,
    start: float | None = None,
) -> tuple[Setting, Floats]:
    """The value of the parameter that minimises f(batch), and the minimum.

    The method is a grid search refined by Brent's method, followed by branch and bound if there are
    `cell_bounds`. For a unimodal f, a walk downhill from `start` can replace the grid. An integer parameter
    makes f a staircase, on which those only come near the minimum, so `descend_over` finishes.
    """

    def along(z: Floats, points: S) -> Floats:
        return f(_with(points, _value_at(parameter, z, points)))

    if _has_few_values(parameter):
        return descend_over(f, parameter, _with(batch, _value_at(parameter, 0.0, batch)), grid)
    flat, shape = flatten(batch)
    if start is None:
        z, minimum = minimise_globally(along, cell_bounds, grid, flat, math.prod(shape), unit)
    else:
        z, minimum = minimise_unimodal(along, np.full(math.prod(shape), start), _REACH, flat)
    best = _value_at(parameter, z.reshape(shape), batch)
    if parameter.integer:
        return descend_over(f, parameter, _with(batch, best), grid)
    return best, minimum.reshape(shape)


def descend_over(
    f: Callable[[S], Floats], parameter: Parameter, batch: S, grid: Floats = COORDINATE_GRID
) -> tuple[Setting, Floats]:
    """`descend` from an integer parameter's value in the batch, within the reach of the grid."""
    (flat, shape), name = flatten(batch), parameter.name
    values = [_setting_of(flat), *(_value_at(parameter, z, flat) for z in grid[[0, -1]])]
    start, first, last = (np.broadcast_to(wide.narrow(u[name]), math.prod(shape)) for u in values)
    best, minimum = descend(lambda k, points: f(_with(points, {name: k})), start, first, last, flat)
    return {name: best.reshape(shape)}, minimum.reshape(shape)


def _has_few_values(parameter: Parameter) -> bool:
    return parameter.integer and is_enumerated(*parameter.limits)


def _in_search_order(parameters: Iterable[Parameter]) -> tuple[Parameter, ...]:
    """Integer parameters go outermost, since a minimum over one has many local minima in the others."""
    return tuple(sorted(parameters, key=lambda p: (not _has_few_values(p), not p.integer)))


def _require_few(parameters: Sequence[Parameter]) -> None:
    if len(parameters) > _MAX_NESTED:
        names = [parameter.name for parameter in parameters]
        example = ",".join(f"{name}=..." for name in names[_MAX_NESTED:])
        raise PacRegistryError(
            f"The open parameters {', '.join(names)} interact, and the limit for a joint search is "
            f"{_MAX_NESTED}. Set the others, as in 'NAME:{example}'."
        )


def minimum_over(
    f: Callable[[S], Floats], parameters: Sequence[Parameter], batch: S, unit: float = 0.0
) -> Floats:
    """The infimum of f(batch) over the parameters, to a tolerance relative to max(unit, |infimum|)."""
    if not parameters:
        return f(batch)
    first, *rest = _in_search_order(parameters)
    return _line_search(lambda points: minimum_over(f, rest, points, unit), first, batch, unit)[1]


def minimiser_over(f: Callable[[S], Floats], parameters: Sequence[Parameter], batch: S) -> Setting:
    """Values of the parameters that attain `minimum_over`."""
    if not parameters:
        return {}
    _require_few(parameters)
    first, *rest = _in_search_order(parameters)
    best, _ = _line_search(lambda points: minimum_over(f, rest, points), first, batch)
    return best | minimiser_over(f, rest, _with(batch, best))


def coordinate_descent(
    f: Callable[[S], Floats], parameters: Sequence[Parameter], batch: S, grid: Floats = COORDINATE_GRID
) -> S:
    """The batch, with parameter values that nearly minimise f. Where f is NaN it counts as infinite.

    This is for searches for a counterexample, which is confirmed afterwards and so needs no exact minimum.
    A parameter that has no value in the batch starts in the middle of its range. `grid` holds coordinates.
    """

    def real_or_infinite(points: S) -> Floats:
        value = f(points)
        return np.where(np.isnan(value), np.inf, value)

    for parameter in parameters:
        if parameter.name not in _setting_of(batch):
            batch = _with(batch, _value_at(parameter, 0.0, batch))
    for parameter in list(parameters) * (_SWEEPS if len(parameters) > 1 else 1):
        batch = _with(batch, _line_search(real_or_infinite, parameter, batch, grid=grid)[0])
    return batch


class _Subproblem:
    """Some parameters that occur in b alone, and the innermost part of b that they must minimise."""

    def __init__(self, compiled: CompiledBound, parameters: Sequence[Parameter]) -> None:
        formula = inner_objective(compiled.formula, *(parameter.symbol for parameter in parameters))
        self.formula, self.parameters, self._program = formula, parameters, Program(formula)
        self.inputs = {symbol.name for symbol in formula.free_symbols} - {p.name for p in parameters}
        self.inputs |= {"n" for parameter in parameters if parameter.depends_on_n}
        self.shift = as_shift(compiled, formula, parameters[0]) if len(parameters) == 1 else None
        # The others need no search, or have one that is reported as unverified.
        searched = [p for p in parameters if not (_has_few_values(p) or self.shift or p.is_costly)]
        self.unimodal = sum(p.integer for p in searched) <= 1 and all(
            is_unimodal(formula, parameter, compiled.parameters, compiled.limits) for parameter in searched
        )

    def minimiser(self, setting: Setting) -> Setting:
        if self.shift:
            return self.shift.at(self.shift.minimiser, setting)
        # Points that differ only in symbols that this part does not hold share one search.
        setting = {name: setting[name] for name in self.inputs}
        if any(isinstance(value, wide.Wide) or np.ndim(value) for value in setting.values()):
            return self.search(setting)
        numbers = {name: float(wide.narrow(value)) for name, value in setting.items()}
        return _cached_search(self, GLOBAL_MINIMUM_REQUIRED.get(), **numbers)

    def search(self, setting: Setting) -> Setting:
        if self.unimodal or len(self.parameters) > 1:
            return minimiser_over(self._value, self.parameters, setting)
        [parameter] = self.parameters

        def on_cell(low: Floats, high: Floats, points: Setting) -> FloatInterval:
            first, last = (map_to_range(parameter, z, points.get("n")) for z in (low, high))
            # The ends of a cell have been tried, and between whole neighbours there is nothing else.
            cell = FloatInterval(
                first, np.where(last - first == 1, first, last) if parameter.integer else last
            )
            return float_enclosure(self.formula, {parameter.symbol: cell}, points)

        def somewhere_below(low: Floats, high: Floats, level: Floats, points: Setting) -> Mask:
            return to_arcsinh(on_cell(low, high, points).low) < level

        def everywhere_below(low: Floats, high: Floats, level: Floats, points: Setting) -> Mask:
            return to_arcsinh(on_cell(low, high, points).high) < level

        cell_bounds = CellBounds(somewhere_below, everywhere_below, NESTED)
        return _line_search(self._value, parameter, setting, cell_bounds=cell_bounds)[0]

    def _value(self, setting: Setting) -> Floats:
        return to_arcsinh(self._program(ARRAYS, setting))


@lru_cache(maxsize=256)
def _cached_search(subproblem: _Subproblem, global_minimum_required: bool, /, **setting: float) -> Setting:
    """The flag is part of the key, since a search that only warned must not be reused for a lower bound."""
    return subproblem.search({name: np.float64(value) for name, value in setting.items()})


@lru_cache(maxsize=256)
def _subproblems(compiled: CompiledBound, parameters: tuple[Parameter, ...]) -> list[_Subproblem]:
    """One for each parameter if b is separable in them, and otherwise one for them all."""
    symbols = {parameter.symbol for parameter in parameters}
    separate = [_Subproblem(compiled, [parameter]) for parameter in parameters]
    if all(len(subproblem.formula.free_symbols & symbols) <= 1 for subproblem in separate):
        return separate
    return [_Subproblem(compiled, parameters)]


class ParameterSearch:
    """Minimises a bound over the given parameters. Every other parameter must have a value in the setting.

    A parameter that occurs in D changes d, so those are searched outermost. For each value of theirs, the
    rest are minimised at a fixed risk and excess.

    Attributes:
        in_D: The parameters that occur in D.
        only_in_b: The others.
        unimodal_in_order: Whether the one parameter is the order of D = t**order, and b is known to be
            unimodal in it.
        needs_branch_and_bound: Whether b is not known to be unimodal in `only_in_b`, or has an integer
            parameter. That makes the search some tens of times slower.
    """

    def __init__(self, compiled: CompiledBound, parameters: Sequence[Parameter]) -> None:
        self.compiled, self.parameters = compiled, tuple(parameters)
        self.in_D = tuple(p for p in parameters if p.name in compiled.divergence.symbols)
        self.only_in_b = tuple(p for p in parameters if p not in self.in_D)
        self._subproblems = _subproblems(compiled, self.only_in_b)
        self.needs_branch_and_bound = not all(subproblem.unimodal for subproblem in self._subproblems)
        self.needs_branch_and_bound |= any(parameter.integer for parameter in parameters)
        # The part of b that the parameters in D must minimise, directly and through d.
        self._outer = inner_objective(compiled.formula, d, *(parameter.symbol for parameter in parameters))
        self.unimodal_in_order = (
            len(self.parameters) == len(self.in_D) == 1
            and t ** parameters[0].symbol == compiled.D
            and parameters[0].limits[0] >= 1
            and is_convex_in_inverse_order(self._outer, parameters[0].symbol)
        )
        _require_few([*self.in_D, *max((s.parameters for s in self._subproblems), key=len, default=[])])
        if unverified := self._unverified_parameters():
            report_unresolved(
                f"The search for {' and '.join(p.name for p in unverified)} of {compiled.name} uses a grid, "
                "and the form of the bound does not rule out a lower minimum between the grid's points.",
                self._how_to_set(unverified),
            )

    def _unverified_parameters(self) -> list[Parameter]:
        """Those in which neither the form of b nor branch and bound rules out a narrow local minimum."""
        joint = [s for s in self._subproblems if len(s.parameters) > 1 and not s.unimodal]
        unverified = [parameter for subproblem in joint for parameter in subproblem.parameters]
        if self.in_D and not self.unimodal_in_order:
            declared, formulas = (
                (self.compiled.parameters, self.compiled.limits),
                (self._outer, self.compiled.D),
            )
            resolved_in_d = is_resolved_by_grid(self._outer, d, *declared)
            searched = [p for p in self.in_D if not _has_few_values(p)]
            whole = {p for p in (*searched, *self.only_in_b) if p.integer}
            unverified += [
                p
                for p in searched
                if (whole - {p} if p.integer else whole.intersection(self.only_in_b))
                or not (resolved_in_d and all(is_resolved_by_grid(f, p.symbol, *declared) for f in formulas))
            ]
        return list(dict.fromkeys([*unverified, *(p for p in self.parameters if p.is_costly)]))

    def _how_to_set(self, parameters: Sequence[Parameter]) -> str:
        names = [p.name for p in parameters if p.is_costly] or [parameters[0].name]
        spec = f"{self.compiled.name}:{','.join(f'{name}=...' for name in names)}"
        typed = f", or for a typed bound with --parameter {names[0]}=..." * command_line.get()
        return f"Set {' and '.join(names)}, as in '{spec}'{typed or '.'}"

    def report_no_convergence(self, parameters: Sequence[Parameter]) -> None:
        finding = f"The search over the parameters of {self.compiled.name} did not converge."
        report_unresolved(finding, self._how_to_set(parameters))

    def minimum(self, point: Callable[[S], RiskAndExcess], batch: S) -> Floats:
        """The infimum of b at `point(batch)`, which may depend on the parameters in D but on no others."""
        batch = _with(batch, self._minimiser_in_D(point, batch))
        return self.minimum_at(*point(batch), _setting_of(batch))

    def minimiser(self, point: Callable[[S], RiskAndExcess], batch: S) -> Setting:
        """Values of the parameters that attain `minimum`, in the shape of the batch."""
        shape = flatten(batch)[1]
        best = self._minimiser_in_D(point, batch)
        batch = _with(batch, best)
        best |= self.minimiser_at(*point(batch), _setting_of(batch))
        return {
            p.name: np.array(np.broadcast_arrays(best[p.name], np.empty(shape))[0]) for p in self.parameters
        }

    def minimum_at(self, x: Reals, excess: Number, setting: Setting) -> Floats:
        """The infimum of b over `only_in_b`, at this risk and excess. 0 times an infinite d counts as inf."""
        value = self.compiled.value(x, excess, setting | self.minimiser_at(x, excess, setting))
        undefined = np.isnan(value)
        return np.where(undefined & (wide.log(excess) == np.inf), np.inf, value) if undefined.any() else value

    @np.errstate(all="ignore")
    def minimiser_at(self, x: Reals, excess: Number, setting: Setting) -> Setting:
        """Values of `only_in_b` that attain `minimum_at`."""
        # In the compiled formulas, d stands for the excess divergence.
        point = setting | {"x": x, "d": excess}
        return {name: value for s in self._subproblems for name, value in s.minimiser(point).items()}

    @np.errstate(all="ignore")
    def minimum_at_prior(self, x: Floats, setting: Setting) -> Floats:
        """The infimum of b when the posterior is the prior, so that the excess is 0 for every D."""
        zero = np.float64(0)
        if self.in_D:
            # Points that differ only in symbols that the outer part lacks, as x often is, share one search.
            used = {"n", *(symbol.name for symbol in self._outer.free_symbols)}
            needed: Setting = {name: value for name, value in (setting | {"x": x}).items() if name in used}
            setting = setting | self._minimiser_in_D(
                lambda points: (wide.narrow(points.get("x", zero)), zero), needed
            )
        return self.minimum_at(x, zero, setting)

    @np.errstate(all="ignore")
    def _minimiser_in_D(self, point: Callable[[S], RiskAndExcess], batch: S) -> Setting:
        def outer(points: S) -> Floats:
            (x, excess), setting = point(points), _setting_of(points)
            setting = setting | self.minimiser_at(x, excess, setting) | {"x": x, "d": excess}
            return to_arcsinh(compile_expression(self._outer)(ARRAYS, setting))

        if self.unimodal_in_order:
            return _line_search(outer, self.in_D[0], batch, start=_TYPICAL_ORDER)[0]
        return minimiser_over(outer, self.in_D, batch)

    def max_excess(self, x: Floats, target: Floats, setting: Setting) -> Number:
        """`CompiledBound.max_excess`, maximised over `only_in_b`.

        Each round minimises b just beyond the excess reached so far, and then takes the largest excess that
        this minimiser allows. Once no parameter value reaches the target there, none does at a larger excess,
        since b is non-decreasing in d.
        """
        if not self.only_in_b:
            return self.compiled.max_excess(x, target, setting)
        shift = self._subproblems[0].shift if len(self.only_in_b) == 1 else None
        if shift and shift.for_target is not None:
            best = shift.at(shift.for_target, setting | {"x": x, TARGET.name: target})
            return self.compiled.max_excess(x, target, setting | best)
        excess = self.compiled.max_excess(x, target, setting | self.minimiser_at(x, 0.0, setting))
        rows = np.flatnonzero(~wide.less(excess, 0.0))
        for _ in range(_MAX_ROUNDS):
            rows = rows[wide.log(take(excess, rows)) < np.inf]
            if not rows.size:
                return excess
            beyond = wide.multiply(take(excess, rows), 1 + margins.SEARCH_TOLERANCE)
            risks, targets, part = take((x, target, setting), rows)
            further = self.compiled.max_excess(risks, targets, part | self.minimiser_at(risks, beyond, part))
            gained = wide.less(beyond, further)
            rows = rows[gained]
            excess = wide.replace_rows(excess, rows, take(further, gained))
        self.report_no_convergence(self.only_in_b)
        return excess
