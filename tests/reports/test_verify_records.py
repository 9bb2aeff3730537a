"""Every kind of certificate has a record that `verify` confirms, and that fails once it is altered."""

import hashlib
import json
import math
import pickle
from pathlib import Path

import numpy as np
import pandas
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import pacregistry as pac
from pacregistry import Bound, DiagonalGaussian, LossBound, Parameter, Statistic, certify, verify
from pacregistry.certificates.records.declaration import _parsed, declaration
from pacregistry.symbols import d, delta, n, x
from support import DATA, KL, ROOT, K, refused, times

S = {"n": 2000, "delta": 0.05}
RANDOM = np.random.default_rng(0)
LOSSES = RANDOM.beta(1, 6, (5, 400))
LABELS = RANDOM.integers(0, 2, 400)
VOTES = np.where(RANDOM.random((7, 400)) < 0.12, 1 - LABELS, LABELS)
MASK = RANDOM.random((7, 400)) < 0.8
GAUSSIANS = DiagonalGaussian([0.1] * 1000, 0.95), DiagonalGaussian(0, 1)
WEIGHTS = [0.7, 0.2, 0.1], [0.2, 0.3, 0.5]
RISKS = np.linspace(0.05, 0.5, 40)
MINE = Bound("mine", D=KL, b=f"x + sqrt({K}/2)")


def tail():
    points = np.random.default_rng(0).standard_normal((300, 3))
    measured = pac.measure_tail(
        lambda draws: ((draws @ points.T > 0) != (points[:, 0] > 0)).mean(axis=1),
        3,
        down_to=0.1,
        particles=16,
        steps=3,
        repeats=1,
    )
    return measured.certify("catoni", n=300, delta=0.05, choices=2)


def ensemble():
    forests = pytest.importorskip("sklearn.ensemble")
    from pacregistry.adapters.sklearn import certify_ensemble

    X = np.random.default_rng(0).standard_normal((600, 3))
    forest = forests.RandomForestClassifier(5, random_state=0).fit(X, X[:, 0] > 0)
    return certify_ensemble("vote-tandem", forest, X, X[:, 0] > 0, delta=0.05)


MAKERS = {
    "plain": lambda: certify("maurer", 0.1, kl=20, **S),
    "grid": lambda: certify("catoni", 0.1, kl=20, choices=3, mc_samples=1e5, mc_delta=0.01, **S),
    "set": lambda: certify("catoni:lam=0.001", 2.0, kl=20, loss_range=(-5, 20), **S),
    "uniform": lambda: certify("thiemann", 0.1, kl=20, **S),
    "given": lambda: certify("sub-gaussian:variance=2", 3.0, kl=20, **S),
    "typed": lambda: certify(MINE, 0.1, kl=20, **S),
    "comparator": lambda: certify(Bound.from_comparator("c", "2*(x - p)^2"), 0.1, kl=3, n=100, delta=0.05),
    "from D": lambda: certify(
        Bound.from_divergence("f", "t*log(1 + t)^2").set(lam=3, c=12), 0.1, divergence=9, **S
    ),
    "Gaussians": lambda: certify("maurer", 0.1, divergence=GAUSSIANS, **S),
    "open order": lambda: certify(
        "renyi", [0.1, 0.2], divergence=GAUSSIANS, mc_samples=1e4, mc_delta=0.01, **S
    ),
    "d overflows": lambda: certify(
        Bound("own", D="t^2", b="klinv(x, (log(d) + log(2*sqrt(n)/delta))/n)"),
        0.1,
        divergence=(DiagonalGaussian([1.0] * 900, 1), GAUSSIANS[1]),
        n=1e5,
        delta=0.05,
    ),
    "delta in D": lambda: certify("zcp", 0.1, divergence=WEIGHTS, choices=4, **S),
    "code": lambda: pac.certify_compressed(0.1, bits=300, subsample=1000, subsample_delta=0.01, **S),
    "prior": lambda: pac.optimal_posterior("catoni", RISKS, choices=2, **S),
    "prior, order": lambda: pac.optimal_posterior("renyi", RISKS - 1, loss_range=(-1, 1), **S),
    "prior, other D": lambda: pac.optimal_posterior("total-variation", RISKS, **S),
    "losses, class B": lambda: pac.certify_losses("maurer", LOSSES, delta=0.05, kl_at_most=3),
    "losses, range": lambda: pac.certify_losses("split-kl", 4 * LOSSES, delta=0.05, loss_range=(0, 4)),
    **{
        name: lambda name=name: pac.certify_losses(name, LOSSES, [5, 1, 1, 1, 0], delta=0.05, choices=2)
        for name in pac.names("losses")
        if name != "coin-betting"
    },
    **{
        name: lambda name=name: pac.certify_vote(
            name, VOTES, LABELS, [3, 1, 1, 1, 1, 1, 2], delta=0.05, mask=MASK
        )
        for name in pac.names("vote")
    },
    "optimal vote": lambda: pac.certify_vote("vote-tandem", VOTES, LABELS, "optimal", delta=0.05),
    "tail": tail,
    "ensemble": ensemble,
}


def record(name="plain"):
    return json.loads(MAKERS[name]().to_json(), parse_constant=pytest.fail)


def verified(data, **keywords):
    return verify(json.dumps(data), **keywords)


def scaled(value, factor):
    return (np.asarray(value) + (factor - 1) * np.abs(value)).tolist()


@pytest.mark.parametrize("name", MAKERS)
def test_a_record_passes_until_a_value_or_an_input_is_altered(name):
    data = record(name)
    result = verified(data)
    assert result.passed and not result.failures
    assert [row["recomputed"] for row in result.table] == pytest.approx(np.ravel(data["value"]), rel=1e-9)
    assert verified(data | {"value": scaled(data["value"], 1.01)}).passed

    lower = verified(data | {"value": scaled(data["value"], 1 - 1e-7)})
    assert not lower.passed and not lower and "is below the" in lower.failures[0]
    assert not verified(data | {"confidence": 0.99}).passed
    for key, factor in ("n", 0.8), ("delta", 0.5), ("choices", 2):
        changed = data["inputs"] | {key: round(factor * data["inputs"][key], 2 * (key == "delta"))}
        if key == "n" and data["inputs"].get("n_pair"):
            changed["n_pair"] = data["inputs"]["n_pair"] // 2
        assert not verified(data | {"inputs": changed}).passed, key


def test_what_a_record_holds():
    data = record("grid")
    assert (data["format_version"], data["kind"], data["validity"]) == (3, "posterior", "proved")
    assert data["inputs"] == {"risk": 0.1, "kl": 20, "choices": 3, "loss_range": None, **S} | {
        "mc_samples": 100_000,
        "mc_delta": 0.01,
    }
    assert data["bound"]["D"] == KL and data["bound"]["parameters"][0]["name"] == "lam"
    assert [(share["purpose"], share["delta"]) for share in data["ledger"]["shares"]] == [
        ("PAC-Bayes bound", 0.05),
        ("Monte Carlo estimate", 0.01),
    ]
    assert data["versions"]["pacregistry"] == pac.__version__ and data["versions"]["numpy"] == np.__version__
    assert any("i.i.d." in sentence for sentence in data["assumptions"])


def test_a_tails_record_says_what_it_is_for():
    assert record("tail")["inputs"]["drawn"] is False


def test_the_recomputed_value_is_the_closed_form():
    [row] = verified(record("typed") | {"value": 1}).table
    exact = 0.1 + math.sqrt((20 + math.log(2 * math.sqrt(2000) / 0.05)) / 4000)
    assert row["recomputed"] == pytest.approx(exact, rel=1e-12)


def test_a_matrix_is_held_as_statistics_and_a_hash():
    data = record("empirical-bernstein")
    assert data["hashes"]["losses"] == {
        "shape": [5, 400],
        "dtype": "<f8",
        "sha256": hashlib.sha256(LOSSES.tobytes()).hexdigest(),
    }
    variance = np.average(LOSSES.var(axis=1), weights=[5, 1, 1, 1, 0])
    assert data["inputs"]["statistics"] == {"w": pytest.approx(variance, rel=1e-12)}
    assert any("losses" in sentence and "hashes" in sentence for sentence in verified(data).trusted)
    data["inputs"]["statistics"]["w"] *= 2
    assert not verified(data).passed


def test_a_record_is_of_the_inputs_as_they_were():
    risks = pandas.Series({"narrow": 0.1, "wide": 0.2})
    kls = np.array([5.0, math.inf])
    certificate = certify("mcallester", risks, kl=kls, **S)
    risks[:], kls[:] = 0, 0
    text = pickle.loads(pickle.dumps(certificate)).to_json()
    assert json.loads(text)["inputs"]["kl"] == [5, "inf"]
    assert [(row["place"], row["verdict"]) for row in verify(text).table] == [
        ("narrow", "confirmed"),
        ("wide", "confirmed"),
    ]


@times(3)
@given(
    st.sampled_from(pac.names("main")[:3]),
    st.floats(0, 1),
    st.floats(0, 1e4),
    st.sampled_from([10, 2000, 10**9]),
    st.floats(1e-8, 1e-2),
)
def test_any_value_that_is_lowered_fails(name, risk, kl, size, cut):
    data = json.loads(certify(name, risk, kl=kl, n=size, delta=0.05).to_json())
    assert verified(data).passed
    assert not verified(data | {"value": data["value"] * (1 - cut)}).passed


@pytest.mark.parametrize("name", [*pac.names(), *pac.names("losses"), *pac.names("vote")])
def test_every_declaration_can_be_parsed_again(name):
    declared = json.loads(json.dumps(declaration(pac.get(name))))
    if declared["b"] is not None:
        rebuilt, original = _parsed(declared), pac.get(name)
        assert rebuilt.parameters == original.parameters and rebuilt.limits == original.limits
        point = {"t": 1.3, "x": 0.1, "d": 1.4, "n": 1000, "n2": 500, "delta": 0.05}
        for new, old in zip(rebuilt._formulas, original._formulas, strict=True):
            values = {symbol: point.get(symbol.name, 0.25) for symbol in old.free_symbols}
            assert complex(new.subs(values).evalf()) == pytest.approx(complex(old.subs(values).evalf()))


def test_the_tolerance_is_measured_from_the_smallest_loss():
    data = json.loads(certify("maurer", 1e9 + 0.1, kl=5, loss_range=(1e9, 1e9 + 1), **S).to_json())
    assert verified(data).passed and not verified(data | {"value": data["value"] - 1e-4}).passed


@pytest.mark.parametrize("more", [{"mc_samples": 4, "mc_delta": 0.01}, {"kl_at_most": 0}, {"renyi": 9}])
def test_an_input_that_would_be_ignored_is_refused(more):
    data = record("empirical-bernstein")
    with pytest.raises(pac.PacRegistryError):
        verified(data | {"inputs": data["inputs"] | more})


def test_a_ledger_that_was_altered_fails():
    data = record("grid")
    data["ledger"]["shares"][0]["splits"][0]["count"] = 1
    assert verified(data).failures == ("catoni: its ledger is not the one that its inputs give.",)


@pytest.mark.parametrize(("name", "key", "value"), [("open order", "alpha", 1.5), ("split-kl", "mu", 0.2)])
def test_a_parameter_off_its_grid_fails(name, key, value):
    assert "not on the grid" in verified(record(name) | {"parameters": {key: value}}).failures[0]


def test_a_false_formula_under_a_true_name_fails():
    data = record()
    data["bound"]["b"], data["value"] = "x + d/n", 0.12
    result = verified(data)
    assert result.failures == (
        "maurer (not the catalogue's): it is refuted as a bound, so its values certify nothing.",
    )
    assert result.table[0]["verdict"] == "no certificate"


def test_an_unproved_bound_passes_only_as_unproved():
    bound = LossBound("own", b="x + sqrt(m) + sqrt(d/n)", statistics=[Statistic("m", "loss^2")])
    data = json.loads(pac.certify_losses(bound, LOSSES, delta=0.05).to_json())
    assert "own is a valid bound. That is not proved." in verified(data).trusted
    assert verified(data).passed and not verified(data | {"validity": "cited"}).passed


def test_a_value_from_code_is_not_confirmed():
    result = verify(pac.certify_losses("coin-betting", LOSSES, delta=0.05).to_json())
    assert not result.passed and result.table[0]["verdict"] == "not recomputed"


def test_a_plugins_function_must_be_given():
    twice = pac.TrustedFunction("twice", lambda u: 2 * u, domain=(1, math.inf), range=(2, math.inf))
    b = x + sympy.sqrt((d + sympy.log(twice(n) / delta)) / n)
    text = certify(bound := Bound("own", D=KL, b=b), 0.1, kl=3, **S, assume=True).to_json()
    with refused("cannot be built from the record alone", "install that plugin"):
        verify(text)
    assert any("installed code: twice" in sentence for sentence in verify(text, bounds=bound).trusted)


def test_a_parameter_may_be_called_e():
    bound = Bound("own", D=KL, b=f"x + exp(1)*e + sqrt({K}/2)", parameters=Parameter("e", 0, 1)).set(e=0.01)
    certificate = certify(bound, 0.1, kl=3, **S)
    assert verify(certificate.to_json()).table[0]["recomputed"] == certificate.value


PAYLOAD = "__import__('pathlib').Path('ran').touch()"


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("plain", ("bound", "b")),
        ("plain", ("bound", "D")),
        ("plain", ("bound", "max_loss")),
        ("plain", ("inputs", "risk")),
        ("set", ("bound", "settings", "lam")),
        ("set", ("bound", "parameters", 0, "high")),
        ("comparator", ("bound", "comparator")),
        ("split-kl", ("bound", "statistics", 0, "of")),
    ],
)
def test_no_code_in_a_record_is_run(name, path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    part = data = record(name)
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = PAYLOAD
    with pytest.raises(pac.PacRegistryError):
        verified(data)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format_version": 4}, ["format_version = 4", "Upgrade"]),
        ({"value": None}, ["value = None must be a number"]),
        ({"value": [0.3, 0.3]}, ["shape"]),
        ({"kind": "vote"}, ["maurer gives no certificate of the kind 'vote'"]),
        ({"inputs": {"risk": 0.1, "kl": 3, "n": 10, "delta": 0.05}}, ["lacks 'choices'"]),
        ({"inputs": {"risk": 0.1, "kl": 3, "n": 10, "delta": 0.05, "choice": 1}}, ["Did you mean 'choices'"]),
        ({"inputs": {"risk": 1.1, "kl": 3, "n": 10, "delta": 0.05, "choices": 1}}, ["risk = 1.1"]),
        ({"bound": 3}, ["damaged record"]),
    ],
)
def test_a_damaged_record_names_the_cause(change, words):
    with refused(*words):
        verified(record() | change)


def test_what_has_no_record():
    old = pickle.loads((ROOT / "tests/releases/0.2.0/results.pickle").read_bytes())
    with refused("before 0.3.0", "Compute it again"):
        next(item for item in old.values() if type(item) is pac.Certificate).to_json()
    with refused("to_json()"):
        verify(MAKERS["plain"]())


def test_the_command(cli):
    good = record()
    Path("one.json").write_text("\ufeff" + json.dumps(good, indent=1).replace("\n", "\r\n"), "utf-16")
    Path("two.jsonl").write_text(f"{json.dumps(good)}\n{json.dumps(good | {'value': 0.1})}\n")
    assert "passed, with 1 of 1 confirmed" in cli("verify one.json").out
    rows = json.loads(cli("verify two.jsonl --format json", 1).out)["rows"]
    assert [(row["place"], row["verdict"]) for row in rows] == [("1", "confirmed"), ("2", "too low")]
    assert "Cannot read" in cli("verify none.json", 2).err


def test_stored_records_still_pass():
    """The file was written when format 3 was new, with one record of each kind."""
    result = verify(DATA / "records.jsonl")
    assert result.passed and {row["verdict"] for row in result.table} == {"confirmed"}
    assert len(result.table) >= 9
