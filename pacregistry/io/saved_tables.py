"""Recognises a table of certificates that this library wrote, so that it reads back to the same values.

Such a table has each input in a column named by its key, such as `delta`, or in `delta (used)` if the user's
file had another column of that name. Releases before 0.3.0 wrote only the inputs that came from columns.
"""

from pacregistry.errors import option
from pacregistry.hints import Floats
from pacregistry.io import numbers
from pacregistry.io.binding import RANGE, Inputs

_SAME_CERTIFICATE = 1e-6  # Relative. Releases agree more closely, and an omitted input changes more.


def used_name(key: str) -> str:
    """The name of an input's column where its key is taken by one of the user's columns."""
    return f"{key} (used)"


class SavedTable:
    """Whether this library wrote a sheet. If so, `inputs` is made to read the library's own columns.

    Attributes:
        marker: The column that identifies the sheet as the library's, or "" if there is none.
        is_current: The sheet has a column for every input.
        is_earlier: A release before 0.3.0 wrote the sheet, and the user has not ignored `marker`.
        joint: The sheet's certificates hold simultaneously, and the user has not ignored `marker`.
    """

    def __init__(self, inputs: Inputs) -> None:
        self._inputs, columns = inputs, inputs.sheet.columns
        if "holds" in columns and columns["holds"][0] in ("jointly", "cell by cell"):
            self.marker = "holds"
        else:  # The tables of `prior` had no column "holds" before 0.3.0.
            self.marker = "ledger" if {"ledger", "lower_limit"} <= columns.keys() else ""
        applies = bool(self.marker) and self.marker not in inputs.ignored
        self.is_current = bool(self.marker) and RANGE[1] in columns
        self.is_earlier = applies and not self.is_current
        self.joint = applies and "jointly" in columns[self.marker].tolist()
        if self.marker:
            inputs.meanings = self._input_columns()

    def _input_columns(self) -> dict[str, str]:
        """The key of each column that holds an input. The user's original columns must not replace these."""
        columns, keys = self._inputs.sheet.columns, self._inputs.options.wanted
        renamed = {used_name(key): key for key in keys if used_name(key) in columns}
        plain = {key: key for key in keys if key in columns} if self.is_current else self._inputs.meanings
        return {name: key for name, key in plain.items() if used_name(key) not in renamed} | renamed

    def require_inputs(self) -> None:
        if self.is_earlier and ("delta" not in self._inputs or self._inputs.stated_range is None):
            raise self._inputs.error(
                f"an earlier release wrote this table, without all its inputs. Give {option('delta')}, "
                f"{option('loss_range')} (0 and 1 for an error rate), and {_other_options()}"
            )

    def require_no_lower(self, name: str, certificates: Floats) -> None:
        """Refuse certificates below an earlier table's: it had choices or draws that it does not state."""
        if self.is_earlier and name in self._inputs.sheet.columns:
            stored = numbers.lenient_values(self._inputs.sheet.columns[name])
            self._inputs.refuse(
                certificates < stored - _SAME_CERTIFICATE * abs(stored),
                name,
                f"is above the certificate for these inputs, so the table had others. Give its bounds, and "
                f"{_other_options()}. If the change is intended, pass {option('ignore_column', self.marker)}",
            )


def _other_options() -> str:
    return f"any other option that it was made with, such as {option('choices')} and {option('mc_samples')}"
