import csv
import io
import json
import math
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

import oracle

MNIST = "-n 60000 --delta 0.035"
COMPARE = f"compare {MNIST} --target 0.015"
RUNS = "name,risk,kl,n,test error,n_test\na,0.04,300,20000,0.05,1000\nb,0.01,90,5000,0.02,1000\n"


def rows(printed):
    return json.loads(printed.out, parse_constant=pytest.fail)["rows"]


@pytest.fixture
def files(cli):
    Path("runs.csv").write_text(RUNS)
    Path("risks.csv").write_text("tree,error\nx,0.10\ny,0.12\nz,0.4\n")


def test_the_main_job(cli):
    found = {
        row["bound"]: round(row["log10_q_bar"], 3) for row in rows(cli(f"{COMPARE} -r 0.0165 --format json"))
    }
    assert found == {"catoni": -10.270, "mcallester": -5.492, "maurer": -389.680, "renyi": -390.492}
    assert "2.08e-390" in cli(f"{COMPARE} -r 0.0165").out


def test_levels_statuses_and_a_plot(cli):
    line = f"{COMPARE} -r 0.001,0.002 0.003 -r 0.01:0.02:3 --bound catoni --bound zcp"
    assert [row["r"] for row in rows(cli(f"{line} --format json"))] == [
        0.001,
        0.002,
        0.003,
        0.01,
        0.015,
        0.02,
    ] * 2
    text = cli(f"{line} --plot figure.png").out
    assert "no requirement" in text
    assert "unreachable" in text
    assert Path("figure.png").read_bytes().startswith(b"\x89PNG")


def test_all_skips_what_does_not_apply(cli):
    printed = cli("compare -n 1 --delta 0.5 --q 1 -r 0.2 --all --format json")
    found = {row["bound"]: row for row in rows(printed)}
    assert found["chi-square"]["b_min"] == pytest.approx(0.2 + math.sqrt(0.5))
    assert found["zcp"]["status"] == "vacuous"
    for name in ("mcallester", "sub-gamma"):
        assert name not in found
        assert f"Skipped {name}" in printed.err


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    "line",
    [
        "list",
        "show catoni",
        "plugins",
        "check",
        "derive catoni",
        "audit maurer",
        f"{COMPARE} -r 0.02 --bound maurer",
        "certify runs.csv --delta 0.05",
        f"prior risks.csv {MNIST} --target 0.11 --bound maurer",
        "plan --target 0.1 --risk 0.05 --kl 9 --delta 0.05",
        "coverage maurer --risks 0.3,0.4 -n 20 --delta 0.1",
    ],
)
def test_every_format(cli, line):
    data = rows(cli(f"{line} --format json"))
    assert len(list(csv.DictReader(io.StringIO(cli(f"{line} --format csv").out)))) == len(data) > 0
    for kind, mark in (("latex", r"\toprule"), ("markdown", "|--"), ("table", "---  ")):
        assert mark in cli(f"{line} --format {kind}").out


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("joint", [False, True])
def test_certify_splits_the_confidence_as_it_says(cli, joint):
    line = "certify runs.csv --delta 0.03 --mc-samples 10000 --mc-delta 0.01 --bound maurer --bound seeger"
    printed = cli(f"{line} --bound chi-square --format json" + " --joint" * joint)
    first, (delta, mc_delta) = rows(printed)[0], (0.03 / 6, 0.01 / 2) if joint else (0.03, 0.01)
    risk = oracle.klinv(0.04, math.log(2 / mc_delta) / 10_000)
    maurer = oracle.klinv(risk, (300 + math.log(2 * math.sqrt(20_000) / delta)) / 20_000)
    assert first["maurer"] == pytest.approx(float(maurer), rel=1e-12)
    assert first["held-out"] == pytest.approx(float(oracle.klinv(0.05, -math.log(delta) / 1000)), rel=1e-12)
    assert (first["chi-square"], first["chi-square status"]) == (None, "needs a Renyi divergence")
    assert (first["name"], first["tightest"], first["confidence"]) == ("a", "held-out", 0.96)
    assert ("All certificates are simultaneously" if joint else "Each certificate is") in printed.out
    assert "risk from 'risk'" in printed.out


def test_latex_says_what_holds_and_keeps_names(cli):
    Path("runs.csv").write_text(RUNS.replace("a,", "12e3,"))
    printed = [
        line
        for line in cli("certify runs.csv --delta 0.05 --joint --format latex").out.splitlines()
        if line[0] != "%"
    ]
    assert printed[4].startswith("12e3 & $0.04$")
    assert "All certificates hold simultaneously, with confidence 0.95." in printed[-2]
    assert r"\frac{1}{8 \lambda n}" in cli("derive catoni --format latex").out


def test_certify_reads_standard_input(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"acc\n0.9\n")))
    found = rows(cli(f"certify - --kl {math.log(20)} -n 1000 --delta 0.05 --format json"))
    assert found[0]["maurer"] == pytest.approx(0.14804014, abs=1e-8)


@pytest.mark.usefixtures("files")
def test_prior_writes_gibbs_weights_and_a_plot(cli):
    text = cli(
        f"prior risks.csv {MNIST} --bound catoni:lam=0.01 --target 0.05 --save-weights w.csv --plot p.pdf"
    ).out
    with open("w.csv") as stream:
        written = list(csv.DictReader(stream))
    assert [row["tree"] for row in written] == ["x", "y", "z"]
    assert [float(row["catoni:lam=0.01"]) for row in written] == pytest.approx(
        softmax(-np.array([10, 12, 40]))
    )
    assert "too little mass" in text
    assert "below 1/3" in " ".join(text.split())
    assert Path("p.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("content", "flags", "words"),
    [
        ("train_acc,test_error,kl\n98,0.03,180", "--percent --test-n 1000", "may not apply to both"),
        ("risk,renyi,alpha\n0.02,5,2\n0.02,3,1.1", "--bound renyi:alpha=2", "row 3, column 'alpha'"),
        ("risk,\u221aKL\n0.02,13.4", "", "no column for kl"),
        ("risk,kl\n0.02,180\n# 0.01,5", "", "comment or data"),
    ],
)
def test_columns_that_would_give_too_low_a_certificate(cli, content, flags, words):
    Path("runs.csv").write_text(content, "utf-8")
    assert words in cli(f"certify runs.csv {MNIST} {flags}", 2).err


@pytest.mark.usefixtures("files")
def test_a_column_that_a_flag_replaces_is_labelled(cli):
    first = rows(cli("certify runs.csv --kl 5 --delta 0.1 --format json"))[0]
    assert (first["kl (not used)"], first["kl (used)"], first["risk"]) == ("300", 5, 0.04)


def test_a_refuted_formula_certifies_only_if_it_is_assumed(cli):
    line = f"certify --risk 0.02 --kl 9 {MNIST} --D 't*log(t)' --b x+d/n"
    assert "refuted as a bound" in cli(line, 2).err
    printed = cli(f"{line} --assume")
    assert "not a valid bound" in printed.out
    assert "(refuted)" in printed.out
    assert "if its bound is valid" in " ".join(printed.out.split())


def test_a_typed_bound(cli):
    typed = "--D 't*ln(t)' --b 'x + lambda*(d - log(delta)) + 1/(8*n*lambda)' --parameter 'lambda in (0, oo)'"
    assert rows(cli(f"{COMPARE} -r 0.0165 {typed} --format json"))[0]["log10_q_bar"] == pytest.approx(
        -10.270, abs=1e-3
    )
    assert "b(x = 0)" in cli("check --D t^2 --b d-x", 1).out
    assert "not a valid bound" in cli("audit --D 't*log(t)' --b x+d/n", 1).out


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("compare -n 100 --delta 1.5 --target 0.1 -r 0.1", "delta = 1.5"),
        (f"{COMPARE} -r nan", "r = nan"),
        (f"{COMPARE} -r -0.1", "r = -0.1"),
        (f"{COMPARE} -r 0,02", "decimal comma"),
        (f"{COMPARE} -r 0:1:1e9", "COUNT"),
        (f"{COMPARE} -r 0.1 --q 0.5", "exactly one"),
        (f"{COMPARE} -r 0.1 --bound mauer", "Did you mean 'maurer'"),
        (f"{COMPARE} -r 0.1 --bound renyi:alpha=1", "(1, oo)"),
        (f"{COMPARE} -r 0.1 --D t^2 --b x+y", "stray symbol y"),
        (f"{COMPARE} -r 0.1 --D t^2 --b d-x", "breaks"),
        (f"{COMPARE} -r 0.1 --plot figure.doc", ".png"),
        (COMPARE, "-r"),
        ("compare -n many", "many"),
        ("comapre", "No such command"),
        ("certify --risk 0.1 --kl 1 -n 100", "--delta"),
        ("certify --risk 0.1 --renyi 1 -n 100 --delta 0.1 --bound renyi", "alpha"),
        ("certify --risk 0.1 --renyi 1 -n 100 --delta 0.1 --bound renyi:alpha=3 --bound chi-square", "one D"),
        ("certify --risk 0.1 --divergence 1 -n 100 --delta 0.1 --bound maurer --bound zcp", "one D"),
        ("certify missing.csv --delta 0.1", "No such file"),
        ("certify runs.csv --delta 0.1 -n 7000", "is less than -n"),
        ("certify runs.csv --delta 0.1 -o ./runs.csv", "would replace"),
        (f"prior runs.csv {MNIST} --save-weights runs.csv", "would replace"),
        ("plan --target 0.1 --delta 0.1 --risk 0.1", "exactly one"),
        ("certify --risk 0.1 --renyi 1 -n 100 --delta 0.1", "renyi:alpha=..."),
        ("certify --risk 0.5 --percent --kl 1 -n 100 --delta 0.1", "fractions"),
        ("certify runs.csv --delta 0.1 -o out.xlsx", ".csv"),
        (f"{COMPARE} -r 0.1 --bound maurer,catoni", "Repeat --bound"),
    ],
)
def test_bad_input_gets_one_line(cli, line, words):
    printed = cli(line, 2)
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert words in printed.err
    assert Path("runs.csv").read_text() == RUNS


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_slow_work_shows_progress_and_stops_on_ctrl_c(tmp_path):
    screen, terminal = os.openpty()
    words = [
        sys.executable,
        "-m",
        "pacregistry",
        *f"{COMPARE} -r 0:1:100000 --bound renyi -o out.csv".split(),
    ]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        words,
        stderr=terminal,
        cwd=tmp_path,
        env=environment,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        shown = b""
        while b"%" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        while b"Interrupted" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    # If the interrupt lands inside an import, Python ends by the signal itself. A shell shows 130 for both.
    assert process.returncode in (130, -signal.SIGINT)
    assert b"Traceback" not in shown
    assert not list(tmp_path.iterdir())


def test_slips_that_get_advice(cli):
    assert "95% confidence is delta = 0.05" in cli("certify --risk 0.03 --kl 12 -n 500 --delta 0.95", 2).err
    assert "give 0.05" in cli("compare -n 500 --delta 0.95 --target 0.1 -r 0.2 --bound maurer").err
    assert "--bound maurer" in cli(f"{COMPARE} -r 0.2 maurer", 2).err
    assert "--min-n" in cli("prove --D 't*log(t)' --b 'x + sqrt((d + log(n/delta))/(2*n - 2))'", 1).out
    assert "depends on the variance" in cli("versus catoni sub-gaussian").out


@pytest.mark.parametrize(
    ("module", "lacking", "extra"),
    [
        ("adapters.sklearn", "sklearn", "sklearn"),
        ("adapters.torch", "torch", "torch"),
        ("testing", "hypothesis", "test"),
    ],
)
def test_a_missing_extra_is_named(module, lacking, extra):
    code = f"import sys; sys.modules['{lacking}'] = None; import pacregistry.{module}"
    assert (
        f"pacregistry[{extra}]"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


@pytest.mark.parametrize("again", ["--b 'x + 1'", "--b='x + 1'", "--delta 0.1"])
def test_an_option_that_takes_one_value_may_not_be_repeated(cli, again):
    line = "certify --risk 0.1 --kl 1 -n 100 --delta 0.05 --D 't*log(t)' --b 'x + d + 1'"
    assert "is given more than once" in cli(f"{line} {again}", 2).err
    assert "seeger" in cli(f"{line} --bound maurer --bound seeger").out


def test_prior_does_not_mark_a_refuted_bound_as_the_tightest(cli, files):
    Path("refuted.py").write_text(
        "from pacregistry import Bound, hookimpl\n"
        "@hookimpl\n"
        "def pacregistry_bounds():\n"
        "    return [Bound(name, D='t*log(t)', b='x + d/n') for name in ('first', 'second')]\n"
    )
    text = cli(
        f"prior risks.csv {MNIST} --plugin refuted.py --bound first --bound second --joint --assume"
    ).out
    assert text.count("(refuted)") == 2
    assert "(refuted) *" not in text


def test_the_title_of_losses_has_the_singular_for_one_predictor(cli):
    Path("losses.csv").write_text("0,1,0,0,0,0,0,0,0,0\n")
    assert (
        "of 1 predictor by 10 examples"
        in cli("losses losses.csv --delta 0.05 --no-header --bound maurer").out
    )


def test_a_plugin_file_without_bounds_runs_once(cli):
    Path("empty.py").write_text(
        "from pacregistry import hookimpl\nprint('loaded')\n@hookimpl\ndef pacregistry_bounds(): return []\n"
    )
    printed = cli("check --plugin empty.py")
    assert (printed.out + printed.err).count("loaded") == 1
    assert "maurer" in printed.out


def test_the_lower_limit_keeps_its_precision_when_chosen_by_its_heading(cli):
    Path("risks.csv").write_text("risk\n0.1\n0.3\n")
    line = "prior risks.csv -n 1000 --delta 0.05 --bound maurer --format json"
    [whole], [chosen] = rows(cli(line)), rows(cli(f"{line} --columns 'lower limit'"))
    assert chosen == {"lower_limit": whole["lower_limit"]}
