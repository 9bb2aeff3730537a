"""Tables that this library wrote, read back.

An input stands under its key, such as `delta`. If the table has another column of that name, it stands under
`delta (used)`. Releases before 0.3.0 stated only the inputs that were columns of the user's file.
"""

from pacregistry.errors import option
from pacregistry.hints import Floats
from pacregistry.io import numbers
from pacregistry.io.binding import RANGE, Inputs

_SAME_CERTIFICATE = 1e-6  # Releases agree far more closely than this, and another input changes more.


def used(key: str) -> str:
    return f"{key} (used)"


class OwnTable:
    """What a sheet says as a table of certificates, if it is one.

    Attributes:
        mark: The column that shows it to be one, or "".
        is_current: It states all its inputs.
        is_earlier: An earlier release wrote it, and the user has not set that aside.
        joint: Its certificates hold together.
    """

    def __init__(self, inputs: Inputs) -> None:
        self._inputs, names, keys = inputs, inputs.sheet.columns, inputs.options.wanted
        # The tables of `prior` had no column "holds" before 0.3.0.
        has_holds = "holds" in names and names["holds"][0] in ("jointly", "cell by cell")
        self.mark = "holds" if has_holds else "ledger" if {"ledger", "lower_limit"} <= names.keys() else ""
        is_heeded = bool(self.mark) and self.mark not in inputs.ignored
        self.is_current = bool(self.mark) and RANGE[1] in names
        self.is_earlier = is_heeded and not self.is_current
        self.joint = is_heeded and "jointly" in names[self.mark].tolist()
        if self.mark:
            # The user's own columns were passed on, and must not be read in place of these.
            stated = {used(key): key for key in keys if used(key) in names}
            plain = {key: key for key in keys if key in names} if self.is_current else inputs.meanings
            inputs.meanings = {name: key for name, key in plain.items() if used(key) not in stated} | stated

    def require_inputs(self) -> None:
        if self.is_earlier and ("delta" not in self._inputs or self._inputs.stated_range is None):
            raise self._inputs.error(
                f"an earlier release wrote this table, without all its inputs. Give {option('delta')} and "
                f"{option('loss_range')}, which is 0 and 1 for an error rate, and {_others()}"
            )

    def require_no_lower(self, name: str, certificates: Floats) -> None:
        """An earlier table cannot say that it had choices or a Monte Carlo step. Its certificates show it."""
        if self.is_earlier and name in self._inputs.sheet.columns:
            stored = numbers.roughly(self._inputs.sheet.columns[name])
            self._inputs.refuse(
                certificates < stored - _SAME_CERTIFICATE * abs(stored),
                name,
                f"is more than these inputs give, so the table had others. Give its bounds, and {_others()}. "
                f"If the change is meant, pass {option('ignore_column', self.mark)}",
            )


def _others() -> str:
    return f"any other option that it was made with, such as {option('choices')} and {option('mc_samples')}"
