"""The formulas of a proof as a mathematician writes them, inline or displayed within the margins."""

import itertools
import re
from collections import Counter

import sympy

from pacregistry.bounds.typesetting import NamePrinter
from pacregistry.inequalities.claims import Relation
from pacregistry.inequalities.steps import as_formula
from pacregistry.symbols import d, delta, x

# A formula with more operations than this is displayed.
_LONGEST_INLINE = 7
# The characters that fit on a line of the class `article`.
_LINE = 68
# The widths of the parts of a formula that may be given a name.
_NAMED_WIDTHS = range(8, 56)
# Larger multiples of a logarithm are not turned into powers.
_LARGEST_POWER = 3
# The theorem's own letters, which it writes as dummies. A parameter with such a name is set in another font.
_NOTATION = ("b", "P", "Q", "R")
RELATIONS = {"==": "=", "<": "<", ">": ">", "<=": r"\leq", ">=": r"\geq"}
_INNERMOST_GROUP = re.compile(r"\\frac\{([^{}]*)\}\{([^{}]*)\}|(?<!frac)(?<!\})\{([^{}]*)\}")


def joined_logarithms(total: sympy.Expr) -> list[sympy.Expr]:
    """The terms of a sum, with log(n)/2 - log(delta) as log(sqrt(n)/delta). Each logarithm must be real."""
    multiple = -total.as_coefficients_dict()[sympy.log(delta)]
    if multiple <= 0:
        return list(total.args)
    powers = {}
    for term in total.args:
        number, rest = term.as_coeff_Mul()
        if isinstance(rest, sympy.log) and abs(number) <= _LARGEST_POWER * multiple:
            powers[term] = rest.args[0] ** (number / multiple)
    joined = multiple * sympy.log(sympy.Mul(*powers.values()), evaluate=False)
    return [*(term for term in total.args if term not in powers), joined]


def joined_roots(product: sympy.Expr) -> sympy.Expr:
    """The product with sqrt(2) sqrt(K)/2 as sqrt(K/2). Each root must be real."""
    roots = [factor for factor in product.args if factor.is_Pow and abs(factor.exp) == sympy.S.Half]
    if len(roots) > 1 or any(root.base.is_Mul for root in roots):
        roots += [factor for factor in product.args if factor.is_Rational and factor > 0]
    if len(roots) < 2:
        return product
    joined = sympy.sqrt(sympy.Mul(*(root**2 for root in roots)), evaluate=False)
    return sympy.Mul(*(factor for factor in product.args if factor not in roots), joined, evaluate=False)


class _ProofPrinter(NamePrinter):
    """Undoes the prover's normal form, and starts a sum with the empirical risk and then the divergence."""

    def _as_ordered_terms(self, total: sympy.Expr, order: str | None = None) -> list[sympy.Expr]:
        def rank(term: sympy.Expr) -> tuple[bool, ...]:
            return (
                term.could_extract_minus_sign(),
                term != x,
                not term.has(x),
                not term.has(d),
                term.is_number,
            )

        return sorted(sympy.ordered(joined_logarithms(total)), key=rank)

    def _print_Mul(self, product: sympy.Expr) -> str:
        joined = joined_roots(product)
        return str(super()._print_Mul(joined) if joined.is_Mul or joined is product else self._print(joined))

    def _print_Symbol(self, symbol: sympy.Symbol, style: str = "plain") -> str:
        """A word is spaced from the factors beside it."""
        if symbol.name in _NOTATION and not symbol.is_Dummy:
            return rf"\mathsf{{{symbol.name}}}"
        name = super()._print_Symbol(symbol, style)
        return rf"\mathinner{{{name}}}" if name.startswith((r"\mathrm", r"\text")) else name

    def _print_Dummy(self, symbol: sympy.Dummy) -> str:
        return self._print_Symbol(symbol)

    def _print_ExpBase(self, power: sympy.Expr, exp: str | None = None) -> str:
        exponent = self._print(power.args[0])
        if exp is None and r"\frac" in exponent:
            return rf"\exp\left({exponent}\right)"
        return str(super()._print_ExpBase(power, exp))

    def _print_Piecewise(self, cases: sympy.Piecewise) -> str:
        """The first condition that holds is in force, and conditions may overlap."""
        *tested, (last, _) = cases.args
        lines = [
            rf"{self._print(value)} & \text{{{'else if' if index else 'if'} }} {self._print(test)}"
            for index, (value, test) in enumerate(tested)
        ]
        body = r" \\ ".join([*lines, rf"{self._print(last)} & \text{{otherwise}}"])
        return rf"\begin{{cases}} {body} \end{{cases}}"

    def _print_Derivative(self, derivative: sympy.Derivative) -> str:
        return rf"\partial_{{{self._print(derivative.variables[0])}}} {self._print(derivative.expr)}"


def typeset(formula: sympy.Basic) -> str:
    """The formula for math mode."""
    return str(_ProofPrinter().doprint(formula))


def _width(formula: sympy.Basic) -> int:
    """An estimate in characters. A fraction is as wide as the wider of its parts."""
    text = re.sub(r"\\(left|right|mathinner|mathrm|operatorname)\b|[ ^_]", "", typeset(formula))
    text = re.sub(r"\\(?!frac)(log|exp|min|max|sqrt)?[a-zA-Z]*", lambda command: command[1] or "o", text)
    text, groups = re.sub(r"[-+]", "---", text), 1
    while groups:
        text, groups = _INNERMOST_GROUP.subn(lambda group: max(group.groups(""), key=len), text)
    return len(text)


def _abbreviated(sides: list[sympy.Expr]) -> tuple[list[sympy.Expr], list[tuple[sympy.Symbol, sympy.Expr]]]:
    """The sides, with names for as many of their parts as it takes to fit each on a line, and those names."""
    taken = sympy.Tuple(*sides).free_symbols
    unused = (name for name in sympy.numbered_symbols("w", start=1) if name not in taken)
    definitions = []
    while wide := [side for side in sides if _width(side) > _LINE]:
        parts = itertools.chain(*map(sympy.preorder_traversal, wide))
        counts = Counter(part for part in parts if isinstance(part, sympy.Expr) and part.args)
        fitting = [part for part in counts if _width(part) in _NAMED_WIDTHS]
        if not fitting:
            break
        name, part = next(unused), max(fitting, key=lambda part: counts[part] ** 2 * _width(part))
        definitions.append((name, part))
        sides = [side.xreplace({part: name}) for side in sides]
    return sides, definitions


def displayed(formula: sympy.Basic | Relation, stop: str) -> str:
    """The formula on lines of its own, followed by the punctuation `stop`."""
    whole = as_formula(formula)
    if _width(whole) <= _LINE:
        return f"\n\\[ {typeset(whole)}{stop} \\]\n"
    sides, definitions = _abbreviated(list(whole.args) if whole.is_Relational else [whole])
    lines = [typeset(side) for side in sides]
    if whole.is_Relational:
        lines[1] = f"{RELATIONS[whole.rel_op]} {lines[1]}"
        lines = [" ".join(lines)] if sum(map(_width, sides)) < _LINE else lines
    for index, (name, part) in enumerate(definitions):
        lines[-1] += ","
        lines.append(r"\text{where } " * (index == 0) + f"{typeset(name)} = {typeset(part)}")
    environment = "multline*" if len(lines) > 1 and not definitions else "gather*"
    body = " \\\\\n".join(lines)
    return f"\n\\begin{{{environment}}}\n{body}{stop}\n\\end{{{environment}}}\n"


def in_prose(formula: sympy.Basic | Relation, stop: str = "") -> str:
    """The formula and the punctuation `stop`, inline if the formula is small."""
    whole = as_formula(formula)
    text = typeset(whole)
    is_tall = re.search(r"\\left.*\\frac", text)
    return (
        f"${text}${stop}"
        if sympy.count_ops(whole) <= _LONGEST_INLINE and not is_tall
        else displayed(whole, stop)
    )
