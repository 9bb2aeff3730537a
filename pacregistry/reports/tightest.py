"""`tightest`: which bound gives the lowest certificate, over a grid of empirical risks and KL values."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pacregistry import margins
from pacregistry.arguments import inputs
from pacregistry.bounds.bound import Bound
from pacregistry.certificates.certify import certify
from pacregistry.certificates.divergences.input_kinds import DivergenceInput, assign_inputs
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Numbers
from pacregistry.progress import steps
from pacregistry.reports.certificate_cells import is_weak
from pacregistry.reports.plots.tightest import BEFORE_THE_DATA, CERTIFICATE_PREFIX, MapOutcome
from pacregistry.reports.selection import Bounds, select_all
from pacregistry.reports.tables import rounding
from pacregistry.reports.tables.columns import Column, make_table
from pacregistry.reports.tables.rounding import DOWN, UP, to_digits
from pacregistry.reports.tables.table import Table
from pacregistry.reports.wording import validity_footnote, validity_notes, validity_summary
from pacregistry.statuses import VALIDITY_LABELS
from pacregistry.validity.gate import Needs
from pacregistry.validity.tuned_result import validity, validity_remark

# A grid of 500 by 500, which is finer than a printed figure.
_MAX_POINTS = 250_000
# Two certificates of one true value can be this far apart, relatively.
_TIE = 2 * margins.ACCURACY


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


def _axis(name: str, values: Numbers, high: float) -> Floats:
    """The distinct values, in the order given."""
    flat = inputs.in_range(name, values, 0, high, "[]" if math.isfinite(high) else "[)").ravel()
    if not flat.size:
        raise PacRegistryError(f"{name} is empty. Give at least one value.")
    return flat[np.sort(np.unique(flat, return_index=True)[1])]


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


def _column_names(bounds: Sequence[Bound]) -> dict[str, Bound]:
    """Each bound under its name, with a prime where two share one."""
    named: dict[str, Bound] = {}
    for bound in bounds:
        name = bound.spec
        while name in named:
            name += "'"
        named[name] = bound
    return named


def _notes(bounds: Mapping[str, Bound], max_loss: float) -> list[str]:
    notes = [f"{BEFORE_THE_DATA} To choose the tightest afterwards, certify them jointly."]
    if with_grid := ", ".join(name for name, bound in bounds.items() if bound.open_of_kind("fixed")):
        notes.append(
            f"As in `certify`, a union bound covers the grid of each open fixed parameter: {with_grid}."
        )
    if len({bound.max_loss for bound in bounds.values()}) > 1:
        notes.append(
            f"The loss is taken to lie in [0, {rounding.in_full(max_loss)}], which all the bounds allow."
        )
    return [*notes, validity_summary(bounds), *validity_notes(bounds.values())]


def _winners_text(winners: list[str], outcome: str) -> str:
    remark = f" ({outcome})" if outcome in (MapOutcome.VACUOUS, MapOutcome.NEARLY_VACUOUS) else ""
    return (" = ".join(winners) or "none") + remark


def _certificate_text(certificate: float, outcome: str) -> str:
    return "" if outcome == MapOutcome.UNPROVED else rounding.significant(certificate, UP, digits=4)


def _ranking_columns(
    certificates: Mapping[str, list[float]], verdicts: Mapping[str, str], max_loss: float
) -> list[Column]:
    """`certificates` has each bound's value at every point, and `verdicts` each bound's validity."""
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
        Column("certificate", minima, "certificate", _certificate_text, of=(minima, outcomes)),
        Column("runner_up", runners_up, "runner-up"),
        Column("lead", leads, "lead", to_digits(3, DOWN)),
        Column("validities", validities),
        *(Column(CERTIFICATE_PREFIX + name, values) for name, values in certificates.items()),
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


def tightest(
    bounds: Bounds, risk: Numbers, kl: Numbers, *, n: float, delta: float, assume: bool = False
) -> Table:
    """Which bound gives the lowest certificate, and by how much, for each pair of a risk and a KL value.

    The certificates are those of `certify`, with a union bound over the grid of an open fixed parameter. The
    map is for choosing a bound before seeing the data. Choosing afterwards needs a union bound too.

    Args:
        bounds: A list of bounds or names, or None for `names("main")`. Those whose divergence is not KL are
            left out, with a note.
        risk: The empirical risks of the grid.
        kl: Its values of KL(posterior || prior), in nats and not divided by n.
        n: The number of examples.
        delta: The failure probability.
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
    named, max_loss = _column_names(usable), min(bound.max_loss for bound in usable)
    n, delta = inputs.one_count("n", n), inputs.one_probability("delta", delta)
    risks, kls = _axis("risk", risk, max_loss), _axis("kl", kl, math.inf)
    if risks.size * kls.size > _MAX_POINTS:
        raise PacRegistryError(
            f"A grid of {risks.size} risks by {kls.size} KL values has more than {_MAX_POINTS:,} points."
        )
    risks, kls = (axis.ravel() for axis in np.meshgrid(risks, kls, indexing="ij"))
    certificates = {
        name: np.ravel(certify(named[name], risks, kl=kls, n=n, delta=delta, assume=True).value).tolist()
        for name in steps(list(named))
    }
    columns = [
        Column("risk", risks.tolist(), "risk", rounding.significant),
        Column("kl", kls.tolist(), "KL", rounding.significant),
        Column("kl_per_example", [nats / n for nats in kls.tolist()], "KL/n", rounding.significant),
        Column("n", [n] * risks.size),
        Column("delta", [delta] * risks.size),
        *_ranking_columns(certificates, {name: validity(bound) for name, bound in named.items()}, max_loss),
    ]
    table = make_table(f"Tightest bound: n = {n}, delta = {rounding.in_full(delta)}", columns)
    table.spare, table.notes = ("KL/n",), [*_notes(named, max_loss), *left_out]
    table.footnote = BEFORE_THE_DATA + validity_footnote(usable)
    return table
