"""`certify`: from an observed risk and divergence to a bound that holds."""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from typing import Any

import numpy as np

from pacregistry.assumptions.gate import admitted
from pacregistry.certificates.evidence import Evidence, one_of, require_usable
from pacregistry.certificates.grids import fixed_grid, grid_size, open_of_kind
from pacregistry.certificates.ledger import Ledger, Share, monte_carlo_inputs, risk_to_use, split_delta
from pacregistry.certificates.plan import Plan, tuned_values
from pacregistry.declaration.bound import Bound
from pacregistry.numerics import balls, inputs, tuning, wide
from pacregistry.numerics.batches import Batch, common_shape, in_blocks, spread, take
from pacregistry.numerics.model import Model, extra_rounding, model_of
from pacregistry.registry.lookup import BoundLike

# Covers the rounding of d, of the share of delta, and of b itself where balls do not confirm it.
_OUTWARD = 1e-13
_MOST_CONFIRMED = 256


@dataclass(frozen=True, eq=False)
class Certificate(Plan):
    """An upper limit `value` on the posterior's true risk, with the `parameters` used and the `ledger`.

    `risk` is the empirical risk that went into b, after any Monte Carlo step, and `divergence` is d.
    """

    value: Any
    risk: Any
    divergence: Any
    n: Any
    ledger: Ledger

    @property
    def confidence(self) -> Any:
        return self.ledger.confidence

    @property
    def vacuous(self) -> Any:
        return self.value >= self.untuned.max_loss

    @property
    def meaning(self) -> str:
        """What the certificate says, in one line."""
        if np.ndim(self.value):
            return "Each value is a certificate of its own, at its own confidence; they do not hold jointly."
        draws = " and Monte Carlo draws" if len(self.ledger) > 1 else ""
        shown = Context(6, ROUND_CEILING).create_decimal(repr(self.value))
        return (
            f"Over fresh samples of {self.n:.0f} examples{draws}, a limit computed this way is below the "
            f"posterior's true risk with probability at most {self.ledger.total:.12g}; here the limit is "
            f"{shown}{', which is vacuous' if self.vacuous else ''}."
        )

    def __float__(self) -> float:
        return float(self.value)

    def __format__(self, spec: str) -> str:
        return format(self.value, spec) if spec else repr(self)

    def __repr__(self) -> str:
        shown = {"value": self.value, "confidence": self.confidence, "parameters": self.parameters}
        return (
            f"{type(self).__name__}({self.untuned.name!r}, "
            f"{', '.join(f'{k}={v!r}' for k, v in shown.items())})"
        )


def upper_value(model: Model, x: Any, excess: wide.Number, data: Batch, confirm: bool = True) -> Batch:
    """b at flat points, rounded up, and d."""
    d = spread(wide.add(excess, model.divergence.at_one(data)), x.shape)
    value = np.array(model.extended_value(x, excess, data))
    model.require_real(value)
    capped = value <= 1
    finite = np.flatnonzero(np.isfinite(wide.log(wide.add(wide.absolute(d), 1.0))))
    points = take(data | {"x": x, "d": spread(excess, x.shape)}, finite)
    model.spot_check(points["x"], points["d"], points)
    for index, row in enumerate(finite if confirm else []):
        ball = model.enclose(take(points, index))
        if ball.is_finite():
            value[row] = balls.float_above(ball)
    rounded = value * (1 + np.copysign(_OUTWARD + extra_rounding(data), value))
    # A bound that is capped at 1 stays at 1.
    return {
        ".value": np.where(capped & (value < 1 + 1e-15), np.minimum(rounded, 1), rounded),
        ".d": wide.narrow(d),
    }


def bound_share(bound: Bound, delta: Any, choices: Any, grid_values: Any) -> Share:
    names = ", ".join(parameter.name for parameter in open_of_kind(bound, "fixed"))
    splits = [
        (inputs.plain(choices), "choices"),
        *([(inputs.plain(grid_values), f"values of {names}")] * bool(names)),
    ]
    return Share("PAC-Bayes bound", inputs.plain(delta), tuple(splits))


def certify(
    bound: BoundLike,
    risk: Any,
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
) -> Certificate:
    """An upper limit on the true risk of a posterior whose empirical risk is `risk`.

    Give one of `kl`, `renyi` (in nats, of the order in D) and `divergence` (d, or a (posterior, prior)
    pair). If `risk` is a mean over `mc_samples` posterior draws, `mc_delta` pays for that. `choices` counts
    the options, such as priors, that were declared before the data and picked from afterwards.

    An open uniform parameter is tuned for free. An open fixed one is picked from a grid, and paid for.
    """
    bound = admitted(bound, assume)
    inputs.aligned(risk=risk, n=n, kl=kl, renyi=renyi, divergence=divergence, mc_samples=mc_samples)
    model, uniform = model_of(bound), open_of_kind(bound, "uniform")
    setting, choices = inputs.setting(bound, n, delta), inputs.count("choices", choices)
    evidence = Evidence(bound, *one_of(kl, renyi, divergence))
    if evidence.pair is None and (np.any(choices > 1) or open_of_kind(bound, "fixed")):
        require_usable(bound, evidence.name, ("delta",))
    monte_carlo = monte_carlo_inputs(bound, setting["delta"], mc_samples, mc_delta)
    data = (
        {".risk": inputs.risk("risk", risk, bound), ".choices": choices}
        | setting
        | evidence.data
        | monte_carlo
    )
    confirm = math.prod(common_shape(data)) <= _MOST_CONFIRMED

    @np.errstate(all="ignore")
    def solve(block: Batch) -> Batch:
        shape = common_shape(block)
        block = block | {".x": spread(risk_to_use(block, bound.max_loss), shape)}
        picked = _pick_from_grid(bound, block, evidence.bound_value)
        block |= picked | {"delta": split_delta(block["delta"], block[".choices"] * picked[".grid"])}
        block |= tuning.best(evidence.bound_value, uniform, block)
        found = upper_value(model, block[".x"], evidence.excess(block), block, confirm)
        return found | {name: block[name] for name in (".x", ".grid", *(p.name for p in bound.parameters))}

    results = in_blocks(solve, data, 1024 if bound.parameters else 8192)
    shares = [bound_share(bound, setting["delta"], choices, results[".grid"])]
    if monte_carlo:
        shares.append(Share("Monte Carlo estimate", inputs.plain(monte_carlo[".mc_delta"])))
    return Certificate(
        bound,
        bound.settings | tuned_values(bound, results),
        inputs.plain(results[".value"]),
        inputs.plain(results[".x"]),
        inputs.plain(results[".d"]),
        inputs.plain(setting["n"]),
        Ledger(tuple(shares)),
    )


def _pick_from_grid(bound: Bound, block: Batch, value: Any) -> Batch:
    """The best grid value of each open fixed parameter, and the grid's size."""
    fixed, shape = open_of_kind(bound, "fixed"), block[".x"].shape
    picked = {name: np.ones(shape) for name in (".grid", *(parameter.name for parameter in fixed))}
    if not fixed:
        return picked
    keys = np.stack(
        [spread(block["n"], shape), spread(split_delta(block["delta"], block[".choices"]), shape)], 1
    )
    for n, delta in np.unique(keys, axis=0):
        rows = np.flatnonzero((keys == (n, delta)).all(axis=1))
        grid = fixed_grid(bound, float(n), float(delta))
        size = picked[".grid"][rows] = grid_size(grid)
        part = take(block, rows) | {name: column[:, None] for name, column in grid.items()}
        values = tuning.least(
            value, open_of_kind(bound, "uniform"), part | {"delta": split_delta(delta, size)}
        )
        best = np.argmin(np.broadcast_to(values, (size, rows.size)), axis=0)
        for name, column in grid.items():
            picked[name][rows] = column[best]
    return picked
