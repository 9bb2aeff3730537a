"""Bounds that use each predictor's loss on each example, and so are tighter when its variance is small."""

from sympy import E as euler
from sympy import Max, Min, Piecewise, Rational, Symbol, ceiling, log, loggamma, pi, sqrt

from pacregistry import LossBound, Parameter, Statistic
from pacregistry.symbols import d, delta, klinv, n, x
from pacregistry_bounds.coin_betting import coin_betting
from pacregistry_bounds.terms import AUTHORS_CODE, PAPER, SECOND_HAND

# The posterior mean of each predictor's variance, with divisor n. It is at most m2 - x^2, which also counts
# the variance between predictors.
VARIANCE = Statistic("w", "(loss - risk)**2", high="1/4", meaning="the variance of the loss")
MEAN_SQUARE = Statistic("m2", "loss**2", meaning="the mean square of the loss")
BELOW = Statistic("x1", "min(loss/mu, 1)", meaning="the part of the loss below mu")
ABOVE = Statistic("x2", "max(loss - mu, 0)/(1 - mu)", meaning="the part of the loss above mu")
w, m2, x1, x2 = (statistic.symbol for statistic in (VARIANCE, MEAN_SQUARE, BELOW, ABOVE))
mu, j = Symbol("mu"), Symbol("j")


def _empirical_bernstein() -> LossBound:
    # The common ratio of both of the authors' geometric grids, which have k1 and k2 points.
    c = Rational(115, 100)
    log_term = log(2 / delta)
    k1 = Max(1, 1 + ceiling(log(sqrt((euler - 2) * n / (4 * log_term))) / log(c)))
    k2 = ceiling(log((1 + sqrt(1 + (n - 1) / log_term)) / 2) / log(c))
    A, B = d + log_term + log(k1), (d + log_term + log(k2)) / (n - 1)
    unbiased = w * n / (n - 1)
    V = Min(Rational(1, 4), unbiased + (1 + c) * sqrt(unbiased * B / 2) + 2 * c * B, evaluate=False)
    # The authors' condition is A <= (e - 2) V n. As k1 <= k2, V = 2cB already satisfies it, so it can fail
    # only at the cap V = 1/4.
    first_case = (euler - 2) * n / 4 >= A
    return LossBound(
        "empirical-bernstein",
        b=x + Piecewise(((1 + c) * sqrt((euler - 2) * V * A / n), first_case), (2 * A / n, True)),
        statistics=[VARIANCE],
        min_n=2,
        reference=f"Tolstikhin and Seldin 2013, with c1 = c2 = 1.15. {SECOND_HAND} It drops as d grows past "
        "the point where its two cases meet.",
    )


def _unexpected_bernstein() -> LossBound:
    k = Max(1, ceiling(log(sqrt(n / log(1 / delta)) / 2) / log(2)))
    u = 2**-j
    return LossBound(
        "unexpected-bernstein",
        b=x + (-u - log(1 - u)) * m2 / u + (d + log(k / delta)) / (u * n),
        statistics=[MEAN_SQUARE],
        least_over=("j", k),
        reference=f"Mhammedi, Grunwald and Guedj 2019, in the form of Wu and Seldin's code. {SECOND_HAND}",
    )


_SPLIT = (d + log(4 * sqrt(n) / delta)) / n
# The bettor's regret is log c_n, with c_n = sqrt(pi) Gamma(n + 1)/Gamma(n + 1/2). As c_n >= 2, the Max
# changes no value: it lets `check` prove that the square root below is real.
_REGRET = Max(log(2), log(pi) / 2 + loggamma(n + 1) - loggamma(n + Rational(1, 2)), evaluate=False)
_BETTING = (d + _REGRET + log(1 / delta)) / n

BOUNDS = [
    _empirical_bernstein(),
    _unexpected_bernstein(),
    LossBound(
        "split-kl",
        b=mu * klinv(x1, _SPLIT) + (1 - mu) * klinv(x2, _SPLIT),
        statistics=[BELOW, ABOVE],
        parameters=[Parameter("mu", 0, 1)],
        # The bound is tighter if many losses lie near mu, and losses that are worth certifying are small.
        grids={"mu": [0.05, 0.1, 0.25, 0.5]},
        reference=f"Wu and Seldin 2022. {AUTHORS_CODE}",
    ),
    LossBound(
        "coin-betting",
        code=coin_betting,
        reference=f"Jang, Jun, Kuzborskij and Orabona 2023, Thm 1. {PAPER} It is computed in a dual form, "
        "derived here.",
    ),
    LossBound(
        "betting-bernstein",
        b=x + sqrt(2 * w * _BETTING) + _BETTING,
        statistics=[VARIANCE],
        reference="Derived here, from the event of coin-betting.",
    ),
]
