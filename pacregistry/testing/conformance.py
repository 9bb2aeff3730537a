"""Checks that every bound should pass. Each raises AssertionError with what went wrong."""

import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pacregistry.assumptions.report import check
from pacregistry.auditing.search import audit
from pacregistry.certificates.certificate import certify
from pacregistry.declaration.bound import Bound
from pacregistry.errors import PacRegistryError
from pacregistry.priors.masses import b_min, requirement
from pacregistry.registry.lookup import BoundLike, get
from pacregistry.testing import strategies

_ACCURACY = 1e-9


@dataclass(frozen=True)
class ReferenceValue:
    """b is `value` at these x, d, n, delta and `parameters`, to a relative `tolerance`."""

    value: float
    _: KW_ONLY
    x: float
    d: float
    n: int
    delta: float
    parameters: Mapping[str, float] = field(default_factory=dict)
    tolerance: float = 1e-7


def _expect(condition: Any, message: object) -> None:
    if not condition:
        raise AssertionError(message)


def _for_all(examples: int, **drawn: Any) -> Callable[[Any], None]:
    """Run the decorated property at once, with the same examples every time."""
    seeded = settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    return lambda test: seeded(given(**drawn)(test))()


def check_assumptions(bound: Bound) -> None:
    report = check(bound)
    _expect(report.passed, report)


def check_audit(bound: Bound) -> None:
    result = audit(bound)
    _expect(result.passed, result)


def check_stochastic_order(bound: Bound, examples: int) -> None:
    """Theorem 2 on scaled Bernoullis: B_min does not decrease in r or in q."""

    @_for_all(
        examples,
        problem=strategies.problems(bound),
        risks=st.lists(strategies.risks(bound), min_size=2, max_size=5),
        logs=st.lists(strategies.log_masses(), min_size=2, max_size=5),
    )
    def _(problem: strategies.Problem, risks: list[float], logs: list[float]) -> None:
        r, log_mass = np.sort(risks)[:, None], np.sort(logs)[::-1]
        values = b_min(problem.bound, r, log_mass=log_mass, assume=True, **problem.setting)
        for name, table in (("r", values), ("q", values.T)):
            falls = table[1:] < table[:-1] * (1 - np.copysign(_ACCURACY, table[:-1]))
            _expect(
                not falls.any(),
                f"B_min decreases in {name}: at r = {r.ravel()} and log(1 - q) = {log_mass} it is\n{values}",
            )


def check_inversion(bound: Bound, examples: int) -> None:
    """A little more mass than Q-bar reaches the target, and a little less does not."""

    @_for_all(
        examples, problem=strategies.problems(bound), r=strategies.risks(bound), share=st.floats(-0.1, 1.1)
    )
    def _(problem: strategies.Problem, r: float, share: float) -> None:
        def least(log_mass: Any) -> Any:
            return b_min(problem.bound, r, log_mass=log_mass, assume=True, **problem.setting)

        floor, ceiling = least([0, -math.inf])
        target = max(floor + share * (ceiling - floor), 0)
        if not math.isfinite(target):
            return
        found = requirement(problem.bound, r, target, assume=True, **problem.setting)
        log_mass = max(found.log_mass, -1e14)
        step = 2 * _ACCURACY * max(1, -log_mass)
        more, less = least([min(log_mass + step, 0), log_mass - step])
        context = (
            f"for r = {r!r} and target {target!r}, where log Q-bar = {found.log_mass!r} ({found.status})"
        )
        if found.status != "unreachable":
            _expect(more <= target * (1 + _ACCURACY), f"More mass gives {more!r}, {context}")
        if found.status != "none":
            _expect(less >= target * (1 - _ACCURACY), f"Less mass gives {less!r}, {context}")


def check_reference_values(bound: Bound, values: Sequence[ReferenceValue]) -> None:
    for case in values:
        at = bound.set(**case.parameters)
        _expect(not at.parameters, f"{case} must set every parameter of {bound.name}.")
        found = certify(at, case.x, divergence=case.d, n=case.n, delta=case.delta, assume=True).value
        _expect(
            math.isclose(found, case.value, rel_tol=case.tolerance), f"b is {found!r}, but expected {case}"
        )


def parametrize_with_checks(
    bounds: Iterable[BoundLike],
    reference_values: Mapping[str, Sequence[ReferenceValue]] | None = None,
    *,
    examples: int = 25,
) -> Any:
    """A pytest mark that runs a test once for each bound and check. The test calls its argument `check`.

    `reference_values` maps a bound's name to values worked out independently of the code.
    """
    import pytest

    cases, waiting = [], dict(reference_values or {})
    for bound in map(get, bounds):
        checks: dict[str, Callable[[], None]] = {
            "assumptions": functools.partial(check_assumptions, bound),
            "audit": functools.partial(check_audit, bound),
            "stochastic-order": functools.partial(check_stochastic_order, bound, examples),
            "inversion": functools.partial(check_inversion, bound, examples),
        }
        if values := waiting.pop(bound.name, None):
            checks["reference-values"] = functools.partial(check_reference_values, bound, values)
        cases += [pytest.param(run, id=f"{bound.spec}-{name}") for name, run in checks.items()]
    if waiting:
        raise PacRegistryError(f"reference_values names {', '.join(waiting)}, which is not among the bounds.")
    return pytest.mark.parametrize("check", cases)
