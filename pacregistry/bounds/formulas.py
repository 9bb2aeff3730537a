"""From what a user writes for a formula to an exact expression that the whole library can handle."""

import contextlib
import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass

import sympy

from pacregistry.atoms import atom_of
from pacregistry.bounds.building import SWITCHES, build
from pacregistry.bounds.constants import UndecidedConstant
from pacregistry.bounds.exact import exact, substitute, would_explode
from pacregistry.bounds.parameter import Formula
from pacregistry.bounds.parsing import FUNCTIONS, parse
from pacregistry.errors import PacRegistryError, suggestion
from pacregistry.pickling import stored

# What a formula may hold beside atoms.
_STRUCTURE = (
    *(sympy.Symbol, sympy.Rational, sympy.NumberSymbol, sympy.Add, sympy.Mul),
    *(sympy.Lt, sympy.Le, sympy.Gt, sympy.Ge, sympy.And, sympy.Or, type(sympy.true)),
    *(sympy.Piecewise, sympy.functions.elementary.piecewise.ExprCondPair),
)
_HINTS = {
    "E": "For Euler's number write e or exp(1).",
    "x": "Write D as a function of the density ratio t.",
    "N": "The sample size is n.",
    "m": "The sample size is n.",
    "KL": "The divergence is d.",
    "kl": "The divergence is d.",
}


def read_formula(source: Formula, what: str, allowed: Sequence[str]) -> sympy.Expr:
    """An exact expression in plain symbols, all of them `allowed`. `what` names it in errors."""
    expression: sympy.Expr = source
    if isinstance(source, str):
        expression = parse(source, allowed)
    elif isinstance(source, numbers.Real) and math.isfinite(source):
        expression = exact(source)
    if not isinstance(expression, sympy.Expr):
        raise PacRegistryError(f"{what} must be a sympy expression or a string, not {source!r}.")
    plain = {symbol: sympy.Symbol(symbol.name) for symbol in expression.free_symbols}
    plain |= {number: exact(number) for number in expression.atoms(sympy.Float)}
    formula = substitute(expression, {old: new for old, new in plain.items() if old != new or old.is_Float})
    for name in sorted(symbol.name for symbol in formula.free_symbols):
        if name not in allowed:
            hint = _HINTS.get(name) or suggestion(name, allowed).strip()
            raise PacRegistryError(
                f"{what} has a stray symbol {name}; it may use {', '.join(allowed)}. "
                f"{hint or f'Declare {name} as a parameter if it is one.'}"
            )
    _check_nodes(formula, what)
    return formula if isinstance(source, str) else _built(formula)


def _built(node: sympy.Basic) -> sympy.Expr:
    """A caller's own expression, in which any comparison of constants that sympy has left is decided."""
    if not node.has(*SWITCHES, sympy.Rel):
        return node
    return build(node.func, [_built(part) for part in node.args])


def _check_nodes(node: sympy.Basic, what: str) -> None:
    atom = atom_of(node)
    parts = atom.operands(node) if atom else node.args
    if not (len(parts) <= atom.arity[1] if atom else isinstance(node, _STRUCTURE)):
        raise PacRegistryError(
            f"{what} holds {node}, which is not supported. Use arithmetic and {', '.join(FUNCTIONS)}, or "
            "declare a TrustedFunction."
        )
    if isinstance(node, sympy.Piecewise) and node.args[-1].cond is not sympy.true:
        raise PacRegistryError(f"{what} holds a Piecewise whose last condition is not True.")
    for part in parts:
        _check_nodes(part, what)


@dataclass(frozen=True)
class Verbatim:
    """Pickles as its formula, unchanged. sympy alone would evaluate Abs, Min and Max as it loaded them."""

    formula: sympy.Basic

    def __reduce__(self) -> tuple[object, ...]:
        node = self.formula
        return (_rebuilt, (node.func, *map(Verbatim, node.args))) if node.args else (_rebuilt, (None, node))


@stored
def _rebuilt(function: type | None, *arguments: sympy.Basic) -> sympy.Basic:
    if function is None:
        return arguments[0]
    if not would_explode(function, arguments):
        # An earlier release may have stored a constant that is refused today, and it must still open.
        with contextlib.suppress(UndecidedConstant):
            return build(function, arguments)
    return function(*arguments, evaluate=False)
