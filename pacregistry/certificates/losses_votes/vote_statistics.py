"""The statistics of a vote, as functions of the voters' weights.

The joint errors of pairs of voters are population counts of bitsets, with 64 examples to a word. Pairs are
counted one diagonal of the pair matrix at a time, as (i, i + k) for all i. That takes two thirds of the time
of a matrix product, and the whole matrix need not be stored.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pacregistry.arguments.votes import Ballots
from pacregistry.bounds.statistics import LOSS, OTHER, Statistic
from pacregistry.certificates.losses_votes.statistic_formula import terms_of
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Mask

# With a mask, a search for weights stores a rate for each pair. For this many voters, those take 200 MB.
_MAX_VOTERS = 5000

Bits: TypeAlias = NDArray[np.uint64]
Counts: TypeAlias = NDArray[np.unsignedinteger]
Event: TypeAlias = Literal["scored", "neither", "one", "both"]
"""Two voters are both scored on an example; or both are scored, and neither, one or both of them err."""


@dataclass(frozen=True)
class WeightedStatistic:
    """A statistic that is an expectation over 1 or 2 independent `draws` of a voter from the weights.

    `given_first` maps the weights to the conditional expectation given each voter as the first draw.
    """

    draws: int
    given_first: Callable[[Floats], Floats]

    def __call__(self, weights: Floats) -> tuple[float, Floats]:
        """The statistic's value, and its gradient in the weights."""
        each = self.given_first(weights)
        return float(weights @ each), self.draws * each


def _bitsets(matrix: Mask) -> Bits:
    octets = np.packbits(matrix, axis=1)
    return np.ascontiguousarray(np.pad(octets, ((0, 0), (0, -octets.shape[1] % 8)))).view(np.uint64)


def _count_bits(rows: Bits) -> Counts:
    # The narrowest type that holds a whole row is the quickest to add in.
    return np.asarray(np.bitwise_count(rows).sum(axis=1, dtype=np.min_scalar_type(64 * rows.shape[1])))


class Tallies:
    """The error counts of single voters and of pairs, from which every statistic of a vote is computed."""

    def __init__(self, ballots: Ballots) -> None:
        self.ballots = ballots
        self.voters, self.examples = ballots.wrong.shape
        self._wrong = _bitsets(ballots.wrong)
        self._scored = _bitsets(np.ones_like(ballots.wrong) if ballots.scored is None else ballots.scored)
        self._errors, self._counts = _count_bits(self._wrong), _count_bits(self._scored)
        self._cache: dict[Event, list[Counts]] = {}

    @property
    def bitsets(self) -> dict[str, Bits]:
        """Where each voter errs and where it is scored, for a record's hashes."""
        return {"error_bits": self._wrong, "mask_bits": self._scored}

    @property
    def error_rates(self) -> Floats:
        return np.asarray(self._errors / self._counts)

    @property
    def n(self) -> int:
        """The minimum number of examples on which a voter is scored."""
        return int(self._counts.min())

    @cached_property
    def n_pair(self) -> int:
        """The minimum number of examples on which two voters are both scored."""
        if self.ballots.scored is None:
            return int(self.examples)
        minimum, k, i = min((c.min(), k, int(c.argmin())) for k, c in enumerate(self._diagonals("scored")))
        if not minimum:
            raise PacRegistryError(
                f"The voters {self.ballots.voter(i)} and {self.ballots.voter(i + k)} have no example in "
                "common on which both may be scored, and this bound needs one for every pair. Train each "
                "voter on fewer examples."
            )
        return int(minimum)

    def _diagonals(self, event: Event) -> Iterable[Counts]:
        """For each k, the count of each pair (i, i + k). Cached unless voters outnumber examples."""
        if event in self._cache:
            return self._cache[event]
        counts = self._count(event)
        return self._cache.setdefault(event, list(counts)) if self.voters <= self.examples else counts

    def _count(self, event: Event) -> Iterator[Counts]:
        scored, wrong = self._scored, self._wrong
        rows = scored & ~wrong if event == "neither" else scored if event == "scored" else wrong
        for k in range(self.voters):
            first, second = slice(self.voters - k), slice(k, None)
            if event == "scored" and self.ballots.scored is None:
                yield self._counts[first]
            elif event == "one":
                differ = wrong[first] ^ wrong[second]
                differ &= scored[first]
                differ &= scored[second]
                yield _count_bits(differ)
            else:
                yield _count_bits(rows[first] & rows[second])

    def require_pair_matrix_fits(self) -> None:
        """Refuse a search for weights whose pair matrix would be too large, before anything is counted."""
        if self.ballots.scored is not None and self.voters > max(_MAX_VOTERS, self.examples):
            raise PacRegistryError(
                f"There are {self.voters} voters, and fewer examples. With a mask, a bound on pairs finds "
                f"optimal weights for at most {_MAX_VOTERS} such voters. Give the weights yourself."
            )

    def statistic(
        self, statistic: Statistic, setting: Mapping[str, float], repeated: bool
    ) -> WeightedStatistic:
        """The statistic as a function of the weights. If it is to be `repeated`, pair rates are stored."""
        # Losses are 0 or 1, so a term has four values. Two independent draws need only the symmetric part.
        outcomes = {LOSS.name: np.array([0.0, 0.0, 1.0, 1.0]), OTHER.name: np.array([0.0, 1.0, 0.0, 1.0])}
        neither, second, first, both = terms_of(statistic, {**setting, **outcomes}, (4,))
        if not statistic.term.has(OTHER):
            rates = (neither * (self._counts - self._errors) + both * self._errors) / self._counts
            return WeightedStatistic(1, lambda weights: rates)
        terms: dict[Event, float] = {"neither": neither, "one": (first + second) / 2, "both": both}
        if self.ballots.scored is None and self.voters > self.examples:
            return WeightedStatistic(2, self._without_pairs(*terms.values()))
        return WeightedStatistic(2, self._matrix(terms).dot if repeated else partial(self._product, terms))

    def _means(self, terms: Mapping[Event, float]) -> Iterator[Floats]:
        """For each k, the mean term of each pair (i, i + k), over that pair's own examples."""
        events = [event for event, term in terms.items() if term]
        for overlap, *counts in zip(self._diagonals("scored"), *map(self._diagonals, events), strict=True):
            yield sum(terms[event] * count for event, count in zip(events, counts, strict=True)) / overlap

    def _product(self, terms: Mapping[Event, float], weights: Floats) -> Floats:
        """`_matrix` times the weights, without the matrix."""
        total = np.zeros(self.voters)
        for k, means in enumerate(self._means(terms)):
            total[: len(means)] += means * weights[k:]
            if k:
                total[k:] += means * weights[:-k]
        return total

    def _matrix(self, terms: Mapping[Event, float]) -> Floats:
        matrix = np.empty((self.voters, self.voters))
        for k, means in enumerate(self._means(terms)):
            np.fill_diagonal(matrix[:, k:], means)
            np.fill_diagonal(matrix[k:], means)
        return matrix

    def _without_pairs(self, neither: float, one: float, both: float) -> Callable[[Floats], Floats]:
        """`given_first` with no mask. The draws are independent on each example, so no pair is counted."""
        wrong = self.ballots.wrong.astype(float)
        right = 1 - wrong

        def given_first(weights: Floats) -> Floats:
            against, in_favour = weights @ wrong, weights @ right
            total = wrong @ (both * against + one * in_favour) + right @ (one * against + neither * in_favour)
            return np.asarray(total / self.examples)

        return given_first
