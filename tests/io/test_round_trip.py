"""A random table, written in every supported form, gives the same certificates or a refusal."""

import csv
import gzip
import io
import json
from decimal import Decimal
from functools import partial
from pathlib import Path

import numpy as np
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacregistry import PacRegistryError, certify, certify_table
from pacregistry.io.options import FileOptions
from pacregistry.io.predictors import read_predictors
from support import times


def decimals(low, high):
    """Often with three places, which is where a decimal mark and a thousands separator look alike."""
    return st.sampled_from([0, 1, 3, 3, 6]).flatmap(lambda places: st.decimals(low, high, places=places))


NAMES = st.text("ab \u00e9\u20ac,;|'\"#=%019.-\n", max_size=8)
COLUMNS = {
    "run": NAMES,
    "risk": decimals(0, 1),
    "kl": decimals(0, 20) | decimals(0, 10**5),
    "n": (st.integers(8, 20_000) | st.integers(1, 2000).map(lambda k: 1000 * k)).map(Decimal),
    "weight": decimals(1, 5000),
}
TABLES = st.lists(st.fixed_dictionaries(COLUMNS), min_size=1, max_size=5)


def plain(key, value):
    return f"{value:f}"


def in_percent(key, value):
    return f"{value.scaleb(2):f}%" if key == "risk" else plain(key, value)


def comma(spell):
    return lambda key, value: spell(key, value).translate(str.maketrans(".,", ",."))


SPELLINGS = {
    "plain": plain,
    "exponents": lambda key, value: f"{value:e}",
    "tensors": lambda key, value: f"tensor({value:f}, device='cuda:0')",
    "percent": in_percent,
    "thousands": lambda key, value: f"{value:,f}",
    "spaces": lambda key, value: f"{value:,f}".replace(",", "\u202f"),
}
SPELLINGS |= {
    f"{name}, comma": comma(SPELLINGS[name]) for name in ("plain", "percent", "thousands", "spaces")
}


def delimited(rows, spell, delimiter, quoting=csv.QUOTE_MINIMAL, above=""):
    writer = csv.writer(stream := io.StringIO(), delimiter=delimiter, quoting=quoting)
    writer.writerow(rows[0])
    writer.writerows([v if key == "run" else spell(key, v) for key, v in row.items()] for row in rows)
    return above + stream.getvalue()


def binary(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


def typed_forms(frame):
    """Forms that store numbers as numbers. None of them is ambiguous."""
    numbers, records = frame.drop(columns="run"), frame.to_dict("records")
    yield from {
        "frame": frame,
        "mapping": frame.to_dict("list"),
        "records": records,
        **{
            f"JSON {orient}": frame.to_json(orient=orient).encode()
            for orient in ("records", "columns", "index", "split", "table")
        },
        "JSON lists": json.dumps(frame.to_dict("list")).encode(),
        "JSON nested": json.dumps({"seed": 1, "runs": [{"metrics": row} for row in records]}).encode(),
        "JSON Lines, gzip": gzip.compress("\n".join(map(json.dumps, records)).encode()),
        "xlsx": binary(partial(frame.to_excel, engine="xlsxwriter")),
        "Parquet": binary(frame.to_parquet),
        "npy": binary(lambda stream: np.save(stream, numbers.to_records(index=False))),
        "npz": binary(lambda stream: np.savez(stream, **numbers)),
        "savetxt": binary(lambda stream: np.savetxt(stream, numbers, header=" ".join(numbers))),
        "pandas CSV": frame.to_csv().encode(),
    }.items()


def text_forms(rows, draw):
    for name, spell in SPELLINGS.items():
        for delimiter in ",;\t| ":
            quoting = (
                csv.QUOTE_ALL
                if delimiter == " "
                else draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
            )
            text = delimited(
                rows, spell, delimiter, quoting, draw(st.sampled_from(["", "My runs\n\n", "# v2\n"]))
            )
            encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
            mark = "," if "comma" in name else "."
            numbers = "".join(spell(key, v) for row in rows for key, v in row.items() if key != "run")
            # Such a file has the very bytes of an ordinary CSV, in which 2.300 is 2.3. Only its owner knows.
            said = {"decimal": mark} if mark == delimiter and "." in numbers and "," not in numbers else {}
            yield f"{name}, {delimiter!r}", text.encode(encoding), mark, said


def check(rows, draw, folder, read, expected):
    """`read` takes data and keywords. A refusal must be one that --decimal resolves, or be about a #."""

    def outcome(content, **keywords):
        if isinstance(content, bytes):
            (path := folder / "table").write_bytes(content)
            content = path
        return np.array(read(content, **keywords))

    right = pytest.approx(np.array(expected), rel=1e-9)
    for name, content in typed_forms(
        pandas.DataFrame(rows).astype({k: float for k in rows[0] if k != "run"})
    ):
        assert outcome(content) == right, name
    for name, content, mark, said in text_forms(rows, draw):
        try:
            found = outcome(content, **said)
        except PacRegistryError as error:
            if "could be a comment" in str(error):
                continue
            assert "decimal=" in str(error), (name, content)
            found = outcome(content, decimal=mark)
        assert found == right, (name, content)


def kl_name(table):
    """A KL below 1 nat must be confirmed."""
    return "metrics.kl" if isinstance(table, Path) and b'"metrics"' in table.read_bytes() else "kl"


def floats(rows, key):
    return np.array([row[key] for row in rows], dtype=float)


@given(TABLES, st.permutations(["run", "risk", "kl", "n"]), st.data())
def test_runs(tmp_path_factory, rows, order, data):
    def read(table, **keywords):
        return [
            row["maurer"]
            for row in certify_table(table, "maurer", delta=0.05, kl_column=kl_name(table), **keywords)
        ]

    risk, kl, n = (floats(rows, key) for key in ("risk", "kl", "n"))
    expected = certify("maurer", risk, kl=kl, n=n, delta=0.05).value
    rows = [{key: row[key] for key in order} for row in rows]
    check(rows, data.draw, tmp_path_factory.getbasetemp(), read, expected)


@times(2)
@given(TABLES, st.permutations(["run", "risk", "weight"]), st.data())
def test_priors(tmp_path_factory, rows, order, data):
    def read(table, **keywords):
        found = read_predictors(
            table, FileOptions.of(keywords), {"n": 100, "delta": 0.05}, (None, (0, 1)), False
        )
        return found.risks, np.exp(found.log_weights)

    expected = floats(rows, "risk"), floats(rows, "weight")
    rows = [{key: row[key] for key in order} for row in rows]
    check(rows, data.draw, tmp_path_factory.getbasetemp(), read, expected)
