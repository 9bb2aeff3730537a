"""Prints a pip requirement for the lowest declared version of each dependency, and of these extras."""

import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
extras = [entry for name in sys.argv[1:] for entry in project["optional-dependencies"][name]]
for requirement in project["dependencies"] + extras:
    name, version = requirement.split(">=")
    print(f"{name}=={version}")
