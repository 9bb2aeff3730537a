"""`verify` confirms every saved table of certificates, and fails one in which a value was lowered."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

from pacregistry import Bound, certify_table, verify
from support import KL, ROOT, K, refused

RELEASE = ROOT / "tests/releases/0.2.0"
RUNS = "run,risk,kl,n,compression\nnarrow,0.042,310,20000,4\nwide,0.017,1250,50000,8\n"
HELD_OUT = "--test-risk 0.05 --test-n 1000"
# Each line, and the column that is lowered.
LINES = [
    ("certify runs.csv --delta 0.04 --mc-samples 1e5 --mc-delta 0.01 --choices 3", "catoni"),
    (f"certify runs.csv --delta 0.05 --joint {HELD_OUT}", "maurer"),
    (f"certify runs.csv --delta 0.05 {HELD_OUT} --holdout-method binomial", "held-out"),
    (f"certify --delta 0.05 {HELD_OUT} --choices 4", "held-out"),
    ("certify --risk 3 --kl 9 -n 900 --delta 0.05 --loss-range -2 25", "mcallester"),
    ("certify --risk 0.1 --renyi 9 -n 900 --delta 0.05 --bound renyi:alpha=2", "renyi:alpha=2"),
    ("certify --risk 0.1 --bits 90 --prefix-free -n 900 --delta 0.05", "compression"),
    ("prior risks.csv -n 1000 --delta 0.05 --joint", "certificate"),
    ("prior risks.csv -n 1000 --delta 0.05 --bound zcp --choices 2 --loss-range 0 2", "certificate"),
    (f"losses {RELEASE}/losses.json --delta 0.05 --joint", "certificate"),
    (f"vote {RELEASE}/votes.json --delta 0.05", "certificate"),
    ("tightest -n 100,10000 --risk 0.1 --kl 5 --delta 0.05 --envelope", "certificate_maurer"),
]


@pytest.fixture
def files(cli):
    Path("runs.csv").write_text(RUNS)
    Path("risks.csv").write_text("risk\n" + "\n".join(map(str, np.linspace(0.05, 0.5, 20))))
    return cli


def edited(text, column, change, row=0):
    """The JSON or CSV table with one value changed."""
    if text.startswith("{"):
        table = json.loads(text)
        table["rows"][row][column] = change(table["rows"][row][column])
        return json.dumps(table)
    rows = list(csv.DictReader(io.StringIO(text)))
    rows[row][column] = change(rows[row][column])
    writer = csv.DictWriter(stream := io.StringIO(), rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return stream.getvalue()


def lowered(value):
    return float(value) * (1 - 1e-7)


@pytest.mark.parametrize("form", ["json", "csv"])
@pytest.mark.parametrize(("line", "column"), LINES)
def test_a_table_passes_until_a_value_is_lowered(line, column, form, files):
    text = files(f"{line} --format {form}").out
    result = verify(text)
    assert result.passed
    for row in result.table:
        if row["bound"] != "coin-betting":
            assert row["verdict"] == "confirmed"
            assert row["recomputed"] == pytest.approx(row["stated"], rel=1e-9)
    [failure] = verify(edited(text, column, lowered)).failures
    assert "is below the" in failure
    if not line.startswith("tightest"):
        assert "confidence" in verify(edited(text, "confidence", lambda _: 0.99)).failures[0]


def test_a_claim_to_hold_jointly_is_checked(files):
    text = files("certify runs.csv --delta 0.05 --format csv").out
    assert len(verify(text.replace("cell by cell", "jointly")).failures) == 3


def test_what_is_taken_on_trust(files):
    trusted = " ".join(verify(files(f"losses {RELEASE}/losses.json --delta 0.05 --format csv").out).trusted)
    assert "The value of coin-betting, which was not recomputed" in trusted
    assert "i.i.d." in trusted and "[0, 1]" in trusted and "renyi is a theorem, which is cited" in trusted
    trusted = " ".join(verify(files("certify runs.csv --delta 0.05 --format csv").out).trusted)
    assert "were not checked: compression." in trusted


def test_a_table_that_a_spreadsheet_saved_again(files):
    text = files("certify runs.csv --delta 0.05 --bound maurer --format csv").out
    rows = list(csv.reader(io.StringIO(text)))
    Path("saved.csv").write_text(
        "\r\n".join(";".join(cell.replace(".", ",") for cell in row) for row in rows), "utf-8-sig"
    )
    assert "passed, with 2 of 2 confirmed" in files("verify saved.csv").out


def test_a_bound_that_is_not_installed(files):
    typed = f"--D '{KL}' --b 'x + sqrt({K}/2)'"
    files(f"certify runs.csv --delta 0.05 {typed} -o typed.json")
    assert "--plugin, or with --D and --b" in files("verify typed.json", 2).err
    assert "The table's typed is the bound that has this name here" in files(f"verify typed.json {typed}").out
    assert "refuted" in files(f"verify typed.json --D '{KL}' --b x+d/n", 1).out
    mine = Bound("mine", D=KL, b=f"x + sqrt({K}/2)")
    text = certify_table("runs.csv", mine, delta=0.05).render("csv")
    assert verify(text, bounds=[mine]).passed


@pytest.mark.parametrize("form", ["json", "csv"])
@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("02-certify", "maurer"),
        ("03-certify", "pinsker"),
        ("19-certify", "compression"),
        ("20-losses", "certificate"),
        ("21-vote", "certificate"),
    ],
)
def test_tables_of_0_2_0(name, column, form):
    text = (RELEASE / "tables" / f"{name}.{form}").read_text("utf-8")
    result = verify(text)
    assert result.passed and "A release before 0.3.0" in " ".join(result.trusted)
    assert not verify(edited(text, column, lambda value: 0.9 * float(value))).passed


def test_what_cannot_be_verified(files):
    with refused("neither the record of a certificate, nor a whole table"):
        verify(files("compare -n 1000 --delta 0.05 --target 0.1 -r 0.2 --format json").out)
    with refused("neither"):
        verify(files("certify runs.csv --delta 0.05 --columns run,maurer --format csv").out)
    with refused("oracle values, which are no certificates"):
        verify(files("tightest -n 1000 --delta 0.05 --oracle --format csv").out)
    text = files("certify runs.csv --delta 0.05 --format csv").out
    with refused("row 2, column 'maurer'", "is not a number"):
        verify(edited(text, "maurer", lambda _: "about 0.01"))


def with_columns(text, dropped=(), **added):
    rows = [{k: v for k, v in row.items() if k not in dropped} | added for row in json.loads(text)["rows"]]
    return json.dumps({"rows": rows})


def test_every_column_is_used_or_is_named(files):
    text = files(f"losses {RELEASE}/losses.json --delta 0.05 --bound maurer --format json").out
    ends = ["loss_range_low", "loss_range_high"]
    assert not verify(with_columns(text, ends, choices=1000)).passed
    assert not verify(with_columns(text, ends, delta=1e-9)).passed
    assert "not checked: mc_samples." in verify(with_columns(text, mc_samples=10)).trusted[-1]
    text = files("certify runs.csv --delta 0.05 --format json").out
    hidden = edited(with_columns(text, ["maurer status", "maurer validity"]), "maurer", lambda _: None)
    assert "not checked: compression, maurer." in verify(hidden).trusted[-1]


def test_a_joint_table_has_one_delta_and_one_spelling(files):
    text = files(f"losses {RELEASE}/losses.json --delta 0.05 --joint --format json").out
    with refused("one delta"):
        verify(edited(text, "delta", lambda _: 0.5))
    with refused("'holds'", "must be 'jointly' or 'cell by cell'"):
        verify(text.replace('"jointly"', '"Jointly"'))


@pytest.mark.parametrize("form", ["json", "csv"])
def test_unusual_runs(form):
    runs = {"risk": [0.1, 0.2], "kl": [5, np.inf], "train": [1, 2], "train status": ["ok", "ok"]}
    runs |= {"winners": [1, 2], "certificate": [3, 4]}
    result = verify(certify_table(runs, "maurer", n=1000, delta=0.05).render(form))
    assert result.passed and [row["recomputed"] for row in result.table][1:] == [1]


def test_a_column_that_was_renamed(files):
    text = files("certify runs.csv --delta 0.05 --format csv").out
    with refused("'maurer status', but no column 'maurer'"):
        verify(text.replace(",maurer,", ",Maurer,", 1))


def test_a_table_that_was_certified_again(files):
    files("certify runs.csv --delta 0.05 --bound maurer --bound catoni -o first.csv")
    files("certify first.csv --delta 0.01 --bound maurer -o second.csv")
    assert "passed, with 2 of 2 confirmed" in files("verify second.csv --decimal .").out
