"""The tables of `losses` and `vote`: several bounds' certificates for one matrix of losses or one vote."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

from pacregistry.arguments.votes import ClassesLike
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.statistics import LossBound, VoteBound
from pacregistry.certificates.divergences.distributions import Categorical
from pacregistry.certificates.loss_scaling import LossRange, range_text
from pacregistry.certificates.losses_votes.losses import (
    WHOLE_SUPPORT,
    LossCertificate,
    LossMatrix,
    certify_matrix,
    get_loss_bound,
    read_losses,
)
from pacregistry.certificates.losses_votes.votes import (
    HELD_OUT_CONDITION,
    OUT_OF_BAG_CONDITION,
    Vote,
    VoteCertificate,
    VoterWeights,
    certify_checked_vote,
    get_vote_bound,
    read_vote,
)
from pacregistry.hints import Numbers
from pacregistry.progress import steps
from pacregistry.reports.certificate_cells import (
    best_joint_notes,
    certificate_columns,
    guarantee,
    holds_value,
    is_weak_certificate,
    nearly_vacuous_notes,
    setting_columns,
)
from pacregistry.reports.selection import Bounds, Candidates, Task
from pacregistry.reports.tables import rounding
from pacregistry.reports.tables.columns import Column, make_table
from pacregistry.reports.tables.table import Table
from pacregistry.reports.wording import parameters_text, validity_notes
from pacregistry.statuses import VALIDITY_LABELS

C = TypeVar("C", bound=LossCertificate | VoteCertificate)

_FROM_NOTE = (
    "From: the empirical risk x, the divergence d, and any statistics that `pacregistry show` defines."
)


def _counted(count: float, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _certificates_table(
    title: str,
    risk: str,
    bounds: Sequence[Bound],
    certify: Callable[[Bound, int], C],
    delta: float,
    choices: float,
    joint: bool,
) -> tuple[Table, list[C]]:
    """One row for each bound, and the certificates in the rows.

    `certify(bound, count)` applies a union bound over `count` rows, and `risk` names what it bounds.
    """
    results = [certify(bound, len(bounds) if joint else 1) for bound in steps(bounds)]
    table = make_table(title, [*_result_columns(results, joint), *setting_columns(results, delta, choices)])
    table.spare = ("from", "parameters")
    best_joint = []
    if not joint and len(bounds) > 1:
        values = {result.untuned: float(result) for result in results if not is_weak_certificate(result)}
        best_joint = best_joint_notes(values, lambda bound: float(certify(bound, len(bounds))))
    note, table.footnote = guarantee(bounds, results[0].ledger.total, joint, best_joint, risk)
    table.notes = [_FROM_NOTE, *_ledger_notes(results), *nearly_vacuous_notes(results), note, *best_joint]
    return table, results


def _result_columns(results: Sequence[C], joint: bool) -> list[Column]:
    bounds, verdicts = [result.untuned for result in results], [result.validity for result in results]
    eligible = [
        math.inf if is_weak_certificate(r) or r.validity in VALIDITY_LABELS else float(r) for r in results
    ]
    tightest = [value == min(eligible) < math.inf for value in eligible]
    tuned = [{name: float(value) for name, value in result.parameters.items()} for result in results]
    trusted = [isinstance(bound, LossBound) and bound.code is not None for bound in bounds]
    pairs = [result.n_pair for result in results if isinstance(result, VoteCertificate)]
    return [
        *certificate_columns(results, tightest, joint),
        Column("tightest", tightest),
        Column("risk", [result.risk for result in results]),
        Column("divergence", [result.divergence for result in results]),
        Column("statistics", [result.statistics for result in results]),
        Column(None, results, "from", _statistics_text),
        Column("parameters", tuned, "parameters", parameters_text, of=(bounds, tuned)),
        Column("n", [int(result.n) for result in results]),
        Column("confidence", [result.confidence for result in results]),
        Column("holds", [holds_value(joint)] * len(results)),
        Column("validity", verdicts, "validity", _validity_text, of=(verdicts, trusted)),
        Column("trusted", trusted),
        *([Column("n_pair", pairs)] if pairs else []),
    ]


def _statistics_text(result: LossCertificate | VoteCertificate) -> str:
    values = {"x": float(result.risk), "d": float(result.divergence), **result.statistics}
    return ", ".join(f"{name}={rounding.significant(value, digits=4)}" for name, value in values.items())


def _validity_text(verdict: str, trusted: bool) -> str:
    return f"{verdict}, trusted code" if trusted else verdict


def _ledger_notes(results: Sequence[C]) -> list[str]:
    """The bounds without a grid of parameters all divide delta alike, so they share one note."""
    shares = [(result.untuned.spec, share) for result in results for share in result.ledger]
    common = [f"Ledger: {share}." for _, share in shares if not share.grid][:1]
    return common + [f"Ledger of {name}: {share}." for name, share in shares if share.grid]


def loss_matrix_table(
    candidates: Candidates, matrix: LossMatrix, *, delta: float, choices: float, joint: bool, assume: bool
) -> Table:
    """`losses_table`, for arguments that have been read."""
    is_kl_only, loss_range = matrix.known_kl is not None, matrix.loss_range
    task = Task(
        assume=assume, kind=LossBound.kind, n=matrix.n, delta=delta, loss_range=loss_range, kl_only=is_kl_only
    )
    selected, skipped = task.select(candidates)
    bounds = [get_loss_bound(bound, assume) for bound in selected]

    def certify(bound: Bound, count: int) -> LossCertificate:
        return certify_matrix(bound, matrix, delta, choices, assume, count)

    shape = f"{_counted(len(matrix.losses), 'predictor')} by {_counted(matrix.n, 'example')}"
    title = f"Certificates from the losses of {shape}"
    risk = "the posterior's true risk" + (f" for a loss in {range_text(loss_range)}" if loss_range else "")
    table, _ = _certificates_table(title, risk, bounds, certify, delta, choices, joint)
    if loss_range not in (None, (0, 1)):
        table.notes.append(
            "Certificates and x are in the loss's own units. Other statistics are of it scaled to [0, 1]."
        )
    scope = f"{WHOLE_SUPPORT}, and the prior must have been fixed before these examples."
    table.notes = [*skipped, *table.notes, scope, *validity_notes(bounds)]
    return table


def losses_table(
    losses: Numbers,
    bounds: Bounds = None,
    weights: Numbers | Categorical | None = None,
    *,
    delta: float,
    kl: float | None = None,
    prior: Numbers | Categorical | None = None,
    choices: int = 1,
    loss_range: LossRange | None = None,
    joint: bool = False,
    partial: bool = False,
    normalize: bool = False,
    assume: bool = False,
) -> Table:
    """The table of `pacregistry losses`: `certify_losses` under several bounds, one to a row.

    Args:
        losses: One row for each predictor and one column for each example.
        bounds: By default the main bounds and `names("losses")`, less any that do not apply.
        weights: The posterior's weight on each row. The default is equal weights.
        delta: The failure probability of each row, or with `joint` of the table.
        kl: KL(posterior || prior) in nats, in place of `prior`.
        prior: The prior's weight on each row. The default is uniform.
        choices: The number of options that were declared before the data and chosen among afterwards.
        loss_range: The smallest and the largest loss, if they are not 0 and 1.
        joint: Apply a union bound over the rows, so that the tightest may be chosen.
        partial: The prior's masses add up to less than 1, and the rest is on predictors that are not listed.
        normalize: The prior's masses are relative weights, to be scaled so that they add up to 1.
        assume: Skip `check` (assumptions A1 and A2) and `prove` (validity).
    """
    candidates = Candidates.of(bounds, LossBound.kind)
    matrix = read_losses(
        losses, weights, kl=kl, prior=prior, loss_range=loss_range, partial=partial, normalize=normalize
    )
    return loss_matrix_table(candidates, matrix, delta=delta, choices=choices, joint=joint, assume=assume)


def majority_vote_table(
    candidates: Candidates, vote: Vote, *, delta: float, choices: float, joint: bool
) -> tuple[Table, list[VoteCertificate]]:
    """`vote_table`, for arguments that have been read, and the certificates in its rows."""
    tallies = vote.tallies
    task = Task(kind=VoteBound.kind, n=tallies.n, classes=len(tallies.ballots.classes))
    selected, skipped = task.select(candidates)
    bounds = list(map(get_vote_bound, selected))

    def certify(bound: Bound, count: int) -> VoteCertificate:
        return certify_checked_vote(get_vote_bound(bound), vote, delta, choices, count)

    shape = f"{_counted(tallies.voters, 'voter')} on {_counted(tallies.examples, 'example')}"
    title = f"Certificates for the majority vote of {shape}"
    risk = "the true error of the weighted hard vote"
    table, results = _certificates_table(title, risk, bounds, certify, delta, choices, joint)
    if vote.posterior is None:
        table.notes.append("Each row is for its own optimal weights.")
        for row, result in zip(table, results, strict=True):
            row["weights"] = result.weights.tolist()
    scope = HELD_OUT_CONDITION
    if tallies.ballots.scored is not None:
        pairs = f", and each pair on {tallies.n_pair}" if any(bound.uses_pairs for bound in bounds) else ""
        scope = f"Each voter is scored on at least {tallies.n} examples{pairs}. {OUT_OF_BAG_CONDITION}"
    table.notes = [*skipped, *table.notes, f"A tie counts as an error. {scope}", *validity_notes(bounds)]
    return table, results


def vote_table(
    predictions: ClassesLike,
    labels: ClassesLike,
    bounds: Bounds = None,
    weights: VoterWeights = None,
    *,
    delta: float,
    prior: Numbers | Categorical | None = None,
    mask: Numbers | None = None,
    choices: int = 1,
    joint: bool = False,
    partial: bool = False,
    normalize: bool = False,
) -> Table:
    """The table of `pacregistry vote`: `certify_vote` under several bounds, one to a row.

    Args:
        predictions: One row for each voter and one column for each example.
        labels: The true class of each example.
        bounds: By default `names("vote")`, less any that do not apply.
        weights: Each voter's weight. With "optimal", each row has its own, under the key "weights".
        delta: The failure probability of each row, or with `joint` of the table.
        prior: One weight for each voter, chosen before the data. The default is uniform.
        mask: True where a voter may be scored.
        choices: The number of options that were declared before the data and chosen among afterwards.
        joint: Apply a union bound over the rows, so that the tightest may be chosen.
        partial: The prior's masses add up to less than 1, and the rest is on predictors that are not listed.
        normalize: The prior's masses are relative weights, to be scaled so that they add up to 1.
    """
    candidates = Candidates.of(bounds, VoteBound.kind)
    vote = read_vote(predictions, labels, weights, prior, mask, partial=partial, normalize=normalize)
    return majority_vote_table(candidates, vote, delta=delta, choices=choices, joint=joint)[0]
