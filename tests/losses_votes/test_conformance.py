"""The built-in bounds pass the suite, and it catches mistakes that are planted in them."""

import numpy as np
import pytest

import pacregistry
from pacregistry import LossBound, Parameter, Statistic, VoteBound
from pacregistry.testing import LossReference, VoteReference, parametrize_with_checks
from pacregistry_bounds.coin_betting import coin_betting

ONE_PREDICTOR = {"losses": [[0.05] * 500 + [0.1] * 400 + [0.35] * 100], "delta": 0.05, "kl": np.log(20)}
REFERENCES = {
    "coin-betting": [LossReference(0.11386589, **ONE_PREDICTOR)],
    "split-kl": [LossReference(0.13412078, **ONE_PREDICTOR, parameters={"mu": 0.1})],
    # With no error, klinv(0, c) = 1 - exp(-c).
    "vote-tandem": [VoteReference(4 - 4 * 400**-0.01, predictions=[[1] * 100], labels=[1] * 100, delta=0.05)],
}


@parametrize_with_checks([*pacregistry.names("losses"), *pacregistry.names("vote")], REFERENCES)
def test_the_built_in_bounds(check):
    check()


C, K2 = "((d + log(2*sqrt(n)/delta))/n)", "((2*d + log(2*sqrt(n2)/delta))/n2)"
W, E = Statistic("w", "(loss - risk)**2", high="1/4"), Statistic("e", "loss*other")
S = Statistic("s", "abs(loss - other)")


def forgets_kl(losses, weights, *, kl, n, delta):
    return coin_betting(losses, weights, kl=0, n=n, delta=delta)


PLANTED = [
    LossBound("no-last-term", b=f"x + sqrt(2*w*{C})", statistics=[W]),
    LossBound("half-the-variance", b=f"x + sqrt(w*{C}) + {C}", statistics=[W]),
    LossBound("half-the-last-term", b=f"x + sqrt(2*w*{C}) + {C}/2", statistics=[W]),
    LossBound("no-delta", b="x + sqrt(2*w*(d + 3)/n) + (d + 3)/n", statistics=[W]),
    # This is maurer on a 0-1 loss, and fails only on others.
    LossBound("square-for-mean", b=f"klinv(m2, {C})", statistics=[Statistic("m2", "loss**2")]),
    LossBound("no-kl", code=forgets_kl),
    VoteBound("no-factor-4", b=f"klinv(e, {K2})", statistics=[E]),
    # If one of two voters errs with probability p, so does the vote, and e = p/4. So the factor must be 4.
    VoteBound("factor-3", b=f"3*klinv(e, {K2})", statistics=[E]),
    VoteBound("factor-3.6", b=f"3.6*klinv(e, {K2})", statistics=[E]),
    VoteBound("factor-1.9", b=f"1.9*klinv(x, {C})"),
    VoteBound("no-factor-2", b=f"klinv(x, {C})"),
    VoteBound("independent-voters", b=f"4*klinv(x, {C})**2"),
    VoteBound("wrong-side", b=f"4*klinv(x, {C}) - 2*klinv(s, 9*{K2})", statistics=[S], two_classes=True),
    VoteBound("n-for-n2", b=f"4*klinv(e, {K2.replace('n2', 'n')})", statistics=[E]),
]


def run_check(name, bound, *references):
    cases = parametrize_with_checks([bound], {bound.name: references}).args[1]
    [check] = next(case.values for case in cases if case.id == f"{bound.spec}-{name}")
    check()


@pytest.mark.parametrize("bound", PLANTED, ids=lambda bound: bound.name)
def test_planted_mistakes_are_caught(bound):
    with pytest.raises(
        AssertionError, match="Out of bag" if bound.name == "n-for-n2" else "not a valid bound"
    ):
        run_check("failure-rates", bound)


def test_the_other_checks_can_fail():
    def falls(losses, weights, *, kl, n, delta):
        return 1 + 1 / (1 + kl)

    def first_example(losses, weights, *, kl, n, delta):
        return 1 + losses[0, 0]

    for code, words in ((falls, "decreases as KL grows"), (first_example, "reverse order")):
        with pytest.raises(AssertionError, match=words):
            run_check("code", LossBound("code", code=code))
    with pytest.raises(AssertionError, match="not real"):
        run_check("directions", LossBound("root", b="x + sqrt(w - 1/8)", statistics=[W]))
    with pytest.raises(AssertionError, match=r"is 0\.11386589, but"):
        run_check("reference-values", pacregistry.get("betting-bernstein"), *REFERENCES["coin-betting"])
    with pytest.raises(AssertionError, match="must each be a VoteReference"):
        run_check("reference-values", pacregistry.get("vote-tandem"), *REFERENCES["coin-betting"])


def test_a_unit_loss_value_may_be_a_string():
    def vacuous(losses, weights, *, kl, n, delta, v):
        assert v == 0.25
        return 1.0

    variance = Parameter("v", 0, 1, kind="given", unit_loss_value="1/4")
    run_check("code", LossBound("vacuous", code=vacuous, parameters=[variance]))
