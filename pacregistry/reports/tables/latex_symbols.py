"""The symbols, settings and numbers in a table's text, as LaTeX. Whatever is not recognised is escaped."""

import re

import sympy

from pacregistry.bounds.typesetting import latex
from pacregistry.reports.tables import escaping

# No name of a bound or of a run is likely to be one of these, so they are typeset in any cell.
_SYMBOLS = {
    "log10 Q-bar": r"\log_{10} \bar{Q}",
    "log10": r"\log_{10}",
    "Q-bar": r"\bar{Q}",
    "B_min": r"B_{\min}",
    "Q_max": r"Q_{\max}",
    "Q_lower": r"Q_{\mathrm{lower}}",
    "B(D, b)": "B(D, b)",
    "D(t)": "D(t)",
    "b(x, d)": "b(x, d)",
    "<=": r"\le",
    ">=": r"\ge",
    "-": "-",
}
# These are typeset as words of a heading or of the title.
_LETTERS = {"KL/n": r"\mathrm{KL}/n", "delta": r"\delta"} | {letter: letter for letter in "nrqdbD"}
# These are typeset only as a whole heading, or as the name in a setting.
_QUANTITIES = _LETTERS | {
    "risk": r"\hat{R}",
    "test_risk": r"\hat{R}_{\mathrm{test}}",
    "test_n": r"n_{\mathrm{test}}",
    "kl": r"\mathrm{KL}",
    "KL": r"\mathrm{KL}",
    "mc_delta": r"\delta_{\mathrm{MC}}",
    "mc_samples": r"n_{\mathrm{MC}}",
    "log_mass": r"\log(1 - q)",
}
_MIN_GROUPED_DIGITS = 5  # Four digits are read at a glance.

# A Decimal holds an exponent of up to 18 digits.
NUMBER = r"-?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]{1,17})?"
# A name is ASCII or one Greek letter. Any other would need amsmath.
_SETTING = rf"([A-Za-z][A-Za-z0-9_]*|[\u03b1-\u03c9]) ?([=≈]) ?({NUMBER})"
_TOKEN = re.compile(
    rf"(?P<spec>(?<=\S):{_SETTING}(?:,{_SETTING})*(?!\.?\w))"
    r"|(?<![^\s(])(?:"
    rf"(?P<setting>{_SETTING})"
    r"|(?P<small>[0-9.]+e-[0-9]{1,17})"
    rf"|(?P<word>{'|'.join(map(re.escape, _SYMBOLS | _LETTERS))})"
    r")(?=[,.:;?)]*(?:\s|$))"
)


def number_parts(text: str) -> tuple[str, str, str]:
    """A number in math mode: its whole part, its decimal point and decimals, and its power of ten."""
    mantissa, _, exponent = text.partition("e")
    whole, point, decimals = mantissa.partition(".")
    if len(whole.lstrip("-")) >= _MIN_GROUPED_DIGITS:
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", r"\\,", whole)
    return whole, point + decimals, rf" \times 10^{{{int(exponent)}}}" if exponent else ""


def _setting(name: str, relation: str, value: str) -> str:
    symbol = _QUANTITIES.get(name) or latex(sympy.Symbol(name))
    sign = "=" if relation == "=" else r"\approx"
    return f"${symbol} {sign} {''.join(number_parts(value))}$"


def _token(match: re.Match[str], letters: bool) -> str:
    if match["spec"] or match["setting"]:
        settings = ", ".join(_setting(*parts) for parts in re.findall(_SETTING, match[0]))
        return f" ({settings})" if match["spec"] else settings
    if match["small"]:
        return f"${''.join(number_parts(match[0]))}$"
    symbol = (_SYMBOLS | _LETTERS if letters else _SYMBOLS).get(match[0])
    return f"${symbol}$" if symbol else match[0]


def typeset(text: str, *, letters: bool = False) -> str:
    """The library's own text, for text mode. With `letters`, a word such as n or delta is a symbol too."""
    text, parts, end = escaping.visible(text), [], 0
    for match in _TOKEN.finditer(text):
        parts += [escaping.latex(text[end : match.start()]), _token(match, letters)]
        end = match.end()
    return "".join(parts) + escaping.latex(text[end:])


def heading(text: str, *, verbatim: bool) -> str:
    """A user's own heading is typeset only if all of it is the name of a quantity."""
    if text in _QUANTITIES:
        return f"${_QUANTITIES[text]}$"
    return escaping.latex(text) if verbatim else typeset(text, letters=True)
