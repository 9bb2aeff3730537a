"""A derivation as labelled lines, for its repr, its LaTeX display in notebooks, and its table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import sympy

from pacregistry.bounds.typesetting import latex

if TYPE_CHECKING:
    from pacregistry.prior_mass.symbolic.derive import Derivation


@dataclass(frozen=True)
class Label:
    text: str
    latex: str


LABELS = {
    "objective": Label("objective(w)", r"\mathrm{objective}(w)"),
    "b_min": Label("B_min(r, q)", r"B_{\min}(r, q)"),
    "q_bar": Label("Q-bar(r, G)", r"\bar{Q}(r, G)"),
    "b_min_dual": Label("dual(T)", r"\mathrm{dual}(T)"),
    "floor": Label("floor", r"\mathrm{floor}"),
    "budget": Label("budget(x)", r"\mathrm{budget}(x)"),
    "threshold": Label("threshold", r"\mathrm{threshold}"),
    "q_bar_max": Label("Q_max", r"Q_{\max}"),
    "q_bar_lower": Label("Q_lower(r, G)", r"Q_{\mathrm{lower}}(r, G)"),
    "exact_from": Label("r_exact", r"r_{\mathrm{exact}}"),
}
"""The formulas of a Derivation, in the order in which they are shown."""

# These formulas are abbreviated to their labels, in conditions and in the formulas of _SHOWN_ABBREVIATED.
_ABBREVIATED = ("floor", "threshold", "q_bar_max")
_SHOWN_ABBREVIATED = ("q_bar_lower", "exact_from")


@dataclass(frozen=True)
class Line:
    """One formula of `source`, which is the derivation or its `tuned`. `formula` is None if none was found.

    `name` is the attribute that holds the formula. `key` is unique, and names the row in JSON and CSV.
    """

    source: "Derivation"
    name: str
    key: str
    label: Label
    formula: sympy.Expr | None
    conditions: tuple[sympy.Rel, ...] = ()

    def abbreviate(self, expression: sympy.Basic) -> sympy.Basic:
        """The expression with the floor, the threshold and Q_max abbreviated to their labels."""
        known = {getattr(self.source, name): sympy.Symbol(LABELS[name].text) for name in _ABBREVIATED}
        # Rebuilding a node evaluates it, which would reorder an inequality or a Min.
        with sympy.evaluate(False):
            return expression.xreplace({u: name for u, name in known.items() if u is not None and u.args})

    @property
    def shown(self) -> sympy.Basic:
        return self.abbreviate(self.formula) if self.name in _SHOWN_ABBREVIATED else self.formula

    @property
    def shown_conditions(self) -> list[sympy.Basic]:
        return [self.abbreviate(condition) for condition in self.conditions]


def typeset(expression: sympy.Basic) -> str:
    """LaTeX for an expression, with the abbreviation Q_max typeset as its label is."""
    return latex(expression).replace("Q_{max}", LABELS["q_bar_max"].latex)


def _formula_lines(derivation: "Derivation") -> list[Line]:
    return [
        Line(derivation, name, name, label, getattr(derivation, name), derivation.conditions_for(name))
        for name, label in LABELS.items()
    ]


def _tuned_lines(derivation: "Derivation", tuned: "Derivation") -> Iterator[Line]:
    for name, best in (derivation.best_parameters or {}).items():
        label = Label(f"best {name}(x, d)", rf"\text{{best }}{latex(sympy.Symbol(name))}(x, d)")
        yield Line(derivation, "best_parameters", f"best_{name}", label, best)
    # The tuned b takes the place of the tuned objective.
    for line in [
        Line(tuned, "bound", "b", Label("b(x, d)", "b(x, d)"), tuned.bound.b),
        *_formula_lines(tuned)[1:],
    ]:
        label = Label(f"tuned {line.label.text}", rf"\text{{tuned }}{line.label.latex}")
        yield replace(line, key=f"tuned_{line.key}", label=label)
    for name, best in (derivation.q_bar_max_parameters or {}).items():
        label = Label(f"{name} at tuned Q_max", rf"{latex(sympy.Symbol(name))}\text{{ at tuned }}Q_{{\max}}")
        conditions = tuned.conditions_for("q_bar_max")
        yield Line(tuned, "q_bar_max_parameters", f"{name}_at_q_bar_max", label, best, conditions)


def lines_of(derivation: "Derivation") -> list[Line]:
    """A line for every formula that was found. B_min and Q-bar have one even without a formula."""
    lines = _formula_lines(derivation)
    if derivation.tuned is not None:
        lines += _tuned_lines(derivation, derivation.tuned)
    return [line for line in lines if line.formula is not None or line.key in ("b_min", "q_bar")]


def derivation_text(derivation: "Derivation") -> str:
    rows = [f"Derivation for {derivation.bound.spec}: prior mass q on risk r and 1 - q on risk 0, target G"]
    for line in lines_of(derivation):
        if line.formula is not None:
            where = f"  if {' and '.join(map(str, line.shown_conditions))}" if line.conditions else ""
            rows.append(f"  {line.label.text} = {line.shown}{where}")
    return "\n".join(rows)


def derivation_latex(derivation: "Derivation") -> str:
    rows = []
    for line in lines_of(derivation):
        if line.formula is not None:
            where = r" \quad \text{if } " + r",\ ".join(map(typeset, line.shown_conditions))
            rows.append(f"{line.label.latex} &= {typeset(line.shown)}{where if line.conditions else ''}")
    body = r" \\ ".join(rows)
    return rf"$$\begin{{aligned}}{body}\end{{aligned}}$$"
