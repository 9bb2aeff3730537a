import csv
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pacregistry
from pacregistry.testing.strategies import log_uniform
from pacregistry_bounds import catoni_formulas as catoni
from pacregistry_bounds.paper import beyond, printed
from support import MNIST, refused, times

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
    assert window == pytest.approx((1.434905e-4, 4.330906e-3), rel=1e-6)
    lams = np.outer(window, [0.999, 1.001]).ravel()
    statuses = [pacregistry.requirement(f"catoni:lam={lam}", 0.5, 0.015, **MNIST).status for lam in lams]
    assert statuses == ["unreachable", "required", "required", "unreachable"]
    assert catoni.threshold(0.015, **MNIST) == pytest.approx(0.00971448, abs=5e-9)
    with refused("no temperature"):
        catoni.temperature_window(0.001, **MNIST)


def test_table_1():
    for _, figure, score, size in printed.TABLE_1.values():
        assert f"{pacregistry.holdout_bound(score, n=size, delta=0.035):.{len(figure) - 2}f}" == figure


def test_the_command(cli, monkeypatch):
    main = [
        bound for bound in beyond.catalogue() if bound.name in ("catoni", "mcallester", "maurer", "pinsker")
    ]
    monkeypatch.setattr(beyond, "catalogue", lambda: main)
    cli("paper --out report")

    def table(name):
        with open(f"report/{name}.csv", encoding="utf-8") as stream:
            return list(csv.DictReader(stream))

    for name in ("figure_1", "figure_2", "figure_3", "band"):
        assert all(Path(f"report/{name}.{kind}").stat().st_size > 1000 for kind in ("png", "pdf", "csv"))
    assert len(table("figure_2")[0]) == 2 + 40
    assert [(row["printed"], bool(row["slip"])) for row in table("numbers") if row["agrees"] == "NO"] == [
        ("0.0165", True)
    ]
    assert {"1.000e-20", "9.010e-98", "2.916e-382"} <= {row["recomputed"] for row in table("numbers")}
    assert [row["first to miss the target"] for row in table("clusters")] == ["2", "1", "1", "39"]
    page = Path("report/report.html").read_text("utf-8")
    assert "0.01539" in page
    assert "13 of 14" in page
    assert not re.search(r'(src|href)="(?!data:)', page)
