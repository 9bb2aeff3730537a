"""Sweeps in worker processes and threads."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import pacregistry
from support import KL, MNIST, K


def jobs():
    typed = pacregistry.Bound("typed", D=KL, b=f"x + sqrt({K}/2)")
    for bound in (pacregistry.get("germain"), pacregistry.get("catoni"), typed):
        yield partial(pacregistry.requirement, bound, [0.02, 0.3], 0.015, **MNIST), "log_mass"
        yield partial(pacregistry.certify, bound, 0.1, kl=4, **MNIST), "value"
        yield (
            partial(pacregistry.optimal_posterior, bound, pacregistry.RiskPrior([0.1, 0.101]), **MNIST),
            "weights",
        )
        yield partial(pacregistry.diagnose, bound, [0.1, 0.2], 0.2, **MNIST), "lower_limit"
        yield partial(pacregistry.compare, [bound], 0.02, 0.015, **MNIST), "cells"
        yield partial(pacregistry.check, bound), "verdicts"
        yield partial(pacregistry.derive, bound), "objective"


@pytest.mark.parametrize(
    "pool",
    [ThreadPoolExecutor, partial(ProcessPoolExecutor, mp_context=multiprocessing.get_context("spawn"))],
    ids=["threads", "processes"],
)
def test_workers_give_the_same_results(pool):
    with pool(2) as workers:
        futures = [workers.submit(job) for job, _ in jobs()]
    for future, (job, field) in zip(futures, jobs(), strict=True):
        np.testing.assert_equal(getattr(future.result(), field), getattr(job(), field))
