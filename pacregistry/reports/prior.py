"""The tables of `prior`: the best certificates for a finite prior, and its mass at each risk level."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pacregistry.bounds.bound import Bound
from pacregistry.certificates.delta_split import Purpose, joint_choices, split_delta
from pacregistry.certificates.loss_scaling import range_text
from pacregistry.hints import Floats
from pacregistry.io.predictors import Predictors
from pacregistry.posteriors.diagnosis import Diagnosis, diagnose, lower_limit
from pacregistry.posteriors.optimal_posterior import Posterior, optimal_posterior
from pacregistry.posteriors.risk_prior import RiskPrior
from pacregistry.prior_mass.q_bar import mass_status
from pacregistry.progress import steps
from pacregistry.reports.certificate_cells import (
    best_joint_notes,
    certificate_columns,
    guarantee,
    holds_value,
    loss_caveats,
    nearly_vacuous_notes,
    setting_columns,
)
from pacregistry.reports.output import write_text
from pacregistry.reports.tables import exports, rounding
from pacregistry.reports.tables.cells import Formatter
from pacregistry.reports.tables.columns import Column, make_table, stack
from pacregistry.reports.tables.rounding import DOWN, to_digits
from pacregistry.reports.tables.table import Table
from pacregistry.reports.wording import (
    necessary_mass_text,
    parameters_text,
    sufficient_mass_text,
    validity_notes,
)
from pacregistry.statuses import VALIDITY_LABELS, MassStatus

_DIGITS = 6
# The table of masses displays this many evenly spaced levels, the top one, and that of the smallest margin.
_EVEN_LEVELS = 7
_NOT_FOR_THE_VOTE = (
    "The certificates and the posterior weights are for the randomised predictor, which draws one predictor "
    "for each example. A vote with these weights can be far worse; `pacregistry vote` certifies a vote."
)


@dataclass(frozen=True)
class BestCertificate:
    """One bound's optimal posterior, Corollary 1's lower bound, and the diagnosis if there is a target."""

    posterior: Posterior
    lower_bound: float
    diagnosis: Diagnosis | None


def _best_certificate(
    bound: Bound, prior: RiskPrior, n: float, delta: float, target: float | None, choices: int
) -> BestCertificate:
    if target is not None:
        diagnosis = diagnose(bound, prior, target, n=n, delta=delta, choices=choices, assume=True)
        return BestCertificate(diagnosis.posterior, diagnosis.lower_limit, diagnosis)
    posterior = optimal_posterior(bound, prior, n=n, delta=delta, choices=choices, assume=True)
    lower_bound = lower_limit(bound, prior, n=n, delta=float(split_delta(delta, choices)), assume=True)
    return BestCertificate(posterior, lower_bound, None)


def prior_table(
    bounds: Sequence[Bound], predictors: Predictors, prior: RiskPrior, target: float | None, joint: bool
) -> tuple[Table, list[BestCertificate]]:
    """One row for each bound, and the results behind the rows. The bounds have passed the gate."""
    n, delta = predictors.n, predictors.delta
    choices = joint_choices(predictors.choices, len(bounds), joint)
    results = [_best_certificate(bound, prior, n, delta, target, choices) for bound in steps(bounds)]
    posteriors = [result.posterior for result in results]
    columns = [
        *_result_columns(results, joint),
        Column("holds", [holds_value(joint)] * len(bounds)),
        Column("n", [int(n)] * len(bounds)),
        *setting_columns(posteriors, delta, predictors.choices),
    ]
    setting = rounding.assignments({"n": n, "delta": delta, "target": target})
    table = make_table(f"Best certificates: {setting}", columns)
    table.spare = ("d", "risk", "parameters", "lower limit")

    def certify_jointly(bound: Bound) -> float:
        count = joint_choices(predictors.choices, len(bounds), True)
        return float(optimal_posterior(bound, prior, n=n, delta=delta, choices=count, assume=True))

    values = {posterior.untuned: float(posterior) for posterior in posteriors if not posterior.vacuous}
    best_joint = [] if joint or len(bounds) == 1 else best_joint_notes(values, certify_jointly, _DIGITS)
    caveats = [*loss_caveats(bounds, prior.loss_range), *best_joint]
    guarantee_note, table.footnote = guarantee(
        bounds, delta, joint, ["Certificates are for the randomised predictor.", *caveats]
    )
    table.notes = nearly_vacuous_notes(posteriors)
    table.notes += [note for result in results for note in _result_notes(result)]
    if loss_range := prior.loss_range:
        table.notes.append(f"The loss is in {range_text(loss_range)}, and risks and bounds are in its units.")
    table.notes += [
        guarantee_note,
        *caveats,
        "Lower limit: a lower bound on the certificate of every posterior.",
        _scope_note(prior),
        _NOT_FOR_THE_VOTE,
        *validity_notes(bounds),
    ]
    return table, results


def _result_columns(results: Sequence[BestCertificate], joint: bool) -> list[Column]:
    posteriors = [result.posterior for result in results]
    bounds = [posterior.untuned for posterior in posteriors]
    eligible = [np.inf if each.validity in VALIDITY_LABELS else float(each) for each in posteriors]
    tightest = [value == min(eligible) < np.inf for value in eligible]
    tuned = [{p.name: float(each.parameters[p.name]) for p in each.untuned.parameters} for each in posteriors]
    lower_bounds = [result.lower_bound for result in results]
    return [
        *certificate_columns(posteriors, tightest, joint, _DIGITS),
        Column("confidence", [posterior.confidence for posterior in posteriors]),
        Column("risk", [posterior.risk for posterior in posteriors], "risk", to_digits(4)),
        Column("divergence", [posterior.divergence for posterior in posteriors], "d", to_digits(4)),
        Column("lower_limit", lower_bounds, "lower limit", to_digits(_DIGITS, DOWN)),
        Column("parameters", tuned, "parameters", parameters_text, of=(bounds, tuned)),
        Column("ledger", [[*map(str, each.ledger), *each.ledger.steps] for each in posteriors]),
        *_diagnosis_columns([result.diagnosis for result in results if result.diagnosis]),
        Column("validity", [posterior.validity for posterior in posteriors], "validity"),
    ]


def _diagnosis_columns(diagnoses: Sequence[Diagnosis]) -> list[Column]:
    if not diagnoses:
        return []
    return [
        Column("target", [diagnosis.target for diagnosis in diagnoses]),
        Column("verdict", [diagnosis.verdict for diagnosis in diagnoses], "verdict"),
        Column("shortest_r", [diagnosis.shortest_r for diagnosis in diagnoses]),
        Column("log10_shortfall", [rounding.log10(diagnosis.shortfall) for diagnosis in diagnoses]),
    ]


def _result_notes(result: BestCertificate) -> list[str]:
    name, share = result.posterior.untuned.spec, result.posterior.ledger[Purpose.BOUND]
    notes = [f"{name}: {share}."] if share.each != share.delta else []
    if diagnosis := result.diagnosis:
        # Its caveat is the same for every bound, so `_scope_note` gives that once.
        notes.append(f"{name}: {diagnosis.finding}{_margin_text(diagnosis)}")
    return notes


def _margin_text(diagnosis: Diagnosis) -> str:
    """The ratio of the prior's mass to the necessary mass, at the level where that ratio is smallest."""
    if diagnosis.shortest_r is None:
        return ""
    if diagnosis.shortfall == np.inf:
        return " It has no mass below that r."
    orders = rounding.significant(abs(rounding.log10(diagnosis.shortfall)), DOWN, digits=4)
    if diagnosis.shortfall > 0:
        return f" It falls short there by {orders} orders of magnitude."
    return (
        f" The margin is smallest at r = {diagnosis.shortest_r:.6g}, where the prior has 10^{orders} times "
        "the necessary mass."
    )


def _scope_note(prior: RiskPrior) -> str:
    if prior._log_rest > -np.inf:
        return f"{prior.caveat} The whole prior must have been chosen without the n examples."
    return (
        f"If these {len(prior)} predictors and their weights were chosen without the n examples, they are a "
        "valid finite prior of their own. If they are draws from another prior, they say nothing about its "
        f"masses below 1/{len(prior)}."
    )


def mass_table(diagnoses: Sequence[Diagnosis]) -> Table:
    """The prior's mass against the necessary and the sufficient mass. Few levels are displayed."""
    table = stack(list(map(_levels_table, diagnoses)))
    if any(np.any(diagnosis.log_mass > diagnosis.log_mass_inclusive) for diagnosis in diagnoses):
        table.notes.append(
            "Mass whose risk is not known counts as below r, and not as up to r. So the mass below r is an "
            "upper bound, and the mass up to r a lower bound."
        )
    return table


def _levels_table(diagnosis: Diagnosis) -> Table:
    size, below, up_to = diagnosis.r.size, diagnosis.log_mass, diagnosis.log_mass_inclusive
    necessary, sufficient = diagnosis.log_necessary, diagnosis.log_sufficient
    statuses, enough = list(map(mass_status, necessary)), list(map(mass_status, sufficient))

    def mass_column(key: str, heading: str, show: Formatter, logs: Floats, *more: list[MassStatus]) -> Column:
        return Column(f"log10_{key}", list(map(rounding.log10, logs)), heading, show, of=(logs, *more))

    columns = [
        Column("bound", [diagnosis.bound.spec] * size, "bound"),
        Column("r", diagnosis.r, "r", rounding.significant),
        Column("status", statuses),
        Column("sufficient_status", enough),
        mass_column("mass_below", "mass below r", rounding.mass, below),
        mass_column("q_bar", "necessary", necessary_mass_text, necessary, statuses),
        mass_column("mass_up_to", "mass up to r", rounding.mass, up_to),
        mass_column("sufficient_mass", "sufficient", sufficient_mass_text, sufficient, enough),
        Column("validity", [diagnosis.posterior.validity] * size),
    ]
    title = "Prior mass at each risk level, against the necessary and the sufficient mass"
    return make_table(title, columns, displayed=_displayed_levels(diagnosis))


def _displayed_levels(diagnosis: Diagnosis) -> list[int]:
    """Indices into `diagnosis.r`. The evenly spaced levels reach half as far again as the target."""
    low = diagnosis.r[0]
    even = np.linspace(low, low + 1.5 * (diagnosis.target - low), _EVEN_LEVELS)
    wanted = [*even, diagnosis.r[-1], low if diagnosis.shortest_r is None else diagnosis.shortest_r]
    return sorted({int(np.argmin(np.abs(diagnosis.r - level))) for level in wanted})


def write_weights(
    path: Path, predictors: Predictors, prior: RiskPrior, results: Sequence[BestCertificate]
) -> None:
    """A CSV with one row for each predictor, in the order given, and one column of weights for each bound."""
    numbers = {"risk": predictors.risks, "prior": prior.weights}
    numbers |= {result.posterior.untuned.spec: result.posterior.weights for result in results}
    labels = {
        f"{name} (input)" if name in numbers else name: cells for name, cells in predictors.labels.items()
    }
    write_text(path, exports.as_csv(labels | numbers) + "\n")
