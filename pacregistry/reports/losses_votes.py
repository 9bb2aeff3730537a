"""Several bounds side by side, on one matrix of losses or on one vote."""

import math
from collections.abc import Callable, Mapping, Sequence

from pacregistry.arguments.votes import ClassesLike
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import get, registered
from pacregistry.bounds.statistics import LossBound, StatisticBound, VoteBound
from pacregistry.certificates.divergences.distributions import Categorical
from pacregistry.certificates.divergences.given import Measure, NeedsOwnDivergence, require_usable
from pacregistry.certificates.loss_scaling import LossRange, range_text
from pacregistry.certificates.losses_votes.losses import (
    WHOLE_SUPPORT,
    LossCertificate,
    LossMatrix,
    certify_matrix,
    loss_bound,
    read_losses,
)
from pacregistry.certificates.losses_votes.votes import (
    NOT_TRAINED,
    OWN_BAG,
    Vote,
    VoteCertificate,
    VoterWeights,
    certify_read_vote,
    read_vote,
    vote_bound,
)
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Numbers
from pacregistry.progress import steps
from pacregistry.reports import selection
from pacregistry.reports.certificate_cells import (
    NEARLY_VACUOUS,
    best_jointly,
    certificate_cell,
    certificate_status,
    doubts,
    picking_note,
    says_little,
    unless_invalid,
)
from pacregistry.reports.certify.runs import setting_inputs
from pacregistry.reports.selection import Bounds
from pacregistry.reports.tables import rounding
from pacregistry.reports.tables.table import Cell, Row, Table
from pacregistry.statuses import DOUBTS
from pacregistry.validity.gate import Needs
from pacregistry.validity.tuned_result import validity

LossOrVoteCertificate = LossCertificate | VoteCertificate
_DIGITS = 5


def _listed(bounds: Bounds) -> list[Bound]:
    given = [bounds] if isinstance(bounds, str | Bound) else bounds or []
    return list(dict.fromkeys(map(get, given)))


def _unset(bound: StatisticBound) -> str:
    """Why a bound cannot be used as it is declared, or nothing."""
    names = [p.name for p in bound.parameters if p.kind != "uniform" and p.name not in bound.grids]
    return f"it needs {' and '.join(names)} set" if names else ""


def _loss_obstacle(bound: Bound, matrix: LossMatrix, assume: bool) -> str:
    if isinstance(bound, VoteBound):
        return "it is for a majority vote"
    if isinstance(bound, LossBound):
        return f"it needs n >= {bound.min_n}" if matrix.n < bound.min_n else _unset(bound)
    if matrix.known_kl is not None:
        try:
            require_usable(bound, Measure.KL)
        except NeedsOwnDivergence as error:
            return f"it {error.needs}"
    return selection.obstacle(bound, matrix.n, assume, Needs.VALIDITY, False, matrix.loss_range)


def _vote_obstacle(bound: Bound, vote: Vote) -> str:
    if not isinstance(bound, VoteBound):
        return "it is not for a majority vote"
    if bound.two_classes and (classes := len(vote.tallies.ballots.classes)) > 2:
        return f"it is for two classes, and there are {classes}"
    return f"it needs n >= {bound.min_n}" if vote.tallies.n < bound.min_n else _unset(bound)


def _kept(obstacles: Mapping[Bound, str]) -> tuple[list[Bound], list[str]]:
    """The bounds with no obstacle, and a sentence on each of the others."""
    skipped = [f"Skipped {bound.spec}: {reason}." for bound, reason in obstacles.items() if reason]
    if len(skipped) == len(obstacles):
        raise PacRegistryError(" ".join(["There is no bound to use.", *skipped]))
    return [bound for bound, reason in obstacles.items() if not reason], skipped


def _validity(bound: Bound) -> str:
    """For a person to read. A row holds the status and `trusted` apart."""
    return f"{validity(bound)}{', trusted code' if _is_code(bound) else ''}"


def _is_code(bound: Bound) -> bool:
    return isinstance(bound, LossBound) and bound.code is not None


def _weak(result: LossOrVoteCertificate) -> bool:
    return bool(says_little(result.value, *(result.loss_range or (0, result.untuned.max_loss))))


def _may_be_tightest(result: LossOrVoteCertificate) -> bool:
    return not _weak(result) and validity(result.untuned) not in DOUBTS


def _table(
    title: str,
    results: Sequence[LossOrVoteCertificate],
    joint: bool,
    picking: list[str],
    delta: float,
    choices: float,
) -> Table:
    table = Table(title, spare=("from", "parameters"))
    least = min((float(result) for result in results if _may_be_tightest(result)), default=math.nan)
    for result in results:
        bound, tightest = result.untuned, float(result) == least and _may_be_tightest(result)
        parameters = {name: float(value) for name, value in result.parameters.items()}
        row: Row = {
            "bound": bound.spec,
            "certificate": float(result),
            "status": certificate_status(bool(result.vacuous), validity(bound)),
            "tightest": tightest,
            "risk": result.risk,
            "divergence": result.divergence,
            "statistics": result.statistics,
            "parameters": parameters,
            "n": int(result.n),
            "confidence": result.confidence,
            "holds": "jointly" if joint else "cell by cell",
            "validity": validity(bound),
            "trusted": _is_code(bound),
        }
        marked = tightest and joint and len(results) > 1
        seen = {"x": float(result.risk), "d": float(result.divergence), **result.statistics}
        shown: dict[str, str | Cell] = {
            "bound": bound.spec,
            "certificate": certificate_cell(
                float(result), bool(result.vacuous), _weak(result), marked, _DIGITS, row["validity"]
            ),
            "from": ", ".join(f"{name}={rounding.significant(v, digits=4)}" for name, v in seen.items()),
            "parameters": selection.settings_text(bound, parameters),
            "validity": _validity(bound),
        }
        row |= {"n_pair": result.n_pair} if isinstance(result, VoteCertificate) else {}
        table.add(row | setting_inputs(delta, choices, result.loss_range or (0, bound.max_loss)), shown)
    holds = "All rows hold together" if joint else "Each row holds by itself"
    table.footnote = " ".join([f"{holds}, with confidence {results[0].confidence:.12g}.", *picking])
    table.footnote += doubts([result.untuned for result in results])
    return table


def _ledger_notes(results: Sequence[LossOrVoteCertificate], joint: bool, subject: str) -> list[str]:
    notes = [
        f"Ledger of {result.untuned.spec}: {share}."
        for result in results
        for share in result.ledger
        if share.grid
    ]
    plain = next((share for result in results for share in result.ledger if not share.grid), None)
    if plain:
        notes.insert(0, f"Ledger: {plain}.")
    if any(_weak(result) and not result.vacuous for result in results):
        notes.append(NEARLY_VACUOUS)
    chance = f"with probability at most {results[0].ledger.total:.12g} over fresh samples"
    chance += unless_invalid([result.untuned for result in results])
    if joint:
        return [
            *notes,
            f"All rows hold together: any is below {subject} {chance}. Picking the tightest is valid.",
        ]
    return [*notes, f"Each row holds by itself: it is below {subject} {chance}."]


def _picking_notes(
    results: Sequence[LossOrVoteCertificate], joint: bool, jointly: Callable[[Bound], LossOrVoteCertificate]
) -> list[str]:
    """For rows that do not hold together, the least value that they would have if they did."""
    values = {result.untuned: float(result) for result in results if not _weak(result)}
    best = None if joint or len(results) == 1 else best_jointly(values, lambda bound: float(jointly(bound)))
    return [picking_note(best[0].spec, best[1], _DIGITS)] if best else []


def matrix_table(
    candidates: Sequence[Bound],
    asked: Sequence[Bound],
    matrix: LossMatrix,
    *,
    delta: float,
    choices: float,
    joint: bool,
    assume: bool,
) -> Table:
    """A candidate that does not apply is skipped with a note, unless it was `asked` for by name."""
    kept, skipped = _kept({b: "" if b in asked else _loss_obstacle(b, matrix, assume) for b in candidates})
    bounds, cells = [loss_bound(bound, assume) for bound in kept], len(kept) if joint else 1
    results = [certify_matrix(bound, matrix, delta, choices, assume, cells) for bound in steps(bounds)]
    size = f"{len(matrix.losses)} predictors by {matrix.n} examples"
    picking = _picking_notes(
        results, joint, lambda b: certify_matrix(b, matrix, delta, choices, assume, len(kept))
    )
    table = _table(f"Certificates from the losses of {size}", results, joint, picking, delta, choices)
    loss = f" for a loss in {range_text(matrix.loss_range)}" if matrix.loss_range else ""
    table.notes = [*skipped, *_ledger_notes(results, joint, f"the posterior's true risk{loss}"), *picking]
    if matrix.loss_range not in (None, (0, 1)):
        table.notes.append(
            "Certificates and x are in the loss's own units; the rest is for it mapped onto [0, 1]."
        )
    table.notes.append(f"{WHOLE_SUPPORT}, and the prior must have been fixed before these examples.")
    table.notes += selection.validity_notes(bounds)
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
        choices: The number of options that were declared before the data and picked from afterwards.
        loss_range: The least and the largest loss, if they are not 0 and 1.
        joint: Split delta over the rows, so that the tightest may be picked.
        partial: The prior's masses add up to less than 1, and the rest is on predictors that are not listed.
        normalize: They add up to less than 1 because they are relative weights, and are to be scaled up.
        assume: Skip the checks of A1, A2 and validity.
    """
    asked = _listed(bounds)
    matrix = read_losses(
        losses, weights, kl=kl, prior=prior, loss_range=loss_range, partial=partial, normalize=normalize
    )
    candidates = [*registered("main"), *registered(LossBound.kind)] if bounds is None else asked
    return matrix_table(candidates, asked, matrix, delta=delta, choices=choices, joint=joint, assume=assume)


def read_vote_table(
    candidates: Sequence[Bound],
    asked: Sequence[Bound],
    vote: Vote,
    *,
    delta: float,
    choices: float,
    joint: bool,
) -> tuple[Table, list[VoteCertificate]]:
    """A candidate that does not apply is skipped with a note, unless it was `asked` for by name."""
    kept, skipped = _kept({b: "" if b in asked else _vote_obstacle(b, vote) for b in candidates})
    bounds, cells = list(map(vote_bound, kept)), len(kept) if joint else 1
    results = [certify_read_vote(bound, vote, delta, choices, cells) for bound in steps(bounds)]
    tallies = vote.tallies
    size = f"{tallies.voters} voters on {tallies.examples} examples"
    picking = _picking_notes(
        results, joint, lambda b: certify_read_vote(vote_bound(b), vote, delta, choices, len(kept))
    )
    table = _table(f"Certificates for the majority vote of {size}", results, joint, picking, delta, choices)
    table.notes = [
        *skipped,
        *_ledger_notes(results, joint, "the true error of the weighted hard vote"),
        *picking,
    ]
    if vote.posterior is None:
        table.notes.append("Each row is for its own optimal weights.")
        for row, result in zip(table.rows, results, strict=True):
            row["weights"] = result.weights.tolist()
    if tallies.ballots.scored is None:
        table.notes.append(f"A tie counts as an error. {NOT_TRAINED}")
    else:
        pairs = f", and each pair on {tallies.n_pair}" if any(bound.uses_pairs for bound in bounds) else ""
        table.notes.append(
            f"A tie counts as an error. Each voter is scored on at least {tallies.n} examples{pairs}. "
            f"{OWN_BAG}"
        )
    table.notes += selection.validity_notes(bounds)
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
        choices: The number of options that were declared before the data and picked from afterwards.
        joint: Split delta over the rows, so that the tightest may be picked.
        partial: The prior's masses add up to less than 1, and the rest is on predictors that are not listed.
        normalize: They add up to less than 1 because they are relative weights, and are to be scaled up.
    """
    asked = _listed(bounds)
    vote = read_vote(predictions, labels, weights, prior, mask, partial=partial, normalize=normalize)
    candidates = registered(VoteBound.kind) if bounds is None else asked
    return read_vote_table(candidates, asked, vote, delta=delta, choices=choices, joint=joint)[0]


def weights_table(voters: Sequence[str], results: Sequence[VoteCertificate]) -> Table:
    """One row for each voter, and one column of weights for each bound."""
    table = Table("Weights of the vote")
    for position, voter in enumerate(voters):
        row = {result.untuned.spec: float(result.weights[position]) for result in results}
        table.add({"voter": voter, **row}, {"voter": voter} | {k: rounding.given(v) for k, v in row.items()})
    return table
