"""A bound's declaration as JSON data, and the bound that such data declare.

Formulas are text for the library's own parser, which runs none of it. Code, such as a plugin's function, is
never stored: a bound that has any must be installed to be recognised.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import sympy
from sympy.printing.str import StrPrinter

from pacregistry.atoms.defined import DefinedCall
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.parameter import Parameter
from pacregistry.bounds.registry.lookup import plugins
from pacregistry.bounds.statistics import LossBound, Statistic, StatisticBound, VoteBound
from pacregistry.constructions.comparator_atoms import ComparatorInverse
from pacregistry.errors import PacRegistryError

# These do not change what a bound claims, and may be reworded in a later release.
_DESCRIPTIVE = ("reference", "settings")


class _ParserSyntax(StrPrinter):  # type: ignore[misc]
    """sympy's own text, except where the parser would read that differently or not at all."""

    def _print_Exp1(self, _: sympy.Expr) -> str:
        return "exp(1)"


def _text(formula: object) -> str | None:
    return None if formula is None else str(_ParserSyntax().doprint(formula))


def _parameter(parameter: Parameter) -> dict[str, object]:
    fields = {"name": parameter.name, "low": _text(parameter.low), "high": _text(parameter.high)}
    fields |= {"closed": parameter.closed, "kind": parameter.kind}
    if parameter.means:
        fields["means"] = parameter.means
    elif parameter.kind == "given":
        fields |= {key: _text(getattr(parameter, key)) for key in ("unit_loss_value", "bernoulli_value")}
        fields["condition"] = parameter.condition
    return {**fields, "integer": parameter.integer}


def _of_class_b(family: Bound) -> dict[str, object]:
    """A function that is defined by a formula cannot be parsed, so the construction that made it is named."""
    limits = {name: None if value == math.inf else value for name, value in family.limits.items()}
    fields = {"class": "B(D, b)", "D": _text(family.D), "b": _text(family.b), **limits}
    defined = [call.atom for call in sympy.ordered(family.b.atoms(DefinedCall))]
    if inverses := [atom for atom in defined if isinstance(atom, ComparatorInverse)]:
        return fields | {
            "construction": "from_comparator",
            "comparator": _text(inverses[0].comparator.formula),
        }
    return fields | ({"construction": "from_divergence"} if defined else {})


def _with_statistics(family: StatisticBound) -> dict[str, object]:
    statistics = [
        {"name": s.name, "of": _text(s.term), "high": _text(s.largest)} for s in family.statistics[1:]
    ]
    return {
        "class": family.kind,
        "b": _text(family.expression),
        "statistics": statistics,
        "grids": {name: list(values) for name, values in family.grids.items()},
        "least_over": family.least_over and list(map(_text, family.least_over)),
        "min_n": family.min_n,
        **({"two_classes": family.two_classes} if isinstance(family, VoteBound) else {}),
    }


def declaration(bound: Bound) -> dict[str, object]:
    """All that the bound declares. None stands for an infinite limit, and for a b that is code."""
    family = bound.family
    return {
        "name": bound.name,
        **(_with_statistics(family) if isinstance(family, StatisticBound) else _of_class_b(family)),
        "parameters": list(map(_parameter, family.parameters)),
        "settings": bound.settings,
        "reference": bound.reference,
    }


def _claim(declared: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in declared.items() if key not in _DESCRIPTIVE}


def declares(declared: Mapping[str, Any], bound: Bound) -> bool:
    """Whether the data are this bound's declaration, with any settings."""
    return bound.name == declared["name"] and _claim(declaration(bound)) == _claim(declared)


def _parsed(declared: Mapping[str, Any]) -> Bound:
    fields = _claim(declared)
    name, kind, construction = fields.pop("name"), fields.pop("class"), fields.pop("construction", None)
    fields["parameters"] = [Parameter(**parameter) for parameter in fields["parameters"]]
    if kind in (LossBound.kind, VoteBound.kind):
        fields["statistics"] = [Statistic(**statistic) for statistic in fields["statistics"]]
        return VoteBound(name, **fields) if kind == VoteBound.kind else LossBound(name, **fields)
    if construction is None:
        return Bound(name, max_loss=fields.pop("max_loss") or "oo", **fields)
    limits = {key: fields[key] for key in ("min_n", "max_n", "max_delta")}
    if construction == "from_comparator":
        built = Bound.from_comparator(name, fields["comparator"], parameters=fields["parameters"], **limits)
    else:
        built = Bound.from_divergence(name, fields["D"], **limits)
    if not declares(declared, built):
        raise PacRegistryError(f"Its b is not the one that Bound.{construction} gives.")
    return built


def declared_bound(declared: Mapping[str, Any], given: Iterable[Bound] = ()) -> Bound:
    """A `given` or installed bound with this very declaration, or else one built from the formulas."""
    installed = (bound for plugin in plugins() for bound in (*plugin.bounds, *plugin.others))
    family = next((bound.family for bound in (*given, *installed) if declares(declared, bound)), None)
    try:
        family = family or _parsed(declared)
    except PacRegistryError as error:
        raise PacRegistryError(
            f"The bound {declared['name']!r:.80} cannot be built from the record alone. {error} If it uses a "
            "plugin's code, install that plugin or load it."
        ) from None
    return family.set(**declared["settings"])
