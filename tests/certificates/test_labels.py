"""Reading arguments: pandas labels, and numbers from other libraries."""

import math

import numpy as np
import pytest

import oracle
import pacregistry
from pacregistry import Categorical, DiagonalGaussian, certify, kl_divergence
from support import refused

pd = pytest.importorskip("pandas")

AT = {"n": 1000, "delta": 0.05}
RISK = pd.Series({"a": 0.02, "b": 0.3})

# Two values for every argument that broadcasts.
SETTING = {"n": (1000, 5000), "delta": (0.05, 0.001)}
RUN = SETTING | {"risk": (0.02, 0.3), "kl": (1, 30), "choices": (10**6, 1)}
RUN |= {"mc_samples": (10**4, 10**5), "mc_delta": (0.01, 0.002)}
PLAN = RUN | {"target": (0.2, 0.5)}
CODE = {
    "bits": (10, 100),
    "subsample": (100, 500),
    "subsample_delta": (0.01, 0.02),
    "subsample_choices": (1, 9),
}


def without(values, *names):
    return {name: value for name, value in values.items() if name not in names}


CALLS = {
    "certify": RUN,
    "sample_size": without(PLAN, "n"),
    "max_risk": without(PLAN, "risk"),
    "max_divergence": without(PLAN, "kl"),
    "mc_sample_size": without(PLAN, "mc_samples"),
    "b_min": SETTING | {"r": (0.02, 0.3), "q": (0.99, 0.4)},
    "log_q_bar": SETTING | {"r": (0.02, 0.3), "target": (0.019, 0.2)},
    "certify_compressed": without(RUN, "kl", "mc_samples", "mc_delta") | CODE,
    "holdout_bound": SETTING | {"risk": (0.02, 0.3)},
    "kl_inverse": {"x": (0.02, 0.3), "c": (1, 0.01)},
}


@pytest.mark.parametrize("name", CALLS)
def test_every_argument_is_paired_by_label(name):
    def call(arguments):
        bound = [] if name in ("certify_compressed", "holdout_bound", "kl_inverse") else ["mcallester"]
        result = getattr(pacregistry, name)(*bound, **arguments)
        return getattr(result, "value", result)

    values = CALLS[name]
    expected = {label: call({k: v[i] for k, v in values.items()}) for i, label in enumerate("ab")}
    assert expected["a"] != expected["b"]
    series = {key: pd.Series(pair, ["a", "b"]) for key, pair in values.items()}
    for key in values:
        assert call(series | {key: series[key][::-1]}).to_dict() == pytest.approx(expected, rel=1e-9), key


def test_a_series_gets_its_index_back():
    found = certify("maurer", RISK, kl=1, choices=pd.Series({"b": 1, "a": 10**6}), **AT)
    assert found.value["a"] == pytest.approx(0.06427597, abs=5e-9)
    tuned = certify("thiemann", RISK, kl=1, **AT)
    plan = pacregistry.sample_size("maurer", RISK, 0.1, kl=1, delta=0.05)
    for field in (found.risk, found.divergence, found.vacuous, tuned.parameters["lam"], plan.n):
        assert list(field.index) == ["a", "b"]
    assert plan.status.to_dict() == {"a": "reachable", "b": "unreachable"}


def test_a_series_beside_a_frame_follows_the_axis_that_has_its_labels():
    frame, kl = pd.DataFrame({"x": RISK, "y": RISK / 2}), pd.Series({"b": 1, "a": 200})
    true = float(oracle.klinv(0.01, (200 + math.log(2 * math.sqrt(1000) / 0.05)) / 1000))
    assert certify("maurer", frame, kl=kl, **AT).value.loc["a", "y"] == pytest.approx(true, rel=1e-12)
    assert certify("maurer", frame.T, kl=kl, **AT).value.loc["y", "a"] == pytest.approx(true, rel=1e-12)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"kl": pd.Series([1, 2])}, "different indexes"),
        ({"kl": pd.Series([1, 2], ["a", "a"])}, "different indexes"),
        ({"kl": RISK[::-1], "choices": [1, 2]}, "which order choices is in"),
        ({"kl": [RISK[::-1], RISK[::-1]]}, "list of pandas objects"),
        ({"kl": pd.DataFrame(1, ["a", "b"], ["b", "a"])}, "both the rows and the columns"),
        ({"kl": pd.Series({"b": None, "a": 1}, dtype="Int64")}, "kl['b']"),
        ({"kl": pd.Series({"a": "1", "b": "2"})}, "must be a number"),
        ({"kl": [10**30, "3"]}, "must be a number"),
        ({"kl": 10**400}, "too large for a float"),
    ],
)
def test_what_cannot_be_paired_or_read(arguments, words):
    with refused(words):
        certify("maurer", RISK, **arguments, **AT)


def test_distributions_are_paired_by_label():
    posterior, prior = pd.Series({"a": 1, "b": 0}), pd.Series({"b": 1, "a": 3})
    assert kl_divergence(posterior, prior) == pytest.approx(math.log(4 / 3))
    assert kl_divergence(Categorical(posterior), Categorical(log_weights=np.log(prior))) == pytest.approx(
        math.log(4 / 3)
    )
    gaussian = DiagonalGaussian(posterior, prior)
    assert list(zip(gaussian.mean, gaussian.std, strict=True)) == [(1, 3), (0, 1)]
    assert kl_divergence(gaussian, DiagonalGaussian(posterior[::-1], 1)) == pytest.approx(4 - math.log(3))
    with refused("different indexes"):
        kl_divergence(posterior, pd.Series([1, 3]))
