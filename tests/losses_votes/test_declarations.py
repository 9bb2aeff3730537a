import copy
import inspect
import math
import pickle

import pytest

import pacregistry
from pacregistry import LossBound, Parameter, RiskPrior, Statistic, VoteBound, certify_losses, check
from support import ROOT, refused

LOSSES = ["empirical-bernstein", "unexpected-bernstein", "split-kl", "coin-betting", "betting-bernstein"]
VOTES = ["vote-first-order", "vote-tandem", "vote-disagreement", "vote-c", "vote-cctnd"]
S = {"n": 100, "delta": 0.05}
PRIOR = RiskPrior([0.1, 0.3])


def test_the_usual_lists_leave_them_out():
    assert (pacregistry.names("losses"), pacregistry.names("vote")) == (LOSSES, VOTES)
    listed = {*pacregistry.names(), *(b.name for plugin in pacregistry.plugins() for b in plugin.bounds)}
    assert not listed & {*LOSSES, *VOTES}
    for name in (*LOSSES, *VOTES, "split-kl:mu=0.3"):
        bound = pacregistry.get(name)
        assert bound.reference
        assert pickle.loads(pickle.dumps(bound)) == bound
        assert bound.name in repr(bound)
        assert bound.name in bound._repr_latex_()


@pytest.mark.parametrize("name", ["split-kl", "coin-betting", "vote-tandem"])
def test_they_are_bounds_without_an_attribute_b(name):
    bound = pacregistry.get(name)
    assert isinstance(bound, pacregistry.Bound)
    assert not hasattr(bound, "b")
    assert dict(inspect.getmembers(bound))["formula"] == bound.formula
    with refused(name, "outside the class"):
        _ = bound.b


@pytest.mark.parametrize(
    "bound",
    [
        LossBound("in-b", b="x + abs(1 - d)"),
        LossBound("in-least-over", b="x + j", least_over=("j", "1 + abs(3 - n)")),
        LossBound("in-a-range", b="x + a", parameters=[Parameter("a", 0, "1 + abs(3 - n)")]),
        VoteBound("in-a-statistic", b="s", statistics=[Statistic("s", "abs(other - loss)")]),
    ],
    ids=lambda bound: bound.name,
)
def test_a_formula_that_sympy_would_rewrite_survives_pickling_and_copying(bound):
    for item in (bound, *bound.parameters, *bound.statistics):
        assert pickle.loads(pickle.dumps(item)) == copy.deepcopy(item) == copy.copy(item) == item


def test_bounds_pickled_by_0_2_0_equal_todays_and_still_certify():
    results = pickle.loads((ROOT / "tests/releases/0.2.0/results.pickle").read_bytes())
    bounds = {
        result.bound.name: result.bound
        for call, result in results.items()
        if "certify_losses(" in call or "certify_vote(" in call
    }
    for name in (*LOSSES, *VOTES):
        old, new = bounds[name].family, pacregistry.get(name)
        assert (old, hash(old), old.formula) == (new, hash(new), new.formula)
    # x + m2 + 2*(d + log(1/delta))/n, with x = 1/2, m2 = 1/4, d = 0 and n = 100.
    found = certify_losses(bounds["squares"], [[0.5] * 100], delta=math.exp(-1))
    assert found.value == pytest.approx(0.77, rel=1e-9)


CALLS = {
    "b_min": lambda b: pacregistry.b_min(b, 0.5, 0.5, **S),
    "b_min, assumed": lambda b: pacregistry.b_min(b, 0.5, 0.5, assume=True, **S),
    "q_bar": lambda b: pacregistry.q_bar(b, 0.5, 0.2, **S),
    "sufficient_mass": lambda b: pacregistry.sufficient_mass(b, 0.1, 0.3, **S),
    "b_min_interval": lambda b: pacregistry.b_min_interval(b, 0.5, 0.5, **S),
    "optimal_posterior": lambda b: pacregistry.optimal_posterior(b, PRIOR, **S),
    "lower_limit": lambda b: pacregistry.lower_limit(b, PRIOR, **S),
    "diagnose": lambda b: pacregistry.diagnose(b, PRIOR, 0.2, **S),
    "derive": lambda b: pacregistry.derive(b),
    "certify": lambda b: pacregistry.certify(b, 0.1, kl=1, **S),
    "sample_size": lambda b: pacregistry.sample_size(b, risk=0.1, target=0.2, kl=1, delta=0.05),
    "objective": lambda b: pacregistry.objective(b, **S),
    "parameter_grid": lambda b: pacregistry.parameter_grid(b, **S),
    "divergence": lambda b: pacregistry.divergence(b, [1, 0], [1, 1]),
    "audit": lambda b: pacregistry.audit(b),
    "prove": lambda b: pacregistry.prove(b),
    "dominates": lambda b: pacregistry.dominates("maurer", b),
    "tightest": lambda b: pacregistry.tightest([b], 0.1, 1, **S),
    "compare": lambda b: pacregistry.compare([b], r=0.5, target=0.2, **S),
}


@pytest.mark.parametrize("call", CALLS)
def test_results_that_need_the_class_refuse_them(call):
    for name, instead in (("split-kl", "losses"), ("coin-betting", "losses"), ("vote-first-order", "vote")):
        with refused(name, "outside the class", f"certify_{instead}"):
            CALLS[call](name)


def statuses(bound):
    return {verdict.claim: verdict.status for verdict in check(bound).verdicts}


def test_check_gives_each_direction():
    assert statuses("vote-disagreement") == {
        "b does not decrease in x": "proved",
        "D is convex": "proved",
        "b does not decrease in d": "proved",
        "b does not increase in s": "proved",
    }
    assert statuses("vote-cctnd")["b does not decrease in x"] == "refuted"
    assert statuses("empirical-bernstein")["b does not decrease in w"] == "proved"
    assert check("coin-betting").status == "trusted"


def test_the_witness_against_empirical_bernstein_is_a_real_drop():
    witness = check("empirical-bernstein").a2_monotone.witness
    formula = pacregistry.get("empirical-bernstein").formula.subs(witness.at)
    before, after = (formula.subs("d", point).evalf(30) for point in witness.points)
    assert witness.points[0] < witness.points[1]
    assert after < before


def test_a_plugin_of_its_own(cli):
    with open("mine.py", "w") as file:
        file.write(
            "from pacregistry import LossBound, Statistic, hookimpl\n"
            "@hookimpl\n"
            "def pacregistry_bounds():\n"
            "    root = Statistic('r', 'sqrt(loss)')\n"
            "    b = 'r + sqrt((d + log(n/delta))/n)'\n"
            "    return [LossBound('mine', b=b, statistics=[root], tags='main', reference='My own.')]\n"
        )
    assert "b does not decrease in r" in cli("check --plugin mine.py").out
    assert "mine" in pacregistry.names("losses")
    assert "mine" not in pacregistry.names("main")
    found = certify_losses("mine", [[0.25, 0.04, 0, 0.01]], delta=0.5)
    assert found.value == pytest.approx(0.2 + math.sqrt(math.log(8) / 4), rel=1e-9)


def test_a_statistic_of_a_vote_may_be_any_function_of_two_losses():
    lopsided = VoteBound("a", b="z", statistics=[Statistic("z", "(1 + 3*loss*(1 - other))/4")])
    for copies in (1, 3):
        wrong = [[1, 0, 0, 1], [1, 1, 0, 0]] * copies
        # Half the pairs differ, and then the first alone is wrong on a quarter of the examples.
        assert pacregistry.certify_vote(lopsided, wrong, [0] * 4, delta=0.1).statistics == {
            "z": pytest.approx(11 / 32)
        }


def fails(losses, weights, **setting):
    losses[0, 0] = 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"b": "x + w"}, ["stray symbol w"]),
        ({"b": "x + n2"}, ["stray symbol n2"]),
        ({}, ["either a formula b or"]),
        ({"b": "x", "code": fails}, ["not both"]),
        ({"b": "x", "statistics": ["loss"]}, ["Statistic("]),
        ({"b": "x", "statistics": [Statistic("d", "loss")]}, ["'d'", "reserved"]),
        ({"b": "e", "statistics": [Statistic("e", "loss*other")]}, ["stray symbol other"]),
        (
            {
                "b": "m",
                "statistics": [Statistic("m", "loss*u")],
                "parameters": [Parameter("u", 0, 1, kind="uniform")],
            },
            ["stray symbol u"],
        ),
        ({"b": "x + u", "parameters": [Parameter("u", 0, 1)], "grids": {"u": [2]}}, ["u = 2", "outside"]),
        ({"b": "x + u", "parameters": [Parameter("u", 0, 1)]}, ["needs u", "before the data"]),
        ({"b": "x + j", "least_over": ("j", 2, 3)}, ["least_over", "a pair"]),
        ({"b": "x + j", "least_over": ("j", "10**n")}, ["least_over", "from 1 to"]),
        ({"b": "m", "statistics": [Statistic("m", "loss - 1/2")]}, ["none below 0"]),
        ({"b": "m", "statistics": [Statistic("m", "loss + 1")]}, ["declared to be at most 1"]),
        ({"b": "sqrt(x - 1)"}, ["not a real number"]),
        ({"code": fails}, ["code of mine failed", "read-only"]),
        ({"code": lambda *_, **__: math.nan}, ["NaN"]),
    ],
)
def test_faulty_declarations(arguments, words):
    with refused(*words):
        certify_losses(LossBound("mine", **arguments), [[0.0, 0.5, 1.0, 0.0, 0.0]], delta=0.05)
