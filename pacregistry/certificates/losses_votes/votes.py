"""`certify_vote`: an upper bound on the true error of a weighted majority vote, from the voters' predictions.

A `VoteBound` is evaluated at its statistics of single voters and of pairs, for each setting in its grid.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from pacregistry import margins
from pacregistry.arguments import matrices
from pacregistry.arguments.labels import Labels
from pacregistry.arguments.votes import ClassesLike, read_ballots
from pacregistry.bounds.registry.lookup import BoundLike, get
from pacregistry.bounds.statistics import N_PAIR, VoteBound
from pacregistry.certificates.certify import Certificate
from pacregistry.certificates.delta_split import Ledger
from pacregistry.certificates.divergences.distributions import Categorical, distributions_on_rows
from pacregistry.certificates.divergences.divergence import kl_divergence
from pacregistry.certificates.losses_votes.statistic_formula import (
    NamedFloats,
    SettingResult,
    StatisticFormula,
)
from pacregistry.certificates.losses_votes.vote_statistics import Tallies
from pacregistry.certificates.losses_votes.vote_weights import WeightSearch
from pacregistry.certificates.records.hashes import hashes
from pacregistry.certificates.union_grid import grid_settings
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Numbers
from pacregistry.pickling import public

VoterWeights: TypeAlias = Numbers | Categorical | Literal["optimal"] | None

OUT_OF_BAG_CONDITION = (
    "Each voter must depend only on examples on which it is not scored, with a mask fixed before the data."
)
HELD_OUT_CONDITION = "The voters must have been chosen without these examples."


@public
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class VoteCertificate(Certificate):
    """A `Certificate` for the true error of the weighted majority vote.

    `risk` is the empirical Gibbs risk, the weighted mean of the voters' error rates. `n` is the minimum
    number of examples on which a voter is scored.

    Attributes:
        weights: Each voter's weight. The certificate is only for the vote with these weights.
        statistics: The bound's statistics other than the Gibbs risk, by name.
        n_pair: The minimum number of examples on which two voters are both scored, or None if the bound does
            not use pairs.
        examples: The total number of examples.
        masked: Whether a mask gave the examples on which each voter is scored.
    """

    weights: Floats
    statistics: dict[str, float]
    n_pair: int | None
    examples: int
    masked: bool

    _kind = "vote"

    @property
    def meaning(self) -> str:
        """The statement that the certificate makes, and its conditions, in words."""
        whole_sample = replace(self, n=float(self.examples))
        statement = whole_sample._statement(
            "the true error of the weighted hard vote, in which a tie is an error", ""
        )
        return f"{statement} {OUT_OF_BAG_CONDITION if self.masked else HELD_OUT_CONDITION}"


@dataclass(frozen=True)
class Vote:
    """The checked data and weights of `certify_vote`. `posterior` is None if it is to be optimised."""

    tallies: Tallies
    posterior: Categorical | None
    prior: Categorical


def read_vote(
    predictions: ClassesLike,
    labels: ClassesLike,
    weights: VoterWeights,
    prior: Numbers | Categorical | None,
    mask: Numbers | None,
    names: Sequence[str] = (),
    *,
    partial: bool,
    normalize: bool,
) -> Vote:
    if isinstance(weights, str) and weights != "optimal":
        raise PacRegistryError(
            f"weights = {weights!r} must be numbers, 'optimal', or None for equal weights."
        )
    ballots = read_ballots(predictions, labels, mask, names)
    axes, is_optimised = ballots.labels.axes, isinstance(weights, str)
    matrices.require_one_row_order("predictions", axes, weights=weights, prior=prior, mask=mask)
    posterior, on_voters = distributions_on_rows(
        "predictions", len(ballots.wrong), axes, None if is_optimised else weights, prior, partial, normalize
    )
    return Vote(Tallies(ballots), None if is_optimised else posterior, on_voters)


def get_vote_bound(bound: BoundLike) -> VoteBound:
    bound = get(bound)
    if not isinstance(bound, VoteBound):
        raise PacRegistryError(
            f"{bound.name} is for a predictor drawn from the posterior, and not for the vote. "
            'names("vote") and `pacregistry list` give the bounds for a vote.'
        )
    return bound


def certify_vote(
    bound: BoundLike,
    predictions: ClassesLike,
    labels: ClassesLike,
    weights: VoterWeights = None,
    *,
    delta: float,
    prior: Numbers | Categorical | None = None,
    mask: Numbers | None = None,
    choices: int = 1,
    partial: bool = False,
    normalize: bool = False,
) -> VoteCertificate:
    """An upper bound on the true error of a weighted majority vote, in which a tie counts as an error.

    The vote is hard: each voter gives its weight to one class. An average of probabilities is not covered.

    Args:
        bound: One of `names("vote")`, or a `VoteBound`.
        predictions: One row for each voter and one column for each example. Classes are numbers or text.
        labels: The true class of each example.
        weights: Each voter's weight. The weights are normalised, and by default equal. "optimal"
            minimises the bound. Weights may depend on the data.
        delta: The failure probability.
        prior: One weight for each voter, chosen before the data. The default is uniform.
        mask: The shape of `predictions`, and True where a voter may be scored, such as out of its bag. It
            must not depend on the data. Without a mask, no voter may have seen any of the examples.
        choices: The number of options that were declared before seeing the data and picked from afterwards.
            `delta` is split over them.
        partial: If the prior's masses add up to less than 1, the rest is on predictors that are not listed.
        normalize: If the prior's masses add up to less than 1, they are relative weights to be scaled up.
    """
    bound = get_vote_bound(bound)
    vote = read_vote(predictions, labels, weights, prior, mask, partial=partial, normalize=normalize)
    certificate, ballots = certify_checked_vote(bound, vote, delta, choices), vote.tallies.ballots
    recorded: dict[str, object] = {
        "risk": certificate.risk,
        "kl": certificate.divergence,
        "statistics": dict(certificate.statistics),
    }
    recorded |= {"n": certificate.n, "n_pair": certificate.n_pair, "delta": delta, "choices": choices}
    recorded |= {
        "examples": certificate.examples,
        "classes": len(ballots.classes),
        "masked": certificate.masked,
    }
    arrays = {**vote.tallies.bitsets, "weights": np.asarray(certificate.weights)}
    return replace(
        certificate, _inputs=recorded, _hashes=hashes(**arrays, prior_log_weights=vote.prior.log_weights)
    )


def certify_checked_vote(
    bound: VoteBound, vote: Vote, delta: float, choices: float, cells: int = 1
) -> VoteCertificate:
    """`certify_vote` for checked arguments. A joint table splits delta over its `cells`."""
    tallies, ballots = vote.tallies, vote.tallies.ballots
    if bound.two_classes and len(ballots.classes) > 2:
        raise PacRegistryError(
            f"{bound.name} holds for two classes only, and the labels and predictions have "
            f"{len(ballots.classes)}: {ballots.classes!r:.80}."
        )
    settings, share = grid_settings(bound, tallies.n, delta, choices, cells)
    n_pair = None
    if bound.uses_pairs:
        if vote.posterior is None:
            tallies.require_pair_matrix_fits()
        if (n_pair := tallies.n_pair) < bound.min_n:
            raise PacRegistryError(
                f"Two voters have only {n_pair} examples in common, and {bound.name} needs {bound.min_n}."
            )
        settings = [setting | {N_PAIR.name: float(n_pair)} for setting in settings]
    best, weights = min(
        (_evaluate(bound, vote, setting) for setting in settings), key=lambda pair: pair[0].value
    )
    return VoteCertificate(
        bound,
        best.parameters,
        best.value,
        best.symbols["x"],
        best.symbols["d"],
        float(tallies.n),
        Ledger((share,), best.steps),
        weights=Labels(ballots.labels.axes[:1]).on(weights),
        statistics=best.statistics,
        n_pair=n_pair,
        examples=tallies.examples,
        masked=ballots.scored is not None,
    )


def _evaluate(bound: VoteBound, vote: Vote, setting: NamedFloats) -> tuple[SettingResult, Floats]:
    """The bound at one setting of its grid, and the voters' weights."""
    formula, posterior, tuned = StatisticFormula(bound, bound.expression, setting), vote.posterior, None
    statistics = {
        s.name: vote.tallies.statistic(s, setting, repeated=posterior is None) for s in bound.statistics
    }
    if posterior is None:
        # The search only proposes weights. Their certificate is computed as for any other weights.
        log_prior = vote.prior.log_weights + vote.prior._log_listed
        proposed, tuned = WeightSearch(formula, statistics, log_prior).run(vote.tallies.error_rates)
        posterior = Categorical(proposed)
    weights = np.exp(posterior.log_weights)
    point = {name: statistic(weights)[0] for name, statistic in statistics.items()}
    point["d"] = float(kl_divergence(posterior, vote.prior))
    tuned = formula.tune(point) if tuned is None else tuned
    for parameter in bound.open_of_kind("uniform"):
        # A search only comes close to a kink at 0, and would report a value such as -2.6e-14.
        low, high = parameter.at(setting["n"]).limits
        if abs(tuned[parameter.name]) < margins.SEARCH * min(-low, high, 1):
            tuned[parameter.name] = 0.0
    return formula.result(point, tuned), weights
