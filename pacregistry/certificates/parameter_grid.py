"""The values in the grid of a bound's open fixed parameters.

A grid depends only on the bound, n and delta, never on the data, so a union bound over the grid is valid.
A `LossBound` or `VoteBound` declares its grid. For a bound of class B(D, b) the grid is designed by greedy
set cover: few settings such that, in each of a range of hypothetical outcomes, one of them comes within 1% of
the smallest gap b - x.
"""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pacregistry.arguments import inputs
from pacregistry.arguments.limits import Limits
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting, State
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.parameter import Parameter
from pacregistry.bounds.registry.lookup import BoundLike, class_b_bound
from pacregistry.bounds.statistics import StatisticBound
from pacregistry.constructions.numerical import roughly
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.compiled_bound import compile_bound
from pacregistry.evaluation.parameters.ranges import lies_in_range, map_to_range, range_ends
from pacregistry.evaluation.parameters.search import ParameterSearch
from pacregistry.hints import Floats, Mask, Reals

# The factor by which a gap may exceed the smallest. A finer grid gains under 1%, and needs more settings.
_REGRET = 1.01
# A union bound over this many settings adds 4.6 nats, which is as much as a grid should ever add.
_MAX_GRID_SIZE = 100
# Candidates are evenly spaced in the coordinate z that `map_to_range` maps onto a parameter's range: 10%
# apart, and to within 1e-13 of each end. With several parameters there are fewer on each axis.
_MAX_Z, _MAX_PER_AXIS, _MAX_CANDIDATES = 30, 601, 6_000
# With more parameters than this, a mesh is too coarse, and only gives coordinate descent its starting points.
# Those stay within a factor of 400 of the middle of the range, where b is seldom flat.
_MAX_MESH_PARAMETERS, _MAX_STARTING_Z = 2, 6
# Coordinate descent needs one sweep if the parameters do not interact, and more if they do.
_SWEEPS = 6
# Up to this many parameters, the mesh has at least three values on each axis.
_MAX_OPEN_PARAMETERS = 7
# Sample sizes within 20% of each other share a grid, so a file of many sizes needs few grids.
_SIZES_PER_DOUBLING = 4
# An outcome whose best bound is above this fraction of the largest loss is not worth a setting in the grid.
_NEARLY_VACUOUS = 0.99
# Hypothetical divergences lie 28% apart. Past n = 1e21 they thin out, so that the time stops growing.
_MAX_DIVERGENCES = 200


def _values(parameters: Sequence[Parameter], columns: Sequence[Floats], n: Reals) -> dict[str, Floats]:
    """The parameters' values at sample size n.

    If a parameter's range depends on n, its column holds the coordinate z and not the value. Nearby sample
    sizes share the column, and each gets values inside its own range.
    """
    return {
        p.name: map_to_range(p, column, n) if p.depends_on_n else column
        for p, column in zip(parameters, columns, strict=True)
    }


@dataclass(frozen=True)
class _Scenario(State):
    """A hypothetical outcome: the posterior is a point mass with risk x and prior mass exp(-nats)."""

    x: Floats
    nats: Floats


def _candidates(parameter: Parameter, count: int, max_z: float = _MAX_Z) -> Floats:
    """A column that spans the range. Values are rounded to three digits of their distance from an end."""
    zs = np.linspace(-max_z, max_z, count)
    if parameter.depends_on_n:
        ends = np.array([-np.inf, np.inf])[[parameter.includes_low, parameter.includes_high]]
        return np.concatenate([ends, zs])
    low, high = parameter.limits
    values = []
    for value in map_to_range(parameter, zs):
        distance = min(value - low, high - value, abs(value) or 1)
        values.append(round(value, 2 - math.floor(math.log10(distance))) if distance else value)
    return np.array([*parameter.included_ends, *(value for value in values if low < value < high)])


def _mesh(fixed: Sequence[Parameter], name: str) -> list[Floats]:
    """The Cartesian product of the parameters' candidates, as one column for each parameter."""
    if len(fixed) > _MAX_OPEN_PARAMETERS:
        raise PacRegistryError(
            f"{name} has {len(fixed)} open fixed parameters, and a grid allows at most "
            f"{_MAX_OPEN_PARAMETERS}. Set some, as in '{name}:{fixed[-1].name}=...'."
        )
    count = min(_MAX_PER_AXIS, int(_MAX_CANDIDATES ** (1 / len(fixed))))
    max_z = _MAX_Z if len(fixed) <= _MAX_MESH_PARAMETERS else _MAX_STARTING_Z
    return [axis.ravel() for axis in np.meshgrid(*(_candidates(p, count, max_z) for p in fixed))]


def _hypothetical_outcomes(bound: Bound, n: float) -> tuple[Floats, Floats]:
    """Each risk from 1/n to 1/2 with each divergence from 0 to 2n nats, where every bound is vacuous."""
    largest = bound.max_loss if math.isfinite(bound.max_loss) else 1.0
    risks = largest * np.append(np.geomspace(min(1 / n, 0.01), 0.1, 6), [0.25, 0.5])
    nats = np.append(0.0, np.geomspace(1, 2 * n, min(int(4 * math.log(2 * n)) + 2, _MAX_DIVERGENCES)))
    x, log_count = np.meshgrid(risks, nats)
    return x.ravel(), log_count.ravel()


@lru_cache(maxsize=1024)
@np.errstate(all="ignore")
@roughly()
def _designed_columns(bound: Bound, n: float, delta: float) -> tuple[Floats, ...]:
    fixed, model = bound.open_of_kind("fixed"), compile_bound(bound)
    candidates = _mesh(fixed, bound.name)

    def point(outcome: _Scenario) -> tuple[Floats, wide.Number]:
        return outcome.x, model.divergence.point_mass(outcome.nats, outcome.setting)

    # A set parameter was checked at the user's n, and need not be in range at the representative n.
    setting: Setting = {
        name: np.float64(v) for name, v in ({"n": n, "delta": delta} | bound.settings).items()
    }
    x, nats = _hypothetical_outcomes(bound, n)
    parameter_search = ParameterSearch(model, bound.open_of_kind("uniform"))

    def values_at(columns: Sequence[Floats]) -> Floats:
        """b with a row for each candidate and a column for each outcome."""
        values = parameter_search.minimum(point, _Scenario(setting | _values(fixed, columns, n), x, nats))
        shape = np.broadcast_shapes(x.shape, *(column.shape for column in columns))
        return np.broadcast_to(np.nan_to_num(values, nan=np.inf, posinf=np.inf), shape)

    if len(fixed) > _MAX_MESH_PARAMETERS:
        candidates = _coordinate_descent(fixed, candidates, values_at)
    cover = _greedy_cover(values_at([column[:, None] for column in candidates]), x, bound.max_loss)
    return tuple(column[cover] for column in candidates)


def _coordinate_descent(
    fixed: Sequence[Parameter], mesh: Sequence[Floats], values_at: Callable[[Sequence[Floats]], Floats]
) -> list[Floats]:
    """The best setting for each hypothetical outcome, starting from the best point of the mesh."""
    start = values_at([column[:, None] for column in mesh]).argmin(axis=0)
    best = [column[start] for column in mesh]
    for _, (index, parameter) in itertools.product(range(_SWEEPS), enumerate(fixed)):
        axis = _candidates(parameter, _MAX_PER_AXIS)
        # The current value comes first, so that it is kept where b is flat in this parameter.
        trials = np.vstack([best[index], np.broadcast_to(axis[:, None], (axis.size, start.size))])
        winners = values_at([*best[:index], trials, *best[index + 1 :]]).argmin(axis=0)
        best[index] = trials[winners, np.arange(start.size)]
    return best


def _greedy_cover(values: Floats, x: Floats, max_loss: float) -> list[int]:
    """Few rows of `values` that come near the minimum of every column that is not nearly vacuous."""
    best = values.min(axis=0)
    covers = values - best <= (_REGRET - 1) * np.abs(best - x)
    uncovered = (best < _NEARLY_VACUOUS * max_loss) | (best == best.min())
    rows: list[int] = []
    while not rows or (covers[:, uncovered].any() and len(rows) < _MAX_GRID_SIZE):
        rows.append(int(np.argmax(covers[:, uncovered].sum(axis=1))))
        uncovered &= ~covers[rows[-1]]
    return sorted(rows)


def parameters_fit(bound: Bound, n: Reals) -> Mask:
    """At which n each parameter's range is not empty, and holds the parameter's value if one is set."""
    fits = np.ones(np.shape(n), dtype=bool)
    for parameter in (p for p in bound.family.parameters if p.depends_on_n):
        low, high = range_ends(parameter, n)
        fits &= low <= high if parameter.integer else low < high
        if (value := bound.settings.get(parameter.name)) is not None:
            fits &= lies_in_range(parameter, value, n)
    return fits


def representative_size(bound: Bound, n: Floats) -> Floats:
    """The nearby sample size for which the grid of n is designed."""
    if any(parameter.integer and parameter.depends_on_n for parameter in bound.open_of_kind("fixed")):
        # Values that are distinct at a nearby size could round to one whole number at this one.
        return n
    steps = np.round(_SIZES_PER_DOUBLING * np.log2(n)) / _SIZES_PER_DOUBLING
    # The hypothetical divergences run to 2n, which must be a float.
    shared = Limits.of(bound).nearest_n(np.round(2 ** np.minimum(steps, 1022)))
    return np.where(parameters_fit(bound, shared), shared, n)


def fixed_grid(bound: Bound, n: Reals, delta: float) -> dict[str, Floats]:
    """The values of each open fixed parameter, with the grid's settings along the first axis.

    For a bound of class B(D, b), `n` may be an array of sizes that have one `representative_size`. The
    values then broadcast with `n`.
    """
    if not (fixed := bound.open_of_kind("fixed")):
        return {}
    if isinstance(bound, StatisticBound):
        names = [parameter.name for parameter in fixed]
        if missing := [name for name in names if name not in bound.grids]:
            raise PacRegistryError(
                f"{bound.name} needs {missing[0]} to be chosen before the data. Set it, as in "
                f"'{bound.name}:{missing[0]}=...'."
            )
        axes = np.meshgrid(*(bound.grids[name] for name in names), indexing="ij")
        return {name: axis.ravel() for name, axis in zip(names, axes, strict=True)}
    columns = _designed_columns(bound, float(representative_size(bound, np.ravel(n)[0])), delta)
    return _values(fixed, [column.reshape(-1, *[1] * np.ndim(n)) for column in columns], np.float64(n))


def grid_size(grid: Mapping[str, Floats]) -> int:
    """The number of settings. A grid with no parameters has one."""
    return max((len(column) for column in grid.values()), default=1)


def parameter_grid(bound: BoundLike, *, n: float, delta: float) -> list[Bound]:
    """The grid from which `certify` picks a bound's open fixed parameters, under a union bound.

    Args:
        bound: A bound, or its name.
        n: The number of examples, as one number.
        delta: The failure probability before it is split over the grid, as one number.

    Returns:
        One copy of the bound for each setting in the grid, or only the bound if no fixed parameter is open.
    """
    bound = class_b_bound(bound)
    setting = inputs.setting(bound, n, delta)
    grid = fixed_grid(bound, *(inputs.scalar(name, setting[name]) for name in ("n", "delta")))
    return [bound.set(**{name: column[i] for name, column in grid.items()}) for i in range(grid_size(grid))]
