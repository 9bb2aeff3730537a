"""Validity stands beside the numbers of certify, planning, list and show."""

import json

import pytest

import pacregistry
from pacregistry import Bound, certify
from support import KL, refused

AT = {"n": 1000, "delta": 0.05}
FORMULA = "x + d/(10*n)"
WRONG, TYPED = Bound("wrong", D=KL, b=FORMULA), f"--D '{KL}' --b '{FORMULA}'"


def rows(cli, line):
    return json.loads(cli(f"{line} --format json").out)["rows"]


def test_a_refuted_bound_certifies_only_if_it_is_assumed():
    with refused("Counterexample: n = ", "assume=True"):
        certify(WRONG, 0.1, kl=10, **AT)
    found = certify(WRONG, 0.1, kl=10, assume=True, **AT)
    assert (found.value, found.validity) == (pytest.approx(0.101), "refuted")
    assert found.meaning.startswith("This is no certificate")
    assert certify("maurer", 0.1, kl=10, **AT).validity == "proved"


@pytest.mark.parametrize(
    ("name", "known"),
    [
        ("sample_size", {"risk": 0.1, "kl": 1}),
        ("max_risk", {"n": 1000, "kl": 1}),
        ("max_divergence", {"n": 1000, "risk": 0.1}),
        ("mc_sample_size", {"n": 1000, "risk": 0.1, "kl": 1, "mc_delta": 0.01}),
    ],
)
def test_so_it_is_for_a_plan(name, known):
    with refused("Counterexample: n = ", "assume=True"):
        getattr(pacregistry, name)(WRONG, target=0.2, delta=0.05, **known)
    plan = getattr(pacregistry, name)(WRONG, target=0.2, delta=0.05, assume=True, **known)
    assert (plan.status, plan.validity) == ("reachable", "refuted")


def test_plan_and_show(cli):
    plan = f"plan --target 0.2 --risk 0.1 --kl 1 --delta 0.05 --bound maurer {TYPED} --assume"
    assert [row["validity"] for row in rows(cli, plan)] == ["proved", "refuted"]
    assert "Counterexample" in cli(plan).out
    assert "Counterexample" in cli(f"show {TYPED}").out
    assert "proved from germain" in cli("show maurer").out


def test_the_list_is_grouped(cli):
    listed = rows(cli, "list")
    expected = [(name, "ordinary") for name in pacregistry.names()]
    expected += [(name, kind) for kind in ("losses", "vote") for name in pacregistry.names(kind)]
    assert [(row["name"], row["kind"]) for row in listed] == expected
    assert {row["validity"] for row in listed} == {"proved", "cited"}
