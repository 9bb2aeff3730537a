"""Settings that stand outside a table's columns: in a title, a comment, another sheet or a cell of text.

They are never read as inputs. They are found so that none is passed over in silence.
"""

import re
from collections.abc import Iterable, Iterator

from pacregistry.io.names import meaning, resemblance
from pacregistry.io.numbers import GROUP_SIGN

# A name of a few words, then a number: choices=500, "mc_samples": 100, or two cells side by side. No date.
_SETTING = re.compile(
    r"""(?<![\w.])([^\W\d][\w.-]{0,40}(?: [^\W\d]\w{0,20}){0,2})["']?( {0,9}[:=\t]| )[ \t"']{0,9}"""
    r"(?:(?:tensor|array|np\.\w{1,9})\()?"
    rf"(\d(?:[\d.,]|{GROUP_SIGN}){{0,20}}+(?:[eE][-+]?\d{{1,3}}| ?[kKM](?!\w))?)(?!\w|[-/:]\d)"
)
# 150k becomes 150e3, so that a message can offer it as a flag's value.
_SPELT_OUT = str.maketrans({"k": "e3", "K": "e3", "M": "e6", " ": ""})
_MOST_CHARACTERS = 100_000  # Far more than any configuration, and quick to search.


def _found(texts: Iterable[str]) -> Iterator[tuple[str, str, str]]:
    room = _MOST_CHARACTERS
    for text in texts:
        yield from _SETTING.findall(text[:room])
        if (room := room - len(text) - 1) <= 0:
            return


def settings_in(texts: Iterable[str]) -> dict[str, str]:
    """The names in these texts that resemble an input, each with the number that follows it."""
    return {
        name: re.sub(GROUP_SIGN, "", number).translate(_SPELT_OUT).rstrip(".,")
        for name, between, number in _found(texts)
        # In prose, as in "Learnt priors 2024", a number may follow any word.
        if (meaning if between == " " else resemblance)(name)
    }
