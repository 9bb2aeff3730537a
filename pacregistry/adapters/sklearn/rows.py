"""Rows of features: validating them, counting duplicates, and recognising an ensemble's training rows.

A fitted ensemble does not keep its training rows. But each tree records how many fell in each leaf, and the
ensemble can list each member's bag, the indices of the rows drawn for it. Three statistical tests compare
given rows with those records.
"""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_matrix, issparse
from scipy.stats import poisson
from sklearn.base import BaseEstimator
from sklearn.ensemble import BaggingClassifier
from sklearn.utils.validation import validate_data

from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, HasArray, Integers, Mask

Features: TypeAlias = HasArray | Sequence[Sequence[float]] | csr_matrix
FeatureRows: TypeAlias = Floats | csr_matrix

# A test mistakes fresh rows for training rows with a probability of about exp(-_EVIDENCE_NATS).
_EVIDENCE_NATS = 16
# All trees see the same rows, so their evidence is correlated. Adding up many more would overstate it.
_MAX_TREES = 32


def validate_rows(ensemble: BaseEstimator, X: Features) -> FeatureRows:
    """X as an array or a CSR matrix, after scikit-learn's check of its columns and their names."""
    try:
        return validate_data(
            ensemble, X, reset=False, accept_sparse="csr", dtype=None, ensure_all_finite=False
        )
    except (TypeError, ValueError) as error:
        raise PacRegistryError(f"X is not valid input for this ensemble: {error}") from None


def member_columns(ensemble: BaseEstimator, voter: int, rows: FeatureRows) -> FeatureRows:
    """The rows, with only the columns that this member was fitted on."""
    return rows[:, ensemble.estimators_features_[voter]] if isinstance(ensemble, BaggingClassifier) else rows


def in_bag_mask(bags: list[Integers], examples: int) -> Mask:
    """For each member and each of the first `examples` rows, whether the row is in the member's bag."""
    mask = np.zeros((len(bags), examples), dtype=bool)
    for row, bag in zip(mask, bags, strict=True):
        row[bag[bag < examples]] = True
    return mask


def count_duplicates(rows: FeatureRows, labels: Integers) -> int:
    """The number of examples that equal an earlier one. Features are compared in float32, as trees do."""
    if issparse(rows):
        matrix = csr_matrix(rows, dtype=np.float32, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        spans = map(slice, matrix.indptr[:-1], matrix.indptr[1:])
        keys: list[object] = [(matrix.indices[span].tobytes(), matrix.data[span].tobytes()) for span in spans]
    else:
        # Adding 0 gives -0.0 the same bytes as 0.0.
        keys = [row.tobytes() for row in np.asarray(rows, dtype=np.float32) + np.float32(0)]
    return len(keys) - len(set(zip(keys, labels.tolist(), strict=True)))


def are_training_rows(ensemble: BaseEstimator, rows: FeatureRows, predictions: Integers) -> bool:
    """Whether there is strong evidence that the ensemble was fitted on these rows. False proves nothing.

    `predictions` has each member's class for each row.
    """
    bags = ensemble.estimators_samples_
    if len(bags) != len(ensemble.estimators_):
        bags = []
    if hasattr(ensemble.estimators_[0], "tree_"):
        trees = ensemble.estimators_[:_MAX_TREES]
        leaves = [np.asarray(tree.apply(member_columns(ensemble, i, rows))) for i, tree in enumerate(trees)]
        if _rows_fill_every_leaf(trees, leaves) or _bags_match_leaf_sizes(trees, leaves, bags):
            return True
    return bool(bags) and _members_agree_more_in_bag(predictions, bags)


def _leaf_sizes(tree: BaseEstimator, leaf_of_row: Integers) -> tuple[Integers, Integers]:
    """For each leaf, the number of training rows in it, and the number of the given rows."""
    is_leaf = tree.tree_.children_left < 0
    return tree.tree_.n_node_samples[is_leaf], np.bincount(leaf_of_row, minlength=is_leaf.size)[is_leaf]


def _rows_fill_every_leaf(trees: list[BaseEstimator], leaves: list[Integers]) -> bool:
    """Rows that include the training set, in any order, give each leaf at least its training size.

    Fresh rows would leave some small leaves short. The evidence is the expected number of such leaves.
    """
    # Keyed by the thresholds, so that identical trees count once.
    evidence = {}
    for tree, leaf_of_row in zip(trees, leaves, strict=True):
        trained, given = _leaf_sizes(tree, leaf_of_row)
        if np.any(given < trained):
            return False
        # A leaf with k rows extends to the neighbouring rows, so it has the probability of about k + 1 rows.
        means = len(leaf_of_row) * (trained + 1) / trained.sum()
        evidence[tree.tree_.threshold.tobytes()] = poisson.cdf(trained - 1, means).sum()
    return bool(sum(evidence.values()) > _EVIDENCE_NATS)


def _bags_match_leaf_sizes(trees: list[BaseEstimator], leaves: list[Integers], bags: list[Integers]) -> bool:
    """For the training rows in their original order, a tree's bag gives each leaf its training size."""
    evidence = {}
    for tree, leaf_of_row, bag in zip(trees, leaves, bags, strict=False):
        if bag.max() >= len(leaf_of_row):
            return False
        trained, given = _leaf_sizes(tree, leaf_of_row[np.unique(bag)])
        if not np.array_equal(trained, given):
            return False
        # Two counts near k are equal by chance with probability about 1/sqrt(4 pi k). The largest count is
        # left out, since the others determine it.
        evidence[tree.tree_.threshold.tobytes()] = np.log(4 * math.pi * np.sort(trained)[:-1]).sum() / 2
    return bool(sum(evidence.values()) > _EVIDENCE_NATS)


def _members_agree_more_in_bag(predictions: Integers, bags: list[Integers]) -> bool:
    """For the training rows in their original order, members agree more on a row if both were fitted on it.

    For fresh rows, the difference in agreement has mean 0 and is independent from row to row.
    """
    in_bag = in_bag_mask(bags, predictions.shape[1])
    agree = predictions[1:] == predictions[:-1]
    both, neither = in_bag[1:] & in_bag[:-1], ~in_bag[1:] & ~in_bag[:-1]
    usable = both.any(axis=0) & neither.any(axis=0)
    gaps = np.subtract(
        *((agree & pairs).sum(axis=0)[usable] / pairs.sum(axis=0)[usable] for pairs in (both, neither))
    )
    # A self-normalised sum of symmetric terms has a sub-Gaussian tail.
    return bool(gaps.sum() > math.sqrt(2 * _EVIDENCE_NATS * np.square(gaps).sum()))
