"""The manual's examples run, and print what the manual says."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pacregistry
from support import ROOT

BLOCK = re.compile(r"(?:<!-- (file|status|needs): (\S+) -->\n)?```(\w+)\n(.*?)```", re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUNED = re.compile(r"\b(lam|alpha)=([\d.e-]+)")
EXTRAS = re.compile(r"(?m)^(?:>>> )?(?:import|from) (jax|pandas|sklearn|torch)\b")
# A block that needs one of these runs only in the test with that mark.
MARKS = {"coq": pytest.mark.coq, "time": pytest.mark.slow}


def assert_same(printed, shown):
    """A minimum is flat, so the last digits of a tuned parameter vary between processors."""
    first, second = ([float(value) for _, value in TUNED.findall(text)] for text in (printed, shown))
    assert first == pytest.approx(second, rel=1e-4)
    first, second = (re.sub(r"-{3,}", "-", TUNED.sub(r"\1", text)) for text in (printed, shown))
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert doctest.OutputChecker().check_output(second, first, flags), printed


def run_shell(body, cli):
    """Runs the lines up to one that installs the package or a plugin. `.ci/run` covers those."""
    for line in body.splitlines():
        program, _, arguments = line.partition(" ")
        if program in ("python", "python3", "pip") or "pytest" in line:
            return
        if program == "pacregistry":
            cli(arguments)
        elif program == "cd":
            os.chdir(arguments)
        else:
            subprocess.run(line, shell=True, check=True)


def run_doctest(body, names, page):
    test = doctest.DocTestParser().get_doctest(body, names, page.name, None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(test, clear_globs=False).failed
    names.update(test.globs)


def pages():
    for page in PAGES:
        needs = {
            value if mark == "needs" else "" for mark, value, _, _ in BLOCK.findall(page.read_text("utf-8"))
        }
        for need in sorted(needs):
            yield pytest.param(page, need, id=f"{page.stem} {need}".strip(), marks=MARKS.get(need, ()))


@pytest.mark.parametrize(("page", "need"), list(pages()))
def test_examples(page, need, cli):
    """A page's blocks run in order, in one folder and one namespace, with nothing defined beforehand."""
    names = {}
    for mark, value, language, body in BLOCK.findall(page.read_text("utf-8")):
        if (value if mark == "needs" else "") != need:
            continue
        for library in EXTRAS.findall(body):
            pytest.importorskip(library)
        if mark == "file":
            Path(value).write_text(body, "utf-8")
        elif language == "console":
            command, _, shown = body.removeprefix("$ pacregistry ").replace("\\\n", "").partition("\n")
            printed = cli(command, int(value) if mark == "status" else 0)
            assert_same(printed.out or printed.err, shown)
        elif language == "pycon":
            run_doctest(body, names, page)
        elif language == "python":
            exec(body, names)
        elif language == "sh":
            run_shell(body, cli)
        else:
            assert language == "text"


@pytest.mark.parametrize("page", ["README.md", "CHANGELOG.md"])
def test_links_into_the_manual(page):
    """The site checks the links between the manual's own pages."""
    links = re.findall(r"\]\((docs/[^)#]+)#?([^)]*)\)", (ROOT / page).read_text("utf-8"))
    assert links
    for path, anchor in links:
        headings = re.findall(r"(?m)^#+ (.+)$", (ROOT / path).read_text("utf-8"))
        assert anchor in ["", *(re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings)]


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


@pytest.mark.parametrize(
    "path",
    [
        "one-sided/pacregistry_one_sided.py",
        "one-sided/test_pacregistry_one_sided.py",
        "hellinger/pacregistry_hellinger.py",
    ],
)
def test_the_tutorial_builds_the_real_plugins(path):
    tutorial = (ROOT / "docs/tutorials/add-a-bound.md").read_text("utf-8")
    assert (ROOT / f"plugins/pacregistry-{path}").read_text("utf-8") in tutorial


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


@pytest.mark.slow
def test_the_training_example():
    pytest.importorskip("torch")
    figures = dict(re.findall(r"^(certificate|test error) (.+)$", example("train_digits.py"), re.MULTILINE))
    assert float(figures["test error"]) < float(figures["certificate"]) < 0.5
