"""Readings that the file itself puts in doubt, and that would be too low if the doubt is right.

Each is an error. A flag for the quantity ends every doubt about it, so a log whose inputs are all named may
hold any other columns.
"""

import re

import numpy as np

from pacregistry.boundary.quantities import letters
from pacregistry.errors import option
from pacregistry.hints import Floats
from pacregistry.io import numbers
from pacregistry.io.binding import DIVERGENCES, RANGE, Inputs
from pacregistry.io.columns import Found
from pacregistry.io.headings import doubted, last_part, logarithm_base, meaning
from pacregistry.io.sheet import objects

# A posterior that has learnt anything is more than one nat from its prior. And with KL/n at 10 every
# certificate is vacuous, so a column that is mostly that large holds KL.
_SMALL_KL, _LARGE_KL = 1.0, 10.0
_ROUNDING = 1.001  # A total that was logged to fewer digits may exceed the same KL by this factor.
_ALWAYS_N = re.compile("n|(n|num)(train|bound|cert)")  # "sample_size" is as often a batch's.


def require_no_doubt(inputs: Inputs) -> None:
    """Call it once the inputs have been read."""
    cells = {name: objects([text]) for name, text in inputs.outside.items()} | inputs.sheet.columns
    for name in inputs.unread(cells):
        if key := doubted(inputs.sheet.heading(name)):
            _refuse_doubtful(inputs, Found(key, name), own := numbers.roughly(cells[name]))
            if key == "subsample":
                _refuse_fewer(inputs, Found(key, name), own)
    for key in filter(inputs.is_read_by_name, inputs.plan):
        _refuse_unconfirmed(inputs, key)
    for _, name in inputs.named_like("n"):
        if _ALWAYS_N.fullmatch(letters(last_part(name))):
            _refuse_fewer(inputs, Found("n", name), numbers.roughly(cells[name]))
        if "n" in inputs.flags and "kl" in inputs.plan and inputs.plan["kl"].key == "kl_over_n":
            advice = f"Give the KL itself, or if it is not, pass {option('ignore_column', name)}"
            is_more = numbers.roughly(cells[name]) > inputs.flags["n"]
            inputs.refuse(is_more, name, f"is more than the n given, and may be the n of KL/n. {advice}")


def _refuse_doubtful(inputs: Inputs, found: Found, own: Floats) -> None:
    """For an unread column or setting that has a doubtful name of the quantity, and the values `own`."""
    (key, name), by_name, known = found, inputs.is_read_by_name, inputs.known
    is_count = (own > 1) & (own == own.round())
    is_other_count = np.any(is_count & (own != known.get("n", 0)))
    are_draws = is_count.any() if key == "mc_samples" else key == "risk" and by_name(key) and is_other_count
    if key == "kl" and by_name("kl") and np.any(own > _ROUNDING * known["kl"]):
        may_be, remedy = "the whole KL", _pass(inputs, "kl", name)
    elif key == "n" and by_name("n") and np.any((own > 0) & (own < known["n"])):
        may_be, remedy = "about examples that trained the prior", f"count only the others, with {option('n')}"
    elif are_draws and "mc_samples" not in inputs:
        may_be, remedy = "the number of posterior draws behind the risk", _monte_carlo_step(inputs)
    elif (
        key == "subsample" and key not in inputs and (by_name("risk") or "bits" in inputs) and is_other_count
    ):
        may_be = "the number of examples on which the risk was measured"
        remedy = f"pass {option('subsample')}" if "bits" in inputs else "measure the risk on all n"
    elif key == "choices" and key not in inputs and is_count.any():
        may_be, remedy = "the number of options that were picked from", _pass(inputs, key, name)
    elif key == "weight" and key in inputs.options.wanted and key not in inputs and not np.isnan(own).all():
        may_be, remedy = "the weights", _pass(inputs, "log_weight" if logarithm_base(name) else key, name)
    elif key in RANGE and _is_outside_assumed_range(inputs, own):
        may_be, remedy = "a loss outside the range that is assumed", f"pass {option('loss_range')}"
    else:
        return
    raise inputs.error(
        f"{name!r} may be {may_be}, and then the result would be too low. If so, {remedy}. If not, pass "
        f"{option('ignore_column', name)}"
    )


def _pass(inputs: Inputs, key: str, name: str) -> str:
    can_be_read = "delta" in inputs.options.wanted and name in inputs.sheet.columns
    return f"pass {option(f'{key}_column', name) if can_be_read else option(key)}"


def _monte_carlo_step(inputs: Inputs) -> str:
    if "mc_samples" not in inputs.options.wanted:
        return "use `certify`, since this command needs exact risks"
    return f"apply the Monte Carlo step, with {option('mc_samples')} and {option('mc_delta')}"


def _is_outside_assumed_range(inputs: Inputs, losses: Floats) -> bool:
    """An error rate has no other loss behind it, whatever else the log holds."""
    form, name = inputs.plan.get("risk", Found("", ""))
    is_error = meaning(last_part(name)) == "risk" and re.search("err|01", letters(last_part(name)))
    is_outside = np.any((losses < inputs.loss_range[0]) | (losses > inputs.loss_range[1]))
    return bool(is_outside and inputs.stated_range is None and not is_error and form != "accuracy")


def _refuse_fewer(inputs: Inputs, found: Found, own: Floats) -> None:
    """A flag may leave out some of a file's examples, and cannot add to them."""
    if (given := inputs.flags.get(found.key)) and found.name in inputs.sheet.columns:
        flag, waiver = option(found.key, int(given)), option("ignore_column", found.name)
        inputs.refuse(
            (own > 1) & (own < given), found.name, f"is less than {flag}. Change that, or pass {waiver}"
        )


def _refuse_unconfirmed(inputs: Inputs, key: str) -> None:
    """For a column that was read by its name alone, and may hold something else."""
    (form, name), sheet, values = inputs.plan[key], inputs.sheet, inputs.known[key]
    measured = {found.name for each, found in inputs.plan.items() if each in ("risk", *DIVERGENCES)}
    if key == "risk" and "mc_samples" not in inputs and re.search("mc|stochastic", letters(name)):
        doubt = f"may be a mean over draws. If so, {_monte_carlo_step(inputs)}. If it is exact"
    # Some published training code writes KL/n under the name KL.
    elif form == "kl" and np.any((values > 0) & (values < _SMALL_KL)) and np.median(values) < _LARGE_KL:
        doubt = f"is small enough to be KL/n. If so, pass {option('kl_over_n_column', name)}. If it is KL"
    # A final risk beside a history of KLs belongs to only one of them.
    elif len(sheet) > 1 and name in measured & sheet.shared and measured - sheet.shared:
        doubt = f"stands beside {len(sheet)} rows, and may belong to only one of them. If it holds for all"
    else:
        return
    raise inputs.error(f"{name!r} {doubt}, pass {option(f'{form}_column', name)}")
