import json
import math
import pickle

import pytest
from matplotlib.figure import Figure

import oracle
import pacregistry
from pacregistry import Bound, compare, compare_b_min, plot_comparison
from support import KL, MNIST

SMALL = {"n": 1000, "delta": 0.05}
INVALID = Bound("invalid", D=KL, b="x + d/n")


def drawn(table):
    ax = plot_comparison(table, Figure().subplots())
    return ax, {line.get_label(): line.get_xydata().tolist() for line in ax.lines}


def test_the_threshold():
    catoni, mcallester, zcp = compare(["catoni", "mcallester", "zcp"], 0.02, 0.015, **MNIST)
    assert catoni["threshold"] == pytest.approx(oracle.catoni_threshold(0.015, **MNIST), rel=1e-9)
    assert mcallester["threshold"] == pytest.approx(0.015 - math.sqrt(math.log(60000 / 0.035) / 119998))
    assert zcp["threshold"] is None


def test_thresholds_follow_their_labels():
    pandas = pytest.importorskip("pandas")
    r, target = pandas.Series({"a": 0.5, "b": 0.6}), pandas.Series({"b": 0.3, "a": 0.1})
    floor = math.sqrt(math.log(60000 / 0.035) / 119998)
    found = [row["threshold"] for row in pacregistry.compare("mcallester", r, target, **MNIST)]
    assert found == pytest.approx([0.1 - floor, 0.3 - floor], rel=1e-11)


def test_a_curve_rises_from_the_bottom_edge_at_its_threshold():
    table = compare("mcallester", [0, 0.003, 0.006, 0.02], 0.015, **MNIST)
    ax, curves = drawn(table)
    [points] = curves.values()
    assert next(point for point in points if math.isfinite(point[1])) == [
        table[0]["threshold"],
        ax.get_ylim()[0],
    ]


def test_certified_columns(cli):
    line = "compare -n 60000 --delta 0.035 -r 0.0165 --bound maurer --certified"
    [row] = json.loads(cli(f"{line} --target 0.015 --format json").out)["rows"]
    needed = oracle.least_log_mass(oracle.named("maurer"), 0, 0.0165, 0.015, **MNIST) / math.log(10)
    assert row["log10_q_bar_low"] <= needed <= row["log10_q_bar_high"] <= needed * (1 - 1e-6)
    assert "[-389.7, -389.6]" in cli(f"{line} --target 0.015 --digits 4").out
    [row] = json.loads(cli(f"{line} --log-mass -100 --format json").out)["rows"]
    minimum = oracle.two_atoms(oracle.named("maurer"), 0, 0.0165, -100, **MNIST)
    assert row["b_min_low"] <= minimum <= row["b_min_high"] <= minimum * (1 + 1e-6)


def test_a_refuted_bound_is_marked_everywhere():
    with pytest.warns(pacregistry.RefutedBoundWarning):
        warned = compare(INVALID, [0.05, 0.2], 0.1, **SMALL)
    for table in (warned, compare_b_min(INVALID, [0.05, 0.2], 0.9, **SMALL, assume=True)):
        assert {row["validity"] for row in table} == {"refuted"}
        assert "certify nothing" in " ".join(table.notes)
        assert all(label.startswith("invalid, refuted") for label in drawn(table)[1])


def test_a_plot_does_not_repeat_a_warning(cli):
    line = "compare -n 1000 --delta 0.05 --target 0.1 -r 0.2 --D t*log(t) --b x+d/n --plot c.png"
    assert cli(line).err.count("is refuted as a bound") == 1


@pytest.mark.parametrize(
    ("D", "cost"), [("(sqrt(t) - 1)^2", "sqrt(d*(1 - d/4))"), ("Abs(t - 1)/2", "2*d - d^2")]
)
def test_b_is_not_used_past_the_largest_divergence(D, cost):
    """There it falls again. Moving weight costs more than it gains, so the best posterior is the prior."""
    bound = Bound("bounded", D=D, b=f"x + {cost} + 1/25")
    [row] = compare(bound, 0.5, 0.24, **SMALL, certified=True, assume=True)
    assert row["threshold"] == pytest.approx(0.2)
    assert row["log10_q_bar"] == pytest.approx(math.log10(1 - 0.2 / 0.5))
    assert row["log10_q_bar_low"] <= math.log10(1 - 0.2 / 0.5) <= row["log10_q_bar_high"]


def test_a_table_with_intervals_pickles():
    table = pickle.loads(pickle.dumps(compare("maurer", 0.0165, 0.015, **MNIST, certified=True)))
    assert "[-389.7, -389.6]" in table.render(digits=4)


def test_headings_choose_columns_in_any_case():
    table = compare("mcallester", 0.0165, 0.015, **MNIST)
    assert table.render("csv", columns="Sufficient,tuned") == "sufficient,tuned\nno mass suffices,"


def test_a_column_that_is_left_out_takes_its_definition_with_it():
    table = pacregistry.compare("catoni", 0.0165, 0.015, n=60000, delta=0.035)
    text = table.render(columns="bound,log10 Q-bar")
    assert ["Q-bar:" in text, "before seeing the data" in text] == [True, True]
    assert not any(term in text for term in ("Floor", "Threshold", "suffic"))
    assert "Q-bar:" in table.render(columns="bound,log10_q_bar")
    assert all(term in table.render() for term in ("Floor:", "Threshold:", "Sufficient:"))
