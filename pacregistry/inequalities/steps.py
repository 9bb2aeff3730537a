"""Proof steps: a claim, the region on which it is made, and a sentence for text and notebooks."""

import html
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import sympy

from pacregistry.atoms.defined import DefinedCall
from pacregistry.atoms.kl import kl
from pacregistry.atoms.klinv import klinv
from pacregistry.bounds.typesetting import latex
from pacregistry.evaluation.backends.intervals import Box
from pacregistry.inequalities.claims import Claim, Relation
from pacregistry.pickling import stored
from pacregistry.symbols import x

Part: TypeAlias = sympy.Basic | Relation | str

# A sentence is not repeated within this many. One that recurs later belongs to another branch, and stays.
_RECENT = 2

SIGN_WORDS = {1: "non-negative", -1: "non-positive"}


@stored
@dataclass(frozen=True)
class Step:
    """One step of a proof, or a remark on it, which has no claims.

    Attributes:
        text: A sentence with {} in place of each part. It is empty for a step too obvious to print.
        parts: Formulas or plain words. Printing a formula is slow, so that waits until the step is read.
        claims: What the step asserts. The tests check each claim at sample points.
        region: The range of each symbol in the claims.
    """

    text: str
    parts: tuple[Part, ...] = ()
    claims: tuple[Claim, ...] = field(default=(), compare=False)
    region: Box | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return self.text.format(*map(part_text, self.parts))

    def __reduce__(self) -> tuple[object, ...]:
        """A pickle holds the sentence alone, so that the kinds of claim are free to change."""
        return Step, (self.text, self.parts)

    def html(self) -> str:
        """For a notebook, which typesets the formulas and must leave the words alone."""
        result, *pieces = map(_html_words, self.text.split("{}"))
        for part, after in zip(self.parts, pieces, strict=True):
            if isinstance(part, str):
                result += _html_words(part) + after
            else:
                result += rf"\({html.escape(latex(as_formula(part)))}\){after}"
        return result


Steps: TypeAlias = tuple[Step, ...]
"""A proof. A function that finds none returns None."""


class Unproved(Exception):
    """A proof stopped because `node` could not be shown to have a property, such as "is convex"."""

    def __init__(self, node: sympy.Expr, property_: str) -> None:
        self.node, self.property = node, property_


def all_of(attempts: Iterable[Steps | None]) -> Steps | None:
    """The proofs one after another, or None as soon as one is missing."""
    total: Steps = ()
    for steps in attempts:
        if steps is None:
            return None
        total += steps
    return total


def first_of(attempts: Iterable[Steps | None]) -> Steps | None:
    """The first proof that is found."""
    return next(filter(None, attempts), None)


def printed_steps(steps: Iterable[Step]) -> list[Step]:
    """The steps that a reader sees."""
    printed: list[Step] = []
    for step in steps:
        if step.text and step not in printed[-_RECENT:]:
            printed.append(step)
    return printed


def as_formula(part: sympy.Basic | Relation) -> sympy.Basic:
    return part.as_sympy() if isinstance(part, Relation) else part


def formulas_of(steps: Iterable[Step]) -> list[sympy.Basic]:
    """The formulas that the steps print."""
    return [
        as_formula(part) for step in steps if step.text for part in step.parts if not isinstance(part, str)
    ]


def kl_inverse_definition(steps: Iterable[Step]) -> Steps:
    """The remark that defines klinv, if the steps print it."""
    if not any(formula.has(klinv) for formula in formulas_of(steps)):
        return ()
    p, K = sympy.symbols("p K")
    text = "For all {}, {} is the largest {} in [{}, 1] with {}, where kl is the binary KL divergence."
    return (Step(text, (Relation(K, ">=", 0), klinv(x, K), p, x, Relation(kl(x, p), "<=", K))),)


def function_definitions(formula: sympy.Basic) -> Steps:
    """The remarks that define the functions in a formula which were built from a user's own formula."""
    calls = (part for part in sympy.preorder_traversal(formula) if isinstance(part, DefinedCall))
    return tuple(Step(*atom.definition) for atom in dict.fromkeys(call.atom for call in calls))


def part_text(part: Part) -> str:
    return f"{part.lhs} = {part.rhs}" if isinstance(part, sympy.Eq) else str(part)


def _html_words(text: str) -> str:
    return f'<span class="tex2jax_ignore mathjax_ignore">{html.escape(text)}</span>' if text else ""


class PrintsSteps:
    """The printing that `Proof` and `Dominance` share."""

    _steps: Steps

    @property
    def heading(self) -> str:
        raise NotImplementedError

    @cached_property
    def steps(self) -> tuple[str, ...]:
        """The proof, the counterexample or the reason why neither was found, a sentence at a time."""
        return tuple(map(str, printed_steps(self._steps)))

    def __repr__(self) -> str:
        return "\n".join([self.heading, *(f"  {step}" for step in self.steps)])

    def _repr_html_(self) -> str:
        items = "".join(f"<li>{step.html()}</li>" for step in printed_steps(self._steps))
        return f"<div><b>{_html_words(self.heading)}</b><ol>{items}</ol></div>"
