"""`measure_tail`: multilevel splitting in two passes, for prior masses far too small for plain Monte Carlo.

An adaptive pilot run fixes the levels and the moves. Second runs on that fixed schedule are then unbiased.
"""

import math
import time
from dataclasses import replace

import numpy as np

from pacregistry.arguments import inputs
from pacregistry.errors import PacRegistryError, warn
from pacregistry.rare_events.measured_tail import MeasuredTail
from pacregistry.rare_events.particles import Population
from pacregistry.rare_events.pilot import ProgressCallback, TailStatus, run_pilot
from pacregistry.rare_events.risk_function import CheckedRisk, RiskFunction
from pacregistry.rare_events.second_runs import follow_schedule, job_runner

# The pilot only has to place each level near the median, which a quarter of the particles does well enough.
# With fewer than 16, its medians and acceptance rates are mostly noise.
_PILOT_DIVISOR, _MIN_PILOT_PARTICLES = 4, 16
# 2,000 halvings reach a mass of 1e-600, beyond the 1e-390 that the tightest bounds require on MNIST.
_DEFAULT_MAX_LEVELS = 2000
# Memory for the models that `certify` chooses among: 128 MB.
_DEFAULT_KEPT_BYTES = 2**27
# A move holds four arrays of shape (particles, dimension), and with this many entries each takes 4 GB.
_MAX_ENTRIES = 2**29
_BYTES_PER_ENTRY = np.dtype(float).itemsize


def measure_tail(
    risk: RiskFunction,
    dimension: int,
    *,
    down_to: float = 0,
    particles: int = 512,
    steps: int = 60,
    seed: int | None = 0,
    repeats: int = 1,
    n_jobs: int = 1,
    max_loss: float | None = None,
    budget: int | None = None,
    seconds: float | None = None,
    keep: int | None = None,
    progress: ProgressCallback | None = None,
) -> MeasuredTail:
    """Estimate a prior's mass on low empirical risks, by multilevel splitting.

    The prior must be written as a function of standard normal draws. A pilot run chooses decreasing levels of
    risk, each with half the mass of the one before. A second run, with fresh randomness, estimates the mass
    of each level. A measurement that stops before `down_to`, also by Ctrl-C, warns and returns what it has.

    Args:
        risk: Maps an array of draws, of shape (particles, dimension), to their empirical risks. It must be
            deterministic, and treat each row independently. An attribute `risk.n`, which the torch adapter
            sets, is taken as the number of examples, and results for any other n are refused.
        dimension: The number of standard normal draws that define one predictor.
        down_to: The risk at which to stop.
        particles: The number of particles in a second run. If the moves mix well, the standard error of the
            log mass after K levels is sqrt(K / particles).
        steps: The number of Metropolis moves per particle and level. With too few, most estimates are low.
        seed: The seed of the whole measurement. None takes a fresh seed, which the result records.
        repeats: The number of independent second runs. The estimate is their mean.
        n_jobs: The number of joblib workers for the repeats, or -1 for one per core. It does not change the
            result. `risk` is sent to the workers at each level.
        max_loss: The largest loss on one example, which may be infinite. The default is `risk.max_loss`
            if that exists, and otherwise 1.
        budget: The maximum number of rows to pass to `risk`, over the pilot and all repeats. The default
            allows 2,000 levels.
        seconds: A time limit, which is checked after each level. Unlike `budget`, it is not reproducible.
        keep: The number of evenly spaced levels at which each repeat keeps its models, for `certify` to
            choose among. The last level is kept too. The default is as many as fit in 128 MB.
        progress: Called with a `TailProgress` after each level, as in `progress=print`.

    Raises:
        PacRegistryError: If `risk` returns NaN, the wrong shape, a value outside [0, max_loss], or different
            values for the same input.
    """
    started = time.monotonic()
    if not callable(risk):
        raise PacRegistryError(
            f"risk must be a function from draws to risks, not {risk!r:.60}. For risks that you have "
            "already, use RiskPrior."
        )
    if not (progress is None or callable(progress)):
        raise PacRegistryError(f"progress = {progress!r} must be a function, as in progress=print.")
    dimension = inputs.one_count("dimension", dimension)
    particles = inputs.one_count("particles", particles, 2)
    steps, repeats = inputs.one_count("steps", steps), inputs.one_count("repeats", repeats)
    n_jobs = n_jobs if n_jobs == -1 else inputs.one_count("n_jobs", n_jobs)
    keep = None if keep is None else inputs.one_count("keep", keep)
    max_loss = _read_max_loss(risk, max_loss)
    down_to = inputs.scalar("down_to", inputs.in_range("down_to", down_to, 0, max_loss, "[)"))
    time_limit = math.inf if seconds is None else _positive("seconds", seconds)
    examples = inputs.one_count("risk.n", risk.n) if hasattr(risk, "n") else None
    if (entries := particles * repeats * dimension) > _MAX_ENTRIES:
        raise PacRegistryError(
            f"particles x repeats x dimension = {entries:,}, and the limit is {_MAX_ENTRIES:,}. Use fewer "
            "particles or repeats, or a prior on a subspace."
        )
    seed = _read_seed(seed)
    pilot_seed, index_seed, *run_seeds = np.random.SeedSequence(seed).spawn(2 + repeats)
    run_jobs, progress = job_runner(n_jobs if repeats > 1 else 1), progress or (lambda _: None)

    population = Population(CheckedRisk(risk, max_loss), dimension, particles, steps)
    pilot_particles = min(particles, max(particles // _PILOT_DIVISOR, _MIN_PILOT_PARTICLES))
    all_particles = pilot_particles + repeats * particles
    schedule = run_pilot(
        replace(population, count=pilot_particles),
        pilot_seed,
        down_to=down_to,
        max_levels=_levels_within_budget(budget, all_particles, steps),
        deadline=started + time_limit * pilot_particles / all_particles,
        progress=progress,
    )
    keep = keep or max(_DEFAULT_KEPT_BYTES // (_BYTES_PER_ENTRY * entries), 1)
    runs, status = follow_schedule(
        population,
        schedule,
        run_seeds,
        stride=math.ceil(schedule.levels / keep),
        deadline=started + time_limit,
        run_jobs=run_jobs,
        progress=progress,
    )
    if clipped_shares := getattr(risk, "clipped_shares", None):
        runs = tuple(run.with_clipping(clipped_shares) for run in runs)
    tail = MeasuredTail(
        status=status,
        schedule=schedule,
        runs=runs,
        drawn_index=int(np.random.default_rng(index_seed).integers(particles)),
        max_loss=max_loss,
        n=examples,
        seed=seed,
    )
    if status != TailStatus.COMPLETE:
        warn(tail.explanation)
    return tail


def _levels_within_budget(budget: int | None, particles: int, steps: int) -> int:
    """The number of levels that this many particles, the pilot's and all repeats', can finish."""
    if budget is None:
        return _DEFAULT_MAX_LEVELS
    # Each level evaluates its risks once more as a check. The first level has one draw in place of the moves.
    first, later = 2 * particles, (steps + 1) * particles
    if inputs.one_count("budget", budget) < first + later:
        raise PacRegistryError(
            f"budget = {budget} is too small for one level, which passes {first + later} rows to the risk "
            "function. Raise it, or lower particles or steps."
        )
    return 1 + (int(budget) - first) // later


def _positive(name: str, value: float) -> float:
    return inputs.scalar(name, inputs.in_range(name, value, 0, math.inf, "(]"))


def _read_max_loss(risk: RiskFunction, given: float | None) -> float:
    """Small risks do not imply small losses, so a value below the function's own `max_loss` is refused."""
    declared = getattr(risk, "max_loss", None)
    if given is None:
        return 1.0 if declared is None else _positive("risk.max_loss", declared)
    if declared is not None and _positive("max_loss", given) < declared:
        raise PacRegistryError(f"max_loss = {given:g}, but the risk function's loss goes up to {declared:g}.")
    return _positive("max_loss", given)


def _read_seed(seed: int | None) -> int:
    if seed is None:
        return int(np.random.default_rng().integers(2**63))
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise PacRegistryError(f"seed = {seed!r} must be a whole number, at least 0, or None.")
    return int(seed)
