"""`certify` and `prior` on large files, each as a process of its own."""

import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas
from timing import (
    AS_INSTALLED,
    AS_LONG,
    AS_MUCH,
    COMMANDS,
    SCALE,
    Row,
)

import pacregistry

ROWS, COLUMNS = 100_000, 20_000
FOLDER = tempfile.TemporaryDirectory()
OUT = Path(FOLDER.name, "out.csv")
# A child's peak memory starts at its parent's, so a small process starts the one that is measured.
LAUNCHER = """
import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stderr=subprocess.DEVNULL).pid, 0)
print(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    memory: float


def cost(*arguments, repeats=3, status=0):
    """The least processor time and peak memory of several runs of Python."""
    line = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, arguments)]
    runs = np.array(
        [subprocess.check_output(line, env=AS_INSTALLED).split()[-3:] for _ in range(repeats)], dtype=float
    )
    assert (runs[:, 0] == status).all()
    return Cost(*runs[:, 1:].min(axis=0))


def command(*arguments, **keywords):
    return cost("-m", "pacregistry", *arguments, "--delta", 0.05, "--output", OUT, **keywords)


def runs(rows, columns=0):
    """Runs with a name, at full precision, and as many more columns as are asked for."""
    random = np.random.default_rng(0)
    inputs = {
        "run": [f"run {index}" for index in range(rows)],
        "risk": random.uniform(0, 0.3, rows),
        "kl": random.uniform(1, 5000, rows),
        "n": 60_000,
    }
    more = pandas.DataFrame(random.random((rows, columns)).round(4)).add_prefix("setting ")
    return pandas.concat([pandas.DataFrame(inputs), more], axis=1)


def saved(frame, suffix="csv"):
    path = Path(FOLDER.name, f"in.{suffix}")
    writers = {"csv": frame.to_csv, "parquet": frame.to_parquet}
    writers["jsonl"] = partial(frame.to_json, orient="records", lines=True, double_precision=15)
    writers[suffix](path, index=False)
    return path


@cache
def certify(rows, columns=0, suffix="csv"):
    frame = runs(rows, columns)
    spent = command("certify", saved(frame, suffix), repeats=3 if rows <= ROWS else 1)
    expected = pacregistry.certify("maurer", frame["risk"], kl=frame["kl"], n=60_000, delta=0.05).value
    np.testing.assert_allclose(pandas.read_csv(OUT, usecols=["maurer"])["maurer"], expected, rtol=1e-8)
    return spent


@cache
def prior(examples):
    losses = np.random.default_rng(0).integers(2, size=(20, examples))
    frame = pandas.DataFrame(losses, columns=["error"] * examples)
    return command("prior", saved(frame), "--losses", "--bound", "maurer", repeats=1)


def against_pandas():
    copy = f"import pandas; pandas.read_csv({str(saved(runs(ROWS)))!r}).to_csv({str(OUT)!r}, index=False)"
    baseline = cost("-c", copy)
    return certify(ROWS).seconds / baseline.seconds


def growth(measure, size, resource):
    return getattr(measure(10 * size), resource) / getattr(measure(size), resource)


def rows():
    yield Row(
        COMMANDS, f"`certify`, {ROWS:,} rows, CSV to CSV", against_pandas, AS_LONG, "pandas copying the file"
    )
    for work, measure, size, what in (
        ("`certify`, {} rows of CSV", certify, ROWS, "rows"),
        ("`certify`, {} rows of Parquet", partial(certify, suffix="parquet"), ROWS, "rows"),
        ("`certify`, {} rows of JSON Lines", partial(certify, suffix="jsonl"), ROWS, "rows"),
        ("`certify`, {} columns", partial(certify, 20), COLUMNS, "columns"),
        ("`prior --losses`, {} columns", prior, COLUMNS, "columns"),
    ):
        work, tenth = work.format(f"{10 * size:,}"), f"{size:,} {what}"
        yield Row(SCALE, work, partial(growth, measure, size, "seconds"), AS_LONG, tenth)
        yield Row(SCALE, "its peak memory", partial(growth, measure, size, "memory"), AS_MUCH, tenth)
