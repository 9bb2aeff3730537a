"""The sentences of a proof, as text and as LaTeX."""

import html
import re
from collections.abc import Iterable
from dataclasses import dataclass

import sympy
from sympy.printing.latex import latex_escape

from pacregistry.bounds.typesetting import latex
from pacregistry.pickling import stored

# A formula with more operations than this is set on a line of its own.
_LONGEST_INLINE = 12
# A step that was said this lately is not said again.
_RECENT = 2
_RELATIONS = {"<=": r"\le", ">=": r"\ge"}


@stored
@dataclass(frozen=True)
class Step:
    """A sentence with {} in place of each of its `parts`, which are formulas or plain words.

    Printing a formula is slow, and most steps are never read, so they stay unprinted until they are.
    """

    text: str
    parts: tuple[sympy.Basic | str, ...] = ()

    def __str__(self) -> str:
        return self.text.format(*map(_as_text, self.parts))

    def latex(self) -> str:
        first, *pieces = map(escape, self.text.split("{}"))
        for part, after in zip(self.parts, pieces, strict=True):
            if isinstance(part, str):
                first += escape(part) + after
            elif sympy.count_ops(part) <= _LONGEST_INLINE:
                first += f"${latex(part)}${after}"
            else:
                stop = after[0] if after.startswith((".", ",", ":")) else ""
                first += rf"\[ {latex(part)}{stop} \]{after.removeprefix(stop)}"
        return first

    def html(self) -> str:
        """For a notebook, which typesets the formulas and must leave the words alone."""
        first, *pieces = map(_words, self.text.split("{}"))
        for part, after in zip(self.parts, pieces, strict=True):
            first += (_words(part) if isinstance(part, str) else rf"\({html.escape(latex(part))}\)") + after
        return first


def _words(text: str) -> str:
    return f'<span class="tex2jax_ignore mathjax_ignore">{html.escape(text)}</span>' if text else ""


def _as_text(part: sympy.Basic | str) -> str:
    return f"{part.lhs} = {part.rhs}" if isinstance(part, sympy.Eq) else str(part)


def escape(text: str) -> str:
    """Plain words, made safe for LaTeX's text mode."""
    escaped = str(latex_escape("".join(sign if sign.isprintable() else " " for sign in text)))
    # sympy lets these commands run into the next word.
    escaped = re.sub(r"\\text(backslash|asciicircum|asciitilde)", r"\g<0>{}", escaped)
    return re.sub(r"[<>]=?|\|", lambda sign: f"${_RELATIONS.get(sign[0], sign[0])}$", escaped)


def as_latex(heading: str, steps: Iterable[Step]) -> str:
    items = [rf"\item {step.latex()}" for step in steps]
    return "\n".join([rf"\paragraph{{{escape(heading)}.}}", r"\begin{enumerate}", *items, r"\end{enumerate}"])


def as_html(heading: str, steps: Iterable[Step]) -> str:
    items = "".join(f"<li>{step.html()}</li>" for step in steps)
    return f"<div><b>{_words(heading)}</b><ol>{items}</ol></div>"


def at_least(larger: sympy.Expr, smaller: sympy.Expr | int) -> sympy.Basic:
    return sympy.Ge(larger, smaller, evaluate=False)


def at_most(smaller: sympy.Expr, larger: sympy.Expr) -> sympy.Basic:
    return sympy.Le(smaller, larger, evaluate=False)


def equal(left: sympy.Expr, right: sympy.Expr) -> sympy.Basic:
    return sympy.Eq(left, right, evaluate=False)


@dataclass(frozen=True)
class Steps:
    """That a claim was proved, and by which steps. A rule that finds no proof returns None instead."""

    steps: tuple[Step, ...] = ()

    def __add__(self, other: "Steps") -> "Steps":
        return Steps(self.steps + tuple(step for step in other.steps if step not in self.steps[-_RECENT:]))


EVIDENT = Steps()


def say(text: str, *parts: sympy.Basic | str) -> Steps:
    return Steps((Step(text, parts),))


def explained(reason: Steps, shown: Steps | None) -> Steps | None:
    """The proof, after the reason why its steps are the ones to take. One without steps needs none."""
    return reason + shown if shown and shown.steps else shown


def every(attempts: Iterable[Steps | None]) -> Steps | None:
    """All the proofs together, or None as soon as one is missing."""
    total = EVIDENT
    for shown in attempts:
        if shown is None:
            return None
        total += shown
    return total


def first(attempts: Iterable[Steps | None]) -> Steps | None:
    """The first proof that is found."""
    return next(filter(None, attempts), None)
