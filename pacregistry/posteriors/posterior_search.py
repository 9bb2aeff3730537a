"""The search behind `optimal_posterior`: over the parameters of D, and along the frontier for each D.

Under A1 and A2, the best posterior lies on the frontier: the convex curve of the smallest divergence at each
empirical risk x. `frontiers` computes that curve and minimises b along it. This module picks the frontier
that suits D, searches a large prior in bins, and compares the settings of D.

"Excess" means the excess divergence d - D(1). A `rival` is a value of b that has been reached already, so
that nothing above it need be found.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import sympy

from pacregistry import margins
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting, common_shape, flatten, take
from pacregistry.arithmetic.wide import Number
from pacregistry.bounds.bound import Bound
from pacregistry.certificates.parameter_grid import grid_size
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.compiled_bound import compile_bound
from pacregistry.evaluation.compiler import Program
from pacregistry.evaluation.derivatives import is_smooth
from pacregistry.evaluation.forms import affine_slopes
from pacregistry.evaluation.parameters.ranges import map_to_range
from pacregistry.evaluation.parameters.search import COORDINATE_GRID, ParameterSearch, minimiser_over
from pacregistry.evaluation.parameters.unimodality import inner_objective, is_concave
from pacregistry.hints import Floats
from pacregistry.optimize.global_minimum import NESTED, THOROUGH
from pacregistry.posteriors.binning import Bins, worth_binning
from pacregistry.posteriors.frontiers.base import Coordinate, Frontier
from pacregistry.posteriors.frontiers.general import GeneralFrontier, SlopeTable
from pacregistry.posteriors.frontiers.gibbs import GibbsFrontier
from pacregistry.posteriors.frontiers.minimisation import FrontierObjective, Mixture, minimise_on_frontier
from pacregistry.posteriors.frontiers.power import PowerFrontier
from pacregistry.posteriors.point_masses import PointMasses
from pacregistry.progress import steps
from pacregistry.symbols import d, x

# Relative tolerances of the search along a frontier. Each step costs a pass over the prior's support, so a
# large one gets the looser tolerance, which is still well inside the stated accuracy.
_TIGHT, _LOOSE, _LARGE_SUPPORT = 5 * margins.SEARCH_TOLERANCE, margins.ACCURACY / 5, 20_000
# Trials are first compared to this tolerance, which is above the error of the coarsest bins.
_SCREENING = 1e-3
# Bins are refined until the relative change in their minimum is below this.
_BINS_CONVERGED = 1e-7


@dataclass(frozen=True)
class Trial:
    """One setting of D. The `grid` has a column of values for each fixed parameter that occurs in b alone."""

    setting: Setting
    grid: dict[str, Floats]


@dataclass(frozen=True)
class BestPosterior:
    """A posterior with its risk, excess and `value`. The trial's minimum is at least `lower_bound`."""

    trial: Trial
    log_posterior: Floats
    x: float
    excess: Number
    value: float
    lower_bound: float


@lru_cache(maxsize=256)
def _affine_slope(b: sympy.Expr) -> Program | None:
    """If b is affine, its slope in x over its slope in d. The minimum is where the frontier is as steep."""
    slopes = affine_slopes(b)
    return Program(slopes[0] / slopes[1]) if slopes and slopes[1] != 0 else None


class PosteriorSearch:
    """Minimises a bound over posteriors on a support, whose risks are distinct and sorted unless D is KL."""

    def __init__(self, bound: Bound, support: PointMasses) -> None:
        self.compiled, self.support = compile_bound(bound), support
        self.divergence = self.compiled.divergence
        self.parameter_search = ParameterSearch(self.compiled, bound.open_of_kind("uniform"))
        self.min_risk, self.max_risk = float(support.risks.min()), float(support.risks.max())
        self._bins = Bins(support) if self.divergence.kind != "kl" and worth_binning(support) else None
        self._tables: dict[tuple[float, ...], SlopeTable] = {}
        # A minimiser may lie on a discontinuity of b, and must not cross it when its x and d are recomputed.
        self._jump_margin = 1.0 if is_smooth(self.compiled.formula, x, d) else 1 + margins.SUMMATION

    def best(self, trials: Sequence[Trial]) -> BestPosterior:
        """The best posterior of any trial."""
        support = self._bins.support if self._bins else self.support
        trials = [self._with_best_D(support, trial) for trial in trials]
        if len(trials) > 1 and self.compiled.varies_slowly:
            trials = self._screen(support, trials)
        winner = None
        for trial in steps(trials):
            rival = winner.value if winner else math.inf
            winner = self._best_below(trial, rival, first=winner is None) or winner
        assert winner is not None
        return winner

    def values(self, x: Floats, excess: Number, trial: Trial) -> Floats:
        """b, minimised over the uniform parameters that occur in b alone. The first axis is the grid's."""
        shape = common_shape((x, excess))
        columns = {name: np.reshape(column, (-1,) + (1,) * len(shape)) for name, column in trial.grid.items()}
        values = self.parameter_search.minimum_at(x, excess, trial.setting | columns)
        return np.broadcast_to(values, (grid_size(trial.grid), *shape))

    def has_closed_form(self, trial: Trial) -> bool:
        """Whether b is affine with nothing to tune, so that its slope determines the best point."""
        is_tuned = trial.grid or self.parameter_search.only_in_b
        return _affine_slope(self.compiled.formula) is not None and not is_tuned

    def _screen(self, support: PointMasses, trials: Sequence[Trial]) -> list[Trial]:
        """The trials that a coarse search does not rule out, the most promising first."""
        values, rival = np.full(len(trials), np.inf), math.inf
        # Coarse to fine through the grid, so that a low value turns up early.
        for index in steps(sorted(range(len(trials)), key=lambda i: -((i + 1) & -(i + 1)))):
            frontier = self._frontier(support, trials[index].setting)
            values[index] = value = self._minimise(frontier, trials[index], _SCREENING, rival).value
            self.compiled.require_real(value)
            # The tolerance counts twice, for the search and for the bins, and on either side.
            rival = min(rival, value + 4 * _SCREENING * abs(value))
        order = np.argsort(values, kind="stable")
        return [trials[index] for index in order if values[index] <= rival]

    def _best_below(self, trial: Trial, rival: float, first: bool) -> BestPosterior | None:
        """The trial's best posterior if it beats the rival or is the `first`, and otherwise None."""
        if self._bins and (self.compiled.varies_slowly or self._is_concave(trial)):
            found = self._best_on_bins(self._bins, trial, rival)
            if found is None or found.value - found.lower_bound <= _LOOSE * abs(found.value):
                return found if first or (found and found.value < rival) else None
        tolerance = _TIGHT if self.support.risks.size < _LARGE_SUPPORT else _LOOSE
        frontier = self._frontier(self.support, trial.setting)
        solution = self._minimise(frontier, trial, tolerance, rival)
        self.compiled.require_real(solution.value)
        if not (first or solution.value < rival):
            return None
        logs = solution.log_posterior(frontier)
        return self._result(trial, logs, *frontier.measure(logs), solution.lower_bound)

    def _best_on_bins(self, bins: Bins, trial: Trial, rival: float) -> BestPosterior | None:
        """Refine the bins until their minimum converges, or return None if it clearly cannot beat the rival.

        The result's `lower_bound` is taken from the search on the bins.
        """
        bins.reset()
        previous = None
        while True:
            frontier = self._frontier(bins.support, trial.setting)
            solution = self._minimise(frontier, trial, _LOOSE / 10)
            self.compiled.require_real(solution.value)
            logs, value = solution.log_posterior(frontier), solution.value
            # Each refinement cuts the error by a large factor, so the last change bounds what is left.
            change = _SCREENING * abs(value) if previous is None else abs(value - previous)
            if value - change >= rival < math.inf:
                return None
            if change <= _BINS_CONVERGED * abs(value) or not bins.refine(logs):
                break
            previous = value
        logs = bins.extend_to_prior(logs)
        measured = Frontier[None](self.support, self.divergence, trial.setting).measure(logs)
        return self._result(trial, logs, *measured, solution.lower_bound)

    def _result(
        self, trial: Trial, logs: Floats, gap: float, excess: Number, lower_bound: float
    ) -> BestPosterior:
        risk = self.min_risk + gap * (1 + margins.ROUNDING)
        # A posterior on the smallest risk has exactly that risk. Any other sum is rounded up.
        risk = min(math.nextafter(risk, math.inf), self.max_risk) if gap else risk
        value = float(self.values(np.array([risk]), excess, trial).min())
        return BestPosterior(trial, logs, risk, excess, value, lower_bound)

    def _with_best_D(self, support: PointMasses, trial: Trial) -> Trial:
        """The trial with the best values of the uniform parameters in D. Each value has its own frontier."""

        def minimum(batch: Setting) -> Floats:
            flat, shape = flatten(batch)
            each = (Trial(take(flat, index), trial.grid) for index in range(math.prod(shape)))
            values = [self._minimise(self._frontier(support, one.setting), one, _TIGHT).value for one in each]
            return np.reshape(values, shape)

        best = minimiser_over(minimum, self.parameter_search.in_D, trial.setting)
        return replace(trial, setting=trial.setting | best)

    def _frontier(self, support: PointMasses, setting: Setting) -> Frontier[Any]:
        """The frontier that suits D. Each kind has coordinates of its own type."""
        divergence = self.divergence
        if divergence.kind == "kl":
            return GibbsFrontier(support, divergence, setting)
        if divergence.kind == "power" and divergence.order(setting) > 1 and divergence.scale(setting) > 0:
            return PowerFrontier(support, divergence, setting)
        key = tuple(float(wide.narrow(setting[name])) for name in divergence.symbols)
        if key not in self._tables:
            max_log_ratio = 1 - float(self.support.log_masses.min())
            # Only the last table is kept, since a search over a parameter of D makes a great many.
            self._tables = {key: SlopeTable(self.compiled.D, divergence, setting, max_log_ratio)}
        return GeneralFrontier(support, divergence, setting, self._tables[key])

    def _is_concave(self, trial: Trial) -> bool:
        # Concave functions, their infimum and any monotone function of it have their minimum at an end.
        tuned = self.parameter_search.only_in_b
        core = inner_objective(self.compiled.formula, x, d, *(parameter.symbol for parameter in tuned))
        setting = trial.setting | trial.grid
        for index, parameter in enumerate(tuned):
            # Each tuned parameter runs over its range on an axis of its own, before those of `is_concave`.
            z = COORDINATE_GRID.reshape(-1, *[1] * (index + 2))
            setting[parameter.name] = map_to_range(parameter, z, setting["n"])
        return is_concave(core, setting, self.max_risk)

    def _minimise(
        self, frontier: Frontier[Coordinate], trial: Trial, tolerance: float, rival: float = math.inf
    ) -> Mixture[Coordinate]:
        def value(x: Floats, excess: Number) -> Floats:
            if self._jump_margin != 1:
                x = np.minimum(self.min_risk + (x - self.min_risk) * self._jump_margin, self.max_risk)
                excess = self.divergence.clip_excess(wide.multiply(excess, self._jump_margin), trial.setting)
            return np.asarray(self.values(x, excess, trial).min(axis=0))

        slope = _affine_slope(self.compiled.formula)
        if self.min_risk == self.max_risk:
            point = frontier.ends()[0]
        elif slope and self.has_closed_form(trial) and not isinstance(frontier, PowerFrontier):
            point = frontier.at_slope(float(wide.log(slope(ARRAYS, trial.setting))))
        else:
            searched = frontier.approximation() if self.compiled.varies_slowly else frontier
            flatness = NESTED if self.parameter_search.only_in_b else THOROUGH
            grid_suffices = self.compiled.varies_slowly and not self.parameter_search.needs_branch_and_bound
            objective = FrontierObjective(value, self._is_concave(trial), None if grid_suffices else flatness)
            return minimise_on_frontier(searched, objective, tolerance, rival)
        minimum = float(value(np.array([point.x]), point.excess)[0])
        return Mixture(point, point, -math.inf, minimum, minimum)
