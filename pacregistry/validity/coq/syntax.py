"""Reading the statement of a lemma in the Coq library, so that no statement is repeated in Python.

This is a precedence-climbing parser for the few notations that those statements use.
"""

import re
from dataclasses import dataclass

from pacregistry.validity.coq.terms import (
    AND,
    BINDERS,
    INEQUALITIES,
    INFIX,
    LOOSEST,
    NEGATION,
    RIGHT_ASSOCIATIVE,
    Term,
    hypotheses_of,
)

NAME = re.compile(r"[\w']+")
_TOKEN = re.compile(rf"{NAME.pattern}|->|=>|<=|<>|/\\|\\/|\S")


@dataclass(frozen=True)
class Lemma:
    """For all `variables`, the `hypotheses` imply the `conclusion`. Those that Coq infers are not listed."""

    name: str
    variables: list[Term]
    hypotheses: list[Term]
    conclusion: Term


def read_lemma(text: str) -> Lemma:
    """`text` starts at the lemma's name."""
    reader = _Reader(text)
    name, variables = reader.take(), []
    while (token := reader.take()) != ":":
        if token == "{":
            reader.take_until("}")
        elif token == "(":
            variables += reader.take_until(":")
            reader.take_until(")")
        else:
            variables.append(Term(token))
    return Lemma(name, variables, *hypotheses_of(reader.term(LOOSEST)))


class _Reader:
    def __init__(self, text: str) -> None:
        self.remaining = _TOKEN.findall(text)[::-1]

    @property
    def next(self) -> str:
        return str(self.remaining[-1])

    def take(self) -> str:
        return str(self.remaining.pop())

    def take_until(self, end: str) -> list[Term]:
        return [Term(token) for token in iter(self.take, end)]

    def term(self, level: int) -> Term:
        """The longest term that binds at least as tightly as `level`."""
        left = self._prefixed()
        while INFIX.get(self.next, LOOSEST + 1) <= level:
            sign = self.take()
            right = self.term(INFIX[sign] if sign in RIGHT_ASSOCIATIVE else INFIX[sign] - 1)
            if sign in INEQUALITIES and left.head in INEQUALITIES:
                left = Term(AND, left, Term(sign, left.arguments[1], right))
            else:
                left = Term(sign, left, right)
        return left

    def _prefixed(self) -> Term:
        if self.next == "-":
            self.take()
            return -self.term(NEGATION)
        if self.next in BINDERS:
            binder = self.take()
            return Term(binder, *self.take_until("," if binder == "forall" else "=>"), self.term(LOOSEST))
        function, arguments = self._atom(), []
        while self.next == "(" or NAME.fullmatch(self.next):
            arguments.append(self._atom())
        return function(*arguments) if arguments else function

    def _atom(self) -> Term:
        if (token := self.take()) != "(":
            return Term(token)
        inner = self.term(LOOSEST)
        self.take()
        return inner
