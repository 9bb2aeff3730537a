"""`verify` and its result."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pacregistry.bounds.bound import Bound
from pacregistry.certificates.records.writing import FORMAT
from pacregistry.errors import PacRegistryError
from pacregistry.io.formats import Document, decode, read_document
from pacregistry.io.formats.json_text import JsonRows
from pacregistry.io.locate.records import from_list
from pacregistry.io.locate.tables import sheet_of
from pacregistry.io.options import FileOptions
from pacregistry.io.runs import INPUTS
from pacregistry.io.sheet import object_array
from pacregistry.pickling import public
from pacregistry.progress import steps
from pacregistry.reports.tables import rounding
from pacregistry.reports.tables.columns import Column, make_table
from pacregistry.reports.tables.table import Table
from pacregistry.reports.verify.findings import Finding
from pacregistry.reports.verify.records import examine_record
from pacregistry.reports.verify.tables import examine_table

_CONFIRMED, _TOO_LOW, _NO_CERTIFICATE, _UNCHECKED = "confirmed", "too low", "no certificate", "not recomputed"
# About a screen. JSON and CSV have every value.
_MAX_DISPLAYED = 30
# Enough to show any difference that counts as too low.
_DIGITS = 10
_INPUTS_AS_STATED = (
    "The inputs, such as the risk, the divergence and n, are true. They were not measured again."
)


@public
@dataclass(frozen=True, repr=False)
class Verification:
    """The result of `verify`. It prints as its `table`, and is true if it has `passed`.

    Attributes:
        passed: Whether there are no `failures`.
        failures: A sentence for each bound that has a value below what its inputs give, that is not valid
            as the file claims, or whose confidence or ledger is wrong. It is a failure too if no value
            could be recomputed.
        trusted: A sentence for each thing that was taken on trust.
        table: One row for each value, with the keys `place`, `bound`, `stated`, `recomputed` and `verdict`.
            The verdict is "confirmed", "too low", "no certificate" or "not recomputed".
    """

    passed: bool
    failures: tuple[str, ...]
    trusted: tuple[str, ...]
    table: Table

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str:
        return self.table._repr_html_()


def _is_record(item: object) -> bool:
    return isinstance(item, dict) and item.get("format") == FORMAT


def _examine(source: str, document: Document, options: FileOptions, given: Sequence[Bound]) -> list[Finding]:
    if isinstance(document, dict) and _is_record(document):
        return examine_record(source, document, given)
    if isinstance(document, JsonRows) and any(map(_is_record, document.rows)):
        findings = []
        for number, record in steps(list(enumerate(document.rows, 1))):
            if not _is_record(record):
                raise PacRegistryError(f"{source}, item {number} is not a record, but others are.")
            for finding in examine_record(f"{source}, record {number}", record, given):
                finding.places = [f"{number}, {place}".removesuffix(", ") for place in finding.places]
                findings.append(finding)
        return findings
    if isinstance(document, dict) and isinstance(document.get("rows"), list):
        return examine_table(from_list(source, document["rows"], options), options, given)
    return examine_table(sheet_of(source, document, options), options, given)


def _failures(finding: Finding) -> list[str]:
    sentences = [f"{finding.name}: {fault}." for fault in finding.faults]
    if (low := np.flatnonzero(finding.is_too_low)).size:
        first, more = low[0], f", and so are {low.size - 1:,} more of its values" if low.size > 1 else ""
        where = finding.places[first]
        place = f" in row {where}" if isinstance(where, int) else f" at {where}" * bool(where)
        sentences.append(
            f"{finding.name}: {float(finding.stated[first])!r}{place} is below the "
            f"{float(finding.recomputed[first])!r} that its inputs give{more}."
        )
    return sentences


def _verdicts(finding: Finding) -> list[str]:
    cases = [
        finding.is_too_low,
        np.full(finding.stated.size, bool(finding.faults)),
        np.isnan(finding.recomputed),
    ]
    names = object_array([_TOO_LOW, _NO_CERTIFICATE, _UNCHECKED, _CONFIRMED])
    return list(names[np.select(cases, range(len(cases)), len(cases))])


def _value_text(value: float) -> str:
    return "" if np.isnan(value) else rounding.significant(value, rounding.UP, digits=_DIGITS)


def _table(
    source: str, findings: Sequence[Finding], failures: Sequence[str], trusted: Sequence[str]
) -> Table:
    places = object_array([place for finding in findings for place in finding.places])
    names = np.repeat(object_array([f.name for f in findings]), [f.stated.size for f in findings])
    verdicts = object_array([verdict for finding in findings for verdict in _verdicts(finding)])
    columns = [
        Column("place", places, "place" if any(place != "" for place in places) else None),
        Column("bound", names, "bound"),
        Column("stated", np.concatenate([f.stated for f in findings]), "stated", _value_text),
        Column("recomputed", np.concatenate([f.recomputed for f in findings]), "recomputed", _value_text),
        Column("verdict", verdicts, "verdict"),
    ]
    is_confirmed = verdicts == _CONFIRMED
    displayed = np.sort(np.argsort(is_confirmed, kind="stable")[:_MAX_DISPLAYED]).tolist()
    notes = [f"{len(displayed)} values are shown. JSON and CSV have all."] * (len(displayed) < places.size)
    notes += [
        *(f"Failed: {failure}" for failure in failures),
        "Taken on trust:",
        *(f"  {t}" for t in trusted),
    ]
    outcome = (
        f"{'failed' if failures else 'passed'}, with {is_confirmed.sum():,} of {places.size:,} confirmed"
    )
    return make_table(f"Verification of {source}: {outcome}", columns, notes, displayed=displayed)


def _verify(source: str, document: Document, options: FileOptions, given: Sequence[Bound]) -> Verification:
    findings = _examine(source, document, options, given)
    if not any(finding.stated.size for finding in findings):
        raise PacRegistryError(f"{source} holds no certificate.")
    failures = [sentence for finding in findings for sentence in _failures(finding)]
    if not failures and all(np.isnan(finding.recomputed).all() for finding in findings):
        failures.append("No value could be recomputed, so nothing is confirmed.")
    trusted = tuple(dict.fromkeys([_INPUTS_AS_STATED, *(text for f in findings for text in f.trusted)]))
    return Verification(not failures, tuple(failures), trusted, _table(source, findings, failures, trusted))


def verify(
    text_or_path: str | os.PathLike[str],
    *,
    bounds: Bound | Iterable[Bound] = (),
    decimal: str | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Verification:
    """Recompute the certificates in a record or a saved table, and say whether any value is too low.

    Each bound is proved again. Formulas are parsed and never executed, so no code in the file is run. A
    value passes if it is at least the recomputed one, to a relative 1e-9. The inputs themselves cannot be
    checked, and the result lists all that it took on trust.

    Args:
        text_or_path: The text of `Certificate.to_json`, of several such records, or of a JSON or CSV table
            of `certify`, `prior`, `losses`, `vote` or `tightest`; or the path of a file that holds it.
        bounds: Bounds that are not installed: any that a table names, or one whose record needs its code.
        decimal: As in `certify_table`, for a table that a spreadsheet saved again.
        delimiter: Likewise.
        encoding: Likewise.
        sheet: Likewise.

    Raises:
        PacRegistryError: If the file is neither a record nor such a table, or lacks an input.
    """
    reading = {"decimal": decimal, "delimiter": delimiter, "encoding": encoding, "sheet": sheet}
    options = replace(FileOptions.of(reading), wanted=INPUTS)
    given = [bounds] if isinstance(bounds, Bound) else list(bounds)
    if not all(isinstance(bound, Bound) for bound in given):
        raise PacRegistryError("bounds must be Bound objects. Installed bounds are found without it.")
    if not isinstance(text_or_path, str | os.PathLike):
        raise PacRegistryError(
            f"{text_or_path!r:.60} must be text or a path. Pass certificate.to_json(), or "
            "table.render('json')."
        )
    if isinstance(text_or_path, str) and (
        not text_or_path.isprintable() or text_or_path.lstrip()[:1] in "{["
    ):
        document = decode(
            "the text", text_or_path.encode(errors="replace"), replace(options, encoding="utf-8")
        )
        return _verify("the text", document, options, given)
    return _verify(*read_document(Path(text_or_path), options), options, given)
