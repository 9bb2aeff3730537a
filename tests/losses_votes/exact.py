"""The loss and vote bounds to 30 digits, by loops and bisection, independently of the library."""

import itertools
from collections import Counter

import mpmath
import numpy as np

mp = mpmath.mp.clone()
mp.dps = 30
log, sqrt, F = mp.log, mp.sqrt, mp.mpf


def bisect(below, low, high):
    for _ in range(70):
        middle = (low + high) / 2
        low, high = (middle, high) if below(middle) else (low, middle)
    return low


def kl(x, p):
    return sum(a * log(a / b) if a > 0 else 0 for a, b in ((x, p), (1 - x, 1 - p)))


def klinv(x, c):
    return F(1) if x >= 1 else bisect(lambda p: p < 1 and kl(x, p) <= c, x, F(1))


def kllow(x, c):
    return 1 - klinv(1 - x, c)


def normalised(weights):
    return [F(float(w)) / mp.fsum(map(float, weights)) for w in weights]


def divergence(weights, prior):
    return mp.fsum(w * log(w / p) for w, p in zip(normalised(weights), normalised(prior), strict=True) if w)


def xi(n):
    return mp.exp(n) * F(n) ** -n * mp.gammainc(n + 1, n)


def coin_betting(rows, rho, C):
    """`rows` hold (loss, share) pairs. The best s has H = log s."""

    def levels(s):
        def level(row):
            def pull(nu):
                return mp.fsum(p / (nu - f) if nu > f else mp.inf for f, p in row) - 1 / s

            return F(1) if pull(F(1)) <= 0 else bisect(lambda nu: pull(nu) > 0, F(1), 1 + s)

        return list(map(level, rows))

    def H(nus):
        pairs = zip(rho, nus, rows, strict=True)
        return mp.fsum(w * p * log(nu - f) for w, nu, row in pairs for f, p in row if w) - C

    # The value is flat at the best s, so 1e-9 there is 1e-18 in the value.
    log_s = mp.findroot(lambda z: H(levels(mp.exp(z))) - z, (-20, log(2 / C)), "illinois", 1e-18, maxsteps=99)
    nus = levels(mp.exp(log_s))
    return mp.fdot(rho, nus) - mp.exp(H(nus))


def of_losses(name, losses, weights, d, delta, mu=0.1):
    n, rho, d, delta, mu = len(losses[0]), normalised(weights), F(d), F(delta), F(mu)
    rows = [[(F(float(f)), F(count) / n) for f, count in Counter(row).items()] for row in losses]
    risks = [mp.fdot(row) for row in rows]

    def mean(term):
        pairs = zip(rho, risks, rows, strict=True)
        return mp.fsum(w * p * term(f, risk) for w, risk, row in pairs for f, p in row)

    x, m2, w = mean(lambda f, _: f), mean(lambda f, _: f**2), mean(lambda f, risk: (f - risk) ** 2)
    C = (d + log(sqrt(mp.pi) * mp.gamma(n + 1) / mp.gamma(n + F(0.5)) / delta)) / n
    if name == "empirical-bernstein":
        c, half, v = F(115) / 100, log(2 / delta), w * n / (n - 1)
        k1 = max(1, 1 + mp.ceil(log(sqrt((mp.e - 2) * n / (4 * half))) / log(c)))
        k2 = mp.ceil(log((1 + sqrt(1 + (n - 1) / half)) / 2) / log(c))
        A, B = d + half + log(k1), (d + half + log(k2)) / (n - 1)
        V = min(F(0.25), v + (1 + c) * sqrt(v * B / 2) + 2 * c * B)
        return x + ((1 + c) * sqrt((mp.e - 2) * V * A / n) if (mp.e - 2) * V * n >= A else 2 * A / n)
    if name == "unexpected-bernstein":
        k = max(1, int(mp.ceil(log(sqrt(n / log(1 / delta)) / 2, 2))))
        grid = (F(2) ** -j for j in range(1, k + 1))
        return x + min((-u - log(1 - u)) * m2 / u + (d + log(k / delta)) / (u * n) for u in grid)
    if name.startswith("split-kl"):
        c = (d + log(4 * sqrt(n) / delta)) / n
        below, above = mean(lambda f, _: min(f / mu, 1)), mean(lambda f, _: max(f - mu, 0) / (1 - mu))
        return mu * klinv(below, c) + (1 - mu) * klinv(above, c)
    if name == "germain":
        return klinv(x, (d + log(xi(n) / delta)) / n)
    return {
        "betting-bernstein": lambda: x + sqrt(2 * w * C) + C,
        "coin-betting": lambda: coin_betting(rows, rho, C),
    }[name]()


def of_vote(name, wrong, mask, weights, prior, delta):
    rho, d, delta, voters = normalised(weights), divergence(weights, prior), F(delta), range(len(wrong))
    mask = np.ones_like(wrong) if mask is None else mask
    g = mp.fsum(rho[i] * int(wrong[i, mask[i]].sum()) / int(mask[i].sum()) for i in voters)
    e, s, n1, n2 = 0, 0, int(mask.sum(axis=1).min()), mask.shape[1]
    for i, j in itertools.product(voters, repeat=2):
        first, second = wrong[i, mask[i] & mask[j]], wrong[j, mask[i] & mask[j]]
        e += rho[i] * rho[j] * int((first & second).sum()) / len(first)
        s += rho[i] * rho[j] * int((first != second).sum()) / len(first)
        n2 = min(n2, len(first))
    return of_rates(name, g, e, s, d, n1, n2, delta)


def of_rates(name, g, e, s, d, n1, n2, delta):
    def K1(share):
        return (d + log(2 * sqrt(n1) / share)) / n1

    def K2(share):
        return (2 * d + log(2 * sqrt(n2) / share)) / n2

    if name == "vote-first-order":
        return 2 * klinv(g, K1(delta))
    if name == "vote-tandem":
        return 4 * klinv(e, K2(delta))
    if name == "vote-disagreement":
        return 4 * klinv(g, K1(delta / 2)) - 2 * kllow(s, K2(delta / 2))
    if name == "vote-c":
        u = min(F(0.5), klinv(g, (d + log(2 * xi(n1) / delta)) / n1))
        return 1 - (1 - 2 * u) ** 2 / (1 - 2 * kllow(s, (2 * d + log(2 * xi(n2) / delta)) / n2))
    U, low, high = klinv(e, K2(delta / 2)), kllow(g, K1(delta / 2)), klinv(g, K1(delta / 2))
    stationary = [0, *((L - 2 * U) / (1 - 2 * L) for L in (low, high) if L < 0.5)]
    values = [
        (U - 2 * mu * (low if mu >= 0 else high) + mu**2) / (0.5 - mu) ** 2 for mu in stationary if mu < 0.5
    ]
    # As mu tends to -inf, the bound tends to 1.
    return min(1, *values)


def assert_just_above(found, true, rounding=0):
    """At least the true value, and within the promised accuracy. `rounding` is that of a stored value."""
    assert true - rounding <= float(found) <= true * (1 + 1e-9), (float(found), float(true))
