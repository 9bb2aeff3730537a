import json
import math
import pickle
from dataclasses import replace

import numpy as np
import pytest

from pacregistry import Bound, Case, Parameter, audit, get
from pacregistry.validity.audit.audited_bound import bernoulli_losses, unit_losses
from pacregistry.validity.audit.confirmation import confirm
from pacregistry.validity.audit.counterexample import Sample, World
from pacregistry.validity.audit.families.aimed import Hint
from pacregistry.validity.audit.search import _findings, refute
from support import KL, E, K, refused, rows
from validity.recompute import assert_recomputes

TV, HELLINGER = "abs(t - 1)/2", "(sqrt(t) - 1)^2"
HOEFFDING = "sqrt(log(1/delta)/(2*n))"
CATONI = f"(1 - exp(-lam*x - {E}))/(1 - exp(-lam))"
LAM = Parameter("lam", 0, "oo")
UNBOUNDED = {"max_loss": "oo"}


def formula(b, D=KL, parameters=(), settings=None, **more):
    return Bound("f", D=D, b=b, parameters=parameters, **more).set(**(settings or {}))


def given(bernoulli_value, unit_loss_value="1/4"):
    values = {"bernoulli_value": bernoulli_value, "unit_loss_value": unit_loss_value}
    return Parameter("v", 0, "oo", kind="given", **values)


def gaussian(term, own, **settings):
    return formula(f"x + {E}/lam + lam*{term}/2", KL, [LAM, given(own)], settings, **UNBOUNDED)


@pytest.mark.parametrize("row", rows("validity/formulas.json"), ids=lambda row: row["b"])
def test_formulas_whose_validity_is_known(row):
    parameters = [Parameter(**parameter) for parameter in row.get("parameters", [])]
    bound = formula(row["b"], row["D"], parameters, max_loss=row.get("max_loss", 1))
    case = refute(bound)
    assert (case is None) == row["valid"]
    if case:
        assert_recomputes(bound, case)


INVALID = {
    "best of M": [
        formula(f"x + sqrt(x*{K}) + {K}/2"),
        formula(f"x + 2*{E}"),
        formula(f"floor(10*klinv(x, {K}))/10"),
        formula("x + sqrt(d/(4*n*delta))", "(t - 1)^2"),
        formula("klinv(x, log(1/delta)/n)"),
        formula(f"x + 0.4*sqrt({K}/2)", max_loss=0.5),
    ],
    "large problems": [
        formula(f"x + 0.9995*sqrt({K}/2)"),
        formula(f"x + 0.995*sqrt({K}/2)", min_n=10**7),
        formula(f"x + sqrt(2*x*{K}) + 0.99*{K}"),
        formula(f"x + sqrt(1.99*x*{K}) + 2*{K}"),
        formula("klinv(x, (d + log(2*sqrt(n)) + 0.995*log(1/delta))/n)"),
        formula(f"1.582*x + 1.574*{E}"),
        formula(f"x + {E}/lam + 0.995*lam/8", KL, [LAM], {"lam": 0.001}),
        formula("x + (d + log(1/delta))/lam + 0.995*lam/(8*n)", KL, [Parameter("lam", 0, "2*n")]),
        formula("x + sqrt((0.995*log(d)/(a - 1) + log(4*n/delta))/(2*n))", "t^a", [Parameter("a", 1, "oo")]),
        formula(f"x + {E}/lam + c*lam/8.1 + (c - 1)^2", KL, [LAM, Parameter("c", 1, 3)]),
    ],
    "spread posteriors": [
        formula(f"klinv(x, {K})", "1/t - 1"),
        formula(f"x + sqrt({K}/2)", "0.995*(t - 1)*log(t)"),
    ],
    "larger losses": [
        formula(f"x + 1.99*sqrt({K}/2)", max_loss=2),
        formula(f"x + 1000*sqrt({K}/2)", **UNBOUNDED),
    ],
    "given parameters": [
        gaussian("v", "scale/4"),
        gaussian("v", "scale^2*p*(1 - p)"),
        gaussian("0.995*v", "scale^2/4", v=7),
        formula(f"x + sqrt(2*v*{K})", KL, [given("scale^2*p*(1 - p)")], {"v": 0.01}),
    ],
    "tiny worlds": [
        formula(CATONI, KL, [Parameter("lam", 0, "oo", kind="uniform")]),
        formula(f"x + sqrt({E}/2)"),
        formula(f"klinv(x, {E})", min_n=8),
        formula(f"klinv(x, {E})", min_n=1000),
        formula(f"10*klinv(x/10, {E})", max_loss=10),
        formula("klinv(min(1, x + d), log(1/delta)/n)", TV),
        formula(f"x + 0.995*sqrt(d) + {HOEFFDING}", HELLINGER),
        formula(f"x + sqrt(d/2) + {HOEFFDING}", "-log(t)"),
    ],
    "aimed problems": [formula(f"Piecewise((klinv(x, {K}), d <= 7), (x, d < 7.1), (klinv(x, {K}), True))")],
}


@pytest.mark.parametrize(
    ("family", "bound"),
    [pytest.param(family, b, id=f"{family}-{b.b}") for family, bounds in INVALID.items() for b in bounds],
)
def test_each_family_refutes_what_those_before_it_cannot(family, bound):
    case = refute(bound)
    assert case.family == family
    assert_recomputes(bound, case)


@pytest.mark.parametrize(
    ("b", "D"),
    [
        ("klinv(x, (d + log(2*sqrt(n)/delta))/(n + 1))", KL),
        ("klinv(x, (d - log(1 + d) + log(2*sqrt(n)/delta))/n)", KL),
        ("klinv(x, max(d, log(2*sqrt(n)/delta))/n)", KL),
        ("klinv(x, (d + log(2*sqrt(n)/(delta + 1e-30)))/n)", KL),
        ("klinv(x, (d + log(1.05/delta))/n)", KL),
        (f"klinv(0.999*x, {K})", KL),
        (f"min(0.999, klinv(x, {K}))", KL),
        (f"x + sqrt(2*x*(1 - x)*{K}) + 0.98*{K}", KL),
        (f"x + max(sqrt(2*x*{K}), 2*{K})", KL),
        ("x + sqrt((d + log(1/delta))/(2*n - 1))", KL),
        ("x + sqrt(d/(2*n)) + sqrt(log(1/delta)/(2.1*n))", KL),
        (f"min((1 - exp(-x - {E}))/(1 - exp(-1)), (1 - exp(-4*x - {E}))/(1 - exp(-4)))", KL),
        (f"Piecewise((klinv(x, {K}), x < 1), (0.9, True))", KL),
        (f"x + 0.999*d + {HOEFFDING}", TV),
        (f"x + d*(1 - x) + {HOEFFDING}", TV),
        ("x + sqrt(d^2 + log(1/delta)/(2*n))", TV),
        (f"x + sqrt(d*(1 - d/3.9)) + {HOEFFDING}", HELLINGER),
        ("x + sqrt((d + 1)*log(1/delta)/(4*n))", "(t - 1)^2"),
        ("klinv(x, (-2*log(-d) + log(2*sqrt(n)/delta))/n)", "-sqrt(t)"),
        (f"klinv(x, {K})", "t*log(t)/log(3)"),
    ],
)
def test_mistakes_that_an_author_might_make(b, D):
    assert_recomputes(formula(b, D), refute(formula(b, D)))


@pytest.mark.parametrize(
    "bound",
    [
        formula(CATONI, KL, [LAM]),
        formula(f"Piecewise((1, x < 0.2), (klinv(x, {K}), True))"),
        formula(f"Piecewise((1, d < 2), (klinv(x, {K}), True))"),
        formula(f"x + sqrt({K}/2)", "(t - 1)*log(t)"),
        formula(f"x + 2*sqrt(d*(1 - d/4)) + sqrt(2 - d)/100 + {HOEFFDING}", HELLINGER),
        formula(f"ceil(100*klinv(x, {K}))/100"),
        formula("(x + (d + log(1/delta))/lam)/(1 - lam/(2*n))", KL, [Parameter("lam", 0, "2*n")]),
        formula(
            "(x + (d + log(1/delta))/lam)/(1 - lam/(2*n))", KL, [Parameter("lam", 0, "2*n")], {"lam": 99}
        ),
        formula(f"x + sqrt(2*v*{K}) + {K}", KL, [given("scale^2*p*(1 - p)")]),
        gaussian("v", "scale^2/4", v=1e-6),
        get("sub-gamma:variance=3,scale=0.2"),
    ],
    ids=lambda bound: str(bound.b),
)
def test_valid_bounds_pass_though_they_jump_or_violate_an_assumption(bound):
    result = audit(bound)
    assert result.passed
    assert result.cases > 1000
    assert 0 < result.worst.ratio <= 1 + 1e-9
    assert "no proof" in repr(result)


@pytest.mark.parametrize("bound", [formula(f"klinv(x, {K})", "-log(t)"), formula(f"klinv(x, {E})")], ids=str)
def test_a_report_does_not_depend_on_how_the_processor_orders_ties(bound, monkeypatch):
    argsort, reports = np.argsort, []

    def forwards(values, kind=None):
        return argsort(values, kind="stable")

    def backwards(values, kind=None):
        return forwards(values) if kind == "stable" else values.size - 1 - forwards(values[::-1])

    for sort in (forwards, backwards):
        monkeypatch.setattr(np, "argsort", sort)
        _findings.cache_clear()
        reports.append(audit(bound).families)
    assert reports[0] == reports[1]


def test_a_bound_that_attains_delta_passes():
    # With no errors and C large, Catoni's bound is the exact binomial one.
    assert audit("catoni-2007").worst.ratio == pytest.approx(1)
    assert "floats" not in repr(audit("catoni-2007"))


def test_the_kl_bound_without_a_moment_fails_at_large_delta():
    bound = formula(f"klinv(x, {E})")
    result = audit(bound)
    assert [family.name for family in result.families if family.counterexamples] == ["tiny worlds"]
    assert 0.5 < result.least_delta < result.counterexample.delta < 0.98
    for case in (result.counterexample, result.at_least_delta, result.worst):
        assert_recomputes(bound, case)
    assert f"was found is {result.least_delta}" in repr(result)


def test_every_counterexample_of_an_audit_recomputes():
    bound = formula(f"x + d/2 + {HOEFFDING}", TV, max_loss=2)
    result = audit(bound)
    assert result.counterexample.delta == 0.05
    assert result.least_delta == 1e-300
    assert result.no_bite == ("given parameters",)
    for family in result.families:
        for case in family.counterexamples[::3]:
            assert_recomputes(bound, case)
    assert pickle.loads(pickle.dumps(result)) == result


def test_a_value_that_is_set_is_the_one_tested():
    # lam/8 is halved, but only where lam is above 1.
    bound = formula(f"x + {E}/lam + min(lam, 1 + (lam - 1)/2)/8", KL, [LAM])
    assert audit(bound.set(lam=0.5)).passed
    assert refute(bound.set(lam=2)).parameters == {"lam": 2}


def test_a_loss_that_violates_the_condition_refutes_nothing():
    result = audit("sub-gaussian:variance=1e-6")
    assert result.passed
    assert result.bound.settings == {"variance": 1e-6}
    assert (result.worst.parameters["variance"], result.worst.scale) == (1e-6, 0.002)

    only_unit = audit(gaussian("v", None, v=1e-6))
    assert (only_unit.passed, only_unit.cases) == (True, 0)
    assert "says nothing" in repr(only_unit)
    with refused("v", "unit_loss_value"):
        audit(formula("x + v", KL, [given(None, None)]))


def test_a_given_lower_bound_is_not_taken_for_an_upper_one():
    # The condition is that the true risk is at most 1/v. No loss may be tried at a v above its tight value.
    bound = formula("1/v", KL, [given("1/(p*scale)", 1)], {"v": 10})
    assert audit(bound).passed


def test_the_report_names_the_families_that_tested_nothing():
    assert audit("chi-square").no_bite == ("spread posteriors", "larger losses", "given parameters")
    assert "Not tested on: spread posteriors" in repr(audit("chi-square"))
    assert audit(formula("1 + x")).cases == 0


def test_a_formula_that_is_not_real_is_refused():
    bound = formula("sqrt(x - 2)")
    with refused("not a real number"):
        audit(bound)
    assert refute(bound) is None


def test_hints_find_a_narrow_flaw_that_every_grid_misses():
    bound = formula(f"klinv(x, {K}) - max(0, 0.5 - 1000*abs(x - 0.237) - abs(d/n - 0.0013)*1000)")
    assert refute(bound) is None
    case = refute(bound, [Hint(math.nan, 1), Hint(x=0.237, d=1.3, n=1000)])
    assert case.family == "aimed problems"
    assert_recomputes(bound, case)


def test_a_huge_number_of_predictors_prints(cli):
    line = f"audit --D {KL} --b 'x + 0.9995*sqrt({K}/2)' --format json".replace(KL, f"'{KL}'")
    [row] = json.loads(cli(line, 1).out)["rows"]
    assert row["predictors"].startswith("1e")
    case = refute(formula(f"x + 0.9995*sqrt({K}/2)"))
    assert case.log_predictors > 1e4
    assert f"predictors={row['predictors']}" in repr(case)


class TestConfirmation:
    """Cases that a search might wrongly suspect."""

    def case(self, **changes):
        return replace(Case(10, 0.05, 1, {}, errors=2, true_risk=0.3, failure=1.0), **changes)

    def confirm(self, bound, **changes):
        return confirm(bernoulli_losses(bound), self.case(**changes))

    def test_only_counts_at_which_the_bound_fails_are_added(self):
        bound = formula("Piecewise((1, x < 0.15), (x, True))")
        found = self.confirm(bound)
        assert found.fewest_errors == 2
        assert found.failure == pytest.approx(45 * 0.3**2 * 0.7**8)
        assert self.confirm(bound, delta=0.3) is None

    def test_a_failure_probability_of_exactly_delta_is_none(self):
        bound = formula("1 - delta^(1/n)")
        assert self.confirm(bound, n=1, errors=0, true_risk=0.95 - 1e-15) is None

    def test_a_spread_posterior_needs_many_predictors(self):
        bound = formula("x", TV)
        assert self.confirm(bound, weight=0.5, predictors=10**100)
        assert self.confirm(bound, weight=0.5, predictors=1000) is None

    def test_the_declaration_is_respected(self):
        ranged = formula("x + 0*lam", KL, [Parameter("lam", 0, "2*n")])
        assert self.confirm(ranged, parameters={"lam": 19.0})
        assert self.confirm(ranged, parameters={"lam": 20.0}) is None
        assert self.confirm(formula("x", min_n=11)) is None
        assert self.confirm(formula("x"), scale=2.0, true_risk=0.6) is None
        assert self.confirm(formula("x", KL, [given("scale^2/4")], {"v": 0.2}), parameters={"v": 0.2}) is None

    def test_an_infinite_divergence_refutes_nothing(self):
        assert self.confirm(formula("x + d", "-log(t)"), predictors=2) is None

    def test_a_world_counts_only_the_samples_that_fail(self):
        # On A the prior has b = 0.18305 and risk 0.188. On B the second predictor has 0.8922 and 0.9.
        losses = unit_losses(formula(f"klinv(x, {E})"))
        samples = Sample((1, 0), (0.89, 0.11), {}, 0, 0), Sample((0, 1), (0.0, 1.0), {}, 0, 0)
        case = self.case(n=1, world=World((0.9, 0.1), ((0, 1), (1, 0)), (0.89, 0.11), samples))
        assert confirm(losses, replace(case, delta=0.98)).failure == 1
        assert confirm(losses, replace(case, delta=0.97)) is None


def test_a_failure_just_above_delta_does_not_print_as_delta():
    case = Case(1, 0.999999999, 1, {}, 0, 0.5, 1.0)
    assert float(str(case).split(" = ")[-1].removesuffix(" delta")) == pytest.approx(1 + 1e-9, abs=1e-15)
