"""The digits that a table has in print, which are fewer than a terminal shows.

Every number is rounded again from its full value and in its own direction, so a bound stays a bound.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from pacregistry.reports.tables import rounding
from pacregistry.reports.tables.cells import Cell
from pacregistry.reports.tables.rounding import DOWN, UP, RoundedNumber

_DIGITS = 3  # What papers usually give.
_LOG_DECIMALS = 2  # They fix the number itself to about 2%.
_MAX_TIE_DIGITS = 5  # Certificates that agree this far are tied for any reader.
_FLOAT_DIGITS = 17  # Enough to tell any float from 1.
# An input with more digits than this was computed rather than typed. It is shortened as a terminal does.
_MAX_TYPED_DIGITS, _INPUT_DIGITS = 12, 6
# The headings of inputs that the reports format as they do results.
_INPUTS = ("n", "delta", "target", "r", "q", "log_mass", "risk", "KL")
_UNROUNDED = "Results are for the unrounded inputs and parameters."


def _arguments(cell: Cell, style: str) -> tuple[Any, ...]:
    """What the cell's text was written from, or nothing if it is not in this style of `rounding`."""
    return cell.text.arguments if isinstance(cell.text, RoundedNumber) and cell.text.style == style else ()


def _is_upper_bound(cell: Cell) -> bool:
    return UP in _arguments(cell, "significant")[1:]


def _number(cell: Cell) -> float:
    return float(cell.text.split()[0])


def _separating_digits(columns: Sequence[list[Cell]]) -> Iterator[int]:
    """For each tightest certificate and each of its rivals, the fewest digits at which the two differ.

    The rivals are the other certificates in its row or, if there are none, those in its column.
    """
    for row in zip(*columns, strict=True):
        for best, column in zip(row, columns, strict=True):
            if not (best.best and _is_upper_bound(best)):
                continue
            rivals = row if sum(map(_is_upper_bound, row)) > 1 else column
            for rival in filter(_is_upper_bound, rivals):
                for digits in range(_DIGITS, _MAX_TIE_DIGITS + 1):
                    if _number(best.with_digits(digits)) != _number(rival.with_digits(digits)):
                        yield digits
                        break


def _magnitude(cell: Cell) -> int | None:
    """The power of ten of a number's first significant digit."""
    value = _arguments(cell, "significant")[:1]
    return Decimal(repr(float(value[0]))).adjusted() if value and 0 < abs(value[0]) < math.inf else None


def _upper_magnitude(cells: Sequence[Cell]) -> float:
    """The larger of two neighbouring magnitudes, if the numbers that matter have just those, or else inf."""
    magnitudes = {_magnitude(cell) for cell in cells if "vacuous" not in cell.text}
    known = sorted(magnitude for magnitude in magnitudes if magnitude is not None)
    return known[-1] if known and known[-1] - known[0] == 1 else math.inf


def _result(cell: Cell, digits: int, upper_magnitude: float) -> Cell:
    """A result in the style `significant`, with more than `digits` digits where it needs them."""
    value, is_upper = _arguments(cell, "significant")[0], _is_upper_bound(cell)
    # One more digit gives it the same decimal places as the smaller numbers that it is read against.
    digits += _magnitude(cell) == upper_magnitude
    # A whole number may be the largest loss, which is vacuous. No rounding may newly arrive at one.
    allowed = value if is_upper and value < 1 else _number(cell)
    for count in range(digits, _FLOAT_DIGITS):
        printed = _number(cell.with_digits(count))
        is_whole = printed == 1 or (is_upper and printed.is_integer())
        if printed == allowed or not is_whole:
            return cell.with_digits(count)
    return cell.with_digits(_FLOAT_DIGITS)


def _other_number(cell: Cell, heading: Cell) -> Cell:
    """A long input, a logarithm, an interval or a mass. Other cells are left as they are."""
    if not isinstance(cell.text, RoundedNumber) or cell.verbatim:
        return cell
    if written := _arguments(cell, "as_written"):
        is_long = len(Decimal(written[1]).as_tuple().digits) > _MAX_TYPED_DIGITS
        return cell.with_digits(_INPUT_DIGITS) if is_long else cell
    if (ends := _arguments(cell, "interval")) and "log10" in heading.text:
        low = rounding.decimals(ends[0], DOWN, digits=_LOG_DECIMALS)
        high = rounding.decimals(ends[1], UP, digits=_LOG_DECIMALS)
        return replace(cell, text=f"[{low}, {high}]{cell.text.suffix}")
    return cell.with_digits(_LOG_DECIMALS if cell.text.style == "decimals" else _DIGITS)


def _with_default_digits(columns: Sequence[list[Cell]]) -> list[list[Cell]]:
    """Certificates are compared across columns, so they all share their digits."""
    certificate_digits = max(_separating_digits(columns), default=_DIGITS)
    certificate_magnitude = _upper_magnitude([*filter(_is_upper_bound, itertools.chain(*columns))])

    def shortened(cell: Cell, heading: Cell, magnitude: float) -> Cell:
        if _is_upper_bound(cell):
            return _result(cell, certificate_digits, certificate_magnitude)
        if _arguments(cell, "significant"):
            return cell if heading.text in _INPUTS else _result(cell, _DIGITS, magnitude)
        return _other_number(cell, heading)

    return [
        [shortened(cell, column[0], magnitude) for cell in column]
        for column, magnitude in zip(columns, map(_upper_magnitude, columns), strict=True)
    ]


def _with_short_parameters(cell: Cell, digits: int) -> Cell:
    """A parameter that loses digits is marked as approximate, since results hold at its full value."""
    if not isinstance(cell.text, RoundedNumber) or not _arguments(cell, "parameters"):
        return cell
    parts = []
    for name, value, distance in _arguments(cell, "parameters")[0]:
        text = rounding.inside_range(value, distance)
        # At an end of its range it could be rounded past that end, and a whole number may be a count.
        if distance and not float(value).is_integer():
            text = rounding.inside_range(value, distance, digits)
        parts.append(f"{name}{'=' if float(text) == value else '≈'}{text}")
    return replace(cell, text=", ".join(parts) + cell.text.suffix)


def for_print(columns: Sequence[list[Cell]], digits: int | None) -> list[list[Cell]]:
    """The columns with `digits` significant digits, or by default with those that suit a paper."""
    columns = [[_with_short_parameters(cell, digits or _DIGITS) for cell in column] for column in columns]
    if digits is None:
        return _with_default_digits(columns)
    return [[cell.with_digits(digits) for cell in column] for column in columns]


def rounding_note(full: Sequence[Cell], printed: Sequence[Cell]) -> str:
    """A sentence for the footnote if an input or a parameter in this column has lost digits."""
    for before, after in zip(full, printed, strict=True):
        is_given = _arguments(before, "as_written") or _arguments(before, "parameters")
        if is_given and before.text != after.text:
            return _UNROUNDED
    return ""
