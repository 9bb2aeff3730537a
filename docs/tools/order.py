"""The proved order among some bounds, as a graph with no edge that the others imply."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

from pacregistry.arguments.limits import Limits
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import BoundLike, class_b_bound
from pacregistry.dominance.dominates import proved_below

Group = tuple[str, ...]


@dataclass(frozen=True)
class Order:
    """Which bounds are proved never to be above which, for every n and delta.

    Attributes:
        groups: The names of the bounds. Those in one group are proved equal, once they are tuned.
        edges: Pairs of groups, the tighter first. A missing edge may be a crossing, or an unproved order.
    """

    groups: tuple[Group, ...]
    edges: tuple[tuple[Group, Group], ...]


def _covers(a: Bound, b: Bound) -> bool:
    """Whether the first bound applies wherever the second does."""
    return Limits.of(a, b) == Limits.of(b) and a.max_loss >= b.max_loss


def proved_order(bounds: Iterable[BoundLike]) -> Order:
    """The order that `dominates` proves among the bounds.

    A pair is compared only if the tighter one applies wherever the other does, which makes the order
    transitive.
    """
    listed = list(dict.fromkeys(map(class_b_bound, bounds)))
    below = {(a, a) for a in listed}
    for a, b in itertools.permutations(listed, 2):
        if (a, b) not in below and _covers(a, b) and proved_below(a, b):
            below |= {(low, high) for low in listed for high in listed if {(low, a), (b, high)} <= below}
    groups = list(dict.fromkeys(tuple(b for b in listed if {(a, b), (b, a)} <= below) for a in listed))
    strict = [(g, h) for g, h in itertools.permutations(groups, 2) if (g[0], h[0]) in below]
    edges = [(g, h) for g, h in strict if not any((g, m) in strict and (m, h) in strict for m in groups)]
    named = {group: tuple(bound.spec for bound in group) for group in groups}
    return Order(tuple(named.values()), tuple((named[g], named[h]) for g, h in edges))
