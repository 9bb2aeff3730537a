"""`measure_tail`: the mass that a real prior puts on low risks, far below what plain draws can see."""

import math
import time
from dataclasses import replace

import numpy as np

from pacregistry.arguments import inputs
from pacregistry.errors import PacRegistryError, warn
from pacregistry.rare_events.measured_tail import MeasuredTail
from pacregistry.rare_events.particles import Population
from pacregistry.rare_events.pilot import Listener, TailStatus, pilot
from pacregistry.rare_events.risk_function import CheckedRisk, RiskFunction
from pacregistry.rare_events.second_runs import follow, workers

# The pilot only has to place each level near the median, which a quarter of the particles does well enough.
# With fewer than 16 its medians and acceptance rates are mostly noise.
_PILOT_DIVISOR, _LEAST_IN_PILOT = 4, 16
# Without a budget: 2,000 halvings reach a mass of 1e-600, past the 1e-390 that MNIST's best bounds ask for.
_MOST_LEVELS = 2000
# The models that are kept for certificates, unless `keep` says otherwise.
_KEPT_BYTES = 2**27
# A move holds four arrays of particles by dimension, and at this size each takes 4 GB.
_MOST_NUMBERS = 2**29
_BYTES_EACH = np.dtype(float).itemsize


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
    progress: Listener | None = None,
) -> MeasuredTail:
    """Measure a prior's mass on low empirical risks, by multilevel splitting.

    Write the prior as a function of standard normal draws. A pilot picks levels that each halve the mass, and
    a second run with fresh randomness gives the estimate. A measurement that stops short of `down_to` warns
    and returns what it has, also on Ctrl-C.

    Args:
        risk: Maps an array of draws, particles by dimension, to their empirical risks. It must be
            deterministic, and treat each row by itself. If it has an attribute `n`, as the torch adapter's
            do, that is the number of examples, and results for another are refused.
        dimension: The number of standard normal draws that make one predictor.
        down_to: The risk at which to stop.
        particles: The size of the population. With moves that mix well, the standard error of the log mass
            after K levels is sqrt(K / particles).
        steps: The moves that each particle makes at each level. Too few give estimates that are usually low.
        seed: Fixes the whole measurement. None takes a fresh seed, which the result records.
        repeats: The number of independent second runs. The estimate is their mean.
        n_jobs: The number of joblib workers for the repeats, or -1 for one a core. The result is the same.
            `risk` is sent to them at each level.
        max_loss: The largest loss on one example, which may be infinite. The default is `risk.max_loss`
            if there is one, and otherwise 1.
        budget: The most rows to pass to `risk`, over the pilot and all repeats. The default allows 2,000
            levels.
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
    dimension, particles = inputs.whole("dimension", dimension), inputs.whole("particles", particles, 2)
    steps, repeats = inputs.whole("steps", steps), inputs.whole("repeats", repeats)
    n_jobs = n_jobs if n_jobs == -1 else inputs.whole("n_jobs", n_jobs)
    keep = None if keep is None else inputs.whole("keep", keep)
    max_loss = _max_loss(risk, max_loss)
    down_to = inputs.single("down_to", inputs.checked("down_to", down_to, 0, max_loss, "[)"))
    allowed = math.inf if seconds is None else _positive("seconds", seconds)
    examples = inputs.whole("risk.n", risk.n) if hasattr(risk, "n") else None
    if (numbers := particles * repeats * dimension) > _MOST_NUMBERS:
        raise PacRegistryError(
            f"particles x repeats x dimension = {numbers:,}, and the limit is {_MOST_NUMBERS:,}. Use fewer "
            "particles or repeats, or a prior on a subspace."
        )
    seed = _seed(seed)
    pilot_seed, index_seed, *run_seeds = np.random.SeedSequence(seed).spawn(2 + repeats)
    do, listener = workers(n_jobs if repeats > 1 else 1), progress or (lambda _: None)

    population = Population(CheckedRisk(risk, max_loss), dimension, particles, steps)
    in_pilot = min(particles, max(particles // _PILOT_DIVISOR, _LEAST_IN_PILOT))
    in_all = in_pilot + repeats * particles
    schedule = pilot(
        replace(population, count=in_pilot),
        pilot_seed,
        down_to=down_to,
        most_levels=_most_levels(budget, in_all, steps),
        deadline=started + allowed * in_pilot / in_all,
        listener=listener,
    )
    keep = keep or max(_KEPT_BYTES // (_BYTES_EACH * numbers), 1)
    stride, deadline = math.ceil(schedule.levels / keep), started + allowed
    runs, status = (
        ((), schedule.status)
        if schedule.status == TailStatus.INTERRUPTED
        else follow(
            population, schedule, run_seeds, stride=stride, deadline=deadline, do=do, listener=listener
        )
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


def _most_levels(budget: int | None, population: int, steps: int) -> int:
    """The pilot stops where the repeats can still follow it within the budget."""
    if budget is None:
        return _MOST_LEVELS
    # Each level checks its particles' risks once more, and the first has a draw in place of the moves.
    first, later = 2 * population, (steps + 1) * population
    if inputs.whole("budget", budget) < first + later:
        raise PacRegistryError(
            f"budget = {budget} is too small for one level, which passes {first + later} rows to the risk "
            "function. Raise it, or lower particles or steps."
        )
    return 1 + (int(budget) - first) // later


def _positive(name: str, value: float) -> float:
    return inputs.single(name, inputs.checked(name, value, 0, math.inf, "(]"))


def _max_loss(risk: RiskFunction, given: float | None) -> float:
    """Risks under a limit do not show that each loss is, so the function's own word cannot be undercut."""
    stated = getattr(risk, "max_loss", None)
    if given is None:
        return 1.0 if stated is None else _positive("risk.max_loss", stated)
    if stated is not None and _positive("max_loss", given) < stated:
        raise PacRegistryError(f"max_loss = {given:g}, but the risk function's loss goes up to {stated:g}.")
    return _positive("max_loss", given)


def _seed(seed: int | None) -> int:
    if seed is None:
        return int(np.random.default_rng().integers(2**63))
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise PacRegistryError(f"seed = {seed!r} must be a whole number, at least 0, or None.")
    return int(seed)
