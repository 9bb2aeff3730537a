"""A checker accepts a misprinted claim, so the printer is tested alone, against mpmath."""

import re

import mpmath
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from pacregistry import Bound, PacRegistryError, Parameter
from pacregistry.validity.coq.export import statement_of
from support import times
from validity.coq.checking import assert_all_check

pytestmark = pytest.mark.coq

# A comparison or a rounding nearer than this to a tie is left out, since `interval` could not decide it.
TIE = mpmath.mpf("1e-8")
LEAVES = st.sampled_from(["x", "d", "n", "delta", "lam", "pi", "e", "2", "3", "0.7", "1.250", "3e-2"])
UNARY = ["-{}", "+{}", "({})", "{}^2", "{}**3", "{}^-2", "{}^(1/3)", "{}^0.5", "{}^(-3/2)"]
UNARY += [f"{name}({{}})" for name in ("log", "ln", "log2", "log10", "log1p", "exp", "expm1", "sqrt", "abs")]
UNARY += [f"{name}({{}})" for name in ("floor", "ceil", "ceiling", "sinh", "cosh", "tanh")]
BINARY = ["{} + {}", "{} - {}", "{}*{}", "{}/{}", "({}) - ({})", "({})/({})", "({})^({})", "{}^{}"]
BINARY += ["min({}, {})", "Max({}, {}, x)", "klinv(x, abs({}) + abs({}))"]
BINARY += [
    f"piecewise(({{}}, x {sign} delta), (3, {{}} {sign} d), (d, True))" for sign in ("<", "<=", ">", ">=")
]


@st.composite
def formulas(draw, outermost, depth=2):
    """Operands are put in without brackets, so that precedence is tested too."""
    form = outermost or draw(st.sampled_from(["leaf"] + (UNARY + BINARY) * bool(depth)))
    if form == "leaf":
        return draw(LEAVES)
    return form.format(
        *(draw(formulas(None, draw(st.integers(0, depth - 1)))) for _ in range(form.count("{}")))
    )


class Oracle:
    """Evaluates a formula with Python's parser, and notes its floors and kl inverses for Coq to confirm."""

    def __init__(self):
        self.floors, self.inverses = set(), []

    def apart(self, u, v):
        if abs(u - v) < TIE:
            reject()

    def floor(self, u):
        self.apart(u, mpmath.nint(u))
        # sympy may move a whole number, or the sign, across a floor.
        self.floors |= {sign * (int(mpmath.floor(u)) + k) for k in range(-7, 8) for sign in (1, -1)}
        return mpmath.floor(u)

    def klinv(self, q, c):
        low, high = q, mpmath.mpf(1)
        for _ in range(120):
            p = (low + high) / 2
            low, high = (
                (p, high)
                if q * mpmath.log(q / p) + (1 - q) * mpmath.log((1 - q) / (1 - p)) <= c
                else (low, p)
            )
        self.apart(low, 1)
        self.apart(low, q)
        self.inverses.append(low)
        return low

    def extreme(self, pick, *values):
        for index, u in enumerate(values):
            for v in values[:index]:
                self.apart(u, v)
        return pick(values)

    def __call__(self, text, point):
        names = {
            name: getattr(mpmath, name) for name in ("log", "ln", "log10", "log1p", "exp", "expm1", "sqrt")
        }
        names |= {
            "sinh": mpmath.sinh,
            "cosh": mpmath.cosh,
            "tanh": mpmath.tanh,
            "pi": +mpmath.pi,
            "e": +mpmath.e,
            "mpf": mpmath.mpf,
        }
        names |= {"log2": lambda u: mpmath.log(u, 2), "floor": self.floor, "klinv": self.klinv}
        names |= dict.fromkeys(["ceil", "ceiling"], lambda u: -self.floor(-u))
        names |= {"min": lambda *u: self.extreme(min, *u), "Max": lambda *u: self.extreme(max, *u)}
        names |= {"abs": lambda u: self.extreme(max, u, -u)}
        names |= {"piecewise": lambda *pieces: next(value for value, holds in pieces if holds)}
        source = re.sub(r"(?<![\w.])\d[\d.]*(e-\d)?", r"mpf('\g<0>')", text).replace("^", "**")
        checked = {
            name: self.on_reals(f) if callable(f) and name != "piecewise" else f for name, f in names.items()
        }
        return self.real(eval(source, checked | point))

    def real(self, value):
        if not (isinstance(value, mpmath.mpf) and abs(value) < 1e4):
            reject()
        return value

    def on_reals(self, function):
        return lambda *operands: self.real(
            function(*(u if isinstance(u, str) else self.real(u) for u in operands))
        )


def rational(value, digits):
    return f"({int(mpmath.nint(value * 10**digits))} / {10**digits})"


PREAMBLE = """From Interval Require Import Tactic.
Ltac numerically := cbv beta; unfold kl; repeat split; interval with (i_prec 120).
Lemma floor_is u k : 0 <= u - IZR k < 1 -> floor u = IZR k.
Proof. intros. apply Rle_antisym; [|apply whole_le_floor; lra]. pose proof (floor_le_argument u).
  unfold floor in *. apply IZR_le, Zlt_succ_le, lt_IZR. rewrite succ_IZR. lra. Qed.
Lemma klinv_between q c low high : 0 <= q -> 0 < low - q -> low < high < 1 ->
  0 <= c - kl q low -> 0 <= kl q high - c -> low <= klinv q c <= high.
Proof. intros. split; [apply le_klinv | apply klinv_le]; lra. Qed.
Ltac less u v := assert (u < v) by (apply Rminus_gt; numerically).
Ltac decide_one := match goal with
  | |- context [Rlt_dec ?u ?v] => (less u v || less v u); destruct (Rlt_dec u v); [try lra | try lra]
  | |- context [Rle_dec ?u ?v] => (less u v || less v u); destruct (Rle_dec u v); [try lra | try lra]
  | |- context [power ?u ?v] => less 0 u; rewrite (power_of_positive u v) by assumption
  end.
Ltac round_to k := match goal with |- context [floor ?u] => rewrite (floor_is u k) by numerically end.
Ltac invert low high := match goal with |- context [klinv ?q ?c] =>
  generalize (klinv_between q c low high ltac:(numerically) ltac:(numerically) ltac:(numerically)
    ltac:(numerically) ltac:(numerically)); generalize (klinv q c); intros ? ? end."""


def goal(bound, point, value, oracle):
    """That the printed b is within 1e-12 of the value."""
    definition = statement_of(bound).in_coq().split("\n\n")[1]
    variables = re.findall(r"\w+(?=[\w ]* : (?:R|nat)\))", definition.partition(":=")[0])
    at = " ".join(str(int(point["n"])) if name == "n" else rational(point[name], 4) for name in variables)
    steps = ["decide_one", *(f"round_to ({k})%Z" for k in sorted(oracle.floors, key=abs))]
    steps += [f"invert {rational(p - 1e-24, 30)} {rational(p + 1e-24, 30)}" for p in oracle.inverses]
    return (
        f"{definition}\nGoal Rabs (b {at} - {rational(value, 20)}) <= 1 / 10 ^ 12.\n"
        "unfold b, ceil, tanh, cosh, sinh, Rmin, Rmax. rewrite ?INR_IZR_INZ. simpl Z.of_nat.\n"
        f"repeat first [{' | '.join(steps)}]; numerically. Qed."
    )


def goals_for(outermost):
    goals = {}
    shares = st.integers(101, 9899)

    @times(1)
    @given(formulas(outermost), st.integers(2, 9), st.lists(shares, min_size=4, max_size=4, unique=True))
    def collect(text, n, digits):
        point = dict(zip(["x", "d", "delta", "lam"], (mpmath.mpf(k) / 10**4 for k in digits), strict=True))
        oracle = Oracle()
        try:
            typed = Bound("f", D="t", b=text, parameters=[Parameter("lam", 0, 1)])
            value = oracle(text, point := point | {"n": mpmath.mpf(n)})
        except (PacRegistryError, ZeroDivisionError, TypeError):
            reject()
        declared = Bound("f", D="t", b=typed.b, parameters=typed.parameters)
        goals[f"{text} at {point}"] = goal(typed, point, value, oracle)
        goals[f"{typed.b}, from sympy, at {point}"] = goal(declared, point, value, oracle)

    with mpmath.workdps(50):
        collect()
    return goals


@pytest.mark.parametrize("forms", [UNARY, BINARY], ids=["unary", "binary"])
def test_coq_and_mpmath_agree_on_the_printed_formula(forms):
    goals = {name: text for form in forms for name, text in goals_for(form).items()}
    assert len(goals) > 8 * len(forms)
    assert_all_check(goals, PREAMBLE)


def test_a_misprint_would_be_caught():
    bound, point = Bound("f", D="t", b="x - (d - 2)"), {"x": mpmath.mpf("0.5"), "d": mpmath.mpf("0.25")}
    right = goal(bound, point, mpmath.mpf("2.25"), Oracle())
    with pytest.raises(AssertionError, match="Coq rejects the misprint"):
        assert_all_check({"right": right, "the misprint": right.replace("(d - 2)", "d - 2")}, PREAMBLE)
