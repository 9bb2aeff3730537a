"""What people write today: scipy's scalar solvers on `math` functions, one point at a time."""

import math

import numpy as np
from scipy.optimize import brentq, minimize_scalar

N, DELTA = 60_000, 0.035


def kl(x, p):
    return (x * math.log(x / p) if x else 0.0) + (1 - x) * math.log((1 - x) / (1 - p))


def kl_inverse(x, c):
    top = 1 - 1e-15
    return 1.0 if kl(x, top) <= c else brentq(lambda p: kl(x, p) - c, x or 1e-300, top, xtol=1e-15)


def kl_two_atoms(w, log_p):
    return (1 - w) * (math.log1p(-w) - log_p) + (w * math.log(w / -math.expm1(log_p)) if w else 0.0)


def maurer(x, w, log_p):
    return kl_inverse(x, (kl_two_atoms(w, log_p) + math.log(2 * math.sqrt(N) / DELTA)) / N)


def mcallester(x, w, log_p):
    return x + math.sqrt((kl_two_atoms(w, log_p) + math.log(N / DELTA)) / (2 * (N - 1)))


def renyi_2(x, w, log_p):
    d = (1 - w) ** 2 * math.exp(-log_p) + w**2 / -math.expm1(log_p)
    return kl_inverse(x, math.sqrt(2 * d / DELTA) / N)


def hellinger_pinsker(x, w, log_p):
    d = (math.sqrt(1 - w) - math.exp(log_p / 2)) ** 2 + (math.sqrt(w) - math.sqrt(-math.expm1(log_p))) ** 2
    return x + math.sqrt((d + math.log(2 * math.sqrt(N) / DELTA)) / (2 * N))


def b_min(b, r, log_p):
    """The ends are tried too, since the bounded minimiser never reaches them."""
    q = -math.expm1(log_p)
    found = minimize_scalar(
        lambda w: b(r * w, w, log_p), bounds=(0, q), method="bounded", options={"xatol": 1e-10}
    )
    return min(found.fun, b(0.0, 0.0, log_p), b(r * q, min(q, 1 - 1e-16), log_p))


def log_q_bar(b, r, target, lowest):
    return brentq(lambda log_p: b_min(b, r, log_p) - target, lowest, -1e-12, xtol=1e-10)


def catoni_by_cvxpy(risks, lam):
    import cvxpy

    weights = cvxpy.Variable(len(risks), nonneg=True)
    divergence = cvxpy.sum(cvxpy.rel_entr(weights, np.full(len(risks), 1 / len(risks))))
    problem = cvxpy.Problem(cvxpy.Minimize(risks @ weights + lam * divergence), [cvxpy.sum(weights) == 1])
    return problem.solve() + lam * math.log(1 / DELTA) + 1 / (8 * N * lam)


def maurer_by_gibbs_scan(risks):
    """Not timed. It only checks the product's answer."""

    def value(log_beta):
        weights = np.exp(-math.exp(log_beta) * (risks - risks.min()))
        x = weights @ risks / weights.sum()
        d = -math.exp(log_beta) * (x - risks.min()) - math.log(weights.mean())
        return kl_inverse(x, (d + math.log(2 * math.sqrt(N) / DELTA)) / N)

    return minimize_scalar(value, bounds=(0, 16), method="bounded").fun
