"""Formulas and users' words as LaTeX."""

import re
import unicodedata

import sympy
from sympy.printing.latex import LatexPrinter, greek_letters_set, latex_escape

_SHORT_GREEK = {"lam": r"\lambda", "lamda": r"\lambda", "gam": r"\gamma", "eps": r"\varepsilon"}
_LETTER_AND_INDEX = re.compile(r"([^\W\d_]+)(?:_([a-zA-Z0-9]+)|([0-9]*))('*)")


def latex_text(text: str) -> str:
    """The words for text mode, with nothing in them read as a command."""
    escaped = str(latex_escape("".join(sign if sign.isprintable() else " " for sign in text)))
    # sympy lets these commands run into the next word.
    escaped = re.sub(r"\\text(backslash|asciicircum|asciitilde)", r"\g<0>{}", escaped)
    signs = {"<=": r"\le", ">=": r"\ge"}
    return re.sub(r"[<>]=?|\|", lambda sign: f"${signs.get(sign[0], sign[0])}$", escaped)


class NamePrinter(LatexPrinter):  # type: ignore[misc]
    """sympy would set a name such as variance as a product of letters, and copy any other name unescaped."""

    def _print_Symbol(self, symbol: sympy.Symbol, style: str = "plain") -> str:
        if match := _LETTER_AND_INDEX.fullmatch(symbol.name):
            word, index, primes = match[1], match[2] or match[3], match[4]
            if len(word) == 1 and unicodedata.name(word, "").startswith("GREEK SMALL LETTER"):
                word = unicodedata.name(word).split()[-1].lower()
            if (
                word in _SHORT_GREEK
                or word.lower() in greek_letters_set
                or (len(word) == 1 and word.isascii())
            ):
                letter = _SHORT_GREEK.get(word) or sympy.latex(sympy.Symbol(word))
                return letter + f"_{{{index}}}" * bool(index) + primes
        font = "mathrm" if symbol.name.isascii() and symbol.name.isidentifier() else "text"
        return rf"\{font}{{{latex_text(symbol.name)}}}"


def latex(expression: sympy.Basic) -> str:
    """The formula for math mode."""
    return str(NamePrinter().doprint(expression))
