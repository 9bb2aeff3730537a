"""The search behind `optimal_posterior`: over the settings of D, and along the frontier of each."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import sympy

from pacregistry import margins
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.batches import Setting, common_shape, flatten, take
from pacregistry.arithmetic.wide import Number
from pacregistry.bounds.bound import Bound
from pacregistry.certificates.parameter_grid import grid_size
from pacregistry.evaluation.backends.arrays import ARRAYS
from pacregistry.evaluation.compiled_bound import model_of
from pacregistry.evaluation.compiler import Program
from pacregistry.evaluation.derivatives import is_smooth
from pacregistry.evaluation.forms import affine_slopes
from pacregistry.evaluation.parameters import tuning
from pacregistry.evaluation.parameters.tuner import Tuner
from pacregistry.evaluation.parameters.unimodality import inner_objective, is_concave
from pacregistry.hints import Floats
from pacregistry.optimize.global_minimum import NESTED, THOROUGH
from pacregistry.posteriors.binning import Bins, worth_binning
from pacregistry.posteriors.frontiers.base import Frontier, Place, PriorSupport
from pacregistry.posteriors.frontiers.general import GeneralFrontier, SlopeTable
from pacregistry.posteriors.frontiers.gibbs import GibbsFrontier
from pacregistry.posteriors.frontiers.minimisation import (
    FrontierObjective,
    ShapeAlongLines,
    minimise_on_frontier,
)
from pacregistry.posteriors.frontiers.power import PowerFrontier
from pacregistry.progress import steps
from pacregistry.symbols import d, x

# Relative tolerances of the search along a frontier. Each step costs a pass over the atoms, so a prior with
# many gets the looser one, which is still well inside the stated accuracy.
_TIGHT, _LOOSE, _MANY_ATOMS = 5 * margins.SEARCH_TOLERANCE, margins.ACCURACY / 5, 20_000
# Settings of D are first compared to this tolerance, which is above the error of a prior's first bins.
_SCREEN = 1e-3
# Bins are refined until their best value changes by less than this.
_SETTLED = 1e-7


@dataclass(frozen=True)
class Trial:
    """One D. The `grid` has a column for each fixed parameter that occurs in b alone."""

    setting: Setting
    grid: dict[str, Floats]


@dataclass(frozen=True)
class BestPosterior:
    """A posterior on the atoms, with its risk and excess. Nothing under `limit` is possible for its trial."""

    trial: Trial
    log_posterior: Floats
    x: float
    excess: Number
    value: float
    limit: float


@dataclass(frozen=True)
class _FrontierPosterior:
    """A point of a frontier, whose weights are worked out only if they are wanted."""

    value: float
    limit: float
    log_posterior: Callable[[], Floats]
    measure: Callable[[Floats], tuple[float, Number]]


@lru_cache(maxsize=256)
def _best_slope(b: sympy.Expr) -> Program | None:
    """Where b is affine, the best point is the one at which the frontier has b's own slope."""
    slopes = affine_slopes(b)
    return Program(slopes[0] / slopes[1]) if slopes and slopes[1] != 0 else None


class PosteriorSearch:
    """Unless D is KL, the atoms are distinct and sorted."""

    def __init__(self, bound: Bound, atoms: PriorSupport) -> None:
        self.model, self.atoms = model_of(bound), atoms
        self.divergence = self.model.divergence
        self.tuner = Tuner(self.model, bound.open_of_kind("uniform"))
        self.least, self.largest = float(atoms.risks.min()), float(atoms.risks.max())
        self._bins = Bins(atoms) if self.divergence.kind != "kl" and worth_binning(atoms) else None
        self._tables: dict[tuple[float, ...], SlopeTable] = {}
        # A mixture may sit on the very edge of a jump, and must not cross it when it is measured again.
        self._caution = 1.0 if is_smooth(self.model.formula, x, d) else 1 + margins.LONG_SUM

    def best(self, trials: Sequence[Trial]) -> BestPosterior:
        atoms = self._bins.atoms if self._bins else self.atoms
        trials = [self._with_shape_tuned(atoms, trial) for trial in trials]
        if len(trials) > 1 and self.model.gentle:
            trials = self._contenders(atoms, trials)
        winner = None
        for trial in steps(trials):
            winner = self._better(trial, winner.value if winner else math.inf, first=winner is None) or winner
        assert winner is not None
        return winner

    def values(self, x: Floats, excess: Number, trial: Trial) -> Floats:
        """b with the free parameters tuned. The first axis runs over the grid."""
        shape = common_shape((x, excess))
        columns = {name: np.reshape(column, (-1,) + (1,) * len(shape)) for name, column in trial.grid.items()}
        return np.broadcast_to(
            self.tuner.value(x, excess, trial.setting | columns), (grid_size(trial.grid), *shape)
        )

    def is_direct(self, trial: Trial) -> bool:
        """Whether b is affine with nothing to tune, so that the best point follows from its slope alone."""
        return _best_slope(self.model.formula) is not None and not (trial.grid or self.tuner.free)

    def _contenders(self, atoms: PriorSupport, trials: Sequence[Trial]) -> list[Trial]:
        """The trials that a rough search does not rule out, the most promising first."""
        values, rival = np.full(len(trials), np.inf), math.inf
        # Coarse to fine through the grid, so that a good rival turns up early.
        for index in steps(sorted(range(len(trials)), key=lambda i: -((i + 1) & -(i + 1)))):
            values[index] = value = self._solve(atoms, trials[index], _SCREEN, rival).value
            self.model.require_real(value)
            # The tolerance counts twice, for the search and for the bins, and on either side.
            rival = min(rival, value + 4 * _SCREEN * abs(value))
        order = np.argsort(values, kind="stable")
        return [trials[index] for index in order if values[index] <= rival]

    def _better(self, trial: Trial, rival: float, first: bool) -> BestPosterior | None:
        """The trial's best posterior, if it beats the rival."""
        if self._bins and self.model.gentle | (self._shape(trial) is ShapeAlongLines.CONCAVE):
            found = self._on_bins(self._bins, trial, rival)
            if found is None or found.value - found.limit <= _LOOSE * abs(found.value):
                return found if first or (found and found.value < rival) else None
        tolerance = _TIGHT if self.atoms.risks.size < _MANY_ATOMS else _LOOSE
        solution = self._solve(self.atoms, trial, tolerance, rival)
        self.model.require_real(solution.value)
        if not (first or solution.value < rival):
            return None
        logs = solution.log_posterior()
        return self._found(trial, logs, *solution.measure(logs), solution.limit)

    def _on_bins(self, bins: Bins, trial: Trial, rival: float) -> BestPosterior | None:
        """Refine the bins until their best value settles. The result's `limit` is that value.

        It is None if the trial clearly cannot beat the rival.
        """
        bins.reset()
        before = None
        while True:
            solution = self._solve(bins.atoms, trial, _LOOSE / 10, math.inf)
            self.model.require_real(solution.value)
            logs, value = solution.log_posterior(), solution.value
            # Refining cuts the error manyfold, so the last change is a limit on what is left of it.
            change = _SCREEN * abs(value) if before is None else abs(value - before)
            if value - change >= rival < math.inf:
                return None
            if change <= _SETTLED * abs(value) or not bins.refine(logs):
                break
            before = value
        logs = bins.spread_out(logs)
        measured = Frontier[None](self.atoms, self.divergence, trial.setting).measure(logs)
        return self._found(trial, logs, *measured, solution.limit)

    def _found(self, trial: Trial, logs: Floats, gap: float, excess: Number, limit: float) -> BestPosterior:
        risk = self.least + gap * (1 + margins.FEW_ROUNDINGS)
        # A posterior on the least risk has exactly that risk. Any other sum is rounded up.
        risk = min(math.nextafter(risk, math.inf), self.largest) if gap else risk
        return BestPosterior(
            trial, logs, risk, excess, float(self.values(np.array([risk]), excess, trial).min()), limit
        )

    def _with_shape_tuned(self, atoms: PriorSupport, trial: Trial) -> Trial:
        """With the best values of uniform parameters that occur in D. Each needs a frontier of its own."""

        def least(batch: Setting) -> Floats:
            flat, shape = flatten(batch)
            each = (Trial(take(flat, index), trial.grid) for index in range(math.prod(shape)))
            return np.reshape([self._solve(atoms, one, _TIGHT, math.inf).value for one in each], shape)

        return replace(trial, setting=trial.setting | tuning.best(least, self.tuner.shaping, trial.setting))

    def _solve(self, atoms: PriorSupport, trial: Trial, tolerance: float, rival: float) -> _FrontierPosterior:
        divergence, setting = self.divergence, trial.setting
        if divergence.kind == "kl":
            return self._along(GibbsFrontier(atoms, divergence, setting), trial, tolerance, rival)
        if divergence.kind == "power" and divergence.order(setting) > 1 and divergence.scale(setting) > 0:
            return self._along(PowerFrontier(atoms, divergence, setting), trial, tolerance, rival)
        key = tuple(float(wide.narrow(setting[name])) for name in divergence.symbols)
        if key not in self._tables:
            top = 1 - float(self.atoms.log_masses.min())
            # Only the last is kept, since tuning tries a great many.
            self._tables = {key: SlopeTable(self.model.D, divergence, setting, top)}
        return self._along(
            GeneralFrontier(atoms, divergence, setting, self._tables[key]), trial, tolerance, rival
        )

    def _shape(self, trial: Trial) -> ShapeAlongLines:
        # A cap, or any other monotone function, of a concave core is least at an end too. So is an infimum.
        core = inner_objective(self.model.formula, x, d, *(parameter.symbol for parameter in self.tuner.free))
        setting = trial.setting | trial.grid
        for index, parameter in enumerate(self.tuner.free):
            # Each free parameter runs over its range on an axis of its own, before those of `is_concave`.
            setting = tuning.moved(setting, parameter, tuning.GRID.reshape(-1, *[1] * (index + 2)))
        if is_concave(core, setting, self.largest):
            return ShapeAlongLines.CONCAVE
        return (
            ShapeAlongLines.GENTLE if self.model.gentle and not self.tuner.excludes else ShapeAlongLines.ROUGH
        )

    def _along(
        self, frontier: Frontier[Place], trial: Trial, tolerance: float, rival: float
    ) -> _FrontierPosterior:
        def value(x: Floats, excess: Number) -> Floats:
            if self._caution != 1:
                x = np.minimum(self.least + (x - self.least) * self._caution, self.largest)
                excess = self.divergence.within_range(wide.multiply(excess, self._caution), trial.setting)
            return np.asarray(self.values(x, excess, trial).min(axis=0))

        slope = _best_slope(self.model.formula)
        if self.least == self.largest:
            point = frontier.ends()[0]
        elif slope and self.is_direct(trial) and not isinstance(frontier, PowerFrontier):
            point = frontier.at_slope(float(wide.log(slope(ARRAYS, trial.setting))))
        else:
            searched = frontier.stand_in() if self.model.gentle else frontier
            objective = FrontierObjective(value, self._shape(trial), NESTED if self.tuner.free else THOROUGH)
            best, limit = minimise_on_frontier(searched, objective, tolerance, rival)
            return _FrontierPosterior(
                best.value, limit, lambda: best.log_posterior(frontier), frontier.measure
            )
        least = float(value(np.array([point.x]), point.excess)[0])
        return _FrontierPosterior(least, least, lambda: frontier.log_posterior(point.place), frontier.measure)
