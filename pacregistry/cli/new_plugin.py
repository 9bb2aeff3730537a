"""`pacregistry new-plugin`: a plugin package, from the template."""

import re
import tempfile
from pathlib import Path
from string import Template
from typing import Annotated

from typer import Argument, Option

import pacregistry
from pacregistry.cli.terminal import show
from pacregistry.errors import PacRegistryError


def run(
    name: Annotated[str, Argument(help="The bound's name, such as my-bound.")],
    directory: Annotated[
        Path, Option("--dir", help="Where to make the folder pacregistry-NAME.", metavar="DIR")
    ] = Path(),
) -> None:
    """Write an installable plugin, with tests, to start from."""
    name = name.removeprefix("pacregistry-")
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name) or len(name) > 60:
        raise PacRegistryError(f"The name {name!r} must be lower-case letters and digits, joined by hyphens.")
    if name == "bounds" or name in pacregistry.names():
        raise PacRegistryError(f"The name {name!r} is taken. Choose another.")
    module, folder = "pacregistry_" + name.replace("-", "_"), directory / f"pacregistry-{name}"
    if folder.exists():
        raise PacRegistryError(f"{folder} exists already. Nothing was changed.")
    targets = {"module.py": f"{module}.py", "test.py": f"test_{module}.py"}
    try:
        with tempfile.TemporaryDirectory(dir=directory) as scratch:
            (draft := Path(scratch, "draft")).mkdir()
            for source in (Path(__file__).parent / "template").iterdir():
                text = Template(source.read_text("utf-8")).substitute(name=name, module=module)
                (draft / targets.get(source.stem, source.stem)).write_text(text, "utf-8")
            draft.rename(folder)
    except OSError as error:
        raise PacRegistryError(f"Cannot write {folder}: {error.strerror}.") from None
    show(
        f"Wrote {folder}. Put your D and b in {module}.py, then:\n\n  cd {folder}\n  pip install -e "
        '".[test]"\n  pytest'
    )
