"""A finite problem on which a bound fails, described fully enough to be recomputed."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from string import ascii_uppercase

from pacregistry.pickling import public

MEAN_ERROR = 1e-30
"""How far the prior's empirical risk may be from its true risk under a spread posterior, over `scale`."""

# JSON readers turn a larger whole number into infinity, or refuse it.
_LARGEST_PLAIN = 10**300


def _number(value: float) -> str:
    return repr(value).removesuffix(".0")


def _numbers(values: Iterable[float]) -> str:
    return f"({', '.join(map(_number, values))})"


def _settings(parameters: Mapping[str, float]) -> str:
    return "".join(f", {name} = {_number(value)}" for name, value in parameters.items())


def count_text(count: int) -> str:
    """A number of predictors, such as 20 or 1.5e4000. A large one has three significant digits."""
    if count < 10**6:
        return str(count)
    exponent, fraction = divmod(round(math.log10(count), 7), 1)
    return f"{10**fraction:.3g}e{exponent:.0f}"


@public
@dataclass(frozen=True)
class Sample:
    """A sample of a tiny world, and a posterior whose bound is too low on it.

    Attributes:
        counts: How often each point was drawn.
        posterior: The weight of each predictor.
        parameters: The values that uniform parameters take on this sample.
        value: b.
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
        return (
            f"on the sample {drawn}, the posterior {_numbers(self.posterior)}{_settings(self.parameters)} "
            f"has b = {self.value:.12g} and true risk {self.true_risk:.12g}"
        )


@public
@dataclass(frozen=True)
class World:
    """A learning problem that is small enough to enumerate.

    Attributes:
        chances: The probability of each point.
        losses: For each predictor, its loss on each point.
        prior: The weight of each predictor.
        samples: The samples on which the bound fails.
    """

    chances: tuple[float, ...]
    losses: tuple[tuple[float, ...], ...]
    prior: tuple[float, ...]
    samples: tuple[Sample, ...]

    def __str__(self) -> str:
        return (
            f"points {', '.join(ascii_uppercase[: len(self.chances)])} of probability "
            f"{_numbers(self.chances)}, predictors whose losses on them are "
            f"{' and '.join(map(_numbers, self.losses))}, and the prior {_numbers(self.prior)}: "
            f"{'; '.join(map(str, self.samples))}"
        )


@public
@dataclass(frozen=True, repr=False)
class Case:
    """A problem, and how often a bound fails on it. Each number stands for the decimal that it prints as.

    Unless there is a `world`, the predictors have one true risk and independent errors, the prior is
    uniform, and the posterior favours a predictor that made few errors.

    Attributes:
        n: The sample size.
        delta: The failure probability that the bound allows.
        predictors: Their number M, which can be far too large for a float. See `log_predictors`.
        parameters: The value of each parameter. In a world, each sample has its own uniform ones.
        errors: The bound is below the true risk whenever some predictor makes from `fewest_errors` to this
            many errors. It is 0 in a world.
        true_risk: That of every predictor, or in a world that of the prior.
        failure: The probability that the bound fails in the way described.
        confirmed: Whether ball arithmetic has shown `failure` to be a lower limit that exceeds delta.
        family: The family of problems that the case comes from.
        scale: The loss of an error, so an error has probability `true_risk`/`scale`.
        weight: The posterior puts this on the chosen predictor, and spreads the rest as the prior does.
        fewest_errors: See `errors`.
        world: The whole problem, for a case from the tiny worlds.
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
        """The failure probability over delta. Above 1, the bound is not valid."""
        return self.failure / self.delta

    @property
    def log_predictors(self) -> float:
        """log M."""
        return math.log(self.predictors)

    def as_row(self) -> dict[str, object]:
        """The fields as JSON can hold them. Beyond 1e300, `predictors` is text such as "1e4000"."""
        row = asdict(self)
        return row if self.predictors <= _LARGEST_PLAIN else row | {"predictors": count_text(self.predictors)}

    def __repr__(self) -> str:
        shown = {field.name: getattr(self, field.name) for field in fields(self)}
        texts = (f"{k}={count_text(v) if k == 'predictors' else repr(v)}" for k, v in shown.items())
        return f"Case({', '.join(texts)})"

    def __str__(self) -> str:
        start = f"n = {self.n}, delta = {_number(self.delta)}{_settings(self.parameters)}"
        # A ratio just above 1 must not print as 1.
        digits = 6 if self.ratio <= 1 or float(f"{self.ratio:.6g}") > 1 else 17
        chance = f"probability {self.failure:.{digits}g} = {self.ratio:.{digits}g} delta"
        if self.world:
            return f"{start}, {self.world}. So the bound is too low with {chance}"
        errors = f"{self.fewest_errors} to" if self.fewest_errors else "at most"
        loss = f", each error costing {_number(self.scale)}" if self.scale != 1 else ""
        posterior = f"the posterior with {_number(self.weight)} on it and the rest on the prior"
        return (
            f"{start}, and M = {count_text(self.predictors)} independent predictor(s) of true risk "
            f"{_number(self.true_risk)}{loss}: whenever one makes {errors} {self.errors} error(s), the bound "
            f"is too low for {'that predictor' if self.weight == 1 else posterior}, which has {chance}"
        )
