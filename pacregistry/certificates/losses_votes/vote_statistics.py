"""The statistics of a vote, as functions of the voters' weights.

Pairs of voters are counted one diagonal at a time, as (i, i + k) for all i, with 64 examples to a word.
That takes two thirds of the time of a matrix product, and the counts need not be kept.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pacregistry.arguments.votes import Ballots
from pacregistry.bounds.statistics import LOSS, OTHER, Statistic
from pacregistry.certificates.losses_votes.statistic_formula import terms_of
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Mask

MOST_VOTERS = 5000
"""Out of bag, a search for weights keeps a rate for each pair. For this many voters, those take 200 MB."""

Bits: TypeAlias = NDArray[np.uint64]
Counts: TypeAlias = NDArray[np.unsignedinteger]
Event: TypeAlias = Literal["scored", "neither", "one", "both"]
"""That two voters are both scored on an example, or that they are and so many of them err."""


@dataclass(frozen=True)
class Tally:
    """A statistic that is a mean over `draws` independent voters, which is 1 or 2.

    `given_first` maps the weights to its mean when the first voter drawn is each one in turn.
    """

    draws: int
    given_first: Callable[[Floats], Floats]

    def __call__(self, weights: Floats) -> tuple[float, Floats]:
        """Its value and its gradient."""
        each = self.given_first(weights)
        return float(weights @ each), self.draws * each


def _packed(matrix: Mask) -> Bits:
    octets = np.packbits(matrix, axis=1)
    return np.ascontiguousarray(np.pad(octets, ((0, 0), (0, -octets.shape[1] % 8)))).view(np.uint64)


def _ones(rows: Bits) -> Counts:
    # The narrowest type that holds a whole row is the quickest to add in.
    return np.asarray(np.bitwise_count(rows).sum(axis=1, dtype=np.min_scalar_type(64 * rows.shape[1])))


class Tallies:
    """The counts behind every statistic of one set of ballots."""

    def __init__(self, ballots: Ballots) -> None:
        self.ballots = ballots
        self.voters, self.examples = ballots.wrong.shape
        self._wrong = _packed(ballots.wrong)
        self._scored = _packed(np.ones_like(ballots.wrong) if ballots.scored is None else ballots.scored)
        self._errors, self._counts = _ones(self._wrong), _ones(self._scored)
        self._kept: dict[Event, list[Counts]] = {}

    @property
    def error_rates(self) -> Floats:
        return np.asarray(self._errors / self._counts)

    @property
    def n(self) -> int:
        """The least number of examples that score a voter."""
        return int(self._counts.min())

    @cached_property
    def n_pair(self) -> int:
        """The least number of examples that score a pair."""
        if self.ballots.scored is None:
            return int(self.examples)
        least, k, i = min((c.min(), k, int(c.argmin())) for k, c in enumerate(self._diagonals("scored")))
        if not least:
            raise PacRegistryError(
                f"The voters {self.ballots.voter(i)} and {self.ballots.voter(i + k)} have no example in "
                "common on which both may be scored, and this bound needs one for every pair. Train each "
                "voter on fewer examples."
            )
        return int(least)

    def _diagonals(self, event: Event) -> Iterable[Counts]:
        """For each k, the count of each pair (i, i + k). They are kept if the ballots are larger."""
        if event in self._kept:
            return self._kept[event]
        counts = self._count(event)
        return self._kept.setdefault(event, list(counts)) if self.voters <= self.examples else counts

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
                yield _ones(differ)
            else:
                yield _ones(rows[first] & rows[second])

    def require_room_for_pairs(self) -> None:
        """Refuse a search for weights whose rates would outgrow the ballots, before anything is counted."""
        if self.ballots.scored is not None and self.voters > max(MOST_VOTERS, self.examples):
            raise PacRegistryError(
                f"There are {self.voters} voters, and fewer examples. With a mask, a bound on pairs finds "
                f"optimal weights for at most {MOST_VOTERS} such voters. Give the weights yourself."
            )

    def of(self, statistic: Statistic, setting: Mapping[str, float], often: bool) -> Tally:
        """`often` says that it will be asked for many weights."""
        # Losses are 0 or 1, so a term has four values. A mean over two draws sees only their symmetric part.
        outcomes = {LOSS.name: np.array([0.0, 0.0, 1.0, 1.0]), OTHER.name: np.array([0.0, 1.0, 0.0, 1.0])}
        neither, second, first, both = terms_of(statistic, {**setting, **outcomes}, (4,))
        if not statistic.term.has(OTHER):
            rates = (neither * (self._counts - self._errors) + both * self._errors) / self._counts
            return Tally(1, lambda weights: rates)
        terms: dict[Event, float] = {"neither": neither, "one": (first + second) / 2, "both": both}
        if self.ballots.scored is None and self.voters > self.examples:
            return Tally(2, self._without_pairs(*terms.values()))
        return Tally(2, self._matrix(terms).dot if often else lambda weights: self._product(terms, weights))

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
        """Where all voters share the examples, two draws are independent on each, and no pair is counted."""
        wrong = self.ballots.wrong.astype(float)
        right = 1 - wrong

        def given_first(weights: Floats) -> Floats:
            against, behind = weights @ wrong, weights @ right
            total = wrong @ (both * against + one * behind) + right @ (one * against + neither * behind)
            return np.asarray(total / self.examples)

        return given_first
