"""Tables about a finite prior: its best certificates, and its mass against a target."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pacregistry.bounds.bound import Bound
from pacregistry.certificates.ledger import Purpose, joint_choices, split_delta
from pacregistry.certificates.loss_scaling import range_text
from pacregistry.io.predictors import Predictors
from pacregistry.posteriors.diagnosis import Diagnosis, diagnose, lower_limit
from pacregistry.posteriors.optimal_posterior import Posterior, optimal_posterior
from pacregistry.posteriors.risk_prior import RiskPrior
from pacregistry.progress import steps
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
from pacregistry.reports.compare import mass_text
from pacregistry.reports.output import write_text
from pacregistry.reports.selection import settings_text, validity_notes
from pacregistry.reports.tables import exports, rounding
from pacregistry.reports.tables.rounding import DOWN
from pacregistry.reports.tables.table import Cell, Row, Table
from pacregistry.statuses import DOUBTS, MassStatus
from pacregistry.validity.tuned_result import validity

_LEVELS_SHOWN = 10
_DIGITS = 6
NOT_FOR_THE_VOTE = (
    "The certificates and the posterior weights are for the randomised predictor, which draws one "
    "predictor for each example, and not for the weighted vote. Such weights can ruin a vote; `pacregistry "
    "vote` certifies that."
)


@dataclass(frozen=True)
class BestCertificate:
    """The best that one bound allows."""

    posterior: Posterior
    lower_limit: float
    diagnosis: Diagnosis | None


def _best(
    bound: Bound, prior: RiskPrior, n: float, delta: float, target: float | None, choices: int
) -> BestCertificate:
    if target is not None:
        found = diagnose(bound, prior, target, n=n, delta=delta, choices=choices, assume=True)
        return BestCertificate(found.posterior, found.lower_limit, found)
    posterior = optimal_posterior(bound, prior, n=n, delta=delta, choices=choices, assume=True)
    limit = lower_limit(bound, prior, n=n, delta=float(split_delta(delta, choices)), assume=True)
    return BestCertificate(posterior, limit, None)


def analyse(
    bounds: Sequence[Bound],
    found: Predictors,
    prior: RiskPrior,
    target: float | None,
    joint: bool,
) -> tuple[Table, list[BestCertificate]]:
    """Each bound's optimal posterior, and its diagnosis if there is a target. Nothing is gated here."""
    count, delta = joint_choices(found.choices, len(bounds), joint), found.delta
    results = [_best(bound, prior, found.n, delta, target, count) for bound in steps(bounds)]
    given = {"n": found.n, "delta": delta} | ({} if target is None else {"target": target})
    title = "Best certificates: " + ", ".join(
        f"{name} = {rounding.given(value)}" for name, value in given.items()
    )
    table = _posterior_table(title, results, joint)
    for row, bound in zip(table.rows, bounds, strict=True):
        row |= {"holds": "jointly" if joint else "cell by cell", "n": int(found.n)}
        row |= setting_inputs(delta, found.choices, prior.loss_range or (0, bound.max_loss))
    holds = "The certificates hold together" if joint else "Each certificate holds by itself"
    picking = _picking_note(results, prior, found) if not joint and len(bounds) > 1 else ""
    table.footnote = (
        f"{holds}, with confidence 1 - {delta:.12g}, for the randomised predictor.{picking}{doubts(bounds)}"
    )
    if loss_range := prior.loss_range:
        table.notes.append(f"The loss is in {range_text(loss_range)}, and risks and limits are in its units.")
    table.notes += [
        f"{holds}, with confidence 1 - {delta:.12g}{unless_invalid(bounds)}.{picking} No posterior goes "
        "below the lower limit.",
        _scope_note(prior),
        NOT_FOR_THE_VOTE,
        *validity_notes(bounds),
    ]
    return table, results


def _scope_note(prior: RiskPrior) -> str:
    if prior._log_rest > -np.inf:
        return f"{prior.caveat} The whole prior must have been chosen without the n examples."
    return (
        f"If these {len(prior)} predictors and their weights were chosen without the n examples, they are a "
        "valid finite prior of their own. If they are draws from another prior, they say nothing about its "
        f"masses below 1/{len(prior)}."
    )


def _picking_note(results: Sequence[BestCertificate], prior: RiskPrior, found: Predictors) -> str:
    count = joint_choices(found.choices, len(results), True)

    def jointly(bound: Bound) -> float:
        return float(
            optimal_posterior(bound, prior, n=found.n, delta=found.delta, choices=count, assume=True)
        )

    values = {best.posterior.untuned: float(best.posterior) for best in results if not best.posterior.vacuous}
    best = best_jointly(values, jointly)
    return f" {picking_note(best[0].spec, best[1], _DIGITS)}" if best else ""


def _posterior_table(title: str, results: Sequence[BestCertificate], joint: bool) -> Table:
    table = Table(title, spare=("d", "risk", "parameters", "lower limit"))
    valid = [best for best in results if validity(best.posterior.untuned) not in DOUBTS]
    least = (
        min((best.posterior.value for best in valid), default=None) if joint and len(results) > 1 else None
    )
    for best in results:
        posterior, bound = best.posterior, best.posterior.untuned
        tuned = {p.name: float(posterior.parameters[p.name]) for p in bound.parameters}
        row: Row = {
            "bound": bound.spec,
            "certificate": posterior.value,
            "status": certificate_status(bool(posterior.vacuous), validity(bound)),
            "confidence": posterior.confidence,
            "risk": posterior.risk,
            "divergence": posterior.divergence,
            "lower_limit": best.lower_limit,
            "parameters": tuned,
            "ledger": [*map(str, posterior.ledger), *posterior.ledger.steps],
        }
        weak = bool(says_little(posterior.value, *(posterior.loss_range or (0, bound.max_loss))))
        if weak and not posterior.vacuous and NEARLY_VACUOUS not in table.notes:
            table.notes.append(NEARLY_VACUOUS)
        tightest = posterior.value == least and validity(bound) not in DOUBTS
        shown: dict[str, str | Cell] = {
            "bound": bound.spec,
            "certificate": certificate_cell(
                float(posterior), bool(posterior.vacuous), weak, tightest, _DIGITS, validity(bound)
            ),
            "risk": rounding.significant(float(posterior.risk), digits=4),
            "d": rounding.significant(float(posterior.divergence), digits=4),
            "lower limit": rounding.significant(best.lower_limit, DOWN),
            "parameters": settings_text(bound, tuned),
        }
        if (share := posterior.ledger[Purpose.BOUND]).each != share.delta:
            table.notes.append(f"{bound.spec}: {share}.")
        if found := best.diagnosis:
            row |= {"target": found.target, "verdict": found.verdict, "shortest_r": found.shortest_r}
            row |= {"log10_shortfall": rounding.log10(found.shortfall)}
            shown["verdict"] = found.verdict
            # The caveat is the same for every bound, so `analyse` gives it once.
            table.notes.append(f"{bound.spec}: {found.finding}{_shortfall(found)}")
        row["validity"] = shown["validity"] = validity(bound)
        table.add(row, shown)
    return table


def _shortfall(found: Diagnosis) -> str:
    if found.shortest_r is None:
        return ""
    if found.shortfall == np.inf:
        return " It has none there."
    decades = rounding.significant(abs(rounding.log10(found.shortfall)), DOWN, 4)
    if found.shortfall > 0:
        return f" It is short there by {decades} decades."
    return f" It has least to spare at r = {found.shortest_r:.6g}: {decades} decades."


def _mass_status(log_mass: float) -> MassStatus:
    return {0: MassStatus.UNREACHABLE, -np.inf: MassStatus.NONE}.get(log_mass, MassStatus.REQUIRED)


def mass_table(diagnoses: Sequence[Diagnosis]) -> Table:
    """Every level is in the rows. People see a few, with the one at which the prior falls shortest."""
    table = Table("Prior mass at each risk level, against what the target calls for")
    for found in diagnoses:
        low = found.r[0]
        near = np.linspace(low, low + 1.5 * (found.target - low), _LEVELS_SHOWN - 3)
        marks = [*near, found.r[-1], low if found.shortest_r is None else found.shortest_r]
        visible = {int(np.argmin(np.abs(found.r - mark))) for mark in marks}
        for index, r in enumerate(found.r.tolist()):
            logs = {
                "mass_below": found.log_mass[index],
                "q_bar": found.log_necessary[index],
                "mass_up_to": found.log_mass_inclusive[index],
                "sufficient_mass": found.log_sufficient[index],
            }
            status, enough = _mass_status(logs["q_bar"]), _mass_status(logs["sufficient_mass"])
            row: Row = {"bound": found.bound.spec, "r": r, "status": status, "sufficient_status": enough}
            row |= {f"log10_{name}": rounding.log10(value) for name, value in logs.items()}
            row["validity"] = validity(found.bound)
            if index not in visible:
                table.rows.append(row)
                continue
            shown: dict[str, str | Cell] = {
                "bound": found.bound.spec,
                "r": rounding.significant(r),
                "mass below r": rounding.mass(logs["mass_below"], rounding.NEAREST),
                "necessary": mass_text(logs["q_bar"], status, False),
                "mass up to r": rounding.mass(logs["mass_up_to"], rounding.NEAREST),
                "sufficient": mass_text(logs["sufficient_mass"], enough, True),
            }
            table.add(row, shown)
    if any(np.any(found.log_mass > found.log_mass_inclusive) for found in diagnoses):
        table.notes.append(
            "Mass whose risk is not known counts as below r, and not as up to r. So the first is an upper "
            "limit, and the second a lower limit."
        )
    return table


def write_weights(
    path: Path, found: Predictors, prior: RiskPrior, results: Sequence[BestCertificate]
) -> None:
    """A CSV with one row for each predictor, in the order given, and one column of weights for each bound."""
    numbers = {"risk": found.risks, "prior": prior.weights}
    numbers |= {best.posterior.untuned.spec: best.posterior.weights for best in results}
    kept = {f"{name} (input)" if name in numbers else name: cells for name, cells in found.labels.items()}
    write_text(path, exports.as_csv(kept | numbers) + "\n")
