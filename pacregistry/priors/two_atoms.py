"""The two searches behind B_min and Q-bar, for a prior with mass p on a low risk and 1 - p on a high one.

A posterior is its weight w on the high risk. Both searches run over the logit of w's share of its range.
Open parameters are tuned inside, for each w: the other order leaves dips too thin for any grid.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pacregistry.declaration.parameter import Parameter
from pacregistry.numerics import tuning, wide
from pacregistry.numerics.batches import Batch, common_shape, flatten, spread, take
from pacregistry.numerics.model import Model
from pacregistry.numerics.roots import crossing
from pacregistry.numerics.search import minimise, stretched_grid

REQUIRED, NONE, UNREACHABLE = 0, 1, 2

# Below a share of exp(-200) the risk is the low one to every digit, and above 1 - exp(-60) the high one.
_GRID = stretched_grid(31, 36.0, 2.5, (-200.0, -60.0, 60.0))
_KINKED_GRID = stretched_grid(121, 36.0, 2.5, (-200.0, -60.0, 60.0))


class TwoAtoms:
    def __init__(self, model: Model, open_parameters: Sequence[Parameter]) -> None:
        self.model, self.open = model, open_parameters
        self.grid = _KINKED_GRID if model.kinked else _GRID
        self.block = 256 if open_parameters else 8192

    def _value(self, data: Batch) -> Any:
        return self.model.value(data[".x"], self._excess(data), data)

    def _excess(self, data: Batch) -> wide.Number:
        if ".up" not in data:
            return 0.0
        return self.model.divergence.two_atoms(data[".w"], data[".rest"], data[".up"], data[".down"], data)

    def _at_prior(self, x: Any, data: Batch) -> Any:
        """The bound when the posterior is the prior and has risk x."""
        return tuning.least(self._value, self.open, data | {".x": x})

    @np.errstate(all="ignore")
    def least_bound(self, data: Batch) -> Batch:
        """B_min and the tuned parameters, for risks 0 and `.r` and log p in `.log_mass`."""
        [size] = common_shape(data)
        data = data | {".q": -np.expm1(data[".log_mass"]), ".p": np.exp(data[".log_mass"])}
        data[".log_odds"] = np.log(data[".q"]) - data[".log_mass"]

        def posterior(s: Any, part: Batch) -> Batch:
            # The last grid point is the prior itself, as is every point when p = 0.
            stays = (s >= self.grid[-1]) | np.isinf(part[".log_mass"])
            odds = np.where(stays, 0.0, np.exp(-s))
            down = -np.log1p(odds)
            w = part[".q"] / (1 + odds)
            moved = np.where(stays, -np.inf, part[".log_odds"] + (down - s))
            up = np.maximum(moved, 0) + np.log1p(np.exp(-np.abs(moved)))
            return part | {
                ".x": part[".r"] * w,
                ".w": w,
                ".rest": part[".p"] + w * odds,
                ".up": up,
                ".down": down,
            }

        s, value = minimise(
            lambda s, part: tuning.least(self._value, self.open, posterior(s, part)), self.grid, data, size
        )
        self.model.require_real(value)
        found = posterior(s, data)
        tuned = tuning.best(self._value, self.open, found)
        self.model.spot_check(found[".x"], self._excess(found | tuned), found | tuned)
        return {".value": value} | tuned

    def _log_mass(self, data: Batch) -> Any:
        """The least log p that lets this posterior reach the target.

        Where none does, it is the positive shortfall, which leads a parameter search to where one does.
        """
        flat, shape = flatten(data)
        x, w, rest = (spread(flat[name], (math.prod(shape),)) for name in (".x", ".w", ".rest"))
        excess = self.model.budget(x, flat)
        spendable = wide.less(0.0, excess)
        if spendable.all():
            return (np.log(rest) - self.model.divergence.largest_ratio(w, rest, excess, flat)).reshape(shape)
        result = np.log(rest) + 0 * wide.narrow(wide.minimum(excess, 0.0))
        rows = np.flatnonzero(spendable)
        excess_there = wide.each(lambda a: a[rows], excess)
        result[rows] -= self.model.divergence.largest_ratio(
            w[rows], rest[rows], excess_there, take(flat, rows)
        )
        if self.open:
            rows = np.flatnonzero(wide.less(excess, 0.0))
            part = take(flat, rows)
            result[rows] = 1 + np.log1p(np.abs(self.model.value(x[rows], 0.0, part) / part[".target"] - 1))
        return result.reshape(shape)

    @np.errstate(all="ignore")
    def least_mass(self, data: Batch) -> Batch:
        """The least log p that reaches `.target` with risks `.low` and `.high`, its status and parameters."""
        shape = common_shape(data)
        low, high, target = (spread(data[name], shape) for name in (".low", ".high", ".target"))
        finite_high = np.where(np.isinf(high), low, high)
        at_low, at_high = self._at_prior(low, data), self._at_prior(finite_high, data)
        self.model.require_real(at_low + 0 * np.minimum(at_high, 0))
        at_high = np.where(np.isinf(high), np.inf, at_high)
        status = np.where(at_low > target, UNREACHABLE, np.where(at_high <= target, NONE, REQUIRED))
        log_mass = np.where(status == NONE, -np.inf, 0.0)
        x = np.where(status == NONE, finite_high, low)
        tuned = tuning.best(self._value, self.open, data | {".x": x})
        self.model.spot_check(x, 0.0, data | tuned)

        rows = np.flatnonzero(status == REQUIRED)
        if rows.size:
            part = take(data | {".low": low, ".span": finite_high - low}, rows)
            log_mass[rows], found = self._search_mass(part, (at_low - target)[rows], (at_high - target)[rows])
            for name, values in found.items():
                tuned[name][rows] = values
        status[log_mass == -np.inf] = NONE
        return {".log_mass": log_mass, ".status": status, ".floor": at_low} | tuned

    def _search_mass(self, data: Batch, slack: Any, overshoot: Any) -> tuple[Any, Batch]:
        # An unbounded loss allows no weight on the high risk. The tiny limit stands for that.
        limit = np.full(slack.size, 1e-100)
        rows = np.flatnonzero(data[".span"] > 0)
        reach, _ = crossing(
            lambda w, part: self._at_prior(part[".low"] + part[".span"] * w, part) - part[".target"],
            (0.0, 1.0, slack[rows], overshoot[rows]),
            take(data, rows),
            1e-30,
        )
        limit[rows] = np.maximum(reach, 1e-100)

        def posterior(s: Any, part: Batch) -> Batch:
            odds = np.exp(-s)
            w = part[".limit"] / (1 + odds)
            rest = (1 - part[".limit"]) + w * odds
            return part | {".x": part[".low"] + part[".span"] * w, ".w": w, ".rest": np.minimum(rest, 1.0)}

        def objective(s: Any, part: Batch) -> Any:
            point = posterior(s, part)
            # Within the limit the prior itself reaches the target, so p = 1 - w is always enough.
            return np.minimum(tuning.least(self._log_mass, self.open, point, 1.0), np.log(point[".rest"]))

        data = data | {".limit": limit}
        s, log_mass = minimise(objective, self.grid, data, slack.size, 1.0)
        self.model.require_real(log_mass)
        return log_mass, tuning.best(self._log_mass, self.open, posterior(s, data), 1.0)
