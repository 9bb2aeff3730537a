"""The second runs of multilevel splitting, which follow the pilot's schedule with fresh randomness.

Given the pilot, each run satisfies E[Z_k mean_i f(particle_i)] = prior[f, under level k] for every f >= 0.
The repeats go down together, a level at a time. So they are equally deep whenever they are stopped, and
workers never hold more than the level in hand.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats
from pacregistry.pickling import stored
from pacregistry.posteriors.combinatorial_priors import PointMasses
from pacregistry.rare_events.particles import Level, Particles, Population
from pacregistry.rare_events.pilot import Listener, Moves, Schedule, TailProgress, TailStatus


@stored
@dataclass(frozen=True, eq=False)
class Stage:
    """The particles at one level, and the estimate log Z of its mass. `draws` is None unless kept.

    `clipped` has each kept particle's share of losses that the risk function clipped, if that reports it.
    """

    level: Level
    log_mass: float
    risks: Floats
    draws: Floats | None
    clipped: Floats | None = None


@stored
@dataclass(frozen=True, eq=False)
class SecondRun:
    """The levels that one second run finished."""

    stages: tuple[Stage, ...]

    def with_clipping(self, clipped_shares: Callable[[Floats], Floats]) -> "SecondRun":
        stages = (s if s.draws is None else replace(s, clipped=clipped_shares(s.draws)) for s in self.stages)
        return SecondRun(tuple(stages))

    def atoms(self) -> PointMasses:
        """An unbiased estimate of the whole risk prior, of total mass 1, wherever the run stopped.

        Each particle carries Z/N. It leaves at its own risk the part that does not survive the next level.
        """
        risks, logs = [], []
        for stage, following in zip(self.stages, [*self.stages[1:], None], strict=True):
            surviving = following.level.chance(stage.risks) if following else 0.0
            left = 1 - surviving / stage.level.chance(stage.risks)
            risks.append(stage.risks[left > 0])
            logs.append(stage.log_mass + np.log(left[left > 0] / left.size))
        return PointMasses(np.concatenate(risks), np.concatenate(logs))


class _Head(NamedTuple):
    """Where a run stands. It travels to a worker and back."""

    repeat: int
    stage: Stage
    random: np.random.Generator


_Job: TypeAlias = Callable[[], _Head | None]
Workers: TypeAlias = Callable[[list[_Job]], list[_Head | None]]


def workers(n_jobs: int) -> Workers:
    """What does a list of jobs: this process, or that many of joblib's."""
    if n_jobs == 1:
        return lambda jobs: [job() for job in jobs]
    try:
        from joblib import Parallel, delayed
    except ImportError:
        raise PacRegistryError("n_jobs needs joblib: pip install 'pacregistry[parallel]'.") from None
    # The particles are new at each level, so sharing them through files would gain nothing.
    return lambda jobs: Parallel(n_jobs, max_nbytes=None)(delayed(job)() for job in jobs)


def follow(
    population: Population,
    schedule: Schedule,
    seeds: Sequence[np.random.SeedSequence],
    *,
    stride: int,
    deadline: float,
    do: Workers,
    listener: Listener,
) -> tuple[tuple[SecondRun, ...], TailStatus]:
    """A run for each seed, and why they ended. Each keeps its last draws, and every `stride`-th level's."""
    # One entry a level, from each living repeat to its stage. So Ctrl-C can leave only whole levels behind.
    reached: list[dict[int, Stage]] = []

    def advance(jobs: list[_Job]) -> list[_Head]:
        heads = [head for head in do(jobs) if head is not None]
        reached.append({head.repeat: head.stage for head in heads})
        for repeat, stage, _ in heads:
            if len(reached) > 1 and (len(reached) - 2) % stride:
                reached[-2][repeat] = replace(reached[-2][repeat], draws=None)
            risk = float(stage.risks.mean())
            listener(TailProgress(repeat, len(reached), schedule.levels, risk, stage.log_mass))
        return heads

    try:
        heads = advance([partial(_start, population, *numbered) for numbered in enumerate(seeds, 1)])
        for descent in schedule.descents:
            if not heads or time.monotonic() > deadline:
                status = TailStatus.OUT_OF_BUDGET if heads else TailStatus.DIED
                break
            heads = advance([partial(_descend, population, head, *descent) for head in heads])
        else:
            status = schedule.status if len(heads) == len(seeds) else TailStatus.DIED
    except KeyboardInterrupt:
        status = TailStatus.INTERRUPTED
    repeats = reached[0] if reached else ()
    return tuple(SecondRun(tuple(at[repeat] for at in reached if repeat in at)) for repeat in repeats), status


def _start(population: Population, repeat: int, seed: np.random.SeedSequence) -> _Head:
    random = np.random.default_rng(seed)
    particles = population.from_prior(random)
    return _Head(repeat, Stage(particles.level, 0.0, particles.risks, particles.draws), random)


def _descend(population: Population, head: _Head, level: Level, moves: Moves) -> _Head | None:
    """The run one level further down, or None if no particle survives."""
    repeat, above, random = head
    assert above.draws is not None
    particles = Particles(population.risk, random, above.level, above.draws, above.risks)
    surviving = particles.survival(level).mean()
    if not surviving:
        return None
    particles.descend(level)
    for redraw in moves.redraws(population.steps):
        if redraw:
            particles.redraw(round(moves.coordinates))
        else:
            particles.nudge(moves.beta)
    particles.confirm()
    log_mass = above.log_mass + math.log(surviving)
    return _Head(repeat, Stage(level, log_mass, particles.risks, particles.draws), random)
