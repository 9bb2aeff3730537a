"""The pilot run: adaptive multilevel splitting, which chooses the second runs' levels and moves.

Each level is the median risk of the current particles. Adapting to its own particles biases the pilot's
estimate of the mass, so that estimate is never part of a result.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from pacregistry.hints import Floats
from pacregistry.pickling import public, stored
from pacregistry.rare_events.particles import Level, Particles, Population
from pacregistry.statuses import PlainStrEnum

# A larger fraction gains little accuracy for its extra levels, and a smaller one risks losing every particle.
_SURVIVING_FRACTION = 0.5
# Random walks mix best when they accept between a quarter and a half of their proposals.
_TARGET_ACCEPTANCE = 0.3
# A move that every particle rejects shrinks beta by 9%: enough to keep up with the levels, with little noise.
_ADAPTATION_RATE = 0.3
# Every second move is a coordinate move, unless such moves change the risk less than a fifth as much as pCN
# moves do. Then only every tenth is, so that the pilot still notices if they start to help.
_SHORT_PERIOD, _LONG_PERIOD, _MIN_RELATIVE_CHANGE = 2, 10, 0.2
# After twenty levels at one risk, lower risks are a million times rarer: too rare for the moves to find.
_STALL_LEVELS = 20
# A risk whose relative decrease over _STALL_LEVELS levels is below this is converging to a minimum.
_MIN_DECREASE = 1e-9


@public
class TailStatus(PlainStrEnum):
    """Why `measure_tail` ended. Every status but "complete" means that it stopped before `down_to`."""

    COMPLETE = "complete"
    STALLED = "stalled"
    DIED = "died"
    OUT_OF_BUDGET = "out of budget"
    INTERRUPTED = "interrupted"


TailStatusValue: TypeAlias = (
    Literal[TailStatus.COMPLETE, TailStatus.STALLED, TailStatus.DIED]
    | Literal[TailStatus.OUT_OF_BUDGET, TailStatus.INTERRUPTED]
    | Literal["complete", "stalled", "died", "out of budget", "interrupted"]
)


@public
@dataclass(frozen=True)
class TailProgress:
    """The state of one run of `measure_tail` after a level, which is a risk threshold. It prints as a line.

    Attributes:
        repeat: The number of the estimating run, from 1, or 0 for the pilot run, which picks the levels.
        level: The number of levels that the run has finished.
        levels: The total number of levels, or None during the pilot, which determines that number.
        risk: The particles' mean empirical risk.
        log_mass: The log of the estimated prior mass of this level. The pilot's estimate is biased.
    """

    repeat: int
    level: int
    levels: int | None
    risk: float
    log_mass: float

    def __str__(self) -> str:
        where = f"run {self.repeat}, level {self.level} of {self.levels}"
        where = where if self.repeat else f"pilot, level {self.level}"
        return f"{where}: risk {self.risk:.4g}, log10 mass {self.log_mass / math.log(10):z.1f}"


ProgressCallback: TypeAlias = Callable[[TailProgress], object]


@stored
@dataclass(frozen=True)
class Moves:
    """The moves at one level: pCN moves of size `beta`, and a coordinate move once in every `period`."""

    beta: float
    coordinates: float
    period: int = _SHORT_PERIOD

    def is_coordinate_move(self, step: int) -> bool:
        return step % self.period == 1

    def propose(self, particles: Particles, step: int) -> Floats:
        """The proposals of the level's move number `step`, counted from 0."""
        if self.is_coordinate_move(step):
            return particles.coordinate_proposal(round(self.coordinates))
        return particles.pcn_proposal(self.beta)


@stored
@dataclass(frozen=True)
class Schedule:
    """The pilot's result: each level after the first, with its moves, and why the pilot stopped."""

    descents: tuple[tuple[Level, Moves], ...]
    status: TailStatus

    @property
    def levels(self) -> int:
        """The number of levels, including the first, which is the whole prior."""
        return len(self.descents) + 1


def run_pilot(
    population: Population,
    seed: np.random.SeedSequence,
    *,
    down_to: float,
    max_levels: int,
    deadline: float,
    progress: ProgressCallback,
) -> Schedule:
    """Choose levels down to the risk `down_to`, and tune the moves at each."""
    descents: list[tuple[Level, Moves]] = []
    try:
        particles = population.sample_prior(np.random.default_rng(seed))
        # The first descent keeps half of the prior, so the largest moves are still often accepted.
        moves, log_mass = Moves(beta=1.0, coordinates=population.dimension), 0.0
        while particles.level.risk > down_to:
            if len(descents) + 1 >= max_levels or time.monotonic() > deadline:
                return Schedule(tuple(descents), TailStatus.OUT_OF_BUDGET)
            if _has_stalled(descents, particles):
                # The levels without progress would only slow the second runs, and enlarge the union bound.
                return Schedule(tuple(descents[: 1 - _STALL_LEVELS]), TailStatus.STALLED)
            log_mass += math.log(particles.descend(_next_level(particles, down_to)))
            moves = _move_and_adapt(particles, moves, population)
            particles.recheck_risks()
            descents.append((particles.level, moves))
            progress(TailProgress(0, len(descents) + 1, None, float(particles.risks.mean()), log_mass))
    except KeyboardInterrupt:
        return Schedule(tuple(descents), TailStatus.INTERRUPTED)
    return Schedule(tuple(descents), TailStatus.COMPLETE)


def _move_and_adapt(particles: Particles, moves: Moves, population: Population) -> Moves:
    """Make one level's moves, and return their sizes, adapted towards the target acceptance rate."""
    pcn_changes, coordinate_changes = [], []
    for step in range(population.steps):
        acceptance_rate, risk_change = particles.move(moves.propose(particles, step))
        growth = math.exp(_ADAPTATION_RATE * (acceptance_rate - _TARGET_ACCEPTANCE))
        if moves.is_coordinate_move(step):
            # A move's length is proportional to beta, or to the square root of the number of coordinates.
            coordinates = min(max(moves.coordinates * growth**2, 1), population.dimension)
            moves = Moves(moves.beta, coordinates, moves.period)
            coordinate_changes.append(risk_change)
        else:
            moves = Moves(min(moves.beta * growth, 1), moves.coordinates, moves.period)
            pcn_changes.append(risk_change)
    is_weak = coordinate_changes and np.mean(coordinate_changes) < _MIN_RELATIVE_CHANGE * np.mean(pcn_changes)
    return Moves(moves.beta, moves.coordinates, _LONG_PERIOD if is_weak else _SHORT_PERIOD)


def _has_stalled(descents: Sequence[tuple[Level, Moves]], particles: Particles) -> bool:
    """One particle below a plateau counts as progress, since each level doubles its copies."""
    if len(descents) < _STALL_LEVELS:
        return False
    return bool(particles.risks.min() >= descents[-_STALL_LEVELS][0].risk * (1 - _MIN_DECREASE))


def _next_level(particles: Particles, down_to: float) -> Level:
    """The level that keeps _SURVIVING_FRACTION of the particles, or `down_to` if that keeps more."""
    survivors = _SURVIVING_FRACTION * len(particles.risks)
    risk = float(np.sort(particles.risks)[math.ceil(survivors) - 1])
    if risk <= down_to:
        return Level(down_to)
    share = (survivors - np.count_nonzero(particles.risks < risk)) / np.count_nonzero(particles.risks == risk)
    return Level(risk, float(share) * (particles.level.share if risk == particles.level.risk else 1))
