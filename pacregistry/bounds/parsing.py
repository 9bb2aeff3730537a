"""The parser of formula strings.

Python's `ast` module parses the string, and only a whitelist of syntax nodes is converted to sympy. No part
of the string is executed. Size limits keep sympy from starting an exact computation that it cannot finish.
"""

import ast
import decimal
import math
import re
from collections.abc import Collection

import sympy

from pacregistry.arithmetic.sizes import MAX_BITS, bits
from pacregistry.atoms import ATOMS
from pacregistry.atoms.kl import kl
from pacregistry.atoms.trusted import TrustedFunction
from pacregistry.bounds import constants
from pacregistry.bounds.building import build, is_oversized, substitute
from pacregistry.bounds.notation import how_to_write
from pacregistry.errors import PacRegistryError, did_you_mean
from pacregistry.time_limit import run_with_time_limit

# Each limit is several times what the longest published bound needs, and small enough to keep sympy fast.
MAX_LENGTH = 2_000
MAX_DEPTH = 40
MAX_EXPONENT = 10_000
MAX_BRANCHES = 8
# A backstop, for a slow step of sympy's that the limits above do not foresee.
MAX_SECONDS = 5

_ATOMS_BY_NAME = {name: atom for atom in ATOMS.values() for name in atom.names}
_SHORTHANDS = {name: expand for atom in ATOMS.values() for name, expand in atom.shorthands.items()}
_ARITIES = {name: atom.arity for name, atom in _ATOMS_BY_NAME.items()}
_ARITIES |= dict.fromkeys(_SHORTHANDS, (1, 1)) | {"piecewise": (2, math.inf)}
FUNCTIONS = sorted(_ARITIES)
"""The function names that a string may use, in upper or lower case."""
_CONSTANTS = {"pi": sympy.pi, "e": sympy.E}
_RELATIONS = {ast.Lt: sympy.Lt, ast.LtE: sympy.Le, ast.Gt: sympy.Gt, ast.GtE: sympy.Ge}
_TYPOGRAPHY = str.maketrans({"^": "**", "\u2212": "-", "\u00d7": "*", "\u00b7": "*", "\u00b2": "**2"})
_GREEK = {"\u03b1": "alpha", "\u03b3": "gamma", "\u03b4": "delta", "\u03bb": "lambda", "\u03c0": "pi"}
# Python reserves the word lambda, so this stands for it during parsing.
_LAMBDA = "lambda_keyword_"
_OPERAND = sympy.Symbol(".operand")
# Refused before Python sees them: a comment, which would hide the rest of the formula, and a backslash or a
# keyword that touches a number. Python warns of those two, and a warning cannot be silenced in one thread.
_FORBIDDEN_SYNTAX = re.compile(r"[#\\]|(?<![\w.])\.?\d[\w.]*?(and|else|for|i[fns]|not|or)")


def python_source(text: str, names: Collection[str]) -> str:
    """The formula in Python's syntax, with plain signs and Latin letters."""
    source = " ".join(text.translate(_TYPOGRAPHY).split())
    source = re.sub(r"\b\w\b", lambda m: m[0] if m[0] in names else _GREEK.get(m[0], m[0]), source)
    return re.sub(r"\blambda\b", _LAMBDA, source)


def named_value(name: str, names: Collection[str]) -> sympy.Expr:
    """The constant or the symbol that a name in `python_source` stands for."""
    if name in _CONSTANTS and name not in names:
        return _CONSTANTS[name]
    return sympy.Symbol("lambda" if name == _LAMBDA else name)


def parse(text: str, names: Collection[str] = ()) -> sympy.Expr:
    """The exact expression in `text`. Each of `names` is a symbol, even if it is also a constant, like e."""
    if len(text) > MAX_LENGTH:
        raise PacRegistryError(f"The formula has {len(text)} characters; the limit is {MAX_LENGTH}.")
    source = python_source(text, names)
    if advice := how_to_write(source):
        raise PacRegistryError(f"Cannot read the formula {text!r}: {advice}")
    try:
        if _FORBIDDEN_SYNTAX.search(source):
            raise SyntaxError
        tree = ast.parse(source, mode="eval")
        return run_with_time_limit(MAX_SECONDS, lambda: _FormulaBuilder(source, names).read(tree.body, 0))
    except TimeoutError:
        raise PacRegistryError(
            f"The formula {text!r} takes over {MAX_SECONDS} s to build. Simplify it."
        ) from None
    except PacRegistryError as error:
        raise PacRegistryError(f"Cannot read the formula {text!r}: {error}") from None
    except Exception:  # A syntax error, or any of the ways in which sympy rejects a complex number.
        raise PacRegistryError(
            f"Cannot read the formula {text!r}. Write it like x + sqrt((d + log(1/delta))/(2*n)), with "
            "matching brackets, a * in every product, and real values."
        ) from None


def _catalogue_functions() -> dict[str, TrustedFunction]:
    """The functions in the built-in premises, such as the moment xi, so that each premise can be retyped."""
    # The registry imports this module.
    from pacregistry.bounds.registry.premises import shipped_functions

    return shipped_functions()


class _FormulaBuilder:
    """Converts syntax nodes to sympy, checking the size of every subexpression."""

    def __init__(self, source: str, names: Collection[str]) -> None:
        self.source, self.names = source, names

    def text_of(self, node: ast.AST) -> str:
        return (ast.get_source_segment(self.source, node) or "").replace(_LAMBDA, "lambda")

    def read(self, node: ast.AST, depth: int) -> sympy.Expr:
        if depth > MAX_DEPTH:
            raise PacRegistryError(f"it is nested more than {MAX_DEPTH} deep.")
        value = self.convert(node, depth + 1)
        if value.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.I):
            raise PacRegistryError(f"{self.text_of(node)} is not a finite real number.")
        if bits(value) > MAX_BITS:
            raise self.size_error(node)
        if value.is_number and not value.is_Rational:
            if (ball := next(constants.enclosures(value), None)) is None:
                raise PacRegistryError(f"{self.text_of(node)} is not a finite real number.")
            if abs(ball) > 2**MAX_BITS or 0 < abs(ball) * 2**MAX_BITS < 1:
                raise self.size_error(node)
        return value

    def size_error(self, node: ast.AST) -> PacRegistryError:
        return PacRegistryError(
            f"{self.text_of(node)} is too large, or too high a root. Exponents are limited to "
            f"{MAX_EXPONENT}, and numbers to 1e1200 and its inverse."
        )

    def convert(self, node: ast.AST, depth: int) -> sympy.Expr:
        match node:
            case ast.Constant(value=int() as value) if not isinstance(value, bool):
                return sympy.Integer(value)
            case ast.Constant(value=float()):
                number = decimal.Decimal(self.text_of(node))
                if abs(number.adjusted()) > MAX_BITS:
                    raise self.size_error(node)
                return sympy.Rational(*number.as_integer_ratio())
            case ast.Name(id=name):
                return named_value(name, self.names)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                return (-1 if isinstance(sign, ast.USub) else 1) * self.read(operand, depth)
            case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mult() | ast.Div() | ast.Pow()):
                return self.combine(node, self.read(node.left, depth), self.read(node.right, depth))
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                return self.read_call(node, name, arguments, depth)
        allowed = f"numbers, symbols, + - * / ^ and {', '.join(FUNCTIONS)}"
        raise PacRegistryError(f"{self.text_of(node)} is not allowed. Use {allowed}.")

    def combine(self, node: ast.BinOp, a: sympy.Expr, b: sympy.Expr) -> sympy.Expr:
        if isinstance(node.op, ast.Add | ast.Sub):
            return a + b if isinstance(node.op, ast.Add) else a - b
        if isinstance(node.op, ast.Pow):
            return self.apply(node, sympy.Pow, [a, b])
        return self.apply(node, sympy.Mul, [a, b if isinstance(node.op, ast.Mult) else 1 / b])

    def apply(self, node: ast.AST, function: type, arguments: list[sympy.Expr]) -> sympy.Expr:
        """`function(*arguments)`, or an error if the result would be too large."""
        atom = ATOMS.get(function)
        if atom and atom.exponential:
            constant = arguments[-1].as_independent(*arguments[-1].free_symbols, as_Add=True)[0]
            if constant.is_number and abs(constants.to_float(constant)) > MAX_EXPONENT:
                raise self.size_error(node)
        if is_oversized(function, arguments):
            raise self.size_error(node)
        if atom:
            atom.validate_parsed(*arguments)
        return build(function, arguments)

    def read_call(self, node: ast.AST, name: str, nodes: list[ast.expr], depth: int) -> sympy.Expr:
        key = name.lower()
        if key not in _ARITIES:
            name = name.replace(_LAMBDA, "lambda")
            if key == "kl" and len(nodes) == 2 and "p" in self.names and "d" not in self.names:
                return kl(*(self.read(argument, depth) for argument in nodes))
            if name not in self.names and (function := _catalogue_functions().get(name)):
                return function(*(self.read(argument, depth) for argument in nodes))
            if name in self.names or name in _CONSTANTS or len(name) == 1:
                raise PacRegistryError(f"{name} is not a function. For a product, write {name}*(...).")
            functions = sorted([*FUNCTIONS, *_catalogue_functions()])
            hint, known = did_you_mean(name, functions), ", ".join(functions)
            raise PacRegistryError(f"{name} is not a known function.{hint} The known ones are {known}.")
        if name in self.names:
            raise PacRegistryError(
                f"{name} is a parameter: write {name}*(...), or {name.swapcase()}(...) for the function."
            )
        fewest, most = _ARITIES[key]
        most = min(most, MAX_BRANCHES)
        if not fewest <= len(nodes) <= most:
            count = fewest if fewest == most else f"{fewest} to {most}"
            raise PacRegistryError(f"{name} takes {count} argument(s), not {len(nodes)}.")
        if key == "piecewise":
            return build(sympy.Piecewise, [self.read_piece(piece, depth) for piece in nodes])
        arguments = [self.read(argument, depth) for argument in nodes]
        if key in _SHORTHANDS:
            return substitute(_SHORTHANDS[key](_OPERAND), {_OPERAND: arguments[0]})
        return self.apply(node, _ATOMS_BY_NAME[key].function, arguments)

    def read_piece(self, node: ast.AST, depth: int) -> tuple[sympy.Expr, sympy.Basic]:
        match node:
            case ast.Tuple(elts=[value, ast.Constant(value=True)]):
                return self.read(value, depth), sympy.true
            case ast.Tuple(elts=[value, ast.Compare(left=left, ops=[op], comparators=[right])]):
                if type(op) in _RELATIONS:
                    sides = self.read(left, depth), self.read(right, depth)
                    if not any(side.has(sympy.Piecewise) for side in sides):
                        return self.read(value, depth), build(_RELATIONS[type(op)], sides)
        raise PacRegistryError("write pieces like Piecewise((t - 1, t < 2), (t**2 - 3, True)).")
