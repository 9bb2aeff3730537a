"""The table of a derivation."""

from functools import partial

import sympy

from pacregistry.arguments.call import Arguments
from pacregistry.bounds.typesetting import latex
from pacregistry.errors import PacRegistryError
from pacregistry.pickling import stored
from pacregistry.prior_mass.symbolic.derive import Derivation
from pacregistry.prior_mass.symbolic.display import Line, lines_of, typeset
from pacregistry.prior_mass.symbolic.point_values import DerivedValue, SymbolValues, point_for
from pacregistry.reports.selection import settings_text, validity_notes
from pacregistry.reports.tables import rounding
from pacregistry.reports.tables.table import Cell, Table
from pacregistry.validity.tuned_result import validity

_DIGITS = 7
# A number past 1e-300 or 1e300 is left out of the rows, which keep its logarithm.
_FLOAT_DECADES = 300
_OBJECTIVE = (
    "B_min is the least objective over the posterior's weight w in [0, q] on risk r. G is the target."
)
_MEANINGS = {
    "b_min_dual": "B_min is the infimum of the dual over T > 0.",
    "floor": "No prior goes below the floor.",
    "budget": "budget(x) is the largest d with b(x, d) <= G.",
    "threshold": "No mass is needed for r up to the threshold.",
    "q_bar_max": "Q-bar is at most Q_max.",
    "q_bar_lower": "Q-bar is at least Q_lower.",
    "exact_from": "Q-bar equals Q_max for r >= r_exact.",
}
_FUNCTIONS = {
    "kl": "kl(x, p) is the divergence between Bernoulli laws.",
    "klinv_first": "klinv_first(p, c) is the x <= p with kl(x, p) = c.",
    "least_mass": "least_mass(Lambda(p, cost), c) is the least p with cost <= c.",
}
_OURS = (
    "These formulas are derived by pacregistry. Picard-Weibel et al. 2025 give B_min, Q-bar and Q_max for "
    "Catoni's bound alone."
)


def _formula_cell(line: Line) -> Cell:
    """The formula, or what takes the place of a closed form for B_min or Q-bar."""
    found = line.source
    if line.formula is not None:
        return Cell(str(line.shown), typeset(line.shown))
    if line.name == "b_min":
        return Cell("the least objective" if found.b_min_dual is None else "the infimum of the dual")
    if found.q_bar_max is None:
        return Cell("the least 1 - q with B_min <= G")
    return Cell("at most Q_max" if found.q_bar_lower is None else "between Q_lower and Q_max")


def _conditions_cell(conditions: list[sympy.Basic]) -> Cell:
    return Cell(", ".join(map(str, conditions)), r",\ ".join(map(typeset, conditions)))


@stored
def _number_text(number: sympy.Float, digits: int) -> str:
    return str(sympy.Float(number, digits)).replace("e+", "e")


def _value_columns(line: Line, value: DerivedValue) -> tuple[dict[str, float | None], Cell]:
    """A value at full precision, and for people. Its logarithm survives where a float would underflow."""
    number = value.number
    if number is None:
        cell = Cell("")
        if value.fails is not None:
            need = line.shortened(value.fails)
            cell = Cell(f"needs {need}", rf"\text{{needs }}{typeset(need)}")
        return {"value": None, "log10_value": None}, cell
    log10 = float(sympy.log(number, 10)) if number > 0 else None
    if log10 is None or abs(log10) < _FLOAT_DECADES:
        text = rounding.significant(float(number), digits=_DIGITS)
        return {"value": float(number), "log10_value": log10}, Cell(text)
    text = rounding.Figure.of(_number_text(number, _DIGITS), partial(_number_text, number))
    return {"value": None, "log10_value": log10}, Cell(text)


def _notes(derivation: Derivation, lines: list[Line], point: SymbolValues | None) -> list[str]:
    found = [line for line in lines if line.formula is not None]
    calls = sympy.Tuple(*(line.formula for line in found)).atoms(sympy.Function)
    names = {line.name for line in found} | {type(call).__name__ for call in calls}
    notes = [_OBJECTIVE, " ".join(text for name, text in (_MEANINGS | _FUNCTIONS).items() if name in names)]
    if derivation.best_parameters:
        tuned = " and ".join(derivation.best_parameters)
        notes.append(
            f"A tuned row is the least over {tuned}. It is a plan: it holds for a value set in advance."
        )
    if point:
        notes.append(
            "Values are rounded to nearest, and the budget's is at x = 0. The numerical solver gives the "
            "dual's infimum, and B_min and Q-bar where they have no formula."
        )
    if point and point.tuned:
        setting = settings_text(derivation.bound, point.tuned)
        notes.append(f"Values that need an open parameter are at {setting}, which a search found best.")
    return [*filter(None, notes), _OURS, *validity_notes([derivation.bound])]


def derivation_table(
    derivation: Derivation,
    *,
    n: float | None = None,
    delta: float | None = None,
    target: float | None = None,
    r: float | None = None,
    q: float | None = None,
) -> Table:
    """The formulas of `derive` with their conditions, and with their values if n and delta are given.

    A formula has a value if its symbols are given and its conditions hold. Open parameters are set where
    Q-bar is least, or without a target, where B_min is.

    Args:
        derivation: The result of `derive`.
        n: The number of examples.
        delta: The failure probability.
        target: G.
        r: The risk level.
        q: The prior mass on risk r.
    """
    bound, numbers = derivation.bound, {"n": n, "delta": delta, "target": target, "r": r, "q": q}
    given, point = Arguments(**numbers), None
    title = f"{bound.spec}, for a prior with mass q on risk r and 1 - q on risk 0"
    if any(name in given for name in numbers):
        if missing := [name for name in ("n", "delta") if name not in given]:
            raise PacRegistryError(f"The formulas' values need {' and '.join(missing)} too.")
        point = point_for(bound, given)
        title += ": " + ", ".join(f"{k} = {rounding.given(v)}" for k, v in numbers.items() if v is not None)
    lines = lines_of(derivation)
    table = Table(title, notes=_notes(derivation, lines, point))
    for line in lines:
        row: dict[str, object] = {
            "quantity": line.key,
            "text": None if line.formula is None else str(line.formula),
            "latex": None if line.formula is None else latex(line.formula),
            "conditions": [str(condition) for condition in line.conditions],
            "validity": validity(bound),
        }
        shown = {"quantity": Cell(line.label.text, line.label.latex)}
        if point:
            columns, shown["value"] = _value_columns(line, point.value_of(line))
            row |= columns
        table.add(
            row, shown | {"if": _conditions_cell(line.shown_conditions), "formula": _formula_cell(line)}
        )
    return table
