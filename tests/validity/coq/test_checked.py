"""Coq accepts the exports of valid bounds, and rejects false ones."""

import json
import shutil
import subprocess

import pytest
from hypothesis import given

import pacregistry
from pacregistry import PacRegistryError, Parameter, get, prove
from pacregistry.bounds.registry.premises import coq_library_folder, shipped_premises
from pacregistry.inequalities.tactics.polynomials import Ring
from pacregistry.validity import proof
from pacregistry.validity.coq import coqc
from pacregistry.validity.coq.export import Export, export, statement_of
from pacregistry.validity.coq.library import shipped_library
from pacregistry.validity.coq.reals import reductions
from pacregistry.validity.coq.reals.certificates import SignCertificate
from support import E, K, every_bound, rows, times
from validity.coq.checking import STANDARD_AXIOMS, assert_all_check, axioms, exported
from validity.coq.checking import coqc as run_coqc
from validity.test_mutations import mutants
from validity.test_steps import RULES, M, formula, from_row

pytestmark = pytest.mark.coq

# It needs the slope criterion on a shape of its own, which is not exported.
NOT_EXPORTED = "that shape with a larger term"
VARIANCE = get("sub-gaussian").parameters[1]
# One formula for each part of the export that the rules' own formulas do not reach.
MORE = {
    "a setting": get("catoni:lam=0.01"),
    "Gamma at a whole number": formula("klinv(x, sqrt(2*d/delta)/n)", D="t^2"),
    "Gamma at a half": formula("klinv(x, d^(1/3)*(3*sqrt(pi)/(4*delta))^(2/3)/n)", D="t^3"),
    "a lower order": formula("x + d^(1/3)/(delta*sqrt(n))", D="t^4"),
    "the sharper moment": formula("klinv(x, (d + log((sqrt(pi*n/2) + 1)/delta))/n)"),
    "small n singly": formula("klinv(x, (d + log(n/delta))/(n - 1))", min_n=2),
    "a power of 0": formula(f"x + sqrt({K}/2) + x^(1/3)"),
    "an exponential": formula(f"x + sqrt(expm1({K})/2)"),
    "other functions": formula(f"cosh(x)*(x + sqrt({K}/2)) + tanh(d) + abs(x - 1/2) + floor(d)"),
    "slack": formula(2 * get("garcia-perez").b),
    "branches on the data": formula(f"piecewise((x + sqrt({K}/2), x > 1/4), (2*x + 2*{K}, True))"),
    "three events": formula(
        "min({})".format(", ".join(f"x + {k}*(d + log(3/delta))/n + 1/(8*{k})" for k in "124"))
    ),
    "a grid of temperatures": formula(
        "min({})".format(", ".join(f"(1 - exp(-{C}*x - {E} - log(4)/n))/(1 - exp(-{C}))" for C in "1248"))
    ),
    "a maximum above its mean": formula(f"x + 2*max(sqrt(2*x*{K}), 2*{K})"),
    "a root in a range": formula(f"x + n*{E}/c + c/(8*n)", Parameter("c", "sqrt(n)", "n + 1")),
    "factors that change sign": formula(f"x + sqrt({K}/2)", D="(t - 1)*log(t)"),
    "a root in D": formula("x + sqrt(d^(2/3)*(6/delta)^(1/3)/(2*n))", D="t*sqrt(t)"),
    "inverse squares": formula("x + sqrt((d + log(e*pi^2*(d + 1)^2/(6*delta)))/(2*n))"),
    "a condition and a range": formula(f"x + {E} + variance/2", VARIANCE, max_loss=5),
    "awkward names": formula(
        f"x + {E}/fun + fun/8 + H + INR + lambda",
        *(Parameter(u, 0, "log(n + 1)") for u in ("fun", "H", "INR", "lambda")),
    ),
}


def as_modules(bounds):
    exports = {name: exported(bound) for name, bound in bounds.items()}
    return {name: f"{file.statement}\n{file.proof}" for name, file in exports.items()}


@every_bound
def test_every_bound_of_the_catalogue_is_checked(name, cli):
    [row] = json.loads(cli(f"prove {name} --coq --format json").out)["rows"]
    assert row["coq"] == "checked by Coq, for finite example and predictor spaces"


@pytest.mark.parametrize("group", ["known", "rules", "more"])
def test_formulas_are_checked(group):
    known = {row["b"]: from_row(row) for row in rows("validity/formulas.json") if row["valid"]}
    rules = {name: bound for name, bound in RULES.items() if name != NOT_EXPORTED}
    assert_all_check(as_modules({"known": known, "rules": rules, "more": MORE}[group]))


def test_coq_accepts_whatever_is_exported_of_random_formulas():
    proved, texts = set(), {}

    @times(5)
    @given(mutants())
    def collect(bound):
        if proof._attempt(bound, shipped_premises()).proof.passed:
            proved.add(bound)
            try:
                texts.update(as_modules({f"{bound!r}, {bound.max_loss}, {bound.parameters}": bound}))
            except PacRegistryError as error:
                print(error)

    collect()
    assert len(texts) >= 0.85 * len(proved) > 5
    assert_all_check(texts)


def test_the_library_builds_by_itself_on_the_standard_axioms(tmp_path):
    shutil.copytree(coq_library_folder(), tmp_path, dirs_exist_ok=True)
    library = shipped_library()
    assert sorted(library.files) == sorted(path.name for path in tmp_path.glob("*.v"))
    results = [p.name for p in library.paragraphs if p.keyword in ("Theorem", "Fact")]
    assert {"germain", "chi_square", "comparator_bound", "renyi", "empirical_risk_is_not_valid"} <= set(
        results
    )
    (tmp_path / "All.v").write_text(
        f"From PacBayes Require Import {' '.join(file.removesuffix('.v') for file in library.files)}.\n"
        f"Definition all := ({', '.join(f'@{name}' for name in results)}).\nPrint Assumptions all.\n"
    )
    for file in [*library.files, "All.v"]:
        run = subprocess.run(
            ["coqc", "-Q", ".", "PacBayes", file], cwd=tmp_path, capture_output=True, text=True
        )
        assert (run.returncode, run.stderr) == (0, "")
    assert axioms(run.stdout) == STANDARD_AXIOMS


def test_the_controls():
    """The statements are repeated here, so that the library cannot weaken them unnoticed."""
    not_valid = statement_of(formula("x")).in_coq()
    assert_all_check(
        {
            "b = x is not valid": f"{not_valid}\nGoal ~ b_is_valid. intros claimed. "
            "apply empirical_risk_is_not_valid, (claimed 1%nat (1 / 4)); simpl; lra. Qed.",
            "klinv at 0": "Goal forall c, 0 <= c -> klinv 0 c = 1 - exp (- c). exact klinv_at_zero. Qed.",
            "Gamma": "Goal Gamma 1 = 1 /\\ Gamma (1 / 2) = sqrt PI. exact (conj Gamma_1 Gamma_half). Qed.",
        }
    )


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("catoni", "1 / (8 * lam * n)", "1 / (9 * lam * n)"),
        ("maurer", "ln (2 * sqrt n / delta)", "ln (1 * sqrt n / delta)"),
        ("catoni", "valid (loss_at_most 1)", "valid (loss_at_most 2)"),
        ("catoni", "t * ln t.", "t * ln t / 2."),
    ],
)
def test_a_changed_constant_is_rejected(name, old, new):
    file = exported(get(name))
    assert old in file.statement
    check = coqc.check(str(Export(file.summary, file.statement.replace(old, new), file.proof)))
    assert check.status == "rejected by Coq"
    assert "claim" in check.reason


def test_an_admitted_lemma_is_rejected():
    start, _, rest = prove("catoni").coq().partition("\nTheorem catoni_2007")
    admitted = (
        f"{start}\nTheorem catoni_2007{rest.partition('Proof.')[0]}Admitted.{rest.partition('Qed.')[2]}"
    )
    assert run_coqc(admitted).returncode == 0
    assert coqc.check(admitted).reason == "The proof rests on axioms that are not standard: catoni_2007."


@pytest.mark.parametrize(
    ("squares", "low", "g"),
    [
        ("a^2*{g} + c^2*{g}", "-oo", "((20*delta - 1)^2 - 1e-6)"),
        ("log(a)^2*{g} + log(c)^2*{g}", 0, "((20*delta - 1)^2 - 1e-6)"),
        ("a^2*{g} + c^2*{g}", "-oo", "((delta - 0.3712)^2 - 1e-12)"),
        ("a^2*{g} + c^2*{g}", "-oo", "((d - 77)^2 - 1e-9)"),
    ],
)
def test_the_sum_of_squares_fault_gets_no_file_that_coq_accepts(monkeypatch, squares, low, g):
    """The rules prove these false formulas if they take a^2 + c^2 to have no zero."""
    bound = formula(f"{M} + {squares.format(g=g)}", *(Parameter(name, low, "oo") for name in "ac"))
    monkeypatch.setattr(Ring, "has_no_zero", lambda ring, p, box: ring.coefficient_sign(p, box) != 0)
    false_proof = proof._attempt.__wrapped__(bound, shipped_premises())
    assert false_proof.proof.status == "proved"
    with pytest.raises(PacRegistryError, match="no Coq proof was found for the step b >="):
        export(bound, false_proof.cases)

    # Nor does it help if the export's own search is as gullible, and believes the sample points.
    honest = reductions.attempts

    def gullible(context, p, strict):
        yield from (
            honest(context, p, strict)
            if strict or len(p) < 3
            else [SignCertificate("zero_is_nonnegative", False)]
        )

    monkeypatch.setattr(reductions, "attempts", gullible)
    assert coqc.check(str(export(bound, false_proof.cases))).status == "rejected by Coq"


def test_a_close_comparison_of_constants_adds_only_the_axioms_of_interval():
    """1/(1 - 1/e) is 1.5819767."""
    source = prove(formula(f"1.58198*x + 1.58198*{E}")).coq()
    assert "From Interval" in source
    assert coqc.check(source) == coqc.CoqCheck(coqc.CoqStatus.CHECKED)


def test_a_file_is_written_and_checked_at_once(cli, tmp_path):
    plugin = coq_library_folder().parents[1] / "pacregistry-hellinger" / "pacregistry_hellinger.py"
    assert "hellinger: checked by Coq" in cli(f"prove --plugin {plugin} --coq -o Hellinger.v").err
    assert (tmp_path / "Hellinger.v").read_text("utf-8") == pacregistry.prove("hellinger").coq()
