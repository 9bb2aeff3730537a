"""Solving a certificate for one of its inputs: what it takes to reach a target."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacregistry.assumptions.gate import admitted
from pacregistry.certificates.evidence import Evidence, natural_argument, one_of
from pacregistry.certificates.ledger import monte_carlo_inputs, risk_to_use, split_delta
from pacregistry.certificates.plan import Plan, tuned_values
from pacregistry.errors import PacRegistryError
from pacregistry.numerics import inputs, tuning, wide
from pacregistry.numerics.batches import Batch, common_shape, in_blocks
from pacregistry.numerics.model import extra_rounding, model_of
from pacregistry.registry.lookup import BoundLike

LARGEST_COUNT = 2**53
# More than certify's own rounding, so that the certificate of a plan does reach its target.
_MARGIN = 3e-13


@dataclass(frozen=True, eq=False)
class Solution(Plan):
    """The `value` of the input `quantity` at which the target is just reached.

    `status` is "reachable" or "unreachable". When it is unreachable, the least count is inf and the largest
    risk or divergence is -inf. The plan holds for `bound`, whose parameters are set before the data.
    """

    quantity: str
    value: Any
    status: Any

    @property
    def n(self) -> Any:
        if self.quantity != "n":
            raise AttributeError(f"This plan is for {self.quantity}; read its value.")
        return self.value


def _first_true(test: Callable[[Any], Any], rungs: Any, size: int) -> tuple[Any, Any]:
    """Neighbouring integers at which `test` turns true, from the first rung at which it holds."""
    passes = np.broadcast_to(test(rungs[:, None]), (len(rungs), size))
    index = np.argmax(passes, axis=0)
    low, high = rungs[np.maximum(index - 1, 0)], rungs[index]
    while np.any(high - low > 1):
        middle = low + (high - low) // 2
        passed = test(middle)
        low, high = np.where(passed, low, middle), np.where(passed, middle, high)
    return high, passes.any(axis=0)


def _solve(bound: BoundLike, quantity: str, target: Any, assume: bool, **given: Any) -> Solution:
    """`given` holds the public function's other arguments."""
    bound = admitted(bound, assume)
    inputs.aligned(target=target, **given)
    model = model_of(bound)
    if quantity == "divergence":
        quantity = natural_argument(bound)
        given[quantity] = math.inf
    setting = inputs.setting(bound, given.get("n", bound.min_n), given["delta"])
    choices = inputs.count("choices", given["choices"])
    varying = ("n",) * (quantity == "n") + ("delta",) * bool(np.any(choices > 1))
    evidence = Evidence(bound, *one_of(*map(given.get, ("kl", "renyi", "divergence"))), varying)
    data = {
        ".risk": inputs.risk("risk", given.get("risk", 0), bound),
        ".target": inputs.checked("target", target, 0, math.inf, "[)"),
        ".choices": choices,
        **setting,
        **evidence.data,
        **monte_carlo_inputs(bound, setting["delta"], given["mc_samples"], given["mc_delta"]),
    }
    key, counting = quantity if quantity == "n" else f".{quantity}", quantity in ("n", "mc_samples")

    @np.errstate(all="ignore")
    def solve(block: Batch) -> Batch:
        [size] = common_shape(block)
        block = block | {"delta": split_delta(block["delta"], block[".choices"])}
        offset = wide.narrow(model.divergence.at_one(block)) if quantity == "divergence" else 0.0

        def at(code: Any) -> Batch:
            # Floats that are not negative are ordered as their bit patterns, so one bisection serves all.
            part = block | {key: code.astype(float) if counting else code.view(float) + offset}
            return part | {".x": risk_to_use(part, bound.max_loss)}

        def reaches(code: Any) -> Any:
            values = tuning.least(evidence.bound_value, bound.parameters, at(code))
            model.require_real(values)
            return (
                np.where(values == bound.max_loss, values, values * (1 + _MARGIN + 2 * extra_rounding(block)))
                <= block[".target"]
            )

        if counting:
            least = bound.min_n if quantity == "n" else 1
            rungs = np.unique(np.clip(np.geomspace(1, LARGEST_COUNT, 160).astype(np.int64), least, None))
            code, reachable = _first_true(reaches, rungs, size)
            code = np.where(reachable, code, rungs[-1])
            answer = np.where(reachable, code, np.inf)
        else:
            top = min(bound.max_loss, 1e300) if quantity == "risk" else 1e300
            rungs = np.array([0.0, top]).view(np.int64)
            first, limited = _first_true(lambda code: ~reaches(code), rungs, size)
            reachable = ~limited | (first > 0)
            code = np.where(limited, np.maximum(first - 1, 0), rungs[-1])
            answer = np.where(limited | (top < 1e300), at(code)[key], np.inf)
            answer = np.where(reachable, answer, -np.inf)
        point = at(code)
        tuned = tuning.best(evidence.bound_value, bound.parameters, point)
        return {".answer": answer, ".reachable": reachable} | tuned

    results = in_blocks(solve, data, 256)
    answer = inputs.plain(results[".answer"])
    if counting and isinstance(answer, float) and math.isfinite(answer):
        answer = int(answer)
    status = np.array(["unreachable", "reachable"], dtype=object)[results[".reachable"].astype(int)]
    return Solution(bound, tuned_values(bound, results), quantity, answer, status)


def sample_size(
    bound: BoundLike,
    risk: Any,
    target: Any,
    *,
    delta: Any,
    kl: Any = None,
    renyi: Any = None,
    divergence: Any = None,
    mc_samples: Any = None,
    mc_delta: Any = None,
    choices: Any = 1,
    assume: bool = False,
) -> Solution:
    """The least n at which this risk and divergence certify `target`. The arguments are `certify`'s."""
    return _solve(quantity="n", **locals())


def max_divergence(
    bound: BoundLike,
    risk: Any,
    target: Any,
    *,
    n: Any,
    delta: Any,
    mc_samples: Any = None,
    mc_delta: Any = None,
    choices: Any = 1,
    assume: bool = False,
) -> Solution:
    """The largest divergence that certifies `target`: KL, Renyi or d, as the result's `quantity` says."""
    return _solve(quantity="divergence", **locals())


def max_risk(
    bound: BoundLike,
    target: Any,
    *,
    n: Any,
    delta: Any,
    kl: Any = None,
    renyi: Any = None,
    divergence: Any = None,
    mc_samples: Any = None,
    mc_delta: Any = None,
    choices: Any = 1,
    assume: bool = False,
) -> Solution:
    """The largest empirical risk that certifies `target`."""
    return _solve(quantity="risk", **locals())


def mc_sample_size(
    bound: BoundLike,
    risk: Any,
    target: Any,
    *,
    n: Any,
    delta: Any,
    mc_delta: Any,
    kl: Any = None,
    renyi: Any = None,
    divergence: Any = None,
    choices: Any = 1,
    assume: bool = False,
) -> Solution:
    """The least number of Monte Carlo draws at which an estimated `risk` certifies `target`."""
    if mc_delta is None:
        raise PacRegistryError("mc_delta is needed to plan the number of Monte Carlo draws.")
    return _solve(quantity="mc_samples", mc_samples=1, **locals())
