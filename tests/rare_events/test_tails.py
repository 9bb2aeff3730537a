"""measure_tail against exact tails, and each way in which it can end."""

import itertools
import math
import os
import pickle

import numpy as np
import pytest
from scipy import special, stats

from pacregistry import PacRegistryWarning, diagnose, lower_limit, measure_tail, optimal_posterior
from pacregistry.rare_events.particles import Particles
from pacregistry.reports import new_figure
from pacregistry.reports.plots.prior import plot_diagnosis, plot_tail
from support import refused

ORDER_OF_MAGNITUDE = math.log(10)
SMALL = {"particles": 32, "steps": 4}
long_only = pytest.mark.skipif(os.environ.get("HYPOTHESIS_PROFILE") != "long", reason="takes ten seconds")
short_runs_expected = pytest.mark.filterwarnings("ignore:.*It got down to risk")


def negative_share(z):
    return (z < 0).mean(axis=1)


def half_space(z):
    """Uniform on [0, 1], so the mass up to r is r."""
    return special.ndtr(z.sum(axis=1) / math.sqrt(z.shape[1]))


def clusters(z):
    return (z.reshape(len(z), -1, 10).argmax(axis=2) != 0).mean(axis=1)


def staircase(z):
    """Five values, each a hundred times rarer than the one above."""
    return 1 - np.minimum(np.floor(-special.log_ndtr(z[:, 0]) / math.log(100)), 4) / 4


def binomial_mass(items, most):
    return sum(math.comb(items, k) for k in range(most + 1)) / 2**items


@pytest.mark.parametrize(
    ("risk", "dimension", "r", "mass"),
    [
        pytest.param(clusters, 200, 0.015, 1e-20, marks=long_only),
        (clusters, 50, 0.015, 1e-5),
        (negative_share, 100, 0.05, binomial_mass(100, 5)),
        (half_space, 5, 1e-30, 1e-30),
        (lambda z: special.ndtr(z.max(axis=1)), 12, 0.1, 1e-12),
        (staircase, 3, 0, 1e-8),
    ],
)
def test_exact_tails_at_the_default_settings(risk, dimension, r, mass):
    tail = measure_tail(risk, dimension, down_to=r)
    assert tail.status == "complete"
    assert tail.log_mass_up_to(r) == pytest.approx(math.log(mass), abs=ORDER_OF_MAGNITUDE)
    assert tail.lower_log_mass(r, delta=0.01) < math.log(mass)


def test_the_whole_curve_is_measured():
    tail = measure_tail(negative_share, 20, steps=10)
    r = np.arange(21) / 20
    np.testing.assert_allclose(tail.log_mass_up_to(r), stats.binom(20, 0.5).logcdf(range(21)), atol=0.7)
    assert tail.log_mass_up_to(1) == 0


def standard_errors_off(risk, dimension, r, mass, runs):
    """With four particles and two moves a level, the moves hardly mix and many runs die."""
    tails = (measure_tail(risk, dimension, down_to=r, particles=4, steps=2, seed=s) for s in range(runs))
    estimates = np.exp([tail.log_mass_up_to(r) for tail in tails])
    return (estimates.mean() - mass) / stats.sem(estimates)


def inflate(monkeypatch, factor):
    """Overstate the share that survives each level, up to 1. The particles stay the same."""
    honest = Particles.survival

    def inflated(self, level):
        survival = honest(self, level)
        return survival * factor / max(factor * survival.mean(), 1)

    monkeypatch.setattr(Particles, "survival", inflated)


@short_runs_expected
@pytest.mark.parametrize("problem", [(negative_share, 5, 0, 1 / 32), (half_space, 2, 0.03, 0.03)])
def test_the_estimate_is_unbiased_and_an_inflated_one_is_not(problem, monkeypatch):
    assert abs(standard_errors_off(*problem, runs=400)) < 3
    inflate(monkeypatch, 1.4)
    assert standard_errors_off(*problem, runs=150) > 3


def failure_rates(runs):
    """The labels are coin flips, so every linear classifier has true risk 1/2."""
    failures = []
    for seed in range(runs):
        random = np.random.default_rng(seed)
        signed = random.standard_normal((60, 40)) * random.choice([-1, 1], 40)
        tail = measure_tail(lambda z, x=signed: negative_share(z @ x), 60, particles=48, steps=2, seed=seed)
        failures.append(
            [tail.certify("germain", n=40, delta=0.5, drawn=d).value < 0.5 for d in (False, True)]
        )
    return np.mean(failures, axis=0)


@short_runs_expected
def test_on_noise_the_certificate_rarely_fails_and_an_inflated_one_does(monkeypatch):
    assert np.all(failure_rates(40) <= 0.5)
    inflate(monkeypatch, 2)
    assert np.all(failure_rates(20) > 0.5)


def test_lower_bounds_split_delta():
    tail = measure_tail(half_space, 2, down_to=1e-3, **SMALL)
    estimate = tail.log_mass_up_to([0.01, 0.1])
    assert tail.lower_log_mass(0.01, delta=0.05) == pytest.approx(estimate[0] + math.log(0.05))
    assert tail.lower_log_mass([0.1, 0.01], delta=0.05) == pytest.approx(estimate[::-1] + math.log(0.025))
    on_curve = tail.lower_log_mass([1e-3, 0.01, 1e-4], delta=0.05, curve=True)
    assert on_curve[0] == pytest.approx(tail.log_mass_up_to(1e-3) + math.log(0.05 / (tail.levels - 1)))
    assert on_curve[0] < on_curve[1] <= estimate[0] + math.log(0.05 / (tail.levels - 1))
    assert on_curve[2] == -math.inf


def test_a_seed_fixes_the_result():
    def measured(seed):
        return measure_tail(half_space, 2, down_to=1e-3, seed=seed, **SMALL)

    fresh = measured(None)
    assert measured(fresh.seed).log_mass_up_to(1e-3) == fresh.log_mass_up_to(1e-3)
    assert measured(1).log_mass_up_to(1e-3) != measured(2).log_mass_up_to(1e-3)


def test_repeats_are_averaged_and_counted_in_the_union_bound():
    one, three = (measure_tail(half_space, 2, down_to=1e-3, repeats=count, **SMALL) for count in (1, 3))
    spread = three.spread(1e-3)
    assert three.levels == 3 * one.levels
    assert spread.low < three.log_mass_up_to(1e-3) < spread.high
    assert math.exp(three.log_mass_up_to(1e-3)) == pytest.approx(np.exp(spread.log_masses).mean())
    with refused("two repeats"):
        one.spread(1e-3)


def test_workers_give_the_same_result():
    pytest.importorskip("joblib")
    seen = []
    here, there = (
        measure_tail(
            lambda z: (z < 0).mean(axis=1), 10, repeats=2, n_jobs=jobs, progress=seen.append, **SMALL
        )
        for jobs in (1, 2)
    )
    assert here.spread(0).log_masses.tolist() == there.spread(0).log_masses.tolist()
    assert seen[: len(seen) // 2] == seen[len(seen) // 2 :]
    assert [(report.repeat, report.risk) for report in seen[-2:]] == [(1, 0), (2, 0)]


@pytest.mark.parametrize(
    ("risk", "lowest"),
    [(lambda z: np.full(len(z), 0.3), 0.3), (lambda z: 0.2 + np.tanh(z[:, 0] ** 2) / 2, 0.2)],
)
def test_a_stall_stops_and_says_so(risk, lowest):
    with pytest.warns(PacRegistryWarning, match="stalled"):
        tail = measure_tail(risk, 1, particles=64, steps=10)
    assert (tail.status, tail.lowest_risk) == ("stalled", pytest.approx(lowest))
    assert tail.levels < 40
    assert tail.log_mass_up_to(0.1) == -math.inf


def test_one_particle_below_a_plateau_is_no_stall():
    """The lower risk turns up only after 18 levels, which leaves too few for it to reach the median."""
    levels, lower = [], []

    def risk(z):
        if len(levels) == 18 and not lower:
            lower.append(z[0, 0])
        return np.where(np.isin(z[:, 0], lower), 0.2, 0.3)

    with pytest.warns(PacRegistryWarning):
        tail = measure_tail(risk, 1, down_to=0.2, particles=256, steps=2, progress=levels.append)
    assert tail.schedule.status == "complete"


def test_the_union_bound_covers_the_levels_after_a_run_dies():
    with pytest.warns(PacRegistryWarning, match="no particle survived"):
        tail = measure_tail(half_space, 2, down_to=1e-6, particles=3, steps=2, seed=3)
    assert len(tail.runs[0].stages) < tail.levels == tail.certify("germain", n=100, delta=0.05).levels


def test_the_budget_is_kept():
    rows = []

    def counted(z):
        rows.append(len(z))
        return half_space(z)

    with pytest.warns(PacRegistryWarning, match="budget"):
        tail = measure_tail(counted, 2, budget=5000, repeats=2, **SMALL)
    assert 4500 < sum(rows) <= 5000
    assert [len(run.stages) for run in tail.runs] == [tail.levels / 2] * 2


@pytest.mark.parametrize("slow_repeat", [0, 1])
def test_the_time_limit_is_kept(slow_repeat, monkeypatch):
    """The clock jumps past the limit at the third level of the pilot, or of the second run."""
    clock = [0]
    monkeypatch.setattr("time.monotonic", lambda: clock[0])

    def tick(report):
        if (report.repeat, report.level) == (slow_repeat, 3):
            clock[0] = 61 if slow_repeat else 21

    with pytest.warns(PacRegistryWarning, match="budget"):
        tail = measure_tail(half_space, 2, down_to=1e-3, seconds=60, progress=tick, **SMALL)
    assert len(tail.runs[0].stages) == 3
    assert (tail.levels > 3) == bool(slow_repeat)


def interrupted_at(call, **options):
    calls = itertools.count()

    def risk(z):
        if next(calls) == call:
            raise KeyboardInterrupt
        return negative_share(z)

    with pytest.warns(PacRegistryWarning, match="interrupted"):
        return measure_tail(risk, 20, **SMALL, **options)


def test_ctrl_c_in_the_pilot_leaves_nothing_to_report():
    tail = interrupted_at(30)
    assert "pilot alone" in repr(tail)
    for ask in (lambda: tail.certify("germain", n=20, delta=0.05), lambda: tail.log_mass_up_to(0.5)):
        with refused("pilot alone"):
            ask()


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_in_the_second_runs_keeps_their_whole_levels(n_jobs):
    if n_jobs > 1:
        pytest.importorskip("joblib")

    def risk(z):
        """It stops in the middle of a level, in a second run, which has more particles than the pilot."""
        risks = (z < 0).mean(axis=1)
        if len(z) == 32 and risks.mean() < 0.25:
            raise KeyboardInterrupt
        return risks

    whole = measure_tail(negative_share, 20, repeats=2, **SMALL)
    with pytest.warns(PacRegistryWarning, match="interrupted"):
        cut = measure_tail(risk, 20, repeats=2, n_jobs=n_jobs, **SMALL)
    certificate = cut.certify("germain", n=20, delta=0.05)
    assert cut.status == "interrupted"
    assert 2 < len(cut.runs[0].stages) == len(cut.runs[1].stages) < whole.levels / 2
    assert certificate.levels == whole.levels
    assert certificate.risk == pytest.approx(negative_share(certificate.models).mean())
    assert cut.spread(0.45).log_masses == pytest.approx(whole.spread(0.45).log_masses)


def test_the_moment_of_ctrl_c_cannot_raise_a_lower_bound():
    """Under the level reached, the estimate is still changing, and one could wait for a high one."""

    def stopped_at(level):
        def watch(report):
            if (report.repeat, report.level) == (1, level):
                raise KeyboardInterrupt

        with pytest.warns(PacRegistryWarning, match="interrupted"):
            return measure_tail(half_space, 2, down_to=1e-3, progress=watch, **SMALL)

    r = np.geomspace(1e-3, 1, 30)
    whole = measure_tail(half_space, 2, down_to=1e-3, **SMALL)
    for cut, curve in itertools.product(map(stopped_at, (1, 3, 6)), (False, True)):
        bounds, wanted = (tail.lower_log_mass(r, delta=0.1, curve=curve) for tail in (cut, whole))
        reached = r >= cut.runs[0].stages[-1].level.risk
        np.testing.assert_allclose(bounds, np.where(reached, wanted, -np.inf))


def starts_to_drift():
    calls = itertools.count()
    return lambda z: negative_share(z) / (1 + (next(calls) > 20))


@pytest.mark.parametrize(
    ("risk", "words"),
    [
        (lambda z: np.where(z[:, 0] > 3, np.nan, 1 - half_space(z)), ("NaN",)),
        (lambda z: np.full(len(z), np.inf), ("inf",)),
        (lambda z: negative_share(z)[:, None], ("shape (16, 1)", "(16,)")),
        (lambda z: 0.5, ("shape ()",)),
        (lambda z: None, ("risk function", "None")),
        (lambda z: 100 * negative_share(z), ("outside the range [0, 1]", "max_loss")),
        (lambda z: negative_share(z) - 0.2, ("outside the range",)),
        (lambda z: np.random.default_rng().random(len(z)), ("different values", "random")),
        (lambda z: negative_share(z - z.mean(axis=0)), ("different values", "other rows")),
        (lambda z: np.linspace(0, 1, len(z)), ("different values", "its position")),
        (lambda z: np.append(0, negative_share(z[1:])), ("different values", "its position")),
        (starts_to_drift(), ("different values", "earlier calls")),
        ([0.1, 0.2], ("must be a function", "RiskPrior")),
    ],
)
def test_bad_risk_functions(risk, words):
    with refused(*words):
        measure_tail(risk, 12, **SMALL)


def test_a_risk_function_may_write_into_its_input_and_reuse_its_output():
    outputs = {size: np.empty(size) for size in (16, 32)}

    def careless(z):
        outputs[len(z)][:] = negative_share(z)
        z[:] = 1
        return outputs[len(z)]

    first, second = (measure_tail(risk, 10, **SMALL).log_mass_up_to(0) for risk in (careless, negative_share))
    assert first == second


@pytest.mark.parametrize(
    "argument",
    [
        {"particles": 1},
        {"particles": 10**9},
        {"steps": 0},
        {"repeats": 1.5},
        {"repeats": 10**9},
        {"down_to": 5},
        {"seed": -1},
        {"budget": 10},
        {"seconds": 0},
        {"keep": 0},
        {"n_jobs": 0},
        {"max_loss": 0},
        {"progress": True},
    ],
)
def test_bad_arguments(argument):
    with refused(*argument):
        measure_tail(negative_share, 10, **argument)


@pytest.fixture(scope="module")
def tail():
    return measure_tail(negative_share, 40, down_to=0.05, repeats=2, particles=32, steps=10)


def test_results_from_the_prior_say_that_they_are_estimates(tail):
    setting = {"n": 100, "delta": 0.05}
    prior = pickle.loads(pickle.dumps(tail)).prior
    found = diagnose("maurer", prior, 0.08, **setting)
    assert found.shortest_r > tail.lowest_risk
    assert found.verdict == "too little mass"
    assert "an estimate" in found.explanation
    assert "appears to have less mass" in found.finding
    assert "estimate" not in diagnose("maurer", prior, 1e-6, **setting).explanation
    assert "estimate" in optimal_posterior("maurer", prior, **setting).meaning.lower()
    assert "estimate" in plot_diagnosis(found, new_figure().add_subplot()).get_title()
    with refused("measured tail", "no lower bound"):
        lower_limit("maurer", prior, **setting)


def test_a_stalled_tail_claims_nothing_below_the_risks_that_it_reached():
    """The prior has mass 1e-9 on risk 0, which no slope leads to. A posterior there gets 0.0275."""
    setting = {"n": 1000, "delta": 0.05}
    with pytest.warns(PacRegistryWarning, match="stalled"):
        stalled = measure_tail(lambda z: np.where(z[:, 0] > 6, 0, 0.5), 1, particles=16, steps=2)
    with refused("measured tail", "no lower bound"):
        lower_limit("maurer", stalled.prior, **setting)
    found = diagnose("maurer", stalled.prior, 0.05, **setting)
    assert (found.verdict, found.shortest_r) == ("unknown", None)
    assert found.lower_limit <= 0.0275


def test_the_figure_of_listed_risks_says_what_it_is_about():
    axes = plot_diagnosis(diagnose("maurer", [0.7, 0.8], 0.4, n=100, delta=0.05), new_figure().add_subplot())
    assert "these 2 predictors alone" in axes.texts[0].get_text()


@pytest.mark.parametrize(("target", "certain"), [(0.1, False), (0.4, True)])
def test_the_figure_tells_certain_from_estimated(tail, target, certain):
    axes = plot_tail(tail, "maurer", target, n=400, delta=0.05, ax=new_figure().add_subplot())
    estimate, limit = axes.lines[:2]
    assert "estimate" in estimate.get_label()
    assert "confidence" in limit.get_label()
    assert estimate.get_linestyle() != limit.get_linestyle()
    assert np.nanmax(limit.get_ydata() - estimate.get_ydata()) < math.log10(0.05)
    assert ("passes the sufficient" in " ".join(axes.texts[0].get_text().split())) == certain
