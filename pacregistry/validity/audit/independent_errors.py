"""The search over problems with independent errors, which all families but the tiny worlds share.

For each problem (see `problems`), it finds the smallest error probability p at which the bound is below the
true risk. At that p, a predictor with as few as k errors is likeliest to exist, so the failure probability is
largest. A random local search then tries problems near those that came closest to failing.

Every open parameter takes its best value for the problem. That value does not depend on the sample, so it is
a legitimate choice for a fixed parameter too.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import sympy

from pacregistry import symbols
from pacregistry.arithmetic.batches import flatten, take
from pacregistry.atoms import contains_atom
from pacregistry.hints import Floats, Mask
from pacregistry.validity.audit import binomial
from pacregistry.validity.audit.audited_bound import AuditedBound, NamedFloatArrays
from pacregistry.validity.audit.confirmation import confirm
from pacregistry.validity.audit.counterexample import Case
from pacregistry.validity.audit.findings import SUSPECT_RATIO, USUAL_DELTA, Findings, argsort_descending
from pacregistry.validity.audit.problems import MAX_LOG_COUNT, MAX_N, MAX_P, Problems, count_digits

# This many bisections shrink an interval of length 70 to 1e-12.
_BISECTIONS = 46
# For each ranking: how many problems get their window summed term by term, and how many become candidates.
_SHORTLIST, _CANDIDATES = 24, 3
# Each round of the local search tries _NEIGHBOURS problems around each of up to _CENTRES others, a factor of
# about exp(step) away. A constant that is 0.5% too small fails within some 15% of where the bound is tight.
_LOCAL_STEPS, _NEIGHBOURS, _CENTRES = (0.6, 0.25, 0.08), 24, 16


def bisect(holds: Callable[[Floats], Mask], inside: Floats, outside: Floats) -> Floats:
    """The last point from `inside` towards `outside` at which a predicate holds, if it changes only once."""
    for _ in range(_BISECTIONS):
        middle = (inside + outside) / 2
        held = holds(middle)
        inside, outside = np.where(held, middle, inside), np.where(held, outside, middle)
    return inside


@dataclass(frozen=True)
class _Failures:
    """Problems, each with the smallest error probability `p` at which the bound fails.

    `log_window` is log F, or an upper bound on it. F is the probability that one given predictor's error
    count lies in the window that ends at k.
    """

    problems: Problems
    setting: NamedFloatArrays
    p: Floats
    log_window: Floats

    @property
    def log_failure(self) -> Floats:
        return binomial.log_at_least_one(self.log_window, self.problems.log_count)

    @property
    def log_ratio(self) -> Floats:
        return self.log_failure - np.log(self.problems.delta)

    @property
    def tightness(self) -> Floats:
        """log(M/delta)/log(1/F). Whatever the size of the problem, it is near 1 where the bound is tight."""
        return (self.problems.log_count - np.log(self.problems.delta)) / -self.log_window


def _failures(subject: AuditedBound, problems: Problems) -> tuple[_Failures, int]:
    """The problems on which the bound fails for some p, and the number on which b is not real."""
    guess, groups, scale = problems.chernoff_p, problems.groups, problems.scale
    setting = subject.settings | {"n": problems.n, "delta": problems.delta}
    setting |= subject.given_values(guess, scale)
    setting = subject.tune(subject.tunable, problems.empirical_risk(guess), groups, setting)
    excess = subject.excess(groups, setting)
    value = subject.value(problems.empirical_risk(guess), excess, setting)
    # Lowering p below k/n would not make the window likelier. If k = 0, p = 0.001/n is as good as p = 0.
    min_p = np.maximum(problems.errors, 1e-3) / problems.n
    given_in_divergence = subject.bound.D.has(*map(sympy.Symbol, subject.tight))
    given_depend_on_p = any(formula.has(sympy.Symbol("p")) for formula in subject.tight.values())

    def fails(p: Floats) -> Mask:
        at_p = setting | subject.given_values(p, scale)
        excess_at_p = subject.excess(groups, at_p) if given_in_divergence else excess
        is_too_low = subject.value(problems.empirical_risk(p), excess_at_p, at_p) < scale * p
        return is_too_low & subject.admits(p, scale)

    if given_depend_on_p or np.any(problems.weight < 1):
        # Here b depends on p. Bisecting on log(-log(1 - p)) resolves both ends of (0, 1).
        start = np.where(fails(guess), guess, MAX_P)
        can_fail = fails(start)
        ends = np.log(-np.log1p(-np.array([start, min_p])))
        p = -np.expm1(-np.exp(bisect(lambda z: fails(-np.expm1(-np.exp(z))), *ends)))
    else:
        p = np.maximum(value / scale, min_p)
        can_fail = (p < MAX_P) & subject.admits(p, scale)
    setting |= subject.given_values(p, scale)
    in_range = subject.in_range(setting)
    log_window = binomial.log_window_upper_bound(problems.errors, problems.n, p)
    failures, _ = flatten(_Failures(problems, setting, p, log_window))
    return take(failures, can_fail & in_range), int(np.sum(np.isnan(value) & in_range))


def _neighbours(failures: _Failures, step: float, max_n: float, random: np.random.Generator) -> Problems:
    """Random problems near the tightest ones."""
    # One centre for each order of magnitude of n. Otherwise all would lie near the same local maximum.
    order = argsort_descending(failures.tightness)
    _, firsts = np.unique(np.round(np.log10(failures.problems.n[order])), return_index=True)
    centres = take(failures.problems, np.repeat(order[np.sort(firsts)[:_CENTRES]], _NEIGHBOURS))
    # The factors multiply n, the odds of k/n and the odds of w. n keeps two digits, and w three decimals.
    factors = np.exp(step * random.standard_normal((3, centres.n.size)))
    n = centres.n * factors[0]
    unit = 10 ** np.maximum(np.floor(np.log10(n)) - 1, 0)
    n = np.clip(np.round(n / unit) * unit, 1, min(max_n, MAX_N))
    odds = factors[1] * centres.errors / (centres.n - centres.errors)
    weight = 1 - np.round(1 / (1 + factors[2] * centres.weight / (1 - centres.weight)), 3)
    return replace(
        centres,
        n=n,
        errors=np.minimum(np.round(n * odds / (1 + odds)), n - 1),
        weight=np.where((weight > 0) & (weight < 1), weight, centres.weight),
    )


def _candidates(subject: AuditedBound, failures: _Failures) -> list[Case]:
    """The problem with the highest failure ratio, then a few that seem to refute the bound."""
    problems, log_ratio = failures.problems, failures.log_ratio
    unusual_delta = np.where(problems.delta == USUAL_DELTA, 0, MAX_LOG_COUNT)
    size = np.log(problems.n) + problems.log_count + unusual_delta
    suspect = np.flatnonzero(log_ratio > 0)
    highest_ratio = argsort_descending(log_ratio)
    simplest = suspect[np.lexsort((-log_ratio[suspect], size[suspect]))]
    clearest = suspect[argsort_descending(failures.tightness[suspect])]
    smallest_delta = suspect[np.lexsort((size[suspect], problems.delta[suspect]))]

    chosen: dict[int, _Failures] = {}
    for ranking in (highest_ratio, simplest, clearest, smallest_delta):
        top = take(failures, ranking[:_SHORTLIST])
        top = replace(top, log_window=binomial.log_window(top.problems.errors, top.problems.n, top.p))
        if ranking is highest_ratio:
            rows = argsort_descending(top.log_ratio)[:1]
        else:
            rows = np.flatnonzero(top.log_ratio > math.log(SUSPECT_RATIO))[:_CANDIDATES]
        chosen |= {ranking[row]: take(top, row) for row in rows}
    return [_as_case(subject, failure) for failure in chosen.values()]


def _as_case(subject: AuditedBound, failure: _Failures) -> Case:
    problem = failure.problems
    leading, exponent = count_digits(problem.log_count)
    scale = float(f"{problem.scale:.15g}")
    return Case(
        n=int(problem.n),
        delta=float(problem.delta),
        predictors=int(leading) * 10 ** int(exponent),
        parameters={p.name: float(failure.setting[p.name]) for p in subject.bound.family.parameters},
        errors=int(problem.errors),
        true_risk=scale * float(failure.p),
        failure=float(np.exp(failure.log_failure)),
        scale=scale,
        weight=round(float(problem.weight), 15),
        fewest_errors=max(int(problem.errors) - binomial.WINDOW + 1, 0),
    )


@np.errstate(all="ignore")
def search_problems(subject: AuditedBound, problems: Problems, local_search: bool = True) -> Findings:
    """Test the bound on these problems and, with `local_search`, on others near the tightest."""
    random = np.random.default_rng(0)
    failures, not_real = _failures(subject, problems)
    tested, candidates = failures.p.size, _candidates(subject, failures)
    # Each neighbour would need a numerical constant of its own.
    is_costly = contains_atom(subject.bound.b, lambda atom: atom.costly, symbols.n)
    for step in _LOCAL_STEPS if local_search and not is_costly else ():
        if not failures.p.size or any(case.ratio > 2 for case in candidates):
            break
        failures, _ = _failures(subject, _neighbours(failures, step, subject.limits.max_n, random))
        tested += failures.p.size
        candidates += _candidates(subject, failures)
    return Findings(tested, tuple(candidates), partial(confirm, subject), not_real)
