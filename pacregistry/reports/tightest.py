"""`tightest`: which bound gives the lowest certificate, over a grid of empirical risks and KL values."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pacregistry import margins
from pacregistry.arguments import inputs
from pacregistry.bounds.bound import Bound
from pacregistry.certificates.certify import certify
from pacregistry.certificates.divergences.given import Measure, assign_measures
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Numbers
from pacregistry.progress import steps
from pacregistry.reports.certificate_cells import doubt_remark, doubts, says_little
from pacregistry.reports.plots.tightest import BEFORE_THE_DATA, CERTIFICATE_OF, MapPoint
from pacregistry.reports.selection import Bounds, chosen, validity_notes
from pacregistry.reports.tables import rounding
from pacregistry.reports.tables.table import Table
from pacregistry.statuses import DOUBTS, Validity
from pacregistry.validity.gate import Needs
from pacregistry.validity.tuned_result import validity

MOST_POINTS = 250_000
"""A grid of 500 by 500, which is finer than a printed figure."""

# Two certificates of one true value can be this far apart.
_TIE = 2 * margins.ACCURACY


@dataclass(frozen=True)
class _Ranking:
    """The bounds at one point. `lead` is how far the next certificate outside a tie is above the least."""

    outcome: MapPoint
    winners: list[str]
    certificate: float
    runner_up: str | None = None
    lead: float | None = None


def _rank(certificates: Mapping[str, float], largest: float) -> _Ranking:
    least = min(certificates.values())
    if least >= largest:
        return _Ranking(MapPoint.VACUOUS, [], least)
    winners = [name for name, value in certificates.items() if value <= least + _TIE * abs(least)]
    outcome = MapPoint.WIN if len(winners) == 1 else MapPoint.TIE
    outcome = MapPoint.NEARLY_VACUOUS if says_little(least, 0, largest) else outcome
    others = [name for name in certificates if name not in winners]
    if not others:
        return _Ranking(outcome, winners, least)
    runner_up = min(others, key=certificates.__getitem__)
    # The largest loss is always a bound, so no lead is measured beyond it.
    return _Ranking(outcome, winners, least, runner_up, min(certificates[runner_up], largest) - least)


def _ranked(
    certificates: Mapping[str, float], verdicts: Mapping[str, str], largest: float
) -> tuple[_Ranking, str | None]:
    """The ranking of the valid bounds, and any other that is below them all and is not vacuous."""
    valid = {name: value for name, value in certificates.items() if verdicts[name] not in DOUBTS}
    lowest = min(certificates, key=certificates.__getitem__)
    is_lower = certificates[lowest] < min([largest, *(value * (1 - _TIE) for value in valid.values())])
    if valid:
        return _rank(valid, largest), lowest if is_lower else None
    outcome = MapPoint.UNPROVED if is_lower else MapPoint.VACUOUS
    return _Ranking(outcome, [], certificates[lowest]), lowest if is_lower else None


def _axis(name: str, values: Numbers, high: float) -> Floats:
    """The distinct values, in the order given."""
    flat = inputs.checked(name, values, 0, high, "[]" if math.isfinite(high) else "[)").ravel()
    if not flat.size:
        raise PacRegistryError(f"{name} is empty. Give at least one value.")
    return flat[np.sort(np.unique(flat, return_index=True)[1])]


def _on_the_map(bounds: Bounds, assume: bool) -> tuple[list[Bound], list[str]]:
    """The bounds that take a KL value, and a note on the others."""
    measures, lacking = assign_measures(chosen(bounds, assume, Needs.VALIDITY), [Measure.KL], ())
    if not lacking:
        return list(measures), []
    names = ", ".join(bound.spec for bound in lacking)
    reason = "a KL value does not determine the divergence of another D"
    if len(measures) < 2:
        raise PacRegistryError(
            f"{names} cannot be on this map, since {reason}. `dominates` and `pacregistry versus` compare "
            "bounds whose D differ."
        )
    return list(measures), [f"Left out, since {reason}: {names}."]


def _column_names(bounds: Sequence[Bound]) -> dict[str, Bound]:
    """Each bound under its name, with a prime where two share one."""
    named: dict[str, Bound] = {}
    for bound in bounds:
        name = bound.spec
        while name in named:
            name += "'"
        named[name] = bound
    return named


def _notes(bounds: Mapping[str, Bound], largest: float) -> list[str]:
    paying = [name for name, bound in bounds.items() if bound.open_of_kind("fixed")]
    notes = [f"{BEFORE_THE_DATA} To pick the tightest afterwards, certify them jointly."]
    if paying:
        notes.append(f"Open fixed parameters pay for their grid, as in `certify`: {', '.join(paying)}.")
    if len({bound.max_loss for bound in bounds.values()}) > 1:
        notes.append(
            f"The loss is taken to lie in [0, {rounding.given(largest)}], which all the bounds allow."
        )
    verdicts: dict[str, list[str]] = {}
    for name, bound in bounds.items():
        verdicts.setdefault(validity(bound), []).append(name)
    listed = "; ".join(f"{verdict} for {', '.join(names)}" for verdict, names in verdicts.items())
    return [*notes, f"Validity is {listed}.", *validity_notes(bounds.values())]


def _number(certificate: float, verdict: str) -> str:
    return rounding.significant(certificate, rounding.UP, 4) + doubt_remark(verdict)


def _shown(ranking: _Ranking, verdicts: list[str]) -> dict[str, str]:
    names = " = ".join(ranking.winners) or "none"
    remark = f" ({ranking.outcome})" if ranking.outcome in (MapPoint.VACUOUS, MapPoint.NEARLY_VACUOUS) else ""
    return {
        "tightest": names + remark,
        "validity": ", ".join(dict.fromkeys(verdicts)),
        "certificate": ""
        if ranking.outcome == MapPoint.UNPROVED
        else _number(ranking.certificate, Validity.PROVED),
        "runner-up": ranking.runner_up or "",
        "lead": "" if ranking.lead is None else rounding.significant(ranking.lead, rounding.DOWN, 3),
    }


def tightest(
    bounds: Bounds, risk: Numbers, kl: Numbers, *, n: float, delta: float, assume: bool = False
) -> Table:
    """Which bound gives the lowest certificate, and by how much, for each pair of a risk and a KL value.

    The certificates are those of `certify`, so an open fixed parameter pays for its grid. The map is for
    choosing a bound before seeing the data. Choosing afterwards costs a share of delta.

    Args:
        bounds: A list of bounds or names, or None for the main ones. Those of another D are left out, with a
            note.
        risk: The empirical risks of the grid.
        kl: Its values of KL(posterior || prior), in nats and not divided by n.
        n: The number of examples.
        delta: The failure probability.
        assume: Skip the checks of A1, A2 and validity, and so accept a formula that is refuted.

    Returns:
        One row for each point. `outcome` is "win", "tie", "nearly vacuous" or "vacuous". `tightest` is the
        first of the `winners`, or None where all are vacuous, and `validity` is its own. `lead` is the
        `runner_up`'s certificate less the winners'. Each bound's is under `certificate_` and its name.

        A bound that is not known to be valid never wins. If there are any, `unproved` lists them, and
        `lower_unproved` names the one that is below the winners. With no other bound, `outcome` is
        "unproved".
    """
    usable, left_out = _on_the_map(bounds, assume)
    named, largest = _column_names(usable), min(bound.max_loss for bound in usable)
    n, delta = inputs.whole("n", n), inputs.one_probability("delta", delta)
    risks, kls = _axis("risk", risk, largest), _axis("kl", kl, math.inf)
    if risks.size * kls.size > MOST_POINTS:
        raise PacRegistryError(
            f"A grid of {risks.size} risks by {kls.size} KL values has more than {MOST_POINTS:,} points."
        )
    risks, kls = (axis.ravel() for axis in np.meshgrid(risks, kls, indexing="ij"))
    values = [certify(bound, risks, kl=kls, n=n, delta=delta, assume=True).value for bound in steps(usable)]
    verdicts = {name: validity(bound) for name, bound in named.items()}
    doubtful = [name for name in named if verdicts[name] in DOUBTS]

    table = Table(f"Tightest bound: n = {n}, delta = {rounding.given(delta)}", spare=("KL/n",))
    for x, nats, *found in np.column_stack([risks, kls, *values]).tolist():
        certificates = dict(zip(named, found, strict=True))
        ranking, lower = _ranked(certificates, verdicts, largest)
        first = next(iter(ranking.winners), None)
        row = {"risk": x, "kl": nats, "kl_per_example": nats / n, "n": n, "delta": delta}
        row |= {"tightest": first, "validity": verdicts[first] if first else None} | vars(ranking)
        row["validities"] = [verdicts[name] for name in ranking.winners]
        row |= {CERTIFICATE_OF + name: value for name, value in certificates.items()}
        place = {"risk": x, "KL": nats, "KL/n": nats / n}
        shown = {heading: rounding.significant(value) for heading, value in place.items()}
        shown |= _shown(ranking, row["validities"])
        if doubtful:
            row |= {"unproved": doubtful, "lower_unproved": lower}
            shown["lower, not known valid"] = (
                f"{lower}: {_number(certificates[lower], verdicts[lower])}" if lower else ""
            )
        table.add(row, shown)
    table.notes, table.footnote = [*_notes(named, largest), *left_out], BEFORE_THE_DATA + doubts(usable)
    return table
