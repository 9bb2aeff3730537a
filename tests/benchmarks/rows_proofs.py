"""The slowest verdict of `prove`, with its audit, over the catalogue and the tests' formulas."""

import json
import multiprocessing
from pathlib import Path

from timing import timed

import pacregistry
from pacregistry import Bound, Parameter

FORMULAS = json.loads((Path(__file__).parents[1] / "data/validity/formulas.json").read_text())
LEVEL = "((d + log(1.91*n/delta))/n)"
# These stay unknown, so every rule is tried on them before the audit.
UNKNOWN = [
    "klinv(x, (d + log((sqrt(n) + 2)/delta))/n)",
    "klinv(x, (Min(d, 1e7) + log(2*sqrt(n)/delta))/n)",
    f"Max(x + sqrt({LEVEL}/2), 2.99*x + {LEVEL})",
]
MOST_SECONDS = 5


def _seconds(row):
    if isinstance(row, str):
        bound = pacregistry.get(row)
    else:
        parameters = [Parameter(**parameter) for parameter in row.get("parameters", [])]
        bound = Bound("f", D=row["D"], b=row["b"], parameters=parameters, max_loss=row.get("max_loss", 1))
    return timed(lambda: pacregistry.prove(bound), repeats=1)[0]


def slowest(formulas):
    """Each has a new process, so that none gains from what another left in a cache."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pacregistry.validity.proof"])
    with context.Pool(1, maxtasksperchild=1) as pool:
        seconds, formula = max(zip(pool.map(_seconds, formulas, 1), map(str, formulas), strict=True))
    assert seconds < MOST_SECONDS, f"{formula} took {seconds:.1f} s"
    return seconds


def rows():
    unknown = [{"D": "t*log(t)", "b": b} for b in UNKNOWN]
    for name, formulas in (("the catalogue", pacregistry.names()), ("known", FORMULAS), ("unknown", unknown)):
        yield (
            f"prove, the slowest of {len(formulas)}: {name}",
            "s",
            lambda formulas=formulas: slowest(formulas),
        )
