"""What several test files share."""

import csv
import json
import re
from pathlib import Path

import pytest
from hypothesis import settings

import pacregistry

ROOT = Path(__file__).parent.parent
DATA = Path(__file__).parent / "data"
MNIST = {"n": 60_000, "delta": 0.035}
KL = "t*log(t)"
E = "((d + log(1/delta))/n)"
K = "((d + log(2*sqrt(n)/delta))/n)"

every_bound = pytest.mark.parametrize("name", pacregistry.names())


def times(factor):
    """More examples than the profile's, for cheap properties."""
    return settings(max_examples=factor * settings().max_examples)


def rows(name):
    with (DATA / name).open() as stream:
        if name.endswith(".json"):
            return json.load(stream)
        return [
            {k: v if k == "bound" else float(v) for k, v in row.items()} for row in csv.DictReader(stream)
        ]


def setting(row):
    return {"n": row["n"], "delta": row["delta"]}


def refused(*words):
    """Expects the library's own error, with these words in its message, in this order."""
    return pytest.raises(pacregistry.PacRegistryError, match=".*".join(map(re.escape, words)))
