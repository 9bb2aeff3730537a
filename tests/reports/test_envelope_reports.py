"""The lower envelope and oracle values in `compare` and `tightest`, and bounds drawn as curves."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread
from scipy.stats import beta

from pacregistry import Bound, compare, compare_b_min, plot_comparison, plot_tightest, tightest
from pacregistry.reports.plots.style import panel_figure
from support import KL, MNIST, refused

LABEL = "lower envelope (not a bound)"


def curves(table, plot=plot_tightest):
    ax = plot(table, panel_figure().subplots())
    return ax, {line.get_label(): line.get_xydata() for line in ax.lines}


def test_compare_has_a_row_that_is_no_bound():
    table = compare(["maurer", "renyi", "zcp"], [0.005, 0.0165], 0.015, **MNIST, envelope=True)
    rows = {(row["bound"], row["r"]): row for row in table}
    lowest = rows["lower envelope", 0.0165]
    assert (lowest["validity"], lowest["assumptions"], lowest["distance"]) == ("not a bound", None, None)
    assert lowest["log10_q_bar"] == pytest.approx(-392.7781615, abs=1e-6)
    assert lowest["floor"] == pytest.approx(1 - 0.035 ** (1 / 60000), rel=1e-9)
    assert beta.isf(0.035, 846, 60000 - 845) < 0.015 < beta.isf(0.035, 847, 60000 - 846)
    assert lowest["threshold"] == 846 / 60000
    assert rows["maurer", 0.0165]["distance"] == pytest.approx(392.77816 - 389.68013, abs=1e-4)
    assert rows["maurer", 0.005]["distance"] == 0
    assert rows["renyi", 0.0165]["distance"] is None
    assert "The envelope does not cover: renyi, zcp (its divergence is not KL)." in table.notes
    assert all(row.keys() == table[0].keys() for row in table)
    assert "not a bound" in table.render("latex", columns="bound,Q-bar").partition("bottomrule")[2]
    assert any(label.startswith(LABEL) for label in curves(table, plot_comparison)[1])


def test_compare_b_min_has_one_too():
    bound, lowest = compare_b_min("maurer", 0.1, 1, n=1000, delta=0.05, envelope=True)
    assert lowest["b_min"] == pytest.approx(0.1169915321, rel=1e-9)
    assert bound["distance"] == pytest.approx(0.13962 - 0.11699, abs=1e-5)


def test_a_formula_below_it_is_called_invalid():
    false = Bound("false", D=KL, b="x + d/n")
    table = tightest(false, 0.1, 0, n=1000, delta=0.05, envelope=True, assume=True)
    assert table[0]["distance_false"] == pytest.approx(0.1 - 0.1169915321)
    assert any(note.startswith("false is below the envelope") for note in table.notes)


def test_tightest_never_ranks_it():
    table = tightest(["maurer", "pinsker"], 0.1, [0, math.log(20)], n=1000, delta=0.05, envelope=True)
    assert [row["envelope"] for row in table] == pytest.approx([0.1169915321, 0.1293193525], rel=1e-9)
    assert [row["distance_maurer"] for row in table] == pytest.approx([0.02263, 0.01872], abs=1e-5)
    assert {row["tightest"] for row in table} == {"maurer"} and LABEL in table.header


def test_oracle_values_are_marked_as_no_certificates():
    """At its best temperature, Catoni's bound is x + sqrt((KL + log(1/delta))/(2n))."""
    table = tightest(["catoni", "mcallester"], 0.3, [1, 50], n=1000, delta=0.05, oracle=True)
    exact = [0.3 + math.sqrt((kl + math.log(20)) / 2000) for kl in (1, 50)]
    assert [row["value_catoni (oracle)"] for row in table] == pytest.approx(exact, rel=1e-9)
    assert not any("certificate" in key for key in table[0])
    assert (table[0]["tightest"], table[0]["validity"]) == ("catoni (oracle)", "no certificate")
    assert "An oracle value is no certificate" in table.footnote
    assert list(curves(table)[1]) == ["catoni (oracle, no certificate)", "mcallester"]


@pytest.mark.parametrize(
    ("key", "values", "label"),
    [
        ("n", [100, 1000, 10**5], "number of examples n"),
        ("risk", [0, 0.2, 0.4], "risk"),
        ("kl", [0, 5], "KL"),
    ],
)
def test_each_bound_is_a_curve_with_the_envelope_beneath(key, values, label):
    at = {"risk": 0.1, "kl": 10, "n": 1000} | {key: np.array(values)}
    ax, drawn = curves(tightest(["pinsker", "maurer"], **at, delta=0.05, envelope=True))
    pinsker = at["risk"] + np.sqrt((at["kl"] + np.log(2 * np.sqrt(at["n"]) / 0.05)) / (2 * at["n"]))
    assert drawn["pinsker"] == pytest.approx(np.transpose([values, pinsker]))
    assert list(drawn) == ["pinsker", "maurer", LABEL] and label in ax.get_xlabel()
    assert np.all(ax.get_ylim()[0] < drawn[LABEL][:, 1]) and np.all(
        drawn[LABEL][:, 1] < drawn["maurer"][:, 1]
    )


def test_a_figure_against_n_needs_one_point():
    with refused("one risk and one KL"):
        plot_tightest(tightest("maurer", [0, 0.1], 1, n=[10, 20], delta=0.05))


@pytest.mark.parametrize(
    "line",
    [
        "tightest -n 100:1000:8 --risk 0.1 --kl 5 --delta 0.05 --all --envelope",
        "tightest -n 1000 --risk 0:0.5:13 --kl 1:100:13 --delta 0.05 --envelope --oracle",
        "compare -n 1000 --delta 0.05 --target 0.1 -r 0.2 --envelope",
    ],
)
def test_a_figure_has_nothing_cut_off_at_its_edges(line, cli):
    cli(f"{line} --plot figure.png")
    image = imread("figure.png")[..., :3]
    assert image.shape[1] >= 1100
    assert all(edge.min() == 1 for edge in (image[0], image[-1], image[:, 0], image[:, -1]))


def test_ranges_of_n_on_the_command_line(cli):
    line = "tightest --delta 0.05 --bound maurer"
    rows = json.loads(cli(f"{line} -n 10:20:4 --risk 0.1 --kl 1 --format json").out)["rows"]
    assert [row["n"] for row in rows] == [10, 13, 17, 20]
    assert "give --risk and --kl" in cli(f"{line} -n 10:20", 2).err
    assert "one number with a comma" in cli(f"{line} -n 10,000", 2).err
    assert "whole" in cli(f"{line} -n 10.5", 2).err
    assert "one risk and one KL" in cli(f"{line} -n 10:20 --risk 0:1 --kl 1 --plot f.png", 2).err
    assert not Path("f.png").exists()


def test_a_refuted_curve_says_so():
    table = tightest(
        [Bound("false", D=KL, b="x + d/n"), "maurer"], 0.1, [0, 5], n=1000, delta=0.05, assume=True
    )
    assert list(curves(table)[1]) == ["false, refuted", "maurer"]


def test_each_block_of_a_wide_table_names_its_point():
    text = tightest(None, [0.1, 0.5], [0, 10], n=1000, delta=0.05, envelope=True).render(width=70)
    headings = [line.split()[:2] for line in text.splitlines() if line.startswith("risk")]
    assert len(headings) > 1 and all(heading == ["risk", "KL"] for heading in headings)


def test_a_pdf_has_no_type_3_font(cli):
    cli("tightest -n 100,1000 --risk 0.1 --kl 5 --delta 0.05 --bound maurer --plot f.pdf")
    assert b"/Type3" not in Path("f.pdf").read_bytes() and b"/FontFile2" in Path("f.pdf").read_bytes()
