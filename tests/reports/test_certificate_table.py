"""`certify_table`, and how its table looks."""

import csv
import io
import json
import pickle
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas
import pytest

from pacregistry import Bound, PacRegistryWarning, certify, certify_table
from support import KL, refused

RUNS = pandas.DataFrame({"risk": [0.1, 0.2], "kl": [3.0, 4.0]}, index=pandas.Index(["b", "a"], name="run"))
SETTING = {"n": 5000, "delta": 0.05}


def kl(x, p):
    return x * np.log(x / p) + (1 - x) * np.log((1 - x) / (1 - p))


def assert_maurer(values, delta, risks=(0.1, 0.2), kls=(3, 4)):
    """Each value is above its risk, and solves Maurer's equation."""
    values, risks = np.array(values), np.array(risks)
    assert np.all(values > risks)
    assert kl(risks, values) == pytest.approx(
        (np.array(kls) + np.log(2 * 5000**0.5 / delta)) / 5000, rel=1e-9
    )


def grid(text):
    return text.split("\n\n")[1].splitlines()


def test_a_frame_gives_its_index_back():
    frame = certify_table(RUNS, "maurer", **SETTING).to_pandas()
    assert frame.index.equals(RUNS.index)
    assert_maurer(frame["maurer"], 0.05)
    assert frame["maurer validity"].tolist() == ["proved", "proved"]
    assert "risk from 'risk'" in frame.attrs["notes"][0]


def test_series_are_paired_by_label():
    columns = {"risk": RUNS["risk"], "kl": RUNS["kl"][::-1]}
    assert_maurer(certify_table(columns, "maurer", **SETTING).to_pandas()["maurer"], 0.05)
    with refused("different indexes"):
        certify_table(columns | {"kl": RUNS["kl"].reset_index(drop=True)}, **SETTING)
    with refused("row 'a', column 'risk'"):
        certify_table(RUNS.assign(risk=[0.1, 7]), **SETTING)
    with refused("delta must be one number"):
        certify_table(RUNS, n=5000, delta=[0.05, 0.01])


def test_settings_in_memory_follow_the_rules_of_a_file():
    for data in (
        RUNS.assign(choices=500).set_index("choices"),
        {"config": {"choices": 500}, "runs": RUNS.to_dict("records")},
        {"config": {"choices": 500}, "risk": RUNS["risk"].to_numpy(), "kl": (3, 4)},
    ):
        assert_maurer([row["maurer"] for row in certify_table(data, "maurer", **SETTING)], 0.05 / 500)
    with refused("pass choices="):
        certify_table(RUNS.assign(config=[{"choices": 500}] * 2), **SETTING)
    assert_maurer([certify_table(RUNS.loc["b"], "maurer", **SETTING)[0]["maurer"]], 0.05, [0.1], [3])


def test_joint_applies_a_union_bound_over_every_cell():
    table = certify_table(RUNS, ["maurer", "mcallester"], joint=True, test_risk=0.3, test_n=500, **SETTING)
    assert_maurer([row["maurer"] for row in table], 0.05 / 6)
    assert kl(0.3, table[0]["held-out"]) == pytest.approx(np.log(6 / 0.05) / 500, rel=1e-9)


def test_python_and_the_command_line_agree(cli):
    RUNS.to_csv("runs.csv")
    table = certify_table("runs.csv", **SETTING)
    for form in ("json", "csv", "latex", "markdown"):
        assert cli(f"certify runs.csv -n 5000 --delta 0.05 --format {form}").out == table.render(form) + "\n"
    assert pickle.loads(pickle.dumps(table)).render() == table.render()


@pytest.mark.parametrize("width", [40, 60, 80, 120])
def test_a_wide_table_fits_and_keeps_its_certificates(width):
    wide = RUNS.assign(risk=RUNS["risk"] + 1e-13, **{f"setting {i}": ["x" * 30, i / 7] for i in range(50)})
    table = certify_table(wide, **SETTING)
    text = table.render(width=width)
    assert max(map(len, text.splitlines())) <= width
    assert all(str(cell.text) in text for row in table.cells for cell in row[-3:])
    assert grid(text)[0].startswith("run")
    assert "Left out to fit" in text
    assert width < 60 or grid(text)[2].split()[1] == "0.1"
    assert "setting 49" in table.render("csv")


def test_columns_and_digits_make_a_table_for_a_paper():
    table = certify_table(RUNS.assign(kl=[3.14159, 4]), ["maurer", "mcallester"], **SETTING)
    latex = table.render("latex", columns="run,kl,maurer,mcallester", digits=2)
    # The certificates are 0.1211 and 0.1383: up, and not to the nearest.
    assert r"b & $3.1$ & $0.13$ & $0.14$ \\" in latex
    joint = certify_table(RUNS.assign(kl=[3.14159, 4]), ["maurer", "mcallester"], joint=True, **SETTING)
    assert r"$\mathbf{0.13}$" in joint.render("latex", digits=2)
    assert "mathbf" not in joint.render("latex", columns=["run", "maurer"])
    rows = list(csv.reader(io.StringIO(table.render("csv", columns="maurer,kl", digits=2))))
    assert rows[:2] == [["maurer", "kl"], [repr(table[0]["maurer"]), "3.14159"]]
    with refused("no column 'mauer'", "maurer"):
        table.view("mauer")


def test_one_run_under_every_bound_is_a_sorted_list():
    names = ["mcallester", "pinsker", "maurer", "seeger", "quadratic", "renyi", "mcallester-1999", "germain"]
    table = certify_table(None, names, risk=0.1, kl=3, **SETTING)
    lines = [line.split() for line in grid(table.render())[2:]]
    assert sorted(line[0] for line in lines) == sorted(set(names) - {"renyi"})
    assert [float(line[1]) for line in lines] == sorted(float(line[1]) for line in lines)
    assert "Not applicable: renyi (needs a Renyi divergence)." in table.notes
    assert (table[0]["renyi"], table[0]["renyi status"]) == (None, "needs a Renyi divergence")


def test_a_nearly_vacuous_certificate_is_no_winner():
    text = certify_table(None, ["maurer", "mcallester"], risk=0.5, kl=9000, n=2000, delta=0.05).render()
    assert "0.99997 (nearly vacuous)" in text
    assert "*" not in text


def test_a_refuted_bound_is_no_winner():
    wrong = Bound("wrong", D=KL, b="x + d/(10*n)")
    table = certify_table(RUNS, [wrong, "maurer"], assume=True, **SETTING)
    assert table[0]["wrong status"] == "refuted"
    assert [table[0][key] for key in ("wrong validity", "tightest")] == ["refuted", "maurer"]
    assert table[0]["wrong"] == pytest.approx(0.10006)
    assert "wrong is refuted, and certifies nothing." in table.render("latex").partition(r"\bottomrule")[2]


def test_the_held_out_cell_is_in_the_units_of_the_loss():
    run = {"risk": 0.6, "kl": 40, "n": 2000, "delta": 0.05, "test_risk": 0.7, "test_n": 500}
    scaled = Bound("scaled", D=KL, b="25*klinv(x/25, (d + log(2*sqrt(n)/delta))/n)", max_loss=25)
    for table in (
        certify_table(None, scaled, **run),
        certify_table(None, "maurer", loss_range=(0, 25), **run),
    ):
        assert table[0]["held-out"] == pytest.approx(1.2485734, rel=1e-7)
    assert "held-out" not in certify_table(None, "sub-gaussian:variance=1", **run)[0]
    sampled = certify_table(None, "maurer", mc_samples=1000, mc_delta=0.01, **run)
    assert "for the one predictor that was scored" in " ".join(sampled.notes)


def test_bits_from_a_flag_or_a_column(cli):
    RUNS.assign(size=300).to_csv("runs.csv")
    line = "certify runs.csv -n 5000 --delta 0.05 --bound maurer --prefix-free --format json"
    for flags in ("--bits 300", "--bits-column size"):
        value = json.loads(cli(f"{line} {flags}").out)["rows"][0]["compression"]
        assert kl(0.1, value) == pytest.approx((300 * np.log(2) + np.log(20)) / 5000, rel=1e-9)


def test_prior_in_the_units_of_the_loss(cli, tmp_path):
    def run(risks, flags):
        (tmp_path / "prior.csv").write_text("\n".join(map(str, ["risk", *risks])))
        printed = cli(f"prior prior.csv -n 5000 --delta 0.05 --bound maurer --format json {flags}")
        return json.loads(printed.out)["rows"][0], printed

    # With one predictor, KL is 0.
    own, _ = run([-2], "--loss-range -5 25")
    assert_maurer([(own["certificate"] + 5) / 30], 0.05, [0.1], [0])
    unit, _ = run([0.1, 0.2], "--target 0.11")
    own, printed = run([-2, 1], "--target -1.7 --loss-range -5 25 --save-weights w.csv")
    for key in ("certificate", "risk", "lower_limit", "shortest_r", "target"):
        assert own[key] == pytest.approx(30 * unit[key] - 5, rel=1e-7)
    assert own["verdict"] == unit["verdict"] != "reached"
    assert pandas.read_csv("w.csv")["risk"].tolist() == [-2, 1]
    assert "not for a weighted vote" in printed.err


@pytest.mark.parametrize(("low", "high"), [(-0.3, 0.7), (1e9, 1e9 + 0.1), (-1e-7, 25.1)])
def test_prior_in_other_units_rounds_to_the_safe_side(cli, tmp_path, low, high):
    """With one predictor, x + 1/4 is both the certificate and the lower bound on it."""
    risk = low + 0.3 * (high - low)
    (tmp_path / "prior.csv").write_text(f"risk\n{risk!r}")
    line = f"prior prior.csv -n 9 --delta 0.5 --loss-range {low!r} {high!r} --assume --format json"
    line += " --D 't*log(t)' --b 'x + 1/4 + d'"
    exact = Fraction(risk) + (Fraction(high) - Fraction(low)) / 4
    [row] = json.loads(cli(f"{line} --target {float(np.nextafter(float(exact), low))!r}").out)["rows"]
    assert row["lower_limit"] <= exact <= row["certificate"]
    assert row["certificate"] == pytest.approx(float(exact), rel=1e-8)
    assert row["verdict"] != "reached"


def test_a_kl_just_below_zero_is_rounding_in_python_too():
    with pytest.warns(PacRegistryWarning, match="read as 0"):
        assert_maurer(certify("maurer", [0.1, 0.2], kl=[-2e-8, 4], **SETTING).value, 0.05, kls=(0, 4))
    with refused("kl = -0.01 must lie"):
        certify("maurer", 0.1, kl=-0.01, **SETTING)


def test_a_tiny_delta_is_not_shown_as_certainty():
    table = certify_table(None, "maurer", risk=0.1, kl=3, n=5000, delta=1e-20)
    assert "with confidence 1 - 1e-20." in table.footnote
    assert "with probability at least 1 - 1e-20 " in " ".join(table.notes)


def test_the_masses_of_a_partial_prior_keep_their_note(cli, tmp_path):
    (tmp_path / "prior.csv").write_text("risk,prior\n0.1,0.1\n0.2,0.2")
    line = "prior prior.csv -n 500 --delta 0.05 --target 0.19 --bound maurer --partial --masses"
    assert "Mass whose risk is not known" in cli(line).out


def test_tables_pickled_by_0_2_0_open_and_round_again():
    """The file holds two tables of `certify_table` with tuned parameters, each with what 0.2.0 rendered."""
    for table, rendered in pickle.loads((Path(__file__).parent / "certify-0.2.0.pickle").read_bytes()):
        for copy in (table, pickle.loads(pickle.dumps(table))):
            assert copy.render("csv", digits=2) == rendered["csv"]
            # The layout of LaTeX has changed since, but not its numbers.
            now, then = (
                re.findall(r"\d+\.\d+", latex.partition("midrule")[2].partition("bottomrule")[0])
                for latex in (copy.render("latex", digits=2), rendered["latex"])
            )
            assert now == then


def test_the_notes_say_what_the_choices_do_not_split(cli):
    line = "certify --risk 0.1 --kl 30 -n 900 --delta 0.04 --mc-samples 99 --mc-delta 0.01 --test-risk 0.1 "
    alone, chosen = (json.loads(cli(f"{line} --test-n 90 --choices {k} --format json").out) for k in (1, 3))
    for words in ("must be made before those draws", "do not split its delta"):
        assert [words in " ".join(table["notes"]) for table in (alone, chosen)] == [False, True]
