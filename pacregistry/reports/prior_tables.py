"""Tables about a finite prior: its best certificates, and its mass against a target."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pacregistry.declaration.bound import Bound
from pacregistry.numerics import inputs
from pacregistry.numerics.progress import steps
from pacregistry.priors.diagnosis import Diagnosis, diagnose, lower_limit
from pacregistry.priors.posteriors import Posterior, optimal_posterior
from pacregistry.priors.risk_prior import RiskPrior
from pacregistry.reports import escaping, rounding
from pacregistry.reports.comparison import mass_text
from pacregistry.reports.output import replacing
from pacregistry.reports.rounding import DOWN, UP
from pacregistry.reports.selection import settings_text
from pacregistry.reports.table import Cell, Table

_LEVELS_SHOWN = 10
_BLOCK = 50_000


def analyse(
    bounds: Sequence[Bound],
    prior: RiskPrior,
    target: float | None,
    joint: bool,
    *,
    n: float,
    delta: float,
    choices: float,
) -> tuple[Table, list[Posterior], list[Diagnosis]]:
    """Each bound's optimal posterior, and its diagnosis if there is a target. Nothing is gated here."""
    count = int(inputs.count("choices", choices)) * (len(bounds) if joint else 1)
    setting: dict[str, Any] = {"n": n, "assume": True}
    posteriors, limits, diagnoses = [], [], []
    for bound in steps(bounds):
        if target is None:
            posteriors.append(optimal_posterior(bound, prior, delta=delta, choices=count, **setting))
            limits.append(lower_limit(bound, prior, delta=delta / count, **setting))
        else:
            diagnoses.append(found := diagnose(bound, prior, target, delta=delta, choices=count, **setting))
            posteriors.append(found.posterior)
            limits.append(found.lower_limit)
    given = {"n": n, "delta": delta} | ({} if target is None else {"target": target})
    title = "Best certificates: " + ", ".join(
        f"{name} = {rounding.given(value)}" for name, value in given.items()
    )
    table = _posterior_table(title, posteriors, limits, diagnoses)
    holds = "The certificates hold together" if joint else "Each certificate holds by itself"
    picking = " Picking the tightest (marked) needs --joint." * (not joint and len(bounds) > 1)
    table.notes += [
        f"{holds}, with confidence 1 - {delta:.12g}.{picking} No posterior goes below the lower limit.",
        f"If these {len(prior)} predictors and their weights were chosen without the n examples, they are a "
        "valid finite prior of their own. If they are draws from another prior, they say nothing about its "
        f"masses below 1/{len(prior)}.",
    ]
    return table, posteriors, diagnoses


def _posterior_table(
    title: str, posteriors: Sequence[Posterior], limits: Sequence[float], diagnoses: Sequence[Diagnosis]
) -> Table:
    table = Table(title)
    tightest = min(posterior.value for posterior in posteriors)
    for index, (posterior, limit) in enumerate(zip(posteriors, limits, strict=True)):
        name = posterior.untuned.spec
        tuned = {p.name: posterior.parameters[p.name] for p in posterior.untuned.parameters}
        row: dict[str, Any] = {
            "bound": name,
            "certificate": posterior.value,
            "status": "vacuous" if posterior.vacuous else "ok",
            "confidence": posterior.confidence,
            "risk": posterior.risk,
            "divergence": posterior.divergence,
            "lower_limit": limit,
            "parameters": tuned,
            "ledger": [str(share) for share in posterior.ledger],
        }
        text = rounding.significant(posterior.value, UP) + " (vacuous)" * posterior.vacuous
        shown: dict[str, str | Cell] = {
            "bound": name,
            "certificate": Cell(
                text, best=posterior.value == tightest and len(posteriors) > 1 and not posterior.vacuous
            ),
            "risk": rounding.significant(posterior.risk, digits=4),
            "d": rounding.significant(posterior.divergence, digits=4),
            "lower limit": rounding.significant(limit, DOWN),
            "parameters": settings_text(posterior.untuned, tuned),
        }
        if posterior.ledger[0].each != posterior.ledger[0].delta:
            table.notes.append(f"{name}: {posterior.ledger[0]}.")
        if diagnoses:
            found = diagnoses[index]
            row |= {"target": found.target, "verdict": found.verdict, "shortest_r": found.shortest_r}
            row |= {"log10_shortfall": rounding.log10(found.shortfall)}
            shown["verdict"] = found.verdict
            table.notes.append(f"{name}: {found.explanation}{_shortfall(found)}")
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


def mass_table(diagnoses: Sequence[Diagnosis]) -> Table:
    """Every level is in the rows. People see a few, with the one at which the prior falls shortest."""
    table = Table("Prior mass at each risk level, against what the target calls for")
    for found in diagnoses:
        marks = [*np.linspace(0, 1.5 * found.target, _LEVELS_SHOWN - 3), found.r[-1], found.shortest_r or 0]
        visible = {int(np.argmin(np.abs(found.r - mark))) for mark in marks}
        for index, r in enumerate(found.r.tolist()):
            logs = {
                "mass_below": found.log_mass[index],
                "q_bar": found.log_necessary[index],
                "mass_up_to": found.log_mass_inclusive[index],
                "sufficient_mass": found.log_sufficient[index],
            }
            status, enough = (
                {0: "unreachable", -np.inf: "none"}.get(logs[key], "required")
                for key in ("q_bar", "sufficient_mass")
            )
            row = {"bound": found.bound.spec, "r": r, "status": status, "sufficient_status": enough}
            row |= {f"log10_{name}": rounding.log10(value) for name, value in logs.items()}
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
    return table


def write_weights(
    path: Path, prior: RiskPrior, posteriors: Sequence[Posterior], labels: dict[str, Any]
) -> None:
    """A CSV with one row for each predictor, in the order given, and one column of weights for each bound."""
    numbers = {"risk": prior.risks, "prior": prior.weights} | {p.untuned.spec: p.weights for p in posteriors}
    names = [*(f"{name} (input)" if name in numbers else name for name in labels), *numbers]
    with replacing(path) as stream:
        text = io.TextIOWrapper(stream, "utf-8", "backslashreplace", newline="")
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(map(escaping.spreadsheet, names))
        for start in steps(range(0, len(prior), _BLOCK)):
            rows = slice(start, start + _BLOCK)
            kept = [[escaping.spreadsheet(str(cell)) for cell in column[rows]] for column in labels.values()]
            writer.writerows(zip(*kept, *(column[rows].tolist() for column in numbers.values()), strict=True))
        text.detach()
