"""Expressions that several bounds share."""

from sympy import Symbol, log, sqrt

from pacregistry.symbols import d, delta, n, t

KL = t * log(t)
# The complexity term of a bound whose exponential moment is at most 1, and at most 2 sqrt(n).
E = (d + log(1 / delta)) / n
K = (d + log(2 * sqrt(n) / delta)) / n
# The same for a statistic whose tail is exponential, at a share s of the largest temperature that it allows.
_s = Symbol("s")
tempered = (d + log(1 / ((1 - _s) * delta))) / (_s * n)

# How each statement was checked against its source.
PAPER = "Checked in the paper."
SECOND_HAND = "Checked second hand."
AUTHORS_CODE = "Checked against the authors' code."
