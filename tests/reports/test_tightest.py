import csv
import json
import math

import numpy as np
import pytest

from pacregistry import Bound, certify, parameter_grid, plot_tightest, tightest
from pacregistry.reports import new_figure
from support import KL, refused

SETTING = {"n": 1000, "delta": 0.05}


def K(kl):
    return (kl + math.log(2 * math.sqrt(1000) / 0.05)) / 1000


def legend(table):
    """The legend's entries, and the caption under it."""
    ax = plot_tightest(table, new_figure().subplots())
    return [text.get_text() for text in (*ax.get_legend().get_texts(), ax.texts[-1])]


def test_the_winner_and_its_lead_against_closed_forms():
    table = tightest(["pinsker", "quadratic"], [0.01, 0.4], [1, 20, 50], **SETTING)
    assert [(row["risk"], row["kl"]) for row in table] == [(x, kl) for x in (0.01, 0.4) for kl in (1, 20, 50)]
    for row in table:
        x, k = row["risk"], K(row["kl"])
        values = {
            "pinsker": x + math.sqrt(k / 2),
            "quadratic": (math.sqrt(x + k / 2) + math.sqrt(k / 2)) ** 2,
        }
        first, second = sorted(values, key=values.get)
        assert (row["outcome"], row["tightest"], row["runner_up"]) == ("win", first, second)
        assert row["certificate"] == row[f"certificate_{first}"] == pytest.approx(values[first])
        assert row["lead"] == pytest.approx(values[second] - values[first])
    assert {row["tightest"] for row in table} == {"pinsker", "quadratic"}
    assert "before seeing the data" in table.render("latex").partition("bottomrule")[2]


def test_a_union_bound_covers_the_grid_of_an_open_fixed_parameter():
    table = tightest(["catoni", "maurer"], 0.4, 10, **SETTING)
    grid = [bound.settings["lam"] for bound in parameter_grid("catoni", **SETTING)]
    expected = min(0.4 + lam * (10 + math.log(len(grid) / 0.05)) + 1 / (8000 * lam) for lam in grid)
    assert table[0]["certificate_catoni"] == pytest.approx(expected)
    assert table[0]["certificate_catoni"] == certify("catoni", 0.4, kl=10, **SETTING).value
    assert any("union bound covers the grid" in note and "catoni" in note for note in table.notes)


def test_equal_bounds_tie():
    table = tightest(["seeger", "strong-catoni", "maurer"], [0, 0.2], [0, 5], **SETTING)
    for row in table:
        assert (row["outcome"], row["winners"], row["runner_up"]) == (
            "tie",
            ["strong-catoni", "maurer"],
            "seeger",
        )
    assert "strong-catoni = maurer" in repr(table)
    assert "Tightest nowhere here: seeger" in legend(table)[-1].replace("\n", " ")


def test_vacuous_regions_have_no_winner():
    [row] = tightest(["pinsker", "quadratic"], 0.5, 2000, **SETTING)
    assert (row["outcome"], row["tightest"], row["lead"]) == ("vacuous", None, None)
    table = tightest(["pinsker", "maurer"], 0.5, [700, 5000], **SETTING)
    assert [row["outcome"] for row in table] == ["win", "nearly vacuous"]
    # The runner-up is above 1 there, and the lead is measured to 1.
    assert table[0]["lead"] == pytest.approx(1 - table[0]["certificate"])
    assert "nearly vacuous" in legend(tightest(["pinsker", "maurer"], [0.4, 0.5], [700, 5000], **SETTING))


def test_a_refuted_formula_never_wins():
    invalid = Bound("maurer", D=KL, b="x + d/(10*n)")
    with refused("refuted", "assume=True"):
        tightest(["maurer", invalid], [0.1], [1], **SETTING)
    table = tightest(["maurer", invalid], [0.1], [1], assume=True, **SETTING)
    assert [table[0][key] for key in ("tightest", "validity", "lower_unproved")] == [
        "maurer",
        "proved",
        "maurer'",
    ]
    assert "(refuted)" in table.render()
    assert any("Counterexample" in note for note in table.notes)


def test_bounds_of_another_divergence_are_left_out_or_refused():
    table = tightest(None, 0.1, 1, **SETTING)
    assert "certificate_renyi" not in table[0]
    assert "another D: renyi" in table.notes[-1]
    with refused("chi-square", "another D", "versus"):
        tightest(["maurer", "chi-square"], 0.1, 1, **SETTING)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"risk": [0.1, 1.5]}, ["risk[1]"]),
        ({"kl": -1}, ["kl"]),
        ({"kl": []}, ["kl is empty"]),
        ({"n": [10, 20.5]}, ["n[1]", "whole"]),
        ({"delta": [0.1, 0.2]}, ["delta", "one number"]),
        ({"risk": np.linspace(0, 1, 1000), "kl": np.arange(1000)}, ["1000 risks", "250,000"]),
        ({"bounds": ["maurer", "sub-gaussian"]}, ["variance"]),
    ],
)
def test_bad_input(changes, words):
    with refused(*words):
        tightest(**({"bounds": ["maurer", "pinsker"], "risk": 0.1, "kl": 1} | SETTING | changes))


def test_the_figure_colours_each_point_by_its_winner():
    risks, kls = np.linspace(0.5, 0, 15), np.geomspace(1, 300, 14)
    table = tightest(["pinsker", "quadratic"], risks, kls, **SETTING)
    ax = plot_tightest(table, new_figure().subplots())
    image = ax.collections[0].get_array()
    pinsker = ax.get_legend().get_patches()[0].get_facecolor()[:3]
    wins = np.reshape([row["tightest"] == "pinsker" for row in table], (15, 14))[::-1]
    assert 0 < wins.mean() < 1
    assert np.array_equal(np.isclose(image[..., :3], pinsker).all(axis=-1), wins)
    assert ax.get_xscale() == "log"
    assert "before seeing the data" in ax.get_title()


def test_the_command(cli, tmp_path):
    line = "tightest -n 1000 --delta 0.05 --bound pinsker --bound quadratic"
    rows = json.loads(cli(f"{line} --risk 0:0.4:3 --kl 0,10 --format json").out)["rows"]
    assert [row["tightest"] for row in rows] == ["quadratic"] * 2 + ["pinsker"] * 4
    assert len(list(csv.DictReader(cli(f"{line} --format csv").out.splitlines()))) == 25
    for kind in ("table", "markdown", "latex"):
        assert "before seeing the data" in cli(f"{line} --format {kind}").out
    assert "comma" in cli(f"{line} --kl 1,000", 2).err
    cli(f"{line} --risk 0.1 --plot map.svg")
    assert (tmp_path / "map.svg").stat().st_size > 5000
