"""A user's formula as a Coq term, and the side conditions under which that term means the formula.

A string is translated node by node as it was typed, so nothing that sympy makes of it reaches the theorem.
Coq's functions are total (ln 0 = 0 and u / 0 = 0), which is why the side conditions are part of the theorem.
"""

import ast
import decimal
import operator
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce

import sympy

from pacregistry.atoms.trusted import TrustedCall, TrustedFunction
from pacregistry.bounds.parsing import named_value, python_source
from pacregistry.symbols import n
from pacregistry.validity.coq.terms import (
    AND,
    CONDITIONALS,
    IMPLIES,
    ONE,
    OR,
    N,
    Term,
    at_most,
    number,
)

# A whole exponent up to this is a product, whose base may be negative. Larger ones would swamp the algebra.
_HIGHEST_PRODUCT = 64
_OPERATORS: dict[type, Callable[..., Term]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_COMPARISONS: dict[type, str] = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_CONSTANTS = {sympy.pi: Term("PI"), sympy.E: Term("exp", 1)}
_SAME_NAME = ("ln", "exp", "sqrt", "sinh", "cosh", "tanh", "floor", "ceil", "klinv")
_COQ_NAMES = {name: name for name in _SAME_NAME}
_COQ_NAMES |= {"log": "ln", "abs": "Rabs", "min": "Rmin", "max": "Rmax", "ceiling": "ceil", "gamma": "Gamma"}
_SHORTHANDS: dict[str, Callable[[Term], Term]] = {
    "expm1": lambda u: Term("exp", u) - 1,
    "log1p": lambda u: Term("ln", ONE + u),
    "log2": lambda u: Term("ln", u) / Term("ln", 2),
    "log10": lambda u: Term("ln", u) / Term("ln", 10),
    "loggamma": lambda u: Term("ln", Term("Gamma", u)),
    "lgamma": lambda u: Term("ln", Term("Gamma", u)),
}


class CannotExport(Exception):
    """The export stops. The message is a clause that names the step."""


@dataclass(frozen=True)
class Translator:
    """Turns formulas into terms.

    Attributes:
        variables: The term for each symbol, by name.
        functions: The trusted functions of n that the library defines under the same names.
    """

    variables: Mapping[str, Term]
    functions: Collection[TrustedFunction] = ()

    def from_text(self, text: str) -> Term:
        """A string that the parser has accepted."""
        source = python_source(text, self.variables)
        return self._from_syntax(ast.parse(source, mode="eval").body, source)

    def _from_syntax(self, node: ast.AST, source: str) -> Term:
        def read(part: ast.AST) -> Term:
            return self._from_syntax(part, source)

        match node:
            case ast.Constant(value=int() as value):
                return number(value)
            case ast.Constant():
                return _decimal(decimal.Decimal(ast.get_source_segment(source, node) or ""))
            case ast.Name(id=name):
                return self.from_sympy(named_value(name, self.variables))
            case ast.UnaryOp(op=sign, operand=operand):
                return -read(operand) if isinstance(sign, ast.USub) else read(operand)
            case ast.BinOp(left=left, op=ast.Pow(), right=right):
                return _power(read(left), read(right))
            case ast.BinOp(left=left, op=sign, right=right):
                return _OPERATORS[type(sign)](read(left), read(right))
            case ast.Call(func=ast.Name(id=name), args=arguments) if name.lower() != "piecewise":
                return _call(name, [read(argument) for argument in arguments])
            case ast.Call(args=[ast.Tuple(elts=[value, ast.Constant()]), *_]):
                return read(value)
            case ast.Call(args=[ast.Tuple(elts=[value, ast.Compare() as test]), *others]) if others:
                sign_, sides = _COMPARISONS[type(test.ops[0])], (read(test.left), read(test.comparators[0]))
                return _conditional(sign_, *sides, read(value), read(ast.Call(node.func, others, [])))
        raise CannotExport(f"{ast.unparse(node)} has no counterpart in Coq")

    def from_sympy(self, node: sympy.Basic) -> Term:
        if node.is_Rational:
            return number(Fraction(node.p, node.q))
        if node.is_Symbol:
            return self.variables[node.name]
        if node in _CONSTANTS:
            return _CONSTANTS[node]
        if node.is_Add:
            first, *others = node.as_ordered_terms()
            return reduce(self._plus, others, self.from_sympy(first))
        if node.is_Mul or (node.is_Pow and node.exp.is_Rational and node.exp < 0):
            return self._product(node)
        if node.is_Pow:
            base = self.from_sympy(node.base)
            return Term("sqrt", base) if node.exp == sympy.S.Half else _power(base, self.from_sympy(node.exp))
        if isinstance(node, sympy.Piecewise):
            *pieces, (last, _) = node.args
            result = self.from_sympy(last)
            for value, condition in reversed(pieces):
                result = self._if(condition, self.from_sympy(value), result)
            return result
        if isinstance(node, TrustedCall):
            if node.function in self.functions and node.args[1] == n:
                return Term(node.function.name, N)
            raise CannotExport(f"{node} is numerical code, and has no definition in Coq")
        return _call(node.func.__name__, [self.from_sympy(argument) for argument in node.args])

    def _plus(self, total: Term, term: sympy.Expr) -> Term:
        return total - self.from_sympy(-term) if term.as_coeff_Mul()[0] < 0 else total + self.from_sympy(term)

    def _product(self, node: sympy.Expr) -> Term:
        coefficient, factors = node.as_coeff_mul()
        above = [number(abs(coefficient.p))] if abs(coefficient.p) != 1 else []
        below = [number(coefficient.q)] if coefficient.q != 1 else []
        for factor in factors:
            if factor.is_Pow and factor.exp.is_Rational and factor.exp < 0:
                inverse = (
                    factor.base if factor.exp == -1 else sympy.Pow(factor.base, -factor.exp, evaluate=False)
                )
                below.append(self.from_sympy(inverse))
            else:
                above.append(self.from_sympy(factor))
        top = reduce(operator.mul, above) if above else ONE
        quotient = top / reduce(operator.mul, below) if below else top
        return -quotient if coefficient < 0 else quotient

    def _if(self, condition: sympy.Basic, then: Term, otherwise: Term) -> Term:
        if isinstance(condition, sympy.And):
            return reduce(lambda rest, part: self._if(part, rest, otherwise), condition.args, then)
        if isinstance(condition, sympy.Or):
            return reduce(lambda rest, part: self._if(part, then, rest), condition.args, otherwise)
        if getattr(condition, "rel_op", None) not in _COMPARISONS.values():
            raise CannotExport(f"the condition {condition} has no counterpart in Coq")
        left, right = map(self.from_sympy, condition.args)
        return _conditional(condition.rel_op, left, right, then, otherwise)


def _decimal(value: decimal.Decimal) -> Term:
    """A decimal as its digits over a power of ten."""
    places = max(0, -int(value.as_tuple().exponent))
    digits = number(Fraction(value) * 10**places)
    return digits / 10**places if places else digits


def _call(name: str, arguments: list[Term]) -> Term:
    key = name.lower()
    if key in _SHORTHANDS:
        return _SHORTHANDS[key](*arguments)
    if key not in _COQ_NAMES:
        raise CannotExport(f"{name} has no definition in the Coq library")
    if key in ("min", "max"):
        return reduce(lambda first, second: Term(_COQ_NAMES[key], first, second), arguments)
    return Term(_COQ_NAMES[key], *arguments)


def _conditional(sign: str, left: Term, right: Term, then: Term, otherwise: Term) -> Term:
    low, high = (left, right) if sign.startswith("<") else (right, left)
    return Term("if_le" if sign.endswith("=") else "if_lt", low, high, then, otherwise)


def _power(base: Term, exponent: Term) -> Term:
    value = _rational_value(exponent)
    if value is None or value.denominator != 1 or abs(value) > _HIGHEST_PRODUCT:
        return Term("power", base, exponent)
    return base ** int(value) if value >= 0 else ONE / base ** int(-value)


def _rational_value(term: Term) -> Fraction | None:
    """The value of a number that is written with digits, signs and a fraction bar."""
    if term.is_whole_number:
        return Fraction(term.head)
    values = [value for part in term.arguments if (value := _rational_value(part)) is not None]
    if term.head == "neg" and values:
        return -values[0]
    return values[0] / values[1] if term.head == "/" and len(values) == 2 and values[1] else None


def side_conditions(term: Term) -> list[Term]:
    """What makes every quotient, logarithm, root and power in the term defined, innermost first."""
    return list(dict.fromkeys(_side_conditions(term)))


def _side_conditions(term: Term) -> Iterator[Term]:
    if term.head in CONDITIONALS and term.arguments:
        low, high, then, otherwise = term.arguments
        strict = term.head == "if_lt"
        yield from (*_side_conditions(low), *_side_conditions(high))
        for test, branch in ((at_most(low, high, strict), then), (at_most(high, low, not strict), otherwise)):
            yield from (Term(IMPLIES, test, condition) for condition in _side_conditions(branch))
        return
    for argument in term.arguments:
        yield from _side_conditions(argument)
    match term.head, term.arguments:
        case "/", (_, u) if not _is_positive_number(u):
            yield Term("<>", u, 0)
        case "ln" | "Gamma", (u,) if not _is_positive_number(u):
            yield at_most(0, u, strict=True)
        case "sqrt", (u,) if not _is_positive_number(u):
            yield at_most(0, u)
        case "power", (u, v) if not _is_positive_number(u):
            yield Term(OR, at_most(0, u, strict=True), Term(AND, at_most(0, u), at_most(0, v)))
        case "klinv", (u, v):
            yield from (Term(AND, at_most(0, u), at_most(u, 1)), at_most(0, v))


def _is_positive_number(term: Term) -> bool:
    return (_rational_value(term) or 0) > 0
