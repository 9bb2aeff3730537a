"""Escaping users' text, so that no output format reads it as markup, a formula or a control sequence."""

import re
import unicodedata

_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "`": r"\textasciigrave{}",
    "≈": r"$\approx$",
    # After a line break, LaTeX would read these as the break's own options.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_DIRECTION_CONTROLS = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)


def visible(text: str) -> str:
    """The text with escapes for control characters, which could move a terminal's cursor or end a row."""
    if text.isprintable():
        return text
    return "".join(
        ascii(char)[1:-1]
        if unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp") or char in _DIRECTION_CONTROLS
        else char
        for char in text
    )


def latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", "".join(_LATEX.get(char, char) for char in visible(text)))


def markdown(text: str) -> str:
    text = re.sub(r"([\\`*_\[\]|])", r"\\\1", visible(text))
    return re.sub(r"[&<>$~]", lambda match: f"&#{ord(match[0])};", text)


def spreadsheet(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not NUMBER.fullmatch(text.strip())
    return ("'" if is_formula else "") + "\n".join(map(visible, text.split("\n")))
