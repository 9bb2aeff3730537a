"""The closed table of a certificate's inputs: the range of each, and the names of a column that holds it.

Arguments and files are checked against the same rows. A quantity's key is its keyword, and `key_column` is
the keyword that names its column. docs/files.md spells the names out.
"""

import math
import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, TypeAlias

from pacregistry.hints import Floats, Mask

Ends: TypeAlias = Literal["[]", "[)", "(]", "()"]


class Unit(Enum):
    SCORE = auto()
    """A mean loss or an accuracy. `percent` is about these."""
    PROBABILITY = auto()
    NATS = auto()
    COUNT = auto()
    NONE = auto()


@dataclass(frozen=True)
class Quantity:
    """Its values lie between `low` and `high`, with the brackets in `ends`.

    Attributes:
        names: A pattern for the whole of each name under which a column is read as this quantity.
        doubtful: The same for columns that are never read, but may show that its value is another.
    """

    key: str
    unit: Unit
    names: str = ""
    doubtful: str = ""
    low: float = 0.0
    high: float = math.inf
    ends: Ends = "[]"

    @property
    def is_fraction(self) -> bool:
        """Whether it may be written as 5% or as 1/20."""
        return self.unit in (Unit.SCORE, Unit.PROBABILITY)

    def admits(self, values: Floats) -> Mask:
        above = values >= self.low if self.ends[0] == "[" else values > self.low
        below = values <= self.high if self.ends[1] == "]" else values < self.high
        return above & below & (values == values.round() if self.unit is Unit.COUNT else True)

    @property
    def demand(self) -> str:
        if self.unit is Unit.COUNT:
            return f"a whole number, at least {self.low:g}"
        return f"in {self.ends[0]}{self.low:g}, {self.high:g}{self.ends[1]}"


def letters(name: object) -> str:
    """A name as the patterns see it: in lower case, with nothing but its letters and digits."""
    return re.sub(r"[\W_]", "", name.lower()) if isinstance(name, str) else ""


LARGEST_DELTA = 0.5
"""A certificate's failure probability above this is a confidence level given by mistake."""
PREDICTORS = ("predictor", "model", "tree", "voter", "classifier", "estimator")
"""What people call one."""
PREDICTOR = f"({'|'.join(PREDICTORS)})"

# "cert" and "bound" are left out: cert_risk and risk_bound are somebody's certificate, and not its input.
_SEEN = "(emp|empirical|train|training|mc|stochastic|gibbs|mean|avg|average|top1)*"
_UNSEEN = "(test|testing|heldout|holdout|val|valid|validation)"
_ERROR = "((01|zeroone)?(risks?|errors?|err|errorrates?)(01)?|(01|zeroone)loss|loss01)"
_ACCURACY = "(accuracy|accuracies|acc)"
_KL = "(kl|kld|kldiv|kldivergence|klterm|dkl)(qp)?"
_WHOLE = "(total|sum|full|all|overall|raw|unscaled)"
_NUMBER = "(n|num|no|number)(of)?"
_MC = "(mc|montecarlo)"
_SHARE = "(ratio|frac|fraction|perc|percent|percentage|pct|prop|proportion|share|split)"
_MASS = "(weights?|mass(es)?|probabilit(y|ies)|probs?)"
_POSTERIOR = "(posterior(weights?)?|rho)"


def _count(key: str, names: str = "", doubtful: str = "") -> Quantity:
    return Quantity(key, Unit.COUNT, names, doubtful, low=1, ends="[)")


def _delta(key: str, names: str = "") -> Quantity:
    return Quantity(key, Unit.PROBABILITY, names, high=LARGEST_DELTA, ends="(]")


_TABLE = (
    Quantity(
        "risk",
        Unit.SCORE,
        names=f"{_SEEN}{_ERROR}{_SEEN}|rhat",
        doubtful=f"({_NUMBER})?(eval)?samples",
        ends="[)",
    ),
    Quantity("accuracy", Unit.SCORE, f"{_SEEN}{_ACCURACY}{_SEEN}", high=1),
    Quantity(
        "kl",
        Unit.NATS,
        names=f"(train)?{_KL}(nats|bits)?",
        doubtful=f"(train)?({_WHOLE}{_KL}|{_KL}{_WHOLE})(nats|bits)?",
    ),
    Quantity("kl_over_n", Unit.NATS, f"(train)?{_KL}(over|per|by)(n|m|example|sample)|kln"),
    Quantity("renyi", Unit.NATS, "r[e\u00e9]nyi(div|divergence)?"),
    Quantity("divergence", Unit.NONE, "f?divergence", low=-math.inf),
    # A column named "bits" is as often a quantisation level as a code length, so only a flag gives this.
    _count("bits"),
    _count(
        "n",
        names=f"n|{_NUMBER}(train|bound|cert|examples|data)|(sample|train|training|trainingset|dataset)size",
        doubtful=f"({_NUMBER}|{_SHARE})(train)?(prior|posterior)(train|examples|data)?"
        f"|(prior|posterior|bound)(train|set|data)?(n|size|examples|{_SHARE})|({_NUMBER})?priorsamples|{_NUMBER}(bound|cert)",
    ),
    _delta("delta", "delta|\u03b4"),
    _count(
        "mc_samples",
        names=f"({_NUMBER})?{_MC}(samples|draws)|{_NUMBER}mc",
        doubtful=f"({_NUMBER})?(eval|test|cert|bound)?({_MC}|posterior|weight)(samples?|draws)(eval|test|cert|size|count)?"
        f"|({_NUMBER})?(draws|{_MC}(n|count|size|iters|iterations|runs|reps|repeats|passes|trials)?)",
    ),
    _delta("mc_delta", "mcdelta|deltamc|deltatest|deltaprime"),
    _count(
        "choices",
        names=f"choices|{_NUMBER}(choices|priors)",
        doubtful=f"({_NUMBER})?((prior|sweep|grid|union|model)choices|candidates)|priors|(priorgrid|union)size",
    ),
    _count("subsample", doubtful=f"({_NUMBER})?subsamples?(n|size)?"),
    _delta("subsample_delta"),
    Quantity("prefix_free", Unit.NONE, high=1),
    Quantity("loss_range_low", Unit.NONE, "lossrangelow", "lossmin|minloss", low=-math.inf, ends="()"),
    Quantity(
        "loss_range_high", Unit.NONE, "lossrangehigh", "lossmax|maxloss|lossrange", -math.inf, ends="()"
    ),
    Quantity("test_risk", Unit.SCORE, f"{_UNSEEN}{_ERROR}|{_ERROR}{_UNSEEN}", ends="[)"),
    Quantity("test_accuracy", Unit.SCORE, f"{_UNSEEN}{_ACCURACY}|{_ACCURACY}{_UNSEEN}", high=1),
    _count("test_n", f"{_NUMBER}{_UNSEEN}|{_UNSEEN}(n|size)"),
    Quantity(
        "weight",
        Unit.PROBABILITY,
        names=f"(prior)?{_MASS}|prior|pi|counts?|freq|frequency|proportion",
        doubtful=f"({PREDICTOR}|hypothesis|member|particle|importance|mixture|relative|raw|(un)?normali[sz]ed)"
        f"(prior|{_MASS})|w|wt|logw|share|\u03c0|priorpi|weightrel|log(10|2)(prior)?({_MASS}|prior)",
        ends="[)",
    ),
    Quantity("log_weight", Unit.NONE, f"(log|ln)((prior)?({_MASS}|p)|prior)", low=-math.inf, ends="[)"),
    Quantity("posterior", Unit.PROBABILITY, _POSTERIOR, ends="[)"),
    Quantity("log_posterior", Unit.NONE, f"log{_POSTERIOR}", low=-math.inf, ends="[)"),
    Quantity("losses", Unit.SCORE, "loss(es)?(matrix)?"),
    Quantity("predictions", Unit.NONE, "y?pred(icted|ictions?|s)?|votes"),
    Quantity("mask", Unit.NONE, "(oob)?masks?|oob|outofbag"),
    Quantity(
        "label",
        Unit.NONE,
        names="(true)?(labels?|y|targets?|class)|ytrue|(ground)?truth",
        doubtful="(gold|gt|actual)(labels?|class)?|y(train|test|val)|(is)?correct",
    ),
)
QUANTITIES = {quantity.key: quantity for quantity in _TABLE}

_NAMES = re.compile("|".join(f"(?P<{q.key}>{q.names})" for q in _TABLE if q.names))
_DOUBTFUL = re.compile("|".join(f"(?P<{q.key}>{q.doubtful})" for q in _TABLE if q.doubtful))


def quantity_named(name: object) -> str | None:
    """The key of the quantity that has this among its names."""
    match = _NAMES.fullmatch(letters(name))
    return match.lastgroup if match else None


def quantity_doubted(name: object) -> str | None:
    """The key of the quantity that has this among its doubtful names."""
    match = _DOUBTFUL.fullmatch(letters(name))
    return match.lastgroup if match else None
