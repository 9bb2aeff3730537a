"""The paper's results. An expected value is either printed in the paper, or computed here by the oracle."""

import csv
import math
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oracle
import pacregistry
from pacregistry.reports import Table, new_figure
from pacregistry.testing.strategies import log_uniform
from pacregistry_bounds import catoni_formulas as catoni
from pacregistry_bounds.paper import extensions, figures, printed, sharper
from support import KL, MNIST, refused, times

settings = st.fixed_dictionaries({"n": st.integers(10, 10**7), "delta": log_uniform(1e-9, 0.5)})


@times(4)
@given(settings, st.floats(1e-3, 1), st.floats(0, 1), st.floats(1e-3, 1), log_uniform(1e-5, 1))
def test_the_solver_matches_the_closed_forms(at, r, q, target, lam):
    bound = pacregistry.get("catoni", lam=lam)
    assert pacregistry.b_min(bound, r, q, **at) == pytest.approx(catoni.b_min(r, q, lam, **at), rel=1e-9)
    expected = catoni.log_q_bar(r, target, lam, **at)
    assert pacregistry.log_q_bar(bound, r, target, **at) == pytest.approx(expected, rel=1e-9, abs=1e-9)


@times(3)
@given(settings, st.floats(1e-3, 0.5), st.floats(0.001, 0.5))
def test_theorem_3(at, target, alpha):
    r, log_mass = catoni.theorem_3(alpha, target, **at)
    assert log_mass <= pacregistry.log_q_bar("catoni", r, target, **at) <= catoni.log_q_bar_max(target, **at)


def test_the_window_and_the_threshold():
    window = catoni.temperature_window(0.015, **MNIST)
    assert window == pytest.approx(oracle.catoni_window(0.015, **MNIST), rel=1e-12)
    lams = np.outer(window, [0.999, 1.001]).ravel()
    statuses = [pacregistry.requirement(f"catoni:lam={lam}", 0.5, 0.015, **MNIST).status for lam in lams]
    assert statuses == ["unreachable", "required", "required", "unreachable"]
    threshold = catoni.threshold(0.015, **MNIST)
    assert threshold == pytest.approx(oracle.catoni_threshold(0.015, **MNIST), rel=1e-12)
    assert f"{threshold:.6f}" == "0.009714"  # As printed in section 5.
    with refused("no temperature"):
        catoni.temperature_window(0.001, **MNIST)


def test_the_legend_of_figure_3_counts_classes_in_integers():
    table = Table("", rows=[{"classes": 2, "clusters": 1, "log10_mass": -0.6}])
    ax = figures.plot_figure_3(table, new_figure().subplots())
    assert ax.lines[0].get_label() == "2 classes"


def held_out(score, size):
    return float(oracle.klinv(score, -math.log(0.035) / size))


def test_table_1():
    """Each `figure` is the test bound that Table 1 prints."""
    for _, figure, score, size in printed.TABLE_1.values():
        found = pacregistry.holdout_bound(score, n=size, delta=0.035)
        assert f"{found:.{len(figure) - 2}f}" == figure
        assert found == pytest.approx(held_out(score, size), rel=1e-12)


def best_for_clusters(name, clusters):
    """Each of 10 classes has so many clusters, and each cluster gets a wrong label with probability 9/10."""
    items = 10 * clusters
    risks = [wrong / items for wrong in range(items + 1)]
    log_weights = [math.log(math.comb(items, wrong) * 9**wrong) for wrong in range(items + 1)]
    return float(oracle.finite_prior(oracle.named(name), risks, log_weights, **MNIST))


def test_the_sharper_theorem_has_a_value_for_every_kl_bound():
    for bound in (bound for bound in extensions.catalogue() if bound.parameters and str(bound.D) == KL):
        if pacregistry.b_min(bound, 0, 0, **MNIST) < 0.015:
            derived = sharper._DerivedValues(sharper._with_closed_form(bound))
            assert derived.log_q_max == pytest.approx(
                pacregistry.log_q_bar(bound, 1, 0.015, **MNIST), rel=1e-6
            )


@pytest.mark.slow
def test_the_command(cli, monkeypatch):
    main = [bound for bound in extensions.catalogue() if bound.name in ("catoni", "mcallester", "maurer")]
    monkeypatch.setattr(extensions, "catalogue", lambda: main)
    assert cli("paper --out report").err == ""

    def table(name):
        with open(f"report/{name}.csv", encoding="utf-8") as stream:
            return list(csv.DictReader(stream))

    for name in ("figure_1", "figure_2", "figure_3", "theorem_3", "band", "envelope_curves"):
        assert all(Path(f"report/{name}.{kind}").stat().st_size > 1000 for kind in ("png", "pdf", "csv"))
    assert len(table("figure_2")[0]) == 2 + 40
    page = Path("report/report.html").read_text("utf-8")
    assert not re.search(r'(src|href)="(?!data:)', page)

    assert re.search(r"derived here, and is not the paper.*10\^-392.78\. Maurer.*10\^-389.68", page)
    assert table("envelope")[-1]["validity"] == "not a bound"

    # The paper quotes Theorem 3 at 0.0165, where it gives 0.015/0.9. All its other figures agree.
    wrong = [(row["printed"], bool(row["slip"])) for row in table("numbers") if row["agrees"] == "NO"]
    assert wrong == [("0.0165", True)]
    recomputed = {row["quantity"]: float(row["log10_recomputed"]) for row in table("numbers")}
    for clusters in (1, 2, 10, 40):
        mass = oracle.binomial_tail(10 * clusters, Fraction(9, 10), 15 * clusters // 100)
        found = recomputed[f"{clusters} cluster(s) per class, mass up to 0.015: exact"]
        assert found == pytest.approx(float(mass.log()) / math.log(10), rel=1e-11)

    wins = sum(held_out(score, size) < float(theirs) for theirs, _, score, size in printed.TABLE_1.values())
    assert f"{wins} of 14" in page

    assert [row["bound"] for row in table("clusters")] == [bound.name for bound in main]
    for row in table("clusters"):
        first = int(row["first to miss the target"])
        assert best_for_clusters(row["bound"], first) > 0.015
        assert first == 1 or best_for_clusters(row["bound"], first - 1) <= 0.015
    assert f"{best_for_clusters('maurer', 40):.5f}" in page

    assert "This result is ours, not the paper" in page
    assert_the_sharper_theorem(table("theorem_3"))


def assert_the_sharper_theorem(rows):
    """The sharper bound lies between the printed theorem and Q-bar, and matches the oracle's numbers."""
    assert {row["bound"] for row in rows} == {"catoni", "mcallester", "maurer"}
    threshold = oracle.catoni_threshold(0.015, **MNIST)
    q_max = math.exp(oracle.least_log_mass(oracle.named("catoni"), 0, 1, 0.015, **MNIST))
    for row in rows:
        keys = ("printed", "derived_here", "q_bar", "q_bar_max")
        theirs, ours, solved, log10_q_max = (float(row[f"log10_{key}"] or "-inf") for key in keys)
        assert theirs <= ours <= solved + 1e-7 <= log10_q_max + 2e-7
        if row["bound"] == "catoni" and (r := float(row["r"])) > threshold * (1 + 1e-9):
            power = q_max ** (r / threshold)
            assert 10**ours == pytest.approx((q_max - power) / (1 - power), rel=1e-8, abs=0)
