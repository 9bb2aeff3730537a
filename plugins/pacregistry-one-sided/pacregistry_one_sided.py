"""A PAC-Bayes bound from the one-sided comparator of the refined Pinsker inequality."""

from pacregistry import Bound, hookimpl

BOUND = Bound.from_comparator("one-sided", "max(p - x, 0)^2/(2*p)")


@hookimpl
def pacregistry_bounds() -> list[Bound]:
    return [BOUND]
