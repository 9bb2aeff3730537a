"""Multilevel splitting: the pilot, which picks the levels and the moves for the second runs.

The pilot adapts to its own particles, so its estimate is biased, and is never reported.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from pacregistry.pickling import public, stored
from pacregistry.rare_events.particles import Level, Particles, Population
from pacregistry.statuses import Word

# Each level keeps half. A larger share gains little accuracy for its extra levels, and a smaller one risks
# losing every particle.
_SURVIVING = 0.5
# Random walks mix best when they accept between a quarter and a half of their proposals.
_ACCEPTANCE = 0.3
# A move that nobody accepts shrinks beta by 9%: enough to keep up with the levels, and little noise.
_ADAPTATION = 0.3
# Every other move is a redraw, unless redraws move the risk less than a fifth as far as nudges do. Then every
# tenth is, so that the pilot sees if they start to help.
_OFTEN, _SELDOM, _WORTHWHILE = 2, 10, 0.2
# Twenty levels at one risk mean that lower risks are a million times rarer, which is more than the moves try.
_PATIENCE = 20
# A risk that falls by less than this, relatively, in that many levels is closing in on a minimum.
_LEAST_FALL = 1e-9


@public
class TailStatus(Word):
    """Why a measurement ended. All but the first mean that it stopped short of `down_to`."""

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
    """Where a measurement stands. It prints as one line.

    Attributes:
        repeat: Which repeat this is, from 1, or 0 for the pilot.
        level: How many levels it has finished.
        levels: How many it has in all, or None in the pilot, which is finding that out.
        risk: The particles' mean risk.
        log_mass: The estimated log mass under this level. The pilot's is biased, and only a guide.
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


Listener: TypeAlias = Callable[[TailProgress], object]


@stored
@dataclass(frozen=True)
class Moves:
    """The size of a nudge, the coordinates in a redraw, and how many moves apart the redraws are."""

    beta: float
    coordinates: float
    period: int = _OFTEN

    def redraws(self, steps: int) -> Iterator[bool]:
        """Whether each move of a level is a redraw. The second always is."""
        return (step % self.period == 1 for step in range(steps))


@stored
@dataclass(frozen=True)
class Schedule:
    """What the pilot found: each level below the whole prior with the moves under it, and why it stopped."""

    descents: tuple[tuple[Level, Moves], ...]
    status: TailStatus

    @property
    def levels(self) -> int:
        """How many levels there are. The first is the whole prior."""
        return len(self.descents) + 1


def pilot(
    population: Population,
    seed: np.random.SeedSequence,
    *,
    down_to: float,
    most_levels: int,
    deadline: float,
    listener: Listener,
) -> Schedule:
    """Pick levels down to the risk `down_to`, and tune the moves under each."""
    descents: list[tuple[Level, Moves]] = []
    try:
        particles = population.from_prior(np.random.default_rng(seed))
        # Under the first level half of the prior is left, so large moves still succeed.
        moves, log_mass = Moves(beta=1.0, coordinates=population.dimension), 0.0
        while particles.level.risk > down_to:
            if len(descents) + 1 >= most_levels or time.monotonic() > deadline:
                return Schedule(tuple(descents), TailStatus.OUT_OF_BUDGET)
            if _has_stalled(descents, particles):
                # The levels that led nowhere would only cost the second run time, and raise K.
                return Schedule(tuple(descents[: 1 - _PATIENCE]), TailStatus.STALLED)
            level = _next_level(particles, down_to)
            log_mass += math.log(particles.survival(level).mean())
            particles.descend(level)
            moves = _tuned(particles, moves, population)
            particles.confirm()
            descents.append((level, moves))
            listener(TailProgress(0, len(descents) + 1, None, float(particles.risks.mean()), log_mass))
    except KeyboardInterrupt:
        return Schedule(tuple(descents), TailStatus.INTERRUPTED)
    return Schedule(tuple(descents), TailStatus.COMPLETE)


def _tuned(particles: Particles, moves: Moves, population: Population) -> Moves:
    """Make one level's moves, and after each one steer its size towards the best acceptance."""
    beta, coordinates = moves.beta, moves.coordinates
    nudges, redraws = [], []
    for redraw in moves.redraws(population.steps):
        effect = particles.redraw(round(coordinates)) if redraw else particles.nudge(beta)
        growth = math.exp(_ADAPTATION * (effect.accepted - _ACCEPTANCE))
        if redraw:
            # A move's length goes with beta, and with the square root of the number of coordinates.
            coordinates = min(max(coordinates * growth**2, 1), population.dimension)
            redraws.append(effect.travelled)
        else:
            beta = min(beta * growth, 1)
            nudges.append(effect.travelled)
    wasted = redraws and np.mean(redraws) < _WORTHWHILE * np.mean(nudges)
    return Moves(beta, coordinates, _SELDOM if wasted else _OFTEN)


def _has_stalled(descents: Sequence[tuple[Level, Moves]], particles: Particles) -> bool:
    """One particle that has left a plateau is enough to go on, since each level doubles its copies."""
    if len(descents) < _PATIENCE:
        return False
    return bool(particles.risks.min() >= descents[-_PATIENCE][0].risk * (1 - _LEAST_FALL))


def _next_level(particles: Particles, down_to: float) -> Level:
    """The level that keeps the share _SURVIVING of these particles, or the last level if that keeps more."""
    wanted = _SURVIVING * len(particles.risks)
    risk = float(np.sort(particles.risks)[math.ceil(wanted) - 1])
    if risk <= down_to:
        return Level(down_to)
    share = (wanted - np.count_nonzero(particles.risks < risk)) / np.count_nonzero(particles.risks == risk)
    return Level(risk, float(share) * (particles.level.share if risk == particles.level.risk else 1))
