"""A step as a sentence of LaTeX.

A step's own words hold a little mathematics, such as "b", "t > 0" and "[0, 1]", and a counterexample is all
words. A small grammar finds that mathematics, so the rules and old pickles need no markup. The rest is
escaped.
"""

import re
from collections.abc import Mapping

import sympy

from pacregistry.bounds.typesetting import latex_text
from pacregistry.inequalities.steps import Part, Step
from pacregistry.validity.appendix.formulas import RELATIONS, in_prose, typeset

# These stand for a formula and for the name of a bound while a sentence is read.
_FORMULA, _NAME = "\0", "\1"
_NUMBER = r"-?(?:\d+(?:\.\d+)?(?:e[-+]?\d+)?(?:/\d+)?|oo|inf)"
_SYMBOL = r"[^\W\d][\w']*(?= = )|klinv|kl|delta|[bdefntxA-Z]"
_ATOM = rf"(?:{_FORMULA}|(?<![\w'-])(?:{_NUMBER}(?: delta| [A-Z])?|{_SYMBOL})(?![\w'-]))"
_TERM = rf"(?:[\[(]{_ATOM}(?:, {_ATOM})*[\])]|{_ATOM})"
_MATHEMATICS = re.compile(
    rf"({_TERM}(?: (?:[=+]|[<>]=?) {_TERM})*(?:, \d+, \.\.\.(?:, {_FORMULA})?)?)([.,:]?)"
)
_TOKEN = re.compile(rf"{_FORMULA}|(?P<number>\d[\d.]*(?:e[-+]?\d+)?)|(?P<name>[^\W\d][\w']*)|[<>]=|\.\.\.")
_SPELLING = RELATIONS | {
    "oo": r"\infty",
    "inf": r"\infty",
    "kl": r"\mathrm{kl}",
    "klinv": r"\mathrm{kl}^{-1}",
    "...": r"\dots",
}
# Where a paper words a step differently from a terminal: a pattern and its replacement.
_REWORDING = {
    r" Here \{\} is defined in the reference of \{\}\.": "",
    r"^The premise states that": "We have",
    r"^(?=\{\}(, by|, since| is checked))": "We have ",
    r" is checked for": ", as is checked for",
    r"^b is": "The bound b is",
    r"^It remains to show.*": r"\g<0> Each inequality below is proved outright or reduced to later ones.",
    r"nearest premise": "nearest known bound",
    r"\bRenyi": "R\u00e9nyi",
}


def number(text: str) -> str:
    """A number such as 2.0 or 1e-05, for math mode."""
    return re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", text.removesuffix(".0"))


def sentence(step: Step, names: Mapping[str, str]) -> str:
    """The step in LaTeX. `names` has the LaTeX for each bound that the step may name."""
    formulas: list[Part] = []
    named: list[str] = []

    def place(part: Part) -> str:
        if not isinstance(part, str):
            formulas.append(part)
            return _FORMULA
        if part not in names and (" " in part or re.fullmatch(_NUMBER, part)):
            return re.sub(f"[{_FORMULA}{_NAME}]", " ", part)
        named.append(names.get(part) or name_as_text(part))
        return _NAME

    def token(match: re.Match[str]) -> str:
        if match[0] == _FORMULA:
            return typeset(formulas.pop(0))
        if match["number"]:
            return number(match[0])
        return _SPELLING.get(match[0]) or typeset(sympy.Dummy(match[0]))

    def inline(run: str) -> str:
        """TeX breaks no line at a comma, and a counterexample has long lists of decimals."""
        return "$" + re.sub(r"(\.\d+,)", r"\1\\allowbreak", _TOKEN.sub(token, run)) + "$"

    def words(text: str) -> str:
        first, *others = map(latex_text, text.split(_NAME))
        return first + "".join(named.pop(0) + other for other in others)

    template = step.text
    for pattern, replacement in _REWORDING.items():
        template = re.sub(pattern, replacement, template)
    first, *pieces = _MATHEMATICS.split(template.format(*map(place, step.parts)))
    result = words(first)
    for run, stop, after in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        result += in_prose(formulas.pop(0), stop) if run == _FORMULA else inline(run) + stop
        result += words(after)
    return result[:1].upper() + result[1:]


def name_as_text(name: str) -> str:
    return rf"\texttt{{{latex_text(name)}}}"
