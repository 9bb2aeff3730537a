"""Picking a bound's open fixed parameters from a grid, under a union bound.

A bound holds at one setting of its fixed parameters, chosen before the data. With delta split evenly over a
grid that does not depend on the data, the bound holds at every setting in the grid at once, and so the best
setting may be picked afterwards. Every certificate that picks from a grid gets the grid from `union_grid`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

import numpy as np

from pacregistry.arguments import inputs
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting, Shape, State, common_shape, take
from pacregistry.bounds.bound import Bound
from pacregistry.certificates.delta_split import Share, bound_share, delta_per_event, split_delta
from pacregistry.certificates.parameter_grid import fixed_grid, grid_size, representative_size
from pacregistry.hints import Floats, Integers, Reals

Points = TypeVar("Points", bound=State)


@dataclass(frozen=True)
class UnionGrid:
    """Settings at which a bound holds simultaneously.

    Attributes:
        columns: The values of each open fixed parameter, with the `size` settings along the first axis.
        share: The ledger's record of the union bound.
        delta: The failure probability at which to evaluate the bound at each setting.
    """

    columns: dict[str, Floats]
    size: int
    share: Share
    delta: Floats


def union_grid(bound: Bound, n: Reals, delta: float, choices: float, cells: int = 1) -> UnionGrid:
    """The bound's grid, with delta split over a joint table's `cells`, the `choices` and the grid."""
    columns = fixed_grid(bound, n, float(split_delta(delta, cells, choices)))
    size = grid_size(columns)
    share = bound_share(bound, delta, choices, size, cells)
    return UnionGrid(columns, size, share, delta_per_event(share))


# Every block of a large batch meets the same few grids.
_cached_union_grid = lru_cache(maxsize=1024)(union_grid)


def grid_settings(
    bound: Bound, n: int, delta: object, choices: object, cells: int
) -> tuple[list[dict[str, float]], Share]:
    """`union_grid` for one run, from the user's `delta` and `choices`, as a list of settings.

    Each setting holds n, the split delta, and every parameter that is not uniform.
    """
    given = inputs.setting(bound, n, inputs.one_delta("delta", delta))
    common = {name: inputs.scalar(name, value) for name, value in given.items()}
    count = float(inputs.one_count("choices", choices))
    grid = union_grid(bound, n, common["delta"], count, cells)
    # A `Certificate` records the size of its grid as a float, since for `certify` it may be an array.
    share = bound_share(bound, common["delta"], count, float(grid.size), cells)
    common["delta"] = float(grid.delta)
    rows = ({name: float(column[i]) for name, column in grid.columns.items()} for i in range(grid.size))
    return [common | row for row in rows], share


def minimise_on_grid(
    bound: Bound, evaluate: Callable[[Points], Floats], points: Points, choices: Floats, cells: int
) -> tuple[Setting, Floats, Floats]:
    """For each run in a flat batch, the setting in its `union_grid` at which `evaluate` is smallest.

    Returns:
        For each run, the open fixed parameters by name, the split delta, and the size of the grid.
    """
    n, delta = (wide.narrow(points.setting[name]) for name in ("n", "delta"))
    if not (fixed := bound.open_of_kind("fixed")):
        return {}, split_delta(delta, cells, choices), np.ones(())
    shape = common_shape((points, choices))
    design_n = representative_size(bound, n)
    groups = _equal_rows(shape, design_n, delta, choices)
    n, design_n, delta, choices = (np.broadcast_to(array, shape) for array in (n, design_n, delta, choices))
    best, deltas, sizes = {p.name: np.empty(shape) for p in fixed}, np.empty(shape), np.empty(shape)
    for runs in groups:
        split = float(delta[runs[0]]), float(choices[runs[0]]), cells
        if any(parameter.depends_on_n for parameter in fixed):
            grid = union_grid(bound, n[runs], *split)
        else:
            grid = _cached_union_grid(bound, float(design_n[runs[0]]), *split)
        deltas[runs], sizes[runs] = grid.delta, grid.size
        columns = {name: column.reshape(grid.size, -1) for name, column in grid.columns.items()}
        values = evaluate(take(points, runs) | {**columns, "delta": grid.delta})
        winners = np.broadcast_to(values, (grid.size, runs.size)).argmin(axis=0)
        for name, column in columns.items():
            best[name][runs] = np.take_along_axis(column, winners[None], axis=0)[0]
    return dict(best), deltas, sizes


def _equal_rows(shape: Shape, *columns: Floats) -> list[Integers]:
    """The indexes of each group of rows that are equal in every column. A column may be one shared number."""
    if not (varying := [column for column in columns if column.size != 1]):
        return [np.arange(shape[0])] if shape[0] else []
    order = np.lexsort(varying)
    starts = np.flatnonzero(np.any([np.diff(column[order]) for column in varying], axis=0)) + 1
    return np.split(order, starts) if order.size else []
