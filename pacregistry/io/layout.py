"""Which columns of a table are a matrix's own, which name its rows, and which only seem to belong."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from pacregistry.boundary.strays import PREDICTOR, is_about_examples, is_numbered_predictor
from pacregistry.errors import PacRegistryError
from pacregistry.io import numbers
from pacregistry.io.columns import Columns
from pacregistry.io.sheet import Cells, clean_name, counts_up, some

_IDENTIFIERS = re.compile(
    r"|unnamed: 0|key|index|idx|(u|uu|gu)?id|name|example|sample|row|file|path"
    rf"|(example|sample|row|file|{PREDICTOR})(id|index|name)|\w+[ _](id|idx|index|name|path)",
    re.IGNORECASE,
)
_PREDICTORS = re.compile(PREDICTOR, re.IGNORECASE)
_EXAMPLES = re.compile("(example|image|instance)[ _]?(id|idx|index|name)?", re.IGNORECASE)
# Among at least this many columns that differ only in a number, as tree_1 and tree_2 do, another stands out.
_LEAST_SERIES = 3


def truths_as_numbers(cells: Cells) -> Cells:
    """True and False as 1 and 0."""
    if cells.dtype != object:
        return cells.astype(float) if cells.dtype == bool else cells
    if str(cells[0]).lower() not in ("true", "false"):
        return cells
    texts = np.strings.lower(cells.astype(np.dtypes.StringDType()))
    return np.where(texts == "true", "1", np.where(texts == "false", "0", cells))


def is_text(cells: Cells) -> bool:
    if cells.dtype != object or numbers.looks_numeric(cells[0]):
        return False
    parsed = numbers.parse(truths_as_numbers(cells), numbers.as_thousands, lenient=True)
    return bool(np.isnan(parsed.values).all())


def names_predictors(heading: str) -> bool:
    return bool(_PREDICTORS.fullmatch(heading))


def entries(columns: Columns, text_is_label: bool) -> tuple[list[str], str | None]:
    """The matrix's own columns, and the one that names the rows. Any others that do so are settled here.

    Of several, text is preferred, since row numbers say nothing of which row is which.
    """
    sheet = columns.sheet
    names = [name for name in sheet.columns if name not in columns.used and name not in columns.settled]

    def only_names(name: str) -> bool:
        heading, cells, first = sheet.heading(name), sheet.columns[name], name == names[0]
        if name in sheet.index_columns or (_IDENTIFIERS.fullmatch(heading) and (heading or first)):
            return True
        return text_is_label and (first or names_predictors(heading)) and is_text(cells)

    def says_less(name: str) -> tuple[bool, bool]:
        return not is_text(sheet.columns[name]), counts_up(row_names(columns, name))

    labels = list(filter(only_names, names))[: len(names) - 1]
    # Ranking reads every row, so it is skipped where there is no choice.
    label = min(labels, key=says_less) if len(labels) > 1 else next(iter(labels), None)
    columns.settled |= {name for name in labels if name != label}
    return [name for name in names if name not in labels], label


def row_names(columns: Columns, label: str | None) -> list[str]:
    return list(map(clean_name, columns.sheet.columns[label])) if label else []


def refuse_strays(columns: Columns, names: Sequence[str], holding: str) -> None:
    """A column of labels or of folds would pass for a predictor, and perhaps for the best one."""
    sheet = columns.sheet
    # Each name with its numbers as 0. One pass over them all is quick on a million columns.
    stems = re.sub(r"\d+", "0", "\n".join(map(sheet.heading, names))).split("\n")
    counts = Counter(stems)
    strays = [names[stems.index(stem)] for stem in counts if is_about_examples(stem)]
    if strays:
        raise PacRegistryError(
            f"{sheet.source}: {strays[0]!r} does not seem to hold {holding}. If it marks the examples that "
            f"may be used, keep only those. Leave it out with --ignore-column {strays[0]!r}, or rename it."
        )
    [(usual, count)] = counts.most_common(1)
    odd = [name for name, stem in zip(names, stems, strict=True) if "0" not in stem]
    if odd and "0" in usual and count >= max(_LEAST_SERIES, len(odd) + 1):
        columns.caution(
            f"{some(map(repr, odd))} is named unlike the other columns, and was read as {holding} too. If it "
            "is something else, these certificates may be too low: pass --ignore-column."
        )


def refuse_transposed(columns: Columns, names: Sequence[str], label: str | None) -> None:
    """Where a row is a predictor. Taken for one, the easiest example would give the certificate."""
    sheet = columns.sheet
    by_rows = label and _EXAMPLES.fullmatch(sheet.heading(label))
    if by_rows or all(is_numbered_predictor(sheet.heading(name)) for name in names):
        raise PacRegistryError(
            f"{sheet.source}: going by {label if by_rows else names[0]!r}, a row is an example and a column "
            "is a predictor. Pass --transpose, or if not, rename it."
        )


def require_distinct_examples(columns: Columns, label: str | None) -> None:
    """Where a row is an example. A table with a row for each predictor on each example would inflate n."""
    counts = Counter(row_names(columns, label))
    if not label or len(counts) == len(columns.sheet):
        return
    [(name, count)] = counts.most_common(1)
    text = (
        f"{columns.sheet.source}: {label!r} has {name!r} in {count:,} rows, but each row counts as another "
        "example. A long table needs pivoting, to one column for each predictor. If the examples do all "
        f"differ, pass --ignore-column {label!r}."
    )
    # The row numbers that pandas writes start again in each part of a table that was joined together.
    if columns.sheet.heading(label).lower() not in ("", "index", "unnamed: 0"):
        raise PacRegistryError(text)
    columns.caution(text)
