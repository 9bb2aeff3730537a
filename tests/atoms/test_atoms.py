"""Each atom's statements hold. The truth comes from mpmath, at 60 digits."""

import itertools
import math
import shutil
import subprocess
import sys
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import assume, given
from hypothesis import strategies as st

from pacregistry import Bound, Parameter, TrustedFunction, b_min, certify, check
from pacregistry.arithmetic import balls, wide
from pacregistry.arithmetic.autodiff import framework_of
from pacregistry.arithmetic.intervals import Interval
from pacregistry.atoms import ATOMS, atom_of
from pacregistry.atoms.base import SLACK
from pacregistry.atoms.defined import DefinedCall
from pacregistry.atoms.klinv import klinv
from pacregistry.evaluation.backends.arrays import ARRAYS, Tensors
from pacregistry.evaluation.backends.balls import enclose, evaluate
from pacregistry.evaluation.backends.intervals import enclosure
from pacregistry.evaluation.compiler import Program
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.region import Region
from pacregistry.inequalities.tactics import Method
from support import KL, ROOT, refused, times

u, v = sympy.symbols("u v")


def kl(x, p):
    return (x * mpmath.log(x / p) if x else 0) + ((1 - x) * mpmath.log((1 - x) / (1 - p)) if x < 1 else 0)


def last(test, inside, outside):
    """Bisection for the end of the interval on which `test` holds."""
    for _ in range(160):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if test(middle) else (inside, middle)
    return inside


def true_klinv(x, c):
    return x if x == 1 or c == 0 else last(lambda p: p < 1 and kl(x, p) <= c, x, mpmath.mpf(1))


def true_klinv_first(p, c):
    if c == 0:
        return p
    return 0 * p if kl(0, p) <= c else last(lambda x: kl(x, p) <= c, p, mpmath.mpf(0))


WIDE, UNIT, OPEN_UNIT, POSITIVE = (
    (-20, 20),
    (0, 1),
    (Fraction(1, 1000), Fraction(999, 1000)),
    (Fraction(1, 1000), 20),
)
# For each atom, the function itself and where its operands are drawn.
TRUTH = {
    "exp": (mpmath.exp, WIDE),
    "log": (mpmath.log, POSITIVE),
    "Pow": (mpmath.power, POSITIVE, (-4, 4)),
    "Abs": (abs, WIDE),
    "Min": (min, WIDE, WIDE),
    "Max": (max, WIDE, WIDE),
    "gamma": (mpmath.gamma, (Fraction(1, 1000), 4)),
    "loggamma": (mpmath.loggamma, (Fraction(1, 1000), 4)),
    "floor": (mpmath.floor, (-3, 3)),
    "ceiling": (mpmath.ceil, (-3, 3)),
    "sinh": (mpmath.sinh, WIDE),
    "cosh": (mpmath.cosh, WIDE),
    "tanh": (mpmath.tanh, (-4, 4)),
    "LambertW": (mpmath.lambertw, (Fraction(-367, 1000), 5)),
    "lower branch": (lambda K: mpmath.lambertw(-mpmath.exp(-1 - K), -1).real if K else -1, (0, 20)),
    "klinv": (true_klinv, UNIT, (0, 3)),
    "kl": (kl, UNIT, OPEN_UNIT),
    "klinv_first": (true_klinv_first, OPEN_UNIT, (0, 1)),
    "relative_entropy": (lambda u, v: u * mpmath.log(u / v) if u else 0, (0, 5), POSITIVE),
    "TrustedCall": (mpmath.atan, WIDE),
}
ARCTAN = TrustedFunction("atan", np.arctan, range=(-2, 2), monotone="increasing")
# The functions that a user's formula defines are tested in tests/constructions.
NAMES = [kind.__name__ for kind in ATOMS if kind is not DefinedCall]
every_atom = pytest.mark.parametrize("name", [*NAMES, "lower branch"])


@pytest.fixture(autouse=True, scope="module")
def many_digits():
    with mpmath.workdps(60):
        yield


def node_of(name):
    if name == "lower branch":
        return sympy.LambertW(-sympy.exp(-1 - u), -1)
    kind = next(kind for kind in ATOMS if kind.__name__ == name)
    return ARCTAN(u) if name == "TrustedCall" else ATOMS[kind].build(*(u, v)[: len(TRUTH[name]) - 1])


def real(value):
    return (
        mpmath.mpf(value.numerator) / value.denominator if isinstance(value, Fraction) else mpmath.mpf(value)
    )


def truth(name, point):
    return mpmath.mpf(TRUTH[name][0](*map(real, point)))


def numbers(low, high):
    """Integers and the ends are drawn often, since that is where atoms change their behaviour."""
    plain = [k for k in range(-3, 4) if low <= k <= high]
    return st.sampled_from([low, high, *plain]).map(Fraction) | st.fractions(low, high, max_denominator=1000)


@st.composite
def boxes(draw, name):
    """A box, and three points in it of which the second is the mean of the others."""
    box, columns = {}, []
    for symbol, span in zip((u, v), TRUTH[name][1:], strict=False):
        low, a, b, high = sorted(draw(st.tuples(*[numbers(*span)] * 4)))
        box[symbol] = Interval(low, high, low < a and draw(st.booleans()), b < high and draw(st.booleans()))
        columns.append([a, (a + b) / 2, b][:: draw(st.sampled_from([1, -1]))])
    return box, list(zip(*columns, strict=True))


def at(expression, point):
    """The value in ball arithmetic, which the first test checks against mpmath."""
    with balls.precision(200):
        value = evaluate(expression, dict(zip(("u", "v", SLACK.name), point, strict=False)))
    assume(value.is_finite())
    return real(balls.midpoint(value))


NOISE = mpmath.mpf(10) ** -40


@every_atom
@times(3)
@given(data=st.data())
def test_intervals_balls_and_arrays_agree_with_the_truth(name, data):
    node, (box, points) = node_of(name), data.draw(boxes(name))
    span = enclosure(node, box)
    for point in points:
        true = truth(name, point)
        assert real(span.low) - NOISE <= true <= real(span.high) + NOISE
        assert not (span.low_open and true == real(span.low))
        assert not (span.high_open and true == real(span.high) and not name.startswith("klinv"))
        ball = enclose(node, dict(zip("uv", point, strict=False)))
        assert abs(real(balls.midpoint(ball)) - true) <= real(balls.midpoint(ball.rad())) + NOISE
        assert ball.rad() < 1e-12 * (1 + abs(ball))
        floats = [np.array([float(value)]) for value in point]
        found = wide.narrow(Program(node)(ARRAYS, dict(zip("uv", floats, strict=False))))
        assert found[0] == pytest.approx(float(truth(name, [a[0] for a in floats])), rel=1e-12, abs=1e-15)


@every_atom
@times(3)
@given(data=st.data())
def test_signs_monotonicity_and_curvature(name, data):
    node, (box, points) = node_of(name), data.draw(boxes(name))
    atom, signs = atom_of(node), Prover(Region(box), Method.ALGEBRA)
    operands, values = atom.operands(node), [truth(name, point) for point in points]
    assert atom.is_real(operands, signs)
    for sign, strict in itertools.product((1, -1), (False, True)):
        if atom.has_sign(sign, strict, operands, signs):
            assert all(sign * value > 0 if strict else sign * value >= 0 for value in values)

    indices = range(len(operands))
    for varied in (group for size in (1, 2) for group in itertools.combinations(indices, size)):
        line = [[point[i] if i in varied else points[0][i] for i in indices] for point in points]
        first, middle, final = (truth(name, point) for point in line)
        for sign in (1, -1):
            if atom.has_curvature(sign, varied, operands, signs):
                assert sign * (first + final - 2 * middle) >= -NOISE
        if len(varied) == 1:
            [index] = varied
            step = real(line[2][index] - line[0][index])
            assert atom.monotonicity(index, operands, signs) * step * (final - first) >= -NOISE


@every_atom
@given(data=st.data())
def test_derivatives_inverses_tangents_and_algebraic_forms(name, data):
    node, spans = node_of(name), TRUTH[name][1:]
    shares = [data.draw(st.fractions(Fraction(1, 50), Fraction(49, 50), max_denominator=997)) for _ in spans]
    point = [
        low + (high - low) * share + Fraction(1, 10**7)
        for (low, high), share in zip(spans, shares, strict=True)
    ]
    atom, true = atom_of(node), truth(name, point)
    operands, pair = atom.operands(node), [*point, 0][:2]
    for index, value in enumerate(point):
        if (slope := atom.derivative(index, *operands)) is not None:
            step = Fraction(1, 10**15)
            sides = [
                truth(name, [*point[:index], value + sign * step, *point[index + 1 :]]) for sign in (1, -1)
            ]
            assert float(at(slope, point)) == pytest.approx(
                float((sides[0] - sides[1]) / real(2 * step)), abs=1e-25
            )
        if inverse := atom.inverse(index, SLACK, *operands):
            place = [*pair, Fraction(str(true))]
            assert all(at(condition.expression, place) >= 0 for condition in inverse.conditions)
            assert float(at(inverse.expression, place)) == pytest.approx(float(value), rel=1e-9)
    for form in atom.algebraic_forms(*operands):
        ends = [at(form.expression, [*pair, min(end, 10**12)]) for end, _ in form.slack.ends]
        assert min(ends) - NOISE <= true <= max(ends) + NOISE


@pytest.mark.parametrize(
    "node", [sympy.log(u), sympy.sqrt(u), u ** sympy.Rational(2, 3), klinv(u, v)], ids=str
)
def test_a_concave_atom_is_the_infimum_of_its_tangents(node):
    atom, point = atom_of(node), {"u": 0.3, "v": 0.05}
    tangents = Program(atom.tangent(SLACK, *node.args))(
        ARRAYS, point | {SLACK.name: np.geomspace(0.01, 100, 20_001)}
    )
    assert 0 <= tangents.min() - float(node.subs(point).evalf()) + 1e-15 < 1e-7


@pytest.mark.parametrize("library", ["torch", "jax"])
def test_tensors_have_the_true_values_and_slopes(library):
    library = pytest.importorskip(library)
    if library.__name__ == "jax":
        library.config.update("jax_enable_x64", True)
    func = getattr(library, "func", library)
    for name in TRUTH.keys() - {"TrustedCall"}:
        point = [0.3, 0.05][: len(TRUTH[name]) - 1]
        leaves = getattr(library, "numpy", library).asarray(np.array(point))

        def f(operands, name=name):
            return Program(node_of(name))(
                Tensors(framework_of(operands)), dict(zip("uv", operands, strict=False))
            )

        moved = [
            [a + (1e-20 if i == index else 0) * mpmath.mpf(1) for i, a in enumerate(point)]
            for index in range(len(point))
        ]
        slopes = [float((truth(name, near) - truth(name, point)) / 1e-20) for near in moved]
        assert f(leaves).item() == pytest.approx(float(truth(name, point)), rel=1e-12), name
        assert func.grad(f)(leaves).tolist() == pytest.approx(slopes, rel=1e-9), name


@pytest.mark.parametrize(
    ("node", "ends", "expected"),
    [
        (sympy.sqrt(u), (0, "1/10"), (0, math.sqrt(0.1))),
        (u * sympy.log(u), (0, "1/10"), (0.1 * math.log(0.1), 0)),
        (3 * u * sympy.log(u), (0, 2), (-3 / math.e, 6 * math.log(2))),
        (klinv(u, u), (0, "1/10"), (0, true_klinv(mpmath.mpf("0.1"), mpmath.mpf("0.1")))),
        (klinv(0, u), (0, "1/10"), (0, -math.expm1(-0.1))),
        (sympy.gamma(u), (2, 4), (1, 6)),
    ],
    ids=str,
)
def test_intervals_are_tight(node, ends, expected):
    span = enclosure(node, {u: Interval.between(*map(Fraction, ends))})
    assert [float(span.low), float(span.high)] == pytest.approx([*map(float, expected)], rel=1e-12, abs=0)


def test_operands_beyond_the_range_of_floats():
    vast = wide.exp(np.array([1e6]))
    assert wide.log(Program(sympy.cosh(u))(ARRAYS, {"u": np.array([1e6])})) == pytest.approx(
        1e6 - math.log(2)
    )
    assert Program(sympy.LambertW(u))(ARRAYS, {"u": vast}) == pytest.approx(
        float(mpmath.lambertw(mpmath.exp(1e6)))
    )
    for kind in (sympy.floor, sympy.ceiling):
        assert wide.log(Program(kind(u))(ARRAYS, {"u": vast})) == pytest.approx(1e6)
    assert Program(sympy.ceiling(1 / u))(ARRAYS, {"u": vast}) == 1
    for kind in (sympy.sinh, sympy.tanh, sympy.LambertW):
        assert Program(u * kind(1 / u))(ARRAYS, {"u": vast}) == pytest.approx(1)


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("ceil(log2(n))", lambda k: 2**k),
        ("floor(log10(n))", lambda k: 10**k),
        ("floor(n/49)", lambda k: 49 * k),
    ],
)
def test_integer_operands_stay_integers(text, size):
    node = Bound("b", D=KL, b=text).b
    for k in (k for k in range(1, 53) if size(k) < 2**53):
        assert Program(node)(ARRAYS, {"n": np.float64(size(k))}) == k
        assert enclose(node, {"n": size(k)}) == k


@pytest.mark.parametrize("n", [2**10, 2**10 + 1, 2**29])
def test_a_stitched_bound(n):
    text = "x + lam*(d + log(ceil(log2(n))/delta)) + 1/(8*n*lam)"
    bound = Bound("stitched", D=KL, b=text, parameters=[Parameter("lam", 0, "oo")], min_n=2)
    assert check(bound).status == "proved"
    constant = 0.01 * math.log((n - 1).bit_length() / 0.05) + 100 / (8 * n)
    at_value, setting = bound.set(lam=0.01), {"n": n, "delta": 0.05}
    assert certify(at_value, 0.1, kl=3, **setting).value == pytest.approx(0.13 + constant, rel=1e-12)
    free_energy = -0.01 * math.log(0.1 + 0.9 * math.exp(-30))
    assert b_min(at_value, 0.3, 0.9, **setting) == pytest.approx(free_energy + constant, rel=1e-9)


def test_an_unknown_function_gets_the_known_ones():
    with refused("tan is not a known function", "tanh", "ceil, ceiling, cosh", "lambertw", "sqrt"):
        Bound("b", D=KL, b="tan(3*x)")
    with refused("n is not a function", "n*(...)"):
        Bound("b", D=KL, b="n(x + d)")
    with refused("not supported", "ceil", "TrustedFunction"):
        Bound("b", D=KL, b=sympy.tan(sympy.Symbol("x")))


ASINH = """
import numpy as np, sympy
from pacregistry.arithmetic import intervals, wide
from pacregistry.atoms.unary import Unary

class Asinh(Unary):
    function, names, increasing, root = sympy.asinh, ("asinh",), intervals.REAL_LINE, 0
    def derivative(self, index, u): return 1 / sympy.sqrt(1 + u**2)
    def on_arrays(self, u): return np.arcsinh(wide.narrow(u))
    def on_balls(self, u): return u.asinh()

ATOM = Asinh()
"""


def test_a_new_function_needs_one_file_and_nothing_else(tmp_path):
    shutil.copytree(ROOT / "pacregistry", tmp_path / "pacregistry")
    (tmp_path / "pacregistry" / "atoms" / "asinh.py").write_text(ASINH)
    program = (
        "import pacregistry as p; b = p.Bound('b', D='t*log(t)', b='asinh(x) + asinh(min(1, d))');"
        "print(p.check(b).status, p.certify(b, 0.5, kl=0.25, n=9, delta=0.1, assume=True).value)"
    )
    status, value = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True).split()
    assert (status, float(value)) == ("proved", pytest.approx(math.asinh(0.5) + math.asinh(0.25)))


def test_a_trusted_function_takes_one_argument():
    twice = TrustedFunction("twice", lambda u: 2 * u, domain=(0, 1), range=(0, 2), monotone="increasing")
    with refused("twice was given 2 arguments"):
        twice(*sympy.symbols("x d"))
