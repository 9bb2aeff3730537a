"""The slowest verdict of `prove`, and the slowest check in Coq, on the catalogue and the tests' formulas."""

import json
import multiprocessing
import shutil
from functools import cache, partial
from pathlib import Path

from timing import (
    AS_LONG,
    PROOFS,
    Row,
    timed,
)

import pacregistry
from pacregistry import Bound, Parameter
from pacregistry.validity.coq import coqc

FORMULAS = json.loads((Path(__file__).parents[1] / "data/validity/formulas.json").read_text())
LEVEL = "((d + log(1.91*n/delta))/n)"
# These stay unknown, so every rule is tried on them before the audit.
UNKNOWN = [
    "klinv(x, (d + log((sqrt(n) + 2)/delta))/n)",
    "klinv(x, (Min(d, 1e7) + log(2*sqrt(n)/delta))/n)",
    f"Max(x + sqrt({LEVEL}/2), 2.99*x + {LEVEL})",
]
# Its constant is so near 1/(1 - 1/e) that Coq needs the library Interval, whose axioms are slow to list.
WITH_INTERVAL = {"D": "t*log(t)", "b": "1.58198*(x + (d + log(1/delta))/n)"}
GOAL, GOAL_IN_COQ = 5, 30


def _bound(row):
    if isinstance(row, str):
        return pacregistry.get(row)
    parameters = [Parameter(**parameter) for parameter in row.get("parameters", [])]
    return Bound("f", D=row["D"], b=row["b"], parameters=parameters, max_loss=row.get("max_loss", 1))


def _seconds(row):
    bound = _bound(row)
    return timed(lambda: pacregistry.prove(bound), repeats=1)[0]


def _seconds_in_coq(row):
    """The proof, its export, and coqc on the whole file."""
    bound = _bound(row)
    seconds, table = timed(lambda: pacregistry.proof_table([pacregistry.prove(bound)], coq=True), repeats=1)
    assert table[0]["coq"].startswith("checked by Coq"), table
    return seconds


def _slowest(measure, formulas):
    """Each has a new process, so that none gains from what another left in a cache."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pacregistry.validity.proof"])
    with context.Pool(1, maxtasksperchild=1) as pool:
        return max(pool.map(measure, formulas, 1))


def _coq_on_one_line():
    """The baseline: coqc on a file that only loads the real numbers."""
    source = "Require Import Reals. Print Assumptions exp_pos."
    return timed(lambda: coqc.check(source), repeats=3)[0]


def rows():
    built_in, valid = pacregistry.names(), [row for row in FORMULAS if row["valid"]]
    for formulas, what in (
        (built_in, "built-in bounds"),
        (FORMULAS, "test formulas"),
        ([{"D": "t*log(t)", "b": b} for b in UNKNOWN], "formulas that stay unknown"),
    ):
        work = f"`prove`, the slowest of {len(formulas)} {what}"
        yield Row(PROOFS, work, partial(_slowest, _seconds, formulas), "s", f"a goal of {GOAL} s", GOAL)
    if shutil.which("coqc"):
        yield from _rows_in_coq(f"the slowest of {len(built_in)} built-in bounds", built_in)
        yield from _rows_in_coq(f"the slowest of {len(valid)} valid test formulas", valid)
        yield from _rows_in_coq("a proof that needs the library Interval", [WITH_INTERVAL])


def _rows_in_coq(what, formulas):
    slowest = cache(lambda: _slowest(_seconds_in_coq, formulas))
    yield Row(PROOFS, f"`prove --coq`, {what}", slowest, "s", f"a goal of {GOAL_IN_COQ} s", GOAL_IN_COQ)
    yield Row(
        PROOFS, "the same", lambda: slowest() / _coq_on_one_line(), AS_LONG, "`coqc` loading the real numbers"
    )
