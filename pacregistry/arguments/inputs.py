"""Converts one argument to an array of doubles and checks its range. An error names the first bad entry.

A call whose arguments broadcast together reads them through `Arguments`, which aligns their labels first.
"""

from collections import deque
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from pacregistry.arguments.labels import NO_LABELS, Labels, axes_of, first_position
from pacregistry.arguments.quantities import LARGEST_DELTA, QUANTITIES, Ends, Unit, lies_in
from pacregistry.arithmetic import wide
from pacregistry.arithmetic.wide import Number
from pacregistry.bounds.bound import Bound
from pacregistry.errors import PacRegistryError
from pacregistry.hints import Floats, Reals

T = TypeVar("T")


def _without_tensors(value: object) -> object:
    """The value with each torch tensor, also inside lists, as a numpy array of doubles."""
    if hasattr(value, "detach"):
        tensor = value.detach().cpu()
        return (tensor if tensor.is_complex() else tensor.double()).numpy()
    if isinstance(value, list | tuple) and not set(map(type, value)) <= {float, int}:
        return [_without_tensors(part) for part in value]
    return value


def has_masked_entries(value: object) -> bool:
    """numpy drops the masks of the arrays in a list, so those arrays are checked one by one."""
    if isinstance(value, list | tuple | deque):
        return not set(map(type, value)) <= {float, int, bool, str} and any(map(has_masked_entries, value))
    if getattr(value, "dtype", None) is np.dtype(object) and not np.ma.is_masked(value):
        return has_masked_entries(np.asarray(value).tolist())
    return bool(np.ma.is_masked(value))


def floats(name: str, value: object) -> Floats:
    """Numbers from Python, numpy, pandas, torch or JAX as an array of doubles. Text is an error."""
    if has_masked_entries(value):
        raise PacRegistryError(f"{name} has masked entries. Remove them or fill them in.")
    try:
        array = np.asarray(_without_tensors(value))
        if array.dtype == object:
            array = np.asarray(_without_tensors(array.tolist()))
        # Objects are integers beyond 64 bits, fractions and the like. The cast covers JAX's bfloat16.
        if array.dtype == object:
            numeric = value is not None and not any(isinstance(entry, str | bytes) for entry in array.flat)
        else:
            numeric = np.can_cast(array.dtype, float, "same_kind")
        if numeric:
            return array.astype(float, copy=False)
        for position, entry in np.ndenumerate(np.asarray(value, dtype=object) if array.ndim else []):
            if isinstance(entry, str | bytes):
                where = Labels(axes_of(value)).entry(name, array.shape, position)
                raise PacRegistryError(f"{where} = {entry!r:.60} is text, and must be a number.")
    except OverflowError:
        raise PacRegistryError(f"{name} holds a number that is too large for a float.") from None
    except PacRegistryError:
        raise
    except (TypeError, ValueError, RuntimeError):
        pass
    raise PacRegistryError(f"{name} = {value!r:.60} must be a number or an array of numbers.")


def reject(name: str, array: Reals, bad: ArrayLike, demand: str, labels: Labels = NO_LABELS) -> None:
    """Raise "name[i] = value <demand>" for the first entry at which `bad` is True, if there is one."""
    if np.any(bad):
        position = first_position(bad)
        number = repr(float(np.asarray(array)[position])).removesuffix(".0")
        raise PacRegistryError(f"{labels.entry(name, np.shape(bad), position)} = {number} {demand}.")


def in_range(
    name: str, value: object, low: float, high: float, ends: Ends = "[]", labels: Labels = NO_LABELS
) -> Floats:
    """`value` as an array whose entries lie between `low` and `high`. `ends` has the interval's brackets."""
    array = floats(name, value)
    if array.size and not (lies_in(array.min(), low, high, ends) and lies_in(array.max(), low, high, ends)):
        demand = f"must lie in {ends[0]}{low:.12g}, {high:.12g}{ends[1]}"
        reject(name, array, ~lies_in(array, low, high, ends), demand, _labels_of(value, labels))
    return array


def _labels_of(value: object, labels: Labels) -> Labels:
    return Labels(axes) if (axes := axes_of(value)) else labels


def count(name: str, value: object, minimum: int = 1, reason: str = "", labels: Labels = NO_LABELS) -> Floats:
    """Whole numbers of at least `minimum`, as floats. `reason` is appended to the error message."""
    array = floats(name, value)
    good = np.isfinite(array) & (array == np.floor(array)) & (array >= minimum)
    demand = f"must be a whole number, at least {minimum}{reason}"
    reject(name, array, ~good, demand, _labels_of(value, labels))
    return array


def probability(name: str, value: object, labels: Labels = NO_LABELS) -> Floats:
    return in_range(name, value, 0, 1, "()", labels)


def certificate_delta(name: str, value: object, labels: Labels = NO_LABELS) -> Floats:
    """A certificate's failure probability, which must be in (0, 1/2]."""
    array = probability(name, value, labels)
    demand = f"is above 1/2. It is a failure probability: 95% confidence is {name} = 0.05"
    reject(name, array, array > LARGEST_DELTA, demand, _labels_of(value, labels))
    return array


def quantity(key: str, value: object, labels: Labels = NO_LABELS) -> Floats:
    """An input of a certificate, checked against its range in the table of quantities."""
    row = QUANTITIES[key]
    if row.unit is Unit.COUNT:
        return count(key, value, labels=labels)
    if row.high == LARGEST_DELTA:
        return certificate_delta(key, value, labels)
    return in_range(key, value, row.low, row.high, row.ends, labels)


def scalar(name: str, value: Number) -> float:
    """An argument that has been converted already, as a float. An array is an error."""
    array = wide.narrow(value)
    if np.ndim(array):
        raise PacRegistryError(f"{name} must be one number here, not an array of shape {np.shape(array)}.")
    return float(array)


def one_count(name: str, value: object, minimum: int = 1) -> int:
    """One whole number, at least `minimum`."""
    return int(scalar(name, count(name, value, minimum)))


def one_probability(name: str, value: object) -> float:
    return scalar(name, probability(name, value))


def one_delta(name: str, value: object) -> float:
    return scalar(name, certificate_delta(name, value))


def parameters(bound: Bound) -> dict[str, Number]:
    """The values of the bound's fixed parameters. A parameter of kind "given" must have one."""
    if missing := [parameter.name for parameter in bound.open_of_kind("given")]:
        spec = f"'{bound.name}:{','.join(f'{name}=...' for name in missing)}'"
        raise PacRegistryError(
            f"{bound.name} needs {' and '.join(missing)}, which is a fact about the problem and is never "
            f"tuned. Set it, as in {f'--parameter {missing[0]}=...' if bound.name == 'typed' else spec}."
        )
    return {name: np.float64(value) for name, value in bound.settings.items()}


def sample_sizes(bound: Bound, n: object, labels: Labels = NO_LABELS) -> Floats:
    """Sample sizes from the bound's `min_n` to its `max_n`."""
    array = count("n", n, bound.min_n, f" for {bound.name}" if bound.min_n > 1 else "", labels)
    demand = f"is too large: {bound.name} is claimed only for n <= {bound.max_n}"
    reject("n", array, array > bound.max_n, demand, _labels_of(n, labels))
    return array


def deltas(bound: Bound, delta: object, labels: Labels = NO_LABELS) -> Floats:
    """Failure probabilities, none above the bound's `max_delta`."""
    array = probability("delta", delta, labels)
    demand = f"is too large: {bound.name} is claimed only for delta <= {bound.max_delta!r}"
    reject("delta", array, array > bound.max_delta, demand, _labels_of(delta, labels))
    return array


def require_ranges(bound: Bound, n: Floats) -> None:
    """Refuse an n at which a parameter's range is empty, or does not contain its fixed value."""
    for parameter in (p for p in bound.family.parameters if p.depends_on_n):
        for size in np.unique(n):
            if parameter.name in bound.settings:
                parameter.validate(bound.settings[parameter.name], size)
            else:
                parameter.at(size)


def setting(bound: Bound, n: object, delta: object, labels: Labels = NO_LABELS) -> dict[str, Number]:
    """n, delta and the bound's fixed parameters, under the names that its formulas use."""
    values, counts = parameters(bound), sample_sizes(bound, n, labels)
    require_ranges(bound, counts)
    return {"n": counts, "delta": deltas(bound, delta, labels), **values}


def unwrap_scalar(array: T) -> T:
    """A Python scalar for a 0-dimensional result, and the array otherwise."""
    return NO_LABELS.on(array)
