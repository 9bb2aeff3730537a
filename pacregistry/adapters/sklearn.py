"""Certifying the hard vote of a fitted scikit-learn forest or bagging ensemble, out of bag.

It needs the `sklearn` extra.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Literal, TypeAlias

import numpy as np
from scipy.sparse import csr_matrix

from pacregistry.arguments import masses, matrices
from pacregistry.arguments.votes import ClassArray, ClassesLike, TrainingVotes
from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.certificates.losses_votes.votes import VoteCertificate, certify_vote, vote_bound
from pacregistry.errors import PacRegistryError, needs_extra
from pacregistry.hints import Floats, HasArray, Integers, Mask, Numbers

with needs_extra("sklearn"):
    from sklearn.base import BaseEstimator, clone
    from sklearn.ensemble import BaggingClassifier
    from sklearn.utils.parallel import Parallel, delayed
    from sklearn.utils.validation import column_or_1d, has_fit_parameter, validate_data

    from pacregistry.adapters.sklearn_rows import FeatureRows, are_training_rows, copies
    from pacregistry.adapters.sklearn_rules import require_ensemble, require_out_of_bag

__all__ = ["EnsembleCertificate", "HardVote", "certify_ensemble"]

Features: TypeAlias = HasArray | Sequence[Sequence[float]] | csr_matrix

_OTHER_DATA = "Give the X and y that it was fitted on, with the rows in the same order."


def _rows(ensemble: BaseEstimator, X: Features) -> FeatureRows:
    """X as the voters take it, after scikit-learn's check of its columns and their names."""
    try:
        return validate_data(
            ensemble, X, reset=False, accept_sparse="csr", dtype=None, ensure_all_finite=False
        )
    except (TypeError, ValueError) as error:
        raise PacRegistryError(f"X does not suit this ensemble: {error}") from None


def _seen_by(ensemble: BaseEstimator, voter: int, rows: FeatureRows) -> FeatureRows:
    return rows[:, ensemble.estimators_features_[voter]] if isinstance(ensemble, BaggingClassifier) else rows


class HardVote:
    """The weighted majority vote of an ensemble's members. A tie goes to the first class in `classes_`.

    The ensemble's own `predict` averages probabilities, which is another classifier.

    Args:
        ensemble: A fitted forest or bagging classifier.
        weights: One for each member. The default is equal weights.

    Attributes:
        classes_: The ensemble's classes.
        weights: The members' weights, normalised.
    """

    def __init__(self, ensemble: BaseEstimator, weights: Numbers | None = None) -> None:
        require_ensemble(ensemble)
        # Fitting the ensemble again must not change this vote.
        self._ensemble = copy.copy(ensemble)
        self._ensemble.estimators_ = list(ensemble.estimators_)
        self.classes_: ClassArray = ensemble.classes_
        logs = matrices.row_weights("weights", weights, "the ensemble", len(ensemble.estimators_), ())
        self.weights: Floats = np.exp(masses.normalised(logs)[0])

    def _choice(self, voter: int, rows: FeatureRows) -> Integers:
        """Members are fitted to the positions of the classes, and so predict those."""
        chosen = self._ensemble.estimators_[voter].predict(_seen_by(self._ensemble, voter, rows))
        return np.asarray(chosen, dtype=np.int64)

    def votes(self, X: Features) -> ClassArray:
        """Each member's class for each row of X, members by rows, as `certify_vote` takes them.

        If X is recognised as the ensemble's training rows, `certify_vote` refuses the result without a mask.

        Args:
            X: Features, with the columns that the ensemble was fitted on.
        """
        rows = _rows(self._ensemble, X)
        chosen = np.array([self._choice(voter, rows) for voter in range(len(self.weights))])
        votes = np.asarray(self.classes_[chosen])
        is_training = are_training_rows(self._ensemble, lambda i: _seen_by(self._ensemble, i, rows), chosen)
        return votes.view(TrainingVotes) if is_training else votes

    def predict(self, X: Features) -> ClassArray:
        """The class with the most weight, for each row of X.

        Args:
            X: Features, with the columns that the ensemble was fitted on.
        """
        rows = _rows(self._ensemble, X)
        totals = np.zeros((rows.shape[0], len(self.classes_)))
        for voter in np.flatnonzero(self.weights):
            totals[np.arange(len(totals)), self._choice(int(voter), rows)] += self.weights[voter]
        return np.asarray(self.classes_[totals.argmax(axis=1)])

    def score(self, X: Features, y: ClassesLike) -> float:
        """The accuracy of the vote.

        Args:
            X: Features, with the columns that the ensemble was fitted on.
            y: Their labels.
        """
        return float(np.mean(self.predict(X) == column_or_1d(y)))

    def __repr__(self) -> str:
        return f"HardVote({len(self.weights)} voters, {len(self.classes_)} classes)"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EnsembleCertificate(VoteCertificate):
    """A `VoteCertificate` for a fitted ensemble.

    Attributes:
        classifier: The weighted hard vote that the certificate is about.
    """

    classifier: HardVote

    @property
    def meaning(self) -> str:
        """What the certificate says, and on what conditions."""
        return (
            f"{super().meaning} The rows must be i.i.d., and any preprocessing and settings must have been "
            "chosen without them."
        )


def _positions(ensemble: BaseEstimator, y: ClassesLike, examples: int) -> Integers:
    """The position of each label among the ensemble's classes."""
    try:
        classes, positions = np.unique(column_or_1d(y), return_inverse=True)
    except (TypeError, ValueError) as error:
        raise PacRegistryError(f"y must be one class for each row of X: {error}") from None
    if len(positions) != examples:
        raise PacRegistryError(f"y has {len(positions)} labels, but X has {examples} rows.")
    if classes.tolist() != ensemble.classes_.tolist():
        raise PacRegistryError(
            f"y has the classes {classes.tolist()!r:.80}, but the ensemble has "
            f"{ensemble.classes_.tolist()!r:.80}. {_OTHER_DATA}"
        )
    return np.asarray(positions)


def _missing_only_outside(rows: FeatureRows, bag: Integers) -> bool:
    """Whether some feature has a NaN, but none in this bag. Sparse rows cannot have one."""
    if not isinstance(rows, np.ndarray):
        return False
    missing = np.isnan(rows.astype(float))
    return bool(np.any(missing.any(axis=0) & ~missing[bag].any(axis=0)))


def _refitted(
    ensemble: BaseEstimator, voter: int, bag: Integers, rows: FeatureRows, y: Integers
) -> tuple[BaseEstimator, Integers]:
    """A member fitted again without a sight of its other rows, and its predictions, which must not change."""
    member, rows = ensemble.estimators_[voter], _seen_by(ensemble, voter, rows)
    if has_fit_parameter(member, "sample_weight"):
        # scikit-learn passes every row, with its count as its weight. Here a row of the bag stands in for
        # each of the others, since settings that are fractions refer to the number of rows.
        counts = np.bincount(bag, minlength=len(y))
        shown = np.where(counts > 0, np.arange(len(y)), bag[0])
        again = clone(member).fit(rows[shown], y[shown], sample_weight=counts)
    else:
        again = clone(member).fit(rows[bag], y[bag])
    predictions = again.predict(rows)
    same = np.array_equal(predictions, member.predict(rows))
    # A shallow tree can keep its predictions when a few labels change, but not its leaves' proportions.
    if same and hasattr(member, "tree_"):
        new, old = (tree.predict_proba(rows).max(axis=1) for tree in (again, member))
        same = np.allclose(new, old, rtol=0)
    if not same and _missing_only_outside(rows, bag):
        raise PacRegistryError(
            f"estimators_[{voter}] depends on rows outside its bag: X has missing values only there, and "
            "this version of scikit-learn grows another tree when it sees any. Fill them in X with a "
            "constant, and fit again."
        )
    if not same:
        raise PacRegistryError(
            f"estimators_[{voter}] is not what its own bag of this X and y gives. {_OTHER_DATA} If they "
            "are, the member was changed after the fit, or the fit was given sample_weight."
        )
    return again, predictions


def _out_of_bag(ensemble: BaseEstimator, bags: list[Integers], examples: int) -> Mask:
    # scikit-learn has no public record of the number of rows. Without this one, the refit still notices.
    fitted_on = getattr(ensemble, "_n_samples", max(examples, 1 + max(bag.max() for bag in bags)))
    if fitted_on != examples:
        raise PacRegistryError(f"X has {examples} rows, but the ensemble saw {fitted_on}. {_OTHER_DATA}")
    mask = np.ones((len(bags), examples), dtype=bool)
    for row, bag in zip(mask, bags, strict=True):
        row[bag] = False
    if not mask.any():
        raise PacRegistryError(
            "Every member was fitted on every row, so nothing is out of bag. Fit with bootstrap=True, or "
            "pass HardVote(ensemble).votes(X) on a validation set to certify_vote."
        )
    return mask


def certify_ensemble(
    bound: BoundLike,
    ensemble: BaseEstimator,
    X: Features,
    y: ClassesLike,
    weights: Numbers | Literal["optimal"] | None = "optimal",
    *,
    delta: float,
    prior: Numbers | None = None,
    choices: int = 1,
    partial: bool = False,
    normalize: bool = False,
    allow_duplicates: bool = False,
) -> EnsembleCertificate:
    """Certify the weighted hard vote of a fitted ensemble, on the rows that each member did not draw.

    Every member is fitted once more, on its bag alone, and must come out the same. That takes about as
    long as the first fit, and shows that X and y are the training data and that no member read other rows.
    It cannot show that X was prepared, and the settings were chosen, without looking at those rows.

    Args:
        bound: One of `names("vote")`, or a `VoteBound`.
        ensemble: A fitted `RandomForestClassifier`, `ExtraTreesClassifier` or `BaggingClassifier`.
        X: The features that it was fitted on, in the same order.
        y: Their labels.
        weights: "optimal" minimises the bound. Otherwise one for each member, or None for equal weights.
        delta: The failure probability.
        prior: One weight for each member, chosen before the data. The default is uniform.
        choices: How many ensembles or bounds, declared before the data, this one was picked from.
        partial: As for `certify_vote`.
        normalize: Likewise.
        allow_duplicates: State that equal rows were drawn independently, and are not copies.

    Returns:
        The certificate. Deploy its `classifier`, and not the ensemble.

    Raises:
        PacRegistryError: If X and y are not the training data, or if a member may have read the rows outside
            its bag, as it may with `class_weight`, `sample_weight`, `warm_start` or an untested estimator.
    """
    bound = vote_bound(bound)
    require_ensemble(ensemble)
    require_out_of_bag(ensemble)
    rows, bags = _rows(ensemble, X), ensemble.estimators_samples_
    mask = _out_of_bag(ensemble, bags, rows.shape[0])
    labels = _positions(ensemble, y, rows.shape[0])
    if not allow_duplicates and (count := copies(rows, labels)):
        raise PacRegistryError(
            f"{count} of the {len(labels)} rows are copies of others, so a member would be scored on rows "
            "that it was fitted on. If they were drawn independently and happen to be equal, pass "
            "allow_duplicates=True."
        )
    refits = Parallel(n_jobs=ensemble.n_jobs, prefer="threads")(
        delayed(_refitted)(ensemble, voter, bag, rows, labels) for voter, bag in enumerate(bags)
    )
    predictions = np.array([predicted for _, predicted in refits], dtype=np.int64)
    found = certify_vote(
        bound,
        predictions,
        labels,
        weights,
        delta=delta,
        prior=prior,
        mask=mask,
        choices=choices,
        partial=partial,
        normalize=normalize,
    )
    # The refitted members are the ones that certainly saw their bags alone.
    checked = copy.copy(ensemble)
    checked.estimators_ = [member for member, _ in refits]
    parts = {field.name: getattr(found, field.name) for field in fields(found)}
    return EnsembleCertificate(**parts, classifier=HardVote(checked, found.weights))
