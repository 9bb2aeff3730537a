"""Plugins installed as a third party's would be, seen from a fresh process."""

import json
import os
import subprocess
import sys

import pytest

DECLARES = """
from pacregistry import Bound, hookimpl
@hookimpl
def pacregistry_bounds():
    return [Bound({!r}, D="t*log(t)", b="x + d + 1")]
"""
SOURCES = {
    "good": DECLARES.format("extra"),
    "My_Twin": DECLARES.format("seeger"),
    "crashes": "raise RuntimeError('no luck')",
    "exits": "import sys; sys.exit(3)",
    "raises": DECLARES.replace("return", "raise KeyError('lost');").format("a"),
    "returns": DECLARES.replace("return", "return [7];").format("b"),
    "misspelt": DECLARES.replace("pacregistry_bounds", "pacregistry_bound").format("c"),
    "commands": """
from pacregistry import hookimpl
def greet(name: str) -> None:
    print("hello", name)
@hookimpl
def pacregistry_commands():
    return [greet]
""",
    "indirect": "from hidden_hooks import *",
    "chatty": "print('loading')\n"
    + DECLARES.replace("return", "print('declaring'); return").format("chatty"),
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    for name, source in SOURCES.items():
        (site / f"plugin_{name}.py").write_text(source)
        (info := site / f"{name}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[pacregistry]\nbuiltin = plugin_{name}\n")
    (site / "hidden_hooks.py").write_text(SOURCES["commands"].replace("greet", "salute"))
    for name, group in (("unrelated", "console_scripts"), ("garbled", "pacregistry")):
        (info := site / f"{name}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[{group}]\nno equals sign\n")

    def run(*words, **variables):
        path = os.pathsep.join([str(site), *sys.path])
        environment = os.environ | {"PYTHONPATH": path} | variables
        return subprocess.run(
            [sys.executable, "-m", "pacregistry", *words], env=environment, capture_output=True, text=True
        )

    return run


def test_broken_plugins_do_not_affect_the_others(run):
    done = run("plugins", "--format", "json")
    rows = {row["plugin"].split(":")[0]: row for row in json.loads(done.stdout)["rows"]}
    assert {name for name, row in rows.items() if row["error"]} == {
        "crashes",
        "exits",
        "raises",
        "returns",
        "misspelt",
    }
    assert rows["good"]["bounds"] == ["extra"]
    assert "maurer" in rows["pacregistry"]["bounds"]
    assert "crashes:builtin did not load: RuntimeError: no luck" in done.stderr
    assert "garbled did not load: its entry_points.txt is malformed" in done.stderr
    assert {"loading", "declaring"} <= set(done.stderr.split())
    assert "Traceback" not in done.stderr


def test_a_repeated_name_names_both_providers(run):
    done = run("show", "seeger")
    assert done.returncode == 2
    assert "pacregistry:builtin and My_Twin:builtin" in done.stderr.splitlines()[-1]
    assert "d + x + 1" in run("show", "seeger@My_Twin").stdout
    assert "klinv" in run("show", "seeger", PACREGISTRY_DISABLE="my-twin").stdout


def test_a_plugin_adds_a_command(run):
    assert run("greet", "you").stdout == "hello you\n"
    assert {"greet", "salute"} <= set(run("--help").stdout.partition("From plugins")[2].split())


def test_a_plugin_file_needs_no_install(cli, tmp_path):
    (tmp_path / "mine.py").write_text(SOURCES["good"])
    assert "extra" in cli("compare --plugin mine.py -n 100 --delta 0.1 --target 0.5 -r 0.9").out
    (tmp_path / "bad.py").write_text(SOURCES["crashes"])
    assert "no luck" in cli("list --plugin bad.py", 2).err


def test_a_plugin_file_may_not_take_an_installed_name(cli, tmp_path):
    (tmp_path / "mine.py").write_text(DECLARES.format("maurer"))
    error = cli("certify --plugin mine.py --bound maurer --risk 0.1 --kl 1 -n 100 --delta 0.1", 2).err
    assert all(word in error for word in ("mine.py", "'maurer'", "pacregistry:builtin"))
    assert "klinv" in cli("show maurer").out


def test_a_new_plugin_passes_its_tests(cli, tmp_path):
    cli("new-plugin my-bound")
    folder = tmp_path / "pacregistry-my-bound"
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0
    assert "passed" in done.stdout
    assert "exists already" in cli("new-plugin my-bound", 2).err
    assert "must be" in cli("new-plugin ../up", 2).err
