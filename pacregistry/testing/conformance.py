"""Checks that every bound should pass. Each raises AssertionError with what went wrong."""

import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from pacregistry import margins
from pacregistry.arguments import inputs
from pacregistry.assumptions.check import check
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import BoundLike, get
from pacregistry.bounds.statistics import StatisticBound
from pacregistry.certificates.certify import certify
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.compiled_bound import model_of
from pacregistry.hints import Floats, Numbers, Reals
from pacregistry.pickling import public_in
from pacregistry.prior_mass.b_min import b_min
from pacregistry.prior_mass.q_bar import requirement
from pacregistry.statuses import MassStatus, Validity
from pacregistry.testing import losses_votes, strategies
from pacregistry.testing.losses_votes import LossReference, VoteReference
from pacregistry.validity.audit.search import audit
from pacregistry.validity.proof import prove

if TYPE_CHECKING:
    import pytest

# The solvers handle log masses down to -1e15, and the test steps to both sides of this one.
_LEAST_LOG_MASS = -1e14
# B_min is defined for every delta below 1, though no certificate takes one above 1/2.
_LARGEST_DELTA = 0.999


@public_in("pacregistry.testing")
@dataclass(frozen=True)
class ReferenceValue:
    """A value of a `Bound`, worked out independently of its declaration.

    Args:
        value: What `certify` must give.
        x: The empirical risk.
        d: The divergence.
        n: The number of examples.
        delta: The failure probability.
        parameters: A value for each open parameter.
        tolerance: The relative error that is allowed.
    """

    value: float
    _: KW_ONLY
    x: float
    d: float
    n: int
    delta: float
    parameters: Mapping[str, float] = field(default_factory=dict)
    tolerance: float = 1e-7


def _expect(condition: object, message: object) -> None:
    if not condition:
        raise AssertionError(message)


def _for_all(examples: int, **drawn: st.SearchStrategy[object]) -> Callable[[Callable[..., None]], None]:
    """Run the decorated property at once, with the same examples every time."""
    seeded = settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
        # Explaining reruns a failure hundreds of times, and the message already says what went wrong.
        phases=[Phase.generate, Phase.shrink],
    )
    return lambda test: seeded(given(**drawn)(test))()


def check_assumptions(bound: Bound) -> None:
    """A1 and A2 are proved."""
    report = check(bound)
    _expect(report.passed, report)


def check_validity(bound: Bound) -> None:
    """A refuted bound fails. An unknown one does not, since a new theorem may be beyond the rules."""
    proof = prove(bound)
    _expect(proof.status != Validity.REFUTED, proof)


def check_audit(bound: Bound) -> None:
    """The audit runs even on a bound that is proved or cited, as a test of the proof or the citation."""
    result = audit(bound)
    _expect(result.passed, result)


def _checked_b_min(problem: strategies.Problem, r: Reals, log_mass: Numbers) -> Floats:
    """B_min, held to values that come straight from b, so that no NaN and no constant can pass for it.

    With the prior as its own posterior, d is D(1). So B_min lies between b there at risk 0 and b there at the
    prior's mean risk q r. It is the first if q = 0, and the second if q = 1.
    """
    logs = np.asarray(log_mass, dtype=float)
    values = np.asarray(b_min(problem.bound, r, log_mass=logs, assume=True, n=problem.n, delta=problem.delta))
    mean = -np.expm1(logs) * r
    setting = inputs.setting(problem.bound, problem.n, problem.delta)
    with np.errstate(all="ignore"):
        low, high = (model_of(problem.bound).value(x, 0.0, setting) for x in (0 * mean, mean))
    low = np.where(logs == -math.inf, high, low)
    above = values >= low - np.abs(np.nan_to_num(low)) * margins.ACCURACY
    below = values <= high + np.abs(high) * margins.ACCURACY
    _expect(
        (above & below).all(),
        f"At r = {np.ravel(r)} and log(1 - q) = {log_mass}, B_min must lie between\n{low}\nand\n{high}\nbut "
        f"it is\n{values}",
    )
    return values


def check_stochastic_order(bound: Bound, examples: int) -> None:
    """Theorem 2 on scaled Bernoullis: B_min does not decrease in r or in q."""

    @_for_all(
        examples,
        problem=strategies.problems(bound, max_delta=_LARGEST_DELTA),
        risks=st.lists(strategies.risks(bound), min_size=2, max_size=5),
        logs=st.lists(strategies.log_masses(), min_size=2, max_size=5),
    )
    def _(problem: strategies.Problem, risks: list[float], logs: list[float]) -> None:
        # The two ends of q are where B_min is known.
        r, log_mass = np.sort(risks)[:, None], np.sort([0, *logs, -math.inf])[::-1]
        values = _checked_b_min(problem, r, log_mass)
        for name, table in (("r", values), ("q", values.T)):
            falls = table[1:] < table[:-1] * (1 - np.copysign(margins.ACCURACY, table[:-1]))
            _expect(
                not falls.any(),
                f"B_min decreases in {name}: at r = {r.ravel()} and log(1 - q) = {log_mass} it is\n{values}",
            )


def check_inversion(bound: Bound, examples: int) -> None:
    """A little more mass than Q-bar reaches the target, and a little less does not."""

    @_for_all(
        examples,
        problem=strategies.problems(bound, max_delta=_LARGEST_DELTA),
        r=strategies.risks(bound),
        share=st.floats(-0.1, 1.1),
    )
    def _(problem: strategies.Problem, r: float, share: float) -> None:
        floor, ceiling = _checked_b_min(problem, r, [0, -math.inf])
        target = max(float(floor + share * (ceiling - floor)), 0)
        if not math.isfinite(target):
            return
        found = requirement(problem.bound, r, target, assume=True, n=problem.n, delta=problem.delta)
        log_mass = max(float(found.log_mass), _LEAST_LOG_MASS)
        step = 2 * margins.ACCURACY * max(1, -log_mass)
        more, less = _checked_b_min(problem, r, [min(log_mass + step, 0), log_mass - step])
        context = (
            f"for r = {r!r} and target {target!r}, where log Q-bar = {found.log_mass!r} ({found.status})"
        )
        if found.status != MassStatus.UNREACHABLE:
            _expect(more <= target * (1 + margins.ACCURACY), f"More mass gives {more!r}, {context}")
        if found.status != MassStatus.NONE:
            _expect(less >= target * (1 - margins.ACCURACY), f"Less mass gives {less!r}, {context}")


def check_reference_values(bound: Bound, values: Sequence[object]) -> None:
    """`certify` gives each of the values."""
    for case in values:
        if not isinstance(case, ReferenceValue):
            raise AssertionError(f"The reference values of {bound.name} must each be a ReferenceValue.")
        at = bound.set(**case.parameters)
        _expect(not at.parameters, f"{case} must set every parameter of {bound.name}.")
        found = certify(at, case.x, divergence=case.d, n=case.n, delta=case.delta, assume=True).value
        _expect(
            math.isclose(found, case.value, rel_tol=case.tolerance), f"b is {found!r}, but expected {case}"
        )


def _checks(bound: Bound, references: Sequence[object], examples: int) -> dict[str, Callable[[], None]]:
    """The checks that apply to this bound, by name."""
    found: dict[str, Callable[[], None]] = {
        "assumptions": functools.partial(check_assumptions, bound),
        "validity": functools.partial(check_validity, bound),
        "audit": functools.partial(check_audit, bound),
        "stochastic-order": functools.partial(check_stochastic_order, bound, examples),
        "inversion": functools.partial(check_inversion, bound, examples),
    }
    if references:
        found["reference-values"] = functools.partial(check_reference_values, bound, references)
    return found


def parametrize_with_checks(
    bounds: Iterable[BoundLike],
    reference_values: Mapping[str, Sequence[ReferenceValue | LossReference | VoteReference]] | None = None,
    *,
    examples: int = 25,
) -> "pytest.MarkDecorator":
    """A pytest mark that runs a test once for each bound and check. The test calls its argument `check`.

    A `Bound` must have A1 and A2 proved, must not be refuted by `prove` or `audit`, and must give a B_min
    that grows with the stochastic order and that Q-bar inverts. A validity of "unknown" passes. A `LossBound`
    or a `VoteBound` is tried on problems whose true risk is known.

    Args:
        bounds: Bounds of any kind, or their names.
        reference_values: For a bound's name, values that were worked out independently of the code.
        examples: How many random problems each property is tried on. They are the same on every run.
    """
    import pytest

    cases, waiting = [], dict(reference_values or {})
    for bound in map(get, bounds):
        values = waiting.pop(bound.name, ())
        if isinstance(bound, StatisticBound):
            checks = losses_votes.checks(bound, values)
        else:
            checks = _checks(bound, values, examples)
        cases += [pytest.param(run, id=f"{bound.spec}-{name}") for name, run in checks.items()]
    if waiting:
        raise PacRegistryError(f"reference_values names {', '.join(waiting)}, which is not among the bounds.")
    return pytest.mark.parametrize("check", cases)
