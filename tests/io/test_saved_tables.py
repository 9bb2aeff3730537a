"""A table of certificates holds its inputs, and reads back to the same certificates."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from losses_votes import exact
from pacregistry import certify_table
from support import ROOT

RUN = "--risk 0.1 --kl 40 -n 2000 --delta 0.04"
FILES = {
    "units.csv": "run;Risk (%);KL;n;total_kl\n#1;4,2;0,05;20000;9\nmean;1,5;0,125;30000;9\n",
    "stale.csv": "risk,kl,n,delta,mc_samples,choices,maurer\n0.1,0.5,900,0.2,77,5,0.3\n",
}


def certificates(cli, line):
    rows = json.loads(cli(f"{line} --format json").out)["rows"]
    return [{key: value for key, value in row.items() if f"{key} status" in row} for row in rows]


@pytest.mark.parametrize("suffix", ["csv", "json"])
@pytest.mark.parametrize(
    ("inputs", "bounds"),
    [
        (RUN, ""),
        ("--risk 0.6 --kl 40 -n 2000 --delta 0.05 --loss-range -1 25", ""),
        (f"{RUN} --choices 30 --mc-samples 500 --mc-delta 0.01 --test-risk 0.12 --test-n 400 --joint", ""),
        (f"{RUN} --renyi 50", "--bound renyi:alpha=2"),
        ("--risk 3.5 --kl 0.5 -n 2000 --delta 0.04", "--bound sub-gaussian:variance=2"),
        (
            "--risk 0.1 --bits 300 -n 5000 --delta 0.04 --prefix-free --subsample 900 --subsample-delta 0.01",
            "",
        ),
        (
            "units.csv --delta 0.05 --kl-over-n-column KL --ignore-column n -n 18000 --ignore-column run",
            "--bound maurer",
        ),
        ("stale.csv --delta 0.05 --kl-column kl --ignore-column mc_samples --choices 2", "--bound maurer"),
    ],
)
def test_reading_back(cli, inputs, bounds, suffix):
    for name, text in FILES.items():
        Path(name).write_text(text)
    written = certificates(cli, f"certify {inputs} {bounds}")
    cli(f"certify {inputs} {bounds} -o first.{suffix}")
    cli(f"certify first.{suffix} {bounds} -o second.{suffix}")
    for name in ("first", "second"):
        read = certificates(cli, f"certify {name}.{suffix} {bounds}")
        assert [{key: row[key] for key in own} for row, own in zip(read, written, strict=True)] == written


def test_each_row_states_its_inputs():
    table = certify_table(None, "maurer", risk=0.6, kl=40, n=2000, delta=0.05, loss_range=(0, 25))
    stated = {"delta": 0.05, "choices": 1, "mc_samples": None, "mc_delta": None}
    assert table[0].items() >= (stated | {"loss_range_low": 0, "loss_range_high": 25}).items()
    right = 25 * float(exact.klinv(0.6 / 25, (40 + math.log(2 * math.sqrt(2000) / 0.05)) / 2000))
    for again in (table.to_pandas(), table.rows):
        assert certify_table(again, "maurer")[0]["maurer"] == pytest.approx(right, rel=1e-9)


def test_an_old_certificate_is_not_taken_for_a_new_one(cli):
    cli(f"certify {RUN} --bound pinsker -o out.csv")
    [row] = json.loads(cli("certify out.csv --bound maurer --choices 9 --format json").out)["rows"]
    assert "pinsker (input)" in row
    assert "pinsker" not in row


def test_a_flag_replaces_an_input_of_the_table(cli):
    cli(f"certify {RUN} --choices 9 -o out.csv")
    assert certificates(cli, "certify out.csv --choices 2") == certificates(cli, f"certify {RUN} --choices 2")


@pytest.mark.parametrize("line", ["losses l.npy", "prior l.npy --losses"])
def test_tables_with_a_row_for_each_bound(cli, line):
    np.save("l.npy", np.linspace(0, [3, 9], 200).T)
    line += " --delta 0.03 --choices 4 --loss-range 0 25"
    cli(f"{line} --bound maurer -o one.json")
    [row] = json.loads(Path("one.json").read_text())["rows"]
    assert row.items() >= {"n": 200, "delta": 0.03, "choices": 4, "loss_range_high": 25}.items()
    assert certificates(cli, "certify one.json --bound maurer")[0]["maurer"] == pytest.approx(
        row["certificate"]
    )
    cli(f"{line} --bound maurer --bound renyi:alpha=2 -o two.csv")
    assert "is not among the bounds" in cli("certify two.csv --bound maurer", 2).err


def test_the_divergence_of_a_bound_that_is_left_out_goes_to_no_other(cli):
    """KL is log(1e20) = 46.05 here. The row of renyi has d = 2.1, which must not be read as a KL."""
    Path("p.csv").write_text("risk,weight\n0.1,1e-20\n0.9,1")
    cli("prior p.csv -n 1000 --delta 0.05 -o all.csv")
    assert "renyi is not among the bounds" in cli("certify all.csv", 2).err


@pytest.mark.parametrize("suffix", ["csv", "json"])
@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_table_of_an_earlier_release_asks_for_its_inputs(cli, release, suffix):
    stored = ROOT / "tests" / "releases" / release / "tables" / "02-certify"
    line = f"certify {stored}.{suffix} --bound maurer"
    for flags in ("", "--delta 0.04"):
        assert "an earlier release wrote this table" in cli(f"{line} {flags}", 2).err
    # It was made with a Monte Carlo step, which only its certificates show.
    line += " --delta 0.04 --loss-range 0 1"
    assert "--mc-samples" in cli(line, 2).err
    cli(f"{line} --ignore-column holds")
    read = certificates(cli, f"{line} --mc-samples 150000 --mc-delta 0.01")
    old = json.loads(stored.with_suffix(".json").read_text())["rows"]
    assert [row["maurer"] for row in read] == pytest.approx([row["maurer"] for row in old], rel=1e-8)
