"""The grid from which an open fixed parameter is picked.

It depends on the declaration, n and delta, and never on data, so a union bound over it is valid. It is
a small set of values that comes within about 1% of the best gap b - x in a range of imagined outcomes.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from pacregistry.declaration.bound import Bound
from pacregistry.declaration.parameter import Parameter
from pacregistry.numerics import inputs, tuning
from pacregistry.numerics.batches import Batch
from pacregistry.numerics.model import model_of
from pacregistry.registry.lookup import BoundLike, get

_REGRET = 1.01
_MOST_VALUES = 100
_MOST_CANDIDATES = 6_000


def open_of_kind(bound: Bound, kind: str) -> list[Parameter]:
    return [parameter for parameter in bound.parameters if parameter.kind == kind]


def _candidates(parameter: Parameter, count: int) -> Any:
    """Values across the range, to three digits of their distance from its nearer end."""
    low, high = parameter.limits
    values = []
    for value in tuning.on_range(parameter, np.linspace(-30, 30, count)):
        distance = min(value - low, high - value, abs(value) or 1)
        values.append(round(value, 2 - math.floor(math.log10(distance))) if distance else value)
    return np.array([*parameter.included_ends, *(value for value in values if low < value < high)])


def fixed_grid(bound: Bound, n: float, delta: float) -> Batch:
    """One array for each open fixed parameter, all of one length. It is empty if none is open."""
    # Sample sizes within 20% of each other share a grid, so a file of many costs little more than one.
    return _grid(bound, max(float(round(2 ** (round(4 * math.log2(n)) / 4))), bound.min_n), delta)


@lru_cache(maxsize=1024)
@np.errstate(all="ignore")
def _grid(bound: Bound, n: float, delta: float) -> Batch:
    fixed, model = open_of_kind(bound, "fixed"), model_of(bound)
    if not fixed:
        return {}
    count = min(601, int(_MOST_CANDIDATES ** (1 / len(fixed))))
    mesh = np.meshgrid(*(_candidates(parameter, count) for parameter in fixed))
    candidates = {parameter.name: axis.ravel() for parameter, axis in zip(fixed, mesh, strict=True)}

    largest = bound.max_loss if math.isfinite(bound.max_loss) else 1.0
    risks = largest * np.append(np.geomspace(min(1 / n, 0.01), 0.1, 6), [0.25, 0.5])
    nats = np.append(0.0, np.geomspace(1, 2 * n, int(4 * math.log(2 * n)) + 2))
    x, log_count = (axis.ravel() for axis in np.meshgrid(risks, nats))

    def value(data: Batch) -> Any:
        return model.value(data[".x"], model.divergence.point_mass(data[".nats"], data), data)

    data = inputs.setting(bound, n, delta) | {name: v[:, None] for name, v in candidates.items()}
    values = tuning.least(value, open_of_kind(bound, "uniform"), data | {".x": x, ".nats": log_count})
    values = np.broadcast_to(np.nan_to_num(values, nan=np.inf, posinf=np.inf), (mesh[0].size, x.size))
    best = values.min(axis=0)
    covers = values - best <= (_REGRET - 1) * np.abs(best - x)
    waiting = (best < 0.99 * bound.max_loss) | (best == best.min())
    chosen: list[int] = []
    while not chosen or (covers[:, waiting].any() and len(chosen) < _MOST_VALUES):
        chosen.append(int(np.argmax(covers[:, waiting].sum(axis=1))))
        waiting &= ~covers[chosen[-1]]
    return {name: column[sorted(chosen)] for name, column in candidates.items()}


def grid_size(grid: Batch) -> int:
    return max((len(column) for column in grid.values()), default=1)


def parameter_grid(bound: BoundLike, *, n: float, delta: float) -> list[Bound]:
    """The settings among which `certify` picks, for a bound with open fixed parameters."""
    bound = get(bound)
    setting = inputs.setting(bound, n, delta)
    grid = fixed_grid(bound, inputs.single("n", setting["n"]), inputs.single("delta", setting["delta"]))
    return [bound.set(**{name: column[i] for name, column in grid.items()}) for i in range(grid_size(grid))]
