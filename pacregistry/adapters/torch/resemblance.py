"""Whether the data may hold the prior's training examples in another form, which their digests do not match.

A prior keeps no example. It keeps the deciles of all input values, and for some examples the rank of some of
their features. Rescaling, standardising and rounding leave ranks almost as they were.
"""

from dataclasses import dataclass

import torch

from pacregistry.adapters.torch.significance import is_clearly_below, spread_rows
from pacregistry.errors import PacRegistryError

# With this many examples, an overlap of an eighth is significant. This many features tell any two apart.
_EXAMPLES, _FEATURES = 256, 128
# An example is matched if its nearest neighbour is this much nearer than the next (Lowe's ratio test).
_NEAREST_RATIO = 0.5
# Samples of one distribution, even sorted by class, have shares of values below a decile closer than this.
_OTHER_SCALE = 0.25
# Rows of the data whose distances are held at once: 16 MB of them.
_ROWS_AT_ONCE = 16_384


@dataclass(frozen=True, eq=False)
class InputSummary:
    """What is kept of the inputs that trained a prior.

    Attributes:
        shape: That of one input.
        deciles: Those of the values of all features together.
        shares: The share of the values that are at most each decile.
        features: The positions of some features that vary.
        ranks: For some examples, the rank of each of those features among all the examples, from 0 to 1.
    """

    shape: tuple[int, ...]
    deciles: torch.Tensor
    shares: torch.Tensor
    features: torch.Tensor
    ranks: torch.Tensor

    @classmethod
    def of(cls, inputs: torch.Tensor) -> "InputSummary":
        sample = _values(inputs, spread_rows(len(inputs), _EXAMPLES))
        ordered = sample.reshape(-1).sort().values
        deciles = ordered[torch.arange(1, 10) * len(ordered) // 10]
        varying = (sample != sample[0]).any(0).nonzero()[:, 0]
        features = varying[spread_rows(len(varying), _FEATURES)]
        ranks = _ranks(inputs, features)[spread_rows(len(inputs), _EXAMPLES)]
        return cls(tuple(inputs.shape[1:]), deciles, _shares(sample, deciles), features, ranks)

    def require_absent_from(self, inputs: torch.Tensor) -> None:
        """Refuse inputs that may hold the prior's in another form. None of them matches as it stands."""
        if sign := self._other_shape(inputs) or self._other_scale(inputs) or self._same_examples(inputs):
            raise PacRegistryError(
                f"No example of trained_on is in data as it stands, but {sign}. If data holds them in "
                "another form, they would be certified on. Give trained_on exactly as data has it, with the "
                "same preprocessing and precision, or as 'other data' if it is from elsewhere."
            )

    def _other_shape(self, inputs: torch.Tensor) -> str:
        """Flattening keeps the order of the values. Any other change of shape does not."""
        ours, theirs = ([size for size in shape if size > 1] for shape in (self.shape, inputs.shape[1:]))
        is_flattened = min(len(ours), len(theirs)) <= 1 and torch.Size(ours).numel() == inputs[0].numel()
        if ours == theirs or is_flattened:
            return ""
        return f"their inputs have the shapes {self.shape} and {tuple(inputs.shape[1:])}"

    def _other_scale(self, inputs: torch.Tensor) -> str:
        sample = _values(inputs, spread_rows(len(inputs), _EXAMPLES))
        for ours, theirs in zip(self.shares.tolist(), _shares(sample, self.deciles).tolist(), strict=True):
            low, high = sorted([(ours, len(self.ranks)), (theirs, len(sample))])
            if high[0] - low[0] > _OTHER_SCALE and is_clearly_below(*low, *high):
                return "their values are on different scales"
        return ""

    def _same_examples(self, inputs: torch.Tensor) -> str:
        """One half of the data against the other shows how often unrelated examples are matched."""
        if len(inputs) < 4 or not len(self.features):
            return ""
        first, second = (_ranks(inputs[start::2], self.features) for start in (0, 1))
        first = first[spread_rows(len(first), _EXAMPLES)]
        by_chance, found = _matched(first, second), _matched(self.ranks, _ranks(inputs, self.features))
        if is_clearly_below(by_chance, len(first), found, len(self.ranks)):
            return f"{found:.0%} of those tried have a near copy there"
        return ""


def _values(inputs: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    return inputs[rows].reshape(len(rows), -1).to("cpu", torch.float32)


def _shares(values: torch.Tensor, levels: torch.Tensor) -> torch.Tensor:
    return torch.stack([(values <= level).double().mean() for level in levels])


def _ranks(inputs: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
    """Examples by features. Values that tie share the middle of their ranks."""
    columns = inputs.reshape(len(inputs), -1)[:, features].to("cpu", torch.float32).T.contiguous()
    ordered = columns.sort().values
    below, up_to = (
        torch.searchsorted(ordered, columns, right=right, out_int32=True) for right in (False, True)
    )
    return ((below + up_to) / (2 * len(inputs))).T


def _matched(queries: torch.Tensor, ranks: torch.Tensor) -> float:
    """The share of the queries that have one neighbour far nearer than any other."""
    parts = (torch.cdist(queries, rows) for rows in ranks.split(_ROWS_AT_ONCE))
    nearest = torch.cat([part.topk(min(2, part.shape[1]), largest=False).values for part in parts], 1)
    first, second = nearest.topk(2, largest=False).values.T
    return float((first < _NEAREST_RATIO * second).double().mean())
