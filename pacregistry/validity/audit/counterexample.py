"""A finite learning problem and a bound's failure probability on it, in enough detail to recompute."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from string import ascii_uppercase

from pacregistry.pickling import public

# JSON readers turn a larger integer into infinity, or refuse it.
_MAX_JSON_INTEGER = 10**300


def _number_text(value: float) -> str:
    return repr(value).removesuffix(".0")


def _tuple_text(values: Iterable[float]) -> str:
    return f"({', '.join(map(_number_text, values))})"


def _parameters_text(parameters: Mapping[str, float]) -> str:
    return "".join(f", {name} = {_number_text(value)}" for name, value in parameters.items())


def _count_text(count: int) -> str:
    """A number of predictors, such as 20 or 1.5e4000. A large one has three significant digits."""
    if count < 10**6:
        return str(count)
    exponent, fraction = divmod(round(math.log10(count), 7), 1)
    return f"{10**fraction:.3g}e{exponent:.0f}"


@public
@dataclass(frozen=True)
class Sample:
    """One sample from a `World`, with a posterior for which the bound is below the true risk.

    Attributes:
        counts: The number of times that each data point occurs in the sample.
        posterior: The posterior probability of each predictor.
        parameters: The values that uniform parameters take on this sample.
        value: The value of the bound for this posterior on this sample.
        true_risk: The posterior's true risk.
    """

    counts: tuple[int, ...]
    posterior: tuple[float, ...]
    parameters: dict[str, float]
    value: float
    true_risk: float

    def __str__(self) -> str:
        drawn = " + ".join(
            f"{k} {point}" for k, point in zip(self.counts, ascii_uppercase, strict=False) if k
        )
        posterior = _tuple_text(self.posterior) + _parameters_text(self.parameters)
        return (
            f"on the sample {drawn}, the posterior {posterior} "
            f"has b = {self.value:.12g} and true risk {self.true_risk:.12g}"
        )


@public
@dataclass(frozen=True)
class World:
    """A learning problem with so few data points and predictors that its samples can be enumerated.

    Attributes:
        chances: The probability of each data point.
        losses: For each predictor, its loss on each data point.
        prior: The prior probability of each predictor.
        samples: The samples on which the bound fails.
    """

    chances: tuple[float, ...]
    losses: tuple[tuple[float, ...], ...]
    prior: tuple[float, ...]
    samples: tuple[Sample, ...]

    def __str__(self) -> str:
        return (
            f"points {', '.join(ascii_uppercase[: len(self.chances)])} of probability "
            f"{_tuple_text(self.chances)}, predictors whose losses on them are "
            f"{' and '.join(map(_tuple_text, self.losses))}, and the prior {_tuple_text(self.prior)}: "
            f"{'; '.join(map(str, self.samples))}"
        )


@public
@dataclass(frozen=True, repr=False)
class Case:
    """A learning problem, and the probability that a bound fails on it.

    If `world` is None, there are M predictors with the same true risk and independent errors, and the prior
    is uniform. The posterior favours a predictor that made few errors on the sample. Each float stands for
    exactly the decimal that it prints as.

    Attributes:
        n: The sample size.
        delta: The failure probability that the bound allows.
        predictors: The number M of predictors. It can be far too large for a float: see `log_predictors`.
        parameters: The value of each parameter. In a `world`, each sample holds its own uniform parameters.
        errors: The bound is below the true risk whenever some predictor makes between `fewest_errors` and
            `errors` errors, inclusive. It is 0 if there is a `world`.
        true_risk: The true risk of every predictor or, in a `world`, of the prior.
        failure: The probability that the bound fails in the way described.
        confirmed: Whether ball arithmetic has proved that the bound fails with probability at least
            `failure`, and above delta.
        family: The name of the family of problems that the case comes from.
        scale: The loss of one error, so an error has probability `true_risk`/`scale`.
        weight: The posterior puts this weight on the favoured predictor, and spreads the rest as the prior
            does.
        fewest_errors: The lower end of the range of error counts. See `errors`.
        world: The full description of the problem, for a case from the family "tiny worlds".
    """

    n: int
    delta: float
    predictors: int
    parameters: dict[str, float]
    errors: int
    true_risk: float
    failure: float
    confirmed: bool = False
    family: str = "best of M"
    scale: float = 1.0
    weight: float = 1.0
    fewest_errors: int = 0
    world: World | None = None

    @property
    def ratio(self) -> float:
        """The failure probability divided by delta. A confirmed ratio above 1 refutes the bound."""
        return self.failure / self.delta

    @property
    def log_predictors(self) -> float:
        """The natural logarithm of the number of predictors."""
        return math.log(self.predictors)

    def as_row(self) -> dict[str, object]:
        """The fields as a dict for JSON. Above 1e300, `predictors` is text such as "1e4000"."""
        row = asdict(self)
        if self.predictors > _MAX_JSON_INTEGER:
            row["predictors"] = _count_text(self.predictors)
        return row

    def __repr__(self) -> str:
        shown = {field.name: getattr(self, field.name) for field in fields(self)}
        texts = (f"{k}={_count_text(v) if k == 'predictors' else repr(v)}" for k, v in shown.items())
        return f"Case({', '.join(texts)})"

    def __str__(self) -> str:
        start = f"n = {self.n}, delta = {_number_text(self.delta)}{_parameters_text(self.parameters)}"
        # A ratio just above 1 must not print as 1.
        digits = 6 if self.ratio <= 1 or float(f"{self.ratio:.6g}") > 1 else 17
        probability = f"probability {self.failure:.{digits}g} = {self.ratio:.{digits}g} delta"
        if self.world:
            return f"{start}, {self.world}. So the bound is too low with {probability}"
        errors = f"{self.fewest_errors} to" if self.fewest_errors else "at most"
        loss = f", each error costing {_number_text(self.scale)}" if self.scale != 1 else ""
        spread = f"the posterior with {_number_text(self.weight)} on it and the rest on the prior"
        posterior = "that predictor" if self.weight == 1 else spread
        predictors, which = ("predictor", "it") if self.predictors == 1 else ("predictors", "any")
        return (
            f"{start}, with M = {_count_text(self.predictors)} independent {predictors} of true risk "
            f"{_number_text(self.true_risk)}{loss}. If {which} makes {errors} {self.errors} "
            f"error{'s' * (self.errors != 1)}, the bound is too low for {posterior}. "
            f"That happens with {probability}"
        )
