"""Catalogue formulas with random mistakes: the prover and the audit each run, and never both succeed."""

import collections
import dataclasses

import pytest
import sympy
from hypothesis import given, reject
from hypothesis import strategies as st

import pacregistry
from pacregistry import Bound, Parameter
from pacregistry.bounds.parsing import parse
from pacregistry.bounds.registry.premises import shipped_premises
from pacregistry.symbols import d, delta, n, t, x
from pacregistry.validity.audit.search import refute
from pacregistry.validity.proof import _attempt
from support import times
from validity.step_checker import false_steps

# The unbounded two are left out, since their given parameters have no meaning once D or the range changes.
BOUNDS = [bound for bound in map(pacregistry.get, pacregistry.names()) if bound.max_loss == 1]
FACTORS = st.sampled_from([sympy.Rational(f) for f in ("2", "1/2", "101/100", "99/100", "10", "1/10", "5/4")])
DIVERGENCES = [t * sympy.log(t), -sympy.log(t), t**2, (t - 1) ** 2, abs(t - 1) / 2, (sympy.sqrt(t) - 1) ** 2]
# The lower end of the range of u and v, and a sum that is 0 somewhere inside it.
SQUARES = [
    ("-oo", "u^2 + v^2"),
    ("-oo", "u^2*v^2 + v^4"),
    (0, "log(u)^2 + log(v)^2"),
    (-1, "u^2 + (u - v)^2"),
]
TOUCHING = ["(20*delta - 1)^2", "(n - 1000)^2", "(n*delta - 1)^2", "log(2*delta)^2"]
AWKWARD = {
    "floor(tanh(150))": 0,
    "1 - floor(tanh(150))": 1,
    "floor(log2(2^31 - 1)) - 30": 0,
    "ceil(log2(2^40 + 1)) - 40": 1,
    "Piecewise((0, log(1 + 1e-10) > 0), (1, True))": 0,
    "Piecewise((1, exp(-200) + 1 > 1), (0, True))": 1,
}
# These stay in the formula, so the provers must tell them from 1, or from each other.
NEAR_ONE = [
    parse(text)
    for text in (
        "tanh(150)",
        "1 + log(1 + exp(-200))",
        "1 - 10^9*log(1 + 1e-10)",
        "1 + 10^9*log(1 + 1e-10)",
        "1 - exp(199)*log(1 + exp(-200))",
        "Piecewise((1/2, log(1 + 1/(10^10*n)) > 0), (1, True))",
    )
]


def subexpressions(node, path=()):
    """The path to each subexpression that a mutation may replace."""
    yield path, node
    if node.func in (sympy.Add, sympy.Mul, sympy.log, sympy.exp, sympy.Min, pacregistry.symbols.klinv):
        for index, part in enumerate(node.args):
            yield from subexpressions(part, (*path, index))
    elif node.is_Pow:
        yield from subexpressions(node.base, (*path, 0))


def replace_at(node, path, value):
    if not path:
        return value
    parts = list(node.args)
    parts[path[0]] = replace_at(parts[path[0]], path[1:], value)
    return node.func(*parts)


def another_constant(draw, declared):
    path, part = draw(st.sampled_from(list(subexpressions(declared["b"]))))
    declared["b"] = replace_at(declared["b"], path, part * draw(FACTORS))


def a_dropped_term(draw, declared):
    sums = [(path, part) for path, part in subexpressions(declared["b"]) if part.is_Add]
    if sums:
        path, total = draw(st.sampled_from(sums))
        declared["b"] = replace_at(declared["b"], path, total - draw(st.sampled_from(total.args)))


def another_argument(draw, declared):
    symbol = draw(st.sampled_from([d, delta, n]))
    declared["b"] = declared["b"].xreplace({symbol: symbol * draw(FACTORS)})


def another_kind(draw, declared):
    swapped = {"fixed": "uniform", "uniform": "fixed"}
    declared["parameters"] = [dataclasses.replace(p, kind=swapped[p.kind]) for p in declared["parameters"]]


def another_divergence(draw, declared):
    declared["D"] = draw(st.sampled_from([*DIVERGENCES, declared["D"] * 2, declared["D"] / 2]))


def another_range(draw, declared):
    scale = draw(FACTORS)
    declared["max_loss"] = float(declared["max_loss"] * scale)
    if draw(st.booleans()):
        declared["b"] = scale * declared["b"].xreplace({x: x / scale})


def real_parameters(draw, declared):
    """Adds a sum of squares that can be 0, times a factor that either touches 0 or goes just below it."""
    kind, low, squares = draw(st.sampled_from(["fixed", "uniform"])), *draw(st.sampled_from(SQUARES))
    if not any(p.name == "u" for p in declared["parameters"]):
        declared["parameters"] = [
            *declared["parameters"],
            *(Parameter(u, low, "oo", kind=kind) for u in "uv"),
        ]
        factor = parse(draw(st.sampled_from(TOUCHING))) - draw(st.sampled_from([0, sympy.Rational(1, 10**6)]))
        symbols = {sympy.Symbol(p.name): p.symbol for p in declared["parameters"]}
        terms = sympy.Add.make_args(parse(squares, ["u", "v"]).xreplace(symbols))
        declared["b"] += sum(term * factor for term in terms)


def an_awkward_constant(draw, declared):
    """Multiplies a part by 0 or 1, written so that a few digits would take it for the other."""
    path, part = draw(st.sampled_from(list(subexpressions(declared["b"]))))
    text, value = draw(st.sampled_from(list(AWKWARD.items())))
    zero_or_one = parse(text)
    assert zero_or_one == value
    declared["b"] = replace_at(declared["b"], path, part * draw(st.sampled_from([zero_or_one, *NEAR_ONE])))


MUTATIONS = [
    another_constant,
    a_dropped_term,
    another_argument,
    another_kind,
    another_divergence,
    another_range,
    real_parameters,
    an_awkward_constant,
]


@st.composite
def mutants(draw):
    original = draw(st.sampled_from(BOUNDS))
    declared = {name: getattr(original, name) for name in ("D", "b", "parameters", "min_n", "max_loss")}
    before = dict(declared, parameters=list(original.parameters))
    try:
        for mutation in draw(st.lists(st.sampled_from(MUTATIONS), min_size=1, max_size=2)):
            mutation(draw, declared)
        used = declared["D"].free_symbols | declared["b"].free_symbols
        declared["parameters"] = [p for p in declared["parameters"] if p.symbol in used]
        if declared == before:
            reject()
        return Bound("mutant", **declared)
    except pacregistry.PacRegistryError:
        reject()


@pytest.mark.slow
def test_no_mutant_is_both_proved_and_refuted():
    tally = collections.Counter()

    @times(3)
    @given(mutants())
    def run(bound):
        try:
            proof, hints, _ = _attempt(bound, shipped_premises())
        except TimeoutError:
            reject()
        assert false_steps(proof._steps) == []
        case = refute(bound, hints)
        assert not (proof.passed and case), f"{bound.D}, {bound.b}\n{proof}\n{case}"
        tally.update(all=1, proved=proof.passed, refuted=case is not None)

    run()
    print(tally)  # For a long run, with -s.
    assert min(tally["proved"], tally["refuted"]) >= tally["all"] / 5, tally
