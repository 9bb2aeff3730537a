"""Coq's formulas and statements as trees. Unlike sympy's, they are never simplified or reordered."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from functools import reduce

AND, OR, IMPLIES = "/\\", "\\/", "->"
INEQUALITIES = ("<=", "<")
BINDERS = ("forall", "fun")
# The precedences of Coq's notations. A lower level binds more tightly.
APPLICATION, NEGATION, LOOSEST = 10, 35, 200
INFIX = {"^": 30, "*": 40, "/": 40, "+": 50, "-": 50, "<=": 70, "<": 70, "=": 70, "<>": 70}
INFIX |= {AND: 80, OR: 85, IMPLIES: 99}
RIGHT_ASSOCIATIVE = ("^", AND, OR, IMPLIES)

CONDITIONALS = {"if_lt": "Rlt_dec", "if_le": "Rle_dec"}
"""if_lt(a, b, u, v) is u if a < b, and otherwise v. Each maps to the test that Coq's `if` takes."""
# Every other bound variable is a real number.
_TYPES = {"n": "nat", "P": "problem", "sample": "list (example P)", "rho'": "posterior P"}


class Term:
    """`head` applied to `arguments`. A variable or a whole number has none.

    The head is a name, a sign of INFIX, "neg" for unary minus, or one of BINDERS, whose last argument is the
    body. Two terms are equal if they print alike.
    """

    def __init__(self, head: str, *arguments: "Term | int") -> None:
        self.head, self.arguments = head, tuple(a if isinstance(a, Term) else number(a) for a in arguments)
        self.text, self.level = self._printed()

    def _printed(self) -> tuple[str, int]:
        head, arguments = self.head, self.arguments
        if not arguments:
            return head, 0
        if head == "neg":
            # Without brackets, Coq would read a minus sign and digits as one literal.
            operand = (
                f"({arguments[0]})" if arguments[0].is_whole_number else arguments[0].at_level(NEGATION - 1)
            )
            return f"- {operand}", NEGATION
        if head in INFIX:
            return _infix(head, *arguments)
        if head in BINDERS:
            return (
                f"{head} {typed(arguments[:-1])}{',' if head == 'forall' else ' =>'} {arguments[-1]}",
                LOOSEST,
            )
        operands = [argument.at_level(0) for argument in arguments]
        if head in CONDITIONALS:
            return "if {} {} {} then {} else {}".format(CONDITIONALS[head], *operands), LOOSEST
        return " ".join([head, *operands]), APPLICATION

    def at_level(self, level: int) -> str:
        """The text, in brackets unless it binds at least as tightly as this."""
        return self.text if self.level <= level else f"({self.text})"

    @property
    def is_whole_number(self) -> bool:
        return self.head.isdigit()

    def parts(self) -> Iterator["Term"]:
        """The term and everything in it, innermost first."""
        for argument in self.arguments:
            yield from argument.parts()
        yield self

    def substitute(self, values: Mapping["Term", "Term"]) -> "Term":
        """The term with all the replacements made at once. A variable that is applied may become a `fun`."""
        if self in values:
            return values[self]
        arguments = [argument.substitute(values) for argument in self.arguments]
        function = values.get(Term(self.head))
        return function(*arguments) if function else Term(self.head, *arguments)

    def __call__(self, *arguments: "Term") -> "Term":
        """The value of a `fun` or the instance of a `forall`, or else the term with more arguments."""
        if self.head in BINDERS:
            return self.arguments[-1].substitute(dict(zip(self.arguments[:-1], arguments, strict=True)))
        return Term(self.head, *self.arguments, *arguments)

    def __add__(self, other: "Term | int") -> "Term":
        return Term("+", self, other)

    def __sub__(self, other: "Term | int") -> "Term":
        return Term("-", self, other)

    def __mul__(self, other: "Term | int") -> "Term":
        return Term("*", self, other)

    def __truediv__(self, other: "Term | int") -> "Term":
        return Term("/", self, other)

    def __pow__(self, exponent: int) -> "Term":
        return self if exponent == 1 else Term("^", self, exponent)

    def __neg__(self) -> "Term":
        return Term("neg", self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return self.text


def _infix(sign: str, left: Term, right: Term) -> tuple[str, int]:
    level = INFIX[sign]
    if sign == AND and {left.head, right.head} <= {*INEQUALITIES} and left.arguments[1] == right.arguments[0]:
        return f"{left} {right.head} {right.arguments[1].at_level(left.level - 1)}", left.level
    if sign in ("=", "<>") and left.text == "n":
        # Coq takes the type of an equation from its left side.
        left = Term("INR", left)
    left_level, right_level = (level - 1, level) if sign in RIGHT_ASSOCIATIVE else (level, level - 1)
    return f"{left.at_level(left_level)} {sign} {right.at_level(right_level)}", level


def typed(variables: Iterable[Term]) -> str:
    """The variables with their types, as a binder lists them."""
    groups = itertools.groupby(map(str, variables), lambda name: _TYPES.get(name, "R"))
    return " ".join(f"({' '.join(names)} : {kind})" for kind, names in groups)


def number(value: int | Fraction) -> Term:
    if value < 0:
        return -number(-value)
    top = Term(str(value.numerator))
    return top if value.denominator == 1 else top / value.denominator


def at_most(left: Term | int, right: Term | int, strict: bool = False) -> Term:
    return Term("<" if strict else "<=", left, right)


def conjunction(claims: Iterable[Term]) -> Term:
    return reduce(lambda rest, claim: Term(AND, claim, rest), reversed(list(claims)))


def for_all(variables: Iterable[Term], hypotheses: Iterable[Term], claim: Term) -> Term:
    body = reduce(lambda rest, hypothesis: Term(IMPLIES, hypothesis, rest), reversed(list(hypotheses)), claim)
    variables = list(variables)
    return Term("forall", *variables, body) if variables else body


def hypotheses_of(claim: Term) -> tuple[list[Term], Term]:
    """The hypotheses of a chain of implications, and its conclusion."""
    hypotheses = []
    while claim.head == IMPLIES:
        hypothesis, claim = claim.arguments
        hypotheses.append(hypothesis)
    return hypotheses, claim


N, DELTA, T, X, D, PROBLEM, SAMPLE = map(Term, ("n", "delta", "t", "x", "d", "P", "sample"))
POSTERIOR = Term("rho'")
ZERO, ONE = number(0), number(1)
