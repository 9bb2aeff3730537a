import pickle

import numpy as np
import pytest

pytest.importorskip("sklearn")

import sklearn
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from losses_votes import exact
from pacregistry import certify_vote
from pacregistry.adapters.sklearn import HardVote, certify_ensemble, supported
from support import refused

EVERY, ALL_LABELS = make_classification(400, 6, n_informative=4, n_classes=3, flip_y=0.1, random_state=0)
X, Y, FRESH = EVERY[:200], ALL_LABELS[:200], EVERY[200:]


def forest(**settings):
    return RandomForestClassifier(**({"n_estimators": 3, "random_state": 0} | settings))


def bagged(member=None, **settings):
    return BaggingClassifier(member, **({"n_estimators": 3, "random_state": 0} | settings))


def in_pipeline(step):
    return make_pipeline(step()) if hasattr(step, "predict") else make_pipeline(step(), GaussianNB())


ACCEPTED = [
    forest(),
    forest(max_samples=0.4, criterion="entropy", min_samples_leaf=0.03, ccp_alpha=0.01),
    forest(max_samples=90, max_leaf_nodes=9, min_weight_fraction_leaf=0.02, min_impurity_decrease=0.005),
    ExtraTreesClassifier(3, bootstrap=True, min_samples_split=0.1, random_state=0),
    bagged(max_features=0.5, bootstrap_features=True),
    bagged(max_features=4, max_samples=0.5, bootstrap=False),
    *(bagged(member()) for member in supported.MEMBERS),
    *(bagged(in_pipeline(step)) for step in supported.PIPELINE_STEPS),
    bagged(make_pipeline(SVC(class_weight="balanced"))),
]


def reads_other_rows(ensemble, features=X):
    """Whether the first member, or its bag, changes when only the rows outside that bag do."""
    first = clone(ensemble).fit(features, Y)
    outside = np.setdiff1d(np.arange(len(Y)), first.estimators_samples_[0])
    changed, labels = features.copy(), Y.copy()
    changed[outside], labels[outside] = 30 * np.random.default_rng(0).normal(size=(len(outside), 6)), 0
    second = clone(ensemble).fit(changed, labels)
    same_bag = np.array_equal(first.estimators_samples_[0], second.estimators_samples_[0])
    return not (
        same_bag and np.array_equal(HardVote(first).votes(FRESH)[0], HardVote(second).votes(FRESH)[0])
    )


def certified(ensemble, features=X, labels=Y, **arguments):
    return certify_ensemble("vote-tandem", ensemble, features, labels, delta=0.05, **arguments)


@pytest.mark.parametrize("ensemble", ACCEPTED)
def test_what_is_accepted_ignores_its_other_rows(ensemble):
    assert not reads_other_rows(ensemble)
    fitted = clone(ensemble).fit(X, Y)
    found = certified(fitted, weights=None)
    columns = getattr(fitted, "estimators_features_", [slice(None)] * 3)
    wrong = np.array([member.predict(X[:, seen]) != Y for member, seen in zip(fitted, columns, strict=True)])
    mask = np.array([~np.isin(np.arange(len(Y)), bag) for bag in fitted.estimators_samples_])
    exact.assert_just_above(found, exact.of_vote("vote-tandem", wrong, mask, [1] * 3, [1] * 3, 0.05))


@pytest.mark.parametrize(
    ("ensemble", "words"),
    [
        (bagged(SVC()), ["SVC", "make_pipeline(SVC())"]),
        (bagged(DecisionTreeClassifier(class_weight="balanced", max_depth=3)), ["class_weight"]),
        (forest(class_weight="balanced", max_depth=3), ["class_weight"]),
    ],
)
def test_what_reads_its_other_rows_is_refused(ensemble, words):
    assert reads_other_rows(ensemble)
    with refused(*words):
        certified(clone(ensemble).fit(X, Y))


def test_missing_values_and_sparse_features():
    gaps = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
    assert not reads_other_rows(forest(), gaps)
    for features in (gaps, csr_matrix(np.maximum(X, 0))):
        fitted = forest(oob_score=False).fit(features, Y)
        assert np.array_equal(
            certified(fitted, features).classifier.votes(FRESH), HardVote(fitted).votes(FRESH)
        )


def test_the_classifier_is_the_weighted_hard_vote():
    pd = pytest.importorskip("pandas")
    names = np.array(["wren", "gull", "owl"])
    frame, fresh = (pd.DataFrame(part, columns=list("abcdef")) for part in (X, FRESH))
    fitted = forest(n_estimators=9, max_depth=2).fit(frame, names[Y])
    found = certified(fitted, frame, pd.Series(names[Y]))
    votes = fitted.classes_[np.array([tree.predict(FRESH) for tree in fitted], dtype=int)]
    expected = fitted.classes_[np.argmax([found.weights @ (votes == c) for c in fitted.classes_], axis=0)]
    assert found.value < certified(fitted, frame, names[Y], weights=None).value
    assert (expected != fitted.predict(fresh)).any()
    with refused("feature names"):
        found.classifier.predict(fresh.iloc[:, ::-1])
    fitted.fit(frame[::-1], names[Y])
    assert np.array_equal(pickle.loads(pickle.dumps(found)).classifier.predict(fresh), expected)
    assert found.classifier.score(fresh, expected) == 1


@pytest.mark.parametrize("ensemble", [forest(max_depth=1), bagged(supported.KNeighborsClassifier(1))])
def test_other_data_is_noticed(ensemble):
    fitted = clone(ensemble).fit(X, Y)
    one_changed = Y.copy()
    one_changed[fitted.estimators_samples_[0][0]] += 1
    for features, labels in ((FRESH, ALL_LABELS[200:]), (X[::-1], Y[::-1]), (X, one_changed % 3), (X + 1, Y)):
        with refused("estimators_[0]", "fitted on"):
            certified(fitted, features, labels)
    with refused("X has 400 rows", "saw 200"):
        certified(fitted, EVERY, ALL_LABELS)
    with refused("y has the classes ['0', '1', '2']"):
        certified(fitted, X, Y.astype(str))
    with refused("y has 199 labels"):
        certified(fitted, X, Y[1:])


@pytest.mark.parametrize("make", [forest, bagged])
def test_settings_that_let_the_data_in(make):
    with refused("sample_weight"):
        certified(make().fit(X, Y, sample_weight=1.0 + Y))
    grown = make(warm_start=True).fit(FRESH, Y).set_params(n_estimators=5).fit(X, Y)
    with refused("warm_start"):
        certified(grown)
    with pytest.raises(ValueError, match=r"warm_start|own bag"):
        certified(grown.set_params(warm_start=False))
    pruned = make().fit(X, Y)
    del pruned.estimators_[-1]
    with refused("cannot be certified out of bag"):
        certified(pruned)
    with refused("nothing is out of bag"):
        certified(make(bootstrap=False).fit(X, Y))
    with refused("not fitted"):
        certified(make())


def test_other_ensembles():
    frozen = make_pipeline(FrozenEstimator(DecisionTreeClassifier().fit(X, Y)))
    with refused("FrozenEstimator"):
        certified(bagged(frozen).fit(X, Y))
    with refused("AdaBoostClassifier", "RandomForestClassifier"):
        certified(AdaBoostClassifier(n_estimators=2).fit(X, Y))
    with refused("2 outputs"):
        certified(forest().fit(X, np.c_[Y, Y]))
    # On a validation set, how the members were fitted does not matter.
    votes = HardVote(bagged(SVC()).fit(X, Y)).votes(FRESH)
    found = certify_vote("vote-tandem", votes, ALL_LABELS[200:], delta=0.05)
    exact.assert_just_above(
        found, exact.of_vote("vote-tandem", votes != ALL_LABELS[200:], None, [1] * 3, [1] * 3, 0.05)
    )


NOISE, COINS = np.random.default_rng(0).normal(size=(300, 5)), np.random.default_rng(1).integers(0, 2, 300)


@pytest.mark.parametrize("stored", [np.asarray, csr_matrix])
def test_copies_of_rows_do_not_count_unless_they_are_declared_independent(stored):
    rows, labels = stored(np.vstack([NOISE, NOISE, NOISE.astype(np.float32)])), np.tile(COINS, 3)
    fitted = forest().fit(rows, labels)
    with refused("600 of the 900 rows are copies", "allow_duplicates=True"):
        certify_ensemble("vote-first-order", fitted, rows, labels, delta=0.05)
    assert certify_ensemble("vote-first-order", fitted, rows, labels, delta=0.05, allow_duplicates=True).n


@pytest.mark.parametrize(
    "ensemble",
    [forest(n_estimators=20), ExtraTreesClassifier(5, random_state=0), bagged(n_estimators=20)],
    ids=["forest", "extra", "bagged"],
)
@pytest.mark.parametrize("order", [np.arange(200), np.arange(200)[::-1], np.arange(300)])
def test_votes_on_the_training_rows_are_refused(ensemble, order):
    """The labels are coin flips, so the true risk is 1/2."""
    vote = HardVote(ensemble.fit(NOISE[:200], COINS[:200]))
    with refused("fitted on", "validation set"):
        certify_vote("vote-first-order", vote.votes(NOISE[order]), COINS[order], delta=0.05)
    assert certify_vote("vote-first-order", vote.votes(NOISE[200:]), COINS[200:], delta=0.05).value >= 0.5


def test_votes_on_the_training_rows_may_be_scored_out_of_bag():
    fitted = forest(n_estimators=10).fit(NOISE, COINS)
    mask = np.array([~np.isin(np.arange(300), bag) for bag in fitted.estimators_samples_])
    votes = HardVote(fitted).votes(NOISE)
    assert certify_vote("vote-first-order", votes, COINS, delta=0.05, mask=mask).value >= 0.5
    for given in (votes, np.asarray(votes)):
        with refused("wrong way round"):
            certify_vote("vote-first-order", given, COINS, delta=0.05, mask=~mask)


def test_a_missing_value_gives_a_certificate_or_its_true_cause():
    """Up to scikit-learn 1.8, an extra tree draws other random numbers once it has seen a NaN in any row."""
    rows = NOISE.copy()
    rows[0, 0] = np.nan
    fitted = ExtraTreesClassifier(10, bootstrap=True, random_state=0).fit(rows, COINS)
    if tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 9):
        assert certify_ensemble("vote-first-order", fitted, rows, COINS, delta=0.05).value >= 0.5
    else:
        with refused("missing values only there", "Fill them"):
            certify_ensemble("vote-first-order", fitted, rows, COINS, delta=0.05)
