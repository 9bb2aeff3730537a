"""How every table shows a certificate: its cell, its status, and the notes on what it guarantees."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from pacregistry.bounds.bound import Bound
from pacregistry.certificates.certify import Certificate
from pacregistry.certificates.loss_scaling import LossRange, range_text
from pacregistry.hints import Mask, Reals
from pacregistry.io.binding import RANGE
from pacregistry.pickling import stored
from pacregistry.reports.tables import rounding
from pacregistry.reports.tables.cells import Cell
from pacregistry.reports.tables.columns import Column
from pacregistry.reports.wording import validity_footnote
from pacregistry.statuses import VALIDITY_LABELS
from pacregistry.validity.tuned_result import validity, validity_remark

_DIGITS = 5
# The inverse kl never reaches 1, so a useless certificate need not be vacuous.
_NEARLY_VACUOUS = 0.99
# For a smaller delta, 12 digits of 1 - delta would hide most of it, or round the confidence up to 1.
_SMALLEST_SUBTRACTED = 1e-6

NEARLY_VACUOUS_NOTE = (
    "A nearly vacuous value is in the top 1% of the loss's range, and is not marked as the tightest."
)
NO_CHOICE_NOTE = "Choosing the tightest value afterwards needs a union bound."


def is_weak(value: Reals, low: float, high: float) -> Mask:
    """Whether an upper bound on a loss in [low, high] is vacuous or nearly so."""
    return np.asarray(value >= (low + _NEARLY_VACUOUS * (high - low) if math.isfinite(high) else high))


def _loss_range(certificate: Certificate) -> LossRange:
    return certificate.loss_range or (0, certificate.untuned.max_loss)


def is_weak_certificate(certificate: Certificate) -> bool:
    return bool(is_weak(certificate.value, *_loss_range(certificate)))


@stored
def certificate_cell(
    value: float, vacuous: bool, weak: bool, best: bool, validity: str, digits: int = _DIGITS
) -> Cell:
    remark = " (vacuous)" if vacuous else " (nearly vacuous)" if weak else ""
    text = rounding.significant(value, rounding.UP, digits=digits) + remark + validity_remark(validity)
    return Cell(text, best=best and not weak)


def certificate_status(vacuous: bool, validity: str) -> str:
    """The cell's remark, for JSON and CSV."""
    return "vacuous" if vacuous else VALIDITY_LABELS.get(validity, "ok")


def certificate_columns(
    certificates: Sequence[Certificate], tightest: Sequence[bool], joint: bool, digits: int = _DIGITS
) -> list[Column]:
    """The first columns of a table with one row for each bound. The tightest is marked only if `joint`."""
    values, is_marked = list(map(float, certificates)), joint and len(certificates) > 1

    def show(each: Certificate, is_tightest: bool) -> Cell:
        weak, best = is_weak_certificate(each), is_tightest and is_marked
        return certificate_cell(float(each), bool(each.vacuous), weak, best, each.validity, digits)

    return [
        Column("bound", [each.untuned.spec for each in certificates], "bound"),
        Column("certificate", values, "certificate", show, of=(certificates, tightest)),
        Column("status", [certificate_status(bool(each.vacuous), each.validity) for each in certificates]),
    ]


def setting_columns(certificates: Sequence[Certificate], delta: float, choices: float) -> list[Column]:
    """The inputs, beside the risk, the divergence and n, with which such a table can be read back."""
    ranges = [range_inputs(_loss_range(each)) for each in certificates]
    return [
        Column("delta", [float(delta)] * len(certificates)),
        Column("choices", [int(choices)] * len(certificates)),
        *(Column(key, [ends[key] for ends in ranges]) for key in RANGE),
    ]


def range_inputs(loss_range: LossRange) -> dict[str, float | None]:
    """The ends of the range under their keys. Both are None for an unbounded loss."""
    is_bounded = math.isfinite(loss_range[1])
    return {key: float(end) if is_bounded else None for key, end in zip(RANGE, loss_range, strict=True)}


def holds_value(joint: bool) -> str:
    """The value of the key "holds"."""
    return "jointly" if joint else "cell by cell"


def nearly_vacuous_notes(certificates: Sequence[Certificate]) -> list[str]:
    is_needed = any(is_weak_certificate(each) and not each.vacuous for each in certificates)
    return [NEARLY_VACUOUS_NOTE] if is_needed else []


def _confidence_text(failure: Reals) -> str:
    """1 - failure, or its range if the rows differ."""
    ends = (np.max(failure), np.min(failure))
    texts = (f"{1 - end:.12g}" if end >= _SMALLEST_SUBTRACTED else f"1 - {end:.12g}" for end in ends)
    return " to ".join(dict.fromkeys(texts))


def guarantee(
    bounds: Sequence[Bound], failure: Reals, joint: bool, caveats: Sequence[str], risk: str = "the true risk"
) -> tuple[str, str]:
    """What the certificates say about `risk`, with the failure probability `failure`: a note and a footnote.

    The footnote is the same in brief, for LaTeX, with the `caveats` that a printed table must not lose.
    """
    confidence, doubts = _confidence_text(failure), validity_footnote(bounds)
    probability = f"with probability at least {confidence} over repeated samples"
    if doubts:
        probability += ", if their bounds are valid" if joint else ", if its bound is valid"
    if joint:
        holds = "All certificates hold simultaneously"
        note = f"All certificates are simultaneously upper bounds on {risk} {probability}."
        note += " So the lowest may be chosen. A mark is on a run's tightest bound."
    else:
        holds = "Each certificate holds individually"
        note = f"Each certificate is an upper bound on {risk} {probability}."
    # A paper's reader does not know the command's flags.
    printed = [caveat.replace(" under --joint", ", with that union bound") for caveat in caveats]
    return note, " ".join([f"{holds}, with confidence {confidence}.", *printed]) + doubts


def loss_caveats(bounds: Sequence[Bound], loss_range: LossRange | None) -> list[str]:
    """Without a range, a reader takes the loss to be in [0, 1]. These name each bound that needs less."""
    narrow = [] if loss_range else [bound for bound in bounds if bound.max_loss < 1]
    return [f"{bound.spec} holds only for a loss in {range_text((0, bound.max_loss))}." for bound in narrow]


def best_joint_note(name: str, value: float, digits: int = _DIGITS) -> str:
    """For certificates that do not hold simultaneously: the smallest that there would be if they did."""
    text = rounding.significant(value, rounding.UP, digits=digits)
    return f"{NO_CHOICE_NOTE} The best value that may be quoted is {text}, from {name} under --joint."


def best_joint_notes(
    values: Mapping[Bound, float], certify_jointly: Callable[[Bound], float], digits: int = _DIGITS
) -> list[str]:
    """`best_joint_note` for the best of these bounds that is known to be valid, if there is one.

    `values` are the certificates without the union bound. They are lower bounds on those with it, so most
    bounds need not be certified again.
    """
    best: tuple[str, float] | None = None
    for bound in sorted((b for b in values if validity(b) not in VALIDITY_LABELS), key=values.__getitem__):
        if best and values[bound] >= best[1]:
            break
        value = certify_jointly(bound)
        best = best if best and best[1] <= value else (bound.spec, value)
    return [best_joint_note(*best, digits)] if best else []
