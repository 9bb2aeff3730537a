"""`tightest`: which bound gives the lowest certificate, over a grid of risks, KL values and sample sizes."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pacregistry import margins
from pacregistry.arguments import inputs
from pacregistry.arguments.quantities import Ends
from pacregistry.bounds.bound import Bound
from pacregistry.certificates.certify import certify
from pacregistry.certificates.divergences.input_kinds import DivergenceInput, assign_inputs
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Numbers
from pacregistry.prior_mass.envelope import lower_envelope
from pacregistry.progress import steps
from pacregistry.reports.certificate_cells import is_weak
from pacregistry.reports.envelope import (
    ENVELOPE_FOOTNOTE,
    ENVELOPE_LABEL,
    distance_text,
    distances,
    envelope_notes,
)
from pacregistry.reports.plots.winners import MapOutcome
from pacregistry.reports.selection import Bounds, select_all
from pacregistry.reports.tables import rounding
from pacregistry.reports.tables.columns import Column, make_table
from pacregistry.reports.tables.rounding import DOWN, UP, to_digits
from pacregistry.reports.tables.table import Table
from pacregistry.reports.wording import validity_footnote, validity_notes, validity_summary
from pacregistry.statuses import VALIDITY_LABELS, Validity
from pacregistry.validity.gate import Needs
from pacregistry.validity.tuned_result import validity, validity_remark

# A grid of 500 by 500, which is finer than a printed figure.
_MAX_POINTS = 250_000
# Two certificates of one true value can be this far apart, relatively.
_TIE = 2 * margins.ACCURACY
_BEFORE_THE_DATA = "This comparison is for choosing a bound before seeing the data."
_ORACLE_NOTE = (
    "An oracle value is no certificate: its fixed parameters take their best values at each point, with no "
    "union bound."
)


class _Ranking(NamedTuple):
    """The bounds at one point of the grid. Only those that are known to be valid are ranked.

    Attributes:
        outcome: Whether there is a winner, a tie, or no useful certificate.
        winners: The bounds whose certificates tie for the minimum.
        certificate: That minimum.
        lower: An unproved bound that is below all the valid ones, and is not vacuous.
        runner_up: The best of the other valid bounds.
        lead: How far its certificate is above the minimum.
    """

    outcome: MapOutcome
    winners: list[str]
    certificate: float
    lower: str | None
    runner_up: str | None = None
    lead: float | None = None


def _rank(certificates: Mapping[str, float], unproved: Sequence[str], max_loss: float) -> _Ranking:
    valid = {name: value for name, value in certificates.items() if name not in unproved}
    lowest = min(certificates, key=certificates.__getitem__)
    is_lower = certificates[lowest] < min([max_loss, *(value * (1 - _TIE) for value in valid.values())])
    lower = lowest if is_lower else None
    if not valid:
        return _Ranking(MapOutcome.UNPROVED if lower else MapOutcome.VACUOUS, [], certificates[lowest], lower)
    minimum = min(valid.values())
    if minimum >= max_loss:
        return _Ranking(MapOutcome.VACUOUS, [], minimum, lower)
    winners = [name for name, value in valid.items() if value <= minimum + _TIE * abs(minimum)]
    outcome = MapOutcome.WIN if len(winners) == 1 else MapOutcome.TIE
    outcome = MapOutcome.NEARLY_VACUOUS if is_weak(minimum, 0, max_loss) else outcome
    runner_up = min((name for name in valid if name not in winners), key=valid.__getitem__, default=None)
    # The largest loss is always an upper bound, so no lead is measured beyond it.
    lead = None if runner_up is None else min(valid[runner_up], max_loss) - minimum
    return _Ranking(outcome, winners, minimum, lower, runner_up, lead)


def _axis(name: str, values: Floats) -> Floats:
    """The distinct values, in the order given."""
    if not (flat := values.ravel()).size:
        raise PacRegistryError(f"{name} is empty. Give at least one value.")
    return flat[np.sort(np.unique(flat, return_index=True)[1])]


def _grid(risk: Numbers, kl: Numbers, n: Numbers, max_loss: float) -> list[Floats]:
    """The risk, the KL and the n of every point."""
    ends: Ends = "[]" if math.isfinite(max_loss) else "[)"
    risks = _axis("risk", inputs.in_range("risk", risk, 0, max_loss, ends))
    kls, sizes = _axis("kl", inputs.in_range("kl", kl, 0, math.inf, "[)")), _axis("n", inputs.count("n", n))
    if risks.size * kls.size * sizes.size > _MAX_POINTS:
        by_n = f" by {sizes.size} sample sizes" if sizes.size > 1 else ""
        raise PacRegistryError(
            f"A grid of {risks.size} risks by {kls.size} KL values{by_n} has more than {_MAX_POINTS:,} "
            "points."
        )
    return [axis.ravel() for axis in np.meshgrid(risks, kls, sizes, indexing="ij")]


def _with_oracle(bound: Bound) -> Bound:
    """The same formula with its fixed parameters declared uniform, so that `certify` tunes them freely."""
    family, fixed = bound.family, bound.open_of_kind("fixed")
    free = [dataclasses.replace(p, kind="uniform") if p in fixed else p for p in family.parameters]
    return Bound(bound.name, D=family.D, b=family.b, parameters=free, **bound.limits).set(**bound.settings)


def _bounds_taking_kl(bounds: Bounds, assume: bool) -> tuple[list[Bound], list[str]]:
    """The bounds that take a KL value, and a note on the others."""
    measures, lacking = assign_inputs(select_all(bounds, assume, Needs.VALIDITY), [DivergenceInput.KL], ())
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


def _column_names(bounds: Sequence[Bound], oracles: Sequence[Bound]) -> dict[str, Bound]:
    """Each bound under its name, with a prime where two share one."""
    named: dict[str, Bound] = {}
    for bound in bounds:
        name = bound.spec + " (oracle)" * (bound in oracles)
        while name in named:
            name += "'"
        named[name] = bound
    return named


def _notes(bounds: Mapping[str, Bound], max_loss: float, oracle: bool) -> list[str]:
    notes = [f"{_BEFORE_THE_DATA} To choose the tightest afterwards, certify them jointly."]
    if with_grid := ", ".join(name for name, bound in bounds.items() if bound.open_of_kind("fixed")):
        union = f"As in `certify`, a union bound covers the grid of each open fixed parameter: {with_grid}."
        notes.append(_ORACLE_NOTE if oracle else union)
    if len({bound.max_loss for bound in bounds.values()}) > 1:
        notes.append(
            f"The loss is taken to lie in [0, {rounding.in_full(max_loss)}], which all the bounds allow."
        )
    formulas = {name.replace(" (oracle)", ""): bound for name, bound in bounds.items()}
    return [*notes, validity_summary(formulas), *validity_notes(bounds.values())]


def _winners_text(winners: list[str], outcome: str) -> str:
    remark = f" ({outcome})" if outcome in (MapOutcome.VACUOUS, MapOutcome.NEARLY_VACUOUS) else ""
    return (" = ".join(winners) or "none") + remark


def _certificate_text(certificate: float, outcome: str) -> str:
    return "" if outcome == MapOutcome.UNPROVED else rounding.significant(certificate, UP, digits=4)


def _ranking_columns(
    certificates: Mapping[str, list[float]], verdicts: Mapping[str, str], max_loss: float, key: str
) -> list[Column]:
    """`certificates` has each bound's value at every point, and `key` says what those values are."""
    unproved = [name for name, verdict in verdicts.items() if verdict in VALIDITY_LABELS]
    points = (
        dict(zip(certificates, values, strict=True)) for values in zip(*certificates.values(), strict=True)
    )
    rankings = [_rank(point, unproved, max_loss) for point in points]
    outcomes, winners, minima, lower, runners_up, leads = zip(*rankings, strict=True)
    firsts = [names[0] if names else None for names in winners]
    validities = [[verdicts[name] for name in names] for names in winners]
    columns = [
        Column("tightest", firsts, "tightest", _winners_text, of=(winners, outcomes)),
        Column("validity", [verdicts[name] if name else None for name in firsts]),
        Column(None, validities, "validity", lambda words: ", ".join(dict.fromkeys(words))),
        Column("outcome", outcomes),
        Column("winners", winners),
        Column(key, minima, key, _certificate_text, of=(minima, outcomes)),
        Column("runner_up", runners_up, "runner-up"),
        Column("lead", leads, "lead", to_digits(3, DOWN)),
        Column("validities", validities),
        *(Column(f"{key}_{name}", values) for name, values in certificates.items()),
    ]

    def lower_text(row: int) -> str:
        if (name := lower[row]) is None:
            return ""
        certificate = rounding.significant(certificates[name][row], UP, digits=4)
        return f"{name}: {certificate}{validity_remark(verdicts[name])}"

    if unproved:
        columns += [
            Column("unproved", [unproved] * len(lower)),
            Column("lower_unproved", lower, "lower, not known valid", lower_text, of=(range(len(lower)),)),
        ]
    return columns


def _envelope_columns(envelope: Floats, gaps: Mapping[str, list[float | None]]) -> list[Column]:
    """A bound that the envelope does not cover keeps its key, and is not displayed."""
    columns = [Column("envelope", envelope.tolist(), ENVELOPE_LABEL, to_digits(4, DOWN))]
    for name, values in gaps.items():
        heading = None if values[0] is None else f"{name} - envelope"
        columns.append(Column(f"distance_{name}", values, heading, distance_text))
    return columns


def tightest(
    bounds: Bounds,
    risk: Numbers,
    kl: Numbers,
    *,
    n: Numbers,
    delta: float,
    envelope: bool = False,
    oracle: bool = False,
    assume: bool = False,
) -> Table:
    """Which bound gives the lowest certificate, and by how much, for each risk, KL value and n.

    The certificates are those of `certify`, with a union bound over the grid of an open fixed parameter. The
    map is for choosing a bound before seeing the data. Choosing afterwards needs a union bound too.

    Args:
        bounds: A list of bounds or names, or None for `names("main")`. Those whose divergence is not KL are
            left out, with a note.
        risk: The empirical risks of the grid.
        kl: Its values of KL(posterior || prior), in nats and not divided by n.
        n: Its numbers of examples.
        delta: The failure probability.
        envelope: Add `lower_envelope` under the key `envelope`, and each bound's `distance_NAME` from it.
        oracle: Give each open fixed parameter its best value at each point, with no union bound. Such values
            are no certificates, so the keys `certificate` and `certificate_NAME` become `value` and
            `value_NAME`, and the bound is named "NAME (oracle)".
        assume: Skip `check` (assumptions A1 and A2) and `prove`, and so accept a formula that is refuted.

    Returns:
        One row for each point. `outcome` is "win", "tie", "nearly vacuous" or "vacuous". `tightest` is the
        first of the `winners`, or None where all are vacuous, and `validity` is that bound's. `lead` is
        the `runner_up`'s certificate minus the winners'. Each bound's own is under `certificate_NAME`.

        A bound that is not known to be valid never wins. If there are any, `unproved` lists them, and
        `lower_unproved` names the one that is below the winners. If no bound is known to be valid,
        `outcome` is "unproved" or "vacuous".
    """
    usable, left_out = _bounds_taking_kl(bounds, assume)
    oracles = [bound for bound in usable if oracle and bound.open_of_kind("fixed")]
    named, max_loss = _column_names(usable, oracles), min(bound.max_loss for bound in usable)
    (risks, kls, sizes), delta = _grid(risk, kl, n, max_loss), inputs.one_probability("delta", delta)
    has_one_n, values, verdicts = not np.ptp(sizes), {}, dict[str, str]()
    setting = {"n": sizes[0] if has_one_n else None, "delta": delta}
    for name, bound in steps(list(named.items())):
        formula = _with_oracle(bound) if bound in oracles else bound
        result = certify(formula, risks, kl=kls, n=sizes[0] if has_one_n else sizes, delta=delta, assume=True)
        values[name] = np.ravel(result.value)
        is_oracle = bound in oracles and validity(bound) not in VALIDITY_LABELS
        verdicts[name] = "no certificate" if is_oracle else validity(bound)

    listed = {name: array.tolist() for name, array in values.items()}
    columns = [
        Column("risk", risks.tolist(), "risk", rounding.significant),
        Column("kl", kls.tolist(), "KL", rounding.significant),
        Column("kl_per_example", (kls / sizes).tolist(), "KL/n", rounding.significant),
        Column("n", list(map(int, sizes)), None if has_one_n else "n"),
        Column("delta", [delta] * risks.size),
        *_ranking_columns(listed, verdicts, max_loss, "value" if oracle else "certificate"),
        Column("max_loss", [max_loss] * risks.size),
        Column("refuted", [[name for name in named if verdicts[name] == Validity.REFUTED]] * risks.size),
    ]
    notes = [*_notes(named, max_loss, oracle), *left_out]
    footnote = _BEFORE_THE_DATA + f" {_ORACLE_NOTE}" * bool(oracles) + validity_footnote(usable)
    if envelope:
        lowest = np.ravel(lower_envelope(risks, kl=kls, n=sizes, delta=delta))
        gaps = {name: distances(bound, values[name], lowest) for name, bound in named.items()}
        columns += _envelope_columns(lowest, gaps)
        notes += envelope_notes({bound: gaps[name] for name, bound in named.items()})
        footnote += ENVELOPE_FOOTNOTE
    table = make_table(f"Tightest bound: {rounding.assignments(setting)}", columns, notes, first=["n"])
    constant = [heading for heading, values in (("KL", kls), ("risk", risks)) if not np.ptp(values)]
    table.spare, table.footnote = ("KL/n", *([*constant, "lead", "runner-up"] if envelope else [])), footnote
    return table
