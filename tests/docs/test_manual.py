"""The manual's examples run, and print what the manual says."""

import doctest
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pacregistry
from support import ROOT

BLOCK = re.compile(r"(?:<!-- (file|status|needs): (\S+) -->\n)?```(\w+)\n(.*?)```", re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUNED = re.compile(r"\b(lam|alpha)=([\d.e-]+)")


def assert_same(printed, shown):
    """A minimum is flat, so the last digits of a tuned parameter vary between processors."""
    first, second = ([float(value) for _, value in TUNED.findall(text)] for text in (printed, shown))
    assert first == pytest.approx(second, rel=1e-4)
    first, second = (re.sub(r"-{3,}", "-", TUNED.sub(r"\1", text)).split() for text in (printed, shown))
    assert first == second


def pages_with(pattern, needs_coq):
    marks = [pytest.mark.coq] * needs_coq
    found = [page for page in PAGES if re.search(pattern, page.read_text("utf-8"))]
    return [
        pytest.param(page, needs_coq, id=page.name + " in Coq" * needs_coq, marks=marks) for page in found
    ]


@pytest.mark.parametrize(
    ("page", "has_coq"), [*pages_with("```(console|pycon)", False), *pages_with("<!-- needs: coq", True)]
)
def test_examples(page, has_coq, cli):
    text, script = page.read_text("utf-8"), ""
    for mark, value, language, body in BLOCK.findall(text):
        if (mark == "needs") != has_coq:
            continue
        if mark == "file":
            Path(value).write_text(body, "utf-8")
        elif language == "console":
            command, _, shown = body.removeprefix("$ pacregistry ").replace("\\\n", "").partition("\n")
            printed = cli(command, int(value) if mark == "status" else 0)
            assert_same(printed.out or printed.err, shown)
        elif language == "pycon":
            script += body + "\n"
    if "joblib" in script:
        pytest.importorskip("joblib")
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(doctest.DocTestParser().get_doctest(script, {}, page.name, None, 0)).failed


def test_the_api_page_lists_what_the_manual_uses():
    listed = set(re.findall(r"\w+", (ROOT / "docs" / "api.md").read_text("utf-8")))
    # The site lists a class with its members.
    listed |= {member for name in pacregistry.__all__ for member in dir(getattr(pacregistry, name))}
    sources = [*PAGES, *(ROOT / "docs" / "examples").glob("*.py")]
    text = "\n".join(path.read_text("utf-8") for path in sources if path.name != "api.md")
    uses = re.findall(
        r"(?<![\w./-])pacregistry(?:\.\w+)+|from pacregistry(?:_bounds)?\b\S* import [\w, ]+", text
    )
    used = {word for use in uses for word in re.findall(r"\w+", use)} - {"import", "as"}
    assert {"certify", "prove", "hookimpl"} <= used <= listed


@pytest.mark.parametrize(("page", "plugin"), [("plugins.md", "hellinger"), ("theorems.md", "one-sided")])
def test_a_tutorial_builds_the_real_plugin(page, plugin):
    tutorial = (ROOT / "docs" / page).read_text("utf-8")
    module, test = sorted((ROOT / "plugins" / f"pacregistry-{plugin}").glob("*.py"))
    assert module.read_text("utf-8") in tutorial
    assert test.read_text("utf-8") in tutorial


def example(name):
    pytest.importorskip("sklearn")
    return subprocess.run(
        [sys.executable, ROOT / "docs" / "examples" / name], capture_output=True, text=True, check=True
    ).stdout


def test_the_forest_example():
    true, shuffled = (
        re.findall(r"([\d.]+) +([\d.]+)$", part, re.MULTILINE)
        for part in example("digits_forest.py").split("shuffled")
    )
    assert len(true) == len(shuffled) == 6
    assert all(float(error) < float(certificate) < 0.4 for certificate, error in true)
    assert all(0.85 < float(error) < float(certificate) for certificate, error in shuffled)


def test_the_training_example():
    pytest.importorskip("torch")
    figures = dict(re.findall(r"^(certificate|test error) (.+)$", example("train_digits.py"), re.MULTILINE))
    assert float(figures["test error"]) < float(figures["certificate"]) < 0.5
