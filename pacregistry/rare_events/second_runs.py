"""The second runs: multilevel splitting on the pilot's fixed schedule, with fresh randomness.

Let Z_k be the product of the fractions of particles that survived each descent up to level k. Given the
pilot, and for every function f >= 0, Z_k times the particles' mean of f is an unbiased estimate of the
prior's integral of f over level k.

The runs descend together, one level at a time. They are therefore equally deep whenever they are stopped,
and a worker process holds only the current level.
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
from pacregistry.posteriors.point_masses import PointMasses
from pacregistry.rare_events.particles import Level, Particles, Population
from pacregistry.rare_events.pilot import Moves, ProgressCallback, Schedule, TailProgress, TailStatus


@stored
@dataclass(frozen=True, eq=False)
class Stage:
    """The particles at one level, and the log of the estimate Z of that level's prior mass.

    `draws` is None unless the models of this level are kept. `clipped` is each kept particle's fraction of
    losses that were clipped, if the risk function reports that.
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

    def point_masses(self) -> PointMasses:
        """An unbiased estimate of the whole risk prior, with total mass 1 wherever the run stopped.

        Each of a level's N particles has mass Z/N. The part of that mass which does not survive into the next
        level becomes a point mass at the particle's risk.
        """
        risks, log_masses = [], []
        for stage, following in zip(self.stages, [*self.stages[1:], None], strict=True):
            in_next_level = following.level.inclusion_probability(stage.risks) if following else 0.0
            lost = 1 - in_next_level / stage.level.inclusion_probability(stage.risks)
            risks.append(stage.risks[lost > 0])
            log_masses.append(stage.log_mass + np.log(lost[lost > 0] / lost.size))
        return PointMasses(np.concatenate(risks), np.concatenate(log_masses))


class _RunState(NamedTuple):
    """All that a worker process needs to continue a run."""

    repeat: int
    stage: Stage
    random: np.random.Generator


_Job: TypeAlias = Callable[[], _RunState | None]
JobRunner: TypeAlias = Callable[[list[_Job]], list[_RunState | None]]


def job_runner(n_jobs: int) -> JobRunner:
    """A function that runs a list of jobs: in this process if `n_jobs` is 1, and otherwise with joblib."""
    if n_jobs == 1:
        return lambda jobs: [job() for job in jobs]
    try:
        from joblib import Parallel, delayed
    except ImportError:
        raise PacRegistryError("n_jobs needs joblib: pip install 'pacregistry[parallel]'.") from None
    # The particles are new at each level, so memory-mapping them would gain nothing.
    return lambda jobs: Parallel(n_jobs, max_nbytes=None)(delayed(job)() for job in jobs)


def follow_schedule(
    population: Population,
    schedule: Schedule,
    seeds: Sequence[np.random.SeedSequence],
    *,
    stride: int,
    deadline: float,
    run_jobs: JobRunner,
    progress: ProgressCallback,
) -> tuple[tuple[SecondRun, ...], TailStatus]:
    """One run for each seed, and why they ended. Every `stride`-th level and the last keep their draws."""
    if schedule.status == TailStatus.INTERRUPTED:
        return (), schedule.status
    # For each level, the stage of each surviving repeat. One append per level is safe against Ctrl-C.
    finished: list[dict[int, Stage]] = []

    def advance(jobs: list[_Job]) -> list[_RunState]:
        states = [state for state in run_jobs(jobs) if state is not None]
        finished.append({state.repeat: state.stage for state in states})
        for repeat, stage, _ in states:
            if len(finished) > 1 and (len(finished) - 2) % stride:
                finished[-2][repeat] = replace(finished[-2][repeat], draws=None)
            risk = float(stage.risks.mean())
            progress(TailProgress(repeat, len(finished), schedule.levels, risk, stage.log_mass))
        return states

    try:
        states = advance([partial(_start, population, *numbered) for numbered in enumerate(seeds, 1)])
        for level, moves in schedule.descents:
            if not states or time.monotonic() > deadline:
                return _by_repeat(finished), TailStatus.OUT_OF_BUDGET if states else TailStatus.DIED
            states = advance([partial(_descend, population, state, level, moves) for state in states])
    except KeyboardInterrupt:
        return _by_repeat(finished), TailStatus.INTERRUPTED
    return _by_repeat(finished), schedule.status if len(states) == len(seeds) else TailStatus.DIED


def _by_repeat(finished: list[dict[int, Stage]]) -> tuple[SecondRun, ...]:
    repeats = finished[0] if finished else ()
    return tuple(SecondRun(tuple(at[repeat] for at in finished if repeat in at)) for repeat in repeats)


def _start(population: Population, repeat: int, seed: np.random.SeedSequence) -> _RunState:
    random = np.random.default_rng(seed)
    particles = population.sample_prior(random)
    return _RunState(repeat, Stage(particles.level, 0.0, particles.risks, particles.draws), random)


def _descend(population: Population, state: _RunState, level: Level, moves: Moves) -> _RunState | None:
    """The state of a run at the next level, or None if no particle survives."""
    repeat, previous, random = state
    assert previous.draws is not None
    particles = Particles(population.risk_function, random, previous.level, previous.draws, previous.risks)
    if not (surviving := particles.descend(level)):
        return None
    for step in range(population.steps):
        particles.move(moves.propose(particles, step))
    particles.recheck_risks()
    log_mass = previous.log_mass + math.log(surviving)
    return _RunState(repeat, Stage(level, log_mass, particles.risks, particles.draws), random)
