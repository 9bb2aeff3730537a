import csv
import io
import json
import math

import pytest

from pacregistry.reports import Table
from pacregistry.reports.output import atomic_write
from pacregistry.reports.tables import rounding
from pacregistry.reports.tables.rounding import DOWN, UP
from support import refused

AWKWARD = ["=1+2", r"a_b & 5% \input{x}", "<b>x</b> | *y* $z$", "\x1b[2Jgone\nline", "[1]"]


@pytest.fixture
def table():
    table = Table("title")
    for text in AWKWARD:
        table.add({"name": text, "value": -math.inf, "small": -0.1234567890123456}, {"name": text})
    return table


def test_users_text_stays_text(table):
    assert r"a\_b \& 5\% \textbackslash{}input\{x\}" in table.render("latex")
    assert "{[}1{]} \\\\" in table.render("latex")
    assert r"&#60;b&#62;x&#60;/b&#62; \| \*y\* &#36;z&#36;" in table.render("markdown")
    assert "&lt;b&gt;x" in table._repr_html_()
    assert r"\x1b[2Jgone\nline" in table.render("table")
    assert all("\x1b" not in table.render(kind) for kind in ("table", "json", "csv", "markdown", "latex"))
    assert list(csv.reader(io.StringIO(table.render("csv"))))[1] == ["'=1+2", "", "-0.1234567890123456"]


def test_json_is_strict_and_whole(table):
    rows = json.loads(table.render("json"), parse_constant=pytest.fail)["rows"]
    assert rows == [{"name": text, "value": None, "small": -0.1234567890123456} for text in AWKWARD]


def test_figures_round_to_their_side():
    assert [rounding.significant(0.12345601, side) for side in (DOWN, UP)] == ["0.123456", "0.123457"]
    assert [rounding.mass(-389.68013 * math.log(10), side) for side in (DOWN, UP)] == [
        "2.08e-390",
        "2.09e-390",
    ]
    assert rounding.mass(-1e9, DOWN) == "1.24e-434294482"
    assert rounding.mass(-1e-7, UP) == "0.9999999001"
    assert rounding.decimals(-10.270019, DOWN) == "-10.27002"


def test_a_file_is_written_whole_or_not_at_all(tmp_path):
    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("out.csv", "old")]
    with refused("Cannot write"), atomic_write(tmp_path / "missing" / "out.csv"):
        pass
