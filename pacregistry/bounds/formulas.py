"""Converting what a user passes as a formula to a validated, exact sympy expression, and pickling it."""

import contextlib
import math
import numbers
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self, SupportsFloat, TypeAlias

import sympy

from pacregistry.atoms import atom_of
from pacregistry.bounds.building import COMPARISONS, SWITCHES, build, is_oversized, substitute
from pacregistry.bounds.constants import UndecidedConstant, exact, to_float
from pacregistry.bounds.parsing import FUNCTIONS, parse
from pacregistry.errors import PacRegistryError, did_you_mean
from pacregistry.pickling import stored

Formula: TypeAlias = str | SupportsFloat
"""A number, a sympy expression, or a string that parses to one."""

# The node types that a formula may contain, apart from atoms.
_STRUCTURAL_NODES = (
    *(sympy.Symbol, sympy.Rational, sympy.NumberSymbol, sympy.Add, sympy.Mul),
    *(*COMPARISONS, sympy.And, sympy.Or, type(sympy.true)),
    *(sympy.Piecewise, sympy.functions.elementary.piecewise.ExprCondPair),
)
_SYMBOL_HINTS = {
    "E": "For Euler's number write e or exp(1).",
    "x": "Write D as a function of the density ratio t.",
    "N": "The sample size is n.",
    "m": "The sample size is n.",
    "KL": "The divergence is d. It may be written KL only if D is KL, that is t*log(t).",
    "kl": "The divergence is d.",
    "q": "The empirical risk is x. Anything else must be declared as a parameter.",
    "chi2": "For the chi-square divergence D is (t - 1)^2, and b calls its value d.",
    "p": "b is an upper bound on the true risk, so the true risk is not in it.",
}
_INFINITIES = {
    sign + word: -sympy.oo if sign == "-" else sympy.oo
    for sign in ("", "+", "-")
    for word in ("oo", "inf", "\u221e")
}
# The value in a name such as "catoni:lam=0.01" is read again on every call.
_cached_parse = lru_cache(maxsize=256)(parse)


def read_constant(value: Formula, what: str, names: Collection[str] = ()) -> sympy.Expr:
    """`value` as an exact real number, an infinity, or a formula in `names`. Errors call it `what`."""
    with contextlib.suppress(TypeError, ValueError):
        if isinstance(value, str):
            number = _INFINITIES.get(value.strip()) or _cached_parse(value, tuple(names))
        else:
            number = exact(value)
        if number.is_number and not math.isnan(to_float(number)):
            return number
        if number.free_symbols and all(symbol.name in names for symbol in number.free_symbols):
            return parse(str(number), names)
    also = f", or a formula in {' and '.join(names)}" if names else ""
    raise PacRegistryError(f"{what} = {value} must be a real number{also}.")


def read_formula(source: Formula, what: str, allowed: Sequence[str]) -> sympy.Expr:
    """`source` as an exact expression in supported functions and `allowed` symbols. Errors call it `what`."""
    expression: sympy.Expr = source
    if isinstance(source, str):
        expression = parse(source, allowed)
    elif isinstance(source, numbers.Real) and math.isfinite(source):
        expression = exact(source)
    if not isinstance(expression, sympy.Expr):
        raise PacRegistryError(f"{what} must be a sympy expression or a string, not {source!r}.")
    # Drop sympy's assumptions from symbols, so that they match by name, and make floats exact.
    leaves = {symbol: sympy.Symbol(symbol.name) for symbol in expression.free_symbols}
    leaves |= {number: exact(number) for number in expression.atoms(sympy.Float)}
    formula = substitute(expression, {old: new for old, new in leaves.items() if old != new or old.is_Float})
    _check_symbols(formula, what, allowed)
    _check_nodes(formula, what)
    return formula if isinstance(source, str) else _decide_comparisons(formula)


def _check_symbols(formula: sympy.Expr, what: str, allowed: Sequence[str]) -> None:
    for name in sorted(symbol.name for symbol in formula.free_symbols):
        if name not in allowed:
            hint = _SYMBOL_HINTS.get(name) or did_you_mean(name, allowed).strip()
            hint = hint or f"Declare it as a parameter, like '{name} in (0, oo)', or define it with where."
            raise PacRegistryError(
                f"{what} has a stray symbol {name}; it may use {', '.join(allowed)}. {hint}"
            )


def _check_nodes(node: sympy.Basic, what: str) -> None:
    atom = atom_of(node)
    children = atom.operands(node) if atom else node.args
    if not (len(children) <= atom.arity[1] if atom else isinstance(node, _STRUCTURAL_NODES)):
        raise PacRegistryError(
            f"{what} contains {node}, which is not supported. Use arithmetic and {', '.join(FUNCTIONS)}, or "
            "declare a TrustedFunction."
        )
    if isinstance(node, sympy.Piecewise) and node.args[-1].cond is not sympy.true:
        raise PacRegistryError(f"{what} contains a Piecewise whose last condition is not True.")
    for child in children:
        _check_nodes(child, what)


def _decide_comparisons(node: sympy.Basic) -> sympy.Expr:
    """Rebuild an expression that sympy built, to decide the comparisons of constants that remain in it."""
    if not node.has(*SWITCHES, sympy.Rel):
        return node
    return build(node.func, [_decide_comparisons(child) for child in node.args])


class FormulaHolder:
    """The base of immutable declarations. Their formulas come out of a pickle exactly as they went in.

    sympy's own unpickling evaluates Abs, Min and Max, which can turn a formula into an unequal one.
    """

    def _fields(self) -> dict[str, object]:
        """The attributes, without cached properties."""
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def __getstate__(self) -> dict[str, object]:
        return {name: _wrap_formulas(value) for name, value in self._fields().items()}

    def __copy__(self) -> Self:
        # The default would copy the wrappers of `__getstate__`, which only a pickle or a deep copy unwraps.
        return self


def _wrap_formulas(value: object) -> object:
    if isinstance(value, tuple):
        return tuple(map(_wrap_formulas, value))
    return _PickledNode(value) if isinstance(value, sympy.Basic) and value.args else value


@dataclass(frozen=True)
class _PickledNode:
    node: sympy.Basic

    def __reduce__(self) -> tuple[object, ...]:
        return _rebuilt, (self.node.func, *map(_wrap_formulas, self.node.args))


@stored
def _rebuilt(function: type | None, *arguments: sympy.Basic) -> sympy.Basic:
    """Unpickle one node. Earlier releases stored each leaf as a node whose function is None."""
    if function is None:
        return arguments[0]
    if not is_oversized(function, arguments):
        # An earlier release may have stored a constant that is refused today, and it must still open.
        with contextlib.suppress(UndecidedConstant):
            return build(function, arguments)
    return function(*arguments, evaluate=False)
