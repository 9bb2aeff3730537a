"""Running Coq in the tests, on many statements at once."""

import re
import subprocess
import tempfile
from pathlib import Path

from pacregistry.bounds.registry.premises import shipped_premises
from pacregistry.validity.coq.export import export
from pacregistry.validity.coq.library import shipped_library
from pacregistry.validity.proof import _attempt

STANDARD_AXIOMS = {"sig_forall_dec", "sig_not_dec", "functional_extensionality_dep", "classic"}


def exported(bound):
    """The export of the rules' proof, without the audit, which takes longer."""
    attempt = _attempt(bound, shipped_premises())
    assert attempt.proof.passed
    return export(bound, attempt.cases)


def coqc(source):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "File.v").write_text(source, "utf-8")
        return subprocess.run(["coqc", "File.v"], cwd=folder, capture_output=True, text=True, timeout=600)


def axioms(printed):
    return {name.split(".")[-1] for name in re.findall(r"(?m)^(?!Axioms:)[\w.']+", printed)}


def assert_all_check(texts, preamble=""):
    """Checks each text in a module of its own, after the lemmas that any of them needs."""
    library = shipped_library()
    needed = library.needed_by("\n".join([preamble, *texts.values()]))
    lines = [
        *library.excerpt([*library.paragraphs_of("Validity.v"), *needed]).split("\n"),
        *preamble.split("\n"),
    ]
    starts = {"the library": 0}
    for index, (name, text) in enumerate(texts.items()):
        starts[name] = len(lines)
        lines += [f"Module Text{index}.", *text.split("\n"), f"End Text{index}."]
    run = coqc("\n".join(lines))
    if run.returncode:
        line = int(re.findall(r"line (\d+)", run.stderr)[-1])
        culprit = [name for name, start in starts.items() if start < line][-1]
        raise AssertionError(f"Coq rejects {culprit}: {lines[line - 1][:300]}\n{run.stderr[-600:]}")
