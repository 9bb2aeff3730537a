"""Records what the installed release gives, in a new folder named after its version.

python tests/releases/pin.py     run once, at the release's commit, with torch installed
"""

import contextlib
import json
import pickle
import shlex
from pathlib import Path

import calls
import models
import surface

import pacregistry
from pacregistry.cli import main


def run(line):
    assert main(shlex.split(line)) == 0, line


def write_json(name, data):
    """One entry a line, so that a reader can find it."""
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in data.items())
    Path(name).write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


def pin():
    write_json("signatures.json", surface.signatures())
    write_json("flags.json", surface.flags())

    names = calls.namespace()
    results = {call: eval(call, names) for call in calls.calls()}
    Path("results.pickle").write_bytes(pickle.dumps(results))
    write_json("results.json", {call: surface.plain(result) for call, result in results.items()})

    for library, build in models.BUILDERS.items():
        objects = build()
        Path(f"{library}.pickle").write_bytes(pickle.dumps(objects))
        write_json(f"{library}.json", models.USES[library](objects))

    for name, text in calls.FILES.items():
        Path(name).write_text(text, "utf-8")
    Path("tables").mkdir()
    commands = {f"tables/{index:02}-{line.split()[0]}": line for index, line in enumerate(calls.COMMANDS)}
    for stem, line in commands.items():
        run(f"{line} -o {stem}.json")
        run(f"{line} -o {stem}.csv")
    write_json("commands.json", commands)
    run(calls.SAVE_WEIGHTS)
    run("new-plugin pinned")


if __name__ == "__main__":
    folder = Path(__file__).parent / pacregistry.__version__
    folder.mkdir()
    with contextlib.chdir(folder):
        pin()
