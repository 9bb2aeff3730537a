"""Benchmarks of measure_tail: its error on exact tails, and its own share of the time."""

import math
import time

import numpy as np
from timing import (
    AS_LONG,
    TAILS,
    Row,
    timed,
)

from pacregistry import measure_tail

CLASSES = 10


def clusters(z):
    """A linear classifier on one-hot clusters. By symmetry, every cluster may belong to class 0."""
    return (z.reshape(len(z), -1, CLASSES).argmax(axis=2) != 0).mean(axis=1)


def log10_error(count, allowed, **options):
    """Appendix D of Picard-Weibel et al.: the number of wrong clusters is binomial."""
    ways = sum(math.comb(count, wrong) * (CLASSES - 1) ** wrong for wrong in range(int(0.015 * count) + 1))
    tail = measure_tail(clusters, CLASSES * count, down_to=0.015, **options)
    error = abs(tail.log_mass_up_to(0.015) / math.log(10) - math.log10(ways) + count * math.log10(CLASSES))
    assert error < allowed
    return error


def overhead_on_digits():
    """The sampler's own time, over the time in a fast risk function and in drawing the noise."""
    from sklearn.datasets import load_digits

    pixels, labels = (part[:1500] for part in load_digits(return_X_y=True))
    images, examples = (pixels.T / 16 - 0.3).astype(np.float32, order="C"), np.arange(len(labels))
    particles, dimension = 48, 64 * CLASSES
    in_risk = scored = 0

    def risk(z):
        nonlocal in_risk, scored
        start = time.process_time()
        scores = (z.reshape(-1, 64).astype(np.float32) @ images).reshape(len(z), CLASSES, -1)
        errors = (scores[:, labels, examples] < scores.max(axis=1)).mean(axis=1)
        in_risk, scored = in_risk + time.process_time() - start, scored + len(z)
        return errors

    total, _ = timed(lambda: measure_tail(risk, dimension, down_to=0.2, particles=particles, steps=30), 1)
    a_batch, _ = timed(lambda: np.random.default_rng(0).standard_normal((particles, dimension)), 20)
    # At least half of the moves draw noise for every coordinate. Any other noise counts as the sampler's.
    in_noise = a_batch / particles * scored * 15 / 31
    ratio = (total - in_risk - in_noise) / (in_risk + in_noise)
    assert ratio < 0.5
    return ratio


def rows():
    for count, mass, measure in (
        (20, "1e-20", lambda: log10_error(20, 1)),
        (100, "9.01e-98, with 128 particles", lambda: log10_error(100, 3, particles=128)),
    ):
        yield Row(
            TAILS,
            f"the mass for {count} clusters, {mass}",
            measure,
            "orders of magnitude off",
            "the exact mass",
        )
    yield Row(
        TAILS,
        "the sampler's own work, on digits",
        overhead_on_digits,
        AS_LONG,
        "the risk function and the noise",
    )
