"""Recomputes a counterexample from its printed text alone, in mpmath, with none of the library's numerics."""

import math
import re

import mpmath
import sympy
from mpmath import mpf

NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
TUPLE = r"\(([^()]*)\)"


def klinv(x, c):
    low, high = mpf(x), mpf(1)
    for _ in range(120 if x < 1 else 0):
        p = (low + high) / 2
        kl = (x * mpmath.log(x / p) if x else 0) + (1 - x) * mpmath.log((1 - x) / (1 - p))
        low, high = (p, high) if kl <= c else (low, p)
    return high


def formulas(bound):
    names = ["n", "delta", *(parameter.name for parameter in bound.family.parameters)]
    modules = [{"klinv": klinv}, "mpmath"]
    D, b = (
        sympy.lambdify(sympy.symbols([*own, *names]), formula, modules)
        for own, formula in ((["t"], bound.family.D), (["x", "d"], bound.family.b))
    )
    # D(0) is a limit.
    return lambda t, **values: D(t or mpf("1e-1000000"), **values), b


def settings(text):
    return {name: mpf(value) for name, value in re.findall(rf"(\w+) = ({NUMBER})", text)}


def numbers(text):
    return [mpf(part) for part in text.split(",")]


def dot(a, b):
    return mpmath.fdot(a, b)


def recompute_independent(bound, text):
    D, b = formulas(bound)
    values = settings(text.partition(" independent")[0])
    count, n = values.pop("M"), int(values["n"])
    risk = mpf(re.search(f"true risk ({NUMBER})", text)[1])
    scale, w = (
        mpf(found[1] if (found := re.search(pattern, text)) else 1)
        for pattern in (f"costing ({NUMBER})", f"with ({NUMBER}) on it")
    )
    fewest, most = (int(k or 0) for k in re.search(r"makes (?:at most|(\d+) to) (\d+) error", text).groups())
    assert 0 < risk < scale <= bound.max_loss
    assert w == 1 or count >= 1e99

    d = D(w * count + (1 - w), **values) / count + ((1 - 1 / count) * D(1 - w, **values) if count > 1 else 0)
    # Every count of a short window is tried, and some of a long one.
    for k in {*range(fewest, most, 1 + (most - fewest) // 8), most}:
        assert b(w * scale * k / n + (1 - w) * risk, d, **values) < risk
    p = risk / scale
    window = sum(mpmath.binomial(n, k) * p**k * (1 - p) ** (n - k) for k in range(fewest, most + 1))
    rate = -count * mpmath.log1p(-window)
    return values, -mpmath.expm1(-min(rate, 1000))


def recompute_world(bound, text):
    D, b = formulas(bound)
    head, samples = text.split(": ")
    values = settings(head)
    chances, *losses, prior = map(numbers, re.findall(TUPLE, head))
    assert mpmath.almosteq(sum(chances), 1, 1e-50)
    assert mpmath.almosteq(sum(prior), 1, 1e-50)
    assert all(0 <= loss <= bound.max_loss for row in losses for loss in row)

    failure, seen = 0, set()
    for sample in samples.split("; "):
        drawn = {point: int(k) for k, point in re.findall(r"(\d+) ([A-Z])\b", sample)}
        counts = tuple(drawn.get(point, 0) for point in "ABCDEFGH"[: len(chances)])
        posterior = numbers(re.search(TUPLE, sample)[1])
        assert sum(counts) == values["n"]
        assert counts not in seen
        assert mpmath.almosteq(sum(posterior), 1, 1e-50)
        seen.add(counts)

        uniform = settings(sample.partition(" has b")[0])
        assert uniform.keys() == {parameter.name for parameter in bound.open_of_kind("uniform")}
        at = values | uniform
        d = sum(weight * D(mass / weight, **at) for mass, weight in zip(posterior, prior, strict=True))
        x = dot(posterior, [dot(row, counts) for row in losses]) / values["n"]
        assert b(x, d, **at) < dot(posterior, [dot(row, chances) for row in losses])
        coefficient = math.factorial(sum(counts)) // math.prod(map(math.factorial, counts))
        failure += coefficient * math.prod(chance**k for chance, k in zip(chances, counts, strict=True))
    return at, failure


@mpmath.workdps(70)
def assert_recomputes(bound, case):
    """The text describes a problem that the bound covers, and on which it fails more often than delta."""
    text = str(case)
    values, failure = (recompute_world if "points A" in text else recompute_independent)(bound, text)
    assert case.confirmed
    assert values["n"] >= bound.min_n
    for parameter in bound.family.parameters:
        value = float(values[parameter.name])
        parameter.validate(value, int(values["n"]))
        assert value == bound.settings.get(parameter.name, value)
    assert failure > values["delta"]
    assert mpmath.almosteq(failure, case.failure, 1e-12)
