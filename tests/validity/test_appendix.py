"""A verdict in LaTeX is fit for an appendix. None of these tests needs TeX."""

import math
import pickle
import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import sympy

import pacregistry
from pacregistry import Bound, Dominance, Parameter, Premise, Proof, TrustedFunction, dominates, get, prove
from pacregistry.bounds.registry.premises import shipped_premises
from pacregistry.inequalities.steps import Step, formulas_of
from pacregistry.symbols import d, delta, n, x
from pacregistry.validity import proof
from pacregistry.validity.appendix import formulas
from pacregistry.validity.appendix.sentences import sentence
from support import KL, E, K
from validity.test_steps import ORDERED, RULES

BOUNDS = {name: get(name) for name in pacregistry.names()} | RULES
OPEN = "klinv(x, (d + log((sqrt(n) + 2)/delta))/n)"
MATHEMATICS = re.compile(r"(?<!\\)\$.*?(?<!\\)\$|\\\[.*?\\\]|\\begin\{(\w+\*)\}.*?\\end\{\1\}", re.DOTALL)


@cache
def unaudited(bound, *premises):
    return proof._attempt(bound, (*shipped_premises(), *premises)).proof


def between(environment, latex):
    return latex.partition(rf"\begin{{{environment}}}")[2].partition(rf"\end{{{environment}}}")[0]


def assert_well_formed(latex):
    body = re.sub(r"(?m)^%.*", "", latex).partition(r"\begin{thebibliography}")[0]
    cited = re.findall(r"\\cite\[.*?\]\{(\w+)\}", body)
    assert re.findall(r"\\bibitem\[.*?\]\{(\w+)\}", latex) == sorted(set(cited))
    assert re.findall(r"% @\w+\{(\w+),", latex) == sorted(set(cited))
    assert body.count("{") == body.count("}")
    assert re.findall(r"\\begin\{(.*?)\}", body).count("proof") == body.count(r"\end{theorem}")
    words = MATHEMATICS.sub("", re.sub(r"\\cite\[.*?\]\{\w+\}|i\.i\.d\.|\(s\)", "", body))
    assert re.findall(r"[\d=<>^_$\[\]]|(?<!')\b(?:[b-z]|kl|klinv|oo|lam|delta|xi)\b", words) == []
    assert re.findall(r"premise|germain|Checked|not proved here|reference of|audited", words) == []


@pytest.mark.parametrize("name", BOUNDS)
def test_a_valid_bound_is_a_theorem_with_a_proof(name):
    latex = unaudited(BOUNDS[name]).latex()
    assert_well_formed(latex)
    assert latex.startswith("% Needs the packages amsmath, amssymb and amsthm.\n\\ifdefined\\theorem")
    statement = between("theorem", latex)
    assert "Suppose" not in statement
    assert "Assume that the function" not in statement
    for text in (statement, statement + between("proof", latex)):
        assert (r"\mathrm{kl}^{-1}" in text) == ("be the largest" in text)
        assert (r"\xi" in text) == (r"\xi(n) = \sum" in text)
    assert r"\cite[" in latex or "We derive" in latex


@pytest.mark.parametrize(("tighter", "looser", "setting"), ORDERED)
def test_a_dominance_is_a_theorem(tighter, looser, setting):
    latex = dominates(tighter, looser, **setting).latex()
    assert_well_formed(latex)
    assert r"\leq b$" in between("theorem", latex)


def test_each_bound_in_a_comparison_has_its_own_divergence_and_quantifiers():
    assert "d'" in dominates("renyi:alpha=2", "renyi:alpha=3").latex()
    assert r"\inf_{\lambda} b'" in dominates("thiemann", "quadratic").latex()
    assert "one choice of $C$ in $b'$, made before the data" in dominates("catoni-2007", "catoni").latex()


@pytest.mark.parametrize(
    ("spec", "before", "inside"),
    [
        ("catoni", r"\lambda \in \left(0, \infty\right)", ""),
        ("catoni:lam=1e-5", r"\lambda = 1 \times 10^{-5}", ""),
        ("mcallester", r"n \geq 2", ""),
        ("sub-gaussian", r"$[0, \infty)$", ""),
        ("thiemann", "a prior", r"\lambda \in \left(0, 2\right)"),
    ],
)
def test_only_a_uniform_parameter_is_inside_the_probability(spec, before, inside):
    statement = between("theorem", prove(spec).latex())
    assert before in statement.partition("and then draw")[0]
    event = statement.partition("with probability")[2]
    assert inside in event
    assert (r"\in " in event) == bool(inside)


def test_a_built_in_condition_is_mathematics_in_the_users_symbol():
    v = Parameter("v", 0, "oo", kind="given", condition=get("sub-gaussian").parameters[1].condition)
    bound = Bound("mine", D=KL, b=f"x + {E} + v/2", parameters=v, max_loss="oo")
    statement = between("theorem", unaudited(bound).latex())
    assert r"\frac{s^2 \cdot v}{2}" in statement
    assert "variance" not in statement


@pytest.mark.parametrize("name", ["total-variation", "sub-gamma"])
def test_a_derived_premise_is_attributed_to_nobody(name):
    latex = prove(name).latex()
    assert "We derive" in latex
    assert r"\cite" not in latex
    assert "thebibliography" not in latex


def test_each_upper_bound_on_xi_has_its_own_justification():
    assert r"\cite[Lemma~19]" in prove("maurer").latex()
    assert "Lemma~19" not in prove("betting").latex()
    assert "Stirling" in prove("betting").latex()
    for m in range(1, 60):
        xi = sum(math.perm(m, j) / m**j for j in range(m + 1))
        assert xi == pytest.approx(
            sum(math.comb(m, k) * k**k * (m - k) ** (m - k) for k in range(m + 1)) / m**m
        )
        assert (
            xi
            <= math.sqrt(math.pi * m / 2) * math.exp(1 / (12 * m)) + 2 / 3
            < math.sqrt(math.pi * m / 2) + 0.8
        )


@pytest.mark.parametrize(
    ("verdict", "opening"),
    [
        (lambda: prove(Bound("low", D=KL, b=f"x + 2*{E}")), "A false claim"),
        (lambda: prove(Bound("low", D=KL, b=f"klinv(x, {E})")), "A false claim"),
        (lambda: dominates("pinsker", "maurer"), "A false claim"),
        (lambda: unaudited(Bound("open", D=KL, b=OPEN)), "An open claim"),
    ],
)
def test_what_is_not_proved_is_no_theorem(verdict, opening):
    latex = verdict().latex()
    assert_well_formed(latex)
    assert rf"\paragraph{{{opening}.}}" in latex
    assert r"\begin{theorem}" not in latex


def test_a_callers_premise_is_a_hypothesis_even_under_a_built_in_name():
    mine = Bound("germain", D=KL, b=OPEN, reference=r"100% of \input{x}")
    verdict = unaudited(Bound("f", D=KL, b=f"{OPEN} + 1/n"), Premise(mine))
    latex = verdict.latex()
    assert r"Suppose that the assumed bound \texttt{germain} is valid." in between("theorem", latex)
    assert r"100\% of \textbackslash{}input\{x\}" in latex
    assert r"\cite" not in latex
    assert pickle.loads(pickle.dumps(verdict)).latex() == latex


def test_a_users_function_is_a_hypothesis_even_under_a_built_in_name():
    mine = TrustedFunction("xi", np.sqrt, domain=(1, math.inf), range=(1, math.inf), monotone="increasing")
    statement = between("theorem", unaudited(Bound("f", D=KL, b=get("pinsker").b + mine(n))).latex())
    assert r"Assume that the function $\xi$ is increasing" in statement
    assert r"\sum" not in statement


def test_users_words_stay_text():
    function = TrustedFunction(r"\input{f}", np.abs, range=(0, math.inf))
    given = Parameter("a_b_", 0, 1, kind="given", condition=r"50% of \input{x} & t^2")
    b = get("pinsker").b + given.symbol + function(n)
    latex = unaudited(Bound("my_b", D=KL, b=b, parameters=given)).latex()
    assert r"\input" not in latex
    assert r"\mathrm{a\_b\_}" in latex
    assert r"50\% of \textbackslash{}input\{x\} \& t\textasciicircum{}2" in latex
    assert sentence(Step("By {}.", ("b",)), {}) == r"By \texttt{b}."


@pytest.mark.parametrize("name", "bPQR")
def test_a_parameter_is_not_taken_for_the_theorems_notation(name):
    bound = Bound("f", D=KL, b=f"x + {E}/{name} + {name}/8", parameters=[Parameter(name, 0, "oo")])
    statement = between("theorem", unaudited(bound).latex())
    assert rf"$\mathsf{{{name}}} \in" in statement
    assert r"R{\left(Q \right)} \leq" in statement


def test_overlapping_cases_say_that_the_first_is_in_force():
    b = f"piecewise((x + {E} + 1/8, n < 5), (x + 2*{E} + 1/16, delta < 1/2), (x + 4*{E} + 1/32, True))"
    latex = unaudited(Bound("f", D=KL, b=b)).latex()
    assert r"\text{else if } \delta" in between("theorem", latex)
    assert r"Otherwise, where $\delta" in between("proof", latex)


def test_several_proofs_share_one_opening_and_one_bibliography():
    verdicts = [prove(name) for name in ("maurer", "pinsker", "catoni")]
    latex = pacregistry.proof_table(verdicts, steps=True).render("latex")
    assert_well_formed(latex)
    assert [latex.count(text) for text in (r"\begin{theorem}", r"\newtheorem", r"\bibitem")] == [3, 1, 2]

    mixed = pacregistry.proof_table([*verdicts, unaudited(Bound("open", D=KL, b=OPEN))]).render("latex")
    assert "booktabs" in mixed.splitlines()[0]
    assert r"\toprule" in mixed


def test_old_pickles_are_typeset():
    results = [
        result
        for path in Path(__file__).parents[1].glob("releases/*/results.pickle")
        for result in pickle.loads(path.read_bytes()).values()
    ]
    verdicts = [result for result in results if isinstance(result, Proof | Dominance)]
    assert verdicts
    for verdict in verdicts:
        assert_well_formed(verdict.latex())
        assert "Assume" not in verdict.latex()
    assert all(repr(result) for result in results if isinstance(result, Premise))


def test_a_formula_reads_as_in_a_paper():
    assert formulas.typeset(Bound("f", D=KL, b=f"x + sqrt({K}/2)").b) == (
        r"x + \sqrt{\frac{d + \log{\left(\frac{2 \sqrt{n}}{\delta} \right)}}{2 n}}"
    )
    normal_form = d - sympy.log(delta) + sympy.log(n) / 2 + sympy.log(2)
    assert formulas.typeset(normal_form) == r"d + \log{\left(\frac{2 \sqrt{n}}{\delta} \right)}"


def test_joining_roots_and_logarithms_keeps_every_value():
    printed = sympy.Tuple(*(f for bound in BOUNDS.values() for f in formulas_of(unaudited(bound)._steps)))
    pairs = [(total, sympy.Add(*formulas.joined_logarithms(total))) for total in printed.atoms(sympy.Add)]
    pairs += [(product, formulas.joined_roots(product)) for product in printed.atoms(sympy.Mul)]
    changed = [(before, after) for before, after in pairs if before != after]
    assert len(changed) > 40
    point = dict.fromkeys(printed.free_symbols, sympy.Float(0.7)) | {x: 0.2, d: 0.9, n: 7, delta: 0.05}
    for before, after in changed:
        assert float(after.subs(point)) == pytest.approx(float(before.subs(point)), rel=1e-12)


def test_a_long_formula_is_broken_or_has_named_parts():
    assert r"\begin{multline*}" in prove("thiemann").latex()
    assert r"\text{where } w_{1} =" in dominates("thiemann", "quadratic").latex()
