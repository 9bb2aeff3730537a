"""The table of a certificate's inputs: the range of each, and the column names under which it is read.

Arguments and files are checked against the same table. A quantity's key is its keyword, as in `kl=`, and
`kl_column=` names its column. docs/files.md lists the usual names.
"""

import math
import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, TypeAlias, cast

from pacregistry.hints import Floats, Mask, Reals

Ends: TypeAlias = Literal["[]", "[)", "(]", "()"]
"""The brackets of an interval."""


def lies_in(values: Reals, low: float, high: float, ends: Ends) -> Mask:
    above = values >= low if ends[0] == "[" else values > low
    below = values <= high if ends[1] == "]" else values < high
    return cast(Mask, above & below)


class Unit(Enum):
    SCORE = auto()
    """A mean loss or an accuracy. The option `percent` applies to these only."""
    PROBABILITY = auto()
    NATS = auto()
    COUNT = auto()
    NONE = auto()


@dataclass(frozen=True)
class Quantity:
    """An input whose values lie between `low` and `high`, with the brackets in `ends`.

    Attributes:
        names: A regular expression for the column names that are read as this quantity.
        related: A regular expression for the names of columns that are never read, but may show that the
            value used for this quantity is wrong, as "n_prior" does for n. See `io.conflicts`.
    """

    key: str
    unit: Unit
    names: str = ""
    related: str = ""
    low: float = 0.0
    high: float = math.inf
    ends: Ends = "[]"

    @property
    def is_fraction(self) -> bool:
        """Whether it may be written as 5% or as 1/20."""
        return self.unit in (Unit.SCORE, Unit.PROBABILITY)

    def contains(self, values: Floats) -> Mask:
        inside = lies_in(values, self.low, self.high, self.ends)
        return inside & (values == values.round()) if self.unit is Unit.COUNT else inside

    @property
    def requirement(self) -> str:
        if self.unit is Unit.COUNT:
            return f"a whole number, at least {self.low:g}"
        return f"in {self.ends[0]}{self.low:g}, {self.high:g}{self.ends[1]}"


def alphanumerics(name: object) -> str:
    """A name's letters and digits, in lower case. The patterns below are matched against these."""
    return re.sub(r"[\W_]", "", name.lower()) if isinstance(name, str) else ""


LARGEST_DELTA = 0.5
"""A certificate's failure probability above this is a confidence level given by mistake."""
PREDICTOR_WORDS = ("predictor", "model", "tree", "voter", "classifier", "estimator")
"""Common words for a predictor."""
PREDICTOR = f"({'|'.join(PREDICTOR_WORDS)})"

# "cert" and "bound" are left out: cert_risk and risk_bound name a certificate, not an input.
_EMPIRICAL = "(emp|empirical|train|training|mc|stochastic|gibbs|mean|avg|average|top1)*"
_HELD_OUT = "(test|testing|heldout|holdout|val|valid|validation)"
_ERROR = "((01|zeroone)?(risks?|errors?|err|errorrates?)(01)?|(01|zeroone)loss|loss01)"
_ACCURACY = "(accuracy|accuracies|acc)"
_KL = "(kl|kld|kldiv|kldivergence|klterm|dkl)(qp)?"
_TOTAL = "(total|sum|full|all|overall|raw|unscaled)"
_NUMBER = "(n|num|no|number)(of)?"
_MC = "(mc|montecarlo)"
_FRACTION = "(ratio|frac|fraction|perc|percent|percentage|pct|prop|proportion|share|split)"
_MASS = "(weights?|mass(es)?|probabilit(y|ies)|probs?)"
_POSTERIOR = "(posterior(weights?)?|rho)"


def _count(key: str, names: str = "", related: str = "") -> Quantity:
    return Quantity(key, Unit.COUNT, names, related, low=1, ends="[)")


def _delta(key: str, names: str = "") -> Quantity:
    return Quantity(key, Unit.PROBABILITY, names, high=LARGEST_DELTA, ends="(]")


_TABLE = (
    Quantity(
        "risk",
        Unit.SCORE,
        names=f"{_EMPIRICAL}{_ERROR}{_EMPIRICAL}|rhat",
        related=f"({_NUMBER})?(eval)?samples",
        ends="[)",
    ),
    Quantity("accuracy", Unit.SCORE, f"{_EMPIRICAL}{_ACCURACY}{_EMPIRICAL}", high=1),
    Quantity(
        "kl",
        Unit.NATS,
        names=f"(train)?{_KL}(nats|bits)?",
        related=f"(train)?({_TOTAL}{_KL}|{_KL}{_TOTAL})(nats|bits)?",
    ),
    Quantity("kl_over_n", Unit.NATS, f"(train)?{_KL}(over|per|by)(n|m|example|sample)|kln"),
    Quantity("renyi", Unit.NATS, "r[e\u00e9]nyi(div|divergence)?"),
    Quantity("divergence", Unit.NONE, "f?divergence", low=-math.inf),
    # A column named "bits" is as often a quantisation level as a code length, so it needs a flag.
    _count("bits"),
    _count(
        "n",
        names=f"n|{_NUMBER}(train|bound|cert|examples|data)|(sample|train|training|trainingset|dataset)size",
        related=f"({_NUMBER}|{_FRACTION})(train)?(prior|posterior)(train|examples|data)?"
        f"|(prior|posterior|bound)(train|set|data)?(n|size|examples|{_FRACTION})|({_NUMBER})?priorsamples|{_NUMBER}(bound|cert)",
    ),
    _delta("delta", "delta|\u03b4"),
    _count(
        "mc_samples",
        names=f"({_NUMBER})?{_MC}(samples|draws)|{_NUMBER}mc",
        related=f"({_NUMBER})?(eval|test|cert|bound)?({_MC}|posterior|weight)(samples?|draws)(eval|test|cert|size|count)?"
        f"|({_NUMBER})?(draws|{_MC}(n|count|size|iters|iterations|runs|reps|repeats|passes|trials)?)",
    ),
    _delta("mc_delta", "mcdelta|deltamc|deltatest|deltaprime"),
    _count(
        "choices",
        names=f"choices|{_NUMBER}(choices|priors)",
        related=f"({_NUMBER})?((prior|sweep|grid|union|model)choices|candidates)|priors|(priorgrid|union)size",
    ),
    _count("subsample", related=f"({_NUMBER})?subsamples?(n|size)?"),
    _delta("subsample_delta"),
    Quantity("prefix_free", Unit.NONE, high=1),
    Quantity("loss_range_low", Unit.NONE, "lossrangelow", "lossmin|minloss", low=-math.inf, ends="()"),
    Quantity(
        "loss_range_high", Unit.NONE, "lossrangehigh", "lossmax|maxloss|lossrange", -math.inf, ends="()"
    ),
    Quantity("test_risk", Unit.SCORE, f"{_HELD_OUT}{_ERROR}|{_ERROR}{_HELD_OUT}", ends="[)"),
    Quantity("test_accuracy", Unit.SCORE, f"{_HELD_OUT}{_ACCURACY}|{_ACCURACY}{_HELD_OUT}", high=1),
    _count("test_n", f"{_NUMBER}{_HELD_OUT}|{_HELD_OUT}(n|size)"),
    Quantity(
        "weight",
        Unit.PROBABILITY,
        names=f"(prior)?{_MASS}|prior|pi|counts?|freq|frequency|proportion",
        related=f"({PREDICTOR}|hypothesis|member|particle|importance|mixture|relative|raw|(un)?normali[sz]ed)"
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
        related="(gold|gt|actual)(labels?|class)?|y(train|test|val)|(is)?correct",
    ),
)
QUANTITIES = {quantity.key: quantity for quantity in _TABLE}

_NAMES = re.compile("|".join(f"(?P<{q.key}>{q.names})" for q in _TABLE if q.names))
_RELATED = re.compile("|".join(f"(?P<{q.key}>{q.related})" for q in _TABLE if q.related))


def quantity_named(name: object) -> str | None:
    """The key of the quantity that is read from a column of this name."""
    match = _NAMES.fullmatch(alphanumerics(name))
    return match.lastgroup if match else None


def quantity_related_to(name: object) -> str | None:
    """The key of the quantity that has this among its `related` names."""
    match = _RELATED.fullmatch(alphanumerics(name))
    return match.lastgroup if match else None
