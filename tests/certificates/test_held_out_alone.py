"""`certify` with a held-out score and nothing else."""

import json
import math
from pathlib import Path

import pytest
from scipy.stats import beta

from pacregistry import certify_table
from support import refused

SCORE = {"test_risk": 0.1, "test_n": 1000, "delta": 0.05}


def test_from_flags(cli):
    line = "certify --test-risk 0.1 --test-n 1000 --delta 0.05 --holdout-method binomial"
    [row] = json.loads(cli(f"{line} --format json").out)["rows"]
    assert row["held-out"] == pytest.approx(0.1169915321, rel=1e-9)
    assert "maurer" not in row and "0.11700" in cli(line).out


def test_choices_are_made_on_the_held_out_examples():
    [row] = certify_table(None, **SCORE, choices=10, holdout_method="binomial")
    assert row["held-out"] == pytest.approx(beta.isf(0.005, 101, 900), rel=1e-9)


def test_in_another_range():
    [row] = certify_table(None, **SCORE | {"test_risk": 3}, loss_range=(0, 10), holdout_method="hoeffding")
    assert row["held-out"] == pytest.approx(3 + 10 * math.sqrt(math.log(20) / 2000), rel=1e-12)


@pytest.mark.parametrize(
    "text",
    [
        "model,test_error,n_test\nsvm,0.1,1000\nboost,0.1,1000\n",
        "model;train_error;n;test_accuracy;n_test\nsvm;0,01;5000;0,9;1000\nboost;0;5000;0,9;1000\n",
        '[{"test_risk": 0.1, "test_n": 1000}, {"test_risk": 0.1, "test_n": 1000}]',
        '{"results": [{"test_risk": 0.1, "test_n": 1000}, {"test_risk": 0.1, "test_n": 1000}]}',
    ],
)
@pytest.mark.parametrize("form", ["json", "csv"])
def test_from_a_file_and_back(text, form, cli):
    Path("scores").write_text(text)
    cli(f"certify scores --delta 0.05 --joint --holdout-method binomial -o saved.{form}")
    table = certify_table(f"saved.{form}", holdout_method="binomial")
    assert [row["held-out"] for row in table] == pytest.approx([beta.isf(0.025, 101, 900)] * 2, rel=1e-9)


def test_what_it_refuses(cli):
    assert "--test-n is needed" in cli("certify --test-risk 0.1 -n 1000 --delta 0.05", 2).err
    assert "needs only --test-risk and --test-n" in cli("certify --risk 0.1 -n 1000 --delta 0.05", 2).err
    with refused("mc_delta", "one predictor that was scored"):
        certify_table(None, **SCORE, mc_samples=100, mc_delta=0.01)
    with refused("test_risk = 1.5"):
        certify_table(None, **SCORE | {"test_risk": 1.5})


def test_a_refused_estimator_is_pointed_here():
    ensemble = pytest.importorskip("sklearn.ensemble")
    from pacregistry.adapters.sklearn import certify_ensemble

    X, y = [[i] for i in range(20)], [0, 1] * 10
    for model in (
        ensemble.GradientBoostingClassifier(n_estimators=2),
        ensemble.RandomForestClassifier(2, class_weight="balanced"),
        ensemble.ExtraTreesClassifier(2),
    ):
        with refused("holdout_bound(", "certify --test-risk"):
            certify_ensemble("vote-tandem", model.fit(X, y), X, y, delta=0.05)


def test_a_word_is_not_taken_for_true():
    with refused("prefix_free = 'no' must be True or False"):
        certify_table(None, risk=0.1, bits=30, n=1000, delta=0.05, prefix_free="no")
