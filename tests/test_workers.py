"""Sweeps in worker processes and threads."""

import multiprocessing
import threading
import time
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import flint
import numpy as np
import pytest

import pacregistry
from pacregistry.arithmetic import balls
from pacregistry.time_limit import run_with_time_limit
from support import DATA, KL, MNIST, K, refused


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


def test_reading_workbooks_in_threads_leaves_the_warning_filters_alone():
    pytest.importorskip("openpyxl")

    def read(_):
        with refused("formula"):
            pacregistry.certify_table(DATA / "files/formula_uncached.xlsx", n=1000, delta=0.05)

    read(0)
    before = list(warnings.filters)
    with ThreadPoolExecutor(4) as workers:
        list(workers.map(read, range(24)))
    assert warnings.filters == before


def test_work_that_is_stopped_just_after_it_takes_the_ball_lock_gives_it_back():
    bits, entered = flint.ctx.prec, threading.Event()

    def work():
        balls.precision(4096).__enter__()
        entered.set()
        while True:
            time.sleep(0.001)

    while not entered.is_set():
        with pytest.raises(TimeoutError):
            run_with_time_limit(0.05, work)
    assert balls._lock.acquire(timeout=60)
    balls._lock.release()
    assert flint.ctx.prec == bits
