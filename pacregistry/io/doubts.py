"""Readings that the file itself puts in doubt, and that would be too low if the doubt is right.

Each is an error. A flag for the quantity ends every doubt about it.
"""

import re
from typing import TypeAlias

import numpy as np

from pacregistry.arguments.quantities import letters
from pacregistry.errors import option
from pacregistry.hints import Floats, Reals
from pacregistry.io import numbers
from pacregistry.io.binding import DIVERGENCES, RANGE, Inputs
from pacregistry.io.columns import ColumnMatch
from pacregistry.io.headings import doubted, last_part, meaning
from pacregistry.io.sheet import objects

# A posterior that has learnt anything is more than one nat from its prior. And with KL/n at 10 every
# certificate is vacuous, so a column that is mostly that large holds KL.
_SMALL_KL, _LARGE_KL = 1.0, 10.0
_ROUNDING = 1.001  # A total that was logged to fewer digits may exceed the same KL by this factor.
_ALWAYS_N = re.compile("n|(n|num)(train|bound|cert)")  # "sample_size" is as often a batch's.


Doubt: TypeAlias = tuple[str, str] | None
"""What a column may be, and what to do if it is."""


def require_no_doubt(inputs: Inputs) -> None:
    """Call it once the inputs have been read."""
    outside = {name: objects([text]) for name, text in inputs.outside.items()}
    for cells in (inputs.sheet.columns, outside):
        for name in inputs.unread(cells):
            check = _CHECKS.get(doubted(inputs.sheet.heading(name)) or "")
            if check and (doubt := check(inputs, name, numbers.roughly(cells[name]))):
                raise inputs.error(
                    f"{name!r} may be {doubt[0]}, and then the result would be too low. If so, {doubt[1]}. "
                    f"If not, pass {option('ignore_column', name)}"
                )
    for key in filter(inputs.is_read_by_name, inputs.plan):
        _refuse_unconfirmed(inputs, key)
    for _, name in inputs.named_like("n") if "n" in inputs.flags else ():
        _refuse_another_n(inputs, name, inputs.flags["n"])


def _has_counts(own: Floats, but: Reals = 0.0) -> bool:
    return bool(np.any((own > 1) & (own == own.round()) & (own != but)))


def _total_kl(inputs: Inputs, name: str, own: Floats) -> Doubt:
    if inputs.is_read_by_name("kl") and np.any(own > _ROUNDING * inputs.known["kl"]):
        return "the whole KL", _pass(inputs, "kl", name)
    return None


def _prior_examples(inputs: Inputs, name: str, own: Floats) -> Doubt:
    if inputs.is_read_by_name("n") and np.any((own > 0) & (own < inputs.known["n"])):
        return "about examples that trained the prior", f"count only the others, with {option('n')}"
    return None


def _draws(inputs: Inputs, name: str, own: Floats) -> Doubt:
    if "mc_samples" not in inputs and _has_counts(own):
        return "the number of posterior draws behind the risk", _monte_carlo_step(inputs)
    return None


def _samples(inputs: Inputs, name: str, own: Floats) -> Doubt:
    """A column such as "num_samples" counts examples as often as draws, so a flag for the risk settles it."""
    may_be_draws = inputs.is_read_by_name("risk") and _has_counts(own, but=inputs.known["n"])
    return _draws(inputs, name, own) if may_be_draws else None


def _subsample(inputs: Inputs, name: str, own: Floats) -> Doubt:
    is_open = "bits" in inputs or inputs.is_read_by_name("risk")
    if is_open and _has_counts(own[own < np.max(inputs.known.get("subsample", inputs.known["n"]))]):
        remedy = f"give that number with {option('subsample')}" if "bits" in inputs else "measure it on all n"
        return "the number of examples on which the risk was measured", remedy
    return None


def _choices(inputs: Inputs, name: str, own: Floats) -> Doubt:
    if "choices" not in inputs and _has_counts(own):
        return "the number of options that were picked from", _pass(inputs, "choices", name)
    return None


def _weights(inputs: Inputs, name: str, own: Floats) -> Doubt:
    if "weight" in inputs.options.wanted and "weight" not in inputs and not np.isnan(own).all():
        return "the weights", _pass(inputs, "log_weight" if "log" in name.lower() else "weight", name)
    return None


def _extreme_loss(inputs: Inputs, name: str, own: Floats) -> Doubt:
    """An error rate has no other loss behind it, whatever else the log holds."""
    form, risk = inputs.plan.get("risk", ColumnMatch("", ""))
    is_error = meaning(last_part(risk)) == "risk" and re.search("err|01", letters(last_part(risk)))
    is_open = inputs.stated_range is None and not is_error and form != "accuracy"
    if is_open and np.any((own < inputs.loss_range[0]) | (own > inputs.loss_range[1])):
        return "a loss outside the range that is assumed", f"pass {option('loss_range')}"
    return None


# By the quantity whose doubtful names they are for.
_CHECKS = {"kl": _total_kl, "n": _prior_examples, "mc_samples": _draws, "risk": _samples, "weight": _weights}
_CHECKS |= {"subsample": _subsample, "choices": _choices, **dict.fromkeys(RANGE, _extreme_loss)}


def _pass(inputs: Inputs, key: str, name: str) -> str:
    """Only `certify` and `prior`, which can read delta from a file, have flags that name such columns."""
    can_be_read = "delta" in inputs.options.wanted and name in inputs.sheet.columns
    return f"pass {option(f'{key}_column', name) if can_be_read else option(key)}"


def _monte_carlo_step(inputs: Inputs) -> str:
    if "mc_samples" not in inputs.options.wanted:
        return "use `certify`, since this command needs exact risks"
    return f"apply the Monte Carlo step, with {option('mc_samples')} and {option('mc_delta')}"


def _refuse_another_n(inputs: Inputs, name: str, n: float) -> None:
    """A flag may leave out some of a file's examples, and cannot add to them. Nor may it shrink a KL/n."""
    own, waiver = numbers.roughly(inputs.sheet.columns[name]), option("ignore_column", name)
    if _ALWAYS_N.fullmatch(letters(last_part(name))):
        reason = f"is less than {option('n', int(n))}. Change that, or pass {waiver}"
        inputs.refuse((own > 1) & (own < n), name, reason)
    if "kl" in inputs.plan and inputs.plan["kl"].key == "kl_over_n":
        flags = f"{option('kl_column', inputs.plan['kl'].name)} and {option('scale', {'kl': 'N'})}"
        inputs.refuse(own > n, name, f"may be the N of KL/N. If so, pass {flags}. If not, pass {waiver}")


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
