"""Rendering a table as a LaTeX `tabular` for a paper. It needs booktabs, and amsmath only for formulas."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from pacregistry.reports.envelope import ENVELOPE
from pacregistry.reports.tables import escaping, latex_digits, latex_symbols
from pacregistry.reports.tables.cells import Cell, Page
from pacregistry.reports.tables.latex_symbols import NUMBER, typeset

# Widths are estimated in points, for an article at 10pt.
_TEXT_WIDTH = 345
_COLUMN_GAP = 12
_CHARACTER_WIDTH = 4.7  # An average over the digits and names in these tables.
_FOOTNOTE_CHARACTER_WIDTH = 4.1  # Above the average, so that a line seldom stretches the table.
_SHORTEST_FOOTNOTE_LINE = 60  # In characters. It fits one column of two.
# What `compare` can do without in print, in this order. The first only repeats Q-bar.
_SPARE = ("log10 Q-bar", "threshold", "floor")
# A column has powers of ten if a magnitude in it is outside this range, where zeros are hard to count.
_POSITIONAL = range(-5, 12)

_END = rf"{NUMBER}|-?inf"
_NUMERIC_CELL = re.compile(rf"(?:({_END})|\[({_END}), ({_END})\])((?: \([^()]*\))*)")
_SENTENCE_END = re.compile(r"(?<=\.) ")
_NOT_KNOWN_VALID = re.compile(r"(\S+) is (refuted|unproved):")


@dataclass
class _LatexColumn:
    """The LaTeX of a column's heading and cells, and of the remarks that follow its numbers."""

    cells: list[Cell]
    texts: list[str]
    remarks: list[str]
    is_numeric: bool

    @property
    def parts(self) -> list[list[str]]:
        """Remarks have a column of their own in the tabular, so that they leave the numbers aligned."""
        return [self.texts, self.remarks] if any(self.remarks) else [self.texts]

    @property
    def alignment(self) -> str:
        return ("r" if self.is_numeric else "l") + "@{}l" * any(self.remarks)

    def stack_heading(self) -> None:
        """Set the heading on two lines of about equal length, if it is wider than the entries."""
        heading = self.texts[0]
        spaces = [m.start() for m in re.finditer(" ", heading) if heading.count("$", 0, m.start()) % 2 == 0]
        options = [rf"\shortstack[{self.alignment[0]}]{{{heading[:i]}\\{heading[i + 1 :]}}}" for i in spaces]
        if options and _printed_length(heading) > max(map(_printed_length, self.texts[1:]), default=0):
            self.texts[0] = min(options, key=_printed_length)


def _printed_length(source: str) -> int:
    """Roughly the number of characters that LaTeX prints, on the longer line if there are two."""
    source = re.sub(r"\\shortstack\[.\]|\\footnotesize |\\[a-z]+(?=\{)|\\,|[{}$^_]", "", source)
    return max(len(re.sub(r"\\[a-zA-Z]+", "x", line)) for line in source.split("\\\\"))


def _width(columns: Sequence[_LatexColumn]) -> float:
    characters = sum(max(map(_printed_length, part)) for column in columns for part in column.parts)
    return characters * _CHARACTER_WIDTH + (len(columns) - 1) * _COLUMN_GAP


def _aligned(texts: dict[int, str], cells: Sequence[Cell], closing: str = "") -> dict[int, str]:
    """The numbers of these rows in math mode, padded so that their decimal points line up when flush right.

    `closing` follows each number, before its padding.
    """
    numbers = {row: Decimal(text) for row, text in texts.items() if "inf" not in text}
    has_powers = any(number and number.adjusted() not in _POSITIONAL for number in numbers.values())
    parts = {row: (text.replace("inf", r"\infty"), "", "") for row, text in texts.items()}
    for row, number in numbers.items():
        notation = "e" if has_powers and number.adjusted() else "f"
        parts[row] = latex_symbols.number_parts(format(number, notation) if number else "0")
    most_decimals = max((decimals for _, decimals, _ in parts.values()), key=len, default="")
    widest_power = max((power for _, _, power in parts.values()), key=len, default="")
    longest_whole = max((len(whole) for whole, _, _ in parts.values()), default=0)
    aligned = {}
    for row, (whole, decimals, power) in parts.items():
        mantissa, padding = whole + decimals, re.sub(r"\d", "0", most_decimals[len(decimals) :])
        if cells[row].best and row in numbers:
            mantissa = rf"\mathbf{{{mantissa}}}"
        if closing == "]":
            # The upper end of an interval is padded on the left too, so that the lower ends line up.
            mantissa = _phantom("0" * (longest_whole - len(whole))) + f"{{{mantissa}}}"
        if power:
            exponent_padding = _phantom("0" * (len(widest_power) - len(power)))
            aligned[row] = f"{mantissa}{_phantom(padding)}{power[:-1]}{exponent_padding}}}{closing}"
        else:
            aligned[row] = mantissa + closing + _phantom(padding + (widest_power and "{}" + widest_power))
    return aligned


def _phantom(source: str) -> str:
    return rf"\phantom{{{source}}}" if source else ""


def _text(cell: Cell) -> str:
    if cell.math:
        return rf"$\mathbf{{{cell.math}}}$" if cell.best else f"${cell.math}$"
    text = escaping.latex(cell.text) if cell.verbatim else typeset(cell.text)
    return rf"\textbf{{{text}}}" if cell.best else text


def _column(cells: list[Cell]) -> _LatexColumn:
    matches = {
        row: match
        for row, cell in enumerate(cells)
        if row and not (cell.math or cell.verbatim) and (match := _NUMERIC_CELL.fullmatch(cell.text))
    }
    singles, lows, highs = (
        _aligned({row: match[group] for row, match in matches.items() if match[group]}, cells, closing)
        for group, closing in enumerate(("", ",", "]"), 1)
    )
    texts, remarks = [latex_symbols.heading(cells[0].text, verbatim=cells[0].verbatim)], [""] * len(cells)
    for row, cell in enumerate(cells[1:], 1):
        if row not in matches:
            texts.append(_text(cell))
            continue
        texts.append(f"${singles[row]}$" if row in singles else f"$[{lows[row]} {highs[row]}$")
        if remark := matches[row][4]:
            remarks[row] = rf"\footnotesize\ {typeset(remark.strip())}"
    # A user's numbers keep their spelling, but are still set flush right.
    is_numeric = bool(matches) or all(escaping.NUMBER.fullmatch(cell.text) for cell in cells[1:])
    return _LatexColumn(cells, texts, remarks, is_numeric)


def _fit(
    columns: list[_LatexColumn], spare: Sequence[str]
) -> tuple[list[_LatexColumn], list[str], list[str]]:
    """The columns that stay, the text of those that move to the footnote, and the headings of those left out.

    Empty columns go. Then, until the table fits, so do those with one entry throughout. Next, long headings
    get two lines, and last the spare columns go.
    """
    kept = columns[:1] + [column for column in columns[1:] if any(column.texts[1:]) or len(column.texts) == 1]
    moved, left_out = [], []
    of_bounds = [cell.text != ENVELOPE for cell in columns[0].cells[1:]] if columns else []
    for column in kept[1:]:
        name, *entries = (cell.text for cell in column.cells)
        # The lower envelope's rows are empty in the columns that describe a bound.
        entries = [entry for entry, is_bound in zip(entries, of_bounds, strict=True) if entry or is_bound]
        can_move = name in spare or not (column.is_numeric or any(cell.math for cell in column.cells))
        if can_move and len(set(entries)) == 1 and _width(kept) > _TEXT_WIDTH:
            kept.remove(column)
            is_setting = column.is_numeric and not column.cells[-1].verbatim
            moved.append(f"{name} = {entries[0]}" if is_setting else f"{name}: {entries[0]}")
    if _width(kept) > _TEXT_WIDTH:
        for column in kept:
            column.stack_heading()
    by_name = {column.cells[0].text: column for column in kept[1:]}
    for name in dict.fromkeys([*spare, *_SPARE]):
        if name in by_name and _width(kept) > _TEXT_WIDTH:
            kept.remove(by_name[name])
            left_out.append(name)
    return kept, moved, left_out


def _caveats(page: Page) -> list[str]:
    """The notes without which a printed row would claim too much, unless the footnote has them already."""
    caveats = []
    for note in page.notes:
        if match := _NOT_KNOWN_VALID.match(note):
            if not re.search(f"{re.escape(match[1])} is (refuted|not proved)", page.footnote):
                caveats.append(_SENTENCE_END.split(note)[0])
        elif " holds only if " in note and note not in page.footnote:
            caveats.append(note)
    return caveats


def _footnote_lines(text: str, width: int) -> list[str]:
    """A sentence that does not fit on a line starts the next, so that a warning stays in one piece."""
    lines: list[str] = []
    for sentence in _SENTENCE_END.split(text) if text else ():
        if lines and len(lines[-1]) + len(sentence) < width:
            lines[-1] += f" {sentence}"
        else:
            # A setting stays on one line.
            joined = sentence.replace(" = ", "\0=\0")
            wrapped = textwrap.wrap(joined, width, break_on_hyphens=False, break_long_words=False)
            lines += [line.replace("\0", " ") for line in wrapped]
    return lines


def _footnote(page: Page, remarks: Sequence[str], width: float) -> list[str]:
    """The title is printed if it has a number, since it then gives the setting."""
    length = max(int(min(width, _TEXT_WIDTH) / _FOOTNOTE_CHARACTER_WIDTH), _SHORTEST_FOOTNOTE_LINE)
    setting = page.title + "." * page.title[-1].isalnum() if re.search(r" -?\d", page.title) else ""
    text = " ".join(filter(None, [*remarks, page.footnote, *_caveats(page)]))
    lines = [typeset(line, letters=True) for line in _footnote_lines(escaping.visible(setting), length)]
    return lines + list(map(typeset, _footnote_lines(escaping.visible(text), length)))


def _tabular(columns: Sequence[_LatexColumn], footnote: Sequence[str]) -> list[str]:
    parts = [part for column in columns for part in column.parts]
    alignments = "".join(column.alignment for column in columns)
    head, *body = (" & ".join(row) for row in list(zip(*parts, strict=True)) or [()])
    count = len(parts)
    if footnote and alignments.endswith("r"):
        # An empty column takes up any width that the footnote adds, which would push the last numbers away.
        alignments, head, count = alignments + "@{}l", head + " &", count + 1
    return [
        rf"\begin{{tabular}}{{@{{}}{alignments or 'l'}@{{}}}}",
        r"\toprule",
        head + r" \\",
        r"\midrule",
        # Fractions in neighbouring rows would touch.
        *(row + r" \\" + r" \addlinespace" * (r"\frac" in row) for row in body),
        r"\bottomrule",
        *(rf"\multicolumn{{{count}}}{{@{{}}l@{{}}}}{{\footnotesize {line}}} \\" for line in footnote),
        r"\end{tabular}",
    ]


def as_latex(page: Page, digits: int | None, *, fit: bool) -> str:
    """A booktabs table. The page has its numbers as they were first written. `fit` lets columns go."""
    columns = list(map(_column, latex_digits.for_print(page.columns, digits)))
    columns, moved, left_out = _fit(columns, page.spare) if fit else (columns, [], [])
    full = {cells[0].text: cells for cells in page.columns}
    remarks = sorted({latex_digits.rounding_note(full[c.cells[0].text], c.cells) for c in columns})
    comments = [page.title, *page.notes]
    if moved:
        rows = "For every bound" if any(cell.text == ENVELOPE for cell in page.columns[0]) else "In every row"
        remarks.insert(0, f"{rows}, {'; '.join(moved)}.")
    if left_out:
        comments.append(f"Left out to fit: {', '.join(left_out)}. --columns chooses.")

    footnote = _footnote(page, remarks, _width(columns))
    return "\n".join([*(f"% {escaping.visible(line)}" for line in comments), *_tabular(columns, footnote)])
