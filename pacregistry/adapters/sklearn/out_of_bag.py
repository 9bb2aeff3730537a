"""Certifying the majority vote of a fitted ensemble, with each member scored on the rows outside its bag.

A member's bag is the rows that were drawn to fit it. Its out-of-bag loss is a valid estimate only if the
member does not depend on the other rows, so each member is refitted on its bag alone and compared.
"""

import copy
from dataclasses import dataclass, fields
from typing import Literal

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import column_or_1d, has_fit_parameter

from pacregistry.adapters.sklearn.hard_vote import HardVote
from pacregistry.adapters.sklearn.rows import (
    FeatureRows,
    Features,
    count_duplicates,
    in_bag_mask,
    member_columns,
    validate_rows,
)
from pacregistry.adapters.sklearn.supported import (
    HELD_OUT_ADVICE,
    require_ensemble,
    require_independent_members,
)
from pacregistry.arguments.votes import ClassesLike
from pacregistry.bounds.registry.lookup import BoundLike
from pacregistry.certificates.losses_votes.votes import VoteCertificate, certify_vote, get_vote_bound
from pacregistry.certificates.records.assumptions import PREPROCESSING
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Integers, Mask, Numbers
from pacregistry.pickling import public_in

_OTHER_DATA = "Pass the X and y that the ensemble was fitted on, with the rows in the same order."


@public_in("pacregistry.adapters.sklearn")
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EnsembleCertificate(VoteCertificate):
    """A `VoteCertificate` for a fitted ensemble, together with the classifier that it certifies.

    Attributes:
        classifier: The weighted majority vote whose true risk is bounded.
    """

    classifier: HardVote

    _kind = "ensemble"

    @property
    def meaning(self) -> str:
        """What the certificate says, and on what conditions."""
        return f"{super().meaning} {PREPROCESSING}"


def _class_indices(ensemble: BaseEstimator, y: ClassesLike, examples: int) -> Integers:
    """The index of each label in the ensemble's `classes_`."""
    try:
        classes, indices = np.unique(column_or_1d(y), return_inverse=True)
    except (TypeError, ValueError) as error:
        raise PacRegistryError(f"y must be one class for each row of X: {error}") from None
    if len(indices) != examples:
        raise PacRegistryError(f"y has {len(indices)} labels, but X has {examples} rows.")
    if classes.tolist() != ensemble.classes_.tolist():
        raise PacRegistryError(
            f"y has the classes {classes.tolist()!r:.80}, but the ensemble has "
            f"{ensemble.classes_.tolist()!r:.80}. {_OTHER_DATA}"
        )
    return np.asarray(indices)


def _is_missing_only_out_of_bag(rows: FeatureRows, bag: Integers) -> bool:
    """Whether some feature has missing values, all outside this bag. Sparse rows cannot have any."""
    if not isinstance(rows, np.ndarray):
        return False
    missing = np.isnan(rows.astype(float))
    return bool(np.any(missing.any(axis=0) & ~missing[bag].any(axis=0)))


def _refit_on_bag(
    ensemble: BaseEstimator, voter: int, bag: Integers, rows: FeatureRows, y: Integers
) -> tuple[BaseEstimator, Integers]:
    """The member refitted on its bag alone, and its predictions. It is an error if they have changed."""
    member, rows = ensemble.estimators_[voter], member_columns(ensemble, voter, rows)
    if has_fit_parameter(member, "sample_weight"):
        # scikit-learn passes every row, weighted by its count in the bag. Out-of-bag rows are overwritten
        # and not dropped, since settings such as min_samples_leaf=0.1 are fractions of the number of rows.
        counts = np.bincount(bag, minlength=len(y))
        source = np.where(counts > 0, np.arange(len(y)), bag[0])
        refit = clone(member).fit(rows[source], y[source], sample_weight=counts)
    else:
        refit = clone(member).fit(rows[bag], y[bag])
    predictions = refit.predict(rows)
    same = np.array_equal(predictions, member.predict(rows))
    # A shallow tree can keep its predictions when a few labels change, but not its probabilities.
    if same and hasattr(member, "tree_"):
        new, old = (tree.predict_proba(rows).max(axis=1) for tree in (refit, member))
        same = np.allclose(new, old, rtol=0)
    if not same and _is_missing_only_out_of_bag(rows, bag):
        raise PacRegistryError(
            f"estimators_[{voter}] depends on rows outside its bag: X has missing values only there, and "
            "this version of scikit-learn grows another tree when it sees any. Fill them in X with a "
            "constant, and fit again."
        )
    if not same:
        raise PacRegistryError(
            f"estimators_[{voter}] differs from a refit on its own bag of this X and y. {_OTHER_DATA} If "
            "you did, then the member was changed after the fit, or the fit was given sample_weight."
        )
    return refit, predictions


def _out_of_bag_mask(ensemble: BaseEstimator, bags: list[Integers], examples: int) -> Mask:
    # scikit-learn has no public record of the number of rows. If `_n_samples` is absent, the refit notices.
    fitted_on = getattr(ensemble, "_n_samples", max(examples, 1 + max(bag.max() for bag in bags)))
    if fitted_on != examples:
        raise PacRegistryError(f"X has {examples} rows, but the ensemble saw {fitted_on}. {_OTHER_DATA}")
    mask = ~in_bag_mask(bags, examples)
    if not mask.any():
        raise PacRegistryError(
            "Every member was fitted on every row, so nothing is out of bag. Fit with bootstrap=True, or "
            f"pass HardVote(ensemble).votes(X) on a validation set to certify_vote. {HELD_OUT_ADVICE}"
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
    """Certify the weighted majority vote of a fitted ensemble, scoring each member on its out-of-bag rows.

    Every member is refitted on its bag alone, and must make the same predictions as before. That takes about
    as long as the first fit. It checks that X and y are the training data, and that no member depends on
    rows outside its bag. It cannot check that the preprocessing and the settings are independent of the data.

    Args:
        bound: One of `names("vote")`, or a `VoteBound`.
        ensemble: A fitted `RandomForestClassifier`, `ExtraTreesClassifier` or `BaggingClassifier`.
        X: The features that the ensemble was fitted on, in the same order.
        y: The label of each row of X.
        weights: The posterior. "optimal" minimises the bound. Otherwise pass a weight for each member, or
            None for equal weights.
        delta: The failure probability.
        prior: A weight for each member, chosen before seeing the data. The default is uniform.
        choices: The number of ensembles or bounds, declared before seeing the data, that this one was picked
            from. A union bound divides delta by it.
        partial: See `certify_vote`.
        normalize: See `certify_vote`.
        allow_duplicates: Declare that equal rows were drawn independently, and are not copies.

    Returns:
        The certificate. It holds for its `classifier`, and not for the ensemble's own `predict`.

    Raises:
        PacRegistryError: If X and y are not the training data, or if a member may depend on rows outside its
            bag, as it may with `class_weight`, `sample_weight`, `warm_start` or an unsupported estimator.
    """
    bound = get_vote_bound(bound)
    require_ensemble(ensemble)
    require_independent_members(ensemble)
    rows, bags = validate_rows(ensemble, X), ensemble.estimators_samples_
    mask = _out_of_bag_mask(ensemble, bags, rows.shape[0])
    labels = _class_indices(ensemble, y, rows.shape[0])
    if not allow_duplicates and (count := count_duplicates(rows, labels)):
        raise PacRegistryError(
            f"{count} of the {len(labels)} rows are copies of others, so a member would be scored on rows "
            "that it was fitted on. If they were drawn independently and happen to be equal, pass "
            "allow_duplicates=True."
        )
    refits = Parallel(n_jobs=ensemble.n_jobs, prefer="threads")(
        delayed(_refit_on_bag)(ensemble, voter, bag, rows, labels) for voter, bag in enumerate(bags)
    )
    predictions = np.array([predicted for _, predicted in refits], dtype=np.int64)
    certificate = certify_vote(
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
    # The classifier uses the refitted members, since those certainly saw only their bags.
    checked = copy.copy(ensemble)
    checked.estimators_ = [member for member, _ in refits]
    values = {field.name: getattr(certificate, field.name) for field in fields(certificate)}
    return EnsembleCertificate(**values, classifier=HardVote(checked, certificate.weights))
