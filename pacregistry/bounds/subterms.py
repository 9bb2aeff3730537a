"""Named subterms: those that a declaration defines with `where`, and KL.

In a string they are written out in brackets before it is parsed. The result is then what the user could have
typed, so the parser's limits apply to it, and a Coq theorem can be printed from it.
"""

import re
from collections.abc import Collection, Mapping, Sequence

import sympy

from pacregistry.bounds.building import substitute
from pacregistry.bounds.formulas import Formula, read_formula
from pacregistry.bounds.parameter import RESERVED
from pacregistry.bounds.parsing import FUNCTIONS, MAX_LENGTH, named_value, python_source
from pacregistry.errors import PacRegistryError
from pacregistry.symbols import t

_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")


def names_in(formula: Formula, declared: Collection[str]) -> set[str]:
    """The names that a formula mentions, as the parser reads them when these are `declared`."""
    if not isinstance(formula, str):
        return {symbol.name for symbol in getattr(formula, "free_symbols", ())}
    return {str(named_value(name, declared)) for name in _NAME.findall(python_source(formula, declared))}


def read_pair(
    name: str, D: Formula, b: Formula, where: Mapping[str, Formula], parameters: Sequence[str]
) -> tuple[tuple[sympy.Expr, ...], tuple[str | None, ...]]:
    """D and b as expressions, and as they were typed, or None for one that is not all text."""
    _check_definitions(where)
    constants, has_own_KL = ["n", "delta", *parameters], "KL" in (*parameters, *where)
    for_D = where if has_own_KL else {"KL": "t*log(t)", **where}
    generator, typed_D = read_with_subterms(D, f"D of {name}", ["t", *constants], for_D)
    # These two have the same prior mean, since t has prior mean 1.
    is_KL = generator in (t * sympy.log(t), t * sympy.log(t) - t + 1)
    for_b = {"KL": "d", **where} if is_KL and not has_own_KL else where
    formula, typed_b = read_with_subterms(b, f"b of {name}", ["x", "d", *constants], for_b)
    return (generator, formula), (typed_D, typed_b)


def read_with_subterms(
    source: Formula, what: str, allowed: Sequence[str], where: Mapping[str, Formula]
) -> tuple[sympy.Expr, str | None]:
    """`read_formula` for a formula that may use the names in `where`, and its text with those written out."""
    _check_definitions(where, allowed)

    def read(formula: Formula, title: str, open_names: tuple[str, ...]) -> tuple[sympy.Expr, str | None]:
        mentioned = names_in(formula, [*allowed, *where])
        used = [name for name in where if name in mentioned]
        expression = read_formula(formula, title, [*allowed, *used])
        if circular := set(used) & set(open_names):
            raise PacRegistryError(f"The subterm {min(circular)} is defined in terms of itself.")
        for name in used:
            if name not in done:
                done[name] = read(where[name], f"The subterm {name} in {what}", (*open_names, name))
        texts = {name: done[name][1] for name in used}
        if isinstance(formula, str) and None not in texts.values():
            text = _written_out(formula, texts, title)
            return (read_formula(text, title, allowed) if used else expression), text
        return substitute(expression, {sympy.Symbol(name): done[name][0] for name in used}), None

    done: dict[str, tuple[sympy.Expr, str | None]] = {}
    return read(source, what, ())


def _check_definitions(where: Mapping[str, Formula], taken: Sequence[str] = ()) -> None:
    if not isinstance(where, Mapping):
        raise PacRegistryError(f"where must be a dict like {{'K': 'd + log(1/delta)'}}, not {where!r}.")
    for name in where:
        if not str(name).isidentifier() or name in (*RESERVED, *taken) or name in FUNCTIONS:
            raise PacRegistryError(f"where cannot define {name!r}, which is taken or is not a name.")


def _written_out(formula: str, texts: Mapping[str, str | None], title: str) -> str:
    def definition(name: re.Match[str]) -> str:
        text = texts.get(name[0]) or name[0]
        return text if text.isidentifier() or name[0] == formula.strip() else f"({text})"

    # A superscript 2 would count as part of the name before it.
    text = _NAME.sub(definition, formula.replace("\u00b2", "^2")) if texts else formula
    if len(text) > MAX_LENGTH:
        raise PacRegistryError(f"{title} has over {MAX_LENGTH} characters once its subterms are written out.")
    return text
