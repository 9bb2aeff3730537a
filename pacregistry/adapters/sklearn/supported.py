"""The scikit-learn ensembles that can be certified out of bag.

Each member must be a function of its own bag, and the bags must not depend on the data. An estimator that
accepts sample weights is passed every row, with weight 0 outside its bag, and many such estimators still read
those rows. So only the classes listed here are accepted. For each, the tests check that changing the
out-of-bag rows leaves the member unchanged.
"""

from typing import NoReturn

from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from pacregistry.errors import PacRegistryError

ENSEMBLES = (RandomForestClassifier, ExtraTreesClassifier, BaggingClassifier)
MEMBERS = (DecisionTreeClassifier, ExtraTreeClassifier, KNeighborsClassifier, LinearDiscriminantAnalysis)
"""Trees drop the rows of weight 0 before they split. The others take no weights, and get only their bag."""
PIPELINE_STEPS = (*MEMBERS, SVC, LogisticRegression, GaussianNB, StandardScaler, MinMaxScaler, PCA)
"""A pipeline takes no weights, so it also gets only its bag."""

HELD_OUT_ADVICE = (
    "Any classifier can be certified from its error rate on held-out examples, with "
    "holdout_bound(error, n=n, delta=delta, method='binomial'), or "
    "`pacregistry certify --test-risk ERROR --test-n N --delta DELTA --holdout-method binomial`."
)


def _class_names(classes: tuple[type, ...]) -> str:
    return ", ".join(kind.__name__ for kind in classes)


def _refuse(reason: str) -> NoReturn:
    raise PacRegistryError(
        f"This ensemble cannot be certified out of bag: {reason}. On a validation set, any ensemble can: "
        f"pass HardVote(ensemble).votes(X) to certify_vote. {HELD_OUT_ADVICE}"
    )


def require_ensemble(ensemble: BaseEstimator) -> None:
    """Refuse anything but a fitted ensemble of classifiers with one output."""
    if not isinstance(ensemble, ENSEMBLES):
        raise PacRegistryError(
            f"ensemble is a {type(ensemble).__name__}, and must be one of {_class_names(ENSEMBLES)}. "
            f"{HELD_OUT_ADVICE}"
        )
    if not getattr(ensemble, "estimators_", None):
        raise PacRegistryError(f"The {type(ensemble).__name__} is not fitted.")
    if getattr(ensemble, "n_outputs_", 1) != 1:
        raise PacRegistryError(
            f"The ensemble has {ensemble.n_outputs_} outputs, but only one is supported. {HELD_OUT_ADVICE}"
        )


def _require_supported_member(member: BaseEstimator) -> None:
    # Types are compared exactly, since a subclass may fit in any way.
    if type(member) is Pipeline:
        for _, step in member.steps:
            if type(step) not in PIPELINE_STEPS:
                supported = _class_names(PIPELINE_STEPS)
                _refuse(f"its pipeline contains {type(step).__name__}, and may contain only {supported}")
    elif type(member) not in MEMBERS:
        name = type(member).__name__
        instead = f"Use make_pipeline({name}()) as the ensemble's estimator, so that it sees only its bag"
        _refuse(
            f"{name} is not known to ignore the rows outside its bag. "
            + (instead if type(member) in PIPELINE_STEPS else f"Supported members: {_class_names(MEMBERS)}")
        )
    elif getattr(member, "class_weight", None) is not None:
        _refuse("its members have a class_weight, which can read the labels outside their bags")


def require_independent_members(ensemble: BaseEstimator) -> None:
    """Refuse an ensemble whose members or bags may depend on the rows that would be used to score them."""
    if type(ensemble) not in ENSEMBLES:
        _refuse(f"{type(ensemble).__name__} is a subclass, which may draw its bags in another way")
    if getattr(ensemble, "class_weight", None) is not None:
        _refuse("it has a class_weight, so the bags and the members can depend on all the labels")
    # scikit-learn has no public record of the weights. Versions without `_sample_weight` do not use them to
    # draw the bags, and there the refit notices.
    if getattr(ensemble, "_sample_weight", None) is not None:
        _refuse("it was fitted with sample_weight, so the bags can depend on the data")
    if ensemble.warm_start or len(ensemble.estimators_samples_) != len(ensemble.estimators_):
        _refuse("with warm_start its members may come from other data, and their number from their scores")
    if len(ensemble.estimators_) != ensemble.n_estimators:
        _refuse(
            f"it has {len(ensemble.estimators_)} members and n_estimators = {ensemble.n_estimators}. To "
            "leave members out, give them weight 0, so that the divergence accounts for the choice"
        )
    for member in ensemble.estimators_:
        _require_supported_member(member)
