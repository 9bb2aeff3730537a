"""Users' text, made to stay text in each format."""

import re
import unicodedata

_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "`": r"\textasciigrave{}",
    # After a line break, LaTeX would read these as the break's own options.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_DIRECTION_CONTROLS = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)


def visible(text: str) -> str:
    """Control characters, which could move a terminal's cursor or end a table's row, spelt out."""
    if text.isprintable():
        return text
    return "".join(
        ascii(sign)[1:-1]
        if unicodedata.category(sign) in ("Cc", "Cs", "Zl", "Zp") or sign in _DIRECTION_CONTROLS
        else sign
        for sign in text
    )


def latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", "".join(_LATEX.get(sign, sign) for sign in visible(text)))


def markdown(text: str) -> str:
    text = re.sub(r"([\\`*_\[\]|])", r"\\\1", visible(text))
    return re.sub(r"[&<>$~]", lambda match: f"&#{ord(match[0])};", text)


def spreadsheet(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    runs = text.lstrip().startswith(("=", "+", "-", "@")) and not NUMBER.fullmatch(text.strip())
    return ("'" if runs else "") + "\n".join(map(visible, text.split("\n")))
