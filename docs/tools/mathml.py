"""A mkdocs hook that typesets formulas when the site is built, so that pages need no script."""

import html
import re
from typing import Any

from latex2mathml.converter import convert

_FORMULA = re.compile(r'(?<=class="arithmatex">)\\([(\[])(.*?)\\[)\]](?=</)', re.DOTALL)


def on_page_content(content: str, **_: Any) -> str:
    return _FORMULA.sub(
        lambda m: convert(html.unescape(m[2]), display="block" if m[1] == "[" else "inline"), content
    )
