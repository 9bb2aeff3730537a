"""The table of `derive`: closed forms for B_min, Q-bar and related quantities, and their values."""

import sympy

from pacregistry.arguments.call import Arguments
from pacregistry.bounds.typesetting import latex
from pacregistry.errors import PacRegistryError
from pacregistry.prior_mass.symbolic.derive import Derivation
from pacregistry.prior_mass.symbolic.display import Line, lines_of, typeset
from pacregistry.prior_mass.symbolic.point_values import DerivedValue, SymbolValues, read_symbol_values
from pacregistry.reports.tables import rounding
from pacregistry.reports.tables.cells import Cell
from pacregistry.reports.tables.columns import Column, make_table
from pacregistry.reports.tables.table import Table
from pacregistry.reports.wording import parameters_text, validity_notes
from pacregistry.validity.tuned_result import validity

_DIGITS = 7
# A number past 1e-300 or 1e300 is left out of the rows, which keep its logarithm.
_MAX_LOG10 = 300
_OBJECTIVE = (
    "B_min is the minimum of the objective over the posterior's weight w in [0, q] on risk r. G is the "
    "target."
)
_MEANINGS = {
    "b_min_dual": "B_min is the infimum of the dual over T > 0.",
    "floor": "The floor is the bound's minimum over all priors.",
    "budget": "budget(x) is the largest d with b(x, d) <= G.",
    "threshold": "Q-bar is 0 for r up to the threshold.",
    "q_bar_max": "Q-bar is at most Q_max.",
    "q_bar_lower": "Q-bar is at least Q_lower.",
    "exact_from": "Q-bar equals Q_max for r >= r_exact.",
}
_FUNCTIONS = {
    "kl": "kl(x, p) is the divergence between Bernoulli laws.",
    "klinv_first": "klinv_first(p, c) is the x <= p with kl(x, p) = c.",
    "least_mass": "least_mass(Lambda(p, cost), c) is the smallest p with cost <= c.",
}
_CREDIT = (
    "These formulas are derived by pacregistry. Picard-Weibel et al. 2025 give B_min, Q-bar and Q_max for "
    "Catoni's bound alone."
)


def _formula_cell(line: Line) -> Cell:
    """The formula, or what takes the place of a closed form for B_min or Q-bar."""
    derivation = line.source
    if line.formula is not None:
        return Cell(str(line.shown), typeset(line.shown))
    if line.name == "b_min":
        has_dual = derivation.b_min_dual is not None
        return Cell("the infimum of the dual" if has_dual else "the minimum of the objective")
    if derivation.q_bar_max is None:
        return Cell("the smallest 1 - q with B_min <= G")
    return Cell("at most Q_max" if derivation.q_bar_lower is None else "between Q_lower and Q_max")


def _conditions_cell(conditions: list[sympy.Basic]) -> Cell:
    return Cell(", ".join(map(str, conditions)), r",\ ".join(map(typeset, conditions)))


def _value(line: Line, value: DerivedValue) -> tuple[float | None, float | None, Cell]:
    """The value as a float, its log10, which survives where a float would underflow, and its cell."""
    number = value.number
    if number is None:
        if value.failed_condition is None:
            return None, None, Cell("")
        condition = line.abbreviate(value.failed_condition)
        return None, None, Cell(f"needs {condition}", rf"\text{{needs }}{typeset(condition)}")
    log10 = float(sympy.log(number, 10)) if number > 0 else None
    if log10 is None or abs(log10) < _MAX_LOG10:
        return float(number), log10, Cell(rounding.significant(float(number), digits=_DIGITS))
    return None, log10, Cell(rounding.big_float(number, digits=_DIGITS))


def _notes(derivation: Derivation, lines: list[Line], point: SymbolValues | None) -> list[str]:
    derived = [line for line in lines if line.formula is not None]
    calls = sympy.Tuple(*(line.formula for line in derived)).atoms(sympy.Function)
    names = {line.name for line in derived} | {type(call).__name__ for call in calls}
    notes = [_OBJECTIVE, " ".join(text for name, text in (_MEANINGS | _FUNCTIONS).items() if name in names)]
    if derivation.best_parameters:
        tuned = " and ".join(derivation.best_parameters)
        notes.append(
            f"A tuned row is the minimum over {tuned}. It holds only if that is set before seeing the data."
        )
    if point:
        notes.append(
            "Values are rounded to nearest, and the budget's is at x = 0. The numerical solver gives the "
            "dual's infimum, and B_min and Q-bar where they have no formula."
        )
    if point and point.tuned:
        setting = parameters_text(derivation.bound, point.tuned)
        notes.append(f"Values that need an open parameter are at {setting}, which a search found best.")
    return [*filter(None, notes), _CREDIT, *validity_notes([derivation.bound])]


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
    Q-bar is smallest or, without a target, where B_min is.

    Args:
        derivation: The result of `derive`.
        n: The number of examples.
        delta: The failure probability.
        target: The value G that the bound must reach.
        r: The risk level.
        q: The prior mass on risk r.
    """
    bound, numbers = derivation.bound, {"n": n, "delta": delta, "target": target, "r": r, "q": q}
    given, point = Arguments(**numbers), None
    title = f"{bound.spec}, for a prior with mass q on risk r and 1 - q on risk 0"
    if any(name in given for name in numbers):
        if missing := [name for name in ("n", "delta") if name not in given]:
            raise PacRegistryError(f"The formulas' values need {' and '.join(missing)} too.")
        point = read_symbol_values(bound, given)
        title += ": " + rounding.assignments(numbers)
    lines = lines_of(derivation)
    formulas = [line.formula for line in lines]
    labels = [Cell(line.label.text, line.label.latex) for line in lines]
    columns = [
        Column("quantity", [line.key for line in lines], "quantity", of=(labels,)),
        Column("text", [None if formula is None else str(formula) for formula in formulas]),
        Column("latex", [None if formula is None else latex(formula) for formula in formulas]),
        Column("conditions", [list(map(str, line.conditions)) for line in lines]),
        Column("validity", [validity(bound)] * len(lines)),
        Column(None, [line.shown_conditions for line in lines], "if", _conditions_cell),
        Column(None, lines, "formula", _formula_cell),
    ]
    if point:
        values, logs, cells = zip(*(_value(line, point.value_of(line)) for line in lines), strict=True)
        columns += [Column("value", values, "value", of=(cells,)), Column("log10_value", logs)]
    return make_table(title, columns, _notes(derivation, lines, point), first=["quantity", "value"])
