"""The sentences of a proof, and how a proof says that it is stuck."""

from typing import TypeAlias

import sympy

Sentence: TypeAlias = tuple[str, *tuple[object, ...]]
"""A sentence with {} in place of expressions, then those expressions. Printing them is slow, so it waits."""

SIGN_WORDS = {1: "never negative", -1: "never positive"}


class Unproved(Exception):
    """A proof stopped at this subexpression, for this reason."""

    def __init__(self, node: sympy.Expr, reason: str) -> None:
        self.node, self.reason = node, reason
