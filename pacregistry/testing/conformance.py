"""The conformance suite, and its checks for a bound of class B(D, b).

A check that fails raises AssertionError. The checks on B_min use the two-point prior with mass q on the risk
r and mass 1 - q on risk 0. "Log mass" means log(1 - q).
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from pacregistry import margins
from pacregistry.arguments import inputs
from pacregistry.assumptions.check import check
from pacregistry.bounds.bound import Bound
from pacregistry.bounds.registry.lookup import BoundLike, get
from pacregistry.bounds.statistics import StatisticBound, VoteBound
from pacregistry.certificates.certify import certify
from pacregistry.errors import PacRegistryError
from pacregistry.evaluation.compiled_bound import compile_bound
from pacregistry.hints import Floats, Numbers, Reals
from pacregistry.pickling import public_in
from pacregistry.prior_mass.b_min import b_min
from pacregistry.prior_mass.q_bar import requirement
from pacregistry.statuses import MassStatus, Validity
from pacregistry.testing import strategies
from pacregistry.testing.losses_votes import (
    LossReference,
    VoteReference,
    check_code,
    check_directions,
    check_failure_rates,
)
from pacregistry.validity.audit.search import audit
from pacregistry.validity.proof import prove

if TYPE_CHECKING:
    import pytest

# The solvers handle log masses down to -1e15, and `check_inversion` steps to both sides of this one.
_MIN_LOG_MASS = -1e14
# B_min is defined for every delta below 1, though no certificate takes one above 1/2.
_MAX_DELTA = 0.999


@public_in("pacregistry.testing")
@dataclass(frozen=True)
class ReferenceValue:
    """An expected value of a `Bound`, computed independently of its declaration.

    Args:
        value: What `certify` must give.
        x: The empirical risk.
        d: The divergence.
        n: The number of examples.
        delta: The failure probability.
        parameters: A value for each parameter that is not set.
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

    def found(self, bound: Bound) -> float:
        """The value that the bound gives on these inputs."""
        bound = bound.set(**self.parameters)
        _expect(not bound.parameters, f"{self} must set every parameter of {bound.name}.")
        return float(certify(bound, self.x, divergence=self.d, n=self.n, delta=self.delta, assume=True))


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
    """`prove` does not refute the bound. "unknown" passes, since a new theorem may be beyond the prover."""
    proof = prove(bound)
    _expect(proof.status != Validity.REFUTED, proof)


def check_audit(bound: Bound) -> None:
    """`audit` finds no counterexample. For a proved or cited bound, this tests the proof or the citation."""
    result = audit(bound)
    _expect(result.passed, result)


def _checked_b_min(problem: strategies.Problem, r: Reals, log_mass: Numbers) -> Floats:
    """B_min, checked against direct evaluations of b, so that a NaN or a constant cannot pass the tests.

    The prior, taken as the posterior, has risk q r and divergence D(1). So B_min lies between b(0, D(1)) and
    b(q r, D(1)). It equals the first if q = 0, and the second if q = 1.
    """
    logs = np.asarray(log_mass, dtype=float)
    values = np.asarray(b_min(problem.bound, r, log_mass=logs, assume=True, n=problem.n, delta=problem.delta))
    mean = -np.expm1(logs) * r
    setting = inputs.setting(problem.bound, problem.n, problem.delta)
    with np.errstate(all="ignore"):
        low, high = (compile_bound(problem.bound).value(x, 0.0, setting) for x in (0 * mean, mean))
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
    """B_min does not decrease in r or in q, as Theorem 2 of Picard-Weibel et al. 2025 implies."""

    @_for_all(
        examples,
        problem=strategies.problems(bound, max_delta=_MAX_DELTA),
        risks=st.lists(strategies.risks(bound), min_size=2, max_size=5),
        logs=st.lists(strategies.log_masses(), min_size=2, max_size=5),
    )
    def _(problem: strategies.Problem, risks: list[float], logs: list[float]) -> None:
        # Include q = 0 and q = 1, where B_min is known exactly.
        r, log_mass = np.sort(risks)[:, None], np.sort([0, *logs, -math.inf])[::-1]
        values = _checked_b_min(problem, r, log_mass)
        for name, table in (("r", values), ("q", values.T)):
            decreases = table[1:] < table[:-1] * (1 - np.copysign(margins.ACCURACY, table[:-1]))
            _expect(
                not decreases.any(),
                f"B_min decreases in {name}: at r = {r.ravel()} and log(1 - q) = {log_mass} it is\n{values}",
            )


def check_inversion(bound: Bound, examples: int) -> None:
    """A little more mass than Q-bar reaches the target, and a little less does not."""

    @_for_all(
        examples,
        problem=strategies.problems(bound, max_delta=_MAX_DELTA),
        r=strategies.risks(bound),
        fraction=st.floats(-0.1, 1.1),
    )
    def _(problem: strategies.Problem, r: float, fraction: float) -> None:
        floor, ceiling = _checked_b_min(problem, r, [0, -math.inf])
        target = max(float(floor + fraction * (ceiling - floor)), 0)
        if not math.isfinite(target):
            return
        needed = requirement(problem.bound, r, target, assume=True, n=problem.n, delta=problem.delta)
        log_mass = max(float(needed.log_mass), _MIN_LOG_MASS)
        step = 2 * margins.ACCURACY * max(1, -log_mass)
        more, less = _checked_b_min(problem, r, [min(log_mass + step, 0), log_mass - step])
        context = (
            f"for r = {r!r} and target {target!r}, where log Q-bar = {needed.log_mass!r} ({needed.status})"
        )
        if needed.status != MassStatus.UNREACHABLE:
            _expect(more <= target * (1 + margins.ACCURACY), f"More mass gives {more!r}, {context}")
        if needed.status != MassStatus.NONE:
            _expect(less >= target * (1 - margins.ACCURACY), f"Less mass gives {less!r}, {context}")


def check_reference_values(bound: Bound, references: Sequence[object]) -> None:
    """The bound gives each of the expected values."""
    kind: type[ReferenceValue | LossReference | VoteReference] = ReferenceValue
    if isinstance(bound, StatisticBound):
        kind = VoteReference if isinstance(bound, VoteBound) else LossReference
    for position, case in enumerate(references):
        if not isinstance(case, kind):
            raise AssertionError(f"The reference values of {bound.name} must each be a {kind.__name__}.")
        actual = case.found(bound)
        _expect(
            math.isclose(actual, case.value, rel_tol=case.tolerance),
            f"Reference value {position} of {bound.name} is {case.value!r}, but the bound is {actual!r}.",
        )


def _checks_for(bound: Bound, references: Sequence[object], examples: int) -> dict[str, Callable[[], None]]:
    """The checks that apply to this bound, by name."""
    if not isinstance(bound, StatisticBound):
        checks: dict[str, Callable[..., None]] = {
            "assumptions": check_assumptions,
            "validity": check_validity,
            "audit": check_audit,
            "stochastic-order": partial(check_stochastic_order, examples=examples),
            "inversion": partial(check_inversion, examples=examples),
        }
    elif bound.formula is None:
        checks = {"failure-rates": check_failure_rates, "code": check_code}
    else:
        checks = {"failure-rates": check_failure_rates, "directions": check_directions}
    if references:
        checks["reference-values"] = partial(check_reference_values, references=references)
    return {name: partial(run, bound) for name, run in checks.items()}


def parametrize_with_checks(
    bounds: Iterable[BoundLike],
    reference_values: Mapping[str, Sequence[ReferenceValue | LossReference | VoteReference]] | None = None,
    *,
    examples: int = 25,
) -> "pytest.MarkDecorator":
    """A pytest mark that runs a test once for each bound and each conformance check.

    The test takes one argument, `check`, and calls it.

    For a bound of class B(D, b), the checks are that assumptions A1 and A2 are proved, that neither `prove`
    nor `audit` refutes the bound, that B_min does not decrease as the prior's risks grow stochastically, and
    that Q-bar inverts B_min. A validity of "unknown" passes. For a `LossBound` or a `VoteBound`, the main
    check is that the failure probability is at most delta, on problems whose true risk is known.

    Args:
        bounds: Bounds of any kind, or their names.
        reference_values: Expected values, by the bound's name. Compute them independently of the declaration.
        examples: The number of random problems for each check on B_min. They are the same on every run.
    """
    import pytest

    cases, unused = [], dict(reference_values or {})
    for bound in map(get, bounds):
        checks = _checks_for(bound, unused.pop(bound.name, ()), examples)
        cases += [pytest.param(run, id=f"{bound.spec}-{name}") for name, run in checks.items()]
    if unused:
        raise PacRegistryError(f"reference_values names {', '.join(unused)}, which is not among the bounds.")
    return pytest.mark.parametrize("check", cases)
