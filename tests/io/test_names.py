"""The names in the manual are those of the table of quantities."""

import re

import pytest

from pacregistry.io.headings import quantity_of, related_quantity
from support import ROOT

PAGE = (ROOT / "docs" / "files.md").read_text("utf-8")


def rows(title):
    section = PAGE.partition(f"## {title}\n")[2].partition("\n## ")[0]
    assert section, title
    return [line.split("|")[1:-1] for line in section.splitlines() if line.startswith("|")][2:]


def spellings(cell):
    for name in re.findall("`(.*?)`", cell):
        yield from (name, name.replace(" ", "_").upper(), f"config.{name}", f"metrics/{name}")


@pytest.mark.parametrize(("_", "names", "flag"), rows("Columns"))
def test_names_that_are_read(_, names, flag):
    key = flag.strip(" `").removeprefix("--").removesuffix("-column").replace("-", "_")
    assert {quantity_of(name) for name in spellings(names)} == ({key} if key != "bits" else set())


@pytest.mark.parametrize("row", rows("Columns that conflict with an input"))
def test_related_names(row):
    assert all(related_quantity(name) and not quantity_of(name) for name in spellings(row[0]))


@pytest.mark.parametrize(
    "name",
    [
        "cert_risk",
        "-error",
        "grid_size",
        "min_child_samples",
        "num_data_workers",
        "kl_weight",
        "max_samples",
    ],
)
def test_names_that_only_resemble_an_input(name):
    assert (quantity_of(name), related_quantity(name)) == (None, None)
