"""What an exported file states, and how the export and `prove --coq` fail. None of these tests needs Coq."""

import json
import os
import pickle
import re
import sys

import pytest
import sympy

import pacregistry
from pacregistry import Bound, Parameter, TrustedFunction, get, prove
from pacregistry.bounds.parsing import FUNCTIONS
from pacregistry.symbols import d, n, x
from pacregistry.validity.coq.export import statement_of
from pacregistry.validity.coq.formulas import side_conditions
from pacregistry.validity.coq.library import names_in, shipped_library
from pacregistry_bounds.inverse_kl import xi
from support import KL, E, K, refused
from validity.coq.checking import exported
from validity.test_steps import RULES, formula

OPEN = "klinv(x, (d + log((sqrt(n) + 2)/delta))/n)"
CHECKED = "checked by Coq, for finite example and predictor spaces"


def stated(bound):
    return " ".join(statement_of(bound).in_coq().split())


def test_the_file_opens_with_the_theorem_and_holds_only_what_it_needs():
    source = prove("catoni").coq()
    opening = " ".join(source.partition("*)")[0].split())
    assert opening.startswith("(** Theorem (catoni). Fix a whole n >= 1, delta in (0, 1), lam in (0, oo),")
    assert "for finite example and predictor spaces" in opening
    order = ["Definition valid", "Definition b ", "Definition claim", "Lemma ", "Theorem catoni_2007"]
    assert sorted(order, key=source.index) == order
    assert source.endswith("Qed.\n\nPrint Assumptions bound_is_valid.\n")
    assert "PacBayes" not in source
    assert "Theorem germain" not in source


def test_the_library_assumes_nothing():
    code = "\n".join(re.sub(r"(?s)\(\*.*?\*\)", "", p.text) for p in shipped_library().paragraphs)
    words = "Admitted|admit|Abort|Axioms?|Parameters?|Conjecture|Hypothes[ie]s|Variables?|Context|Unset"
    assert re.findall(rf"\b({words})\b", code) == []
    named = [paragraph.name for paragraph in shipped_library().paragraphs if paragraph.name]
    assert len(named) == len(set(named)) > 300


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("x + sqrt(d/(2*n))", "x + sqrt (d / (2 * n))"),
        ("(d - d) + x*2/4", "d - d + x * 2 / 4"),
        ("1.50*x - (d - 1e-3)", "150 / 100 * x - (d - 1 / 1000)"),
        ("-x^2 + d^-1 + n^0.5", "- x ^ 2 + 1 / d + power n (5 / 10)"),
        ("LOG2(n) + e*pi", "ln n / ln 2 + exp 1 * PI"),
        ("piecewise((x, n > 4), (d, True))", "if Rlt_dec 4 n then x else d"),
        ("piecewise((x, n >= 4), (d, True))", "if Rle_dec 4 n then x else d"),
        (
            "piecewise((x, n < 4), (d, n <= 5), (1, True))",
            "if Rlt_dec n 4 then x else (if Rle_dec n 5 then d else 1)",
        ),
        ("x \u2212 d\u00b2\u00b7\u03b4", "x - d ^ 2 * delta"),
    ],
)
def test_b_is_printed_as_it_was_typed(typed, printed):
    assert f": R := {printed}. Definition" in stated(formula(typed))


def test_each_spelling_of_one_formula_keeps_its_own_text():
    first, second = formula(f"x + {E} + 1/8"), formula(f"0.125 + x + {E}")
    assert first == second
    assert "/ n + 1 / 8." in prove(first).coq()
    assert "125 / 1000 + x" in prove(second).coq()
    assert pickle.loads(pickle.dumps(prove(second))).coq() == prove(second).coq()


@pytest.mark.parametrize(
    ("typed", "conditions"),
    [
        ("x/2 + sqrt(3)*log(1.5)", []),
        ("log(d/n)", ["INR n <> 0", "0 < d / n"]),
        ("sqrt(x)^2 + d^-2", ["0 <= x", "d ^ 2 <> 0"]),
        ("x^d + gamma(d)", ["0 < x \\/ 0 <= x /\\ 0 <= d", "0 < d"]),
        ("klinv(2*x, d - 1)", ["0 <= 2 * x <= 1", "0 <= d - 1"]),
        ("piecewise((log(x), x > 0), (1/d, True))", ["0 < x -> 0 < x", "x <= 0 -> d <> 0"]),
    ],
)
def test_every_partial_operation_has_its_side_condition(typed, conditions):
    assert list(map(str, side_conditions(statement_of(formula(typed)).formulas[1]))) == conditions


@pytest.mark.parametrize(
    ("kind", "quantifiers"),
    [
        (
            "fixed",
            "(delta c : R), 1 <= n -> 0 < delta < 1 -> 0 < c <= 2 * n -> valid (loss_at_most 1) n delta",
        ),
        (
            "uniform",
            "(sample : list (example P)) => forall (c : R), 0 < c <= 2 * n -> holds D (b c) P sample",
        ),
    ],
)
def test_only_a_uniform_parameter_is_inside_the_event(kind, quantifiers):
    assert quantifiers in stated(formula("x + c", Parameter("c", 0, "2*n", closed="right", kind=kind)))


def test_the_limits_of_the_claim_are_in_the_theorem():
    bound = formula("x + c", Parameter("c", 0, 1), min_n=8, max_loss=0.1).set(c=0.25)
    assert "8 <= n -> 0 < delta < 1 -> c = 1 / 4 -> 0 < c < 1 -> valid (loss_at_most (1 / 10))" in stated(
        bound
    )
    assert "valid (is_sub_gamma variance scale) n delta" in prove("sub-gamma").coq()


@pytest.mark.parametrize(
    ("name", "written"), [("PI", "PI'"), ("fun", "fun'"), ("klinv", "klinv'"), ("\u03b7", "parameter'1")]
)
def test_a_parameter_cannot_hide_a_name_of_coq(name, written):
    bound = formula(x + sympy.Symbol(name) * sympy.pi, Parameter(name, 0, 1))
    assert f"Definition b ({written} x d : R)" in stated(bound)


def test_every_name_that_a_statement_uses_is_kept_from_parameters():
    calls = " + ".join(
        f"{name}(d/n)" for name in FUNCTIONS if name not in ("klinv", "min", "max", "piecewise", "lambertw")
    )
    b = f"{calls} + klinv(x, min(d, max(x, pi^c))) + piecewise((x, n < 2), (d, n <= 3), (1, True))"
    used = names_in(statement_of(formula(b, Parameter("c", 0, 1, kind="uniform"))).in_coq())
    used -= {"c", "t", "x", "d", "n", "delta", "claim", "b_is_valid", "D_is_defined", "b_is_defined"}
    names = sorted(name for name in used if name.isidentifier())
    renamed = statement_of(formula("x", *(Parameter(name, 0, 1) for name in names))).names
    assert "INR" in names
    assert [name for name in names if renamed[name].text == name] == []


@pytest.mark.parametrize(
    ("bound", "step"),
    [
        # sympy cancels the term, so the rules never saw that it is undefined at x = 0.
        (formula(f"x + {E} + 1/8 + 0*log(x)"), "each term, as it is written, is defined. It needs 0 < x"),
        (formula(f"x + {E} + 1/8 + lambertw(d)"), "lambertw has no definition"),
        (RULES["that shape with a larger term"], "the step b >= Min(1, klinv(x, (d - log(delta) + log(xi(n)"),
    ],
)
def test_the_error_names_the_step(bound, step):
    with refused("cannot be exported to Coq", step):
        exported(bound)


def test_a_function_is_not_xi_for_having_its_name():
    twin = TrustedFunction("xi", lambda m: 0 * m + 2, domain=(1, sympy.oo), range=(2, sympy.oo))
    assert "xi n" in stated(formula(x + d + xi(n)))
    with refused("xi(n) is numerical code"):
        exported(formula(get("maurer").b + twin(n)))


def test_nothing_is_exported_on_a_callers_word():
    theorem = Bound("germain", D=KL, b=OPEN)
    with refused("is unknown, so there is no proof"):
        prove(theorem).coq()
    with refused("does not follow from the built-in premises"):
        prove(theorem, premises=[theorem]).coq()


def test_format_coq(cli, tmp_path):
    assert cli("prove catoni --format coq").out == prove("catoni").coq()
    cli("prove catoni -o Catoni.v")
    assert (tmp_path / "Catoni.v").read_text("utf-8") == prove("catoni").coq()
    assert "holds one bound" in cli("prove catoni maurer --format coq", 2).err
    assert "file name" in cli("prove catoni-2007 -o catoni-2007.v", 2).err
    refuted = cli(f"prove --D '{KL}' --b 'x + d/(10*n)' -o low.v", 1)
    assert "refuted, so there is no proof" in refuted.err
    assert not (tmp_path / "low.v").exists()


def test_without_coq_the_error_says_how_to_install_it(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    printed = cli("prove catoni --coq", 2)
    assert "apt-get install coq" in printed.err
    assert not printed.out
    with refused("Coq is not installed"):
        pacregistry.proof_table([prove("catoni")], coq=True)


@pytest.fixture
def fake_coqc(tmp_path, monkeypatch):
    def install(program):
        (path := tmp_path / "coqc").write_text(f"#!{sys.executable}\nimport sys, time\n{program}\n")
        path.chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    return install


@pytest.mark.parametrize(
    ("program", "status", "reason"),
    [
        ("sys.exit('File B.v, line 7, characters 1-2:\\nError: No.')", "rejected by Coq", "at line 7: No."),
        ("pass", "rejected by Coq", "did not list the axioms"),
        ("print('Axioms:\\nclassic : P\\nmarkov : Q')", "rejected by Coq", "not standard: markov"),
        ("time.sleep(60)", "not checked: Coq ran out of time", "stopped after 2 s"),
    ],
)
def test_checked_is_said_only_if_coq_accepted_the_file(cli, fake_coqc, program, status, reason):
    fake_coqc(program)
    printed = cli("prove catoni --coq --coq-seconds 2 --format json", 1).out
    [row] = json.loads(printed)["rows"]
    assert (row["validity"], row["coq"]) == ("proved", status)
    assert reason in row["coq_reason"]
    assert CHECKED not in printed


def test_what_has_no_export_is_not_checked(cli, fake_coqc):
    fake_coqc("print('Axioms:\\nclassic : P')")
    printed = cli(f"prove --D '{KL}' --b 'x + sqrt({K}) + lambertw(d)' --coq", 1).out
    assert "not checked: no export" in printed
    assert CHECKED not in printed + cli(f"prove --D '{KL}' --b 'x + d/(10*n)' --coq", 1).out
    for format in ("table", "csv", "markdown", "latex"):
        assert CHECKED in cli(f"prove catoni --coq --format {format}").out


def test_a_missing_library_is_not_called_a_rejection(cli, fake_coqc):
    fake_coqc(
        "sys.exit('Error: Cannot find a physical path bound to logical path\\nTactic with prefix Interval.')"
    )
    assert "libcoq-interval" in cli("prove catoni --coq", 2).err
