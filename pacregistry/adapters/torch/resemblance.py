"""Detecting the prior's training examples in the data after preprocessing has changed their digests.

A prior stores no example, only a summary: the deciles of all input values, and the ranks of some features for
some examples. Rescaling, standardising and rounding leave ranks almost unchanged. With very few features,
ranks cannot identify an example. So the summary also has the extreme values of a few features, whose relative
spacing survives any shift and scaling.
"""

from dataclasses import dataclass

import torch

from pacregistry.adapters.torch.leakage import is_significantly_below, subsample
from pacregistry.errors import PacRegistryError
from pacregistry.pickling import stored

# With this many examples, an overlap of an eighth is significant. This many features identify an example.
_EXAMPLES, _FEATURES = 256, 128
# Ranks of fewer features identify nothing: those of one feature are the same in any sample of a given size.
_MIN_FEATURES = 3
# An example is matched if its nearest neighbour is this much nearer than the next (Lowe's ratio test).
_NEAREST_RATIO = 0.5
# torch computes distances from their squares, so equal examples can appear this far apart.
_TIE = 0.01
# For samples of one distribution, even if sorted by class, the CDFs at a decile differ by less than this.
_MAX_CDF_GAP = 0.25
# This many of a feature's lowest values are kept, and as many of its highest. All of them match unrelated
# values by chance only if the values lie on a coarse grid.
_EXTREMES, _FEATURES_WITH_EXTREMES = 12, 4
# A stored extreme is sought among this many of the data's, which suffices if the prior saw 3% of the data.
_CANDIDATES = 128
# The relative error of a value that was rescaled in single precision, with room for a few roundings.
_ROUNDING = 4 * torch.finfo(torch.float32).eps
# Rows of the data whose distances are held at once: 16 MB of them.
_ROWS_AT_ONCE = 16_384


@stored
@dataclass(frozen=True, eq=False)
class InputSummary:
    """A summary of the inputs that trained a prior.

    Attributes:
        shape: The shape of one input.
        deciles: The deciles of the values of all features, pooled.
        shares: The empirical CDF of those values at each decile.
        features: The indices of some features that vary.
        ranks: For some examples, the rank of each of those features among all the examples, from 0 to 1.
        extremes: For a few of those features, by index, the lowest and the highest distinct values.
    """

    shape: tuple[int, ...]
    deciles: torch.Tensor
    shares: torch.Tensor
    features: torch.Tensor
    ranks: torch.Tensor
    extremes: dict[int, torch.Tensor]

    @classmethod
    def of(cls, inputs: torch.Tensor) -> "InputSummary":
        sample = _flat_rows(inputs, subsample(len(inputs), _EXAMPLES))
        ordered = sample.reshape(-1).sort().values
        deciles = ordered[torch.arange(1, 10) * len(ordered) // 10]
        varying = (sample != sample[0]).any(0).nonzero()[:, 0]
        features = varying[subsample(len(varying), _FEATURES)]
        ranks = _ranks(inputs, features)[subsample(len(inputs), _EXAMPLES)]
        extremes = {}
        for feature in features[:_FEATURES_WITH_EXTREMES].tolist():
            values = _distinct_values(inputs, feature)
            if len(values) >= 2 * _EXTREMES:
                extremes[feature] = torch.cat([values[:_EXTREMES], values[-_EXTREMES:]])
        shares = _empirical_cdf(sample, deciles)
        return cls(tuple(inputs.shape[1:]), deciles, shares, features, ranks, extremes)

    def require_absent_from(self, inputs: torch.Tensor) -> None:
        """Refuse inputs that may include the prior's in another form. Call it when no digest has matched."""
        # Each test describes its evidence, or returns "" if it finds none.
        tests = self._shape_differs, self._scale_differs, self._has_near_copies, self._has_same_extremes
        if evidence := next(filter(None, (test(inputs) for test in tests)), None):
            raise PacRegistryError(
                f"No example of trained_on is in data unchanged, but {evidence}. If data holds those "
                "examples in another form, they would not be left out. Give trained_on with the same "
                "preprocessing and precision as data, or as 'other data' if it is from elsewhere."
            )

    def _shape_differs(self, inputs: torch.Tensor) -> str:
        """Flattening keeps the order of the values. Any other change of shape does not."""
        ours, theirs = ([size for size in shape if size > 1] for shape in (self.shape, inputs.shape[1:]))
        is_flattened = min(len(ours), len(theirs)) <= 1 and torch.Size(ours).numel() == inputs[0].numel()
        if ours == theirs or is_flattened:
            return ""
        return f"their inputs have the shapes {self.shape} and {tuple(inputs.shape[1:])}"

    def _scale_differs(self, inputs: torch.Tensor) -> str:
        sample = _flat_rows(inputs, subsample(len(inputs), _EXAMPLES))
        shares = _empirical_cdf(sample, self.deciles)
        for ours, theirs in zip(self.shares.tolist(), shares.tolist(), strict=True):
            low, high = sorted([(ours, len(self.ranks)), (theirs, len(sample))])
            if high[0] - low[0] > _MAX_CDF_GAP and is_significantly_below(*low, *high):
                return "their values are on different scales"
        return ""

    def _has_near_copies(self, inputs: torch.Tensor) -> str:
        """Match by nearest neighbours in rank space. Matching the data with itself gives the chance rate."""
        if len(inputs) < 3 or len(self.features) < _MIN_FEATURES:
            return ""
        ranks = _ranks(inputs, self.features)
        own = ranks[subsample(len(ranks), _EXAMPLES)]
        by_chance, found = _matched_fraction(own, ranks, skipped=1), _matched_fraction(self.ranks, ranks)
        if is_significantly_below(by_chance, len(own), found, len(self.ranks)):
            return f"{found:.0%} of those tried have a near copy there"
        return ""

    def _has_same_extremes(self, inputs: torch.Tensor) -> str:
        """Look for a rescaled copy of the extreme values. Their mirror image gives the chance rate."""
        for feature, extremes in self.extremes.items():
            values = _distinct_values(inputs, feature)
            if len(values) < len(extremes) or _max_affine_matches(extremes, values) < len(extremes):
                continue
            if _max_affine_matches(-extremes.flip(0), values) <= len(extremes) / 2:
                return f"the values of their feature {feature} are there, perhaps rescaled"
        return ""


def _flat_rows(inputs: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    return inputs[rows].reshape(len(rows), -1).to("cpu", torch.float32)


def _distinct_values(inputs: torch.Tensor, feature: int) -> torch.Tensor:
    values = inputs.reshape(len(inputs), -1)[:, feature].to("cpu", torch.float64)
    return values[values.isfinite()].unique()


def _max_affine_matches(pattern: torch.Tensor, values: torch.Tensor) -> int:
    """The most points of an increasing pattern that one shift and scaling maps onto these sorted values."""
    count = min(_CANDIDATES, len(values) // 2)
    low, high = values[:count, None, None], values[None, -count:, None]
    width = pattern[-1] - pattern[0]
    moved = low + (high - low) * (pattern - pattern[0]) / width
    error = _ROUNDING * (low.abs() + high.abs() + (high - low) * pattern.abs().max() / width)
    found = torch.searchsorted(values, moved + error, right=True) > torch.searchsorted(values, moved - error)
    return int(found.sum(-1).max())


def _empirical_cdf(values: torch.Tensor, levels: torch.Tensor) -> torch.Tensor:
    return torch.stack([(values <= level).double().mean() for level in levels])


def _ranks(inputs: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
    """Ranks in (0, 1), with a row for each example and a column for each feature. Ties get their midrank."""
    columns = inputs.reshape(len(inputs), -1)[:, features].to("cpu", torch.float32).T.contiguous()
    ordered = columns.sort().values
    below, up_to = (
        torch.searchsorted(ordered, columns, right=right, out_int32=True) for right in (False, True)
    )
    return ((below + up_to) / (2 * len(inputs))).T


def _matched_fraction(queries: torch.Tensor, ranks: torch.Tensor, skipped: int = 0) -> float:
    """The fraction of queries that pass the ratio test, ignoring each one's `skipped` nearest neighbours."""
    parts, count = (torch.cdist(queries, rows) for rows in ranks.split(_ROWS_AT_ONCE)), skipped + 2
    nearest = torch.cat([part.topk(min(count, part.shape[1]), largest=False).values for part in parts], 1)
    first, second = nearest.topk(count, largest=False).values.T[skipped:]
    return float((first + _TIE < _NEAREST_RATIO * second).double().mean())
