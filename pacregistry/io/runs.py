"""Reads the input of `certify`: a table with a row for each run."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from pacregistry.bounds.bound import Bound
from pacregistry.certificates.divergences.input_kinds import assign_inputs
from pacregistry.certificates.loss_scaling import LossRange
from pacregistry.errors import option
from pacregistry.io.binding import DIVERGENCES, RANGE, Flags, Inputs, forms
from pacregistry.io.columns import ColumnMatch
from pacregistry.io.conflicts import require_no_conflict
from pacregistry.io.headings import StatedUnit, stated_unit, without_prefix
from pacregistry.io.locate.tables import TableSource, read_sheet
from pacregistry.io.options import FileOptions
from pacregistry.io.rows import drop_incomplete, refuse_summaries
from pacregistry.io.saved_tables import SavedTable
from pacregistry.io.sheet import Sheet

_HELD_OUT = ("test_n", "test_risk")
_ESTIMATES = ("mc_samples", "mc_delta", "subsample", "subsample_delta")
INPUTS = ("risk", "n", *DIVERGENCES, "prefix_free", "delta", "choices", *_ESTIMATES, *_HELD_OUT)
"""The keywords of `certify_table` that a column can stand for, apart from the loss range."""
_PARTNERS = {"mc_samples": "mc_delta", "mc_delta": "mc_samples", "test_risk": "test_n", "test_n": "test_risk"}


def default_range(bounds: Sequence[Bound]) -> LossRange:
    return 0.0, min((bound.max_loss for bound in bounds), default=1.0)


def is_held_out_alone(known: Collection[str]) -> bool:
    """Whether these inputs give a held-out bound, and no other."""
    return not set(known).isdisjoint(_HELD_OUT) and set(known).isdisjoint(DIVERGENCES)


def required_inputs(known: Collection[str]) -> list[str]:
    """The inputs that a run must have, given that it has the `known` ones."""
    if is_held_out_alone(known):
        return ["test_risk", "test_n", "delta"]
    partners = [_PARTNERS[key] for key in known if key in _PARTNERS]
    return ["risk", "n", "delta", *([] if set(known) & set(DIVERGENCES) else ["kl"]), *partners]


def read_runs(
    data: TableSource | Sheet,
    options: FileOptions,
    flags: Flags,
    loss_range: LossRange | None,
    bounds: Sequence[Bound],
) -> tuple[Inputs, SavedTable]:
    """The runs' inputs, each from `flags` or from a column, and whether the library wrote the table."""
    options = replace(options, wanted=forms(*INPUTS, *RANGE))
    inputs = Inputs(read_sheet(data, options), options, flags)
    saved_table = SavedTable(inputs)
    inputs.bind_range(loss_range, default_range(bounds))
    left_out = () if _has_held_out(inputs) else _HELD_OUT
    inputs.bind(*(key for key in INPUTS if key not in left_out))
    if is_held_out_alone([*inputs.plan, *flags]):
        inputs.plan = {
            key: inputs.plan[key] for key in (*_HELD_OUT, "delta", "choices") if key in inputs.plan
        }
    saved_table.require_inputs()
    keys = required_inputs([*inputs.plan, *flags])
    hint = f"In place of kl, {option('renyi_column')} or {option('bits_column')} may name a column. "
    hint += (
        f"For held-out scores alone, pass {option('test_risk_column')} or {option('test_accuracy_column')}."
    )
    inputs.require(keys, hint=hint if "kl" in keys else "")
    if not saved_table.is_current:
        refuse_summaries(inputs, list(inputs.sheet.columns)[:1])
    drop_incomplete(inputs, [column.name for column in inputs.plan.values()])
    for key, column in inputs.plan.items():
        inputs.known[key] = inputs.read(column) * (inputs.known["n"] if column.key == "kl_over_n" else 1)
    if not saved_table.is_current:
        require_no_conflict(inputs)
    _require_same_percent_unit(inputs)
    _require_same_generator(inputs, bounds)
    _require_same_parameters(inputs, bounds)
    return inputs, saved_table


def _has_held_out(inputs: Inputs) -> bool:
    """Whether a flag asks for a held-out bound, or the table has a score and a size of one held-out set."""
    if {*inputs.flags, *inputs.flagged}.intersection(forms(*_HELD_OUT)):
        return True
    sizes, scores = map(inputs.candidates, _HELD_OUT)
    is_one_set = len({"val" in column.name.lower() for column in (*sizes, *scores)}) == 1
    if sizes and scores and is_one_set and inputs.agree(sizes) and inputs.agree(scores):
        return True
    if scores:
        inputs.sheet.notes.append(f"For a held-out bound, pass {option('test_n')} or name the columns.")
    return False


def _require_same_percent_unit(inputs: Inputs) -> None:
    """`percent` applies to both the risk and the held-out risk, so neither may be a fraction already."""
    if not inputs.options.percent:
        return
    scores = [inputs.plan[key] for key in ("risk", "test_risk") if key in inputs.plan]
    parsed = [inputs.parse(column) for column in scores if stated_unit(column.name) is not StatedUnit.PERCENT]
    if len({values.max() > 1 for values, has_sign in parsed if not has_sign.all()}) > 1:
        raise inputs.error(
            f"only one of {scores[0].name!r} and {scores[1].name!r} has values above 1, so "
            f"{option('percent', True)} may not apply to both. Omit it, and put (%) in the heading of a "
            "column of percentages"
        )


def _require_same_generator(inputs: Inputs, bounds: Sequence[Bound]) -> None:
    """A divergence d depends on the generator D, so a row's d must not go to a bound with another D."""
    if "divergence" in inputs.plan and "bound" in inputs.unread() and "certificate" in inputs.sheet.columns:
        # A bound that cannot take d is dropped later, and its rows must not go to the other bounds.
        accepting = assign_inputs(bounds, ["divergence"], varying=())[0] if bounds else {}
        is_other = ~np.isin(inputs.sheet.columns["bound"], [bound.spec for bound in accepting])
        advice = (
            "Keep only the rows of one D, and name their bounds. "
            f"If this bound has the same D, pass {option('ignore_column', 'bound')}"
        )
        inputs.refuse(is_other, "bound", f"is not among the bounds that take this divergence. {advice}")


def _require_same_parameters(inputs: Inputs, bounds: Sequence[Bound]) -> None:
    """A column named after a parameter of D, such as alpha, must agree with each bound's value of it."""
    for bound in bounds:
        for symbol in bound.settings.keys() & set(map(str, bound.family.D.free_symbols)):
            for name in (name for name in inputs.unread() if without_prefix(name).lower() == symbol):
                differs = abs(inputs.parse(ColumnMatch("divergence", name))[0] - bound.settings[symbol]) > 0
                advice = f"Change the bound, split the file, or pass {option('ignore_column', name)}"
                inputs.refuse(differs, name, f"differs from the value in {bound.spec}. {advice}")
