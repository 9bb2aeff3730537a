import itertools
import json

import mpmath
import pytest
from mpmath import mpf

import pacregistry
from order import proved_order
from pacregistry import Bound, dominates, versus
from support import KL, K, refused
from validity.recompute import formulas

EQUAL = [("thiemann", "quadratic"), ("strong-catoni", "maurer"), ("alquier-guedj:alpha=2", "chi-square")]
CHAIN = ["germain", "maurer", "mixed-rate", "quadratic", "tolstikhin-seldin"]
STRICT = [*itertools.pairwise(CHAIN), ("maurer", "pinsker")]


@mpmath.workdps(50)
def value_at(witness, bound):
    D, b = formulas(bound)
    given = {"n": witness.n, "delta": witness.delta, **bound.settings}
    setting, d = {name: mpf(str(value)) for name, value in given.items()}, mpf(str(witness.d))
    if witness.prior:
        prior, posterior = ([mpf(str(mass)) for mass in law] for law in (witness.prior, witness.posterior))
        d = sum(p * D(q / p, **setting) for p, q in zip(prior, posterior, strict=True))
    return b(mpf(str(witness.x)), d, **setting)


def assert_reverses(verdict):
    assert verdict.status == "refuted"
    tighter, looser = (value_at(verdict.witness, bound) for bound in (verdict.tighter, verdict.looser))
    assert looser <= verdict.witness.looser < verdict.witness.tighter <= min(1, tighter)


@pytest.mark.parametrize(("first", "second"), EQUAL)
def test_identities(first, second):
    assert [row["outcome"] for row in versus(first, second)] == ["equal", "equal"]


@pytest.mark.parametrize(("tighter", "looser"), STRICT)
def test_the_order_holds_one_way(tighter, looser):
    assert dominates(tighter, looser).status == "proved"
    backward = dominates(looser, tighter)
    assert backward.status == "refuted"
    if tighter != "germain":  # Its moment is numeric code, which mpmath cannot run.
        assert_reverses(backward)


@pytest.mark.parametrize(
    "pair", [("maurer", "catoni-2007:C=1"), ("pinsker", "quadratic"), ("maurer", "total-variation")], ids=str
)
def test_bounds_that_cross_have_a_witness_each_way(pair):
    for tighter, looser in itertools.permutations(pair):
        assert_reverses(dominates(tighter, looser))


def test_a_fixed_parameter_may_not_follow_the_data():
    # At each point some C makes catoni-2007 tighter than maurer, but no one C does so everywhere.
    verdict = dominates("catoni-2007", "maurer")
    assert verdict.status == "refuted"
    assert verdict.witness.others
    assert dominates("catoni-2007", "catoni").status == "proved"


def test_a_verdict_for_one_n_is_not_one_for_every_n():
    # 2 sqrt(n) is below 100 up to n = 2500.
    constant = Bound("constant", D=KL, b="klinv(x, (d + log(100/delta))/n)")
    assert dominates("maurer", constant, n=2500).status == "proved"
    assert dominates("maurer", constant, n=2501, delta=0.05).status == "refuted"
    assert_reverses(dominates("maurer", constant))
    assert dominates("maurer", constant).witness.n > 2500


def test_a_lead_that_floats_cannot_see_is_not_proved_away():
    lower = Bound("lower", D=KL, b=f"x + sqrt({K}/2)*(1 - 1e-30)")
    assert dominates("pinsker", lower).status != "proved"
    assert dominates(lower, "pinsker").status == "proved"


def test_the_order_drops_implied_edges():
    order = proved_order(["pinsker", "maurer", "strong-catoni", "germain"])
    equal = ("maurer", "strong-catoni")
    assert set(order.edges) == {(("germain",), equal), (equal, ("pinsker",))}


def test_bad_input():
    with refused("n = 1", "mcallester needs n >= 2"):
        dominates("maurer", "mcallester", n=1)
    with refused("delta"):
        dominates("maurer", "pinsker", delta=1.5)
    with refused("outside the class"):
        dominates("maurer", "vote-tandem")


def test_the_command(cli, tmp_path):
    printed = cli("versus maurer catoni-2007:C=1 -n 1000 --delta 0.05 --plot where.png --format json")
    assert [row["outcome"] for row in json.loads(printed.out)["rows"]] == ["cross", "cross"]
    assert (tmp_path / "where.png").read_bytes().startswith(b"\x89PNG")
    assert "maurer is always at least as tight" in cli(f"versus maurer --D '{KL}' --b 'x + sqrt({K})'").out
    assert "two bounds" in cli("versus maurer", 2).err


def test_the_figure_marks_a_refuted_bound():
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    figure = pacregistry.plot_versus("maurer", Bound("low", D=KL, b="x + d/n"), Figure(), n=100, delta=0.05)
    assert any("low (refuted)" in text.get_text() for text in figure.findobj(Text))
