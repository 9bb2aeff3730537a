"""Refuses a table whose other columns suggest that the certificate would be too low.

A *conflict* is an unread column or setting whose name is related to an input, and whose values would raise
the certificate if the name means what it seems to. For example, "n_prior" suggests that some of the n
examples trained the prior. The user resolves it by ignoring the column, or with a flag for the input.
"""

import re

import numpy as np

from pacregistry.arguments.quantities import alphanumerics
from pacregistry.errors import option
from pacregistry.hints import Floats, Reals
from pacregistry.io import numbers
from pacregistry.io.binding import DIVERGENCES, Inputs
from pacregistry.io.columns import ColumnMatch
from pacregistry.io.headings import quantity_of, related_quantity, without_prefix
from pacregistry.io.sheet import Cells, object_array

# A posterior that has learnt anything is more than one nat from its prior. With KL/n at 10 every certificate
# is vacuous, so a column that is mostly that large holds KL.
_SMALL_KL, _LARGE_KL = 1.0, 10.0
_ROUNDING = 1.001  # A total that was logged to fewer digits may exceed the same KL by this factor.
_ALWAYS_N = re.compile("n|(n|num)(train|bound|cert)")  # "sample_size" is as often the size of a batch.


def require_no_conflict(inputs: Inputs) -> None:
    """Raise for the first conflict. The inputs must have been read."""
    settings = {name: object_array([text]) for name, text in inputs.settings.items()}
    for cells in (inputs.sheet.columns, settings):
        for name in inputs.unread(cells):
            if conflict := _conflict(inputs, name, cells[name]):
                meaning, remedy = conflict
                raise inputs.error(
                    f"{name!r} may be {meaning}, which would make the result too low. If so, "
                    f"{remedy}. If not, pass {option('ignore_column', name)}"
                )
    for key in filter(inputs.is_read_by_name, inputs.plan):
        _refuse_unconfirmed(inputs, key)
    if "n" in inputs.flags:
        for _, name in inputs.named_like("n"):
            _refuse_other_n(inputs, name, inputs.flags["n"])


def _has_counts(values: Floats, other_than: Reals = 0.0) -> bool:
    """Whether some value is a whole number above 1."""
    return bool(np.any((values > 1) & (values == values.round()) & (values != other_than)))


def _conflict(inputs: Inputs, name: str, cells: Cells) -> tuple[str, str] | None:
    """What an unread column may be, and what the user should do if it is. None if it is no conflict."""
    key, known = related_quantity(inputs.sheet.heading(name)), inputs.known
    if key in (None, "label"):  # `suspects` checks the names of labels.
        return None
    if key == "subsample" and "n" not in known:  # A held-out score alone has no training sample.
        return None
    values = numbers.lenient_values(cells)
    # A column such as "num_samples" counts examples as often as draws, so naming the risk resolves it.
    if key == "risk" and inputs.is_read_by_name("risk") and _has_counts(values, other_than=known["n"]):
        key = "mc_samples"
    match key:
        case "kl" if inputs.is_read_by_name("kl") and np.any(values > _ROUNDING * known["kl"]):
            return "the total KL", _flag_advice(inputs, "kl", name)
        case "n" if inputs.is_read_by_name("n") and np.any((values > 0) & (values < known["n"])):
            remedy = f"count only the examples that did not train the prior, with {option('n')}"
            return "a sign that some examples trained the prior", remedy
        case "mc_samples" if "mc_samples" not in inputs and _has_counts(values):
            return "the number of posterior draws that estimated the risk", _monte_carlo_advice(inputs)
        case "subsample" if "bits" in inputs or inputs.is_read_by_name("risk"):
            if _has_counts(values[values < np.max(known.get("subsample", known["n"]))]):
                give = f"give it with {option('subsample')}"
                remedy = give if "bits" in inputs else "measure the risk on all n"
                return "the number of examples on which the risk was measured", remedy
        case "choices" if "choices" not in inputs and _has_counts(values):
            return "the number of options that were chosen from", _flag_advice(inputs, "choices", name)
        case "weight" if "weight" in inputs.options.wanted and "weight" not in inputs:
            form = "log_weight" if "log" in name.lower() else "weight"
            if not np.isnan(values).all():
                return "the weights", _flag_advice(inputs, form, name)
        case "loss_range_low" | "loss_range_high" if inputs.stated_range is None and not _is_01_loss(inputs):
            if np.any((values < inputs.loss_range[0]) | (values > inputs.loss_range[1])):
                return "a loss outside the assumed range", f"pass {option('loss_range')}"
    return None


def _is_01_loss(inputs: Inputs) -> bool:
    """A risk that is named as an error rate or an accuracy is of the 0-1 loss, whatever else is logged."""
    form, heading = inputs.plan.get("risk", ColumnMatch("", ""))
    risk = without_prefix(heading)
    is_error_rate = quantity_of(risk) == "risk" and re.search("err|01", alphanumerics(risk))
    return bool(is_error_rate) or form == "accuracy"


def _flag_advice(inputs: Inputs, key: str, name: str) -> str:
    """Only `certify` and `prior`, the commands that read delta from a file, have flags for such columns."""
    can_be_read = "delta" in inputs.options.wanted and name in inputs.sheet.columns
    return f"pass {option(f'{key}_column', name) if can_be_read else option(key)}"


def _monte_carlo_advice(inputs: Inputs) -> str:
    if "mc_samples" not in inputs.options.wanted:
        return "use `certify`, since this command needs exact risks"
    return f"apply the Monte Carlo step, with {option('mc_samples')} and {option('mc_delta')}"


def _refuse_other_n(inputs: Inputs, name: str, n: float) -> None:
    """A given n must not exceed the file's n, nor be less than it if a KL/n is multiplied by it."""
    values, ignore = numbers.lenient_values(inputs.sheet.columns[name]), option("ignore_column", name)
    if _ALWAYS_N.fullmatch(alphanumerics(without_prefix(name))):
        reason = f"is less than {option('n', int(n))}. Give a smaller n, or pass {ignore}"
        inputs.refuse((values > 1) & (values < n), name, reason)
    if "kl" in inputs.plan and inputs.plan["kl"].key == "kl_over_n":
        flags = f"{option('kl_column', inputs.plan['kl'].name)} and {option('scale', {'kl': 'N'})}"
        inputs.refuse(values > n, name, f"may be the N of KL/N. If so, pass {flags}. If not, pass {ignore}")


def _refuse_unconfirmed(inputs: Inputs, key: str) -> None:
    """Refuse a column that was chosen by its name alone, if it may hold something else."""
    (form, name), sheet, values = inputs.plan[key], inputs.sheet, inputs.known[key]
    measured = {column.name for each, column in inputs.plan.items() if each in ("risk", *DIVERGENCES)}
    if key == "risk" and "mc_samples" not in inputs and re.search("mc|stochastic", alphanumerics(name)):
        problem = f"may be a mean over draws. If so, {_monte_carlo_advice(inputs)}. If it is exact"
    # Some published training code writes KL/n under the name KL.
    elif form == "kl" and np.any((values > 0) & (values < _SMALL_KL)) and np.median(values) < _LARGE_KL:
        problem = f"is small enough to be KL/n. If so, pass {option('kl_over_n_column', name)}. If it is KL"
    # A final risk given with a history of KLs belongs to only one of them.
    elif len(sheet) > 1 and name in measured & sheet.shared and measured - sheet.shared:
        problem = f"is one value for {len(sheet)} rows, and may belong to only one. If it applies to all"
    else:
        return
    raise inputs.error(f"{name!r} {problem}, pass {option(f'{form}_column', name)}")
