"""Parses headings such as "metrics/KL (bits)" into a quantity and a unit, and finds settings in text."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache

from pacregistry.arguments.quantities import quantity_named, quantity_related_to

_MAX_LENGTH = 80  # Anything longer is a sentence, and the patterns below would be slow on it.
# Prefixes that loggers add. Under any other, as in "baseline/error", the value may be about something else.
_LOGGERS = "(metrics?|summary|config|cfg|args|settings|params?|results?|stats|data|final|hparams)"
_PREFIX = re.compile(rf"^#\s*|^({_LOGGERS}[./:])+")
# scikit-learn and Optuna join a prefix with _, Weights & Biases adds .value, and pandas's merge _x and _y.
_AFFIX = re.compile(rf"^{_LOGGERS}_|\.value$|_[xy]$")
# Without its punctuation, "-error" or "risk,0.1" would be read as the risk.
_ARITHMETIC = re.compile(r"^\s*-|[*^+\u00d7\u221a]|\d[.,]\d")
_PER_EXAMPLE = re.compile(r"/(?=\s*(n|m|example|sample)\s*$)")
_PERCENT = re.compile(r"(\bin )?(%|(?<![a-z])(percent(age)?|pct)(?![a-z]))")
# After a number, as in "error at 50% sparsity" and "KL at 4 bits", a unit belongs to that number.
_UNIT_AFTER_NUMBER = re.compile(r"\d[ _-]?(%|percent|pct|bits?)")
_BITS = re.compile(r"(?<![a-z])bits?(?![a-z])|klbits$")
_FACTOR = r"(10+|1[,.' ]000|10\s*(\^|\*\*)\s*\(?-?\d+\)?|10[\u2070-\u207b\u00b2\u00b3\u00b9]+|1e[-+]?\d+)"
_WORDS = r"((hundred|thousand|[mb]illion)s?|per ?mille|\u2030|[kmg](nat|bit)s?|[kmg]?bytes|ppm|bps?)"
_MULTIPLE = re.compile(
    rf"[(\[]\s*(in\s+|[x*/\u00d7]\s*)?({_FACTOR}s?|{_WORDS}|[km]b?|'?000s?|e[-+]?\d)(\s*nats)?\s*[)\]]"
    rf"|(?<![a-z])x\s*{_FACTOR}$|[*/\u00d7]\s*{_FACTOR}$|(?<![a-z])(in[ _])?{_WORDS}$"
)
_SETTING = re.compile(
    r"""(?<![\w.]) ([^\W\d][\w.-]{0,40} (?:[ ][^\W\d]\w{0,20}){0,2}) ["']?  # A name of up to three words,
    ([ ]{0,9}[:=\t]|[ ]) [ \t"']{0,9} (?:[\w.]{1,12}\()?  # a separator, any "tensor(",
    (\d (?:\d|[.,](?=\d)|[ '_\u00a0\u202f](?=\d{3}\b)){0,20}+ (?:[eE][-+]?\d{1,3}|[ ]?[kKM]\b)?)  # a number,
    (?!\w|[-/:]\d)  # and no more of a word, a date or a time.""",
    re.VERBOSE,
)
_MAX_CHARACTERS = 100_000  # Far more than any configuration, and quick to search.


class StatedUnit(Enum):
    """The unit that a heading states."""

    NONE = auto()
    PERCENT = auto()
    MAYBE_PERCENT = auto()
    """The heading has a % sign that may be about something else, as in "error vs % pruned"."""
    BITS = auto()
    MULTIPLE = auto()
    """Such as "(x1000)", which may mean that the values were multiplied, or that they should be."""


@lru_cache(maxsize=4096)
def quantity_of(heading: str) -> str | None:
    """The key of the quantity that a column with this heading is read as."""
    if len(heading) > _MAX_LENGTH or _ARITHMETIC.search(name := _MULTIPLE.sub("", heading.lower().strip())):
        return None
    return quantity_named(_PER_EXAMPLE.sub("per", _PERCENT.sub("", _PREFIX.sub("", name))))


def without_prefix(heading: str) -> str:
    return re.split("[./:]", heading[-_MAX_LENGTH:])[-1]


def related_quantity(heading: str) -> str | None:
    """The key of the quantity that has this heading among its `related` names, whatever the prefix.

    The usual names of `mc_samples` and `choices` count too, since omitting either lowers a certificate.
    """
    if heading[-1:].isdigit():  # No such name ends in a digit, and the many columns of a matrix often do.
        return None
    *prefixes, name = re.split("[./:]", _AFFIX.sub("", heading[-_MAX_LENGTH:].lower()))
    words = re.split("[_ ]", name)
    for start in range(len(words)):
        if (key := quantity_named("".join(words[start:]))) in ("mc_samples", "choices"):
            return key
    return quantity_related_to(name) or quantity_related_to("".join([*prefixes[-1:], name]))


def stated_unit(heading: str) -> StatedUnit:
    text = heading[-_MAX_LENGTH:].lower().strip()
    if _MULTIPLE.search(text):
        return StatedUnit.MULTIPLE
    own = _UNIT_AFTER_NUMBER.sub("", text)
    if _BITS.search(own):
        return StatedUnit.BITS
    if (_PERCENT.search(text) and quantity_of(heading)) or re.search(rf"[(\[]{_PERCENT.pattern}[)\]]", text):
        return StatedUnit.PERCENT
    return StatedUnit.MAYBE_PERCENT if _PERCENT.search(own) else StatedUnit.NONE


def logarithm_base(heading: str) -> int | None:
    """The base that the heading of a column of logarithms states, as "log10_weight" does."""
    if match := re.search(r"log[ _]?(10|2)(?!\d)", heading.lower()):
        return int(match[1])
    return 2 if stated_unit(heading) is StatedUnit.BITS else None


def settings_in(texts: Iterable[str]) -> dict[str, str]:
    """Settings such as "n_prior = 500" in free text, as {name: number}, for the names of quantities only."""
    settings = {}
    for phrase, between, number in _SETTING.findall("\n".join(texts)[:_MAX_CHARACTERS]):
        # In prose, as in "Learnt priors 2024", a number may follow any word.
        is_prose = between == " " and "_" not in phrase
        for name in (phrase.split(" ", skipped)[-1] for skipped in range(3)):
            if quantity_of(without_prefix(name)) or (related_quantity(name) and not is_prose):
                settings[name] = number
                break
    return settings
