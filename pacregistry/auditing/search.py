"""`audit`: a search for a finite problem on which a formula fails more often than delta."""

import html
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacregistry.auditing.counterexample import Case, confirm
from pacregistry.certificates.grids import open_of_kind
from pacregistry.declaration.bound import Bound
from pacregistry.declaration.parameter import constant
from pacregistry.errors import PacRegistryError
from pacregistry.numerics import tuning
from pacregistry.numerics.batches import Batch, in_blocks, take
from pacregistry.numerics.model import model_of
from pacregistry.numerics.progress import steps
from pacregistry.registry.lookup import BoundLike, get

SIZES = (1, 2, 3, 5, 8, 13, 20, 50, 100, 300, 1_000, 10_000, 100_000)
DELTAS = (0.05, 0.01, 0.2, 0.5, 0.9, 1e-4, 1e-12)
PREDICTORS = (1, 2, 5, 20, 100, 10**4, 10**8, 10**20, 10**100)
_MOST_SETTINGS = 64
_MOST_CONFIRMATIONS = 12


@dataclass(frozen=True)
class Audit:
    """`worst` has the highest failure probability, relative to delta, among the `cases` tried.

    If the audit failed, `worst` and `counterexample` are confirmed, and the latter is the simplest found.
    """

    bound: Bound
    worst: Case | None
    counterexample: Case | None
    cases: int

    @property
    def passed(self) -> bool:
        return self.counterexample is None

    def __repr__(self) -> str:
        if self.counterexample:
            return (
                f"{self.bound.spec} is not a valid bound. {self.counterexample}. Confirmed in "
                "ball arithmetic."
            )
        closest = f"Closest: {self.worst}." if self.worst else "It was vacuous in all of them."
        return (
            f"{self.bound.spec} passed {self.cases} cases. Passing is no proof that it is a valid "
            f"bound. {closest}"
        )

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(repr(self))}</p>"


def with_unit_loss(bound: Bound) -> Bound:
    """The bound with each given parameter at a value that every loss in [0, 1] satisfies."""
    for parameter in open_of_kind(bound.family, "given"):
        if parameter.unit_loss_value is not None:
            bound = bound.set(**{parameter.name: constant(parameter.unit_loss_value, parameter.name)})
        elif parameter in bound.parameters:
            raise PacRegistryError(
                f"The given parameter {parameter.name} of {bound.name} needs a unit_loss_value: a value that "
                "every loss in [0, 1] satisfies."
            )
    return bound


def _settings(bound: Bound) -> Batch:
    """Values of the open fixed parameters, as columns of equal length."""
    fixed = open_of_kind(bound, "fixed")
    count = min(23, max(2, int(_MOST_SETTINGS ** (1 / max(len(fixed), 1)))))
    axes = []
    for parameter in fixed:
        values = tuning.on_range(parameter, 3 * np.sinh(np.linspace(-2, 2, count)))
        short = [float(f"{value:.7g}") for value in values]
        axes.append(
            [
                *parameter.included_ends,
                *(
                    s if parameter.limits[0] < s < parameter.limits[1] else v
                    for s, v in zip(short, values, strict=True)
                ),
            ]
        )
    return {p.name: axis.reshape(-1, 1, 1, 1) for p, axis in zip(fixed, np.meshgrid(*axes), strict=True)}


def _error_counts(n: int) -> Any:
    shares = np.append(np.linspace(0, 0.95, 12), np.geomspace(1 / n, 0.3, 10))
    return np.arange(n) if n <= 24 else np.unique(np.append(np.round(n * shares), [2, 3, n - 1]))


@np.errstate(all="ignore")
def _scan(bound: Bound, n: int, loss: float) -> tuple[list[Case], int]:
    """The worst few cases at one sample size, and how many were tried."""
    from scipy.special import betaincc

    model, uniform = model_of(bound), open_of_kind(bound, "uniform")

    def value(part: Batch) -> Any:
        return model.extended_value(
            part[".x"], model.divergence.point_mass(np.log(part[".count"]), part), part
        )

    def solve(block: Batch) -> Batch:
        block = block | {".x": loss * block[".errors"] / n}
        block |= tuning.best(value, uniform, block)
        kept = {
            name: block[name] for name in (".errors", ".count", "delta", *(p.name for p in bound.parameters))
        }
        return kept | {".b": value(block)}

    data = {
        ".errors": _error_counts(n).astype(float),
        ".count": np.array(PREDICTORS, dtype=float)[:, None],
        "delta": np.array(DELTAS)[:, None, None],
        "n": np.float64(n),
        **{name: np.float64(setting) for name, setting in bound.settings.items()},
        **_settings(bound),
    }
    found = in_blocks(solve, data, 2048 if uniform else 16384)
    model.require_real(found[".b"])
    # Some valid bounds attain delta exactly, so b is rounded up. The running maximum keeps the argument
    # valid for a formula that breaks A1.
    found[".b"] = np.maximum.accumulate(np.maximum(found[".b"], 0) * (1 + 1e-14), axis=-1)
    total = found[".b"].size
    found = take(found, found[".b"] < loss)
    k = found[".errors"]
    one = betaincc(k + 1, n - k, found[".b"] / loss)
    failure = np.nan_to_num(-np.expm1(found[".count"] * np.log1p(-one)))
    ratio = failure / found["delta"]
    plain = np.flatnonzero((ratio > 1.01) & (found["delta"] == DELTAS[0]))
    rows = [*np.argsort(-ratio)[:2], *plain[np.lexsort((-ratio[plain], found[".count"][plain]))][:1]]
    cases = []
    for row in rows:
        point = {name: float(column[row]) for name, column in found.items()}
        parameters = bound.settings | {p.name: point[p.name] for p in bound.parameters}
        count = next(count for count in PREDICTORS if float(count) == point[".count"])
        cases.append(
            Case(n, point["delta"], count, parameters, int(k[row]), point[".b"], float(failure[row]))
        )
    return cases, total


def audit(bound: BoundLike) -> Audit:
    """Search n, delta, the number of predictors and the parameters for a failure probability above delta.

    A counterexample refutes the bound. Passing is no proof. Uniform parameters are tuned on the data, as
    their kind allows, and given ones take their `unit_loss_value`.
    """
    bound = with_unit_loss(get(bound))
    loss = min(bound.max_loss, 1.0)
    sizes = sorted({max(size, bound.min_n) for size in SIZES})
    scans = [_scan(bound, n, loss) for n in steps(sizes)]
    cases = [case for found, _ in scans for case in found]
    suspects = [case for case in cases if case.ratio > 1 + 1e-9]

    def first_confirmed(key: Any) -> Case | None:
        attempts = (confirm(bound, case, loss) for case in sorted(suspects, key=key)[:_MOST_CONFIRMATIONS])
        return next((case for case in attempts if case), None)

    worst = first_confirmed(lambda case: -case.ratio)
    simplest = (
        first_confirmed(lambda case: (case.delta != DELTAS[0], math.log(case.n * case.predictors))) or worst
    )
    if simplest is None and any(case.ratio > 1.001 for case in suspects):
        raise PacRegistryError(
            f"The audit of {bound.spec} is undecided. In floats it fails at "
            f"{max(suspects, key=lambda c: c.ratio)}, but ball arithmetic could not confirm that."
        )
    worst = worst or simplest or max(cases, key=lambda case: case.ratio, default=None)
    return Audit(bound, worst, simplest, sum(total for _, total in scans))
