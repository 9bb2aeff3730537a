"""No search misses a narrow local minimum: in the weight w, along a frontier, or in a parameter."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq, minimize_scalar
from scipy.special import rel_entr

import pacregistry
from pacregistry import Bound, Parameter, RiskPrior, b_min_interval
from support import KL, refused

AT = {"n": 1000, "delta": 0.05, "assume": True}
SIGMOIDS = "x/10 + d/10000 + 1/(1+exp(300-d)) + 1/(1+exp(1000*(0.66-x)))"
STEPS = "x/10 + d/10000 + Piecewise((0,d<=300),(0.5,True)) + Piecewise((0,x<=0.64),(0.5,True))"
LAM = Parameter("lam", 0, "oo")


def two_point_prior(r, log_mass):
    return RiskPrior([0, r], log_weights=[log_mass, math.log(-math.expm1(log_mass))])


def test_a_cap_does_not_hide_the_best_parameter():
    # Both give Catoni's bound at the best temperature, but the second has no closed form for that.
    for temperature in ("lam", "log(1 + lam)"):
        b = f"min(1, x + {temperature}*(d + log(1/delta)) + 1/(8*n*{temperature}))"
        bound, at = Bound("b", D=KL, b=b, parameters=[LAM]), AT | {"n": 10_000}
        found = pacregistry.least_bound(bound, 0.9, log_mass=-12_500, **at)
        assert found.value == pytest.approx(0.79066414, abs=1e-8)
        assert pacregistry.b_min(found.bound, 0.9, log_mass=-12_500, **at) == pytest.approx(
            found.value, rel=1e-9
        )
        assert pacregistry.log_q_bar(bound, 0.9, 0.79066414, **at) == pytest.approx(-12_500, rel=1e-7)


@pytest.mark.parametrize(("b", "minimum"), [(SIGMOIDS, 0.092745), (STEPS, 0.092829)])
def test_a_minimum_between_two_steps(b, minimum):
    bound = Bound("b", D=KL, b=b)
    value = pacregistry.b_min(bound, 0.9, log_mass=-1000, **AT)
    assert value == pytest.approx(minimum, abs=1e-6)
    assert pacregistry.optimal_posterior(bound, two_point_prior(0.9, -1000), **AT).value == pytest.approx(
        value, rel=1e-9
    )
    assert pacregistry.log_q_bar(bound, 0.9, value, **AT) == pytest.approx(-1000, rel=1e-7)


@pytest.mark.parametrize("width", [1e-2, 1e-5, 1e-8])
def test_a_window_of_any_width_is_found_at_every_point_of_an_array(width):
    """Only weights w from where d falls to 300 up to where x passes its step escape both penalties."""
    opens = brentq(lambda w: (1 - w) * (1000 + math.log1p(-w)) + w * math.log(w) - 300, 0.5, 0.9, xtol=1e-16)
    steps = (
        f"Piecewise((0, d <= 300), (0.5, True)) + Piecewise((0, x <= {0.9 * (opens + width)}), (0.5, True))"
    )
    found = pacregistry.b_min(Bound("b", D=KL, b=f"x + {steps}"), np.full(150, 0.9), log_mass=-1000, **AT)
    assert found == pytest.approx(0.5, rel=1e-9)
    found = pacregistry.b_min(Bound("b", D=KL, b=f"x/10 + {steps}"), np.full(150, 0.9), log_mass=-1000, **AT)
    assert found == pytest.approx(0.09 * opens, rel=1e-9)


def test_a_jump_at_the_smallest_risk():
    bound = Bound("b", D=KL, b="ceil(10*x)/10 + d/100")
    expected = -math.log(0.25) / 100
    assert pacregistry.b_min(bound, 0.5, 0.75, **AT) == pytest.approx(expected, rel=1e-9)
    assert pacregistry.q_bar(bound, 0.5, expected, **AT) == pytest.approx(0.25, rel=1e-8)
    found = pacregistry.optimal_posterior(bound, RiskPrior([0, 0.5], [1, 3]), **AT)
    assert found.value == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    "well",
    [
        "1 - exp(-1000000*(lam - 3.7)^2)",
        "Piecewise((0, abs(lam - 3.7) < 0.001), (1, True))",
        "min(1, 1000*abs(lam - 3.7), 0.5 + (lam - 1)^2)",
        "min(1, ceil(abs(floor(100*lam) - 370)))",
        "1 - 1/(1 + 10^18*(lam - 3.7)^2)",
        "tanh(cosh(1000*(lam - 3.7)) - 1)",
    ],
)
def test_a_narrow_minimum_in_a_parameter(well):
    uniform = Parameter("lam", 0, "oo", kind="uniform")
    bound, tuned = (
        Bound("b", D=KL, b=f"x + d/100 + ({well})/10", parameters=[uniform]),
        Bound("b", D=KL, b="x + d/100"),
    )
    found = pacregistry.least_bound(bound, 0.3, 0.9, **AT)
    assert found.value == pytest.approx(pacregistry.b_min(tuned, 0.3, 0.9, **AT), rel=1e-9)
    assert found.parameters["lam"] == pytest.approx(3.7, abs=0.01)
    assert pacregistry.q_bar(bound, 0.3, found.value, **AT) == pytest.approx(0.1, rel=1e-8)
    assert pacregistry.optimal_posterior(
        bound, two_point_prior(0.3, math.log(0.1)), **AT
    ).value == pytest.approx(found.value, rel=1e-9)


@pytest.mark.parametrize(
    ("D", "b", "names"),
    [
        ("t^(1 + u)", "x + d/100 + Piecewise((0, abs(u - 3) < 0.001), (1, True))", "u"),
        ("t^(1 + u)", "x + d/100 - 1/(1 + 10^6*(u - 3)^2)", "u"),
        ("t^(1 + u)", "x + d/100 + tanh(1000*log(u/3))^2", "u"),
        (KL, "x + d + abs(u*v - 3) + abs(u - v)", "uv"),
    ],
)
def test_a_search_that_may_miss_gives_no_lower_bound(D, b, names):
    bound = Bound("b", D=D, b=b, parameters=[Parameter(name, 0, "oo") for name in names])
    with refused("could be too high", "'b:u=...'"):
        pacregistry.b_min(bound, 0.3, 1, **AT)
    with refused("could be too high", "'b:u=...'"):
        pacregistry.log_q_bar(bound, 0.3, 0.2, **AT)
    assert pacregistry.b_min(bound.set(**dict.fromkeys(names, 3)), 0.3, 1, **AT) < 7


@pytest.mark.parametrize("cost", ["lam/(8*n) + sqrt(1 + lam)/n", "exp(lam/n) - 1 - lam/n"])
def test_a_range_that_depends_on_n(cost):
    """The best temperature is at the top of its range for the first n, and inside it for the second."""
    lam = Parameter("lam", "sqrt(n)", "n/10", kind="uniform")
    bound = Bound("b", D=KL, b=f"x + (d + 1)/lam + {cost}", parameters=[lam])
    n = np.array([200, 10**6])
    found = pacregistry.least_bound(bound, 0.3, 0.99, **AT | {"n": n})
    assert found.parameters["lam"][0] == pytest.approx(20)
    for size, value in zip(n.tolist(), found.value, strict=True):
        at = AT | {"n": size}

        def at_temperature(lam, at=at):
            return pacregistry.b_min(bound.set(lam=lam), 0.3, 0.99, **at)

        ends = math.sqrt(size) + 1e-9, size / 10 - 1e-9
        minimum = min(minimize_scalar(at_temperature, bounds=ends).fun, at_temperature(ends[1]))
        assert value == pytest.approx(minimum, rel=1e-9)
        best = pacregistry.optimal_posterior(bound, two_point_prior(0.3, math.log(0.01)), **at)
        assert best.value == pytest.approx(minimum, rel=1e-9)


@pytest.mark.parametrize(
    ("D", "b", "top"),
    [("(sqrt(t) - 1)^2", "x + sqrt(d*(1 - d/4))/100", 0.01), ("abs(t - 1)/2", "x + d*(2 - d)/100", 0.01)],
)
def test_b_is_used_only_up_to_the_largest_d(D, b, top):
    """Beyond it, these fall again, and the first is not real."""
    bound = Bound("b", D=D, b=b)
    assert pacregistry.b_min(bound, 0.5, log_mass=[-1000, -1e9], **AT) == pytest.approx(top, rel=1e-9)
    assert pacregistry.optimal_posterior(bound, two_point_prior(0.5, -1000), **AT).value == pytest.approx(
        top, rel=1e-9
    )
    log_masses = pacregistry.log_q_bar(bound, 0.5, [0.99 * top, 1.01 * top], **AT)
    assert pacregistry.b_min(bound, 0.5, log_mass=log_masses[0], **AT) == pytest.approx(0.99 * top, rel=1e-9)
    assert log_masses[1] == -math.inf


@pytest.mark.parametrize("name", ["renyi", "alquier-guedj"])
def test_a_slowly_varying_parameter_in_d_draws_no_warning(name):
    family = pacregistry.get(name)
    bound = Bound(
        "b", D=family.D, b=family.b + family.parameters[0].symbol / 10**6, parameters=family.parameters
    )
    found = pacregistry.least_bound(bound, 0.3, 0.9, **AT)
    orders = found.parameters["alpha"] * np.array([1.001, 1.1, 3])
    assert all(found.value < pacregistry.b_min(bound.set(alpha=order), 0.3, 0.9, **AT) for order in orders)


def test_no_weight_on_the_poor_risk_costs_all_of_d_at_0():
    """For -log t that is infinite, so the lowest step of b is out of reach, and the prior is best."""
    bound = Bound("b", D="-log(t)", b="ceil(x) + d/100000")
    assert pacregistry.b_min(bound, 0.5, 0.75, **AT) == pytest.approx(1, rel=1e-9)
    assert pacregistry.sufficient_mass(bound, 0, 0.5, **AT) == 1
    # For a low power it is finite, but approached only very slowly.
    bound = Bound("b", D="1 - t^(1/100)", b="ceil(x) + d")
    assert pacregistry.b_min(bound, 0.5, 0.75, **AT) == pytest.approx(1 - 0.25**0.99, rel=1e-9)


# Each gives D, and d at weight w on the poor risk.
DIVERGENCES = [
    (KL, lambda w, p, q: rel_entr(1 - w, p) + rel_entr(w, q)),
    ("(t - 1)^2", lambda w, p, q: (q - w) ** 2 / (p * q)),
    ("abs(t - 1)/2", lambda w, p, q: q - w),
]
SLOPES = ["x/10 + {d}/20", "x/10 + sqrt({d} + 0.01)/10", "klinv(x, {d}/50)/5", "(x + {d})^2/10"]
STEP_FORMS = [
    "Piecewise((0, {s} <= {edge:.12f}), (1, True))",
    "(1 + tanh({steep}*({s} - {edge:.12f})))/2",
    "min(1, max(0, {steep}*({s} - {edge:.12f})))",
    "min(1, floor({s}/{edge:.12f}))",
]


@st.composite
def jagged(draw):
    """A two-point prior, and a monotone b whose steps in x and in d leave windows of weights between them."""
    r, log_mass = draw(st.floats(0.1, 1)), -draw(st.sampled_from([0.7, 3.0, 8.0]))
    p, q = math.exp(log_mass), -math.expm1(log_mass)
    D, divergence = draw(st.sampled_from(DIVERGENCES))
    top = divergence(0.0, p, q)
    share = f"(d/{top:.12f})"
    terms = [draw(st.sampled_from(SLOPES)).format(d=share)]
    for _ in range(draw(st.integers(1, 3))):
        opens, width = q * draw(st.floats(0.05, 0.85)), q * 10 ** draw(st.floats(-6, -1))
        for symbol, edge in ((share, divergence(opens, p, q) / top), ("x", r * (opens + width))):
            step = draw(st.sampled_from(STEP_FORMS)).format(s=symbol, edge=edge, steep=round(30 / width))
            terms.append(f"{draw(st.sampled_from([0.5, 0.1, 0.003]))}*{step}")
    cap = draw(st.sampled_from([0.4, 1, 10]))
    return Bound("jagged", D=D, b=f"min({cap}, 0.01 + {' + '.join(terms)})"), r, log_mass


@given(jagged())
def test_jagged_bounds_agree_with_their_enclosures(problem):
    bound, r, log_mass = problem
    enclosure = b_min_interval(bound, r, log_mass=log_mass, **AT)
    assert enclosure.low <= pacregistry.b_min(bound, r, log_mass=log_mass, **AT) <= enclosure.high
    found = pacregistry.optimal_posterior(bound, two_point_prior(r, log_mass), **AT)
    assert enclosure.low <= found.value <= enclosure.high
    # Q-bar is right if a little less mass fails, and a little more does not.
    target = 1.01 * found.value
    needed = pacregistry.log_q_bar(bound, r, target, **AT)
    around = b_min_interval(bound, r, log_mass=np.clip([needed - 1e-4, needed + 1e-4], -100, 0), **AT)
    assert around.low[1] <= target
    assert around.high[0] > target or needed == -math.inf
