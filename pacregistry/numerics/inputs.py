"""Users' numbers to checked arrays, and results back to floats."""

import math
from typing import Any

import numpy as np

from pacregistry.declaration.bound import Bound
from pacregistry.errors import PacRegistryError


def _floats(name: str, value: Any) -> Any:
    if hasattr(value, "detach"):
        value = value.detach().cpu().double()
    try:
        if np.ma.is_masked(value):
            raise PacRegistryError(f"{name} has masked entries. Remove them or fill them in.")
        array = np.asarray(value)
        if value is not None and array.dtype.kind in "biufO":
            return array.astype(float, copy=False)
    except PacRegistryError:
        raise
    except (TypeError, ValueError, OverflowError):
        pass
    raise PacRegistryError(f"{name} = {value!r:.60} must be a number or an array of numbers.")


def reject(name: str, array: Any, bad: Any, demand: str) -> None:
    """Raise for the first entry that `bad` marks."""
    if np.any(bad):
        index = tuple(int(i) for i in np.unravel_index(np.argmax(bad), np.shape(bad)))
        label = f"{name}[{', '.join(map(str, index))}]" if index else name
        raise PacRegistryError(f"{label} = {repr(float(array[index])).removesuffix('.0')} {demand}.")


def checked(name: str, value: Any, low: float, high: float, ends: str = "[]") -> Any:
    """`value` as a float array, all of it in the interval whose brackets are `ends`."""
    array = _floats(name, value)

    def inside(a: Any) -> Any:
        return (a >= low if ends[0] == "[" else a > low) & (a <= high if ends[1] == "]" else a < high)

    if array.size and not (inside(array.min()) and inside(array.max())):
        reject(name, array, ~inside(array), f"must lie in {ends[0]}{low:g}, {high:g}{ends[1]}")
    return array


def count(name: str, value: Any, least: int = 1, reason: str = "") -> Any:
    array = _floats(name, value)
    whole = np.isfinite(array) & (array == np.floor(array))
    reject(name, array, ~(whole & (array >= least)), f"must be a whole number, at least {least}{reason}")
    return array


def probability(name: str, value: Any) -> Any:
    return checked(name, value, 0, 1, "()")


def risk(name: str, value: Any, bound: Bound) -> Any:
    return checked(name, value, 0, bound.max_loss, "[]" if math.isfinite(bound.max_loss) else "[)")


def log_weights(name: str, weights: Any, logs: Any) -> Any:
    """Normalised log weights, from exactly one of weights and their logarithms."""
    if (weights is None) == (logs is None):
        raise PacRegistryError(f"Give {name} or log_{name}, not both.")
    if logs is None:
        with np.errstate(divide="ignore"):
            logs = np.log(checked(name, weights, 0, math.inf, "[)"))
    else:
        logs = checked(f"log_{name}", logs, -math.inf, math.inf, "[)")
    if logs.ndim != 1 or not logs.size:
        raise PacRegistryError(f"{name} must be a list with at least one entry, not of shape {logs.shape}.")
    top = np.argmax(logs)
    if logs[top] == -math.inf:
        raise PacRegistryError(f"{name} are all zero, so they are no distribution.")
    logs = logs - logs[top]
    with np.errstate(under="ignore"):
        others = np.exp(logs)
    others[top] = 0
    return logs - np.log1p(others.sum())


def aligned(**values: Any) -> None:
    """Arrays pair up by position, so pandas objects whose labels differ would be paired wrongly."""
    labelled = [
        (name, value.index)
        for name, value in values.items()
        if hasattr(getattr(value, "index", None), "equals")
    ]
    for name, index in labelled[1:]:
        if not index.equals(labelled[0][1]):
            raise PacRegistryError(
                f"{labelled[0][0]} and {name} have different indexes. Align them, or pass their values."
            )


def single(name: str, array: Any) -> float:
    if np.ndim(array):
        raise PacRegistryError(f"{name} must be one number here, not an array of shape {np.shape(array)}.")
    return float(array)


def setting(bound: Bound, n: Any, delta: Any) -> dict[str, Any]:
    """n, delta and the bound's set parameters, by the names that its formulas use."""
    require_given(bound)
    return {
        "n": count("n", n, bound.min_n, f" for {bound.name}" if bound.min_n > 1 else ""),
        "delta": probability("delta", delta),
        **{name: np.float64(value) for name, value in bound.settings.items()},
    }


def require_given(bound: Bound) -> None:
    missing = [parameter.name for parameter in bound.parameters if parameter.kind == "given"]
    if missing:
        raise PacRegistryError(
            f"{bound.name} needs {' and '.join(missing)}, which is a fact about the problem and is never "
            f"tuned. Set it, as in '{bound.name}:{','.join(f'{name}=...' for name in missing)}'."
        )


def plain(array: Any) -> Any:
    """A Python scalar for a 0-dimensional result, and the array otherwise."""
    return np.asarray(array).item() if np.ndim(array) == 0 else array
