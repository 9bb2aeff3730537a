"""Advice for a formula that is written as in a paper, where the parser needs another form.

Such a formula is never guessed at: 1/2n could be n/2 or 1/(2 n).
"""

import re

_EXAMPLE = "x + sqrt((d + log(1/delta))/(2*n))"
_NUMBER = r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
# Each match ends where a * is missing: after a number, after a bracket, or between two names.
_MISSING_PRODUCT = re.compile(
    rf"(?>{_NUMBER})(?!_\d)(?=\s*[^\W\d]|\s*\(|\s+\d)|\)(?=\s*[\w(])|(?<![\w.])[^\W\d]\w*(?=\s+\w)"
)
# In log n/delta and log 2 sqrt(n), only the author knows where the argument ends.
_OPEN_ARGUMENT = re.compile(r"\b(sqrt|log|ln|exp) +(?![\d.]++ *+(?:[-+),]|$)|[^\W\d]\w*+ *+(?:[-+),]|$))\w")
_SYMBOLS = {
    r"(?i)\bkl\s*\*\*\s*[({]?\s*-\s*1": "the inverse of kl is klinv(x, c), the largest p with kl(x, p) <= c.",
    r"\bKL\s*\([^()]*(\|\||\u2016|\u2225|\\\|)": "write the divergence as KL or d, with no arguments.",
    r"\u221a": "write a square root as sqrt(...).",
}
_COMPARISON = re.compile(r"<=?|>=?|[\u2264\u2265=]")
# Innermost groups are rewritten first, so no pattern needs to match nested braces.
_FROM_LATEX = (
    (r"\\(left|right|[bB]igg?[lr]?|displaystyle)\b|\\[,;!: ]|\$", " "),
    (r"\\(cdot|times)\b", "*"),
    (r"\\(mathrm|text|operatorname)\{([^{}]*)\}", r"\2"),
    (r"\\[dt]?frac\s*\{([^{}]*)\}\s*\{([^{}]*)\}", r"((\1)/(\2))"),
    (r"(\\sqrt|\*\*)\s*\{([^{}]*)\}", r"\1(\2)"),
)


def how_to_write(source: str) -> str:
    """What to type in place of LaTeX, an inequality or an unwritten product, or "" if there is none."""
    for pattern, advice in _SYMBOLS.items():
        if re.search(pattern, source):
            return advice
    if "\\" in source or "{" in source:
        plain = _from_latex(source)
        shown = f"For this one, check and try {plain}" if plain else f"Write it like {_EXAMPLE}"
        return f"it looks like LaTeX, and must be plain text. {shown}."
    if sides := _sides(source):
        return _advice_on_inequality(*sides)
    if call := _OPEN_ARGUMENT.search(source):
        return f"put the whole argument of {call[1]} in brackets, and a * in every product, as in {_EXAMPLE}."
    if _MISSING_PRODUCT.search(source) and not re.search(r"\b(and|or|not|if|else|for|i[ns])\b", source):
        return f"put a * in every product, and brackets where they belong. Is it {_with_products(source)}?"
    return ""


def _with_products(source: str) -> str:
    """The formula with a * in each product. As in print, 1/2n is read as 1/(2 n), and log n as log(n)."""
    source = re.sub(r"\b(sqrt|log|ln|exp) +(\w+)", r"\1(\2)", source)
    marked = re.sub(r"\0\s*", "\0", _MISSING_PRODUCT.sub("\\g<0>\0", source))
    grouped = re.sub(r"/\s*((?>[\w.]+(?:\0\w+)+))(?![(\0]|\*\*)", r"/(\1)", marked)
    return grouped.replace("**", "^").replace("\0", "*").replace("_keyword_", "")


def _from_latex(source: str) -> str:
    """A plain formula for the common commands, or "" if others remain."""
    previous = ""
    while source != previous:
        previous = source
        for pattern, plain in _FROM_LATEX:
            source = re.sub(pattern, plain, source)
    source = re.sub(r"(?<!\w)\((\w+)\)(?=/)|(?<=/)\((\w+)\)", r"\1\2", source)
    source = re.sub(r"\\(sqrt|log|ln|exp|min|max|pi|delta|alpha|beta|gamma|lambda)\b", r" \1", source)
    source = re.sub(r"(?<=[(/*]) | (?=\))|(?<=log) (?=\()|(?<=ln) (?=\()", "", " ".join(source.split()))
    return "" if re.search(r"[\\{}]", source) or _OPEN_ARGUMENT.search(source) else _with_products(source)


def _sides(source: str) -> tuple[str, str] | None:
    """The two sides of a comparison that stands outside all brackets, with the smaller side first."""
    for sign in _COMPARISON.finditer(source):
        left, right = source[: sign.start()].strip(), source[sign.end() :].strip()
        if left.count("(") == left.count(")"):
            return (right, left) if sign[0][0] in ">\u2265" else (left, right)
    return None


def _advice_on_inequality(left: str, right: str) -> str:
    right = right.replace("**", "^")
    if re.fullmatch(r"kl\s*\(\s*x\s*,[^()]*\)", left, re.IGNORECASE):
        return (
            f"b is the upper bound on the true risk alone. For kl(x, p) <= c that is klinv(x, {right}). A "
            "comparator is the left side alone."
        )
    return (
        "give one formula, with no =, < or >. For b it is the upper bound on the true risk, such as "
        f"{_EXAMPLE}. To have a left side inverted for you, give it alone to Bound.from_comparator or "
        "--comparator."
    )
