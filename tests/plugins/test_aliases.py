"""A built-in bound is found under the names that papers and code give it."""

import json
import math
from pathlib import Path

import pytest

import pacregistry
from pacregistry import PacRegistryError, certify, get
from pacregistry.bounds.registry.aliases import plain_spelling
from pacregistry.bounds.registry.lookup import every_bound
from pacregistry_bounds.aliases import ALIASES

RUN = "--risk 0.1 --kl 3 -n 1000 --delta 0.05"
# The objectives of Perez-Ortiz et al. 2021 at that run, with lambda = 1/2.
K = (3 + math.log(2 * math.sqrt(1000) / 0.05)) / 1000
OBJECTIVES = {
    "fquad": (math.sqrt(0.1 + K / 2) + math.sqrt(K / 2)) ** 2,
    "fclassic": 0.1 + math.sqrt(K / 2),
    "flamb:lam=0.5": 0.1 / 0.75 + K / (0.5 * 0.75),
}
PLUGIN = """
from pacregistry import Bound, hookimpl

@hookimpl
def pacregistry_bounds():
    return [Bound("fquad", D="KL", b="2*x + 2*(d + log(1/delta))/n")]
"""


@pytest.mark.parametrize("name", OBJECTIVES)
def test_an_objective_has_the_formula_of_its_paper(name):
    assert certify(name, 0.1, kl=3, n=1000, delta=0.05).value == pytest.approx(OBJECTIVES[name], rel=1e-9)


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("Langford-Seeger", "seeger"),
        ("langford\N{EN DASH}seeger", "seeger"),
        ("f_quad", "quadratic"),
        ("fquad@pacregistry", "quadratic"),
        ("PAC-Bayes-λ", "thiemann"),
        ("PAC-Bayes kl", "maurer"),
        ("Rényi", "renyi"),
        ("McAllester 1999", "mcallester-1999"),
        ("TND", "vote-tandem"),
    ],
)
def test_spellings(spelling, name):
    assert get(spelling) == get(name)


def test_no_spelling_has_two_meanings():
    names = [bound.name for bound in every_bound()]
    assert ALIASES.keys() <= set(names)
    spellings = [plain_spelling(text) for name in names for text in (name, *ALIASES.get(name, []))]
    assert len(set(spellings)) == len(spellings)


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        ("langford-seger", "Did you mean 'Langford-Seeger'"),
        ("maurer+", "No bound"),
        ("Pérez-Ortiz", "in their source: pinsker, quadratic."),
        ("fquad@x", "x does not"),
    ],
)
def test_a_near_miss_is_an_error(spelling, message):
    with pytest.raises(PacRegistryError, match=message):
        get(spelling)


def test_tables_use_the_bounds_own_name(cli):
    assert "fquad" not in cli(f"certify {RUN} --bound fquad").out
    assert "fquad" not in pacregistry.names()
    assert "also called  fquad, PAC-Bayes-quadratic" in cli("show quadratic").out
    assert "seeger is also called Langford-Seeger" in cli("list").out


def test_a_plugin_keeps_a_name_that_is_an_alias(cli):
    Path("mine.py").write_text(PLUGIN)
    [row] = json.loads(cli(f"certify {RUN} --plugin mine.py --bound fquad --format json").out)["rows"]
    assert row["fquad"] == pytest.approx(0.2 + 2 * (3 + math.log(20)) / 1000, rel=1e-9)


def test_verify_does_not_take_a_missing_plugins_bound_for_an_alias(cli):
    table = cli(f"certify {RUN} --bound quadratic --format csv").out
    Path("table.csv").write_text(table.replace("quadratic", "fquad"))
    assert "No bound is named 'fquad'" in cli("verify table.csv", 2).err
