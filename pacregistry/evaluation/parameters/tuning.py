"""The former names of the parameter search, until its importers use the new ones."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import TypeVar

from pacregistry.arithmetic.batches import Setting
from pacregistry.bounds.parameter import Parameter
from pacregistry.evaluation.parameters.ranges import map_to_range, range_ends
from pacregistry.hints import Floats

S = TypeVar("S")
limits, on_range = range_ends, map_to_range


def best(f: Callable[[S], Floats], parameters: Sequence[Parameter], batch: S) -> Setting:
    return dict(
        import_module("pacregistry.evaluation.parameters.search").minimiser_over(f, parameters, batch)
    )
