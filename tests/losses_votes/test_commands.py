import csv
import json
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import pacregistry
from losses_votes import exact
from support import ROOT, rows

CASE = rows("losses_votes/majority_vote.json")
LOSSES = np.round(np.random.default_rng(0).beta(0.5, 4, (3, 60)), 2)


def table(printed):
    return {row["bound"]: row for row in json.loads(printed.out)["rows"]}


def write_votes(masked):
    with open("votes.csv", "w") as file:
        print("label", *"abcdef", sep=",", file=file)
        for i, label in enumerate(CASE["labels"]):
            pairs = zip(CASE["predictions"], CASE["mask"], strict=True)
            print(
                label,
                *("" if masked and mask[i] == "0" else row[i] for row, mask in pairs),
                sep=",",
                file=file,
            )
    Path("w.csv").write_text("\n".join(["weight", *map(str, CASE["weights"])]))


@pytest.mark.parametrize("kind", ["validation", "out_of_bag"])
def test_vote(cli, kind):
    write_votes(kind == "out_of_bag")
    found = table(cli("vote votes.csv --delta 0.05 --weights w.csv --format json"))
    assert list(found) == pacregistry.names("vote")
    for name, row in found.items():
        exact.assert_just_above(row["certificate"], CASE["expected"][kind][name], rounding=5e-15)

    line = "vote votes.csv --delta 0.05 --bound vote-tandem --format json"
    best = table(cli(f"{line} --optimal --save-weights best.csv"))["vote-tandem"]
    again = table(cli(f"{line} --weights best.csv --weights-column vote-tandem"))["vote-tandem"]
    assert best["certificate"] <= CASE["expected"][kind]["optimal vote-tandem, at most"]
    assert again["certificate"] == pytest.approx(best["certificate"], rel=1e-12)
    with open("best.csv") as file:
        assert [float(row["vote-tandem"]) for row in csv.DictReader(file)] == best["weights"]


def test_vote_on_three_classes_and_on_bad_files(cli):
    Path("v.csv").write_text("label,a,b\nowl,owl,\ngull,,wren\nwren,wren,wren\n")
    printed = cli("vote v.csv --delta 0.05 --format json")
    assert list(table(printed)) == ["vote-first-order", "vote-tandem", "vote-cctnd"]
    assert "Skipped vote-c: it is for two classes" in printed.out
    assert "two classes only" in cli("vote v.csv --delta 0.05 --bound vote-c", 2).err
    assert "would replace" in cli("vote v.csv --delta 0.05 --save-weights v.csv", 2).err
    Path("v.csv").write_text("label,a,b\n1,1,\n0,,0\n")
    assert "'a' and 'b' have no example in common" in cli("vote v.csv --delta 0.05", 2).err


def test_losses_side_by_side(cli):
    np.save("l.npy", 4 * LOSSES)
    Path("w.csv").write_text("weight\n3\n1\n0\n")
    line = "losses l.npy --delta 0.05 --loss-range 0 4 --weights w.csv --format json"
    found, kl = table(cli(f"{line} --joint")), exact.divergence([3, 1, 0], [1] * 3)
    assert list(found) == [*pacregistry.names("main"), *pacregistry.names("losses")]
    for name in ("coin-betting", "empirical-bernstein"):
        true = 4 * exact.of_losses(name, LOSSES, [3, 1, 0], kl, 0.05 / len(found))
        exact.assert_just_above(found[name]["certificate"], true)
    assert [name for name, row in found.items() if row["trusted"]] == ["coin-betting"]
    assert [name for name, row in found.items() if row["tightest"]] == [
        min(found, key=lambda name: found[name]["certificate"])
    ]
    python = pacregistry.losses_table(4 * LOSSES, None, [3, 1, 0], delta=0.05, loss_range=(0, 4), joint=True)
    assert [row["certificate"] for row in python] == pytest.approx([r["certificate"] for r in found.values()])
    assert "Skipped renyi" in cli(f"{line} --kl 2").out
    assert re.search(r"row \d+, column.*\[0, 1\]", cli("losses l.npy --delta 0.05", 2).err)


@pytest.mark.parametrize("form", ["table", "csv", "markdown", "latex"])
def test_every_format_rounds_up(cli, form):
    np.save("l.npy", LOSSES)
    write_votes(False)
    wanted = {
        "losses l.npy --bound coin-betting": exact.of_losses("coin-betting", LOSSES, [1] * 3, 0, 0.05),
        "vote votes.csv --bound vote-c --weights w.csv": CASE["expected"]["validation"]["vote-c"],
    }
    step = 1e-3 if form == "latex" else 1e-5
    for line, true in wanted.items():
        printed = cli(f"{line} --delta 0.05 --format {form} --columns bound,certificate").out
        assert true <= float(re.search(r"(?:betting|vote-c)\D+(0\.\d+)", printed)[1]) < true + step


def run_example(name, capsys):
    runpy.run_path(ROOT / "docs" / "examples" / name, run_name="__main__")
    printed = capsys.readouterr().out
    # A forest's trees differ between versions of scikit-learn.
    assert name == "digits_vote.py" or printed in (ROOT / "docs/how-to/losses-votes.md").read_text("utf-8")
    return {
        row: (float(a), float(b)) for row, a, b in re.findall(r"(?m)^(.+?) +([\d.]+) +([\d.]+)$", printed)
    }


def test_the_example_of_two_priors(capsys):
    found = run_example("same_risks.py", capsys)
    in_class = [found[f"{name}, at its best"] for name in ("maurer", "catoni", "germain")]
    assert all(first == second for first, second in in_class)
    assert all(found[name][1] < found[name][0] - 0.01 for name in pacregistry.names("losses"))
    assert found["coin-betting"][1] < min(first for first, _ in in_class) - 0.02


def test_the_example_of_a_forest(capsys):
    pytest.importorskip("sklearn")
    found = run_example("digits_vote.py", capsys)
    assert list(found) == ["vote-first-order", "vote-tandem", "vote-cctnd"]
    assert all(error < certificate < 0.8 for certificate, error in found.values())
    # The first-order weights pick one tree, which errs on a fifth of the digits. The others keep a forest.
    assert max(found["vote-tandem"][1], found["vote-cctnd"][1]) < 0.1 < found["vote-first-order"][1]


def test_a_column_that_is_no_voter_is_refused(cli):
    columns = {name: list(row) for name, row in zip("abcdef", CASE["predictions"], strict=True)}
    columns["label"] = list(CASE["labels"])
    for stray, words in (
        ({}, ""),
        ({"answer_key": columns["label"]}, "'answer_key' never errs"),
        ({"serial": range(7, 7 + len(CASE["labels"]))}, "'serial' does not seem to hold predictions"),
        ({"count": range(len(CASE["labels"]))}, "'count' takes far more values"),
    ):
        with open("votes.csv", "w") as file:
            csv.writer(file).writerows([columns | stray, *zip(*(columns | stray).values(), strict=True)])
        printed = cli("vote votes.csv --delta 0.05 --bound vote-tandem", 2 if words else 0).err
        assert words in printed
        assert bool(printed) == bool(words)
    assert "No such option" in cli("vote votes.csv --delta 0.05 --risk-column a", 2).err
