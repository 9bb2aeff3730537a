"""A derivation as the lines that people read, for its repr, its notebook display and its table."""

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

# Other formulas and conditions are shown with these written by name.
_NAMED = ("floor", "threshold", "q_bar_max")
_BUILT_FROM_NAMED = ("q_bar_lower", "exact_from")


@dataclass(frozen=True)
class Line:
    """One formula of `source`, which is the derivation or its tuned one. `formula` is None if none was found.

    `name` is the attribute that holds it, and `key` tells it from every other line.
    """

    source: "Derivation"
    name: str
    key: str
    label: Label
    formula: sympy.Expr | None
    conditions: tuple[sympy.Rel, ...] = ()

    def shortened(self, expression: sympy.Basic) -> sympy.Basic:
        """With the floor, the threshold and Q_max written by name."""
        known = {getattr(self.source, name): sympy.Symbol(LABELS[name].text) for name in _NAMED}
        # Rebuilding a node evaluates it, which would reorder an inequality or a Min.
        with sympy.evaluate(False):
            return expression.xreplace({u: name for u, name in known.items() if u is not None and u.args})

    @property
    def shown(self) -> sympy.Basic:
        return self.shortened(self.formula) if self.name in _BUILT_FROM_NAMED else self.formula

    @property
    def shown_conditions(self) -> list[sympy.Basic]:
        return [self.shortened(condition) for condition in self.conditions]


def typeset(expression: sympy.Basic) -> str:
    """LaTeX in which the formulas that are written by name look as their labels do."""
    return latex(expression).replace("Q_{max}", LABELS["q_bar_max"].latex)


def _tuned(line: Line) -> Line:
    label = Label(f"tuned {line.label.text}", rf"\text{{tuned }}{line.label.latex}")
    return replace(line, key=f"tuned_{line.key}", label=label)


def _own_lines(found: "Derivation") -> list[Line]:
    return [
        Line(found, name, name, label, getattr(found, name), found.conditions_for(name))
        for name, label in LABELS.items()
    ]


def lines_of(found: "Derivation") -> list[Line]:
    """Every formula that was found. B_min and Q-bar have a line even if none was."""
    lines = [
        line for line in _own_lines(found) if line.formula is not None or line.name in ("b_min", "q_bar")
    ]
    tuned = found.tuned
    if tuned is None:
        return lines
    for name, best in (found.best_parameters or {}).items():
        label = Label(f"best {name}(x, d)", rf"\text{{best }}{latex(sympy.Symbol(name))}(x, d)")
        lines.append(Line(found, "best_parameters", f"best_{name}", label, best))
    lines.append(_tuned(Line(tuned, "bound", "b", Label("b(x, d)", "b(x, d)"), tuned.bound.b)))
    lines += [_tuned(line) for line in _own_lines(tuned)[1:] if line.formula is not None]
    for name, best in (found.q_bar_max_parameters or {}).items():
        label = Label(f"{name} at tuned Q_max", rf"{latex(sympy.Symbol(name))}\text{{ at tuned }}Q_{{\max}}")
        conditions = tuned.conditions_for("q_bar_max")
        lines.append(Line(tuned, "q_bar_max_parameters", f"{name}_at_q_bar_max", label, best, conditions))
    return lines


def as_text(found: "Derivation") -> str:
    rows = [f"Derivation for {found.bound.spec}"]
    for line in lines_of(found):
        if line.formula is not None:
            where = f"  if {' and '.join(map(str, line.shown_conditions))}" if line.conditions else ""
            rows.append(f"  {line.label.text} = {line.shown}{where}")
    return "\n".join(rows)


def as_latex(found: "Derivation") -> str:
    rows = []
    for line in lines_of(found):
        if line.formula is not None:
            where = r" \quad \text{if } " + r",\ ".join(map(typeset, line.shown_conditions))
            rows.append(f"{line.label.latex} &= {typeset(line.shown)}{where if line.conditions else ''}")
    body = r" \\ ".join(rows)
    return rf"$$\begin{{aligned}}{body}\end{{aligned}}$$"
