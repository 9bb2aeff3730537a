"""What a column's name says: the quantity that it holds, the one that it may hold, and its unit."""

import re
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise

_LONGEST = 80  # Anything longer is a sentence, and the patterns below would be slow on it.

# "cert" and "bound" are left out: cert_risk and risk_bound are somebody's certificate, not its input.
_SEEN = "(emp|empirical|train|training|mc|gibbs|stochastic|mean|avg|average|top1)*"
_UNSEEN = "(test|testing|heldout|holdout|val|valid|validation)"
_ERROR = "(01|zeroone)?(risks?|errors?|err|errorrates?)(01)?|(01|zeroone)loss|loss01"
_ACCURACY = "(accuracy|accuracies|acc)"
_KL = "(kl|kld|kldiv|kldivergence|klterm|dkl)(qp)?"
_COUNT = "(n|num|no|number)(of)?"

# Matched against a whole name in lower case, with nothing left in it but letters, digits and /.
# A column named "bits" is as often a quantisation level as a code length, so only a flag gives that.
_USUAL = {
    "risk": f"{_SEEN}({_ERROR}){_SEEN}|rhat",
    "accuracy": f"{_SEEN}{_ACCURACY}{_SEEN}",
    "kl": f"(train)?{_KL}(nats|bits)?",
    "kl_over_n": f"(train)?{_KL}(/|over|per|by)(n|m|example|sample)|kln",
    "renyi": "renyi(div|divergence)?",
    "divergence": "f?divergence",
    "n": f"n|{_COUNT}(train|bound|cert|examples|data)|(sample|train|training|trainingset|dataset)size",
    "delta": "delta|\u03b4",
    "mc_samples": f"({_COUNT})?(mc|montecarlo)(samples|draws)|{_COUNT}mc",
    "mc_delta": "mcdelta|deltamc|deltatest|deltaprime",
    "choices": f"choices|{_COUNT}(choices|priors)",
    "test_risk": f"{_UNSEEN}({_ERROR})|({_ERROR}){_UNSEEN}",
    "test_accuracy": f"{_UNSEEN}{_ACCURACY}|{_ACCURACY}{_UNSEEN}",
    "test_n": f"{_COUNT}{_UNSEEN}|{_UNSEEN}(n|size)",
    "weight": "(prior)?(weights?|mass(es)?|probabilit(y|ies)|probs?)|prior|counts?|freq|frequency|proportion",
    "log_weight": "(log|ln)((prior)?(weights?|mass(es)?|probabilit(y|ies)|probs?|p)|prior)",
}
_MEANINGS = re.compile("|".join(f"(?P<{key}>{pattern})" for key, pattern in _USUAL.items()))

# A name resembles a quantity if it has a word from each group. The first that fits wins.
_SIZE, _HELD_OUT = "n|num|number|count|size", "test|heldout|holdout|val|valid|validation"
_RESEMBLING: list[tuple[str | None, tuple[str, ...]]] = [
    # These cost confidence whatever else the name says, as in "cert_mc_samples".
    ("mc_samples", ("mc|montecarlo|carlo", "samples|draws")),
    ("choices", ("choices",)),
    (None, ("cert|certificate|certified|penalty|decay|coef|batch|std|seeds?|epochs?|lr|dropout|verbose",)),
    ("mc_delta", ("delta", "mc|test|prime")),
    ("confidence", ("confidence",)),
    ("delta", ("delta",)),
    ("kl", ("kl|kld|dkl|kldiv|kullback",)),
    ("renyi", ("renyi",)),
    ("test_risk", (_HELD_OUT, "errors?|err|risk")),
    ("test_accuracy", (_HELD_OUT, "acc|accuracy")),
    ("risk", ("errors?|err|risks?|emp|empirical",)),
    ("risk", ("01", "loss")),
    ("accuracy", ("acc|accuracy",)),
    (
        "mc_samples",
        ("mc|montecarlo|carlo", f"samples?|draws|iters|iterations|runs|reps|repeats|passes|trials|{_SIZE}"),
    ),
    ("mc_samples", ("posterior|weight", "samples|draws")),
    ("mc_samples", ("draws|nmc|mcsamples",)),
    ("mc_samples", ("^mc$|^montecarlo$|^carlo$",)),
    ("choices", ("priors|candidates",)),
    ("choices", ("grid|union", _SIZE)),
    ("subsample", ("^subsample$|^subsamples$",)),
    ("subsample", ("subsample", _SIZE)),
    ("test_n", (_HELD_OUT, _SIZE)),
    ("n", (_SIZE, "train|training|samples?|examples|data|dataset|bound|prior|posterior")),
    ("n", ("prior", "perc|percent|frac|fraction|split")),
    ("n", ("^n$|^m$|^samples$|^examples$",)),
    ("bits", ("bits|codelength",)),
    ("bits", ("code|message|description|compressed", "length|len|size")),
    ("divergence", ("divergence",)),
    ("loss_range", ("loss", "max|min|range")),
    ("log_weight", ("log|ln", "weights?|mass|masses|probs?|probability|prior")),
    ("weight", ("weights?|mass|masses|probs?|probability|probabilities",)),
    ("weight", ("^pi$|^w$",)),
]

_CONTAINERS = re.compile(
    r"^#\s*|^((metrics?|summary|config|cfg|args|settings|params?|results?|stats|data|final|hparams)[./:])+"
)
# Without its punctuation, "risk,0.1" would pass for the 0-1 risk.
_ARITHMETIC = re.compile(r"^\s*-|[*^+\u00b2\u00d7\u221a]|\d[.,]\d")
_PERCENT = re.compile(r"(\bin )?(%|(?<![a-z])(percent(age)?|pct)(?![a-z]))")
_FACTOR = r"(10+|1[,.' ]000|10\s*(\^|\*\*)\s*\(?-?\d+\)?|10[\u2070-\u207b\u00b2\u00b3\u00b9]+|1e[-+]?\d+)"
_WORDS = r"((hundred|thousand|[mb]illion)s?|per ?mille|\u2030|[kmg](nat|bit)s?|[kmg]?bytes|ppm|bps?)"
_MULTIPLE = re.compile(
    rf"[(\[]\s*(in\s+|[x*/\u00d7]\s*)?({_FACTOR}s?|{_WORDS}|[km]b?|'?000s?|e[-+]?\d)(\s*nats)?\s*[)\]]"
    rf"|(?<![a-z])x\s*{_FACTOR}$|[*/\u00d7]\s*{_FACTOR}$|(?<![a-z])(in[ _])?{_WORDS}$"
)
SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average|avg|median|std|stdev):?", re.IGNORECASE)
"""The label of a row or a column that sums up the others."""
STATISTIC = re.compile(
    rf"{SUMMARY.pattern}|(min|max)(imum)?|var(iance)?|s[de]m?|(st|std|standard)\.?[ _]?(dev|err)\w*\.?",
    re.IGNORECASE,
)
"""Labels that may do so. A run can have them too: "max" is a kind of pooling."""


class Unit(Enum):
    NONE = auto()
    PERCENT = auto()
    MAYBE_PERCENT = auto()
    BITS = auto()
    MULTIPLE = auto()
    """Such as "(x1000)", which some write when they have multiplied, and others when the reader should."""


@lru_cache(maxsize=4096)
def meaning(name: str) -> str | None:
    """The key of the quantity that a column of this name usually holds."""
    if len(name) > _LONGEST:
        return None
    text = _MULTIPLE.sub("", name.lower().strip())
    if _ARITHMETIC.search(text):
        return None
    text = re.sub(r"[^\w/]|_", "", _PERCENT.sub("", _CONTAINERS.sub("", text)).replace("\u00e9", "e"))
    match = _MEANINGS.fullmatch(re.sub(r"/(?![nm]$|example$|sample$)", "", text))
    return match.lastgroup if match else None


def words(name: str) -> list[str]:
    """The words of a name in snake case, camel case or plain text."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name[-_LONGEST:])]


def is_sampled(name: str) -> bool:
    """Whether a usual name for a risk calls it a Monte Carlo estimate. No other part of one holds "mc"."""
    return "mc" in name.lower()


def resemblance(name: str) -> str | None:
    """The quantity that a column of this name may hold. It is suggested or mentioned, and never read."""
    parts = tuple(word for word in words(name) if word == "01" or word.isalpha())
    return meaning(name) or _resemblance(parts) or meaning(name.rpartition(".")[2])


@lru_cache(maxsize=4096)
def _resemblance(parts: tuple[str, ...]) -> str | None:
    def has(group: str) -> bool:
        # A group in anchors must be the name's last word, as in "args.n" but not "n_layers".
        return any(re.fullmatch(group, part) for part in (parts[-1:] if group[0] == "^" else parts))

    return next((key for key, groups in _RESEMBLING if all(map(has, groups))), None)


def _in_bits(name: str) -> bool:
    """In "KL at 4 bits", they are the model's."""
    parts = words(name)
    return any(word in ("bit", "bits") and not last.isdigit() for last, word in pairwise(["", *parts]))


def unit(name: str) -> Unit:
    """The unit in a name. A percent sign after a number, as in "error at 50% sparsity", is that number's."""
    text = name[-_LONGEST:].lower().strip()
    if _MULTIPLE.search(text):
        return Unit.MULTIPLE
    if _in_bits(name):
        return Unit.BITS
    marks = [mark for mark in _PERCENT.finditer(text) if not re.search(r"\d[ _-]?$", text[: mark.start()])]
    if _PERCENT.search(text) and meaning(name):
        return Unit.PERCENT
    if any(re.fullmatch(r"[(\[].*[)\]]", text[mark.start() - 1 : mark.end() + 1]) for mark in marks):
        return Unit.PERCENT
    return Unit.MAYBE_PERCENT if marks else Unit.NONE


def is_unit(text: str) -> bool:
    """Whether a cell under a heading would, as part of it, change how the numbers are read."""
    return unit(f"x ({text.strip('()[]')})") is not Unit.NONE


def logarithm_base(name: str) -> int | None:
    """The base that the name of a column of logarithms states, as "log10_weight" does."""
    if match := re.search(r"log[ _]?(10|2)(?!\d)", name.lower()):
        return int(match[1])
    return 2 if _in_bits(name) else None
