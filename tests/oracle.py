"""A slow computation of the reference values at 400 bits, which shares no code with the library.

The formulas are typed out again here. flint's balls serve only as long floats.
"""

import functools
import math
from typing import NamedTuple

from flint import arb, ctx
from scipy.optimize import brentq


class Named(NamedTuple):
    """All that the oracle reads of a bound."""

    name: str
    settings: dict


def named(spec):
    """From text such as "renyi:alpha=2"."""
    name, _, settings = spec.partition(":")
    pairs = (setting.split("=") for setting in settings.split(",") if setting)
    return Named(name, {key: float(value) for key, value in pairs})


def precise(function):
    @functools.wraps(function)
    def wrapped(*arguments, **keywords):
        before, ctx.prec = ctx.prec, 400
        try:
            return function(*arguments, **keywords)
        finally:
            ctx.prec = before

    return wrapped


@precise
def klinv(x, c):
    """Newton's method from above, on u = -log(1 - p), in which kl is convex."""
    x, c = arb(x).mid(), arb(c).mid()
    if x >= 1 or c <= 0:
        return x
    if x == 0:
        return (-(-c).expm1()).mid()
    entropy = -x * x.log() - (1 - x) * (-x).log1p()
    u, near = (c + entropy) / (1 - x), x + (2 * x * c).sqrt() + 2 * c
    u = u.min(-(-near).log1p()) if near < 1 else u
    if u > 10**6 * (1 + entropy / (1 - x)):
        return arb(1)
    for _ in range(500):
        u = u.mid()
        p = -(-u).expm1()
        step = ((1 - x) * u - x * p.log() - entropy - c) * p / (p - x)
        u -= step
        if not abs(step) > u * 1e-45:
            return (-(-u).expm1()).mid()
    raise AssertionError("The oracle did not converge.")


def formulas(name, n, delta, lam=None, C=None, alpha=None):
    """D(t) and b(x, d)."""
    n, delta = arb(n), arb(delta)

    def k(d):
        return (d + (2 * n.sqrt() / delta).log()) / n

    def entropy(t):
        return t * t.log() if t > 0 else arb(0)

    def power(t):
        return t**alpha if t > 0 else arb(0)

    def shifted(x, shift):
        return shift + klinv((x + shift).min(arb(1)), -delta.log() / n)

    def catoni(x, d):
        # Left open, the temperature is the one that makes its two terms equal.
        best = lam or 1 / (8 * n * (d - delta.log())).sqrt()
        return x + best * (d - delta.log()) + 1 / (8 * n * best)

    def catoni_2007(x, d):
        # Left open, the infimum over C is the kl inverse.
        c = (d - delta.log()) / n
        return (-C * x - c).expm1() / (-C).expm1() if C else klinv(x, c)

    def garcia(x, d):
        h = k(d) * (1 - x) / 2
        return (((x + h).sqrt() + h.sqrt()) ** 2).min(arb(1))

    def le_cam(x, d):
        d = d.min(arb(2)).mid()
        return shifted(x, (d * (1 - d / 4)).sqrt())

    lam, C, alpha = (value and arb(value) for value in (lam, C, alpha))
    s = alpha and alpha / (alpha - 1)
    return {
        "catoni": (entropy, catoni),
        "catoni-2007": (entropy, catoni_2007),
        "mcallester": (entropy, lambda x, d: x + ((d + (n / delta).log()) / (2 * (n - 1))).sqrt()),
        "maurer": (entropy, lambda x, d: klinv(x, k(d))),
        "quadratic": (entropy, lambda x, d: ((x + k(d) / 2).sqrt() + (k(d) / 2).sqrt()) ** 2),
        "mixed-rate": (entropy, lambda x, d: x + (2 * x * k(d)).sqrt() + k(d)),
        "garcia-perez": (entropy, garcia),
        "renyi": (
            power,
            lambda x, d: klinv(x, (d.log() / alpha + ((s + 1).lgamma() - delta.log()) / s).exp() / n),
        ),
        "alquier-guedj": (power, lambda x, d: x + d ** (1 / alpha) * delta ** (-1 / s) / (2 * n.sqrt())),
        "chi-square": (lambda t: t * t, lambda x, d: x + (d / (4 * n * delta)).sqrt()),
        "zcp": (
            lambda t: abs(t - 1) * (8 * n / delta**2 * (t - 1) * (t - 1)).mid().log1p().sqrt(),
            lambda x, d: x + (arb(2).sqrt() * d + 2 + 2 * (4 * n.sqrt() / delta).log().sqrt()) / n.sqrt(),
        ),
        "total-variation": (lambda t: abs(t - 1) / 2, shifted),
        "hellinger": (lambda t: (t.sqrt() - 1) * (t.sqrt() - 1), le_cam),
    }[name]


NAMES = ["catoni", "catoni-2007", "mcallester", "maurer", "quadratic", "mixed-rate", "garcia-perez", "renyi"]
NAMES += ["alquier-guedj", "chi-square", "zcp", "total-variation"]
_LOGITS = [*range(-120, -40, 8), *range(-40, -12), *(k / 4 for k in range(-48, 48)), *range(12, 61, 2)]


@precise
def objective(bound, low, high, log_mass, logit, *, n, delta):
    """The bound for the posterior that keeps the share expit(logit) of the high risk's prior mass."""
    D, b = formulas(bound.name, n, delta, **bound.settings)
    low, high = arb(low), arb(high)
    if log_mass in (0, -math.inf):
        return b(high if log_mass else low, D(arb(1))).mid()
    p, q = arb(log_mass).exp(), -arb(log_mass).expm1()
    if logit == math.inf:
        return b((low + (high - low) * q).mid().min(high), D(arb(1))).mid()
    kept, moved = (
        (arb(0), arb(1)) if logit == -math.inf else (1 / (1 + (s * arb(logit)).exp()) for s in (-1, 1))
    )
    d = p * D((1 + q * moved / p).mid()) + q * D(kept.mid())
    return b((low + (high - low) * q * kept).mid(), d.max(D(arb(1))).mid()).mid()


def _least(f, grid):
    """A dense scan, then golden sections in the deepest dips."""
    values = [f(point) for point in grid]
    assert all(value.is_finite() for value in values)
    best = min(values)
    dips = [i for i in range(1, len(values) - 1) if values[i - 1] > values[i] <= values[i + 1]]
    for index in sorted(dips, key=values.__getitem__)[:4]:
        a, b, c, fb = *grid[index - 1 : index + 2], values[index]
        for _ in range(75):
            u = b + 0.381966 * ((c if c - b > b - a else a) - b)
            if (fu := f(u)) < fb:
                a, c, b, fb = *((b, c) if u > b else (a, b)), u, fu
            else:
                a, c = (a, u) if u > b else (u, c)
        best = min(best, fb)
    return best


@precise
def two_atoms(bound, low, high, log_mass, **setting):
    """The least bound for a prior with mass exp(log_mass) on the risk `low`, and the rest on `high`."""
    f = functools.partial(objective, bound, low, high, log_mass, **setting)
    return min(_least(f, _LOGITS), f(-math.inf), f(math.inf))


def _root(f, low, high):
    """To a float's precision. f keeps its 400 bits until after it has subtracted its target."""
    return brentq(lambda u: float(f(u)), low, high, xtol=1e-300, rtol=1e-15, maxiter=500)


@precise
def least_log_mass(bound, low, high, target, **setting):
    """The least log mass on `low` that reaches the target: 0 if none does, and -inf if every mass does."""

    def overshoot(log_mass):
        return two_atoms(bound, low, high, log_mass, **setting) - target

    if overshoot(0) > 0:
        return 0.0
    enough = 0.0
    for power in range(16):
        if overshoot(-(10.0**power)) > 0:
            return _root(overshoot, -(10.0**power), enough)
        enough = -(10.0**power)
    return -math.inf


@precise
def finite_prior(bound, risks, log_weights, *, n, delta):
    """The least bound over densities exp(-beta R) for KL, or (cutoff - R)^(1/(alpha - 1)) for a power."""
    D, b = formulas(bound.name, n, delta, **bound.settings)
    risks, masses = zip(
        *sorted((arb(r), arb(w).exp()) for r, w in zip(risks, log_weights, strict=True)), strict=True
    )
    masses = [mass / sum(masses) for mass in masses]

    def value(heights):
        total = sum(mass * height for mass, height in zip(masses, heights, strict=True))
        atoms = [
            (mass, risk, (height / total).mid())
            for mass, risk, height in zip(masses, risks, heights, strict=True)
        ]
        d = sum(mass * D(density) for mass, _, density in atoms).max(D(arb(1)))
        return b(sum(mass * density * risk for mass, risk, density in atoms).mid(), d.mid()).mid()

    def gibbs(log_beta):
        return value([(-arb(log_beta).exp() * (risk - risks[0])).exp() for risk in risks])

    order = 2 if bound.name == "chi-square" else bound.settings.get("alpha")
    if order is None:
        return _least(gibbs, [k / 20 for k in range(-400, 600)])

    def cut(last, u):
        """The cutoff is a share expit(sinh u) of the way to the next risk, or exp(sinh u) above the last."""
        above = arb(u).sinh().exp()
        if last + 1 < len(risks):
            above = (risks[last + 1] - risks[last]) * above / (1 + above)
        gaps = [(risks[last] - risk + above).mid() for risk in risks[: last + 1]]
        return value([gap ** (1 / (arb(order) - 1)) for gap in gaps] + [arb(0)] * (len(risks) - last - 1))

    grid = [k / 10 for k in range(-160, 50)]
    return min(_least(functools.partial(cut, last), grid) for last in range(len(risks)))


@precise
def catoni_window(target, *, n, delta):
    """The least and the largest temperature at which Catoni's bound can reach the target."""

    def overshoot(lam):
        return formulas("catoni", n, delta, lam=lam)[1](0, 0) - target

    best = 1 / math.sqrt(-8 * n * math.log(delta))
    return _root(overshoot, 1 / (16 * n * target), best), _root(
        overshoot, best, -2 * target / math.log(delta)
    )


@precise
def catoni_threshold(target, *, n, delta):
    """The largest risk at which the prior itself reaches the target, at the best temperature."""
    return _root(lambda x: formulas("catoni", n, delta)[1](x, 0) - target, 0, target)


@precise
def binomial_tail(trials, chance, most):
    """The probability of at most `most` successes. `chance` may be a Fraction."""
    top, bottom = chance.as_integer_ratio()
    ways = sum(math.comb(trials, k) * top**k * (bottom - top) ** (trials - k) for k in range(most + 1))
    return (arb(ways) / arb(bottom) ** trials).mid()
