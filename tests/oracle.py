"""A slow computation of two-atom results at 400 bits, which shares no code with the library.

The formulas are typed out again here. flint's balls serve only as long floats.
"""

import functools
import math

from flint import arb, ctx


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

    def garcia(x, d):
        h = k(d) * (1 - x) / 2
        return (((x + h).sqrt() + h.sqrt()) ** 2).min(arb(1))

    def le_cam(x, d):
        d = d.min(arb(2)).mid()
        return shifted(x, (d * (1 - d / 4)).sqrt())

    lam, C, alpha = (value and arb(value) for value in (lam, C, alpha))
    s = alpha and alpha / (alpha - 1)
    return {
        "catoni": (entropy, lambda x, d: x + lam * (d - delta.log()) + 1 / (8 * n * lam)),
        "catoni-2007": (entropy, lambda x, d: (-C * x - (d - delta.log()) / n).expm1() / (-C).expm1()),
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


@precise
def two_atoms(bound, low, high, log_mass, **setting):
    """The least objective: a dense scan, then golden sections in every dip."""
    f = functools.partial(objective, bound, low, high, log_mass, **setting)
    values = [f(logit) for logit in _LOGITS]
    assert all(value.is_finite() for value in values)
    best = min(*values, f(-math.inf), f(math.inf))
    dips = [i for i in range(1, len(values) - 1) if values[i - 1] > values[i] <= values[i + 1]]
    for index in sorted(dips, key=values.__getitem__)[:4]:
        a, b, c, fb = *_LOGITS[index - 1 : index + 2], values[index]
        for _ in range(75):
            u = b + 0.381966 * ((c if c - b > b - a else a) - b)
            if (fu := f(u)) < fb:
                a, c, b, fb = *((b, c) if u > b else (a, b)), u, fu
            else:
                a, c = (a, u) if u > b else (u, c)
        best = min(best, fb)
    return best
