"""The grid from which an open fixed parameter is picked.

It depends on the declaration, n and delta, and never on data, so a union bound over it is valid. It is
a small set of values that comes within about 1% of the best gap b - x in a range of imagined outcomes.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pacregistry.arguments import inputs
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting, State
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.parameter import Parameter
from pacregistry.bounds.registry.lookup import BoundLike, get
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.compiled_bound import model_of
from pacregistry.evaluation.parameters import tuning
from pacregistry.evaluation.parameters.tuner import Tuner
from pacregistry.hints import Floats, Integers, Mask, Reals

# How much wider than the best a gap may be. A finer grid gains less than 1%, and pays for more values.
_REGRET = 1.01
# A union over this many values costs 4.6 nats, which is as much as a grid should ever ask.
_MOST_VALUES = 100
# Candidates lie at these places on the line that `tuning.on_range` maps to the range: 10% apart, and out
# to 1e-13 of each end. With several parameters there are fewer on each axis.
_REACH, _MOST_ON_AXIS, _MOST_CANDIDATES = 30, 601, 6_000
# With more parameters than this, that many candidates lie too far apart. They are then only the start of a
# descent, for which they stay within a factor of 400 of the middle, where b is seldom flat.
_MOST_ON_A_MESH, _START_REACH = 2, 6
# Parameters that do not interact need one sweep. The others are for those that do.
_SWEEPS = 6
# Up to here the mesh has three values on each axis.
_MOST_OPEN = 7
# Sample sizes within 20% of each other share a grid, so a file of many costs little more than one.
_SIZES_PER_DOUBLING = 4
# An imagined outcome whose best bound is this close to the largest loss is not worth a grid value.
_USEFUL = 0.99
# Imagined divergences lie 28% apart. Past n = 1e21 they thin out, so that the cost stops growing.
_MOST_DIVERGENCES = 200


@dataclass(frozen=True)
class ParameterGrid:
    """Settings of a bound's open fixed parameters, as one column for each.

    The column of a parameter whose range depends on n holds places in the range, not values. Nearby sample
    sizes share those, and each gets values inside its own range.
    """

    parameters: tuple[Parameter, ...]
    columns: tuple[Floats, ...]

    def __len__(self) -> int:
        return max((len(column) for column in self.columns), default=1)

    def at(self, n: Reals, rows: Integers) -> dict[str, Floats]:
        """The values in these rows of the grid. `n` and `rows` broadcast."""
        return _values(self.parameters, [column[rows] for column in self.columns], n)


def _values(parameters: Sequence[Parameter], columns: Sequence[Floats], n: Reals) -> dict[str, Floats]:
    return {
        p.name: tuning.on_range(p, column, n) if p.depends_on_n else column
        for p, column in zip(parameters, columns, strict=True)
    }


@dataclass(frozen=True)
class _Scenario(State):
    """An imagined result: the posterior is one of exp(nats) equally likely predictors, with risk x."""

    x: Floats
    nats: Floats


def _candidates(parameter: Parameter, count: int, reach: float = _REACH) -> Floats:
    """Values across the range, to three digits of their distance from its nearer end, or else places."""
    places = np.linspace(-reach, reach, count)
    if parameter.depends_on_n:
        ends = np.array([-np.inf, np.inf])[[parameter.includes_low, parameter.includes_high]]
        return np.concatenate([ends, places])
    low, high = parameter.limits
    values = []
    for value in tuning.on_range(parameter, places):
        distance = min(value - low, high - value, abs(value) or 1)
        values.append(round(value, 2 - math.floor(math.log10(distance))) if distance else value)
    return np.array([*parameter.included_ends, *(value for value in values if low < value < high)])


def _mesh(fixed: Sequence[Parameter], name: str) -> list[Floats]:
    """Every combination of some values of each parameter, as one column for each."""
    if len(fixed) > _MOST_OPEN:
        raise PacRegistryError(
            f"{name} has {len(fixed)} open fixed parameters, and the limit for a grid is {_MOST_OPEN}. Set "
            f"some, as in '{name}:{fixed[-1].name}=...'."
        )
    count = min(_MOST_ON_AXIS, int(_MOST_CANDIDATES ** (1 / len(fixed))))
    reach = _REACH if len(fixed) <= _MOST_ON_A_MESH else _START_REACH
    return [axis.ravel() for axis in np.meshgrid(*(_candidates(p, count, reach) for p in fixed))]


def _imagined_outcomes(bound: Bound, n: float) -> tuple[Floats, Floats]:
    """Risks from one error to a half, against divergences from 0 to where every bound is vacuous."""
    largest = bound.max_loss if math.isfinite(bound.max_loss) else 1.0
    risks = largest * np.append(np.geomspace(min(1 / n, 0.01), 0.1, 6), [0.25, 0.5])
    nats = np.append(0.0, np.geomspace(1, 2 * n, min(int(4 * math.log(2 * n)) + 2, _MOST_DIVERGENCES)))
    x, log_count = np.meshgrid(risks, nats)
    return x.ravel(), log_count.ravel()


@lru_cache(maxsize=1024)
@np.errstate(all="ignore")
def _grid(bound: Bound, n: float, delta: float) -> ParameterGrid:
    fixed, model = tuple(bound.open_of_kind("fixed")), model_of(bound)
    if not fixed:
        return ParameterGrid((), ())
    candidates = _mesh(fixed, bound.name)

    def point(outcome: _Scenario) -> tuple[Floats, wide.Number]:
        return outcome.x, model.divergence.point_mass(outcome.nats, outcome.setting)

    # A set parameter was checked at the user's n, and need not lie in its range at the shared one.
    setting: Setting = {
        name: np.float64(v) for name, v in ({"n": n, "delta": delta} | bound.settings).items()
    }
    x, nats = _imagined_outcomes(bound, n)
    tuner = Tuner(model, bound.open_of_kind("uniform"))

    def values_at(columns: Sequence[Floats]) -> Floats:
        """b for each candidate and outcome. A column has a row for each candidate, and broadcasts."""
        values = tuner.least(point, _Scenario(setting | _values(fixed, columns, n), x, nats))
        shape = np.broadcast_shapes(x.shape, *(column.shape for column in columns))
        return np.broadcast_to(np.nan_to_num(values, nan=np.inf, posinf=np.inf), shape)

    if len(fixed) > _MOST_ON_A_MESH:
        candidates = _by_coordinate_descent(fixed, candidates, values_at)
    chosen = _cover(values_at([column[:, None] for column in candidates]), x, bound.max_loss)
    return ParameterGrid(fixed, tuple(column[chosen] for column in candidates))


def _by_coordinate_descent(
    fixed: Sequence[Parameter], mesh: Sequence[Floats], values_at: Callable[[Sequence[Floats]], Floats]
) -> list[Floats]:
    """The best setting for each imagined outcome, found one parameter at a time from the best of the mesh."""
    start = values_at([column[:, None] for column in mesh]).argmin(axis=0)
    best = [column[start] for column in mesh]
    for _, (index, parameter) in itertools.product(range(_SWEEPS), enumerate(fixed)):
        axis = _candidates(parameter, _MOST_ON_AXIS)
        # The present value comes first, so that it stays where b is flat in this parameter.
        trials = np.vstack([best[index], np.broadcast_to(axis[:, None], (axis.size, start.size))])
        winners = values_at([*best[:index], trials, *best[index + 1 :]]).argmin(axis=0)
        best[index] = trials[winners, np.arange(start.size)]
    return best


def _cover(values: Floats, x: Floats, max_loss: float) -> list[int]:
    """Few rows of `values` that come near the least of every useful column, by greedy set cover."""
    best = values.min(axis=0)
    covers = values - best <= (_REGRET - 1) * np.abs(best - x)
    waiting = (best < _USEFUL * max_loss) | (best == best.min())
    chosen: list[int] = []
    while not chosen or (covers[:, waiting].any() and len(chosen) < _MOST_VALUES):
        chosen.append(int(np.argmax(covers[:, waiting].sum(axis=1))))
        waiting &= ~covers[chosen[-1]]
    return sorted(chosen)


def has_room(bound: Bound, n: Reals) -> Mask:
    """Where each parameter has a value at this sample size: its range holds the one set, or is not empty."""
    fits = np.ones(np.shape(n), dtype=bool)
    for parameter in (p for p in bound.family.parameters if p.depends_on_n):
        low, high = tuning.limits(parameter, n)
        fits &= low < high
        if (value := bound.settings.get(parameter.name)) is not None:
            fits &= value >= low if parameter.includes_low else value > low
            fits &= value <= high if parameter.includes_high else value < high
    return fits


def _shared_size(bound: Bound, n: Floats) -> Floats:
    """The sample size whose grid serves n."""
    steps = np.round(_SIZES_PER_DOUBLING * np.log2(n)) / _SIZES_PER_DOUBLING
    # The imagined divergences run to 2n, which must be a float.
    shared = np.maximum(np.round(2 ** np.minimum(steps, 1022)), bound.min_n)
    return np.where(has_room(bound, shared), shared, n)


def grids_by_rows(bound: Bound, n: Floats, delta: Floats) -> Iterator[tuple[ParameterGrid, Integers]]:
    """Each grid that these flat arrays need, with the rows that it serves."""
    sizes = _shared_size(bound, n)
    order = np.lexsort((delta, sizes))
    starts = np.flatnonzero(np.diff(sizes[order]).astype(bool) | np.diff(delta[order]).astype(bool)) + 1
    for rows in np.split(order, starts) if order.size else []:
        yield _grid(bound, float(sizes[rows[0]]), float(delta[rows[0]])), rows


def fixed_grid(bound: Bound, n: float, delta: float) -> dict[str, Floats]:
    """One array for each open fixed parameter, all of one length. It is empty if none is open."""
    grid = _grid(bound, float(_shared_size(bound, np.asarray(n))), delta)
    return grid.at(np.float64(n), np.arange(len(grid)))


def grid_size(grid: Mapping[str, Floats]) -> int:
    return max((len(column) for column in grid.values()), default=1)


def parameter_grid(bound: BoundLike, *, n: float, delta: float) -> list[Bound]:
    """The settings among which `certify` picks, for a bound with open fixed parameters.

    Args:
        bound: A bound, or its name.
        n: The number of examples, one number.
        delta: The failure probability before it is split over the grid, one number.

    Returns:
        The bound with each setting in turn, or the bound alone if no fixed parameter is open.
    """
    bound = get(bound)
    setting = inputs.setting(bound, n, delta)
    grid = fixed_grid(bound, *(inputs.single(name, setting[name]) for name in ("n", "delta")))
    return [bound.set(**{name: column[i] for name, column in grid.items()}) for i in range(grid_size(grid))]
