"""What several test files share."""

import contextlib
import csv
import json
import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

import pacregistry
from pacregistry.errors import command_line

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


@contextlib.contextmanager
def saved(content):
    """A file with this text or these bytes. Messages about it name flags, as on the command line."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "file")).write_bytes(content.encode() if isinstance(content, str) else content)
        token = command_line.set(True)
        try:
            yield path
        finally:
            command_line.reset(token)


def runs(content, **keywords):
    with saved(content) as path:
        return pacregistry.certify_table(path, "maurer", delta=0.05, **keywords)


def read(content, **keywords):
    """The risks, KLs and n that a file of runs gives."""
    table = runs(content, **keywords)
    return [[row.get(f"{key} (used)", row.get(key)) for row in table] for key in ("risk", "kl", "n")]
