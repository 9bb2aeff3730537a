"""A table in LaTeX can go into a paper as it is. None of these tests needs TeX."""

import math
import pickle
import re
from fractions import Fraction

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from pacregistry import Bound, Parameter, RefutedBoundWarning, Table, certify_table, compare
from pacregistry.reports.certificate_cells import certificate_cell
from pacregistry.reports.tables import rounding
from pacregistry.reports.tables.cells import Cell
from pacregistry.reports.tables.rounding import DOWN, UP
from pacregistry.reports.wording import parameters_text

SETTING = {"n": 60000, "delta": 0.035}
PHANTOM = r"\\phantom\{(?:[^{}]|\{[^{}]*\})*\}"
BOLD = r"\\mathbf\{([^{}]*)\}"


def table_of(columns):
    table = Table("title")
    for cells in zip(*columns.values(), strict=True):
        table.add({}, dict(zip(columns, cells, strict=True)))
    return table


def grid(latex):
    """The heading and the rows, as lists of cells."""
    lines = latex.partition("\\toprule\n")[2].partition("\\bottomrule")[0].splitlines()
    return [
        line.removesuffix(r" \\").removesuffix(" &").split(" & ") for line in lines if line != r"\midrule"
    ]


def visible(cell):
    """The cell without padding, and with a star for bold."""
    return re.sub(BOLD, r"*\1", re.sub(PHANTOM, "", cell)).strip("$")


def column(cells, heading="value", **options):
    return [visible(row[0]) for row in grid(table_of({heading: cells}).render("latex", **options))[1:]]


def footnote(latex):
    return " ".join(re.findall(r"\{\\footnotesize (.*)\} \\\\", latex.partition(r"\bottomrule")[2]))


def numbers(text):
    text = re.sub(r"\\,|[{}]", "", text).replace(r" \times 10^", "e")
    return list(map(Fraction, re.findall(r"-?\d[\d.]*(?:e-?\d+)?", text)))


def upper(value, best=False):
    return certificate_cell(value, value >= 1, value >= 0.99, best, "proved")


@seed(1)
@settings(max_examples=200)
@given(
    st.lists(st.floats(-1e30, 1e30) | st.floats(0, 1), min_size=1, max_size=4), st.none() | st.integers(1, 17)
)
def test_a_printed_bound_is_still_a_bound(values, digits):
    exact = [Fraction(repr(value)) for value in values]

    def printed(write, heading="value"):
        return zip(exact, map(numbers, column(list(map(write, values)), heading, digits=digits)), strict=True)

    for write in (rounding.significant, rounding.decimals):
        assert all(high >= value for value, [high] in printed(lambda v, write=write: write(v, UP)))
        assert all(low <= value for value, [low] in printed(lambda v, write=write: write(v, DOWN)))
    for heading in ("certified B_min", "certified log10 Q-bar"):
        intervals = printed(lambda v: rounding.interval(v, v, digits=8), heading)
        assert all(low <= value <= high for value, [low, high] in intervals)


def test_default_digits_and_explicit_ones():
    assert column([upper(0.12301)]) == ["0.124"]
    assert column([upper(0.12301)], digits=6) == ["0.12301"]
    assert column([rounding.significant(0.12399, DOWN)]) == ["0.123"]
    assert column([rounding.decimals(-389.68014, DOWN)]) == ["-389.69"]
    # exp(-900) is 1.3644...e-391.
    assert column([rounding.mass(-900, UP)]) == [r"1.37 \times 10^{-391}"]
    assert column([rounding.interval(-5.4917, -5.4916, digits=8)], "log10 Q-bar") == ["[-5.50, {-5.49}]"]
    assert column([rounding.significant(0.0123456)], "r") == ["0.0123456"]


def test_certificates_of_neighbouring_magnitudes_share_their_decimals():
    latex = table_of({"first": [upper(0.13571)], "second": [upper(0.041551)]}).render("latex")
    assert grid(latex)[1] == ["$0.1358$", "$0.0416$"]


def test_rounding_does_not_make_a_certificate_look_vacuous():
    assert column([upper(0.99951)]) == ["0.9996"]
    assert column([rounding.significant(0.9999991, UP, digits=4)]) == ["0.9999991"]
    # For a loss of up to 101.
    assert column([rounding.significant(100.21, UP)]) == ["100.3"]


def test_the_tightest_differs_from_its_rivals():
    cells = [upper(0.040058, best=True), upper(0.040079), upper(0.076081)]
    assert column(cells) == ["*0.04006", "0.04008", "0.07609"]
    across = table_of({name: [cell] for name, cell in zip("uvw", cells, strict=True)})
    assert list(map(visible, grid(across.render("latex"))[1])) == ["*0.04006", "0.04008", "0.07609"]
    assert column([upper(0.123411, best=True), upper(0.123412)]) == ["*0.124", "0.124"]


def test_decimal_points_and_powers_line_up():
    latex = table_of({"u": ["12.5", "-0.125", "1234567"], "v": ["1.5e-7", "2.25e-300", "0"]}).render("latex")
    assert r"\begin{tabular}{@{}rr@{}}" in latex
    assert grid(latex)[1:] == [
        [r"$12.5\phantom{00}$", r"$1.5\phantom{0} \times 10^{-7\phantom{00}}$"],
        ["$-0.125$", r"$2.25 \times 10^{-300}$"],
        [r"$1\,234\,567\phantom{.000}$", r"$0\phantom{.00{} \times 10^{-300}}$"],
    ]


def test_a_remark_or_a_word_leaves_the_numbers_aligned():
    latex = table_of({"u": [upper(0.25), upper(2.5), "unreachable", "inf"]}).render("latex")
    assert r"\begin{tabular}{@{}r@{}l@{}}" in latex
    assert grid(latex)[1:] == [
        ["$0.25$", ""],
        [r"$2.5\phantom{0}$", r"\footnotesize\ (vacuous)"],
        ["unreachable", ""],
        [r"$\infty\phantom{.00}$", ""],
    ]


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("certified log10 Q-bar", r"certified $\log_{10} \bar{Q}$"),
        ("B_min", r"$B_{\min}$"),
        ("KL/n", r"$\mathrm{KL}/n$"),
        ("mc_delta", r"$\delta_{\mathrm{MC}}$"),
        ("minimum n", "minimum $n$"),
        ("log10 ratio to envelope", r"$\log_{10}$ ratio to envelope"),
        ("lower envelope (not a bound)", "lower envelope (not a bound)"),
        ("catoni:lam=1e-05 - envelope", r"catoni ($\lambda = 1 \times 10^{-5}$) $-$ envelope"),
        ("my_b:a=1,eps=0.5", r"my\_b ($a = 1$, $\varepsilon = 0.5$)"),
        ("catoni (oracle)", "catoni (oracle)"),
        ("vote-d", "vote-d"),
    ],
)
def test_headings_are_typeset(heading, expected):
    assert grid(table_of({heading: ["1"]}).render("latex"))[0] == [expected]


@pytest.mark.parametrize(
    ("interval", "value", "expected"),
    [
        ((0, math.inf), 0.000277778, r"\approx 0.000278"),
        ((0, math.inf), 0.0101, "= 0.0101"),
        ((0, math.inf), 1234, "= 1234"),
        ((1, math.inf), 1.0011046, r"\approx 1.0011"),
        ((0, 2 / 3), 0.66661234, r"\approx 0.6666123"),
    ],
)
def test_a_parameter_is_shortened_within_its_range(interval, value, expected):
    bound = Bound("f", D="t*log(t)", b="x + lam*d", parameters=[Parameter("lam", *interval)])
    table = pickle.loads(pickle.dumps(table_of({"tuned": [parameters_text(bound, {"lam": value})]})))
    assert grid(table.render("latex"))[1] == [rf"$\lambda {expected}$"]
    assert ("unrounded" in footnote(table.render("latex"))) == ("approx" in expected)
    low, high = interval
    assert low < numbers(grid(table.render("latex", digits=1))[1][0])[0] < high
    assert table.render(digits=1) == table.render()


def test_users_headings_and_cells_stay_text():
    names = {"mass below r": ["lam=0.1", "Q-bar"], "modèle": ["12e3", r"é & \x"]}
    table = certify_table(names | {"risk": [0.1, 0.2], "kl": [1, 2]}, ["maurer"], **SETTING)
    head, *rows = grid(table.render("latex"))
    assert head == ["mass below r", "modèle", r"$\hat{R}$", r"$\mathrm{KL}$", *head[4:]]
    assert [row[:2] for row in rows] == [["lam=0.1", "12e3"], ["Q-bar", r"é \& \textbackslash{}x"]]
    assert column([Cell(r"x=1, \input{y}"), Cell("a_b%=2")]) == [
        r"x = 1$, \textbackslash{}input\{y\}",
        r"a\_b\%=2",
    ]


def test_only_an_input_with_very_many_digits_is_shortened():
    table = certify_table({"risk": [0.1 + 0.2, 0.123456789], "kl": [1, 2]}, ["maurer"], **SETTING)
    assert [visible(row[0]) for row in grid(table.render("latex"))[1:]] == ["0.3", "0.123456789"]
    assert "unrounded inputs" in footnote(table.render("latex"))


def test_a_key_of_the_data_is_not_rounded():
    table = Table("title")
    table.add({"lowest": math.pi}, {"name": "u"})
    assert grid(table.render("latex", columns="lowest"))[1] == ["$3.141592653589793$"]


def test_compare_keeps_its_setting_and_its_caveats_in_print():
    wrong = Bound("wrong", D="t*log(t)", b="x + 2*(d + log(1/delta))/n")
    with pytest.warns(RefutedBoundWarning):
        table = compare(["catoni", wrong], 0.0165, 0.015, **SETTING)
    printed = footnote(table.render("latex", columns="bound,Q-bar"))
    assert all(text in printed for text in ("$r = 0.0165$", r"$n = 60\,000$", r"$\delta = 0.035$"))
    assert "only if they are set to those values before seeing the data" in printed
    assert "wrong is refuted" in printed


def test_a_wide_table_loses_no_result():
    table = table_of(
        {
            "run": ["u" * 40, "v"],
            "blank": ["", ""],
            "validity": ["unknown"] * 2,
            "remark": ["w" * 40, "z"],
            "held-out": [upper(0.25)] * 2,
        }
    )
    table.spare = ["remark"]
    latex = table.render("latex")
    assert grid(latex)[0] == ["run", "held-out"]
    assert footnote(latex) == "In every row, validity: unknown."
    assert "% Left out to fit: remark." in latex
    assert grid(table.render("latex", columns=table.header))[0] == table.header


def test_a_table_with_the_envelope_is_narrowed():
    latex = compare(None, 0.0165, 0.015, **SETTING, envelope=True).render("latex")
    heading, *_, envelope = grid(latex)
    assert heading[-1] == r"\shortstack[r]{$\log_{10}$ ratio\\to envelope}"
    assert envelope[:2] == ["lower envelope", "not a bound"] and "A1, A2: proved" in latex
