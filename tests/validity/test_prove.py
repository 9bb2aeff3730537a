"""The verdicts of `prove`, and where they show. The traps of each rule are in test_soundness.py."""

import json
import math
import pickle

import pytest

import pacregistry
from pacregistry import Bound, Parameter, RefutedBoundWarning, prove
from pacregistry.validity import proof_search
from support import KL, MNIST, ROOT, E, K, every_bound, rows
from validity.recompute import assert_recomputes

CITED = {
    "germain",
    "catoni-2007",
    "tempered-kl",
    "renyi",
    "shifted-renyi",
    "alquier-guedj",
    "total-variation",
}
CITED |= {"zcp", "sub-gaussian", "sub-gamma", "tempered-sub-gaussian", "second-moment", "finite-variance"}
TOO_LOW = "x + d/(10*n)"
# For large n its moment is below xi(n), so no premise gives it. No counterexample is known either.
OPEN = "klinv(x, (d + log((sqrt(n) + 2)/delta))/n)"


@every_bound
def test_the_catalogue_follows_from_the_premises(name):
    proof = prove(name)
    assert proof.status == ("cited" if name in CITED else "proved")
    assert proof.premises
    assert set(proof.premises) <= CITED


def test_the_example_plugin_is_proved(cli):
    plugin = ROOT / "plugins" / "pacregistry-hellinger" / "pacregistry_hellinger.py"
    [row] = json.loads(cli(f"prove --plugin {plugin} --format json").out)["rows"]
    assert (row["validity"], row["premises"]) == ("proved", ["total-variation"])


@pytest.mark.parametrize("row", rows("validity/formulas.json"), ids=lambda row: row["b"])
def test_formulas_whose_validity_is_known(row):
    parameters = [Parameter(**parameter) for parameter in row.get("parameters", [])]
    bound = Bound("f", D=row["D"], b=row["b"], parameters=parameters, max_loss=row.get("max_loss", 1))
    proof = prove(bound)
    assert proof.status == ("proved" if row["valid"] else "refuted")
    assert (proof.counterexample is None) == row["valid"]


def test_a_stitched_bound_is_proved_and_solved():
    def stitched(more):
        return Bound("f", D=KL, b=f"x + 3*sqrt((d + log((ceil(log2(n)) + {more})/delta))/n)/4")

    assert prove(stitched(2)).premises == ("catoni-2007",)
    # So far past the threshold, Q-bar is exp(-budget). ceil(log2(60000)) is 16.
    expected = math.log(18 / 0.035) - 60000 * (0.015 * 4 / 3) ** 2
    assert pacregistry.log_q_bar(stitched(2), 0.5, 0.015, **MNIST) == pytest.approx(expected, rel=1e-9)
    # With one temperature fewer, n = 1 has no moment term at all.
    assert_recomputes(stitched(1), prove(stitched(1)).counterexample)


def test_a_verdict_comes_from_the_formula_and_not_the_name():
    impostor = Bound("germain", D=KL, b=f"x + {E}")
    assert_recomputes(impostor, prove(impostor).counterexample)
    cited = pacregistry.get("catoni-2007")
    assert prove(Bound("mine", D=cited.D, b=cited.b, parameters=cited.parameters)).status == "cited"


def test_unknown_names_the_inequality_that_resisted():
    proof = prove(Bound("open", D=KL, b=OPEN))
    assert (proof.status, proof.counterexample, proof.passed) == ("unknown", None, False)
    assert "klinv" in proof.resisted
    assert ">=" in proof.resisted


def test_a_premise_of_the_caller_is_named_and_is_not_remembered():
    theorem = Bound("my-theorem", D=KL, b=OPEN)
    corollary = Bound("corollary", D=KL, b="x + sqrt((d + log((sqrt(n) + 2)/delta))/(2*n))")
    proof = prove(corollary, premises=[theorem])
    assert (proof.status, proof.premises) == ("proved", ("my-theorem",))
    assert "caller's word" in proof.steps[-1]
    assert prove(corollary).status == "unknown"


def test_a_false_premise_does_not_outweigh_a_counterexample():
    false = Bound("false", D=KL, b=TOO_LOW)
    assert prove(Bound("worse", D=KL, b="x + d/(5*n)"), premises=[false]).status == "refuted"


def test_a_verdict_of_the_clock_is_not_kept(monkeypatch):
    bound = Bound("slow", D=KL, b=f"x + 1.25*sqrt({K}/2)")

    def too_slow(*_):
        raise TimeoutError

    with monkeypatch.context() as patch:
        patch.setattr(proof_search, "attempt", too_slow)
        assert prove(bound).status == "unknown"
    assert prove(bound).status == "proved"


def test_a_proof_is_text_in_latex_and_html_and_pickles():
    proof = prove(Bound("mine", D=KL, b=f"x + sqrt({K})"), premises=[])
    latex = proof.latex()
    assert r"\begin{theorem}" in latex
    assert r"\mathrm{kl}^{-1}" in latex
    assert pickle.loads(pickle.dumps(proof)).steps == proof.steps

    theorem = Bound("my-theorem", D=KL, b=OPEN, reference=r"100% of <b>\input{x}")
    cited = prove(theorem, premises=[theorem])
    assert r"100\% of" in cited.latex()
    assert r"\input" not in cited.latex()
    assert "&lt;b&gt;" in cited._repr_html_()


def test_b_min_describes_a_refuted_formula_and_gives_the_counterexample():
    bound = Bound("low", D=KL, b=TOO_LOW)
    with pytest.warns(RefutedBoundWarning) as caught:
        value = pacregistry.b_min(bound, 0.5, log_mass=-1100, n=1000, delta=0.05)
    assert value == pytest.approx(0.11)
    assert str(prove(bound).counterexample) in str(caught[0].message)


@pytest.mark.parametrize(
    "command",
    [
        "show",
        "compare -n 1000 --delta 0.05 --target 0.1 -r 0.2",
        "certify --risk 0.1 --kl 5 -n 1000 --delta 0.05",
        "plan --target 0.2 --risk 0.1 --kl 5 --delta 0.05",
        "prior risks.csv -n 1000 --delta 0.05",
    ],
    ids=lambda command: command.split()[0],
)
def test_validity_shows_wherever_a_number_does(cli, tmp_path, command):
    (tmp_path / "risks.csv").write_text("risk\n0.1\n0.3\n")
    for b, status in ((TOO_LOW, "refuted"), (OPEN, "unknown"), (f"x + sqrt({K})", "proved")):
        line = f"{command} --D '{KL}' --b '{b}'"
        if status == "refuted" and not command.startswith(("show", "compare")):
            assert "--assume" in cli(line, 2).err
            line += " --assume"
        printed = cli(line).out
        assert status in printed
        assert ("Counterexample" in printed) == (status == "refuted")


@pytest.mark.parametrize("command", ["prove", "audit"])
def test_a_plugin_file_may_hold_bounds_of_other_kinds(cli, tmp_path, command):
    (tmp_path / "mixed.py").write_text(
        "from pacregistry import Bound, LossBound, Statistic, hookimpl\n"
        "@hookimpl\n"
        "def pacregistry_bounds():\n"
        f"    yield Bound('plain', D='{KL}', b='x + sqrt({K})')\n"
        "    yield LossBound('squares', b='x + m2 + d/n', statistics=[Statistic('m2', 'loss**2')])\n"
    )
    printed = cli(f"{command} --plugin mixed.py")
    assert "plain" in printed.out
    assert "Skipped squares" in printed.err
    assert "outside the class" in cli(f"{command} squares --plugin mixed.py", 2).err


@pytest.mark.parametrize(
    ("ends", "min_n", "value", "twin"),
    [
        ((0, "1/n"), 1, 5, 0.5),
        (("n", "oo"), 8, 8, 8.5),
        (("n", 8), 8, None, None),
        # Each end rules out only some n: the lower one from 5000 on, and the upper one below that.
        (("n", "n + 1"), 1, 5000, 5000.5),
    ],
)
def test_a_claim_for_no_sample_size_is_not_proved(ends, min_n, value, twin):
    def declared(min_n, value):
        bound = Bound("f", D=KL, b=f"x + {E}/c + c/8", parameters=[Parameter("c", *ends)], min_n=min_n)
        return bound if value is None else bound.set(c=value)

    with pytest.raises(pacregistry.PacRegistryError, match=f"claims nothing: no n >= {min_n} allows c in"):
        prove(declared(min_n, value))
    assert prove(declared(min_n, twin) if twin else declared(1, 7)).status == "proved"


def test_exit_statuses(cli):
    assert "cited" in cli("prove maurer germain").out
    assert "The bound fails at" in cli(f"prove --D '{KL}' --b '{TOO_LOW}'", 1).out
    assert "No counterexample" in cli(f"prove --D '{KL}' --b '{OPEN}'", 1).out
    assert "outside the class" in cli("prove vote-tandem", 2).err


def test_a_sub_gamma_bound_needs_its_scale_term():
    whole = pacregistry.get("sub-gamma")
    b = f"x + {E}*scale/u + u*variance/(2*scale)"
    bound = Bound("f", D=KL, b=b, parameters=whole.parameters, max_loss="oo")
    assert_recomputes(bound, prove(bound).counterexample)


@pytest.mark.parametrize(
    ("b", "kind", "status"),
    [
        # Catoni's theorem at C = -log(a), and at C = log 2.
        ("(1 - a^x*delta^(1/n)*exp(-d/n))/(1 - a)", "fixed", "proved"),
        (f"2*(1 - 2^(-x)*exp(-{E}))", "fixed", "proved"),
        # Maurer's bound and more. In base e it is too large for the search, which must go on without that.
        (f"klinv(x, {K}) + 2^(-9000*x)", "fixed", "proved"),
        # The least over a is klinv(x, E), which is false. The last has only log 2 of the complexity.
        ("(1 - a^x*delta^(1/n)*exp(-d/n))/(1 - a)", "uniform", "refuted"),
        (f"2*(1 - 2^(-x - {E}))", "fixed", "refuted"),
    ],
)
def test_catonis_function_in_another_base(b, kind, status):
    parameters = [Parameter("a", 0, 1, kind=kind)] if "a^" in b else []
    assert prove(Bound("based", D=KL, b=b, parameters=parameters)).status == status


def test_a_number_of_many_digits_does_not_hold_up_the_search():
    """Root isolation cannot be interrupted, and would take minutes here."""
    proof = prove(Bound("guarded", D="t*log(t + 1e-300)*(1 - 1e-25)", b=f"klinv(x, {K})"))
    assert proof.status == "unknown"
    assert str(proof_search.OUT_OF_TIME) not in proof.steps


@pytest.mark.parametrize(
    ("name", "b", "status"),
    [
        # With M above 1, each is at least the named bound. For Seeger's that is Bernoulli's inequality.
        ("catoni", "x + lam*(M*d + log(1/delta)) + 1/(8*lam*n)", "proved"),
        ("seeger", "klinv(x, M*(d + log((n/M + 1)/delta))/n)", "proved"),
        ("tolstikhin-seldin", f"M*x + sqrt(2*M*x*{K}) + 2*{K}", "proved"),
        ("catoni-2007", "(1 - exp(-C*x - (d + M + log(1/delta))/n))/(1 - exp(-C))", "proved"),
        # This one falls without limit as d grows.
        ("mcallester-2013", "(x + lam*(2 - M)*(d + log(1/delta))/n)/(1 - 1/(2*lam))", "refuted"),
    ],
)
@pytest.mark.parametrize("M", ["(1 + 10^11*log(1 + 1e-10) + 10^11*log(1 + 2e-10))", "(1 + 10^12*log(256))"])
def test_a_large_multiple_of_a_logarithm_is_never_worked_out_as_a_power(name, b, status, M):
    """Under an exponential, sympy would fill the memory with 256**(10**12)."""
    bound = Bound("multiple", D=KL, b=b.replace("M", M), parameters=pacregistry.get(name).parameters)
    assert prove(bound).status == status


def test_a_large_multiple_of_a_logarithm_does_not_hold_up_the_assumptions():
    """At n = 1 the sample size m is about 1/11, so at d = 0 and delta near 1 the root is not real."""
    m = "(n/(1 + 10^11*log(1 + 1e-10)))"
    bound = Bound("multiple", D=KL, b=f"x + sqrt((d + log(2*sqrt({m})/delta))/(2*{m}))")
    assert pacregistry.check(bound).status == "refuted"
