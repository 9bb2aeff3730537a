"""Recognising rows for the scikit-learn adapter: copies of one another, and an ensemble's training rows.

A fitted ensemble does not keep its rows. But each tree keeps how many fell in each leaf, and the ensemble can
say which it drew for each member.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_matrix, issparse
from scipy.stats import poisson
from sklearn.base import BaseEstimator

from pacregistry.hints import Floats, Integers

FeatureRows: TypeAlias = Floats | csr_matrix

# Fresh rows pass for training rows with a probability of about exp(-this).
_EVIDENCE = 16
# The trees are judged on the same rows, so their evidence overlaps. With many more, it would be overstated.
_MOST_TREES = 32


def copies(rows: FeatureRows, labels: Integers) -> int:
    """How many examples equal an earlier one, in their label and in their features as trees see them."""
    if issparse(rows):
        matrix = csr_matrix(rows, dtype=np.float32, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        spans = map(slice, matrix.indptr[:-1], matrix.indptr[1:])
        keys: list[object] = [(matrix.indices[span].tobytes(), matrix.data[span].tobytes()) for span in spans]
    else:
        # Adding 0 makes -0.0 the same bytes as 0.0.
        keys = [row.tobytes() for row in np.asarray(rows, dtype=np.float32) + np.float32(0)]
    return len(keys) - len(set(zip(keys, labels.tolist(), strict=True)))


def are_training_rows(
    ensemble: BaseEstimator, seen_by: Callable[[int], FeatureRows], choices: Integers
) -> bool:
    """Whether the rows show that the ensemble was fitted on them. False does not show that it was not.

    `seen_by` gives the rows as one member takes them, and `choices` is each member's class for each row.
    """
    bags = ensemble.estimators_samples_
    if len(bags) != len(ensemble.estimators_):
        bags = []
    if hasattr(ensemble.estimators_[0], "tree_"):
        trees = ensemble.estimators_[:_MOST_TREES]
        leaves = [np.asarray(tree.apply(seen_by(index))) for index, tree in enumerate(trees)]
        if _fill_every_leaf(trees, leaves) or _are_the_bags(trees, leaves, bags):
            return True
    return bool(bags) and _agree_in_their_bags(choices, bags)


def _leaf_sizes(tree: BaseEstimator, leaves: Integers) -> tuple[Integers, Integers]:
    """For each leaf, how many training rows it had, and how many of these rows it has."""
    is_leaf = tree.tree_.children_left < 0
    return tree.tree_.n_node_samples[is_leaf], np.bincount(leaves, minlength=is_leaf.size)[is_leaf]


def _fill_every_leaf(trees: list[BaseEstimator], leaves: list[Integers]) -> bool:
    """Rows that hold the training set, in any order, give each leaf at least as many as it had.

    Fresh rows leave some small leaves short. The evidence is the number of those to be expected.
    """
    expected = {}
    for tree, found in zip(trees, leaves, strict=True):
        had, has = _leaf_sizes(tree, found)
        if np.any(has < had):
            return False
        # A leaf with k rows lies between the rows beside them, so it has the mass of about k + 1.
        means = len(found) * (had + 1) / had.sum()
        expected[tree.tree_.threshold.tobytes()] = poisson.cdf(had - 1, means).sum()
    return bool(sum(expected.values()) > _EVIDENCE)


def _are_the_bags(trees: list[BaseEstimator], leaves: list[Integers], bags: list[Integers]) -> bool:
    """If the rows are in their first order, a tree's bag gives each leaf exactly as many as it had."""
    evidence = {}
    for tree, found, bag in zip(trees, leaves, bags, strict=False):
        if bag.max() >= len(found):
            return False
        had, has = _leaf_sizes(tree, found[np.unique(bag)])
        if not np.array_equal(had, has):
            return False
        # Two counts of about k agree by chance with a probability of about 1/sqrt(4 pi k). One is no news.
        evidence[tree.tree_.threshold.tobytes()] = np.log(4 * math.pi * np.sort(had)[:-1]).sum() / 2
    return bool(sum(evidence.values()) > _EVIDENCE)


def _agree_in_their_bags(choices: Integers, bags: list[Integers]) -> bool:
    """Members that drew a row agree on it more than others do, if the rows are in their first order.

    For fresh rows, the difference has mean 0 and is independent from row to row.
    """
    drew = np.zeros(choices.shape, dtype=bool)
    for row, bag in zip(drew, bags, strict=True):
        row[bag[bag < len(row)]] = True
    same = choices[1:] == choices[:-1]
    inside, outside = drew[1:] & drew[:-1], ~drew[1:] & ~drew[:-1]
    usable = inside.any(axis=0) & outside.any(axis=0)
    gaps = np.subtract(
        *((same & pairs).sum(axis=0)[usable] / pairs.sum(axis=0)[usable] for pairs in (inside, outside))
    )
    # A self-normalised sum of symmetric terms has the tail of a standard normal.
    return bool(gaps.sum() > math.sqrt(2 * _EVIDENCE * np.square(gaps).sum()))
