"""Calls that could give a plausible wrong number. Each gives the right one or an error."""

import json
import math
from collections import deque
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pacregistry
from pacregistry import Bound, LossBound, Parameter, RiskPrior, certify, certify_losses
from support import KL, E, K, refused, times

AT = {"n": 1000, "delta": 0.05}
REFUTED = Bound("refuted", D=KL, b="x + d/n")
CAPPED = f"klinv(x, {K.replace('d +', 'Min(d, 1e7) +')})"
LOSSES = 1.0 * (np.arange(1000) < np.array([[50], [60]]))
LABELS = np.arange(1000) % 2


@pytest.mark.parametrize(
    "call",
    [
        lambda **more: certify(REFUTED, 0.1, kl=1, **AT, **more),
        lambda **more: certify_losses(REFUTED, LOSSES, delta=0.05, **more),
        lambda **more: pacregistry.optimal_posterior(REFUTED, [0.1, 0.2], **AT, **more),
        lambda **more: pacregistry.diagnose(REFUTED, [0.1, 0.2], 0.2, **AT, **more),
        lambda **more: pacregistry.objective(REFUTED, **AT, **more),
        lambda **more: pacregistry.tightest([REFUTED, "maurer"], [0.1, 0.2], [1, 2], **AT, **more),
        lambda **more: pacregistry.certify_table({"risk": [0.1], "kl": [1]}, [REFUTED], **AT, **more),
    ],
)
def test_a_refuted_bound_is_an_error_unless_it_is_assumed(call):
    with refused("refuted as a bound", "assume=True"):
        call()
    assert call(assume=True) is not None


@pytest.mark.parametrize(
    "line",
    [
        "certify --risk 0.1 --kl 1 -n 1000",
        "prior risks.csv -n 1000",
        "plan --target 0.2 --risk 0.1 --kl 1",
        "tightest -n 1000 --bound maurer",
    ],
)
def test_a_refuted_bound_is_an_error_on_the_command_line_too(cli, tmp_path, line):
    (tmp_path / "risks.csv").write_text("risk\n0.1\n0.2\n")
    line += f" --delta 0.05 --D '{KL}' --b 'x + d/n'"
    assert "--assume" in cli(line, 2).err
    assert "refuted" in cli(f"{line} --assume").out


@pytest.mark.parametrize("line", ["compare -r 0.1 --target 0.05 -n 1000 --delta 0.05", "derive"])
def test_a_command_that_describes_a_formula_goes_on_with_its_verdict(cli, line):
    printed = cli(f"{line} --D '{KL}' --b 'x + d/n'")
    assert "refuted" in printed.out + printed.err


@pytest.mark.parametrize("kind", ["table", "markdown", "latex", "csv", "json"])
def test_an_unproved_bound_is_marked_in_every_format(cli, kind):
    line = f"certify --risk 0.1 --kl 2 -n 300 --delta 0.05 --bound pinsker --D '{KL}' --b '{CAPPED}' --joint"
    assert "unproved" in cli(f"{line} --format {kind}").out


def test_an_unproved_bound_is_never_the_best():
    unproved = Bound("capped", D=KL, b=CAPPED)
    table = pacregistry.certify_table({"risk": [0.1], "kl": [2]}, ["pinsker", unproved], joint=True, **AT)
    [row] = table.rows
    assert row["capped"] < row["pinsker"]
    assert (row["tightest"], row["capped status"]) == ("pinsker", "unproved")
    assert "(unproved)" in table._repr_html_()
    assert "unproved" in certify(unproved, 0.1, kl=2, **AT).meaning


def test_plans_and_diagnoses_show_that_a_bound_is_unproved():
    for bound, is_marked in ((Bound("capped", D=KL, b=CAPPED), True), ("maurer", False)):
        plan = pacregistry.max_risk(bound, target=0.2, kl=1, **AT)
        diagnosis = pacregistry.diagnose(bound, [0.05, 0.06], 0.2, **AT)
        assert ["unproved" in repr(result) for result in (plan, diagnosis)] == [is_marked] * 2


def test_a_typed_loss_bound_is_unproved():
    typed = LossBound("typed", b=f"x + sqrt({E}/8)")
    assert "unproved" in certify_losses(typed, LOSSES, delta=0.05).meaning
    table = pacregistry.losses_table(LOSSES, bounds=[typed, "pinsker"], delta=0.05, joint=True)
    assert {row["bound"]: (row["tightest"], row["status"]) for row in table.rows} == {
        "typed": (False, "unproved"),
        "pinsker": (True, "ok"),
    }


def test_a_loss_bound_that_goes_negative():
    with refused("no risk is below 0"):
        certify_losses(LossBound("negative", b="x - 1/10 + d/n"), LOSSES, delta=0.05)


def test_the_best_cell_is_marked_only_where_it_may_be_picked(cli):
    # The figures are for the bounds of 0.2.0 that take a KL divergence.
    line = "certify --risk 0.1 --kl 2 -n 300 --delta 0.05"
    line += "".join(
        f" --bound {name}" for name in pacregistry.names()[: pacregistry.names().index("tempered-kl")]
    )
    text, latex = cli(line).out, cli(f"{line} --format latex").out
    assert "0.18091" in text
    assert "*" not in text
    assert "mathbf" not in latex
    assert all("may be quoted is 0.19559" in " ".join(out.split()) for out in (text, latex))
    assert json.loads(cli(f"{line} --format json").out)["rows"][0]["tightest"]
    assert "0.19559*" in cli(f"{line} --joint").out.replace(" ", "")
    assert r"\mathbf{0.196}" in cli(f"{line} --joint --format latex").out


@pytest.mark.parametrize(
    "call",
    [
        lambda delta: certify("maurer", 0.1, kl=1, n=1000, delta=delta),
        lambda delta: certify("maurer", 0.1, kl=1, n=1000, delta=0.01, mc_samples=100, mc_delta=delta),
        lambda delta: certify_losses("unexpected-bernstein", LOSSES, delta=delta),
        lambda delta: pacregistry.certify_vote(
            "vote-first-order", LABELS ^ (LOSSES > 0), LABELS, delta=delta
        ),
        lambda delta: pacregistry.holdout_bound(0.04, n=750, delta=delta, method="binomial"),
        lambda delta: pacregistry.optimal_posterior("maurer", RiskPrior([0.1]), n=1000, delta=delta),
        lambda delta: pacregistry.objective("maurer", n=1000, delta=delta),
        lambda delta: pacregistry.sample_size("maurer", target=0.2, risk=0.1, kl=1, delta=delta),
        lambda delta: pacregistry.certify_table({"risk": [0.1], "kl": [1]}, n=1000, delta=delta),
    ],
)
def test_a_confidence_level_is_not_a_delta(call):
    with refused("above 1/2", "95% confidence is", "delta = 0.05"):
        call(0.95)
    assert call(0.5) is not None


def test_coverage_proofs_and_audits_allow_a_delta_above_a_half():
    assert pacregistry.coverage("maurer", [0.3], n=20, delta=0.95).overall.failure <= 0.95
    beyond_half = Bound("beyond-half", D=KL, b=f"Piecewise((0, delta > 0.6), (klinv(x, {K}), True))")
    assert pacregistry.prove(beyond_half).counterexample.delta > 0.6
    assert not pacregistry.audit(beyond_half).passed


def test_a_minimum_in_a_notch_of_a_parameter():
    """The true B_min is 0.03096, at a = 0.37. Elsewhere it is 0.04233."""
    bound = Bound(
        "notch",
        D="(1 + Min(1, 200*abs(a - 0.37)))*t*log(t)",
        b="x + sqrt((d + log(2*n/delta))/(2*n))",
        parameters=[Parameter("a", 0, 1)],
    )
    question = {"log_mass": -100, "n": 60_000, "delta": 0.035}
    with refused("could be too high", "'notch:a=...'"):
        pacregistry.b_min(bound, 0.2, **question)
    expected = math.sqrt((100 + math.log(120_000 / 0.035)) / 120_000)
    assert pacregistry.b_min(bound.set(a=0.37), 0.2, **question) == pytest.approx(expected)
    assert expected == pytest.approx(0.03096, abs=5e-6)


def test_a_divergence_whose_terms_cancel():
    """With all its weight on mass 1/100, the posterior has d = (100^e - 1)/e, which is near log(100)."""

    def certified(tiny):
        bound = Bound("cancelling", D=f"(t^(1 + {tiny}) - t)/{tiny}", b=f"x + sqrt({K}/2)")
        return certify(bound, 0, divergence=([1, 0], [0.01, 0.99]), **AT).value

    d = 1000 * (100**0.001 - 1)
    assert certified("1e-3") == pytest.approx(math.sqrt((d + math.log(2 * math.sqrt(1000) / 0.05)) / 2000))
    for tiny in ("1e-9", "1e-17"):
        with refused("loses its accuracy", "Rewrite D"):
            certified(tiny)


def test_a_statistic_whose_terms_cancel():
    def certified(term):
        bound = LossBound("cancelling", b="x + m", statistics=[pacregistry.Statistic("m", term)])
        return certify_losses(bound, [[0.5] * 10], delta=0.05).value

    assert certified("cosh(loss) - 1") == pytest.approx(math.cosh(0.5) - 0.5)
    for term in ("(cosh(1e-8*loss) - 1)/1e-16", "1e17*((1 + loss)^(1e-17) - 1)"):
        with refused("loses its accuracy", "Rewrite it"):
            certified(term)


def test_formatting_rounds_up():
    found = certify("maurer", 0.002, kl=0, **AT)
    assert 0.0101 < found.value < 0.015
    assert [f"{found:{spec}}" for spec in (".2f", ".0%", ".0e", ".1g", ">6.2f")] == [
        "0.02",
        "2%",
        "2e-02",
        "0.02",
        "  0.02",
    ]


@times(10)
@given(st.floats(0, 1), st.integers(0, 12), st.sampled_from("feg%"))
def test_no_format_prints_less_than_the_value(risk, digits, kind):
    found = certify("maurer", risk, kl=1, **AT)
    printed = Decimal(f"{found:.{digits}{kind}}".removesuffix("%")) / (100 if kind == "%" else 1)
    assert 0 <= printed - Decimal(repr(found.value)) <= Decimal(10) ** -max(digits - (kind == "g"), 0)


def test_a_list_of_masked_arrays():
    rows = [np.ma.array(row, mask=row > 0) for row in LOSSES]
    for losses in (rows, tuple(rows), deque(rows), np.ma.stack(rows)):
        with refused("masked entries"):
            certify_losses("maurer", losses, delta=0.05)
    unmasked = certify_losses("maurer", [np.ma.array(row) for row in LOSSES], delta=0.05)
    assert unmasked.value == certify_losses("maurer", LOSSES, delta=0.05).value


def with_open(count, b):
    return Bound("many", D=KL, b=b, parameters=[Parameter(f"a{i}", 0, "oo") for i in range(count)])


@pytest.mark.parametrize("slope", ["a0*a1*a2*a3", "a0 + a1 + a2 + a3"])
def test_a_grid_over_four_parameters(slope):
    """It is Catoni's linear bound, which is x + sqrt(E/2) at its best. A grid of 30 values costs log(30)."""
    found = certify(with_open(4, f"x + {E}/({slope}) + ({slope})/8"), 0.05, kl=5, **AT)
    low, high = (0.05 + math.sqrt((5 + math.log(count / 0.05)) / 2000) for count in (1, 30))
    assert low <= found.value <= high


def test_limits_on_open_parameters():
    with refused("a grid allows at most 7", "'many:a7=...'"):
        certify(with_open(8, f"x + {E} + 1/8 + " + "*".join(f"a{i}" for i in range(8))), 0.1, kl=1, **AT)
    interacting = with_open(4, f"x + {E}/(a0*a1 + a2*a3) + (a0 + a1 + a2 + a3)^2/8")
    with refused("limit for a joint search is 3", "a3=..."):
        pacregistry.compare([interacting], 0.1, 0.05, assume=True, **AT)
