"""What a type checker makes of a user's program."""

import re
import subprocess
import sys

import pytest

from support import ROOT

PROGRAM = """
import numpy as np

import pacregistry
from pacregistry import Certificate, Status, Validity, certify

certificate: Certificate = certify("maurer", np.array([0.1, 0.2]), kl=3, n=1000, delta=0.05)
certify(pacregistry.get("catoni"), [0.1], kl=3.0, n=1000, delta=0.05, loss_range=(0, 25))
certify("maurer", "oops", kl=3, n=1000, delta=0.05)  # arg-type
certify("maurer", 0.1, kl=3, n="many", delta=0.05)  # arg-type
certify("maurer", "oops", n="many", delta=[])  # arg-type arg-type
certificate.valeu  # attr-defined
pacregistry.certfy  # attr-defined

pacregistry.check("maurer").status == "proved"
pacregistry.check("maurer").status == Status.PROVED
pacregistry.check("maurer").status == "prooved"  # comparison-overlap
pacregistry.prove("maurer").status == Validity.CITED
pacregistry.prove("maurer").status == "sited"  # comparison-overlap
pacregistry.prove("maurer").status == Validity.SITED  # attr-defined
pacregistry.dominates("maurer", "pinsker").status == "refutted"  # comparison-overlap
pacregistry.requirement("maurer", 0.2, 0.1, n=100, delta=0.05).status == "required"
pacregistry.requirement("maurer", 0.2, 0.1, n=100, delta=0.05).status == "requird"  # comparison-overlap
pacregistry.sample_size("maurer", 0.1, 0.2, kl=3, delta=0.05).status == "reachable"
pacregistry.sample_size("maurer", 0.1, 0.2, kl=3, delta=0.05).status == "reachible"  # comparison-overlap
"""


def test_mypy_finds_the_marked_mistakes_and_no_others(tmp_path):
    pytest.importorskip("mypy")
    (program := tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", program]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    found = [
        (int(line), code) for line, code in re.findall(r"program.py:(\d+): error.*\[(.+)\]$", report, re.M)
    ]
    marked = [
        (number, code)
        for number, line in enumerate(PROGRAM.splitlines(), 1)
        for code in line.partition("# ")[2].split()
    ]
    assert found == marked, report
