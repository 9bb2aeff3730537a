"""Whether the data may hold the prior's training examples in another form, which their digests do not match.

A prior keeps no example. It keeps the deciles of all input values, and for some examples the rank of some of
their features. Rescaling, standardising and rounding leave ranks almost as they were. A few ranks do not tell
examples apart, so it also keeps the extreme values of a few features, whose spacing rescaling does not
change.
"""

from dataclasses import dataclass

import torch

from pacregistry.adapters.torch.significance import is_clearly_below, spread_rows
from pacregistry.errors import PacRegistryError
from pacregistry.pickling import stored

# With this many examples, an overlap of an eighth is significant. This many features tell any two apart.
_EXAMPLES, _FEATURES = 256, 128
# Fewer ranks than this say next to nothing: those of one feature are the same in any sample of a given size.
_FEWEST_FEATURES = 3
# An example is matched if its nearest neighbour is this much nearer than the next (Lowe's ratio test).
_NEAREST_RATIO = 0.5
# torch finds distances from their squares, so equal examples can come out this far apart.
_TIE = 0.01
# Samples of one distribution, even sorted by class, have shares of values below a decile closer than this.
_OTHER_SCALE = 0.25
# This many of a feature's lowest values are kept, and as many of its highest. All of them meet other values
# by chance only on a coarse grid.
_EXTREMES, _FEATURES_WITH_EXTREMES = 12, 4
# The prior's lowest value is looked for among this many of the data's, which is enough if it had 3% of them.
_CANDIDATES = 128
# The relative error of a value that was rescaled in single precision, with room for a few roundings.
_ROUNDING = 4 * torch.finfo(torch.float32).eps
# Rows of the data whose distances are held at once: 16 MB of them.
_ROWS_AT_ONCE = 16_384


@stored
@dataclass(frozen=True, eq=False)
class InputSummary:
    """What is kept of the inputs that trained a prior.

    Attributes:
        shape: That of one input.
        deciles: Those of the values of all features together.
        shares: The share of the values that are at most each decile.
        features: The positions of some features that vary.
        ranks: For some examples, the rank of each of those features among all the examples, from 0 to 1.
        extremes: For a few of those features, by position, the lowest and the highest distinct values.
    """

    shape: tuple[int, ...]
    deciles: torch.Tensor
    shares: torch.Tensor
    features: torch.Tensor
    ranks: torch.Tensor
    extremes: dict[int, torch.Tensor]

    @classmethod
    def of(cls, inputs: torch.Tensor) -> "InputSummary":
        sample = _values(inputs, spread_rows(len(inputs), _EXAMPLES))
        ordered = sample.reshape(-1).sort().values
        deciles = ordered[torch.arange(1, 10) * len(ordered) // 10]
        varying = (sample != sample[0]).any(0).nonzero()[:, 0]
        features = varying[spread_rows(len(varying), _FEATURES)]
        ranks = _ranks(inputs, features)[spread_rows(len(inputs), _EXAMPLES)]
        columns = {
            feature: _distinct(inputs, feature) for feature in features[:_FEATURES_WITH_EXTREMES].tolist()
        }
        extremes = {
            feature: torch.cat([values[:_EXTREMES], values[-_EXTREMES:]])
            for feature, values in columns.items()
            if len(values) >= 2 * _EXTREMES
        }
        return cls(tuple(inputs.shape[1:]), deciles, _shares(sample, deciles), features, ranks, extremes)

    def require_absent_from(self, inputs: torch.Tensor) -> None:
        """Refuse inputs that may hold the prior's in another form. None of them matches as it stands."""
        tests = self._other_shape, self._other_scale, self._same_examples, self._same_values
        if sign := next(filter(None, (test(inputs) for test in tests)), None):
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
        """The data's own examples, each against the others, show how many are matched by chance."""
        if len(inputs) < 3 or len(self.features) < _FEWEST_FEATURES:
            return ""
        ranks = _ranks(inputs, self.features)
        own = ranks[spread_rows(len(ranks), _EXAMPLES)]
        by_chance, found = _matched(own, ranks, skipped=1), _matched(self.ranks, ranks)
        if is_clearly_below(by_chance, len(own), found, len(self.ranks)):
            return f"{found:.0%} of those tried have a near copy there"
        return ""

    def _same_values(self, inputs: torch.Tensor) -> str:
        """The mirror image of the extreme values shows how many are found by chance."""
        for feature, extremes in self.extremes.items():
            values = _distinct(inputs, feature)
            if len(values) < len(extremes) or _most_found(extremes, values) < len(extremes):
                continue
            if _most_found(-extremes.flip(0), values) <= len(extremes) / 2:
                return f"the values of their feature {feature} are there, perhaps rescaled"
        return ""


def _values(inputs: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    return inputs[rows].reshape(len(rows), -1).to("cpu", torch.float32)


def _distinct(inputs: torch.Tensor, feature: int) -> torch.Tensor:
    values = inputs.reshape(len(inputs), -1)[:, feature].to("cpu", torch.float64)
    return values[values.isfinite()].unique()


def _most_found(pattern: torch.Tensor, values: torch.Tensor) -> int:
    """The most points of an increasing pattern that a shift and a scaling put on these sorted values."""
    count = min(_CANDIDATES, len(values) // 2)
    low, high = values[:count, None, None], values[None, -count:, None]
    width = pattern[-1] - pattern[0]
    moved = low + (high - low) * (pattern - pattern[0]) / width
    error = _ROUNDING * (low.abs() + high.abs() + (high - low) * pattern.abs().max() / width)
    found = torch.searchsorted(values, moved + error, right=True) > torch.searchsorted(values, moved - error)
    return int(found.sum(-1).max())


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


def _matched(queries: torch.Tensor, ranks: torch.Tensor, skipped: int = 0) -> float:
    """The share of queries with one neighbour far nearer than any other, after the nearest `skipped`."""
    parts, count = (torch.cdist(queries, rows) for rows in ranks.split(_ROWS_AT_ONCE)), skipped + 2
    nearest = torch.cat([part.topk(min(count, part.shape[1]), largest=False).values for part in parts], 1)
    first, second = nearest.topk(count, largest=False).values.T[skipped:]
    return float((first + _TIE < _NEAREST_RATIO * second).double().mean())
