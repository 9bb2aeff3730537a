"""What the user knows about d: a KL value, a Renyi value, d itself, or a posterior and a prior.

A number belongs to one D. This is the one place that decides whether it may be used with a bound.
"""

import math
from typing import Any

import numpy as np

from pacregistry.certificates.distributions import Categorical, DiagonalGaussian, Pair
from pacregistry.declaration.bound import Bound
from pacregistry.errors import PacRegistryError
from pacregistry.numerics import inputs, wide
from pacregistry.numerics.batches import Batch, common_shape, spread
from pacregistry.numerics.model import model_of

ARGUMENTS = {"kl": "kl", "power": "renyi", "general": "divergence"}


class NeedsOwnDivergence(PacRegistryError):
    """The value given is of another divergence than the bound's. `needs` says which, in a few words."""

    def __init__(self, message: str, needs: str = "") -> None:
        super().__init__(message)
        self.needs = needs


def natural_argument(bound: Bound) -> str:
    return ARGUMENTS[model_of(bound).divergence.form.kind]


def one_of(kl: Any, renyi: Any, divergence: Any) -> tuple[str, Any]:
    given = [
        (name, value)
        for name, value in zip(ARGUMENTS.values(), (kl, renyi, divergence), strict=True)
        if value is not None
    ]
    if len(given) != 1:
        found = " and ".join(name for name, _ in given) or "none"
        raise PacRegistryError(f"Give exactly one of kl, renyi and divergence; got {found}.")
    return given[0]


def require_usable(bound: Bound, name: str, varying: tuple[str, ...] = ()) -> None:
    """Refuse a number unless it is of this bound's D, and D stays the same while `varying` change."""
    form = model_of(bound).divergence
    natural = natural_argument(bound)
    if name not in ("divergence", natural):
        raise NeedsOwnDivergence(
            f"{bound.spec} has D = {bound.D}, so a {name} value does not apply. It needs its own "
            f"divergence: give {natural}, or a posterior and a prior.",
            "needs a Renyi divergence"
            if natural == "renyi"
            else f"needs its own {natural.replace('kl', 'KL')}",
        )
    pinned = form.symbols if name == "divergence" else [s.name for s in form.form.order.free_symbols]
    for parameter in bound.parameters:
        if parameter.name in pinned:
            raise NeedsOwnDivergence(
                f"A {name} value belongs to one D, and D = {bound.D} changes with {parameter.name}. Set the "
                f"value that it was computed for, as in '{bound.name}:{parameter.name}=...', or give a "
                "posterior and a prior.",
                f"needs {parameter.name} set",
            )
    for symbol in varying:
        if symbol in pinned:
            raise NeedsOwnDivergence(
                f"D of {bound.name} changes with {symbol}, which is "
                f"{'split' if symbol == 'delta' else 'varied'} here, so a number for d does not apply. Give "
                "a posterior and a prior.",
                "needs a posterior and a prior",
            )


def _is_pair(value: Any) -> bool:
    if not (isinstance(value, tuple | list) and len(value) == 2):
        return False
    if any(isinstance(part, Categorical | DiagonalGaussian) for part in value):
        return True
    nested = all(isinstance(part, list | tuple) or np.ndim(part) for part in value)
    if nested and isinstance(value, list):
        raise PacRegistryError(
            "divergence is a list of two lists. Pass a tuple (posterior, prior) for two distributions, or a "
            "numpy array for values of d."
        )
    return nested


class Evidence:
    """`data` goes into the batch, and `excess` reads d - D(1) from the batch."""

    def __init__(self, bound: Bound, name: str, value: Any, varying: tuple[str, ...] = ()) -> None:
        self.name, self.model = name, model_of(bound)
        self.form = self.model.divergence
        self.pair = Pair(*value) if name == "divergence" and _is_pair(value) else None
        self._known: dict[tuple[float, ...], wide.Number] = {}
        self.data: Batch = {}
        if self.pair is None:
            if isinstance(value, tuple) and _is_pair(value):
                raise PacRegistryError(f"Pass a posterior and a prior as divergence, not as {name}.")
            require_usable(bound, name, varying)
            least = -math.inf if name == "divergence" else 0
            self.data[f".{name}"] = inputs.checked(name, value, least, math.inf)

    def bound_value(self, data: Batch) -> Any:
        """b at this divergence, and at the batch's risk `.x`."""
        return self.model.extended_value(data[".x"], self.excess(data), data)

    def excess(self, data: Batch) -> wide.Number:
        if self.pair is not None:
            return self._from_pair(self.pair, data)
        value = data[f".{self.name}"]
        if self.name != "divergence":
            return self.form.per_posterior(value, data)
        least = wide.narrow(self.form.at_one(data))
        short = value < least - 1e-12 * np.abs(least)
        if np.any(short):
            value, least = (np.broadcast_to(a, short.shape)[short][0] for a in (value, least))
            raise PacRegistryError(
                f"divergence = {value:g} is below D(1) = {least:g}, its least possible value."
            )
        return np.maximum(value - least, 0.0)

    def _from_pair(self, pair: Pair, data: Batch) -> wide.Number:
        used = {name: data[name] for name in self.form.symbols}
        shape = common_shape(used)
        settings = (
            list(zip(*(spread(value, shape) for value in used.values()), strict=True)) if used else [()]
        )
        for setting in settings:
            if setting not in self._known:
                self._known[setting] = pair.excess(self.form, dict(zip(used, setting, strict=True)))
        joined = wide.join([self._known[setting] for setting in settings] or [np.empty(0)])
        return wide.each(lambda a: a.reshape(shape), joined)
