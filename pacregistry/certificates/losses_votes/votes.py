"""`certify_vote`: from voters' predictions to a bound on the error of their weighted majority vote."""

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
from pacregistry.certificates.divergences.distributions import Categorical, prior_on_rows
from pacregistry.certificates.divergences.divergence import kl_divergence
from pacregistry.certificates.ledger import Ledger
from pacregistry.certificates.losses_votes.statistic_formula import (
    NamedFloats,
    StatisticFormula,
    paid_settings,
    used_parameters,
)
from pacregistry.certificates.losses_votes.vote_statistics import Tallies
from pacregistry.certificates.losses_votes.vote_weights import optimal_weights
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Numbers
from pacregistry.pickling import public

VoterWeights: TypeAlias = Numbers | Categorical | Literal["optimal"] | None

OWN_BAG = (
    "Each voter must be a function of the examples that do not score it, with a mask fixed before the data."
)
NOT_TRAINED = "The voters must have been chosen without these examples."


@public
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class VoteCertificate(Certificate):
    """A `Certificate` for the weighted hard vote. Its `risk` is the weighted mean of the voters' error rates.

    Attributes:
        weights: Each voter's weight. The certificate is for these alone.
        statistics: Those that the formula read beside x, by name.
        n_pair: The least number of examples that score a pair of voters, if the bound uses pairs. `n` is the
            least that score one voter.
        examples: The number of examples in all.
        masked: Whether a mask said where each voter is scored.
    """

    weights: Floats
    statistics: dict[str, float]
    n_pair: int | None
    examples: int
    masked: bool

    @property
    def meaning(self) -> str:
        """What the certificate says, in one line."""
        whole_sample = replace(self, n=float(self.examples))
        statement = whole_sample._statement("the true error of the weighted hard vote, with ties lost,", "")
        return f"{statement} {OWN_BAG if self.masked else NOT_TRAINED}"


@dataclass(frozen=True)
class Vote:
    """The arguments of `certify_vote` that name no bound. `posterior` is None if it is to be optimised."""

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
    matrices.require_one_row_order(
        "predictions", ballots.labels.axes, weights=weights, prior=prior, mask=mask
    )

    def on_voters(name: str, value: object) -> Floats:
        return matrices.row_weights(name, value, "predictions", len(ballots.wrong), ballots.labels.axes)

    posterior = None if isinstance(weights, str) else Categorical(log_weights=on_voters("weights", weights))
    return Vote(
        Tallies(ballots), posterior, prior_on_rows(on_voters("prior", prior), prior, partial, normalize)
    )


def vote_bound(bound: BoundLike) -> VoteBound:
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
    """An upper limit on the true error of a weighted majority vote, in which a tie counts as an error.

    The vote is hard: each voter gives its weight to one class. An average of probabilities is not covered.

    Args:
        bound: One of `names("vote")`, or a `VoteBound`.
        predictions: One row for each voter and one column for each example. Classes are numbers or text.
        labels: The true class of each example.
        weights: Each voter's weight. They are normalised, and by default equal. "optimal" minimises the
            bound. Weights may depend on the data.
        delta: The failure probability.
        prior: One weight for each voter, chosen before the data. The default is uniform.
        mask: The shape of `predictions`, and True where a voter may be scored, such as out of its bag. It
            must not depend on the data. By default no voter has seen any of the examples.
        choices: The number of options that were declared before the data and picked from afterwards.
        partial: The prior's masses add up to less than 1, and the rest is on predictors that are not listed.
        normalize: They add up to less than 1 because they are relative weights, and are to be scaled up.
    """
    bound = vote_bound(bound)
    vote = read_vote(predictions, labels, weights, prior, mask, partial=partial, normalize=normalize)
    return certify_read_vote(bound, vote, delta, choices)


def certify_read_vote(
    bound: VoteBound, vote: Vote, delta: float, choices: float, cells: int = 1
) -> VoteCertificate:
    """`certify_vote`, across the boundary. A joint table splits delta over its `cells`."""
    tallies, ballots = vote.tallies, vote.tallies.ballots
    if bound.two_classes and len(ballots.classes) > 2:
        raise PacRegistryError(
            f"{bound.name} holds for two classes only, and the labels and predictions have "
            f"{len(ballots.classes)}: {ballots.classes!r:.80}."
        )
    settings, share = paid_settings(bound, tallies.n, delta, choices, cells)
    if bound.uses_pairs and vote.posterior is None:
        tallies.require_room_for_pairs()
    n_pair = tallies.n_pair if bound.uses_pairs else None
    if n_pair is not None:
        if n_pair < bound.min_n:
            raise PacRegistryError(
                f"Two voters have only {n_pair} examples in common, and {bound.name} needs {bound.min_n}."
            )
        settings = [setting | {N_PAIR.name: float(n_pair)} for setting in settings]
    value, point, steps, weights = min(
        (_at(bound, vote, setting) for setting in settings), key=lambda at: at[0]
    )
    return VoteCertificate(
        bound,
        used_parameters(bound, point),
        value,
        point["x"],
        point["d"],
        float(tallies.n),
        Ledger((share,), steps),
        weights=Labels(ballots.labels.axes[:1]).on(weights),
        statistics={statistic.name: point[statistic.name] for statistic in bound.statistics[1:]},
        n_pair=n_pair,
        examples=tallies.examples,
        masked=ballots.scored is not None,
    )


def _at(
    bound: VoteBound, vote: Vote, setting: NamedFloats
) -> tuple[float, NamedFloats, tuple[str, ...], Floats]:
    """The bound at one setting; the values that it used; its ledger's steps; and the weights."""
    formula = StatisticFormula(bound, bound.expression, setting)
    tallies = {s.name: vote.tallies.of(s, setting, often=vote.posterior is None) for s in bound.statistics}
    posterior, tuned = vote.posterior, None
    if posterior is None:
        # The search only proposes. The certificate is computed afresh, as for any other weights.
        log_prior = vote.prior.log_weights + vote.prior._log_listed
        found, tuned = optimal_weights(formula, tallies, log_prior, vote.tallies.error_rates)
        posterior = Categorical(found)
    weights = np.exp(posterior.log_weights)
    point = {name: tally(weights)[0] for name, tally in tallies.items()}
    point["d"] = float(kl_divergence(posterior, vote.prior))
    point |= formula.tune(point) if tuned is None else tuned
    for parameter in bound.open_of_kind("uniform"):
        # A search lands only beside a kink at 0, and would report a value such as -2.6e-14.
        low, high = parameter.at(setting["n"]).limits
        if abs(point[parameter.name]) < margins.SEARCH * min(-low, high, 1):
            point[parameter.name] = 0.0
    return formula.upper(point), setting | point, formula.steps(point), weights
