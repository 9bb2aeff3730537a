"""The weighted majority vote of a fitted ensemble's members, as a classifier."""

import copy

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import column_or_1d

from pacregistry.adapters.sklearn.rows import (
    FeatureRows,
    Features,
    are_training_rows,
    member_columns,
    validate_rows,
)
from pacregistry.adapters.sklearn.supported import require_ensemble
from pacregistry.arguments import masses, matrices
from pacregistry.arguments.votes import ClassArray, ClassesLike, TrainingVotes
from pacregistry.hints import Floats, Integers, Numbers
from pacregistry.pickling import public_in


@public_in("pacregistry.adapters.sklearn")
class HardVote:
    """The weighted majority vote of an ensemble's members. A tie goes to the first class in `classes_`.

    This differs from the ensemble's own `predict`, which averages the members' class probabilities.

    Args:
        ensemble: A fitted forest or bagging classifier.
        weights: A weight for each member. The default is equal weights.

    Attributes:
        classes_: The ensemble's classes.
        weights: The members' weights, normalised to sum to 1.
    """

    def __init__(self, ensemble: BaseEstimator, weights: Numbers | None = None) -> None:
        require_ensemble(ensemble)
        # A copy, so that fitting the ensemble again does not change this vote.
        self._ensemble = copy.copy(ensemble)
        self._ensemble.estimators_ = list(ensemble.estimators_)
        self.classes_: ClassArray = ensemble.classes_
        logs = matrices.row_weights("weights", weights, "the ensemble", len(ensemble.estimators_), ())
        self.weights: Floats = np.exp(masses.normalise(logs)[0])

    def _class_indices(self, voter: int, rows: FeatureRows) -> Integers:
        """One member's predictions. Members are fitted to indices into `classes_`, and so predict those."""
        predicted = self._ensemble.estimators_[voter].predict(member_columns(self._ensemble, voter, rows))
        return np.asarray(predicted, dtype=np.int64)

    def votes(self, X: Features) -> ClassArray:
        """The class that each member predicts for each row of X, as a matrix for `certify_vote`.

        The matrix has a row for each member and a column for each example. If X is recognised as the
        ensemble's training data, `certify_vote` accepts the matrix only with an out-of-bag `mask`.

        Args:
            X: Features, with the columns that the ensemble was fitted on.
        """
        rows = validate_rows(self._ensemble, X)
        indices = np.array([self._class_indices(voter, rows) for voter in range(len(self.weights))])
        votes = np.asarray(self.classes_[indices])
        return votes.view(TrainingVotes) if are_training_rows(self._ensemble, rows, indices) else votes

    def predict(self, X: Features) -> ClassArray:
        """For each row of X, the class whose voters have the largest total weight.

        Args:
            X: Features, with the columns that the ensemble was fitted on.
        """
        rows = validate_rows(self._ensemble, X)
        totals = np.zeros((rows.shape[0], len(self.classes_)))
        for voter in np.flatnonzero(self.weights):
            totals[np.arange(len(totals)), self._class_indices(int(voter), rows)] += self.weights[voter]
        return np.asarray(self.classes_[totals.argmax(axis=1)])

    def score(self, X: Features, y: ClassesLike) -> float:
        """The accuracy of the vote.

        Args:
            X: Features, with the columns that the ensemble was fitted on.
            y: The label of each row of X.
        """
        return float(np.mean(self.predict(X) == column_or_1d(y)))

    def __repr__(self) -> str:
        return f"HardVote({len(self.weights)} voters, {len(self.classes_)} classes)"
