"""The quantities that a file can hold, their usual names, and their ranges."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache


@dataclass(frozen=True)
class Quantity:
    """`names` is a pattern for a column's name in lower case, with nothing but letters, digits and /."""

    key: str
    names: str
    low: float = 0.0
    high: float = math.inf
    ends: str = "[]"
    whole: bool = False
    share: bool = False

    @property
    def flag(self) -> str:
        return f"--{self.key.replace('_', '-')}-column"

    def admits(self, value: float) -> bool:
        above = value >= self.low if self.ends[0] == "[" else value > self.low
        below = value <= self.high if self.ends[1] == "]" else value < self.high
        return above & below

    @property
    def demand(self) -> str:
        if self.whole:
            return f"a whole number, at least {self.low:g}"
        return f"in {self.ends[0]}{self.low:g}, {self.high:g}{self.ends[1]}"


_SEEN = "(emp|empirical|train|training|mc|gibbs|stochastic|bound|cert|mean|avg|average|top1)*"
_UNSEEN = "(test|testing|heldout|holdout|val|valid|validation)"
_ERROR = "(01|zeroone)?(risks?|errors?|err|errorrates?)(01)?|(01|zeroone)loss|loss01"
_ACCURACY = "(accuracy|accuracies|acc)"
_KL = "(kl|kld|kldiv|kldivergence|klterm|dkl)(qp)?"
_COUNT = "(n|num|no|number)(of)?"

QUANTITIES = {
    quantity.key: quantity
    for quantity in (
        Quantity("risk", f"{_SEEN}({_ERROR}){_SEEN}|rhat", ends="[)", share=True),
        Quantity("accuracy", f"{_SEEN}{_ACCURACY}{_SEEN}", high=1, share=True),
        Quantity("kl", f"(train)?{_KL}(nats)?"),
        Quantity("kl_over_n", f"(train)?{_KL}(/|over|per|by)(n|m|example|sample)|kln"),
        Quantity("renyi", "renyi(div|divergence)?"),
        Quantity("divergence", "f?divergence", low=-math.inf),
        Quantity(
            "n",
            f"n|{_COUNT}(train|bound|cert|examples|data)|(sample|train|training|trainingset|dataset)size",
            1,
            ends="[)",
            whole=True,
        ),
        Quantity("delta", "delta|\u03b4", high=1, ends="()"),
        Quantity("mc_samples", f"({_COUNT})?(mc|montecarlo)(samples|draws)|nmc", 1, ends="[)", whole=True),
        Quantity("mc_delta", "mcdelta|deltamc|deltatest|deltaprime", high=1, ends="()"),
        Quantity("choices", f"choices|{_COUNT}(choices|priors)", 1, ends="[)", whole=True),
        Quantity("test_risk", f"{_UNSEEN}({_ERROR})|({_ERROR}){_UNSEEN}", high=1, share=True),
        Quantity("test_accuracy", f"{_UNSEEN}{_ACCURACY}|{_ACCURACY}{_UNSEEN}", high=1, share=True),
        Quantity("test_n", f"{_COUNT}{_UNSEEN}|{_UNSEEN}(n|size)", 1, ends="[)", whole=True),
        Quantity(
            "weight",
            "(prior)?(weights?|mass|probability|prob)|prior|counts?|freq|frequency|proportion",
            ends="[)",
        ),
        Quantity(
            "log_weight", "log(prior)?(weights?|mass|probability|prob|p)|logprior", -math.inf, ends="[)"
        ),
    )
}
_CONTAINERS = re.compile(
    r"^#\s*|^((metrics?|summary|config|params?|results?|stats|data|final|hparams)[./:])+"
)
_ARITHMETIC = re.compile(r"^\s*-|[*^+\u00b2\u00d7\u221a\u2030]")
_PERCENT = re.compile(r"%|percent(age)?|(?<![a-z])pct(?![a-z])")


def says_percent(name: str) -> bool:
    return bool(_PERCENT.search(name.lower()))


@lru_cache(maxsize=4096)
def meaning(name: str) -> str | None:
    """The quantity that a column of this name usually holds."""
    if len(name) > 80 or _ARITHMETIC.search(name):
        return None
    text = _CONTAINERS.sub("", re.sub(r" \(\d+\)$", "", name.lower().strip()))
    text = re.sub(r"[^\w/]|_", "", _PERCENT.sub("", text).replace("\u00e9", "e"))
    text = re.sub(r"/(?![nm]$|example$|sample$)", "", text)
    return next((key for key, quantity in QUANTITIES.items() if re.fullmatch(quantity.names, text)), None)
