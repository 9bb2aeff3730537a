"""Which number may stand for a bound's divergence d: a KL value, a Renyi value, or d itself.

Such a number was computed for one function D. This module alone decides whether a bound may use the number.
"""

from collections.abc import Collection, Sequence
from typing import TypeVar

import numpy as np
import sympy

from pacregistry.bounds.bound import Bound
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.forms import divergence_form
from pacregistry.hints import Reals
from pacregistry.statuses import PlainStrEnum

T = TypeVar("T")


class DivergenceInput(PlainStrEnum):
    """The kinds of number that can stand for d, by the names of their arguments."""

    KL = "kl"
    RENYI = "renyi"
    DIVERGENCE = "divergence"


_NATURAL = {"kl": DivergenceInput.KL, "power": DivergenceInput.RENYI, "general": DivergenceInput.DIVERGENCE}
_NEEDS = {
    DivergenceInput.KL: "needs its own KL",
    DivergenceInput.RENYI: "needs a Renyi divergence",
    DivergenceInput.DIVERGENCE: "needs its own divergence",
}


class NeedsOwnDivergence(PacRegistryError):
    """The number given does not determine the bound's divergence. `needs` is a phrase for what would."""

    def __init__(self, message: str, needs: str = "") -> None:
        super().__init__(message)
        self.needs = needs


def natural_input(bound: Bound) -> DivergenceInput:
    """The kind of number in which this bound's divergence is usually stated."""
    return _NATURAL[divergence_form(bound.family.D).kind]


def stated_divergence(bound: Bound, d: Reals, nats: Reals | None) -> dict[str, Reals]:
    """A divergence by its keyword: in nats if it has that form, since a power of t can overflow d."""
    if nats is not None and np.all(nats >= 0):
        return {str(natural_input(bound)): nats}
    return {str(DivergenceInput.DIVERGENCE): d}


def single_divergence(kl: T | None, renyi: T | None, divergence: T | None) -> tuple[DivergenceInput, T]:
    """The kind and the value of the one argument that is not None."""
    values = zip(DivergenceInput, (kl, renyi, divergence), strict=True)
    given = [(kind, value) for kind, value in values if value is not None]
    if len(given) != 1:
        names = " and ".join(kind for kind, _ in given) or "none"
        raise PacRegistryError(f"Give exactly one of kl, renyi and divergence; got {names}.")
    return given[0]


def varying_symbols(*, n: bool = False, delta: bool = False) -> tuple[str, ...]:
    """Which of n and delta a call will change from the value at which the user computed d."""
    return tuple(name for name, varies in (("n", n), ("delta", delta)) if varies)


def _defining_part(D: sympy.Expr, kind: str) -> sympy.Expr:
    """What a number of this kind depends on: all of D for d itself, and otherwise only the Renyi order."""
    return D if kind == DivergenceInput.DIVERGENCE else divergence_form(D).order


def require_usable_input(bound: Bound, kind: str, varying: Collection[str] = ()) -> None:
    """Refuse a number unless it determines d, whatever the open parameters and the `varying` symbols are."""
    natural = natural_input(bound)
    if kind not in (DivergenceInput.DIVERGENCE, natural):
        raise NeedsOwnDivergence(
            f"{bound.spec} has D = {bound.D}, so a {kind} value does not apply. It needs its own "
            f"divergence: give {natural}, or a posterior and a prior.",
            _NEEDS[natural],
        )
    depends_on = {symbol.name for symbol in _defining_part(bound.family.D, kind).free_symbols}
    for parameter in bound.parameters:
        if parameter.name in depends_on:
            raise NeedsOwnDivergence(
                f"A {kind} value is computed for one D, and D = {bound.D} changes with {parameter.name}. Set "
                f"the value that it was computed for, as in '{bound.name}:{parameter.name}=...', or give a "
                "posterior and a prior.",
                f"needs {parameter.name} set",
            )
    for symbol in varying:
        if symbol in depends_on:
            raise NeedsOwnDivergence(
                f"D of {bound.name} changes with {symbol}, which is "
                f"{'split' if symbol == 'delta' else 'varied'} here, so a number for d does not apply. Give "
                "a posterior and a prior.",
                "needs a posterior and a prior",
            )


def preferred_input(bound: Bound, known: Collection[str]) -> DivergenceInput:
    """Of the `known` kinds of number, the one to try with this bound."""
    for kind in (natural_input(bound), DivergenceInput.DIVERGENCE, *DivergenceInput):
        if kind in known:
            return kind
    raise PacRegistryError("Give one of kl, renyi and divergence; got none.")


def assign_inputs(
    bounds: Sequence[Bound], known: Collection[str], varying: Collection[str], grids: bool = True
) -> tuple[dict[Bound, DivergenceInput], dict[Bound, str]]:
    """The kind of number that each usable bound reads, and a phrase for what each other bound needs.

    With `grids`, an open fixed parameter splits delta, as it does in a certificate but not in a plan.
    """
    kinds, lacking, refusals = {}, {}, []
    for bound in bounds:
        kind = preferred_input(bound, known)
        split = varying_symbols(delta=grids and bool(bound.open_of_kind("fixed")))
        try:
            require_usable_input(bound, kind, [*varying, *split])
            kinds[bound] = kind
        except NeedsOwnDivergence as error:
            lacking[bound] = error.needs
            refusals.append((natural_input(bound) in known, error))
    if not kinds:
        # The most helpful error is that of a bound which takes the kind of number that was given.
        raise max(refusals, key=lambda refusal: refusal[0])[1]
    _require_one_divergence(kinds)
    return kinds, lacking


def _require_one_divergence(kinds: dict[Bound, DivergenceInput]) -> None:
    """Refuse bounds that would read the same column of numbers as different divergences."""
    for kind in (DivergenceInput.DIVERGENCE, DivergenceInput.RENYI):
        readers = {_defining_part(bound.D, kind): bound for bound in kinds if kinds[bound] is kind}
        if len(readers) > 1:
            first, second, *_ = readers.values()
            raise PacRegistryError(
                f"A {kind} value is computed for one D, but {first.spec} has D = {first.D} and {second.spec} "
                f"has D = {second.D}. Choose, with --bound, the bounds that it was computed for."
            )
